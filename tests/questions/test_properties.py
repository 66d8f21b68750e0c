"""Facts that hold of every problem, tried on seeded random ones and on a sample of the textbook problems.

With EVERY_PROBLEM=1 in the environment, the sample is all of them.
"""

import ast
import builtins
import os
import random
import re
import subprocess
import sys

import pytest
from sympy import Integer, Interval, Matrix, Rational, Symbol, sqrt, srepr

import symrisk as sr
from symrisk.model.families import Family
from symrisk.model.space import working_symbols
from symrisk.questions.huge_sizes import ABOUT_THE_SIZE
from tests.problems.cases import SYMPY, Case, each, exact
from tests.problems.test_answers import assert_same
from tests.questions.every_question import ALL, one_for_each_question

EVERY_PROBLEM = bool(os.environ.get("EVERY_PROBLEM"))
FAMILIES = [
    (sr.Bernoulli, lambda a, b: sr.Beta(a, b)),
    (sr.Poisson, lambda a, b: sr.Gamma(a, rate=b)),
    (lambda theta: sr.Normal(theta, var=2), lambda a, b: sr.Normal(a, var=b)),
    (lambda theta: sr.Exponential(scale=theta), lambda a, b: sr.InverseGamma(a + 2, scale=b)),
    (lambda theta: sr.Uniform(0, theta), lambda a, b: sr.Pareto(shape=a + 2, scale=b)),
]
ESTIMATORS = [
    lambda X, c: c * X.mean(),
    lambda X, c: (X.sum() + c) / (X.size + 2),
    lambda X, c: X.mean() ** 2 - c * X[1],
    lambda X, c: X.mean(lambda x: x**2) + c,
    lambda X, c: c * X.mean() / sqrt(X.size),
]
n, theta, c = Symbol("n"), Symbol("theta"), Symbol("c")
POINT = (5, Rational(2, 7), Rational(3, 5))


def drawn(seed):
    rng = random.Random(seed)
    return (*FAMILIES[seed % len(FAMILIES)], rng.choice(ESTIMATORS), rng)


def same(first, second):
    return abs((first - second).evalf(30, chop=True)) < 1e-20


@pytest.mark.parametrize("seed", range(10))
def test_the_mean_squared_error_is_the_mean_of_the_squared_error(seed):
    family, _, estimator, _ = drawn(seed)
    T, at = estimator(sr.Sample("X", family(theta), n), c), dict(zip((n, theta, c), POINT, strict=True))
    direct = sr.expectation((T - theta) ** 2).evaluate(at)
    assert same(sr.mse(T, theta).evaluate(at), direct)
    assert same(sr.variance(T).evaluate(at) + sr.bias(T, theta).evaluate(at) ** 2, direct)


@pytest.mark.parametrize("seed", range(10))
def test_no_rule_beats_the_bayes_rule(seed):
    family, prior, _, rng = drawn(seed)
    X, belief = sr.Sample("X", family(theta), n), {theta: prior(rng.randint(1, 4), rng.randint(1, 4))}
    best = sr.bayes_risk(sr.bayes_estimator(X, belief), theta, belief)
    rival = sr.bayes_risk(rng.choice(ESTIMATORS[:2])(X, c), theta, belief)
    for size in (1, 2, 7):
        assert all(best.evaluate({n: size}) <= rival.evaluate({n: size, c: Rational(k, 4)}) for k in range(-2, 10))


def sample(cases):
    return cases if EVERY_PROBLEM else list(one_for_each_question(cases).values())


def plain_symbols(case):
    """The names that the problem's code leaves to be symbols."""
    names = [node for node in ast.walk(ast.parse(case.fields["code"])) if isinstance(node, ast.Name)]
    assigned = {node.id for node in names if not isinstance(node.ctx, ast.Load)}
    return sorted({node.id for node in names} - assigned - {*vars(builtins), *SYMPY, *sr.__all__})


def redefined(case, definitions):
    lines = "".join(f"{name} = {srepr(value)}\n" for name, value in definitions.items())
    return Case(case.topic, case.fields | {"code": lines + case.fields["code"]})


def assert_agree(found, expected):
    if isinstance(expected, Family):
        found, expected = (law.density(Rational(3, 2)) for law in (found, expected))
    if isinstance(expected, Interval):
        found, expected = (Matrix(ends.args[:2]) for ends in (found, expected))
    assert_same(found, expected)


def value_at(case, point):
    values = {key: value for key, value in case.values(point).items() if not key.is_Integer}
    found, variable = case.result.evaluate(values), case.fields.get("density_at")
    return found.density(exact(point[variable])) if variable else found


@each(sample(ALL))
def test_names_and_true_assumptions_change_nothing(case):
    rng, old = random.Random(str(case)), plain_symbols(case)
    quoted = {word for text in re.findall(r"[\"'](.*?)[\"']", case.fields["code"]) for word in re.findall(r"\w+", text)}
    awkward = [name for name in ("N", "S", "i", "x", "t", "lambda") if name not in quoted]
    new = dict(zip(rng.sample(old, len(old)), rng.sample(awkward, len(awkward)), strict=False))
    signed = {symbol.name: working for symbol, working in working_symbols(case.result._problem).items()}
    facts = {name: signed[name].assumptions0 if name in signed and rng.random() < 0.5 else {} for name in old}
    changed = redefined(case, {name: Symbol(new.get(name, f"{name}_0"), **facts[name]) for name in old})

    for point in case.fields["at"]:
        assert_agree(value_at(changed, point), value_at(case, point))
    assert changed.result.latex()


def size_at(point):
    """Observed data fix the size."""
    return point.get("n", 0) if any(isinstance(value, list) for value in point.values()) else 5


SIZED = [
    case
    for case in ALL
    if "n" in plain_symbols(case)
    and size_at(case.fields["at"][0])
    and not any(f"{question}(" in case.fields["code"] for question in ABOUT_THE_SIZE)
]
TWO_REGIONS = [case for case in SIZED if case.fields["id"] == "max-risk-weighted-not-attained"]


@each(list(dict.fromkeys(sample(SIZED) + TWO_REGIONS)))
def test_a_symbolic_size_agrees_with_a_number(case):
    size = size_at(case.fields["at"][0])
    point = case.fields["at"][0] | {"n": size}
    try:
        expected = value_at(case, point)
    except sr.SymriskError:
        pytest.skip("the problem's other numbers need a larger sample")
    assert_agree(value_at(redefined(case, {"n": Integer(size)}), point), expected)


PAGES = """
import sys
from tests.questions.every_question import ALL
for case in ALL:
    if str(case) in sys.argv:
        print(case, case.result.value, case.result.conditions, case.result.latex())
"""


def test_the_output_does_not_depend_on_the_hash_seed(pytestconfig):
    cases = [*map(str, sample(ALL)[:: 1 if EVERY_PROBLEM else 2]), "fresh_decision/minimax-two-coins"]

    def output(seed):
        environment = os.environ | {"PYTHONHASHSEED": seed, "PYTHONUTF8": "1"}
        command = [sys.executable, "-c", PAGES, *cases]
        run = subprocess.run(command, env=environment, cwd=pytestconfig.rootpath, capture_output=True, check=True)
        return run.stdout.decode().splitlines()

    first = output("1")
    assert len(first) > 5 * len(cases)
    assert first == output("77")
