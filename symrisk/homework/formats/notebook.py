"""A document as a Jupyter notebook: each question is a cell of Python, with its solution as the stored output."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from symrisk.homework.document import PICTURE_DPI, Block, Document
from symrisk.homework.formats.markdown import heading_of, note_of, opening_of, title_of

Cell = dict[str, Any]

_SCREEN_DPI = 100
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def notebook_source(document: Document) -> str:
    cells = [cell | {"id": f"cell-{number}"} for number, cell in enumerate(filter(None, _cells(document)), 1)]
    for number, cell in enumerate((cell for cell in cells if cell["cell_type"] == "code"), 1):
        for counted in (cell, *cell["outputs"]):
            counted["execution_count"] = number
    notebook = {"cells": cells, "metadata": _METADATA, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n"


def _cells(document: Document) -> Iterator[Cell | None]:
    yield _markdown(title_of(document))
    for number, problem in enumerate(document.problems, 1):
        yield _markdown(opening_of(problem, number))
        yield _code(problem.code, None) if problem.code else None
        for part in problem.parts:
            yield _markdown(heading_of(part))
            for block in part.blocks:
                yield _result(block)
                yield _markdown(note_of(block))


def _result(block: Block) -> Cell | None:
    if block.picture is None:
        shown = {"text/markdown": _lines(block.text.markdown), "text/plain": block.value}
        return _code(block.code, shown) if block.code else _markdown(block.text.markdown)
    image = {"image/png": b64encode(block.picture.png).decode()}
    if block.code:
        width = int.from_bytes(block.picture.png[16:20]) * _SCREEN_DPI // PICTURE_DPI  # from the PNG's header
        return _code(block.code, image | {"text/plain": "<Figure>"}, {"image/png": {"width": width}})
    return (_markdown("![Figure](attachment:figure.png)") or {}) | {"attachments": {"figure.png": image}}


def _markdown(text: str) -> Cell | None:
    return {"cell_type": "markdown", "metadata": {}, "source": _lines(text)} if text else None


def _code(code: str, shown: dict[str, Any] | None, metadata: dict[str, Any] | None = None) -> Cell:
    outputs = [] if shown is None else [{"output_type": "execute_result", "metadata": metadata or {}, "data": shown}]
    return {"cell_type": "code", "metadata": {}, "source": _lines(code), "outputs": outputs}


def _lines(text: str) -> list[str]:
    return text.splitlines(keepends=True)
