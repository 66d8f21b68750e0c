"""A solved sheet as lines for a terminal: each answer with its conditions, its check and its mark."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import S
from sympy.logic.boolalg import Boolean

from symrisk.homework.results import Result
from symrisk.homework.sheet import Homework
from symrisk.homework.writing import label_of
from symrisk.numeric.report import CheckReport
from symrisk.render.setting import joined, taken_as_known


def summary(homework: Homework) -> Iterator[str]:
    if homework.title:
        yield from (homework.title, "")
    for number, problem in enumerate(homework.problems, 1):
        yield f"Problem {number}. {problem.title}" if problem.title else f"Problem {number}"
        for place, part in enumerate(problem.parts):
            for result in part.results:
                first, *rest = _lines(result)
                yield f"  ({label_of(place)}) {first}"
                yield from (f"      {line}" for line in rest)
        yield ""
    yield _totals(homework.results)


def _lines(result: Result) -> Iterator[str]:
    if result.derivation is None:
        yield f"{result.question}: {'drawn in the document' if result.is_answered else 'not answered'}"
        return
    value, conditions = result.derivation.value, result.derivation.conditions
    is_verdict = isinstance(value, Boolean) and not value.is_Symbol
    yield f"{result.question}{':' if is_verdict else ' ='} {value}" + (
        "" if conditions is S.true else f"  if {conditions}"
    )
    if known := taken_as_known(result.derivation._problem):
        yield f"taking {joined(list(map(str, known)))} as known"
    if result.check is not None:
        yield from _check(result.check)
    if result.mark is not None or result.error is not None:
        yield "Your answer could not be marked." if result.mark is None else repr(result.mark)


def _check(report: CheckReport) -> Iterator[str]:
    if report.passed is None:
        yield f"check: could not tell. {report.note}".strip()
    elif report.passed:
        yield f"check: passed ({_counted(sum(row.passed is True for row in report.rows), 'numeric comparison')})"
    else:
        yield from repr(report).splitlines()


def _totals(results: list[Result]) -> str:
    marks = [result.mark.correct for result in results if result.mark is not None]
    checks = [result.check.passed for result in results if result.check is not None]
    parts = [f"{sum(result.is_answered for result in results)} of {_counted(len(results), 'question')} answered"]
    parts += [f"{checks.count(True)} of {_counted(len(checks), 'check')} passed"] if checks else []
    parts += [f"{sum(marks)} of your {_counted(len(marks), 'answer')} right"] if marks else []
    unmarked = sum(result.is_answered and result.error is not None for result in results)
    parts += [f"{unmarked} could not be marked"] if unmarked else []
    return "; ".join(parts) + "."


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
