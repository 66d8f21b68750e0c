"""The likelihood, its logarithm and the score."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Add, And, Derivative, Expr, ImmutableMatrix, Piecewise, S, Symbol, ceiling, floor

from symrisk.errors import ModelError, UndefinedError
from symrisk.inference.information import clear_of_kinks, reparametrisation, require_smooth
from symrisk.inference.joint import Draw, joint_density
from symrisk.inference.separation import depends, separated
from symrisk.inference.summaries import Summaries, outside_the_sum
from symrisk.inference.symbols import function_of, listed, partial
from symrisk.model.sets import indicator
from symrisk.probability.context import Context
from symrisk.steps import Factors, Label, Step, say


def likelihood(context: Context) -> Step:
    """The joint density of the data, as a function of the unknowns."""

    def derive() -> Step:
        sources, unknown = context.problem.sources, context.problem.unknown
        whole, support = joint_density(sources, context, ()), joint_density(sources, context).support
        allowed = indicator(support)
        written = whole.written if support is S.true else Factors(whole.written, allowed)
        several = len(sources) > 1 or sources[0].size != 1
        return Step(
            function_of("L", unknown),
            whole.constant * allowed,
            say("The draws are independent, so the likelihood is" if several else "The likelihood is"),
            (written,) if whole.written != whole.constant else (),
        )

    return context.once("likelihood", derive)


def log_likelihood(context: Context) -> Step:
    inside, support = log_likelihood_inside(context), joint_density(context.problem.sources, context).support
    return inside.but(
        value=Piecewise((inside.value, support), (S.NegativeInfinity, True)), reason=say("Its logarithm is")
    )


def log_likelihood_inside(context: Context) -> Step:
    """The log-likelihood at the parameters whose support holds the data."""
    sources = context.problem.sources
    support = joint_density(sources, context).support
    reason = say("Its logarithm is") if support is S.true else say("Where {}, its logarithm is", support)
    value = joint_density(sources, context, ()).log_constant
    return Step(function_of(r"\ell", context.problem.unknown), value, reason, uses=(likelihood(context),))


def score(theta: Expr | Sequence[Expr], context: Context) -> Step:
    """The derivative of the log-likelihood in ``theta``; in several parameters, the column of derivatives."""
    quantities = tuple(theta) if isinstance(theta, tuple | list) else (theta,)
    parameters, jacobian = reparametrisation(quantities, context)
    require_smooth(parameters)
    logarithm = log_likelihood_inside(context)
    slopes = [_slope(parameter, context) for parameter in parameters]
    if any(isinstance(part.expr, floor | ceiling) for slope in slopes for part in slope.atoms(Derivative)):
        raise UndefinedError(f"The likelihood jumps as {listed(parameters)} moves, so it has no score.")
    if all(slope == 0 for slope in slopes) and not depends(
        joint_density(context.problem.sources, context).support, parameters
    ):
        raise ModelError(f"The model does not depend on {listed(quantities)}.")
    gradient = jacobian.inv().T * ImmutableMatrix(slopes)
    support = joint_density(context.problem.sources, context).support
    through: tuple[Expr, ...]
    if isinstance(theta, tuple | list):
        subject, value, through = Label(r"\nabla #1", logarithm.subject), context.tidy(gradient), ()
    else:
        subject, value = partial(r"\ell", theta), context.tidy(gradient[0])
        through = (gradient[0],) if gradient[0] != value else ()
    smooth = And(*(clear_of_kinks(Draw(source, context), parameters) for source in context.problem.sources))
    return Step(subject, value, say("The score is its derivative:"), through, (logarithm,), requires=support & smooth)


def _slope(parameter: Symbol, context: Context) -> Expr:
    sums, terms = Summaries(context), []
    for draw in (Draw(source, context) for source in context.problem.sources):
        for case, formula in draw.branches:
            if depends(case, {parameter}):
                return joint_density(context.problem.sources, context, ()).log_constant.diff(parameter)
            for term in Add.make_args(draw.log_density(formula, case).diff(parameter)):
                terms.append(_summed(term, draw, case, sums, parameter))
    return sums.restored(Add(*terms))


def _summed(term: Expr, draw: Draw, case: Expr, sums: Summaries, parameter: Symbol) -> Expr:
    """A term is summed whole, unless it is linear in the draw."""
    constant, varying = outside_the_sum(term, draw)
    if set(separated(varying, draw.varying, (), draw.domain)) <= {S.One, draw.x}:
        return sums.total(term, draw, case, {parameter})
    return constant * draw.total(varying, case)
