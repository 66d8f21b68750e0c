import _thread
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import symrisk
from symrisk.algebra.deadline import DeadlinePassed, time_limit
from symrisk.algebra.guarded import guarded, stop_worker

posix = pytest.mark.skipif(os.name != "posix", reason="forks, or looks for a process by its id")
PATIENT = 60


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def ends(pid):
    for _ in range(10 * PATIENT):
        if not is_running(pid):
            return True
        time.sleep(0.1)
    return False


def report_worker(pipe):
    pipe.send(guarded(os.getpid, seconds=PATIENT))


def test_one_worker_serves_every_thread_and_outlives_an_error():
    worker = guarded(os.getpid, seconds=PATIENT)

    assert worker not in (None, os.getpid())
    assert guarded(int, "not a number", seconds=PATIENT) is None
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: guarded(os.getpid, seconds=PATIENT), range(3))) == {worker}


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_its_own_worker_and_takes_it_along():
    worker = guarded(os.getpid, seconds=PATIENT)
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=report_worker, args=(theirs,))
    child.start()
    other = ours.recv()
    child.join(PATIENT)

    assert child.exitcode == 0
    assert other not in (None, worker)
    assert ends(other)
    assert guarded(os.getpid, seconds=PATIENT) == worker


@posix
def test_a_call_that_overruns_is_killed():
    worker = guarded(os.getpid, seconds=PATIENT)

    assert guarded(pow, 9, 9**9, seconds=0.1) is None
    assert ends(worker)


def test_the_deadline_and_an_interrupt_leave_the_next_call_unharmed(request):
    # A process that was started in the background ignores interrupts.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with pytest.raises(DeadlinePassed), time_limit(0.1):
        guarded(time.sleep, PATIENT, seconds=PATIENT)
    assert guarded(abs, -1, seconds=PATIENT) == 1

    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, _thread.interrupt_main).start()
        guarded(time.sleep, PATIENT, seconds=PATIENT)
    assert guarded(abs, -2, seconds=PATIENT) == 2
    stop_worker()


@posix
def test_a_script_needs_no_main_guard_and_leaves_no_worker_however_it_ends(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os\n"
        "from symrisk.algebra.guarded import guarded\n"
        f"print(guarded(os.getpid, seconds={PATIENT}), flush=True)\n"
        "os._exit(0)\n"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(symrisk.__file__).parents[1])}
    output = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment, check=True)

    (worker,) = output.stdout.split()
    assert ends(int(worker))
