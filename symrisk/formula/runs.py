"""Draws that are listed with dots, as the statistic that they spell: ``X1 + ... + Xn`` and ``max(X1, ..., Xn)``."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from symrisk.formula.names import key_of
from symrisk.formula.scanner import Lexeme

if TYPE_CHECKING:
    from symrisk.formula.scope import Scope

_OF_A_LIST = ("max", "min", "mean", "median")
_BESIDE_A_SUM = ("", ",", "+", "<", ">", "<=", ">=", "=")
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


def without_runs(lexemes: list[Lexeme], scope: Scope) -> list[Lexeme]:
    lexemes, place = list(lexemes), 0
    while (place := place + 1) < len(lexemes):
        if lexemes[place].kind == "DOTS" and (found := _run_at(lexemes, place, scope)):
            start, end, statistic = found
            lexemes[start:end], place = statistic, start
    return lexemes


def _run_at(lexemes: list[Lexeme], dots: int, scope: Scope) -> tuple[int, int, list[Lexeme]] | None:
    """Where the run starts and ends, and what takes its place."""

    def at(place: int) -> str:
        return key_of(lexemes[place].value) if 0 <= place < len(lexemes) else ""

    link = at(dots - 1)
    if link not in ("+", ",") or at(dots + 1) != link or (name := scope.sample_ending_in(at(dots + 2))) is None:
        return None
    end = dots + 3
    for count in (3, 2, 1):
        start = dots - 2 * count
        if [at(place) for place in range(start, dots)] != [
            one for k in range(count) for one in (f"{name}{k + 1}", link)
        ]:
            continue
        sample = Lexeme("NAME", name, lexemes[start].start, lexemes[end - 1].end)
        if link == "," and at(start - 2) in _OF_A_LIST and at(end) in _CLOSING:
            return start, end, [sample]
        if link == "+" and at(start - 1) in _BESIDE_A_SUM + _OPENING and at(end) in (*_BESIDE_A_SUM, *_CLOSING, "-"):
            opening, closing = replace(sample, kind="OPEN", value="("), replace(sample, kind="CLOSE", value=")")
            return start, end, [replace(sample, value="sum"), opening, sample, closing]
    return None
