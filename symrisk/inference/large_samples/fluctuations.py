"""The size and the limiting law of each part's distance from its limit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Dummy, Expr, ImmutableMatrix, Max, Min, Mul, S, Symbol, exp, log

from symrisk.algebra.limits import limit
from symrisk.algebra.outcome import diverges
from symrisk.algebra.powers import merge_powers
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.large_samples.parts import Part, Parts
from symrisk.model.atoms import substitute
from symrisk.model.families import Exponential, Family, Gamma
from symrisk.probability.context import Context
from symrisk.steps import Covariance, Held, Ratio, Step, say


def covariance_matrix(
    names: Sequence[Symbol], parts: Parts, context: Context
) -> tuple[ImmutableMatrix, tuple[Step, ...]]:
    """The limiting covariances of the parts, each scaled by the root of its own sample's size."""
    found = [parts.found[name] for name in names]
    if rough := [part.shown for part in found if part.level is not None and part.density is None]:
        raise NoClosedForm(f"The density may jump where {rough[0]} settles, and then its limiting law is not normal.")
    if tangled := [part.shown for part in found if part.influence is None]:
        raise NoClosedForm(
            f"The central limit theorem is applied here to means of one function of each draw, not to {tangled[0]}."
        )
    steps = {
        (j, k): _covariance(first, second, parts, context)
        for j, first in enumerate(found)
        for k, second in enumerate(found)
        if j <= k and first.draw is second.draw
    }
    entries = {pair: step.value for pair, step in steps.items()}
    matrix = ImmutableMatrix(len(names), len(names), lambda j, k: entries.get((min(j, k), max(j, k)), S.Zero))
    return matrix, tuple(step for step in steps.values() if step.subject is not None)


def _covariance(first: Part, second: Part, parts: Parts, context: Context) -> Step:
    if first.density is not None and second.density is not None:
        low, high = (context.domain.refine(pick(first.level, second.level)) for pick in (Min, Max))
        value = context.tidy(low * (1 - high) / (first.density * second.density))
        if first is not second:
            return Step(None, value)
        reason = say("The density at this quantile is {}, so its asymptotic variance is", first.density)
        return Step(Ratio(low * (1 - high), Held(first.density) ** 2), value, reason)
    assert first.influence is not None and second.influence is not None
    draw = first.draw
    if first is second:
        return parts.spread(first.influence, draw)
    one, other = (parts.expect(part.influence, draw) for part in (first, second))
    try:
        both = parts.expect(first.influence * second.influence, draw)
    except UndefinedError as obstacle:  # the limit may exist all the same
        raise NoClosedForm(f"The central limit theorem does not apply. {obstacle}") from None
    subject = Covariance(*(substitute(part.influence, {parts.x: draw.shown}) for part in (first, second)))
    value = both.value if diverges(both.value) else context.tidy(both.value - one.value * other.value)
    through = (both.subject - Mul(one.subject, other.subject),)
    return Step(subject, value, say("Also"), through, (one, other, both))


@dataclass(frozen=True)
class Tail:
    """An extreme is ``value``, in which ``arrival`` tends in law to ``law``: n times the chance of a draw beyond it."""

    value: Expr
    arrival: Symbol
    law: Family
    #: The extreme nears a finite end at the rate n^(−speed).
    speed: Expr
    step: Step


def tail_of(part: Part, context: Context) -> Tail:
    """The classical limits of an extreme, from the order of the density at its end of the support."""
    draw, end, domain = part.draw, part.limit.value, context.domain.interior
    arrival, t, size = Dummy("G", positive=True), Dummy("t", positive=True), draw.source.size
    law = Exponential(1) if part.place == 1 else Gamma(part.place, 1)
    unknown = NoClosedForm(f"The limiting law of {part.shown} is known here only for a power or an exponential tail.")
    if not draw.family.is_continuous:
        raise unknown
    point = S.Infinity if end.is_infinite else S.Zero
    density = substitute(draw.formula, {draw.x: part.side * t if end.is_infinite else end - part.side * t})
    density = draw.domain.refine(density)

    def settled(expr: Expr) -> Expr | None:
        value = limit(expr, t, point, domain)
        return None if value is None or value.is_infinite else context.tidy(value)

    power = settled(log(density) / log(t))
    if power is not None and (weight := settled(merge_powers(density / t**power, domain))) not in (None, 0):
        order = power + 1
        chance = context.tidy(weight / order * (-1 if end.is_infinite else 1))
        distance = (arrival / (size * chance)) ** (1 / order)
        value = part.side * distance if end.is_infinite else end - part.side * distance
        beyond, speed = chance * Held(context.fresh("t u")) ** order, S.Zero if end.is_infinite else 1 / order
    elif end.is_infinite and (rate := settled(-log(density) / t)) and (weight := settled(density * exp(rate * t))):
        value = part.side * (log(size * weight / rate) - log(arrival)) / rate
        beyond, speed = weight / rate * exp(-rate * context.fresh("t u")), S.Zero
    else:
        raise unknown
    where = ("beyond {}" if part.side > 0 else "below $-${}") if end.is_infinite else "within {} of the end"
    reason = say(f"The chance of a draw {where} is about {{}}. ", context.fresh("t u"), beyond.doit())
    reason += say(
        "The number of such draws is nearly Poisson, so for a variable {} that tends in law to {},", arrival, law
    )
    return Tail(value, arrival, law, speed, Step(part.shown, value, reason))
