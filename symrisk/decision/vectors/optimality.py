"""Minimax and admissible estimators of a normal mean vector, and of multinomial probabilities."""

from __future__ import annotations

from typing import Any

from sympy import And, Eq, Expr, Identity, MatMul, Max, Or, S, ZeroMatrix, sqrt

from symrisk.algebra.matrices.nodes import SquaredNorm
from symrisk.decision.vectors import comparison
from symrisk.decision.vectors.reduction import free_parameter
from symrisk.decision.vectors.risk import risk
from symrisk.decision.vectors.stein import as_shrinkage
from symrisk.errors import Undecided
from symrisk.model.losses import SquaredLoss
from symrisk.model.vectors.data import summary_of
from symrisk.model.vectors.estimators import james_stein
from symrisk.model.vectors.families import Dirichlet, Multinomial, MultivariateNormal, Regression
from symrisk.probability.vectors.families import covariance_of
from symrisk.probability.vectors.parts import as_affine
from symrisk.probability.vectors.radial import DISTANCE
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Label, Step, say

_MINIMAX_RISK = Label(r"\inf_{\delta} \sup R")
_COVERED = "This is decided for the whole mean of a normal vector with known covariance, under squared error loss"


def minimax_estimator(space: Workspace) -> Step:
    estimator, value = _minimax(space)
    reason = say("So a minimax estimator is")
    return Step(Label(r"\delta^{*}"), estimator, reason, uses=(value,), extras={**value.extras, "risk": value.value})


def minimax_risk(space: Workspace) -> Step:
    estimator, value = _minimax(space)
    return value.but(extras={**value.extras, "estimator": estimator})


def is_minimax(estimator: Expr, space: Workspace) -> Step:
    _require_a_rule(estimator, space)
    least, worst = _minimax(space)[1], comparison.max_risk(estimator, space)
    highest = worst.value
    cases = highest.args if highest.is_Piecewise else [(highest, S.true)]
    verdict, rest = S.false, S.true
    for value, where in cases:
        is_least = S.false if value.is_infinite else Eq(space.context.tidy(value - least.value), 0)
        verdict, rest = verdict | (rest & where & is_least), rest & ~where
    verdict = space.context.tidy_condition(verdict)
    words = {
        S.true: "The two are equal, so it is minimax.",
        S.false: "Its maximum risk is larger, so it is not minimax.",
    }
    return Step(
        None,
        verdict,
        say(words.get(verdict, "The two are equal exactly when")),
        uses=(least, worst),
        extras={"risk": least.value},
    )


def is_admissible(estimator: Expr, space: Workspace) -> Step:
    source = _sole_source(MultivariateNormal, space)
    vector = None if source is None else summary_of(source)
    if vector is None or not covariance_of(vector, vector, space).is_spherical:
        raise Undecided(f"{_COVERED}, and a covariance that is a multiple of the identity. Try dominates.")
    _require_a_rule(estimator, space)
    form = space.read(estimator)
    affine = form and as_affine(form, space)
    if affine and affine.slopes.keys() <= {vector} and all(slope.is_spherical for slope in affine.slopes.values()):
        factor = space.writer.scalar_value(affine.slopes[vector].scalar) if affine.slopes else S.Zero
        if factor == 1 and space.writer.is_zero(affine.offset):
            return _admissibility_of_the_data(source, space)
        if space.context.domain.is_nonzero(factor - 1) or space.writer.is_zero(affine.offset):
            return _admissibility_of_a_linear_rule(factor, vector, space)
    if rule := as_shrinkage(estimator, space.context.problem.target, space):
        offset = space.writer.unworked(rule.radial.offset(space))
        kept = Max(0, 1 - rule.h).xreplace({DISTANCE: SquaredNorm(offset)})
        better = space.writer.unworked(space.form(vector) - rule.radial.offset(space)) + MatMul(kept, offset)
        pair = comparison.shrinkage_pair(better, estimator, space)
        if step := pair and comparison.positive_part_lemma(*pair):
            lead = Step(None, None, say("Compare it with its positive part, {}.", better))
            return Step(None, S.false, say("So it is dominated."), uses=(lead, step), extras={"dominated_by": better})
    raise Undecided(f"{_COVERED}, for a rule aX + b or one that has a positive part. Try dominates.")


