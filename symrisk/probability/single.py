"""The expectation of a function of one variable whose law is known."""

from __future__ import annotations

from sympy import Basic, Expr, Piecewise, Pow, S, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.outcome import diverges
from symrisk.algebra.rewriting import derivative
from symrisk.model.atoms import substitute
from symrisk.model.families import Family
from symrisk.probability.context import Context
from symrisk.probability.single_density import from_density, support_facts
from symrisk.probability.single_known import from_generating_function, from_known_moments
from symrisk.probability.working import combined
from symrisk.steps import Expectation, Held, Step, Terms, Variance, say

__all__ = ["expect_under", "support_facts", "variance_from_moments", "variance_otherwise", "variance_under"]


def expect_under(
    family: Family,
    g: Expr,
    x: Symbol,
    context: Context,
    shown: Expr | None = None,
    *given: Basic,
    last_resort: bool = True,
) -> Step:
    """E[g(x)] for x with the law ``family``. The page writes ``shown`` for x, conditioned on ``given``.

    The value is ``oo`` or ``-oo`` if it always diverges, and ``UndefinedError`` is raised if it never has a value.
    Without ``last_resort`` sympy's own integrator, which fails slowly, is not tried.
    """
    subject = Expectation(substitute(g, {x: x if shown is None else shown}), *given)

    def derive() -> Step:
        return (
            from_known_moments(family, g, x, subject, context)
            or from_generating_function(family, g, x, subject, context)
            or from_density(family, g, x, subject, context, last_resort=last_resort)
        )

    return context.once((family, g, subject), derive)


def variance_under(
    family: Family, g: Expr, x: Symbol, context: Context, shown: Expr | None = None, *given: Basic
) -> Step:
    """Var g(x), with the arguments of ``expect_under``."""
    subject = Variance(substitute(g, {x: x if shown is None else shown}), *given)

    def derive() -> Step:
        mean = expect_under(family, g, x, context, shown, *given)
        if diverges(mean.value):
            return Step(subject, S.Infinity, say("As the mean is infinite,"), uses=(mean,))
        square = expect_under(family, g**2, x, context, shown, *given)
        step = variance_from_moments(subject, mean, square, context)
        if not (mean.brief and square.brief and g.is_polynomial(x) and not derivative(g, x).has(x)):
            return step
        finite_if: Boolean = context.tidy_condition(step.all_finite_if)
        return step.but(reason=square.reason, through=(), uses=(), brief=True, finite_if=finite_if)

    return context.once((family, g, subject), derive)


def variance_from_moments(subject: Basic, mean: Step, square: Step, context: Context) -> Step:
    if diverges(square.value):
        return Step(subject, S.Infinity, say("As the second moment is infinite,"), uses=(square,))
    value = combined(square.value - mean.value**2, context.given(mean.conditions, square.conditions))
    through = [Terms(square.subject, -Pow(mean.subject, 2))]
    if mean.value != 0:
        through.append(Terms(square.value, -(Held(mean.value) ** 2)))
    return Step(subject, value, say("Hence"), tuple(through), (mean, square), otherwise=variance_otherwise(mean))


def variance_otherwise(mean: Step) -> Expr:
    """A variance that is not finite is infinite, unless there is no mean to measure from."""
    return S.Infinity if mean.otherwise is not None else Piecewise((S.Infinity, mean.all_finite_if), (S.NaN, True))
