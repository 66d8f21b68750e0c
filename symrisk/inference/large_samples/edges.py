"""The edges that belong to the parameter space. Limit theorems hold inside it: at p = 0 no Bernoulli draw is 1."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from sympy import And, Basic, Eq, Expr, Ge, Le, Ne, Or, S, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Margin, by_name, linear_parts, margins
from symrisk.algebra.domain import Domain
from symrisk.errors import ModelError, NoClosedForm, Undecided, UndefinedError
from symrisk.inference.ranges import declared_facts
from symrisk.inference.separation import depends
from symrisk.model.atoms import has_data, remodel, sources_of, substitute
from symrisk.model.problem import map_leaves
from symrisk.probability.context import Context
from symrisk.probability.degeneracy import at_point_masses, point_masses
from symrisk.steps import Step

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Edge:
    """Where ``gap`` is 0."""

    gap: Expr
    #: A symbol and its value there. It is empty if the gap is linear in none.
    values: dict[Symbol, Expr]
    whole: Context

    @property
    def inside(self) -> Boolean:
        is_signed = self.whole.domain.is_nonnegative(self.gap)
        return self.whole.tidy_condition(Margin(self.gap, True).fact if is_signed else Ne(self.gap, 0))

    @property
    def equation(self) -> Boolean:
        return And(*(Eq(*pair, evaluate=False) for pair in self.values.items()))

    def attempt(self, ask: Callable[[Edge, Context], _Result]) -> _Result | None:
        """What ``ask`` finds in the problem on this edge; ``None`` if that is not settled."""
        try:
            return ask(self, self.context()) if self.values else None
        except (ModelError, NoClosedForm, Undecided, UndefinedError):
            return None

    def context(self) -> Context:
        facts = (*self.whole.domain.facts, *(fact for symbol in self.values for fact in declared_facts(symbol)))
        problem = self.whole.problem
        there = problem.but(
            **{name: self.put(getattr(problem, name)) for name in ("subjects", "sources", "target", "options")},
            assumed=(),
            requires=(),
            unknown=tuple(one for one in problem.unknown if one not in self.values),
        )
        return Context(there, Domain(self.put(facts)))

    def put(self, value: Any) -> Any:
        return map_leaves(value, self._put_into)

    def _put_into(self, part: Basic) -> Basic:
        try:
            result = remodel(part, self.values)
        except (TypeError, ValueError):  # sympy refuses to compare 1/0
            result = S.NaN
        if result.has(S.NaN, S.ComplexInfinity):
            raise UndefinedError(f"{part} has no value where {self.equation}.")
        return result

    def statistic(self, statistic: Expr, context: Context) -> Expr:
        """``statistic`` on this edge, with a constant for each draw that can take only one value there."""
        fixed = point_masses(statistic := self.put(statistic), context)
        statistic = at_point_masses(statistic, fixed)
        if statistic.has(S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity):
            raise UndefinedError(f"The statistic has no value where {self.equation}.")
        lost = _sizes(*fixed) - _sizes(*sources_of(statistic))
        if has_data(statistic) and depends(statistic, lost):
            raise NoClosedForm("It grows with a sample that it no longer holds.")
        return statistic


def pinned(context: Context) -> Edge | None:
    """The parameters that the space holds at one value. Such a space has no inside, so they are put in first."""
    bounds = ((symbol, context.domain.numeric_bounds(symbol)) for symbol in by_name(context.domain.symbols))
    values = {symbol: one.lower for symbol, one in bounds if one.lower == one.upper}
    return Edge(S.Zero, values, context) if values else None


def edges(context: Context) -> Iterator[Edge]:
    problem, domain, sizes = context.problem, context.domain, _sizes(*context.problem.sources)
    real = (symbol for symbol in problem.symbols if not symbol.is_integer)
    closed = [margin.size for symbol in real for fact in declared_facts(symbol) for margin in margins(fact)]
    closed += [size for fact in domain.interior.facts if fact not in domain.facts for size, _ in margins(fact)]
    in_parts = (one for fact in domain.facts if isinstance(fact, Or) for one in by_name(fact.atoms(Ge, Le)))
    closed += [one.gts - one.lts for one in in_parts if not all(symbol.is_integer for symbol in one.free_symbols)]
    for gap in dict.fromkeys(gap for gap in closed if not depends(gap, sizes) and not domain.is_nonzero(gap)):
        lines = ((symbol, linear_parts(gap, symbol)) for symbol in by_name(gap.free_symbols) if not symbol.is_integer)
        roots = [(symbol, -line[1] / line[0]) for symbol, line in lines if line and line[0].is_number and line[0] != 0]
        values = dict(root for root in roots[:1] if root[0].is_Symbol)
        if not any(substitute(fact, values) is S.false for fact in domain.facts):
            yield Edge(gap, values, context)


def up_to_the_edges(answer: Step, stands: Callable[[Edge, Context], Boolean], context: Context) -> Step:
    """``answer``, which holds inside the space, and on each edge where ``stands`` says so."""
    found = [(edge, edge.attempt(stands)) for edge in edges(context.given(answer.conditions))]
    left_out = [edge.inside for edge, holds in found if holds in (None, S.false)]
    rest = context.domain.given(*left_out)
    left_out += [edge.inside for edge, holds in found if holds is not None and not rest.proves(holds)]
    return answer.but(requires=And(answer.requires, *left_out)) if left_out else answer


def _sizes(*sources: Any) -> set[Symbol]:
    return {symbol for source in sources for symbol in source.size.free_symbols}
