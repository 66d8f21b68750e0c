"""One problem for each public question: a textbook problem, or else one that is only posed."""

import inspect
import zlib

import symrisk as sr
from tests.problems.cases import SOLVED, Case

QUESTIONS = [
    name
    for name in sr.__all__
    if inspect.isfunction(function := getattr(sr, name)) and function.__annotations__["return"] == "Derivation"
]

_NORMAL = 'X = Sample("X", Normal(mu, sd=sigma), n)'
_COUNTS = 'X = Sample("X", Poisson(lam), n)'
_LINE = 'X = LinearModel("X", Matrix([[1, 0], [1, 1], [1, c], [1, 3], [1, 4]]), [mu, lam], var=sigma**2)'
_SPHERE = 'X = Observation("X", MultivariateNormal(Matrix([mu, lam, c, 0, 0]), sigma**2*eye(5)))'
_POSED = {
    "blue(X, lam)": _LINE,
    "coverage((X.mean() - c, X.mean() + c), mu, assume=[c > 0])": _NORMAL,
    "credible_interval(X, {mu: Normal(c, var=lam)}, 0.9)": _NORMAL,
    "efficiency(X[1], lam)": _COUNTS,
    "empirical_risk_minimizer(b*u, b, v, {u: [1, c], v: [mu, 1]})": "",
    "expected_length((X.mean(), c*X.mean()), assume=[c > 1])": _COUNTS,
    "jeffreys_prior(X, lam)": _COUNTS,
    "leading_term(mse(X.var(ddof=0), sigma**2))": _NORMAL,
    "likelihood(X)": _NORMAL,
    "limit_distribution(sqrt(n)*(X.mean() - lam))": _COUNTS,
    "log_likelihood(X)": _COUNTS,
    "loss_bound(X.mean(), mu, 0.1)": _NORMAL,
    "mle_asymptotic_variance(X, exp(-lam))": _COUNTS,
    "neyman_pearson(X, {mu: 0}, {mu: 1}, 0.05)": _NORMAL,
    "power_function(X.mean() > c)": _NORMAL,
    "prediction_error(ols(X), X)": _LINE,
    "profile_likelihood(X, mu)": _NORMAL,
    "sample_size(X.mean(), mu, c, 0.05, assume=[c > 0])": _NORMAL,
    "score(X, sigma)": _NORMAL,
    "size_of_test(X.mean() > c, mu <= 0)": _NORMAL,
    "sufficient_statistic(X, lam)": _COUNTS,
    "unbiased_risk_estimate(james_stein(X), Matrix([mu, lam, c, 0, 0]))": _SPHERE,
    "zero_one_risk(X.mean() > c, mu <= 0)": _NORMAL,
}
_POINT = {"n": 5, "mu": "-1/3", "sigma": "3/2", "lam": "5/4", "c": 2, "u": 3, "X": [1, 0, 2, 2, 4]}
POSED = [
    Case("posed", {"id": call.partition("(")[0], "code": f"{model}\nresult = {call}", "at": [_POINT]})
    for call, model in _POSED.items()
]
ALL = [*POSED, *SOLVED]


def question_of(case):
    return case.fields["code"].rpartition("result = ")[2].partition("(")[0]


def one_for_each_question(cases):
    """The choice seldom changes as problems are added."""
    shuffled = sorted(cases, key=lambda case: (-case.fields.get("level", 1), zlib.crc32(case.fields["id"].encode())))
    return {question_of(case): case for case in shuffled if question_of(case) in QUESTIONS}
