"""Names the checker's oracles without loading it: most answers are never checked, and it is a sixth of the package."""

from __future__ import annotations

from importlib import import_module
from typing import Any, NamedTuple


class _Deferred(NamedTuple):
    """Stands for an ``Oracle``."""

    module: str
    name: str

    def __getattr__(self, part: str) -> Any:
        if part not in ("check", "value"):
            raise AttributeError(part)
        return getattr(getattr(import_module(f"symrisk.numeric.{self.module}"), self.name), part)


class Oracles:
    """``Oracles("bayes").POSTERIOR`` serves as ``symrisk.numeric.bayes.POSTERIOR``."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if not name.isupper():
            raise AttributeError(name)
        return _Deferred(self._module, name)
