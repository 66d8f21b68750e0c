"""Asymptotic series in a variable t that grows without bound, with coefficients whose signs a domain proves.

A *scale* is exp(Σ cᵢ·gᵢ), where each growth gᵢ is a scale that tends to infinity, or log log t. So log t, tᵃ, e⁻ᵗ and
exp(−t²) are all scales, and two of them are compared by the fastest growth in their quotient.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sympy import Expr, S, default_sort_key, exp, expand_mul, factorial, log
from sympy import binomial as choose

from symrisk.algebra.cases import Stuck, cancelled, sign_of
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.powers import split_logs


@dataclass(frozen=True)
class Scale:
    #: Pairs of a growth, ``None`` for log log t, and its coefficient.
    rates: frozenset[tuple[Scale | None, Expr]] = frozenset()

    def __mul__(self, other: Scale) -> Scale:
        rates = dict(self.rates)
        for growth, rate in other.rates:
            rates[growth] = cancelled(rates[growth] + rate) if growth in rates else rate
        return Scale(frozenset((growth, rate) for growth, rate in rates.items() if rate != 0))

    def __pow__(self, power: Expr | int) -> Scale:
        return Scale(frozenset((growth, cancelled(rate * power)) for growth, rate in self.rates if power != 0))

    @property
    def key(self) -> tuple[object, ...]:
        """An order that does not depend on hashing."""
        return tuple(sorted((growth.key if growth else (), default_sort_key(rate)) for growth, rate in self.rates))


ONE = Scale()
T = Scale(frozenset({(Scale(frozenset({(None, S.One)})), S.One)}))


@dataclass(frozen=True)
class Series:
    """Σ coefficient·scale, plus a remainder that is at most of the order of the ``errors``."""

    terms: dict[Scale, Expr]
    errors: frozenset[Scale] = frozenset()


class TooShort(Exception):
    """Every term cancelled, so longer series are needed."""


def constant(value: Expr) -> Series:
    return Series({ONE: value} if value != 0 else {})


class Asymptotics:
    """Arithmetic on series, with each power series cut off after ``length`` terms."""

    def __init__(self, domain: Domain, length: int) -> None:
        self.domain, self.length = domain, length
        self._trends: dict[Scale, int] = {}

    def trend(self, scale: Scale) -> int:
        """1 if the scale grows, −1 if it vanishes, 0 if it is 1."""
        if scale not in self._trends:
            live = [(growth, rate) for growth, rate in scale.rates if not self.domain.is_zero(rate)]
            live.sort(key=lambda pair: pair[0].key if pair[0] else ())
            if all(self.domain.is_negative(rate) for _, rate in live):
                return -1 if live else 0
            fastest, rate = live[0]
            for growth, other in live[1:]:
                order = -1 if growth is None else 1 if fastest is None else self.trend(growth * fastest**-1)
                if order == 0:
                    raise Stuck
                fastest, rate = (growth, other) if order > 0 else (fastest, rate)
            self._trends[scale] = sign_of(rate, self.domain)
        return self._trends[scale]

    def add(self, parts: Iterable[Series]) -> Series:
        terms: dict[Scale, Expr] = {}
        errors: set[Scale] = set()
        for part in parts:
            check_deadline()
            errors |= part.errors
            for scale, coefficient in part.terms.items():
                terms[scale] = cancelled(terms[scale] + coefficient) if scale in terms else coefficient
        for error in sorted(errors, key=lambda scale: scale.key):
            if any(other != error and self._within(error, other) for other in errors):
                errors.remove(error)
        kept = {s: c for s, c in terms.items() if c != 0 and not any(self._within(s, error) for error in errors)}
        return Series(kept, frozenset(errors))

    def times(self, left: Series, right: Series) -> Series:
        errors = {error * scale for error in left.errors for scale in (*right.terms, *right.errors)}
        errors |= {error * scale for error in right.errors for scale in left.terms}
        rows = (Series({s * t: c * d for t, d in right.terms.items()}) for s, c in left.terms.items())
        return self.add([*rows, Series({}, frozenset(errors))])

    def leading(self, series: Series) -> tuple[Scale, Expr]:
        """The term that outgrows all the rest. Its coefficient is proved not to vanish."""
        terms = [(scale, c) for scale, c in series.terms.items() if not self.domain.is_zero(c)]
        if not terms:
            raise TooShort if series.errors else Stuck
        for scale, coefficient in terms:
            if all(other == scale or self._within(other, scale, strictly=True) for other, _ in terms):
                if not self.domain.is_nonzero(coefficient):
                    raise Stuck(coefficient)
                if any(self.trend(error * scale**-1) >= 0 for error in series.errors):
                    raise TooShort
                return scale, coefficient
        for first, _ in terms:  # to name the sign that is missing
            for second, _ in terms:
                self.trend(first * second**-1)
        raise Stuck

    def sign(self, series: Series) -> int:
        """The sign for all large t."""
        return sign_of(self.leading(series)[1], self.domain) if series.terms or series.errors else 0

    def split(self, series: Series) -> tuple[Series, Expr, Series]:
        """The part that grows, the constant, and the part that vanishes."""
        if any(self.trend(error) >= 0 for error in series.errors):
            raise TooShort
        parts: dict[int, dict[Scale, Expr]] = {-1: {}, 0: {}, 1: {}}
        for scale, coefficient in series.terms.items():
            parts[self.trend(scale)][scale] = coefficient
        return Series(parts[1]), sum(parts[0].values(), S.Zero), Series(parts[-1], series.errors)

    def limit(self, series: Series) -> Expr:
        if any(self.trend(scale) > 0 and not self.domain.is_zero(c) for scale, c in series.terms.items()):
            return self.sign(series) * S.Infinity
        return self.split(series)[1]

    def power_series(self, coefficient: Callable[[int], Expr], small: Series) -> Series:
        """Σ coefficient(k)·smallᵏ, for a function that is analytic at 0."""
        errors = frozenset(scale**self.length for scale in (*small.terms, *small.errors))
        total, power = Series(constant(coefficient(0)).terms, errors), Series({ONE: S.One}, errors)
        for k in range(1, self.length if errors else 0):
            power = self.add([self.times(power, small), Series({}, errors)])
            total = self.add([total, self.times(constant(coefficient(k)), power)])
        return total

    def power(self, series: Series, exponent: Expr) -> Series:
        if exponent.is_Integer and 0 < exponent <= 4:
            return series if exponent == 1 else self.times(series, self.power(series, exponent - 1))
        scale, coefficient, rest = self._relative(series)
        if not exponent.is_integer and sign_of(coefficient, self.domain) < 0:
            raise Stuck
        correction = self.power_series(lambda k: choose(exponent, k).expand(func=True), rest)
        return self.times(Series({scale**exponent: coefficient**exponent}), correction)

    def exp(self, series: Series) -> Series:
        large, level, small = self.split(series)
        lead = Series({Scale(frozenset((s, cancelled(c)) for s, c in large.terms.items())): exp(expand_mul(level))})
        return self.times(lead, self.power_series(lambda k: 1 / factorial(k), small))

    def log(self, series: Series) -> Series:
        scale, coefficient, rest = self._relative(series)
        growths = {growth: rate for growth, rate in sorted(scale.rates, key=str) if growth is not None}
        if sign_of(coefficient, self.domain) < 0 or len(growths) < len(scale.rates):
            raise Stuck
        correction = self.power_series(lambda k: -(S.NegativeOne**k) / k if k else S.Zero, rest)
        return self.add([Series(growths), constant(split_logs(log(coefficient), self.domain)), correction])

    def _relative(self, series: Series) -> tuple[Scale, Expr, Series]:
        """The series as coefficient·scale·(1 + rest)."""
        scale, coefficient = self.leading(series)
        others = Series({s: c for s, c in series.terms.items() if s != scale}, series.errors)
        return scale, coefficient, self.times(others, Series({scale**-1: 1 / coefficient}))

    def _within(self, scale: Scale, bound: Scale, *, strictly: bool = False) -> bool:
        try:
            return self.trend(scale * bound**-1) < (0 if strictly else 1)
        except Stuck:
            return False
