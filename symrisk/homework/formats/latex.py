"""A document as LaTeX that builds in one pass, with four standard packages."""

from __future__ import annotations

from collections.abc import Iterator

from symrisk.homework.document import Block, Document, WrittenPart, figure_names

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=1in]{geometry}
\usepackage{amsmath,amssymb,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.8ex plus 0.2ex}
\setlength{\emergencystretch}{6em}
\allowdisplaybreaks[1]
\begin{document}"""
_FRAGMENT = "% This needs the packages amsmath, amssymb and graphicx."


def latex_source(document: Document, stem: str, *, fragment: bool) -> str:
    """The figures are named after ``stem``."""
    figures, body = figure_names(stem), []
    for number, problem in enumerate(document.problems, 1):
        title = f"Problem {number}. {problem.title.latex}" if problem.title else f"Problem {number}"
        body.append(f"\\section*{{{title}}}\n" + "\n\n".join(prose.latex for prose in problem.opening))
        body += [_part(part, figures) for part in problem.parts]
    whole = [_FRAGMENT, *body] if fragment else [_PREAMBLE, _title(document), *(body or [r"\null"]), r"\end{document}"]
    return "\n\n".join(filter(None, whole)) + "\n"


def _title(document: Document) -> str:
    lines = [
        rf"  {{{size} {line.latex}\par}}"
        for size, line in ((r"\LARGE", document.title), (r"\large", document.author))
        if line
    ]
    return "\\begin{center}\n" + "\n  \\medskip\n".join(lines) + "\n\\end{center}" if lines else ""


def _part(part: WrittenPart, figures: Iterator[str]) -> str:
    heading = f"({part.label}) {part.heading.latex}".strip()
    body = "\n\n".join(_block(block, figures) for block in part.blocks)
    # A run-in heading waits for the first line of text, which a picture or an empty part does not have.
    runs_in = bool(part.blocks and part.blocks[0].text)
    return f"\\paragraph{{{heading}}}\n" + ("" if runs_in else "\\leavevmode\\nopagebreak\n") + body


def _block(block: Block, figures: Iterator[str]) -> str:
    if block.picture is not None:
        picture = rf"\includegraphics[width=\linewidth,height=0.3\textheight,keepaspectratio]{{{next(figures)}.pdf}}"
        return f"\\par\\nopagebreak\\medskip\n\\centerline{{{picture}}}"
    note = f"\n\n{{\\itshape\\raggedright {block.note.latex}\\par}}" if block.note else ""
    return (f"{{\\raggedright {block.text.latex}\\par}}" if block.error and not block.note else block.text.latex) + note
