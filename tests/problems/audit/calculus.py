"""Derivatives, suprema and limits of other notation."""

import numpy as np
from sympy import Rational, S

from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.climbing import climb
from symrisk.numeric.effort import ROUGH
from symrisk.numeric.report import Estimate
from symrisk.steps import Label, Risk
from tests.problems.audit.numbers import Number, propagated
from tests.problems.audit.reader import parameters_in, without
from tests.problems.audit.tables import is_a, means

SUPREMUM = r"\\sup_\{[#\d, ]+\} #1"
_BAYES_RISK, _LIMIT = r"r\(\\pi, #1\)", r"\\lim_\{#1 \\to #2\} #3"


def slope(function, x):
    """By central differences at two steps, which are longer the rougher the function's numbers are."""
    here = function(x)
    roughness = float(np.max(here.error) / (np.max(np.abs(here.value)) + 1e-12))
    step = Rational(f"{(abs(float(x)) or 1) * np.clip(roughness ** (1 / 3), 1e-4, 0.03):.2g}")
    near, far = (
        propagated(lambda a, b, h=h: (a - b) / float(2 * h), function(x + h), function(x - h)) for h in (step, 2 * step)
    )
    best = propagated(lambda a, b: (4 * a - b) / 3, near, far)
    return best._replace(error=best.error + np.abs(near.value - far.value))


def derivative(function, variable, point):
    """``function`` takes a point."""
    if variable not in point:
        raise CannotTell(f"{variable} is not a plain variable")
    return slope(lambda x: function(point | {variable: x}), point[variable])


@means(r"\\frac\{\\partial\}\{\\partial #1\} #2")
def _derivative(reader, part, point):
    return derivative(lambda at: reader.number(part.args[2], at), part.args[1], point)


@means(r"\\frac\{\\partial\}\{\\partial #1\} \\log #2")
def _derivative_of_log(reader, part, point):
    return derivative(lambda at: propagated(np.log, reader.number(part.args[2], at)), part.args[1], point)


@means(SUPREMUM)
def _supremum(reader, part, point):
    return supremum(reader, part.args[1], part.args[2:], point)


def supremum(reader, quantity, variables, point):
    """A formula that has been confirmed says where to look. The height there is computed from the model."""
    if reader.problem.is_vector or not all(one.is_Symbol for one in variables):
        raise CannotTell("the supremum is not over plain parameters")
    guide, point = reader.confirmed.get(quantity, quantity), parameters_in(point)

    def measure(at, effort):
        try:
            found = reader.number(guide if effort is ROUGH else quantity, at)
        except CannotTell as reason:
            return Estimate.unknown(str(reason))
        return Estimate.of(found.value, found.error, abs(found.value), "the model")

    def search():
        summit = climb(measure, variables, reader.problem, point, reader.effort)
        return Number.of([summit.two_sided.widened(1e-5 * abs(summit.estimate.value))])

    return reader.once(("supremum", quantity, *variables), without(point, variables), search)


@means(_LIMIT)
def _limit(reader, part, point):
    """No quadrature reaches a prior that is nearly improper, so this follows the formula that has been confirmed."""
    index, end, quantity = part.args[1:]
    if quantity not in reader.confirmed:
        raise CannotTell("no formula has been confirmed")
    near, nearer = (
        reader.number(reader.confirmed[quantity], point | {index: size if end.is_infinite else end + 1 / size})
        for size in (S(10) ** 5, S(10) ** 7)
    )
    return nearer._replace(error=nearer.error + np.abs(near.value - nearer.value))


@means(r"\\inf_\{\\delta\} #1")
def _minimax_risk(reader, part, point):
    """It lies between a Bayes risk, or the limit of some, and the maximum risk of any one rule."""
    rules = [name for name in reader.names if is_a(name, r"\\delta.*")]
    if not rules or not reader.problem.prior:
        raise CannotTell("the page has no prior or no rule")
    limits = [one for one in reader.confirmed if is_a(one, _LIMIT) and is_a(one.args[3], _BAYES_RISK)]
    lower = reader.number(limits[-1] if limits else Label(r"r(\pi, #1)", rules[-1]), point)
    upper = supremum(reader, Risk(rules[-1], reader.problem.target, S.Zero), part.args[1].args[2:], point)
    return upper._replace(error=upper.error + lower.error + np.abs(upper.value - lower.value))
