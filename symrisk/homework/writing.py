"""Writes a sheet's problems out as passages: the notation once, then each part, citing the earlier ones."""

from __future__ import annotations

from dataclasses import replace
from string import ascii_lowercase

from sympy import S

from symrisk.errors import ModelError
from symrisk.homework.document import Block, Document, Prose, WrittenPart, WrittenProblem
from symrisk.homework.python_code import Script, script_for
from symrisk.homework.results import Result
from symrisk.homework.sheet import Exercise, Homework, Part
from symrisk.questions.derivation import Derivation, plain
from symrisk.render.names import name_latex
from symrisk.render.passage import Passage
from symrisk.render.solution import DETAILS, Writer
from symrisk.render.user_text import latex_text, markdown_text

_REFUTED = "The numeric check disagrees with this answer. Do not rely on it."


def write(homework: Homework, detail: str, questions_only: bool, *, with_code: bool) -> Document:
    if detail not in DETAILS:
        raise ModelError(f"detail must be one of {', '.join(DETAILS)}, not {detail!r}.")
    problems = (
        _Problem(
            exercise, detail, questions_only, script_for(exercise) if with_code and not questions_only else Script()
        )
        for exercise in homework.problems
    )
    return Document(_line(homework.title), _line(homework.author), tuple(problem.written() for problem in problems))


def label_of(place: int) -> str:
    """a, b, ..., z, aa, ab, ..."""
    return (label_of(place // 26 - 1) if place >= 26 else "") + ascii_lowercase[place % 26]


class _Problem:
    def __init__(self, exercise: Exercise, detail: str, questions_only: bool, script: Script) -> None:
        self.exercise, self.questions_only, self.script = exercise, questions_only, script
        self.writer = Writer(names={plain(one.value): one.name for one in reversed(exercise.estimators)}, detail=detail)

    def written(self) -> WrittenProblem:
        opening = tuple(filter(None, self._opening()))
        parts = tuple(self._part(part, label_of(place)) for place, part in enumerate(self.exercise.parts))
        return WrittenProblem(_line(self.exercise.title), opening, parts, self.script.definitions)

    def _opening(self) -> list[Prose]:
        """An estimator that a question defines, and that no part derives, is derived here."""
        results = [result for part in self.exercise.parts for result in part.results]
        asked = [result.derivation for result in results if result.derivation is not None]
        derived = [one for one in self.exercise.estimators if one.is_derived and not one.value._problem.subjects]
        # Only the estimators that questions define are kept back. Another may happen to equal a later answer.
        shared = [derivation._working().problem for derivation in asked]
        shared += [result.plotted for result in results if result.plotted is not None]
        setup = self.writer.setup([*shared, *(one.value._working() for one in derived)])
        if self.questions_only:
            lets = [f"Let ${name_latex(one.name)}$ be {self._in_words(one.value)}" for one in derived]
            return [_text(self.exercise.statement), _prose(setup + Passage(lets))]
        unasked = [one.value for one in derived if all(one.value.value != other.value for other in asked)]
        worked = (
            Passage([f"First we find {self._in_words(one)}"]) + self.writer.solution(one._working()) for one in unasked
        )
        return [_text(self.exercise.statement), _prose(setup), *map(_prose, worked)]

    def _in_words(self, derivation: Derivation) -> str:
        """Its heading, to end a sentence with."""
        heading = " ".join(map(str, self.writer.heading(derivation._working()).blocks))
        return heading[0].lower() + heading[1:]

    def _part(self, part: Part, label: str) -> WrittenPart:
        if self.questions_only:
            is_set = part.title and not any(result.derivation is not None for result in part.results)
            items = [] if is_set else part.results or part.items
            return WrittenPart(label, _line(part.title), tuple(filter(None, map(self._task, items))))
        blocks = (Block(_text(item)) if isinstance(item, str) else self._solution(item, label) for item in part.items)
        return WrittenPart(label, _line(part.title) or self._heading(part), tuple(blocks))

    def _heading(self, part: Part) -> Prose:
        if not part.results:
            return Prose()
        last = next((one for one in reversed(part.results) if one.derivation is not None), part.results[0])
        if last.derivation is not None:
            return _prose(self.writer.heading(last.derivation._working()))
        return _line(f"{last.shows[0].upper()}{last.shows[1:]}." if last.shows else last.question)

    def _task(self, item: str | Result) -> Block | None:
        if isinstance(item, str):
            return Block(_text(item))
        if item.derivation is not None:
            return Block(_prose(self.writer.task(item.derivation._working())), question=item.question or None)
        words = f"Plot {item.shows}." if item.shows else item.question and f"Find {item.question}."
        return Block(_text(words), question=item.question) if words else None

    def _solution(self, result: Result, label: str) -> Block:
        block = Block(picture=result.picture, question=result.question or None, error=result.error)
        if not result.is_answered:
            return replace(block, text=_text(f"This question was not answered. {result.error}"))
        block = replace(block, code=self.script.calls.get(id(result)))
        if (derivation := result.derivation) is None:
            return block
        return replace(
            block,
            text=_prose(self.writer.solution(derivation._working(), label, result.detail, result.form)),
            note=_note(result),
            value=str(derivation.value),
            conditions=None if derivation.conditions is S.true else str(derivation.conditions),
            checked=None if result.check is None else result.check.passed,
            correct=None if result.mark is None else result.mark.correct,
        )


def _note(result: Result) -> Prose:
    if result.check is not None and result.check.passed is False:
        return _text(_REFUTED)
    if result.error is not None:
        return _text(f"Your answer could not be marked. {result.error}")
    return Prose() if result.mark is None else Prose(result.mark.latex(), result.mark.markdown())


def _prose(passage: Passage) -> Prose:
    return Prose(passage.latex(), passage.markdown())


def _text(text: str) -> Prose:
    return Prose(latex_text(text), markdown_text(text))


def _line(text: str) -> Prose:
    return Prose(latex_text(text, one_line=True), markdown_text(text, one_line=True))
