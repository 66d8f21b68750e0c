"""Families with a parameter on which textbooks disagree: sd or variance, rate or scale."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from sympy import Basic, Expr, Mul, Symbol, sqrt
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import declares
from symrisk.errors import ModelError
from symrisk.model.families.base import POSITIVE, ContinuousFamily, require
from symrisk.model.inputs import as_expression


class Conventional(ContinuousFamily):
    """After its declared parameters it stores one more, and the keyword that it was given under."""

    @classmethod
    def _spelled(cls, declared: Sequence[Any], positional: Sequence[Any], lead: Sequence[Any], **ways: Any) -> Self:
        given = {key: value for key, value in ways.items() if value is not None}
        if len(positional) == 1 and not given and positional[0] == 1:  # 1 is the same under both conventions
            given, positional = {next(iter(ways)): 1}, ()
        if positional or len(given) != 1:
            value = positional[0] if positional else "..."
            spellings = (f"{cls.__name__}({', '.join([*map(str, lead), f'{key}={value}'])})" for key in ways)
            cause = "Textbooks disagree on this parameter" if positional else "Exactly one of these keywords is needed"
            raise ModelError(f"{cause}: write {' or '.join(spellings)}.")
        ((key, value),) = given.items()
        named = zip([*(one.name for one in cls.declared), key], [*declared, value], strict=True)
        return cls._from_args(*(as_expression(arg, f"{cls.__name__}'s {name}") for name, arg in named), Str(key))

    @property
    def convention(self) -> str:
        return self.args[-1].name

    def _validate(self) -> None:
        require(self.args[-2], POSITIVE, f"{type(self).__name__}'s {self.convention}")
        super()._validate()

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        return (POSITIVE.holds(self.args[-2]),)


class WithSpread(Conventional):
    """``sd=`` or ``var=``."""

    @property
    def var(self) -> Expr:
        return self.args[-2] if self.convention == "var" else self.args[-2] ** 2

    @property
    def sd(self) -> Expr:
        return self.args[-2] if self.convention == "sd" else root_of_variance(self.args[-2])

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        return [(None, self.args[0]), (self.convention, self.args[-2])]

    def with_no_sign_implied(self) -> WithSpread:
        """With ``sd=|c|`` for a derived ``var=c**2``, which in a user's plain symbols would say that c > 0."""
        squares = (factor.as_base_exp() for factor in Mul.make_args(self.var))
        if self.convention == "var" and any(type(x) is Symbol and k.is_even and _is_unsigned(x) for x, k in squares):
            return self.func(self.args[0], self.sd, Str("sd"))
        return self

    def _hashable_content(self) -> tuple[Basic, ...]:
        return self.args[0], self.var

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        return (POSITIVE.holds(self.sd),) if self.convention == "sd" else variance_constraints(self.var)


class WithRate(Conventional):
    """``rate=`` or ``scale=``."""

    @property
    def rate(self) -> Expr:
        return self.args[-2] if self.convention == "rate" else 1 / self.args[-2]

    @property
    def scale(self) -> Expr:
        return self.args[-2] if self.convention == "scale" else 1 / self.args[-2]

    def _hashable_content(self) -> tuple[Basic, ...]:
        return self.args[0], self.rate


def variance_constraints(variance: Expr) -> tuple[Boolean, ...]:
    """A variance is positive, and one written σ² means σ > 0."""
    squared = _squared_symbols(variance)
    rest = variance / Mul(*(symbol**power for symbol, power in squared))
    return tuple(map(POSITIVE.holds, (*(symbol for symbol, _ in squared), rest)))


def root_of_variance(variance: Expr) -> Expr:
    root = Mul(*(symbol ** (power / 2) for symbol, power in _squared_symbols(variance) if not _is_unsigned(symbol)))
    return root * sqrt(variance / root**2)


def _is_unsigned(symbol: Symbol) -> bool:
    """A rule can derive a variance c² for a c of either sign. Its symbols say so: they are real, and no more."""
    return declares(symbol, "real") and not declares(symbol, "nonnegative")


def _squared_symbols(variance: Expr) -> list[tuple[Symbol, Expr]]:
    powers = (factor.as_base_exp() for factor in Mul.make_args(variance))
    return [(base, k) for base, k in powers if type(base) is Symbol and k.is_even and not base.is_nonpositive]


def keyword_only(family: type, positional: Sequence[Any], **given: Any) -> list[Any]:
    """The values of parameters whose order textbooks disagree on."""
    if positional or any(value is None for value in given.values()):
        first, second = given
        a, b = positional if len(positional) == 2 else ("...", "...")
        other = f" or {family.__name__}({second}={a}, {first}={b})" if len(positional) == 2 else ""
        raise ModelError(f"Textbooks disagree on the order: write {family.__name__}({first}={a}, {second}={b}){other}.")
    return list(given.values())
