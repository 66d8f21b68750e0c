"""Work that cannot finish ends with ``OutOfTime`` wherever it runs, and leaves nothing behind."""

import importlib
import os
import subprocess
import sys
import threading
import time
import weakref
from functools import partial

import mpmath
import nbformat
import pytest
from nbclient import NotebookClient
from sympy import Function, Interval, Rational, symbols

import symrisk as sr
from symrisk.algebra import long_numbers
from symrisk.algebra.deadline import DeadlinePassed, time_limit
from symrisk.caching import cached_property
from symrisk.questions import asking, derivation
from tests.questions.every_question import ALL, QUESTIONS, one_for_each_question

#: Far more than any limit here with its grace, and far less than the work would take.
GENEROUS = 30
SETUP = f"""
import math, time
from sympy import *
from symrisk import *
from symrisk.algebra.guarded import guarded
n, mu, sigma = symbols("n mu sigma")
X = Sample("X", AnyDistribution(mean=mu, var=sigma**2), n)
ENDLESS = X.mean(lambda x: (x - X.mean())**25)

def ask(_=None):
    start = time.monotonic()
    try:
        variance(ENDLESS, timeout=0.1)
    except OutOfTime:
        assert time.monotonic() - start < {GENEROUS}
        print("stopped, then", variance(X.mean()).value, guarded(math.isqrt, 49, seconds={GENEROUS}), flush=True)
"""
EXPECTED = "stopped, then sigma**2/n 7\n"
n, p, x = symbols("n p x")
X = sr.Sample("X", sr.Bernoulli(p), n)


def run(tmp_path, code):
    """Its output ends only when every process that inherited it has."""
    (tmp_path / "script.py").write_text(code, encoding="utf-8")
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def spin():
    """Tests no deadline, like a long call into sympy."""
    end = time.monotonic() + GENEROUS
    while time.monotonic() < end:
        pass
    pytest.fail("nothing interrupted the work")


def test_the_limit_holds_in_a_script_with_no_guard_and_in_its_threads(tmp_path):
    code = "ask(); import threading; threading.Thread(target=ask).start()"
    assert run(tmp_path, SETUP + code) == 2 * EXPECTED


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
def test_the_limit_holds_in_a_forked_worker_of_a_pool(tmp_path):
    code = "import multiprocessing\nwith multiprocessing.get_context('fork').Pool(1) as pool: pool.map(ask, [0])"
    assert run(tmp_path, SETUP + code) == EXPECTED


def test_the_limit_holds_in_a_kernel():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SETUP + "ask()")])
    NotebookClient(notebook, timeout=200, kernel_name="python3").execute()
    assert "".join(output.text for output in notebook.cells[0].outputs) == EXPECTED


def test_an_interrupt_harms_no_later_question_even_while_numpy_loads(tmp_path):
    code = """
import _thread, signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.1, _thread.interrupt_main).start()
try:
    variance(ENDLESS, timeout=1)
except KeyboardInterrupt:
    time.sleep(2)  # past the old deadline
result = variance(Sample("Y", Poisson(mu), n).mean())

def interrupt_once(event, args, pending=[True]):
    if event == "import" and args[0].startswith("numpy.linalg") and pending:
        pending.pop()
        _thread.interrupt_main()

sys.addaudithook(interrupt_once)
try:
    result.check()
except KeyboardInterrupt:
    print(result.value, result.check().passed)
"""
    assert run(tmp_path, SETUP + code) == "mu/n True\n"


def test_no_global_state_changes_and_nothing_heavy_is_imported(tmp_path):
    code = """
import decimal, random, sys, threading, mpmath, sympy
from sympy.core.parameters import global_parameters
from sympy.core.sympify import converter
from sympy.printing.printer import Printer

def state():
    tables = vars(global_parameters), converter, Printer._global_settings
    python = random.getstate(), decimal.getcontext().prec, sys.getprofile(), threading.active_count()
    return mpmath.mp.prec, list(map(dict, tables)), python, sys.getrecursionlimit(), sys.get_int_max_str_digits()

before = state()
import symrisk as sr
print(sorted({"numpy", "matplotlib"} & set(sys.modules)))
n, lam = sympy.symbols("n lam")
result = sr.risk(sr.Sample("X", sr.Exponential(scale=lam), n).mean(), lam, loss=sr.AbsoluteLoss())
result.check(), result.latex(), result.equals("lam/n"), result.evaluate({n: 10**9, lam: 1.5})
sr.probability(sr.Observation("Y", sr.Poisson(10**5)) < 10**5)
print(state() == before)
"""
    assert run(tmp_path, code) == "[]\nTrue\n"


