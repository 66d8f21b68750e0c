"""Answers a question with huge numbers for symbols first: (2/3)ⁿ at n = 10⁹ cannot be written out exactly."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from sympy import Basic, Eq, Expr, Integer, Rational, S, Symbol, floor, sign
from sympy.logic.boolalg import Boolean

from symrisk.algebra.deadline import DeadlinePassed, check_deadline, seconds_left, time_limit
from symrisk.algebra.long_numbers import (
    TooLong,
    is_large,
    is_too_long,
    may_grow_long,
    parts_of,
    short_numbers,
    unwatched,
)
from symrisk.errors import ModelError, NoClosedForm, Undecided
from symrisk.model.atoms import remodel
from symrisk.model.evaluation import evaluate
from symrisk.model.families import Poisson
from symrisk.model.problem import Problem, map_leaves
from symrisk.probability.context import Context
from symrisk.steps import Step, Text, say

#: A sample size, a number of trials or a shape above this is never tried as a number.
_HUGE = 100_000
_SIZEABLE = 100
_NEAR = 10
#: These let the size grow or choose it, so a fixed size must not become a symbol.
ABOUT_THE_SIZE = (
    "asymptotic_variance",
    "efficiency",
    "is_consistent",
    "leading_term",
    "limit_distribution",
    "mle_asymptotic_variance",
    "sample_size",
)
_TOO_LONG = "The exact working has numbers too long to write out. Use .numeric({...}), or ask with symbols for them."


def answered(rule: Callable[..., Step], context: Context) -> Step:
    """The rule's answer, with as few numbers turned into symbols as keeps the others short."""
    check_deadline()
    problem = context.problem
    sizes = _sizes(problem)
    if not sizes and not may_grow_long(stated(problem)):
        return rule(*problem.subjects, context)
    if sizes and max(sizes) <= _HUGE and (answer := _quickly(sizes - _fixed(problem), rule, context)):
        return answer
    for numbers in dict.fromkeys(_choices(problem, sizes)):
        with suppress(TooLong):
            return _with_symbols_for(numbers, rule, context) if numbers else _watched(rule, context)
    raise NoClosedForm(_TOO_LONG)


def _quickly(sizes: set[Rational], rule: Callable[..., Step], context: Context) -> Step | None:
    """Most rules are quick with a size of 1,000. Those that meet polynomials of that degree are with a symbol."""
    with suppress(TooLong):
        return _watched(rule, context, wary=bool(sizes))
    with suppress(TooLong, NoClosedForm, Undecided, DeadlinePassed), time_limit(seconds_left() / 3):
        return _with_symbols_for(sorted(sizes, reverse=True), rule, context) if sizes else None
    check_deadline()
    return None


def _fixed(problem: Problem) -> set[Rational]:
    return {source.size for source in problem.sources} if problem.question in ABOUT_THE_SIZE else set()


def stated(problem: Problem) -> tuple[Any, ...]:
    """All of a problem that the user's numbers can be in."""
    return problem.subjects, problem.sources, problem.target, problem.loss, problem.prior, problem.options


def _sizes(problem: Problem) -> set[Rational]:
    """The sample sizes, numbers of trials and shapes that may be the cause of a number that is too long."""
    laws = [*(source.family for source in problem.sources), *problem.prior.values()]
    sizes = [*(source.size for source in problem.sources), *(one for law in laws for one in (*law.sizes, *law.shapes))]
    numbers = {size for size in sizes if size.is_Rational and size > 1}
    # The total of n draws from Poisson(λ) or Gamma(α) has the parameter nλ or nα.
    each = (one for law in laws for one in (law.args if isinstance(law, Poisson) else (*law.sizes, *law.shapes)))
    largest = max((one for one in each if one.is_Rational), default=1)
    return {size for size in numbers if size > _SIZEABLE or size * largest > 10 * _SIZEABLE}


def _choices(problem: Problem, sizes: set[Rational]) -> Iterator[tuple[Rational, ...]]:
    """Ever more numbers to write as symbols."""
    large = {abs(part) for part in parts_of(stated(problem)) if part.is_Rational and is_large(part)}
    at_once = set() if problem.is_vector else {size for size in sizes if size > _HUGE}
    for numbers in (at_once, sizes, sizes | large):
        yield tuple(sorted(numbers - _fixed(problem), reverse=True))


