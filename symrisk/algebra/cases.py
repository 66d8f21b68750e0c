"""Case analysis on demand: a computation asks for a sign, and is run again for each sign that is possible."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sympy import Add, And, Basic, Dummy, Expr, Mul, Or, Pow, Rel, S, Symbol, sqrt
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import by_name, linear_parts
from symrisk.algebra.conditions import tidy_condition
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.inequalities_whole import whole_ranges
from symrisk.algebra.polynomial_signs import ANY, Signs, product_signs

_Result = TypeVar("_Result")
_MOST_SPLITS = 6
_OPERATORS = {(-1,): "<", (0,): "==", (1,): ">", (-1, 0): "<=", (0, 1): ">=", (-1, 1): "!="}


class Stuck(Exception):
    """The method cannot go on. If there is a ``hinge``, knowing its sign would let it."""

    def __init__(self, hinge: Expr | None = None) -> None:
        super().__init__(hinge)
        self.hinge = hinge


def is_defined(expr: Basic) -> bool:
    return not expr.has(S.Infinity, S.NegativeInfinity, S.NaN, S.ComplexInfinity, S.ImaginaryUnit)


def cancelled(expr: Expr) -> Expr:
    """``expr`` as a product of irreducible factors, so that a rational function that vanishes is 0."""
    if not expr.args or not is_defined(expr):
        return expr
    constant, factors = factors_of(expr)
    return Mul(constant, *(factor**power for factor, power in factors.items()))


def signs_of(expr: Expr, domain: Domain) -> Signs:
    """``domain.signs``, helped by what earlier splits say of each factor."""
    if _with_surd(expr) is not None:
        try:
            return frozenset({sign_of(expr, domain)})
        except Stuck:
            return ANY
    if (exact := _at_integers(expr, domain)) is not None:
        return exact
    possible = domain.signs(expr)
    if len(possible) == 1 or not is_defined(expr):
        return possible
    constant, factors = factors_of(expr)
    each = (_factor_signs(factor, domain) for factor in factors)
    raised = (one if power % 2 else frozenset(map(abs, one)) for one, power in zip(each, factors.values(), strict=True))
    return possible & product_signs([domain.signs(constant), *raised]) or possible


def _factor_signs(factor: Expr, domain: Domain) -> Signs:
    return _at_integers(factor, domain) or domain.signs(factor)


def _at_integers(expr: Expr, domain: Domain) -> Signs | None:
    """The signs of a sum in one integer that the facts only bound."""
    if not expr.has(Add) or len(expr.free_symbols) != 1 or not (n := min(expr.free_symbols)).is_integer:
        return None
    if not is_defined(expr) or any(fact.has(n) and not _is_plain_bound(fact, n) for fact in domain.facts):
        return None
    span = domain.numeric_bounds(n)
    runs = {sign: whole_ranges(has_signs(expr, [sign]), n, span) for sign in (-1, 0, 1)}
    return None if None in runs.values() else frozenset(sign for sign, found in runs.items() if found) or None


def _is_plain_bound(fact: Boolean, n: Symbol) -> bool:
    return isinstance(fact, Relational) and fact.rel_op != "!=" and fact.lhs == n and bool(fact.rhs.is_number)


def has_surd(expr: Expr) -> bool:
    """Whether it has the square root of a sum of symbols, on which general sign proofs and tidying are slow."""
    return any(
        power.exp.is_Rational and power.exp.q == 2 and power.base.is_Add and power.free_symbols
        for power in expr.atoms(Pow)
    )


def _with_surd(expr: Expr) -> tuple[Expr, Expr, Expr] | None:
    """a, b and c if ``expr`` is a + b√c, where c is a sum with symbols in it."""
    surds = (power for power in expr.atoms(Pow) if abs(power.exp) == S.Half and power.base.is_Add)
    if not (radicands := by_name({power.base for power in surds if power.free_symbols})) or not is_defined(expr):
        return None
    c, root = radicands[-1], Dummy()
    line = linear_parts(expr.xreplace({sqrt(c): root, 1 / sqrt(c): root / c}), root)
    return None if line is None or any(part.has(sqrt(c)) for part in line) else (line[1], line[0], c)


def sign_of(expr: Expr, domain: Domain) -> int:
    """The one sign that ``expr`` has throughout the domain."""
    if (surd := _with_surd(expr)) is not None:  # so that no case is ever split on a root
        a, b, c = surd
        first, second = sign_of(a, domain), sign_of(b, domain)
        if first * second < 0:
            return first * sign_of(cancelled(a**2 - b**2 * c), domain)
        return first or second * abs(sign_of(c, domain))
    possible = signs_of(expr, domain)
    if len(possible) != 1:
        raise Stuck(expr)
    return min(possible)


def holds(condition: Boolean, domain: Domain) -> bool:
    """Whether ``condition`` holds throughout the domain, or else nowhere in it."""
    if (verdict := domain.decide(condition)) is not None:
        return verdict
    if isinstance(condition, Relational):
        return bool(condition.func(sign_of(condition.lhs - condition.rhs, domain), 0))
    if isinstance(condition, And | Or):
        return (all if isinstance(condition, And) else any)(holds(part, domain) for part in condition.args)
    if (plain := condition.to_nnf(simplify=False)) == condition:
        raise Stuck
    return holds(plain, domain)


def has_signs(expr: Expr, signs: Collection[int]) -> Boolean:
    """That the sign of ``expr`` is among ``signs``."""
    return S.true if set(signs) == ANY else Rel(expr, 0, _OPERATORS[tuple(sorted(signs))]) if signs else S.false


@dataclass(frozen=True, eq=False)
class Branch:
    """The part of a domain in which some hinges have given signs."""

    domain: Domain
    path: tuple[tuple[Expr, int], ...] = ()
    #: The symbols that a vanishing hinge fixes, and their values. The domain's facts no longer mention them.
    pinned: dict[Symbol, Expr] = field(default_factory=dict)

    def put(self, expr: Basic) -> Basic:
        change: dict[Basic, Basic] = dict(self.pinned)
        # A denominator may vanish here without showing it, and what is built on it would then seem to have a value.
        bottoms = (one for one in expr.atoms(Pow) if one.base.is_Add and one.exp.is_negative) if change else ()
        for power in sorted((one for one in bottoms if one.has(*self.pinned)), key=lambda one: one.count_ops()):
            if cancelled(power.base.xreplace(change)) == 0:
                change[power] = S.ComplexInfinity
        try:
            return expr.xreplace(change)
        except (TypeError, ValueError):  # a comparison, or a maximum, with something that has no real value here
            raise Stuck from None


@dataclass(frozen=True, eq=False)
class Case(Generic[_Result]):
    branch: Branch
    result: _Result


def by_cases(compute: Callable[[Branch], _Result], domain: Domain) -> list[Case[_Result]]:
    """The result in each of some disjoint cases that cover the domain. ``compute`` must put in the pinned values."""
    return list(_split(compute, Branch(domain)))


def condition_of(chosen: Collection[Case[_Result]], cases: Sequence[Case[_Result]], depth: int = 0) -> Boolean:
    """That one of the ``chosen`` among all the ``cases`` applies."""
    if all(case in chosen for case in cases) or not any(case in chosen for case in cases):
        return S(cases[0] in chosen)
    signs: dict[Boolean, list[int]] = defaultdict(list)
    for sign in (-1, 0, 1):
        if below := [case for case in cases if case.branch.path[depth][1] == sign]:
            signs[condition_of(chosen, below, depth + 1)].append(sign)
    hinge = cases[0].branch.path[depth][0]
    return Or(*(And(has_signs(hinge, alike), rest) for rest, alike in signs.items()))


def _split(compute: Callable[[Branch], _Result], branch: Branch) -> Iterator[Case[_Result]]:
    check_deadline()
    try:
        yield Case(branch, compute(branch))
        return
    except Stuck as stuck:
        hinge = None if stuck.hinge is None else _open_factor(stuck.hinge, branch.domain)
    if hinge is None or len(branch.path) == _MOST_SPLITS or hinge in dict(branch.path):
        raise Stuck
    for narrowed in _by_runs(branch, hinge) or (
        _narrowed(branch, hinge, sign) for sign in sorted(branch.domain.signs(hinge))
    ):
        if narrowed is not None:
            yield from _split(compute, narrowed)


def _by_runs(branch: Branch, hinge: Expr) -> list[Branch | None]:
    """A hinge in one integer is replaced by the first integer at which its sign changes."""
    if len(hinge.free_symbols) != 1 or linear_parts(hinge, n := min(hinge.free_symbols)):
        return []
    span = branch.domain.numeric_bounds(n)
    runs = [run for sign in (-1, 0, 1) for run in whole_ranges(has_signs(hinge, [sign]), n, span) or ()]
    if len(runs) < 2:
        return []
    last = min(run.upper for run in runs)
    parts = ((-1, n <= last), (1, n >= last + 1))
    path = [(*branch.path, (2 * n - 2 * last - 1, sign)) for sign, _ in parts]
    return [
        Branch(_pinned_domain(branch.domain, {n: last}), steps, _with_pin(branch.pinned, {n: last}))
        if sign < 0 and span.lower == last
        else Branch(branch.domain.given(fact), steps, branch.pinned)
        for (sign, fact), steps in zip(parts, path, strict=True)
    ]


def _pinned_domain(domain: Domain, pin: dict[Symbol, Expr]) -> Domain:
    facts = [Branch(domain, pinned=pin).put(known) for known in domain.facts]
    return Domain([*facts, *(declared_fact(symbol, value) for symbol, value in pin.items())])


def _with_pin(pinned: dict[Symbol, Expr], pin: dict[Symbol, Expr]) -> dict[Symbol, Expr]:
    return {symbol: value.xreplace(pin) for symbol, value in pinned.items()} | pin


def _narrowed(branch: Branch, hinge: Expr, sign: int) -> Branch | None:
    """The part of a branch where ``hinge`` has this sign, unless it is proved empty."""
    fact, pinned = has_signs(hinge, [sign]), branch.pinned
    domain = branch.domain.given(tidy_condition(fact, branch.domain), fact)
    if sign == 0 and (pin := _pin(hinge, branch.domain)):
        domain, pinned = _pinned_domain(branch.domain, pin), _with_pin(pinned, pin)
    if S.false in domain.facts or domain.is_empty:
        return None
    return Branch(domain, (*branch.path, (hinge, sign)), pinned)


def _open_factor(expr: Expr, domain: Domain) -> Expr | None:
    """The simplest factor whose sign is not known."""
    if not is_defined(expr):
        return None
    factors = [
        factor for factor in factors_of(expr)[1] if factor.free_symbols and len(_factor_signs(factor, domain)) > 1
    ]
    for factor in by_name(factors):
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


def declared_fact(symbol: Symbol, value: Expr) -> Boolean:
    """What the symbol's own assumptions say of its value."""
    if symbol.is_integer and value.is_integer is False:
        return S.false
    if symbol.is_nonnegative:
        return value > 0 if symbol.is_positive else value >= 0
    if symbol.is_nonpositive:
        return value < 0 if symbol.is_negative else value <= 0
    return S.true