@pytest.mark.parametrize("question", QUESTIONS)
def test_every_question_keeps_its_timeout(question, monkeypatch):
    monkeypatch.setattr(sr, question, partial(getattr(sr, question), timeout=1e-9))
    with pytest.raises(sr.OutOfTime):
        one_for_each_question(ALL)[question].run()


class Slow(Function):
    """Takes for ever at a number."""

    @classmethod
    def eval(cls, argument):
        return spin() if argument.is_number else None

    def _latex(self, printer):
        spin()


def test_the_members_of_an_answer_and_the_functions_without_a_timeout_end_too(monkeypatch):
    result = sr.mse(X.mean(), p)
    with pytest.raises(sr.OutOfTime) as hurried:
        sr.expectation(X.mean() * Slow(p), timeout=1e-9)
    for module in (long_numbers, derivation, asking):
        monkeypatch.setattr(module, "DEFAULT_TIMEOUT", 0.01)
    monkeypatch.setattr("symrisk.algebra.deadline._GRACE", 0.01)
    monkeypatch.setattr("symrisk.algebra.deadline._PATIENCE", 0.01)
    assert result.check(claim=Slow(p), timeout=0.01).passed is None
    slow = sr.expectation(X.mean(), timeout=GENEROUS)
    slow.value, slow._answer = Slow(p), slow._answer.but(value=Slow(p))
    for call in (
        lambda: result.equals(Slow(p), timeout=0.01),
        lambda: slow.evaluate({p: 1}),
        slow.latex,
        slow.markdown,
        lambda: hurried.value.numeric({p: Rational(1, 2), n: 3}),
        lambda: sr.evaluate(Slow(p), {p: 1}),
        lambda: sr.specialize(Slow(p), {p: 1}),
        lambda: sr.Continuous(Slow(x), x, Interval(0, 1)),
        lambda: sr.Continuous(p * Slow(x), x, Interval(0, 1)).density(Rational(1, 2)),
        lambda: sr.plot_risk(X.mean() * Slow(n), p, n=3, timeout=0.01),
    ):
        with pytest.raises(sr.OutOfTime):
            call()


def test_the_interruption_waits_for_an_import(tmp_path, monkeypatch):
    monkeypatch.setattr("symrisk.algebra.deadline._PATIENCE", 0)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "slow_to_import.py").write_text("import time\nfor _ in range(60): time.sleep(0.01)\n", encoding="utf-8")
    with pytest.raises(DeadlinePassed), time_limit(0.01):
        importlib.import_module("slow_to_import")
        spin()
    assert sys.modules.pop("slow_to_import")


def test_the_interruption_waits_for_a_finaliser(monkeypatch):
    monkeypatch.setattr("symrisk.algebra.deadline._PATIENCE", GENEROUS)
    dropped, short_lived = [], threading.Event()
    monkeypatch.setattr(sys, "unraisablehook", dropped.append)
    watcher = weakref.ref(short_lived, lambda _: [time.sleep(0.01) for _ in range(60)])
    with pytest.raises(DeadlinePassed), time_limit(0.01):
        del short_lived
        for _ in range(100 * GENEROUS):
            time.sleep(0.01)
    assert watcher() is None
    assert not dropped


def test_an_interruption_that_is_swallowed_still_ends_the_work_and_the_precision_is_put_back():
    with mpmath.workdps(33):
        with pytest.raises(DeadlinePassed), time_limit(0.01):
            mpmath.mp.dps = 5
            try:
                for _ in range(100 * GENEROUS):
                    time.sleep(0.01)
            except DeadlinePassed:
                raise TypeError("as mpmath's convert does") from None
        assert mpmath.mp.dps == 33


def test_threads_that_overlap_leave_the_precision_as_it_was():
    turns = [threading.Event() for _ in range(3)]

    def second():
        turns[0].wait()
        with time_limit(GENEROUS), mpmath.workdps(60):
            turns[1].set()
            turns[2].wait()

    thread = threading.Thread(target=second)
    thread.start()
    with time_limit(GENEROUS), mpmath.workdps(40):
        turns[0].set()
        turns[1].wait()
    turns[2].set()
    thread.join()
    assert mpmath.mp.dps == 15


def test_a_cached_property_keeps_no_other_thread_waiting():
    both = threading.Barrier(2, timeout=GENEROUS)

    class Meeting:
        place = cached_property(lambda self: both.wait())

    mine, theirs = Meeting(), Meeting()
    thread = threading.Thread(target=lambda: theirs.place)
    thread.start()
    assert mine.place in (0, 1)
    thread.join()
    assert mine.place + theirs.place == 1


def test_a_bad_timeout_is_refused():
    with pytest.raises(sr.ModelError, match="positive number of seconds"):
        sr.mse(X.mean(), p).check(timeout="long")
