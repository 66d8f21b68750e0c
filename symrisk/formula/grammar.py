"""The grammar. Tokens get their roles from the names in scope, so that ``p(1-p)`` multiplies and ``log(p)`` calls."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from lark import Lark, Token, Tree, UnexpectedToken
from lark.lexer import Lexer

from symrisk.formula.limits import DEEPEST_NESTING
from symrisk.formula.names import GREEK, is_letter
from symrisk.formula.notations import as_calls
from symrisk.formula.runs import without_runs
from symrisk.formula.scanner import Lexeme
from symrisk.formula.scope import NewNames
from symrisk.formula.source import FormulaError

if TYPE_CHECKING:
    from symrisk.formula.scope import Scope

_GRAMMAR = """
?start: item | item (COMMA item)+ -> several
?item: either | either TILDE either -> law | either COLON either -> pair | KEYWORD item -> keyword | DOTS -> dots

?either: both (OR both)*
?both: negation (AND negation)*
?negation: comparison | NOT negation
?comparison: span (RELATION span)* | span IN span -> membership
?span: sum | sum DOTS sum

?sum: term ((PLUS | MINUS) term)*
?term: signed ((TIMES | OVER) signed)*
?signed: product | (PLUS | MINUS) signed
?product: factor+ | factor* series
series: OPERATOR [SUB group] [POWER atom] product

?factor: power | (PREFIX | RADICAL) factor -> prefixed
?power: postfix | postfix POWER exponent
?exponent: factor | (PLUS | MINUS) exponent -> signed
?postfix: atom | postfix BANG -> factorial
?atom: NUMBER -> number
     | NAME -> name
     | NAME SUB group -> subscripted
     | FUNCTION group -> call
     | FRACTION group group -> fraction
     | ROOT group -> root
     | ROOT_OF_DEGREE group group -> root
     | BAR_OPEN sum BAR_CLOSE -> absolute
     | group
group: OPEN (item (COMMA item)* COMMA?)? CLOSE

