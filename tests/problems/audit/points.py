"""The points at which a page's links are tried: parameters, data drawn from them, and the page's own variables."""

from contextlib import suppress
from copy import copy
from functools import lru_cache
from itertools import tee

from sympy import And, Ge, Gt, Indexed, Rational, S, Symbol

from symrisk import Improper, Observation, SymriskError
from symrisk.model.atoms import Datum, has_data
from symrisk.model.sets import membership
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.datasets import draw_data
from symrisk.numeric.means import in_order
from symrisk.numeric.points import points_for, values_for
from symrisk.numeric.report import Claim
from symrisk.numeric.values import holds_at
from symrisk.numeric.vectors import bayes

#: The checker's points come in order of size. The least size hides most terms, and the greatest costs most.
_ORDER = (2, 4, 5, 3, 0, 6, 1, 7)
_REAL = tuple(map(Rational, ("9/7", "3/7", "22/7", "5/9", "12/5", "1/13", "-4/7", "17/9")))
_WHOLE = tuple(map(S, (2, 1, 3, 1, 1, 5, 1, 0)))


def with_signs_stated(problem):
    """A page's symbols carry their signs, where the checker's searches look for them in the parameter space."""
    problem = problem.but(assumed=problem.space)  # in place of the user's own symbols
    signs = [Gt(one, 0, evaluate=False) for one in problem.symbols if one.is_positive]
    signs += [Ge(one, 0, evaluate=False) for one in problem.symbols if one.is_nonnegative and not one.is_positive]
    return problem.but(space=(*problem.space, *signs))


class Points:
    """Two of them lie in each of the ``cases`` and two outside it, as far as the parameters decide that."""

    def __init__(self, problem, conditions, cases):
        points = _vector_points(problem, conditions) if problem.is_vector else _points(problem, conditions, cases)
        (self._start,) = tee(points, 1)

    def __iter__(self):
        """Each is drawn when it is first needed."""
        return copy(self._start)


def _vector_points(problem, conditions):
    """The prior's variables get values as other parameters do."""
    with suppress(CannotTell):
        plain = problem.but(prior={}, options={"prior": problem.prior})
        yield from bayes.points_with_data(plain, Claim(None, conditions))


def _points(problem, conditions, cases):
    starts = points_for(problem, Claim(None, conditions), count=len(_ORDER), without=problem.prior, edges=False)
    starts = [starts[place % len(starts)] for place in _ORDER if starts]
    known = set(problem.symbols) - set(problem.prior)
    for case in sorted({one for one in cases if set() < one.free_symbols <= known and not has_data(one)}, key=str):
        for side in (side for side in (case, ~case) if sum(bool(holds_at(side, at)) for at in starts) < 2):
            inside = points_for(problem, Claim(None, conditions & side), count=2, without=problem.prior, edges=False)
            starts += (inside * 2)[:2]
    for seed, start in enumerate(starts):
        try:
            point = start | drawn_from_prior(problem, start, seed)
            point |= draw_data(problem.sources, point, seed)
        except (CannotTell, SymriskError):
            continue
        yield point


def drawn_from_prior(problem, point, seed):
    drawn = {}
    for number, key in enumerate(variable.key for variable in in_order(problem.prior)):
        law, at = problem.prior[key], point | drawn
        if isinstance(law, Improper):
            values = [one for one in values_for(key, problem, at) if one != 0 and abs(one) < 4]
            values = [one for one in values if holds_at(membership(one, law.support), at)] or [S.NaN]
            drawn[key] = values[(5 * seed + number + len(values) // 2) % len(values)]
        else:
            (drawn[key],) = draw_data([Observation("a parameter", law)], at, 10 * seed + number + 1).values()
    return drawn


def free_variables(reader, formulas, point):
    """The symbols that the page has brought in without naming anything: an action, an index, a prior's parameter."""
    pending, found = [*formulas, *reader.problem.prior.values()], set()
    while pending:
        formula = pending.pop()
        pending += [meaning for name, meaning in reader.names.items() if formula.has(name)]
        found |= _free_symbols(formula)
    known = {*point, *reader.names, *(key.label for key in point if hasattr(key, "label"))}
    return sorted((one for one in found - known if isinstance(one, Symbol) and not isinstance(one, Datum)), key=str)


@lru_cache(maxsize=256)
def _free_symbols(formula):
    return formula.free_symbols


def trial_values(variables, turn):
    values = {}
    for place, variable in enumerate(variables):
        trials = [one for one in (_WHOLE if variable.is_integer else _REAL) if one > 0 or not variable.is_positive]
        values[variable] = trials[(turn + 2 * place) % len(trials)]
    return values


def draws_exist(formulas):
    """That the sample is long enough for each draw that is named."""
    draws = (one for formula in formulas for one in formula.atoms(Indexed) if has_data(one.base))
    return And(*(one.indices[0] <= one.base.size for one in draws if one.indices[0].is_Integer))
