"""The posterior risk of an action, and its mean over the marginal law of the data."""

from __future__ import annotations

from sympy import Add, Expr, Ne, Or, Rational, S, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.monotony import is_smooth
from symrisk.algebra.outcome import diverges
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.bayes.cells import Cell
from symrisk.inference.bayes.losses import LossShape
from symrisk.inference.bayes.measure import Measure, written
from symrisk.inference.bayes.moments import mean_or_infinite_size, variance
from symrisk.inference.bayes.notation import density_of, posterior_loss
from symrisk.inference.bayes.updating import Posterior
from symrisk.model.losses import SquaredLoss, ZeroOneLoss
from symrisk.probability.context import Context
from symrisk.probability.laws import law_of
from symrisk.steps import Expectation, Held, Label, Step, Terms, say


def expected_loss(posterior: Posterior, action: Expr) -> Step:
    """ρ(a | X), for an action that is written in the data."""
    loss, target = posterior.context.problem.loss or SquaredLoss(), posterior.target
    subject, hidden = posterior_loss(action, posterior.data), posterior.summary.hide(action)
    if isinstance(loss, SquaredLoss):
        return _squared(posterior, hidden, subject)
    if isinstance(loss, ZeroOneLoss) and _has_no_atoms(target, posterior):
        reason = say("A continuous posterior gives no mass to any single value, so")
        proper = posterior.law(posterior.variables[0]).kernel_step
        return Step(subject, S.One, reason, uses=(proper,), requires=_varies(target, posterior))
    shape = LossShape(posterior.outer)
    if shape.separated is None or len(shape.separated) == 1 or shape.listed_actions:
        mean = posterior.expect(shape.formula.xreplace({shape.action: hidden}))
        reason = say("The posterior risk is the posterior mean of the loss:")
        otherwise = S.Infinity if loss.is_nonnegative else mean.otherwise
        through = (mean.subject, *mean.through)
        return mean.but(subject=subject, reason=reason, through=through, brief=False, otherwise=otherwise, relation="=")
    parts = [
        (term.xreplace({shape.action: hidden}), *moments(posterior, part)) for term, part in shape.separated.items()
    ]
    uses = tuple(dict.fromkeys(step for *_, steps in parts for step in steps))
    if infinite := tuple(step for step in uses if diverges(step.value)):
        if not loss.is_nonnegative:
            whole = shape.tidy(shape.formula.xreplace({shape.action: hidden}))
            return posterior.expect(whole).but(subject=subject, brief=False)
        return Step(subject, S.Infinity, say("Hence"), uses=infinite)
    if not loss.is_nonnegative:  # a weight's pole may meet a zero of the loss, and leave the risk finite
        uses = tuple(step.but(requires=step.requires & step.finite_if, finite_if=S.true) for step in uses)
    written = Add(*(term * mean for term, mean, _ in parts))
    context = posterior.context.given(*(step.conditions for step in uses))
    value = context.tidy(written.xreplace({step.subject: step.value for step in uses}))
    otherwise = S.Infinity if loss.is_nonnegative else None
    return Step(subject, value, say("By linearity, the posterior risk is"), (written,), uses, otherwise=otherwise)


def _has_no_atoms(target: Expr, posterior: Posterior) -> bool:
    """A smooth function of continuous parameters that varies at all is constant on no interval, as max(θ, 0) is."""
    used, states = posterior.variables_in(target), LossShape(posterior.outer).states.interior
    return bool(used) and all(posterior.prior[one].is_continuous and is_smooth(target, one, states) for one in used)


def _varies(target: Expr, posterior: Posterior) -> Boolean:
    """A condition under which a smooth target is not constant: that its gradient does not vanish at some point."""
    states, used = LossShape(posterior.outer).states.interior, posterior.variables_in(target)
    slopes = [target.diff(one) for one in used]
    if any(map(states.is_nonzero, slopes)):
        return S.true
    if target.is_polynomial(*used):
        slopes = [coefficient for slope in slopes for coefficient in slope.as_poly(*used).coeffs()]
    heights = (slope.xreplace(_inner_point(posterior)) for slope in slopes)
    varies = Or(*(abs(one.evalf(30)) > 1e-20 if one.is_number else Ne(one, 0) for one in heights))
    if (varies := posterior.context.tidy_condition(varies)) is S.false:
        raise NoClosedForm(f"The target {target} seems not to vary with the parameters. Simplify it.", target)
    return varies


def _inner_point(posterior: Posterior) -> dict[Symbol, Expr]:
    """A point within the ends of the prior, at which nothing special is likely to happen."""
    point: dict[Symbol, Expr] = {}
    for place, one in enumerate(reversed(posterior.variables)):
        (lower, upper), share = (end.xreplace(point) for end in posterior.prior[one].ends), Rational(37, 101 + place)
        if lower.is_infinite:
            point[one] = share if upper.is_infinite else upper - share
        else:
            point[one] = lower + share * (1 if upper.is_infinite else upper - lower)
    return point


