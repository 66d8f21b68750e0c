import pytest
from scipy import integrate, stats
from sympy import Eq, Interval, Max, Rational, S, exp, gamma, oo, simplify, sqrt, symbols

import symrisk as sr
from symrisk import Observation, Sample, evaluate

a, b, c, k, m, n, p, t, v, w, alpha, beta, lam, mu, sigma, tau, theta = symbols(
    "a b c k m n p t v w alpha beta lam mu sigma tau theta"
)
HALF = Rational(1, 2)
COIN = Sample("X", sr.Bernoulli(p), n)


def flat(parameter, lower=-oo):
    return sr.Improper(1, parameter, Interval(lower, oo))


def test_the_beta_posterior_and_its_mean_have_their_textbook_forms():
    prior, s = {p: sr.Beta(alpha, beta)}, COIN.sum()
    mean = sr.posterior_mean(COIN, prior)

    assert sr.posterior(COIN, prior).value == sr.Beta(alpha + s, beta + n - s)
    assert mean.value == (s + alpha) / (alpha + beta + n)
    assert mean.weight == n / (alpha + beta + n)
    assert mean.conditions is S.true


def test_the_page_is_a_proportionality_chain_that_ends_in_a_family_with_its_convention():
    X = Sample("X", sr.Poisson(lam), n)
    page = sr.posterior(X, {lam: sr.Gamma(a, scale=b)}).latex()

    assert page.index(r"\propto") < page.index("kernel of a gamma density") < page.rindex("rate")


def test_the_normal_mean_is_shown_as_a_weighted_average():
    X = Sample("X", sr.Normal(mu, sd=sigma), n)
    result = sr.posterior_mean(X, {mu: sr.Normal(0, sd=tau)})

    assert "weighted average" in result.markdown()
    assert simplify(result.weight - tau**2 / (tau**2 + sigma**2 / n)) == 0
    assert simplify(result.weighted_average.doit() - result.value) == 0


def test_a_mean_that_is_no_weighted_average_is_not_called_one():
    X = Sample("X", sr.Exponential(rate=lam), n)

    assert "weighted" not in sr.posterior_mean(X, {lam: sr.Gamma(a, rate=b)}).markdown()


def test_a_support_that_moves_keeps_its_indicator():
    X = Sample("X", sr.Uniform(0, theta), n)
    result = sr.posterior(X, {theta: sr.Pareto(shape=a, scale=b)})

    assert result.value == sr.Pareto(shape=a + n, scale=Max(b, X.max()))
    assert r"\mathbf{1}" in result.latex()


def test_data_that_the_prior_rules_out_are_refused():
    X = Sample("X", sr.Uniform(0, theta), n)
    result = sr.posterior_mean(X, {theta: sr.Uniform(0, 2)})

    assert result.evaluate({X: [1, HALF, HALF]}) == Rational(4, 3)
    with pytest.raises(sr.ModelError):
        result.evaluate({X: [1, 3, 1]})


def test_a_prior_that_no_data_can_agree_with_is_refused():
    X = Observation("X", sr.Uniform(0, theta))
    with pytest.raises(sr.ModelError, match="cannot produce"):
        sr.posterior(X, {theta: sr.Uniform(0, 2)}, assume=[X > 3])


def test_an_improper_posterior_has_no_mean_rather_than_an_infinite_one():
    X = Sample("X", sr.Exponential(scale=theta), n)
    result = sr.posterior_mean(X, {theta: flat(theta, 0)})

    assert result.evaluate({X: [1, 2, 3]}) == 6
    assert result.evaluate({X: [1, 2]}) == oo
    with pytest.raises(sr.UndefinedError):
        result.evaluate({X: [1]})


def test_haldanes_prior_needs_a_success_and_a_failure():
    result = sr.posterior_mean(COIN, {p: sr.Improper(1 / (p * (1 - p)), p, Interval.open(0, 1))})

    assert result.evaluate({COIN: [1, 0, 0]}) == Rational(1, 3)
    with pytest.raises(sr.UndefinedError):
        result.evaluate({COIN: [0, 0, 0]})


