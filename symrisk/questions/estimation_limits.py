"""Questions about efficiency and large samples."""

from __future__ import annotations

from typing import Any, Unpack

from sympy import Expr

from symrisk.errors import ModelError
from symrisk.inference import information
from symrisk.inference.large_samples import consistency, leading, limit_laws
from symrisk.model.inputs import as_expression, as_list, as_symbol
from symrisk.probability.context import Context
from symrisk.questions.asking import Options, ask
from symrisk.questions.derivation import Derivation, plain
from symrisk.questions.estimation import ask_about
from symrisk.questions.oracles import Oracles
from symrisk.steps import Step

__all__ = [
    "asymptotic_variance",
    "efficiency",
    "is_consistent",
    "leading_term",
    "limit_distribution",
    "mle_asymptotic_variance",
]

information_checks = Oracles("information")
checks = Oracles("large_samples")


def is_consistent(T: Any, target: Any, *, order: Any = None, **options: Unpack[Options]) -> Derivation:
    """Whether ``T`` tends to ``target`` in probability; with ``order=k``, whether E|T − target|ᵏ tends to 0."""
    order = None if order is None else as_expression(order, "the order")
    rule = consistency.is_consistent
    return ask(
        "is_consistent", rule, checks.CONSISTENT, options, _eventually(T), target=target, estimators=True, order=order
    )


def asymptotic_variance(T: Any, target: Any, **options: Unpack[Options]) -> Derivation:
    """v in √n (T − target) → N(0, v). Lists of estimators and targets give the covariance matrix."""
    if not isinstance(T, list | tuple):
        return ask(
            "asymptotic_variance", _of_one, checks.VARIANCE, options, _eventually(T), target=target, estimators=True
        )
    if not isinstance(target, list | tuple) or len(target) != len(T) or not T:
        raise ModelError("A list of estimators needs a list of as many targets.")
    targets = tuple(as_expression(plain(one), "a target") for one in target)
    return ask("asymptotic_variance", _of_several, checks.VARIANCE, options, *map(_eventually, T), targets=targets)


def mle_asymptotic_variance(X: Any, target: Any, **options: Unpack[Options]) -> Derivation:
    """The asymptotic variance of the MLE of ``target``, also where it has no closed form. A list gives a matrix."""
    return ask_about("mle_asymptotic_variance", _of_the_mle, information_checks.MLE_VARIANCE, options, X, target)


def efficiency(T: Any, target: Any, *, asymptotic: bool = False, **options: Unpack[Options]) -> Derivation:
    """The Cramér–Rao bound over the variance of ``T``; with ``asymptotic``, the ratio of their limits."""
    if asymptotic:
        rule, oracle, T = limit_laws.asymptotic_efficiency, checks.EFFICIENCY, _eventually(T)
    else:
        rule, oracle = information.efficiency, information_checks.EFFICIENCY
    return ask("efficiency", rule, oracle, options, T, target=target, estimators=True, asymptotic=asymptotic)


def limit_distribution(T: Any, **options: Unpack[Options]) -> Derivation:
    """The law that the statistic ``T``, such as n(θ − max), tends to as the sample grows."""
    return ask("limit_distribution", limit_laws.limit_distribution, checks.LAW, options, _eventually(T))


def leading_term(quantity: Any, n: Any = None, **options: Unpack[Options]) -> Derivation:
    """The largest term of ``quantity`` as ``n`` grows. Of a derivation, ``n`` is by default its sample size."""
    if isinstance(quantity, Derivation):
        problem = quantity._problem
        sizes = {symbol for source in problem.sources for symbol in source.size.free_symbols}
        n = sizes.pop() if n is None and len(sizes) == 1 else n
        facts = [*problem.space, *(as_list(options.get("assume")))]
        options = {"data": list(problem.sources), **options, "assume": facts}
    if n is None:
        raise ModelError("Say which symbol grows, as in leading_term(quantity, n).")
    return ask("leading_term", _leading, checks.LEADING, options, quantity, size=as_symbol(n, "the symbol that grows"))


def _eventually(T: Any) -> Any:
    """An estimator's conditions on the sample size do not bind its limit."""
    if isinstance(T, Derivation):
        sizes = {symbol for source in T._problem.sources for symbol in source.size.free_symbols}
        if T.conditions.free_symbols <= sizes:
            return T.value
    return T


def _of_one(estimator: Expr, context: Context) -> Step:
    return limit_laws.asymptotic_variance([estimator], [context.problem.target], context)


def _of_several(*arguments: Any) -> Step:
    *estimators, context = arguments
    return limit_laws.asymptotic_variance(estimators, context.problem.options["targets"], context)


def _of_the_mle(context: Context) -> Step:
    return limit_laws.mle_asymptotic_variance(context.problem.options["about"], context)


def _leading(quantity: Expr, context: Context) -> Step:
    return leading.leading_term(quantity, context.problem.options["size"], context)
