"""A document as JSON, and back. A file of any version up to ``VERSION`` must open in every later release."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from dataclasses import asdict, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from symrisk.errors import ModelError
from symrisk.homework.document import Document

FORMAT = "symrisk-homework"
#: Raised only for a change that an earlier release would misread. A new key needs no new version.
VERSION = 1


def stored_source(document: Document) -> str:
    stored = {"format": FORMAT, "version": VERSION, **asdict(document)}
    return json.dumps(stored, indent=1, ensure_ascii=False, default=lambda data: b64encode(data).decode()) + "\n"


def load(path: Path) -> Document:
    try:
        stored = json.loads(path.read_bytes())
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise ModelError(f"{path} is not a document that symrisk wrote.")
        if _rebuilt(int, stored.get("version")) > VERSION:
            raise ModelError(
                f"{path} has format version {stored['version']}, from a later symrisk. Upgrade to open it."
            )
        return _rebuilt(Document, stored)
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise ModelError(f"{path} is damaged ({error}). Write it again from its problem file.") from None


def _rebuilt(kind: Any, stored: Any) -> Any:
    """``stored`` as the annotated type ``kind``. Keys that this release does not know are passed over."""
    if isinstance(kind, UnionType):
        return None if stored is None else _rebuilt(get_args(kind)[0], stored)
    if get_origin(kind) is tuple:
        return tuple(_rebuilt(get_args(kind)[0], item) for item in _rebuilt(list, stored))
    if isinstance(kind, type) and is_dataclass(kind):
        fields = get_type_hints(kind)
        return kind(
            **{key: _rebuilt(fields[key], item) for key, item in _rebuilt(dict, stored).items() if key in fields}
        )
    if kind is bytes:
        return b64decode(_rebuilt(str, stored), validate=True)
    if not isinstance(stored, kind):
        raise TypeError(f"it has a {type(stored).__name__} where a {kind.__name__} belongs")
    return stored
