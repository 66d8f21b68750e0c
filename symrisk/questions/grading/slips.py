"""The usual slips. Each turns the right answer into what a student who made it would have written."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from sympy import Add, Basic, Expr, Float, Not, Symbol, preorder_traversal, sqrt
from sympy.core.relational import Relational
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean

from symrisk.errors import ModelError, Undecided
from symrisk.model.atoms import substitute
from symrisk.model.families import Family
from symrisk.model.families.conventions import Conventional, WithRate, WithSpread
from symrisk.model.problem import Problem
from symrisk.questions.grading.equality import Difference, Space
from symrisk.steps import Bias, Step, Variance

Slip = tuple[Any, str]

_OTHER_CONVENTION = {"rate": "scale", "scale": "rate", "sd": "var", "var": "sd"}
_RATE = "It takes a rate for a scale, or a scale for a rate."
_SPREAD = "It takes a standard deviation for a variance, or a variance for a standard deviation."
_ROUNDED = "It is close: give the exact value, not a rounded one."
_MOST_PLACES = 12


def slip_in(given: Any, expected: Any, problem: Problem, answer: Step, space: Space) -> str | None:
    """What probably went wrong, as a sentence."""
    if isinstance(expected, Family):
        slips = _in_law(expected, problem)
    elif isinstance(expected, Expr) and not expected.is_Matrix:
        slips = _in_formula(expected, problem, answer)
    else:
        return _in_condition(given, expected, space) if isinstance(expected, Boolean) else None
    named = next((words for slipped, words in slips if slipped != expected and space.seems_equal(slipped, given)), None)
    return named or _rounding(given, expected)


def _in_formula(value: Expr, problem: Problem, answer: Step) -> Iterator[Slip]:
    yield from _in_decomposition(problem, answer)
    yield -value, "The sign is wrong."
    yield from _in_sizes(value, problem)
    yield from _in_conventions(value, problem)
    if problem.question in ("variance", "posterior_variance", "mse"):
        yield sqrt(value), "That is the square root of the answer."
    yield from _in_signs(value)


def _in_decomposition(problem: Problem, answer: Step) -> Iterator[Slip]:
    of_estimator = {
        type(step.subject): step.value
        for step in answer.walk()
        if isinstance(step.subject, Bias | Variance) and step.subject.args[:1] == problem.subjects
    }
    if problem.question in ("mse", "risk") and len(of_estimator) == 2 and not problem.is_vector:
        variance, bias = of_estimator[Variance], of_estimator[Bias]
        yield variance, "That is the variance alone: add the squared bias."
        yield bias**2, "That is the squared bias alone: add the variance."
        yield variance + bias, "The bias must be squared before it is added to the variance."
        yield variance - bias**2, "A sign is wrong: the squared bias is added to the variance."
    if problem.question == "bias":
        yield answer.value + problem.target, "That is the estimator's mean: subtract the target."


def _in_sizes(value: Expr, problem: Problem) -> Iterator[Slip]:
    sizes = [size for source in problem.sources for size in (source.size, *source.family.sizes) if size != 1]
    for n in dict.fromkeys(sizes):
        confused = f"It has {n} where {n - 1} belongs, or {n - 1} where {n} belongs."
        if isinstance(n, Symbol):
            yield from ((substitute(value, {n: n + step}), confused) for step in (1, -1))
            for old, new in ((n - 1, n), (1 - n, -n), (n, n - 1)):
                yield from ((changed, confused) for changed in islice(_each_replaced(value, old, new), _MOST_PLACES))
        yield from ((value * (n / (n - 1)) ** power, confused) for power in (1, -1, 2, -2))
        yield value * n, f"It is {n} times too large. Is a division by the sample size missing?"
        yield value / n, f"It is {n} times too small. Is a factor of the sample size missing?"


def _in_conventions(value: Expr, problem: Problem) -> Iterator[Slip]:
    for family in (*(source.family for source in problem.sources), *problem.prior.values()):
        if isinstance(family, WithRate | WithSpread) and len(symbols := family.args[-2].free_symbols) == 1:
            (symbol,) = symbols
            if isinstance(family, WithRate):
                yield substitute(value, {symbol: 1 / symbol}), _RATE
            else:
                yield from ((substitute(value, {symbol: other}), _SPREAD) for other in (sqrt(symbol), symbol**2))


def _in_signs(value: Expr) -> Iterator[Slip]:
    sums = [part for part in preorder_traversal(value) if isinstance(part, Add)]
    for total in sums[:_MOST_PLACES]:
        for term in total.args:
            yield from ((changed, "A sign is wrong.") for changed in _each_replaced(value, total, total - 2 * term))


def _in_law(law: Family, problem: Problem) -> Iterator[Slip]:
    changes: list[tuple[list[Basic], str]] = []
    if isinstance(law, Conventional):
        swapped = [*law.args[:-1], Str(_OTHER_CONVENTION[law.convention])]
        changes.append((swapped, _RATE if isinstance(law, WithRate) else _SPREAD))
    for place, parameter in enumerate(law.args):
        if isinstance(parameter, Expr) and not parameter.is_Matrix:
            slips = (*_in_sizes(parameter, problem), *_in_conventions(parameter, problem), *_in_signs(parameter))
            changes += [([*law.args[:place], slipped, *law.args[place + 1 :]], words) for slipped, words in slips]
    for arguments, words in changes:
        try:
            yield law.func(*arguments), words
        except ModelError:
            continue


def _in_condition(given: Boolean, expected: Boolean, space: Space) -> str | None:
    if not expected.has(Relational):
        return None
    ends = {
        relation: relation.weak if relation == relation.strict else relation.strict for relation in _inequalities(given)
    }
    try:
        if space.difference(expected, given.xreplace(ends)) is None:
            return "It differs only at the boundary: check < against ≤."
        if any(space.difference(Not(expected), one) is None for one in (given, given.xreplace(ends))):
            return "The inequality points the wrong way."
    except Undecided:
        pass
    return None


def _inequalities(condition: Boolean) -> list[Relational]:
    return [relation for relation in condition.atoms(Relational) if relation.rel_op not in ("==", "!=")]


def _rounding(given: Any, expected: Any) -> str | None:
    if isinstance(expected, Expr) and (ratio := given / expected).is_number and ratio.is_finite:
        return _ROUNDED if abs(ratio.evalf() - 1) < Float("0.01") else None
    return None


def rounding_in(difference: Difference, given: Any, expected: Any, space: Space) -> str | None:
    """For an answer with a decimal inside it, such as the 1.96 of an interval or the end of a range."""
    if isinstance(expected, Boolean):
        return _ROUNDED if space.seems_equal(expected, given) else None
    if difference.of or not isinstance(difference.given, Expr):
        return None
    return _rounding(difference.given, difference.expected)


def _each_replaced(expr: Basic, old: Basic, new: Basic) -> Iterator[Basic]:
    """``expr`` with one occurrence of ``old`` replaced, for each occurrence in turn."""
    if expr == old:
        yield new
    elif expr.is_Add or expr.is_Mul or expr.is_Pow or (expr.is_Function and not expr.is_Piecewise):
        for place, argument in enumerate(expr.args):
            for changed in _each_replaced(argument, old, new):
                yield expr.func(*expr.args[:place], changed, *expr.args[place + 1 :])
