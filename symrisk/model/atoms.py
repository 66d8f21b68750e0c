"""Data as opaque atoms: each carries its model where no sympy algorithm can reach it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Self

from sympy import Basic, Symbol, Tuple, cacheit, sympify

from symrisk.algebra.rewriting import rewritten
from symrisk.model.families import Family


class Datum:
    """An atom that carries a model. Parameters are not among its free symbols, so only sizes follow ``subs``."""

    @property
    def source(self) -> Any:
        """The sample or observation that it comes from. A source has a ``name``, ``family``, ``size`` and ``index``."""
        raise NotImplementedError

    @property
    def held(self) -> tuple[Basic, ...]:
        """All that it carries."""
        raise NotImplementedError

    def remodel(self, change: Callable[[Basic], Basic]) -> Basic:
        """The same atom with ``change`` applied to all that it carries."""
        raise NotImplementedError


class DataSymbol(Datum, Symbol):
    """A scalar datum. There is no registry, so a name may be redefined in a notebook."""

    _held: tuple[Basic, ...]
    _identity: tuple[Any, ...]

    @classmethod
    def _holding(cls, name: str, *held: Basic) -> Self:
        atom = Symbol.__xnew__(cls, name, real=True)
        atom._held, atom._identity = held, (name, *map(_as_spelled, held))
        atom._validate()
        return atom

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self)._holding, (self.name, *self._held)

    @property
    def held(self) -> tuple[Basic, ...]:
        return self._held

    def remodel(self, change: Callable[[Basic], Basic]) -> Basic:
        held = tuple(map(change, self._held))
        return self if held == self._held else self._holding(self.name, *held)

    def _validate(self) -> None:
        """Raise ``ModelError`` if what the atom carries makes no sense."""

    def _hashable_content(self) -> tuple[Any, ...]:
        return self._identity

    @cacheit
    def sort_key(self, order: Any = None) -> tuple[Any, ...]:
        """All order statistics of a sample share a name, and a tie would leave their order to the hash seed."""
        kind, _, *rest = super().sort_key(order)
        return kind, (1, (" ".join([self.name, *map(str, self._held[1:])]),)), *rest

    def _size_symbols(self) -> set[Basic]:
        source = self.source
        own = (part for part in self._held if not isinstance(part, Family) and part not in (source, source.index))
        return set().union(*(size.free_symbols for size in (source.size, *source.family.sizes, *own)))

    def _eval_subs(self, old: Basic, new: Basic) -> Basic | None:
        if isinstance(old, Symbol) and old in self._size_symbols():
            return self.remodel(lambda part: part._subs(old, new))
        return None

    def _xreplace(self, rule: Mapping[Basic, Any]) -> tuple[Basic, bool]:
        if self in rule:
            return rule[self], True
        sizes = {symbol: sympify(rule[symbol], strict=True) for symbol in self._size_symbols() if symbol in rule}
        return (self.remodel(lambda part: part.xreplace(sizes)), True) if sizes else (self, False)

    def xreplace(self, rule: Mapping[Basic, Any], hack2: bool = False) -> Basic:
        return self._xreplace(rule)[0]


def _as_spelled(part: Basic) -> Basic:
    """Normal(sd=2) equals Normal(var=4). Their data must differ, or a cache would hand out one for the other."""
    return Tuple(part, *map(_as_spelled, part.args)) if isinstance(part, Family | Tuple) else part


def data_in(expr: Basic) -> frozenset[Any]:
    """Every datum in ``expr``."""
    return _data_in(expr) if isinstance(expr, Basic) else frozenset(expr.atoms(Datum))


@lru_cache(maxsize=8192)
def _data_in(expr: Basic) -> frozenset[Any]:
    return frozenset([expr] if isinstance(expr, Datum) else ()).union(*map(_data_in, expr.args))


def has_data(expr: Basic) -> bool:
    return bool(data_in(expr))


def sources_of(*exprs: Basic) -> tuple[Any, ...]:
    """The samples and observations that ``exprs`` use, in order of name."""
    found = {datum.source for expr in exprs for datum in data_in(expr)}
    if len({source.name for source in found}) == len(found):
        return tuple(sorted(found, key=lambda source: source.name))
    return tuple(sorted(found, key=lambda source: (source.name, str(source.family), str(source.size))))


def substitute(expr: Basic, values: Mapping[Basic, Basic]) -> Basic:
    """``xreplace`` that leaves every model alone, its sizes too."""
    return rewritten(expr, lambda part: values.get(part, part if isinstance(part, Datum) else None))


def remodel(expr: Basic, values: Mapping[Basic, Basic]) -> Basic:
    """``xreplace`` that reaches into every model."""
    known = dict(values)

    def change(part: Basic) -> Basic | None:
        if isinstance(part, Datum) and part not in known:
            known[part] = part.remodel(lambda held: rewritten(held, change))
        return known.get(part)

    return rewritten(expr, change)
