"""A problem file as text: its keys and their types are checked here, and its formulas later."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from symrisk.errors import ModelError
from symrisk.formula.names import folded, suggestion
from symrisk.formula.source import FormulaError

LARGEST_FILE = 1_000_000
MOST_QUESTIONS = 2000

_FILE_KEYS = ("title", "author", "problem")
_TEXTS = ("title", "statement", "target", "loss")
_LISTS = ("model", "prior", "assume", "unknown", "ask")
_TABLES = ("estimators", "answers")
#: In double quotes TOML turns the \f of \frac into a form feed, and likewise \b, \t, \r and \n.
_EATEN_BACKSLASH = re.compile(r"[\b\f\r][a-z]+|\t(?:heta|au|imes|ext|ilde|frac)(?![a-z])")
_EATEN_IN_FORMULA = re.compile(r"\n(?:u|eq?)(?![a-z])")
_ESCAPES = {"\b": r"\b", "\f": r"\f", "\r": r"\r", "\t": r"\t", "\n": r"\n"}
_SYNTAX_ADVICE = (
    'A line is key = "value", with straight quotes and ordinary spaces. '
    "Pasted text may bring curly quotes, no-break spaces or a ``` fence with it."
)
_BACKSLASH_ADVICE = "Put text with backslashes in single quotes, as in '\\theta', or double each backslash."


@dataclass(frozen=True)
class ProblemText:
    #: The file and the problem, as an error names them.
    place: str
    title: str = ""
    statement: str = ""
    target: str = ""
    loss: str = ""
    model: tuple[str, ...] = ()
    prior: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    estimators: Mapping[str, str] = field(default_factory=dict)
    answers: Mapping[str, str] = field(default_factory=dict)

    def located(self, where: str, error: Exception) -> str:
        return f"{self.place}, {where}{', ' if isinstance(error, FormulaError) else ': '}{error}"


@dataclass(frozen=True)
class ProblemFile:
    title: str
    author: str
    problems: tuple[ProblemText, ...]


def read_problem_file(path: Path) -> ProblemFile:
    table = _with_known_keys(_toml(path), _FILE_KEYS, str(path))
    listed = table.get("problem", [])
    listed = [listed] if isinstance(listed, dict) else listed
    if not isinstance(listed, list) or not listed or not all(isinstance(one, dict) for one in listed):
        raise ModelError(f"{path}: There is no problem in it. Start each with the line [[problem]].")
    problems = tuple(_problem(one, f"{path}, problem {number}") for number, one in enumerate(listed, 1))
    if sum(len(one.ask) + len(one.answers) + len(one.estimators) for one in problems) > MOST_QUESTIONS:
        raise ModelError(f"{path}: A file may have at most {MOST_QUESTIONS} questions and estimators. Split it.")
    title, author = (_text(table.get(key, ""), f"{path}, {key}") for key in ("title", "author"))
    return ProblemFile(title, author, problems)


def _toml(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ModelError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    if len(text) > LARGEST_FILE:
        raise ModelError(f"{path}: A problem file may have at most {LARGEST_FILE:,} characters. Split it.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        advice = _BACKSLASH_ADVICE if "\\" in str(error) else _SYNTAX_ADVICE
        raise ModelError(f"{path} is not valid TOML: {error}. {advice}") from None


def _problem(table: dict[str, Any], place: str) -> ProblemText:
    table = _with_known_keys(table, (*_TEXTS, *_LISTS, *_TABLES), place)
    if title := " ".join(_text(table.get("title", ""), f"{place}, title").split()):
        place += f" ({title[:60]})"
    fields: dict[str, Any] = {}
    for key, value in table.items():
        where = f"{place}, {key}"
        if key in _TEXTS:
            fields[key] = _text(value, where, is_formula=key not in ("title", "statement"))
        elif key in _LISTS:
            items = (_text(item, where, is_formula=True) for item in (value if isinstance(value, list) else [value]))
            fields[key] = tuple(filter(None, items))
        elif isinstance(value, dict):
            fields[key] = {name.strip(): _entry(key, name, item, where) for name, item in value.items()}
        else:
            example = '{ T = "mean(X)" }' if key == "estimators" else '{ "mse(T)" = "p(1-p)/n" }'
            raise ModelError(f"{where}: A table is needed, as in {key} = {example}.")
    problem = ProblemText(place, **fields)
    if not problem.model:
        raise ModelError(f'{place}: It has no model. Add one, as in model = "X1..Xn ~ Bernoulli(p)".')
    if not problem.ask and not problem.answers:
        advice = 'Add ask = ["mse(T)"], above any line such as [problem.estimators].'
        raise ModelError(f"{place}: It asks nothing. {advice}")
    return problem


def _entry(table: str, name: str, value: Any, where: str) -> str:
    if folded(name) in ("ask", "model", "target", "prior", "loss", "assume", "unknown", *_TABLES):
        raise ModelError(f"{where}: {name} has become part of this table. Move it above the line [problem.{table}].")
    return _text(value, f"{where}, {name}", is_formula=True)


def _with_known_keys(table: dict[str, Any], keys: tuple[str, ...], place: str) -> dict[str, Any]:
    known: dict[str, Any] = {}
    for written, value in table.items():
        if (key := folded(written)) not in keys:
            misplaced = keys == _FILE_KEYS and key in (*_TEXTS, *_LISTS, *_TABLES)
            advice = suggestion(written, keys, f"The keys are {', '.join(keys)}.")
            advice = "It belongs below a line [[problem]]." if misplaced else advice
            raise ModelError(f"{place}: There is no key {written} here. {advice}")
        if key in known:
            raise ModelError(f"{place}: The key {key} is given in two spellings. Keep one.")
        known[key] = value
    return known


def _text(value: Any, where: str, *, is_formula: bool = False) -> str:
    if not isinstance(value, str | int | float):
        raise ModelError(f"{where}: Text in quotes is needed here, not a {type(value).__name__}.")
    text = str(value)
    in_formulas = (_EATEN_IN_FORMULA.search(formula) for formula in ([text] if is_formula else text.split("$")[1:-1:2]))
    if eaten := _EATEN_BACKSLASH.search(text) or next(filter(None, in_formulas), None):
        command = _ESCAPES[eaten[0][0]] + eaten[0][1:]
        raise ModelError(f"{where}: TOML has read the start of {command} as a control character. {_BACKSLASH_ADVICE}")
    return text.strip()
