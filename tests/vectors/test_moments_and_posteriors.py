import math
import random

import pytest
from sympy import (
    Identity,
    ImmutableMatrix,
    Lambda,
    Matrix,
    MatrixSymbol,
    Max,
    Rational,
    Trace,
    erfc,
    eye,
    sqrt,
    symbols,
)

from symrisk import (
    AbsoluteLoss,
    Dirichlet,
    ModelError,
    Multinomial,
    MultivariateNormal,
    NoClosedForm,
    Normal,
    Observation,
    Sample,
    bayes_estimator,
    covariance,
    cramer_rao,
    evaluate,
    expectation,
    is_consistent,
    likelihood,
    minimax_estimator,
    mle,
    mse,
    posterior,
    posterior_variance,
    predictive,
    probability,
    risk,
    sufficient_statistic,
    umvue,
    variance,
)

a, b, d, k, m, n, rho, sigma, m1, m2, p1, p2, p3 = symbols("a b d k m n rho sigma m1 m2 p1 p2 p3")
mu, Sigma, A = MatrixSymbol("mu", d, 1), MatrixSymbol("Sigma", d, d), MatrixSymbol("A", d, d)
X = Observation("X", MultivariateNormal(mu, Sigma))
SAMPLE = Sample("X", MultivariateNormal(mu, Sigma), n)
PAIR = Observation("X", MultivariateNormal([m1, m2], [[1, rho], [rho, 1]]))
probs = ImmutableMatrix([p1, p2, p3])
COUNTS = Observation("N", Multinomial(m, probs))


def test_linear_and_quadratic_forms_in_symbolic_dimension():
    at = {mu: [1, 2], Sigma: [[2, 1], [1, 3]], A: [[1, 4], [0, 2]]}

    assert variance(A * X).value == A * Sigma * A.T
    assert mse(X, mu).value == Trace(Sigma)
    assert expectation((X.T * A * X)[0, 0]).evaluate(at) == 12 + 17
    assert variance((X - mu).T * Sigma.inv() * (X - mu)).value == 2 * d
    assert variance(X.T * A * X).check().passed


def test_the_sample_mean_and_covariance():
    assert expectation(SAMPLE.var()).value == Sigma
    assert covariance(SAMPLE[1], SAMPLE.mean()).value == Sigma / n
    assert covariance(SAMPLE[1], SAMPLE[2]).conditions == (n >= 2)
    assert evaluate(SAMPLE.var(), {SAMPLE: [[0, 1], [2, 5]]}) == Matrix([[2, 4], [4, 8]])


@pytest.mark.parametrize("seed", range(6))
def test_random_polynomials_agree_with_the_checker(seed):
    generator = random.Random(seed)
    family = [MultivariateNormal([m1, m2, 1], [[2, 1, 0], [1, 2, 1], [0, 1, 2]]), COUNTS.family, Dirichlet([2, 3, a])]
    Z = Observation("Z", family[seed % 3])
    B = Matrix(3, 3, lambda *_: generator.randint(-2, 2))
    statistic = (Z.T * B * Z)[0, 0] + generator.randint(1, 3) * Z[generator.randrange(3)]

    assert variance(statistic).check().passed
    assert covariance(B * Z, statistic).check().passed


def test_an_event_about_a_difference_takes_both_signs():
    assert probability(PAIR[0] > PAIR[1]).evaluate({m1: 0, m2: 1, rho: 0}) == erfc(Rational(1, 2)) / 2


def test_a_rule_that_acts_on_each_entry():
    result = mse(Matrix([Max(0, x) for x in PAIR]), Matrix([m1, m2]))

    assert result.evaluate({m1: 0, m2: 0, rho: 0}) == 1
    assert result.markdown()


def test_the_larger_entry_and_a_quadrant_of_a_correlated_pair():
    Z = Observation("Z", MultivariateNormal([0, 0], [[1, rho], [rho, 1]]))
    half = {rho: Rational(1, 2)}

    assert float(expectation(Max(Z[0], Z[1])).evaluate(half)) == pytest.approx((0.5 / math.pi) ** 0.5)
    assert probability((Z[0] > 0) & (Z[1] > 0)).evaluate(half) == Rational(1, 3)
    assert probability((Z[0] > 0) & (Z[1] < 0)).evaluate(half) == Rational(1, 6)


