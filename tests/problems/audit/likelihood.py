"""Likelihoods, scores, information and the bounds that rest on it."""

import numpy as np
from sympy import S

from symrisk import Sample
from symrisk.model.atoms import has_data
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.fitting import best_fits
from symrisk.numeric.large_samples import VARIANCE
from symrisk.numeric.likelihood import log_likelihood
from symrisk.numeric.values import in_doubles, size_of
from symrisk.steps import Label
from tests.problems.audit.abbreviations import first_draw, log_density_of, sole_source
from tests.problems.audit.calculus import derivative
from tests.problems.audit.moments import loss_incurred, mean
from tests.problems.audit.numbers import Number, propagated
from tests.problems.audit.reader import parameters_in, without
from tests.problems.audit.tables import means

_ARGUMENTS = r"\([#\d, ]+\)"


def highest_log_likelihood(reader, free, point):
    """Over the parameters in ``free``, with the values at which the search ended."""
    if reader.problem.is_vector:
        raise CannotTell("it is the likelihood of a vector")
    if not free:
        return Number.near(log_likelihood(reader.problem.sources, point), 1e-12), {}
    at, problem = without(point, free), reader.problem.but(space=(*reader.problem.space, reader.case))
    if _has_ordered_parameters(problem):
        raise CannotTell("the page drops a restriction, and then ties two parameters")
    places, heights = reader.once(("fit", reader.case, *free), at, lambda: best_fits(problem, free, at, 0))
    return Number.near(heights.max(), 1e-11), {key: values[heights.argmax()] for key, values in places.items()}


@means(rf"L{_ARGUMENTS}")
def _likelihood_or_loss(reader, part, point):
    problem = reader.problem
    if len(part.args) == 3 and part.args[1] == problem.target and part.args[2] not in problem.parameters:
        action = reader.plain(part.args[2])
        loss = loss_incurred(reader, action)
        return reader.number(loss, point) if has_data(action) or not has_data(loss) else mean(reader, loss, point)
    return propagated(np.exp, _log_likelihood(reader, part, point))


@means(rf"\\ell{_ARGUMENTS}")
def _log_likelihood(reader, part, point):
    """L(N − 1) and ℓ(−θ) are taken with the parameter moved."""
    shifted = {key: one for one in part.args[1:] if (key := one.as_coeff_Add()[1].as_coeff_Mul()[1]) in point}
    return highest_log_likelihood(reader, (), point | {key: one.xreplace(point) for key, one in shifted.items()})[0]


@means(rf"\\ell_p{_ARGUMENTS}")
def _profile(reader, part, point):
    """Maximised over the parameters that the page has estimated so far."""
    fitted = [one for one in reader.problem.unknown if Label(r"\hat{#1}", one) in reader.names]
    if not (free := [one for one in fitted if not part.has(one)]):
        raise CannotTell("no parameter has been estimated")
    return highest_log_likelihood(reader, free, point)[0]


@means(r"\\frac\{\\partial \\ell(_p)?\}\{\\partial #1\}")
def _score(reader, part, point):
    height = _profile if r"\ell_p" in part.template else _log_likelihood
    return derivative(lambda at: height(reader, part, at), part.args[1], point)


@means(rf"I{_ARGUMENTS}")
def _information(reader, part, point):
    return _squeezed(information(reader, part.args[1:], point))


@means(rf"I_1{_ARGUMENTS}")
def _information_in_one_draw(reader, part, point):
    return _squeezed(_score_products(reader, first_draw(sole_source(reader)), part.args[1:], point))


@means(r"I_\{#1 #2\}")
def _entry_of_information(reader, part, point):
    matrix = _score_products(reader, first_draw(sole_source(reader)), part.args[1:], point)
    return propagated(lambda entries: entries[0, 1], matrix)


@means(r"#1\^\{-1\}")
def _inverse(reader, part, point):
    return propagated(np.linalg.inv, reader.number(part.args[1], point))


@means(r"\\mathrm\{CRLB\}\\left\(#1\\right\)")
def _bound(reader, part, point):
    def bound(matrix, *slopes):
        return np.array(slopes) @ np.linalg.solve(matrix, np.array(slopes))

    unknown = reader.problem.unknown
    slopes = [derivative(lambda at: reader.number(part.args[1], at), one, point) for one in unknown]
    return propagated(bound, information(reader, unknown, point), *slopes)


@means(r"[vw]")
def _asymptotic_variance(reader, part, point):
    problem, at = reader.problem, parameters_in(point)
    if problem.question != "asymptotic_variance" or not problem.subjects:
        raise CannotTell("the page is not about the limit of one estimator")
    found = reader.once(part, at, lambda: VARIANCE.value(problem, at))
    if getattr(found, "is_Matrix", False):
        raise CannotTell("it is a matrix")
    return Number.of([found])


def information(reader, parameters, point):
    """The mean square of the score. The page takes the second derivative."""
    if reader.problem.is_vector:
        raise CannotTell("it is the information in a vector")
    parts = []
    for source in reader.problem.sources:
        size = size_of(source, in_doubles(point))
        is_varied = isinstance(source, Sample) and not source.is_iid
        draws = [source[at] for at in range(1, size + 1)] if is_varied else [first_draw(source)] * size
        parts += [_score_products(reader, draw, parameters, point) for draw in draws]
    return propagated(lambda *matrices: sum(matrices), *parts)


def _has_ordered_parameters(problem):
    linked = (fact.free_symbols & set(problem.unknown) for fact in problem.space)
    return any(len(pair) > 1 and not any(pair <= one.family.free_symbols for one in problem.sources) for pair in linked)


def _score_products(reader, draw, parameters, point):
    if not all(one.is_Symbol for one in parameters):
        raise CannotTell("the information is not about plain parameters")
    scores = [S(log_density_of(draw).diff(one)) for one in parameters]
    entries = [mean(reader, first * second, point) for first in scores for second in scores]
    return propagated(lambda *values: np.reshape(values, (len(scores), -1)), *entries)


def _squeezed(matrix):
    return propagated(np.squeeze, matrix)
