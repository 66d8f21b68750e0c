"""Solves a problem case by case where its answer depends on the parameters, and joins the cases in one outcome."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import sympy as sp
from sympy import And, Basic, Eq, Expr, Ne, Not, Or, Piecewise, S, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Margin, by_name, linear_parts, margins
from symrisk.algebra.conditions import tidy_condition
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of, generators
from symrisk.algebra.forms import tidy
from symrisk.algebra.integrals.convergence import Divergence
from symrisk.algebra.integrals.parts import is_singular, put, simple, vanishes
from symrisk.algebra.integrals.span import Fork, Found, NotReal, Stuck, is_zero
from symrisk.algebra.outcome import Outcome
from symrisk.algebra.solving import real_roots

_MOST_CASES = 60
#: How many poles of a gamma function are tried as special values.
_MOST_POLES = 4


class Problem(NamedTuple):
    function: Expr
    lower: Expr
    upper: Expr


@dataclass(frozen=True)
class Result:
    value: Expr = S.NaN
    finite_if: Boolean = S.false
    #: Where, outside ``finite_if``, the total is +∞, and where it is −∞.
    rises: Boolean = S.false
    falls: Boolean = S.false
    requires: Boolean = S.true
    methods: tuple[str, ...] = ()
    trusted: bool = True

    def outcome(self, domain: Domain) -> Outcome | None:
        """``None`` if there is no value anywhere."""
        finite_if, requires = (tidy_condition(one, domain) for one in (self.finite_if, self.requires))
        if requires is S.false:  # no case was solved, which does not show that there is no value
            raise Stuck
        method = " and ".join(self.methods[:2])
        if finite_if is S.true:
            return Outcome(self.value, requires=requires, trusted=self.trusted, method=method)
        outside = domain.given(Not(finite_if))
        rises, falls = (tidy_condition(one, outside) for one in (self.rises, self.falls))
        if finite_if is not S.false:
            otherwise = Piecewise((S.Infinity, rises), (S.NegativeInfinity, falls), (S.NaN, True))
            return Outcome(
                self.value, finite_if, None if otherwise is S.NaN else otherwise, requires, self.trusted, method
            )
        if rises is S.false and falls is S.false:
            return None
        value = S.Infinity if falls is S.false else Piecewise((S.Infinity, rises), (S.NegativeInfinity, True))
        return Outcome(value, requires=tidy_condition(requires & (rises | falls), domain))


def judged(
    problem: Problem, found: list[Divergence], domain: Domain, evaluate: Callable[[Boolean], tuple[Found, bool]]
) -> Result:
    """The result, given what may diverge. ``evaluate`` gives the value under a condition, and if it is trusted."""
    finite_if = tidy_condition(And(*(one.harmless for one in found)), domain) if found else S.true
    verdict = Result(
        finite_if=finite_if,
        rises=And(*(one.harmless | one.rises for one in found)) if found else S.false,
        falls=And(*(one.harmless | one.falls for one in found)) if found else S.false,
    )
    if finite_if is S.false:
        return verdict
    edges = set(margins(finite_if))
    for size, _ in sorted(edges, key=sp.default_sort_key):
        if Margin(-size, False) in edges:  # it converges at one value only
            if is_zero(size, domain):
                raise Stuck
            return replace(verdict, finite_if=S.false)
    (value, methods), trusted = evaluate(finite_if)
    value, requires = _without_special_values(value, problem, domain.given(finite_if))
    return replace(verdict, value=value, methods=methods, requires=requires, trusted=trusted)


def _without_special_values(value: Expr, problem: Problem, domain: Domain) -> tuple[Expr, Boolean]:
    """Make a case of each value of the parameters at which the formula fails though the problem is sound."""
    given = {zero for part in problem for zero in _must_not_vanish(part, None)}
    poles = {pole for part in problem for pole in _gamma_arguments(part)}

    def doubts(expr: Expr) -> tuple[list[Expr], list[Expr]]:
        return (
            [
                one
                for one in dict.fromkeys(_must_not_vanish(expr, domain))
                if one not in given and not domain.is_nonzero(one)
            ],
            [one for one in dict.fromkeys(_gamma_arguments(expr)) if one not in poles and not domain.is_positive(one)],
        )

    if doubts(value) == ([], []):
        return value, S.true
    value = tidy(value, domain)
    zeros, arguments = doubts(value)
    requires = []
    for argument in arguments:
        steps = next((m for m in range(1, _MOST_POLES) if domain.is_positive(argument + m)), 0)
        zeros += [argument + step for step in range(steps)]
        if not steps:
            requires.append(Ne(argument, sp.floor(argument)) if domain.is_negative(argument) else argument > 0)
    if is_singular(value) or any(is_zero(one, domain) for one in zeros):
        raise Stuck
    return value, And(*requires)


def _must_not_vanish(expr: Basic, domain: Domain | None) -> Iterator[Expr]:
    """The factors of denominators and of the arguments of logarithms: those in doubt on ``domain``, or the certain."""
    if not (expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Function) or expr.is_number:
        return
    if isinstance(expr, sp.log) or (expr.is_Pow and not expr.exp.is_nonnegative):
        base = expr.args[0]
        if domain is None:
            safe = expr.is_Pow and not expr.exp.is_negative
        else:
            safe = domain.is_nonzero(base) or (expr.is_Pow and domain.is_nonnegative(expr.exp))
        for factor, power in factors_of(base)[1].items() if not safe else ():
            if power > 0 and not isinstance(factor, sp.gamma | sp.factorial):
                yield factor
    for arg in expr.args:
        yield from _must_not_vanish(arg, domain)


def _gamma_arguments(expr: Expr) -> Iterator[Expr]:
    """The arguments of the gamma functions in numerators, and the parameters that give other functions such poles."""
    if isinstance(expr, sp.gamma | sp.polygamma) and not expr.is_number:
        yield expr.args[-1]
    elif isinstance(expr, sp.lowergamma) and not expr.args[0].has(sp.floor, sp.ceiling):  # a count is at least 1
        yield expr.args[0]
    elif isinstance(expr, sp.hyper):
        yield from (one for one in expr.bq if not one.is_number)
    elif expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_positive):
        for arg in expr.args:
            yield from _gamma_arguments(arg)


def in_cases(solve: Callable[[Problem, Domain], Result], problem: Problem, domain: Domain) -> Result:
    """``solve``, run again for each side of every condition on which it forks."""
    runs = count()

    def attempt(problem: Problem, domain: Domain) -> Result:
        if next(runs) > _MOST_CASES:
            raise Stuck
        try:
            return solve(problem, domain)
        except NotReal:
            return Result()
        except Fork as fork:
            condition = fork.condition
        if isinstance(condition, Eq | Ne):
            return at_equality(Eq(*condition.args), problem, domain)
        sides = [(one, domain.given(one)) for one in (condition, Not(condition))]
        live = [_pinned(attempt(problem, narrowed), one, narrowed) for one, narrowed in sides if not narrowed.is_empty]
        if not live:
            return Result(requires=S.false)
        return live[0] if len(live) == 1 else _joined(tidy_condition(condition, domain), live[0], live[1], domain)

    def at_equality(equality: Eq, problem: Problem, domain: Domain) -> Result:
        usual = attempt(problem, domain.given(Not(equality)))
        solution = _solved(equality, domain)
        with suppress(Stuck):
            if solution is None:
                return _joined(equality, attempt(problem, domain.given(equality)), usual, domain)
            sides = (side for fact in domain.facts for part in fact.atoms(Relational) for side in part.args)
            if any(put(side, *solution).has(S.NaN, S.ComplexInfinity) for side in sides):
                raise Stuck  # a fact has a pole there
            facts = [*(put(fact, *solution) for fact in domain.facts), *_declared(*solution)]
            function = put(problem.function, *solution)
            if S.false in facts or Domain(facts).is_empty or function.has(S.NaN, S.ComplexInfinity):
                return usual
            narrowed = Domain(facts)
            special = attempt(Problem(function, *(put(end, *solution) for end in problem[1:])), narrowed)
            return (
                usual if _covers(usual, special, solution, narrowed) else _joined(Eq(*solution), special, usual, domain)
            )
        return replace(usual, requires=usual.requires & Not(equality))

    return attempt(problem, domain)


def _pinned(result: Result, case: Boolean, domain: Domain) -> Result:
    """A case such as m < 1 leaves a count one value, and its formula is then that number."""
    symbol, *others = by_name(case.free_symbols) or [S.Zero]
    if others or not symbol.is_integer or not result.value.has_free(symbol) or result.value.has(Piecewise):
        return result
    bounds = domain.numeric_bounds(symbol)
    if bounds.lower != bounds.upper or is_singular(value := put(result.value, symbol, bounds.lower)):
        return result
    return replace(result, value=value)


def _solved(equality: Eq, domain: Domain) -> tuple[Symbol, Expr] | None:
    gap = equality.lhs - equality.rhs
    plain = [part for part in dict.fromkeys(generators(gap)) if part.is_Symbol]
    for symbol in sorted(by_name(plain), key=lambda symbol: bool(symbol.is_integer)):
        line = linear_parts(gap, symbol)
        if line and domain.is_nonzero(line[0]):
            value = simple(-line[1] / line[0])
            if value.is_integer or not symbol.is_integer:
                return symbol, value
    for symbol in by_name(gap.free_symbols) if len(gap.free_symbols) == 1 else ():
        if not symbol.is_integer and len(roots := real_roots(gap, symbol, Domain()) or []) == 1:
            return symbol, roots[0]
    return None


def _declared(symbol: Symbol, value: Expr) -> Iterable[Boolean]:
    """What the symbol's own assumptions say of the value that it takes."""
    signs = (("positive", value > 0), ("nonnegative", value >= 0), ("negative", value < 0), ("nonpositive", value <= 0))
    return (fact for name, fact in signs if getattr(symbol, f"is_{name}"))


