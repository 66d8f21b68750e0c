import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from sympy import Rational, oo, sqrt, symbols, true

import symrisk as sr
from symrisk import Bernoulli, Beta, Normal, Observation, Pareto, Sample, StudentT, Uniform

n, p, theta, alpha, beta, a, b, mu, sigma = symbols("n p theta alpha beta a b mu sigma")
X = Sample("X", Bernoulli(p), n)
SHRUNK = (X.sum() + sqrt(n / 4)) / (n + sqrt(n))
FLAT = {p: Uniform(0, 1)}
CONSTANT_RISK = n / (4 * (n + sqrt(n)) ** 2)
Y = Observation("Y", Normal(theta, 1))

STORY = {
    "risk of the mean": (lambda: sr.risk(X.mean(), p), p * (1 - p) / n),
    "its maximum": (lambda: sr.max_risk(X.mean(), p), 1 / (4 * n)),
    "its average": (lambda: sr.bayes_risk(X.mean(), p, FLAT), 1 / (6 * n)),
    "posterior mean": (lambda: sr.posterior_mean(X, {p: Beta(alpha, beta)}), (X.sum() + alpha) / (alpha + beta + n)),
    "constant risk": (lambda: sr.risk(SHRUNK, p), CONSTANT_RISK),
    "constant maximum": (lambda: sr.max_risk(SHRUNK, p), CONSTANT_RISK),
    "constant average": (lambda: sr.bayes_risk(SHRUNK, p, FLAT), CONSTANT_RISK),
    "the mean wins from 20": (lambda: sr.compare(X.mean(), SHRUNK, p, by="bayes_risk", prior=FLAT), n >= 20),
    "a guess wins near itself": (lambda: sr.compare(3, Y, theta), (theta > 2) & (theta < 4)),
}


@pytest.mark.parametrize("part", STORY)
def test_the_lecture_results_come_out_as_written(part):
    question, answer = STORY[part]
    result = question()
    assert result.value == answer
    assert result.conditions is true
    assert result.steps[-1].value == answer
    assert result.check().passed is True


def test_a_derivation_pickles_with_its_page_and_its_check():
    result = sr.mse(SHRUNK, p)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.value, copy.latex(), copy.check().passed) == (CONSTANT_RISK, result.latex(), True)


def test_outside_its_conditions_a_result_is_infinite_or_an_error():
    assert sr.expectation(Sample("P", Pareto(shape=a, scale=1), n).mean()).evaluate({a: 1}) == oo
    spread = sr.variance(Observation("T", StudentT(a)))
    assert spread.evaluate({a: 2}) == oo
    with pytest.raises(sr.UndefinedError):
        spread.evaluate({a: 1})
    with pytest.raises(sr.ModelError, match="only if"):
        sr.variance(X[1] + X[2]).evaluate({n: 1, p: Rational(1, 2)})


def test_nothing_diverges_where_the_estimator_vanishes():
    E = Sample("E", sr.Exponential(rate=a), n)
    error = sr.mse((n - 1) / E.sum(), a)
    assert error.evaluate({n: 2, a: 1}) == oo
    with pytest.raises(sr.ModelError, match="only if"):
        error.evaluate({n: 1, a: 1})


def test_a_huge_sample_is_never_written_out():
    size = 10**9
    U = Sample("U", Uniform(0, 3), size)
    assert float(sr.probability(U.max() < 3 - Rational(3, size)).value) == pytest.approx(math.exp(-1))
    assert sr.mse(U.max(), 3).value == Rational(18, (size + 1) * (size + 2))
    Z = Sample("Z", Normal(mu, sd=sigma), size)
    estimator = sr.mle(Z, sigma**2, unknown=[mu, sigma])
    assert sr.bias(estimator, sigma**2).value == -(sigma**2) / size
    assert "1000000000" in estimator.latex()


def test_a_likelihood_is_zero_where_the_data_are_impossible():
    U = Sample("U", Uniform(0, theta), n)
    assert sr.likelihood(U).evaluate({U: [1, 3], theta: 2}) == 0


def test_arithmetic_takes_the_value_and_warns_of_a_dropped_condition():
    assert sr.variance(X.mean()) + sr.bias(X.mean(), p) ** 2 == p * (1 - p) / n
    assert sqrt(sr.variance(Y)) == 1
    with pytest.warns(sr.SymriskWarning, match="n >= 2"):
        _ = 2 * sr.expectation(X.var())


def test_a_question_inherits_the_conditions_of_a_derivation():
    target = sr.expectation(X.var())
    assert sr.bias(X[1] * (1 - X.mean()), target).conditions == (n >= 2)


@pytest.mark.parametrize("in_thread", [False, True])
def test_running_out_of_time_harms_no_later_question(in_thread):
    Z = Sample("Z", sr.AnyDistribution(mean=mu, var=sigma**2), n)

    def ask():
        with pytest.raises(sr.OutOfTime):
            sr.variance(Z.mean(lambda z: (z - Z.mean()) ** 25), timeout=0.2)
        return sr.variance(Z.mean()).value

    with ThreadPoolExecutor(1) as pool:
        assert (pool.submit(ask).result() if in_thread else ask()) == sigma**2 / n