def test_a_truncated_prior_gives_a_truncated_posterior():
    X = Observation("X", sr.Normal(mu, 1))
    law = sr.posterior(X, {mu: flat(mu, 0)}).evaluate({X: HALF})

    assert float(law.density(1)) == pytest.approx(stats.norm.pdf(0.5) / stats.norm.cdf(0.5))


def test_a_point_mass_on_the_edge_survives_only_data_that_it_can_produce():
    prior = {p: sr.Mixture({1: HALF, sr.Uniform(0, 1): HALF})}
    result = sr.posterior_probability(Eq(p, 1), COIN, prior)

    assert result.evaluate({COIN: [1, 1, 1]}) == Rational(4, 5)
    assert result.evaluate({COIN: [1, 0, 1]}) == 0


def test_a_mixture_prior_gives_a_mixture_posterior():
    prior = {p: sr.Mixture({sr.Beta(1, 3): HALF, sr.Beta(3, 1): HALF})}
    law = sr.posterior(COIN, prior).evaluate({COIN: [1, 1, 0]})

    def kernel(x):
        return x**2 * (1 - x) * (x**2 + (1 - x) ** 2)

    assert float(law.density(Rational(1, 3))) == pytest.approx(kernel(1 / 3) / integrate.quad(kernel, 0, 1)[0])


def test_two_parameters_give_a_dict_that_serves_as_the_next_prior():
    X = Sample("X", sr.Normal(mu, var=v), 2)
    Y = Observation("Y", sr.Normal(mu, var=v))
    prior = {mu: sr.Normal(0, var=v), v: sr.InverseGamma(3, scale=1)}
    first = sr.posterior(X, prior).evaluate({X: [1, 2]})

    assert first == {mu: sr.Normal(1, var=v / 3), v: sr.InverseGamma(4, scale=2)}
    assert sr.posterior(Y, first).evaluate({Y: 5}) == sr.posterior([X, Y], prior).evaluate({X: [1, 2], Y: 5})


def test_the_reference_prior_gives_the_t_interval():
    X = Sample("X", sr.Normal(mu, var=v), n)
    prior = {mu: flat(mu), v: sr.Improper(1 / v, v, Interval.open(0, oo))}
    data = [1, 4, 2, 7]
    interval = sr.credible_interval(X, prior, 0.9, target=mu).evaluate({X: data})

    assert [float(interval.start), float(interval.end)] == pytest.approx(stats.t.interval(0.9, 3, 3.5, stats.sem(data)))


def test_a_cauchy_margin_has_no_mean():
    X = Sample("X", sr.Normal(mu, var=v), 2)
    with pytest.raises(sr.UndefinedError):
        sr.posterior_mean(X, {mu: flat(mu), v: sr.Improper(1 / v, v, Interval.open(0, oo))}, target=mu)


def test_a_decreasing_target_reverses_the_ends_of_an_interval():
    X = Sample("X", sr.Exponential(rate=lam), n)
    interval = sr.credible_interval(X, {lam: sr.Gamma(2, rate=1)}, 0.95, target=1 / lam).evaluate({X: [1, 3]})

    assert [float(interval.start), float(interval.end)] == pytest.approx(stats.invgamma.interval(0.95, 4, scale=5))


def test_the_law_of_a_function_of_the_parameter():
    X = Sample("X", sr.Exponential(rate=lam), n)

    assert sr.posterior(X, {lam: sr.Gamma(a, rate=b)}, target=1 / lam).value == sr.InverseGamma(
        a + n, scale=b + X.sum()
    )


def test_the_law_of_a_difference_of_two_means():
    X, Y = Observation("X", sr.Normal(mu, 1)), Observation("Y", sr.Normal(theta, var=2))

    assert sr.posterior([X, Y], {mu: flat(mu), theta: flat(theta)}, target=mu - theta).value == sr.Normal(X - Y, var=3)


def test_laplaces_rule_of_succession():
    assert sr.predictive(COIN, {p: sr.Uniform(0, 1)}).value == sr.Bernoulli((COIN.sum() + 1) / (n + 2))


