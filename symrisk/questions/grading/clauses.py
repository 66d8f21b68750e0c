"""The clauses of an answer that is typed as a sentence: ``R = q^n if n > 1, 0 otherwise, where q = 1 - p``."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sympy import And, Expr, Piecewise, S

from symrisk.formula.names import key_of
from symrisk.formula.reading import parse
from symrisk.formula.scanner import Lexeme
from symrisk.formula.scope import Scope
from symrisk.formula.source import FormulaError
from symrisk.questions.typed.data import DataScope

_IF, _ELSE = ("if", "for", "when"), ("otherwise", "else")
_WORDS = (*_IF, *_ELSE, "where", "with")


@dataclass
class Clause:
    #: The comma or the word that opens it; nothing for the first.
    lead: list[Lexeme] = field(default_factory=list)
    body: list[Lexeme] = field(default_factory=list)

    @property
    def word(self) -> str:
        return self.lead[0].value.lower() if self.lead else ""


def clauses_of(lexemes: Sequence[Lexeme]) -> list[Clause]:
    clauses = [Clause()]
    for place, (lexeme, is_outside) in enumerate(zip(lexemes, _outside_brackets(lexemes), strict=True)):
        is_word = lexeme.kind == "NAME" and lexeme.value.lower() in _WORDS and not _is_call(lexemes[place + 1 :])
        if not (is_outside and (is_word or lexeme.kind == "COMMA")):
            clauses[-1].body.append(lexeme)
        elif clauses[-1].word == "," and not clauses[-1].body:
            clauses[-1] = Clause([lexeme])
        else:
            clauses.append(Clause([lexeme]))
    return [clause for clause in clauses if clause.body or clause.word != ","]


def joined(clauses: Sequence[Clause]) -> list[Lexeme]:
    return [lexeme for clause in clauses for lexeme in (*clause.lead, *clause.body)]


def last_side(lexemes: list[Lexeme], links: str = "=~") -> list[Lexeme]:
    """Of ``MSE = ... = p(1-p)/n`` or ``p | X ~ Beta(...)``, the final answer."""
    outside = _outside_brackets(lexemes)
    signs = [place for place, one in enumerate(lexemes) if outside[place] and one.value in tuple(links)]
    return lexemes[signs[-1] + 1 :] if signs else lexemes


def without_definitions(
    text: str, clauses: list[Clause], scope: DataScope, is_taken: Callable[[str], bool]
) -> tuple[list[Clause], DataScope]:
    """The clauses before ``where q = 1 - p``, and the scope in which q has that meaning."""
    clauses = list(clauses)
    while len(clauses) > 1 and [one.value for one in clauses[-1].body[1:2]] == ["="]:
        name, _, *value = clauses[-1].body
        is_used = any(key_of(name.value) in key_of(one.value) for one in joined(clauses[:-1]) if one.kind == "NAME")
        if name.kind != "NAME" or is_taken(name.value) or not is_used:
            break
        scope = scope.binding({name.value: parse(text, scope, lexemes=value).number()})
        clauses.pop()
    return clauses, scope


def is_in_cases(clauses: Sequence[Clause]) -> bool:
    return any(clause.word != "," or _is_condition(clause) for clause in clauses[1:])


def in_cases(text: str, clauses: Sequence[Clause], scope: Scope) -> Expr:
    """``a if x > 0, b otherwise``, or ``a, x > 0; b, x <= 0``."""
    cases: list[list[Any]] = []
    for clause, following in zip(clauses, (*clauses[1:], Clause()), strict=True):
        is_open = bool(cases) and cases[-1][1] is None
        is_value = not clause.lead or (
            clause.word == "," and not is_open and (following.word in _IF + _ELSE or not _is_condition(clause))
        )
        if clause.word in _ELSE and is_open and not clause.body:
            cases[-1][1] = S.true
        elif is_value or (clause.word in _ELSE and not is_open):
            value = parse(text, scope, lexemes=last_side(clause.body)).number()
            cases.append([value, None if is_value else S.true])
        else:
            condition = parse(text, scope, lexemes=clause.body).case()
            cases[-1][1] = condition if is_open else And(cases[-1][1], condition)
    if any(condition is None for _, condition in cases):
        raise FormulaError("Each value needs its case, as in 1 if X > 0, 0 otherwise.", text, 0, len(text))
    return Piecewise(*map(tuple, cases))


def _is_condition(clause: Clause) -> bool:
    outside = _outside_brackets(clause.body)
    return any(
        is_outside and one.kind in ("RELATION", "IN") for one, is_outside in zip(clause.body, outside, strict=True)
    )


def _is_call(rest: Sequence[Lexeme]) -> bool:
    """Whether several arguments follow, as they do in ``if(X > c, X, 0)``."""
    outside = _outside_brackets(rest)
    inside = rest[1 : outside.index(True)] if rest and rest[0].kind == "OPEN" and True in outside else []
    return len(clauses_of(inside)) > 1


def _outside_brackets(lexemes: Sequence[Lexeme]) -> list[bool]:
    """For each lexeme, whether every bracket is closed after it."""
    depth, outside = 0, []
    for lexeme in lexemes:
        depth += (lexeme.kind == "OPEN") - (lexeme.kind == "CLOSE")
        outside.append(depth == 0)
    return outside
