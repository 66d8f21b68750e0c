"""Limits, far above real use, that keep a short formula such as ``9^9^9`` from taking all the time and memory."""

from __future__ import annotations

from sympy import Basic, Expr, Pow, Rational, S

from symrisk.errors import ModelError

LONGEST_FORMULA = 2000
DEEPEST_NESTING = 50
MOST_DIGITS = 1000
LARGEST_EXPONENT = 10_000
#: Of a factorial, a gamma function and their like, which sympy expands at whole numbers.
LARGEST_SPECIAL_ARGUMENT = 200

_MOST_BITS = int(MOST_DIGITS * 3.33)
_TOO_LONG = f"This makes a number of more than {MOST_DIGITS} digits. Use a symbol in its place."


def require_modest_power(base: Expr, exponent: Expr) -> None:
    """Call this before the power is formed, since sympy works it out at once."""
    size = _magnitude(exponent)
    if size > LARGEST_EXPONENT:
        raise ModelError(f"An exponent may be at most {LARGEST_EXPONENT}. Use a symbol in its place.")
    # The exponent's own numbers count, because exp(k log m) becomes a power of m.
    if size * max(_bits(base), _bits(exponent)) > 50 * _MOST_BITS:
        raise ModelError(_TOO_LONG)


def require_modest_argument(name: str, argument: Expr) -> None:
    if argument.is_number and _magnitude(argument) > LARGEST_SPECIAL_ARGUMENT:
        raise ModelError(f"A number in {name} may be at most {LARGEST_SPECIAL_ARGUMENT}. Use a symbol in its place.")


def require_modest_number(value: Expr) -> None:
    """What every intermediate result must satisfy."""
    if value.has(S.NaN, S.ComplexInfinity):
        raise ModelError("This is not a number. Look for a division by zero in it.")
    if value.has(S.ImaginaryUnit) or (value.is_number and value.is_extended_real is False):
        raise ModelError("This is not a real number. Look for the root or logarithm of a negative number.")
    if _bits(value) > _MOST_BITS:
        raise ModelError(_TOO_LONG)
    if any(power.exp.is_Rational and abs(power.exp) > LARGEST_EXPONENT for power in value.atoms(Pow)):
        raise ModelError(f"An exponent may be at most {LARGEST_EXPONENT}. Use a symbol in its place.")


def _bits(value: Basic) -> int:
    return max((max(abs(number.p), number.q).bit_length() for number in value.atoms(Rational)), default=0)


def _magnitude(value: Expr) -> Expr:
    if value.is_number and (size := abs(value.evalf(5))).is_Float:
        return size
    return max((abs(number) for number in value.atoms(Rational)), default=S.Zero)
