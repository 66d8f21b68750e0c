"""Writes a document to disk. Everything is made in memory first, and each file then appears whole or not at all."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from symrisk.errors import ModelError, SymriskError
from symrisk.homework.document import Document, figure_names, pictures_in
from symrisk.homework.formats.latex import latex_source
from symrisk.homework.formats.markdown import markdown_source
from symrisk.homework.formats.notebook import notebook_source
from symrisk.homework.formats.pdf import TexFailure, compiled
from symrisk.homework.formats.stored import stored_source

SUFFIXES = (".tex", ".pdf", ".md", ".ipynb", ".json")


def require_writable(path: Path, *, fragment: bool) -> None:
    """What can be known before any work is done."""
    if path.suffix.lower() not in SUFFIXES:
        raise ModelError(f"The suffix of {path} names no format. Use one of {', '.join(SUFFIXES)}.")
    if fragment and path.suffix.lower() != ".tex":
        raise ModelError(f"Only a .tex file can be a fragment, and {path} is not one.")
    if not path.parent.is_dir():
        raise ModelError(f"{path} cannot be written: there is no folder {path.parent}. Create it first.")


def save(document: Document, path: Path, *, fragment: bool) -> None:
    require_writable(path, fragment=fragment)
    suffix = path.suffix.lower()
    if suffix == ".tex":
        files = _tex_files(document, path, fragment=fragment)
    elif suffix == ".pdf":
        files = {path: _pdf(document, path)}
    elif suffix == ".md":
        files = _figures(document, path, "png") | {path: markdown_source(document, path.stem).encode()}
    else:
        files = {path: (notebook_source if suffix == ".ipynb" else stored_source)(document).encode()}
    _write(files)


def _figures(document: Document, path: Path, kind: str) -> dict[Path, bytes]:
    named = zip(figure_names(path.stem), pictures_in(document), strict=False)
    return {path.with_name(f"{name}.{kind}"): getattr(picture, kind) for name, picture in named}


def _tex_files(document: Document, path: Path, *, fragment: bool = False) -> dict[Path, bytes]:
    return _figures(document, path, "pdf") | {path: latex_source(document, path.stem, fragment=fragment).encode()}


def _pdf(document: Document, path: Path) -> bytes:
    try:
        return compiled(
            {file.name: content for file, content in _tex_files(document, Path("sheet.tex")).items()}, "sheet"
        )
    except TexFailure as failure:
        # The source is kept, but never in place of a file that the user may have edited.
        names = (path.with_name(f"{path.stem}{f'-{number}' if number > 1 else ''}.tex") for number in count(1))
        kept = next(one for one in names if not one.exists() or one.read_bytes() == _tex_files(document, one)[one])
        _write(_tex_files(document, kept))
        raise SymriskError(f"{path} was not made. {failure} The LaTeX source is in {kept}.") from None


def _write(files: Mapping[Path, bytes]) -> None:
    """The files share a folder, and the document itself is the last of them."""
    *_, document = files
    try:
        with tempfile.TemporaryDirectory(dir=document.parent, prefix=".symrisk-") as folder:
            for path, content in files.items():
                Path(folder, path.name).write_bytes(content)
                if path.is_file():
                    shutil.copymode(path, Path(folder, path.name))
            for path in files:
                Path(folder, path.name).replace(path)
    except OSError as error:
        raise SymriskError(f"{document} cannot be written: {error.strerror}.") from None
