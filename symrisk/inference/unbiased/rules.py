"""The theorems of Lehmann–Scheffé and Rao–Blackwell."""

from __future__ import annotations

from sympy import Abs, Expr, Max, Min, Piecewise, Pow, factor

from symrisk.algebra.outcome import diverges
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.counts import with_counts_named
from symrisk.inference.information import require_statistic, unknowns_of
from symrisk.inference.separation import depends
from symrisk.inference.sufficiency import completeness, lone_count, reduction, sufficient_statistic
from symrisk.inference.symbols import listed
from symrisk.inference.unbiased.conditioning import by_symmetry, is_function_of
from symrisk.inference.unbiased.construction import with_mean
from symrisk.inference.unbiased.correction import by_correction
from symrisk.inference.unbiased.inversion import NoneExists, NoneFound
from symrisk.inference.unbiased.polynomials import as_polynomial
from symrisk.probability.context import Context
from symrisk.probability.expectation import expectation
from symrisk.steps import Expectation, Label, Step, say


def umvue(target: Expr, context: Context) -> Step:
    """The unbiased estimator of least variance."""
    unknown = unknowns_of(target, context)
    if any(depends(case, unknown) for part in target.atoms(Piecewise) for _, case in part.args):
        raise NoClosedForm(f"{target} may jump with the parameter. If it does not, write it with Max, Min or Abs.")
    complete = _complete_statistic(context)
    value, working = _with_mean(_without_idle_kinks(target, context), complete, context)
    reason = say(
        "An unbiased function of a complete sufficient statistic is the best one, by the Lehmann–Scheffé theorem:"
    )
    subject = Label(r"\hat{#1}_{\mathrm{UMVU}}", target) if target.is_Symbol else Label(r"\delta_{\mathrm{UMVU}}")
    return with_counts_named(Step(subject, value, reason, uses=(complete, *working)), context)


def rao_blackwell(estimator: Expr, context: Context) -> Step:
    """The expectation of ``estimator`` given a minimal sufficient statistic for the unknowns."""
    require_statistic(estimator, context)
    sufficient = sufficient_statistic(context)
    found = None if lone_count(context) else reduction(context.problem.sources, context.problem.unknown, context)
    subject = Expectation(estimator, sufficient.value)
    if found is None or is_function_of(estimator, found):
        return Step(subject, estimator, say("The estimator is a function of it already:"), uses=(sufficient,))
    if (symmetric := by_symmetry(estimator, found, context)) is not None:
        value, reason = symmetric
        return Step(subject, value, reason, uses=(sufficient,))
    complete, mean = _complete_statistic(context), expectation(estimator, context)
    if diverges(mean.value):
        raise UndefinedError(f"{estimator} has no finite mean, so it has no conditional expectation to improve on it.")
    value, working = _with_mean(mean.value, complete, context.given(mean.conditions))
    reason = say(
        "The conditional expectation has this mean too, and by completeness only one function of {} does:",
        sufficient.value,
    )
    cited = mean.without_conditions()
    return Step(subject, value, reason, uses=(complete, cited, *working), requires=mean.conditions)


def _without_idle_kinks(target: Expr, context: Context) -> Expr:
    """max(p, 1 − p) is a polynomial where p > ½, and so is the root of a square that keeps its sign."""
    roots = [part for part in target.atoms(Pow) if part.exp.is_Rational and not part.exp.is_integer]
    target = target.xreplace({root: factor(root.base) ** root.exp for root in roots if root.base.is_Add})
    return context.domain.refine(target) if target.has(Abs, Max, Min) else target


def _complete_statistic(context: Context) -> Step:
    sufficient = sufficient_statistic(context)
    if lone_count(context) is not None:
        return sufficient
    why = completeness(reduction(context.problem.sources, context.problem.unknown, context), context)
    if why is None:
        raise NoClosedForm(
            f"The minimal sufficient statistic {sufficient.value} for {listed(context.problem.unknown)} was not shown "
            "to be complete, so the Lehmann–Scheffé theorem does not apply. Compare estimators with mse instead."
        )
    return sufficient.but(remark=why)


def _with_mean(wanted: Expr, complete: Step, context: Context) -> tuple[Expr, tuple[Step, ...]]:
    try:
        count = lone_count(context)
        return _constructed(wanted, context) if count is None else as_polynomial(wanted, count.value, context)
    except NoneExists as cause:
        raise UndefinedError(f"{wanted} has no unbiased estimator: {cause}. Try mle.") from None
    except NoneFound:
        raise NoClosedForm(
            f"{complete.value} is complete and sufficient, but no function of it with mean {wanted} was found. "
            "There may be none."
        ) from None


def _constructed(wanted: Expr, context: Context) -> tuple[Expr, tuple[Step, ...]]:
    try:
        return with_mean(wanted, context)
    except NoneFound:
        return by_correction(wanted, context)
