"""Risk curves."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from typing import TYPE_CHECKING, Any, Unpack

from sympy import Basic, Expr, Interval, Rational, S, Symbol

from symrisk.algebra.deadline import DeadlinePassed, check_deadline, time_limit
from symrisk.errors import ModelError, NoClosedForm, OutOfTime
from symrisk.model.inputs import as_expression, as_list, as_sympy
from symrisk.model.posing import pose
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import Array, np
from symrisk.numeric.climbing import exact, grid_for, is_allowed
from symrisk.numeric.effort import ROUGH
from symrisk.numeric.expectations import risk_at
from symrisk.numeric.values import Point, number_at, user_point, values_at
from symrisk.questions.asking import Options
from symrisk.questions.decision import restricted
from symrisk.questions.derivation import DEFAULT_TIMEOUT, Derivation, plain
from symrisk.questions.risks import risk

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from symrisk.render.plots import Panel

__all__ = ["plot_risk"]


_FINE, _COARSE = 401, 41
_USUAL_WIDTH = 4.0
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
    from symrisk.render import plots

    estimators, names, target = _read(arguments, labels)
    options = restricted(options, over, target, *estimators) if not target.is_Matrix else options
    stated = {key: options.get(key) for key in ("data", "assume", "unknown")}
    problem = pose("risk", subjects=estimators, target=target, loss=loss, **stated)  # type: ignore[arg-type]
    settings = list(_settings(problem, n, values))
    shown = [plots.math_text(one) for one in estimators] if names is None else [plots.label_text(one) for one in names]
    if target.is_Matrix:
        return _against_the_norm(problem, settings, shown, loss, over, options)
    forms = [_closed_form(estimator, target, loss, options) for estimator in estimators]
    theta, timeout = _abscissa(problem, settings[0]), options.get("timeout", DEFAULT_TIMEOUT)
    try:
        with time_limit(timeout):
            panels = [
                _Sketch(problem, forms, theta, user_point(problem, one, [theta])).panel(_title(one)) for one in settings
            ]
    except DeadlinePassed:
        raise OutOfTime(
            f"The risks were not computed in {timeout:g} s. Allow more with timeout=, or lower n."
        ) from None
    return plots.risk_figure(panels, shown, plots.math_text(theta))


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


def _title(setting: Mapping[Basic, Any]) -> str:
    from symrisk.render.plots import math_text

    numbers = {key: as_sympy(value, f"the value of {key}") for key, value in setting.items() if type(key) is Symbol}
    return ", ".join(f"{math_text(key)} = {float(value):.10g}" for key, value in numbers.items())


def _abscissa(problem: Problem, setting: Mapping[Basic, Any]) -> Symbol:
    free = [theta for theta in problem.unknown if theta not in setting]
    if len(free) != 1:
        raise ModelError(
            f"A curve needs one unknown, but those left are {free}. Fix the others, and only them, with values=."
        )
    return free[0]


def _closed_form(estimator: Expr, target: Expr, loss: Any, options: Options) -> Derivation | None:
    try:
        return risk(estimator, target, loss=loss, **(Options(timeout=_SYMBOLIC_SECONDS) | options))
    except NoClosedForm:
        return None


@dataclass(frozen=True)
class _Sketch:
    """One panel's risks."""

    problem: Problem
    forms: Sequence[Derivation | None]
    theta: Symbol
    point: Point

    def panel(self, title: str) -> Panel:
        from symrisk.render.plots import Panel

        grid = grid_for(self.theta, self.problem, self.point | {self.theta: S.Zero})
        if len(grid) < 2:
            raise ModelError(f"At these values {self.theta} has no range to draw. Look at over= and assume=.")
        bounded = tuple(
            not self._allows(end + side * (1 + 9 * abs(end))) for end, side in ((grid[0], -1), (grid[-1], 1))
        )
        low, high = self._window(float(grid[0]), float(grid[-1]), bounded)
        is_whole = self.theta in self.problem.integers
        x = np.linspace(low, high, _COARSE if None in self.forms else _FINE)
        x = np.unique(np.round(x)) if is_whole else x
        allowed = np.array([self._allows(exact(value)) for value in x]) if len(x) <= _COARSE else self._inside(x)
        if is_listed := bool(allowed.sum() <= len(grid) and all(bounded) and not is_whole):
            x, allowed = np.array([float(value) for value in grid]), np.ones(len(grid), bool)
        curves, errors = zip(*(self._risks(number, x, allowed) for number in range(len(self.forms))), strict=True)
        if not np.isfinite(curves).any():
            raise ModelError("No risk is finite at these values, so there is nothing to draw. Try a larger n.")
        return Panel(title, x, curves, errors, (bounded[0], bounded[1]), is_whole or is_listed)

    def _allows(self, value: Rational) -> bool:
        return is_allowed(self.theta, value, self.problem, self.point)

    def _inside(self, x: Array) -> Array:
        facts = [fact for fact in self.problem.space if fact.has(self.theta)]
        return np.all(
            [np.ones(len(x), bool), *(values_at(fact, self.point | {self.theta: x}) for fact in facts)], axis=0
        )

    def _window(self, first: float, last: float, bounded: tuple[bool, ...]) -> tuple[float, float]:
        """A range without end is cut off beyond the crossings and the turning points of the closed forms."""
        from symrisk.render.plots import sign_changes

        if all(bounded):
            return first, last
        steps = np.geomspace(1e-2, 500, 240)
        x = first + steps if bounded[0] else last - steps[::-1] if bounded[1] else np.r_[-steps[::-1], 0, steps]
        known = [self._formula(form, x) for form in self.forms if form is not None]
        marks = [
            x[at]
            for curve in known
            for at, _ in sign_changes(np.diff(curve), 1e-9 * np.nanmax([1e-9, *np.abs(curve[:1])]))
        ]
        for one, other in combinations(known, 2):
            marks += [x[at] for at, _ in sign_changes(one - other, 1e-9 * (np.abs(one) + np.abs(other)))]
        usual = _USUAL_WIDTH * (5 if self.theta in self.problem.integers else 1)
        if bounded[0] or bounded[1]:
            reach = 2 * max((abs(mark - (first if bounded[0] else last)) for mark in marks), default=0.0) or usual
            return (first, first + reach) if bounded[0] else (last - reach, last)
        low, high = min(marks, default=0.0), max(marks, default=0.0)
        margin = 0.75 * (high - low) if high - low > 0.05 else usual
        return low - margin, high + margin

    def _formula(self, form: Derivation, x: Array) -> Array:
        at = self.point | {self.theta: x}
        found = np.where(values_at(form.conditions, at), values_at(form.value, at), np.nan) + np.zeros(len(x))
        return np.where(np.isfinite(found), found, np.nan)

    def _risks(self, number: int, x: Array, allowed: Array) -> tuple[Array, Array]:
        form, errors = self.forms[number], np.zeros(len(x))
        found = np.full(len(x), np.nan) if form is None else self._formula(form, x)
        for place in np.nonzero(allowed & np.isnan(found))[0]:
            check_deadline()
            at = self.point | {self.theta: exact(x[place])}
            if form is None:
                estimate = risk_at(self.problem, self.problem.subjects[number], at, ROUGH)
                if estimate.error <= 0.1 * abs(estimate.value) + 1e-9:
                    found[place], errors[place] = estimate.value, estimate.error
            elif values_at(form.conditions, at):  # doubles overflow where exact arithmetic does not
                found[place] = number_at(form.value, at)
        return np.where(allowed & np.isfinite(found), found, np.nan), errors


def _against_the_norm(
    problem: Problem, settings: list[dict[Basic, Any]], labels: list[str], loss: Any, over: Any, options: Options
) -> Figure:
    from symrisk.questions.vector_plots import default_norm, norm_label, risk_against_norm
    from symrisk.render.plots import Panel, risk_figure

    ranges = list(over.values()) if isinstance(over, Mapping) else as_list(over)
    if ranges and not (len(ranges) == 1 and isinstance(ranges[0], Interval) and ranges[0].measure.is_finite):
        raise ModelError("For a vector, over= is one bounded Interval of its norm, as in over={mu: Interval(0, 8)}.")
    panels = []
    for setting in settings:
        reach = (ranges[0].start, ranges[0].end) if ranges else (0, default_norm(problem.subjects[0], setting))
        x = np.linspace(*map(float, reach), _COARSE)
        of_norm = map(
            partial(risk_against_norm, target=problem.target, loss=loss, values=setting, options=options),
            problem.subjects,
        )
        curves = [np.array([at(float(norm)) for norm in x]) for at in of_norm]
        panels.append(Panel(_title(setting), x, curves, [1e-3 * np.abs(curve) for curve in curves], (x[0] == 0, False)))
    return risk_figure(panels, labels, norm_label(problem.target))
