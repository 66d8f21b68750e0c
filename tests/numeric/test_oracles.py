"""The checker alone: problems are posed without the engine, and the claims come from the textbooks."""

import inspect
from functools import cache

import pytest
import sympy
from sympy import (
    Abs,
    Eq,
    FiniteSet,
    IndexedBase,
    Interval,
    Lambda,
    Max,
    Min,
    Piecewise,
    Rational,
    S,
    Sum,
    Symbol,
    digamma,
    exp,
    gamma,
    log,
    oo,
    pi,
    sqrt,
    symbols,
)

import symrisk as sr
from symrisk.model.families import Family
from symrisk.model.families.lattice import Lattice
from symrisk.model.posing import pose
from symrisk.numeric import bayes, expectations
from symrisk.numeric.points import points_for
from symrisk.numeric.report import Claim, Row
from symrisk.numeric.verdict import DIVERGES, LOOKS_FINITE, report
from tests.numeric.no_rules import RULES, refuse, switched_off

n, p, a, b, c, i, t, d, v, mu, sigma, theta, lam = symbols("n p a b c i t d v mu sigma theta lam")
HALF = Rational(1, 2)
w = IndexedBase("w")

COINS = sr.Sample("X", sr.Bernoulli(p), n)
COUNTS = sr.Sample("X", sr.Poisson(lam), n)
WAITS = sr.Sample("X", sr.Exponential(rate=lam), n)
NORMAL = sr.Sample("X", sr.Normal(mu, sd=sigma), n)
SPREAD = sr.Sample("X", sr.Normal(mu, var=v), n)
UNIFORM = sr.Sample("X", sr.Uniform(0, theta), n)
FREE = sr.Sample("X", sr.AnyDistribution(mean=mu, var=sigma**2), n)
LINE = sr.Sample("Y", sr.Normal(b * w[i], var=sigma**2), n, index=i)
SQUARES = Sum(w[i] ** 2, (i, 1, n))

BETA, GAMMA, PARETO = {p: sr.Beta(a, b)}, {lam: sr.Gamma(a, rate=b)}, {theta: sr.Pareto(shape=a, scale=b)}
FLAT = {mu: sr.Improper(1, mu, Interval(-oo, oo)), v: sr.Improper(1 / v, v, Interval(0, oo))}
LARGEST = Max(b, UNIFORM.max())

ORACLES = dict.fromkeys(("expectation", "variance", "covariance", "bias"), expectations.MOMENT) | {
    "risk": expectations.RISK,
    "probability": expectations.PROBABILITY,
    "distribution": expectations.DISTRIBUTION,
}


def case(question, value, *subjects, conditions=S.true, **parts):
    return question, subjects, parts, Claim(value, conditions)


