"""What every rule is given: the problem in symbols of known sign, and the facts about them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar

from sympy import Basic, Expr, Mul, Pow, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.conditions import tidy_condition
from symrisk.algebra.domain import Domain
from symrisk.algebra.forms import tidy
from symrisk.caching import cached_property
from symrisk.model.atoms import has_data
from symrisk.model.problem import Problem
from symrisk.probability.data_facts import data_facts

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class Context:
    problem: Problem
    domain: Domain
    _memory: dict[Hashable, Any] = field(default_factory=dict)

    def given(self, *facts: Boolean) -> Context:
        """The same problem where ``facts`` hold too."""
        domain = self.domain.given(*facts)
        return self if domain is self.domain else Context(self.problem, domain)

    def knowing_data(self, *exprs: Basic) -> Context:
        """The same problem with what holds almost surely of the statistics in ``exprs``, such as 0 ≤ ΣXᵢ ≤ n."""
        return self.once(("data", *exprs), lambda: self.given(*data_facts(exprs, self.domain)))

    def but(self, **changes: Any) -> Context:
        """The same facts, with other fields of the problem: another target, loss or prior."""
        return Context(self.problem.but(**changes), self.domain)

    def once(self, key: Hashable, derive: Callable[[], _Result]) -> _Result:
        """Derive a result the first time that it is needed, so that its step appears once on the page."""
        if key not in self._memory:
            self._memory[key] = derive()
        return self._memory[key]

    def tidy(self, expr: Basic) -> Any:
        """``expr`` in textbook form."""
        return tidy(expr, self.domain, self._denominators)

    def tidy_condition(self, condition: Boolean) -> Boolean:
        return tidy_condition(condition, self.domain)

    def fresh(self, names: str, *avoid: Basic, **assumptions: bool) -> Symbol:
        """A real symbol, named by the first of ``names`` ("t u v") that the problem and ``avoid`` leave free."""
        taken = self._names | {symbol.name for part in (*avoid, *self.domain.facts) for symbol in part.atoms(Symbol)}
        wanted = names.split()
        name = next((name for name in wanted if name not in taken), None)
        name = name or next(f"{wanted[0]}_{number}" for number in count() if f"{wanted[0]}_{number}" not in taken)
        return Symbol(name, **(assumptions or {"real": True}))

    @cached_property
    def _names(self) -> set[str]:
        return {
            symbol.name for part in self.problem.parts() for symbol in part.free_symbols if isinstance(symbol, Symbol)
        }

    @cached_property
    def _denominators(self) -> tuple[Expr, ...]:
        powers = (
            factor
            for subject in self.problem.subjects
            if isinstance(subject, Expr)
            for factor in Mul.make_args(subject)
        )
        return tuple(
            p.base for p in powers if isinstance(p, Pow) and p.exp.is_negative and p.base.is_Add and not has_data(p)
        )
