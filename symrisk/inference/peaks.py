"""The highest point of a log-likelihood in one parameter, with the proof that it is the highest."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Literal

from sympy import Abs, Add, Dummy, Expr, Max, Min, Mul, Piecewise, S, Symbol, ceiling, expand_func, floor, sign

from symrisk.algebra.bounds import by_name, linear_parts
from symrisk.algebra.cases import cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.gammas import align_gammas, as_gammas
from symrisk.algebra.limits import Side, limit
from symrisk.algebra.monotony import is_smooth, proved_signs, without
from symrisk.algebra.powers import merge_powers
from symrisk.algebra.solving import zeros
from symrisk.errors import NoClosedForm
from symrisk.inference.joint import JointDensity
from symrisk.inference.ranges import Range
from symrisk.inference.summaries import with_means
from symrisk.model.atoms import substitute
from symrisk.model.sealing import sealed
from symrisk.probability.context import Context
from symrisk.steps import Label, Ratio, Step, Terms, say

Shape = Literal["rising", "falling", "monotone", "flat", "single peak"]


@dataclass(frozen=True)
class Peak:
    shape: Shape
    value: Expr
    #: Where the function turns. It differs from ``value`` if it can lie outside the range.
    turn: Expr | None = None


def peak(slope: Expr, parameter: Symbol, allowed: Range, domain: Domain) -> Peak | None:
    """The maximum over ``allowed`` of a function with this derivative. ``domain`` holds the facts inside that range."""
    others = without(parameter, domain)
    lower, upper = allowed.ends(others)
    deciding = _deciding_factor(slope, domain)
    if deciding == 0:
        return Peak("flat", cancelled((lower + upper) / 2))
    if (monotone := _at_an_end(deciding, parameter, lower, upper, domain)) is not None:
        return monotone
    # A wider interval than the range may be needed to see the turn.
    lowers = dict.fromkeys((lower, *allowed.lowers, S.NegativeInfinity, *([S.Zero] if lower.is_nonnegative else [])))
    for start, stop in product(lowers, dict.fromkeys((upper, *allowed.uppers, S.Infinity))):
        if (turn := _only_turn(deciding, parameter, start, stop, others)) is not None:
            return Peak(
                "single peak",
                clamped(turn, lower if start != lower else -S.Infinity, upper if stop != upper else S.Infinity, others),
                turn,
            )
    return _turn_or_start(deciding, parameter, lower, upper, domain)


def best_integer(
    density: JointDensity, parameter: Symbol, allowed: Range, domain: Domain, turn: Expr | None, context: Context
) -> tuple[Peak, Step]:
    """The maximum over the integers. ``turn`` is the single peak of the same formula over the reals, if it has one."""
    before, reason = {parameter: parameter - 1}, say("As {} is an integer, compare neighbours:", parameter)
    height = with_means(Add(*(statistic * weight for statistic, weight in density.terms.items())))
    if height.is_polynomial(parameter):
        gain = (height - substitute(height, before)).expand()
        subject = Terms(Label(r"\ell(#1)", parameter), -Label(r"\ell(#1)", parameter - 1))
        ratio, shown = 1 + gain, gain
    else:
        ratio = density.kernel / substitute(density.kernel, before)
        ratio = shown = cancelled(expand_func(align_gammas(as_gammas(merge_powers(ratio, domain)))))
        subject = Ratio(Label("L(#1)", parameter), Label("L(#1)", parameter - 1))
    if (found := _integer_peak(ratio, parameter, allowed, domain)) is not None:
        return found, Step(subject, context.tidy(shown), reason)
    if turn is None:
        raise NoClosedForm(f"No closed form was found for the best integer {parameter}. Use .numeric({{...}}).", ratio)
    below, above = floor(turn), ceiling(turn)
    is_below = substitute(height, {parameter: below}) >= substitute(height, {parameter: above})
    value = Piecewise((below, sealed(is_below)), (above, True))
    reason = say(
        "Over the reals the likelihood rises up to {} and falls after it, so the best integer is the likelier of "
        "the two next to that point.",
        turn,
    )
    return Peak("single peak", value, value), Step(None, value, reason)


def _integer_peak(ratio: Expr, parameter: Symbol, allowed: Range, domain: Domain) -> Peak | None:
    """The maximum over the integers of a positive L, given the ratio L(θ)/L(θ − 1)."""
    others = without(parameter, domain)
    steps = domain.given(*(parameter - 1 >= end for end in allowed.lowers if not end.is_infinite))
    top, bottom = ratio.as_numer_denom()
    if (side := _deciding_factor(bottom, steps)) not in (1, -1):
        return None
    line = linear_parts((side * (top - bottom)).expand(), parameter)
    if line is None or line[0] == 0 or not steps.interior.is_nonpositive(line[0]):
        return _at_an_end(side * (top - bottom), parameter, *allowed.ends(others), steps)
    turn = cancelled(-line[1] / line[0])
    turning = others.given(line[0] < 0)
    below = [end for end in allowed.lowers if not end.is_infinite and _deciding_factor(turn - end, turning) in (0, 1)]
    reached = [end for end in allowed.lowers if not end.is_infinite and end not in below]
    reached = [end for end in reached if not any(turning.is_nonnegative(other - end) for other in below)]
    return Peak("single peak", Min(Max(floor(turn), *reached), *allowed.uppers), turn)


def clamped(value: Expr, lower: Expr, upper: Expr, domain: Domain) -> Expr:
    if not upper.is_infinite and not domain.is_nonnegative(upper - value):
        value = Min(value, upper, evaluate=False)
    if not lower.is_infinite and not domain.is_nonnegative(value - lower):
        value = Max(value, lower, evaluate=False)
    return value


def _deciding_factor(slope: Expr, domain: Domain) -> Expr:
    """``slope`` divided by every factor of known sign, and of the same sign as it."""
    constant, factors = factors_of(slope)
    kept = [sign(constant)]
    for factor in by_name(factors):
        signs, odd = domain.signs(factor) - {0}, factors[factor] % 2
        if len(signs) == 1 or (not odd and factors[factor] > 0):
            kept.append(S(min(signs, default=0)) ** odd)
        else:
            kept.append(factor ** factors[factor])
    return Mul(*kept)


def _at_an_end(deciding: Expr, parameter: Symbol, lower: Expr, upper: Expr, domain: Domain) -> Peak | None:
    signs = proved_signs(deciding, domain) - {0}
    if signs in ({1}, {-1}):
        return Peak("rising", upper) if signs == {1} else Peak("falling", lower)
    if not deciding.has_free(parameter) and not (lower.is_infinite or upper.is_infinite):
        return Peak("monotone", Piecewise((upper, deciding > 0), (lower, True)))
    return None


def _only_turn(slope: Expr, parameter: Symbol, start: Expr, stop: Expr, others: Domain) -> Expr | None:
    """The point between ``start`` and ``stop`` before which ``slope`` is positive and after which it is negative."""
    t = Dummy("t", **{"positive" if others.is_nonnegative(start) else "real": True})
    slope = substitute(slope, {parameter: t})
    inside = others.given(start.is_infinite or t > start, stop.is_infinite or t < stop)
    if not (_has_sign_near(slope, t, start, "+", others) and _has_sign_near(-slope, t, stop, "-", others)):
        return None
    if not is_smooth(slope, t, inside) or (roots := zeros(slope, t, inside)) is None:
        return None
    if len(roots) == 2 and roots[0].exists == ~roots[1].exists:
        return Piecewise((roots[0].value, roots[0].exists), (roots[1].value, True))
    if len(roots) == 2 and start == 0 and roots[0].value == -roots[1].value:
        return others.refine(Abs(roots[0].value))
    # Falling through zero twice would take two zeros at which the slope is not rising.
    falling = [root.value for root in roots]
    if len(falling) > 1:
        falling = [
            root
            for root in falling
            if not others.is_nonnegative(cancelled(substitute(slope.diff(t), {t: root}).expand()))
        ]
    return falling[0] if len(falling) == 1 else None


def _turn_or_start(slope: Expr, parameter: Symbol, lower: Expr, upper: Expr, domain: Domain) -> Peak | None:
    """A slope that falls to a negative value has one zero if it starts positive, and otherwise none."""
    others = without(parameter, domain)
    if lower.is_infinite or not is_smooth(slope, parameter, domain) or not domain.is_negative(slope.diff(parameter)):
        return None
    start, roots = limit(slope, parameter, lower, others), zeros(slope, parameter, domain)
    if start is None or not roots or len(roots) > 1 or not _has_sign_near(-slope, parameter, upper, "-", others):
        return None
    return Peak("single peak", Piecewise((roots[0].value, start > 0), (lower, True)), roots[0].value)


def _has_sign_near(expr: Expr, t: Symbol, end: Expr, side: Side, domain: Domain) -> bool:
    """Whether ``expr`` is positive near the end, but perhaps for data on an edge, which follow by continuity."""
    value = limit(expr, t, end, domain, side)
    if value is None or value.is_infinite:
        return value is S.Infinity
    return domain.signs(cancelled(value)) in ([{1}] if value.has(Max, Min, Piecewise) else [{1}, {0, 1}])
