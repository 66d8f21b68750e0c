"""Prose and displayed formulas, written out as LaTeX or as Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from symrisk.render.breaking import LINE_WIDTH, broken, width
from symrisk.render.names import name_latex

_IN_LATEX = {"–": "--", "—": "---", "’": "'", "%": r"\%", "&": r"\&", "#": r"\#", "_": r"\_", "é": r"\'e"} | {
    sign: f"${latex}$"
    for sign, latex in {
        "≥": r"\ge",
        "≤": r"\le",
        "×": r"\times",
        "−": "-",
        "²": "^2",
        "∞": r"\infty",
        "<": "<",
        ">": ">",
    }.items()
}

#: GitHub reads Markdown before mathematics. It drops a backslash before punctuation, and pairs up _ and * as emphasis.
_AT_RISK = re.compile(r"\\text\w*\{[^{}]*\}|\\\\(?:\[[^\]]*\])?|\\.|(?<![A-Za-z0-9])_|[*<]|\](?=\()", re.S)
_IN_MARKDOWN = {
    **{r"\,": r"\thinspace ", r"\:": "\\ ", r"\;": "\\ ", r"\!": "", r"\\": r"\cr "},
    **{r"\{": r"\lbrace ", r"\}": r"\rbrace ", r"\|": r"\Vert ", "*": r"\ast ", "_": "_ ", "<": "< ", "]": "] "},
}


def markdown_math(formula: str) -> str:
    """The same formula, spelt so that it comes through Markdown unchanged."""
    spelt = _AT_RISK.sub(lambda found: _IN_MARKDOWN.get(found[0].partition("[")[0], found[0]), formula)
    return re.sub(r"(?<!\\) +", " ", spelt).replace(" \n", "\n").strip(" ")


@dataclass(frozen=True)
class Display:
    """``left`` and then each link of a chain, as a relation and a formula."""

    left: str
    links: tuple[tuple[str, str], ...] = ()
    end: str = "."
    #: The place of the link that is the answer; -1 for ``left``.
    boxed: int | None = None

    @property
    def text(self) -> str:
        return " ".join([self.left, *(formula for _, formula in self.links)])

    def line(self) -> str | None:
        """The whole display on one line, if it fits."""
        parts = [self.left, *(formula for _, formula in self.links)]
        framed = [rf"\boxed{{{part}}}" if place - 1 == self.boxed else part for place, part in enumerate(parts)]
        line = " ".join(
            [framed[0], *(f"{link} {part}" for (link, _), part in zip(self.links, framed[1:], strict=True))]
        )
        return line + self._stop() if width(line) <= (LINE_WIDTH if len(self.links) < 3 else 0.8 * LINE_WIDTH) else None

    def rows(self) -> list[str]:
        """Rows aligned at the relations, each broken to fit."""
        widest = max((width(f"{link} {part}") for link, part in self.links), default=0.0)
        beside = bool(self.links) and width(self.left) + min(widest, 0.75 * LINE_WIDTH) < LINE_WIDTH - 1
        rows = [] if beside else [f"&{row}" for row in _fitted(self.left, LINE_WIDTH - 2, self.boxed == -1)]
        for place, (link, part) in enumerate(self.links):
            room = LINE_WIDTH - (width(self.left) if beside else 1) - width(link) - 1.5
            first, *rest = _fitted(part, room, place == self.boxed)
            lead = r"&\quad " if not beside else f"{self.left} &" if place == 0 else "&"
            rows += [f"{lead}{link} {first}", *(f"&{row}" for row in rest)]
        return [*rows[:-1], rows[-1] + self._stop()]

    def _stop(self) -> str:
        return rf"\,{self.end}" if self.boxed is not None and self.end else self.end


def _fitted(formula: str, room: float, is_boxed: bool) -> list[str]:
    first, *rest = broken(formula, room - 2 * is_boxed)
    if not is_boxed:
        return [first, *(rf"\qquad {row}" for row in rest)]
    inside = r"\begin{aligned} &" + r" \\ &\quad ".join([first, *rest]) + r" \end{aligned}" if rest else first
    return [rf"\boxed{{{inside}}}"]


@dataclass(frozen=True)
class Passage:
    """Each block is a display, or our own prose with its formulas between dollar signs."""

    blocks: Sequence[str | Display] = ()

    #: A block that starts a new paragraph.
    BREAK: ClassVar[str] = "\n\n"
    #: A block that parts a question from its solution.
    SOLUTION: ClassVar[str] = "\n\n**Solution.**"

    def __add__(self, other: Passage) -> Passage:
        return Passage((*self.blocks, *other.blocks))

    def latex(self) -> str:
        return "\n".join(
            _latex_prose(block) if isinstance(block, str) else _latex_display(block) for block in self._merged()
        )

    def markdown(self) -> str:
        return "\n\n".join(
            _markdown_prose(block) if isinstance(block, str) else _markdown_display(block) for block in self._merged()
        )

    def formulas(self) -> Iterator[str]:
        """Every formula as a Markdown reader meets it."""
        for block in self._merged():
            if isinstance(block, str):
                yield from map(markdown_math, block.split("$")[1::2])
            else:
                yield _markdown_display(block).strip("$\n")

    def _merged(self) -> list[str | Display]:
        merged: list[str | Display] = []
        for block in self.blocks:
            if isinstance(block, str) and merged and isinstance(last := merged[-1], str):
                merged[-1] = re.sub(" ?\n\n ?", self.BREAK, f"{last} {block}".strip(" "))
            elif block:
                merged.append(block)
        return merged


def _latex_prose(prose: str) -> str:
    parts = re.split(r"(\$[^$]*\$)", prose)
    written = "".join(part if part.startswith("$") else "".join(map(_latex_character, part)) for part in parts)
    return written.replace(Passage.SOLUTION, "\n\n\\smallskip\\noindent\\textbf{Solution.}")


def _markdown_prose(prose: str) -> str:
    return re.sub(r"\$([^$]*)\$", lambda found: f"${markdown_math(found[1])}$", prose).strip()


def _latex_character(char: str) -> str:
    return f"${name_latex(char)}$" if "Α" <= char <= "ω" else _IN_LATEX.get(char, char)


def _latex_display(display: Display) -> str:
    if line := display.line():
        return f"\\[\n  {line}\n\\]"
    return "\\begin{align*}\n  " + " \\\\\n  ".join(display.rows()) + "\n\\end{align*}"


def _markdown_display(display: Display) -> str:
    body = display.line() or "\\begin{aligned}\n" + " \\\\\n".join(display.rows()) + "\n\\end{aligned}"
    return f"$$\n{markdown_math(body)}\n$$"
