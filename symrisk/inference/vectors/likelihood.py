"""Maximum likelihood and Fisher information, for normal vectors and multinomial counts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sympy import (
    Abs,
    Add,
    And,
    Basic,
    Expr,
    Identity,
    ImmutableMatrix,
    MatrixSymbol,
    Max,
    Min,
    Ne,
    S,
    Set,
    Symbol,
    ZeroMatrix,
    log,
)

from symrisk.algebra.extrema import supremum
from symrisk.algebra.matrices import entries
from symrisk.algebra.matrices.nodes import explicit, worked_out
from symrisk.algebra.matrices.words import Form
from symrisk.algebra.powers import split_logs
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.inference.information import require_smooth
from symrisk.inference.large_samples.locally import JUMPS
from symrisk.inference.vectors.parameter import Parameter, column_of, restriction_on
from symrisk.model.atoms import substitute
from symrisk.model.vectors.data import summary_of
from symrisk.model.vectors.families import AnyRegression, Multinomial, MultivariateNormal
from symrisk.probability.context import Context
from symrisk.probability.vectors.families import covariance_of
from symrisk.probability.vectors.polynomials import product
from symrisk.probability.vectors.workspace import Workspace, nonzero
from symrisk.steps import Label, Step, Terms, say

_COVERED = (
    "For vector data this is derived for a normal mean that is linear in the unknowns, with a known covariance, and "
    "for multinomial probabilities."
)


def mle(space: Workspace) -> Step:
    problem, source = space.context.problem, _sole_source(space)
    subject = Label(r"\widehat{#1}", problem.target)
    if not problem.unknown:
        raise ModelError(f"The target {problem.target} contains no parameter of the model.")
    key, best = (_of_counts if isinstance(source.family, Multinomial) else _of_normal_mean)(source, space)
    if key == problem.target:
        return best.but(subject=subject)
    values = {key: best.value}
    if not isinstance(key, MatrixSymbol):
        found = explicit(best.value) if best.value.is_Matrix else [best.value]
        values = dict(zip(key if key.is_Matrix else [key], found, strict=True))
    value = worked_out(substitute(problem.target, values))
    return Step(subject, space.context.tidy(value), say("By the invariance of maximum likelihood,"), uses=(best,))


def fisher_information(space: Workspace) -> Step:
    about = space.context.problem.options["about"]
    return _information(column_of(about) if isinstance(about, tuple) else about, space)


def cramer_rao(space: Workspace) -> Step:
    problem, subject = space.context.problem, Label(r"\mathrm{CRLB}")
    key, target = column_of(problem.unknown), S(problem.target)
    if target.is_Matrix and target.shape[1] != 1:
        raise ModelError(f"The target must be a number or a column, not a matrix of shape {target.shape}.")
    _require_derivative(target, key, "The target")
    family = _sole_source(space).family
    if isinstance(family, Multinomial) and not isinstance(family.probs, MatrixSymbol) and _is_tied(family.probs):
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


def count_symbols(source: Any, context: Context) -> dict[Symbol, Expr]:
    """A symbol of known sign for each category's count."""
    name, vector = source.name, summary_of(source)
    counts = (Symbol(f"{name}_{place + 1}", integer=True, nonnegative=True) for place in range(source.family.dimension))
    return {count: source.size * vector[place, 0] for place, count in enumerate(counts)}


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


def _require_unrestricted(key: Basic, space: Workspace, *, on_simplex: bool = False) -> None:
    if restriction := restriction_on(key, space, on_simplex=on_simplex):
        raise NoClosedForm(
            f"The likelihood of vector data is maximised here over all values, which {restriction} forbids. "
            "Drop that, or write the model in the parameters that are free."
        )


