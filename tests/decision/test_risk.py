import pytest
from sympy import EulerGamma, Lambda, Max, Piecewise, Rational, digamma, exp, log, oo, pi, sqrt, symbols

from symrisk import (
    AbsoluteLoss,
    Bernoulli,
    Cauchy,
    Exponential,
    Gamma,
    Geometric,
    KLLoss,
    LinexLoss,
    Normal,
    Observation,
    Poisson,
    Sample,
    SteinLoss,
    UndefinedError,
    Uniform,
    bias,
    mse,
    risk,
    variance,
)

n, p, a, c, t, x, mu, sigma, lam, theta = symbols("n p a c t x mu sigma lam theta")
Y = Sample("Y", Normal(mu, sd=sigma), n)


@pytest.mark.parametrize(
    "estimator", [Max(Y.mean(), 0), Y.std(), exp(Y.mean()), Piecewise((1, Y.mean() > 0), (0, True))], ids=str
)
def test_mean_squared_error_is_variance_plus_squared_bias(estimator):
    point = {n: 4, mu: Rational(1, 3), sigma: Rational(3, 2)}
    error, spread, offset = (
        result.evaluate(point) for result in (mse(estimator, mu), variance(estimator), bias(estimator, mu))
    )
    assert abs((error - spread - offset**2).evalf()) < 1e-12


@pytest.mark.parametrize(
    ("family", "divergence"),
    [
        (Poisson(p), p * log(p / a) + a - p),
        (Bernoulli(p), p * log(p / a) + (1 - p) * log((1 - p) / (1 - a))),
        (Geometric(p), log(p / a) + (1 - p) / p * log((1 - p) / (1 - a))),
        (Gamma(3, scale=p), 3 * (p / a - 1 - log(p / a))),
        (Normal(0, var=p), (p / a - 1 - log(p / a)) / 2),
        (Uniform(0, p), log(a / p)),
    ],
    ids=str,
)
def test_the_divergence_of_a_constant_estimate(family, divergence):
    result = risk(Rational(1, 2), p, loss=KLLoss(family), data=Observation("X", family))
    point = {p: Rational(1, 5), a: Rational(1, 2)}
    assert abs((result.evaluate(point) - divergence.subs(point)).evalf()) < 1e-12


def test_a_fitted_support_that_is_too_short_has_infinite_divergence():
    X = Sample("X", Uniform(0, theta), n)
    assert risk(X.max(), theta, loss=KLLoss(X.family)).value == oo


def test_steins_loss():
    assert risk(Observation("X", Exponential(scale=theta)), theta, loss=SteinLoss()).value == EulerGamma
    assert risk(Y.var(), sigma**2, loss=SteinLoss()).equals(log((n - 1) / 2) - digamma((n - 1) / 2))


def test_steins_loss_of_an_estimate_that_may_be_negative_has_no_mean():
    with pytest.raises(UndefinedError):
        risk(Y.mean(), sigma, loss=SteinLoss())


@pytest.mark.parametrize("loss", [None, AbsoluteLoss(), LinexLoss(1)], ids=str)
def test_a_loss_that_is_not_negative_has_infinite_risk_where_there_is_no_mean(loss):
    assert risk(Sample("X", Cauchy(theta, 1), n).mean(), theta, loss=loss).value == oo


def test_a_weighted_squared_error_is_recognised_however_it_is_written():
    result = risk(Sample("X", Exponential(scale=theta), n).mean(), theta, loss=Lambda((t, a), (a / t - 1) ** 2))
    assert result.value == 1 / n
    assert "bias" in result.markdown().lower()


def test_a_loss_in_cases_gives_a_risk_in_cases():
    loss = Lambda((t, a), Piecewise((abs(a - t), t > 0), ((a - t) ** 2, True)))
    result = risk(Observation("X", Normal(mu, 1)), mu, loss=loss)
    assert [result.evaluate({mu: value}) for value in (1, 0)] == [sqrt(2 / pi), 1]


def test_the_page_of_a_normal_variance_cites_its_law():
    assert r"\chi^{2}_{n - 1}" in mse(Y.var(), sigma**2).latex()
