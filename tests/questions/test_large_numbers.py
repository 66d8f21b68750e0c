"""Huge numbers are answered or refused, and never written out."""

import math
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pytest
from scipy import special, stats
from sympy import Add, Eq, Integer, Interval, Mul, Rational, exp, floor, gamma, log, lowergamma, sqrt, symbols

import symrisk as sr
from symrisk import Observation, Sample, evaluate

n, p, a, b, x = symbols("n p a b x")
HUGE = Integer(10**9)


def one(family):
    return Observation("X", family)


ANSWERS = {
    "a rate and a threshold": (
        lambda: sr.probability(one(sr.Poisson(10**7)) <= 10**7 + 3000),
        stats.poisson.cdf(10**7 + 3000, 10**7),
    ),
    "the rate of a total": (
        lambda: sr.probability(Sample("X", sr.Poisson(50), 90).mean() <= 51),
        stats.poisson.cdf(4590, 4500),
    ),
    "a mass too long to print": (
        lambda: sr.probability(Eq(Sample("X", sr.Bernoulli(0.123), 2000).sum(), 250)),
        stats.binom.pmf(250, 2000, 0.123),
    ),
    "a tiny chance": (lambda: sr.probability(one(sr.Geometric(1e-9)) > HUGE), math.exp(1e9 * math.log1p(-1e-9))),
    "a shape with many decimals": (
        lambda: sr.probability(one(sr.Pareto(shape=2.3456789, scale=24)) > 35),
        (24 / 35) ** 2.3456789,
    ),
    "the shape of a total": (
        lambda: sr.expectation(1 / Sample("X", sr.Gamma(250, rate=1), 250).mean()),
        250 / 62499,
    ),
    "a maximum": (
        lambda: sr.expectation(Sample("X", sr.Exponential(1), 90_000).max()),
        special.digamma(90_001) + np.euler_gamma,
    ),
    "the neighbours of a size": (
        lambda: sr.variance((X := Sample("X", sr.StudentT(4), HUGE))[HUGE] - X[HUGE - 1]),
        4,
    ),
    "a polynomial of high degree": (
        lambda: sr.probability((X := Sample("X", sr.Uniform(0, 1), 3000)).max() - X.min() > 0.999),
        stats.beta.sf(0.999, 2999, 2),
    ),
    "a rank": (lambda: sr.expectation(Sample("X", sr.Uniform(0, 1), HUGE).order(HUGE / 4)), 25e7 / (1e9 + 1)),
    "a prior's shapes": (
        lambda: sr.bayes_risk(Sample("X", sr.Bernoulli(p), 4).mean(), p, {p: sr.Beta(HUGE, HUGE)}),
        1e9 / (8 * (2e9 + 1)),
    ),
}


@pytest.mark.parametrize("large", ANSWERS)
def test_a_question_with_a_large_number_is_answered(large):
    ask, expected = ANSWERS[large]
    result = ask()
    assert float(result.value) == pytest.approx(expected, rel=1e-9)
    assert len(result.latex()) < 5000


def test_laplaces_births_in_paris():
    girls = one(sr.Binomial(493_472, p))
    prior, law = {p: sr.Beta(1, 1)}, stats.beta(241_946, 251_528)
    chance = sr.posterior_probability(p > 0.5, girls, prior).evaluate({girls: 241_945})
    interval = sr.credible_interval(girls, prior, 0.95).evaluate({girls: 241_945.0})

    assert float(chance) == pytest.approx(law.sf(0.5), rel=1e-8, abs=0)
    assert [float(interval.start), float(interval.end)] == pytest.approx(law.interval(0.95), rel=1e-10)
    assert sr.Quantile(0.9, sr.Poisson(10**6)) == int(stats.poisson.ppf(0.9, 10**6))


@pytest.mark.parametrize("shape", [201, 5000.5, 10**5])
@pytest.mark.parametrize("z", [-8, -0.01, 0, 0.01, 8])
def test_the_tails_of_large_shapes(shape, z):
    point, share = shape + z * math.sqrt(shape), 0.25 + z * math.sqrt(3 / 64 / shape)
    below = evaluate(lowergamma(a, x) / gamma(a), {a: shape, x: point})
    beta_below = evaluate(sr.Beta(a, b).cdf(x), {a: shape, b: 3 * shape, x: share})

    assert float(below) == pytest.approx(special.gammainc(shape, point), rel=1e-9, abs=0)
    assert float(beta_below) == pytest.approx(special.betainc(shape, 3 * shape, share), rel=1e-9, abs=0)


