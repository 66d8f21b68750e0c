"""Whether one estimator is never worse than another, and somewhere better."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sympy import And, Eq, Expr, Max, Or, S, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Margin
from symrisk.algebra.cases import Stuck, is_defined
from symrisk.algebra.domain import Domain
from symrisk.algebra.extrema import region_of, supremum
from symrisk.algebra.inequalities import is_point, middle, projected, simplest, within
from symrisk.algebra.inequalities_whole import positive_ranges, root_degree, whole_ranges
from symrisk.algebra.limits import limit
from symrisk.algebra.monotony import proved_signs
from symrisk.decision.comparison import advantage, as_function, constants_of, difference, is_positive
from symrisk.decision.curves import Curve, RiskRule, curve_of, either, listed, unknowns_of
from symrisk.decision.projection import dominance_by_projection
from symrisk.decision.risk import risk
from symrisk.errors import Undecided
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, Text, say


def dominates(first: Expr, second: Expr, context: Context, *, risk_of: RiskRule = risk) -> Step:
    """True, false, or the condition on the other symbols."""
    unknown = unknowns_of(context)
    if risk_of is risk and (step := dominance_by_projection(first, second, context)):
        return step
    one, other = (curve_of(risk_of(estimator, context), unknown, context) for estimator in (first, second))
    context = context.given(one.step.requires, other.step.requires)
    gain = as_function(advantage(one, other, context))
    verdict = _verdict(gain, unknown, context)
    if verdict is None and (worse := next(_losing_places(gain, unknown, context.domain), None)):
        reason = say("This is negative ") + worse + say(", so {} does not dominate {}.", first, second)
        return Step(None, S.false, reason, uses=_shown(one, other, context))
    if verdict is None:
        raise Undecided(
            f"The risks differ by {context.tidy(other.step.value - one.step.value)}, whose sign was not settled. "
            "Try numbers for the known constants, or plot_risk.",
            _shown(one, other, context),
        )
    return Step(None, verdict, _conclusion(verdict, gain, first, second, context), uses=_shown(one, other, context))


def _shown(one: Curve, other: Curve, context: Context) -> tuple[Step, ...]:
    if one.step.value.has(S.Infinity) or other.step.value.has(S.Infinity):
        return one.step, other.step
    return (difference(one, other, context),)


def _verdict(gain: Expr, unknown: Sequence[Symbol], context: Context) -> Boolean | None:
    if (sizes := _dominant_sizes(gain, unknown, context.domain)) is not None:
        return sizes
    signs = proved_signs(gain, context.domain)
    if signs == {1} or 1 not in signs:
        return S(signs == {1})
    somewhere_worse = S.false if -1 not in signs else _is_somewhere_positive(-gain, unknown, context)
    if somewhere_worse is None or somewhere_worse is S.true:
        return None if somewhere_worse is None else S.false
    somewhere_better = _is_somewhere_positive(gain, unknown, context)
    if somewhere_better is None and any(_losing_places(-gain, unknown, context.domain)):
        somewhere_better = S.true
    if somewhere_better is None:
        return None
    both = And(~somewhere_worse, somewhere_better).to_nnf(simplify=False)
    return simplest(both, context.domain, constants_of(context))


def _dominant_sizes(gain: Expr, unknown: Sequence[Symbol], domain: Domain) -> Boolean | None:
    """The verdict where the only other symbol is a size under a root, which would make the supremum very long."""
    others = gain.free_symbols - set(unknown)
    if len(unknown) != 1 or len(others) != 1 or any(len(fact.free_symbols) > 1 for fact in domain.facts):
        return None
    (x,), (n,) = unknown, others
    if x.is_integer or not (n.is_integer and n.is_positive) or root_degree(gain, n) == 1:
        return None
    cell = domain.numeric_bounds(x)
    inside = Domain([within(x, cell)])
    if is_point(cell) or not all(inside.proves(fact) for fact in domain.facts if fact.has_free(x)):
        return None
    ends = [end for end, is_open in ((cell.lower, cell.lower_open), (cell.upper, cell.upper_open)) if not is_open]
    values = filter(is_defined, (gain.xreplace({x: at}) for at in (*ends, middle(cell))))
    if whole_ranges(And(*(Margin(value, False).fact for value in values)), n, domain.numeric_bounds(n)) == []:
        return S.false  # every size loses at one of these places
    runs = positive_ranges(gain, x, cell, n, domain.numeric_bounds(n))
    return None if runs is None else simplest(Or(*(within(n, run) for run in runs)), domain)


def _is_somewhere_positive(function: Expr, unknown: Sequence[Symbol], context: Context) -> Boolean | None:
    """The condition on the other symbols under which the supremum is above zero."""
    if (found := supremum(function, unknown, context.domain)) is None:
        return None
    cases = []
    for condition, peak in found.cases:
        values = peak.value.args if isinstance(peak.value, Max) else [peak.value]
        cases.append((condition, Or(*(is_positive(value, context.domain.given(condition)) for value in values))))
    return simplest(either(cases, context), context.domain, constants_of(context))


def _losing_places(gain: Expr, unknown: Sequence[Symbol], domain: Domain) -> Iterator[Text]:
    """Values of the unknowns at which ``gain`` is proved negative, whatever the other symbols are."""
    if not (varying := [x for x in unknown if gain.has_free(x)]):
        if not gain.has(S.NaN, S.ComplexInfinity) and proved_signs(gain, domain) == {-1}:
            yield say(" ")
        return
    x, rest = varying[0], projected(varying[0], domain)
    try:
        cells = region_of(x, [fact for fact in domain.facts if fact.has_free(x)], rest)
    except Stuck:
        return
    for cell in cells:
        inner = (
            [cell.lower] if is_point(cell) else [middle(cell)] if not x.is_integer or middle(cell).is_integer else []
        )
        ends = [end for end, is_open in ((cell.lower, cell.lower_open), (cell.upper, cell.upper_open)) if not is_open]
        options = [
            (say("at {}", Eq(x, at, evaluate=False)), gain.xreplace({x: at})) for at in dict.fromkeys(inner + ends)
        ]
        for end, side, is_open in ((cell.lower, "+", cell.lower_open), (cell.upper, "-", cell.upper_open)):
            if is_open and len(varying) == 1 and (value := limit(gain, x, end, rest, side)) is not None:  # type: ignore[arg-type]
                options.append((say("as {}", Label(r"#1 \to #2", x, end)), value))
        for words, value in options:
            if is_defined(value) or value is S.NegativeInfinity:
                for more in _losing_places(value, varying[1:], rest):
                    yield words if len(varying) == 1 or not more.formulas else words + say(" and ") + more


def _conclusion(verdict: Boolean, gain: Expr, first: Expr, second: Expr, context: Context) -> Text:
    names = listed([say("{}", x) for x in context.problem.unknown])
    if verdict is S.true:
        how = (
            "always the smaller" if context.domain.is_positive(gain) else "never the larger, and somewhere the smaller"
        )
        return say("So the risk of {} is " + how + ": it dominates {}.", first, second)
    if verdict is not S.false:
        return (
            say("{} dominates {} when the difference is non-negative for every ", first, second)
            + names
            + say(" and positive for some. That is so exactly when")
        )
    if gain == 0:
        return say("The risks are the same, so neither estimator dominates the other.")
    worse = simplest(gain < 0, context.domain, context.problem.unknown) if not gain.is_Piecewise else S.false
    if worse is S.true:
        return say("So {} has the larger risk everywhere, and does not dominate {}.", first, second)
    if worse is S.false or not worse.has(*context.problem.unknown):
        return (
            say("Either {} has the larger risk for some ", first)
            + names
            + say(", or it has the smaller for none, so it does not dominate {}.", second)
        )
    return say("So {} has the larger risk for {}, and does not dominate {}.", first, worse, second)
