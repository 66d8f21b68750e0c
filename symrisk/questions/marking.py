"""Marks a student's answer against a derivation."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sympy import Basic, Or, Piecewise, Rational, S

from symrisk.algebra.deadline import DeadlinePassed, time_limit
from symrisk.algebra.domain import Domain
from symrisk.errors import OutOfTime, Undecided
from symrisk.model.atoms import data_in, has_data
from symrisk.model.families import Improper
from symrisk.model.problem import map_leaves
from symrisk.questions.derivation import Derivation, plain
from symrisk.render.passage import Passage
from symrisk.render.printer import Printer

if TYPE_CHECKING:
    from symrisk.questions.grading.equality import Difference, Space

#: How a solution says that other answers may be as good as its own.
_ONE_OF_SEVERAL = re.compile("not (be )?unique|A minimax rule is")
_DECIMAL = re.compile(r"\.\d\d")


@dataclass(frozen=True)
class Mark:
    """True if the answer is right. A wrong one comes with a point at which it fails."""

    correct: bool
    #: The answer as it was read.
    answer: Any
    #: Values of the symbols and the data at which the answer is wrong.
    counterexample: Mapping[Basic, Any] | None = None
    #: The right value there, and the answer's.
    expected: Any = None
    given: Any = None
    #: The likely mistake, if it is one of the usual ones.
    slip: str | None = None
    _compared: str = field(default="", repr=False)

    def __bool__(self) -> bool:
        return self.correct

    def __repr__(self) -> str:
        return self._verdict(str)

    def markdown(self) -> str:
        return self._passage().markdown()

    def latex(self) -> str:
        return self._passage().latex()

    _repr_markdown_ = markdown

    def _passage(self) -> Passage:
        printer = Printer(symbols=_used(self.answer) | set(self.counterexample or ()))
        return Passage([self._verdict(lambda value: f"${_typeset(value, printer.formula)}$").replace("$ = $", " = ")])

    def _verdict(self, write: Callable[[Any], str]) -> str:
        if self.correct:
            return f"Your answer {write(self.answer)} is right."
        point = ", ".join(f"{write(key)} = {write(value)}" for key, value in (self.counterexample or {}).items())
        where = f"At {point}, " if point else ""
        values = (
            f"{self._compared or 'it'} is {_rounded(self.given, write)} and should be {_rounded(self.expected, write)}"
        )
        if not point and not self._compared and self.given == self.answer:
            values = f"it should be {_rounded(self.expected, write)}"
        sentence = where + values if point else values[0].upper() + values[1:]
        return f"Your answer {write(self.answer)} is wrong. {sentence}. {self.slip or ''}".strip()


def _typeset(value: Any, formula: Callable[[Any], str]) -> str:
    if isinstance(value, Improper):  # the kernel of a proper law is held as one too
        return formula(value).replace("the improper density", "a density proportional to")
    if isinstance(value, list):
        return f"({', '.join(map(formula, value))})"
    return rf"\text{{{str(value).lower()}}}" if value is S.true or value is S.false else formula(value)


def _rounded(value: Any, write: Callable[[Any], str]) -> str:
    """An exact value if it is short, and else enough digits to tell it from its neighbour."""
    from symrisk.questions.grading.values import decimal

    number = decimal(value)
    if number is None:
        return write(value)
    is_long = any(abs(one.p) * one.q > 10**18 for one in value.atoms(Rational)) or len(str(value)) > 20
    return write(number.evalf(10) if is_long else value)


def mark(derivation: Derivation, answer: Any, timeout: float) -> Mark:
    """Raises ``Undecided`` if the answer can be shown neither right nor wrong."""
    try:
        with time_limit(timeout):
            return _mark(derivation, plain(answer), timeout)
    except DeadlinePassed:
        raise OutOfTime(f"The answer could not be marked in {timeout:g} s. Allow more with timeout=.") from None


def _mark(derivation: Derivation, answer: Any, timeout: float) -> Mark:
    from symrisk.questions.grading.answers import read_answer
    from symrisk.questions.grading.equality import Space
    from symrisk.questions.grading.printed import abbreviations, is_printed_in_matrices
    from symrisk.questions.grading.slips import rounding_in, slip_in

    letters = derivation._as_users(abbreviations(derivation._answer, derivation._problem))
    if isinstance(answer, str) and is_printed_in_matrices(answer, derivation._answer, derivation._problem):
        return Mark(True, derivation.value)
    read = read_answer(answer, derivation.value, derivation._problem, letters)
    problem, step, conditions = derivation._working()
    expected, given = map_leaves((derivation.value, read), derivation._renaming.to_working)
    space = Space(Domain([*problem.space, conditions]), problem.sources)
    difference = space.difference(expected, given)
    if difference is None:
        _require_every_case(expected, given, space)
        return Mark(True, read.args[0].expr if isinstance(read, Piecewise) and len(read.args) == 1 else read)
    slip = None
    if problem.question == "sufficient_statistic":
        if _used(given) & set(problem.unknown):
            slip = "A statistic cannot contain an unknown parameter."
        elif _is_as_sufficient(expected, given, space):
            return Mark(True, read)
    elif _may_tie(derivation) and derivation.check(claim=read, timeout=timeout).passed is not False:
        raise Undecided(
            f"{read} differs from {derivation.value}, but that need not be the only answer, "
            "and the numeric check found nothing against yours."
        )
    slip = slip or slip_in(given, expected, problem, step, space)
    if slip is None and isinstance(answer, str) and _DECIMAL.search(answer):
        slip = rounding_in(difference, given, expected, space)
    point = _relevant(difference, expected, given)
    return Mark(
        False,
        read,
        derivation._as_users(point),
        difference.expected,
        difference.given,
        slip,
        difference.of,
    )


def _require_every_case(expected: Any, given: Any, space: Space) -> None:
    """Points where an answer has no value are passed over, so cases that leave a gap would pass for the whole."""
    if isinstance(given, Piecewise) and given != expected:
        covered = Or(*(condition for _, condition in given.args))
        if space.difference(S.true, covered) is not None:
            raise Undecided(f"It is right where {covered}, and says nothing elsewhere. Add the other case.")


def _relevant(difference: Difference, *answers: Any) -> dict[Basic, Any]:
    """The part of the point that the answers depend on."""
    used = _used(*answers)
    return {key: value for key, value in difference.point.items() if key in used or getattr(key, "label", None) in used}


def _used(*answers: Any) -> set[Basic]:
    """Their symbols, and the sources of their data."""
    used: set[Basic] = set()

    def note(leaf: Basic) -> Basic:
        used.update(leaf.free_symbols, (datum.source for datum in data_in(leaf)))
        return leaf

    map_leaves(answers, note)
    return used


def _may_tie(derivation: Derivation) -> bool:
    """Whether the answer is an estimator that is only one of the best."""
    texts = (text.template for step in derivation._answer.walk() for text in (step.reason, step.remark))
    is_best = derivation._problem.question in ("mle", "map_estimator", "bayes_estimator", "minimax_estimator")
    return is_best and any(map(_ONE_OF_SEVERAL.search, texts))


def _is_as_sufficient(expected: Any, given: Any, space: Space) -> bool:
    """Any one-to-one function of a minimal sufficient statistic is one too, so a different value proves nothing."""
    from symrisk.questions.grading.statistics import is_rescaled

    if is_rescaled(expected, given, space):
        return True
    if not has_data(given):
        return False
    raise Undecided(f"{given} is right only if it is a one-to-one function of {expected}, which was not shown.")