def _of_normal_mean(source: Any, space: Workspace) -> tuple[Basic, Step]:
    unknown = space.context.problem.unknown
    if (len(unknown) > 1 and any(one.is_Matrix for one in unknown)) or (key := column_of(unknown)).shape[1] != 1:
        raise NoClosedForm(_COVERED)
    whole = getattr(source.family, "coefficients", source.family.mean)
    key = (
        whole
        if isinstance(whole, ImmutableMatrix) and set(whole) == set(unknown) and len(whole) == len(unknown)
        else key
    )
    if (found := _linear_mean(key, source, space)) is None:
        raise NoClosedForm(_COVERED)
    _require_unrestricted(key, space)
    (parameter, slope, offset, weight), known = found, len(space.alphabet.meanings)
    centred = space.form(summary_of(source)) - offset
    residual, information = centred - slope @ space.form(parameter.variable), slope.T @ weight @ slope
    distance = Terms(product(space, residual.T, weight, residual), Label(r"\text{const}"))
    likelihood = Step(Label(r"-2 \log L"), distance, say("As a function of {},", parameter.variable))
    reason = say("This is a convex quadratic, and its gradient vanishes at")
    best = space.concluded(
        space.worked(
            Label(r"\widehat{#1}", parameter.variable),
            information.inverse() @ slope.T @ weight @ centred,
            reason,
            uses=(likelihood,),
        )
    )
    needs = (
        [Ne(space.writer.value(information), 0)]
        if information.is_scalar
        else map(space.invertible, space.inverses(known))
    )
    return key[0] if key.shape == (1, 1) and not isinstance(key, MatrixSymbol) else key, best.but(requires=And(*needs))


def _of_counts(source: Any, space: Workspace) -> tuple[Basic, Step]:
    family, context, unknown = source.family, space.context, space.context.problem.unknown
    probs, trials = family.probs, family.m * source.size
    symbols = [] if isinstance(probs, MatrixSymbol) else [entry for entry in probs if entry.is_Symbol]
    is_free = isinstance(probs, MatrixSymbol) or len(set(symbols)) == len(probs) - (not _is_tied(probs))
    if (is_free and set(unknown) == probs.free_symbols and len(unknown) > 1) or unknown == (probs,):
        _require_unrestricted(probs, space, on_simplex=True)
        reason = say(
            r"The log-likelihood is $\sum_j n_j \log p_j$, which by Gibbs' inequality is greatest at the proportions:"
        )
        proportions = space.form(summary_of(source)) * (1 / family.m)
        return probs, space.concluded(
            space.worked(Label(r"\widehat{#1}", probs), proportions, reason, requires=trials >= 1)
        )
    if len(unknown) != 1 or isinstance(probs, MatrixSymbol) or _is_tied(probs):
        raise NoClosedForm(f"{_COVERED} Make all the probabilities unknown, or write them in one parameter.")
    (theta,), counts = unknown, count_symbols(source, context)
    inner = context.given(*(count > 0 for count in counts), *(p > 0 for p in probs))
    total = Add(
        *(count * split_logs(log(p), inner.domain) for count, p in zip(counts, probs, strict=True) if p.has(theta))
    )
    peak = supremum(total, [theta], inner.domain)
    if peak is None or peak.attained is not S.true or peak.at[theta].has(Set):
        raise NoClosedForm(f"The maximum of the log-likelihood {total} over {theta} was not found.", total)
    best = inner.tidy(peak.at[theta]).subs(Add(*counts), trials)
    likelihood = Step(Label(r"\ell(#1)", theta), total, say("Up to a constant, the log-likelihood is"))
    reason = say("It rises up to the zero of its derivative and falls after it, so")
    # A maximiser for positive counts is one for all counts, by continuity, wherever its formula has a value.
    bottom = best.as_numer_denom()[1]
    requires = nonzero(bottom).xreplace(counts)
    return theta, Step(
        Label(r"\widehat{#1}", theta), best.xreplace(counts), reason, uses=(likelihood,), requires=requires
    )


def _is_tied(probs: ImmutableMatrix) -> bool:
    """Whether they add up to 1 only by a constraint, so that no symbol can move alone."""
    return bool(Add(*probs).cancel() != 1)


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
    if _is_tied(probs := explicit(family.probs)):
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
