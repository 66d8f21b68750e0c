"""The quantile function of a family, for where it has no closed form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mpmath
from sympy import Add, Dummy, Expr, Float, Function, Integral, Rational, S, Sum, floor

from symrisk.algebra.deadline import check_deadline
from symrisk.errors import ModelError
from symrisk.model import families as f
from symrisk.model.families import Family, Piece
from symrisk.model.families.base import VARIABLE, ContinuousFamily

_GUARD_DIGITS = 15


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
        return _solved(level, family, mpmath.libmp.prec_to_dps(prec) + _GUARD_DIGITS) if self.is_number else None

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


def _is_numeric(level: Expr, family: Family) -> bool:
    return not (level.free_symbols or family.free_symbols)


def _least_value(level: Expr, family: Family) -> Expr:
    """The quantile of a discrete law, exactly."""

    def reaches(x: Expr) -> bool:
        check_deadline()
        return bool((family.cdf(x) - level).evalf(40, chop=Float(10) ** -35) >= 0)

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


def _solved(level: Expr, family: Family, digits: int) -> Expr:
    """Regula falsi in its Illinois form, with a bisection whenever that has not halved the bracket."""

    cdf = _cdf(family, digits)

    def gap(x: Expr) -> Expr:
        check_deadline()
        return (cdf(x) - level).evalf(digits, maxn=digits)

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


def _cdf(family: Family, digits: int) -> Callable[[Expr], Expr]:
    if isinstance(family, ContinuousFamily):
        # sympy writes an incomplete gamma function of a whole number out in full, term by term.
        return family.func(*(arg.evalf(digits) if isinstance(arg, Expr) else arg for arg in family.args)).cdf
    point = Dummy(real=True)
    if not (formula := family.cdf(point)).has(Integral, Sum):
        return lambda x: formula.subs(point, x)
    pieces = family.pieces(VARIABLE)
    return lambda x: Add(*(_mass_below(piece, x, digits) for piece in pieces if x >= piece.lower))


def _mass_below(piece: Piece, x: Expr, digits: int) -> Expr:
    end = min(x, piece.upper)
    if piece.kind == "point":
        return piece.weight
    if piece.kind == "integers":
        return sum(piece.weight.xreplace({VARIABLE: S(k)}) for k in range(piece.lower, floor(end) + 1))
    mp = mpmath.mp.clone()
    mp.dps = digits

    def number(value: Expr) -> Any:
        return (
            mp.inf * (1 if value > 0 else -1)
            if value.is_infinite
            else mp.make_mpf(Float(value.evalf(digits), digits)._mpf_)
        )

    def density(point: Any) -> Any:
        value = piece.weight.xreplace({VARIABLE: Float(point._mpf_, precision=mp.prec)})
        return number(value) if value.is_finite else mp.zero

    return Float(mp.mpf(mp.quad(density, [number(piece.lower), number(end)]))._mpf_, precision=mp.prec)
