import pickle

import pytest
import sympy as sp
from sympy import And, Eq, Interval, Or, Piecewise, Rational, exp, log, sqrt

from symrisk import ModelError
from symrisk.formula.reading import parse
from symrisk.formula.scope import NewNames, Scope

n, p, x, lam, theta, sigma, mu0, sigma0, beta = sp.symbols("n p x lam theta sigma mu_0 sigma0 beta")
N, S, E, I = sp.symbols("N S E I")
HALF = Rational(1, 2)


def read(text, symbols=(n, p, x, lam, theta, sigma, mu0, sigma0, beta), new_names=NewNames.NONE):
    return parse(text, Scope(symbols, new_names)).value()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p(1-p)/n", p * (1 - p) / n),
        ("np(1-p)^2", n * p * (1 - p) ** 2),
        ("np^2", n * p**2),
        ("2n", 2 * n),
        ("x^2+1", x**2 + 1),
        ("x**2", x**2),
        ("-x^2", -(x**2)),
        ("2^3^2", 512),
        ("x^-2 n", n / x**2),
        ("1/n/p*x", x / (n * p)),
        ("σ²/n", sigma**2 / n),
        ("σ₀² + x⁻¹", sigma0**2 + 1 / x),
        ("√(n/4)", sqrt(n) / 2),
        ("1/(4(1 + √n)^2)", 1 / (4 * (1 + sqrt(n)) ** 2)),
        ("√n(1 − 2p)", sqrt(n) * (1 - 2 * p)),
        ("θ + theta + ϑ + 𝜃", 4 * theta),
        ("nθ", n * theta),
        ("lambda + λ + lam", 3 * lam),
        ("μ₀ + mu0 + mu_0 + µ0", 4 * mu0),
        ("THETA", theta),
        ("0.5 + .25 + 1e-2", Rational(76, 100)),
        ("95%", Rational(19, 20)),
        ("½ × n · p", n * p / 2),
        ("\u00a0 p\u200b ", p),
        ("“p(1-p)”", p * (1 - p)),
        ("e^(-lambda) lambda^x/x!", exp(-lam) * lam**x / sp.factorial(x)),
        ("n log n", n * log(n)),
        ("SQRT(n) + Ln(n)", sqrt(n) + log(n)),
        ("|x - |p|| + 2|n|", abs(x - abs(p)) + 2 * abs(n)),
        ("beta(1+x)^2", beta * (1 + x) ** 2),
        ("beta(n, p) + gamma(n) + Γ(x)", sp.beta(n, p) + sp.gamma(n) + sp.gamma(x)),
        ("Φ(0) + phi(0)", HALF + 1 / sqrt(2 * sp.pi)),
        ("1{x > 0}", Piecewise((1, x > 0), (0, True))),
        ("I(x = 0)", Piecewise((1, Eq(x, 0)), (0, True))),
        ("piecewise((x, x > 1), (0, otherwise))", Piecewise((x, x > 1), (0, True))),
        ("2 < θ ≤ 4", And(sp.Lt(2, theta), theta <= 4)),
        ("n = 1 or not p >= 1", Or(Eq(n, 1), p < 1)),
        ("p ∈ [0, 1)", And(p >= 0, p < 1)),
        ("(0, oo]", Interval.open(0, sp.oo)),
        ("{1, 2, ..., 5}", sp.Range(1, 6)),
        ("0..oo", sp.S.Naturals0),
        (r"\frac{p(1-p)}{n}", p * (1 - p) / n),
        (r"$\dfrac{np(1-p)}{(n+\sqrt n)^2}$.", n * p * (1 - p) / (n + sqrt(n)) ** 2),
        (r"\frac12 + \frac1n\theta", HALF + theta / n),
        (r"\sqrt[3]{x} \cdot \sqrt2n", x ** Rational(1, 3) * sqrt(2) * n),
        (r"\left(\frac{n}{n+1}\right)^{2}\,\sigma^2_0", (n / (n + 1)) ** 2 * sigma0**2),
        (r"\binom{n}{x} p^x(1-p)^{n-x}", sp.binomial(n, x) * p**x * (1 - p) ** (n - x)),
        (r"\mathrm{e}^{-\lambda} + \operatorname{erf}(x)", exp(-lam) + sp.erf(x)),
        (
            r"\begin{cases} x, & \text{if } x > 1 \\ 0 & \text{otherwise} \\ \end{cases}",
            Piecewise((x, x > 1), (0, True)),
        ),
        (r"\begin{pmatrix} n & 0 \\[1ex] 0 & p \end{pmatrix}", [[n, 0], [0, p]]),
        (r"\gamma(n, x) + \Gamma(p, x) + \psi'(n)", sp.lowergamma(n, x) + sp.uppergamma(p, x) + sp.trigamma(n)),
        (r"n \geq 20", n >= 20),
    ],
)
def test_formulas_are_read_as_people_type_them(text, expected):
    assert read(text) == expected


