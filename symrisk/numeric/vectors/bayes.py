"""Checks of a vector's posterior, from prior times likelihood."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any

from sympy import Basic, Expr, ImmutableMatrix, Mul, Piecewise, Rational, S, expand_log, log

from symrisk.model.problem import Problem
from symrisk.model.vectors.data import VectorSample
from symrisk.model.vectors.families import Dirichlet, Multinomial, MultivariateNormal
from symrisk.numeric.arrays import CannotTell, quietly
from symrisk.numeric.effort import Effort
from symrisk.numeric.report import CheckReport, Claim, Estimate, Row
from symrisk.numeric.values import Point, number_at
from symrisk.numeric.vectors import nodes
from symrisk.numeric.vectors.means import over_prior
from symrisk.numeric.vectors.moments import checked, covariances, low_moments, rows_against_law, rows_for
from symrisk.numeric.vectors.points import Written, numbers_at, points_of
from symrisk.numeric.verdict import compare

QUANTITIES = ("posterior_mean", "posterior_variance", "posterior_probability", "posterior_risk", "bayes_estimator")


class Belief:
    """The posterior at a point that holds the data."""

    def __init__(self, problem: Problem, point: Point, effort: Effort) -> None:
        self.written, self._effort = Written(problem, point, prior=True), effort
        self.laws = {source: self.written.law(source.family) for source in problem.sources}
        draws = [(law, row) for source, law in self.laws.items() for row in rows_of(source, point[source])]
        self.likelihood = Mul(*(law.formula(ImmutableMatrix(row)) for law, row in draws))
        self.symbols = [entry for entries in self.written.parameters.values() for entry in entries]
        self._priors = {key: self.written.law(law) for key, law in problem.prior.items()}

    @property
    def kernel(self) -> Expr:
        at = {
            key: ImmutableMatrix(entries) if key.is_Matrix else key for key, entries in self.written.parameters.items()
        }
        return self.likelihood * Mul(*(law.formula(at[key]) for key, law in self._priors.items()))

    @quietly
    def means(self, exprs: Sequence[Expr]) -> list[Estimate]:
        (law, *others), is_smooth = self._priors.values(), all(expr.is_polynomial(*self.symbols) for expr in exprs)
        if isinstance(law, Dirichlet) and not others and is_smooth:
            rules = [nodes.simplex(law, self.symbols, fine).reweighted(self.likelihood) for fine in (False, True)]
        elif (
            is_smooth
            and all(isinstance(one, MultivariateNormal) for one in self.laws.values())
            and self._is_unbounded()
        ):
            rules = [
                nodes.around_peak(expand_log(log(self.kernel), force=True), self.symbols, order) for order in (3, 4)
            ]
        else:
            total, *tops = over_prior([self.likelihood * expr for expr in (S.One, *exprs)], self.written, self._effort)
            if not total.value > 0:
                raise CannotTell("the likelihood is too narrow")
            return [_ratio(top, total) for top in tops]
        return nodes.estimates(exprs, rules, "quadrature of prior × likelihood")

    def _is_unbounded(self) -> bool:
        return all(
            isinstance(law, MultivariateNormal) or (not law.is_vector and law.support == S.Reals)
            for law in self._priors.values()
        )


def check_quantity(problem: Problem, claim: Claim) -> CheckReport:
    def test(point: Point, effort: Effort) -> list[Row]:
        belief = Belief(problem, point, effort)
        if problem.question == "posterior_probability":
            found = belief.means([Piecewise((1, belief.written(problem.subjects[0])), (0, True))])
        elif problem.question == "posterior_risk":
            found = belief.means([S(belief.written.loss(problem.subjects[0]))])
        elif problem.question == "posterior_variance":
            entries = belief.written.entries(problem.target)
            found = covariances(entries, entries, belief.means)
        else:
            found = belief.means(belief.written.entries(problem.target))
        return rows_for(point, numbers_at(claim.value, point), found)

    return checked(lambda: points_with_data(problem, claim), test)


def check_posterior(problem: Problem, claim: Claim) -> CheckReport:
    def test(point: Point, effort: Effort) -> list[Row]:
        belief, rows = Belief(problem, point, effort), []
        for target, law in claim.value.items() if isinstance(claim.value, dict) else [(problem.target, claim.value)]:
            found = belief.means(low_moments(belief.written.entries(target)))
            rows += rows_against_law(point, law, found, problem, effort)
        return rows

    return checked(lambda: points_with_data(problem, claim), test)


def check_predictive(problem: Problem, claim: Claim) -> CheckReport:
    """The density of a new draw is the ratio of the evidence with it to the evidence without."""

    @quietly
    def test(point: Point, effort: Effort) -> list[Row]:
        belief, source = Belief(problem, point, effort), problem.sources[0]
        new = ImmutableMatrix(_arbitrary_draw(belief.laws[source], random.Random(len(point))))
        kernels = (belief.kernel * belief.laws[source].formula(new), belief.kernel)
        totals = [
            [
                nodes.around_peak(expand_log(log(one), force=True), belief.symbols, order).weights.sum()
                for one in kernels
            ]
            for order in (3, 4)
        ]
        rough, value = (top / bottom for top, bottom in totals)
        found = Estimate.of(value, 4 * abs(value - rough) + 1e-9 * value, value, "quadrature of prior × likelihood")
        return [
            compare(
                point, number_at(belief.written.law(claim.value).density(new), {}), found, f"density at {list(new)}"
            )
        ]

    return checked(lambda: points_with_data(problem, claim), test)


def check_mode(problem: Problem, claim: Claim) -> CheckReport:
    """No small move, within the simplex if need be, raises the posterior density."""

    def test(point: Point, effort: Effort) -> list[Row]:
        belief = Belief(problem, point, effort)
        if belief.written.entries(problem.target) != belief.symbols:
            raise CannotTell("the mode of part of a vector is not checked")
        mode, kernel = numbers_at(claim.value, point), belief.kernel
        on_simplex = any(isinstance(law, Dirichlet) for law in problem.prior.values())

        def height(place: int, step: float) -> float:
            moved = [value + step * ((at == place) - (on_simplex and at == place - 1)) for at, value in enumerate(mode)]
            at = {symbol: S(value) for symbol, value in zip(belief.symbols, moved, strict=True) if symbol.is_Symbol}
            return number_at(kernel.xreplace(at), {}) if not on_simplex or min(moved) >= 0 else 0.0

        moves = [(place, step) for place in range(on_simplex, len(mode)) for step in (1e-3, -1e-3)]
        is_peak = all(height(*move) <= height(0, 0.0) for move in moves) and (
            not on_simplex or abs(sum(mode) - 1) < 1e-9
        )
        return [Row(point, True, is_peak, "moving each entry by 0.001", 0, is_peak, "it is a peak")]

    return checked(lambda: points_with_data(problem, claim), test)


def points_with_data(problem: Problem, claim: Claim) -> list[Point]:
    """The data are arbitrary small numbers in the support."""
    points = points_of(problem, Claim(None, claim.conditions), without=problem.prior)
    for seed, point in enumerate(points):
        generator, written = random.Random(seed), Written(problem, point, prior=True)
        for source, law in written.families.items():
            rows = [_arbitrary_draw(law, generator) for _ in written.draws[source]]
            point[source] = ImmutableMatrix(rows) if isinstance(source, VectorSample) else rows[0]
    return points


def rows_of(source: Basic, observed: Any) -> list[list[Expr]]:
    return observed.tolist() if isinstance(source, VectorSample) else [observed]


def _arbitrary_draw(law: Basic, generator: random.Random) -> list[Expr]:
    if isinstance(law, Multinomial):
        trials = generator.choices(range(law.dimension), k=int(law.m))
        return [S(trials.count(category)) for category in range(law.dimension)]
    return [Rational(generator.randint(-7, 9), 4) for _ in range(law.dimension)]


def _ratio(top: Estimate, bottom: Estimate) -> Estimate:
    value = top.value / bottom.value
    return Estimate.of(
        value, (top.error + abs(value) * bottom.error) / bottom.value, top.scale / bottom.value, top.method
    )
