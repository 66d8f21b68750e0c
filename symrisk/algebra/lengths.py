"""How long a formula looks, by which the best of its equal forms is chosen."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp
from sympy import Basic, Expr, Mul

from symrisk.algebra.factoring import generators


@lru_cache(maxsize=8192)
def length(expr: Basic) -> float:
    """Roughly how much ink ``expr`` takes."""
    if expr.is_Rational:
        return (len(str(abs(expr.p))) + (len(str(expr.q)) if expr.q > 1 else 0) + 1) / 2
    if expr.is_Mul:
        roots = [factor for factor in expr.args if is_root_of_symbol(factor) and factor.exp > 0]
        awkward = sum(factor.is_Add and (_holds_fractions(factor) or factor.has(*roots)) for factor in expr.args)
        ink = sum(0.4 if factor == -1 else length(factor) for factor in expr.args)
        return ink + 3 * awkward + 1.5 * (_cancels_in_one_term(expr) or _grows_and_decays(expr))
    if expr.is_Add:
        return sum(map(length, expr.args)) + 0.8 * (len(expr.args) - 1)
    if expr.is_Pow:
        return length(expr.base) + (0.1 if expr.exp == -1 else 0.5 if expr.exp.is_Rational else length(expr.exp))
    if isinstance(expr, sp.Sum | sp.Indexed) or not expr.args:
        return 1
    return 1 + sum(map(length, expr.args))


def _holds_fractions(factor: Expr) -> bool:
    if any(not term.as_coeff_Mul(rational=True)[0].is_Integer for term in factor.args):
        return True
    below = [part.base for term in factor.args for part in Mul.make_args(term) if _is_reciprocal(part)]
    return len(set(below)) < len(below)


def _is_reciprocal(part: Expr) -> bool:
    return is_root_of_symbol(part) and part.exp.is_negative


def _grows_and_decays(product: Expr) -> bool:
    """(eˣ − 1)e⁻²ˣ does, and reads better as e⁻ˣ(1 − e⁻ˣ)."""
    decays = any(isinstance(part, sp.exp) and part.args[0].could_extract_minus_sign() for part in product.args)
    inner = (part for factor in product.args if factor.is_Add for part in generators(factor))
    return decays and any(isinstance(part, sp.exp) and not part.args[0].could_extract_minus_sign() for part in inner)


def _cancels_in_one_term(product: Expr) -> bool:
    """(nk + 1)/k does, and reads better as n + 1/k."""
    if len(product.args) != 2 or not _is_reciprocal(below := product.args[0]) or not (top := product.args[1]).is_Add:
        return False
    return len(top.args) == 2 and any(1 / below in term.as_coeff_Mul()[1].args for term in top.args if term.is_Mul)


def is_root_of_symbol(part: Expr) -> bool:
    return part.is_Pow and part.exp.is_Rational and part.base.is_Symbol
