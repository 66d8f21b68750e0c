"""The predictor of least generalisation error: among all functions, or among those of a given form."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Add, And, Dummy, Expr, ImmutableMatrix, Mul, Piecewise, S, Set, Symbol, log
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.extrema import supremum
from symrisk.algebra.inequalities import simplest
from symrisk.algebra.outcome import diverges
from symrisk.algebra.powers import split_logs
from symrisk.decision.prediction.forms import LinearForm, solve_normal_equations
from symrisk.decision.prediction.joint import (
    input_laws,
    inputs_of,
    is_given_inputs,
    joint_mean,
    loss_of,
    on_support,
    settled,
    table_of,
)
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference import bayes
from symrisk.inference.bayes.losses import LossShape
from symrisk.inference.bayes.updating import require_prior_within_assumptions
from symrisk.model.atoms import substitute
from symrisk.model.data import Observation
from symrisk.model.families import Family
from symrisk.model.losses import ACTION, TRUTH, AbsoluteLoss, FormulaLoss, QuantileLoss, SquaredLoss, ZeroOneLoss
from symrisk.model.problem import map_leaves
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.quantiles import quantile
from symrisk.probability.single import expect_under
from symrisk.steps import Factors, Label, Probability, Step, say


def optimal_predictor(context: Context) -> Step:
    require_prior_within_assumptions(context)
    problem, inputs = context.problem, inputs_of(context)
    marks = ", ".join(f"#{place + 1}" for place in range(len(inputs)))
    subject = Label(f"f^{{*}}({marks})" if inputs else "f^{*}", *inputs)
    if "form" in problem.options:
        return _best_of_form(LinearForm.of(problem.options["form"], problem.options["coefficients"]), subject, context)
    table = table_of(problem.prior[problem.target], problem.target)
    if (
        table
        and _is_for_classes([label for label, _ in table], context)
        and (step := _classifier(table, subject, context))
    ):
        return step
    return _given_inputs(subject, context) if is_given_inputs(context) else _by_bayes_theorem(subject, context)


def _given_inputs(subject: Label, context: Context) -> Step:
    response, loss, inputs = context.problem.target, context.problem.loss, inputs_of(context)
    law, inner = context.problem.prior[response], on_support(input_laws(context), context)
    lead = say("The error is least if the expected loss is least at each value of the inputs. ")
    if isinstance(loss, SquaredLoss):
        mean = settled(expect_under(law, response, response, inner, None, *inputs), inputs, inner)
        if diverges(mean.value):
            raise UndefinedError(
                f"{response} has an infinite mean, so no predictor has a finite error. Try another loss."
            )
        reason = lead + say("Under squared error loss that is so for the conditional mean:")
        return Step(subject, mean.value, reason, (mean.subject,), (mean,))
    if isinstance(loss, AbsoluteLoss | QuantileLoss):
        level = loss.args[0] if loss.args else S.Half
        name = say("median") if level == S.Half else say("{} quantile", level)
        reason = (
            lead + say("Under " + loss.words + " that is so for the ") + name + say(" of the conditional law {}:", law)
        )
        return Step(subject, quantile(law, level, inner), reason)
    action = inner.fresh("a d u", *context.problem.prior)
    inner = inner.given(between(action, *LossShape(context).span, True, True))
    risk = expect_under(law, loss_of(response, action, context), response, inner, None, *inputs)
    risk = settled(risk, [*inputs, action], inner)
    least = supremum(-risk.value, [action], inner.domain.given(risk.conditions))
    if least is None or least.attained is not S.true or least.at[action].has(Set):
        raise NoClosedForm(f"No closed form was found for the {action} at which {risk.value} is least.", risk.value)
    reason = lead + say("Comparing the ends and the stationary points in {}, it is least at", action)
    return Step(subject, inner.tidy(least.at[action]), reason, uses=(risk,))


def _by_bayes_theorem(subject: Label, context: Context) -> Step:
    """The inputs are data, and the response is a parameter."""
    problem, laws = context.problem, input_laws(context)
    if any(law.has(*laws) for law in laws.values()) or problem.prior[problem.target].has(*laws):
        raise NoClosedForm("Give the response's law given the inputs, or each input's law given the response alone.")
    data = {variable: Observation(variable.name, law) for variable, law in laws.items()}
    posed = context.but(
        sources=tuple(data.values()), prior={problem.target: problem.prior[problem.target]}, unknown=(problem.target,)
    )
    back = {datum: variable for variable, datum in data.items()}
    rule = bayes.bayes_estimator(posed).map(lambda value: map_leaves(value, lambda part: substitute(part, back)))
    lead = Step(None, None, say("The best predictor is the Bayes rule, with the response as the parameter."))
    return rule.but(subject=subject, uses=(lead, *rule.uses), extras={})


def _is_for_classes(labels: Sequence[Expr], context: Context) -> bool:
    """Whether the loss asks only which class was named."""
    loss = context.problem.loss
    if not (isinstance(loss, FormulaLoss) and loss.args[0].is_Piecewise):
        return isinstance(loss, ZeroOneLoss)
    costs, names = loss.args[0], {TRUTH, ACTION, *labels}
    tests = [test for test in costs.atoms(Relational) if test.has(ACTION)]
    rest = costs.xreplace({test: Dummy() for test in tests})
    return not rest.has(ACTION) and all({*test.args} <= names for test in tests)


def _classifier(table: list[tuple[Expr, Expr]], subject: Label, context: Context) -> Step | None:
    response, inputs, laws = context.problem.target, inputs_of(context), input_laws(context)
    is_forward = is_given_inputs(context)
    if not is_forward and not all(
        not law.has(*laws) and _has_one_range(law, x, response, table) for x, law in laws.items()
    ):
        return None
    inner = on_support(laws, context)
    inner = inner if is_forward else Context(inner.problem, inner.domain.interior)
    weights, steps = {}, []
    for label, weight in table:
        densities = [] if is_forward else [law.xreplace({response: label}).formula(x) for x, law in laws.items()]
        weights[label] = Mul(weight, *densities)
        reason = say("The conditional probabilities are" if is_forward else "By Bayes' theorem,")
        shown = weight if is_forward else Factors(weight, *densities)
        event = Probability(Label("#1 = #2", response, label), *inputs)
        steps.append(Step(event, shown, reason, relation="=" if is_forward else "propto", brief=True))
    labels, branches = list(weights), []

    def is_better(label: Expr, other: Expr) -> Boolean:
        """The classes on which naming ``label`` saves loss must outweigh those on which it adds loss."""
        savings = {true: inner.tidy(loss_of(true, other, context) - loss_of(true, label, context)) for true in labels}
        gain = Add(
            *(weights[true] * saving for true, saving in savings.items() if not inner.domain.is_negative(saving))
        )
        cost = Add(*(-weights[true] * saving for true, saving in savings.items() if inner.domain.is_negative(saving)))

        return _exceeds(gain, cost, inputs, inner)

    for place in range(len(labels) - 1, 0, -1):
        branches.append((labels[place], And(*(is_better(labels[place], other) for other in labels[:place]))))
    words = (
        "the most probable class"
        if isinstance(context.problem.loss, ZeroOneLoss)
        else "the class of least expected loss"
    )
    reason = say(f"The Bayes classifier names {words}. Comparing them{'' if is_forward else ' by their logarithms'},")
    needs = And(*(weight > 0 for _, weight in table)) if not is_forward else S.true
    value = Piecewise(*branches, (labels[0], True))
    return Step(
        subject, value, reason, uses=tuple(steps), remark=say("At a tie, either class will do."), requires=needs
    )


def _has_one_range(law: Family, x: Symbol, response: Symbol, table: list[tuple[Expr, Expr]]) -> bool:
    """Whether the classes share their support and their atoms, so that their densities can be compared."""
    classes = (law.xreplace({response: label}) for label, _ in table)
    ranges = {
        (one.support, frozenset(piece.lower for piece in one.pieces(x) if piece.kind == "point")) for one in classes
    }
    return len(ranges) == 1


def _exceeds(gain: Expr, cost: Expr, inputs: Sequence[Symbol], context: Context) -> Boolean:
    is_product = not (gain.is_Add or cost.is_Add) and all(map(context.domain.is_positive, (gain, cost)))
    if not is_product or (gain - cost).is_rational_function(*inputs):
        return simplest(context.tidy(gain - cost) > 0, context.domain, inputs)
    gap = split_logs(log(gain) - log(cost), context.domain).expand(log=False, power_exp=False, power_base=False)
    if len(inputs) == 1 and (line := linear_parts(gap, inputs[0])) and not line[0].has(*inputs):
        slope, (rational, logarithms) = context.tidy(line[0]), line[1].as_independent(log, as_Add=True)
        logarithms = _as_one_logarithm(-logarithms, context)
        if context.domain.is_positive(slope) or context.domain.is_negative(slope):
            threshold = context.tidy(-rational / slope) + context.tidy(1 / slope) * logarithms
            return inputs[0] > threshold if context.domain.is_positive(slope) else inputs[0] < threshold
    return simplest(context.tidy(gap) > 0, context.domain, inputs)


def _as_one_logarithm(total: Expr, context: Context) -> Expr:
    terms = [term.as_coeff_Mul() for term in Add.make_args(total)]
    if not all(isinstance(logarithm, log) for _, logarithm in terms):
        return context.tidy(total)
    return log(Mul(*(logarithm.args[0] ** power for power, logarithm in terms)))


def _best_of_form(form: LinearForm, subject: Label, context: Context) -> Step:
    problem = context.problem
    if not isinstance(problem.loss, SquaredLoss):
        raise NoClosedForm("The best predictor of a given form is derived under squared error loss.")
    for fact in problem.assumed:
        if fact.has(*problem.options["coefficients"]):
            raise NoClosedForm(f"The normal equations leave the coefficients free, which {fact} forbids. Drop it.")
    products = [one * other for one in form.features for other in (*form.features, problem.target - form.offset)]
    means = {g: joint_mean(g, problem.prior, context) for g in dict.fromkeys(products)}
    if infinite := [g for g, step in means.items() if diverges(step.value)]:
        raise NoClosedForm(
            f"The normal equations need the mean of {infinite[0]}, which is infinite. Try a lighter tail."
        )
    table = ImmutableMatrix(len(form.features), len(form.features) + 1, [means[g].value for g in products])
    uses = tuple(step for g, step in means.items() if g.has(*problem.prior))
    lead = say(
        "The error is quadratic in the coefficients, and least where the residual is orthogonal to each feature:"
    )
    return solve_normal_equations(form, table, subject, lead, uses, context)
