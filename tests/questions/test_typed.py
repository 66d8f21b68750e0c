import pytest
import sympy as sp
from sympy import Interval, Piecewise, Sum, exp, log

import symrisk as sr
from symrisk.formula.reading import parse
from symrisk.formula.scope import NewNames
from symrisk.model.losses import as_loss
from symrisk.questions.typed.data import DataScope
from symrisk.questions.typed.laws import read_family
from symrisk.questions.typed.losses import loss_named, read_loss

n, m, p, mu, sigma, a, b, c, x = sp.symbols("n m p mu sigma a b c x")
X = sr.Sample("X", sr.Normal(mu, sd=sigma), n)
DATA = {X: [1, 4, 2, 7], mu: 3, m: 2}


def scope(*data):
    made = DataScope([n, m, p, mu, sigma, a, b], NewNames.LETTERS)
    made.add_data(*(data or [X]))
    return made


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["sum(X)", "SUM(X_i)", "sum(X[i], i, 1, n)", "ΣXᵢ", r"\sum_{i=1}^n X_i", r"\sum_i X_{i}"], X.sum()),
        (["mean(X)", "Xbar", "xbar", "X_bar", "X̄", r"\bar X", r"\overline{X}_n"], X.mean()),
        (["sum(X^2)", "sum(Xi²)", r"\sum X_j^2"], X.sum(lambda x: x**2)),
        (["sum(X)^2"], X.sum() ** 2),
        (["∑ X_i/n - ∑ X_i^2/m", "sum(X_k, k)/n - sum(X^2)/m"], X.sum() / n - X.sum(lambda x: x**2) / m),
        (["-2 ∑ 1/X_i / n", r"-2/n * \sum_{i=1}^n X_i/X_i^3 \cdot X_i"], -2 * X.mean(lambda x: 1 / x)),
        (["∑ X_i/∑ X_i^2", "∑ X_i/sum(X_i^2)"], X.sum() / X.sum(lambda x: x**2)),
        (["c_1Xbar", r"c_1\bar X"], sp.Symbol("c_1") * X.mean()),
        (["mean(log(X))"], X.mean(log)),
        (["mean(X <= c)", "mean(I(X ≤ c))"], X.mean(lambda x: Piecewise((1, x <= c), (0, True)))),
        (["sum((X - Xbar)^2)", "sum((X - mean(X))^2)", r"\sum (X_i - \bar X)^2"], X.sum(lambda x: (x - X.mean()) ** 2)),
        (["c var(X)"], c * X.var()),
        (["var(X, ddof=0)"], X.var(ddof=0)),
        (["max(X)", "X_(n)", "X₍ₙ₎", r"X_{(n)}", r"\max_i X_i"], X.max()),
        (["max(Xbar, 0)"], sp.Max(X.mean(), 0)),
        (["X[1] + X[n]", "X1 + Xn", "X₁ + X_{n}"], X[1] + X[n]),
        (["2Xbar", "2X̄"], 2 * X.mean()),
        (["nXbar^2", r"n\bar X^2"], n * X.mean() ** 2),
        (["X1 + ... + Xn", r"X_1 + X_2 + \cdots + X_n", "sum_{i=1}^n X_i"], X.sum()),
        (["min(X1, ..., Xn)"], X.min()),
        (["1/n ∑ X_i^2", "1/n sum(X^2)"], X.mean(lambda x: x**2)),
        (["cXbar"], c * X.mean()),
        (["mean(1_{X <= c})"], X.mean(lambda x: Piecewise((1, x <= c), (0, True)))),
        (["range(X)"], X.max() - X.min()),
        (["prod(X)"], X.prod()),
        (["median(X) + order(X, 2)"], X.median() + X.order(2)),
    ],
)
def test_statistics_are_those_of_the_python_interface(texts, expected):
    assert [parse(text, scope()).number() for text in texts] == [expected] * len(texts)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("sum(i X[i])", 1 + 8 + 6 + 28),
        ("sum(X[i], i=1..m)", 5),
        ("sum((X[i+1] - X[i])^2, (i, 1, n-1))", 9 + 4 + 25),
        ("sum(sum((X[i] - X[j])^2))", 2 * 4 * 21),
        ("sum((X[i] - sum(X[i])/n)^2)", 21),
        ("var(2X)", 28),
    ],
)
def test_sums_bind_their_indices(text, value):
    assert sr.evaluate(parse(text, scope()).number(), DATA) == value


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("X + 1", "whole sample"),
        ("max(X, 0)", "whole sample"),
        ("X[0]", "no X.0."),
        ("sum(x)", "in terms of X"),
        ("Y[1]", "Did you mean X"),
        ("Ybar", "not defined"),
        ("sXbar", "not defined"),
        ("2 X1 + ... + Xn", "not expected"),
        ("X1 + ... + Xn/n", "not expected"),
        ("1/2 ∑ X_i", "two ways"),
        ("max(X^2)", "name of a sample"),
        ("1/∑ X_i * i", "two ways"),
        ("∑ X_i^2 - 2 X_i", "two ways"),
        ("∏ X_i/sigma", "two ways"),
        ("∏ X_i ∏ (1 - X_i)", "two ways"),
        ("log Xbar(1 - Xbar)", "two ways"),
        ("sum(X_i X_j)", "two indices"),
        ("mean(X, m)", "for all the draws"),
        ("(2n - 1)!! Xbar", "double factorial"),
    ],
)
def test_a_slip_in_a_statistic_is_never_a_new_constant(text, words):
    with pytest.raises(sr.ModelError, match=words):
        parse(text, scope()).number()


