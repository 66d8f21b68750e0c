"""The risk of a learning rule: the error of the learned predictor, averaged over its training data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sympy import Add, Basic, Expr, ImmutableMatrix, Mul, Ne, S, expand

from symrisk.algebra.factoring import factors_of
from symrisk.algebra.outcome import diverges
from symrisk.decision.prediction.forms import LinearForm, inverted, require_values_at
from symrisk.decision.prediction.joint import (
    input_laws,
    inputs_of,
    is_given_inputs,
    is_telling,
    joint_mean,
    regression_function,
)
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.inference.bayes.updating import require_prior_within_assumptions
from symrisk.model.families import Normal
from symrisk.probability.context import Context
from symrisk.steps import Expectation, Label, Ratio, Step, Terms, Variance, say

_NOISE, _BIAS, _VARIANCE = Label(r"\text{noise}"), Label(r"\text{bias}^{2}"), Label(r"\text{variance}")

if TYPE_CHECKING:
    from symrisk.probability.vectors.workspace import Workspace


def learning_error(form: Expr, context: Context) -> Step:
    require_prior_within_assumptions(context)
    options = context.problem.options
    if not is_given_inputs(context):
        raise NoClosedForm("The error of least squares is derived from the response's law given the inputs.")
    linear, listed = LinearForm.of(form, options["coefficients"]), options.get("inputs", {})
    rows = [dict(zip(listed, row, strict=True)) for row in zip(*listed.values(), strict=True)]
    places = [*rows, options.get("at") or {}]
    require_values_at((*linear.features, linear.offset), places)
    mean, variance = regression_function(context, places)
    if diverges(variance.value):
        return Step(_subject(context), S.Infinity, say("As the noise has no finite variance,"), uses=(variance,))
    require_values_at((mean.value, variance.value), places)
    if "inputs" in options:
        return _for_fixed_inputs(linear, rows, mean, variance, context)
    if not any(feature.has(*inputs_of(context)) for feature in linear.features):
        return _of_the_mean(linear, mean, variance, context)
    rule = _in_sample if options["in_sample"] else _for_normal_inputs
    is_right = not variance.value.has(*inputs_of(context)) and _is_in_span(
        mean.value - linear.offset, linear.features, context
    )
    if not is_right or options.get("at") or (step := rule(linear, mean, variance, context)) is None:
        raise NoClosedForm(
            "With random training inputs there is a closed form if the class holds the true mean, the noise is "
            "constant, and the error is in-sample or the inputs are normal. List the inputs, or use .numeric({...}).",
            _subject(context),
        )
    return step


def prediction_error(estimator: Expr, space: Workspace) -> Step:
    """Of a linear model's fitted values, for new responses at the same rows or at the row ``options["at"]``."""
    from symrisk.probability.vectors.moments import covariance_in_letters, expectation_in_letters

    problem, writer = space.context.problem, space.writer
    family, at = problem.sources[0].family, problem.options.get("at")
    rows, cov = space.form(family.design if at is None else at.T), space.form(family.cov)
    if at is not None and not cov.is_spherical:
        raise ModelError("The variances differ, so that of a response at a new row is not known. Leave out at=.")
    mean, spread = expectation_in_letters(estimator, space), covariance_in_letters(estimator, estimator, space)
    if mean is None or spread is None:
        raise NoClosedForm(f"The mean and covariance of {estimator} were not found. It should be linear in the data.")
    offset = (rows @ (mean.form - space.form(family.coefficients))).shortest()
    offset *= S.Zero if writer.is_zero(offset) else S.One
    noise, wobble = cov.trace() / cov.rows, (rows @ spread.form @ rows.T).trace() / rows.rows
    shown = writer.shown_scalar(noise), writer.shown_norm(offset) / rows.rows, writer.shown_scalar(wobble)
    values = writer.scalar_value(noise), writer.norm_value(offset) / rows.rows, writer.scalar_value(wobble)
    matrix = writer.shown(rows)
    reason = say(
        "New responses are independent of the fit, so the cross terms vanish"
        + (". Averaged over the rows," if at is None else ", and")
    )
    definition = Terms(
        _NOISE,
        Ratio(Label(r"\lVert #1 \, \mathrm{Bias}(#2) \rVert^{2}", matrix, estimator), rows.rows),
        Ratio(
            Label(r"\mathrm{tr}\left(#1 \, #2 \, #3\right)", matrix, Variance(estimator), writer.shown(rows.T)),
            rows.rows,
        ),
    )
    step = _decomposed(Label(r"\mathrm{Err}"), values, (mean.step, spread.step), space.context)
    return step.but(reason=reason, through=(definition, Terms(*shown)))


