import pickle
import re
from functools import cache

import pytest
from sympy import Identity, MatrixSymbol, Piecewise, Rational, Symbol, log, sqrt, symbols

import symrisk as sr
from symrisk import Bernoulli, Beta, Exponential, Gamma, Normal, Observation, Poisson, Sample, Uniform

n, p, mu, sigma, lam, theta, a, b = symbols("n p mu sigma lam theta a b")
COINS = Sample("X", Bernoulli(p), n)
NORMALS = Sample("X", Normal(mu, sd=sigma), n)
WAITS = Sample("X", Exponential(rate=lam), n)
SHRUNKEN = (COINS.sum() + sqrt(n / 4)) / (n + sqrt(n))

QUESTIONS = {
    "mean": lambda: sr.mse(COINS.mean(), p),
    "shrunken": lambda: sr.mse(SHRUNKEN, p),
    "biased": lambda: sr.mse(COINS.sum() / (n + 1), p),
    "bias": lambda: sr.bias(COINS.sum() / (n + 1), p),
    "variance": lambda: sr.variance(NORMALS.var()),
    "normal mean": lambda: sr.variance(NORMALS.mean()),
    "waits": lambda: sr.variance(WAITS.mean()),
    "reciprocal": lambda: sr.bias(1 / WAITS.mean(), lam),
    "tail": lambda: sr.probability(Observation("X", Normal(mu, sd=sigma)) > a),
    "number": lambda: sr.variance(Observation("X", Uniform(0, 2))),
    "threshold": lambda: sr.compare(COINS.mean(), SHRUNKEN, p, by="bayes_risk", prior={p: Uniform(0, 1)}),
    "interval": lambda: sr.compare(3, Observation("X", Normal(theta, 1)), theta),
    "verdict": lambda: sr.is_consistent(COINS.mean(), p),
    "estimator": lambda: sr.posterior_mean(COINS, {p: Beta(a, b)}),
    "spread": lambda: sr.mle(NORMALS, sigma**2, unknown=[mu, sigma]),
    "posterior": lambda: sr.posterior(Sample("X", Poisson(lam), n), {lam: Gamma(a, rate=b)}),
    "law": lambda: sr.distribution(Sample("X", Normal(0, 1), n).sum(lambda x: x**2)),
    "sufficient": lambda: sr.sufficient_statistic(WAITS, lam),
    "product": lambda: sr.sufficient_statistic(Sample("X", Beta(a, 1), n), a),
    "count": lambda: sr.mle(Observation("X", Poisson(lam)), lam),
    "coin": lambda: sr.posterior_mean(Observation("X", Bernoulli(p)), {p: Uniform(0, 1)}),
    "least": lambda: sr.distribution(WAITS.min()),
    "moments": lambda: sr.sufficient_statistic(NORMALS, [mu, sigma]),
    "test": lambda: sr.neyman_pearson(Sample("X", Normal(mu, 1), n), {mu: 0}, {mu: 1}, 0.05),
    "credible": lambda: sr.credible_interval(Observation("X", Normal(mu, 1)), {mu: Normal(0, 1)}, 0.95),
    "information": lambda: sr.fisher_information(NORMALS, [mu, sigma]),
}


