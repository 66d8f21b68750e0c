"""The quantile function of a family, for where it has no closed form."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import mpmath
from sympy import Add, Basic, Dummy, Expr, Float, Function, Integral, Rational, S, Sum, erfinv, floor, log, sqrt

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.tails import LARGEST_SHAPE
from symrisk.errors import ModelError
from symrisk.model import families as f
from symrisk.model.digits import in_decimals
from symrisk.model.evaluation import value_with_digits
from symrisk.model.families import Family, Piece
from symrisk.model.families.base import VARIABLE, ContinuousFamily

_GUARD_DIGITS = 10


class Quantile(Function):
    """``Quantile(level, family)``: the least x at which the distribution function reaches ``level``.

    Once all its symbols have values it is a number, which ``evalf`` finds to any precision.
    """

    nargs = 2
    is_real = True
    is_commutative = True

    @classmethod
    def eval(cls, level: Expr, family: Family) -> Expr | None:
        if not isinstance(family, Family) or level.is_nonpositive or (level - 1).is_nonnegative:
            raise ModelError(f"Write Quantile(level, family) with a level strictly between 0 and 1, not {level}.")
        if family.is_discrete and _is_numeric(level, family):
            return _least_value(level, family)
        return None

    @property
    def is_number(self) -> bool:
        return _is_numeric(*self.args)

    def _eval_is_positive(self) -> bool | None:
        lower, family = self.args[1].ends[0], self.args[1]
        return True if lower.is_positive or (lower.is_nonnegative and family.is_continuous) else None

    def _eval_evalf(self, prec: int) -> Expr | None:
        level, family = self.args
        # sympy asks again and again at slightly different precisions, which can then share one solution.
        digits = 10 * (mpmath.libmp.prec_to_dps(prec) // 10 + 1) + _GUARD_DIGITS
        return _solved(level, family, digits) if self.is_number else None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        level, family = self.args
        shown = printer._print(level)
        if family == f.Normal(0, 1):
            written = rf"\Phi^{{-1}}\left({shown}\right)"
        elif isinstance(family, f.StudentT | f.ChiSquared):
            name = "t" if isinstance(family, f.StudentT) else r"\chi^2"
            written = rf"F^{{-1}}_{{{name}_{{{printer._print(family.df)}}}}}\left({shown}\right)"
        else:
            written = rf"F^{{-1}}\left({shown};\ {printer._print(family)}\right)"
        return written if exp is None else rf"\left({written}\right)^{{{exp}}}"


def in_erfinv(expr: Basic) -> Basic:
    """``expr`` with each quantile of the standard normal law written with the inverse error function."""
    normal = (one for one in expr.atoms(Quantile) if one.args[1] == f.Normal(0, 1))
    return expr.xreplace({one: sqrt(2) * erfinv(2 * one.args[0] - 1) for one in normal})


def _is_numeric(level: Expr, family: Family) -> bool:
    return not (level.free_symbols or family.free_symbols)


def _least_value(level: Expr, family: Family) -> Expr:
    """The quantile of a discrete law, exactly."""
    cdf = _of_large_law(family, 50) if _is_large(family) else family.cdf

    def reaches(x: Expr) -> bool:
        check_deadline()
        return bool((cdf(x) - level).evalf(40, chop=Float(10) ** -35) >= 0)

    pieces = family.pieces(VARIABLE)
    found = [piece.lower for piece in pieces if piece.kind == "point" and reaches(piece.lower)]
    for piece in pieces:
        if piece.kind == "integers" and (piece.upper.is_infinite or reaches(piece.upper)):
            below, above = _bracket(reaches, piece.lower - 1, piece.upper)
            while above - below > 1:
                middle = floor((below + above) / 2)
                below, above = (below, middle) if reaches(middle) else (middle, above)
            found.append(above)
    return min(found)


def _bracket(reaches: Callable[[Expr], bool], lower: Expr, upper: Expr) -> tuple[Expr, Expr]:
    """Finite ends, of which only the second reaches the level."""
    stride = S.One
    while lower.is_infinite or upper.is_infinite:
        probe = lower + stride if lower.is_finite else upper - stride if upper.is_finite else S.Zero
        lower, upper = (lower, probe) if reaches(probe) else (probe, upper)
        stride *= 2
    return lower, upper


@lru_cache(maxsize=256)
def _solved(level: Expr, family: Family, digits: int) -> Expr:
    """Regula falsi in its Illinois form, with a bisection whenever that has not halved the bracket."""

    working = digits + _digits_lost(family)
    cdf = _cdf(family, working)

    def gap(x: Expr) -> Expr:
        check_deadline()
        return (cdf(x.evalf(working) if x.is_Float else x) - level).evalf(working, maxn=working)

    ends = _bracket(lambda x: bool(gap(x) >= 0), *family.ends)
    low, high = (Float(end.evalf(digits), digits) for end in ends)
    gap_low, gap_high = gap(ends[0]), gap(ends[1])
    tolerance, last_side, widths = Rational(1, 10) ** (digits - 10), 0, [S.Infinity] * 3
    while (width := high - low) > tolerance * max(abs(low), abs(high), tolerance**20):
        x = (low * gap_high - high * gap_low) / (gap_high - gap_low)
        if not low < x < high or 2 * width > widths[-3]:
            x = (low + high) / 2
        widths.append(width)
        value = gap(x)
        if abs(value) < tolerance * min(level, 1 - level) / 10**5:
            return x
        if value > 0:
            high, gap_high, gap_low, last_side = x, value, gap_low / (2 if last_side > 0 else 1), 1
        else:
            low, gap_low, gap_high, last_side = x, value, gap_high / (2 if last_side < 0 else 1), -1
    return high


def _digits_lost(family: Family) -> int:
    """The distribution function of a law that is cut down to a far tail is a ratio of tiny differences."""
    masses = (law.mass for law in family.atoms(f.Truncated))
    return max((int(-log(in_decimals(mass, 5), 10)) for mass in masses if not mass.has(Integral, Sum)), default=0)


def _cdf(family: Family, digits: int) -> Callable[[Expr], Expr]:
    if isinstance(family, ContinuousFamily):
        # sympy writes an incomplete gamma function of a whole number out in full, term by term.
        rounded = family.func(*(arg.evalf(digits) if isinstance(arg, Expr) else arg for arg in family.args))
        return _of_large_law(rounded, digits) if _is_large(family) else rounded.cdf
    point = Dummy(real=True)
    if not (formula := family.cdf(point)).has(Integral, Sum):
        return lambda x: formula.subs(point, x)
    masses = [_MassBelow(piece, digits) for piece in family.pieces(VARIABLE)]
    return lambda x: Add(*(mass(x) for mass in masses))


def _is_large(family: Family) -> bool:
    """Whether it is a named law whose distribution function mpmath may fail to sum."""
    return any(abs(family.args[one.place]) > LARGEST_SHAPE for one in family.declared)


def _of_large_law(family: Family, digits: int) -> Callable[[Expr], Expr]:
    point = Dummy(real=True)
    if (formula := family.cdf(point)).has(Integral, Sum):
        return family.cdf
    return lambda x: family.cdf(x) if x.is_infinite else value_with_digits(formula, {point: x}, digits)


class _MassBelow:
    """The mass of one piece up to a point. Each integral starts from the nearest point already reached."""

    def __init__(self, piece: Piece, digits: int) -> None:
        self._piece, self._digits = piece._replace(weight=piece.weight.evalf(digits)), digits
        self._mp = mpmath.mp.clone()
        self._mp.dps = digits
        self._ends = self._number(piece.lower), self._number(piece.upper)
        self._reached = {self._ends[0]: self._mp.zero}

    def __call__(self, x: Expr) -> Expr:
        kind, lower, upper, weight = self._piece
        if x < lower or kind == "point":
            return S.Zero if x < lower else weight
        if kind == "integers":
            return Add(*(weight.xreplace({VARIABLE: S(k)}) for k in range(lower, floor(min(x, upper)) + 1)))
        end = self._number(min(x, upper))
        start = min(self._reached, key=lambda known: abs(known - end))
        # Far from the ends, where the density may be singular, Gauss's rule needs far fewer points.
        is_short = 4 * abs(end - start) < min(abs(end - edge) for edge in self._ends)
        gained = self._mp.quad(self._density, [start, end], method="gauss-legendre" if is_short else "tanh-sinh")
        self._reached[end] = self._mp.mpf(self._reached[start] + gained)
        return Float(self._reached[end]._mpf_, precision=self._mp.prec)

    def _number(self, value: Expr) -> Any:
        if value.is_infinite:
            return self._mp.inf if value > 0 else -self._mp.inf
        return self._mp.make_mpf(Float(value.evalf(self._digits), self._digits)._mpf_)

    def _density(self, point: Any) -> Any:
        check_deadline()
        value = self._piece.weight.xreplace({VARIABLE: Float(point._mpf_, precision=self._mp.prec)}).evalf(self._digits)
        return self._number(value) if value.is_Float else self._mp.zero
