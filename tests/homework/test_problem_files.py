import json
import re
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
import sympy as sp
from sympy import Rational

import symrisk as sr
from symrisk import ModelError, solve_file
from symrisk.homework.files import problem_file
from symrisk.homework.files.questions import read_question, usage_of
from symrisk.homework.files.reading import read_setting
from symrisk.homework.invocation import is_plot, is_prediction, questions

n, m, p, mu, sigma, theta, lam, a, b, beta, N = sp.symbols("n m p mu sigma theta lambda a b beta N")
COINS = {"model": "X1..Xn ~ Ber(p)", "estimators": {"T": "Xbar"}, "ask": ["mse(T)"]}


def toml(**keys):
    def written(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{written(key)} = {written(item)}" for key, item in value.items()) + "}"
        return json.dumps(value, ensure_ascii=False)

    return "[[problem]]\n" + "".join(f"{key} = {written(value)}\n" for key, value in keys.items())


@pytest.fixture
def solve(tmp_path):
    def solve(text=None, *, executor=None, **keys):
        content = toml(**COINS | keys) if text is None else text
        (tmp_path / "hw.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return solve_file(tmp_path / "hw.toml", check=False, executor=executor)

    return solve


def values(sheet):
    assert [result.message for result in sheet.results if result.message] == []
    return [result.derivation.value for result in sheet.results]


def setting_of(**keys):
    return read_setting(problem_file.ProblemText("here", **keys), timeout=20)


@pytest.mark.parametrize(
    ("model", "size"),
    [
        ("X1..Xn ~ Ber(p)", n),
        ("X_1, ..., X_n iid ~ Bernoulli(p)", n),
        ("X₁, X₂, …, Xₙ | p ∼ i.i.d. bernoulli(p)", n),
        (r"X_1, \dots, X_{2m+1} \sim \mathrm{Ber}(p)", 2 * m + 1),
        ("X[1]..X[N] ~ Ber(p)", N),
        ("X1..X(2m) ~ Ber(p)", 2 * m),
        ("X1..X10 ~ Ber(p)", 10),
        ("X1, X2, X3 ~ Ber(p)", 3),
        ("X_1, ..., X_25 ~ Ber(p)", 25),
        ("X₁, …, X₃₆ ~ Ber(p)", 36),
        (r"X_1, \dots, X_{100} \overset{iid}{\sim} Ber(p)", 100),
        ("X_1, ..., X_{n1} ~ Ber(p)", sp.Symbol("n1")),
        ("X1..Xn iid Ber(p)", n),
        ("X_i ~ Ber(p), i = 1, ..., 12", 12),
    ],
)
def test_the_spellings_of_a_sample(model, size):
    assert setting_of(model=(model,)).sources == [sr.Sample("X", sr.Bernoulli(p), size)]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, p * (1 - p) / n),
        ({"model": "X ~ Bin(N, p)", "estimators": {"T": "X/N"}}, p * (1 - p) / N),
        ({"model": "X1..Xn ~ Ber(π)"}, sp.Symbol("pi") * (1 - sp.Symbol("pi")) / n),
        ({"model": "X1..Xn ~ Pois(λ)", "target": "lam"}, lam / n),
        ({"model": "X ~ N(θ, 1)", "estimators": {"δ(X)": "X/2"}, "ask": "risk(δ(X))"}, (1 + theta**2) / 4),
        ({"estimators": {"T": 0.5}}, (p - Rational(1, 2)) ** 2),
        ({"estimators": {"mean": "mean(X)", "T": "1 - mean"}, "target": "1 - p"}, p * (1 - p) / n),
        ({"ask": "bias(T^2, p^2)"}, p * (1 - p) / n),
        ({"ask": "bias(T, target=1 - p)"}, 2 * p - 1),
        ({"ask": "E[sum(X)]"}, n * p),
        ({"ask": "P(X1 = 1)"}, p),
        ({"loss": "(a - p)^2/(p(1 - p))", "ask": "risk(T)", "assume": "0 < p < 1"}, 1 / n),
        ({"loss": "absolute", "ask": "risk(T, loss=squared)"}, p * (1 - p) / n),
        ({"prior": "Beta(2, 2)", "ask": "bayes_risk(T)"}, 1 / (5 * n)),
        ({"prior": "Beta(2, 2)", "ask": "bayes_risk(T, prior=p ~ U(0, 1))"}, 1 / (6 * n)),
        ({"ask": "max_risk(T, over=[0, 1/4])"}, 3 / (16 * n)),
        ({"prior": "p ~ U(0, 1)", "ask": "bias(2 posterior_mean(), 2p)"}, 2 * (1 - 2 * p) / (n + 2)),
        (
            {"model": ["X1..Xn ~ N(mu, 1)", "Y1..Ym ~ N(0, sigma^2)"], "ask": "Var(Xbar - Ybar)"},
            1 / n + sigma**2 / m,
        ),
        (
            {"model": "X ~ N(0, σ²)", "prior": "σ² ~ InvGamma(3, scale=b)", "estimators": {"T": "X^2"}}
            | {"ask": "bayes_risk(T)"},
            b**2,
        ),
        ({"model": "Y1..Yn ~ N(a + bx_i, 1)", "estimators": {}, "ask": "E(Y1 - b x_1)"}, a),
        (
            {"model": ["X ~ U(0, 1)", "Y | X ~ N(a + bX, 1)"], "estimators": {}, "ask": "generalization_error(a)"},
            1 + b**2 / 3,
        ),
        ({"model": "X ~ χ²_12, Y ~ t_10", "estimators": {}, "ask": "Var(X + Y)"}, Rational(101, 4)),
        ({"loss": "L(p, d) = 2(d - p)^2", "ask": "risk(T)"}, 2 * p * (1 - p) / n),
        ({"model": "X ~ N(mu, 1)", "prior": "mu ~ N(0, 1)", "estimators": {}, "ask": "Var(mu | X)"}, Rational(1, 2)),
        ({"target": "Var(X1)", "ask": "bias(T)"}, p**2),
        ({"model": "X, Y ~ Exp(1)", "estimators": {}, "ask": "cov(X + Y, X)"}, 1),
        ({"model": "Y1..Yn ~ N(β x_i, 1)", "estimators": {"T": "sum(x Y)/sum(x^2)"}, "ask": "E(T)"}, beta),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_question_takes_what_the_problem_gives_unless_it_says_otherwise(solve, keys, expected):
    (value,) = values(solve(**keys))
    assert sp.cancel(value - expected) == 0