def _for_fixed_inputs(
    form: LinearForm, rows: Sequence[Mapping[Basic, Basic]], mean: Step, variance: Step, context: Context
) -> Step:
    """The fit is linear in the training responses, with weights that the inputs fix."""
    options, inputs = context.problem.options, inputs_of(context)
    design = ImmutableMatrix([[feature.xreplace(row) for feature in form.features] for row in rows])
    gram = design.T * design
    scale, adjugate = inverted(gram)
    solver = (scale * adjugate * design.T).applyfunc(context.tidy)
    centre = solver * ImmutableMatrix([(mean.value - form.offset).xreplace(row) for row in rows])
    cov = solver * ImmutableMatrix.diag(*(variance.value.xreplace(row) for row in rows)) * solver.T
    features, fit = (
        ImmutableMatrix(form.features),
        Label(r"\hat{f}(#1)", inputs[0]) if len(inputs) == 1 else Label(r"\hat{f}"),
    )
    lead = say(
        r"At the training inputs the features make the matrix {}. The fitted coefficients $(\Phi^{\top} \Phi)^{-1} "
        r"\Phi^{\top} y$ are linear in the independent responses, so",
        Label(r"\Phi = #1", design),
    )
    fitted = Step(
        Expectation(fit),
        context.tidy(form.with_values(list(centre.applyfunc(context.tidy)))),
        lead,
        uses=(mean, variance),
    )
    wobble = Step(Variance(fit), context.tidy((features.T * cov * features)[0]), say("Likewise,"))
    parts = (variance.value, context.tidy(fitted.value - mean.value) ** 2, wobble.value)
    if places := rows if options["in_sample"] else [options["at"]] if options.get("at") else []:
        values, steps = (
            [context.tidy(Add(*(part.xreplace(place) for place in places)) / len(places)) for part in parts],
            [],
        )
    else:
        steps = [joint_mean(part, input_laws(context), context) for part in parts]
        values = [step.value for step in steps]
    uses = (fitted, wobble, *(step for step in steps if is_telling(step)))
    determinant = 1 / scale if scale != 1 else Mul(*gram.diagonal())
    return _decomposed(_subject(context), values, uses, context).but(requires=Ne(determinant, 0))


def _of_the_mean(form: LinearForm, mean: Step, variance: Step, context: Context) -> Step:
    """A constant is fitted by the mean of the training responses, whatever the inputs."""
    options, laws, n = context.problem.options, input_laws(context), context.problem.options["size"]
    if len(form.features) > 1:
        raise ModelError(f"The features {list(form.features)} are all constant. Keep one.")
    signal = mean.value - form.offset
    noise = joint_mean(variance.value, laws, context)
    try:
        centre = joint_mean(signal, laws, context)
        spread = joint_mean((signal - centre.value) ** 2, laws, context)
    except UndefinedError:  # with no mean the mean square is infinite
        centre = spread = joint_mean(signal**2, laws, context)
    uses = (mean, variance, *(step for step in (noise, centre, spread) if is_telling(step)))
    if diverges(noise.value) or spread.value.has(S.Infinity, S.NaN):
        needs = n >= 2 if options["in_sample"] and not diverges(noise.value) else S.true  # one pair is fitted exactly
        if needs is S.false:
            return _decomposed(_subject(context), [noise.value, S.Zero, noise.value], uses, context)
        return Step(
            _subject(context), S.Infinity, say("As the response has no finite variance,"), uses=uses, requires=needs
        )
    if options["in_sample"]:
        values = [noise.value, spread.value * (n - 1) / n, noise.value / n]
        words = "Given the inputs, its mean averages the conditional means, and only the noise makes it vary."
    else:
        at = options.get("at")
        own = (
            (variance.value.xreplace(at), (signal.xreplace(at) - centre.value) ** 2)
            if at
            else (noise.value, spread.value)
        )
        values = [*own, (noise.value + spread.value) / n]
        words = "Its mean is that of one response, and its variance that of one response over the sample size."
    lead = Step(
        None, None, say("Least squares fits a constant by the mean of the training responses. " + words), uses=uses
    )
    return _decomposed(_subject(context), [context.tidy(value) for value in values], (lead,), context)


