"""A document as Markdown with ``$$`` formulas."""

from __future__ import annotations

import re
from base64 import b64encode

from symrisk.homework.document import Block, Document, WrittenPart, WrittenProblem, figure_names

#: A part with no heading, as on a sheet of questions, starts on the line of its letter.
_BARE_HEADING = re.compile(r"^### (\([a-z]+\))\n\n(?=\w)", re.MULTILINE)


def markdown_source(document: Document, stem: str | None) -> str:
    """The figures are files named after ``stem`` or, without one, part of the text."""
    figures, paragraphs = figure_names(stem or ""), [title_of(document)]
    for number, problem in enumerate(document.problems, 1):
        paragraphs.append(opening_of(problem, number))
        for part in problem.parts:
            paragraphs.append(heading_of(part))
            for block in part.blocks:
                if block.picture is not None:
                    inside = f"data:image/png;base64,{b64encode(block.picture.png).decode()}"
                    paragraphs.append(f"![Figure]({inside if stem is None else f'{next(figures)}.png'})")
                paragraphs += [block.text.markdown, note_of(block)]
    return _BARE_HEADING.sub(r"**\1** ", _joined(*paragraphs)) + "\n"


def title_of(document: Document) -> str:
    return _joined(f"# {document.title.markdown}" if document.title else "", document.author.markdown)


def opening_of(problem: WrittenProblem, number: int) -> str:
    title = f"## Problem {number}. {problem.title.markdown}" if problem.title else f"## Problem {number}"
    return _joined(title, *(prose.markdown for prose in problem.opening))


def heading_of(part: WrittenPart) -> str:
    return f"### ({part.label}) {part.heading.markdown}".strip()


def note_of(block: Block) -> str:
    return "\n".join(f"> {line}" for line in block.note.markdown.splitlines())


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