CASES = {
    "proportion": case("risk", p * (1 - p) / n, COINS.mean(), target=p, loss=None),
    "reciprocal": case(
        "risk", lam**2 * (n + 2) / ((n - 1) * (n - 2)), 1 / WAITS.mean(), target=lam, loss=None, conditions=n > 2
    ),
    "maximum": case("bias", -theta / (n + 1), UNIFORM.max(), target=theta),
    "extremes": case("covariance", theta**2 / ((n + 1) ** 2 * (n + 2)), UNIFORM.min(), UNIFORM.max()),
    "free": case("variance", (Symbol("mu_4") - sigma**4 * (n - 3) / (n - 1)) / n, FREE.var()),
    "skew": case("covariance", Symbol("mu_3") / n, FREE.mean(), FREE.var()),
    "slope": case("variance", sigma**2 / SQUARES, Sum(w[i] * LINE[i], (i, 1, n)) / SQUARES),
    "log variance": case("expectation", log(2 * sigma**2 / (n - 1)) + digamma((n - 1) / 2), log(NORMAL.var())),
    "absolute": case("risk", sigma * sqrt(2 / (pi * n)), NORMAL.mean(), target=mu, loss=sr.AbsoluteLoss()),
    "divergence": case("risk", 1 / (2 * n), NORMAL.mean(), target=mu, loss=sr.KLLoss(NORMAL.family)),
    "no count": case("probability", exp(-n * lam), Eq(COUNTS.sum(), 0)),
    "law of a sum": case("distribution", sr.Gamma(n, rate=lam), WAITS.sum()),
    "law of a count": case("distribution", sr.Binomial(n, p), COINS.sum()),
    "law of a mean": case("distribution", Lattice._from_args(sr.Poisson(n * lam), 1 / n, S.Zero), COUNTS.mean()),
    "bayes risk": case("bayes_risk", a / (b * n), COUNTS.mean(), target=lam, prior=GAMMA, loss=None),
    "posterior": case("posterior", sr.Beta(a + COINS.sum(), b + n - COINS.sum()), data=COINS, prior=BETA),
    "moving support": case("posterior", sr.Pareto(shape=a + n, scale=LARGEST), data=UNIFORM, prior=PARETO),
    "joint posterior": case(
        "posterior",
        {mu: sr.Normal(SPREAD.mean(), var=v / n), v: sr.InverseGamma((n - 1) / 2, scale=(n - 1) * SPREAD.var() / 2)},
        data=SPREAD,
        prior=FLAT,
        conditions=n > 2,
    ),
    "predictive": case(
        "predictive", sr.NegativeBinomial(a + COUNTS.sum(), (b + n) / (b + n + 1)), data=COUNTS, prior=GAMMA
    ),
    "marginal": case(
        "marginal", b**a * gamma(a + n) / (gamma(a) * (b + WAITS.sum()) ** (a + n)), data=WAITS, prior=GAMMA
    ),
    "posterior mean": case("posterior_mean", (a + COINS.sum()) / (a + b + n), data=COINS, prior=BETA),
    "posterior variance": case("posterior_variance", (a + COUNTS.sum()) / (b + n) ** 2, data=COUNTS, prior=GAMMA),
    "posterior tail": case("posterior_probability", 2 ** -(a + n), theta > 2 * LARGEST, data=UNIFORM, prior=PARETO),
    "posterior risk": case(
        "posterior_risk",
        (NORMAL.mean() - d) ** 2 + sigma**2 / n,
        d,
        data=NORMAL,
        prior={mu: FLAT[mu]},
        loss=None,
    ),
    "interval": case(
        "credible_interval",
        Interval(LARGEST * Rational(20, 19) ** (1 / (a + n)), LARGEST * 20 ** (1 / (a + n))),
        data=UNIFORM,
        prior=PARETO,
        options={"level": Rational(9, 10)},
    ),
    "median": case("bayes_estimator", LARGEST * 2 ** (1 / (a + n)), data=UNIFORM, prior=PARETO, loss=sr.AbsoluteLoss()),
    "linex": case(
        "bayes_estimator",
        (a + COUNTS.sum()) * log(1 + 1 / (b + n)),
        data=COUNTS,
        prior=GAMMA,
        loss=sr.LinexLoss(1),
    ),
    "mode": case("map_estimator", (a + n - 1) / (b + WAITS.sum()), data=WAITS, prior=GAMMA),
    "mode of a function": case(
        "map_estimator", (b + WAITS.sum()) / (a + n + 1), data=WAITS, prior=GAMMA, target=1 / lam
    ),
    "marginal mode": case(
        "map_estimator", (n - 1) * SPREAD.var() / (n + 1), data=SPREAD, prior=FLAT, target=v, conditions=n > 2
    ),
}


@cache
def posed(name):
    question, subjects, parts, claim = CASES[name]
    oracle = ORACLES.get(question) or getattr(bayes, question.upper())
    return pose(question, subjects=subjects, **parts), oracle, claim


def verdict(name, change=lambda value: value):
    problem, oracle, claim = posed(name)
    return oracle.check(problem, Claim(change(claim.value), claim.conditions))


def changed(value, change):
    """A family or an interval is changed in one argument."""
    if isinstance(value, dict):
        return value | {v: changed(value[v], change)}
    if isinstance(value, Family | Interval):
        place = 1 if isinstance(value, sr.Beta | sr.NegativeBinomial) else 0
        return value.func(*value.args[:place], change(value.args[place]), *value.args[place + 1 :])
    return change(value)


@pytest.fixture
def no_rules(monkeypatch):
    """Every function of the engine raises, as do sympy's sums and integrals and the families' formulas for F."""
    for name in CASES:
        posed(name)
    expectations._mean_loss.cache_clear()
    for family in vars(sr).values():
        if inspect.isclass(family) and issubclass(family, Family):
            monkeypatch.setattr(family, "cdf_formula", refuse)
    monkeypatch.setattr(sympy.Integral, "doit", refuse)
    monkeypatch.setattr(sympy.Sum, "doit", refuse)
    with switched_off(*RULES, "symrisk.algebra.integrals"):
        yield


@pytest.mark.usefixtures("no_rules")
def test_the_rules_really_are_switched_off():
    with pytest.raises(AssertionError, match="symbolic rule"):
        sr.expectation(COINS.mean())


@pytest.mark.usefixtures("no_rules")
@pytest.mark.parametrize("name", CASES)
def test_a_right_claim_passes_without_any_symbolic_rule(name):
    report = verdict(name)
    assert report.passed is True, report
    assert all(row.method and row.tolerance >= 0 for row in report.rows)


@pytest.mark.parametrize(
    "name", [name for name in CASES if name not in ("law of a count", "law of a mean", "predictive")]
)
def test_a_claim_that_is_one_percent_off_fails(name):
    assert verdict(name, lambda value: changed(value, lambda part: part * Rational(101, 100))).passed is False


