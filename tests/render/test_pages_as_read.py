"""What a reader meets: notation explained, the task stated in full, and formulas that come through Markdown."""

import html
import re

import pytest
from markdown_it import MarkdownIt
from sympy import Interval, Lambda, Piecewise, Sum, log, symbols

import symrisk as sr
from symrisk.render.passage import Display, Passage
from symrisk.render.user_text import markdown_text

n, p, a, b, c, w, lam, mu, theta, gamma, psi = symbols("n p a b c w lam mu theta gamma psi")


def formulas_in(text):
    return [" ".join(found.split()) for found in re.findall(r"\$\$?([^$]+)\$", text.replace("$$", "$"))]


@pytest.mark.parametrize(
    "text",
    [
        Passage([r"Both $\hat{p}_{1}$ and $X_{2}$, $c^{*}$ and $d^{*}$, $E[X](1 - p) \, x$."]).markdown(),
        Passage([Display("f", (("=", r"\begin{cases} 1 & x \\ 0 & y \end{cases}"),), boxed=0)]).markdown(),
        Passage([Display("f", (("=", "x + " * 20 + "y"), ("=", "z + " * 20 + "y")))]).markdown(),
        markdown_text(r"If $\{x\}_{1} \; \|y_{2}\|$ and $a<b$, $c>d$, $u*v$, $w*z$."),
    ],
)
def test_formulas_are_the_same_after_a_markdown_reader_that_knows_no_mathematics(text):
    read = html.unescape(re.sub(r"</?\w+>", "", MarkdownIt().render(text)))
    assert formulas_in(read) == formulas_in(text) != []


def test_a_special_function_is_named_once_in_a_problem():
    X = sr.Observation("X", sr.Gamma(a, rate=1))
    sheet = sr.Homework()
    problem = sheet.problem("Logarithms")
    problem.part(sr.expectation(log(X)))
    problem.part(sr.variance(log(X)))
    assert sheet.latex().count("digamma function") == 1


def test_the_users_own_letters_are_not_explained_as_functions():
    page = sr.variance(sr.Observation("X", sr.Gamma(psi, scale=gamma))).latex()
    assert "digamma" not in page and "Euler" not in page


@pytest.mark.parametrize(("start", "counted"), [(1, "counts trials"), (0, "counts failures")])
def test_the_convention_of_a_geometric_law_is_stated(start, counted):
    assert counted in sr.expectation(sr.Observation("X", sr.Geometric(p, start=start))).latex()


def test_the_task_names_its_criterion():
    X = sr.Observation("X", sr.Normal(mu, 1))
    assert "least maximum risk" in sr.minimize_risk(c * X, mu, c, by="max_risk", over={mu: Interval(-1, 1)}).latex()


def test_a_loss_with_cases_is_a_sentence_in_the_letters_of_the_solution():
    X = sr.Observation("X", sr.Normal(theta, 1))
    loss = Lambda((theta, a), Piecewise((3 * (a - theta), a > theta), (theta - a, True)))
    task, solution = sr.bayes_estimator(X, {theta: sr.Normal(0, 1)}, loss=loss).latex().split("Solution.")
    assert r"L(\theta, a)" in task and "otherwise" in task and r"\begin{cases}" not in task
    assert r"\le a \mid X" in solution


def test_long_weights_of_a_mixture_get_letters_that_the_problem_leaves_free():
    X = sr.Sample("X", sr.Poisson(lam), n)
    prior = sr.Mixture({sr.Gamma(a, rate=1): w, sr.Gamma(b, rate=2): 1 - w})
    page = sr.posterior(X, {lam: prior}).latex()
    assert r"\boxed{q_{1} \, \mathrm{Gamma}" in page and "q_{1} + q_{2} = 1" in page


def test_a_second_risk_is_announced_and_the_moments_of_a_draw_share_a_sentence():
    X = sr.Sample("X", sr.Poisson(lam), n)
    page = sr.compare(X.mean() / 2, X.mean(), lam).latex()
    assert page.count("Next we find the risk") == 1 and page.count("For each draw") == 1


def test_the_moments_behind_a_mean_or_a_bayes_risk_are_cited():
    X = sr.Observation("X", sr.Poisson(lam))
    page = sr.bayes_risk((X + 1) / 2, lam, {lam: sr.Gamma(a, rate=1)}).latex()
    assert r"E_{\lambda}[X] = \lambda" in page and r"E[\lambda^{2}] = a (a + 1)" in page


def test_a_long_divisor_is_taken_out_of_a_matrix_and_read_back():
    Y = sr.LinearModel("Y", [[1, a], [1, b], [1, c]], [mu, theta], var=1)
    result = sr.variance(sr.ols(Y))
    boxed = re.search(r"\\boxed\{(.*)\}\\,\.", result.latex())[1]
    assert boxed.count(r"\frac") == 1 and result.equals(boxed)


def test_one_draw_needs_no_rule_for_sums():
    page = sr.mse(sr.Sample("X", sr.Poisson(lam), n)[1], lam).latex()
    assert "linearity" not in page and "constant factor" not in page


def test_a_sum_of_squares_is_shown_factored():
    i = symbols("i")
    Y = sr.Sample("Y", sr.Normal(b * i, 1), n, index=i)
    page = sr.expectation(Sum(i * Y[i], (i, 1, n)) / Sum(i**2, (i, 1, n))).latex()
    assert "n (n + 1) (2 n + 1)" in page and "^{3}" not in page


def test_the_one_unknown_of_a_mean_vector_keeps_its_name_and_divides_nothing():
    X = sr.Sample("X", sr.MultivariateNormal([mu, 2 * mu], [[1, 0], [0, 2]]), n)
    page = sr.mle(X, mu).latex()
    assert r"As a function of $\mu$" in page and r"\mu^{2}" not in page


def test_a_limit_is_not_called_the_law_of_the_statistic():
    X = sr.Sample("X", sr.Exponential(1), n)
    assert "has in the limit the density" in sr.limit_distribution(X.max() - log(n)).latex()


def test_what_one_part_takes_as_known_is_stated_though_another_does_not_care():
    X = sr.Sample("X", sr.Normal(a + b, 1), n)
    problem = (sheet := sr.Homework()).problem("A shift")
    problem.part(sr.mle(X, b))
    problem.part(sr.variance(X.mean()))
    assert "$a$ known" in sheet.latex()


def test_a_leading_term_does_not_assume_what_the_model_implies():
    assert "Assume" not in sr.leading_term(sr.variance(sr.Sample("X", sr.Poisson(lam), n).mean())).latex()


def test_a_probability_that_is_a_number_is_given_in_decimals_too():
    assert "about 0.1587." in sr.probability(sr.Observation("X", sr.Normal(0, 1)) > 1).latex()
