"""What a sheet is made of, before it is written."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from symrisk.errors import SymriskError
from symrisk.homework.document import Picture
from symrisk.model.problem import Problem
from symrisk.numeric.report import CheckReport
from symrisk.questions.derivation import Derivation

if TYPE_CHECKING:
    from symrisk.homework.invocation import Invocation
    from symrisk.questions.marking import Mark


@dataclass(frozen=True)
class Result:
    """One question, and what became of it."""

    #: As it was typed in a problem file.
    question: str = ""
    derivation: Derivation | None = None
    picture: Picture | None = None
    check: CheckReport | None = None
    mark: Mark | None = None
    #: Why there is no answer or, if there is one, why the student's could not be marked.
    error: str | None = None
    #: The same with the file, the problem and the place.
    message: str | None = None
    form: str | None = None
    detail: str | None = None
    invocation: Invocation | None = None
    #: What the picture shows, in words.
    shows: str = ""
    #: The model and the estimators that it shows, in working symbols.
    plotted: Problem | None = None

    @property
    def is_answered(self) -> bool:
        return self.derivation is not None or self.picture is not None

    @property
    def passed(self) -> bool:
        """Answered, not contradicted by its check, and with no wrong answer from the student."""
        refuted = self.check is not None and self.check.passed is False
        return self.error is None and not refuted and (self.mark is None or self.mark.correct)


@dataclass(frozen=True)
class Estimator:
    name: str
    #: An expression, or a derivation if it is the answer to a question or rests on one.
    value: Any = None
    #: Whether ``value`` is a derivation whose own answer is the estimator.
    is_derived: bool = False
    invocation: Invocation | None = None
    #: Why it has no value.
    failure: SymriskError | None = None


def reason_of(error: SymriskError) -> str:
    """An error's words, without the picture of a formula that only a terminal can show."""
    return without_python(getattr(error, "reason", None) or str(error))


def without_python(message: str) -> str:
    """Less the advice to call ``.numeric``, which a problem file cannot follow."""
    return message.replace(" Use .numeric({...}).", "").replace(", or use .numeric({...})", "")