@pytest.mark.parametrize("name", CASES)
def test_a_claim_with_n_minus_one_for_n_fails(name):
    def shifted(part):
        data = {datum: datum for datum in part.atoms(Sum, sr.model.atoms.Datum) if datum != SQUARES}
        return part.xreplace(data | {n: n - 1})

    assert verdict(name, lambda value: changed(value, shifted)).passed is False


def check(question, value, *subjects, conditions=S.true, **parts):
    oracle = ORACLES.get(question) or getattr(bayes, question.upper())
    return oracle.check(pose(question, subjects=subjects, **parts), Claim(value, conditions))


def test_an_error_that_vanishes_at_the_smallest_sizes_is_found():
    assert check("expectation", p + (n - 1) * (n - 2) * (n - 3) / n**4, COINS.mean()).passed is False


def test_every_branch_is_tried():
    right = Piecewise((0, c <= 0), ((c / theta) ** n, c < theta), (1, True))
    assert check("probability", right, UNIFORM.max() <= c).passed is True
    for wrong in (Min(c / theta, 1) ** n, Piecewise((0, c <= 0), ((c / theta) ** n, True))):
        assert check("probability", wrong, UNIFORM.max() <= c).passed is False


def test_an_event_about_a_sum_of_indicators_keeps_its_index():
    below = WAITS.sum(lambda x: Piecewise((1, x <= 1), (0, True)))
    assert check("probability", exp(-n * lam), Eq(below, 0)).passed is True
    assert check("risk", 1 - exp(-n * lam), below, target=S.Zero, loss=sr.ZeroOneLoss()).passed is True


def test_a_missing_condition_is_not_passed():
    X = sr.Observation("X", sr.Pareto(shape=a, scale=1))
    assert check("expectation", a / (a - 1), X, conditions=a > 1).passed is True
    assert check("expectation", a / (a - 1), X).passed is not True


def test_a_divergence_is_confirmed_only_where_an_outcome_shows_it():
    assert check("risk", oo, COINS.mean(), target=p, loss=sr.KLLoss(COINS.family)).passed is True
    assert check("expectation", oo, sr.Observation("X", sr.Normal(10, 1)) ** -2).passed is None


def test_a_claim_of_infinity_is_told_whether_the_numbers_settle():
    assert check("expectation", oo, WAITS[1] ** -1).note == DIVERGES
    assert check("expectation", oo, WAITS[1] ** -HALF).note == LOOKS_FINITE
    assert check("expectation", oo, WAITS.mean() ** -2).note == LOOKS_FINITE  # it is infinite only for n ≤ 2


def test_zero_is_checked_against_the_size_of_the_terms():
    assert check("bias", S.Zero, NORMAL.var(), target=sigma**2).passed is True
    assert check("bias", S.Zero, NORMAL.var(ddof=0), target=sigma**2).passed is False


def test_what_is_too_large_to_compute_is_not_passed():
    X = sr.Sample("X", sr.Laplace(0, 1), 10**6)
    assert check("expectation", S(2), X.var() + X.median()).passed is None


def test_a_value_below_the_range_of_doubles_does_not_pass_for_zero():
    assert check("probability", exp(-3000), sr.Observation("X", sr.Exponential(1)) > 2000).passed is None


def test_moments_that_are_not_given_are_shared_by_draws_that_differ_in_mean():
    Y = sr.Sample("Y", sr.AnyDistribution(mean=b * w[i], var=v), n, index=i)
    assert check("expectation", Symbol("mu_3"), (Y[n] - b * w[n]) ** 3).passed is True


def test_jeffreys_prior_is_checked_up_to_a_constant():
    assert check("jeffreys_prior", sr.Beta(HALF, HALF), data=COINS, unknown=p).passed is True
    assert check("jeffreys_prior", sr.Beta(1, 1), data=COINS, unknown=p).passed is False
    scale = sr.Improper(3 / sigma, sigma, Interval(0, oo))
    assert check("jeffreys_prior", scale, data=NORMAL, unknown=sigma).passed is True


def test_a_test_between_two_actions():
    X = sr.Observation("X", sr.Normal(theta, 1))
    loss = Lambda((t, d), Abs(d - t))
    problem = pose("bayes_estimator", data=X, prior={theta: sr.Bernoulli(HALF)}, loss=loss)
    right, wrong = (Piecewise((1, cut < X), (0, True)) for cut in (HALF, Rational(505, 1000)))
    assert bayes.BAYES_ESTIMATOR.check(problem, Claim(right, extras={"actions": FiniteSet(0, 1)})).passed is True
    assert bayes.BAYES_ESTIMATOR.check(problem, Claim(wrong, extras={"actions": FiniteSet(0, 1)})).passed is False


