"""Posterior means, variances and probabilities."""

from __future__ import annotations

from sympy import Abs, Eq, Expr, S, Sum
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.outcome import diverges
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.bayes.law import Law, as_one_step
from symrisk.inference.bayes.updating import Posterior
from symrisk.model.data import Observation, SampleMean
from symrisk.model.sets import indicator
from symrisk.probability.chances import probability_under
from symrisk.probability.expectation import expectation
from symrisk.probability.single import expect_under, variance_otherwise, variance_under
from symrisk.steps import Expectation, Factors, Probability, Step, Terms, Variance, say


def mean(posterior: Posterior) -> Step:
    step = posterior.expect(posterior.target)
    if step.brief and posterior.target in posterior.variables:
        step = step.but(reason=say("Its mean is"))
    return with_weighted_average(step.but(brief=False), posterior)


def mean_or_infinite_size(posterior: Posterior, g: Expr) -> Step:
    """E[g | X], or where there is none, the step that says that |g| has an infinite mean."""
    try:
        return posterior.expect(g)
    except UndefinedError:
        if not g.is_rational_function(*posterior.variables):  # it may not be real
            raise
    proper = posterior.expect(S.One)
    return Step(Expectation(Abs(g), *posterior.data), S.Infinity, say("Under this law,"), uses=proper.uses)


def variance(posterior: Posterior, target: Expr) -> Step:
    subject, first = Variance(target, *posterior.data), posterior.expect(target)
    if diverges(first.value):
        return Step(subject, S.Infinity, say("As the mean is infinite,"), uses=(first,))
    if first.brief and target in posterior.variables and (placed := (law := posterior.law(target)).placed):
        y = law.context.fresh("y z", placed.family)
        known = variance_under(placed.family, y, y, law.context)
        if known.brief:
            value = law.context.given(known.conditions).tidy(placed.scale**2 * known.value)
            return known.but(subject=subject, value=value, reason=first.reason, through=(), uses=first.uses)
    second = posterior.expect(target**2)
    context = posterior.context.given(second.conditions)
    value = second.value if diverges(second.value) else context.tidy(second.value - first.value**2)
    through = (Terms(second.subject, -(Expectation(target, *posterior.data) ** 2)),)
    return Step(subject, value, say("Hence"), through, (first, second), otherwise=variance_otherwise(first))


def probability(posterior: Posterior, event: Boolean) -> Step:
    subject = Probability(event, *posterior.data)
    hidden = posterior.summary.hide(event)
    if isinstance(hidden, Relational) and len(used := posterior.variables_in(hidden)) > 1:
        moving, fixed = (hidden.lhs - hidden.rhs).as_independent(*used, as_Add=True)[::-1]
        try:
            law = posterior.law(moving)
            return _chance(law, hidden.func(law.variable, -fixed)).but(subject=subject)
        except NoClosedForm:
            pass  # conditioning on one parameter after another may still work
    elif len(used := posterior.variables_in(hidden)) == 1:
        return _chance(posterior.law(used[0]), hidden).but(subject=subject)
    return posterior.expect(indicator(hidden)).but(subject=subject, brief=False)


def _chance(law: Law, event: Boolean) -> Step:
    if law.placed is None or not law.placed.is_plain:
        return law.expect(indicator(event)).but(brief=False)
    step = probability_under(law.placed.family, event, law.variable, law.context)
    through = tuple(form for form in step.through if not form.has(Probability))
    return as_one_step(step).but(reason=say("Under this law,"), through=through, uses=(law.step,), brief=False)


def with_weighted_average(step: Step, posterior: Posterior) -> Step:
    """Point out that a mean lies between an unbiased estimate and the prior mean, with a weight free of the data."""
    statistics = step.value.free_symbols & posterior.summary.symbols
    if len(statistics) != 1 or not posterior.measure.is_proper or len(posterior.variables_in(posterior.target)) != 1:
        return step
    (symbol,), context = statistics, posterior.context
    line, statistic = linear_parts(step.value, symbol), posterior.summary.reveal(symbol)
    if line is None or not isinstance(statistic, Sum | SampleMean | Observation):
        return step
    (variable,) = posterior.variables_in(posterior.target)
    try:
        multiple = context.tidy(expectation(statistic, posterior.outer).value / posterior.target)
        prior_mean = expect_under(posterior.prior[variable], posterior.target, variable, context)
    except (NoClosedForm, UndefinedError):
        return step
    weight = context.tidy(line[0] * multiple)
    if posterior.variables_in(multiple) or posterior.variables_in(prior_mean.value) or diverges(prior_mean.value):
        return step
    if weight == 1 or context.tidy(line[1] - (1 - weight) * prior_mean.value) != 0:
        return step
    estimate = _per_draw(statistic, posterior) / multiple
    w = context.fresh("w W c", step.value)
    average = Terms(w * estimate, Factors(Terms(1, -w), prior_mean.value))
    remark = say("which is the weighted average {} of {} and the prior mean, with {}", average, estimate, Eq(w, weight))
    exists = context.tidy_condition(prior_mean.conditions)
    remark += say(".") if exists is S.true else say(", if {}.", exists)
    written_out = Terms(Factors(weight, estimate), Factors(context.tidy(1 - weight), prior_mean.value))
    extras = {"weight": weight, "weighted_average": written_out}
    return step.but(remark=remark, extras={**step.extras, **extras})


def _per_draw(statistic: Expr, posterior: Posterior) -> Expr:
    """ΣXᵢ as nX̄."""
    samples = (source for source in posterior.data if not isinstance(source, Observation))
    return next((sample.size * sample.mean() for sample in samples if sample.sum() == statistic), statistic)