NORMAL = {"model": "X1..X4 ~ N(mu, 1)"}
HALF = Rational(1, 2)


@pytest.mark.parametrize(
    ("keys", "question", "expected"),
    [
        ({}, "power_function(sum(X) = n)", p**n),
        (NORMAL, "size_of_test(Xbar > 0, mu <= 0)", HALF),
        ({"model": "X ~ U(0, theta)"}, "size_of_test(X > 1, null=theta = 2)", HALF),
        ({"assume": "p < 1/2"}, "zero_one_risk(X1 = 1, p <= 1/2)", p),
        (NORMAL, "neyman_pearson(mu = 0, mu = 1, alpha=1/2)", "Xbar > 0"),
        ({"model": "X ~ U(0, theta)"}, "coverage([X, 2X])", HALF),
        (NORMAL, "expected_length(Xbar ± 3)", 6),
        (NORMAL, "size_of_test(Xbar > 1, H0: mu <= 1)", HALF),
        ({"model": "X ~ U(0, theta)"}, "expected_length((X, 2X))", theta / 2),
        (NORMAL, "loss_bound(T, 5%, method=markov)", 5),
        ({"model": "X1..Xn ~ N(mu, 1)"}, "sample_size(T, 1/10, 0.05, method=Markov)", 200),
        ({}, "efficiency(T, asymptotic=true)", 1),
        ({}, "is_consistent(T, order=2)", "yes"),
        ({}, "leading_term(bias(T^2, p^2))", p * (1 - p) / n),
        ({}, "mle_asymptotic_variance()", p * (1 - p)),
        ({}, "umvue(p^2)", "sum(X)(sum(X) - 1)/(n(n - 1))"),
        ({}, "rao_blackwell(X[1])", "Xbar"),
        ({}, "limit_distribution(√n (T - p))", "N(0, var=p(1-p))"),
        (NORMAL | {"prior": "mu ~ Improper(1, mu, (-oo, oo))"}, "posterior_probability(mu > Xbar)", HALF),
        ({"model": "X ~ Ber(p)", "prior": "U(0, 1)"}, "predictive()", "Ber((X + 1)/3)"),
        ({"model": "X ~ U(0, θ)", "prior": "Improper(1/θ, θ, (0, oo))"}, "credible_interval(1/2)", "[4X/3, 4X]"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_questions_with_arguments_of_their_own(solve, keys, question, expected):
    (result,) = solve(
        **{"estimators": {"T": "Xbar"} if ".." in (COINS | keys)["model"] else {}} | keys, ask=question
    ).results
    assert result.message is None
    assert result.derivation.equals(expected)


@pytest.mark.parametrize(
    ("question", "heading"),
    [
        ("plot_risk(T, Xbar/2, n=[4, 9], sigma=2, over=[-1, 1])", "risks of $T$ and Xbar/2"),
        ("plot_loss(T, 0.1, n=5, mu=0, σ=1)", "loss of $T$"),
    ],
)
def test_plots_take_values_for_symbols(solve, question, heading):
    sheet = solve(model="X1..Xn ~ N(mu, sigma^2)", target="mu", ask=question)
    assert sheet.results[0].message is None
    assert sheet.results[0].picture.png.startswith(b"\x89PNG")
    assert heading in sheet.markdown()
    assert "be independent" in sheet.markdown()


def test_an_estimator_that_equals_a_later_answer_is_still_introduced(solve):
    opening = solve(estimators={"T": "Xbar"}, ask=["mse(T)", "mle()"]).markdown(questions_only=True).split("(a)")[0]
    assert r"T = \bar{X}" in opening


def test_an_estimator_passes_its_conditions_on(solve):
    keys = {"model": "X1..Xn ~ Exp(rate=1)", "estimators": {"T": "2 expectation(1/Xbar) Xbar"}, "ask": "E(T)"}
    (result,) = solve(**keys).results
    assert result.derivation.conditions.subs(n, 1) is sp.false


#: What a file must say to each question that the problem cannot supply.
ARGUMENTS = {"T": "T", "T1": "T", "T2": "X[1]", "U": "X[1]", "event": "T > 1/2", "action": "1/2", "c": "c"}


@pytest.mark.parametrize("name", [name for name in questions() if not is_plot(name)])
def test_every_question_can_be_asked_with_what_its_usage_names(name):
    setting = setting_of(model=("X1..Xn ~ Ber(p)",), prior=("p ~ U(0, 1)",), estimators={"T": "c Xbar"})
    if is_prediction(name):
        setting = setting_of(model=("X ~ N(0, 1)", "Y ~ N(X, 1)"))
    required = [word for word in re.findall(r"\w+=?", usage_of(name))[1:] if not word.endswith("=")]
    text = (
        f"{name}({', '.join((ARGUMENTS | {'form': 'c X', 'coefficients': 'c'}).get(word, '1/2') for word in required)})"
    )
    call = read_question(setting.parse(text, as_call=True))
    assert call.function == name
    assert None not in call.arguments


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace('= "', '= "  ').replace("(", " ( "),
        lambda text: text.replace("model", "Model").replace("mse", "MSE").replace("Ber", "BER"),
        lambda text: text.replace("[[problem]]", "[Problem]"),
        lambda text: text.replace("Xbar", "“Xbar”"),
    ],
)
def test_files_as_people_save_them_give_the_same_result(solve, change):
    assert values(solve(change(toml(**COINS)))) == [p * (1 - p) / n]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", r"\[\[problem\]\]"),
        ('model = "X ~ N(0, 1)"', r"belongs below"),
        ("[[problems]]", "Did you mean problem"),
        ("[[problem]]\nmodel = “X ~ N(0, 1)”", r"line 2.*straight quotes"),
        (toml(**COINS).encode("utf-16"), "not UTF-8"),
        (toml(**COINS) + 'statement = "$\\sigma$"', "single quotes"),
        (toml(**COINS) + 'statement = "$\\frac{1}{\\theta}$"', r"start of \\frac"),
        (toml(**COINS) + 'traget = "p"', "problem 1: There is no key traget here. Did you mean target"),
        (toml(model="X ~ N(0, 1)") + '[problem.estimators]\nT = "X"\nask = ["E(T)"]', "Move it above"),
        (toml(model="X ~ N(0, 1)"), "asks nothing"),
        (toml(ask="E(X)"), "no model"),
        (toml(**COINS | {"estimators": ["Xbar"]}), "A table is needed"),
        (toml(**COINS | {"ask": [["mse(T)"]]}), "Text in quotes"),
        (toml(**COINS | {"ask": ["mse(T)"] * 2001}), "at most 2000"),
        ("#" * 1_000_001, "at most 1,000,000"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_file_that_cannot_be_read_says_why(solve, text, words):
    with pytest.raises(ModelError, match=rf"(?s)hw\.toml.*{words}"):
        solve(text)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (
            {"title": "Coins", "model": "X1..Xn ~ Bernouli(p)"},
            r"1 \(Coins\), model, column 10: .*Did you mean Bernoulli",
        ),
        ({"model": "Ber(p)"}, "no name"),
        ({"model": "X1..Yn ~ Ber(p)"}, "like the first"),
        ({"model": "X1..X0 ~ Ber(p)"}, "positive integer"),
        ({"model": "X ~ Ber(p), p > 0"}, "goes in assume"),
        ({"model": ["X ~ Ber(p)", "X ~ Ber(q)"]}, "used twice"),
        ({"target": "P"}, "none of the model's parameters. Did you mean p"),
        ({"prior": "q ~ U(0, 1)"}, "prior, column 1: q is not defined"),
        ({"estimators": {"T": "sum(X)/2n"}}, r"estimator T, column 1: .*two ways"),
        ({"estimators": {"T": "U", "U": "Xbar"}}, "not defined yet"),
        ({"estimators": {"T": "S^2"}}, r"Did you mean var\(X\)"),
        ({"estimators": {"T": "x/n"}}, "Did you mean X"),
        ({"estimators": {"p": "Xbar"}}, "already used"),
        ({"estimators": {"my T": "Xbar"}}, "Choose a name"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_error_in_the_setting_names_the_file_the_problem_and_the_place(solve, keys, words):
    with pytest.raises(ModelError, match=rf"hw\.toml, problem .*{words}"):
        solve(**keys)


def test_a_constant_that_looks_like_another_name_gets_a_warning(solve):
    with pytest.warns(sr.SymriskWarning, match="N is read as a new constant, not as n"):
        solve(estimators={"T": "sum(X)/N"})


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("mes(T)", "Did you mean mse"),
        ("mse(T2)", "no estimator T2. Did you mean T"),
        ("mse()", "needs an estimator"),
        ("mse(T, p, 1)", "takes no argument here"),
        ("risk(T, los=absolute)", "Did you mean loss"),
        ("posterior()", "Add prior"),
        ("mse(T, form=factord)", "Did you mean factored"),
        ("variance(T, form=weighted)", "no form"),
        ("mse(T) + 1", "A question such as"),
    ],
)
def test_one_failed_question_does_not_stop_the_others(solve, question, words):
    sheet = solve(ask=[question, "mse(T)"])
    failed, answered = sheet.results
    assert words in failed.error
    assert f"hw.toml, problem 1, question {question}" in failed.message
    assert answered.derivation.value == p * (1 - p) / n
    assert not sheet.passed
    assert "This question was not answered." in sheet.latex()


def test_the_information_about_a_variance_is_not_given_as_that_about_its_root(solve):
    asked = ["fisher_information()", "fisher_information(sigma^2)", "fisher_information(sigma)"]
    *refused, answered = solve(model="X1..Xn ~ N(0, sigma^2)", target="sigma^2", ask=asked).results
    assert all("var=sigma2" in result.error for result in refused)
    assert answered.derivation.value == 2 * n / sigma**2


def test_an_estimator_that_does_not_exist_fails_only_its_own_questions(solve):
    estimators = {"T": "X + expectation(X)", "U": "1"}
    failed, answered = solve(model="X ~ Cauchy(theta, 1)", estimators=estimators, ask=["mse(T)", "bias(U)"]).results
    assert "The estimator T was not found" in failed.error
    assert answered.derivation.value == 1 - theta


def test_a_fault_in_a_rule_costs_one_question(solve, monkeypatch):
    monkeypatch.setattr(sr, "bias", lambda *arguments, **options: [][0])
    *failed, answered = solve(estimators={"T": "Xbar", "U": "bias(T)"}, ask=["bias(T)", "mse(U)", "mse(T)"]).results
    assert all("a fault of its own" in result.error for result in failed)
    assert answered.passed


def test_answers_find_their_questions_however_they_are_typed(solve):
    sheet = solve(ask=["mse(T)", "bias(T)"], answers={"MSE( T )": "p/n", "bias(T)": 0, "variance(T)": "p(1-p"})
    wrong, right, unreadable = sheet.results
    assert (wrong.mark.correct, right.mark.correct, unreadable.mark) == (False, True, None)
    assert "answer to variance(T), column 2" in unreadable.message
    assert [result.passed for result in sheet.results] == [False, True, False]


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_any_executor_gives_the_same_document(solve, pool):
    keys = {"prior": "p ~ Beta(a, b)", "estimators": {"T": "posterior_mean()"}, "answers": {"bias(T)": "0"}}
    keys["ask"] = ["bias(T)", "mes(T)", "mse(T)"]
    with pool(2) as executor:
        assert solve(executor=executor, **keys).latex() == solve(**keys).latex()


def test_progress_counts_the_questions(tmp_path):
    (tmp_path / "hw.toml").write_text(toml(**COINS) * 2)
    seen = []
    solve_file(tmp_path / "hw.toml", check=False, progress=lambda *counts: seen.append(counts))
    assert seen == [(0, 2), (1, 2), (2, 2)]


PAIR = 'model = ["X ~ Uniform(0, 1)", "Y | X ~ N(a + b X^2, sigma^2)"]\n'


def sheet_of(tmp_path, text):
    (tmp_path / "hw.toml").write_text(f"[[problem]]\n{text}", encoding="utf-8")
    return solve_file(tmp_path / "hw.toml", check=False)


def test_a_file_asks_questions_of_prediction(tmp_path):
    answers = {
        "optimal_predictor()": "a + b X^2",
        "optimal_predictor(Y, loss=absolute)": "a + b X^2",
        "optimal_predictor(form=c0 + c1 X, coefficients=[c0, c1])": "a - b/6 + b X",
        "generalization_error(a)": "sigma^2 + b^2/5",
        "learning_error(c, c, 10)": "(sigma^2 + 4b^2/45)(1 + 1/10)",
        "empirical_risk_minimizer(c X, c, {X: [1, 2], Y: [3, 1]})": "X",
    }
    sheet = sheet_of(tmp_path, PAIR + "[problem.answers]\n" + "".join(f'"{q}" = "{a}"\n' for q, a in answers.items()))
    assert [result.error or result.mark.correct for result in sheet.results] == [True] * len(answers)
    assert "optimal_predictor(Y, {X: Uniform(0, 1)" in sheet.document().problems[0].parts[0].blocks[0].code


def test_dependent_data_are_not_taken_for_independent(tmp_path):
    (result,) = sheet_of(tmp_path, PAIR + 'ask = "Cov(X, Y)"').results
    assert "depends on other data" in result.error


def test_a_question_may_be_named_in_words(tmp_path):
    text = 'model = "X ~ Pois(m)"\nask = ["Fisher information", "Cramér–Rao(2m)"]\nanswers."cramer rao(2m)" = "4m"'
    information, bound = sheet_of(tmp_path, text).results
    assert information.derivation.equals("1/m") and bound.mark.correct


def test_a_list_that_uses_a_derived_estimator_is_written_as_code(tmp_path):
    text = 'model = "X ~ N(m, 1)"\nestimators = { T = "mle()" }\nask = "coverage([T - 1, T + 1])"'
    assert sheet_of(tmp_path, text).document().problems[0].parts[0].blocks[0].code == "coverage([X - 1, X + 1], m)"


@pytest.mark.parametrize("rule", ["I(sum(X > 1) > 3)", "if(sum(X > 1) > 3, 1, 0)", "(sum(X > 1) > 3)^2"])
def test_a_rule_may_branch_on_a_count(tmp_path, rule):
    (result,) = sheet_of(tmp_path, f'model = "X1..X4 ~ U(0, 3)"\nask = "E({rule})"').results
    assert result.derivation.equals("(2/3)^4")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"model": "log X ~ N(mu, 1)"}, "Only names"),
        ({"model": "X1..Xn, Y ~ Ber(p)"}, "statement of its own"),
        ({"model": "X1, X3, ..., Xn ~ Ber(p)"}, "for a sample"),
        ({"model": "X1..Xn ~ U{1, N}"}, "DiscreteUniform"),
        ({"model": "X1..Xn ~ LogNormal(mean=m, var=1)"}, "logarithm"),
        ({"model": "X1..Xn ~ N(0, sigma^2)", "target": "sigma^2", "prior": "InvGamma(3, scale=2)"}, "on a variance"),
        ({"estimators": {"T": "Xbar/\nu"}}, "control character"),
    ],
)
def test_a_setting_is_never_read_as_another(solve, keys, words):
    with pytest.raises(ModelError, match=words):
        solve(**keys)