def normal_minimax_risk(space: Workspace) -> Step | None:
    if (source := _sole_source(MultivariateNormal, space)) is None:
        return None
    vector, size = summary_of(source), source.family.dimension
    tau, cov = space.context.fresh("tau kappa", positive=True), covariance_of(vector, vector, space)
    prior = MultivariateNormal(ZeroMatrix(size, 1), MatMul(tau**2, Identity(size)))
    posterior = (cov.inverse() + space.alphabet.identity(size) * tau**-2).inverse()
    own = risk(vector, space)
    limit = Step(
        Label(r"r(\pi_{#1})", tau),
        own.value,
        say("Under the prior {} the Bayes risk is the trace of the posterior covariance. As {} grows,", prior, tau),
        (space.writer.shown_scalar(posterior.trace()),),
        relation=("=", "->"),
    )
    reason = say("No maximum risk is below a Bayes risk, and the risk of {} is constant at their limit. So", vector)
    return Step(
        _MINIMAX_RISK, own.value, reason, uses=(own, limit), extras={"prior": {space.context.problem.target: prior}}
    )


def _require_a_rule(estimator: Expr, space: Workspace) -> None:
    if any(estimator.free_symbols & one.free_symbols for one in space.context.problem.unknown):
        raise Undecided(f"{estimator} contains an unknown, so it is not a rule. Write it in the data alone.")


def _minimax(space: Workspace) -> tuple[Expr, Step]:
    if step := normal_minimax_risk(space):
        return summary_of(space.context.problem.sources[0]), step
    if (source := _sole_source(Multinomial, space)) is None:
        raise Undecided(f"{_COVERED}, and for all the probabilities of a multinomial. Try max_risk and bayes_risk.")
    trials, size = source.family.m * source.size, source.family.dimension
    weights = space.alphabet.ones(size) * (sqrt(trials) / size)
    prior = Dirichlet(space.writer.value(weights))
    estimator = space.writer.unworked(
        (space.form(summary_of(source)) * source.size + weights) * (1 / (trials + sqrt(trials)))
    )
    lead = Step(None, None, say("Under the prior {} the Bayes rule is the posterior mean {}.", prior, estimator))
    own = risk(estimator, space)
    assert not own.value.free_symbols & source.family.probs.free_symbols
    reason = say("A Bayes rule with constant risk is minimax, so")
    extras = {"prior": {space.context.problem.target: prior}}
    return estimator, Step(_MINIMAX_RISK, own.value, reason, uses=(lead, own), requires=trials >= 1, extras=extras)


def _sole_source(kind: type, space: Workspace) -> Any:
    """The one source, if it is of this kind and its whole parameter is the target."""
    problem = space.context.problem
    if len(problem.sources) != 1 or not isinstance(problem.loss, SquaredLoss | None):
        return None
    (source,) = problem.sources
    is_plain = isinstance(source.family, kind) and not isinstance(source.family, Regression)
    is_known = not getattr(source.family, "cov", S.One).free_symbols & S(problem.target).free_symbols
    return source if is_plain and is_known and free_parameter(space) == problem.target else None


def _admissibility_of_the_data(source: Any, space: Workspace) -> Step:
    size, vector = source.family.dimension, summary_of(source)
    few = space.context.tidy_condition(size <= 2)
    cited = say(
        "In one or two dimensions {} is admissible, by Blyth's method of limiting Bayes risks (Stein, 1956).", vector
    )
    if few is S.true:
        return Step(None, S.true, cited)
    better = james_stein(source)
    proof = comparison.dominates(better, vector, space.within(space.context.given(size >= 3)))
    lead = Step(None, None, say("In three or more dimensions, compare it with the James–Stein estimator {}.", better))
    reason = say("So it is inadmissible.") if few is S.false else cited + say(" So it is admissible exactly when")
    return Step(None, few, reason, uses=(lead, proof), extras={"dominated_by": better})


def _admissibility_of_a_linear_rule(factor: Expr, vector: Any, space: Workspace) -> Step:
    verdict = Or(And(factor >= 0, factor < 1), And(Eq(factor, 1), vector.rows <= 2))
    reason = say(
        r"The rule is $a Z + b$ with {} and {}. For $0 < a < 1$ it is the unique Bayes rule of a normal prior, and for "
        r"$a = 0$ the only rule with no risk at $b$, so it is admissible. For $a > 1$ its variance alone exceeds the "
        r"risk of $Z$, and for $a < 0$ the constant $b/(1 - a)$ is better. For $a = 1$ it is $Z$, which is admissible "
        r"in at most two dimensions (Stein, 1956).",
        Label("Z = #1", vector),
        Label("a = #1", factor),
    )
    return Step(None, space.context.tidy_condition(verdict), reason)
