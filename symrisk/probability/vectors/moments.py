"""The expectation, covariance and law of any statistic of vectors: the first rule that applies gives the answer."""

from __future__ import annotations

from dataclasses import replace

from sympy import (
    Abs,
    Add,
    Basic,
    Dummy,
    Expr,
    ImmutableMatrix,
    MatAdd,
    MatMul,
    MatrixBase,
    Max,
    Min,
    Mul,
    Poly,
    S,
    Sum,
    Trace,
    Transpose,
)
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from symrisk.algebra.matrices.nodes import Scalar, explicit, worked_out
from symrisk.algebra.outcome import diverges
from symrisk.errors import ModelError, NoClosedForm
from symrisk.model.atoms import data_in, has_data, substitute
from symrisk.model.vectors.data import Total, VectorDraw, VectorMean
from symrisk.model.vectors.families import AnyRegression
from symrisk.probability import expectation as scalars
from symrisk.probability.vectors.entries import in_one_variable, linear_law, mean_by_entries
from symrisk.probability.vectors.families import mean_of
from symrisk.probability.vectors.orthants import given_the_gap, orthant_probability
from symrisk.probability.vectors.parts import as_affine
from symrisk.probability.vectors.polynomials import polynomial_covariance, polynomial_expectation
from symrisk.probability.vectors.radial import DISTANCE, as_radial, kernels_of, leading, radial_mean
from symrisk.probability.vectors.workspace import Worked, Workspace
from symrisk.steps import Covariance, Expectation, Label, Probability, Step, Terms, Variance, say


def expectation(statistic: Expr, space: Workspace, *candidates: Expr) -> Step:
    """``candidates`` are scalars of which the statistic may be a function."""
    if worked := expectation_in_letters(statistic, space):
        return space.concluded(worked)
    subject = Expectation(statistic, *space.given)
    step = _of_distance(statistic, subject, space) or _of_totals(statistic, subject, space)
    if step := step or _by_entries(statistic, subject, space, candidates):
        return step
    if any(isinstance(one.source.family, AnyRegression) for one in data_in(statistic)):
        raise NoClosedForm(
            "This needs more than the errors' mean and covariance, which is all that the linear model states. "
            "Give it normal=True.",
            subject,
        )
    raise NoClosedForm(f"No closed form was found for the mean of {statistic}. Use .numeric({{...}}).", subject)


def expectation_in_letters(statistic: Expr, space: Workspace) -> Worked | None:
    if not statistic.atoms(Total):
        return polynomial_expectation(statistic, space)
    if (one := _with_first_draw(statistic)) is None or (worked := polynomial_expectation(one, space)) is None:
        return None
    return space.worked(Expectation(statistic), worked.form, _EXCHANGEABLE, (worked.step.subject,), (worked.step,))


def variance(statistic: Expr, space: Workspace) -> Step:
    return covariance(statistic, statistic, space)


def covariance(first: Expr, second: Expr, space: Workspace) -> Step:
    if worked := covariance_in_letters(first, second, space):
        return space.concluded(worked)
    subject = Variance(first, *space.given) if first == second else Covariance(first, second, *space.given)
    if first == second and not first.is_Matrix and (reduced := in_one_variable(first, space)):
        return _after(reduced.step, scalars.variance(reduced.expr, reduced.context), subject)
    left, right = (one if one.is_Matrix else ImmutableMatrix([one]) for one in (first, second))
    outer = MatMul(left, Transpose(right)) if first.is_Matrix or second.is_Matrix else first * second
    means = {one: expectation(one, space) for one in (first, second)}
    both = expectation(outer, space)
    if any(step.value.has(S.Infinity, S.NegativeInfinity) for step in (*means.values(), both)):
        if first == second and means[first].value.is_finite is not False and not first.is_Matrix:
            return Step(subject, S.Infinity, say("As the second moment is infinite,"), uses=(*means.values(), both))
        raise NoClosedForm(f"A moment that {subject} needs is not finite.", subject)
    if not outer.is_Matrix:
        value = both.value - means[first].value * means[second].value
    elif all(isinstance(step.value, MatrixBase) or not step.value.is_Matrix for step in (*means.values(), both)):
        one, other = (ImmutableMatrix([means[part].value]) for part in (first, second))
        value = ImmutableMatrix([both.value]) - one * other.T
    else:
        raise NoClosedForm(f"No closed form was found for {subject}. Give the dimension a number.", subject)
    reason = say("Subtracting the product of the means,")
    return Step(subject, space.context.tidy(value), reason, uses=(*means.values(), both))


