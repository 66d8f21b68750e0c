"""Inert sympy nodes for what a solution writes down: named quantities, and arithmetic not yet carried out."""

from __future__ import annotations

from typing import Any

from sympy import Add, Basic, Expr, Mul, Piecewise, sympify
from sympy.core.symbol import Str


class Notation(Expr):
    """A node that takes part in arithmetic as an unknown quantity and never evaluates by itself."""

    is_commutative = True
    is_number = False

    def __new__(cls, *args: Any) -> Notation:
        return Expr.__new__(cls, *(sympify(arg, strict=True) for arg in args))


class _Average(Notation):
    """A number that is taken over all the values of its first argument."""

    def has(self, *patterns: Any) -> bool:
        # sympy moves any cases that a summand has to its outside, and would make Var(1{X < t}) "Var(1) if X < t".
        return patterns != (Piecewise,) and super().has(*patterns)


class Expectation(_Average):
    """``Expectation(T)`` is E[T]; further arguments are what it is conditioned on."""


class Variance(_Average):
    """``Variance(T)`` is Var(T); further arguments are what it is conditioned on."""


class Covariance(_Average):
    """``Covariance(T, U)`` is Cov(T, U); further arguments are what it is conditioned on."""


class Probability(_Average):
    """``Probability(event)`` is P(event); further arguments are what it is conditioned on."""


class Bias(Notation):
    """``Bias(T, target)`` is written Bias(T)."""


class Risk(Notation):
    """``Risk(T, target, loss)`` is written R(θ, T). ``loss`` is the loss incurred, an expression in the data."""


class Label(Notation):
    r"""Any other notation: LaTeX in which ``#1``, ``#2``, ... stand for the arguments.

    ``Label(r"r(\pi, #1)", T)`` is the Bayes risk of T. The template is never the user's text.
    """

    def __new__(cls, template: str | Str, *args: Any) -> Label:
        return super().__new__(cls, Str(template) if isinstance(template, str) else template, *args)

    @property
    def template(self) -> str:
        return self.args[0].name


class Held(Notation):
    """An expression that its surroundings must not merge with: ``n*Held(n)`` stays n·n."""

    def doit(self, **hints: Any) -> Basic:
        return self.args[0].doit(**hints)


class Terms(Notation):
    """A sum, written in the order given and not collected."""

    def doit(self, **hints: Any) -> Basic:
        return Add(*(term.doit(**hints) for term in self.args))


class Factors(Notation):
    """A product, written in the order given and not multiplied out."""

    def doit(self, **hints: Any) -> Basic:
        return Mul(*(factor.doit(**hints) for factor in self.args))


class Ratio(Notation):
    """``Ratio(top, bottom)``: a fraction that is not cancelled."""

    def doit(self, **hints: Any) -> Basic:
        return self.args[0].doit(**hints) / self.args[1].doit(**hints)
