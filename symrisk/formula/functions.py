"""The mathematical functions that a formula may call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy import Expr

from symrisk.errors import ModelError
from symrisk.formula.limits import require_modest_argument, require_modest_power
from symrisk.formula.sets import integers_between

if TYPE_CHECKING:
    from symrisk.formula.reading import Call


@dataclass(frozen=True)
class OfNumbers:
    """A function of ``fewest`` to ``most`` numbers. sympy expands a ``special`` one at whole numbers."""

    apply: Callable[..., Any]
    fewest: int = 1
    most: int = 1
    special: bool = False

    def __call__(self, call: Call) -> Any:
        call.require(self.fewest, self.most)
        numbers = [argument.number() for argument in call.arguments]
        for number in numbers if self.special else ():
            require_modest_argument(call.name, number)
        return self.apply(*numbers)


def power(base: Expr, exponent: Expr) -> Expr:
    require_modest_power(base, exponent)
    return base**exponent


def indicator(condition: Any) -> Expr:
    return sp.Piecewise((1, condition), (0, True))


def _indicator(call: Call) -> Expr:
    call.require(1, 1)
    return indicator(call.arguments[0].case())


def _piecewise(call: Call) -> Expr:
    call.require(1, 20)
    branches = [argument.items() for argument in call.arguments]
    if any(len(branch) != 2 for branch in branches):
        raise ModelError("Write piecewise((value, condition), ..., (value, otherwise)).")
    return sp.Piecewise(*((value.number(), condition.case()) for value, condition in branches))


def _if(call: Call) -> Expr:
    call.require(3, 3)
    condition, then, otherwise = call.arguments
    return sp.Piecewise((then.number(), condition.case()), (otherwise.number(), True))


def _gamma(call: Call) -> Expr:
    is_symbol_too = call.scope.knows("gamma") or "gamma" in call.formula.names()
    if call.name == "gamma" and is_symbol_too and len(call.arguments) == 1:
        inner = call.arguments[0].text
        raise ModelError(f"gamma is also a symbol here. Write gamma*({inner}) to multiply, or Gamma({inner}) to call.")
    if len(call.arguments) == 2:  # γ(a, x) and Γ(a, x)
        return FUNCTIONS["lowergamma" if call.name == "gamma" else "uppergamma"](call)
    return OfNumbers(sp.gamma, special=True)(call)


def _binomial(top: Expr, bottom: Expr) -> Expr:
    require_modest_argument("a binomial coefficient", bottom)
    if top.is_number and bottom.is_Integer:
        require_modest_power(top, bottom)
    if top.is_number and not (top.is_Rational and bottom.is_Integer):
        return sp.binomial(top, bottom, evaluate=False)  # sympy would multiply it out
    return sp.binomial(top, bottom)


def _hyper(call: Call) -> Expr:
    call.require(3, 3)
    top, bottom = ([item.number() for item in group.items()] for group in call.arguments[:2])
    return _series(len(top), *top, *bottom, call.arguments[2].number())


def _series(upper: int, *numbers: Expr) -> Expr:
    for number in numbers:
        require_modest_argument("a hypergeometric function", number)
    return sp.hyper(numbers[:upper], numbers[upper:-1], numbers[-1])


def _range(start: Expr, stop: Expr, step: Expr) -> sp.Set:
    if step != 1:
        raise ModelError("Only consecutive integers are supported, as in 1..n.")
    return integers_between(start, stop - 1)


_ELEMENTARY = "sqrt cbrt sin cos tan asin acos atan sign floor ceiling erf erfc erfinv erfcinv LambertW Ei"
_SPECIAL = "factorial loggamma digamma trigamma sinh cosh tanh asinh acosh atanh"

FUNCTIONS: dict[str, Callable[[Call], Any]] = {
    **{name: OfNumbers(getattr(sp, name)) for name in _ELEMENTARY.split()},
    **{name: OfNumbers(getattr(sp, name), special=True) for name in _SPECIAL.split()},
    **{
        name: OfNumbers(getattr(sp, name), 2, 2, special=True)
        for name in ("beta", "polygamma", "lowergamma", "uppergamma", "besseli", "besselk", "expint")
    },
    "abs": OfNumbers(sp.Abs),
    "exp": OfNumbers(lambda x: power(sp.E, x)),
    "log": OfNumbers(sp.log, 1, 2),
    "logit": OfNumbers(lambda x: sp.log(x / (1 - x))),
    "max": OfNumbers(sp.Max, 2, 20),
    "min": OfNumbers(sp.Min, 2, 20),
    "gamma": _gamma,
    "binomial": OfNumbers(_binomial, 2, 2),
    "harmonic": OfNumbers(sp.harmonic, 1, 2, special=True),
    "zeta": OfNumbers(sp.zeta, 1, 2, special=True),
    "probit": OfNumbers(lambda level: sp.sqrt(2) * sp.erfinv(2 * level - 1)),
    "betainc": OfNumbers(sp.betainc, 4, 4, special=True),
    "betainc_regularized": OfNumbers(sp.betainc_regularized, 4, 4, special=True),
    "hyper": _hyper,
    **{f"hyp{p}f{q}": OfNumbers(partial(_series, p), p + q + 1, p + q + 1) for p in range(4) for q in range(4)},
    "Heaviside": OfNumbers(sp.Heaviside, 1, 2),
    "KroneckerDelta": OfNumbers(sp.KroneckerDelta, 2, 2),
    "indicator": _indicator,
    "piecewise": _piecewise,
    "if": _if,
    "Eq": OfNumbers(sp.Eq, 2, 2),
    "Ne": OfNumbers(sp.Ne, 2, 2),
    "Interval": OfNumbers(sp.Interval, 2, 2),
    **{f"Interval{ends}": OfNumbers(getattr(sp.Interval, ends), 2, 2) for ends in ("open", "Lopen", "Ropen")},
    "Range": OfNumbers(_range, 3, 3),
    "Rational": OfNumbers(lambda top, bottom: top / bottom, 2, 2),
}
_ALIASES = {
    "ln": "log",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "sgn": "sign",
    "ceil": "ceiling",
    "choose": "binomial",
    "binom": "binomial",
    "ind": "indicator",
}
_BY_WORD = {name.casefold(): function for name, function in FUNCTIONS.items()}
_BY_WORD |= {alias: FUNCTIONS[name] for alias, name in _ALIASES.items()}
#: Names whose letter case tells them apart.
_BY_LETTER: dict[str, Callable[[Call], Any]] = {
    "Phi": OfNumbers(lambda x: (1 + sp.erf(x / sp.sqrt(2))) / 2),
    "phi": OfNumbers(lambda x: power(sp.E, -(x**2) / 2) / sp.sqrt(2 * sp.pi)),
    "psi": FUNCTIONS["digamma"],
    "I": _indicator,
}


def standard_function(name: str) -> Callable[[Call], Any] | None:
    return _BY_LETTER.get(name) or _BY_WORD.get(name.casefold())
