"""The time limit of the running question."""

from __future__ import annotations

import ctypes
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)

#: How long after the deadline a computation that has not noticed it is interrupted.
_GRACE = 0.5


class DeadlinePassed(BaseException):
    """Unwinds to the question, which reports ``OutOfTime``. No ``except Exception`` on the way can swallow it."""


def seconds_left() -> float:
    return _deadline.get() - time.monotonic()


def check_deadline() -> None:
    """Call this in every loop whose length the input decides."""
    if seconds_left() < 0:
        raise DeadlinePassed


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise ``DeadlinePassed`` in the block once ``seconds`` are over. An earlier enclosing limit still holds."""
    if seconds >= seconds_left():
        yield
        return
    token = _deadline.set(time.monotonic() + seconds)
    watchdog = _Watchdog(seconds + _GRACE)
    try:
        watchdog.start()
        yield
    finally:
        try:
            watchdog.stand_down()
        finally:
            _deadline.reset(token)


class _Watchdog(threading.Thread):
    """Interrupts a long call into sympy's polynomial arithmetic, which tests no deadline. Signals fail in threads."""

    def __init__(self, seconds: float) -> None:
        super().__init__(daemon=True)
        self._seconds = min(seconds, threading.TIMEOUT_MAX)
        self._watched = threading.get_ident()
        self._finished = threading.Event()

    def run(self) -> None:
        wait = self._seconds
        # Again and again, because a bare ``except`` in mpmath can swallow one interruption.
        while not self._finished.wait(wait):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._watched), ctypes.py_object(DeadlinePassed))
            wait = _GRACE

    def stand_down(self) -> None:
        try:
            self._finished.set()
        finally:
            self._finished.set()  # the first may itself have been interrupted
            self.join()
