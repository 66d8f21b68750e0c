"""Runs an open-ended sympy call in a worker process, which is the only thing that stops all of them.

The worker is a plain subprocess, since ``multiprocessing`` and its kin refuse children to the workers of a pool.
"""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from symrisk.algebra.deadline import check_deadline

_Result = TypeVar("_Result")

#: A wait is cut into slices this long, since a thread that is blocked cannot be interrupted.
_SLICE = 0.05
_LONGEST_START = 60.0


def guarded(function: Callable[..., _Result], *args: Any, seconds: float = 3.0) -> _Result | None:
    """``function(*args)``, or ``None`` if it raises or takes longer than ``seconds``.

    The function, its arguments and its result must pickle. Starting the worker counts against the question's deadline,
    and not against ``seconds``.
    """
    check_deadline()
    turn, replies = _Worker.turn, []
    try:
        while not turn.acquire(timeout=_SLICE):
            check_deadline()
        try:
            if _Worker.running is None or _Worker.running.process.poll() is not None:
                stop_worker()
                _Worker.running = _Worker()
                _Worker.running.replies(os.getpid, (), _LONGEST_START)
            replies = _Worker.running.replies(function, args, seconds)
        finally:
            if not replies:
                stop_worker()
    finally:
        with suppress(RuntimeError):  # the turn never came
            turn.release()
    return replies[0] if replies else None


@atexit.register
def stop_worker() -> None:
    """Kill the worker, if there is one. The next call starts another."""
    worker, _Worker.running = _Worker.running, None
    if worker is not None:
        worker.stop()


class _Worker:
    running: _Worker | None = None
    turn = threading.RLock()

    def __init__(self) -> None:
        # sympy's algorithms loop over sets, so their answer can depend on the hash seed.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "PYTHONHASHSEED": "0"}
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
        )

    def replies(self, function: Callable[..., Any], args: tuple[Any, ...], seconds: float) -> list[Any]:
        """A list of the one result, or an empty list if the worker dies or overruns."""
        call, received = pickle.dumps((function, args, seconds)), []

        def exchange() -> None:
            with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
                self.process.stdin.write(call)
                self.process.stdin.flush()
                received.append(pickle.load(self.process.stdout))

        courier, end = threading.Thread(target=exchange, daemon=True), time.monotonic() + seconds
        courier.start()
        while courier.is_alive():
            check_deadline()
            if time.monotonic() > end:
                self.process.kill()
            courier.join(_SLICE)
        return received

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
        with suppress(OSError):
            self.process.stdin.close()


def _disown() -> None:
    """A forked child starts a worker of its own. The parent's ends when its input does, so the child lets go of it."""
    if _Worker.running is not None:
        process = _Worker.running.process
        process.stdin.raw.close()
        process.stdout.raw.close()
        process.poll()
    _Worker.running, _Worker.turn = None, threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
