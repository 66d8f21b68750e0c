"""A question that cannot finish ends with ``OutOfTime`` wherever it runs, and leaves nothing behind."""

import os
import signal
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

SETUP = """
from sympy import *
from symrisk import *
n, mu, sigma = symbols("n mu sigma")
X = Sample("X", AnyDistribution(mean=mu, var=sigma**2), n)
ENDLESS = X.mean(lambda x: (x - X.mean())**25)

def ask():
    try:
        variance(ENDLESS, timeout=0.3)
    except OutOfTime:
        print("stopped, then", variance(X.mean()).value, flush=True)
"""
PLACES = {
    "a script with no guard": "ask()",
    "a thread": "import threading; thread = threading.Thread(target=ask); thread.start(); thread.join()",
    "a forked child": "import os\nif os.fork() == 0:\n    ask(); os._exit(0)\nos.wait()",
}
EXPECTED = "stopped, then sigma**2/n\n"


def run(tmp_path, code):
    (tmp_path / "script.py").write_text(code)
    return subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=100, check=True
    ).stdout


@pytest.mark.parametrize("place", PLACES)
def test_the_limit_holds(place, tmp_path):
    if "fork" in place and not hasattr(os, "fork"):
        pytest.skip("this system does not fork")
    assert run(tmp_path, SETUP + PLACES[place]) == EXPECTED


def test_the_limit_holds_in_a_kernel():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SETUP + "ask()")])
    NotebookClient(notebook, timeout=100, kernel_name="python3").execute()
    assert "".join(output.text for output in notebook.cells[0].outputs) == EXPECTED


def test_an_interrupt_harms_no_later_question(tmp_path):
    code = f"""
import signal, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, signal.raise_signal, [{int(signal.SIGINT)}]).start()
try:
    variance(ENDLESS, timeout=2)
except KeyboardInterrupt:
    time.sleep(3)  # past the old deadline
    print("stopped, then", variance(X.mean()).value)
"""
    assert run(tmp_path, SETUP + code) == EXPECTED


def test_no_global_state_changes_and_nothing_heavy_is_imported(tmp_path):
    code = """
import random, sys, mpmath, sympy
from sympy.core.parameters import global_parameters
from sympy.core.sympify import converter
from sympy.printing.printer import Printer

def state():
    tables = vars(global_parameters), converter, Printer._global_settings
    return mpmath.mp.prec, list(map(dict, tables)), random.getstate()

before = state()
import symrisk as sr
print(sorted({"numpy", "matplotlib"} & set(sys.modules)))
n, lam = sympy.symbols("n lam")
result = sr.risk(sr.Sample("X", sr.Exponential(scale=lam), n).mean(), lam, loss=sr.AbsoluteLoss())
result.check(), result.latex(), result.equals("lam/n"), result.evaluate({n: 10**9, lam: 1.5})
print(state() == before)
"""
    assert run(tmp_path, code) == "[]\nTrue\n"
