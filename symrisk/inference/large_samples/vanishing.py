"""The values of an estimator's own constants at which the error of its limit is 0."""

from __future__ import annotations

from sympy import And, Dummy, Eq, Expr, Or, S, Symbol, Tuple, default_sort_key
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import by_name
from symrisk.algebra.factoring import factors_of
from symrisk.errors import NoClosedForm
from symrisk.inference.independence import affine_rank
from symrisk.inference.separation import depends, separated
from symrisk.model.atoms import substitute
from symrisk.probability.context import Context
from symrisk.probability.moments.totals import draws_in


def own_constants(context: Context) -> set[Symbol]:
    """The symbols that the estimator alone has. A verdict is for all values of the model's and the target's."""
    problem = context.problem
    stated = Tuple(*problem.parameters, *problem.unknown, problem.target, *(one.size for one in problem.sources))
    return set(problem.symbols) - stated.free_symbols


def vanishes_if(error: Expr, context: Context) -> Boolean:
    """When ``error``, which is not 0 for all constants, is 0 for all data and unknowns: c = 1 for (c − 1)·X₁."""
    problem = context.problem
    unknown = set(problem.unknown or problem.parameters)
    constants = own_constants(context)
    if error.is_infinite or not depends(error, constants):
        return S.false
    # The variables of a limiting law vary as the draws do.
    error = substitute(error, {draw: Dummy(real=True) for draw in sorted(draws_in(error), key=default_sort_key)})
    random = error.free_symbols - set(problem.symbols)
    cases = []
    for factor, power in factors_of(error)[1].items():
        if power < 0 or not depends(factor, constants) or context.domain.is_nonzero(factor):
            continue
        terms = separated(factor, unknown | random, constants, context.domain)
        functions = [term for term in terms if term != 1]
        # X² − X is 0 for a Bernoulli draw, so only lines in the draws are known to differ.
        is_plain = not any(
            depends(term, constants) or any(depends(term.diff(one), random) for one in random) for term in functions
        )
        if not is_plain or affine_rank(functions, by_name(unknown | random), context.domain) < len(functions):
            raise NoClosedForm(f"It was not settled for which {by_name(factor.free_symbols & constants)} it is right.")
        cases.append(And(*(Eq(weight, 0) for weight in terms.values())))
    return Or(*cases)
