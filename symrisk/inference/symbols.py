"""The notation of likelihood theory."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Basic, Expr, Tuple

from symrisk.steps import Label

CONSTANT = Label(r"\text{const}")


def function_of(name: str, arguments: Sequence[Basic]) -> Label:
    """``name``(θ₁, ..., θₖ), where ``name`` is LaTeX."""
    places = ", ".join(f"#{place}" for place in range(1, len(arguments) + 1))
    return Label(f"{name}({places})" if arguments else name, *arguments)


def hat(target: Expr) -> Label:
    return Label(r"\hat{#1}" if target.is_Symbol else r"\widehat{#1}", target)


def partial(of: str, *parameters: Expr) -> Label:
    """The first or second partial derivative of ``of``, which is LaTeX."""
    if len(parameters) == 1:
        return Label(rf"\frac{{\partial {of}}}{{\partial #1}}", *parameters)
    below = r"\partial #1^2" if len(set(parameters)) == 1 and parameters[0].is_Symbol else r"\partial #1\,\partial #2"
    return Label(rf"\frac{{\partial^2 {of}}}{{{below}}}", *parameters)


def listed(items: Sequence[Basic]) -> Basic:
    """One thing as it is, and several in brackets."""
    return items[0] if len(items) == 1 else Tuple(*items)
