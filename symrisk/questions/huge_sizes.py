"""Answers a question about a huge sample for a symbolic size first: (2/3)ⁿ at n = 10⁹ cannot be written out exactly."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sympy import Basic, Eq, Integer, S, Symbol

from symrisk.errors import NoClosedForm
from symrisk.model.atoms import remodel
from symrisk.model.evaluation import evaluate
from symrisk.model.problem import map_leaves
from symrisk.probability.context import Context
from symrisk.steps import Step, Text, say

#: A sample size, a number of trials or a shape above this is huge.
LARGEST_WRITTEN_OUT = 100_000
#: These let the size grow or choose it, so a fixed size must not become a symbol.
_ABOUT_THE_SIZE = (
    "asymptotic_variance",
    "efficiency",
    "is_consistent",
    "leading_term",
    "limit_distribution",
    "mle_asymptotic_variance",
    "sample_size",
)


def answered(rule: Callable[..., Step], context: Context) -> Step:
    problem = context.problem
    sizes = {size for source in problem.sources for size in (source.size, *source.family.sizes, *source.family.shapes)}
    huge = sorted(size for size in sizes if size.is_Integer and size > LARGEST_WRITTEN_OUT)
    if not huge or problem.is_vector or problem.question in _ABOUT_THE_SIZE:
        return rule(*problem.subjects, context)
    symbols: dict[Integer, Symbol] = {}
    for size in huge:
        symbols[size] = context.fresh("n m N", *symbols.values(), integer=True, positive=True)
    general = problem.map(lambda part: remodel(part, symbols))
    large = [symbol > LARGEST_WRITTEN_OUT for symbol in symbols.values()]
    values = {symbol: size for size, symbol in symbols.items()}
    answer = rule(*general.subjects, Context(general, context.domain.given(*large)))

    def at_size(value: Any) -> Any:
        return map_leaves(value, lambda part: evaluate(part, values))

    if (requires := at_size(answer.all_requires)) is S.false or (finite_if := at_size(answer.all_finite_if)) is S.false:
        raise NoClosedForm(f"The answer was found only for {answer.conditions}. Use .numeric({{...}}).")
    return Step(
        None,
        at_size(answer.value),
        say("At ") + _listed(values) + say(" this is"),
        uses=(Step(None, S.true, say("Write ") + _listed(values) + say(".")), answer.without_conditions()),
        requires=requires,
        finite_if=finite_if,
        otherwise=at_size(answer.otherwise),
        extras={name: at_size(extra) for name, extra in answer.extras.items() if not name.startswith("_")},
    )


def _listed(values: dict[Symbol, Basic]) -> Text:
    return say(" and ".join(["{}"] * len(values)), *(Eq(*pair, evaluate=False) for pair in values.items()))