@cache
def solved(name):
    return QUESTIONS[name]()


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("mean", "p(1-p)/n"),
        ("mean", r"\frac{p(1-p)}{n}"),
        ("mean", r"R(p, \hat p) = \frac{p - p^2}{n}"),
        ("mean", "|p| sqrt((1 - p)^2)/n"),
        ("mean", (p - p**2) / n),
        ("mean", Symbol("p", positive=True) * (1 - p) / n),
        ("shrunken", "1/(4(1 + √n)^2)"),
        ("shrunken", "(√n - 1)^2/(4(n - 1)^2)"),
        ("reciprocal", r"\frac{\lambda}{n-1}"),
        ("tail", "1 - Φ((a - mu)/sigma)"),
        ("number", Rational(1, 3)),
        ("threshold", "n ≥ 20"),
        ("threshold", "n > 19"),
        ("threshold", "n > 10 + 4√6"),
        ("interval", "2 < θ < 4"),
        ("interval", "|theta - 3| < 1"),
        ("interval", r"\theta \in (2, 4)"),
        ("verdict", "yes"),
        ("verdict", True),
        ("verdict", "Consistent."),
        ("mean", "pq/n, where q = 1 - p"),
        ("variance", "2σ⁴/(n - 1) for n ≥ 2"),
        ("coin", "δ(x) = 1/3 if x = 0, 2/3 if x = 1"),
        ("coin", "1/3, X = 0; 2/3 otherwise"),
        ("moments", "T1 = Xbar, T2 = S^2"),
        ("test", "√n Xbar > Φ^{-1}(0.95)"),
        ("credible", "X/2 ± Φ^{-1}(0.975)/√2"),
        ("posterior", "π(λ | x) ∝ λ^(a + s - 1) e^(-(b + n)λ)"),
        ("posterior", "π(λ | x) ∝ λ^(a + t - 1) e^(-(b + n)λ), where t = Σx_i"),
        ("least", "f(y) = nλ e^(-λny), y > 0"),
        ("moments", "(x̄, s²)"),
        ("information", "n [[1/σ², 0], [0, 2/σ²]]"),
        ("estimator", "(a + sum(X))/(a + b + n)"),
        ("estimator", r"\frac{n\bar x + a}{n + a + b}"),
        ("estimator", "(a + sum(X^2))/(a + b + n)"),
        ("spread", "mean(X^2) - Xbar^2"),
        ("spread", r"\frac{n-1}{n} S^2"),
        ("posterior", "Gamma(a + sum(X), rate=b + n)"),
        ("posterior", "λ | X ~ gamma(a + n Xbar, scale=1/(n + b))"),
        ("posterior", r"\mathrm{Gamma}\left(a + \sum_{i=1}^n X_i,\ \text{rate } b + n\right)"),
        ("spread", NORMALS.var(ddof=0).definition().expand()),
        ("law", "chi2(n)"),
        ("law", "Gamma(n/2, scale=2)"),
        ("sufficient", "Xbar"),
        ("sufficient", "sum(X)"),
        ("product", "prod(X)"),
        ("product", "-mean(log(X))"),
        ("information", "[[n/σ², 0], [0, 2n/σ²]]"),
    ],
    ids=str,
)
def test_any_form_that_is_equal_on_the_parameter_space_is_right(name, answer):
    assert solved(name).equals(answer)


@pytest.mark.parametrize(
    ("name", "answer", "slip"),
    [
        ("mean", "p(1-p)/(n-1)", "n - 1"),
        ("variance", "2σ⁴/n", "n - 1"),
        ("reciprocal", "lambda/n", "n - 1"),
        ("spread", "var(X)", "n - 1"),
        ("biased", "np(1-p)/(n+1)^2", "variance alone"),
        ("biased", "np(1-p)/(n+1)^2 - p/(n+1)", "must be squared"),
        ("bias", "p/(n+1)", "sign"),
        ("bias", "np/(n+1)", "subtract the target"),
        ("mean", "p(1+p)/n", "sign"),
        ("mean", "p(1-p)", "sample size"),
        ("waits", "λ²/n", "rate for a scale"),
        ("posterior", "Gamma(a + sum(X), scale=b + n)", "rate for a scale"),
        ("normal mean", "σ/n", "standard deviation"),
        ("number", "0.333", "rounded"),
        ("credible", "X/2 ± 1.96/√2", "rounded"),
        ("interval", "2 <= θ <= 4", "boundary"),
        ("threshold", "n < 20", "wrong way"),
    ],
)
def test_the_usual_slips_are_named(name, answer, slip):
    mark = solved(name).equals(answer)
    assert not mark
    assert slip in mark.slip
    assert slip in str(mark)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("mean", "p(1-p)/n + 1e-15"),
        ("mean", "if(n = 1000, 0, p(1-p)/n)"),
        ("mean", "if(0.9001 < p < 0.9002, 0, p(1-p)/n)"),
        ("mean", "oo"),
        ("tail", "Φ((a - mu)/sigma)"),
        ("threshold", "n >= 21"),
        ("threshold", "20 <= n < 100000"),
        ("interval", "2 < θ < 4.000001"),
        ("verdict", "no"),
        ("verdict", "inconsistent"),
        ("coin", "1/3 if X = 0, 1 if X = 1"),
        ("posterior", "∝ λ^(a + s) e^(-(b + n)λ)"),
        ("count", "if(30.5 < X < 31.5, 0, X)"),
        ("estimator", "if(n = 40, 0, (a + sum(X))/(a + b + n))"),
        ("estimator", "(a + n X[1])/(a + b + n)"),
        ("law", "chi2(n + 1)"),
        ("law", "N(n, var=2n)"),
        ("information", "[[n/σ², 0], [0, n/σ²]]"),
    ],
)
def test_an_answer_that_fails_anywhere_is_wrong(name, answer):
    assert not solved(name).equals(answer)


