"""Finds that a variable has dropped out of a rewritten statistic, or that it has become a factor."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from sympy import Abs, Add, Basic, Dummy, Expr, Max, Min, Mul, S, exp, expand_mul, log, sign
from sympy.core.relational import Relational

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.powers import merge_powers, split_logs
from symrisk.model.families import Family
from symrisk.probability.context import Context
from symrisk.probability.sampling.variables import is_draw, law_of_draw, leaves, with_leaves
from symrisk.probability.single import support_facts


def simplified(expr: Basic, laws: Mapping[Expr, Family], context: Context) -> Basic:
    """``expr`` without the leaves that cancel; as it was written if none does."""
    if len(leaves(expr)) < 2:
        return expr
    plain = factored(expr, laws, context)
    if len(leaves(plain)) == len(leaves(expr)):
        return expr
    return with_signs(
        plain, laws, context, lambda signed, domain: _tidy_parts(signed, Context(context.problem, domain))
    )


def collected(expr: Basic, context: Context) -> Basic:
    """A linear combination in which a leaf occurs twice, with each leaf once."""
    names = {leaf: Dummy() for leaf in leaves(expr)}
    rest, terms = with_leaves(expr, names), []
    if not isinstance(expr, Expr) or all(rest.count(name) == 1 for name in names.values()):
        return expr
    for leaf, name in names.items():
        if (line := linear_parts(rest, name)) is None or line[0].has(*names.values()):
            return expr
        terms.append(context.tidy(line[0]) * leaf)
        rest = line[1]
    return Add(*terms, context.tidy(rest))


def factored(expr: Basic, laws: Mapping[Expr, Family], context: Context) -> Basic:
    """``expr`` with sums factored, logarithms split, and positive factors taken out of roots and comparisons."""
    return with_signs(expr, laws, context, _factored)


def with_signs(
    expr: Basic, laws: Mapping[Expr, Family], context: Context, change: Callable[[Basic, Domain], Basic]
) -> Basic:
    """Apply ``change`` to ``expr`` in plain symbols that are known to lie in the supports of its leaves."""
    names: dict[Expr, Expr] = {}
    facts: list[Basic] = []
    for leaf in leaves(expr):
        law = law_of_draw(leaf) if is_draw(leaf) else laws.get(leaf)
        is_positive = law is not None and law.is_continuous and context.domain.is_nonnegative(law.ends[0])
        names[leaf] = Dummy("leaf", positive=True) if is_positive else Dummy("leaf", real=True)
        facts += support_facts(law, names[leaf]) if law is not None else ()
    changed = change(with_leaves(expr, names), context.domain.given(*facts))
    return changed.xreplace({name: leaf for leaf, name in names.items()})


def _tidy_parts(expr: Basic, context: Context) -> Basic:
    if isinstance(expr, Expr) or not expr.args:
        return context.tidy(expr)
    return expr.func(*(_tidy_parts(arg, context) for arg in expr.args))


def _factored(expr: Basic, domain: Domain) -> Basic:
    if not expr.args or not expr.has(Dummy):
        return expr
    if isinstance(expr, Relational):
        return _without_signed_factors(expr, domain)
    expr = expr.func(*(_factored(arg, domain) for arg in expr.args))
    if isinstance(expr, log):
        return expand_mul(split_logs(expr, domain))
    if isinstance(expr, exp):
        return exp(expand_mul(expr.args[0]))
    if isinstance(expr, Abs | sign):
        return Mul(*map(expr.func, Mul.make_args(expr.args[0])))
    if isinstance(expr, Max | Min):
        shared = set.intersection(*(set(Mul.make_args(arg)) for arg in expr.args))
        common = Mul(*(factor for factor in shared if factor.is_positive))
        return common * expr.func(*(arg / common for arg in expr.args))
    if expr.is_Pow and not expr.exp.is_Integer and expr.base.is_Mul:
        return merge_powers(expr, domain)
    return cancelled(expr) if expr.is_Add or expr.is_Mul else expr


def _without_signed_factors(relation: Relational, domain: Domain) -> Basic:
    sides = [_factored(side, domain) for side in relation.args]
    constant, factors = factors_of(sides[0] - sides[1])
    kept = [constant]
    for factor, power in factors.items():
        signs = domain.signs(factor)
        kept.append(S(min(signs)) ** power if len(signs) == 1 else factor**power)
    left = Mul(*kept)
    if left.atoms(Dummy) == Add(*sides, evaluate=False).atoms(Dummy):
        return relation.func(*sides)
    fixed, moving = expand_mul(left).as_independent(*left.atoms(Dummy), as_Add=True)
    return relation.func(moving, -fixed)
