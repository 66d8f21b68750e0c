"""Reads what the user passes in as exact sympy objects. Text is never evaluated."""

from __future__ import annotations

import math
import numbers
from decimal import Decimal
from typing import Any

from sympy import (
    ITE,
    Atom,
    Basic,
    Contains,
    Expr,
    Float,
    ImmutableMatrix,
    Indexed,
    MatrixBase,
    Product,
    Rational,
    S,
    Set,
    Sum,
    Symbol,
    SympifyError,
    lowergamma,
    sympify,
    uppergamma,
)
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom, BooleanFunction

from symrisk.algebra.long_numbers import MOST_DIGITS, digits
from symrisk.algebra.tails import LARGEST_SHAPE
from symrisk.errors import ModelError
from symrisk.model.sets import membership

_USUAL = (Atom, Relational, BooleanFunction, BooleanAtom)


def as_sympy(value: Any, role: str) -> Basic:
    """``value`` as a sympy object, with each float read as the decimal that was typed."""
    if isinstance(value, str | bytes):
        raise ModelError(
            f"{role[0].upper()}{role[1:]} is the text {value[:60]!r}, and text is never evaluated. "
            "Write it as a sympy expression, with symbols from sympy.symbols()."
        )
    if isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) > MOST_DIGITS:
        raise _too_long(role)
    if isinstance(value, Decimal) or (
        isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational | Basic)
    ):
        value = Rational(str(value)) if math.isfinite(value) else S(float(value))
    if isinstance(value, MatrixBase):
        value = ImmutableMatrix(value)
    try:
        converted = sympify(value, strict=True)
    except SympifyError:
        converted = None
    if not isinstance(converted, Basic):
        raise ModelError(
            f"{role[0].upper()}{role[1:]} must be a sympy expression or a number, not a {type(value).__name__}."
        )
    atoms = converted.atoms(Atom, Boolean)
    if unusual := [part for part in atoms if isinstance(part, ITE) or not isinstance(part, _USUAL)]:
        converted = converted.xreplace({part: _as_inequalities(part, role) for part in sorted(unusual, key=str)})
    if S.NaN in atoms or S.ComplexInfinity in atoms:
        raise ModelError(
            f"{role[0].upper()}{role[1:]} is not a number ({converted}). Look for a division by zero in it."
        )
    if any(atom.is_Rational and digits(atom) > MOST_DIGITS for atom in atoms):
        raise _too_long(role)
    # A float such as 2⁻¹⁰⁰⁰⁰⁰⁰, which ``evaluate`` may have returned, has no fraction that could be written out.
    floats = [atom for atom in atoms if isinstance(atom, Float) and abs(sum(atom._mpf_[2:])) < 3 * MOST_DIGITS]
    if not floats:
        return converted
    # Nor could an incomplete gamma function of a huge shape, which sympy would expand at a whole number.
    shapes = {part.args[0] for part in converted.atoms(lowergamma, uppergamma)}
    exact = {number: Rational(str(number)) for number in floats if number not in shapes or number <= LARGEST_SHAPE}
    return converted.xreplace(exact)


def _as_inequalities(condition: Boolean, role: str) -> Boolean:
    if isinstance(condition, Contains):
        return membership(*condition.args)
    if not isinstance(condition, ITE):
        raise ModelError(f"The condition {condition} in {role} is not understood. Write inequalities, as in x > 0.")
    summed = {index for total in condition.atoms(Sum, Product) for index in total.variables}
    if any(draw.has(*summed) and draw in condition.args[0].free_symbols for draw in condition.atoms(Indexed)):
        raise ModelError(
            f"sympy has garbled {role}: it pulls a Piecewise out of a sum that stands in another's condition. "
            "Count with Heaviside(x, 0) in place of the inner Piecewise, or give the event itself."
        )
    return condition


def _too_long(role: str) -> ModelError:
    return ModelError(
        f"{role[0].upper()}{role[1:]} has a number of more than {MOST_DIGITS} digits. Use a symbol in its place."
    )


def as_expression(value: Any, role: str) -> Expr:
    converted = as_sympy(value, role)
    if isinstance(converted, Boolean) and not isinstance(converted, Expr):
        raise ModelError(
            f"{role[0].upper()}{role[1:]} is a condition ({converted}), where a number is needed. "
            "For its indicator, write Piecewise((1, condition), (0, True))."
        )
    if not isinstance(converted, Expr):
        raise ModelError(f"{role[0].upper()}{role[1:]} must be an expression, not {converted}.")
    return converted


def as_condition(value: Any, role: str) -> Boolean:
    if isinstance(value, bool):
        raise ModelError(
            f"{role[0].upper()}{role[1:]} is Python's {value}: == and != compare how two expressions are written. "
            "Write Eq(a, b) or Ne(a, b), and join conditions with And and Or."
        )
    converted = as_sympy(value, role)
    if not isinstance(converted, Boolean) or isinstance(converted, Symbol):
        raise ModelError(f"{role[0].upper()}{role[1:]} must be a condition such as x > 0, not {converted}.")
    return converted


def as_symbol(value: Any, role: str) -> Symbol:
    converted = as_sympy(value, role)
    if not isinstance(converted, Symbol):
        raise ModelError(f"{role[0].upper()}{role[1:]} must be a symbol, not {converted}.")
    return converted


def as_set(value: Any, role: str) -> Set:
    converted = as_sympy(value, role) if not isinstance(value, tuple | list) else None
    if not isinstance(converted, Set):
        raise ModelError(f"{role[0].upper()}{role[1:]} must be a sympy set such as Interval(0, 1), not {value}.")
    return converted


def as_seconds(timeout: Any) -> float:
    if not isinstance(timeout, numbers.Real) or not float(timeout) > 0:
        raise ModelError(f"timeout must be a positive number of seconds, not {timeout!r}.")
    return float(timeout)


def as_list(value: Any) -> list[Any]:
    """One thing or several, as a list."""
    return [] if value is None else list(value) if isinstance(value, list | tuple | set | frozenset) else [value]
