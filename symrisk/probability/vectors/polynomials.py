"""Means and covariances of linear maps, quadratic forms and other polynomials in random vectors."""

from __future__ import annotations

from sympy import Basic, Expr, ImmutableMatrix, MatAdd, MatMul, S, Sum, Trace, Transpose
from sympy.matrices.expressions.matexpr import MatrixElement

from symrisk.algebra.matrices.nodes import AsMatrix, Scalar
from symrisk.algebra.matrices.words import Form
from symrisk.model.vectors.notation import is_plain
from symrisk.probability.vectors.families import covariance_of, is_normal, stated_covariance, stated_mean
from symrisk.probability.vectors.parts import Affine, as_affine, as_quadratic, polynomial_mean
from symrisk.probability.vectors.workspace import Worked, Workspace
from symrisk.steps import Covariance, Expectation, Step, Terms, Variance, say


def polynomial_expectation(statistic: Expr, space: Workspace) -> Worked | None:
    if space.is_random(statistic):
        return stated_mean(statistic, space)
    if (form := space.read(statistic)) is None:
        return None
    subject = Expectation(statistic, *space.given)
    if affine := as_affine(form, space):
        return _mean_of_affine(subject, affine, restated(statistic, form, space), space)
    if form.is_scalar and (worked := _mean_of_quadratic(subject, form.scalar, space)):
        return worked
    if (mean := polynomial_mean(form, space)) is None:
        return None
    reason = say("Multiplying out, and writing each product of the vectors in their means and covariances,")
    return space.worked(subject, mean.shortest(), reason, uses=restated(statistic, form, space))


def polynomial_covariance(first: Expr, second: Expr, space: Workspace) -> Worked | None:
    if first == second and space.is_random(first):
        return stated_covariance(first, space)
    one, other = space.read(first), space.read(second)
    if one is None or other is None:
        return None
    subject = Variance(first, *space.given) if first == second else Covariance(first, second, *space.given)
    uses = restated(first, one, space) + (restated(second, other, space) if first != second else ())
    if (left := as_affine(one, space)) and (right := as_affine(other, space)):
        return _covariance_of_affine(subject, left, right, uses, space)
    if first == second and one.is_scalar and (worked := _variance_of_quadratic(subject, one.scalar, space)):
        return worked
    means = polynomial_mean(one, space), polynomial_mean(other, space)
    if means[0] is None or means[1] is None or (product := polynomial_mean(one @ other.T, space)) is None:
        return None
    reason = say("By Isserlis' theorem, which writes each moment of normal vectors in their means and covariances,")
    return space.worked(subject, (product - means[0] @ means[1].T).shortest(), reason, uses=uses)


def restated(statistic: Expr, form: Form, space: Workspace) -> tuple[Step, ...]:
    """The statistic in matrix notation, unless the user wrote it so."""
    unnamed = any(
        not is_plain(matrix) and not space.writer.is_given(matrix) for matrix in statistic.atoms(ImmutableMatrix)
    )
    if not (unnamed or statistic.has(MatrixElement, Sum)) or (shown := space.writer.shown(form)) == statistic:
        return ()
    return (Step(statistic, shown, say("In matrix notation,")),)


def _mean_of_affine(subject: Basic, affine: Affine, uses: tuple[Step, ...], space: Workspace) -> Worked:
    if not affine.slopes:
        return space.worked(subject, affine.offset, say("It does not depend on the data, so"), brief=True)
    means = {vector: stated_mean(vector, space) for vector in affine.slopes}
    total, lines = affine.offset, []
    for vector, slope in affine.slopes.items():
        total += slope @ means[vector].form
        lines.append(product(space, slope, AsMatrix(means[vector].step.subject, *vector.shape)))
    line = _sum([*lines, *([space.writer.shown(affine.offset)] if affine.offset.terms else [])])
    uses = (*uses, *(mean.step for mean in means.values()))
    return space.worked(subject, total, say("By linearity of expectation,"), (line,), uses)


def _covariance_of_affine(
    subject: Basic, left: Affine, right: Affine, uses: tuple[Step, ...], space: Workspace
) -> Worked:
    total, lines, stated = space.alphabet.zero(left.offset.rows, right.offset.rows), [], []
    for first, a in left.slopes.items():
        for second, b in right.slopes.items():
            if not (between := covariance_of(first, second, space)).terms:
                continue
            if first == second:
                step = stated_covariance(first, space).step
            else:
                reason = say("As the draws are independent,")
                step = space.worked(Covariance(first, second), between, reason, brief=True).step
            total += a @ between @ b.T
            stated.append(step)
            lines.append(product(space, a, AsMatrix(step.subject, between.rows, between.cols), b.T))
    if not lines:
        words = "As they are independent," if left.slopes and right.slopes else "A constant does not vary, so"
        return space.worked(subject, total, say(words), uses=uses, brief=True)
    words = "By the rule for the covariance of a linear map," if len(lines) == 1 else "As covariance is bilinear,"
    return space.worked(subject, total, say(words), (_sum(lines),), (*uses, *stated))


