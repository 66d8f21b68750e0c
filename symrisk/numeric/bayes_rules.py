"""Checks of what a posterior is searched for: its quantiles, its mode, and the action of least posterior risk."""

from __future__ import annotations

import math
from collections.abc import Callable

from sympy import Eq, Expr, FiniteSet, Interval, Le, Set

from symrisk.model.losses import KLLoss, ZeroOneLoss
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import Array, CannotTell, np
from symrisk.numeric.cases import indicator
from symrisk.numeric.expectations import loss_of
from symrisk.numeric.posterior import Posterior
from symrisk.numeric.quadrature import ERROR, VALUE, Sweep
from symrisk.numeric.report import Estimate, Row
from symrisk.numeric.scope import Scope
from symrisk.numeric.search import minimise
from symrisk.numeric.values import Point
from symrisk.numeric.variables import placeholder
from symrisk.numeric.verdict import compare

ACTION, _TRUTH = placeholder("action"), placeholder("truth")
#: Maps actions to their scores, the less the better, and to bounds on the errors of those.
Score = Callable[[Array], tuple[Array, Array]]


class Search:
    """The best action by ``score``, and how far from it an action can lie and be as good within the errors."""

    def __init__(
        self, score: Score, grid: Array, method: str, *, is_listed: bool = False, within: float = 1e-4
    ) -> None:
        self.score, self.grid, self.method, self.is_listed = score, grid, method, is_listed
        best, least = minimise(lambda actions: sum(score(actions)), grid, within=math.inf if is_listed else within)
        if not math.isfinite(least):
            raise CannotTell("no action with a finite posterior risk was found")
        self.spread = _spread(grid)
        self.best, self.least = best, least
        #: Whether the best action's loss is infinite if the target has this value.
        self.is_pole: Callable[[float], bool] = lambda _: False

    def estimate(self) -> Estimate:
        if self.is_listed:
            return Estimate.of(self.best, 1e-12 * abs(self.best), self.spread, self.method)
        steps = max(abs(self.best), self.spread / 100) * 10.0 ** np.arange(-8, 1.5, 0.5)
        values, errors = self.score(self.best + np.r_[-steps, steps])
        as_good = (values - errors <= self.least).reshape(2, -1).any(axis=0)
        reach = steps[~as_good].min(initial=math.inf)
        return Estimate.of(self.best, reach, self.spread, self.method)

    def row(self, point: Point, claimed: float) -> Row:
        """An action that is not the one found may still be as good: ties and flat stretches are common."""
        row = compare(point, claimed, self.estimate())
        if row.passed is False and not (self.is_listed and not np.isclose(self.grid, claimed).any()):
            (value,), (error,) = self.score(np.array([claimed]))
            if value - error <= self.least or (math.isfinite(value) and not math.isfinite(error)):
                return Row(point, claimed, self.best, f"{self.method}; the claim is as good", math.inf, None)
            # Quadrature cuts off a logarithmic divergence, which leaves only the action at the pole a finite risk.
            if math.isfinite(value) and self.is_pole(claimed):
                return Row(point, claimed, self.best, f"{self.method}; the claim is at a pole", math.inf, None)
        return row


def best_action(problem: Problem, posterior: Posterior, actions: Set | None) -> Search:
    if isinstance(problem.loss, ZeroOneLoss) and actions is None:
        return mode(problem, posterior)
    loss, scope = loss_of(problem.loss, problem.target, ACTION), Scope(posterior.fixed)
    lower, upper = (scope(actions.start), scope(actions.end)) if isinstance(actions, Interval) else (-np.inf, np.inf)

    def risks(grid: Array) -> tuple[Array, Array]:
        means = posterior.means([Sweep(loss, ACTION, grid)])
        return np.where((grid >= lower) & (grid <= upper), means[VALUE], np.nan), means[ERROR]

    method = "least posterior risk, by search"
    if isinstance(actions, FiniteSet):
        return Search(risks, np.unique([scope(action) for action in actions.args]), method, is_listed=True)
    body = _thinned(posterior.visited(problem.target), 15)
    wider = np.median(body) + _spread(body) * np.array([-300, -30, -5, -1.5, 1.5, 5, 30, 300])
    ends = [end for end in (lower, upper) if np.isfinite(end)]
    grid = np.unique(np.clip(np.r_[body, wider, ends, 0, 1], lower, upper))
    # (d − θ)²/d is a loss only for d > 0: where it turns negative away from the target's values, it is not meant.
    is_negative = risks(grid)[0] < 0
    search = Search(risks, grid if is_negative[np.isin(grid, body)].any() else grid[~is_negative], method)

    def is_pole(truth: float) -> bool:
        if isinstance(problem.loss, KLLoss):
            return False
        at = Scope({**posterior.fixed, _TRUTH: np.array([truth]), ACTION: np.array([search.best])})
        return not np.isfinite(at(loss_of(problem.loss, _TRUTH, ACTION))).all()

    search.is_pole = is_pole
    return search


