"""Takes a statistic apart into terms and factors, with its data kept whole."""

from __future__ import annotations

from collections import defaultdict

from sympy import Add, Dummy, Expr, Mul, S, exp, expand, log

from symrisk.model.atoms import has_data, substitute
from symrisk.probability.context import Context
from symrisk.probability.sampling.cancelling import factored
from symrisk.probability.sampling.variables import (
    independent_groups,
    leaves,
)
from symrisk.steps import Factors

#: A statistic of a higher degree than this is not multiplied out.
_HIGHEST_POWER = 12


def constant_and_random(expr: Expr, kind: type[Add] | type[Mul]) -> tuple[Expr, Expr]:
    """The terms, or the factors, without data and those with."""
    parts = kind.make_args(expr)
    return kind(*(part for part in parts if not has_data(part))), kind(*filter(has_data, parts))


def terms_of(expr: Expr) -> list[Expr]:
    """The terms of ``expr``, with constant factors multiplied in."""
    factor, random = constant_and_random(expr, Mul)
    return [factor * part for term in random.args for part in terms_of(term)] if random.is_Add else [expr]


def multiplied_out(statistic: Expr, context: Context) -> list[Expr]:
    """The terms of ``statistic`` once its products of sums are multiplied out, and its logarithms split."""
    logs = {part: factored(part, {}, context) for part in statistic.atoms(log) if len(leaves(part)) > 1}
    names: dict[Expr, Dummy] = {}

    def masked(part: Expr) -> Expr:
        is_power = part.is_Pow and part.exp.is_Integer and 0 < part.exp <= _HIGHEST_POWER
        if has_data(part) and (part.is_Add or part.is_Mul or is_power):
            return part.func(*map(masked, part.args))
        return part if part.is_Number else names.setdefault(part, Dummy())

    expanded = expand(masked(substitute(statistic, logs))).xreplace({name: part for part, name in names.items()})
    weights: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for term in Add.make_args(expanded):
        factor, random = constant_and_random(term, Mul)
        weights[random] += factor
    return [
        Mul(weight, random, evaluate=not random.is_Add)
        for random, total in weights.items()
        if (weight := context.tidy(total)) != 0
    ]


def with_split_exponentials(product: Expr) -> Expr:
    """``product`` with the exponential of a sum of independent terms as a product."""
    factors = []
    for factor in Mul.make_args(product):
        terms = terms_of(factor.args[0]) if isinstance(factor, exp) else []
        factors += [exp(Add(*group)) for group in independent_groups(terms)] or [factor]
    return Mul(*factors, evaluate=False) if len(factors) > 1 else factors[0]


def times(factor: Expr, part: Expr) -> Expr:
    return (
        factor * part
        if factor in (1, -1)
        else -Factors(-factor, part)
        if factor.could_extract_minus_sign()
        else Factors(factor, part)
    )