def _mean_of_quadratic(subject: Basic, number: Expr, space: Workspace) -> Worked | None:
    if (quadratic := as_quadratic(number, space)) is None:
        return None
    vector, matrix, column, constant = quadratic
    mean, cov = stated_mean(vector, space), stated_covariance(vector, space)
    spread, centre = (matrix @ cov.form).trace(), (mean.form.T @ matrix @ mean.form).scalar
    rest = (column.T @ mean.form).scalar + constant
    lines = (
        Terms(
            Trace(product(space, matrix, cov.form, whole=True)),
            product(space, mean.form.T, matrix, mean.form),
            space.writer.shown_scalar(rest),
        ),
        Terms(*map(space.writer.shown_scalar, (spread, centre, rest))),
    )
    reason = say(
        r"The mean of a quadratic form $Z^{\top} M Z$ is $\mathrm{tr}(M \, \mathrm{Var} Z) + E[Z]^{\top} M \, E[Z]$, so"
    )
    uses = (*_as_quadratic_form(subject.args[0], number, space), mean.step, cov.step)
    return space.worked(subject, space.alphabet.number(spread + centre + rest), reason, lines, uses)


def _variance_of_quadratic(subject: Basic, number: Expr, space: Workspace) -> Worked | None:
    if (quadratic := as_quadratic(number, space)) is None or not is_normal(quadratic.vector):
        return None
    vector, matrix, column, _ = quadratic
    mean, cov = stated_mean(vector, space), stated_covariance(vector, space)
    gradient = matrix @ mean.form * S(2) + column
    parts = 2 * (matrix @ cov.form @ matrix @ cov.form).trace(), (gradient.T @ cov.form @ gradient).scalar
    reason = say(
        r"For a normal vector $Z$ with mean $m$ and covariance $V$, the variance of $Z^{\top} M Z + u^{\top} Z$ is "
        r"$2 \, \mathrm{tr}(M V M V) + (2 M m + u)^{\top} V (2 M m + u)$, so"
    )
    line = Terms(*map(space.writer.shown_scalar, parts))
    uses = (*_as_quadratic_form(subject.args[0], number, space), mean.step, cov.step)
    return space.worked(subject, space.alphabet.number(parts[0] + parts[1]), reason, (line,), uses)


def _as_quadratic_form(statistic: Expr, number: Expr, space: Workspace) -> tuple[Step, ...]:
    quadratic = as_quadratic(number, space)
    assert quadratic is not None
    vector = space.form(quadratic.vector)
    rest = space.writer.shown_scalar((quadratic.column.T @ vector).scalar + quadratic.constant)
    square = product(space, vector.T, quadratic.matrix, vector)
    return (Step(statistic, Terms(square, rest) if rest != 0 else square, say("As a quadratic form,")),)


def product(space: Workspace, *factors: Form | AsMatrix, whole: bool = False) -> Expr:
    """The factors side by side, not multiplied out. With ``whole``, a 1 × 1 product stays a matrix."""
    scale, matrices = S.One, []
    for factor in factors:
        if isinstance(factor, AsMatrix):
            matrices.append(factor)
            continue
        common, rest = space.writer.factored(factor)
        scale *= common
        if rest.rows == 1 and len(rest.terms) > 1:
            matrices.append(Transpose(space.writer.shown(rest.T)))
        elif not rest.is_spherical or not rest.terms:
            matrices.append(space.writer.shown(rest) if not rest.is_scalar else ImmutableMatrix([[0]]))
    rows, cols = factors[0].rows, factors[-1].cols
    shown = space.writer.shown_scalar(scale)
    if rows == cols == 1 and not whole:
        return shown * Scalar(MatMul(*matrices)) if matrices else shown
    return MatMul(shown, *(matrices or [space.writer.unworked(space.alphabet.identity(rows))]))


def _sum(terms: list[Expr]) -> Expr:
    return terms[0] if len(terms) == 1 else MatAdd(*terms) if terms[0].is_Matrix else Terms(*terms)
