"""Statements with a tilde: ``X1..Xn ~ Bernoulli(p)``, ``X ~ N(θ, 1)`` and ``p ~ Beta(a, b)``."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from sympy import Expr, Integer, Symbol

from symrisk.formula.names import key_of
from symrisk.formula.reading import Formula, parse
from symrisk.formula.scanner import Lexeme, scan
from symrisk.formula.scope import NewNames
from symrisk.formula.source import FormulaError
from symrisk.model.data import Observation, Sample
from symrisk.model.families import Family
from symrisk.questions.typed.data import DataScope
from symrisk.questions.typed.laws import family_named, read_family

_IID = re.compile(r"(?<![A-Za-z])(?:i\.?i\.?d\.?|independent(?:ly)?)(?![A-Za-z])", re.IGNORECASE)
_OVER_TILDE = re.compile(r"\\(?:overset|stackrel)\{(?:\\\w+\{)?(?:i\.?i\.?d|ind)\.?\}\}?\s*\{\\sim\}")
_FORMS = 'Write "X1..Xn ~ Bernoulli(p)" for a sample, or "X ~ Normal(theta, 1)" for one draw.'
_RANGE = re.compile(r"(?:, )?(?:for )?i = 1 (?:, 2 )?(?:, )?\.\. (?:, )?(\w+) (?=$|, |and )")
_INDEX = Symbol("i")


def read_model(text: str, scope: DataScope) -> None:
    """Add the samples and observations that ``text`` describes, and their parameters, to ``scope``."""
    scope = scope.admitting(NewNames.ANY)
    for left, right in _statements(text):
        if not left:
            raise _error(f"The data have no name. {_FORMS}", text, right)
        for name, size in _data(text, left, scope):
            inner = scope if size is None else scope.binding({"i": _INDEX})
            law = parse(text, inner, lexemes=right, as_call=True)
            family = read_family(law)
            if key_of(name) in scope.data or key_of(name) in scope.symbols:
                advice = "Give the data another, or state an input before the response that depends on it."
                raise _error(f"The name {name} is used twice in the model. {advice}", text, left)
            with law.blamed():
                scope.add_data(Observation(name, family) if size is None else Sample(name, family, size, index=_INDEX))


def read_prior(texts: tuple[str, ...], scope: DataScope, default: Expr | None) -> dict[Symbol, Family]:
    """``default`` is the parameter of a prior that names none."""
    opened = scope.admitting(NewNames.ANY)
    laws = [
        (parse(text, scope, lexemes=left) if left else None, parse(text, opened, lexemes=right, as_call=True))
        for text in texts
        for left, right in _statements(text)
    ]
    return prior_from(laws, default)


def prior_from(laws: list[tuple[Formula | None, Formula]], default: Expr | None) -> dict[Symbol, Family]:
    # Every law is read first, since a hierarchy may name its top level in any order.
    families = [read_family(law) for _, law in laws]
    prior = {}
    for (named, law), family in zip(laws, families, strict=True):
        parameter = default if named is None else named.within(named.scope.admitting(NewNames.NONE)).number()
        if type(parameter) is not Symbol:
            advice = 'Write it as "p ~ Beta(a, b)". For a prior on a variance, name it in the model: Normal(mu, var=v).'
            raise (named or law).error(f"A prior is put on one of the model's parameters. {advice}")
        if parameter in prior:
            raise (named or law).error(f"{parameter} has two priors.")
        prior[parameter] = family
    return prior


def _statements(text: str) -> Iterator[tuple[list[Lexeme], list[Lexeme]]]:
    """What stands left and right of each tilde. What a law is conditioned on, as in ``X | p``, is dropped."""
    has_tilde = any(sign in text for sign in ("~", "∼", "˜", r"\sim"))
    plain = text if has_tilde else _IID.sub(lambda word: "~".ljust(len(word[0])), text, count=1)
    plain = _OVER_TILDE.sub(lambda whole: "~".ljust(len(whole[0])), plain)
    rest = _with_whole_names(scan(_IID.sub(lambda word: " " * len(word[0]), plain)))
    if not rest:
        raise FormulaError(_FORMS, text, 0, len(text))
    while rest:
        tilde = next((place for place, one in enumerate(rest) if one.kind == "TILDE"), -1)
        left, rest = rest[: max(tilde, 0)], rest[tilde + 1 :]
        end = _end_of_call(rest)
        right, rest = rest[:end], rest[end:]
        left = left[: next((place for place, one in enumerate(left) if one.kind == "BAR"), None)]
        left, rest = _over_the_range(left, rest)
        yield left, right
        if rest and rest[0].kind in ("COMMA", "AND"):
            rest = rest[1:]
        if rest and not any(one.kind == "TILDE" for one in rest):
            raise _error("This was not expected after the family. A fact such as p > 0 goes in assume.", text, rest)


def _with_whole_names(lexemes: list[Lexeme]) -> list[Lexeme]:
    """``Inv-Gamma`` and ``chi-squared`` are one name each."""
    for place in reversed(range(len(lexemes) - 3)):
        first, dash, second, after = lexemes[place : place + 4]
        follows_tilde = place == 0 or lexemes[place - 1].kind == "TILDE"
        if follows_tilde and (dash.kind, after.kind) == ("MINUS", "OPEN") and family_named(first.value + second.value):
            lexemes[place : place + 3] = [replace(first, value=first.value + second.value, end=second.end)]
    return lexemes


def _over_the_range(left: list[Lexeme], rest: list[Lexeme]) -> tuple[list[Lexeme], list[Lexeme]]:
    """``Y_i ~ ..., i = 1..n`` as ``Y1..Yn ~ ...``, and what is left after the range."""
    span = _RANGE.match("".join(f"{one.value} " for one in rest))
    draw = re.fullmatch(r"(\w+?)(?:_?i|\[i\])", "".join(one.value for one in left))
    if not span or not draw:
        return left, rest
    listed = scan(f"{draw[1]}1..{draw[1]}_{{{span[1]}}}")
    return [replace(one, start=left[0].start, end=left[-1].end) for one in listed], rest[len(span[0].split()) :]


def _end_of_call(lexemes: list[Lexeme]) -> int:
    depth = 0
    for place, lexeme in enumerate(lexemes):
        depth += (lexeme.kind == "OPEN") - (lexeme.kind == "CLOSE")
        if lexeme.kind in ("COMMA", "AND") and depth == 0 and place:
            return place
        has_script = any(one.kind in ("SUB", "POWER") for one in lexemes[place + 1 : place + 2])  # as χ²_k has
        if lexeme.kind == "CLOSE" and depth == 0 and not has_script:
            return place + 1
    return len(lexemes)


def _data(text: str, left: list[Lexeme], scope: DataScope) -> list[tuple[str, Any]]:
    """Each name, with its sample size if it is a sample."""
    parts = [one for one in left if one.kind != "COMMA"]
    dots = next((place for place, one in enumerate(parts) if one.kind == "DOTS"), None)
    written = "".join(one.value for one in parts[:dots]).replace("_", "").replace("[", "").replace("]", "")
    first = re.match(r"(\D+)1(?!\d)", written) if parts and parts[0].kind == "NAME" else None
    count = len(re.findall(r"\d+", written))
    is_run = first and written == "".join(f"{first[1]}{place + 1}" for place in range(count))
    if dots is not None and first and is_run:
        last = parts[dots + 1 :] or parts[dots:]
        if any(one.kind == "COMMA" for one in left[left.index(last[0]) : -1]):
            raise _error("Give each sample a statement of its own, with its own tilde.", text, left)
        return [(first[1], _size(text, first[1], last, scope))]
    if dots is not None or not parts or any(one.kind != "NAME" or one.value.endswith("_i") for one in parts):
        raise _error(_FORMS, text, left)
    if first and is_run and count == len(parts) > 1:
        return [(first[1], Integer(count))]
    if any(one.kind == other.kind == "NAME" for one, other in pairwise(left)):  # log X is not two observations
        raise _error(f"Only names stand before the tilde, with commas between them. {_FORMS}", text, left)
    return [(one.value, None) for one in parts]


def _size(text: str, name: str, last: list[Lexeme], scope: DataScope) -> Expr:
    """The n of ``Xn``, ``X_{2m+1}`` or ``X[n]``."""
    head, *tail = last
    if head.kind != "NAME" or not head.value.startswith(name) or (head.value == name and not tail):
        raise _error(f"The last draw is written like the first, as in {name}1..{name}n.", text, last)
    suffix = head.value.removeprefix(name).removeprefix("_")
    attached = [replace(one, start=head.start, end=head.end) for one in scan(suffix)]
    size = [*attached, *tail]
    return parse(text, scope, lexemes=size[1:] if size[0].kind == "SUB" else size).number()


def _error(reason: str, text: str, lexemes: list[Lexeme]) -> FormulaError:
    return FormulaError(reason, text, lexemes[0].start if lexemes else 0, lexemes[-1].end if lexemes else len(text))
