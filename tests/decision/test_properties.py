"""No point may contradict a result about random linear estimators. The risks here come from scipy's moments."""

import random

import numpy as np
import pytest
from scipy import stats
from sympy import Interval, Rational, Symbol, lambdify, log, sqrt

import symrisk as sr

t, n = Symbol("t"), Symbol("n")
UNIT, POSITIVE = np.linspace(0, 1, 401), np.geomspace(1e-4, 1e4, 801)
LINE = np.r_[-POSITIVE[::-1], 0, POSITIVE]
MODELS = [
    (sr.Bernoulli(t), stats.bernoulli, t, UNIT),
    (sr.Binomial(3, t), lambda p: stats.binom(3, p), 3 * t, UNIT),
    (sr.Poisson(t), stats.poisson, t, POSITIVE),
    (sr.Geometric(t), stats.geom, 1 / t, np.geomspace(1e-4, 1, 401)),
    (sr.NegativeBinomial(2, t), lambda p: stats.nbinom(2, p), 1 / t, np.geomspace(1e-4, 1, 401)),
    (sr.Normal(t, sd=2), lambda mu: stats.norm(mu, 2), t, LINE),
    (sr.Laplace(t, 1), stats.laplace, t, LINE),
    (sr.Logistic(t, 1), stats.logistic, t, LINE),
    (sr.Exponential(rate=t), lambda rate: stats.expon(scale=1 / rate), 1 / t, POSITIVE),
    (sr.Gamma(3, scale=t), lambda scale: stats.gamma(3, scale=scale), t, POSITIVE),
    (sr.Uniform(0, t), lambda end: stats.uniform(0, end), t, POSITIVE),
    (sr.Weibull(shape=1, scale=t), lambda scale: stats.weibull_min(1, scale=scale), t, POSITIVE),
    (sr.ChiSquared(t), stats.chi2, t, POSITIVE),
    (sr.Rayleigh(t), lambda scale: stats.rayleigh(scale=scale), t, POSITIVE),
    (sr.Pareto(shape=4, scale=t), lambda scale: stats.pareto(4, scale=scale), t, POSITIVE),
    (sr.LogNormal(log(t), sd=1), lambda scale: stats.lognorm(1, scale=scale), t, POSITIVE),
    (sr.InverseGamma(4, scale=t), lambda scale: stats.invgamma(4, scale=scale), t, POSITIVE),
    (sr.InverseGaussian(t, t), lambda scale: stats.invgauss(1, scale=scale), t, POSITIVE),
    (sr.Beta(t, 1 - t), lambda mean: stats.beta(*inner(mean)), t, UNIT.clip(1e-9)),
    (sr.BetaBinomial(3, t, 1 - t), lambda mean: stats.betabinom(3, *inner(mean)), 3 * t, UNIT.clip(1e-9)),
    (sr.FisherF(t, 6), lambda df: stats.f(df, 6), 1 / t, POSITIVE),
    (sr.StudentT(t + 2), lambda df: stats.t(df + 2), 1 / t, POSITIVE),
]
SIZES = (1, 2, 5, 12)


def inner(mean):
    """Two shapes that add up to 1, off the ends where scipy has no law."""
    return np.clip(mean, 1e-13, 1 - 1e-13), np.clip(1 - mean, 1e-13, 1 - 1e-13)


def random_case(seed):
    draw = random.Random(seed)
    family, law, target, grid = MODELS[seed % len(MODELS)]
    over = None
    if draw.random() < 0.6:
        low, high = sorted(draw.sample(range(1, 11), 2))
        unit = 10 if grid[-1] == 1 else 2
        over = {t: Interval(Rational(low, unit), Rational(high, unit))}
        grid = np.linspace(low / unit, high / unit, 401)
    slopes = [1, 1, Rational(1, 2), Rational(3, 4), Rational(4, 3), n / (n + 1), n / (n + 2), n / (n + sqrt(n))]
    shifts = [0, 0, Rational(1, 4), 1, Rational(-1, 2), 1 / (n + 2)]
    rules = [(draw.choice(slopes), draw.choice(shifts)) for _ in range(2)]
    mean, variance = law(grid).stats()

    def risks(size):
        numbers = [[float(lambdify(n, part)(size)) for part in rule] for rule in rules]
        return [a**2 * variance / size + (a * mean + b - lambdify(t, target)(grid)) ** 2 for a, b in numbers]

    X = sr.Sample("X", family, n)
    return [a * X.mean() + b for a, b in rules], target, over, grid, risks


@pytest.mark.parametrize("seed", range(len(MODELS)))
def test_no_point_contradicts_a_result_about_linear_estimators(seed):
    (first, second), target, over, grid, risks = random_case(seed)
    top = sr.max_risk(first, target, over=over)
    better = sr.compare(first, second, target, over=over)
    dominance = sr.dominates(first, second, target, over=over)

    for size in SIZES:
        one, other = risks(size)
        gain, noise = other - one, 1e-9 * (one + other) + 1e-13
        claimed = float(top.evaluate({n: size}))
        assert one.max() > 500 if claimed == np.inf else one.max() == pytest.approx(claimed, rel=2e-3)
        assert one.max() <= claimed * (1 + 1e-9)
        for place in range(0, len(grid), len(grid) // 12):
            if abs(gain[place]) > noise[place]:
                assert bool(better.evaluate({n: size, t: Rational(grid[place]).limit_denominator(10**12)})) == (
                    gain[place] > 0
                )
        assert bool(dominance.evaluate({n: size})) == ((gain >= -noise).all() and (gain > noise).any())
