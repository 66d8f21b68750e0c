"""Functions and laws that are written as a decorated letter, such as ``K_ν(z)`` and ``Φ^{-1}(q)``, as plain calls."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from symrisk.formula.scanner import Lexeme, scan
from symrisk.formula.scope import NewNames

if TYPE_CHECKING:
    from symrisk.formula.scope import Scope

_LETTERS = ("I", "K", "E", "H", "F", "Phi", "psi")


@dataclass
class _Decorated:
    """A letter with what stands below it, above it and in brackets after it."""

    letter: Lexeme
    below: list[Lexeme] = field(default_factory=list)
    above: list[Lexeme] = field(default_factory=list)
    arguments: list[Lexeme] = field(default_factory=list)
    #: The places just after the scripts, and just after the arguments.
    scripts_end: int = 0
    end: int = 0

    @property
    def exponent(self) -> str:
        return "".join(one.value for one in self.above)

    @property
    def order(self) -> list[Lexeme]:
        """The k of a superscript (k)."""
        return self.above[1:-1] if self.exponent.startswith("(") else []

    def call(self, name: str, *parts: list[Lexeme]) -> list[Lexeme]:
        last = max(one.end for part in (*parts, [self.letter]) for one in part)
        made = [replace(self.letter, value=name), replace(self.letter, kind="OPEN", value="(")]
        for part in filter(None, parts):
            made += [*part, Lexeme("COMMA", ",", last, last)]
        return [*made[:-1], Lexeme("CLOSE", ")", last, last)]


def as_calls(lexemes: list[Lexeme], scope: Scope, *, may_be_a_law: bool) -> list[Lexeme]:
    """A letter that the problem uses keeps its own meaning."""
    lexemes = _law(lexemes) if may_be_a_law else list(lexemes)
    for place in reversed(range(len(lexemes))):
        name = lexemes[place].value
        if name in ("1", "I", "indicator") and not scope.knows(name) and _has_event_below(lexemes, place):
            lexemes[place : place + 2] = [replace(lexemes[place], kind="NAME", value="indicator")]
            continue
        letter = name.partition("_")[0]
        if lexemes[place].kind == "NAME" and letter in _LETTERS and not (scope.knows(name) or scope.knows(letter)):
            written = _decorated(lexemes, place)
            if letter == "H" and written.below and scope.new_names is NewNames.NONE:
                call = written.call("harmonic", written.below, written.order)
                lexemes[place : written.scripts_end] = call + _power(written, is_used=bool(written.order))
            elif written.arguments and (call := _function(letter, written)):
                lexemes[place : written.end] = call
    return lexemes


def _has_event_below(lexemes: list[Lexeme], place: int) -> bool:
    """As in ``1_{X > c}``."""
    if [one.kind for one in lexemes[place + 1 : place + 3]] != ["SUB", "OPEN"]:
        return False
    return any(one.kind in ("RELATION", "IN") for one in lexemes[place + 2 : _end_of_group(lexemes, place + 2)])


def _function(letter: str, written: _Decorated) -> list[Lexeme]:
    below, arguments = written.below, written.arguments
    if letter == "Phi" and written.exponent in ("-1", "(-1)"):
        return written.call("probit", arguments)
    if letter == "F" and written.exponent == "-1":
        return written.call("Quantile", arguments, _law(below))
    if letter == "psi" and written.order:
        return written.call("polygamma", written.order, arguments)
    if not below or written.above or letter not in "IKE":
        return []
    if letter == "I" and _has_several(arguments):
        return written.call("betainc_regularized", arguments, [replace(below[0], kind="NUMBER", value="0")], below)
    return written.call({"I": "besseli", "K": "besselk", "E": "expint"}[letter], below, arguments)


def _law(lexemes: list[Lexeme]) -> list[Lexeme]:
    """``t_n``, ``χ²_n`` and ``F_{m, n}``, if that is all there is."""
    if lexemes and lexemes[0].kind == "NAME":
        written = _decorated(lexemes, 0)
        names = {("t", ""): "StudentT", ("chi", "2"): "ChiSquared", ("F", ""): "FisherF"}
        name = names.get((lexemes[0].value.partition("_")[0], written.exponent))
        if name and written.below and written.scripts_end == len(lexemes):
            return written.call(name, written.below)
    return list(lexemes)


def _power(written: _Decorated, *, is_used: bool) -> list[Lexeme]:
    """The superscript as an ordinary exponent, unless it has been used as something else."""
    if is_used or not written.above:
        return []
    first, last = written.above[0], written.above[-1]
    opening = [replace(first, kind="POWER", value="^"), replace(first, kind="OPEN", value="{")]
    return [*opening, *written.above, replace(last, kind="CLOSE", value="}")]


def _decorated(lexemes: list[Lexeme], place: int) -> _Decorated:
    letter = lexemes[place]
    suffix = [replace(one, start=letter.start, end=letter.end) for one in scan(letter.value.partition("_")[2])]
    written, place = _Decorated(letter, suffix), place + 1
    while place + 1 < len(lexemes) and (kind := lexemes[place].kind) in ("SUB", "POWER"):
        end = _end_of_group(lexemes, place + 1 + (lexemes[place + 1].kind == "MINUS"))
        script = lexemes[place + 1 : end]
        script = script[1:-1] if script[0].value == "{" else script
        written.below, written.above = (script, written.above) if kind == "SUB" else (written.below, script)
        place = end
    written.scripts_end = written.end = place
    if place < len(lexemes) and lexemes[place].value == "(":
        written.end = _end_of_group(lexemes, place)
        written.arguments = lexemes[place + 1 : written.end - 1]
    return written


def _end_of_group(lexemes: list[Lexeme], start: int) -> int:
    """The place after the bracketed group, or the single lexeme, at ``start``."""
    depth = 0
    for place in range(start, len(lexemes)):
        depth += (lexemes[place].kind == "OPEN") - (lexemes[place].kind == "CLOSE")
        if depth <= 0:
            return place + 1
    return len(lexemes)


def _has_several(arguments: list[Lexeme]) -> bool:
    place = 0
    while place < len(arguments) and arguments[place].kind != "COMMA":
        place = _end_of_group(arguments, place)
    return place < len(arguments)