def test_a_counterexample_lies_in_the_space_and_gives_both_values():
    mark = solved("mean").equals("p/n")
    point = mark.counterexample
    assert 0 <= point[p] <= 1
    assert point[n].is_Integer
    assert mark.expected == point[p] * (1 - point[p]) / point[n]
    assert mark.given == point[p] / point[n] != mark.expected
    assert pickle.loads(pickle.dumps(mark)) == mark


def test_a_threshold_that_is_one_off_fails_at_the_threshold():
    assert solved("threshold").equals("n > 20").counterexample == {n: 20}


@pytest.mark.parametrize("answer", ["1/Xbar^3", "X[1]", "sum(X^2)"])
def test_a_statistic_that_is_no_line_in_the_sufficient_one_gets_no_mark(answer):
    with pytest.raises(sr.Undecided, match="one-to-one"):
        solved("sufficient").equals(answer)


@pytest.mark.parametrize(
    ("name", "answer", "words"),
    [
        ("mean", "p q/n", "q is not defined"),
        ("mean", "p > 0", "number is needed"),
        ("threshold", "20", "condition"),
        ("posterior", "Gamma(a + sum(X), b + n)", "rate=.* or .*scale="),
        ("mean", [p], "must be"),
        ("mean", "∝ p(1-p)/n", "not expected"),
        ("normal mean", "E[X1^2]/n", "Work E"),
        ("normal mean", "Var(X)/n", "Work Var"),
        ("estimator", "(a + S)/(a + b + n)", "S is not defined"),
    ],
)
def test_an_answer_that_cannot_be_read_gets_no_mark(name, answer, words):
    with pytest.raises(sr.ModelError, match=words):
        solved(name).equals(answer)


def test_cases_that_leave_a_gap_get_no_mark():
    with pytest.raises(sr.Undecided, match="other case"):
        solved("coin").equals("1/3 if X = 0")


def test_a_spread_is_sufficient_only_beside_the_mean():
    with pytest.raises(sr.Undecided, match="one-to-one"):
        sr.sufficient_statistic(Sample("X", Normal(0, sd=sigma), n), sigma).equals("S^2")


def _special_answers():
    c, d, m, w = symbols("c d m w")
    counts, one = Sample("X", Poisson(lam), n), Observation("X", Normal(theta, 1))
    mean = MatrixSymbol("mu", d, 1)
    vector = Observation("X", sr.MultivariateNormal(mean, Identity(d)))
    other = Sample("Y", Normal(0, var=w), m)
    return {
        "order statistic": lambda: sr.umvue(Sample("X", Uniform(0, theta), n), theta),
        "abbreviation": lambda: solved("estimator"),
        "two variances": lambda: sr.mle([NORMALS, other], sigma**2 / w, unknown=[mu, sigma, w]),
        "incomplete beta": lambda: sr.posterior_probability(p < c, COINS, {p: Beta(a, b)}, assume=[c > 0, c < 1]),
        "incomplete gamma": lambda: sr.posterior_probability(lam > 1, counts, {lam: Gamma(a, rate=b)}),
        "Bessel": lambda: sr.posterior_mean(Observation("X", Poisson(lam)), {lam: sr.InverseGaussian(1, b)}),
        "confluent": lambda: sr.mse(sr.james_stein(vector), mean),
        "harmonic": lambda: sr.variance(WAITS.max()),
        "trigamma": lambda: sr.variance(log(Observation("X", Gamma(a, rate=1)))),
        "normal quantile": lambda: sr.bayes_estimator(one, {theta: Normal(0, 1)}, loss=sr.QuantileLoss(0.9)),
        "several lines": lambda: sr.mse(Piecewise((one, abs(one) > c), (0, True)), theta, assume=[c > 0]),
        "chi-squared quantile": lambda: sr.credible_interval(counts, {lam: Gamma(a, rate=b)}, 0.9),
        "beta quantile": lambda: sr.bayes_estimator(COINS, {p: Beta(a, b)}, loss=sr.AbsoluteLoss()),
        "chi-squared law": lambda: solved("law"),
        "shifted law": lambda: sr.distribution(Sample("X", Exponential(rate=lam, loc=mu), n).min()),
        "density": lambda: sr.distribution(Sample("X", Uniform(0, theta), n).min()),
        "improper density": lambda: sr.jeffreys_prior(counts, lam),
        "mass function": lambda: sr.posterior(Observation("X", sr.Binomial(m, p)), {m: Poisson(lam)}),
        "table": lambda: sr.posterior(Observation("X", Poisson(lam)), {lam: sr.Discrete({1: 0.5, 2: 0.5})}),
        "mixture": lambda: sr.posterior(one, {theta: sr.Mixture({0: 0.5, Normal(0, 1): 0.5})}),
        "either side": lambda: sr.compare(one, 3, theta),
        "constants": lambda: sr.minimize_risk(c * one + d, theta, [c, d], by="bayes_risk", prior={theta: Normal(1, 1)}),
        "matrix": lambda: solved("information"),
    }


