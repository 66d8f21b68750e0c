"""Case analysis on demand: a computation asks for a sign, and is run again for each sign that is possible."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from sympy import And, Eq, Expr, Mul, S, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import by_name, linear_parts
from symrisk.algebra.conditions import tidy_condition
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of

_Result = TypeVar("_Result")
_MOST_SPLITS = 5


class Stuck(Exception):
    """The method cannot go on. If there is a ``hinge``, knowing its sign would let it."""

    def __init__(self, hinge: Expr | None = None) -> None:
        super().__init__(hinge)
        self.hinge = hinge


def sign_of(expr: Expr, domain: Domain) -> int:
    """The one sign that ``expr`` has throughout the domain."""
    possible = domain.signs(expr)
    if len(possible) != 1:
        raise Stuck(expr)
    return min(possible)


def cancelled(expr: Expr) -> Expr:
    """``expr`` as a product of irreducible factors, so that a rational function that vanishes is 0."""
    if not expr.args or expr.has(S.Infinity, S.NegativeInfinity, S.NaN, S.ComplexInfinity):
        return expr
    constant, factors = factors_of(expr)
    return Mul(constant, *(factor**power for factor, power in factors.items()))


@dataclass(frozen=True)
class Case(Generic[_Result]):
    condition: Boolean
    #: The symbols that an equation in ``condition`` fixes, and their values.
    pinned: dict[Symbol, Expr]
    result: _Result


def by_cases(compute: Callable[[Domain, dict[Symbol, Expr]], _Result], domain: Domain) -> list[Case[_Result]]:
    """The result in each of some disjoint cases that cover the domain. ``compute`` must put in the pinned values."""
    return list(_split(compute, domain, S.true, {}, _MOST_SPLITS))


def _split(
    compute: Callable[[Domain, dict[Symbol, Expr]], _Result],
    domain: Domain,
    condition: Boolean,
    pinned: dict[Symbol, Expr],
    splits: int,
) -> Iterator[Case[_Result]]:
    check_deadline()
    try:
        yield Case(condition, pinned, compute(domain, pinned))
        return
    except Stuck as stuck:
        hinge = None if stuck.hinge is None or not splits else _open_factor(stuck.hinge, domain)
    if hinge is None:
        raise Stuck
    for sign in sorted(domain.signs(hinge)):
        fact = tidy_condition({-1: hinge < 0, 0: Eq(hinge, 0), 1: hinge > 0}[sign], domain)
        narrowed, now_pinned = domain.given(fact, *([sign * hinge > 0] if sign else [])), pinned
        if fact is S.false or narrowed.is_empty:
            continue
        if sign == 0 and (pin := _pin(hinge, domain)):
            facts = [known.xreplace(pin) for known in domain.facts]
            narrowed = Domain([*facts, *(_declared(symbol, value) for symbol, value in pin.items())])
            now_pinned = {symbol: value.xreplace(pin) for symbol, value in pinned.items()} | pin
            if S.false in narrowed.facts or narrowed.is_empty:
                continue
        yield from _split(compute, narrowed, And(condition, fact), now_pinned, splits - 1)


def _open_factor(expr: Expr, domain: Domain) -> Expr | None:
    """The simplest factor whose sign is not known."""
    factors = [f for f in factors_of(expr)[1] if f.free_symbols and len(domain.signs(f)) > 1]
    for factor in factors:
        if factor.is_Pow and factor.exp.is_positive:
            return _open_factor(factor.base, domain)
    return min(by_name(factors), key=lambda factor: factor.count_ops(), default=None)


def _pin(zero: Expr, domain: Domain) -> dict[Symbol, Expr]:
    """Solve an equation for one symbol, a continuous one if possible."""
    for symbol in sorted(by_name(zero.free_symbols), key=lambda symbol: bool(symbol.is_integer)):
        line = linear_parts(zero, symbol)
        if line is not None and domain.is_nonzero(line[0]):
            return {symbol: -line[1] / line[0]}
    return {}


def _declared(symbol: Symbol, value: Expr) -> Boolean:
    """What the symbol's own assumptions say of its value."""
    if symbol.is_integer and value.is_integer is False:
        return S.false
    if symbol.is_nonnegative:
        return value > 0 if symbol.is_positive else value >= 0
    if symbol.is_nonpositive:
        return value < 0 if symbol.is_negative else value <= 0
    return S.true
