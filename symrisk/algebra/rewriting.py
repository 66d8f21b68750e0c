"""Replacing, comparing and differentiating as sympy does, less its costly search for assumptions in the plain cases."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from sympy import (
    Add,
    Basic,
    Expr,
    Float,
    Ge,
    Gt,
    Integer,
    Le,
    Lt,
    MatrixBase,
    Mul,
    Pow,
    S,
    Symbol,
    exp,
    log,
    preorder_traversal,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import declared_bounds, line_signs

_SIGNS_OF = {Gt: {1}, Ge: {0, 1}, Lt: {-1}, Le: {-1, 0}}


def rewritten(expr: Basic, change: Callable[[Basic], Any]) -> Basic:
    """``expr`` with each outermost part for which ``change`` is not ``None`` replaced. The rest is not rebuilt."""
    if isinstance(expr, MatrixBase):
        return expr.applyfunc(lambda entry: rewritten(entry, change))

    def visit(part: Any) -> Any:
        if (new := change(part)) is not None:
            return part if type(new) is type(part) and new == part and new.args == part.args else new
        if not (old := getattr(part, "args", ())):
            return part
        args = list(map(visit, old))
        if all(map(lambda a, b: a is b, args, old)):
            return part
        return _rebuilt(part, args)

    return visit(expr)


def _rebuilt(part: Basic, args: list[Any]) -> Basic:
    """``part.func(*args)``."""
    kind: Any = type(part)
    if kind in _SIGNS_OF:
        return compared(kind, *args)
    if kind is Pow and args[1] == 2 and isinstance(args[0], Expr) and isinstance(args[1], Integer):
        return square_of(args[0])
    return exp_of(args[0]) if kind is exp and isinstance(args[0], Expr) else part.func(*args)


def replaced(expr: Basic, values: Mapping[Basic, Any]) -> Basic:
    """As ``xreplace``, but an atom is replaced whole or not at all."""
    return rewritten(expr, values.get) if values else expr


@lru_cache(maxsize=4096, typed=True)
def compared(kind: type[Boolean], left: Any, right: Any) -> Boolean:
    """``kind(left, right)``, for a relation such as ``Gt``."""
    left, right = (S(side) if isinstance(side, int) else side for side in (left, right))
    if (
        kind in _SIGNS_OF
        and isinstance(left, Expr)
        and isinstance(right, Expr)
        and left.is_Rational != right.is_Rational
    ):
        line, number, wanted = (left, right, _SIGNS_OF[kind])
        if left.is_Rational:
            line, number, wanted = right, left, {-sign for sign in wanted}
        intercept, rest = line.as_coeff_Add(rational=True)
        slope, symbol = rest.as_coeff_Mul(rational=True)
        if isinstance(symbol, Symbol) and _has_plain_assumptions(symbol):
            possible = line_signs(slope, intercept - number, declared_bounds(symbol), integer=False)
            decided = possible <= wanted or not possible & wanted
            return S(possible <= wanted) if decided else kind(left, right, evaluate=False)
    return kind(left, right)


def exp_of(exponent: Expr) -> Expr:
    """``exp(exponent)``. sympy has something to evaluate only in a number, a logarithm or a multiple of i."""
    is_plain = not exponent.is_number and all(
        part.is_Symbol or part.is_Rational or part.is_Add or part.is_Mul or part.is_Pow
        for part in preorder_traversal(exponent)
    )
    return exp(exponent, evaluate=not is_plain)


def square_of(expr: Expr) -> Expr:
    """``expr**2``. Of a sum of two terms, sympy would ask whether one is infinite."""
    is_plain = (
        expr.is_Add
        and not expr.is_Matrix
        and not expr.is_number
        and not expr.has(S.Infinity, S.NegativeInfinity, S.ComplexInfinity, Float)
    )
    return Pow(expr, 2, evaluate=False) if is_plain else expr**2


def derivative(expr: Expr, *variables: Expr) -> Expr:
    """``expr`` differentiated by each of ``variables`` in turn."""
    for x in variables:
        expr = _derivative(expr, x) if isinstance(x, Symbol) and not expr.is_Matrix else expr.diff(x)
    return expr


@lru_cache(maxsize=2048)
def _derivative(expr: Expr, x: Symbol) -> Expr:
    if expr.is_Symbol and not expr.args:
        return S.One if expr == x else S.Zero
    if expr.is_Number:
        return S.Zero
    if expr.is_Matrix or not expr.is_commutative:
        return expr.diff(x)
    if expr.is_Add:
        return Add(*(_derivative(term, x) for term in expr.args))
    if expr.is_Mul:
        slopes = ((at, _derivative(factor, x)) for at, factor in enumerate(expr.args))
        return Add(*(Mul(*expr.args[:at], slope, *expr.args[at + 1 :]) for at, slope in slopes if slope is not S.Zero))
    if expr.is_Pow:
        of_base, of_exponent = (_derivative(arg, x) for arg in expr.args)
        by_base = S.Zero if of_base is S.Zero else of_base * expr.exp / expr.base
        rate = by_base if of_exponent is S.Zero else of_exponent * log(expr.base) + by_base
        return S.Zero if rate is S.Zero else expr * rate
    if type(expr) in (exp, log):
        inner = _derivative(expr.args[0], x)
        return S.Zero if inner is S.Zero else inner * (expr if type(expr) is exp else 1 / expr.args[0])
    return expr.diff(x) if x in expr.free_symbols else S.Zero


def _has_plain_assumptions(symbol: Symbol) -> bool:
    """Whether its sign and being an integer are all that bounds it."""
    declared = symbol.assumptions0
    has_more = any(map(declared.get, ("even", "odd", "prime", "composite")))
    return declared == {"commutative": True} or (declared.get("real") is True and not has_more)
