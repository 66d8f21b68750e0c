"""The time limit of the running question."""

from __future__ import annotations

import ctypes
import inspect
import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import ClassVar

from mpmath import mp

DEFAULT_TIMEOUT = 20.0

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)

#: How long after the deadline a computation that has not noticed it is interrupted.
_GRACE = 0.3
#: How long the watchdog then waits for a good moment, and how often it looks.
_PATIENCE, _GLANCE = 0.5, 0.005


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
    watchdog = _Watchdog(seconds + _GRACE, _frame_of_block())
    token = _deadline.set(time.monotonic() + seconds)
    try:
        _Precision.enter(watchdog)
        watchdog.start()
        yield
    finally:
        try:
            watchdog.stand_down()
        finally:
            _deadline.reset(token)
            _Precision.leave(watchdog)
        # mpmath can swallow an interruption or turn it into another error, and nothing after that is to be trusted.
        if watchdog.has_struck and not isinstance(sys.exception(), KeyboardInterrupt | GeneratorExit):
            raise DeadlinePassed from None


def _frame_of_block() -> FrameType | None:
    """The frame with the ``with`` statement, past the context managers that it entered."""
    frame: FrameType | None = sys._getframe(1)
    while frame and (frame.f_code.co_flags & inspect.CO_GENERATOR or frame.f_code.co_name == "__enter__"):
        frame = frame.f_back
    return frame


class _Watchdog(threading.Thread):
    """Interrupts a long call into sympy's polynomial arithmetic, which tests no deadline. Signals fail in threads."""

    def __init__(self, seconds: float, block: FrameType | None) -> None:
        super().__init__(daemon=True)
        self.watched = threading.get_ident()
        self.has_struck = False
        self._seconds, self._block = min(seconds, threading.TIMEOUT_MAX), block
        self._finished = threading.Event()

    def run(self) -> None:
        pause, impatient = self._seconds, time.monotonic() + self._seconds + _PATIENCE
        while not self._finished.wait(pause):
            pause = _GLANCE
            if self._may_strike(anywhere=time.monotonic() > impatient):
                self.has_struck, pause = True, _GRACE
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self.watched), ctypes.py_object(DeadlinePassed)
                )

    def _may_strike(self, *, anywhere: bool) -> bool:
        """An import that is cut short may never work again, and a finaliser would print the exception and drop it.

        Nor is it good to cut into code that holds a lock, or into mpmath, which fills tables as it goes.
        """
        frame = sys._current_frames().get(self.watched)
        packages, is_plain = [], True
        while frame is not self._block:
            if frame is None or frame.f_code is _Watchdog.stand_down.__code__:
                return False
            packages.append(frame.f_globals.get("__name__", "").partition(".")[0])
            if len(packages) <= 2:  # the first may be a profile hook
                is_plain &= packages[-1] in ("sympy", "symrisk") and not frame.f_code.co_flags & inspect.CO_GENERATOR
            frame = frame.f_back
        if "importlib" in packages or "_frozen_importlib" in packages:
            return False
        return anywhere or (is_plain and "mpmath" not in packages)

    def stand_down(self) -> None:
        try:
            self._finished.set()
        finally:
            self._finished.set()  # the first may itself have been interrupted
            if self.is_alive():
                self.join()


class _Precision:
    """sympy sets mpmath's global precision and puts it back, which goes wrong in an interruption or between threads."""

    users: ClassVar[set[_Watchdog]] = set()
    bits = mp.prec

    @classmethod
    def enter(cls, user: _Watchdog) -> None:
        if not cls.users:
            cls.bits = mp.prec
        cls.users.add(user)

    @classmethod
    def leave(cls, user: _Watchdog) -> None:
        cls.users.discard(user)
        if not cls.users and mp.prec != cls.bits:
            mp.prec = cls.bits


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Precision.users.clear)
