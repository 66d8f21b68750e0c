"""Questions about choosing between estimators."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

from sympy import Basic, FiniteSet, Range, Set, Symbol

from symrisk.decision import comparison, dominance, worst_case
from symrisk.decision.optimality.best_constants import best_choice
from symrisk.errors import ModelError
from symrisk.model.atoms import Datum, sources_of
from symrisk.model.inputs import as_list, as_sympy
from symrisk.model.problem import Problem
from symrisk.model.sets import membership
from symrisk.questions.asking import Options, ask
from symrisk.questions.derivation import Derivation, plain
from symrisk.questions.oracles import Oracles

__all__ = ["compare", "dominates", "max_risk", "minimize_risk"]

best_constants = Oracles("best_constants")
choices = Oracles("choices")

_CRITERIA = ("risk", "max_risk", "bayes_risk")
#: A range of integers no longer than this is listed point by point.
_LONGEST_LIST = 200


def max_risk(T: Any, target: Any, *, loss: Any = None, over: Any = None, **options: Unpack[Options]) -> Derivation:
    """The supremum of the risk over the unknown parameters, or over the sets in ``over={theta: Interval(0, 1)}``.

    ``.at`` maps each unknown to where the supremum is attained or approached, and ``.attained`` says which.
    """
    options = restricted(options, over, target, T)
    return ask("max_risk", worst_case.max_risk, choices.MAX_RISK, options, T, target=target, loss=loss, estimators=True)


def compare(
    T1: Any,
    T2: Any,
    target: Any,
    *,
    loss: Any = None,
    by: str = "risk",
    prior: Any = None,
    over: Any = None,
    **options: Unpack[Options],
) -> Derivation:
    """The condition under which ``T1`` is strictly better than ``T2``, by "risk", "max_risk" or "bayes_risk"."""
    options, prior = restricted(options, over, target, T1, T2), _prior_for(by, prior)
    rule, oracle = comparison.compare, choices.COMPARISON
    return ask("compare", rule, oracle, options, T1, T2, target=target, loss=loss, prior=prior, estimators=True, by=by)


def dominates(
    T1: Any, T2: Any, target: Any, *, loss: Any = None, over: Any = None, **options: Unpack[Options]
) -> Derivation:
    """Whether the risk of ``T1`` is nowhere above that of ``T2`` and somewhere below, or the condition for that."""
    options = restricted(options, over, target, T1, T2)
    rule, oracle = dominance.dominates, choices.DOMINANCE
    return ask("dominates", rule, oracle, options, T1, T2, target=target, loss=loss, estimators=True)


def minimize_risk(
    T: Any,
    target: Any,
    c: Any,
    *,
    loss: Any = None,
    by: str = "risk",
    prior: Any = None,
    unbiased: bool = False,
    over: Any = None,
    **options: Unpack[Options],
) -> Derivation:
    """The value of the constant ``c`` in ``T`` that makes the criterion least; a list of constants gives a dict.

    ``.estimator`` is ``T`` with that value put in, and ``.risk`` is the least value of the criterion.
    """
    return ask(
        "minimize_risk",
        best_choice,
        best_constants.BEST_CONSTANT,
        restricted(options, over, target, T),
        T,
        target=target,
        loss=loss,
        prior=_prior_for(by, prior),
        estimators=True,
        constants=_constants(c, T, target),
        many=isinstance(c, list | tuple),
        by=by,
        unbiased=bool(unbiased),
    )


def restricted(options: Options, over: Any, target: Any, *estimators: Any) -> Options:
    """The options with the sets in ``over`` as assumptions, and their parameters among the unknowns."""
    if over is None:
        return options
    if not isinstance(over, Mapping) or not all(map(_is_plain_symbol, over)):
        raise ModelError("over= is a dict from a parameter to its set, as in over={p: Interval(0, b)}.")
    facts = [
        membership(parameter, _as_set(values), whole=bool(parameter.is_integer)) for parameter, values in over.items()
    ]
    unknown = as_list(options.get("unknown"))
    stated = [as_sympy(plain(one), "the estimator") for one in (*estimators, *as_list(options.get("data")))]
    model, in_target = Problem("", sources=sources_of(*stated)), as_sympy(plain(target), "the target").free_symbols
    if strays := [parameter for parameter in over if parameter not in (*model.parameters, *in_target)]:
        raise ModelError(
            f"{strays[0]} in over= is not in the model, whose parameters are {list(model.parameters)}. "
            "State facts about other symbols with assume=."
        )
    if not unknown:
        sizes = {symbol for source in model.sources for size in source.family.sizes for symbol in size.free_symbols}
        unknown = [parameter for parameter in model.parameters if parameter in in_target - sizes]
    return options | {
        "assume": [*as_list(options.get("assume")), *facts],
        "unknown": list(dict.fromkeys([*unknown, *over])),
    }


def _as_set(values: Any) -> Set:
    if isinstance(values, list | set | frozenset | range):
        values = FiniteSet(*(as_sympy(value, "a value in over=") for value in values))
    if isinstance(values, Range) and not values.free_symbols and values.is_finite_set and len(values) <= _LONGEST_LIST:
        values = FiniteSet(*values)
    if not isinstance(values, Set):
        raise ModelError(f"{values!r} in over= is not a set. Write Interval(a, b) for a range, or a list of values.")
    return as_sympy(values, "a set in over=")


def _prior_for(by: Any, prior: Any) -> Any:
    if by not in _CRITERIA:
        raise ModelError(f'by= must be "risk", "max_risk" or "bayes_risk", not {by!r}.')
    if by == "bayes_risk" and prior is None:
        raise ModelError('by="bayes_risk" needs a prior, as in prior={p: Uniform(0, 1)}.')
    return prior if by == "bayes_risk" else None


def _constants(given: Any, estimator: Any, target: Any) -> tuple[Symbol, ...]:
    constants = tuple(dict.fromkeys(as_list(given)))
    estimator, target = as_sympy(plain(estimator), "the estimator"), as_sympy(plain(target), "the target")
    if not constants or not all(map(_is_plain_symbol, constants)):
        raise ModelError(
            "Give the constant to choose as a symbol, or a list of them: minimize_risk(c*X.mean(), mu, c)."
        )
    held = {symbol for datum in estimator.atoms(Datum) for part in datum.held[1:] for symbol in part.free_symbols}
    for constant in constants:
        if constant in target.free_symbols:
            raise ModelError(
                f"{constant} is part of the target, so it is not ours to choose. Name a constant of the estimator."
            )
        if constant not in estimator.free_symbols | held:
            raise ModelError(f"The estimator {estimator} does not contain {constant}. Name one of its own constants.")
    return constants


def _is_plain_symbol(value: Basic) -> bool:
    return isinstance(value, Symbol) and not isinstance(value, Datum)
