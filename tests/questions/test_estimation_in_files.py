from symrisk import solve_file

SHEET = """
[[problem]]
model = "X1..Xn ~ Exponential(rate=lambda)"
target = "lambda"
estimators = { T = "1/Xbar", U = "(n - 1)/sum(X)" }
ask = ["limit_distribution(sqrt(n)(T - lambda))"]

[problem.answers]
"log_likelihood()" = "n log(lambda) - lambda sum(X)"
"efficiency(U)" = "(n - 2)/n"
"mle_asymptotic_variance()" = "lambda^2"
"leading_term(bias(T))" = "lambda/n"

[[problem]]
model = "X1..Xn ~ N(mu, sigma^2)"
target = "sigma"
unknown = ["mu", "sigma"]
ask = ["profile_likelihood()", "is_consistent(std(X), order=2)"]
"""


def test_large_sample_and_likelihood_questions_have_a_place_in_files(tmp_path):
    (tmp_path / "sheet.toml").write_text(SHEET)
    sheet = solve_file(tmp_path / "sheet.toml", check=False)
    assert sheet.passed
    assert len(sheet.results) == 7
    assert str(sheet.results[0].derivation.value).startswith("Normal(0, ")
