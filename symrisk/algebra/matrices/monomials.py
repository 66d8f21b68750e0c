"""Reads an expression as a polynomial in chosen parts, leaving its coefficients as they are written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from sympy import Add, Basic, Expr, S, default_sort_key

from symrisk.algebra.deadline import check_deadline

#: The variables of a term, each as often as its power.
Monomial = tuple[Expr, ...]
Polynomial = dict[Monomial, Expr]


def monomials(expr: Expr, is_variable: Callable[[Basic], bool], degree: int) -> Polynomial | None:
    """The coefficient of each monomial, or ``None`` if ``expr`` is no polynomial of at most this degree."""
    if is_variable(expr):
        return {(expr,): S.One}
    if not mentions(expr, is_variable):
        return {(): expr}
    is_power = expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= degree
    if not (expr.is_Add or expr.is_Mul or is_power):
        return None
    parts = []
    for arg in [expr.base] if is_power else expr.args:
        if (part := monomials(arg, is_variable, degree)) is None:
            return None
        parts += [part] * (int(expr.exp) if is_power else 1)
    if expr.is_Add:
        return _collected([term for part in parts for term in part.items()])
    if sum(max(map(len, part), default=0) for part in parts) > degree:
        return None
    product = parts[0]
    for part in parts[1:]:
        check_deadline()
        product = _collected([(_merged(m, n), a * b) for m, a in product.items() for n, b in part.items()])
    return product


def mentions(expr: Basic, is_variable: Callable[[Basic], bool]) -> bool:
    return is_variable(expr) or any(mentions(arg, is_variable) for arg in expr.args)


def _merged(first: Monomial, second: Monomial) -> Monomial:
    return tuple(sorted(first + second, key=default_sort_key)) if first and second else first + second


def _collected(terms: list[tuple[Monomial, Expr]]) -> Polynomial:
    groups = defaultdict(list)
    for monomial, coefficient in terms:
        groups[monomial].append(coefficient)
    return {monomial: total for monomial, parts in groups.items() if (total := Add(*parts)) != 0}