def moments(posterior: Posterior, g: Expr) -> tuple[Expr, tuple[Step, ...]]:
    """E[g | X] as a sum of constants times posterior means, which stand as their subjects, and the steps for those."""
    total, steps = S.Zero, []
    for term in Add.make_args(g):
        constant, moving = term.as_independent(*posterior.variables, as_Add=False)
        if moving == 1 or term == 0:
            total += term
            continue
        steps.append(mean_or_infinite_size(posterior, moving))
        total += constant * steps[-1].subject
    return total, tuple(steps)


def _squared(posterior: Posterior, action: Expr, subject: Label) -> Step:
    try:
        mean, spread = posterior.expect(posterior.target), variance(posterior, posterior.target)
    except UndefinedError:  # with no mean there is still a mean square, unless the posterior is improper
        return posterior.expect((action - posterior.target) ** 2).but(subject=subject, brief=False)
    if diverges(spread.value):
        return Step(subject, S.Infinity, say("As the posterior variance is infinite,"), uses=(spread,))
    error = action - mean.value
    if not action.free_symbols.isdisjoint(posterior.summary.symbols):
        error = posterior.context.tidy(error)
    return Step(
        subject,
        spread.value + error**2,
        say("The posterior risk is the posterior variance plus the squared distance from the posterior mean:"),
        (Terms(spread.subject, Held(Terms(subject.args[1], -Expectation(posterior.target, *posterior.data))) ** 2),),
        (mean, spread),
        otherwise=S.Infinity,
    )


def mean_over_data(posterior: Posterior, risk: Step, subject: Label) -> Step:
    """The mean of a posterior risk over the marginal law of the one statistic that it depends on."""
    summary, context = posterior.summary, posterior.context
    # That the data are possible holds with probability one, and so does whatever follows from it.
    needs = (part for step in risk.walk() if "propto" in step.relation for part in conjuncts(step.requires))
    known = context.given(*(part for part in needs if not part.free_symbols.isdisjoint(summary.symbols)))
    requires, finite_if = known.tidy_condition(risk.all_requires), known.tidy_condition(risk.all_finite_if)
    statistics = risk.value.free_symbols & summary.symbols
    if len(statistics) > 1 or not (requires & finite_if).free_symbols.isdisjoint(summary.symbols):
        raise NoClosedForm("The posterior risk is not one formula in one statistic for all data.", risk.value)
    outline = Step(
        subject,
        risk.value,
        uses=(risk.without_conditions(),),
        requires=requires,
        finite_if=finite_if,
        otherwise=risk.otherwise,
    )
    if not statistics:
        return outline.but(reason=say("The posterior risk does not depend on the data, so it is also the Bayes risk:"))
    (z,) = statistics
    marginal = _marginal_of(z, posterior, requires & finite_if)
    mean = marginal.law(z).expect(risk.value)
    return outline.but(
        value=mean.value,
        reason=say("The Bayes risk is the mean of the posterior risk over this marginal law:"),
        through=(Label(r"E_{#2}\!\left[#1\right]", risk.value, z),),
        uses=(*outline.uses, *mean.uses),
        requires=requires & mean.requires,
        finite_if=finite_if & mean.finite_if,
        otherwise=risk.otherwise if mean.otherwise in (None, risk.otherwise) else None,
        trusted=mean.trusted,
    )


def _marginal_of(z: Expr, posterior: Posterior, facts: Expr) -> Measure:
    sampling = law_of(posterior.summary.reveal(z), posterior.outer)
    if not sampling.conditions.free_symbols.isdisjoint(posterior.variables) or (
        sampling.value.is_discrete and not z.is_integer
    ):
        raise NoClosedForm("No closed form was found for the marginal law of the data.", sampling.value)
    cells = [Cell(S.One)]
    for variable, family in (*((one, posterior.prior[one]) for one in posterior.variables), (z, sampling.value)):
        cells = [part for cell in cells for part in cell.times(variable, family)]
    known = (fact for fact in posterior.context.domain.facts if fact.free_symbols.isdisjoint(posterior.summary.symbols))
    context = Context(posterior.context.problem, Domain(known)).given(facts, sampling.conditions)
    joint = density_of([z, *posterior.variables], letter="f")
    reason = say("Its joint law with the parameters is this law times the prior:")
    step = Step(joint, written(cells, [z, *posterior.variables], context), reason, uses=(sampling,), relation="propto")
    return Measure((*posterior.variables, z), tuple(cells), step, context, (), True, lambda: S.One).keeping(z)
