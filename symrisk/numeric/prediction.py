"""Checks of predictors and of learning rules, from the joint density."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from sympy import Add, Basic, Expr, Float, Mul, Rational, S, Tuple

from symrisk.model.data import Observation
from symrisk.model.losses import ZeroOneLoss
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import Array, CannotTell, np, quietly
from symrisk.numeric.datasets import draw_data, simulate
from symrisk.numeric.effort import CAREFUL, Effort
from symrisk.numeric.expectations import loss_of
from symrisk.numeric.means import mean_at, means_at
from symrisk.numeric.points import points_for
from symrisk.numeric.report import CheckReport, Claim, Estimate, Oracle, Row
from symrisk.numeric.values import Point, number_at, user_point, values_at
from symrisk.numeric.vectors.moments import checked
from symrisk.numeric.verdict import check_value, compare

#: Random training sets are tried from this size, at which their errors have light enough tails to average.
_LEAST_SIZE = 12
_NEW_PAIRS = 12
#: The response's moments are computed at so many random inputs.
_FITTED_AT = 40


def _error(problem: Problem, point: Point, effort: Effort) -> Estimate:
    return mean_at(
        loss_of(problem.loss, problem.target, problem.subjects[0]), point, prior=problem.prior, effort=effort
    )


def _check_error(problem: Problem, claim: Claim) -> CheckReport:
    points = points_for(problem, claim, without=problem.prior)
    return check_value(claim, points, lambda point, effort: _error(problem, point, effort))


def _numeric_error(problem: Problem, values: Mapping[Any, Any]) -> Estimate:
    return _error(problem, user_point(problem, values, problem.prior), CAREFUL)


def _check_optimal(problem: Problem, claim: Claim) -> CheckReport:
    """No nearby prediction does better: at some inputs, or over all of them for a predictor of a given form."""
    response, options = problem.target, problem.options
    inputs = [variable for variable in problem.prior if variable != response]

    def at_inputs(point: Point, effort: Effort, seed: int) -> Row:
        drawn = _drawn(problem, point, seed)
        given = point | {variable: drawn[variable] for variable in inputs}
        action = number_at(claim.value, given)
        if not math.isfinite(action):
            raise CannotTell("the claim is undefined here")
        law = problem.prior[response]
        weight = Mul(*(problem.prior[x].density(x) for x in inputs if problem.prior[x].has(response)))
        width = Rational(str(round(0.002 * (abs(action) or 1), 12)))
        centre = Rational(action).limit_denominator(10**9)
        is_class = law.support.is_FiniteSet or (law.is_discrete and isinstance(problem.loss, ZeroOneLoss))
        is_class &= loss_of(problem.loss, response, S.Half).is_Piecewise
        rivals = list(law.xreplace(given).support)[:50] if is_class else [centre - width, centre + width]
        gains = [
            weight * (loss_of(problem.loss, response, rival) - loss_of(problem.loss, response, centre))
            for rival in rivals
        ]
        return _none_better(given, means_at(gains, given, prior={response: law}, effort=effort))

    def over_inputs(point: Point, effort: Effort) -> Row:
        features = [options["form"].diff(coefficient) for coefficient in options["coefficients"]]
        moved = [
            claim.value + step * feature for feature in features for step in (Rational(1, 5000), Rational(-1, 5000))
        ]
        gains = [(response - rival) ** 2 - (response - claim.value) ** 2 for rival in moved]
        return _none_better(point, means_at(gains, point, prior=problem.prior, effort=effort))

    def test(point: Point, effort: Effort) -> list[Row]:
        return (
            [over_inputs(point, effort)] if "form" in options else [at_inputs(point, effort, seed) for seed in range(4)]
        )

    without = (*problem.prior, *options.get("coefficients", ()))
    return checked(
        lambda: points_for(problem, Claim(None, claim.conditions), without=without, count=3, edges=False), test
    )


def _none_better(point: Point, gains: Sequence[Estimate]) -> Row:
    is_beaten = any(one.value < -one.error - 1e-14 for one in gains)
    is_clear = all(one.value > one.error or one.error <= 1e-9 * max(one.scale, 1e-3) for one in gains)
    verdict = False if is_beaten else True if is_clear else None
    return Row(point, True, verdict, gains[0].method, 0, verdict, "no rival has a smaller expected loss")


def _drawn(problem: Problem, point: Point, seed: int) -> Point:
    drawn: Point = {}
    for variable in _in_order(problem):
        source = Observation("drawn", problem.prior[variable])
        drawn[variable] = draw_data([source], point | drawn, 10 * seed + len(drawn))[source]
    return drawn


def _in_order(problem: Problem) -> list[Basic]:
    """Each variable after those that its law uses."""
    ordered: list[Basic] = []
    for _ in problem.prior:
        pending = [variable for variable in problem.prior if variable not in ordered]
        ordered += [variable for variable in pending if not problem.prior[variable].has(*pending)]
    return ordered


def _features(problem: Problem) -> tuple[list[Expr], Expr]:
    form, coefficients = problem.subjects[0], problem.options["coefficients"]
    return [form.diff(one) for one in coefficients], form.xreplace(dict.fromkeys(coefficients, S.Zero))


def _design(features: Iterable[Expr], values: Point, shape: tuple[int, ...]) -> Array:
    return np.stack([np.broadcast_to(values_at(feature, values), shape) for feature in features], axis=-1)


def _check_minimizer(problem: Problem, claim: Claim) -> CheckReport:
    options, (features, offset) = problem.options, _features(problem)
    training = dict(options["training"])

    @quietly
    def test(point: Point, effort: Effort) -> list[Row]:
        size, generator = int(options["size"].xreplace(point)), np.random.default_rng(len(point))
        sources = [one for one in training.values() if one in problem.sources]
        point = point | draw_data(sources, point)
        for base in training.values():
            if not isinstance(base, Tuple) and base not in sources:
                point[base] = [
                    Rational(int(value), 7) for value in generator.choice(np.arange(1, 40), size, replace=size > 39)
                ]
        columns = {
            key: [number_at(one, point) for one in point.get(values, values)] for key, values in training.items()
        }
        at = {key: value for key, value in point.items() if key.is_Symbol} | {
            key: np.array(one) for key, one in columns.items()
        }
        design = _design(features, at, (size,))
        if not np.isfinite(design).all() or np.linalg.cond(design) > 1e6 or size < len(features):
            raise CannotTell("the features are nearly dependent")
        fit = np.linalg.lstsq(design, at[problem.target] - values_at(offset, at), rcond=None)[0]
        value = fit @ [number_at(one, point) for one in features] + number_at(offset, point)
        return [
            compare(
                point, number_at(claim.value, point), Estimate.of(value, 1e-7 * (1 + abs(value)), 1, "least squares")
            )
        ]

    enough = problem.but(
        space=(*problem.space, options["size"] > len(features)) if options["size"].free_symbols else problem.space
    )
    return checked(lambda: points_for(enough, without=options["coefficients"], count=3, edges=False), test)


@quietly
def _learning_error(problem: Problem, point: Point, effort: Effort) -> Estimate:
    try:
        return (_for_fixed_inputs if "inputs" in problem.options else _by_simulation)(problem, point, effort)
    except (CannotTell, np.linalg.LinAlgError) as reason:
        return Estimate.unknown(str(reason))


def _moments_at(problem: Problem, point: Point, effort: Effort) -> tuple[float, float]:
    """The response's mean and standard deviation at the inputs in ``point``: all that a linear fit's error feels."""
    response = S(problem.target)
    first, second = means_at([response, response**2], point, prior={response: problem.prior[response]}, effort=effort)
    if not first.error + second.error <= 1e-5 * second.value:
        raise CannotTell("the response has no accurate second moment")
    return first.value, math.sqrt(max(second.value - first.value**2, 0))


def _for_fixed_inputs(problem: Problem, point: Point, effort: Effort) -> Estimate:
    """Averages over 2n training sets, in each of which one response is off its mean."""
    options, response, (features, offset) = problem.options, problem.target, _features(problem)

    def numbers(place: Mapping[Basic, Expr]) -> Point:
        return point | {key: value.xreplace(point) for key, value in place.items()}

    rows = [
        numbers(dict(zip(options["inputs"], row, strict=True))) for row in zip(*options["inputs"].values(), strict=True)
    ]
    design = np.array([[number_at(feature, row) for feature in features] for row in rows])
    mean, spread = np.array([_moments_at(problem, row, effort) for row in rows]).T
    noise = np.diag(spread) * np.sqrt(len(rows))
    responses = mean - [number_at(offset, row) for row in rows] + np.vstack([noise, -noise])
    fits = np.linalg.lstsq(design, responses.T, rcond=None)[0].T
    errors = [(response - offset - Add(*map(Mul, map(Float, fit), features))) ** 2 for fit in fits]
    error = Add(*errors) / len(errors)
    if not (places := rows if options["in_sample"] else [numbers(options["at"])] if options.get("at") else []):
        return mean_at(error, point, prior=problem.prior, effort=effort).widened(1e-6 * float(spread.max()) ** 2)
    found = [mean_at(error, place, prior={response: problem.prior[response]}, effort=effort) for place in places]
    value = np.mean([one.value for one in found])
    return Estimate.of(value, max(one.error for one in found) + 1e-6 * value, value, found[0].method)


def _by_simulation(problem: Problem, point: Point, effort: Effort) -> Estimate:
    options, response, (features, offset) = problem.options, problem.target, _features(problem)
    size, laws = (
        int(options["size"].xreplace(point)),
        {key: law for key, law in problem.prior.items() if key != response},
    )
    if any(law.has(*problem.prior) for law in laws.values()):
        raise CannotTell("inputs that depend on each other are not simulated")
    runs, count = max(200, effort.budget // (size + _NEW_PAIRS)), size + _NEW_PAIRS
    sources = {key: Observation(f"input {key}", law) for key, law in laws.items()}
    drawn = simulate(sources.values(), point, runs * count, effort.seed)
    inputs = {key: drawn[source].reshape(runs, count) for key, source in sources.items()}
    for key, value in options.get("at", {}).items():
        inputs[key][:, size:] = float(value.xreplace(point))
    mean, variance = _interpolated(problem, point, inputs, (runs, count), effort)
    mean, design = mean - values_at(offset, point | inputs), _design(features, point | inputs, (runs, count))
    noise = np.random.default_rng(effort.seed).normal(size=(runs, size))
    known, responses = design[:, :size], mean[:, :size] + np.sqrt(variance[:, :size]) * noise
    fit = np.linalg.solve(known.swapaxes(1, 2) @ known, known.swapaxes(1, 2) @ responses[..., None])
    new = slice(size) if options["in_sample"] else slice(size, None)
    errors = (variance + (mean - (design @ fit)[..., 0]) ** 2)[:, new].mean(axis=1)
    error = 4 * errors.std() / np.sqrt(runs) + 1e-4 * errors.mean()
    return Estimate.of(errors.mean(), error, errors.mean(), f"simulating {runs} training sets")


def _interpolated(problem: Problem, point: Point, inputs: Point, shape: tuple[int, int], effort: Effort) -> Array:
    """The response's mean and variance at many inputs, from polynomials that fit them at a few, the extremes too."""
    columns = [values.ravel() for values in inputs.values()] or [np.zeros(math.prod(shape))]
    chosen = [*range(_FITTED_AT), *(pick(column) for column in columns for pick in (np.argmin, np.argmax))]
    at = [point | {key: column[place] for key, column in zip(inputs, columns, strict=False)} for place in chosen]
    known = np.array([_moments_at(problem, place, effort) for place in at]) ** [1, 2]
    scaled = [(column - column.mean()) / (np.ptp(column) or 1) for column in columns]
    for degree in range(1, 13 if len(columns) == 1 else 4):
        powers = [one for one in product(range(degree + 1), repeat=len(columns)) if sum(one) <= degree]

        def basis(places: Any, powers: Sequence[tuple[int, ...]] = powers) -> list[Array]:
            return [math.prod(column[places] ** k for column, k in zip(scaled, one, strict=True)) for one in powers]

        weights = np.linalg.lstsq(np.transpose(basis(chosen)), known, rcond=None)[0]
        if (
            2 * len(powers) <= len(chosen)
            and np.abs(np.transpose(basis(chosen)) @ weights - known).max() < 1e-5 * known[:, 1].mean()
        ):
            return (weights.T @ basis(slice(None))).reshape(2, *shape)
    raise CannotTell("the response's mean or variance is not smooth enough to interpolate")


def _check_learning(problem: Problem, claim: Claim) -> CheckReport:
    size, without = problem.options["size"], (*problem.prior, *problem.options["coefficients"])
    large = problem.but(space=(*problem.space, size >= _LEAST_SIZE), integers=problem.integers | size.free_symbols)
    points = points_for(large if size.free_symbols else problem, claim, without=without, count=2, edges=False)
    return check_value(claim, points, lambda point, effort: _learning_error(problem, point, effort))


def _numeric_learning(problem: Problem, values: Mapping[Any, Any]) -> Estimate:
    return _learning_error(
        problem, user_point(problem, values, (*problem.prior, *problem.options["coefficients"])), CAREFUL
    )


GENERALIZATION_ERROR = Oracle(_check_error, _numeric_error)
OPTIMAL_PREDICTOR = Oracle(_check_optimal)
EMPIRICAL_RISK_MINIMIZER = Oracle(_check_minimizer)
LEARNING_ERROR = Oracle(_check_learning, _numeric_learning)
