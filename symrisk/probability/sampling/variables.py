"""The random parts of a statistic, and the auxiliary variables in which a theorem rewrites it."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from sympy import And, Basic, Expr, Indexed, Product, S, Sum, Symbol, default_sort_key
from sympy.logic.boolalg import Boolean

from symrisk.algebra.rewriting import replaced
from symrisk.model.atoms import has_data, sources_of
from symrisk.model.data import Observation, Sample, Statistic
from symrisk.model.families import Family
from symrisk.model.problem import Problem
from symrisk.probability.context import Context
from symrisk.steps import Step, Text

_SPARE_NAMES = "W V U Y Q R G H K"
#: The names given so far on each problem's page, whichever case of it is being worked.
_NAMES: WeakKeyDictionary[Problem, dict[Basic, str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Rewriting:
    """A statistic or an event written another way. It has the same law, as ``steps`` show, where ``requires`` holds."""

    expr: Basic
    steps: tuple[Step, ...] = ()
    #: The laws of those leaves that are independent of every other leaf.
    laws: Mapping[Expr, Family] = field(default_factory=dict)
    requires: Boolean = S.true

    @property
    def variables(self) -> dict[Expr, Family] | None:
        """The law of each leaf, if they are all independent and known."""
        found = {
            leaf: leaf.family if isinstance(leaf, Observation) else self.laws.get(leaf) for leaf in leaves(self.expr)
        }
        return None if None in found.values() else found  # type: ignore[return-value]

    def then(self, later: Rewriting) -> Rewriting:
        steps = tuple(dict.fromkeys((*self.steps, *later.steps)))
        return Rewriting(later.expr, steps, {**self.laws, **later.laws}, And(self.requires, later.requires))


def leaves(expr: Basic) -> list[Expr]:
    """The draws, named statistics, sums and products of which ``expr`` is a plain function."""
    return sorted(set(_leaves(expr)), key=default_sort_key)


def _leaves(expr: Basic) -> Iterator[Expr]:
    if isinstance(expr, Observation | Statistic) or (isinstance(expr, Indexed | Sum | Product) and has_data(expr)):
        yield expr
    else:
        for arg in expr.args:
            yield from _leaves(arg)


def leaves_from(source: Any, expr: Basic) -> list[Expr]:
    return [leaf for leaf in leaves(expr) if source in sources_of(leaf)]


def with_leaves(expr: Basic, values: Mapping[Expr, Expr]) -> Basic:
    """``expr`` with some leaves replaced, and nothing changed within the others."""
    return replaced(expr, {leaf: leaf for leaf in _leaves(expr)} | dict(values))


def law_of_draw(draw: Expr) -> Family:
    return draw.base.family_of(draw.indices[0]) if isinstance(draw, Indexed) else draw.family


def auxiliary_name(names: str, definition: Basic, within: Basic, context: Context) -> str:
    """A name for ``definition`` that is free in ``within``, and that the page has given to nothing else."""
    given = _NAMES.setdefault(context.problem, {})
    in_use = [Symbol(source.name) for source in (*sources_of(within), *context.problem.sources)]
    if definition not in given or Symbol(given[definition]) in in_use:
        given[definition] = context.fresh(f"{names} {_SPARE_NAMES}", within, *in_use, *map(Symbol, given.values())).name
    return given[definition]


def auxiliary(
    names: str, definition: Expr, law: Family, reason: Text, within: Basic, context: Context, *uses: Step
) -> tuple[Observation, Step]:
    """A new variable for ``definition``, and the step that introduces it with its law."""
    variable = Observation(auxiliary_name(names, definition, within, context), law)
    step = Step(variable, law, reason, (definition,), uses, relation=("=", "~"))
    return variable, shown_once((variable, definition), step, context)


def shown_once(key: Hashable, step: Step, context: Context) -> Step:
    """``step``, or the one that already stands for ``key`` on the page."""
    return context.once(key, lambda: step)


def is_draw(leaf: Basic) -> bool:
    return isinstance(leaf, Observation) or (isinstance(leaf, Indexed) and isinstance(leaf.base, Sample))


def with_valid(law: Family, context: Context) -> Context:
    """The context in which the law of a weighted sum is not degenerate: its covariates are not all zero."""
    facts = law.constraints if law.has(Sum) else ()  # those of a written-out law take long to find
    return context.given(*(context.tidy_condition(fact) for fact in facts if fact.has(Sum)))


def variable_for(family: Family, context: Context, *avoid: Basic) -> Symbol:
    """A plain symbol for a value of the law."""
    return context.fresh("k j x" if family.is_discrete else "x y u t", family, *avoid)


def independent_groups(parts: Iterable[Basic], apart: Container[Expr] = ()) -> list[list[Basic]]:
    """``parts`` in groups that share no source. The leaves in ``apart`` are known to be independent of all others."""
    groups: list[tuple[set[Any], list[Basic]]] = []
    for part in parts:
        keys = {key for leaf in leaves(part) for key in ([leaf] if leaf in apart else sources_of(leaf))}
        linked = [group for group in groups if group[0] & keys]
        groups = [group for group in groups if not group[0] & keys]
        groups.append((keys.union(*(seen for seen, _ in linked)), [*(one for _, ones in linked for one in ones), part]))
    return [members for _, members in groups]