def test_letters_that_sympy_reserves_are_symbols_unless_called():
    gamma, phi = sp.symbols("gamma phi")
    assert read("N(1 - S) + E + I + gamma", (), NewNames.LETTERS) == N * (1 - S) + E + I + gamma
    assert read("2γ(1 - γ)^2", (), NewNames.LETTERS) == 2 * gamma * (1 - gamma) ** 2
    assert read("phi(1 - phi)", (), NewNames.LETTERS) == phi * (1 - phi)


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("1/2n", ("1/(2n)", "(1/2)*n")),
        ("p/n(1-p)", ("p/(n(1-p))", "(p/n)*(1-p)")),
        ("1/np", ("1/(np)", "(1/n)*p")),
        ("√2n", ("√(2n)", "(√2)*n")),
        ("log 2n", ("log(2n)", "(log 2)*n")),
        ("e^-2x", ("e^(-2x)", "(e^-2)*x")),
        (r"2\frac12", (r"2 + \frac12", r"2*\frac12")),
        ("gamma(1 - gamma)", ("gamma*(1 - gamma)", "Gamma(1 - gamma)")),
    ],
)
def test_an_ambiguous_spelling_is_refused_with_both_readings(text, readings):
    with pytest.raises(ModelError) as caught:
        read(text)
    assert all(reading in str(caught.value) for reading in readings)


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("p(1-p/n", 2, "never closed"),
        ("p)", 2, "closes no bracket"),
        ("(p]", 3, "does not match"),
        ("p + * n", 5, "not expected"),
        ("p +", 3, "ends too early"),
        ("", 1, "needed"),
        ("1 + thetta", 5, "Did you mean theta?"),
        ("sqr(n)", 1, "Did you mean sqrt?"),
        (r"\frca{1}{2}", 1, r"Did you mean \frac?"),
        ("1 000", 1, "side by side"),
        ("n + 1/0", 5, "division by zero"),
        ("sqrt(-1)", 1, "not a real number"),
        ("p @ n", 3, "no meaning"),
        ("p.__class__", 2, "no attributes"),
        ("len('abc')", 1, "no function len"),
        ("__import__('os')", 1, "not expected"),
    ],
)
def test_an_error_points_at_its_place(text, column, words):
    with pytest.raises(ModelError) as caught:
        read(text)
    assert str(caught.value).startswith(f"column {column}: ")
    assert words in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9",
        "(9^999)^999",
        "(x^5000)^5000",
        "2^(x + 10^90)",
        "exp(10^90 log(9))",
        "e^e^e^e^9 > 1",
        "1e999999999",
        "9" * 1500,
        "(10^6)!",
        "((9!)!)!",
        "gamma(10^9)",
        "binomial(10^9, 10^8)",
        "harmonic(10^9)",
        "lowergamma(10^5, x)",
        "(" * 900 + "x" + ")" * 900,
        "-" * 1900 + "x",
        "x^" * 900 + "x",
        r"\sqrt" * 390 + " x",
        "x+" * 1000 + "x",
    ],
    ids=lambda text: text[:20],
)
def test_a_formula_past_the_limits_is_refused(text):
    with pytest.raises(ModelError, match=r"at most|more than"):
        read(text)
