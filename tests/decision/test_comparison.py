import pytest
from sympy import And, Interval, Max, Rational, S, oo, sqrt, symbols, tanh

from symrisk import (
    Bernoulli,
    Exponential,
    ModelError,
    NoClosedForm,
    Normal,
    Observation,
    Poisson,
    Sample,
    UndefinedError,
    Uniform,
    compare,
    dominates,
    max_risk,
    minimize_risk,
)

p, n, m, mu, theta, lam, sigma, tau, a, b, c = symbols("p n m mu theta lam sigma tau a b c")
COINS = Sample("X", Bernoulli(p), n)
CONSTANT_RISK = (COINS.sum() + sqrt(n / 4)) / (n + sqrt(n))
DRAW = Observation("X", Normal(theta, 1))


def test_the_proportion_is_worst_at_one_half():
    result = max_risk(COINS.mean(), p)

    assert (result.value, result.at, result.attained) == (1 / (4 * n), {p: S.Half}, True)
    assert result.check().passed
    assert result.check(claim=1 / (4 * n + 1)).passed is False


def test_a_supremum_that_is_only_approached():
    X = Sample("X", Normal(mu, 1), n)
    result = max_risk(Max(X.mean(), 0), mu, over={mu: Interval(0, oo)})

    assert (result.value, result.at, result.attained) == (1 / n, {mu: oo}, False)


def test_a_maximum_risk_is_infinite_where_the_risk_is():
    X = Sample("X", Exponential(rate=lam), n)
    result = max_risk((n - 1) / X.sum(), lam, over={lam: Interval.Lopen(0, 2)})

    assert [result.evaluate({n: size}) for size in (2, 3)] == [oo, 4]


def test_a_maximum_without_closed_form_is_found_numerically():
    with pytest.raises(NoClosedForm) as raised:
        max_risk(tanh(DRAW), theta, over={theta: Interval(-1, 1)}, timeout=1)

    assert float(raised.value.numeric({})) == pytest.approx(0.4496, abs=1e-3)  # E[(tanh X − 1)²] for X ~ N(1, 1)


def test_the_mean_has_the_smaller_bayes_risk_from_twenty():
    result = compare(COINS.mean(), CONSTANT_RISK, p, by="bayes_risk", prior={p: Uniform(0, 1)})

    assert result.value == (n >= 20)
    assert r"10 + 4 \sqrt{6} \approx 19.8" in result.latex()
    assert result.check().passed
    assert result.check(claim=n >= 21).passed is False


def test_a_constant_beats_the_draw_near_itself():
    result = compare(3, DRAW, theta)

    assert result.value == And(theta > 2, theta < 4)
    assert result.check(claim=And(theta > 2, theta < 5)).passed is False


def test_a_finite_risk_beats_an_infinite_one():
    X = Sample("X", Exponential(rate=lam), n)
    result = compare(1, 1 / X.mean(), lam)

    assert [result.evaluate({n: size, lam: 9}) for size in (2, 50)] == [True, False]


def test_dominance_is_a_condition_on_the_constant():
    X = Sample("X", Exponential(scale=theta), n)
    result = dominates(c * X.mean(), X.mean(), theta)

    assert result.value == And(c > (n - 1) / (n + 1), c < 1)
    assert result.check().passed


def test_a_false_claim_of_dominance_is_rejected():
    assert dominates(DRAW / 2, DRAW, theta).check(claim=S.true).passed is False


def test_a_cut_off_that_is_never_reached_gains_nothing():
    X = Sample("X", Poisson(lam), n)

    assert not dominates(Max(X.mean(), 0), X.mean(), lam)
    assert dominates(Max(X.mean() - 1, 0), X.mean() - 1, lam)


def test_the_best_linear_rule_under_a_prior_is_the_credibility_formula():
    X = Sample("X", Normal(mu, sd=sigma), n)
    result = minimize_risk(a * X.mean() + b, mu, [a, b], by="bayes_risk", prior={mu: Normal(m, sd=tau)})
    weight = n * tau**2 / (n * tau**2 + sigma**2)

    assert (result.value[a] - weight).simplify() == 0
    assert (result.value[b] - (1 - weight) * m).simplify() == 0
    assert result.check().passed


def test_the_best_unbiased_weights_are_the_precisions():
    X, Y = Sample("X", Normal(mu, 1), n), Sample("Y", Normal(mu, sd=2), n)
    result = minimize_risk(a * X.mean() + b * Y.mean(), mu, [a, b], unbiased=True)

    assert result.value == {a: Rational(4, 5), b: Rational(1, 5)}
    assert result.risk == 4 / (5 * n)
    assert result.check().passed
    assert result.check(claim={a: S.Half, b: S.Half}).passed is False


def test_the_page_says_when_the_best_constant_is_an_oracle():
    result = minimize_risk(c * DRAW, theta, c)

    assert result.value == theta**2 / (theta**2 + 1)
    assert "depends on the unknown" in result.markdown()


def test_no_constant_is_best_at_an_open_end():
    with pytest.raises(UndefinedError, match="only approached"):
        minimize_risk(DRAW + c, theta, c, assume=[c > 0])


def test_no_multiple_of_a_biased_rule_is_unbiased():
    with pytest.raises(UndefinedError, match="removes the bias"):
        minimize_risk(c * (DRAW + 1), theta, c, unbiased=True)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: max_risk(DRAW, theta, over=Interval(0, 1)), "dict"),
        (lambda: max_risk(DRAW, theta, over={theta: (0, 1)}), "Interval"),
        (lambda: max_risk(DRAW, theta, over={mu: Interval(0, 1)}), "not in the model"),
        (lambda: max_risk(COINS.mean(), p, over={p: Interval(2, 3)}), "No parameter values"),
        (lambda: compare(3, DRAW, theta, by="mse"), "by="),
        (lambda: compare(3, DRAW, theta, by="bayes_risk"), "needs a prior"),
        (lambda: minimize_risk(DRAW, theta, c), "does not contain"),
        (lambda: minimize_risk(c * DRAW, theta, 2), "symbol"),
    ],
)
def test_bad_input_names_its_cause(ask, message):
    with pytest.raises(ModelError, match=message):
        ask()
