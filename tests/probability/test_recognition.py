import pytest
from sympy import Rational, S, Symbol, exp, factorial, gamma, log, oo, sqrt, symbols

import symrisk as sr
from symrisk.algebra.domain import Domain
from symrisk.model.families import Piece
from symrisk.model.problem import Problem
from symrisk.probability import recognition
from symrisk.probability.context import Context
from symrisk.probability.recognition import density_fact, named_family, recognise, total_mass

a, b, p = symbols("a b p", positive=True)
m, x = symbols("m x", real=True)
n = Symbol("n", positive=True, integer=True)
CONTEXT = Context(Problem("test"), Domain([p < 1]))


@pytest.mark.parametrize(
    "family",
    [
        sr.Normal(m, sd=a),
        sr.LogNormal(m, var=a),
        sr.Uniform(0, a),
        sr.Beta(a, b),
        sr.Exponential(scale=a, loc=m),
        sr.Gamma(a, scale=b),
        sr.InverseGamma(a, scale=b),
        sr.StudentT(a),
        sr.FisherF(a, b),
        sr.Pareto(shape=a, scale=b),
        sr.Weibull(shape=a, scale=b),
        sr.Rayleigh(a),
        sr.Laplace(m, a),
        sr.Cauchy(m, a),
        sr.Logistic(m, a),
        sr.InverseGaussian(a, b),
        sr.Bernoulli(p),
        sr.Binomial(n, p),
        sr.Poisson(a),
        sr.Geometric(p),
        sr.NegativeBinomial(a, p),
        sr.NegativeBinomial(3, p, start=3),
        sr.DiscreteUniform(1, n),
        sr.BetaBinomial(n, a, b),
        sr.BetaBinomial(n, 1, b),
        sr.Hypergeometric(20, 7, 5),
    ],
    ids=str,
)
def test_a_multiple_of_a_density_is_named_and_weighed(family):
    (piece,) = family.pieces(x)
    scaled = piece._replace(weight=7 * b * piece.weight)
    placed = recognise(scaled, x, CONTEXT)

    assert placed == (family, 0, 1)
    assert CONTEXT.tidy(total_mass(scaled, x, placed, CONTEXT)) == 7 * b


@pytest.mark.parametrize(
    "weight",
    [
        x**2 * exp(-3 * x),
        exp(2 * log(x) - 3 * x + 5),
        (2 * x * exp(-x)) ** 2 / exp(x),
        sqrt(x**4) * 27 ** (-x / log(3)),
    ],
    ids=str,
)
def test_the_spelling_does_not_matter(weight):
    family = named_family(Piece("interval", S.Zero, oo, weight), x, CONTEXT)

    assert isinstance(family, sr.Gamma)
    assert [float(family.shape), float(family.rate)] == pytest.approx([3, 3])


@pytest.mark.parametrize(
    "piece",
    [
        Piece("interval", S.One, S(3), (x - 1) ** 2 * (3 - x)),
        Piece("interval", -oo, S(3), exp(2 * x)),
        Piece("interval", -oo, oo, (3 + (x - 2) ** 2) ** -4),
        Piece("interval", S.Zero, oo, x / (x + 5) ** 6),
        Piece("integers", S(2), oo, 3**x / factorial(x - 2)),
    ],
    ids=str,
)
def test_a_moved_family_has_the_density_that_it_was_read_from(piece):
    placed = recognise(piece, x, CONTEXT)
    ratio = piece.weight / total_mass(piece, x, placed, CONTEXT) / placed.formula(x, CONTEXT)

    assert named_family(piece, x, CONTEXT) is None
    assert float(ratio.subs(x, Rational(5, 2))) == pytest.approx(1)


@pytest.mark.parametrize(
    "piece",
    [
        Piece("interval", S.Zero, oo, exp(-1 / x) / x),
        Piece("interval", -oo, oo, exp(x**2)),
        Piece("interval", S.Zero, S.One, 1 / x),
        Piece("interval", S.One, oo, x * exp(-x)),
        Piece("interval", S.Zero, oo, exp(-x) / gamma(x)),
        Piece("integers", S.Zero, oo, 2**x),
        Piece("integers", S.One, oo, 1 / factorial(x)),
    ],
    ids=str,
)
def test_an_improper_or_truncated_kernel_has_no_name(piece):
    assert recognise(piece, x, CONTEXT) is None


def test_a_new_family_needs_only_its_fact(monkeypatch):
    monkeypatch.setattr(recognition, "_DENSITY_FACTS", list(recognition._DENSITY_FACTS))

    class HalfNormal(sr.Rayleigh):
        def formula(self, x):
            return 2 * sr.Normal(0, sd=self.scale).formula(x)

    @density_fact
    def half_normal(kernel, context):
        if kernel.lies_on(0, oo) and kernel.has_only(terms=(kernel.x**2,)):
            return HalfNormal(sqrt(-1 / (2 * kernel.coefficient(kernel.x**2))))
        return None

    assert named_family(Piece("interval", S.Zero, oo, exp(-(x**2) / 8)), x, CONTEXT) == HalfNormal(2)
