"""What a formula needs in order to be a density: not to be negative, and to have a finite total."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from sympy import Expr, Mul, S, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.conditions import tidy_condition
from symrisk.algebra.domain import Domain
from symrisk.algebra.integrals.cases import Problem, Result, in_cases, judged
from symrisk.algebra.integrals.convergence import divergences
from symrisk.algebra.integrals.crossings import crossings, sign_on
from symrisk.algebra.integrals.growth import Asymptotics, approaching
from symrisk.algebra.integrals.kinks import smooth_parts
from symrisk.algebra.integrals.parts import is_endless, is_singular, put, spread
from symrisk.algebra.integrals.span import REAL, WHOLE, Cut, Fork, Found, Inner, NotReal, Span, Stuck, holds
from symrisk.algebra.integrals.summation import in_gammas


def signs_at_ends(function: Expr, x: Symbol, lower: Expr, upper: Expr, domain: Domain) -> Iterator[Expr]:
    """Expressions in the parameters, none of which is negative if ``function`` is not. ``x`` may be an integer."""
    for side, end in ((1, lower), (-1, upper)):
        with suppress(Stuck, Fork):
            if x.is_integer and not is_endless(end):
                value = put(function, x, end)
                yield from () if is_singular(value) else (value,)
            elif len(terms := Asymptotics(domain).leading(put(function, x, approaching(end, side)))) == 1:
                yield from () if terms[0].coefficient.has(Inner) else (terms[0].coefficient,)


def values_at_turns(function: Expr, x: Symbol, lower: Expr, upper: Expr, domain: Domain) -> Iterator[Expr]:
    """The values at those turning points of a sum that do not move with the parameters."""
    for factor in Mul.make_args(put(function, x, REAL)) if not x.is_integer else ():
        if factor.is_Add and len(factor.free_symbols) > 1 and len(terms := spread(factor.diff(REAL), REAL)) == 1:
            with suppress(Stuck, Fork):
                for root, _ in crossings(next(iter(terms)), Span(REAL, lower, upper, domain)).roots:
                    if domain.proves((root > lower) & (root < upper)):
                        yield put(function, x, root)


def nonnegative_where(function: Expr, x: Symbol, lower: Expr, upper: Expr, domain: Domain) -> Boolean | None:
    """The condition for ``function`` to be real and not negative on the range; ``None`` if it is not found."""

    def test(parts: list[tuple[Expr, Span]], problem: Problem, domain: Domain) -> Result:
        return Result(S.Zero, S(all(_is_nonnegative(formula, span) for formula, span in parts)))

    return _condition(test, function, x, lower, upper, domain)


def finite_where(function: Expr, x: Symbol, lower: Expr, upper: Expr, domain: Domain) -> Boolean | None:
    """The condition for the integral or the sum to converge, whether or not it has a closed form."""

    def test(parts: list[tuple[Expr, Span]], problem: Problem, domain: Domain) -> Result:
        found = [one for formula, span in parts for one in divergences(in_gammas(formula, span.x), span)]
        return judged(problem, found, domain, lambda known: (Found(S.Zero), True))

    return _condition(test, function, x, lower, upper, domain)


def _condition(
    test: Callable[[list[tuple[Expr, Span]], Problem, Domain], Result],
    function: Expr,
    x: Symbol,
    lower: Expr,
    upper: Expr,
    domain: Domain,
) -> Boolean | None:
    variable = WHOLE if x.is_integer else REAL

    def solve(problem: Problem, domain: Domain) -> Result:
        span = Span(variable, problem.lower, problem.upper, domain)
        return test(list(smooth_parts(problem.function, span)), problem, domain)

    try:
        return tidy_condition(
            in_cases(solve, Problem(put(function, x, variable), lower, upper), domain).finite_if, domain
        )
    except (Stuck, NotReal):
        return None


def _is_nonnegative(formula: Expr, span: Span) -> bool:
    doubtful = Mul(*(factor for factor in Mul.make_args(formula) if not span.signs(factor) <= {0, 1}))
    if span.signs(doubtful) <= {0, 1}:
        return True
    if not doubtful.has(span.x):
        return holds(doubtful >= 0, span.domain)
    if span.is_discrete:
        raise Stuck
    try:
        return sign_on(doubtful, span) >= 0
    except Cut as cut:
        return all(_is_nonnegative(doubtful, part) for part in span.split(cut.point))
