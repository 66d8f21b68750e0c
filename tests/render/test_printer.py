import pytest
from sympy import Piecewise, Symbol, erfc, exp, pi, sqrt, symbols

from symrisk import Gamma, Normal, Sample
from symrisk.render.breaking import broken, width
from symrisk.render.printer import formula

n, p, sigma, lam = symbols("n p sigma lam", positive=True)
x, mu = symbols("x mu", real=True)
X = Sample("X", Normal(mu, sd=sigma), n)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        ((x - mu) ** 2, r"(x-\mu)^{2}"),
        (n + sqrt(n), r"n+\sqrt{n}"),
        (4 * n**2 - 9 * n + 6, "4n^{2}-9n+6"),
        ((n - 1) / 2, r"\frac{n-1}{2}"),
        (sqrt(2) * sigma / (sqrt(pi) * sqrt(n)), r"\sigma\sqrt{\frac{2}{\pin}}"),
        (1 / sqrt(2 * pi), r"\frac{1}{\sqrt{2\pi}}"),
        (erfc(-x / sqrt(2)) / 2, r"\Phi(x)"),
        (exp(-lam) * lam**x, r"\lambda^{x}e^{-\lambda}"),
        (Symbol("phat1") + Symbol("sigma2"), r"\hat{p}_{1}+\sigma^{2}"),
        (Symbol("θ") ** 2, r"\theta^{2}"),
        (X.mean() / X.std(), r"\frac{\bar{X}}{S}"),
        (X.max(), "X_{(n)}"),
        ((x > 2) & (x < 4), "2<x<4"),
        (Piecewise((1, x > 0), (0, True)), r"\mathbf{1}\lbracex>0\rbrace"),
        (X.family, r"N(\mu,\sigma^{2})"),
        (Gamma(n, rate=lam), r"\mathrm{Gamma}(n,\\text{rate}\lambda)"),
    ],
    ids=str,
)
def test_formulas_read_as_a_grader_expects(expr, expected):
    assert formula(expr).replace(" ", "") == expected


def test_error_functions_become_the_normal_distribution_function():
    mse = mu**2 * erfc(mu / sqrt(2)) / 2 + 1 - erfc(mu / sqrt(2)) / 2 - mu * exp(-(mu**2) / 2) / sqrt(2 * pi)
    terms = formula(mse).replace(" ", "")
    assert r"\mu^{2}\Phi(-\mu)" in terms
    assert r"-\mu\varphi(\mu)" in terms


def test_a_name_cannot_carry_a_command():
    assert "input" not in formula(Symbol(r"\input{secret}")).replace(r"\mathrm{input", "")
    assert not set("%$#&") & set(formula(Symbol("a%$#&b")))


def test_a_long_fraction_is_broken_into_lines_that_fit():
    lines = broken(formula(((x + mu + n) ** 6).expand() / (n + 1)), 30)
    assert len(lines) > 2
    assert all(width(line) <= 30 for line in lines)
