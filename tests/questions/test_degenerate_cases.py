"""A mean that diverges in general may be finite at a special value: 0·X has a mean, whatever X is."""

import pytest
from sympy import IndexedBase, Lambda, Piecewise, Rational, S, Sum, exp, log, oo, sqrt, symbols

import symrisk as sr

a, c, d, i, k, mu, n, p, t, x = symbols("a c d i k mu n p t x")
HALF = S.Half


def pareto(shape):
    return sr.Pareto(shape=shape, scale=1)


def claim_at(answer, point):
    """What the answer says at a point, or None if it says nothing there."""
    try:
        return answer.evaluate(point)
    except sr.ModelError:
        return None


@pytest.mark.parametrize("shape", [1, a])
@pytest.mark.parametrize(
    ("law", "certain", "random"),
    [
        (sr.Bernoulli(p), {p: 0}, {p: 1}),
        (sr.Binomial(k, p), {k: 0, p: HALF}, {k: 1, p: HALF}),
        (sr.Geometric(p, start=0), {p: 1}, {p: HALF}),
        (sr.DiscreteUniform(0, k), {k: 0}, {k: 1}),
        (sr.Hypergeometric(10, k, 3), {k: 0}, {k: 1}),
        (sr.Discrete({0: 1 - p, 2: p}), {p: 0}, {p: HALF}),
    ],
    ids=str,
)
def test_a_factor_that_is_surely_zero_removes_a_heavy_tail(shape, law, certain, random):
    mean = sr.expectation(sr.Observation("X", pareto(shape)) * sr.Observation("Y", law))
    assert claim_at(mean, {a: 1} | certain) in (0, None)
    assert claim_at(mean, {a: 1} | random) in ((oo,) if shape == 1 else (oo, None))


def test_an_edge_that_changes_nothing_is_not_excluded():
    mean = sr.expectation(sr.Observation("X", pareto(1)) + sr.Observation("Y", sr.Bernoulli(p)))
    assert (mean.value, mean.conditions) == (oo, S.true)


def test_a_law_with_one_value_is_a_constant():
    assert sr.expectation(sr.Observation("X", pareto(1)) * sr.Observation("Y", sr.Bernoulli(0))).value == 0


def test_a_mixture_may_leave_out_its_heavy_part():
    mean = sr.expectation(sr.Observation("X", sr.Mixture({pareto(a): p, sr.Normal(0, 1): 1 - p})))
    assert claim_at(mean, {a: 1, p: 0}) in (0, None)


@pytest.mark.parametrize(("power", "constant_up_to"), [(2, 1), (3, 2)])
def test_a_central_moment_of_too_few_draws_is_zero(power, constant_up_to):
    for shape in (power, a):
        X = sr.Sample("X", pareto(shape), n)
        mean = sr.expectation(Sum((X[i] - X.mean()) ** power, (i, 1, n)))
        assert claim_at(mean, {a: power, n: constant_up_to}) in (0, None)
    X = sr.Sample("X", pareto(power), n)
    assert sr.expectation(Sum((X[i] - X.mean()) ** power, (i, 1, n))).evaluate({n: constant_up_to + 1}) == oo


def test_no_mean_is_not_claimed_for_a_lone_draw():
    X = sr.Sample("X", pareto(1), n)
    with pytest.raises(sr.UndefinedError, match="leaves open the case of n = 1"):
        sr.expectation(X[1] - X.mean())


HEAVY = sr.Sample("X", sr.StudentT(2), n)
CAUCHY = sr.Sample("X", sr.Cauchy(mu, 1), n)
WEIGHTS = IndexedBase("w")


