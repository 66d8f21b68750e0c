"""Times a piece of code as the first thing that a new interpreter does after its imports."""

import json
import resource
import subprocess
import sys
import time
from typing import NamedTuple


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    #: What ``judge`` left in the name ``verdict``.
    verdict: object


def measure(prelude, code, judge="", *, limit=40, repeats=1):
    """The quickest of ``repeats`` runs; ``None`` if the code fails or runs past ``limit`` seconds."""
    timings = []
    for _ in range(repeats):
        job = json.dumps([prelude, code, judge])
        try:
            done = subprocess.run(
                [sys.executable, __file__], input=job, text=True, capture_output=True, timeout=limit, check=True
            )
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
            return None
        timings.append(Timing(*json.loads(done.stdout.splitlines()[-1])))
    return min(timings)


if __name__ == "__main__":
    prelude, code, judge = json.load(sys.stdin)
    names = {}
    exec(prelude, names)
    start = time.perf_counter()
    exec(code, names)
    seconds, megabytes = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    exec(judge, names)
    print(json.dumps([seconds, megabytes, names.get("verdict")]))