def _in_sample(form: LinearForm, mean: Step, variance: Step, context: Context) -> Step | None:
    """Independent polynomials of continuous inputs give a design of full rank, almost surely."""
    laws, n, count = input_laws(context), context.problem.options["size"], len(form.features)
    is_generic = all(law.is_continuous for law in laws.values()) and all(
        one.is_polynomial(*laws) for one in form.features
    )
    if not is_generic:
        return None
    _require_independent(form.features, context)
    reason = say(
        "The class holds the true mean, so the fitted values are unbiased. They are $Hy$ for the projection $H$ "
        "onto the {} features, whatever the inputs are, so their variances average to",
        count,
    )
    wobble = Step(
        _VARIANCE,
        variance.value * count / n,
        reason,
        (variance.value * Label(r"\mathrm{tr}(H)") / n,),
        (mean, variance),
    )
    return _decomposed(_subject(context), [variance.value, S.Zero, wobble.value], (wobble,), context).but(
        requires=n >= count
    )


def _for_normal_inputs(form: LinearForm, mean: Step, variance: Step, context: Context) -> Step | None:
    """The inverse of a Wishart matrix with m degrees of freedom in p dimensions has mean Σ⁻¹/(m − p − 1)."""
    laws, n = input_laws(context), context.problem.options["size"]
    is_linear = all(one.is_polynomial(*laws) and one.as_poly(*laws).total_degree() <= 1 for one in form.features)
    is_normal = all(
        isinstance(law, Normal) and not law.var.has(*laws) and not law.mu.has(*laws) for law in laws.values()
    )
    if not is_linear or not is_normal:
        return None
    _require_independent(form.features, context)
    has_intercept = int(_is_in_span(S.One, form.features, context))
    centres = {variable: law.mu for variable, law in laws.items()}
    if not has_intercept and any(expand(feature.xreplace(centres)) != 0 for feature in form.features):
        return None
    p, noise = len(form.features) - has_intercept, variance.value
    spare = n - has_intercept - p - 1
    share = 1 / n + (1 + 1 / n) * p / spare if has_intercept else p / spare
    reason = say(
        "The class holds the true mean, so the fit is unbiased. The "
        + ("centred " if has_intercept else "")
        + r"features have a Wishart matrix of products, in {} dimensions with {} degrees of freedom, whose inverse "
        r"has the mean $\Sigma^{-1}$ divided by {}. So",
        p,
        n - has_intercept,
        spare,
    )
    line = Terms(noise / n, noise * (1 + 1 / n) * Ratio(p, spare)) if has_intercept else noise * Ratio(p, spare)
    if (spare > 0) is S.false:
        return Step(
            _subject(context),
            S.Infinity,
            say("With so few pairs the inverse Wishart law has no mean, and"),
            requires=n >= len(form.features),
        )
    wobble = Step(_VARIANCE, context.tidy(noise * share), reason, (line,), (mean, variance))
    step = _decomposed(_subject(context), [noise, S.Zero, wobble.value], (wobble,), context)
    return step.but(requires=n >= len(form.features), finite_if=spare > 0)


def _decomposed(subject: Basic, values: Sequence[Expr], uses: tuple[Step, ...], context: Context) -> Step:
    reason = say("A new response is independent of the training data, so the cross terms vanish:")
    extras = dict(zip(("noise", "squared_bias", "variance"), values, strict=True))
    through = (Terms(_NOISE, _BIAS, _VARIANCE), Terms(*values))
    value = context.tidy(Add(*values))
    if (
        values[0] != 0
        and values[1] == 0
        and (share := context.tidy(values[2] / values[0])).free_symbols.isdisjoint(values[0].free_symbols)
    ):
        value = values[0] * (1 + share)
    return Step(subject, value, reason, through, uses, otherwise=S.Infinity, extras=extras)


def _subject(context: Context) -> Label:
    return Label(r"E\left[(#1 - \hat{f})^{2}\right]", context.problem.target)


def _rank(functions: Sequence[Expr], context: Context) -> int:
    """Taking different products of powers and functions of the inputs to be independent."""
    inputs = inputs_of(context)
    split = [[term.as_independent(*inputs, as_Add=False) for term in Add.make_args(expand(one))] for one in functions]
    parts = list(dict.fromkeys(part for terms in split for _, part in terms))
    table = ImmutableMatrix(
        [[Add(*(scale for scale, one in terms if one == part)) for part in parts] for terms in split]
    )
    return int(table.rank(iszerofunc=lambda entry: factors_of(entry)[0] == 0))


def _is_in_span(function: Expr, features: Sequence[Expr], context: Context) -> bool:
    return _rank([*features, function], context) == _rank(features, context)


def _require_independent(features: Sequence[Expr], context: Context) -> None:
    if _rank(features, context) < len(features):
        raise ModelError(f"The features {list(features)} are linearly dependent. Drop one.")
