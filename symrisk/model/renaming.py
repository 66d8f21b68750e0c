"""The one passage from the user's symbols to working symbols of known sign, and the one passage back."""

from __future__ import annotations

from sympy import Basic, Symbol

from symrisk.model.atoms import data_in, remodel, substitute
from symrisk.model.families.conventions import WithSpread
from symrisk.model.problem import Problem
from symrisk.model.space import working_symbols


class Renaming:
    def __init__(self, problem: Problem) -> None:
        self._forward: dict[Basic, Basic] = dict(working_symbols(problem))
        self._backward = {working: symbol for symbol, working in self._forward.items()}
        self._given = set(self._backward)
        # A family may simplify once signs are known, so each datum goes back whole.
        for datum in {datum for source in problem.sources for datum in data_in(source)}:
            self._forward[datum] = remodel(datum, self._forward)
            self._backward[self._forward[datum]] = datum

    def to_working(self, expr: Basic) -> Basic:
        return remodel(expr, self._forward)

    def to_users(self, expr: Basic) -> Basic:
        """A free symbol that a rule introduced, such as the τ of a sequence of priors, loses its assumptions too."""
        introduced = {s: Symbol(s.name) for s in expr.free_symbols if type(s) is Symbol and s not in self._given}
        laws = {law: law.with_no_sign_implied() for law in expr.atoms(WithSpread)}
        return remodel(substitute(expr, laws) if laws else expr, introduced | self._backward)
