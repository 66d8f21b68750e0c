"""Imports a heavy library on first use."""

from __future__ import annotations

import importlib
import sys
import threading
from contextlib import suppress


def load(name: str) -> None:
    """Import in a thread, where Ctrl-C cannot land: once cut short, NumPy cannot be imported until Python restarts."""

    def run() -> None:
        with suppress(ImportError):  # the caller's own import reports it
            importlib.import_module(name)

    if name not in sys.modules:
        thread = threading.Thread(target=run)
        thread.start()
        thread.join()
