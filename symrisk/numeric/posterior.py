"""Means under the posterior, from prior × likelihood alone."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sympy import Basic, Expr, S

from symrisk.errors import SymriskError
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import Array, CannotTell, np, quietly
from symrisk.numeric.effort import QUICK, Effort
from symrisk.numeric.likelihood import log_density, log_joint_density
from symrisk.numeric.means import SAFETY, in_order
from symrisk.numeric.quadrature import ERROR, SIZE, VALUE, Quadrature, Sweep, Tilt
from symrisk.numeric.report import Estimate
from symrisk.numeric.scope import Scope, symbols_in
from symrisk.numeric.usage import DRAW, usages
from symrisk.numeric.values import in_doubles
from symrisk.numeric.variables import variable_of


class Posterior:
    """The parameters' law given the data in ``point``. An observation that is not in ``point`` is a new draw."""

    def __init__(self, problem: Problem, point: Mapping[Any, Any], effort: Effort) -> None:
        self.problem, self.fixed, self.variables = problem, in_doubles(point), in_order(problem.prior)
        smooth = {variable.key for variable in self.variables if not variable.is_discrete}
        pieces = (piece for source in problem.sources for piece in variable_of(DRAW, source.family).pieces)
        if any(piece.kind == "point" and symbols_in(piece.lower) & smooth for piece in pieces):
            raise CannotTell("a point mass moves with the parameter, and no node would meet it")
        self.intervals = sum(not variable.is_discrete for variable in self.variables)
        self.effort = replace(effort, accuracy=effort.accuracy * (1e-2, 1e-2, 0.3, 1e3)[min(self.intervals, 3)])
        self.method = "quadrature of prior × likelihood" if self.intervals else "sum of prior × likelihood"
        self.tilt = Tilt(partial(log_joint_density, problem.sources), len(self.variables), {})

    def means(self, integrands: Sequence[Expr | Sweep]) -> Array:
        """VALUE, SIZE and a bound on the ERROR, for each integrand."""
        used = (usage.source for one in integrands for usage in usages(one.expr if isinstance(one, Sweep) else one))
        draws = [variable_of(draw, draw.family) for draw in dict.fromkeys(used) if draw not in self.fixed]
        totals = Quadrature(
            [*self.variables, *draws], [S.One, *integrands], self.fixed, self.effort, self.tilt
        ).totals()
        (mass, _, slip), means = totals[:, 0, 0], totals[:, 1:, 0] / totals[VALUE, 0, 0]
        floor = (1e-11, 1e-9, 3e-8)[min(self.intervals + len(draws), 2)]
        means[ERROR] = SAFETY * (means[ERROR] + means[SIZE] * slip / mass) + floor * means[SIZE]
        means[ERROR] += math.exp(-self.effort.depth)
        return means

    def evidence(self) -> Estimate:
        rule = Quadrature(self.variables, [S.One], self.fixed, self.effort, self.tilt)
        value, _, error = rule.totals()[:, 0, 0] * np.exp(rule.offset)
        return Estimate.of(value, SAFETY * error + 1e-7 * value, value, self.method)

    def log_density(self, key: Basic, values: Array) -> Array:
        """The marginal posterior density of one parameter, or its mass, but for a constant."""

        def tilt(scope: Scope) -> Array:
            return self.tilt.log(scope) + log_density(self.problem.prior[key], scope(key), scope, key)

        if not (others := [variable for variable in self.variables if variable.key != key]):
            return tilt(Scope({**self.fixed, key: values}))
        effort = replace(self.effort, accuracy=1e-9)
        rule = Quadrature(others, [S.One], self.fixed, effort, Tilt(tilt, len(others), {}))
        return np.log(rule.totals({key: values[:, None]})[VALUE, 0]) + rule.offset

    def visited(self, expr: Expr) -> Array:
        """The values that ``expr`` takes at the nodes of a rough quadrature, in increasing order. They span its law."""
        seen = []

        def note(scope: Scope) -> Array:
            if scope.switches is None:
                seen.append(np.ravel(scope(expr)))
            return np.float64(1)

        Quadrature(self.variables, [note], self.fixed, replace(self.effort, accuracy=1.0), self.tilt).totals()
        values = np.unique(np.concatenate(seen))
        return values[np.isfinite(values)]


@quietly
def posterior_means(
    problem: Problem, exprs: Sequence[Expr], point: Mapping[Any, Any], effort: Effort = QUICK
) -> list[Estimate]:
    try:
        posterior = Posterior(problem, point, effort)
        means = posterior.means(exprs)
    except (CannotTell, SymriskError) as reason:
        return [Estimate.unknown(str(reason))] * len(exprs)
    return [Estimate.of(value, error, size, posterior.method) for value, size, error in means.T]
