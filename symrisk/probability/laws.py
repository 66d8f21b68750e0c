"""The law of a statistic: the first rule that applies gives the answer."""

from __future__ import annotations

from itertools import pairwise

from sympy import Dummy, Eq, Expr, Ne, Piecewise, S, Sum

from symrisk.algebra.limits import limit
from symrisk.algebra.segments import Segment
from symrisk.errors import NoClosedForm
from symrisk.model.atoms import data_in, has_data, sources_of
from symrisk.model.data import Median, OrderStatistic
from symrisk.model.families.base import CountFamily
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.events import probability
from symrisk.probability.joint_densities import by_conditioning
from symrisk.probability.sampling.images import image, named, parts_of, table, with_density, with_masses
from symrisk.probability.sampling.order import law_of_order_statistic
from symrisk.probability.sampling.ranked_sums import ranked_sums
from symrisk.probability.sampling.reduction import reduced, with_medians_defined
from symrisk.probability.sampling.resampling import resampled
from symrisk.probability.sampling.small_samples import enumerated, in_draws
from symrisk.probability.sampling.variables import Rewriting, is_draw, law_of_draw, leaves, variable_for, with_leaves
from symrisk.probability.working import first_answer
from symrisk.steps import Step, say


def law_of(statistic: Expr, context: Context) -> Step:
    """The step whose value is the family of ``statistic``, under its name if it has one. Raises ``NoClosedForm``."""

    def derive() -> Step:
        if not has_data(statistic):
            return Step(statistic, table({statistic: S.One}, context), say("It is not random, so"), relation="~")
        if any(isinstance(one, Median) and one.definition() is None for one in data_in(statistic)):
            raise NoClosedForm(
                "The law of a median depends on whether the size is odd or even. Give the size as 2*m + 1 or 2*m.",
                statistic,
            )
        found = first_answer([_by_theorems] if ranked_sums(statistic) else _RULES, statistic, context)
        if isinstance(found, Step):
            return found
        raise found or NoClosedForm(
            f"The law of {statistic} is not known in closed form. State the sign of any constant with assume=, "
            "or ask for a moment or a probability.",
            statistic,
        )

    return context.once(("law", statistic), derive)


def _of_a_leaf(statistic: Expr, context: Context) -> Step | None:
    if is_draw(statistic):
        law = named(law_of_draw(statistic), context)
        return Step(
            statistic, law, say("By the model," if law == law_of_draw(statistic) else "By its density,"), relation="~"
        )
    if isinstance(defined := with_medians_defined(statistic), OrderStatistic):
        step = law_of_order_statistic(defined, context)
        return step and step.but(subject=statistic)
    return None


def _of_one_variable(statistic: Expr, rewriting: Rewriting | None, context: Context) -> Step | None:
    if rewriting is None or (laws := rewriting.variables) is None or len(laws) > 1:
        return None
    inner = context.given(rewriting.requires)
    if not laws:
        constant = law_of(rewriting.expr, inner)
        return constant.but(subject=statistic, uses=rewriting.steps, requires=rewriting.requires)
    ((leaf, law),) = laws.items()
    if rewriting.expr == leaf and rewriting.steps and rewriting.steps[-1].subject == leaf:
        *earlier, last = rewriting.steps
        uses = (*earlier, *last.uses)
        shown = {} if earlier and last.through else {"through": (), "relation": "~"}
        return last.but(subject=statistic, uses=uses, requires=rewriting.requires, **shown)
    x = variable_for(law, context, rewriting.expr)
    g = with_leaves(rewriting.expr, {leaf: x})
    if (found := image(law, g, x, inner)) is None:
        return None
    is_line = g.is_polynomial(x) and not g.diff(x).has(x)
    method = "By a change of location and scale," if is_line else "By a change of variable,"
    through = (rewriting.expr,) if rewriting.expr != statistic else ()
    return Step(
        statistic,
        found,
        say("Collecting the values," if found.is_discrete and not is_line else method),
        through,
        rewriting.steps,
        relation=("=", "~") if through else "~",
        requires=rewriting.requires & inner.tidy_condition(Ne(g.diff(x), 0) if is_line else S.true),
    )


