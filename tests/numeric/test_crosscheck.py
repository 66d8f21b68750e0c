"""A quick sample of the random problems on which the engine and the checker must agree."""

import pytest

from benchmarks.crosscheck import judge, problem


@pytest.mark.parametrize("number", range(30))
def test_the_checker_finds_no_wrong_answer(number):
    outcome = judge(number)
    assert outcome.kind not in ("doubted", "wrong", "crashed"), outcome.detail


@pytest.mark.parametrize(
    "number",
    [
        pytest.param(847, id="a quantile near the end of erfinv's range"),
        pytest.param(1289, id="a posterior cut down to a far tail"),
        pytest.param(1369, id="a jump beside the end of a panel"),
        pytest.param(1588, id="an order statistic at a binomial's greatest value"),
    ],
)
def test_a_delicate_answer_is_confirmed(number):
    outcome = judge(number)
    assert outcome.kind == "confirmed", outcome.detail


def test_an_empty_inner_sum_does_not_make_a_range_undefined():
    assert judge(839, timeout=3).kind in ("confirmed", "declined", "timed out")


def test_a_problem_depends_on_its_number_alone():
    assert str(problem(7)) == str(problem(7)) != str(problem(8))
