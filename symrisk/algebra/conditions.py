"""Writes a condition in its shortest form on a domain: n ≥ 2 for n − 1 > 0, and nothing for what is implied."""

from __future__ import annotations

from sympy import Abs, Add, And, Expr, Ge, Le, Mul, Ne, Or, Rel, S, default_sort_key, exp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanFunction

from symrisk.algebra.bounds import least_integer, linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.rewriting import compared

_MIRROR = {">": "<", ">=": "<=", "<": ">", "<=": ">=", "==": "==", "!=": "!="}


def tidy_condition(condition: Boolean, domain: Domain) -> Boolean:
    """An equivalent condition, free of denominators of known sign and of parts that the others imply."""
    condition = S(condition)
    if (decided := domain.decide(condition)) is not None:
        return S(decided)
    if isinstance(condition, Relational):
        return _tidy_relation(condition, domain)
    if isinstance(condition, And | Or):
        parts = sorted({tidy_condition(part, domain) for part in condition.args}, key=default_sort_key)
        for part in list(parts):
            others = [other for other in parts if other != part]
            if isinstance(condition, And):
                redundant = domain.given(*others).decide(part) is True
            else:
                redundant = domain.given(*(~other for other in others)).decide(part) is False
            if others and redundant:
                parts.remove(part)
        if isinstance(condition, And) and any(isinstance(part, Ne) for part in parts):  # n ≥ 2 and n ≠ 2
            edges = [part for part in parts if not isinstance(part, Ne)]
            sharper = [_tidy_relation(part, domain.given(*edges)) for part in parts if isinstance(part, Ne)]
            if not all(isinstance(part, Ne) for part in sharper):
                return tidy_condition(And(*edges, *sharper), domain)
        return condition.func(*parts)
    if isinstance(condition, BooleanFunction) and (plain := condition.to_nnf(simplify=False)) != condition:
        return tidy_condition(plain, domain)
    return condition


def _tidy_relation(relation: Relational, domain: Domain) -> Boolean:
    if not all(isinstance(side, Expr) and side.is_finite is not False for side in relation.args):
        return relation
    constant, factors = factors_of(relation.lhs - relation.rhs)
    flip, kept = bool(constant < 0), []
    for factor, power in factors.items():
        signs = domain.signs(factor) - ({0} if power < 0 else set())
        if len(signs) == 1 and 0 not in signs:
            flip ^= bool(power % 2) and -1 in signs
        else:
            kept.append(factor ** (2 - power % 2))
    size, operator = Mul(*kept), _MIRROR[relation.rel_op] if flip else relation.rel_op
    if size.is_Add and len(size.args) == 2:
        for high, low in (size.args, size.args[::-1]):
            if isinstance(high, exp) and isinstance(-low, exp):
                return tidy_condition(Rel(high.args[0] - (-low).args[0], 0, operator), domain)
    if (isinstance(size, Abs) or (size.is_Pow and size.exp == 2)) and operator in (">", "<=", "==", "!="):
        size, operator = size.args[0], "!=" if operator in (">", "!=") else "=="
    if len(size.free_symbols) == 1:
        (symbol,) = size.free_symbols
        if (line := linear_parts(size, symbol)) and (line[0].is_positive or line[0].is_negative):
            root, bounds = -line[1] / line[0], domain.numeric_bounds(symbol)
            if operator == "!=" and root in (bounds.lower, bounds.upper):
                return _threshold(symbol, ">" if root == bounds.lower else "<", root)
            return _threshold(symbol, operator if line[0] > 0 else _MIRROR[operator], root)
    terms = Add.make_args(size)
    left = Add(*(term for term in terms if not term.could_extract_minus_sign() and not term.is_number))
    return Rel(left, left - size, operator) if left != 0 else Rel(size, 0, operator)


def _threshold(symbol: Expr, operator: str, value: Expr) -> Boolean:
    if symbol.is_integer and operator in (">", ">="):
        return compared(Ge, symbol, least_integer(value, strict=operator == ">"))
    if symbol.is_integer and operator in ("<", "<="):
        return compared(Le, symbol, -least_integer(-value, strict=operator == "<"))
    return compared(Rel.ValidRelationOperator[operator], symbol, value)
