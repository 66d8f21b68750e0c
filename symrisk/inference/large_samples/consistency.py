"""Consistency, in probability and in Lₖ."""

from __future__ import annotations

from sympy import Abs, Add, And, Eq, Expr, Indexed, Ne, S, Symbol, Tuple, ceiling
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts, margins
from symrisk.algebra.cases import cancelled
from symrisk.algebra.limits import limit
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.outcome import diverges
from symrisk.errors import ModelError, NoClosedForm, Undecided, UndefinedError
from symrisk.inference.independence import is_somewhere_nonzero
from symrisk.inference.large_samples.edges import Edge, edges, pinned
from symrisk.inference.large_samples.expansion import Expansion, Outcome
from symrisk.inference.large_samples.locally import clear_of_poles, continuous_if, settled_formula, where_defined
from symrisk.inference.large_samples.parts import Parts, line_in_one_sum, size_symbols
from symrisk.inference.large_samples.vanishing import own_constants, vanishes_if
from symrisk.inference.separation import depends, separated
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.families import Normal
from symrisk.probability.context import Context
from symrisk.probability.expectation import expectation, variance
from symrisk.probability.laws import law_of
from symrisk.probability.moments.totals import draws_in
from symrisk.steps import Label, Step, Text, say

#: The multiple of 1/n + 1/m that a variance is tried against.
_GENEROUS = 1000


def is_consistent(estimator: Expr, context: Context) -> Step:
    """Whether the estimator tends to the target at every value of the parameters."""
    if (point := pinned(context)) is not None:
        return is_consistent(point.statistic(estimator, there := point.context()), there)
    target, order = context.problem.target, context.problem.options["order"]
    context = Context(context.problem, where_defined(target, context.domain))
    if order is not None and not (order.is_number and order.is_positive):
        raise ModelError(f"order must be a positive number, as in order=2 for consistency in mean square, not {order}.")
    verdict = _in_probability(estimator, target, context)
    if order is not None and verdict.value is not S.false:
        verdict = _in_mean(estimator, target, order, verdict, context)
    if verdict.value is S.false or (_is_plain_average(estimator) and target.is_rational_function()):
        return verdict
    return _with_the_edges(verdict, estimator, context)


def _with_the_edges(verdict: Step, estimator: Expr, context: Context) -> Step:
    """The limit theorems speak of the inside of the parameter space, so each of its edges is a problem of its own."""
    problem, value, requires = context.problem, verdict.value, S.true
    alike, unlike, working = list[Boolean](), list[Boolean](), list[Step]()

    def on(edge: Edge, there: Context) -> Step:
        plain = edge.statistic(estimator, there)
        found, words = is_consistent(plain, there), say("Now suppose that {}.", edge.equation)
        if len(sources_of(plain)) < len(sources_of(estimator)):
            words += say(" Then the draws can take only one value, and the estimator is {}.", plain)
        return found.but(uses=(Step(None, S.true, words), *found.uses))

    for edge in edges(context.given(verdict.conditions, value)):
        found = edge.attempt(on)
        requires &= edge.inside | (S.false if found is None else found.conditions)
        if found is not None and found.value is S.true:
            alike.append(edge.equation)
        elif found is not None:
            is_known = not depends(edge.gap, problem.unknown or problem.parameters)
            value &= found.value | (edge.inside if is_known else S.false)
            unlike.append(edge.inside)
            working.append(found.without_conditions())
    if not working:
        if not alike:
            return verdict.but(requires=verdict.requires & requires)
        note = f"The same holds on the edge of the parameter space, where {' or '.join(['{}'] * len(alike))}."
        return Step(None, value, say(note, *alike), uses=(verdict,), requires=requires)
    working[:0] = Step(None, S.true, say("Suppose first that {}.", And(*unlike))), verdict
    if (value := context.tidy_condition(value)) is S.false:
        return _refuted(say("So it is not consistent on the whole parameter space."), tuple(working))
    return Step(None, value, say("So it is consistent exactly when {}.", value), uses=tuple(working), requires=requires)


