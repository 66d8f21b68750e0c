"""Refuses a problem that breaks what every rule takes for granted, and so would get a wrong answer."""

from __future__ import annotations

from sympy import Eq, I, Pow, Symbol
from sympy.core.function import AppliedUndef

from symrisk.algebra.bounds import by_name, declares, linear_parts, margins
from symrisk.algebra.logic import conjuncts
from symrisk.errors import ModelError
from symrisk.model.atoms import has_data, sources_of
from symrisk.model.problem import Problem

#: Here a fact about the data would be taken for a condition.
_AVERAGES = ("expectation", "variance", "covariance", "probability", "distribution")
#: These differentiate by each unknown, with the others held fixed.
_DIFFERENTIATING = (
    "score",
    "fisher_information",
    "cramer_rao",
    "efficiency",
    "mle_asymptotic_variance",
    "jeffreys_prior",
    "method_of_moments",
)
#: These let the sample grow, with all else held fixed.
_LIMITS = ("is_consistent", "limit_distribution", "asymptotic_variance")


def refuse_misreadings(problem: Problem) -> None:
    _require_independent_sources(problem)
    _require_real(problem)
    _require_data_in_their_place(problem)
    if problem.question not in (*_AVERAGES, "bias", "mse", "risk"):
        _require_unknowns_without_gaps(problem)
    if problem.question not in (*_AVERAGES, *_DIFFERENTIATING, "bias", "mse", "risk", "likelihood", "log_likelihood"):
        _require_stated_functions(problem)
    if problem.question in _DIFFERENTIATING:
        _require_free_unknowns(problem)
    if problem.question in _LIMITS:
        _require_free_growth(problem)


def _require_real(problem: Problem) -> None:
    for part in problem.parts():
        roots = (power for power in part.atoms(Pow) if power.base.is_Number and power.exp.is_Rational)
        if part.has(I) or any(root.base.is_negative for root in roots):
            raise ModelError(
                f"{part} is complex, and everything here is real. Ask for the real and imaginary parts apart, as "
                "cos(t*X) and sin(t*X) for exp(I*t*X). If I was meant as a symbol, create it with symbols."
            )


def _require_data_in_their_place(problem: Problem) -> None:
    if problem.loss is not None and has_data(problem.loss):
        raise ModelError("The loss contains data. It is a function of the action and the parameter alone.")
    if problem.question in ("bayes_risk", "marginal") and any(map(has_data, problem.prior.values())):
        raise ModelError(f"{problem.question} draws the parameter first, so its prior cannot depend on the data.")
    for fact in problem.assumed:
        if has_data(fact) and problem.question in _AVERAGES:
            raise ModelError(
                f"{problem.question} averages over all data, so it cannot assume {fact}. To condition on an event A, "
                "divide the mean of Piecewise((T, A), (0, True)) by probability(A)."
            )


def _require_independent_sources(problem: Problem) -> None:
    for source in problem.sources:
        for other in sources_of(source.family, source.size):
            raise ModelError(
                f"The law of {source.name} depends on the data {other.name}, but samples and observations are "
                f"independent. For a hierarchy, put a symbol t for {other.name} and use marginal({source.name}, "
                "{t: its law}); for known covariates, use an IndexedBase."
            )


def _require_unknowns_without_gaps(problem: Problem) -> None:
    """A search over an unknown or a constant runs over an interval, or over consecutive integers."""
    for unknown in (*problem.unknown, *problem.options.get("constants", ())):
        for kind in ("even", "odd", "prime", "composite"):
            if isinstance(unknown, Symbol) and declares(unknown, kind):
                raise ModelError(
                    f"The unknown {unknown} was created as {kind}, which {problem.question} cannot respect. "
                    "Write the model in any integer k, as 2*k or 2*k + 1."
                )


def _require_stated_functions(problem: Problem) -> None:
    for call in by_name({call for part in problem.parts() for call in part.atoms(AppliedUndef)}):
        if call.has(*problem.unknown):
            raise ModelError(f"{problem.question} depends on what {call} is. Give its formula, or put a symbol for it.")


def _require_free_unknowns(problem: Problem) -> None:
    for fact in problem.assumed:
        if any(equation.has(*problem.unknown) for equation in fact.atoms(Eq)):
            raise ModelError(
                f"{problem.question} varies each unknown freely, which {fact} forbids. "
                "Write the model in the parameters that are free, as in Normal(theta, sd=theta)."
            )


def _require_free_growth(problem: Problem) -> None:
    sizes = {symbol for source in problem.sources for symbol in source.size.free_symbols}
    for fact in (part for whole in problem.assumed for part in conjuncts(whole)):
        for size in by_name(sizes & fact.free_symbols if fact.free_symbols - sizes else ()):
            lines = [linear_parts(margin.size, size) for margin in margins(fact)]
            if not lines or not all(line and line[0].is_positive for line in lines):
                raise ModelError(
                    f"{problem.question} lets {size} grow with all else fixed, which {fact} may forbid. "
                    f"Write what changes with {size} into the model or the estimator."
                )
