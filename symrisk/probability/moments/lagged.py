"""The mean and variance of a sum whose terms overlap, such as Σ(Xᵢ₊₁ − Xᵢ)²."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sympy import Dummy, Expr, S, Sum

from symrisk.algebra.outcome import diverges
from symrisk.model.atoms import data_in, has_data, substitute
from symrisk.model.data import SampleLabel
from symrisk.probability.context import Context
from symrisk.probability.moments.totals import draws_in
from symrisk.steps import Covariance, Expectation, Factors, Step, Terms, Variance, say


class Overlapping(NamedTuple):
    """``scale`` times ``count`` terms of one law, plus a constant. Only terms within ``reach`` share a draw."""

    statistic: Expr
    scale: Expr
    constant: Expr
    count: Expr
    reach: int
    terms: list[Expr]


def as_overlapping(statistic: Expr) -> Overlapping | None:
    constant, random = statistic.as_independent(Sum, as_Add=True)
    scale, total = random.as_independent(Sum, as_Add=False)
    if not isinstance(total, Sum) or len(total.limits) != 1 or has_data(constant) or has_data(scale):
        return None
    ((index, first, last),), draws = total.limits, draws_in(total.function)
    if total.function.has(Sum) or not all(isinstance(one, SampleLabel) and one.source.is_iid for one in data_in(total)):
        return None
    lags = {draw.indices[0] - index for draw in draws}
    if (
        len(lags) < 2
        or not all(lag.is_Integer for lag in lags)
        or substitute(total.function, {draw: Dummy() for draw in draws}).has(index)
    ):
        return None
    reach = int(max(lags) - min(lags))
    terms = [total.function.xreplace({index: 1 - min(lags) + shift}) for shift in range(reach + 1)]
    return Overlapping(statistic, scale, constant, last - first + 1, reach, terms)


def overlapping_mean(shape: Overlapping, mean: Callable[[Expr, Context], Step | None], context: Context) -> Step | None:
    each = _cited(mean(shape.terms[0], _with_room(shape, context)))
    if each is None:
        return None
    through = Terms(Factors(shape.scale, shape.count, each.subject), shape.constant)
    value = context.tidy(shape.scale * shape.count * each.value + shape.constant)
    return Step(Expectation(shape.statistic), value, say("The terms have the same law, so"), (through,), (each,))


def overlapping_variance(
    shape: Overlapping, covariance: Callable[[Expr, Expr, Context], Step | None], context: Context
) -> Step | None:
    cited, terms, total = [], [], S.Zero
    for lag, term in enumerate(shape.terms):
        step = _cited(covariance(shape.terms[0], term, _with_room(shape, context)))
        if step is None:
            return None
        cited.append(step.but(subject=Covariance(shape.terms[0], term) if lag else Variance(term)))
        terms.append(Factors(2 if lag else 1, shape.count - lag, cited[-1].subject))
        total += (2 if lag else 1) * (shape.count - lag) * step.value
    apart = "are not neighbours" if shape.reach == 1 else f"are more than {shape.reach} apart"
    return Step(
        Variance(shape.statistic),
        context.tidy(shape.scale**2 * total),
        say(f"Terms that {apart} share no draw and are independent, so"),
        (Factors(context.tidy(shape.scale**2), Terms(*terms)),),
        tuple(cited),
        requires=context.tidy_condition(shape.count >= shape.reach),
    )


def _with_room(shape: Overlapping, context: Context) -> Context:
    """The law of a few terms does not depend on how many there are."""
    return context.given(*(draw.base.size >= draw.indices[0] for draw in draws_in(shape.terms[-1])))


def _cited(step: Step | None) -> Step | None:
    """A moment of a few draws, with only the one-draw moments that it rests on."""
    if step is None or step.conditions is not S.true or diverges(step.value):
        return None
    moments = [
        one for one in step.walk() if one is not step and (not one.uses or not one.trusted) and one.subject is not None
    ]
    shown = tuple(
        one for one in moments if isinstance(one.subject, Expectation | Variance) and not _is_at_fixed_draws(one)
    )
    return Step(step.subject, step.value, say("Multiplying out and using independence,"), uses=shown, brief=True)


def _is_at_fixed_draws(step: Step) -> bool:
    return step.trusted and any(draw.indices[0].is_Integer for draw in draws_in(step.subject) if draw.is_Indexed)
