import pickle
import random
from fractions import Fraction

import pytest
from scipy.optimize import linprog
from sympy import Rational

from symrisk import Binomial, FiniteProblem, ModelError, Poisson

LOSSES = {"oil": {"drill": 0, "sell": 10, "share": 5}, "dry": {"drill": 12, "sell": 1, "share": 6}}
DRILLING = FiniteProblem(LOSSES, {"oil": {0: 0.3, 1: 0.7}, "dry": {0: 0.6, 1: 0.4}})


def test_a_risk_is_the_loss_averaged_over_outcomes():
    risks = DRILLING.risk_vectors().value
    (found,) = (vector for rule, vector in risks.items() if rule == {0: "sell", 1: "drill"})

    assert (len(risks), found) == (9, (3, Rational(27, 5)))


def test_the_minimax_rule_randomises_between_two_rules():
    result = DRILLING.minimax_rule()

    assert (result.risk, result.prior) == (Rational(261, 59), {"oil": Rational(24, 59), "dry": Rational(35, 59)})
    assert result.non_randomised == ({0: "sell", 1: "drill"},)
    assert result.check().passed
    assert result.check(claim={result.non_randomised[0]: 1}).passed is False
    assert pickle.loads(pickle.dumps(result)).latex() == result.latex()


def test_a_rule_that_only_a_mixture_beats_is_inadmissible():
    result = FiniteProblem([[0, 4, 3], [4, 0, 3]]).admissible_rules()
    ((beaten, mixture),) = result.dominated_by.items()

    assert ([rule["always"] for rule in result.value], beaten["always"], len(mixture)) == (["a1", "a2"], "a3", 2)


def test_every_tied_bayes_rule_is_listed():
    coins = FiniteProblem([[0, 1], [1, 0]], [Binomial(2, Rational(1, 4)), Binomial(2, Rational(3, 4))])
    result = coins.bayes_rules([0.5, 0.5])

    assert (len(result.value), result.risk) == (2, Rational(1, 4))
    assert result.check(claim=result.value[:1]).passed is False


@pytest.mark.parametrize("seed", range(12))
def test_random_problems_agree_with_floating_point_linear_programming(seed):
    draw = random.Random(seed)
    states, actions, outcomes = (draw.randint(1, 4), draw.randint(1, 3), draw.randint(1, 3))
    weights = [[draw.randint(1, 4) for _ in range(outcomes)] for _ in range(states)]
    losses = [[draw.randint(-2, 6) for _ in range(actions)] for _ in range(states)]
    problem = FiniteProblem(losses, [[Fraction(weight, sum(row)) for weight in row] for row in weights])
    risks = list(problem.risk_vectors().value.values())
    bounds = [[*(float(vector[state]) for vector in risks), -1] for state in range(states)]
    ranges = [*[(0, None)] * len(risks), (None, None)]
    best = linprog([0] * len(risks) + [1], bounds, [0] * states, [[1] * len(risks) + [0]], [1], ranges)

    assert float(problem.minimax_rule().risk) == pytest.approx(best.fun, abs=1e-8)
    answers = [problem.risk_vectors(), problem.minimax_rule(), problem.admissible_rules()]
    assert all(answer.check().passed for answer in [*answers, problem.bayes_rules([Fraction(1, states)] * states)])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: FiniteProblem(LOSSES, {"oil": [0.5, 0.4], "dry": [0.5, 0.5]}), "sum 1"),
        (lambda: FiniteProblem(LOSSES, {"oil": [1]}), "one row for each"),
        (lambda: FiniteProblem([[0, 1], [1]]), "same actions"),
        (lambda: FiniteProblem([[0, 1]], [Poisson(1)]), "finitely many"),
        (lambda: FiniteProblem([["0", 1]]), "text"),
        (lambda: FiniteProblem([[0, 1]], [Binomial(20, 0.5)]).risk_vectors(), "Pool"),
        (lambda: DRILLING.bayes_rules({"oil": 1}), "each of the states"),
        (lambda: FiniteProblem([[0], [1], [2]]).plot_risk_set(), "two states"),
    ],
)
def test_bad_tables_name_their_fault(ask, message):
    with pytest.raises(ModelError, match=message):
        ask()
