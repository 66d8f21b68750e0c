"""The range of an integral or a sum, and the three ways in which work on it is broken off."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sympy import Add, Eq, Expr, S, Symbol, ceiling, floor
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.integrals.parts import coefficients, is_endless, same
from symrisk.algebra.signs import Signs


class Inner(Symbol):
    """A variable of the engine's own. No symbol of the caller's equals it."""


class Slack(Inner):
    """A parameter added to the integrand, in which the result is continued analytically."""


REAL = Inner("x", real=True)
POSITIVE = Inner("y", positive=True)
WHOLE = Inner("k", integer=True)
_CHART = Inner("u", positive=True)


class Stuck(Exception):
    """This method does not reach an answer."""


class NotReal(Exception):
    """The function has no real value on part of the range."""


class Fork(Exception):
    """The answer depends on a condition on the parameters. The whole problem is posed again for each case."""

    def __init__(self, condition: Boolean) -> None:
        self.condition = condition


class Cut(Exception):
    """The range must be split at this point; a sum's second part starts there."""

    def __init__(self, point: Expr) -> None:
        self.point = point


class Found(NamedTuple):
    value: Expr
    methods: tuple[str, ...] = ()

    def times(self, factor: Expr) -> Found:
        return Found(factor * self.value, self.methods)


def total(found: Iterable[Found]) -> Found:
    parts = list(found)
    return Found(Add(*(one.value for one in parts)), tuple(dict.fromkeys(m for one in parts for m in one.methods)))


def holds(condition: Boolean, domain: Domain) -> bool:
    """Whether ``condition`` holds. If that depends on the parameters, each case is taken in turn."""
    decided = domain.decide(condition)
    if decided is None:
        raise Stuck if condition.has(Inner) else Fork(condition)
    return decided


def is_zero(expr: Expr, domain: Domain) -> bool:
    """Whether ``expr`` is zero, with a case of its own for each factor that may vanish."""
    if expr.is_Rational or domain.is_nonzero(expr):
        return expr is S.Zero
    constant, factors = factors_of(expr)
    doubtful = (factor for factor, power in factors.items() if power > 0 and not factor.has(Slack))
    return constant == 0 or any(_factor_is_zero(factor, domain) for factor in doubtful)


def _factor_is_zero(factor: Expr, domain: Domain) -> bool:
    if domain.is_nonzero(factor):
        return False
    if factor.is_Pow:
        return is_zero(factor.base, domain)
    return holds(Eq(factor, 0), domain)


def sign_of(expr: Expr, domain: Domain) -> int:
    """The sign of an expression in the parameters, by cases if need be."""
    if len(possible := domain.signs(expr)) == 1:
        return next(iter(possible))
    if 0 in possible and is_zero(expr, domain):
        return 0
    if len(possible - {0}) == 1:
        return next(iter(possible - {0}))
    return 1 if holds(expr > 0, domain) else -1


def at_least(left: Expr, right: Expr, domain: Domain) -> bool:
    """Whether ``left`` ≥ ``right`` for two integers, asked of r itself where one of them is ⌊r⌋ or ⌈r⌉."""
    if is_endless(left) or is_endless(right):
        return left is S.Infinity or right is S.NegativeInfinity
    gap = left - right
    if gap.is_Rational or domain.is_nonnegative(gap) or domain.is_negative(gap):
        return domain.is_nonnegative(gap)
    rounded = [term for term in Add.make_args(gap) if term.has(floor, ceiling)]
    if len(rounded) == 1:
        slope, function = rounded[0].as_coeff_Mul()
        if abs(slope) == 1 and isinstance(function, floor | ceiling):
            real = gap - rounded[0] + slope * function.args[0]
            return holds(real >= 0 if isinstance(function, floor) == (slope == 1) else real > -1, domain)
    return holds(gap >= 0, domain)


@dataclass(frozen=True)
class Span:
    """The reals between ``lower`` and ``upper``, or, if ``x`` is an integer, the integers from one to the other."""

    x: Symbol
    lower: Expr
    upper: Expr
    domain: Domain
    #: For each point placed so far: 1 if the span lies to its right, and -1 if to its left.
    sides: dict[Expr, int] = field(default_factory=dict)
    #: Whether it was cut from a range that goes on above it. A pole is approached from there.
    goes_on: bool = False

    @property
    def is_discrete(self) -> bool:
        return bool(self.x.is_integer)

    @property
    def ends(self) -> tuple[Expr, Expr]:
        return self.lower, self.upper

    @property
    def is_whole_line(self) -> bool:
        return is_endless(self.lower) and is_endless(self.upper)

    def given(self, *facts: Boolean) -> Span:
        return replace(self, domain=self.domain.given(*facts), sides=dict(self.sides))

    def between(self, lower: Expr, upper: Expr) -> Span:
        """A part of this span."""
        return replace(self, lower=lower, upper=upper, sides=dict(self.sides))

    def ends_at(self, point: Expr) -> bool:
        return same(point, self.lower) or same(point, self.upper)

    def side(self, point: Expr) -> int:
        """1 if x ≥ ``point`` throughout, and -1 if x < ``point``. If neither, the span is cut there."""
        if point not in self.sides:
            self.sides[point] = self._integer_side(point) if self.is_discrete else self._real_side(point)
        return self.sides[point]

    def split(self, point: Expr) -> tuple[Span, Span]:
        # What was proved of r does not show by itself in ⌊r⌋.
        known = self.given(point > self.lower, point <= self.upper) if point.has(floor, ceiling) else self
        left = replace(known.between(self.lower, point - 1 if self.is_discrete else point), goes_on=True)
        right = known.between(point, self.upper)
        left.sides[point], right.sides[point] = -1, 1
        return left, right

    def signs(self, expr: Expr) -> Signs:
        """The signs that ``expr`` may take on the span."""
        lower, upper = self.ends
        if self.is_whole_line:
            return self.domain.signs(expr)
        if self.is_discrete and (line := linear_parts(expr, self.x)):
            for direction, end in ((1, lower), (-1, upper)):  # a line is least at the end that it rises from
                if not is_endless(end) and self.domain.is_positive(direction * line[0]):
                    least = self.domain.signs(expr.xreplace({self.x: end}))
                    if least <= {0, 1}:
                        return least | {1}
        if is_endless(lower) or is_endless(upper):
            point = upper - _CHART if is_endless(lower) else lower + _CHART
        else:
            point = (lower + upper * _CHART) / (1 + _CHART)
        closed = [end for end in self.ends if self.is_discrete and not is_endless(end)]
        return frozenset().union(*(self.domain.signs(expr.xreplace({self.x: at})) for at in (point, *closed)))

    def _real_side(self, point: Expr) -> int:
        gaps = [
            (side, side * (end - point)) for side, end in ((1, self.lower), (-1, self.upper)) if not is_endless(end)
        ]
        for side, gap in gaps:
            if same(gap, S.Zero) or self.domain.is_nonnegative(gap):
                return side
        for side, gap in gaps:
            if not self.domain.is_nonpositive(gap) and holds(gap >= 0, self.domain):
                return side
        raise Cut(point)

    def _integer_side(self, point: Expr) -> int:
        if not is_endless(self.upper) and self.domain.is_positive(point - self.upper):
            return -1
        if at_least(self.lower, point, self.domain):
            return 1
        if not at_least(self.upper, point, self.domain):
            return -1
        raise Cut(point)


def all_coefficients(polynomial: Expr, x: Expr) -> dict[int, Expr]:
    """``{degree: coefficient}``, unless the degree is too high to multiply out."""
    if (found := coefficients(polynomial, x)) is None:
        raise Stuck
    return found