def mode(problem: Problem, posterior: Posterior) -> Search:
    target: Expr = problem.target
    method = "greatest posterior density, by search"
    keys = [key for key in problem.prior if key in target.free_symbols]
    if all(problem.prior[key].is_discrete for key in keys):
        event, values = indicator(Eq(target, ACTION, evaluate=False)), posterior.visited(target)

        def chances(grid: Array) -> tuple[Array, Array]:
            parts = [
                posterior.means([Sweep(event, ACTION, part)]) for part in np.array_split(grid, len(grid) // 100 + 1)
            ]
            chance, _, error = np.concatenate(parts, axis=1)
            return -chance, error

        if target in keys:
            logs = posterior.log_density(target, values)
            values = values[logs > np.nanmax(logs) - 1]
        return Search(chances, values, "greatest posterior mass", is_listed=True)
    if len(keys) > 1 or not problem.prior[keys[0]].is_continuous:
        raise CannotTell("the density of this target is not at hand")
    (key,) = keys
    slope = target.diff(key)

    def heights(grid: Array) -> tuple[Array, Array]:
        logs = posterior.log_density(key, grid) - Scope({**posterior.fixed, key: grid}).log_abs(slope)
        slack = 1e-7 if len(problem.prior) > 1 else 1e-13
        return np.maximum(-logs, -1e300), np.where(np.isfinite(logs), slack * (1 + np.abs(logs)), 0)

    own = posterior.visited(key)
    grid = _thinned(own, 400 if len(problem.prior) == 1 else 60)
    if target == key:
        return Search(heights, grid, method, within=1e-7)
    mapped = Scope({**posterior.fixed, key: own})(target)
    if not (np.all(np.diff(mapped) >= 0) or np.all(np.diff(mapped) <= 0)):
        raise CannotTell("the target is not monotone in the parameter")
    return _Mapped(Search(heights, grid, method, within=1e-7), lambda x: Scope({**posterior.fixed, key: x})(target))


class _Mapped(Search):
    """A search over a parameter, reported in a monotone function of it."""

    def __init__(self, search: Search, function: Callable[[Array], Array]) -> None:
        found = search.estimate()
        best, *beside = function(found.value + found.error * np.array([0.0, -1.0, 1.0]))
        error = np.fmax(*np.abs(np.array(beside) - best))
        self._estimate = Estimate.of(best, error, max(abs(best), 1e3 * error), found.method)

    def estimate(self) -> Estimate:
        return self._estimate

    def row(self, point: Point, claimed: float) -> Row:
        return compare(point, claimed, self._estimate)


def quantile(target: Expr, posterior: Posterior, level: float) -> Estimate:
    """The least value at which the distribution function reaches ``level``, bracketed with the errors allowed for."""
    event, values = indicator(Le(target, ACTION, evaluate=False)), posterior.visited(target)
    grid = np.r_[values[0] - abs(values[0]) - 1, _thinned(values, 25)]
    for _ in range(7):
        chance, _, error = posterior.means([Sweep(event, ACTION, grid)])
        lower = grid[chance + error < level].max(initial=grid[0])
        upper = grid[chance - error > level].min(initial=grid[-1])
        if upper - lower < 1e-5 * abs(upper):
            break
        grid = np.linspace(lower, upper, 15)
    return Estimate.of((lower + upper) / 2, (upper - lower) * 0.51, _spread(values), "posterior quantile, by search")


def _thinned(values: Array, count: int) -> Array:
    return np.unique(values[np.linspace(0, len(values) - 1, count).round().astype(int)])


def _spread(values: Array) -> float:
    lower, middle, upper = np.quantile(values, [0.3, 0.5, 0.7])
    return float(min(upper - lower, abs(middle) + 1)) or 1.0
