import pytest
from sympy import EulerGamma, Heaviside, ImmutableMatrix, Inverse, Mod, Piecewise, Symbol, erfc, exp, pi, sqrt, symbols

from symrisk import Gamma, Normal, Sample
from symrisk.render.breaking import broken, width
from symrisk.render.printer import Printer, formula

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


@pytest.mark.parametrize(
    "names", ["sig sigma", "lam lambda", "mu0 mu_0", "theta θ", "X1 X_1 Xbar", "sigma2 sigma", "sigma2 sigma_1"]
)
def test_two_things_never_share_a_letter(names):
    own = symbols(names)
    printer = Printer(symbols=(*own, X))
    written = [printer.formula(one) for one in (*own, X[1], X.mean(), own[-1] ** 2)]
    assert len(set(written)) == len(written)
    assert r"\sigma^{2}" not in written[: len(own)]


def test_a_constant_or_a_step_is_not_taken_for_a_parameter():
    assert formula(Symbol("pi") + sqrt(pi)).count(r"\pi") == 1
    assert formula(Symbol("e") + exp(1)) == r"e + \exp(1)"
    assert r"\gamma_{\mathrm{E}}" in formula(Symbol("gamma") + EulerGamma)
    assert "theta" not in formula(Heaviside(x))


def test_a_product_sign_and_a_remainder_show_their_reach():
    printer = Printer()
    assert formula(X.prod(lambda x: x + 1) * X.sum()).startswith(r"\left( \prod")
    for scaled in (X.prod() / p, X.prod(lambda x: x / p)):
        assert "/" not in printer.formula(scaled, inline=True)
    assert formula(p * Mod(n, 2)) == r"p (n \bmod 2)"


@pytest.mark.parametrize(
    "unbroken",
    [
        r"I_{a + b + c + d + e + f + g} (a, b)",
        r"\frac{d}{d \theta} (a + b + c + d + e + f)",
        r"\sup_{a + b + c + d + e + f + g} R",
        r"\begin{cases} (a + b + c + d) & \text{if } x > 0 \end{cases}",
    ],
)
def test_a_line_break_invents_no_product(unbroken):
    assert not any(r"\times" in line for room in range(5, 14) for line in broken(unbroken, room))


def test_an_inverse_covers_a_matrix_that_is_printed_as_a_product():
    assert formula(Inverse(ImmutableMatrix([[2, 0], [0, 2]]))) == "(2 I)^{-1}"
