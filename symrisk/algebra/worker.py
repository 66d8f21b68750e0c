"""The program of the worker process: it reads pickled calls from its input, and writes their results."""

import faulthandler
import importlib
import pickle
import signal
import sys
from typing import Any

#: The caller ends a call that overruns. Should the caller be gone, the worker ends itself this much later.
_SPARE_SECONDS = 1.0


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle
    calls: Any = sys.stdin.buffer
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    importlib.import_module("sympy")
    while calls.peek(1):
        function, args, seconds = pickle.load(calls)
        # Unlike a thread, this also stops the arithmetic of huge integers.
        faulthandler.dump_traceback_later(seconds + _SPARE_SECONDS, exit=True)
        reply = pickle.dumps(None)
        try:
            reply = pickle.dumps(function(*args))
        except (ArithmeticError, NotImplementedError, TypeError, ValueError):
            pass  # how sympy usually gives up; any other error ends the worker, which comes to the same
        finally:
            faulthandler.cancel_dump_traceback_later()
        results.write(reply)
        results.flush()


if __name__ == "__main__":
    serve()
