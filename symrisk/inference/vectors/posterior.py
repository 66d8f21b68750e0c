"""Conjugate posteriors of a vector: normal for a normal mean, Dirichlet for multinomial probabilities."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sympy import Basic, Expr, ImmutableMatrix, MatrixExpr, S, diag

from symrisk.algebra.matrices.words import Form
from symrisk.errors import ModelError, NoClosedForm
from symrisk.inference.vectors.parameter import Parameter, restriction_on
from symrisk.model.families import Normal
from symrisk.model.vectors.data import summary_of
from symrisk.model.vectors.families import Dirichlet, Multinomial, MultivariateNormal
from symrisk.model.vectors.notation import is_plain
from symrisk.probability.vectors.families import covariance_of
from symrisk.probability.vectors.polynomials import product
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Factors, Label, Step, Terms, say

_COVERED = (
    "For vector data the posterior is derived for a normal prior on a normal mean with known covariance, for a "
    "Dirichlet prior on multinomial probabilities, and for a prior on their one parameter."
)


@dataclass(frozen=True)
class Posterior:
    """``parameter`` has the posterior law, which ``step`` derives. ``space`` takes expectations over it."""

    parameter: Parameter
    step: Step
    space: Workspace
    mean: Form
    #: For a normal posterior.
    cov: Form | None = None

    @property
    def law(self) -> Any:
        return self.parameter.variable.family


def vector_prior(space: Workspace) -> Parameter | None:
    """The prior as the law of one vector: as given, or from independent normal priors on its entries."""
    prior = space.context.problem.prior
    (key, law), *others = prior.items()
    if not others and (law.is_vector or key.is_Matrix):
        if not law.is_vector:
            raise ModelError(f"The prior of the vector {key} must be a vector family, not {law}.")
        return _within_assumptions(key, law, space)
    if not all(isinstance(one, Normal) and one.free_symbols.isdisjoint(prior) for one in prior.values()):
        return None
    stacked = MultivariateNormal([one.mu for one in prior.values()], diag(*(one.var for one in prior.values())))
    return _within_assumptions(ImmutableMatrix(list(prior)), stacked, space)


def _within_assumptions(key: Basic, law: Any, space: Workspace) -> Parameter:
    parameter = Parameter.of(key, law, space)
    if restriction := restriction_on(key, space, on_simplex=isinstance(law, Dirichlet)):
        raise ModelError(f"The prior has mass at values that {restriction} rules out. Drop that restriction.")
    return parameter


def conjugate_posterior(space: Workspace) -> Posterior:
    families = [source.family for source in space.context.problem.sources]
    if (prior := vector_prior(space)) is not None:
        law = prior.variable.family
        if isinstance(law, MultivariateNormal) and all(isinstance(family, MultivariateNormal) for family in families):
            return _normal(prior, space)
        if isinstance(law, Dirichlet) and all(
            isinstance(one, Multinomial) and one.probs == prior.key for one in families
        ):
            return _dirichlet(prior, space)
    for family in families:
        if family.is_vector and not family.is_continuous and not family.is_discrete:
            family.formula(S.Zero)  # says that the errors have no stated law
    raise NoClosedForm(_COVERED)


def observed_as_linear(source: Any, prior: Parameter, space: Workspace) -> tuple[Form, Form]:
    """D and c, where one draw has the mean Dθ + c and a known covariance."""
    parts = prior.linear_parts(source.family.mean, space)
    if parts is None or prior.is_in(source.family.cov):
        raise NoClosedForm(_COVERED)
    return parts


def _normal(prior: Parameter, space: Workspace) -> Posterior:
    writer, law, data = space.writer, prior.variable.family, space.context.problem.sources
    theta, belief = prior.variable, space.form(law.cov).inverse()
    precision, pull = belief, belief @ space.form(law.mean)
    gap = space.form(theta) - space.form(law.mean)
    exponents = [product(space, gap.T, belief, gap)]
    for source in data:
        slope, offset = observed_as_linear(source, prior, space)
        seen = summary_of(source)
        weight = covariance_of(seen, seen, space).inverse()
        precision += slope.T @ weight @ slope
        pull += slope.T @ weight @ (space.form(seen) - offset)
        residual = space.form(seen) - offset - slope @ space.form(theta)
        exponents.insert(-1, product(space, residual.T, weight, residual))
    cov = precision.inverse()
    mean = cov @ pull
    kernel = Step(
        Label(r"-2 \log \pi(#1 \mid #2)", theta, listed(data)),
        Terms(
            product(space, space.form(theta).T, precision, space.form(theta)),
            -2 * product(space, space.form(theta).T, pull),
            Label(r"\text{const}"),
        ),
        say("By Bayes' theorem, up to terms free of {},", theta),
        (Terms(*exponents, Label(r"\text{const}")),),
    )
    found = MultivariateNormal(_as_matrix(writer.value(mean)), _as_matrix(writer.value(cov)))
    shown = Label(r"N_{#3}\left(#1,\ #2\right)", space.writer.shown(mean), space.writer.shown(cov), mean.rows)
    reason = say("Completing the square, this is the exponent of a normal density:")
    step = Step(_given(theta, data), found, reason, (shown,), (kernel,), relation=("~", "="))
    parameter = Parameter.of(prior.key, found, space)
    return Posterior(parameter, step, space.over(parameter.variable, *data), mean, cov)


def _dirichlet(prior: Parameter, space: Workspace) -> Posterior:
    writer, data, theta = space.writer, space.context.problem.sources, prior.variable
    if isinstance(given := theta.family.alphas, ImmutableMatrix) and not is_plain(given):
        space.reader.name(given)
        writer.name_of(given, "alpha", "a", "gamma")
    alphas = space.form(given)
    counts = sum((space.form(summary_of(source)) * source.size for source in data), alphas * S.Zero)

    def powers(exponents: Form, less: str = "") -> Label:
        shown = writer.shown(exponents)
        each = "(#2)_{j}" if shown.is_MatAdd or shown.is_MatMul else "{#2}_{j}"
        return Label(rf"\prod_{{j}} {{#1}}_{{j}}^{{{each}{less}}}", theta, shown)

    kernel = Step(
        Label(r"\pi(#1 \mid #2)", theta, listed(data)),
        powers(counts + alphas, " - 1"),
        say("By Bayes' theorem, on the simplex,"),
        (Factors(powers(counts), powers(alphas, " - 1")),),
        relation=("propto", "="),
    )
    found = Dirichlet(writer.value(counts + alphas))
    step = Step(
        _given(theta, data), found, say("This is the kernel of a Dirichlet density:"), uses=(kernel,), relation="~"
    )
    parameter = Parameter.of(prior.key, found, space)
    total = (space.alphabet.ones(alphas.rows).T @ (counts + alphas)).scalar
    return Posterior(parameter, step, space.over(parameter.variable, *data), (counts + alphas) * (1 / total))


def _as_matrix(value: Expr) -> MatrixExpr:
    return value if value.is_Matrix else ImmutableMatrix([value])


def listed(data: tuple[Any, ...]) -> Basic:
    return Label(", ".join(f"#{place + 1}" for place in range(len(data))), *data)


def _given(theta: Basic, data: tuple[Any, ...]) -> Basic:
    return Label(r"#1 \mid #2", theta, listed(data))