def test_a_sum_runs_over_the_sample_that_it_names():
    Y = sr.Sample("Y", sr.Poisson(p), m)
    assert parse("sum(Y) + sum(X)", scope(X, Y)).number() == Y.sum() + X.sum()
    assert isinstance(parse("sum(X Y, i=1..2)", scope(X, Y)).number(), Sum)
    with pytest.raises(sr.ModelError, match="differ in size"):
        parse("sum(X Y)", scope(X, Y)).number()


def family(text):
    return read_family(parse(text, scope(), as_call=True))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Ber(p)", "bernoulli(p)", "BERNOULLI(p=p)"], sr.Bernoulli(p)),
        (["Bin(n, p)", "Binomial(n=n, p=p)"], sr.Binomial(n, p)),
        (["Pois(0.5)", "Poisson(mean=1/2)"], sr.Poisson(sp.S.Half)),
        (["N(mu, sigma^2)", "n(μ, σ²)", "Normal(mu, sd=sigma)", r"\mathcal{N}(\mu, \sigma^{2})"], X.family),
        (["N(mu, sigma^2/n)", "Normal(mean=mu, variance=sigma^2/n)"], sr.Normal(mu, var=sigma**2 / n)),
        (["N(0, 3^2)"], sr.Normal(0, sd=3)),
        (["Exp(1)", "exp(rate=1)", "Exp(mean=1)"], sr.Exponential(1)),
        (["gamma(a, rate=b)"], sr.Gamma(a, rate=b)),
        (["χ²_25", "χ²₂₅"], sr.ChiSquared(25)),
        (["beta(a, b)"], sr.Beta(a, b)),
        (["t(n)", "student_t(n)"], sr.StudentT(n)),
        (["Discrete({0: 1 - p, 2: p})"], sr.Discrete({0: 1 - p, 2: p})),
        (["Discrete(1/m, x, 1..m)", "Discrete(1/m, x, {1, 2, ..., m})"], sr.Discrete(1 / m, x, sp.Range(1, m + 1))),
        (["Mixture({Exp(1): p, 0: 1 - p})"], sr.Mixture({sr.Exponential(1): p, 0: 1 - p})),
        (["Truncated(N(mu, 1), [0, oo))"], sr.Truncated(sr.Normal(mu, 1), Interval(0, sp.oo))),
        (["Improper(1/x, x, (0, ∞))"], sr.Improper(1 / x, x, Interval.open(0, sp.oo))),
        (["Continuous(a x^(a-1), x, [0, 1])"], sr.Continuous(a * x ** (a - 1), x, Interval(0, 1))),
    ],
)
def test_families_in_their_usual_spellings(texts, expected):
    assert [family(text) for text in texts] == [expected] * len(texts)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("N(mu, sigma)", r"sd=sigma\) or .*var=sigma"),
        ("N(0, 4)", r"sd=4\) or .*var=4"),
        ("N(0, sqrt(a^2 + 1))", r"sd=.* or .*var="),
        ("Exp(a)", r"rate=a\) or .*scale=a"),
        ("Gamma(a, b)", r"rate=b\) or .*scale=b"),
        ("Bernouli(p)", "Did you mean Bernoulli"),
        ("Normal(mu, vra=2)", "Did you mean var"),
        ("Ber(0,5)", "written with a point"),
        ("Ber(2)", "between 0 and 1"),
    ],
)
def test_an_unclear_family_is_refused_with_the_fix(text, words):
    with pytest.raises(sr.ModelError, match=words):
        family(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("absolute", abs(x - sigma**2)),
        ("Squared-error loss", (x - sigma**2) ** 2),
        ("AbsoluteLoss()", abs(x - sigma**2)),
        ("Stein’s loss", x / sigma**2 - log(x / sigma**2) - 1),
        ("linex(c)", exp(c * (x - sigma**2)) - c * (x - sigma**2) - 1),
        ("weighted(1/sigma^4)", (x - sigma**2) ** 2 / sigma**4),
        ("(a/σ² - 1)^2", (x / sigma**2 - 1) ** 2),
        ("|a - sigma^2|/sigma", abs(x - sigma**2) / sigma),
        ("a (action - sigma^2)^2", a * (x - sigma**2) ** 2),
    ],
)
def test_a_loss_is_a_name_or_a_formula_in_the_action_and_the_target(text, expected):
    names = scope()
    loss = loss_named(text, names) or read_loss(parse(text, names), names, sigma**2)
    assert as_loss(loss, sigma**2)(sigma**2, x) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [("absolut", "Did you mean absolute"), ("(d - mu)^2", "written a"), ("(a - theta)^2", "not contain the target")],
)
def test_a_loss_that_misses_the_action_or_the_target_is_refused(text, words):
    with pytest.raises(sr.ModelError, match=words):
        read_loss(parse(text, scope()), scope(), mu)


def test_ranks_keep_their_inner_index():
    by_hand = X.sum(lambda x: x * X.sum(lambda y: Piecewise((1, y <= x), (0, True))))
    for weighted in (by_hand, parse("sum(X_i sum(X_j <= X_i))", scope()).number()):
        assert sr.evaluate(weighted, DATA) == 1 * 1 + 4 * 3 + 2 * 2 + 7 * 4


def test_the_constant_of_a_loss_is_not_taken_for_its_action():
    names = scope()
    with pytest.raises(sr.ModelError, match="looks like the action"):
        read_loss(parse("e^(a(d - mu)) - a(d - mu) - 1", names), names, mu)
