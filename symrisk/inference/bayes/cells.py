"""A measure on several variables, in cells that each have one formula, and its slices along one variable."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sympy import And, Eq, Expr, Max, Min, Piecewise, S, Symbol, ceiling, floor
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.monotony import is_smooth
from symrisk.algebra.solving import real_roots
from symrisk.errors import NoClosedForm
from symrisk.model.families import Family, Piece
from symrisk.model.sets import between, indicator
from symrisk.probability.context import Context


class Slice(NamedTuple):
    piece: Piece
    #: What must hold of the other symbols for the slice not to be empty.
    present_if: tuple[Boolean, ...]


class _Bound(NamedTuple):
    end: Expr
    is_lower: bool
    is_strict: bool


@dataclass(frozen=True)
class Cell:
    """The density or mass ``weight``, where the ``conditions`` hold."""

    weight: Expr
    conditions: tuple[Boolean, ...] = ()
    #: The variables that run over integers.
    counted: frozenset[Symbol] = frozenset()
    #: The variables that have a single value here.
    points: Mapping[Symbol, Expr] = field(default_factory=dict)

    def times(self, variable: Symbol, family: Family) -> Iterator[Cell]:
        """The cells of the joint law with one more variable, whose law given the others is ``family``."""
        for kind, lower, upper, weight in family.pieces(variable):
            is_open = kind == "interval"
            within = () if kind == "point" else conjuncts(between(variable, lower, upper, is_open, is_open))
            yield Cell(
                self.weight * weight,
                (*self.conditions, *(fact for fact in within if fact is not S.true)),
                self.counted | ({variable} if kind == "integers" else set()),
                {**self.points, **({variable: lower} if kind == "point" else {})},
            )

    @property
    def event(self) -> Boolean:
        return And(*self.conditions, *(Eq(variable, value) for variable, value in self.points.items()))

    @property
    def at_its_points(self) -> Expr:
        weight = self.weight
        for variable, value in self.points.items():
            weight = value_at(weight, variable, value)
        return weight

    def changed(self, variable: Symbol, value: Expr, jacobian: Expr) -> Cell:
        """The cell with ``value``, an expression in a new variable, for ``variable``."""
        declared = [value > 0 if bound.is_lower else value < 0 for bound in _declared_bounds(variable)]
        conditions = (*(condition.xreplace({variable: value}) for condition in self.conditions), *declared)
        return Cell(self.weight.xreplace({variable: value}) * jacobian, conditions, self.counted, self.points)

    def along(self, variable: Symbol, context: Context) -> Slice | None:
        """The weight as a function of ``variable`` over its range; ``None`` if there is never any."""
        conditions = [part for condition in self.conditions for part in _plain_bounds(condition)]
        if variable in self.points:
            value = self.points[variable]
            piece = Piece("point", value, value, value_at(self.weight, variable, value))
            return _slice(piece, [condition.xreplace({variable: value}) for condition in conditions], context)
        others = [condition for condition in conditions if variable not in condition.free_symbols]
        bounds, weight, is_counted = _declared_bounds(variable), self.weight, variable in self.counted
        own = [condition for condition in conditions if condition not in others]
        for condition in own:
            rest = [other for other in own if other.free_symbols == {variable} and other != condition]
            if bound := _as_bound(condition, variable, context.domain.given(*others), rest):
                bounds.append(bound)
            else:
                weight *= indicator(condition)
        ends = [(_whole_end(bound) if is_counted else bound.end, bound.is_lower) for bound in bounds]
        lowers, uppers = ([end for end, is_lower in ends if is_lower == side] for side in (True, False))
        others += [upper >= lower if is_counted else upper > lower for lower in lowers for upper in uppers]
        if (found := _slice(Piece("interval", S.Zero, S.Zero, weight), others, context)) is None:
            return None
        refine = context.domain.given(*found.present_if).refine
        piece = Piece("integers" if is_counted else "interval", refine(Max(*lowers)), refine(Min(*uppers)), weight)
        return Slice(piece, found.present_if)


def value_at(expr: Expr, variable: Symbol, value: Expr) -> Expr:
    """``expr`` at one value of a variable, where 0⁰ is 1 as in a binomial probability."""
    result = expr.xreplace({variable: value}).replace(
        lambda part: part.is_Pow and part.base == 0, lambda part: Piecewise((1, Eq(part.exp, 0)), (0, True))
    )
    if result.has(S.NaN, S.ComplexInfinity):
        raise NoClosedForm(f"{expr} has no value at {variable} = {value}, where the prior has mass.", expr)
    return result


def _slice(piece: Piece, conditions: list[Boolean], context: Context) -> Slice | None:
    present_if = context.tidy_condition(And(*conditions))
    if present_if is S.false or piece.weight == 0:
        return None
    return Slice(piece, () if present_if is S.true else tuple(sorted(conjuncts(present_if), key=str)))


def _declared_bounds(variable: Symbol) -> list[_Bound]:
    """sympy has already dropped θ > 0 from the conditions if θ was created positive."""
    if variable.is_nonnegative:
        return [_Bound(S.Zero, True, bool(variable.is_positive))]
    return [_Bound(S.Zero, False, bool(variable.is_negative))] if variable.is_nonpositive else []


def _plain_bounds(condition: Boolean) -> Iterator[Boolean]:
    """x ≤ min(a, b) as x ≤ a and x ≤ b."""
    if isinstance(condition, Relational) and condition.rel_op not in ("==", "!="):
        low, high = condition.lts, condition.gts
        if isinstance(low, Max) or isinstance(high, Min):
            side = low if isinstance(low, Max) else high
            for part in side.args:
                yield from _plain_bounds(condition.xreplace({side: part}))
            return
    yield condition


def _as_bound(condition: Boolean, variable: Symbol, domain: Domain, within: list[Boolean]) -> _Bound | None:
    if not isinstance(condition, Relational) or condition.rel_op in ("==", "!="):
        return None
    margin, is_strict = condition.gts - condition.lts, condition.rel_op in ("<", ">")
    if line := linear_parts(margin, variable):
        slope, roots = domain.signs(line[0]), [-line[1] / line[0]]
    else:
        inside = domain.given(*within)
        if not is_smooth(margin, variable, inside):
            return None
        slope, roots = inside.signs(margin.diff(variable)), real_roots(margin, variable, domain) or []
    return _Bound(roots[0], slope == {1}, is_strict) if slope in ({1}, {-1}) and len(roots) == 1 else None


def _whole_end(bound: _Bound) -> Expr:
    if bound.is_lower:
        return floor(bound.end) + 1 if bound.is_strict else ceiling(bound.end)
    return ceiling(bound.end) - 1 if bound.is_strict else floor(bound.end)