%declare NUMBER NAME FUNCTION PREFIX RADICAL KEYWORD OPERATOR FRACTION ROOT ROOT_OF_DEGREE SUB OPEN CLOSE BAR_OPEN
%declare BAR_CLOSE PLUS MINUS TIMES OVER POWER BANG RELATION IN AND OR NOT COMMA COLON DOTS TILDE
"""
_ENDS_A_VALUE = ("NUMBER", "NAME", "CLOSE", "BAR_CLOSE", "BANG")
_STARTS_A_VALUE = ("NAME", "NUMBER", "FRACTION", "ROOT", "RADICAL", "BAR")
_LONGEST_RUN = 24
_COEFFICIENTS = "abckw"
_PROBABILITY = re.compile(r"p|pr|prob|\w*probability", re.IGNORECASE)
_AFTER_A_SUBSCRIPT = re.compile(r"(?<=_)\d+(?=[A-Za-z])")


class _Given(Lexer):
    """Hands lark the tokens that were already cut."""

    def __init__(self, configuration: Any) -> None:
        pass

    def lex(self, tokens: Any) -> Iterator[Token]:  # type: ignore[override]
        return iter(tokens)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer=_Given, propagate_positions=True, maybe_placeholders=False)


def parse_tree(text: str, lexemes: list[Lexeme], scope: Scope, *, as_call: bool) -> Tree[Token]:
    """With ``as_call``, a name that starts the formula is a function whatever else it may mean."""
    if not lexemes:
        raise FormulaError("A formula is needed here.", text, len(text), len(text))
    _argument_counts(text, lexemes)  # unmatched brackets are reported as they were typed
    lexemes = without_runs(lexemes, scope)
    cast = _Casting(text, as_calls(lexemes, scope, may_be_a_law=as_call), scope).run(as_call)
    parser = _parser().parse_interactive()
    try:
        for one in cast:
            parser.feed_token(Token(one.kind, one.value, one.start, 1, one.start, 1, one.end, one.end))
        tree: Tree[Token] = parser.feed_token(Token("$END", ""))
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise FormulaError("The formula ends too early.", text, cast[-1].start, cast[-1].end) from None
        start, end = error.token.start_pos, error.token.end_pos
        raise FormulaError(f"{text[start:end]} was not expected here.", text, start, end) from None
    _require_shallow(text, tree)
    return tree


def _argument_counts(text: str, lexemes: list[Lexeme]) -> dict[int, int]:
    """For each opening bracket, by its place among the lexemes, how many items it holds."""
    counts: dict[int, int] = {}
    unclosed: list[int] = []
    for place, lexeme in enumerate(lexemes):
        if lexeme.kind == "OPEN":
            unclosed.append(place)
            counts[place] = 1
        elif lexeme.kind == "COMMA" and unclosed:
            counts[unclosed[-1]] += 1
        elif lexeme.kind == "CLOSE":
            if not unclosed:
                raise FormulaError(f"This {lexeme.value} closes no bracket.", text, lexeme.start, lexeme.end)
            opened = unclosed.pop()
            pair = lexemes[opened].value + lexeme.value
            if pair not in ("()", "[]", "{}") and not (pair in ("(]", "[)") and counts[opened] == 2):
                reason = f"This {pair[1]} does not match the {pair[0]} in column {lexemes[opened].start + 1}."
                raise FormulaError(reason, text, lexeme.start, lexeme.end)
    if unclosed:
        bracket = lexemes[unclosed[-1]]
        raise FormulaError(f"This {bracket.value} is never closed.", text, bracket.start, bracket.end)
    return counts


class _Casting:
    """Gives each lexeme its role in the grammar."""

    def __init__(self, text: str, lexemes: list[Lexeme], scope: Scope) -> None:
        self.text, self.scope = text, scope
        self.counts = _argument_counts(text, lexemes)
        self.lexemes = [*lexemes, *[Lexeme("", "", len(text), len(text))] * 3]
        #: Letters that stand alone somewhere, and so are symbols: the phi of ``phi(1 - phi)``.
        self.letters = {
            one.value for one, after in pairwise(self.lexemes) if after.kind != "OPEN" and is_letter(one.value)
        }

    def run(self, as_call: bool) -> list[Lexeme]:
        cast: list[Lexeme] = []
        callers: list[str | None] = [None]  # for each open bracket, the function that it belongs to
        open_bars = [0]
        for place, (lexeme, after) in enumerate(pairwise(self.lexemes[:-2])):
            before = cast[-1].kind if cast else ""
            if lexeme.kind == "OPEN":
                callers.append(cast[-1].value if before == "FUNCTION" else None)
                open_bars.append(0)
            elif lexeme.kind == "CLOSE":
                del callers[-1], open_bars[-1]
            if lexeme.kind == "BAR" and not open_bars[-1] and before == "CLOSE" and self._means_or(lexeme, after):
                if _PROBABILITY.fullmatch(callers[-1] or ""):
                    reason = 'This | may mean "or" or "given". Write or, or divide P(A and B) by P(B).'
                    raise FormulaError(reason, self.text, lexeme.start, lexeme.end)
                cast.append(replace(lexeme, kind="OR"))
            elif lexeme.kind == "BAR":
                closes = open_bars[-1] > 0 and before in _ENDS_A_VALUE
                open_bars[-1] += -1 if closes else 1
                cast.append(replace(lexeme, kind="BAR_CLOSE" if closes else "BAR_OPEN"))
            elif lexeme.kind == "ROOT" and after.value == "[":
                cast.append(replace(lexeme, kind="ROOT_OF_DEGREE"))
            elif lexeme.value == "=" and before == "KEYWORD":
                continue
            elif lexeme.kind != "NAME":
                cast.append(lexeme)
            elif after.value == "=" and self._is_keyword(lexeme.value, callers[-1], before):
                cast.append(replace(lexeme, kind="KEYWORD"))
            elif after.kind == "OPEN" and (before == "TILDE" or (as_call and not cast)):
                cast.append(replace(lexeme, kind="FUNCTION"))
            else:
                cast += self._name(place)
        return cast

    def _means_or(self, bar: Lexeme, after: Lexeme) -> bool:
        """As sympy prints it: ``(x < 0) | (x > 1)``."""
        return self.text[bar.start - 1 : bar.end + 1] == " | " and after.value in ("(", "Eq", "Ne")

    def _is_keyword(self, name: str, caller: str | None, before: str) -> bool:
        """``rate=`` names an argument, but the ``X =`` of ``probability(X = 1)`` starts an equation."""
        starts_argument = before in ("OPEN", "COMMA")
        return caller is not None and starts_argument and self.scope.is_keyword(name, caller, first=before == "OPEN")

    def _name(self, place: int) -> list[Lexeme]:
        name, after, _, third = self.lexemes[place : place + 4]
        arguments, scope = self.counts.get(place + 1, 0), self.scope
        *factors, last = [name] if arguments > 1 and scope.function(name.value) else self._factors(name, after)
        word = last.value
        if after.value == "[" and (scope.is_indexed(word) or (third.value == "]" and not self._is_call(last))):
            return [*factors, last, Lexeme("SUB", "_", after.start, after.start)]
        if arguments:
            return [*factors, replace(last, kind="FUNCTION") if arguments > 1 or self._is_call(last) else last]
        is_prefix = (
            after.kind in _STARTS_A_VALUE and scope.function(word) and not (scope.knows(word) or is_letter(word))
        )
        return [*factors, replace(last, kind="PREFIX") if is_prefix else last]

    def _factors(self, name: Lexeme, after: Lexeme) -> list[Lexeme]:
        """As in LaTeX, ``c_1X`` and ``β_1x_i`` are products, though ``c_1`` is new."""
        digits = _AFTER_A_SUBSCRIPT.search(name.value)
        if digits and not self.scope.knows(name.value) and "{" not in self.text[name.start : name.end]:
            head, rest = name.value[: digits.end()], name.value[digits.end() :]
            if self.scope.knows(rest) or rest.endswith("_i") or after.value in ("_", "["):
                split = name.end - len(rest)
                return [replace(name, value=head, end=split), replace(name, value=rest, start=split)]
        if self._has_a_coefficient(name, after):
            return [
                replace(name, value=name.value[0], end=name.start + 1),
                replace(name, value=name.value[1:], start=name.start + 1),
            ]
        return _split(name, self.scope)

    def _has_a_coefficient(self, name: Lexeme, after: Lexeme) -> bool:
        """``cX``, ``bx_i`` and ``ksigma`` are products, though the first letter may be new."""
        word, rest, scope = name.value, name.value[1:], self.scope
        if word[0] not in _COEFFICIENTS or scope.new_names is NewNames.NONE or scope.knows(word) or is_letter(word):
            return False
        if scope.new_names is NewNames.ANY:
            is_covariate = is_letter(rest) and (rest.endswith("_i") or after.value == "[")
            is_in_a_density = (rest == "x" and rest in self.letters) or (rest, after.kind) == ("e", "POWER")
            if is_covariate or is_in_a_density or rest in GREEK.values():
                return True
        return rest[:1].isupper() and scope.is_indexed(rest[0]) and scope.knows(rest)

    def _is_call(self, name: Lexeme) -> bool:
        """Whether a name before one bracketed item is a function of it. A symbol multiplies."""
        word, scope = name.value, self.scope
        if word == "gamma":  # in letters it is a call, which is refused if it could be the symbol too
            return self.text[name.start] == "g"
        if not is_letter(word):
            return scope.function(word) is not None or not scope.knows(word)
        return scope.function(word) is not None and not (scope.knows(word) or word in self.letters or word == "beta")


def _split(name: Lexeme, scope: Scope) -> list[Lexeme]:
    """``np`` as n times p, but only if it has no meaning of its own and is made of known names in just one way."""
    word = name.value
    if scope.knows(word) or scope.function(word) or is_letter(word) or len(word) > _LONGEST_RUN:
        return [name]
    ways: dict[int, list[list[str]]] = {0: [[]]}
    for end in range(1, len(word) + 1):
        found = [
            [*way, piece]
            for start in range(end)
            if not (piece := word[start:end]).startswith("_") and not piece.endswith("_")
            if scope.knows(piece) or (end == len(word) and len(piece) > 2 and scope.function(piece))
            for way in ways[start]
        ]
        ways[end] = [way for way in found if len(way) == min(map(len, found))][:2]
    if len(ways[len(word)]) != 1:
        return [name]
    pieces, start = [], name.start
    for piece in ways[len(word)][0]:
        pieces.append(Lexeme("NAME", piece, start, min(start + len(piece), name.end)))
        start = pieces[-1].end
    return [*pieces[:-1], replace(pieces[-1], end=name.end)]


def _require_shallow(text: str, tree: Tree[Token]) -> None:
    level = [tree]
    for _ in range(DEEPEST_NESTING):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        start = level[0].meta.start_pos
        raise FormulaError(f"A formula may be nested at most {DEEPEST_NESTING} deep.", text, start, start + 1)
