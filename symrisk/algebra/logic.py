"""The parts of a condition, in an order that does not depend on the hash seed as that of ``And.make_args`` does."""

from __future__ import annotations

from sympy import And, Or
from sympy.logic.boolalg import Boolean


def conjuncts(condition: Boolean) -> tuple[Boolean, ...]:
    return condition.args if isinstance(condition, And) else (condition,)


def disjuncts(condition: Boolean) -> tuple[Boolean, ...]:
    return condition.args if isinstance(condition, Or) else (condition,)
