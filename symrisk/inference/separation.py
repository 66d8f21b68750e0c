"""Separates what varies from draw to draw from what depends on the parameters."""

from __future__ import annotations

from collections.abc import Collection

from sympy import Add, Basic, Expr, Mul, S, exp, log

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.powers import positive_factors, split_logs

#: A sum raised to more than this is kept whole.
_HIGHEST_POWER = 12


def depends(expr: Basic, symbols: Collection[Basic]) -> bool:
    return not expr.free_symbols.isdisjoint(symbols)


def as_powers(density: Expr, domain: Domain) -> list[tuple[Expr, Expr]]:
    """A positive formula as a product of powers with positive bases."""
    exponents: dict[Expr, Expr] = {}
    unsigned = S.One
    for factor in Mul.make_args(density):
        for base, exponent in _split_if_it_factors(factor, domain):
            if base.is_Pow and not base.exp.is_number:  # a density is real, so this base is positive too
                base, exponent = base.base, base.exp * exponent
            elif not domain.is_positive(base):
                unsigned *= base**exponent
                continue
            exponents[base] = exponents.get(base, S.Zero) + exponent
    return [(base, exponent) for base, exponent in (*exponents.items(), (unsigned, S.One)) if base != 1]


def separated(
    expr: Expr, varying: Collection[Basic], parameters: Collection[Basic], domain: Domain
) -> dict[Expr, Expr]:
    """``{g: c}`` with ``expr`` = Σ c·g, where no c depends on ``varying`` and g is free of parameters if it can be.

    A part with no parameter in it, such as (x − μ₀)², is not multiplied out.
    """

    def split(part: Expr) -> dict[Expr, Expr]:
        check_deadline()
        if not depends(part, varying):
            return {S.One: part}
        if part.is_Add:
            return _added(*map(split, part.args))
        if part.is_Mul:
            return _multiplied(*map(split, part.args))
        if isinstance(part, log) and (parts := split_logs(part, domain)) != part and not parts.has(part):
            return split(parts)
        if not depends(part, parameters):
            return {part: S.One}
        if part.is_Pow and part.exp.is_Integer and 0 < part.exp <= _HIGHEST_POWER:
            return _multiplied(*[split(part.base)] * int(part.exp))
        if part.is_Pow or isinstance(part, exp):
            return split_power(part)
        return {part: S.One}

    def split_power(power: Expr) -> dict[Expr, Expr]:
        each = []
        for base, exponent in positive_factors(power, domain):
            if depends(exponent, varying) and domain.is_positive(base):
                each += [base ** (coefficient * term) for term, coefficient in split(exponent).items()]
            else:
                each.append(base**exponent)
        fixed = [factor for factor in each if not depends(factor, varying)]
        return {Mul(*(factor for factor in each if depends(factor, varying))): Mul(*fixed)}

    return {term: coefficient for term, coefficient in split(expr).items() if coefficient != 0}


def _split_if_it_factors(factor: Expr, domain: Domain) -> list[tuple[Expr, Expr]]:
    """A sum that does not factor, such as 1 + (x − μ)², stays as it was written."""
    parts, (base, exponent) = positive_factors(factor, domain), factor.as_base_exp()
    is_whole = base.is_Add and len(parts) == 1 and parts[0][1] == exponent and domain.is_positive(base)
    return [(base, exponent)] if is_whole else parts


def _added(*sums: dict[Expr, Expr]) -> dict[Expr, Expr]:
    found: dict[Expr, list[Expr]] = {}
    for terms in sums:
        for term, coefficient in terms.items():
            found.setdefault(term, []).append(coefficient)
    return {term: Add(*coefficients) for term, coefficients in found.items()}


def _multiplied(first: dict[Expr, Expr], *others: dict[Expr, Expr]) -> dict[Expr, Expr]:
    for other in others:
        first = _added(*({g * h: c * d} for g, c in first.items() for h, d in other.items()))
    return first
