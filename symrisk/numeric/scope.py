"""The values of symbols as arrays, and the kinks, jumps and poles that are met in evaluating with them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import combinations
from typing import Any, NamedTuple

from sympy import Basic, Symbol

from symrisk.model.data import OrderStatistic
from symrisk.numeric.arrays import Array, CannotTell, np
from symrisk.numeric.operations import log_abs_of, value_of


class Draws(NamedTuple):
    """A sample, as arrays or as expressions for them. With ``counts``, each value stands for that many draws."""

    values: Sequence[Any] | Mapping[int, Any]
    counts: Sequence[Any] | None = None


class Scope:
    """What each symbol stands for: an array, another expression, or a function of the scope.

    A whole expression may be a key too. With ``switches``, evaluation stores there each quantity whose zero is a
    kink, a jump or a pole of the result.
    """

    def __init__(self, values: Mapping[Any, Any], switches: dict[Hashable, Array] | None = None) -> None:
        self.values, self.switches = values, switches
        self._known: dict[Basic, Array] = {}
        self._sorted: dict[Basic, Array] = {}
        self._outer: Scope | None = None
        self._bound: Basic | None = None
        self._path: tuple[Hashable, ...] = ()
        self.is_comparing = False

    def __call__(self, expr: Any) -> Array:
        if not isinstance(expr, Basic):
            return expr(self) if callable(expr) else expr
        value = self._known.get(expr)
        if value is None:
            if self._outer is not None and self._bound not in symbols_in(expr):
                value = self._outer(expr)
            else:
                value = self(self.values[expr]) if expr in self.values else value_of(expr, self)
            self._known[expr] = value
        return value

    def binding(self, symbol: Basic, value: Array, label: Hashable) -> Scope:
        """This scope with one more symbol. ``label`` tells its switches from those of its siblings."""
        inner = Scope({**self.values, symbol: value}, self.switches)
        inner._outer, inner._bound, inner._path = self, symbol, (*self._path, symbol, label)
        inner._sorted = self._sorted
        return inner

    def switch(self, label: Hashable, value: Array) -> None:
        if self.switches is not None and np.ndim(value):
            self.switches[self._path, label] = value

    def log_abs(self, expr: Basic) -> Array:
        """log |expr|, also where ``expr`` itself would overflow."""
        return log_abs_of(expr, self)

    def draws(self, sample: Basic) -> Draws:
        if sample not in self.values:
            raise CannotTell(f"no values of {sample} were given")
        return self.values[sample]

    def counted(self, sample: Basic) -> list[tuple[Array, Array]]:
        values, counts = self.draws(sample)
        return [(self(value), self(counts[place]) if counts else 1.0) for place, value in enumerate(values)]

    def ranked(self, sample: Basic, rank: int) -> Array:
        """The ``rank``-th smallest draw. Counted values are in increasing order already."""
        counted = self.counted(sample)
        if self.draws(sample).counts:
            found, seen = counted[0][0], 0.0
            for value, count in counted:
                found, seen = np.where(seen < rank, value, found), seen + count
            return found
        values = [value for value, _ in counted]
        if self.switches is not None and len(values) < 5:
            for (first, a), (second, b) in combinations(enumerate(values), 2):
                self.switch((sample, first, second), a - b)
        if rank in (1, len(values)):
            return reduce(np.minimum if rank == 1 else np.maximum, values)
        if sample not in self._sorted:
            stacked = np.stack(np.broadcast_arrays(*values), axis=-1)
            self._sorted[sample] = np.sort(stacked, axis=-1) + 0 * stacked.sum(axis=-1, keepdims=True)  # keeps nan
        return self._sorted[sample][..., rank - 1]


@lru_cache(maxsize=4096)
def symbols_in(expr: Basic) -> frozenset[Basic]:
    """Every symbol in ``expr``: bound ones, data, and those in the rank of an order statistic too."""
    if isinstance(expr, OrderStatistic):
        return symbols_in(expr.rank) | {expr}
    return frozenset((expr,)) if isinstance(expr, Symbol) else frozenset().union(*map(symbols_in, expr.args))
