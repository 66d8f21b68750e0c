"""Runs an open-ended sympy call in a worker process, which is the only thing that stops all of them."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.util import Finalize
from typing import Any, TypeVar

from symrisk.algebra.deadline import check_deadline, seconds_left

_Result = TypeVar("_Result")

#: A wait is cut into slices this long, since a thread that is blocked cannot be interrupted.
_SLICE = 0.05


def guarded(function: Callable[..., _Result], *args: Any, seconds: float = 3.0) -> _Result | None:
    """``function(*args)``, or ``None`` if it raises or takes longer than ``seconds``.

    The function, its arguments and its result must pickle. Starting the worker counts against the question's deadline,
    and not against ``seconds``.
    """
    if multiprocessing.current_process().daemon:
        return None  # such a process may have no children
    while not _Worker.turn.acquire(timeout=_SLICE):
        check_deadline()
    try:
        return _call(function, args, seconds)
    finally:
        _Worker.turn.release()


def stop_worker() -> None:
    """Kill the worker, if there is one. The next call starts another."""
    worker, _Worker.running = _Worker.running, None
    if worker is not None:
        worker.stop()


def _call(function: Callable[..., _Result], args: tuple[Any, ...], seconds: float) -> _Result | None:
    finished = False
    try:
        worker = _Worker.running = _Worker.running or _Worker()
        if not _ends_within(worker.started, seconds_left()) or worker.started.exception() is not None:
            return None
        future = worker.executor.submit(function, *args)
        if not _ends_within(future, seconds):
            return None
        finished = not isinstance(future.exception(), worker.died)
        return None if future.exception() is not None else future.result()
    finally:
        if not finished:
            stop_worker()


def _ends_within(future: Any, seconds: float) -> bool:
    end = time.monotonic() + seconds
    while not wait([future], timeout=_SLICE).done:
        check_deadline()
        if time.monotonic() > end:
            return False
    return True


class _Worker:
    running: _Worker | None = None
    turn = threading.Lock()

    def __init__(self) -> None:
        from loky import BrokenProcessPool, ProcessPoolExecutor

        self.died = BrokenProcessPool
        self._far_end, self.lifeline = multiprocessing.Pipe(duplex=False)
        self.executor = ProcessPoolExecutor(max_workers=1, initializer=_prepare, initargs=(self._far_end,))
        # A child of multiprocessing waits for its own children before it runs any atexit hook.
        self._at_exit = Finalize(None, stop_worker, exitpriority=100)
        self.started = self.executor.submit(os.getpid)

    def stop(self) -> None:
        self._at_exit.cancel()
        self.lifeline.close()
        self.executor.shutdown(kill_workers=True)
        self._far_end.close()


def _prepare(lifeline: Connection) -> None:
    """In the worker: leave Ctrl-C to the caller, and end as soon as the caller is gone."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _disown() -> None:
    """A forked child starts a worker of its own."""
    if _Worker.running is not None:
        _Worker.running.lifeline.close()
    _Worker.running, _Worker.turn = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
