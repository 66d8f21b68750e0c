"""A quick sample of the random problems on which the engine and the checker must agree."""

import pytest

from benchmarks.crosscheck import judge, problem


@pytest.mark.parametrize("number", range(30))
def test_the_checker_finds_no_wrong_answer(number):
    outcome = judge(number)
    assert outcome.kind not in ("wrong", "crashed"), outcome.detail


def test_a_problem_depends_on_its_number_alone():
    assert str(problem(7)) == str(problem(7)) != str(problem(8))
