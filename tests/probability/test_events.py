from itertools import combinations, product

import pytest
from sympy import Abs, And, Eq, Ge, Gt, Le, Lt, Max, Ne, Or, Rational, S, binomial, exp, sqrt, symbols

from symrisk import (
    AnyDistribution,
    Bernoulli,
    DiscreteUniform,
    Exponential,
    Geometric,
    Hypergeometric,
    ModelError,
    NoClosedForm,
    Normal,
    Observation,
    Poisson,
    Sample,
    Uniform,
    Weibull,
    probability,
)

n, p, c, k, mu, lam, nu = symbols("n p c k mu lam nu")


@pytest.mark.parametrize("compare", ["__gt__", "__ge__", "__lt__", "__le__"])
def test_binomial_tails_at_every_threshold(compare):
    result = probability(getattr(Sample("X", Bernoulli(p), n).sum(), compare)(c))
    for threshold in (-1, 0, Rational(1, 2), 2, 4, 5):
        masses = (binomial(4, j) * 2 ** (4 - j) / 81 for j in range(5) if getattr(S(j), compare)(threshold))
        assert abs(result.evaluate({n: 4, p: Rational(1, 3), c: threshold}).evalf() - sum(masses)) < 1e-12


def test_a_count_equals_only_an_integer():
    result = probability(Eq(Sample("X", Poisson(lam), n).sum(), k))
    assert [result.evaluate({n: 2, lam: 1, k: value}) for value in (2, Rational(1, 2), -1)] == [2 * exp(-2), 0, 0]


@pytest.mark.parametrize(
    ("event", "holds"),
    [
        (lambda X: And(X.min() >= 2, X.max() < 4), lambda v: v[0] >= 2 and v[-1] < 4),
        (lambda X: Or(Eq(X.min(), 2), X.max() > 3), lambda v: v[0] == 2 or v[-1] > 3),
        (lambda X: And(X.order(2) <= 2, X.order(3) > 3), lambda v: v[1] <= 2 and v[2] > 3),
        (lambda X: And(X.min() <= 1, X.order(3) <= 3), lambda v: v[0] <= 1 and v[2] <= 3),
        (lambda X: X.max() - X.min() > X.mean(), lambda v: 4 * (v[-1] - v[0]) > sum(v)),
    ],
)
def test_events_in_order_statistics_agree_with_counting(event, holds):
    count = sum(holds(sorted(values)) for values in product(range(1, 5), repeat=4))
    assert probability(event(Sample("X", DiscreteUniform(1, 4), 4))).value == Rational(count, 256)


def test_a_race_between_exponential_lifetimes():
    X, Y = Observation("X", Exponential(rate=lam)), Observation("Y", Exponential(rate=nu))
    assert probability(X < Y).value == lam / (lam + nu)
    assert probability(Max(X, Y) > 1).equals(1 - (1 - exp(-lam)) * (1 - exp(-nu)))


def test_orderings_of_continuous_draws_are_equally_likely():
    X = Sample("X", Weibull(shape=k, scale=lam), 4)
    assert probability(And(X[1] < X[2], X[2] < X[3])).value == Rational(1, 6)
    assert probability(X[1] > X.order(2)).value == Rational(1, 2)


def test_discrete_draws_tie():
    X = Sample("X", Geometric(p), 2)
    assert probability(Eq(X[1], X[2])).value == p / (2 - p)


def test_continuous_statistics_tie_only_where_they_are_flat():
    X = Sample("X", Normal(mu, 1), n)
    assert probability(Ne(X.mean() - X.min(), 1)).value == 1
    assert probability(Eq(Max(X.mean(), mu), mu)).value == Rational(1, 2)


def test_two_people_meet():
    X = Sample("X", Uniform(0, 60), 2)
    assert probability(Abs(X[1] - X[2]) < 10).value == Rational(11, 36)


def test_moments_alone_settle_no_probability():
    with pytest.raises(NoClosedForm):
        probability(Sample("X", AnyDistribution(mean=mu, var=1), n).mean() > 0)


def test_python_equality_is_refused():
    with pytest.raises(ModelError, match="Eq"):
        probability(Observation("X", Poisson(lam)) == 0)


def test_all_the_dice_agree():
    X = Sample("X", DiscreteUniform(1, k), n)
    assert probability(Eq(X.min(), X.max())).evaluate({n: 3, k: 6}) == Rational(1, 36)


@pytest.mark.parametrize("relation", [Gt, Ge, Lt, Le])
def test_the_deviation_of_a_proportion_agrees_with_its_masses(relation):
    size, chance, radius = symbols("n p c")
    X = Sample("X", Bernoulli(chance), size)
    for bound in (radius, 2 * sqrt(chance * (1 - chance) / size)):
        answer = probability(relation(Abs(X.mean() - chance), bound))
        for p, c in product([0, Rational(1, 4), S.Half, 1], [-1, 0, Rational(1, 4), Rational(3, 4)]):
            point = {size: 4, chance: p, radius: c}
            counts = [k for k in range(5) if relation(abs(Rational(k, 4) - p), bound.subs(point))]
            expected = sum(binomial(4, k) * p**k * (1 - p) ** (4 - k) for k in counts)
            assert float(answer.evaluate(point)) == pytest.approx(float(expected))


def test_few_good_items_are_counted_whatever_the_ends_of_the_support():
    total, good = symbols("N K")
    chance = probability(Observation("X", Hypergeometric(total, good, n)) <= 1)
    for items, kept, draws in ((5, 2, 3), (5, 4, 3), (5, 4, 2), (3, 0, 2), (3, 2, 0)):
        samples = list(combinations(range(items), draws))
        few = sum(sum(item < kept for item in sample) <= 1 for sample in samples)
        assert chance.evaluate({total: items, good: kept, n: draws}) == Rational(few, len(samples))
