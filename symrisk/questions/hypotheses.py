"""Questions about tests, intervals and bounds on the loss."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

from sympy import And, Basic, Dummy, Eq, Expr, Interval, Lambda, Piecewise, Set

from symrisk.algebra.logic import conjuncts
from symrisk.decision import hypotheses, tail_bounds
from symrisk.decision import neyman_pearson as lemma
from symrisk.errors import ModelError, SymriskError
from symrisk.model.atoms import has_data, sources_of
from symrisk.model.inputs import as_condition, as_expression, as_list, as_symbol, as_sympy
from symrisk.model.problem import Problem
from symrisk.model.sets import indicator, membership
from symrisk.questions.asking import Options, ask
from symrisk.questions.decision_plots import plotting
from symrisk.questions.derivation import Derivation, plain
from symrisk.questions.oracles import Oracles
from symrisk.questions.risks import risk
from symrisk.render.loss_plot import loss_figure

__all__ = [
    "coverage",
    "expected_length",
    "loss_bound",
    "neyman_pearson",
    "plot_loss",
    "power_function",
    "sample_size",
    "size_of_test",
    "zero_one_risk",
]

choices = Oracles("choices")
expectations = Oracles("expectations")
checks = Oracles("hypotheses")

_SIMULATED_LOSSES = 100_000


def power_function(test: Any, **options: Unpack[Options]) -> Derivation:
    """The probability of rejecting. ``test`` is the event of rejection, or its probability given the data."""
    return ask("power_function", hypotheses.power_function, checks.MEAN, options, test, read=_as_test)


def size_of_test(test: Any, null: Any, **options: Unpack[Options]) -> Derivation:
    """The supremum of the power over ``null``: a condition on the parameters, or a dict of their values or sets."""
    null, tested = _null_hypothesis(null, test)
    assumed = [*as_list(options.get("assume")), null, *_ranges_of_bounds(null, tested, test)]
    options |= {"assume": assumed, "unknown": as_list(options.get("unknown")) or tested}
    rejecting = Lambda((Dummy(), action := Dummy()), action)
    rule, oracle = hypotheses.size_of_test, choices.MAX_RISK
    return ask("size_of_test", rule, oracle, options, test, target=tested[0], loss=rejecting, read=_as_test)


def zero_one_risk(test: Any, null: Any, **options: Unpack[Options]) -> Derivation:
    """The probability that the test errs: by rejecting where ``null`` holds, and by accepting elsewhere."""
    null, tested = _null_hypothesis(null, test)
    options |= {"unknown": as_list(options.get("unknown")) or tested}
    erring = Lambda((Dummy(), action := Dummy()), Piecewise((action, null), (1 - action, True)))
    rule, oracle = hypotheses.zero_one_risk, expectations.RISK
    return ask("zero_one_risk", rule, oracle, options, test, target=tested[0], loss=erring, read=_as_test, null=null)


def neyman_pearson(X: Any, null: Any, alternative: Any, alpha: Any, **options: Unpack[Options]) -> Derivation:
    """The most powerful test of size ``alpha`` between two simple hypotheses, each a dict such as ``{mu: 0}``.

    The value is the event of rejection, or for discrete data its probability given the data. The test compares
    ``.statistic`` with ``.threshold``.
    """
    null, alternative = _simple_hypothesis(null, "null"), _simple_hypothesis(alternative, "alternative")
    sources = sources_of(*(as_sympy(source, "the data") for source in as_list(X)))
    if null.keys() != alternative.keys() or not set(null) <= set(Problem("", sources=sources).parameters):
        raise ModelError("Both hypotheses must give values to the same parameters of the model.")
    laws = [
        source.family.xreplace(hypothesis) for source in sources if source.is_iid for hypothesis in (null, alternative)
    ]
    stated = {fact for source in sources for fact in source.family.constraints}
    alpha, options = _probability(
        alpha, "alpha", options, *(fact for law in laws for fact in law.constraints if fact not in stated)
    )
    options |= {"unknown": list(null)}
    rule, oracle = lemma.neyman_pearson, checks.MOST_POWERFUL
    return ask("neyman_pearson", rule, oracle, options, data=X, null=null, alternative=alternative, alpha=alpha)


def coverage(interval: Any, target: Any, **options: Unpack[Options]) -> Derivation:
    """The probability that ``interval``, an ``Interval`` or a pair of statistics (closed), holds ``target``."""
    rule, oracle, open_ends = hypotheses.coverage, checks.MEAN, _open_ends(plain(interval))
    return ask("coverage", rule, oracle, options, *_ends(interval), target=target, estimators=True, open_ends=open_ends)


def expected_length(interval: Any, **options: Unpack[Options]) -> Derivation:
    """The mean length of ``interval``, an ``Interval`` or a pair of statistics."""
    return ask("expected_length", hypotheses.expected_length, checks.MEAN, options, *_ends(interval))


def loss_bound(
    T: Any, target: Any, epsilon: Any, *, loss: Any = None, method: str | None = None, **options: Unpack[Options]
) -> Derivation:
    """A B with P(loss ≥ B) ≤ ``epsilon``, by the ``method`` "exact", "markov", "chebyshev" or "hoeffding".

    By default it is exact where the loss's law is known, and otherwise the least of the rest. ``.bounds`` has each.
    """
    epsilon, options = _probability(epsilon, "epsilon", options)
    rule, oracle = tail_bounds.loss_bound, checks.BOUND
    return ask(
        "loss_bound",
        rule,
        oracle,
        options,
        T,
        target=target,
        loss=loss,
        estimators=True,
        epsilon=epsilon,
        method=_method(method),
    )


def sample_size(
    T: Any,
    target: Any,
    bound: Any,
    epsilon: Any,
    *,
    loss: Any = None,
    method: str = "exact",
    **options: Unpack[Options],
) -> Derivation:
    """The least n at which ``method``, as in ``loss_bound``, shows that P(loss ≥ ``bound``) ≤ ``epsilon``."""
    bound = as_expression(plain(bound), "the bound")
    if bound.is_nonpositive:
        raise ModelError(f"The bound on the loss must be positive, not {bound}.")
    epsilon, options = _probability(epsilon, "epsilon", options, bound > 0)
    particulars = {"bound": bound, "epsilon": epsilon, "method": _method(method)}
    rule, oracle = tail_bounds.sample_size, checks.SAMPLE_SIZE
    return ask("sample_size", rule, oracle, options, T, target=target, loss=loss, estimators=True, **particulars)


def plot_loss(
    T: Any, target: Any, epsilon: Any, *, at: Any = None, loss: Any = None, **options: Unpack[Options]
) -> Any:
    """A matplotlib figure of the loss's law at the values ``at``, simulated, with its risk and its bounds marked."""
    with plotting(options, T, target, epsilon, at, loss):
        return _loss_figure(T, target, epsilon, at, loss, options)


