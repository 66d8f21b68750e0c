"""The numbers behind a plot of risks: the range to draw, and each curve on it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations, islice
from typing import Any

from matplotlib.figure import Figure
from sympy import Basic, Interval, Rational, S, Symbol

from symrisk.algebra.deadline import check_deadline
from symrisk.errors import ModelError
from symrisk.model.inputs import as_list, as_sympy
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import Array, np
from symrisk.numeric.climbing import exact, grid_for, is_allowed
from symrisk.numeric.effort import ROUGH
from symrisk.numeric.expectations import risk_at
from symrisk.numeric.values import Point, number_at, values_at
from symrisk.questions.asking import Options
from symrisk.questions.derivation import Derivation
from symrisk.render.plots import Panel, math_text, risk_figure, sign_changes

_FINE, _COARSE = 401, 41
_USUAL_WIDTH = 4.0
#: What doubles lose, as a share of a formula's terms; and the share of its value that a curve may be off by.
_ROUNDING, _UNSEEN = 1e-14, 1e-3
_REFINEMENTS, _MOST_REFINED = 2, 12


@dataclass(frozen=True)
class Sketch:
    """One panel's risks."""

    problem: Problem
    forms: Sequence[Derivation | None]
    theta: Symbol
    point: Point

    def panel(self, title: str) -> Panel:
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
        for _ in range(0 if is_whole or is_listed or None in self.forms else _REFINEMENTS):
            x = _refined(x, curves, errors)
            allowed = self._inside(x)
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
        if all(bounded):
            return first, last
        steps = np.geomspace(1e-5, 500, 400)
        x = first + steps if bounded[0] else last - steps[::-1] if bounded[1] else np.r_[-steps[::-1], 0, steps]
        known = [self._formula(form, x) for form in self.forms if form is not None]
        marks = [
            x[at]
            for curve, error in known
            for at, _ in sign_changes(np.diff(curve), 1e-9 * np.abs(curve[1:]) + error[1:] + error[:-1])
        ]
        marks += [x[at] for at, _ in _crossings(known)]
        usual = _USUAL_WIDTH * (5 if self.theta in self.problem.integers else 1)
        if bounded[0] or bounded[1]:
            reach = 2 * max((abs(mark - (first if bounded[0] else last)) for mark in marks), default=0.0) or usual
            return (first, first + reach) if bounded[0] else (last - reach, last)
        low, high = min(marks, default=0.0), max(marks, default=0.0)
        margin = 0.75 * (high - low) if high - low > max(1e-4, 0.05 * min(1, max(-low, high))) else usual
        return low - margin, high + margin

    def _formula(self, form: Derivation, x: Array) -> tuple[Array, Array]:
        """Its values in doubles, and how far cancellation may have moved each."""
        at = self.point | {self.theta: x}
        found = np.where(values_at(form.conditions, at), values_at(form.value, at), np.nan) + np.zeros(len(x))
        with np.errstate(all="ignore"):
            error = _ROUNDING * np.nan_to_num(_size_of_terms(form.value, at), posinf=0) + np.zeros(len(x))
        return np.where(np.isfinite(found), found, np.nan), error

    def _risks(self, number: int, x: Array, allowed: Array) -> tuple[Array, Array]:
        form = self.forms[number]
        found, errors = (np.full(len(x), np.nan), np.zeros(len(x))) if form is None else self._formula(form, x)
        highest = np.max(np.abs(found) - errors, initial=0, where=np.isfinite(found))
        for place in np.nonzero(allowed & (np.isnan(found) | (errors > _UNSEEN * highest)))[0]:
            check_deadline()
            at = self.point | {self.theta: exact(x[place])}
            if form is None:
                estimate = risk_at(self.problem, self.problem.subjects[number], at, ROUGH)
                if estimate.error <= 0.1 * abs(estimate.value) + 1e-9:
                    found[place], errors[place] = estimate.value, estimate.error
            elif values_at(form.conditions, at):  # doubles overflow where exact arithmetic does not
                found[place], errors[place] = number_at(form.value, at), 0
        return np.where(allowed & np.isfinite(found), found, np.nan), errors


def _size_of_terms(expr: Basic, at: Point) -> Array:
    """What ``expr`` would come to if no terms cancelled."""
    if expr.is_Add or expr.is_Mul:
        return reduce(np.add if expr.is_Add else np.multiply, (_size_of_terms(arg, at) for arg in expr.args))
    return np.abs(values_at(expr, at))


def _crossings(curves: Iterable[tuple[Array, Array]]) -> Iterator[tuple[int, int]]:
    for (one, error), (other, more) in combinations(curves, 2):
        yield from sign_changes(one - other, error + more + 1e-9 * (np.abs(one) + np.abs(other)))


def _refined(x: Array, curves: Sequence[Array], errors: Sequence[Array]) -> Array:
    """``x`` with more points about each crossing and each highest point, since their places are written out."""
    peaks = (int(np.nanargmax(curve)) for curve in curves if np.isfinite(curve).any())
    spans = [(at - 1, at + 1) for at in peaks if 0 < at < len(x) - 1]
    spans += islice(_crossings(zip(curves, errors, strict=True)), _MOST_REFINED)
    finer = np.unique(np.concatenate([x, *(np.linspace(x[left], x[right], 12)[1:-1] for left, right in spans)]))
    return finer[np.r_[True, np.diff(finer) > 1e-9 * (x[-1] - x[0])]]


def against_the_norm(
    problem: Problem, settings: list[dict[Basic, Any]], labels: list[str], loss: Any, over: Any, options: Options
) -> Figure:
    from symrisk.questions.vector_plots import default_norm, norm_label, risk_against_norm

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
        errors = [1e-3 * np.abs(curve) for curve in curves]
        panels.append(Panel(title_of(setting, problem), x, curves, errors, (x[0] == 0, False)))
    return risk_figure(panels, labels, norm_label(problem.target))


def title_of(setting: Mapping[Basic, Any], problem: Problem) -> str:
    numbers = {key: as_sympy(value, f"the value of {key}") for key, value in setting.items() if type(key) is Symbol}
    return ", ".join(f"{math_text(key, problem.symbols)} = {float(value):.10g}" for key, value in numbers.items())
