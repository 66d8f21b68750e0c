"""The question that plots risks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from typing import TYPE_CHECKING, Any, Unpack

from sympy import Basic, Expr, Symbol

from symrisk.algebra.deadline import DeadlinePassed, check_deadline, seconds_left, time_limit
from symrisk.algebra.long_numbers import may_grow_long, short_numbers
from symrisk.errors import ModelError, NoClosedForm, OutOfTime
from symrisk.loading import load
from symrisk.model.inputs import as_expression, as_list, as_seconds
from symrisk.model.posing import pose
from symrisk.model.problem import Problem
from symrisk.questions.asking import Options
from symrisk.questions.decision import restricted
from symrisk.questions.derivation import DEFAULT_TIMEOUT, Derivation, plain
from symrisk.questions.risks import risk

if TYPE_CHECKING:
    from matplotlib.figure import Figure


__all__ = ["plot_risk"]


_MOST_PANELS = 12
#: Numbers draw the same curve, so a closed form is not waited for long.
_SYMBOLIC_SECONDS = 3.0


def plot_risk(
    *arguments: Any,
    loss: Any = None,
    n: Any = None,
    over: Any = None,
    values: Any = None,
    labels: Sequence[str] | None = None,
    **options: Unpack[Options],
) -> Figure:
    """``plot_risk(T1, T2, ..., target)``: the risk curves, with their crossings and maxima marked.

    The estimators may also be one list, or one dict from labels. ``n`` is the sample size and ``values`` has numbers
    for the other symbols; a list gives a panel for each entry. ``over={theta: Interval(a, b)}`` is the range drawn.
    A risk that has no closed form is computed numerically. The result is a matplotlib figure.
    """
    with plotting(options, arguments, loss, n, values):
        return _risk_figure(arguments, loss, n, over, values, labels, options)


@contextmanager
def plotting(options: Options, *inputs: Any) -> Iterator[None]:
    """The limits of a whole figure, with all the questions that it asks."""
    timeout = as_seconds(options.get("timeout", DEFAULT_TIMEOUT))
    load("matplotlib.figure")
    try:
        with time_limit(timeout), short_numbers(watched=may_grow_long(inputs)):
            yield
    except DeadlinePassed:
        raise OutOfTime(f"The figure was not made in {timeout:g} s. Allow more with timeout=, or lower n.") from None


def _risk_figure(
    arguments: tuple[Any, ...],
    loss: Any,
    n: Any,
    over: Any,
    values: Any,
    labels: Sequence[str] | None,
    options: Options,
) -> Figure:
    from symrisk.numeric.values import user_point
    from symrisk.questions.risk_curves import Sketch, against_the_norm, title_of
    from symrisk.render import plots

    estimators, names, target = _read(arguments, labels)
    options = restricted(options, over, target, *estimators) if not target.is_Matrix else options
    stated = {key: options.get(key) for key in ("data", "assume", "unknown")}
    problem = pose("risk", subjects=estimators, target=target, loss=loss, **stated)  # type: ignore[arg-type]
    settings = list(_settings(problem, n, values))
    shown = (
        [plots.math_text(one, problem.symbols) for one in estimators]
        if names is None
        else [plots.label_text(one) for one in names]
    )
    if target.is_Matrix:
        return against_the_norm(problem, settings, shown, loss, over, options)
    seconds = min(_SYMBOLIC_SECONDS if "timeout" not in options else math.inf, seconds_left() / (2 * len(estimators)))
    check_deadline()
    forms = [_closed_form(one, target, loss, options | Options(timeout=seconds)) for one in estimators]
    theta = _abscissa(problem, settings[0])
    panels = [
        Sketch(problem, forms, theta, user_point(problem, one, [theta])).panel(title_of(one, problem))
        for one in settings
    ]
    return plots.risk_figure(panels, shown, plots.math_text(theta, problem.symbols))


def _read(arguments: tuple[Any, ...], labels: Sequence[str] | None) -> tuple[list[Expr], list[str] | None, Expr]:
    *given, target = arguments or (None,)
    if len(given) == 1 and isinstance(given[0], Mapping):
        given, labels = list(given[0].values()), list(given[0]) if labels is None else labels
    given = as_list(given[0]) if len(given) == 1 else given
    if not given:
        raise ModelError("Give the estimators and then the target, as in plot_risk(T1, T2, p, n=10).")
    if labels is not None and len(as_list(labels)) != len(given):
        raise ModelError(f"Give one label for each of the {len(given)} estimators, in a list.")
    estimators = [as_expression(plain(one), "an estimator") for one in given]
    names = None if labels is None else [str(label) for label in as_list(labels)]
    return estimators, names, as_expression(plain(target), "the target")


def _settings(problem: Problem, n: Any, values: Any) -> Iterator[dict[Basic, Any]]:
    """The numbers for each panel."""
    if not isinstance(values, Mapping | None):
        raise ModelError("values= is a dict from symbols to numbers, as in values={sigma: 1}.")
    given = dict(values or {})
    if n is not None:
        sizes = (size for source in problem.sources for size in (source.size, *source.family.sizes))
        symbols = sorted({symbol for size in sizes for symbol in size.free_symbols} - set(given), key=str)
        named = [symbol for symbol in symbols if symbol.name == "n"] or symbols
        if len(named) != 1:
            raise ModelError(
                f"n= needs one symbol for the sample size, but there are {len(named)}. Use values= instead."
            )
        given = {named[0]: list(n) if isinstance(n, range) else n, **given}
    choices = [as_list(value) if type(key) is Symbol else [value] for key, value in given.items()]
    if not 1 <= math.prod(map(len, choices)) <= _MOST_PANELS:
        raise ModelError(f"A figure has from 1 to {_MOST_PANELS} panels. Change the lists in n= and values=.")
    return (dict(zip(given, chosen, strict=True)) for chosen in product(*choices))


def _abscissa(problem: Problem, setting: Mapping[Basic, Any]) -> Symbol:
    free = [theta for theta in problem.unknown if theta not in setting]
    if len(free) != 1:
        raise ModelError(
            f"A curve needs one unknown, but those left are {free}. Fix the others, and only them, with values=."
        )
    return free[0]


def _closed_form(estimator: Expr, target: Expr, loss: Any, options: Options) -> Derivation | None:
    try:
        return risk(estimator, target, loss=loss, **options)
    except NoClosedForm:
        return None
