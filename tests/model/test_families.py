"""The built-in families against scipy.stats, and every family as a sympy object."""

import pickle

import pytest
import sympy as sp
from scipy import stats
from sympy import Interval, Rational, exp, oo

import symrisk as sr
from symrisk.model import families

a, b, p, x = sp.symbols("a b p x")
HALF = Rational(1, 2)
PEERS = [
    (sr.Normal(1, sd=2), stats.norm(1, 2)),
    (sr.Normal(1, var=4), stats.norm(1, 2)),
    (sr.LogNormal(1, sd=0.5), stats.lognorm(0.5, scale=float(sp.E))),
    (sr.Uniform(-1, 3), stats.uniform(-1, 4)),
    (sr.Beta(2.5, 0.5), stats.beta(2.5, 0.5)),
    (sr.Beta(1, 3), stats.beta(1, 3)),
    (sr.Beta(3, 1), stats.beta(3, 1)),
    (sr.Exponential(rate=2, loc=0.5), stats.expon(0.5, 0.5)),
    (sr.Exponential(scale=2), stats.expon(0, 2)),
    (sr.Gamma(2.3, rate=2), stats.gamma(2.3, scale=0.5)),
    (sr.Gamma(2.3, scale=2), stats.gamma(2.3, scale=2)),
    (sr.InverseGamma(2.3, scale=2), stats.invgamma(2.3, scale=2)),
    (sr.ChiSquared(3), stats.chi2(3)),
    (sr.StudentT(3.5), stats.t(3.5)),
    (sr.FisherF(3, 7), stats.f(3, 7)),
    (sr.Pareto(shape=2.5, scale=0.5), stats.pareto(2.5, scale=0.5)),
    (sr.Weibull(shape=1.5, scale=2), stats.weibull_min(1.5, scale=2)),
    (sr.Rayleigh(2), stats.rayleigh(scale=2)),
    (sr.Laplace(1, 2), stats.laplace(1, 2)),
    (sr.Cauchy(1, 2), stats.cauchy(1, 2)),
    (sr.Logistic(1, 2), stats.logistic(1, 2)),
    (sr.InverseGaussian(2, 3), stats.invgauss(2 / 3, scale=3)),
    (sr.Bernoulli(0.3), stats.bernoulli(0.3)),
    (sr.Binomial(5, 0.3), stats.binom(5, 0.3)),
    (sr.Poisson(2.5), stats.poisson(2.5)),
    (sr.Geometric(0.3), stats.geom(0.3)),
    (sr.Geometric(0.3, start=0), stats.geom(0.3, loc=-1)),
    (sr.NegativeBinomial(2.5, 0.3), stats.nbinom(2.5, 0.3)),
    (sr.NegativeBinomial(2, 0.3, start=2), stats.nbinom(2, 0.3, loc=2)),
    (sr.DiscreteUniform(-1, 3), stats.randint(-1, 4)),
    (sr.BetaBinomial(5, 1.5, 2), stats.betabinom(5, 1.5, 2)),
    (sr.Hypergeometric(9, 6, 4), stats.hypergeom(9, 6, 4)),
    (sr.Continuous(x * exp(-x), x, Interval(0, oo)), stats.gamma(2)),
    (sr.Continuous(1 - abs(x), x, Interval(-1, 1)), stats.triang(0.5, -1, 2)),
    (sr.Discrete(HALF**x, x, sp.S.Naturals), stats.geom(0.5)),
    (sr.Discrete({4: 0.5, 0: 0.2, 1: 0.3}), stats.rv_discrete(values=([0, 1, 4], [0.2, 0.3, 0.5]))),
    (sr.Truncated(sr.Normal(1, sd=2), Interval(0, 3)), stats.truncnorm(-0.5, 1, 1, 2)),
    (sr.Truncated(sr.Exponential(1), Interval(-5, 2)), stats.truncexpon(2)),
    (sr.Truncated(sr.Geometric(0.3), Interval.open(2, oo)), stats.geom(0.3, loc=2)),
    (sr.Mixture({sr.Uniform(0, 1): 0.25, sr.Uniform(1, 4): 0.75}), stats.uniform(0, 4)),
    (sr.Mixture({0: 0.3, sr.Geometric(0.3): 0.7}), stats.geom(0.3, loc=-1)),
]
SYMBOLIC = [
    sr.Normal(a, sd=b),
    sr.Normal(a, var=b),
    sr.Exponential(scale=b, loc=a),
    sr.Gamma(a, rate=b),
    sr.InverseGamma(a, scale=b),
    sr.Pareto(shape=a, scale=b),
    sr.Weibull(shape=a, scale=b),
    sr.Uniform(-a, b),
    sr.Binomial(b, 1 / a),
    sr.NegativeBinomial(b, 1 / a, start=b),
    sr.AnyDistribution(mean=a, var=b, central_moments={3: a}),
    sr.Continuous(a * x ** (a - 1) / b**a, x, Interval(0, b)),
    sr.Discrete({b: 1 / a, 0: 1 - 1 / a}),
    sr.Discrete((1 - 1 / a) / a ** (x - b), x, sp.Range(b, oo)),
    sr.Improper(x**-a, x, Interval(b, oo)),
    sr.Mixture({0: 1 / a, sr.Poisson(b): 1 - 1 / a}),
    sr.Truncated(sr.Normal(a, 1), Interval(b, oo)),
]