def _by_theorems(statistic: Expr, context: Context) -> Step | None:
    return _of_one_variable(statistic, reduced(statistic, context), context)


def _by_listing(statistic: Expr, context: Context) -> Step | None:
    return _of_one_variable(statistic, enumerated(statistic, context), context)


def _by_resampling(statistic: Expr, context: Context) -> Step | None:
    if (rewriting := resampled(statistic, law_of, context)) is None:
        return None
    return _of_one_variable(statistic, rewriting.then(reduced(rewriting.expr, context)), context)


def _in_draws(statistic: Expr, context: Context) -> Step | None:
    spelled = in_draws(statistic)
    return None if spelled == statistic else _of_one_variable(statistic, reduced(spelled, context), context)


def _from_distribution_function(statistic: Expr, context: Context) -> Step | None:
    if not any(source.family.is_continuous for source in sources_of(statistic)):
        return None
    is_positive = context.knowing_data(statistic).domain.is_positive(statistic)
    t = context.fresh("t y u", statistic, **({"positive": True} if is_positive else {"real": True}))
    try:
        below = probability(statistic <= t, context)
    except NoClosedForm as error:
        message = f"The distribution function of {statistic} has no closed form that could be found. Ask for a moment."
        raise NoClosedForm(message, error.integral) from None
    parts = parts_of(below, t, S.Zero if is_positive else S.NegativeInfinity, context)
    if parts is None or not all(_meet(left, right, t, context) for left, right in pairwise(parts)):
        return None
    slopes = [Segment(a, b, context.given(between(t, a, b, True, True)).tidy(value.diff(t))) for a, b, value in parts]
    law = with_density([part for part in slopes if part.value != 0], t, context)
    return Step(
        statistic, law, say("Differentiating with respect to {} gives the density, so", t), uses=(below,), relation="~"
    )


def _from_masses(statistic: Expr, context: Context) -> Step | None:
    names = {leaf: Dummy(integer=True) for leaf in leaves(statistic) if is_draw(leaf) or _is_plain_sum(leaf)}
    counts = all(isinstance(source.family, CountFamily) for source in sources_of(statistic))
    if not counts or not with_leaves(statistic, names).is_integer:
        return None
    is_nonnegative = context.knowing_data(statistic).domain.is_nonnegative(statistic)
    k = context.fresh("k j l", statistic, integer=True, **({"nonnegative": True} if is_nonnegative else {}))
    mass = probability(Eq(statistic, k), context)
    parts = parts_of(mass, k, S.Zero if is_nonnegative else S.NegativeInfinity, context, whole=True)
    if not (parts := [part for part in parts or () if part.value != 0]):
        return None
    formula = (
        Piecewise(*((value, between(k, a, b)) for a, b, value in parts), (0, True)) if parts[1:] else parts[0].value
    )
    law = with_masses(formula, k, parts[0].lower, parts[-1].upper, context)
    return Step(statistic, law, say("That is,"), uses=(mass,), relation="~")


def _is_plain_sum(leaf: Expr) -> bool:
    return isinstance(leaf, OrderStatistic) or (isinstance(leaf, Sum) and is_draw(leaf.function))


def _meet(left: Segment, right: Segment, t: Expr, context: Context) -> bool:
    """A jump of the distribution function is a mass, which a density would miss."""
    below = limit(left.value, t, left.upper, context.domain, "-")
    above = limit(right.value, t, left.upper, context.domain, "+")
    return below is not None and above is not None and context.tidy(below - above) == 0


_RULES = (
    _of_a_leaf,
    _by_theorems,
    _by_listing,
    _by_resampling,
    _in_draws,
    _from_distribution_function,
    by_conditioning,
    _from_masses,
)