@pytest.mark.parametrize("kind", _special_answers())
def test_an_answer_is_accepted_as_it_was_printed(kind):
    result = _special_answers()[kind]()
    for page in (result.latex(), result.markdown()):
        assert result.equals(re.search(r"\\boxed\{(.*)\}(?:\\,|\\thinspace )[.,]", page, re.DOTALL)[1])
    assert result.equals(str(result.value))


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [
        ("density", "n(θ - t)^(n-1)/θ^n for 0 < t < θ", "n t^(n-1)/θ^n for 0 < t < θ"),
        ("harmonic", "H_n^{(2)}/λ^2", "H_n^2/λ^2"),
        ("incomplete beta", "1 - I_{1-c}(b + n - s, a + s)", "I_c(b + n - s, a + s)"),
        ("chi-squared law", "χ²_n", "t_n"),
        ("order statistic", "(1 + 1/n) X.max()", "(1 + 1/n) X.min()"),
        ("either side", "4 < θ or θ < 2", "θ >= 4 or θ < 2"),
    ],
)
def test_printed_notation_is_read_for_its_meaning(kind, right, wrong):
    result = _special_answers()[kind]()
    assert result.equals(right)
    assert not result.equals(wrong)


def test_a_far_tail_is_neither_zero_nor_one():
    Z = Observation("Z", Normal(0, 1))
    assert not sr.probability(Z > 20).equals(0)
    assert not sr.probability(Z < 12).equals(1)
    assert sr.probability(Z < 12).equals("1 - Phi(-12)")
    assert not solved("number").equals("0." + "3" * 40)


def test_laws_are_compared_on_every_piece():
    masses = dict.fromkeys(range(10), Rational(1, 10))
    die = sr.distribution(Observation("X", sr.DiscreteUniform(0, 9)))
    assert die.equals(sr.Discrete(masses))
    for k in range(1, 8):
        assert not die.equals(sr.Discrete(masses | {k: Rational(1, 20), k + 1: Rational(3, 20)}))
    assert not sr.distribution(Observation("X", Normal(0, 1))).equals("Truncated(N(0, 1), (-15, 15))")
    assert not sr.jeffreys_prior(WAITS, lam).equals("Improper(1/lam, lam, (0, 1000))")


def test_a_branch_far_from_usual_data_is_marked_too():
    capped = sr.mle(Sample("X", Normal(mu, 1), n), mu, assume=[mu <= 50])
    assert capped.equals("piecewise((Xbar, Xbar <= 50), (50, otherwise))")
    assert not capped.equals("piecewise((Xbar, Xbar <= 50), (0, otherwise))")


def test_a_sufficient_statistic_is_a_statistic_and_loses_nothing():
    assert "unknown parameter" in solved("sufficient").equals("lam sum(X)").slip
    with pytest.raises(sr.Undecided):
        solved("sufficient").equals("min(Xbar, 1000)")


def test_another_maximiser_is_not_marked_wrong():
    flat = sr.mle(Sample("X", Uniform(theta, theta + 1), n), theta)
    assert not flat.equals("max(X)")
    with pytest.raises(sr.Undecided, match="only answer"):
        flat.equals("min(X)")


def test_the_ends_of_an_interval_are_in_order():
    interval = sr.credible_interval(Observation("X", Normal(theta, 1)), {theta: Normal(0, 1)}, 0.95)
    for answer in ("(1, 0)", (1, 1)):
        with pytest.raises(sr.ModelError, match="lower end first"):
            interval.equals(answer)