def _covers(usual: Result, special: Result, solution: tuple[Symbol, Expr], domain: Domain) -> bool:
    """Whether the usual result is right at the special value too."""
    try:
        finite_if, rises, falls, value = (
            put(part, *solution) for part in (usual.finite_if, usual.rises, usual.falls, usual.value)
        )
    except (TypeError, ValueError):  # sympy refuses to compare a value that does not exist
        return False
    if tidy_condition(finite_if, domain) != tidy_condition(special.finite_if, domain):
        return False
    if special.finite_if is S.false:
        return (rises, falls) == (special.rises, special.falls)
    if is_singular(value) or any(one.base == 0 and not domain.is_nonnegative(one.exp) for one in value.atoms(sp.Pow)):
        return False
    gap = value - special.value
    return vanishes(gap) or tidy(gap, domain) == 0


def _joined(condition: Boolean, first: Result, second: Result, domain: Domain) -> Result:
    def either(one: Boolean, other: Boolean) -> Boolean:
        if one == other:
            return one
        if S.true in (one, other):
            return Or(condition, other) if one is S.true else Or(Not(condition), one)
        return Or(And(condition, one), And(Not(condition), other))

    if S.false in (first.finite_if, second.finite_if) or first.value == second.value:
        value = second.value if first.finite_if is S.false else first.value
    else:
        branches = [(value, tidy_condition(condition & inner, domain)) for value, inner in _branches(first.value)]
        value = Piecewise(*branches[:-1], (branches[-1][0], condition), *_branches(second.value))
    # A case that always converges says nothing about the direction of divergence.
    diverging = [one for one in (first, second) if one.finite_if is not S.true] or [first]
    return Result(
        value,
        either(first.finite_if, second.finite_if),
        either(diverging[0].rises, diverging[-1].rises),
        either(diverging[0].falls, diverging[-1].falls),
        either(first.requires, second.requires),
        tuple(dict.fromkeys((*second.methods, *first.methods))),
        first.trusted and second.trusted,
    )


def _branches(value: Expr) -> Iterable[tuple[Expr, Boolean]]:
    complete = isinstance(value, Piecewise) and value.args[-1].cond is S.true
    return value.args if complete else [(value, S.true)]