def test_other_losses():
    t, u = MatrixSymbol("t", d, 1), MatrixSymbol("u", d, 1)
    weighted = risk(X, mu, loss=Lambda((t, u), (u - t).T * Sigma.inv() * (u - t)))

    assert weighted.value == d and weighted.markdown()
    assert risk((PAIR[0] + PAIR[1]) / 2, m1, loss=AbsoluteLoss()).check().passed


def test_the_normal_posterior_adds_precisions():
    prior = {mu: MultivariateNormal(MatrixSymbol("nu", d, 1), MatrixSymbol("Lambda", d, d))}
    law = posterior(PAIR, {(m1, m2): MultivariateNormal([0, 0], eye(2))})

    assert law.evaluate({PAIR: [2, 4], rho: 0}) == MultivariateNormal([1, 2], eye(2) / 2)
    assert posterior(SAMPLE, prior).check().passed
    assert predictive(SAMPLE, prior).check().passed
    assert bayes_estimator(PAIR, {m1: Normal(0, 1), m2: Normal(0, 1)}, target=m1 - m2).check().passed


def test_the_dirichlet_posterior_adds_counts():
    prior = {probs: Dirichlet([1, 2, a])}
    law = posterior(COUNTS, prior)

    assert law.evaluate({COUNTS: [3, 0, 1], a: 5}) == Dirichlet([4, 2, 6])
    assert law.check().passed
    assert law.check(claim=Dirichlet(COUNTS + Matrix([2, 2, a]))).passed is False
    assert posterior_variance(COUNTS, prior, target=p1).evaluate({COUNTS: [3, 0, 1], a: 5, m: 4}) == Rational(2, 117)


def test_multinomial_estimators():
    p = MatrixSymbol("p", k, 1)
    N = Observation("N", Multinomial(m, p))

    assert mse(N / m, p).evaluate({p: [Rational(1, 4)] * 4, m: 3}) == Rational(1, 4)
    assert mle(COUNTS, probs).check().passed
    assert minimax_estimator(COUNTS, probs).risk.subs(m, 4) == Rational(2, 3) / (sqrt(4) + 1) ** 2
    assert cramer_rao(Observation("N", Multinomial(m, [p1, p2, 1 - p1 - p2])), p1 - p2).check().passed


def test_a_vector_of_scalar_statistics():
    Y = Sample("Y", Normal(a, sd=sigma), n)
    assert variance(Matrix([Y.mean(), Y.var()])).value == Matrix([[sigma**2 / n, 0], [0, 2 * sigma**4 / (n - 1)]])


@pytest.mark.parametrize(
    "question",
    [
        lambda: umvue(PAIR, m1),
        lambda: likelihood(PAIR),
        lambda: sufficient_statistic(SAMPLE, mu),
        lambda: is_consistent(SAMPLE.mean(), mu),
        lambda: probability((PAIR[0] > 0) & (PAIR[1] > 0)),
        lambda: variance(PAIR[0] * Observation("W", Normal(0, 1))),
    ],
)
def test_what_is_not_covered_is_declined(question):
    with pytest.raises(NoClosedForm):
        question()


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: MultivariateNormal([0, 0], eye(3)), "3 × 3"),
        (lambda: MultivariateNormal([0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: MultivariateNormal([0, 0], [[1, 0], [a, 1]]), "symmetric"),
        (lambda: MultivariateNormal([0, 0], sigma**2), "eye"),
        (lambda: Multinomial(m, [0.2, 0.3]), "add up"),
        (lambda: Dirichlet([1, -1]), "positive"),
        (lambda: mse(SAMPLE, mu), "whole sample"),
        (lambda: mse(PAIR, m1), "same shape"),
        (lambda: risk(X, mu, loss=AbsoluteLoss()), "SquaredLoss"),
        (lambda: evaluate(COUNTS, {COUNTS: [1, 2, 3], m: 4}), "cannot take"),
        (lambda: evaluate(PAIR, {PAIR: [1, 2, 3]}), "2 entries"),
        (lambda: posterior(X, {mu: MultivariateNormal([0, 0], Identity(2))}), "2 entries"),
    ],
)
def test_bad_input_is_named(mistake, words):
    with pytest.raises(ModelError, match=words):
        mistake()
