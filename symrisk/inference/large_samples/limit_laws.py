"""Asymptotic variances and limits in distribution: by the delta method, or else from an expansion."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sympy import Expr, Ne, Not, Or, Piecewise, S, Tuple, cos, default_sort_key, sin, sqrt
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import is_defined
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.limits import limit
from symrisk.algebra.outcome import diverges
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.independence import is_somewhere_nonzero, takes_both_signs
from symrisk.inference.information import information_of_one, inverse_information, require_smooth, unknowns_of
from symrisk.inference.joint import Draw
from symrisk.inference.large_samples.delta import common_size, delta_method, variance_label
from symrisk.inference.large_samples.edges import Edge, pinned, up_to_the_edges
from symrisk.inference.large_samples.expansion import Expansion
from symrisk.inference.large_samples.locally import where_defined
from symrisk.inference.large_samples.parts import line_in_one_sum, size_symbol, size_symbols
from symrisk.inference.separation import depends
from symrisk.inference.symbols import function_of, listed
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.families import Discrete, Normal
from symrisk.probability.context import Context
from symrisk.probability.degeneracy import point_masses
from symrisk.probability.laws import law_of
from symrisk.steps import Held, Label, Ratio, Step, say


def asymptotic_variance(estimators: Sequence[Expr], targets: Sequence[Expr], context: Context) -> Step:
    """v in √n (T − target) → N(0, v). For several estimators it is their limiting covariance matrix."""
    if (point := pinned(context)) is not None:
        return asymptotic_variance(point.put(list(estimators)), point.put(list(targets)), point.context())
    context = Context(context.problem, where_defined(Tuple(*targets), context.domain))

    def stands(edge: Edge, there: Context) -> Boolean:
        statistics, claimed = [edge.statistic(one, there) for one in estimators], edge.put(answer.value)
        if any(map(has_data, statistics)):
            found = asymptotic_variance(statistics, edge.put(list(targets)), there)
            return found.conditions & _is_zero(found.value - claimed, there)
        errors = (sqrt(size) * (one - edge.put(target)) for one, target in zip(statistics, targets, strict=True))
        return S(_is_zero(claimed, there) and all(_limit_of(error, there) == 0 for error in errors))

    size = common_size(estimators)
    answer = _variance_inside(estimators, targets, size, context)
    return up_to_the_edges(answer, stands, context)


def _is_zero(value: Any, context: Context) -> bool:
    return all(context.tidy(entry) == 0 for entry in (value if value.is_Matrix else [value]))


def _limit_of(constant: Expr, context: Context) -> Expr | None:
    return limit(constant, size_symbol(*context.problem.sources), S.Infinity, context.domain)


def _variance_inside(estimators: Sequence[Expr], targets: Sequence[Expr], size: Expr, context: Context) -> Step:
    try:
        linear = delta_method(estimators, context)
    except UndefinedError as obstacle:
        if any(_is_an_average(estimator, size) for estimator in estimators):
            raise
        # A part that has no mean may still be negligible, or be tamed by a function.
        raise NoClosedForm(f"The central limit theorem does not apply. {obstacle}") from None
    if linear is None and len(estimators) == 1:
        return _variance_from_expansion(sqrt(size) * (estimators[0] - targets[0]), context)
    if linear is None:
        raise NoClosedForm("The delta method does not apply to these estimators together. Ask about each alone.")
    for estimator, target, centre, drift in zip(estimators, targets, linear.centre, linear.drift, strict=True):
        if (gap := context.tidy(centre - target)) != 0:
            _refuse(gap, f"{estimator} tends to {centre}, not to {target}. Give that limit as the target.", context)
        if drift != 0:
            _refuse(
                drift,
                f"sqrt({size})*(T - {target}) tends to a law with mean {drift}, not 0. Use limit_distribution.",
                context,
            )
    scaled = listed(
        [sqrt(size) * Held(estimator - target) for estimator, target in zip(estimators, targets, strict=True)]
    )
    value = linear.step.value
    if len(estimators) > 1 or value.is_infinite or value == 0:
        return linear.step
    return linear.step.but(remark=say("That is, {} tends in law to {}.", scaled, Normal(0, var=value)))


def mle_asymptotic_variance(target: Expr | tuple[Expr, ...], context: Context) -> Step:
    """The asymptotic variance of the maximum likelihood estimator, from the information in one draw."""
    sources = context.problem.sources
    unknown = unknowns_of(Tuple(*target) if isinstance(target, tuple) else target, context)
    require_smooth(unknown)
    if not all(source.is_iid and source.size == sources[0].size for source in sources):
        raise NoClosedForm(
            "This limit is stated for identically distributed draws, in samples of one size. Use cramer_rao."
        )
    growing = (
        sources[0].size.free_symbols or Tuple(*(size for one in sources for size in one.family.sizes)).free_symbols
    )
    if changing := [source for source in sources if depends(source.family, growing)]:
        raise NoClosedForm(
            f"This limit is stated for ever more draws from one law, and {changing[0].family} changes as the sample "
            "grows. Write the draws as a Sample from a fixed law, or use cramer_rao."
        )
    each = [information_of_one(Draw(source, context), unknown, context, named=len(sources) > 1) for source in sources]
    information = each[0]
    if len(each) > 1:
        total = context.tidy(sum((one.value for one in each[1:]), each[0].value))
        information = Step(
            function_of("I_1", unknown), total, say("One draw from each sample carries"), uses=tuple(each)
        )
    lead = "In a regular model the maximum likelihood estimator of {} is asymptotically normal, with variance"
    answer = inverse_information(target, information, variance_label(context), lead, context)
    _require_no_fold(information, context)

    def stands(edge: Edge, there: Context) -> Boolean:
        """Where the estimate cannot cross an edge its limit is not normal, unless the data are constant there."""
        is_constant = len(point_masses(Tuple(*there.problem.sources), there)) == len(sources)
        return S(not depends(edge.gap, unknown) or (is_constant and _is_zero(edge.put(answer.value), there)))

    targets = Tuple(*target) if isinstance(target, tuple) else target
    return up_to_the_edges(answer, stands, Context(context.problem, where_defined(targets, context.domain)))


def _require_no_fold(information: Step, context: Context) -> None:
    """Where the information vanishes or has a kink, the model may turn back on itself, as N(θ², 1) does at 0."""
    unknown, inside = context.problem.unknown, context.domain.interior.given(information.all_finite_if)
    if set(unknown) <= {part for source in context.problem.sources for part in source.family.args}:
        return
    volume = information.value.det(method="berkowitz") if information.value.is_Matrix else information.value
    turns = [one.lhs - one.rhs for one in information.all_requires.atoms(Ne)]
    turns += factors_of(volume)[1]
    for turn in sorted((one for one in turns if depends(one, unknown)), key=default_sort_key):
        # The sign of a special function is seldom proved, so there only a change of sign counts.
        is_plain = turn.is_polynomial(*unknown) or turn.has(sin, cos)
        if inside.signs(turn) not in ({1}, {-1}) and (is_plain or takes_both_signs(turn, inside)):
            raise NoClosedForm(
                f"Parameters on the two sides of {turn} = 0 may give the same law, and then the maximum likelihood "
                "estimator has no limit. Keep to one side with assume=."
            )


def asymptotic_efficiency(estimator: Expr, context: Context) -> Step:
    target = context.problem.target
    best, own = mle_asymptotic_variance(target, context), asymptotic_variance([estimator], [target], context)
    best = best.but(subject=Label(r"#1_{\mathrm{MLE}}", best.subject))
    if own.value == 0:
        raise UndefinedError(f"The asymptotic variance of {estimator} is 0, so it has no efficiency.")
    return Step(
        Label(r"\mathrm{eff}\left(#1\right)", estimator),
        S.Zero if diverges(own.value) else context.tidy(best.value / own.value),
        say("The asymptotic efficiency is their ratio:"),
        (Ratio(best.subject, own.subject),),
        (best, own),
        requires=S.true if context.domain.interior.is_nonzero(own.value) else Ne(own.value.as_numer_denom()[0], 0),
    )


def limit_distribution(statistic: Expr, context: Context) -> Step:
    """The law that ``statistic`` tends to as the sample grows."""
    if (point := pinned(context)) is not None:
        return limit_distribution(point.put(statistic), point.context())
    context = Context(context.problem, where_defined(statistic, context.domain))

    def stands(edge: Edge, there: Context) -> Boolean:
        law, plain = answer.value, edge.statistic(statistic, there)
        if has_data(plain):
            found = limit_distribution(plain, there)
            return found.conditions & (found.value == edge.put(law))
        if isinstance(law, Normal):  # with no spread it is a constant
            return S(_is_zero(edge.put(law.var), there) and _limit_of(plain - edge.put(law.args[0]), there) == 0)
        return S((end := _limit_of(plain, there)) is not None and edge.put(law) == Discrete({end: 1}))

    answer = _law_inside(statistic, context)
    return up_to_the_edges(answer, stands, context)


def _law_inside(statistic: Expr, context: Context) -> Step:
    try:
        linear = delta_method([statistic / sqrt(common_size([statistic]))], context)
    except UndefinedError as obstacle:  # a limit may exist where a moment does not
        law = law_of(statistic, context)
        if depends(law.value, size_symbols(statistic)):
            raise NoClosedForm(f"The central limit theorem does not apply. {obstacle}") from None
        return Step(statistic, law.value, say("This law is the same at every size, so"), uses=(law,), relation="->d")
    if linear is not None and context.tidy(linear.centre[0]) == 0 and not diverges(linear.step.value):
        (mean,), spread = linear.drift, linear.step.value
        if spread != 0:
            return Step(statistic, Normal(mean, var=spread), say("So"), uses=(linear.step,), relation="->d")
    return _law_from_expansion(statistic, context)


def _is_an_average(estimator: Expr, size: Expr) -> bool:
    """An average of terms that have no mean has no normal limit at the rate √n."""
    line = line_in_one_sum(estimator)
    return line is not None and (line.slope * size).is_number


def _refuse(gap: Expr, message: str, context: Context) -> None:
    raise (UndefinedError if is_somewhere_nonzero(gap, context.domain) else NoClosedForm)(message)


def _variance_from_expansion(scaled: Expr, context: Context) -> Step:
    """For an estimator with a kink or a jump. The limit may be normal at some parameters only."""
    expansion = Expansion(scaled, context)
    cases = expansion.cases(context.domain.interior)
    normal = [
        (substitute(spread, case.pinned), case.condition)
        for case in cases
        if (spread := expansion.normal_variance(case.result)) is not None
    ]
    if not normal:
        raise UndefinedError(
            f"{scaled} does not tend to a centred normal law. Use limit_distribution, or is_consistent."
        )
    values: dict[Expr, Boolean] = {}
    for spread, condition in normal:
        values[context.tidy(spread)] = values.get(context.tidy(spread), S.false) | condition
    *first, (last, _) = sorted(values.items(), key=lambda item: isinstance(item[1], Or))
    abnormal = [case.condition for case in cases if case.condition not in [condition for _, condition in normal]]
    reason = say("Putting this in and letting the sample grow leaves a normal law with variance")
    return Step(
        variance_label(context),
        Piecewise(*first, (last, True)),
        reason,
        uses=expansion.working,
        requires=Not(Or(*abnormal)),
    )


def _law_from_expansion(statistic: Expr, context: Context) -> Step:
    expansion = Expansion(statistic, context)
    cases = expansion.cases(context.domain.interior)
    general = [case for case in cases if not case.pinned]
    if len({case.result for case in general}) != 1:
        split = Or(*(case.condition for case in cases[:1]))
        raise NoClosedForm(f"The limit of {statistic} depends on whether {split}. Say which with assume=.")
    value = general[0].result
    if value.has(S.Infinity, S.NegativeInfinity):
        settles = Or(*(case.condition for case in cases if is_defined(case.result)))
        unless = "" if settles is S.false else f" unless {settles}"
        raise UndefinedError(
            f"{statistic} drifts off to infinity{unless}, so it has no limiting law. Centre it, or scale it down."
        )
    special = [case.condition for case in cases if case.result != substitute(value, case.pinned)]
    context = expansion.context.given(Not(Or(*special)))
    drawn = context.tidy(expansion.as_statistic(value))
    tends = Step(
        statistic,
        expansion.lettered(context.tidy(value)),
        say("Putting this in and letting the sample grow,"),
        uses=expansion.working,
        relation="->d",
        requires=Not(Or(*special)),
    )
    if not has_data(drawn):
        return Step(statistic, Discrete({drawn: 1}), say("The limit is a constant:"), uses=(tends,), relation="->d")
    law = law_of(drawn, context.but(sources=sources_of(drawn), subjects=(drawn,)))
    return Step(
        statistic,
        law.value,
        say("By the continuous mapping theorem,"),
        uses=(tends,),
        relation="->d",
        requires=law.conditions,
        trusted=all(step.trusted for step in law.walk()),
    )
