"""The expectation of a function of one variable whose law is known."""

from __future__ import annotations

from sympy import And, Basic, Eq, Expr, Piecewise, Pow, S, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.outcome import diverges
from symrisk.errors import NoClosedForm
from symrisk.model.atoms import substitute
from symrisk.model.families import (
    Beta,
    Binomial,
    ChiSquared,
    Family,
    FisherF,
    Gamma,
    InverseGamma,
    NegativeBinomial,
    StudentT,
)
from symrisk.probability.context import Context
from symrisk.probability.single_density import from_density, support_facts
from symrisk.probability.single_known import from_generating_function, from_known_moments
from symrisk.probability.working import combined
from symrisk.steps import Expectation, Held, Step, Terms, Variance, say

__all__ = ["expect_under", "support_facts", "variance_from_moments", "variance_otherwise", "variance_under"]

#: A larger shape or number of trials is not put into a density as a number.
_LARGEST_SHAPE = 20_000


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
            or _with_huge_shape(family, g, x, subject, context)
            or from_density(family, g, x, subject, context, last_resort=last_resort)
        )

    return context.once((family, g, subject), derive)


def _with_huge_shape(family: Family, g: Expr, x: Symbol, subject: Basic, context: Context) -> Step | None:
    """Γ(10⁹) cannot be written out, so the mean is found with a letter for the shape, in case the Γs cancel."""
    if not isinstance(
        family, Beta | Binomial | ChiSquared | FisherF | Gamma | InverseGamma | NegativeBinomial | StudentT
    ):
        return None
    shapes = [family.args[one.place] for one in family.declared]
    huge = sorted({shape for shape in shapes if shape.is_Rational and shape > _LARGEST_SHAPE})
    if not huge:
        return None
    letters: dict[Expr, Symbol] = {}
    for shape in huge:
        kind = {"integer": True} if shape.is_Integer else {}
        letters[shape] = context.fresh("m a b", g, x, family, *letters.values(), positive=True, **kind)
    general = family.func(*(letters.get(arg, arg) for arg in family.args))
    wide = context.given(*(letter > _LARGEST_SHAPE for letter in letters.values()))
    step, values = from_density(general, g, x, subject, wide, last_resort=False), {v: k for k, v in letters.items()}
    if not step.value.is_rational_function(*values):
        raise NoClosedForm(
            "The exact value is too long to write out. Ask with a symbol for the size, and evaluate.", step.value
        )
    return step.but(
        value=context.tidy(step.value.xreplace(values)),
        reason=say("Write {}. ", And(*(Eq(*pair, evaluate=False) for pair in values.items()))) + step.reason,
        through=(*step.through, step.value),
        requires=step.requires.xreplace(values),
        finite_if=step.finite_if.xreplace(values),
    )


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
        if not (mean.brief and square.brief and g.is_polynomial(x) and not g.diff(x).has(x)):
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