def test_a_question_is_never_read_as_another(solve):
    asked = ["P((X > 2) | (X > 1))", "max_risk(X, over=1/lam in [1, 4])", "E((X - E(X))^2)", "P(X > E[X])"]
    given, ranged, *nested = solve(model="X ~ Exp(rate=lam)", estimators={}, ask=asked).results
    assert "given" in given.error and "range of lam" in ranged.error
    assert [one.derivation.value for one in nested] == [sp.Symbol("lam") ** -2, sp.exp(-1)]


def test_a_slope_is_not_swallowed_by_its_covariate():
    (line,) = setting_of(model=(r"Y1..Yn ~ N(\beta_0 + \beta_1x_i, 1)",)).sources
    assert line.family_of(2).mu == sp.Symbol("beta_0") + sp.Symbol("beta_1") * sp.IndexedBase("x")[2]


def test_a_part_says_where_it_departs_from_the_setting(solve, tmp_path):
    asked = ["mse(S, assume=sigma > 7)", "mse(S, target=mu^3)", "mle(X, sigma^2)", "E(var(X))"]
    model = ["X1..Xn ~ N(mu, sigma^2)", "Y ~ N(mu, 1)"]
    solve(model=model, target="mu", estimators={"S": "Xbar + 1"}, ask=asked).save(tmp_path / "hw.md")
    opening, narrowed, cubed, partial, _ = (tmp_path / "hw.md").read_text().split("###")
    assert r"\sigma > 0" in opening and "7" not in opening and "7$" in narrowed
    assert r"we estimate $\mu^{3}$" in cubed
    assert "only the data $X$" in partial and r"$\mu$ as known" in partial
    assert "S^{2}" not in opening


def test_an_undefined_spread_is_no_constant(solve):
    (result,) = solve(model="X1..Xn ~ N(mu, 1)", ask="P(Xbar/S > 1)").results
    assert "std(X)" in result.error
