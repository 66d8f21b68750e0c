import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sympy import (
    Float,
    Piecewise,
    Rational,
    S,
    Sum,
    exp,
    factorial,
    floor,
    gamma,
    integrate,
    log,
    simplify,
    sqrt,
    symbols,
)

from symrisk import Bernoulli, Binomial, Exponential, ModelError, Normal, Observation, Sample, evaluate, mse, specialize
from symrisk.model.atoms import sources_of

n, m, p, mu, i = symbols("n m p mu i")
X = Sample("X", Bernoulli(p), n)
STATISTICS = [X.mean(), X.sum(), X[1], X.var(), X.std(ddof=0), X.min(), X.max(), X.median(), X.mean(lambda x: x**2)]


@pytest.mark.parametrize("statistic", STATISTICS, ids=str)
def test_statistics_survive_pickling_simplifying_and_resizing(statistic):
    ten = Sample("X", Bernoulli(p), 10)
    data = [1, 0, 0, 1, 1, 1, 0, 1, 1, 1]
    assert pickle.loads(pickle.dumps(statistic)) == statistic
    assert evaluate(simplify(statistic), {X: data}) == evaluate(statistic, {X: data})
    for resized in (statistic.subs(n, 10), statistic.xreplace({n: 10}), statistic.subs({n: 10}, simultaneous=True)):
        assert evaluate(resized, {ten: data}) == evaluate(statistic, {X: data})


def test_parameters_stay_out_of_reach_of_sympy():
    assert integrate(p * X.mean(), (p, 0, 1)) == X.mean() / 2
    assert X.mean().subs(p, 1) == X.mean()
    assert specialize(X.mean(), {p: 0.5}) == Sample("X", Bernoulli(Rational(1, 2)), n).mean()


def test_a_number_of_trials_follows_subs():
    Y = Observation("Y", Binomial(n, p))
    assert mse((Y / n).subs(n, 10), p).value == p * (1 - p) / 10


def test_redefining_a_name_leaves_earlier_estimators_alone():
    before = X.mean()
    after = Sample("X", Normal(p, 1), n).mean()
    assert (mse(before, p).value, mse(after, p).value) == (p * (1 - p) / n, 1 / n)


def test_statistics_of_exact_data_are_exact():
    Z = Sample("Z", Normal(mu, 1), n)
    found = evaluate([Z.mean(), Z.var(), Z.median(), Z.order(2), Z.prod(), Sum(i * Z[i], (i, 1, n))], {Z: [4, 1, 2, 9]})
    assert found == [4, Rational(38, 3), 3, 2, 72, 48]


@pytest.mark.parametrize("container", [list, np.array, lambda values: pd.Series(values, index=[7, 8, 9])])
def test_data_come_in_any_container(container):
    Z = Sample("Z", Normal(mu, 1), 2 * m + 1)
    assert evaluate(Z.sum() + m, {Z: container([1, 2, 4])}) == 8
    assert evaluate(Z.mean(), {Z: container([1.5, 2.0, 4.0])}) == Float(2.5)


def test_long_data_and_large_sizes_give_floats():
    Z = Sample("Z", Exponential(rate=mu), n)
    data = np.random.default_rng(1).exponential(size=5000)
    found = evaluate([Z.var(), Z.mean(log), Z.median(), log(Z.prod())], {Z: data})
    assert list(map(float, found)) == pytest.approx(
        [data.var(ddof=1), np.log(data).mean(), np.median(data), np.log(data).sum()]
    )
    assert float(evaluate((1 - 1 / n) ** n, {n: 10**9})) == pytest.approx(math.exp(-1))
    assert float(evaluate(gamma(n + Rational(1, 2)) / gamma(n) / sqrt(n), {n: 10**9})) == pytest.approx(1)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({X: [1, 2]}, "cannot take the value 2"),
        ({X: [1, 0], n: 3}, "3 draws"),
        ({X: "101"}, "list"),
        ({X: [math.nan]}, "not a number"),
    ],
)
def test_bad_data_are_refused(values, cause):
    with pytest.raises(ModelError, match=cause):
        evaluate(X.mean(), values)


def test_data_keep_the_convention_that_they_were_given():
    by_rate, by_scale = (Sample("X", Exponential(**one), 5) for one in ({"rate": 2}, {"scale": S.Half}))
    for sample, convention in ((by_rate, "rate"), (by_scale, "scale")):
        assert sample.family.convention == convention
        assert [one.family.convention for one in sources_of(2 * sample.mean())] == [convention]


def test_data_whose_law_holds_other_data_are_refused():
    first = Observation("U", Normal(0, 1))
    for second in (Observation("Y", Normal(first, 1)), Sample("Y", Normal(first, 1), n).mean()):
        with pytest.raises(ModelError, match="depends on the data U"):
            mse(second, 0)


REALS = Sample("R", Normal(mu, 1), n)


@pytest.mark.parametrize(
    ("statistic", "data", "expected"),
    [
        (REALS.mean(lambda x: x**2) - REALS.mean() ** 2, [1e9 + 1, 1e9 - 1], 1),
        (REALS.sum(), [10**17 + 1, -(10**17)], 1500),
        (log(REALS.var(ddof=0), 10), [1e-200, -1e-200], -400),
        (log(REALS.var(ddof=0), 10), [1e200, -1e200], 400),
        (log(REALS.prod(lambda x: exp(-(x**2)))), [0.0, 40.0], -1600 * 1500),
        (log(REALS.mean(exp)), [800.0, 800.0], 800),
        (REALS.mean(lambda x: floor(100 * x)), [0.29, 0.57], 43),
        (REALS.mean(lambda x: log(factorial(x))), [1, 200], math.lgamma(201) / 2),
        (REALS.mean(lambda x: Piecewise((sqrt(x), x > 0), (abs(x), True))), [4.0, -3.0], 2.5),
    ],
)
def test_long_data_lose_nothing_to_floats(statistic, data, expected):
    assert float(evaluate(statistic, {REALS: data * 1500})) == pytest.approx(expected, rel=1e-13)


def test_data_that_give_a_statistic_no_value_are_refused():
    with pytest.raises(ModelError, match="not defined"):
        evaluate(REALS.mean(lambda x: x ** Rational(1, 3)), {REALS: [1.0, -1.0] * 1500})
    with pytest.raises(ModelError, match="in order"):
        evaluate(REALS.max(), {REALS: [m, p]})


def test_a_tiny_power_survives_beside_one():
    at = {p: Rational(9, 10), n: 3000}
    assert float(evaluate(1 - (1 - p**n) ** 5, at)) == pytest.approx(5 * 0.9**3000, rel=1e-9, abs=0)
    assert float(evaluate(log(1 - p**n), at)) == pytest.approx(-(0.9**3000), rel=1e-9, abs=0)
    assert evaluate(1 - p**n < 1, at) is S.true


def test_a_value_keeps_to_what_its_symbol_declares():
    c = symbols("c", positive=True)
    with pytest.raises(ModelError, match="declared positive"):
        mse(c * X.mean(), p).evaluate({c: -1})
