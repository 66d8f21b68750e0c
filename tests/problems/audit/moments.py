"""Expectations, variances, probabilities and risks: under the model, the prior or the posterior."""

from functools import partial

from sympy import Eq, MatrixExpr, Max, Min, S, Tuple, log

from symrisk import Observation
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.evaluation import evaluate
from symrisk.model.losses import TRUTH
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.cases import indicator, sealed
from symrisk.numeric.datasets import draw_data
from symrisk.numeric.expectations import covariance_of, loss_of
from symrisk.numeric.means import means_at
from symrisk.numeric.posterior import posterior_means
from symrisk.numeric.scope import symbols_in
from symrisk.steps import Bias, Covariance, Expectation, Probability, Risk, Variance
from tests.problems.audit import vectors
from tests.problems.audit.abbreviations import first_draw, sole_source
from tests.problems.audit.numbers import Number, propagated
from tests.problems.audit.reader import CUTOFF, parameters_in, without
from tests.problems.audit.tables import means

#: The means found so far. Many pages need the same ones.
_MEANS = {}


def averaging(reader, exprs, given, point, *, over_prior=False):
    """The function that takes means under the law that ``given`` implies, and the part of the point that it needs."""
    problem = reader.problem
    used = {*reader.given, *problem.covariates, CUTOFF}
    for part in (*exprs, *problem.prior.values(), *(source.family for source in sources_of(*exprs))):
        used |= symbols_in(part)
    fixed = {key: value for key, value in parameters_in(point).items() if key in used}
    if not given:
        prior = problem.prior if over_prior else {}
        return partial(means_at, prior=prior), without(fixed, prior)
    given = [reader.plain(one) for one in given]
    observed = sources_of(*given)
    point = point | draw_data([source for source in observed if source not in point], point)
    if not problem.prior or not observed or any(one.has(Eq) for one in given):
        raise CannotTell("this conditional law is not a posterior")
    prior = {key: law for key, law in problem.prior.items() if key not in given}
    if any(problem.prior[key].has(*prior) for key in given if key in problem.prior):
        raise CannotTell("the law of what is given depends on what is not")
    fixed = without(fixed, prior) | {source: point[source] for source in observed}
    return partial(posterior_means, problem.but(prior=prior, sources=observed)), fixed


def mean(reader, expr, point, given=(), *, over_prior=False):
    expr = sealed(reader.plain(S(expr), averaged=True))
    if reader.problem.is_vector:
        if CUTOFF in point:
            raise CannotTell("the mean of a vector is not cut off")
        if any(source.family.is_vector for source in sources_of(expr, *given)) or over_prior:
            return vectors.mean(reader, expr, point, given, over_prior=over_prior)
        expr, point = _without_matrices(expr, point)
    if CUTOFF in point:
        expr = Max(Min(expr, CUTOFF, evaluate=False), -CUTOFF, evaluate=False)
    average, at = averaging(reader, [expr], given, point, over_prior=over_prior)
    return reader.once(
        (expr, *map(reader.plain, given), over_prior),
        at,
        lambda: Number.of(average([expr], at, effort=reader.effort)),
        _MEANS,
    )


@means(Expectation)
def _expectation(reader, part, point):
    expr, *given = part.args
    if reader.problem.is_vector:
        expr = vectors.with_divergences(reader, expr, point)
    return mean(reader, expr, point, given, over_prior=_is_about_the_prior(reader, part))


@means(Probability)
def _probability(reader, part, point):
    event, *given = part.args
    event = indicator(sealed(reader.plain(event, averaged=True)))
    return mean(reader, event, point, given, over_prior=_is_about_the_prior(reader, part))


@means(Variance, Covariance)
def _covariance(reader, part, point):
    count = 2 if isinstance(part, Covariance) else 1
    pair, given = [reader.plain(one, averaged=True) for one in part.args[:count]], part.args[count:]
    if reader.problem.is_vector:
        return vectors.covariance(reader, pair[0], pair[-1], point, given)
    if CUTOFF in point:
        raise CannotTell("a variance is not cut off")
    average, at = averaging(reader, pair, given, point, over_prior=_is_about_the_prior(reader, part))
    return reader.once(
        ("covariance", *pair, *map(reader.plain, given)),
        at,
        lambda: Number.of([covariance_of(pair[0], pair[-1], at, reader.effort, average)]),
        _MEANS,
    )


@means(Bias)
def _bias(reader, part, point):
    estimator, target = part.args
    return propagated(lambda a, b: a - b, mean(reader, estimator, point), reader.number(target, point))


@means(Risk)
def _risk(reader, part, point):
    """The loss that the step carries is not displayed, and is not used."""
    estimator, target = reader.plain(part.args[0], averaged=True), part.args[1]
    if not set(sources_of(estimator)) <= set(reader.problem.sources):
        raise CannotTell("the risk is not under the model that the page states")
    return mean(reader, loss_incurred(reader, estimator, target), point)


@means(r"R\(#1, #2\)")
def _risk_at(reader, part, point):
    state, estimator = part.args[1:]
    (parameter,) = reader.problem.prior
    return mean(reader, loss_incurred(reader, estimator), point | {parameter: state.xreplace(parameters_in(point))})


@means(r"r\(\\pi, #1\)")
def _bayes_risk(reader, part, point):
    return mean(reader, loss_incurred(reader, part.args[1]), point, over_prior=True)


@means(r"E_(\\pi|\{#2\})\\!\\left\[#1\\right\]")
def _prior_or_marginal_mean(reader, part, point):
    return mean(reader, part.args[1], point, over_prior=True)


@means(r"\\rho\(#1 \\mid .*\)")
def _posterior_risk(reader, part, point):
    action, *given = part.args[1:]
    return mean(reader, loss_incurred(reader, action), point, given)


@means(r"E_\{#1\}\\left\[\\log\\frac\{f_\{#1\}\(X\)\}\{f_\{#2\}\(X\)\}\\right\]")
def _divergence(reader, part, point):
    truth, action = part.args[1:]
    family = reader.problem.loss.about(truth).family
    draw = Observation("a new draw", family.xreplace({TRUTH: truth}))
    return mean(reader, log(draw.family.formula(draw)) - log(family.xreplace({TRUTH: action}).formula(draw)), point)


@means(r"F\(#1\)")
def _distribution_function(reader, part, point):
    return mean(reader, indicator(draw_in_step(reader) <= part.args[1]), point)


def draw_in_step(reader):
    sources = sources_of(reader.step.subject) if reader.step.subject is not None else ()
    return first_draw(sources[0] if len(sources) == 1 else sole_source(reader))


def loss_incurred(reader, action, target=None):
    problem, action = reader.problem, reader.plain(action, averaged=True)
    target = reader.plain(problem.target if target is None else target)
    if target.is_Matrix:
        return vectors.loss_incurred(problem.loss, target, action)
    return loss_of(problem.loss, target, action)


def _is_about_the_prior(reader, part):
    return bool(reader.problem.prior) and not has_data(reader.plain(Tuple(*part.args), averaged=True))


def _without_matrices(expr, point):
    """For a scalar variable whose law mentions a vector, as a Poisson count with mean ‖μ‖²/2."""
    laws = {source: source.remodel(lambda law: evaluate(law, point)) for source in sources_of(expr)}
    expr = substitute(expr, laws)
    if expr.has(MatrixExpr):
        expr = evaluate(expr, parameters_in(point))
    return expr, {key: value for key, value in point.items() if not key.is_Matrix}
