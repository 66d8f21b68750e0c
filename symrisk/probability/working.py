"""Small tools that the rules for expectations and probabilities share."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from sympy import And, Basic, Expr, Or, Piecewise, S, piecewise_fold
from sympy.logic.boolalg import Boolean

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import generators
from symrisk.algebra.outcome import Outcome, diverges
from symrisk.algebra.segments import joined
from symrisk.errors import NoClosedForm
from symrisk.probability.context import Context
from symrisk.steps import Step, say

Rule = Callable[[Basic, Context], Step | None]


def first_answer(rules: Iterable[Rule], subject: Basic, context: Context) -> Step | NoClosedForm | None:
    """The step of the first rule that succeeds; failing that, the first refusal, which says how far it got."""
    refusal = None
    for rule in rules:
        check_deadline()
        try:
            if step := rule(subject, context):
                return step
        except NoClosedForm as error:
            refusal = refusal or error
    return refusal


def restated(step: Step, subject: Basic, *earlier: Step) -> Step:
    """``step`` with one more link at the head of its chain, after the ``earlier`` steps that justify the link."""
    if subject == step.subject:
        return step.but(uses=(*earlier, *step.uses)) if earlier else step
    relation = step.relation if isinstance(step.relation, str) else ("=", *step.relation)
    through = (step.subject, *step.through)
    return step.but(subject=subject, through=through, uses=(*earlier, *step.uses), relation=relation, brief=False)


def combined(expr: Expr, context: Context) -> Expr:
    """``expr`` in textbook form, with the arithmetic on values that have cases done case by case."""
    split = next((part for part in generators(expr) if isinstance(part, Piecewise)), None)
    if split is None or split == expr:
        return context.tidy(expr)
    branches, rest = [], context
    for value, condition in split.args:
        inside = rest.given(condition)
        branches.append((combined(inside.domain.refine(expr.xreplace({split: value})), inside), condition))
        rest = rest.given(~condition)
    return piecewise_fold(Piecewise(*branches))


def over_cases(cases: list[tuple[Boolean, Outcome]], context: Context) -> Outcome:
    """One outcome from those of cases that cover the domain. A case that diverges becomes a condition."""
    finite = [(case, outcome) for case, outcome in cases if not diverges(outcome.value)]
    limits = [
        (case, outcome.value if diverges(outcome.value) else outcome.otherwise)
        for case, outcome in cases
        if diverges(outcome.value) or outcome.finite_if is not S.true
    ]
    holds = ((case, not diverges(outcome.value) and outcome.finite_if) for case, outcome in cases if finite)
    otherwise = (
        joined([(case, S.NaN if end is None else end) for case, end in limits], context.domain) if limits else None
    )
    return Outcome(
        joined([(case, outcome.value) for case, outcome in finite or cases], context.domain),
        context.tidy_condition(And(*(Or(~case, condition) for case, condition in holds))),
        None if otherwise is S.NaN else otherwise,
        context.tidy_condition(And(*(Or(~case, outcome.requires) for case, outcome in cases))),
        all(outcome.trusted for _, outcome in cases),
    )


def in_case(case: Boolean, step: Step) -> Step:
    """The working of one case, after the sentence that opens it. Its conditions are left to the whole."""
    step = step.without_conditions()
    return step.but(uses=(Step(None, S.true, say("Suppose that {}.", case)), *step.uses))


def scaled_infinity(infinity: Expr | None, factor: Expr, domain: Domain) -> Expr | None:
    """What a divergent mean comes to when it is multiplied by ``factor``."""
    if infinity is None or not infinity.is_infinite:
        return None
    signs = domain.signs(factor)
    if signs <= {0, 1} or signs <= {-1, 0}:
        return infinity if 1 in signs else -infinity
    return Piecewise((infinity, factor > 0), (-infinity, factor < 0), (S.NaN, True))