def covariance_in_letters(first: Expr, second: Expr, space: Workspace) -> Worked | None:
    for one in (first, second):
        if one.is_Matrix and one.shape[1] != 1:
            raise ModelError(f"A covariance is that of numbers or columns, but {one} is a matrix. Pick a column.")
    if not first.atoms(Total) and not second.atoms(Total):
        return polynomial_covariance(first, second, space)
    total, *others = sorted(data_in(first), key=str)
    if first != second or others or total.term.has(VectorMean) or _degree_in_totals(first) != 1:
        return None
    one = substitute(first, {total: total.term_of(total.source[1])})
    if (worked := polynomial_covariance(one, one, space)) is None:
        return None
    reason = say("The terms are independent and have one law, so their variances add:")
    line = total.source.size * worked.step.subject
    return space.worked(Variance(first), worked.form * total.source.size, reason, (line,), (worked.step,))


def probability(event: Boolean, space: Workspace) -> Step:
    from symrisk.probability.events import probability as of_scalars

    if (reduced := in_one_variable(event, space)) is None:
        if step := orthant_probability(event, space):
            return step
        raise NoClosedForm(
            "A probability has a closed form here only if the event is about one linear combination of the entries, or "
            "one central chi-squared distance. Use .numeric({...}).",
            Probability(event),
        )
    return _after(reduced.step, of_scalars(reduced.expr, reduced.context), Probability(event, *space.given))


def distribution(statistic: Expr, space: Workspace) -> Step:
    from symrisk.probability.laws import law_of

    if law := linear_law(statistic, space):
        return law
    if statistic.is_Matrix or (reduced := in_one_variable(statistic, space)) is None:
        raise NoClosedForm(f"The law of {statistic} is none that symrisk can name. Ask for its moments.")
    law = law_of(reduced.expr, reduced.context)
    return Step(statistic, law.value, say("That is,"), uses=(reduced.step, law), relation="~")


_EXCHANGEABLE = say("The draws are exchangeable, so each term of the sum has the mean of the first:")


def _of_totals(statistic: Expr, subject: Basic, space: Workspace) -> Step | None:
    if not statistic.atoms(Total) or (one := _with_first_draw(statistic)) is None:
        return None
    mean = expectation(one, space)
    return Step(subject, mean.value, _EXCHANGEABLE, (mean.subject,), (mean,), otherwise=mean.otherwise)


def _with_first_draw(statistic: Expr) -> Expr | None:
    """A statistic with the same mean, in which n times its first term stands for each sum."""
    if _degree_in_totals(statistic) != 1 or statistic.has(VectorDraw):
        return None
    terms = {total: (total.source.size, total.term_of(total.source[1])) for total in statistic.atoms(Total)}
    return substitute(statistic, {total: (MatMul if total.is_Matrix else Mul)(*term) for total, term in terms.items()})


def _degree_in_totals(expr: Basic) -> int:
    """Anything above 1 stands for "not linear"."""
    if isinstance(expr, Total):
        return 1
    degrees = [_degree_in_totals(arg) for arg in expr.args]
    if isinstance(expr, Mul | MatMul):
        return sum(degrees)
    is_linear = isinstance(expr, Add | MatAdd | Trace | Transpose | MatrixElement | Scalar | Sum | MatrixBase)
    return max(degrees, default=0) * (1 if is_linear or not isinstance(expr, Expr) else 2)


