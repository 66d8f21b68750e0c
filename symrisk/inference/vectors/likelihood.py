"""Maximum likelihood and Fisher information, for normal vectors and multinomial counts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sympy import (
    Abs,
    And,
    Basic,
    Identity,
    ImmutableMatrix,
    MatrixSymbol,
    Max,
    Min,
    Ne,
    S,
    Symbol,
    ZeroMatrix,
)

from symrisk.algebra.matrices import entries
from symrisk.algebra.matrices.nodes import explicit, worked_out
from symrisk.algebra.matrices.words import Form
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.inference.bayes.jeffreys import from_information
from symrisk.inference.information import require_smooth
from symrisk.inference.large_samples.locally import JUMPS
from symrisk.inference.vectors.count_estimates import is_tied, of_counts
from symrisk.inference.vectors.covariance_estimates import as_multiple, of_multiple, of_whole_matrix
from symrisk.inference.vectors.parameter import Fit, Parameter, column_of, require_unrestricted
from symrisk.model.atoms import substitute
from symrisk.model.vectors.data import summary_of
from symrisk.model.vectors.families import AnyRegression, Multinomial, MultivariateNormal
from symrisk.probability.vectors.families import covariance_of
from symrisk.probability.vectors.polynomials import product
from symrisk.probability.vectors.workspace import Workspace, nonzero
from symrisk.steps import Label, Step, Terms, say

_COVERED = (
    "For vector data this is derived for multinomial probabilities, and for a normal mean that is linear in the "
    "unknowns, with a covariance that is known, or known but for a multiple."
)


def mle(space: Workspace) -> Step:
    problem, source = space.context.problem, _sole_source(space)
    subject = Label(r"\widehat{#1}", problem.target)
    if not problem.unknown:
        raise ModelError(f"The target {problem.target} contains no parameter of the model.")
    fit = (of_counts if isinstance(source.family, Multinomial) else _of_normal)(source, space)
    if fit.key == problem.target:
        return fit.step.but(subject=subject)
    value = worked_out(substitute(problem.target, fit.values))
    return Step(subject, space.context.tidy(value), say("By the invariance of maximum likelihood,"), uses=(fit.step,))


def fisher_information(space: Workspace) -> Step:
    about = space.context.problem.options["about"]
    return _information(column_of(about) if isinstance(about, tuple) else about, space)


def jeffreys_prior(space: Workspace) -> Step:
    context, unknown = space.context, space.context.problem.unknown
    if not unknown or not all(isinstance(one, Symbol) for one in unknown):
        raise NoClosedForm("For vector data, Jeffreys' prior is derived for parameters that are plain symbols.")
    information = _information(unknown[0] if len(unknown) == 1 else column_of(unknown), space)
    # A prior puts no mass on the edge, where a probability is 0.
    inside = context.given(*context.domain.interior.facts)
    return from_information(information.but(requires=inside.tidy_condition(information.requires)), inside)


def cramer_rao(space: Workspace) -> Step:
    problem, subject = space.context.problem, Label(r"\mathrm{CRLB}")
    key, target = column_of(problem.unknown), S(problem.target)
    if target.is_Matrix and target.shape[1] != 1:
        raise ModelError(f"The target must be a number or a column, not a matrix of shape {target.shape}.")
    _require_derivative(target, key, "The target")
    family = _sole_source(space).family
    if isinstance(family, Multinomial) and not isinstance(family.probs, MatrixSymbol) and is_tied(family.probs):
        raise NoClosedForm("The bound needs probabilities that can move alone. Write the last as 1 less the others.")
    information = _information(key, space)
    if isinstance(key, MatrixSymbol):
        if (parts := _as_parameter(key, space).linear_parts(problem.target, space)) is None:
            raise NoClosedForm("In a symbolic dimension, the bound is derived for a linear function of the parameter.")
        value = space.writer.value(parts[0] @ space.form(information.value).inverse() @ parts[0].T)
        requires = And(*map(space.invertible, space.inverses()))
    else:
        slopes = ImmutableMatrix([problem.target]).jacobian(key)
        scale, adjugate = entries.inverse(ImmutableMatrix([information.value]))
        bound = space.context.tidy(scale * slopes * adjugate * slopes.T)
        value, requires = bound if target.is_Matrix else bound[0], nonzero(1 / scale)
    reason = say(r"With $J$ the derivative of the target, the Cramér–Rao bound is $J I^{-1} J^{\top}$:")
    return Step(subject, value, reason, uses=(information,), requires=requires)


def _sole_source(space: Workspace) -> Any:
    source, *others = space.context.problem.sources
    if isinstance(source.family, AnyRegression):
        source.family.formula(S.Zero)  # says that the errors have no stated law
    if others or not isinstance(source.family, Multinomial | MultivariateNormal):
        raise NoClosedForm(_COVERED)
    return source


def _as_parameter(key: Basic, space: Workspace) -> Parameter:
    return Parameter.of(key, MultivariateNormal(ZeroMatrix(key.shape[0], 1), Identity(key.shape[0])), space)


def _linear_mean(key: Basic, source: Any, space: Workspace) -> tuple[Parameter, Form, Form, Form] | None:
    """The parameter θ, the D and c of the mean Dθ + c, and the inverse covariance of the observation or the mean."""
    parameter, vector = _as_parameter(key, space), summary_of(source)
    if parameter.is_in(source.family.cov) or (parts := parameter.linear_parts(source.family.mean, space)) is None:
        return None
    return parameter, *parts, covariance_of(vector, vector, space).inverse()


def _of_normal(source: Any, space: Workspace) -> Fit:
    """The best mean is the same for every multiple of a covariance, and a free mean for every covariance."""
    family, unknown = source.family, space.context.problem.unknown
    spreads = [one for one in unknown if family.cov.has(one)]
    means = tuple(one for one in unknown if one not in spreads)
    if family.mean.has(*spreads):
        raise NoClosedForm(_COVERED)
    scaled = as_multiple(family.cov, spreads) if spreads else (S.One, family.cov)
    is_free = family.mean in means or (
        isinstance(family.mean, ImmutableMatrix) and set(family.mean) == set(means) and len(family.mean) == len(means)
    )
    if scaled is None and means and not is_free:
        raise NoClosedForm(_COVERED)
    shape = Identity(family.dimension) if scaled is None else scaled[1]
    weight = space.form(shape).inverse() * source.size
    mean, residual = _of_normal_mean(source, means, weight, space) if means else (None, None)
    if mean is not None and not S(space.context.problem.target).has(*spreads):
        return mean
    residual = residual or space.form(summary_of(source)) - space.form(family.mean)
    return of_whole_matrix(residual, mean, space) if scaled is None else of_multiple(*scaled, residual, mean, space)


def _of_normal_mean(source: Any, unknown: tuple[Any, ...], weight: Form, space: Workspace) -> tuple[Fit, Form]:
    """Least squares with this weight, and the residual that it leaves."""
    if (len(unknown) > 1 and any(one.is_Matrix for one in unknown)) or (key := column_of(unknown)).shape[1] != 1:
        raise NoClosedForm(_COVERED)
    whole = getattr(source.family, "coefficients", source.family.mean)
    key = (
        whole
        if isinstance(whole, ImmutableMatrix) and set(whole) == set(unknown) and len(whole) == len(unknown)
        else key
    )
    parameter = _as_parameter(key, space)
    if (parts := parameter.linear_parts(source.family.mean, space)) is None:
        raise NoClosedForm(_COVERED)
    require_unrestricted(key, space)
    precision = covariance_of(summary_of(source), summary_of(source), space).inverse()
    (slope, offset), known = parts, len(space.alphabet.meanings)
    centred = space.form(summary_of(source)) - offset
    residual, information = centred - slope @ space.form(parameter.variable), slope.T @ weight @ slope
    distance = Terms(product(space, residual.T, precision, residual), Label(r"\text{const}"))
    likelihood = Step(Label(r"-2 \log L"), distance, say("As a function of {},", parameter.variable))
    reason = say("This is a convex quadratic, and its gradient vanishes at")
    solution = information.inverse() @ slope.T @ weight @ centred
    subject = Label(r"\widehat{#1}", parameter.variable)
    best = space.concluded(space.worked(subject, solution, reason, uses=(likelihood,)))
    needs = (
        [Ne(space.writer.value(information), 0)]
        if information.is_scalar
        else map(space.invertible, space.inverses(known))
    )
    key = key[0] if key.shape == (1, 1) and not isinstance(key, MatrixSymbol) else key
    return Fit.of(key, best.but(requires=And(*needs))), centred - slope @ solution


def _information(key: Basic, space: Workspace) -> Step:
    source, subject = _sole_source(space), Label("I(#1)", key)
    column = key if key.is_Matrix else ImmutableMatrix([key])
    require_smooth([one for one in sorted(key.free_symbols, key=str) if not one.is_Matrix])
    _require_derivative(source.family, key, f"The law of {source}")
    if isinstance(source.family, MultivariateNormal) and (found := _linear_mean(column, source, space)):
        _, slope, _, weight = found
        reason = say(
            r"For a normal mean $D \theta + c$ with a known covariance $V$, the information is $D^{\top} V^{-1} D$:"
        )
        return space.concluded(space.worked(subject, slope.T @ weight @ slope, reason))
    if not space.writer.in_entries or not all(isinstance(one, Symbol) for one in column):
        raise NoClosedForm(f"{_COVERED} With explicit matrices, the information is found about any symbols.")
    matrix, words, requires = (_in_counts if isinstance(source.family, Multinomial) else _in_normal)(
        source.family, list(column)
    )
    value = space.context.tidy(matrix * source.size)
    return Step(subject, value if key.is_Matrix else value[0], say(words), requires=requires)


def _require_derivative(formula: Basic, key: Basic, name: str) -> None:
    if any(part.has(*key.free_symbols) for part in formula.atoms(*JUMPS, Abs, Max, Min)):
        raise NoClosedForm(f"{name} may jump or bend as {key} moves, and then it has no derivative there.")


def _in_counts(family: Multinomial, about: Sequence[Symbol]) -> tuple[ImmutableMatrix, str, Basic]:
    if is_tied(probs := explicit(family.probs)):
        raise UndefinedError(
            "The probabilities must add up to 1, so none can move alone. Write the last as 1 less the others."
        )
    slopes, moving = probs.jacobian(about), [p for p in probs if p.has(*about)]
    weights = ImmutableMatrix.diag(*(1 / p if p in moving else 0 for p in probs))
    reason = r"Each trial carries the information $\sum_j (\nabla p_j)(\nabla p_j)^{\top} / p_j$, so"
    return family.m * slopes.T * weights * slopes, reason, And(*(p > 0 for p in moving))


def _in_normal(family: MultivariateNormal, about: Sequence[Symbol]) -> tuple[ImmutableMatrix, str, Basic]:
    cov, slopes = explicit(family.cov), explicit(family.mean).jacobian(about)
    scale, adjugate = entries.inverse(cov)
    turns = [scale * adjugate * cov.diff(one) for one in about]
    spread = ImmutableMatrix([[(one * other).trace() / 2 for other in turns] for one in turns])
    reason = (
        r"Each normal vector carries the information $\partial_a \mu^{\top} \Sigma^{-1} \partial_b \mu + "
        r"\frac{1}{2} \mathrm{tr}(\Sigma^{-1} \partial_a \Sigma \, \Sigma^{-1} \partial_b \Sigma)$, so"
    )
    return scale * slopes.T * adjugate * slopes + spread, reason, S.true