def _is_plain_average(estimator: Expr) -> bool:
    """Whether it is linear in a sum of the draws themselves, with weights that are free of the parameters."""
    line = line_in_one_sum(estimator)
    if line is None or not isinstance(line.total.function, Indexed):
        return False
    return Tuple(line.slope, line.offset).free_symbols <= set(size_symbols(estimator))


def _in_probability(estimator: Expr, target: Expr, context: Context) -> Step:
    if not has_data(estimator) and not context.problem.sources:
        return _verdict(estimator, target, (), context)
    obstacles = []
    for method in (_by_continuity, _by_mean_square, _by_expansion, _by_exact_law):
        try:
            if (step := method(estimator, target, context)) is not None:
                return step
        except (NoClosedForm, UndefinedError) as obstacle:
            obstacles.append(str(obstacle))
    raise Undecided(f"The limit of {estimator} was not found. {' '.join(obstacles[:1])}".strip())


def _by_continuity(estimator: Expr, target: Expr, context: Context) -> Step | None:
    """The law of large numbers and the continuous mapping theorem."""
    parts = Parts(context)
    formula, sizes = parts.formula(estimator), size_symbols(estimator, *context.problem.sources)
    cited = tuple(part.limit for name, part in parts.found.items() if formula.has(name))
    needs = And(*(step.conditions for step in cited))
    context, limits = context.given(needs), parts.limits
    settled = settled_formula(formula, sizes, limits, context.domain)
    if settled is None or settled.has(S.Infinity, S.NegativeInfinity, S.NaN):
        return None
    infinite = [name for name, value in limits.items() if value.is_infinite and formula.has(name)]
    if infinite and (len(infinite) > 1 or formula.has(*sizes)):  # then it matters how fast each grows
        return None
    finite = {name: value for name, value in limits.items() if name not in infinite}
    continuous = continuous_if(settled, finite, context.domain) & clear_of_poles(formula, sizes, limits, context.domain)
    if (continuous := context.tidy_condition(continuous)) is S.false:
        return None
    value = substitute(settled, finite)
    if infinite and (value := limit(value, infinite[0], limits[infinite[0]], context.domain.interior)) is None:
        return None
    value = context.tidy(value)
    cited = tuple(step.without_conditions() for step in cited)
    if not (len(cited) == 1 and cited[0].subject == estimator) and value != estimator:
        reason = (
            "By Slutsky's theorem,"
            if formula.has(*sizes) and settled != cancelled(formula)
            else "By the continuous mapping theorem,"
        )
        cited = (Step(estimator, value, say(reason), uses=cited, relation="->p"),)
    verdict = _verdict(value, target, cited, context)
    return verdict if verdict.value is S.false else verdict.but(requires=needs & continuous)


def _by_mean_square(estimator: Expr, target: Expr, context: Context) -> Step | None:
    """A statistic whose variance vanishes tends to the limit of its mean, by Chebyshev's inequality."""
    sizes = size_symbols(estimator, *context.problem.sources)
    mean, spread = expectation(estimator, context), variance(estimator, context)
    if diverges(mean.value) or diverges(spread.value) or Tuple(mean.value, spread.value).has(Indexed):
        return None
    inside = context.given(mean.conditions, spread.conditions)
    if not _vanishes(spread.value, sizes, inside):
        return None
    if len(moving := [one for one in sizes if mean.value.has(one)]) > 1:
        value = target if _vanishes(mean.value - target, sizes, inside) else None
    else:
        value = limit(mean.value, moving[0], S.Infinity, inside.domain.interior) if moving else mean.value
    needs = _for_large_samples(mean.conditions & spread.conditions, context)
    if value is None or needs is S.false:
        return None
    reason = say("The variance tends to 0, so by Chebyshev's inequality")
    cited = (mean.without_conditions(), spread.without_conditions())
    tends = Step(estimator, context.tidy(value), reason, uses=cited, relation="->p", requires=needs)
    return _verdict(tends.value, target, (tends,), context)