def test_a_threshold_far_from_the_usual_data_is_reached():
    X = sr.Observation("X", sr.Normal(theta, 1))
    problem = pose("bayes_estimator", data=X, prior={theta: sr.Bernoulli(1 / (1 + exp(7)))}, loss=sr.AbsoluteLoss())
    for cut, passed in ((Rational(15, 2), True), (Rational(38, 5), False)):
        claim = Claim(Piecewise((1, cut < X), (0, True)), extras={"actions": FiniteSet(0, 1)})
        assert bayes.BAYES_ESTIMATOR.check(problem, claim).passed is passed


def test_points_keep_to_the_space_and_start_at_the_least_size():
    problem = pose("expectation", subjects=[c * NORMAL.var()], assume=[mu > 100, Eq(c + sigma, 1)])
    points = points_for(problem, Claim(c * sigma**2, n > 20))
    assert points[0][n] == 21
    assert all(point[mu] > 100 and point[sigma] > 0 and point[c] + point[sigma] == 1 for point in points)


def test_points_include_zero_and_whole_numbers():
    points = points_for(pose("expectation", subjects=[NORMAL.mean()]))
    assert any(point[mu] == 0 for point in points)
    assert any(point[mu] != 0 and point[mu].is_integer and point[sigma].is_integer for point in points)


def test_the_report_shows_each_point_with_its_method_and_tolerance():
    report = verdict("maximum")
    assert repr(report) == repr(verdict("maximum"))
    assert repr(report).startswith("Check passed")
    assert "order statistics" in repr(report)
    assert report._repr_markdown_().count("| agrees |") == len(report.rows)


def test_numeric_values_come_with_an_error_and_need_every_symbol():
    problem = posed("reciprocal")[0]
    estimate = expectations.RISK.value(problem, {n: 5, lam: 2})
    assert abs(float(estimate) - 7 / 3) <= estimate.error < 1e-3
    with pytest.raises(sr.ModelError, match="lam"):
        expectations.RISK.value(problem, {n: 5})
    with pytest.raises(sr.ModelError, match="outside the parameter space"):
        expectations.RISK.value(problem, {n: 5, lam: -2})
    with pytest.raises(sr.NoClosedForm, match="infinite"):
        expectations.RISK.value(problem, {n: 1, lam: 2})


def test_a_numeric_posterior_mean_takes_its_size_from_the_data():
    estimate = bayes.POSTERIOR_MEAN.value(posed("posterior mean")[0], {a: 1, b: 1, COINS: [1] * 700 + [0] * 300})
    assert float(estimate) == pytest.approx(701 / 1002)


def test_a_huge_sample_has_the_right_share_below_a_cut():
    X = sr.Sample("X", sr.Exponential(1), n)
    share, chance = X.mean(lambda x: Piecewise((1, x < HALF), (0, True))), 1 - exp(-HALF)
    assert sr.is_consistent(share, chance).check().passed is True
    assert sr.asymptotic_variance(share, chance).check(claim=chance * (1 - chance)).passed is True


@pytest.mark.parametrize("declared", [{"nonpositive": True}, {"positive": False}])
def test_a_declared_sign_bounds_the_search_for_a_maximum(declared):
    r = Symbol("r", **declared)
    X = sr.Sample("X", sr.Normal(r, 1), n)
    assert sr.mle(X, r).check(claim=Min(0, X.mean())).passed is True


def test_a_search_that_stalls_on_an_edge_refutes_nothing():
    found = sr.max_risk(NORMAL.mean() / 2, mu, unknown=[mu, sigma], assume=[mu + sigma <= 1, mu >= 0])
    assert found.check(claim=Rational(1, 4)).passed is not False


def test_a_parameter_with_one_value_gives_no_evidence_about_sufficiency():
    X = sr.Sample("X", sr.Normal(mu, 1), n)
    assert sr.sufficient_statistic(X, mu, assume=[Eq(mu, 0)]).check().passed is None


def test_a_point_mass_that_moves_with_the_parameter_gets_no_numeric_posterior():
    X = sr.Observation("X", sr.Mixture({t: HALF, sr.Normal(0, 1): HALF}))
    with pytest.raises(sr.NoClosedForm, match="point mass"):
        bayes.POSTERIOR_MEAN.value(pose("posterior_mean", data=X, prior={t: sr.Normal(0, 1)}), {X: 2})


@pytest.mark.parametrize("second", [True, None, False])
def test_one_part_of_a_claim_does_not_confirm_the_other(second):
    parts = {"the mean": True, "the best weight": second}
    points = [{mu: 1}, {mu: 2}, {mu: 3}]
    rows = [Row(at, 1.0, 1.0, "given", 1e-6, passed, about) for at in points for about, passed in parts.items()]

    assert report(rows).passed is second