def _of_distance(statistic: Expr, subject: Basic, space: Workspace) -> Step | None:
    """E[φ(S)], and E[c + h(S)·W] for the vector W whose squared length S is."""
    if (form := space.read(statistic)) is None or (radial := as_radial(form, space)) is None:
        return None
    if (affine := as_affine(radial.form, space)) is None:
        return None
    if form.is_scalar and not affine.slopes:
        return radial_mean(radial.form.scalar, radial.law, space).but(subject=subject)
    if form.is_scalar or not radial.is_projection or list(affine.slopes) != [radial.vector]:
        return None
    slope, offset = affine.slopes[radial.vector], radial.offset(space)
    if slope.rows != slope.cols:
        return None
    factor = space.writer.untidy_value((slope @ radial.matrix).trace() / radial.matrix.trace())
    left = radial.form - offset * factor
    rest = replace(left, terms={word: scale.xreplace({DISTANCE: S.One}) for word, scale in left.terms.items()})
    if any(scale.has(S.NaN, S.ComplexInfinity) for scale in rest.terms.values()) or not space.writer.is_zero(
        left - rest
    ):
        return None
    if (linear := as_affine(rest, space)) is None:
        return None
    if (kernels := kernels_of(factor, space)) is None:
        return None
    exists = space.context.tidy_condition(radial.law.degrees + 1 + 2 * leading(kernels)[0] > 0)
    wider = radial.law.with_two_more_degrees(space)
    mean = radial_mean(factor, wider, space)
    if exists is S.false or diverges(mean.value):
        raise NoClosedForm(f"The mean of {statistic} may not exist in so few dimensions.", subject)
    centre = mean_of(radial.vector, space)
    fixed = sum((matrix @ mean_of(vector, space) for vector, matrix in linear.slopes.items()), linear.offset)
    moved = radial.matrix @ (centre - radial.centre)
    reason = say(
        "For a spherical normal vector $w$, {}, where {} has the law of its squared length with two more "
        "degrees of freedom.",
        Label(r"E[h(\lVert w \rVert^{2}) \, w] = E[h(#1)] \, E[w]", wider.shown),
        wider.shown,
    )
    uses = (Step(None, None, reason), mean.but(otherwise=None))
    line = (
        Terms(space.writer.shown(fixed), MatMul(mean.subject, space.writer.shown(moved)))
        if fixed.terms
        else MatMul(mean.subject, space.writer.shown(moved))
    )
    return Step(
        subject, space.writer.value(fixed + moved * mean.value), say("Therefore"), (line,), uses, requires=exists
    )


def _by_entries(statistic: Expr, subject: Basic, space: Workspace, candidates: tuple[Expr, ...]) -> Step | None:
    if statistic.atoms(Total):
        return None
    if not statistic.is_Matrix and (reduced := in_one_variable(statistic, space, *candidates)):
        return _after(reduced.step, scalars.expectation(reduced.expr, reduced.context), subject)
    vectors = {one for one in data_in(statistic) if one.is_Matrix}
    if not space.writer.in_entries or not all(size.is_Integer for one in vectors for size in one.shape):
        return None
    written = worked_out(substitute(statistic, {one: explicit(one) for one in vectors}))
    written = written.replace(_is_extreme_of_two, _by_the_gap)
    steps: list[Step] = []
    means: list[Expr] = [_of_entry(entry, space, steps) for entry in (written if statistic.is_Matrix else [written])]
    if (
        None in means
        or any(mean.has(S.NaN) for mean in means)
        or (statistic.is_Matrix and any(mean.is_infinite for mean in means))
    ):
        return None
    value = ImmutableMatrix(*statistic.shape, means) if statistic.is_Matrix else means[0]
    reason = "Adding the terms," if steps else "Multiplying out, and using the joint moments of the entries,"
    return Step(subject, value if value.has(S.Infinity) else space.context.tidy(value), say(reason), uses=tuple(steps))


def _is_extreme_of_two(part: Basic) -> bool:
    return isinstance(part, Max | Min) and len(part.args) == 2 and all(map(has_data, part.args))


def _by_the_gap(extreme: Expr) -> Expr:
    """The larger of two is their mean plus half their distance."""
    first, second = extreme.args
    return (first + second) / 2 + (1 if isinstance(extreme, Max) else -1) * Abs(first - second) / 2


def _of_entry(entry: Expr, space: Workspace, steps: list[Step]) -> Expr | None:
    """Term by term: a polynomial, or a function of one variable. The steps for the latter are added to ``steps``."""
    if (whole := mean_by_entries(entry, space)) is not None:
        return whole
    total = S.Zero
    sizes = {size: Dummy(real=True) for size in entry.atoms(Abs) if has_data(size)}
    polynomial = substitute(entry, sizes)
    if len(sizes) == 1 and polynomial.is_polynomial(*sizes.values()):  # the square of a size is a polynomial again
        ((size, name),) = sizes.items()
        powers = Poly(polynomial, name).terms()
        even, odd = (Add(*(c * size.args[0] ** (k - r) for (k,), c in powers if k % 2 == r)) for r in (0, 1))
        terms = [even, odd * size]
    else:
        terms = list(Add.make_args(entry))
    for term in terms:
        if (mean := mean_by_entries(term, space)) is None:
            if (reduced := in_one_variable(term, space) or given_the_gap(term, space)) is None:
                return None
            steps.append(_after(reduced.step, scalars.expectation(reduced.expr, reduced.context), Expectation(term)))
            mean = steps[-1].value
        total += mean
    return total


def _after(law: Step, step: Step, subject: Basic) -> Step:
    """The step of a scalar rule, as the answer about the vector."""
    return step.but(
        subject=subject, through=(step.subject, *step.through), uses=(law, *step.uses), brief=False, relation="="
    )
