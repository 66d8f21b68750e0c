"""Refuses a number such as 3^(10⁹) or (10⁹)! before sympy starts to write it out.

Nothing can interrupt one operation on huge integers, and sympy performs it as soon as the expression is formed. So
where the input has a large number, a profile hook looks at the arguments of the few functions that make long ones.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from types import FrameType
from typing import Any, ParamSpec, TypeVar

import sympy as sp
from mpmath import libmp
from sympy import Basic, Expr, Integer, Rational
from sympy.ntheory import multinomial_coefficients
from sympy.polys import densebasic

from symrisk.algebra.deadline import DEFAULT_TIMEOUT, DeadlinePassed, seconds_left, time_limit
from symrisk.errors import ModelError, OutOfTime

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

#: Python does not print a whole number that is much longer.
MOST_DIGITS = 4000
#: Numbers up to this size, with denominators up to the next, make no long ones in a usual formula.
_MODEST, _MODEST_DENOMINATOR = 300, 10_000
#: What may arise on the way to an answer.
_MOST_WORKING_DIGITS = 50_000
_LARGEST_FACTORIAL = 15_000
_MOST_TERMS = 1200
_HIGHEST_DEGREE = 100_000
#: What is still quick to work with.
_QUICK_TERMS, _QUICK_DEGREE = 300, 150
_MOST_ROOT_DIGITS = 1000
_MOST_EXPONENT_BITS = 5000
_FAST_GROWING = (sp.exp, sp.gamma, sp.factorial)


class TooLong(ModelError):
    def __init__(self) -> None:
        super().__init__(
            "This makes a number too long to write out. Put a symbol for the largest number, and give its value "
            "to evaluate."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


class _Refused(BaseException):
    """Passes every handler on its way out of sympy."""


def digits(number: Rational) -> float:
    return math.log10(max(abs(number.p), number.q))


def power_digits(base: Rational, exponent: Rational) -> float:
    """A bound on the length of ``base**exponent``. For a q-th root, sympy may first form a power as high as q."""
    return digits(base) * min(abs(exponent.p) // exponent.q + exponent.q - 1, 10**100)


def is_too_long(expr: Basic) -> bool:
    return any(digits(number) > MOST_DIGITS for number in expr.atoms(Rational))


def is_large(number: Rational) -> bool:
    return abs(number.p) > _MODEST * number.q or number.q > _MODEST_DENOMINATOR


def parts_of(value: Any) -> Iterator[Basic]:
    """Each sympy object in ``value``, once, those in containers and in the models of data too."""
    pending, seen = [value], set()
    while pending:
        part = pending.pop()
        if isinstance(part, Basic):
            if part not in seen:
                seen.add(part)
                yield part
                pending += getattr(part, "held", part.args)
        elif isinstance(part, Mapping):
            pending += part.items()
        elif isinstance(part, list | tuple | set | frozenset):
            pending += part
        elif isinstance(part, int | float) and math.inf > abs(part) > 0:
            pending.append(Rational(str(part)) if isinstance(part, float) else Integer(part))


def may_grow_long(value: Any) -> bool:
    """Whether ``value`` has a large number, or a tower of powers."""
    return any(
        is_large(part) if part.is_Rational else part.is_Float or (_grows(part) and _has_growth(part.args[-1]))
        for part in parts_of(value)
    )


def _grows(part: Basic) -> bool:
    return isinstance(part, _FAST_GROWING) or (part.is_Pow and not part.exp.is_Rational)


def _has_growth(expr: Basic) -> bool:
    return _grows(expr) or any(map(_has_growth, expr.args))


@contextmanager
def short_numbers(*, watched: bool = True, wary: bool = False) -> Iterator[None]:
    """Raise ``TooLong`` in place of making a long number. Watching slows the block, and yields to a profiler.

    With ``wary``, a sum or a polynomial that is only slow to work with counts as too long.
    """
    before = sys.getprofile()
    watched = watched and before in (None, *_HOOKS)
    try:
        if watched:
            sys.setprofile(_HOOKS[wary])
        yield
    except (_Refused, MemoryError):
        raise TooLong from None
    except RecursionError:
        raise ModelError("This is nested too deeply for sympy. Write it in fewer levels, or in parts.") from None
    except ValueError as error:
        if "integer string conversion" in str(error):
            raise TooLong from None
        raise
    finally:
        if watched or (before in _HOOKS and sys.getprofile() is None):  # a hook that raises is removed
            sys.setprofile(before)


@contextmanager
def unwatched() -> Iterator[None]:
    """Lift the hook for a block in which symbols stand for the large numbers."""
    hook = sys.getprofile()
    try:
        if hook in _HOOKS:
            sys.setprofile(None)
        yield
    finally:
        if hook in _HOOKS:
            sys.setprofile(hook)


def limited(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For a public function that takes no ``timeout=``: the usual limits, unless a question's already hold."""

    @wraps(function)
    def call(*args: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        if seconds_left() < math.inf:
            return function(*args, **options)
        try:
            with time_limit(DEFAULT_TIMEOUT), short_numbers(watched=may_grow_long([args, options])):
                return function(*args, **options)
        except DeadlinePassed:
            raise OutOfTime(
                f"This was not worked out in {DEFAULT_TIMEOUT:g} s. Put symbols for its large numbers, or split it up."
            ) from None

    return call


def _is_long_power(base: Rational, exponent: Expr) -> bool:
    if not exponent.is_Rational:
        return False
    # To take a root, sympy tests whether what it cannot factor is a prime.
    return power_digits(base, exponent) > _MOST_WORKING_DIGITS or (exponent.q > 1 and digits(base) > _MOST_ROOT_DIGITS)


def _degree(terms: Mapping[Any, Any]) -> int:
    highest = max(terms, default=0)
    return highest[0] if isinstance(highest, tuple) else highest


def _is_written_out(x: Expr, most: int) -> bool:
    """At whole numbers and their halves, sympy writes a special function as a product or a sum."""
    return x.is_Rational and x.q <= 2 and abs(x.p) > most * x.q


#: For each function that can make a long number, a test of whether these arguments would.
_COSTLY: dict[Any, Callable[..., Any]] = {
    Integer._eval_power: _is_long_power,
    Rational._eval_power: _is_long_power,
    sp.factorial.eval: lambda _, n: n.is_Integer and n > _LARGEST_FACTORIAL,
    sp.gamma.eval: lambda _, x: _is_written_out(x, _LARGEST_FACTORIAL),
    sp.loggamma.eval: lambda _, x: _is_written_out(x, _LARGEST_FACTORIAL),
    sp.binomial._eval: lambda _, n, k: (
        k.is_Integer and (min(k, abs(n - k)) if n.is_Integer else k) > _LARGEST_FACTORIAL
    ),
    sp.rf.eval: lambda _, x, k: _is_written_out(k, _MOST_TERMS),
    sp.ff.eval: lambda _, x, k: _is_written_out(k, _MOST_TERMS),
    sp.polygamma.eval: lambda _, order, x: x.is_Rational and max(abs(x), x.q) > _MOST_TERMS,
    sp.zeta.eval: lambda _, s, a: any(_is_written_out(one, _MOST_TERMS) for one in (s, a) if one is not None),
    sp.harmonic.eval: lambda _, n, m: n.is_Integer and n * (m if m and m.is_Integer else 1) > 4 * _MOST_TERMS,
    libmp.mpf_exp: lambda x, *_: x[2] + x[3] > _MOST_EXPONENT_BITS,
    libmp.mpf_pow: lambda _, x, *__: x[2] + x[3] > _MOST_EXPONENT_BITS,
    libmp.mpf_pow_int: lambda _, n, *__: n.bit_length() > _MOST_EXPONENT_BITS,
    # π, log 2 and mpmath's other constants share this code.
    libmp.ln2_fixed: lambda bits: bits > 4 * _MOST_WORKING_DIGITS,
}


def _hook(most_terms: int, highest_degree: int) -> Callable[[FrameType, str, Any], None]:
    costly: dict[Any, Callable[..., Any]] = _COSTLY | {
        sp.lowergamma.eval: lambda _, a, x: _is_written_out(a, most_terms),
        sp.uppergamma.eval: lambda _, a, x: _is_written_out(a, most_terms),
        multinomial_coefficients: lambda _, power: power > highest_degree,
        # These store every coefficient of a polynomial, the zeros too.
        densebasic.dup_from_dict: lambda terms, *_: _degree(terms) > highest_degree,
        densebasic.dmp_from_dict: lambda terms, *_: _degree(terms) > highest_degree,
    }
    tests = {id(function.__code__): test for function, test in costly.items()}

    def inspect(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and (test := tests.get(id(frame.f_code))):
            code, given = frame.f_code, frame.f_locals
            if test(*(given[name] for name in code.co_varnames[: code.co_argcount])):
                raise _Refused

    return inspect


_HOOKS = _hook(_MOST_TERMS, _HIGHEST_DEGREE), _hook(_QUICK_TERMS, _QUICK_DEGREE)
