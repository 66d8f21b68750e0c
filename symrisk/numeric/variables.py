"""What is integrated over: variables with a law, tables of weighted rows, and batches of their values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sympy import Basic, Dummy, preorder_traversal

from symrisk.model.families import Family
from symrisk.model.families.base import Piece
from symrisk.numeric.arrays import Array
from symrisk.numeric.scope import symbols_in

#: The values of the outer variables, one row for each inner integral that is being done.
Columns = Mapping[Any, Array]


@dataclass(frozen=True)
class Variable:
    """A symbol, and the pieces of its law in terms of that symbol. They may use the variables before it."""

    key: Basic
    pieces: tuple[Piece, ...]

    @property
    def keys(self) -> tuple[Basic, ...]:
        return (self.key,)

    @property
    def is_discrete(self) -> bool:
        return all(piece.kind != "interval" for piece in self.pieces)

    @property
    def is_continuous(self) -> bool:
        return all(piece.kind == "interval" for piece in self.pieces)

    @property
    def needs(self) -> frozenset[Basic]:
        """The other symbols that its law uses."""
        return frozenset().union(*(symbols_in(part) for piece in self.pieces for part in piece[1:])) - {self.key}


@dataclass(frozen=True, eq=False)
class Table:
    """Finitely many joint values of some symbols, with their log-weights."""

    columns: Columns
    log_weights: Array

    @property
    def keys(self) -> tuple[Basic, ...]:
        return tuple(self.columns)


@lru_cache(maxsize=1024)
def variable_of(key: Basic, family: Family) -> Variable:
    return Variable(key, tuple(family.pieces(key)))


@lru_cache(maxsize=8192)
def placeholder(*label: Any) -> Dummy:
    """The same private symbol for the same label, so that what is built on it can be cached."""
    return Dummy("v", real=True)


@lru_cache(maxsize=1024)
def end_gaps(key: Basic, piece: Piece) -> tuple[tuple[Basic, int], ...]:
    """Where the density is written in the distance from its lower (0) or upper (1) end, such as 1 − x.

    The integrator knows that distance exactly, while the subtraction would round it to zero.
    """
    parts = set(preorder_traversal(piece.weight))
    gaps = ((key - piece.lower, 0), (piece.upper - key, 1))
    return tuple((gap, end) for gap, end in gaps if gap != key and gap in parts)


def rows_of(columns: Columns, rows: Array) -> dict[Any, Array]:
    return {key: column[rows] for key, column in columns.items()}