def test_a_beta_tail_keeps_its_distance_from_one():
    share = evaluate(sr.Beta(300, b).cdf(x), {b: Rational(1, 1000), x: 1 - Rational(1, 10**70)})

    assert float(share) == pytest.approx(special.betaincc(0.001, 300, 1e-70))


def test_evaluate_rounds_what_would_be_too_long():
    assert float(log(evaluate(a**b, {a: 9, b: 9**9}))) == pytest.approx(9**9 * math.log(9))
    assert float(log(evaluate(exp(a * log(b)), {a: HUGE, b: 3}))) == pytest.approx(1e9 * math.log(3))
    assert float(log(evaluate(gamma(n), {n: 1999}))) == pytest.approx(math.lgamma(1999))
    assert float(evaluate((1 - 1 / n) ** n, {n: 10**200})) == pytest.approx(math.exp(-1))
    number, power = evaluate((3 * x) ** a, {a: HUGE}).as_coeff_Mul()
    assert (float(log(number)), power) == (pytest.approx(1e9 * math.log(3)), x**HUGE)


def test_long_data_are_evaluated():
    X, data = Sample("X", sr.Gamma(a, rate=b), n), np.linspace(1, 2, 10**5)
    found = sr.likelihood(X).evaluate({X: data, a: 2.5, b: 1.5})
    assert float(log(found)) == pytest.approx(stats.gamma.logpdf(data, 2.5, scale=1 / 1.5).sum())


def nested(depth):
    expr = one(sr.Normal(0, 1))
    for _ in range(depth):
        expr = Add(Mul(expr, a, evaluate=False), 1, evaluate=False)
    return expr


REFUSED = {
    "a tower": lambda: evaluate(a ** (b**x), {a: 9, b: 9**9, x: 9**9}),
    "a tower of small numbers": lambda: evaluate(exp(exp(exp(a))), {a: 99.0}),
    "a whole part": lambda: evaluate(floor(exp(a)), {a: HUGE}),
    "a long root": lambda: evaluate(sqrt(a), {a: HUGE**400 + 7}),
    "a power in a model": lambda: sr.specialize((1 - p) ** n, {n: HUGE, p: Rational(1, 3)}),
    "a density": lambda: sr.Binomial(HUGE, Rational(1, 3)).density(HUGE / 2),
    "a distribution function": lambda: sr.Poisson(3).cdf(HUGE),
    "a constructor": lambda: sr.Truncated(sr.Gamma(HUGE, rate=1), Interval(0, 1)),
    "a long integer": lambda: sr.Normal(HUGE**1000, 1),
    "a long decimal": lambda: sr.Normal(Decimal("1e999999999"), 1),
    "deep nesting": lambda: sr.expectation(nested(3000)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_written_out_is_refused(cause):
    with pytest.raises(sr.ModelError, match=r"too long to write out|more than 4000 digits|nested too deeply"):
        REFUSED[cause]()
    assert sys.getprofile() is None


@pytest.mark.skipif(sys.platform != "linux", reason="caps the memory as Linux does")
def test_a_gigabyte_is_enough():
    code = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from sympy import symbols
from symrisk import *
n, p = symbols("n p")
X = Sample("X", Bernoulli(p), n)
for call in (
    lambda: expectation(X.mean()**10000),
    lambda: mse(X.mean(), p).equals("9^9^9"),
    lambda: mse(X.mean(), p).equals(n**n**n**n),
    lambda: mse(X.mean(), p**10**9),
    lambda: mse(X.mean().subs(n, 10**9), p),
):
    try:
        call()
        print("answered")
    except ModelError:
        print("refused")
# ru_maxrss would count the peak of the process that started this one.
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) < 300_000)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=100, check=True)
    assert done.stdout.split() == ["refused", "refused", "answered", "answered", "answered", "True"]


def test_a_rounded_answer_keeps_the_digits_that_later_cancel():
    """E(cS − 1)² = (c − 1)² + 2c(1 − E S), and 1 − E S = 1/(4n) + O(1/n²)."""
    result = sr.expectation((a * Sample("X", sr.Normal(0, 1), HUGE).std() - 1) ** 2)
    assert float(result.evaluate({a: 1})) == pytest.approx(5e-10, rel=1e-8, abs=0)