def _watched(rule: Callable[..., Step], context: Context, *, wary: bool = False) -> Step:
    def printable(formula: Any) -> Any:
        if isinstance(formula, Basic) and is_too_long(formula):
            raise TooLong
        return formula

    problem = context.problem
    with short_numbers(watched=bool(_sizes(problem)) or may_grow_long(stated(problem)), wary=wary):
        answer = rule(*problem.subjects, context)
    answer.map(printable)
    return answer


def _with_symbols_for(numbers: Sequence[Rational], rule: Callable[..., Step], context: Context) -> Step:
    values: dict[Symbol, Rational] = {}
    drawn = {size for source in context.problem.sources for size in (source.size, *source.family.sizes)}
    for number in sorted(numbers, key=lambda number: number not in drawn):
        if not _written(number, values).free_symbols:
            names = "n m N" if number in drawn else "k m r" if number.is_Integer else "a b c"
            kind = {"integer": True} if number.is_Integer else {}
            values[context.fresh(names, *values, positive=True, **kind)] = number
    stated_numbers = (part for part in parts_of(stated(context.problem)) if part.is_Rational)
    symbols = {number: form for number in stated_numbers if (form := _written(number, values)).free_symbols}
    try:
        general = context.problem.map(lambda part: remodel(part, symbols))
    except ModelError:  # weights that add up to one only as numbers, say
        raise TooLong from None
    with unwatched():
        answer = _watched(rule, Context(general, context.domain.given(*_true_of(values), *general.space)))

    def at_values(value: Any) -> Any:
        return map_leaves(value, lambda part: evaluate(part, values))

    requires, finite_if = at_values(answer.all_requires), at_values(answer.all_finite_if)
    if S.false in (requires, finite_if):
        raise NoClosedForm(f"The answer was found only for {answer.conditions}. Use .numeric({{...}}).")
    return Step(
        None,
        at_values(answer.value),
        say("At ") + _listed(values) + say(" this is"),
        uses=(Step(None, S.true, say("Write ") + _listed(values) + say(".")), answer.without_conditions()),
        requires=requires,
        finite_if=finite_if,
        otherwise=map_leaves(answer.otherwise, lambda part: remodel(part, values)),
        extras={name: at_values(extra) for name, extra in answer.extras.items() if not name.startswith("_")},
    )


def _written(number: Rational, values: dict[Symbol, Rational]) -> Expr:
    """``number`` in terms of the symbols, where it is plainly made of their values, as n − 1 and n/(n + 4) are."""

    def whole(integer: Integer, *, scaled: bool) -> Expr:
        for symbol, value in values.items():
            share = (integer / value).limit_denominator(_NEAR) if scaled and value > _HUGE else 1
            is_near = value.is_Integer and value > _SIZEABLE and abs(integer - share * value) <= _NEAR
            if is_near and 0 < share <= _NEAR:
                return share * symbol + (integer - share * value)
        return integer

    size = abs(number)
    if same := [symbol for symbol, value in values.items() if value == size]:
        return sign(number) * same[0]
    top, bottom = (whole(Integer(part), scaled=size.q > 1) for part in (size.p, size.q))
    return sign(number) * top / bottom


def _true_of(values: dict[Symbol, Rational]) -> Iterator[Boolean]:
    """How large the numbers are, roughly, and their order."""
    for symbol, number in values.items():
        if number > _SIZEABLE or number.is_Integer:
            yield symbol >= min(number, _HUGE if number > _HUGE else _SIZEABLE)
        else:
            yield from (symbol > floor(number), symbol < floor(number) + 1)
    yield from (smaller < larger for smaller, larger in pairwise(sorted(values, key=values.__getitem__)))


def _listed(values: dict[Symbol, Rational]) -> Text:
    return say(" and ".join(["{}"] * len(values)), *(Eq(*pair, evaluate=False) for pair in values.items()))
