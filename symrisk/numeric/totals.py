"""Integrals and infinite sums that stand unevaluated inside an expression."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Basic, Expr, IndexedBase, Integral, Mul, Product, Sum, log

from symrisk.model.families.base import Piece
from symrisk.numeric.arrays import Array, CannotTell, np
from symrisk.numeric.effort import QUICK
from symrisk.numeric.quadrature import Quadrature
from symrisk.numeric.scope import Scope, symbols_in
from symrisk.numeric.variables import Variable


def unevaluated_total(expr: Integral | Sum, scope: Scope) -> Array:
    """An integral, or a long sum, inside an expression; nan where it does not converge."""
    *inner, (key, *ends) = expr.limits
    if len(ends) != 2:
        raise CannotTell(f"{expr} has no limits")
    term = expr.func(expr.function, *inner) if inner else expr.function
    weight = Mul(*(factor for factor in Mul.make_args(term) if not isinstance(factor, log)))
    rest = Mul(*(factor for factor in Mul.make_args(term) if isinstance(factor, log)))
    parts = [part for whole in (weight, rest, *ends) for part in _parts_without(whole, {key})]
    given = {part: scope(part) for part in parts if not isinstance(part, IndexedBase)}
    sequences = {part: scope.draws(part) for part in parts if isinstance(part, IndexedBase)}
    if any(isinstance(value, Basic) or np.ndim(value) for draws in sequences.values() for value in draws.values):
        raise CannotTell("an integral holds a whole sample that is itself being integrated over")
    shape = np.broadcast_shapes(*map(np.shape, given.values()))
    columns = {part: np.broadcast_to(value, shape).reshape(-1, 1) for part, value in given.items() if np.ndim(value)}
    variable = Variable(
        key, (Piece("interval" if isinstance(expr, Integral) else "integers", ends[0], ends[1], weight),)
    )
    signed = [lambda at: np.copysign(1.0, at(weight)) * at(rest)]
    value, size, error = Quadrature([variable], signed, given | sequences, QUICK).totals(columns)[:, 0]
    known = ~np.isnan(sum(columns.values(), np.zeros((1, 1))))[:, 0] & ~(error > 1e-5 * size)
    return np.where(known, value, np.nan).reshape(shape)


def _parts_without(expr: Basic, bound: set[Basic]) -> Iterator[Basic]:
    """The largest parts that can be evaluated outside the integral, and the sequences that are indexed inside it."""
    if isinstance(expr, Expr) and not symbols_in(expr) & bound:
        yield expr
    else:
        own = set(expr.variables) if isinstance(expr, Integral | Product | Sum) else set()
        for arg in expr.args:
            yield from _parts_without(arg, bound | own)
