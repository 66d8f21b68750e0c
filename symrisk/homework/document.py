"""A sheet once it is written: only text and pictures, so that it can be stored and opened by any later release.

The fields of these classes are the keys of the ``.json`` format. Add one with a default; never rename or drop one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

PICTURE_DPI = 130


@dataclass(frozen=True)
class Prose:
    latex: str = ""
    markdown: str = ""

    def __bool__(self) -> bool:
        return bool(self.markdown)


@dataclass(frozen=True, repr=False)
class Picture:
    pdf: bytes
    png: bytes

    @classmethod
    def of(cls, figure: Any) -> Picture:
        pdf, png = BytesIO(), BytesIO()
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        figure.savefig(png, format="png", dpi=PICTURE_DPI)
        return cls(pdf.getvalue(), png.getvalue())


@dataclass(frozen=True)
class Block:
    """Text, a picture, or the solution of one question with its facts as plain text."""

    text: Prose = Prose()
    picture: Picture | None = None
    #: What follows a solution: the mark, or a failed check.
    note: Prose = Prose()
    question: str | None = None
    value: str | None = None
    conditions: str | None = None
    #: Whether the numeric check passed; ``None`` if it did not run or could not tell.
    checked: bool | None = None
    #: Whether the student's answer is right; ``None`` if none was marked.
    correct: bool | None = None
    error: str | None = None
    #: Python that gives the result again.
    code: str | None = None


@dataclass(frozen=True)
class WrittenPart:
    label: str
    heading: Prose = Prose()
    blocks: tuple[Block, ...] = ()


@dataclass(frozen=True)
class WrittenProblem:
    title: Prose = Prose()
    #: The statement, the model and the estimators.
    opening: tuple[Prose, ...] = ()
    parts: tuple[WrittenPart, ...] = ()
    #: Python that defines what the parts' code uses.
    code: str | None = None


@dataclass(frozen=True)
class Document:
    """A written sheet, from ``Homework.document()`` or from a stored ``.json`` file."""

    title: Prose = Prose()
    author: Prose = Prose()
    problems: tuple[WrittenProblem, ...] = ()

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Document:
        """Open a ``.json`` file that this release or an earlier one wrote. Nothing in it is run."""
        from symrisk.homework.formats.stored import load

        return load(Path(path))

    def save(self, path: str | PathLike[str], *, fragment: bool = False) -> None:
        """Write the format that the suffix names. If this fails, an existing file stays as it was."""
        from symrisk.homework.saving import save

        save(self, Path(path), fragment=fragment)

    def latex(self, *, fragment: bool = False) -> str:
        """The LaTeX source. Only ``save`` writes the figures that it names."""
        from symrisk.homework.formats.latex import latex_source

        return latex_source(self, "homework", fragment=fragment)

    def markdown(self) -> str:
        """Markdown with its pictures inside it."""
        from symrisk.homework.formats.markdown import markdown_source

        return markdown_source(self, None)

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def __repr__(self) -> str:
        return f"<Document {self.title.markdown!r}: {len(self.problems)} problems>"


def pictures_in(document: Document) -> Iterator[Picture]:
    blocks = (block for problem in document.problems for part in problem.parts for block in part.blocks)
    return (block.picture for block in blocks if block.picture is not None)


def figure_names(stem: str) -> Iterator[str]:
    """Names, less the suffix, for the figures beside a file. They are safe in LaTeX and in a link."""
    safe = re.sub(r"[^A-Za-z0-9_-]", lambda odd: "-" if odd[0] in " ." else f"{ord(odd[0]):x}", stem)
    return (f"{safe}-figure-{number}" for number in count(1))