def test_the_normal_predictive_adds_the_two_variances():
    X = Observation("X", sr.Normal(mu, 1))

    assert sr.predictive(X, {mu: sr.Normal(0, 1)}).value == sr.Normal(X / 2, var=Rational(3, 2))


def test_the_marginal_keeps_every_constant():
    X = Sample("X", sr.Poisson(lam), n)
    value = sr.marginal(X, {lam: sr.Exponential(1)}).evaluate({X: [2, 3]})

    assert value == gamma(6) / (2 * 6 * 3**6)


@pytest.mark.parametrize(
    ("family", "parameter", "root_of_information"),
    [
        (sr.Bernoulli(p), p, 1 / sqrt(p * (1 - p))),
        (sr.Poisson(lam), lam, 1 / sqrt(lam)),
        (sr.Normal(mu, sd=sigma), sigma, 1 / sigma),
        (sr.Normal(mu, sd=sigma), mu, S.One),
    ],
    ids=str,
)
def test_jeffreys_prior(family, parameter, root_of_information):
    law = sr.jeffreys_prior(Sample("X", family, n), parameter).value
    ratios = [law.density(at) / root_of_information.subs(parameter, at) for at in (Rational(1, 5), HALF)]

    assert float(ratios[0] / ratios[1]) == pytest.approx(1)
    assert isinstance(law, sr.Beta if parameter == p else sr.Improper)


def test_jeffreys_prior_for_a_mean_and_a_standard_deviation():
    laws = sr.jeffreys_prior(Sample("X", sr.Normal(mu, sd=sigma), n), [mu, sigma]).value

    assert laws[mu].density(3) * laws[sigma].density(2) == Rational(1, 4)


def test_a_parameter_inside_a_sum_is_declined_with_a_reason():
    X = Sample("X", sr.Cauchy(theta, 1), n)
    with pytest.raises(sr.NoClosedForm, match="cannot be taken out"):
        sr.posterior_mean(X, {theta: sr.Normal(0, 1)})


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: sr.posterior(COIN, None), "prior is needed"),
        (lambda: sr.credible_interval(COIN, {p: sr.Beta(a, b)}, 95), "between 0 and 1"),
        (lambda: sr.posterior_mean(COIN, {p: sr.Beta(a, 1), a: sr.Exponential(1)}), "target="),
        (lambda: sr.posterior(COIN, {p: sr.Beta(a, b)}, assume=[p < HALF]), "Truncated"),
        (lambda: sr.posterior(COIN, {p: sr.Beta(a, 1), a: sr.Exponential(rate=p)}), "circle"),
        (lambda: sr.bayes_estimator(COIN, {p: sr.Beta(a, b)}, actions=3), "actions must be"),
    ],
)
def test_bad_input_names_its_cause(ask, message):
    with pytest.raises(sr.ModelError, match=message):
        ask()


def test_names_that_the_page_would_use_do_not_clash():
    s, Q, y = symbols("s Q y")
    X = Sample("X", sr.Poisson(y), s)

    assert evaluate(sr.posterior_mean(X, {y: sr.Gamma(w, rate=Q)}).value, {X: [1, 2], w: 4, Q: 5}) == 1


def test_two_samples_with_one_variance_give_the_pooled_t_interval():
    X, Y = Sample("X", sr.Normal(mu, var=v), n), Sample("Y", sr.Normal(theta, var=v), m)
    prior = {mu: flat(mu), theta: flat(theta), v: sr.Improper(1 / v, v, Interval.open(0, oo))}
    interval = sr.credible_interval([X, Y], prior, 0.95, target=mu - theta).evaluate({X: [1, 4, 2], Y: [0, 3]})
    expected = stats.ttest_ind([1, 4, 2], [0, 3]).confidence_interval()

    assert [float(interval.start), float(interval.end)] == pytest.approx(list(expected))


def test_a_lot_sampled_without_replacement_leaves_the_rest_binomial():
    X = Observation("X", sr.Hypergeometric(n, k, m))

    assert sr.posterior_mean(X, {k: sr.Binomial(n, p)}).value == X + p * (n - m)


