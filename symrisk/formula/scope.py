"""What the names in a formula mean."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any, Self

from sympy import Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.errors import ModelError
from symrisk.formula.functions import FUNCTIONS, standard_function
from symrisk.formula.names import folded, is_letter, key_of, suggestion

if TYPE_CHECKING:
    from symrisk.formula.reading import Call

Function = Callable[["Call"], Any]

_CONSTANTS = {"e": S.Exp1, "pi": S.Pi, "EulerGamma": S.EulerGamma}
_WORDS = {
    **dict.fromkeys(("oo", "inf", "infty", "infinity"), S.Infinity),
    **dict.fromkeys(("true", "yes", "always", "otherwise"), S.true),
    **dict.fromkeys(("false", "no", "never"), S.false),
    "reals": S.Reals,
    "integers": S.Integers,
    "naturals": S.Naturals,
    "naturals0": S.Naturals0,
}


class NewNames(Enum):
    """Which unknown names become symbols. Any other is an error, so that a slip of the keys is never a new constant."""

    NONE = "none"
    LETTERS = "letters"
    ANY = "any"


class Scope:
    def __init__(self, symbols: Iterable[Symbol] = (), new_names: NewNames = NewNames.NONE) -> None:
        #: Shared with the scopes made by ``binding``, so that a symbol first met inside a sum is known outside it.
        self.symbols: dict[str, Any] = {key_of(symbol.name): symbol for symbol in symbols}
        self.bound: dict[str, Any] = {}
        self.new_names = new_names

    def binding(self, values: Mapping[str, Any]) -> Self:
        """This scope with some names given another meaning for a while."""
        inner = copy.copy(self)
        inner.bound = self.bound | {key_of(name): value for name, value in values.items()}
        return inner

    def admitting(self, new_names: NewNames) -> Self:
        inner = copy.copy(self)
        inner.new_names = new_names
        return inner

    def declared(self, name: str) -> Any:
        """What the problem has given this name to; ``None`` if nothing."""
        key = key_of(name)
        return self.bound.get(key, self.symbols.get(key))

    def declared_names(self) -> list[str]:
        return sorted({*self.bound, *(symbol.name for symbol in self.symbols.values())})

    def knows(self, name: str) -> bool:
        return self.declared(name) is not None or name in _CONSTANTS or name.lower() in _WORDS

    def value_of(self, name: str) -> Any:
        if (value := self.declared(name)) is not None:
            return value
        if (value := _CONSTANTS.get(name, _WORDS.get(name.lower()))) is not None:
            return value
        if self.new_names is NewNames.ANY or (self.new_names is NewNames.LETTERS and is_letter(name)):
            return self.symbols.setdefault(key_of(name), Symbol(name))
        twins = [known for known in self.declared_names() if len(name) > 1 and folded(known) == folded(name)]
        if len(twins) == 1:
            return self.value_of(twins[0])
        if self.function(name) and not is_letter(name):
            raise ModelError(f"{name} is a function: write {name}(...).")
        listed = f"The names here are {', '.join(self.declared_names())}." if self.declared_names() else ""
        advice = " A new constant is one letter, such as c or tau_0." if self.new_names is NewNames.LETTERS else ""
        raise ModelError(f"{name} is not defined. {suggestion(name, self.declared_names(), listed + advice)}".strip())

    def function(self, name: str) -> Function | None:
        return standard_function(name)

    def function_names(self) -> list[str]:
        return list(FUNCTIONS)

    def is_keyword(self, name: str, function: str, *, first: bool) -> bool:
        """Whether ``name=`` at the start of one of ``function``'s arguments names that argument."""
        return not (first and self.knows(name))

    def is_indexed(self, name: str) -> bool:
        """Whether ``name[k]`` picks one of a sequence."""
        return False

    def sample_ending_in(self, draw: str) -> str | None:
        """The X of ``Xn``, if that is the last draw of a sample."""
        return None

    def subscripted(self, name: str, index: Expr, *, ranked: bool) -> Any:
        """``name[index]``, or with ``ranked`` the order statistic ``name_(index)``."""
        raise ModelError(f"{name} is not a sample, so it takes no such subscript.")

    def as_case(self, condition: Boolean) -> Boolean:
        """``condition`` in a form that may stand in a ``Piecewise``."""
        return condition

    def is_variance(self, value: Expr) -> bool:
        """Whether the second argument of ``N(mean, value)`` is known to be meant as the variance."""
        return False

    def require_number(self, value: Expr) -> None:
        """Refuse what sympy would take in arithmetic though it is not a number."""
