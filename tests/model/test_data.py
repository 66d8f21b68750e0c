import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sympy import Float, Rational, S, Sum, gamma, integrate, log, simplify, sqrt, symbols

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
