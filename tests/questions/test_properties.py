"""Facts that hold of every problem, tried on seeded random ones."""

import os
import random
import subprocess
import sys

import pytest
from sympy import Rational, Symbol, sqrt

import symrisk as sr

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


def mse_at_the_point(family, estimator, size, parameter, constant):
    result = sr.mse(estimator(sr.Sample("X", family(parameter), size), constant), parameter)
    return result.evaluate(
        {key: value for key, value in zip((size, parameter, constant), POINT, strict=True) if key != 5}
    )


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
def test_a_symbolic_size_agrees_with_a_number(seed):
    family, _, estimator, _ = drawn(seed)
    assert same(mse_at_the_point(family, estimator, n, theta, c), mse_at_the_point(family, estimator, 5, theta, c))


@pytest.mark.parametrize("seed", range(15))
def test_names_and_true_assumptions_change_nothing(seed):
    family, prior, estimator, rng = drawn(seed)
    names = rng.sample(["N", "S", "i", "x", "t", "lambda"], 3)
    sign = "real" if isinstance(family(theta), sr.Normal) else "nonnegative"
    facts = [{"integer": True, "positive": True}, {sign: True}, {"real": True}]
    size, parameter, constant = (
        Symbol(name, **rng.choice([{}, fact])) for name, fact in zip(names, facts, strict=True)
    )
    assert same(
        mse_at_the_point(family, estimator, size, parameter, constant), mse_at_the_point(family, estimator, n, theta, c)
    )

    def bayes_rule(size, parameter, constant):
        X = sr.Sample("X", family(parameter), size)
        return sr.bayes_estimator(X, {parameter: prior(2, constant)}).evaluate({X: [1, 1, 0, 1], constant: 3})

    assert same(bayes_rule(size, parameter, constant), bayes_rule(n, theta, c))


@pytest.mark.parametrize("seed", range(10))
def test_no_rule_beats_the_bayes_rule(seed):
    family, prior, _, rng = drawn(seed)
    X, belief = sr.Sample("X", family(theta), n), {theta: prior(rng.randint(1, 4), rng.randint(1, 4))}
    best = sr.bayes_risk(sr.bayes_estimator(X, belief), theta, belief)
    rival = sr.bayes_risk(rng.choice(ESTIMATORS[:2])(X, c), theta, belief)
    for size in (1, 2, 7):
        assert all(best.evaluate({n: size}) <= rival.evaluate({n: size, c: Rational(k, 4)}) for k in range(-2, 10))


PAGES = """
from tests.problems.cases import SOLVED
for case in SOLVED[::23]:
    print(case.result.value, case.result.conditions, case.result.latex())
"""


def test_the_output_does_not_depend_on_the_hash_seed(pytestconfig):
    def output(seed):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        run = subprocess.run(
            [sys.executable, "-c", PAGES], env=environment, cwd=pytestconfig.rootpath, capture_output=True, check=True
        )
        return run.stdout.decode()

    assert output("1") == output("2")