def _by_expansion(estimator: Expr, target: Expr, context: Context) -> Step | None:
    """For a statistic that jumps, or that magnifies a fluctuation."""
    expansion = Expansion(estimator, context)
    cases = expansion.cases(context.domain)
    wrong = [case for case in cases if context.tidy(case.result - substitute(target, case.pinned)) != 0]
    case = (wrong or cases)[0]
    value = expansion.lettered(context.tidy(case.result)) if wrong else target
    reason = say("Putting this in and letting the sample grow,")
    if wrong and case.condition is not S.true:
        reason = say("Where {}, putting this in and letting the sample grow,", case.condition)
    tends = Step(estimator, value, reason, uses=expansion.working, relation="->d" if wrong else "->p")
    if not wrong or (len(cases) == 1 and not depends(case.result, expansion.variables)):
        return _verdict(value, target, (tends,), context)
    if not all(_misses(one, expansion, target, context) for one in wrong):
        return None
    parameters = context.problem.parameters
    constants = (And(*(part for part in conjuncts(one.condition) if not depends(part, parameters))) for one in wrong)
    errors = (context.tidy(one.result - substitute(target, one.pinned)) for one in wrong)
    condition = And(*(~one | vanishes_if(error, context) for one, error in zip(constants, errors, strict=True)))
    if has_data(condition):  # the cases were split on a draw, which is no constant of the estimator
        return None
    same = (one.condition for one in cases if set(margins(one.condition)) == set(margins(condition)) != set())
    return _consistent_if(next(same, condition), target, (tends,), context)


def _misses(case: Outcome, expansion: Expansion, target: Expr, context: Context) -> bool:
    """Whether the limit in this case is shown not to be the target."""
    value = substitute(expansion.as_statistic(case.result), case.pinned)
    if has_data(value):
        return value.has(S.Infinity, S.NegativeInfinity) or _is_random(value, context)
    domain = context.domain.given(*(part for part in conjuncts(case.condition) if not isinstance(part, Eq)))
    return value.is_infinite or is_somewhere_nonzero(value - substitute(target, case.pinned), domain)


def _by_exact_law(estimator: Expr, target: Expr, context: Context) -> Step | None:
    law = law_of(estimator, context)
    sizes = size_symbols(estimator)
    if depends(law.conditions, own_constants(context)):  # other constants may make it consistent
        return None
    if isinstance(law.value, Normal) and len(sizes) == 1 and law.value.var.has(*sizes):
        spread = limit(law.value.var, sizes[0], S.Infinity, context.domain.interior)
        if spread is not None and (spread is S.Infinity or context.domain.interior.is_positive(spread)):
            reason = say("Its variance tends to {}, so it closes in on no point, and is not consistent.", spread)
            return _refuted(reason, (law,))
    if depends(law.value, sizes) or not law.value.is_continuous:
        return None
    return _refuted(say("This law is the same at every sample size, so the estimator is not consistent."), (law,))


def _in_mean(estimator: Expr, target: Expr, order: Expr, in_probability: Step, context: Context) -> Step:
    """A moment of the error that vanishes settles every lower order too."""
    sizes = size_symbols(estimator, *context.problem.sources)
    for power in dict.fromkeys([order, 2 * ceiling(order / 2)][:: 1 if order.is_even else -1]):
        error = estimator - target
        try:
            moment = expectation(error**power if power.is_even else Abs(error) ** power, context)
        except NoClosedForm:
            continue
        needs = _for_large_samples(moment.conditions, context)
        shown = moment.without_conditions()
        inside = context.given(moment.conditions)
        if not diverges(moment.value) and needs is not S.false and _vanishes(moment.value, sizes, inside):
            lower = say(", and with it every lower moment of the error") if power != order else Text()
            reason = say("This tends to 0") + lower + say(", so the estimator is consistent in {}.", _space(order))
            return Step(None, S.true, reason, uses=(shown,), requires=needs)
        level = (
            moment.value
            if diverges(moment.value) or len(sizes) > 1
            else limit(moment.value, sizes[0], S.Infinity, inside.domain.interior)
        )
        if (
            power == order
            and level is not None
            and not level.has(*sizes)
            and (level.is_infinite or is_somewhere_nonzero(level, inside.domain))
        ):
            if (exact := context.tidy_condition(vanishes_if(level, context))) is not S.false:
                reason = say("This tends to 0 exactly when {}, and then it is consistent in {}.", exact, _space(order))
                return Step(None, exact, reason, uses=(shown,), requires=needs)
            reason = say("This does not tend to 0, so the estimator is not consistent in {}.", _space(order))
            return _refuted(reason, (shown,))
    raise Undecided(
        f"{estimator} is consistent in probability, but the limit of its moment of order {order} was not found.",
        (in_probability,),
    )


