"""Moving an estimate into the range of the target never raises a loss that grows with the error."""

from __future__ import annotations

from sympy import Dummy, Eq, Expr, Ge, Indexed, Le, Max, Min, Or, Product, S, Sum
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import is_defined
from symrisk.algebra.domain import Domain
from symrisk.algebra.extrema import supremum
from symrisk.algebra.inequalities import simplest
from symrisk.algebra.logic import disjuncts
from symrisk.algebra.monotony import is_smooth, proved_signs
from symrisk.decision.comparison import is_positive
from symrisk.decision.curves import either, target_of
from symrisk.decision.risk import risk
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.model.atoms import data_in, has_data, sources_of, substitute
from symrisk.model.data import SampleVariance
from symrisk.model.families.base import VARIABLE, CountFamily, Family
from symrisk.model.losses import AbsoluteLoss, LinexLoss, LpLoss, QuantileLoss, SquaredLoss, WeightedSquaredLoss
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.events import probability
from symrisk.steps import Label, Step, say


def grows_with_error(context: Context) -> bool:
    """Whether the loss rises strictly as the action moves away from the target, on either side."""
    loss = context.problem.loss
    if isinstance(loss, WeightedSquaredLoss):
        return context.domain.interior.is_positive(loss.weight(target_of(context)))
    return isinstance(loss, SquaredLoss | AbsoluteLoss | LpLoss | LinexLoss | QuantileLoss | None)


def target_range(context: Context) -> tuple[Expr, Expr]:
    """A lower and an upper bound on the target that are free of the unknowns."""
    found = (supremum(side * target_of(context), context.problem.unknown, context.domain) for side in (-1, 1))
    low, high = (S.Infinity if one is None or len(one.cases) > 1 else one.value for one in found)
    return -low, high


def clipped(estimator: Expr, lower: Expr, upper: Expr) -> Expr:
    raised = estimator if lower.is_infinite else Max(estimator, lower)
    return raised if upper.is_infinite else Min(raised, upper)


def dominance_by_projection(first: Expr, second: Expr, context: Context) -> Step | None:
    """If ``first`` is ``second`` cut off at bounds that the target respects, the condition for it to dominate."""
    (lower, upper), target = _cut_offs(first, second), target_of(context)
    if (lower.is_infinite and upper.is_infinite) or not grows_with_error(context):
        return None
    if not context.domain.proves(between(target, lower, upper)):
        return None
    try:
        before = risk(second, context)
    except (NoClosedForm, UndefinedError):
        return None
    # Where both risks are infinite nothing is gained.
    if before.value.has(S.Infinity) or not context.domain.proves(before.conditions):
        return None
    crossings = [
        may_exceed(side * (second - end), context) for end, side in ((lower, -1), (upper, 1)) if not end.is_infinite
    ]
    verdict = simplest(Or(*(one for one in crossings if one is not None)), context.domain)
    if verdict is not S.true and (None in crossings or not _is_exact(second)):
        return None
    outside = Or(
        *(test(second, end, evaluate=False).negated for end, test in ((lower, Ge), (upper, Le)) if not end.is_infinite)
    )
    losses = Step(
        Label(r"L(#1, #2)", target, first),
        Label(r"L(#1, #2)", target, second),
        say(
            "The two estimators agree unless {}. Then {} is the nearer to {}, since {}. So for all data",
            outside,
            first,
            target,
            between(Dummy(str(target)) if target.is_Symbol else target, lower, upper),
        ),
        uses=(before,),
        relation="<=",
        remark=say("with strict inequality where they differ."),
    )
    if verdict is S.true:
        ending = say("That has positive probability, and the risk of {} is finite, so {} dominates it.", second, first)
    else:
        ending = say("They differ with positive probability, and so {} dominates {}, exactly when", first, second)
    return Step(None, verdict, ending, uses=(losses,))


def _cut_offs(first: Expr, second: Expr) -> tuple[Expr, Expr]:
    """The bounds at which ``second`` is cut off to give ``first``; infinite if it is not."""
    ends = {Max: S.NegativeInfinity, Min: S.Infinity}
    while first != second and isinstance(first, Max | Min) and ends[type(first)].is_infinite:
        inner = [arg for arg in first.args if has_data(arg)]
        if len(inner) != 1:
            break
        ends[type(first)], first = first.func(*(arg for arg in first.args if arg != inner[0])), inner[0]
    return (ends[Max], ends[Min]) if first == second else (S.NegativeInfinity, S.Infinity)


