"""Loads the textbook problems, and solves each once."""

import ast
import builtins
import os
import tomllib
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest
import sympy

import symrisk
from symrisk.render.solution import standalone

_SYMPY_NAMES = """
    Abs And Chi E Ei EulerGamma Eq FiniteSet Ge Gt IndexedBase Integer Interval Lambda LambertW Le Lt Matrix Max Min Ne
    Not Or Piecewise Product Range Rational S Sum Symbol atan besseli besselk binomial cbrt ceiling cos cosh digamma erf
    erfc erfinv exp expint eye factorial false floor gamma harmonic hyper log loggamma lowergamma oo pi polygamma prod
    sign sin sinh sqrt symbols tan tanh true uppergamma zeta
"""
SYMPY = {name: getattr(sympy, name) for name in _SYMPY_NAMES.split()}


def exact(value):
    return list(map(exact, value)) if isinstance(value, list) else sympy.sympify(value, rational=True)


@dataclass(frozen=True, eq=False)
class Case:
    topic: str
    fields: dict

    def __str__(self):
        return f"{self.topic}/{self.fields['id']}"

    def run(self):
        """The names that the problem's code leaves behind."""
        code = self.fields["code"]
        known = SYMPY | {name: getattr(symrisk, name) for name in symrisk.__all__}
        read = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
        names = {name: sympy.Symbol(name) for name in read - vars(builtins).keys()} | known
        exec(code, names)
        return names

    @cached_property
    def names(self):
        return self.run()

    @property
    def result(self):
        return self.names["result"]

    @cached_property
    def page(self):
        return standalone(self.result._working(), None, "full", None)

    def values(self, point):
        """A point as ``evaluate`` takes it."""
        skipped = self.fields.get("density_at")
        return {
            self.names[name]: exact(value) for name, value in point.items() if name in self.names and name != skipped
        }

    def answer(self, point):
        return sympy.sympify(eval(self.fields["answer"], SYMPY | {name: exact(value) for name, value in point.items()}))


ALL = [
    Case(path.stem, fields)
    for path in sorted(Path(__file__).parent.glob("*.toml"))
    for fields in tomllib.loads(path.read_text("utf-8"))["case"]
]
SOLVED = [case for case in ALL if "raises" not in case.fields]
REFUSED = [case for case in ALL if "raises" in case.fields]
EXAM = [case for case in SOLVED if not case.topic.startswith("fresh_")]
#: The slower tests take a share of the fresh problems, to keep the suite short, unless this is set.
EVERY_PROBLEM = bool(os.environ.get("SYMRISK_EVERY_PROBLEM"))


def fresh(one_in):
    chosen = (case for case in SOLVED if EVERY_PROBLEM or zlib.crc32(str(case).encode()) % one_in == 0)
    return [case for case in chosen if case not in EXAM]


def each(cases):
    """One test for each case. A topic stays in one process, which then solves each problem once."""
    return pytest.mark.parametrize(
        "case", [pytest.param(case, id=str(case), marks=pytest.mark.xdist_group(case.topic)) for case in cases]
    )


def each_topic():
    topics = sorted({case.topic for case in SOLVED})
    groups = [
        pytest.param([case for case in SOLVED if case.topic == topic], id=topic, marks=pytest.mark.xdist_group(topic))
        for topic in topics
    ]
    return pytest.mark.parametrize("cases", groups)
