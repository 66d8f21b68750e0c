"""Chooses among finitely many actions or values, and writes the choice as a cut-off on the data where it is one."""

from __future__ import annotations

from collections.abc import Mapping

from sympy import Add, And, Expr, Mul, Piecewise, S, Symbol, expand_mul, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.lengths import length
from symrisk.algebra.monotony import is_smooth
from symrisk.algebra.powers import positive_factors, split_logs
from symrisk.algebra.solving import zeros
from symrisk.inference.bayes.updating import Posterior
from symrisk.probability.context import Context
from symrisk.steps import Step, say


def best_of(scores: Mapping[Expr, Expr], context: Context, posterior: Posterior, outline: Step) -> Step:
    """``outline`` with the choice of greatest score as its value. Of two that tie, the earlier is taken."""
    choices, branches, needed = list(scores)[::-1], [], []
    for place, choice in enumerate(choices[:-1]):
        wins = [_exceeds(scores[choice], scores[other], context, posterior) for other in choices[place + 1 :]]
        branches.append(
            (choice, context.tidy_condition(And(*(when for when, _ in wins))) if len(wins) > 1 else wins[0][0])
        )
        needed += [requires for _, requires in wins]
    return outline.but(
        value=Piecewise(*branches, (choices[-1], True)),
        remark=say("At a tie the rule is not unique: either choice will do.") if branches else say(""),
        requires=context.tidy_condition(And(*needed)),
    )


def _exceeds(first: Expr, second: Expr, context: Context, posterior: Posterior) -> tuple[Boolean, Boolean]:
    """The condition that ``first`` > ``second``, and what its form requires."""
    if (decided := context.domain.decide(first > second)) is not None:
        return S(decided), S.true
    terms = Add.make_args(first - second)
    gain = Add(*(term for term in terms if not term.could_extract_minus_sign()))
    cost = gain - (first - second)
    statistics = (first - second).free_symbols & posterior.summary.symbols
    if len(statistics) == 1:
        (z,) = statistics
        if found := _by_logarithms(gain, cost, z, context) or _by_monotony(gain - cost, z, context):
            return found
    return gain > cost, S.true


def _by_logarithms(gain: Expr, cost: Expr, z: Symbol, context: Context) -> tuple[Boolean, Boolean] | None:
    """Two products of powers compare as their logarithms do, and those are often linear in the statistic."""
    inside = _off_the_edges(gain * cost, z, context)
    if gain.is_Add or cost.is_Add or not (inside.is_positive(gain) and inside.is_positive(cost)):
        return None
    gap = (split_logs(log(gain, evaluate=False), inside) - split_logs(log(cost, evaluate=False), inside)).expand(
        log=False
    )
    line = linear_parts(gap, z)
    if line is None or line[0] == 0:
        return None
    slope, rest = (_joined_logs(part, context) for part in line)
    bases = [base for side in (gain, cost) for base, _ in positive_factors(side, inside)]
    requires = And(*(base > 0 for base in bases if not context.domain.is_positive(base)))
    if (signs := inside.signs(slope)) not in ({1}, {-1}):
        return slope * z > -rest, requires
    top, bottom = (_joined_logs(-line[1], context), slope) if signs == {1} else (rest, _joined_logs(-line[0], context))
    termwise = Add(*(term / bottom for term in Add.make_args(top)))
    cutoff = min(termwise, top / bottom, key=length)
    return (z > cutoff if signs == {1} else z < cutoff), requires


def _off_the_edges(product: Expr, z: Symbol, context: Context) -> Domain:
    """The facts, less the values of a weight or a cost at which it vanishes."""
    factors = [factor.as_base_exp()[0] for factor in Mul.make_args(product)]
    edges = [base for base in factors if z not in base.free_symbols and context.domain.signs(base) == {0, 1}]
    return context.domain.given(*(base > 0 for base in edges))


def _joined_logs(expr: Expr, context: Context) -> Expr:
    """log a − log b as log(a/b), separately for each multiplier."""
    products: dict[Expr, Expr] = {}
    rest = S.Zero
    for term in Add.make_args(expand_mul(expr)):
        multiple, body = term.as_coeff_Mul()
        logs = [factor for factor in Mul.make_args(body) if isinstance(factor, log)]
        if len(logs) == 1 and multiple.is_Integer:
            products[body / logs[0]] = products.get(body / logs[0], S.One) * logs[0].args[0] ** multiple
        else:
            rest += term
    return context.tidy(rest) + Add(*(multiplier * log(product) for multiplier, product in products.items()))


def _by_monotony(gap: Expr, z: Symbol, context: Context) -> tuple[Boolean, Boolean] | None:
    t = context.fresh("t", gap)
    domain, gap = Domain(fact.xreplace({z: t}) for fact in context.domain.facts), gap.xreplace({z: t})
    domain = domain.given(t > 0 if z.is_positive else t >= 0 if z.is_nonnegative else S.true)
    if not is_smooth(gap, t, domain) or (signs := domain.signs(context.tidy(gap.diff(t)))) not in ({1}, {-1}):
        return None
    found = zeros(gap, t, domain) or []
    if len(found) != 1 or not domain.proves(found[0].exists):
        return None
    cutoff = context.tidy(found[0].value)
    if not domain.proves(And(*(fact.xreplace({t: cutoff}) for fact in domain.facts if t in fact.free_symbols))):
        return None
    return (z > cutoff if signs == {1} else z < cutoff), S.true
