"""Prior, posterior and marginal densities, from the families' own densities and quadrature."""

import math

import numpy as np

from symrisk import Observation
from symrisk.model.atoms import sources_of
from symrisk.model.families import Family
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.likelihood import log_density, log_likelihood
from symrisk.numeric.posterior import Posterior
from symrisk.numeric.scope import Scope
from symrisk.numeric.values import in_doubles
from tests.problems.audit.numbers import Number, propagated
from tests.problems.audit.reader import parameters_in, without
from tests.problems.audit.tables import means

PRIOR, POSTERIOR, OF_STATISTIC = r"\\pi\([#\d, ]+\)", r"\\pi\([#\d, ]+ \\mid [#\d, ]+\)", r"f\([#\d, ]+\)"


def arguments_of(density):
    """What a density is a function of, and what it is conditioned on."""
    count = density.template.partition(r"\mid")[0].count("#")
    return density.args[1 : count + 1], density.args[count + 1 :]


def log_prior(problem, point, keys):
    scope = Scope(in_doubles(point))
    return float(sum(log_density(problem.prior[key], scope(key), scope, key) for key in keys))


@means(PRIOR)
def _prior(reader, part, point):
    point, keys = _placed(reader, part, point)
    if len(keys) < len(reader.problem.prior):
        raise CannotTell("it is a marginal prior")
    return Number.near(math.exp(log_prior(reader.problem, point, keys)))


@means(POSTERIOR)
def _posterior(reader, part, point):
    point, keys = _placed(reader, part, point)
    observed = sources_of(*map(reader.plain, arguments_of(part)[1]))
    problem = reader.problem.but(sources=observed)
    if len(keys) == len(problem.prior):
        joint = _joint(problem, point)
    elif len(keys) == 1:
        posterior = Posterior(problem, without(point, problem.prior), reader.effort)
        joint = Number.near(np.exp(posterior.log_density(keys[0], np.array([float(point[keys[0]])]))[0]), 1e-6)
    else:
        raise CannotTell("it is the density of several parameters, and not of all")
    return propagated(np.divide, joint, _evidence(reader, problem, point))


@means(r"m\([#\d, ]+\)")
def _marginal(reader, part, point):
    return _evidence(reader, reader.problem.but(sources=sources_of(*part.args[1:])), point)


@means(OF_STATISTIC)
def _density_of_statistic(reader, part, point):
    """With the parameters among its arguments it is their joint density, and without them the marginal one."""
    statistic, *keys = part.args[1:]
    if not isinstance(law := reader.confirmed.get(reader.plain(statistic)), Family) or set(keys) not in (
        set(),
        set(reader.problem.prior),
    ):
        raise CannotTell("the page has not found the law of this statistic")
    observed = Observation("the statistic", reader.plain(law))
    problem = reader.problem.but(sources=(observed,))
    at = parameters_in(point) | {observed: float(reader.number(statistic, point).value)}
    return _joint(problem, at) if keys else _evidence(reader, problem, at)


def _joint(problem, point):
    return Number.near(np.exp(log_likelihood(problem.sources, point) + log_prior(problem, point, problem.prior)))


def _placed(reader, density, point):
    """The point at which the density is taken, which for π(k + 1 | X) has k moved, and its variables."""
    if reader.problem.is_vector:
        raise CannotTell("it is the density of a vector")
    moved = {}
    for argument in arguments_of(density)[0]:
        key = argument.as_coeff_Add()[1]
        if key not in reader.problem.prior:
            raise CannotTell(f"{argument} has no prior")
        moved[key] = argument.xreplace({key: point[key]})
    return point | moved, list(moved)


def _evidence(reader, problem, point):
    at = without(point, problem.prior)
    return reader.once(
        ("evidence", *problem.sources), at, lambda: Number.of([Posterior(problem, at, reader.effort).evidence()])
    )
