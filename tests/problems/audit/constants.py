"""Links that hold up to a constant: a proportion, or an equality with "+ const"."""

import numpy as np
from sympy import Rational, S

from symrisk.model.atoms import has_data, sources_of
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.datasets import draw_data
from symrisk.steps import Label
from tests.problems.audit.densities import OF_STATISTIC, POSTERIOR, PRIOR, arguments_of, log_prior
from tests.problems.audit.numbers import Number, propagated
from tests.problems.audit.points import drawn_from_prior
from tests.problems.audit.tables import is_a

_SCALES = tuple(map(Rational, ("1", "8/7", "5/7", "12/7", "1/3", "3")))


def is_constant(combine, reader, link, point):
    """Whether the ratio, or the difference, of the two sides stays as it is while their variables move."""
    found = []
    for at in _moved(reader, link.step.subject, point):
        left, right = reader.number(link.left, at), reader.number(link.right, at)
        if combine is np.divide and not (left.value > 1e-200 and right.value > 1e-200):
            if min(left.value, right.value) == 0 and max(left.value, right.value) > 1e-9:
                return False
        elif np.isfinite(left.value) and np.isfinite(right.value):
            found.append(propagated(combine, left, right) if combine is np.subtract else _log_ratio(left, right))
    if len(found) < 2:
        raise CannotTell("the variables could not be moved")
    if max(one.error for one in found) > 0.01:
        raise CannotTell("the numbers are too rough here")
    return all(abs(one.value - found[0].value) <= one.error + found[0].error + 1e-7 for one in found)


def _log_ratio(left, right):
    return Number(np.log(left.value / right.value), left.error / left.value + right.error / right.value)


def _moved(reader, subject, point):
    """The point with other values of the subject's variables, all within the prior's support or the space."""
    problem = reader.problem
    if not isinstance(subject, Label) or problem.is_vector:
        raise CannotTell("it is no function of plain variables")
    is_density = any(is_a(subject, kind) for kind in (PRIOR, POSTERIOR, OF_STATISTIC))
    variables = [*map(reader.plain, arguments_of(subject)[0])] if is_density else subject.args[1:]
    if not all(one in point or has_data(one) for one in variables):
        raise CannotTell("its variables have no values")
    for turn, scale in enumerate(_SCALES[: 3 if any(map(has_data, variables)) else None]):
        at = dict(point)
        for place, variable in enumerate(variables):
            if has_data(variable):
                at |= draw_data(sources_of(variable), point, 50 + turn)
            elif variable in problem.prior and problem.prior[variable].is_discrete:
                at[variable] = drawn_from_prior(problem, point, turn)[variable] if turn else point[variable]
            else:
                at[variable] = (point[variable] or S.Half) * (scale if place == 0 else _SCALES[-turn])
        with_prior = [one for one in variables if one in problem.prior]
        if np.isfinite(log_prior(problem, at, with_prior)) and all(
            reader.holds(fact, at) is not False for fact in problem.space if fact.has(*variables)
        ):
            yield at