@pytest.mark.parametrize(
    ("ask", "vanishing", "other"),
    [
        (lambda: sr.variance((c - d) * HEAVY.mean()), {c: 2, d: 2}, {c: 2, d: 1}),
        (lambda: sr.variance(c * HEAVY[1] + d * HEAVY[2]), {c: 0, d: 0}, {c: 2, d: 1}),
        (lambda: sr.expectation((mu * CAUCHY.mean()) ** 2), {mu: 0}, {mu: 1}),
        (lambda: sr.risk(CAUCHY.mean(), mu, loss=Lambda((t, x), t**2 * (t - x) ** 2)), {mu: 0}, {mu: 1}),
        (lambda: sr.covariance(c**2 * HEAVY.mean(), HEAVY[1]), {c: 0}, {c: 1}),
        (lambda: sr.expectation(Sum(WEIGHTS[i] * HEAVY[i], (i, 1, n)) ** 2), {WEIGHTS: [0, 0]}, {WEIGHTS: [0, 1]}),
    ],
)
def test_a_vanishing_weight_removes_a_heavy_tail(ask, vanishing, other):
    answer = ask()
    assert claim_at(answer, {n: 2} | vanishing) in (0, None)
    assert answer.evaluate({n: 2} | other) == oo


def test_a_mean_is_infinite_and_not_undefined_if_one_side_is_integrable():
    X = sr.Sample("X", pareto(Rational(3, 2)), n)
    assert sr.expectation(X.mean() ** 2 - 3 * X.mean()).value == oo
    heavy, wait = sr.Observation("X", pareto(1)), sr.Observation("Y", sr.Exponential(rate=1))
    assert sr.expectation(heavy * wait - sr.Observation("Z", sr.Normal(0, 1))).value == oo
    with pytest.raises(sr.UndefinedError, match="both directions"):
        sr.expectation(heavy * (wait - 1))
    with pytest.raises(sr.NoClosedForm):
        sr.expectation(heavy * (wait - c))


def test_a_comparison_does_not_take_a_vanishing_estimator_for_infinitely_bad():
    X = sr.Sample("X", sr.Exponential(rate=a), n)
    better = sr.compare((n - 1) / X.sum(), 1 / X.mean(), a)
    assert claim_at(better, {n: 1, a: 1}) in (S.true, None)
    assert better.evaluate({n: 2, a: 1}) is S.false


NORMAL = sr.Sample("X", sr.Normal(mu, 1), n)


@pytest.mark.parametrize(
    ("ask", "value"),
    [
        (lambda: sr.expectation((NORMAL.mean() - mu) / c), 0),
        (lambda: sr.variance(sqrt(c) * NORMAL.mean()), -1),
        (lambda: sr.probability(NORMAL.mean() / c > 1), 0),
    ],
)
def test_there_is_no_value_where_the_statistic_is_not_defined(ask, value):
    with pytest.raises(sr.ModelError):
        ask().evaluate({c: value, mu: 1, n: 3})


def test_a_sum_that_sympy_has_lost_gets_a_warning():
    X = sr.Sample("X", sr.Normal(0, 1), 5)
    positives = Sum(Piecewise((1, X[i] > 0), (0, True)), (i, 1, 5))
    with pytest.warns(sr.SymriskWarning, match="garbled"):
        sr.expectation(Piecewise((1, positives > 2), (0, True)))


@pytest.mark.parametrize("law", [sr.Normal(mu, 1), sr.Uniform(-1, mu)], ids=str)
@pytest.mark.parametrize("term", [sqrt(x), log(x) ** 2], ids=str)
def test_a_statistic_that_is_not_real_has_no_infinite_mean(law, term):
    average = sr.Sample("X", law, n).mean(Lambda(x, term))
    for question in (sr.expectation, lambda T: sr.mse(T, mu)):
        with pytest.raises(sr.UndefinedError):
            question(average)


def test_a_constant_to_a_fractional_power_may_not_be_negative():
    counts = sr.Sample("X", sr.Poisson(mu), n)

    assert sr.expectation(c ** counts.mean()).conditions == (c >= 0)
    assert sr.expectation(c ** (n * counts.mean())).evaluate({c: -1, mu: 1, n: 2}) == exp(-4)
