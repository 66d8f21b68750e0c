"""A problem set, put together in Python or read from a file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from symrisk.errors import ModelError
from symrisk.homework.document import Document, Picture
from symrisk.homework.results import Estimator, Result
from symrisk.model.inputs import as_expression
from symrisk.questions.derivation import Derivation


@dataclass(frozen=True)
class Part:
    """One lettered part: the user's text and results, in order."""

    title: str
    items: tuple[str | Result, ...]

    @property
    def results(self) -> list[Result]:
        return [item for item in self.items if isinstance(item, Result)]


@dataclass
class Exercise:
    """One problem of a sheet."""

    title: str
    statement: str
    estimators: list[Estimator] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)

    def part(
        self, *items: Any, title: str = "", form: str | None = None, detail: str | None = None, answer: Any = None
    ) -> Exercise:
        """Add a lettered part made of derivations, text and matplotlib figures, and return the problem.

        ``form`` ("variance+bias", "weighted" or "factored") and ``answer``, a student's own, apply to its last
        derivation. ``detail`` overrides the document's.
        """
        derivations = [item for item in items if isinstance(item, Derivation)]
        if not items:
            raise ModelError("A part needs a derivation, some text or a figure.")
        if not derivations and (form is not None or answer is not None):
            raise ModelError("form= and answer= apply to a derivation, and this part has none.")
        made: list[str | Result] = []
        for item in items:
            if isinstance(item, Derivation) and item is derivations[-1]:
                item.latex(form=form, detail=detail or "answer")  # a wrong choice is refused here, not on saving
                made.append(
                    Result("", item, form=form, detail=detail, mark=None if answer is None else item.equals(answer))
                )
            elif isinstance(item, Derivation):
                made.append(Result("", item, detail=detail))
            elif hasattr(item, "savefig"):
                made.append(Result(picture=Picture.of(item)))
            else:
                made.append(_text(item, "An item of a part that is neither a derivation nor a matplotlib figure"))
        self.parts.append(Part(_text(title, "A title"), tuple(made)))
        return self


class Homework:
    """A sheet of problems with lettered parts. In its text, only mathematics between dollar signs is typeset."""

    def __init__(self, title: str = "", *, author: str = "") -> None:
        self.title, self.author = _text(title, "The title"), _text(author, "The author")
        self.problems: list[Exercise] = []

    def problem(self, title: str = "", *, statement: str = "", estimators: Mapping[str, Any] | None = None) -> Exercise:
        """Add a problem, and return it for its parts to be added. ``estimators`` names them: ``{"phat1": T}``."""
        named = [
            Estimator(_text(name, "An estimator's name"), *_estimator(name, value))
            for name, value in (estimators or {}).items()
        ]
        self.problems.append(Exercise(_text(title, "A title"), _text(statement, "A statement"), named))
        return self.problems[-1]

    @property
    def results(self) -> list[Result]:
        """Every question in order, each with its ``derivation``, ``check``, ``mark`` and ``error``."""
        return [result for problem in self.problems for part in problem.parts for result in part.results]

    @property
    def passed(self) -> bool:
        """Whether every question was answered, no check failed and no marked answer is wrong."""
        return all(result.passed for result in self.results)

    def document(self, *, detail: str = "full", questions_only: bool = False) -> Document:
        """The sheet written out, at the ``detail`` "full", "outline" or "answer", or with no solutions at all."""
        from symrisk.homework.writing import write

        return write(self, detail, questions_only, with_code=True)

    def latex(self, *, detail: str = "full", questions_only: bool = False, fragment: bool = False) -> str:
        """A whole LaTeX document, or with ``fragment`` its body alone."""
        return self._page(detail, questions_only).latex(fragment=fragment)

    def markdown(self, *, detail: str = "full", questions_only: bool = False) -> str:
        return self._page(detail, questions_only).markdown()

    def save(
        self, path: str | PathLike[str], *, detail: str = "full", questions_only: bool = False, fragment: bool = False
    ) -> None:
        """Write ``.tex``, ``.pdf``, ``.md``, ``.ipynb`` or ``.json``. A failure leaves an existing file alone."""
        has_code = Path(path).suffix.lower() in (".ipynb", ".json")
        document = (
            self.document(detail=detail, questions_only=questions_only)
            if has_code
            else self._page(detail, questions_only)
        )
        document.save(path, fragment=fragment)

    def _page(self, detail: str, questions_only: bool) -> Document:
        from symrisk.homework.writing import write

        return write(self, detail, questions_only, with_code=False)

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def __repr__(self) -> str:
        return f"<Homework {self.title!r}: {len(self.problems)} problems, {len(self.results)} questions>"


def _estimator(name: str, value: Any) -> tuple[Any, bool]:
    return (value, True) if isinstance(value, Derivation) else (as_expression(value, f"the estimator {name}"), False)


def _text(value: Any, role: str) -> str:
    if not isinstance(value, str):
        raise ModelError(f"{role} must be text, not a {type(value).__name__}.")
    return value