def test_log_normal_data_with_both_parameters_unknown():
    X = Sample("X", sr.LogNormal(mu, var=v), n)
    result = sr.posterior_mean(X, {mu: flat(mu), v: sr.Improper(1 / v, v, Interval.open(0, oo))}, target=v)

    assert float(result.evaluate({X: [exp(power) for power in (0, 1, 2, 3, 4)]})) == pytest.approx(5)


def test_a_prior_on_a_few_points_needs_no_sufficient_statistic():
    X, data = Sample("X", sr.Cauchy(theta, 1), n), [0.3, -4, 1.5]
    chance = sr.posterior_probability(Eq(theta, 2), X, {theta: sr.Discrete({0: 1 - w, 2: w})})
    null, other = (stats.cauchy(centre).pdf(data).prod() for centre in (0, 2))

    assert float(chance.evaluate({w: Rational(1, 4), X: data})) == pytest.approx(other / (3 * null + other))


@pytest.mark.parametrize(("trials", "first", "second"), [(10, 7, 4), (5000, 2600, 2500), (5000, 2000, 3000)])
def test_one_proportion_exceeds_another_after_many_trials(trials, first, second):
    q = symbols("q")
    A, B = Observation("A", sr.Binomial(n, p)), Observation("B", sr.Binomial(n, q))
    chance = sr.posterior_probability(p > q, [A, B], {p: sr.Beta(1, 1), q: sr.Beta(1, 1)})
    # Under flat priors this is the tail of Fisher's exact test, for the table with one more on its diagonal.
    expected = stats.hypergeom.cdf(first, 2 * trials + 2, first + second + 1, trials + 1)

    assert float(chance.evaluate({n: trials, A: first, B: second})) == pytest.approx(expected, rel=1e-9, abs=0)


def test_infinite_means_of_both_signs_do_not_add_up_to_infinity():
    pair = [Observation("A", sr.Poisson(lam)), Observation("B", sr.Poisson(mu))]
    prior = {lam: sr.Gamma(1, rate=1), mu: sr.Gamma(1, rate=1)}

    assert sr.posterior_mean(pair, prior, target=exp(3 * lam) - mu).value == oo
    with pytest.raises(sr.NoClosedForm, match="both signs"):
        sr.posterior_mean(pair, prior, target=exp(3 * lam) - exp(3 * mu))


def test_a_point_mass_that_moves_with_another_parameter_is_summed_out_first():
    A, B = Observation("A", sr.Normal(a, 1)), Observation("B", sr.Normal(b, 1))
    prior = {a: sr.Normal(0, 1), b: sr.Discrete({a: HALF, 0: HALF})}
    tied, apart = (stats.multivariate_normal.pdf([1, 2], cov=cov) for cov in ([[2, 1], [1, 2]], [[2, 0], [0, 1]]))

    mean = sr.posterior_mean([A, B], prior, target=a).evaluate({A: 1, B: 2})
    assert float(mean) == pytest.approx((tied + apart / 2) / (tied + apart))
    with pytest.raises(sr.NoClosedForm):
        sr.posterior_risk(0, [A, B], prior, target=a - b, loss=sr.ZeroOneLoss())


def test_jeffreys_prior_covers_the_parameter_space_and_no_more():
    X = Observation("X", sr.Discrete({0: a, 1: b, 2: 1 - a - b}))
    laws = sr.jeffreys_prior(X, [a, b]).value

    assert (laws[a].ends, laws[b].ends) == ((0, 1 - b), (0, 1))
    with pytest.raises(sr.NoClosedForm, match="parameter space"):
        sr.jeffreys_prior(Observation("X", sr.Normal(theta, 1)), theta, assume=[theta**2 > 1])


def test_a_draw_that_is_not_given_is_not_conditioned_on():
    with pytest.raises(sr.ModelError, match="Y is not among the data"):
        sr.posterior_probability(Observation("Y", sr.Bernoulli(p)) > p, COIN, {p: sr.Beta(a, b)})
