import pytest
import sympy
from sympy import Rational, oo
from sympy.core.relational import Relational

import symrisk
from symrisk.model.atoms import Datum
from symrisk.numeric.verdict import LOOKS_FINITE
from tests.numeric.no_rules import RULES, switched_off
from tests.problems.cases import EVERY_PROBLEM, EXAM, REFUSED, SOLVED, each, exact, fresh


def assert_same(found, expected):
    if isinstance(expected, sympy.MatrixBase):
        assert found.shape == expected.shape
        for pair in zip(sympy.Matrix(found), expected, strict=True):
            assert_same(*pair)
    elif not isinstance(expected, sympy.Expr) or expected.is_infinite:
        assert found == expected or sympy.simplify(found) == expected
    else:
        found, expected = sympy.N(found, 30), sympy.N(expected, 30)
        assert abs(found - expected) <= 1e-12 * abs(expected) + 1e-24


@each(SOLVED)
def test_the_answer_is_the_textbooks(case):
    result = case.result
    assert not sympy.sympify(result.value).has(sympy.Integral, sympy.Limit, sympy.Derivative, sympy.Float)
    for point in case.fields["at"]:
        found = result.evaluate(case.values(point))
        if variable := case.fields.get("density_at"):
            found = found.density(exact(point[variable]))
        assert_same(found, case.answer(point))
    for point in case.fields.get("invalid_at", []):
        values = case.values(point)
        assert symrisk.evaluate(result.conditions, values) is sympy.false or result.evaluate(values) in (oo, -oo)


@each(REFUSED)
def test_what_has_no_answer_is_refused(case):
    with pytest.raises(getattr(symrisk, case.fields["raises"])):
        case.run()


def with_one_draw_fewer(value, size):
    """The formula with n − 1 for n, and its statistics as they were."""
    kept = {part: part for part in value.atoms(Datum, sympy.IndexedBase, sympy.Sum, sympy.Product)}
    return value.xreplace(kept | {size: size - 1})


def quick(cases):
    return [case for case in cases if EVERY_PROBLEM or not case.fields.get("slow_check")]


def is_proved_only(case):
    """A divergence is proved, not computed."""
    return case.result.value in (oo, -oo) or case.fields.get("beyond_the_checker")


@each(quick(SOLVED))
def test_the_check_alone_accepts_the_answer(case):
    result = case.result
    with switched_off(*RULES):
        report = result.check(timeout=120)
    if is_proved_only(case):
        assert report.passed is not False
        assert report.note != LOOKS_FINITE or result._problem.is_vector  # whose rules do not close in on a pole
    else:
        assert report.passed is True


@each(EXAM + quick(fresh(one_in=4)))
def test_the_check_alone_accepts_no_answer_that_is_a_little_off(case):
    result, value, size = case.result, case.result.value, case.names.get("n")
    slips = []
    if isinstance(value, sympy.Expr) and not value.is_Matrix and not value.has(oo, -oo):
        slips.append(value * Rational(101, 100))
    # A slip in a threshold or in one branch is the hardest to see.
    if isinstance(value, sympy.Basic) and value.has(Relational) and isinstance(size, sympy.Symbol):
        slips.append(with_one_draw_fewer(value, size))
    with switched_off(*RULES):
        assert not any(result.check(claim=slip).passed for slip in slips if slip != value)