def _space(order: Expr) -> Label:
    return Label("L_{#1}", order)


def _vanishes(moment: Expr, sizes: list[Symbol], context: Context) -> bool:
    """Whether it tends to 0 however the sizes grow: with several, each term is at most a multiple of 1/size."""
    domain = context.domain.interior
    moving = [size for size in sizes if moment.has(size)]
    if len(moving) < 2:
        return (limit(moment, moving[0], S.Infinity, domain) if moving else moment) == 0
    scale = Add(*(1 / size for size in moving))
    weights = separated(moment, set(moment.free_symbols) - set(sizes), moment.free_symbols, domain).values()
    return all(
        domain.is_nonnegative(cancelled(_GENEROUS * scale + side * weight)) for weight in weights for side in (1, -1)
    )


def _for_large_samples(condition: Boolean, context: Context) -> Boolean:
    """``condition`` less the parts that hold once the sample is large."""
    sizes = size_symbols(*context.problem.sources)

    def holds_in_time(part: Boolean) -> bool:
        gaps = [margin.size for margin in margins(part)] if not isinstance(part, Ne) else [(part.lhs - part.rhs) ** 2]
        moving = [size for size in sizes if part.has(size)]
        return bool(gaps and moving) and all(
            limit(gap, moving[0], S.Infinity, context.domain.interior) is S.Infinity for gap in gaps
        )

    rest = And(*(part for part in conjuncts(condition) if not holds_in_time(part)))
    return S.false if depends(rest, sizes) else rest


def _verdict(value: Expr, target: Expr, working: tuple[Step, ...], context: Context) -> Step:
    """The verdict on an estimator that tends to ``value``."""
    gap = value if value.is_infinite else context.tidy(value - target)
    if gap == 0:
        return Step(None, S.true, say("The limit is the target, so the estimator is consistent."), uses=working)
    if has_data(gap):
        if not _is_random(gap, context):
            raise NoClosedForm(f"Its limit {value} was not shown to be random.")
        if (fixed := context.tidy_condition(vanishes_if(gap, context))) is not S.false:
            return _consistent_if(fixed, target, working, context)
        return _refuted(
            say("However large the sample, {} stays random, so the estimator is not consistent.", value), working
        )
    if not (gap.is_infinite or is_somewhere_nonzero(gap, context.domain)):
        raise NoClosedForm(f"Its limit {value} was neither shown to be {target} nor to differ from it.")
    return _consistent_if(vanishes_if(gap, context), target, working, context)


def _consistent_if(condition: Boolean, target: Expr, working: tuple[Step, ...], context: Context) -> Step:
    """``condition`` is about the estimator's own constants."""
    if (condition := context.tidy_condition(condition)) is S.false:
        return _refuted(say("The limit is not the constant {}, so the estimator is not consistent.", target), working)
    return Step(None, condition, say("The limit is the target exactly when {}.", condition), uses=working)


def _refuted(reason: Text, working: tuple[Step, ...]) -> Step:
    """One bad value of the parameters is enough, so what the working needed is no condition of the verdict."""
    return Step(None, S.false, reason, uses=tuple(step.without_conditions() for step in working))


def _is_random(statistic: Expr, context: Context) -> bool:
    """Whether a function of a few draws is shown not to be constant."""
    draws = sorted(draws_in(statistic), key=str)
    if len(draws) == 1 and (line := linear_parts(statistic, draws[0])) is not None and line[0] != 0:
        lower, upper = sources_of(statistic)[0].family.ends
        return lower != upper
    spread = variance(statistic, context.but(sources=sources_of(statistic), subjects=(statistic,))).value
    return spread.is_infinite or is_somewhere_nonzero(spread, context.domain)
