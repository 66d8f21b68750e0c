"""Means of functions of a few variables, by one integral or sum at a time."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from sympy import (
    Add,
    And,
    Basic,
    Eq,
    Expr,
    Integral,
    Lt,
    Mul,
    Piecewise,
    Pow,
    S,
    Sum,
    Symbol,
    betainc_regularized,
    erf,
    erfc,
    exp,
    factorial,
    log,
    lowergamma,
    piecewise_fold,
    tan,
    uppergamma,
)

from symrisk.algebra.outcome import diverges
from symrisk.algebra.pointwise import value_at
from symrisk.algebra.segments import has_kinks
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.model.atoms import sources_of
from symrisk.model.data import OrderStatistic
from symrisk.model.families import Bernoulli, Family, Piece
from symrisk.model.families.base import CountFamily
from symrisk.model.sets import between, indicator
from symrisk.probability.chances import has_closed_cdf, probability_under
from symrisk.probability.context import Context
from symrisk.probability.facts.moments import known_moment
from symrisk.probability.sampling.order import by_rank, cdf_of
from symrisk.probability.sampling.variables import leaves, with_leaves
from symrisk.probability.single import expect_under, support_facts
from symrisk.probability.single_density import total_over
from symrisk.probability.working import combined, restated
from symrisk.steps import Expectation, Factors, Label, Step, Terms, Text, say

#: More variables than this are not integrated one by one.
_MOST_VARIABLES = 4
#: A law with a moment of this order counts as having all that a textbook statistic needs.
_HIGH_ORDER = 12
_SPECIAL = (betainc_regularized, erf, erfc, lowergamma, uppergamma)


class _Variable(NamedTuple):
    shown: Expr
    x: Symbol
    law: Family


def iterated_mean(statistic: Expr, laws: dict[Expr, Family], context: Context) -> Step:
    """E[statistic], whose leaves are independent with these laws."""
    variables: list[_Variable] = []
    for leaf, law in laws.items():
        kind = {"integer": True} if isinstance(law, CountFamily) else {}
        x = context.fresh("k j l" if law.is_discrete else "x y z w", statistic, *(one.x for one in variables), **kind)
        variables.append(_Variable(leaf, x, law))
    g = with_leaves(statistic, {one.shown: one.x for one in variables})
    _require_defined(statistic, g, variables)
    if step := _value_by_value(statistic, g, variables, context):
        return step
    is_hard = has_kinks(g, variables[0].x) and not all(_is_elementary(one.law, context) for one in variables)
    # A finite sum always has a closed form, so it goes last.
    variables.sort(key=lambda one: one.law.is_discrete and not any(end.is_infinite for end in one.law.ends))
    rotations = [variables[first:] + variables[:first] for first in range(len(variables))]
    for order in rotations if len(variables) <= (2 if is_hard else _MOST_VARIABLES) else ():
        try:
            step = _in_order(g, order, context)
        except NoClosedForm:
            continue
        is_safe = _may_change_order(g, variables, context)
        return restated(step, Expectation(statistic)).but(trusted=step.trusted and is_safe)
    raise NoClosedForm(f"No closed form was found for E[{statistic}]. Use .numeric({{...}}).", _written(g, variables))


def _require_defined(statistic: Expr, g: Expr, variables: list[_Variable]) -> None:
    """One sum at a time would take 0/(0 + y) for 0, also where y is 0."""
    least = {one.x: one.law.ends[0] for one in variables if one.law.is_discrete and not one.law.ends[0].is_infinite}
    if value_at(g, least).has(S.NaN) and not g.has(log):
        raise UndefinedError(
            f"{statistic} is 0/0, or compares such a quotient, for some data that have positive probability. "
            "Say with Piecewise what it is for those data."
        )


def _value_by_value(statistic: Expr, g: Expr, variables: list[_Variable], context: Context) -> Step | None:
    """Of two variables, one is a single trial: its two values are put in, where a letter for them would need cases."""
    trials = [one for one in variables if isinstance(one.law, Bernoulli)]
    if len(variables) != 2 or len(trials) != 1 or not has_kinks(g, trials[0].x):
        return None
    (trial,), (other,) = trials, (one for one in variables if one not in trials)
    terms = []
    for at, mass in ((S.Zero, 1 - trial.law.p), (S.One, trial.law.p)):
        there = piecewise_fold(value_at(g, {trial.x: at}))
        if there.has(S.NaN, S.ComplexInfinity):
            return None
        step = expect_under(other.law, there, other.x, context, other.shown, last_resort=False)
        if diverges(step.value) or step.conditions is not S.true:
            return None
        terms.append((mass, step.but(subject=Expectation(statistic, Eq(trial.shown, at)), brief=False)))
    return Step(
        Expectation(statistic),
        combined(Add(*(mass * step.value for mass, step in terms)), context),
        say("Averaging over the two values of {},", trial.shown),
        (Terms(*(Factors(mass, step.subject) for mass, step in terms)),),
        tuple(step for _, step in terms),
    )


def _one_mass(g: Expr, variable: _Variable, context: Context) -> Step | None:
    """An equation that fixes a count has the probability of that one value."""
    if (
        not isinstance(g, Piecewise)
        or not isinstance(variable.law, CountFamily)
        or g != indicator(event := g.args[0][1])
    ):
        return None
    if not isinstance(event, Eq) or (event.lhs - event.rhs).diff(variable.x) not in (1, -1):
        return None
    return probability_under(variable.law, event, variable.x, context, variable.shown)


def _in_order(g: Expr, order: Sequence[_Variable], context: Context) -> Step:
    steps: list[Step] = []
    for place, (shown, x, law) in enumerate(order):
        outer = order[place + 1 :]
        inside = context.given(*(fact for one in outer for fact in support_facts(one.law, one.x)))
        try:
            step = _one_mass(g, order[place], inside) or expect_under(law, g, x, inside, shown, last_resort=False)
        except UndefinedError:
            if steps:
                raise NoClosedForm("The outer integral does not converge absolutely.") from None
            raise
        if any(step.conditions.has(one.x) for one in outer) or (outer and step.value.has(S.Infinity, -S.Infinity)):
            if len(outer) == 0 or step.value not in (S.Infinity, S.NegativeInfinity) or step.conditions is not S.true:
                raise NoClosedForm("The inner integral converges for only some values of the outer variable.")
            if (
                not inside.domain.given(*support_facts(law, x)).is_nonnegative(g * (1 if step.value > 0 else -1))
                or steps
            ):
                raise NoClosedForm("The inner integral diverges.")
        if outer:
            held = [Eq(one.shown, one.x, evaluate=False) for one in outer]
            lead = say("By independence we may hold {} fixed.", And(*held, evaluate=False)) if not steps else Text()
            step = step.but(reason=lead + say(" " if lead else "") + step.reason, brief=False)
        elif steps:
            step = step.but(reason=say("Then, averaging over {},", shown), brief=False)
        steps, g = [step.but(uses=(*steps, *step.uses))], step.value
    return steps[0]


def _may_change_order(g: Expr, variables: list[_Variable], context: Context) -> bool:
    """Fubini's theorem applies to a function of one sign, and to one of polynomial growth whose moments all exist."""
    inside = context.domain.given(*(fact for one in variables for fact in support_facts(one.law, one.x)))
    if not inside.signs(g) >= {-1, 1}:
        return True
    xs = [one.x for one in variables]
    grows = (part for part in g.atoms(Pow) if not (part.exp.is_number and part.exp > 0))
    if any(part.has(*xs) for part in (*grows, *g.atoms(exp, log, tan))):
        return False
    return all(has_all_moments(one.law) for one in variables)


