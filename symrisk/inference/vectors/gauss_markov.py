"""The best linear unbiased estimator, with the proof of the Gauss–Markov theorem."""

from __future__ import annotations

from typing import Any

from sympy import And, Basic, Eq, Identity, MatAdd, MatMul, MatrixSymbol, S, Transpose, ZeroMatrix

from symrisk.algebra.matrices.words import Form
from symrisk.errors import ModelError, UndefinedError
from symrisk.inference.vectors.parameter import Parameter
from symrisk.model.vectors.estimators import require_full_rank
from symrisk.model.vectors.families import MultivariateNormal
from symrisk.probability.vectors.polynomials import product
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Label, Step, Terms, Variance, say


def best_linear_unbiased(space: Workspace) -> Step:
    """Its extra ``variance`` is the least covariance."""
    problem, writer = space.context.problem, space.writer
    (data,) = problem.sources
    require_full_rank(data.family.design)
    design, cov = space.form(data.family.design), space.form(data.family.cov)
    contrast, offset = _target_in_coefficients(data, space)
    known = len(space.alphabet.meanings)
    information = design.T @ cov.inverse() @ design
    weights = contrast @ information.inverse() @ design.T @ cov.inverse()
    least = weights @ cov @ weights.T
    requires = And(
        *(
            space.invertible(number)
            for number in space.inverses(known)
            if space.alphabet.meanings[number].rows == design.cols
        )
    )

    names = space.context.fresh("L M K").name, space.context.fresh("D G H").name
    best, gap = (MatrixSymbol(name, weights.rows, weights.cols) for name in names)
    shown, spread = writer.shown(design), writer.shown(cov)
    rival = MatMul(MatAdd(best, gap), data)
    unbiased = Step(
        MatMul(best, shown),
        _as_matrix(contrast, space),
        say("Take {}. Then", Label("#1 = #2", best, _as_matrix(weights, space))),
        remark=say(
            "so {} has mean {}.", MatMul(best, data), product(space, contrast, space.form(data.family.coefficients))
        ),
    )
    orthogonal = Step(
        Label("#1 #2", MatMul(best, spread), Transpose(gap)),
        S.Zero,
        say("Any linear estimator is {} for some {}. It is unbiased for all coefficients only if ", rival, gap)
        + say("{}, and then", Label("#1 = 0", MatMul(gap, shown))),
        (MatMul(_as_matrix(contrast @ information.inverse(), space), Transpose(MatMul(gap, shown))),),
    )
    excess = MatMul(gap, spread, Transpose(gap))
    variance = Step(
        Variance(rival),
        Terms(writer.shown(least), excess),
        say("So the cross terms of its variance vanish:"),
        (Terms(MatMul(best, spread, Transpose(best)), excess),),
        (unbiased, orthogonal),
        say("The last term is positive semidefinite, and is zero only if {}.", Label("#1 = 0", gap)),
    )
    reason = say("This is the Gauss–Markov theorem: the best linear unbiased estimator is")
    estimator = space.worked(
        Label(r"\widehat{#1}", problem.target), weights @ space.form(data) + offset, reason, uses=(variance,)
    )
    return space.concluded(estimator).but(requires=requires, extras={"variance": writer.value(least)})


def _target_in_coefficients(data: Any, space: Workspace) -> tuple[Form, Form]:
    coefficients, target = data.family.coefficients, space.context.problem.target
    count = coefficients.shape[0]
    parameter = Parameter.of(coefficients, MultivariateNormal(ZeroMatrix(count, 1), Identity(count)), space)
    if parameter.is_in(data.family.design) or parameter.is_in(data.family.cov):
        raise ModelError("The design and the variances must not depend on the coefficients.")
    if known := sorted(coefficients.free_symbols - {*space.context.problem.unknown}, key=str):
        raise ModelError(f"blue estimates every coefficient. If {known[0]} is known, drop its column from the design.")
    for fact in space.context.problem.assumed:
        if any(map(parameter.is_in, fact.atoms(Eq))):
            raise ModelError(
                f"The Gauss–Markov theorem lets each coefficient vary freely, which {fact} forbids. "
                "Write the design in the coefficients that are free."
            )
    parts = parameter.linear_parts(target, space)
    if parts is None or not parts[0].terms:
        raise UndefinedError(
            f"No linear estimator is unbiased for {target}. The target must be linear in the coefficients."
        )
    return parts


def _as_matrix(form: Form, space: Workspace) -> Basic:
    return MatMul(space.writer.shown(form), Identity(1)) if form.is_scalar else space.writer.shown(form)