def _loss_figure(T: Any, target: Any, epsilon: Any, at: Any, loss: Any, options: Options) -> Any:
    from symrisk.numeric.datasets import simulate
    from symrisk.numeric.expectations import loss_of
    from symrisk.numeric.values import user_point, values_at

    bounded = loss_bound(T, target, epsilon, loss=loss, **options)
    problem = bounded._problem
    point = user_point(problem, at or {})
    incurred = loss_of(problem.loss, problem.target, problem.subjects[0])
    losses = values_at(incurred, point | simulate(problem.sources, point, _SIMULATED_LOSSES))
    marks = {}
    for method in [None, *bounded.bounds]:
        try:
            result = (
                loss_bound(T, target, epsilon, loss=loss, method=method, **options)
                if method
                else risk(T, target, loss=loss, **options)
            )
            if (value := result.evaluate(point)).is_finite:
                marks[method] = float(value)
        except SymriskError:
            continue  # it has no closed form, or does not hold at these values
    mean = marks.pop(None, None)
    return loss_figure(
        losses,
        mean,
        {str(name): bound for name, bound in marks.items()},
        float(problem.options["epsilon"].xreplace(point)),
    )


def _as_test(value: Any, role: str) -> Basic:
    test = as_condition(value, role) if isinstance(value, bool) else as_sympy(value, role)
    test = test if isinstance(test, Expr) else indicator(test)
    chances = [chance for chance, _ in test.args] if isinstance(test, Piecewise) else [test]
    if not has_data(test) or any(chance.is_negative or (chance - 1).is_positive for chance in chances):
        raise ModelError(f"A test is an event about the data, or a function of them between 0 and 1, not {test}.")
    return test


