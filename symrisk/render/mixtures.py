"""Gives letters to the long weights of a mixture or a table, so that its components can be seen."""

from __future__ import annotations

from collections.abc import Container
from typing import Any, NamedTuple

from sympy import Add, Expr, Mul, S, Symbol

from symrisk.algebra.lengths import length
from symrisk.model.families import Mixture
from symrisk.model.families.custom import Table

_LONGEST_WEIGHT = 12


class Lettered(NamedTuple):
    #: The law, with letters for its weights.
    family: Mixture | Table
    weights: dict[Symbol, Expr]

    def proportions(self) -> dict[Symbol, Expr] | None:
        """The weights without the sum that normalises them, if they share one."""
        shared = set.intersection(*(set(Mul.make_args(weight)) for weight in self.weights.values()))
        total = next((one for one in shared if one.is_Pow and one.exp is S.NegativeOne and one.base.is_Add), None)
        if total is None or Add(*(weight / total for weight in self.weights.values())) != total.base:
            return None
        return {letter: weight / total for letter, weight in self.weights.items()}


def lettered(family: Any, taken: Container[str]) -> Lettered | None:
    """``None`` unless it has long weights."""
    if not isinstance(family, Mixture | Table) or max(length(weight) for _, weight in family.args) <= _LONGEST_WEIGHT:
        return None
    places = range(1, len(family.args) + 1)
    spellings = {stem: [stem, *(f"{stem}{bar}{at}" for at in places for bar in ("", "_"))] for stem in "wquv"}
    stem = next((stem for stem, names in spellings.items() if not any(name in taken for name in names)), None)
    if stem is None:
        return None
    letters = [Symbol(f"{stem}_{place}", positive=True) for place in places]
    rows = [row.func(row[0], letter) for row, letter in zip(family.args, letters, strict=True)]
    return Lettered(family._from_args(*rows), dict(zip(letters, (weight for _, weight in family.args), strict=True)))
