"""A question as it was posed: all that the engine and the checker are each given."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from sympy import Basic, Expr, IndexedBase, Piecewise, Product, S, Sum, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.caching import cached_property
from symrisk.model.atoms import Datum, data_in
from symrisk.model.families import Family
from symrisk.model.losses import Loss


@dataclass(frozen=True, eq=False)
class Problem:
    #: The name of the public function.
    question: str
    #: The estimators, events or actions that it asks about, in the order of its arguments.
    subjects: tuple[Basic, ...] = ()
    #: The samples and observations, which are independent.
    sources: tuple[Any, ...] = ()
    #: An expression in the parameters, or ``None`` for a question that estimates nothing.
    target: Any = None
    loss: Loss | None = None
    prior: Mapping[Symbol, Family] = field(default_factory=dict)
    unknown: tuple[Symbol, ...] = ()
    #: What only this question takes: sympy objects and plain values, alone or in tuples and dicts.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: The user's ``assume``.
    assumed: tuple[Boolean, ...] = ()
    #: The parameter space: what the model implies, and ``assumed``. A covariate's sign is stated of its label.
    space: tuple[Boolean, ...] = ()
    #: The symbols that take only integer values.
    integers: frozenset[Symbol] = frozenset()
    #: What must hold beyond ``space`` for the question to make sense, such as n ≥ 2 for a sample variance.
    requires: tuple[Boolean, ...] = ()

    def parts(self) -> Iterator[Basic]:
        """Every sympy object in the problem, and all that their data carry."""
        return iter(self._parts)

    @cached_property
    def _parts(self) -> tuple[Basic, ...]:
        stated = [self.subjects, self.sources, self.target, self.loss, self.prior, self.unknown, self.options]
        found = list(dict.fromkeys(_leaves([*stated, self.assumed, self.requires])))
        for part in found:
            found += {held: None for datum in data_in(part) for held in datum.held if held not in found}
        return tuple(found)

    @cached_property
    def symbols(self) -> tuple[Symbol, ...]:
        """Every free scalar symbol that is not data or a covariate, in order of name."""
        indices = {source.index for source in self.sources}
        # In Sum(X.order(i), (i, 1, r)) the index is held by the atom, where the sum does not bind it.
        totals = (total for part in self.subjects for total in part.atoms(Sum, Product))
        indices |= {
            i
            for total in totals
            for i in total.variables
            if not any(i in one.free_symbols for one in self.subjects)
            and any(held.has(i) for datum in total.atoms(Datum) for held in datum.held[1:])
        }
        found = {symbol for part in self.parts() for symbol in part.free_symbols if isinstance(symbol, Symbol)}
        excluded = indices | {covariate.label for covariate in self.covariates}
        return tuple(sorted((s for s in found - excluded if not isinstance(s, Datum)), key=_name))

    @cached_property
    def covariates(self) -> tuple[IndexedBase, ...]:
        """The known sequences, such as x in ``Normal(beta*x[i], 1)``."""
        found = {base for part in self.parts() for base in part.atoms(IndexedBase) if not isinstance(base.label, Datum)}
        return tuple(sorted(found, key=str))

    @cached_property
    def parameters(self) -> tuple[Basic, ...]:
        """The symbols of the data's families, less sizes and indices."""
        found = {symbol for source in self.sources for symbol in source.family.free_symbols - {source.index}}
        sizes = {symbol for source in self.sources for symbol in source.size.free_symbols}
        excluded = sizes | {covariate.label for covariate in self.covariates}
        return tuple(sorted((s for s in found - excluded if not s.is_Indexed and not isinstance(s, Datum)), key=str))

    @property
    def facts_about_constants(self) -> tuple[Boolean, ...]:
        """The part of the space that binds no unknown. It still holds where the answer is used in another question."""
        varying = {symbol for part in (*self.unknown, *self.prior) for symbol in part.free_symbols}
        return tuple(fact for fact in self.space if not fact.free_symbols & varying)

    @cached_property
    def constants(self) -> tuple[Expr, ...]:
        """The largest parts of the statistics and the target that hold no data. Each must be a real number."""
        return tuple(dict.fromkeys(part for whole in (*self.subjects, self.target) for part in _constants(whole)))

    @cached_property
    def is_vector(self) -> bool:
        in_matrices = (getattr(part, "is_Matrix", False) for part in (*self.subjects, self.target))
        laws = (*(source.family for source in self.sources), *self.prior.values())
        return any(law.is_vector for law in laws) or any(in_matrices)

    def is_left_open(self, value: Any, conditions: Boolean) -> bool:
        """Whether ``value`` is a verdict that, under these conditions, says nothing of some values of the unknowns."""
        falls_at_one_value = self.question in ("is_consistent", "dominates")
        needs_them_all = value is S.true or (value is S.false and not falls_at_one_value)
        return needs_them_all and bool(conditions.has(*(self.unknown or self.parameters)))

    def but(self, **changes: Any) -> Problem:
        return replace(self, **changes)

    def map(self, change: Callable[[Basic], Basic]) -> Problem:
        """The problem with ``change`` applied to every sympy object in it."""
        return Problem(**{one.name: map_leaves(getattr(self, one.name), change) for one in fields(self)})


def map_leaves(value: Any, change: Callable[[Basic], Basic]) -> Any:
    """Apply ``change`` to each sympy object in nested tuples, lists and dicts."""
    if isinstance(value, Basic):
        return change(value)
    if type(value) in (tuple, list, frozenset):
        return type(value)(map_leaves(item, change) for item in value)
    if isinstance(value, dict):
        return {map_leaves(key, change): map_leaves(item, change) for key, item in value.items()}
    return value


def _constants(expr: Any) -> Iterator[Expr]:
    """A case of a ``Piecewise``, or a term of a sum, may never be reached."""
    if not isinstance(expr, Basic) or isinstance(expr, Piecewise | Sum | Product) or expr.is_Matrix:
        return
    if data_in(expr) or not isinstance(expr, Expr):
        yield from (part for arg in expr.args for part in _constants(arg))
    elif expr.args and expr.free_symbols:
        yield expr


def _name(symbol: Symbol) -> str:
    return symbol.name if type(symbol) is Symbol else str(symbol)


def _leaves(value: Any) -> list[Basic]:
    found: list[Basic] = []
    map_leaves(value, lambda leaf: found.append(leaf) or leaf)  # type: ignore[func-returns-value]
    return found
