"""A comparison can hide a division by zero: the chance that |X − 1/p| > c has a formula at p = 0, but no meaning."""

from __future__ import annotations

from sympy import Basic, Dummy, Ne, Pow, Symbol, Tuple, ordered
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.model.atoms import has_data
from symrisk.model.losses import FormulaLoss, ZeroOneLoss
from symrisk.model.problem import Problem

_OF_STATISTICS = ("probability", "expectation", "variance", "covariance")


def away_from_hidden_poles(problem: Problem, space: Domain) -> list[Boolean]:
    """That no parameter by which a compared quantity is divided is zero."""
    divisors = {power.base for power in _compared(problem).atoms(Pow) if power.exp.is_negative}
    fixed = {*problem.symbols, *(covariate.label for covariate in problem.covariates)} - set(problem.prior)
    return [
        Ne(divisor, 0)
        for divisor in ordered(divisors)
        if not has_data(divisor) and divisor.atoms(Symbol) <= fixed and not space.is_nonzero(divisor)
    ]


def _compared(problem: Problem) -> Basic:
    loss, target = problem.loss, problem.target
    if problem.question == "coverage":
        return Tuple(target)
    averaged = problem.subjects if problem.question in _OF_STATISTICS else ()
    if problem.question == "risk" and isinstance(loss, FormulaLoss | ZeroOneLoss) and not problem.is_vector:
        averaged = (loss(target, Dummy(real=True)),)
    return Tuple(*Tuple(*averaged).atoms(Relational))