def _is_exact(estimator: Expr) -> bool:
    """Whether equal draws give the estimator every extreme that it has: it is a line in one mean, sum or draw."""
    parts = estimator.atoms(Sum) or data_in(estimator)
    if len(parts) != 1 or isinstance(part := next(iter(parts)), SampleVariance):
        return False
    if isinstance(part, Sum) and not isinstance(part.function, Indexed):
        return False
    u = Dummy()
    named = substitute(estimator, {part: u})
    return not has_data(named) and not named.diff(u).has(u)


def may_exceed(excess: Expr, context: Context) -> Boolean | None:
    """A condition under which ``excess`` is positive with positive probability, for some value of the unknowns."""
    found = _at_equal_draws(excess, context)
    if found is S.true or _is_exact(excess):
        return found
    if _at_small_counts(excess, context):
        return S.true
    try:
        chance = probability(excess > 0, context)
    except NoClosedForm:
        return None
    inside = context.domain.interior
    return S.true if inside.proves(chance.conditions) and proved_signs(chance.value, inside) == {1} else None


def _at_small_counts(excess: Expr, context: Context) -> bool:
    """Whether ``excess`` is positive when all draws equal one of the first few counts, which has positive mass."""
    source, *others = sources_of(excess)
    if others or not source.is_iid or not isinstance(law := source.family, CountFamily) or law.ends[0].is_infinite:
        return False
    inside = context.domain.interior
    for count in (law.ends[0] + step for step in range(3)):
        value = _flattened(excess, {source: count})
        if not has_data(value) and is_defined(value) and inside.is_positive(value):
            return inside.is_positive(inside.refine(law.density(count)))
    return False


def _at_equal_draws(excess: Expr, context: Context) -> Boolean | None:
    """A continuous statistic that is positive when all draws equal one point of the support is positive near there."""
    sources = sources_of(excess)
    pieces = [source.family.pieces(VARIABLE) for source in sources if source.is_iid]
    if len(pieces) != len(sources) or any(len(one) != 1 or one[0].kind == "point" for one in pieces):
        return None
    draws, facts = {}, []
    for source, (piece,) in zip(sources, pieces, strict=True):
        is_count = piece.kind == "integers"
        draws[source] = Dummy("x", **{"integer" if is_count else "real": True})
        facts.append(between(draws[source], piece.lower, piece.upper, not is_count, not is_count))
    flat = _flattened(excess, draws)
    domain = context.domain.given(*facts)
    if any(_is_held_at_an_edge(source.family, x, domain) for source, x in draws.items()):
        return None
    if has_data(flat) or not is_defined(flat) or not all(is_smooth(flat, x, domain) for x in draws.values()):
        return None
    if (found := supremum(flat, [*draws.values(), *context.problem.unknown], domain)) is None:
        return None
    return either([(condition, is_positive(peak.value, context.domain)) for condition, peak in found.cases], context)


def _is_held_at_an_edge(law: Family, x: Dummy, domain: Domain) -> bool:
    """Whether equations may take all the mass from a point of the support, as p = 1 does."""
    lists = (disjuncts(fact) for fact in domain.facts if law.is_discrete and fact.free_symbols & law.free_symbols)
    return any(
        all(isinstance(one, Eq) for one in options)
        and not any(domain.is_positive(domain.refine(law.density(x)).xreplace({one.lhs: one.rhs})) for one in options)
        for options in lists
    )


def _flattened(expr: Expr, draws: dict[Expr, Expr]) -> Expr:
    """``expr`` when every draw of each source is its one value in ``draws``."""
    if isinstance(expr, Indexed) and expr.base in draws:
        return draws[expr.base]
    if expr in data_in(expr):
        return S.Zero if isinstance(expr, SampleVariance) else draws[expr.source]
    if isinstance(expr, Sum | Product) and len(expr.limits) == 1:
        (index, first, last), term = expr.limits[0], _flattened(expr.function, draws)
        count = last - first + 1
        return expr if term.has(index) else term * count if isinstance(expr, Sum) else term**count
    if not has_data(expr) or not (expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Function) or expr.is_Piecewise:
        return expr
    return expr.func(*(_flattened(arg, draws) for arg in expr.args))