def _null_hypothesis(null: Any, test: Any) -> tuple[Basic, list[Basic]]:
    """The hypothesis as a condition, and the parameters that it is about."""
    if isinstance(null, Mapping):
        null = And(
            *(
                membership(key, value) if isinstance(value, Set) else Eq(key, as_expression(value, "a value"))
                for key, value in null.items()
            )
        )
    condition = as_condition(null, "the null hypothesis")
    parameters = Problem("", sources=sources_of(_as_test(plain(test), "the test"))).parameters
    if has_data(condition) or not (tested := [one for one in parameters if one in condition.free_symbols]):
        raise ModelError(
            f"The null hypothesis must be about the model's parameters {list(parameters)}, not {condition}."
        )
    return condition, tested


def _ranges_of_bounds(null: Basic, tested: list[Basic], test: Any) -> list[Basic]:
    """In p ≤ p₀, the symbol p₀ is a value of p."""
    if not null.is_Relational or len(tested) != 1 or not all(side.is_Symbol for side in null.args):
        return []
    sources, (theta,) = sources_of(_as_test(plain(test), "the test")), tested
    bound = null.lhs if null.rhs == theta else null.rhs
    facts = (fact for source in sources for fact in source.family.constraints if fact.free_symbols == {theta})
    return [fact.xreplace({theta: bound}) for fact in facts]


def _simple_hypothesis(hypothesis: Any, name: str) -> dict[Basic, Expr]:
    if isinstance(hypothesis, Eq | And) and all(isinstance(part, Eq) for part in conjuncts(hypothesis)):
        hypothesis = dict(part.args for part in conjuncts(hypothesis))
    if not isinstance(hypothesis, Mapping) or not hypothesis:
        raise ModelError(f"Give the {name} hypothesis as the values of the parameters, as in {{mu: 0}}.")
    return {
        as_symbol(key, "a parameter"): as_expression(value, f"the value of {key}") for key, value in hypothesis.items()
    }


def _probability(value: Any, name: str, options: Options, *facts: Basic) -> tuple[Expr, Options]:
    """The value, and the options with what it and ``facts`` add to the assumptions."""
    chance = as_expression(value, name)
    if chance.is_nonpositive or (chance - 1).is_nonnegative:
        raise ModelError(f"{name} must be strictly between 0 and 1, not {chance}.")
    added = [fact for fact in (chance > 0, chance < 1, *facts) if fact.free_symbols]
    return chance, options | {"assume": [*as_list(options.get("assume")), *added]}


def _method(method: Any) -> Any:
    if method is not None and method not in tail_bounds.METHODS:
        raise ModelError(f'method= must be "exact", "markov", "chebyshev" or "hoeffding", not {method!r}.')
    return method


def _open_ends(interval: Any) -> tuple[bool, ...]:
    if not isinstance(interval, Interval):
        return False, False
    ends = ((interval.start, interval.left_open), (interval.end, interval.right_open))
    return tuple(bool(is_open) and not end.is_infinite for end, is_open in ends)


def _ends(interval: Any) -> tuple[Any, Any]:
    value = plain(interval)
    if isinstance(value, Interval):
        return value.start, value.end
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ModelError("Give the interval as Interval(lower, upper) or as the pair (lower, upper).")
    return value[0], value[1]