def _is_elementary(law: Family, context: Context) -> bool:
    """Whether a tail area can be integrated again: powers of Φ or of an incomplete gamma function cannot."""
    x = context.fresh("x y", law)
    return not (law.is_continuous and has_closed_cdf(law, x) and law.cdf_formula(x).has(*_SPECIAL))


def has_all_moments(law: Family) -> bool:
    if not any(end.is_infinite for end in law.ends):
        return True
    return (moment := known_moment(law, _HIGH_ORDER)) is not None and moment.finite_if == S.true


def _written(g: Expr, variables: list[_Variable]) -> Basic:
    total = S.Zero
    for pieces in product(*(one.law.pieces(one.x) for one in variables)):
        term = g * Mul(*(piece.weight for piece in pieces))
        limits: dict[str, list[tuple[Expr, ...]]] = {"interval": [], "integers": [], "point": []}
        for one, piece in zip(variables, pieces, strict=True):
            limits[piece.kind].append((one.x, piece.lower, piece.upper))
        term = term.xreplace({x: point for x, point, _ in limits["point"]})
        term = Integral(term, *limits["interval"]) if limits["interval"] else term
        total += Sum(term, *limits["integers"]) if limits["integers"] else term
    return total


def by_joint_density(statistic: Expr, context: Context) -> Step | None:
    """E[statistic] for a function of two order statistics of one continuous sample."""
    found = leaves(statistic)
    if len(found) != 2 or not all(isinstance(one, OrderStatistic) for one in found) or len(sources_of(statistic)) > 1:
        return None
    sample = found[0].source
    if not (sample.is_iid and sample.family.is_continuous) or (ordered := by_rank(found, context)) is None:
        return None
    (j, k), n, law = (one.rank for one in ordered), sample.size, sample.family
    u = context.fresh("u x s", statistic)
    v = context.fresh("v y t", statistic, u)
    if len(law.pieces(u)) > 1 or not _is_elementary(law, context):
        return None
    requires = context.tidy_condition(k > j)
    context, cdf, (lower, upper) = context.given(requires), cdf_of(law, context), law.ends
    ways = context.tidy(factorial(n) / (factorial(j - 1) * factorial(k - j - 1) * factorial(n - k)))
    gaps = (cdf.at(u), cdf.at(v) - cdf.at(u), 1 - cdf.at(v))
    spread = Mul(*(context.tidy(gap) ** count for gap, count in zip(gaps, (j - 1, k - j - 1, n - k), strict=True)))
    density = ways * spread * law.formula(u) * law.formula(v)
    reason = say("For {} the joint density of {} and {} is", Lt(u, v), *ordered)
    joint = Step(Label("f(#1, #2)", u, v), density, reason, requires=requires, trusted=cdf.trusted)
    g = with_leaves(statistic, dict(zip(ordered, (u, v), strict=True)))
    reached = Integral(g * density, (u, lower, v), (v, lower, upper))
    inside = context.given(between(v, lower, upper, True, True))
    try:
        inner = total_over([Piece("interval", lower, v, density)], g, u, Label("h(#1)", v), inside)
        if inner.conditions.has(v) or inner.value.has(S.Infinity, S.NegativeInfinity):
            raise NoClosedForm("The inner integral converges for only some values of the outer variable.")
        outer = total_over([Piece("interval", lower, upper, S.One)], inner.value, v, Expectation(statistic), context)
    except (NoClosedForm, UndefinedError):
        raise NoClosedForm(f"No closed form was found for E[{statistic}]. Use .numeric({{...}}).", reached) from None
    is_safe = _may_change_order(g, [_Variable(one, x, law) for one, x in zip(ordered, (u, v), strict=True)], context)
    inner = inner.but(reason=say("Integrating over {} first,", u), uses=(joint,))
    return outer.but(reason=say("Then, over {},", v), uses=(inner,), trusted=outer.trusted and is_safe)
