"""A decision problem with finitely many states, actions and outcomes, read from its two tables."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any

from sympy import MatrixBase

from symrisk.errors import ModelError
from symrisk.model.families import Family
from symrisk.model.families.base import VARIABLE
from symrisk.model.inputs import as_expression

#: With more rules than this, listing them all is of no use to anyone.
MOST_RULES = 5000

Rows = dict[Hashable, dict[Hashable, Fraction]]


class DecisionRule(Mapping[Hashable, Hashable]):
    """A numbered non-randomised rule: the action for each outcome. It equals the plain dict of those."""

    def __init__(self, number: int, actions: Mapping[Hashable, Hashable]) -> None:
        self.number, self._actions = number, dict(actions)

    def __getitem__(self, outcome: Hashable) -> Hashable:
        return self._actions[outcome]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._actions)

    def __len__(self) -> int:
        return len(self._actions)

    def __hash__(self) -> int:
        return hash(frozenset(self._actions.items()))

    def __repr__(self) -> str:
        return f"δ{self.number}{self._actions}"


@dataclass(frozen=True, eq=False)
class Tables:
    """``losses[state][action]`` and ``probabilities[state][outcome]``."""

    losses: Rows
    probabilities: Rows

    @property
    def states(self) -> list[Hashable]:
        return list(self.losses)

    @property
    def actions(self) -> list[Hashable]:
        return list(next(iter(self.losses.values())))

    @property
    def outcomes(self) -> list[Hashable]:
        return list(next(iter(self.probabilities.values())))

    def rules(self) -> list[DecisionRule]:
        if (count := len(self.actions) ** len(self.outcomes)) > MOST_RULES:
            raise ModelError(f"There are {count} rules, and at most {MOST_RULES} are listed. Pool some outcomes.")
        choices = product(self.actions, repeat=len(self.outcomes))
        return [
            DecisionRule(number, dict(zip(self.outcomes, one, strict=True))) for number, one in enumerate(choices, 1)
        ]

    def prior(self, given: Any) -> dict[Hashable, Fraction]:
        weights = _row(given, "the prior", self.states)
        if set(weights) != set(self.states):
            raise ModelError(f"The prior needs one probability for each of the states {self.states}.")
        _require_distribution(weights, "The prior probabilities")
        return {state: weights[state] for state in self.states}


def read_tables(losses: Any, probabilities: Any) -> Tables:
    loss_rows = _rows(losses, "the losses", "a")
    states, actions = list(loss_rows), next(iter(loss_rows.values()))
    for state, row in loss_rows.items():
        if set(row) != set(actions):
            raise ModelError(
                f"The losses in state {state!r} must be for the same actions as the first, {list(actions)}."
            )
    no_data = {state: {"always": 1} for state in states}
    chance_rows = _rows(no_data if probabilities is None else probabilities, "the probabilities", "x", states)
    if set(chance_rows) != set(states):
        raise ModelError(f"The probabilities need one row for each of the states {states}, and no other.")
    outcomes = dict.fromkeys(outcome for state in states for outcome in chance_rows[state])
    for state in states:
        _require_distribution(chance_rows[state], f"The probabilities in state {state!r}")
    return Tables(
        {state: {action: loss_rows[state][action] for action in actions} for state in states},
        {state: {outcome: chance_rows[state].get(outcome, Fraction(0)) for outcome in outcomes} for state in states},
    )


def _rows(table: Any, role: str, letter: str, states: Sequence[Hashable] = ()) -> Rows:
    table = table.tolist() if isinstance(table, MatrixBase) or hasattr(table, "ndim") else table
    if isinstance(table, list | tuple):
        names = states if len(states) == len(table) else [f"theta{number}" for number in range(1, len(table) + 1)]
        table = dict(zip(names, table, strict=True))
    if not isinstance(table, Mapping) or not table:
        raise ModelError(f"Give {role} as a dict with a row for each state, or as a list of rows.")
    return {state: _row(row, f"{role} in state {state!r}", letter) for state, row in table.items()}


def _row(row: Any, role: str, names: str | Sequence[Hashable]) -> dict[Hashable, Fraction]:
    if isinstance(row, Family):
        row = _masses(row)
    if isinstance(row, list | tuple):
        labels = [f"{names}{number}" for number in range(1, len(row) + 1)] if isinstance(names, str) else names
        row = dict(zip(labels, row, strict=True)) if len(labels) == len(row) else None
    if not isinstance(row, Mapping) or not row:
        raise ModelError(f"Give {role} as a dict, or as a list with one number for each entry.")
    return {label: _number(value, role) for label, value in row.items()}


def _masses(family: Family) -> dict[Hashable, Any]:
    pieces = family.pieces(VARIABLE)
    if any(kind == "interval" or not (upper - lower).is_Integer for kind, lower, upper, _ in pieces):
        raise ModelError(f"{family} does not have finitely many values. Group them into a table of outcomes.")
    values = [lower + step for _, lower, upper, _ in pieces for step in range(upper - lower + 1)]
    return {int(value) if value.is_Integer else value: family.density(value) for value in values}


def _number(value: Any, role: str) -> Fraction:
    number = as_expression(value, f"an entry of {role}")
    if not number.is_Rational:
        raise ModelError(f"An entry of {role} is {number}. Give a whole number, a decimal or a fraction.")
    return Fraction(number.p, number.q)


def _require_distribution(row: Mapping[Hashable, Fraction], role: str) -> None:
    if min(row.values()) < 0 or sum(row.values()) != 1:
        raise ModelError(
            f"{role} must be non-negative with sum 1, but they are {', '.join(map(str, row.values()))}. "
            "Write a third as Rational(1, 3) or Fraction(1, 3), not as a decimal."
        )