def number(expr):
    return float(expr.replace(sp.betainc_regularized, lambda *args: sp.betainc(*args) / sp.beta(*args[:2])))


@pytest.mark.parametrize(("family", "peer"), PEERS, ids=[str(family) for family, _ in PEERS])
def test_density_and_cdf_agree_with_scipy(family, peer):
    density = peer.pmf if family.is_discrete else peer.pdf
    for point in (-2, 0, 1, 2.5, 4, 7) if family.is_discrete else (-2.5, -0.25, 0.25, 0.75, 2.5, 7):
        assert number(family.density(point)) == pytest.approx(density(point), abs=1e-12)
        assert number(family.cdf(point)) == pytest.approx(peer.cdf(int(point // 1) if family.is_discrete else point))


def test_every_scalar_family_has_a_peer():
    scalar = {name for name in families.__all__ if isinstance(getattr(families, name), type)}
    scalar = {name for name in scalar if not getattr(getattr(families, name), "is_vector", False)}

    assert scalar - {type(family).__name__ for family, _ in PEERS} == {"AnyDistribution", "Family", "Improper", "Piece"}


@pytest.mark.parametrize("family", SYMBOLIC, ids=str)
def test_a_family_is_a_sympy_object(family):
    assert family.free_symbols == {a, b}
    assert family.subs({a: 2, b: 3}).free_symbols == set()
    assert family.subs(a, p).subs(p, a) == family == family.func(*family.args)
    assert type(sp.simplify(family)) is type(family)
    assert pickle.loads(pickle.dumps(family)) == family
    assert "Tuple" not in sp.latex(family)


def test_conventions_name_the_same_law():
    assert sr.Normal(a, sd=b) == sr.Normal(a, var=b**2)
    assert sr.Gamma(a, rate=b) == sr.Gamma(a, scale=1 / b)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: sr.Normal(a, b), "sd=b.*var=b"),
        (lambda: sr.Gamma(a, b), "rate=b.*scale=b"),
        (lambda: sr.Pareto(a, b), "shape=a"),
        (lambda: sr.Bernoulli(2), "between 0 and 1"),
        (lambda: sr.Uniform(1, 0), "below"),
        (lambda: sr.Poisson(a).subs(a, -1), "positive"),
    ],
)
def test_bad_parameters_are_refused(build, words):
    with pytest.raises(sr.ModelError, match=words):
        build()
