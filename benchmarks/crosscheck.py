"""Poses seeded random problems to the engine, and has the independent checker judge every answer.

    python benchmarks/crosscheck.py --count 2000 --jobs 2 --timeout 2
    python benchmarks/crosscheck.py --first 417 --count 1 --verbose

A problem is a family, a sample size, a statistic, a loss, a prior and a question, drawn from its number alone.
The exit status is 1 if any answer is wrong or anything crashes.
"""

from __future__ import annotations

import argparse
import random
import statistics
import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

from sympy import Abs, Eq, Interval, Lambda, Max, Min, Piecewise, Rational, S, Sum, exp, log, oo, sqrt, symbols

import symrisk as sr
from symrisk.numeric.bayes import POSTERIOR_RISK
from symrisk.numeric.report import Claim
from symrisk.numeric.verdict import DIVERGES, LOOKS_FINITE
from symrisk.questions import asking

theta, n, m, a, b, c, k, s, t, d, i, x = symbols("theta n m a b c k s t d i x")
HALF = Rational(1, 2)


class Model(NamedTuple):
    """A family in ``theta``, the kind of range that ``theta`` has, and whether the draws are positive."""

    family: Any
    range: str
    is_positive: bool = False


MODELS = (
    Model(sr.Bernoulli(theta), "unit"),
    Model(sr.Binomial(m, theta), "unit"),
    Model(sr.Geometric(theta), "unit", True),
    Model(sr.Geometric(theta, start=0), "unit"),
    Model(sr.NegativeBinomial(m, theta), "unit"),
    Model(sr.Discrete({0: (1 - theta) ** 2, 1: 2 * theta * (1 - theta), 2: theta**2}), "unit"),
    Model(sr.Discrete({-1: theta / 2, 0: 1 - theta, 1: theta / 2}), "unit"),
    Model(sr.Poisson(theta), "positive"),
    Model(sr.DiscreteUniform(1, theta), "count", True),
    Model(sr.Binomial(theta, Rational(1, 3)), "count"),
    Model(sr.Normal(theta, sd=s), "real"),
    Model(sr.Normal(theta, 1), "real"),
    Model(sr.Normal(0, var=theta), "positive"),
    Model(sr.Normal(theta, var=theta**2), "positive"),
    Model(sr.LogNormal(theta, sd=s), "real", True),
    Model(sr.Laplace(theta, 1), "real"),
    Model(sr.Laplace(0, theta), "positive"),
    Model(sr.Logistic(theta, s), "real"),
    Model(sr.Uniform(0, theta), "positive", True),
    Model(sr.Uniform(-theta, theta), "positive"),
    Model(sr.Uniform(theta, 2 * theta), "positive", True),
    Model(sr.Uniform(theta - HALF, theta + HALF), "real"),
    Model(sr.Exponential(rate=theta), "positive", True),
    Model(sr.Exponential(scale=theta), "positive", True),
    Model(sr.Exponential(rate=k, loc=theta), "real"),
    Model(sr.Gamma(k, rate=theta), "positive", True),
    Model(sr.Gamma(2, scale=theta), "positive", True),
    Model(sr.InverseGamma(k, scale=theta), "positive", True),
    Model(sr.InverseGaussian(theta, k), "positive", True),
    Model(sr.ChiSquared(theta), "positive", True),
    Model(sr.Beta(theta, 1), "positive", True),
    Model(sr.Beta(1, theta), "positive", True),
    Model(sr.Pareto(shape=theta, scale=1), "positive", True),
    Model(sr.Pareto(shape=k, scale=theta), "positive", True),
    Model(sr.Weibull(shape=k, scale=theta), "positive", True),
    Model(sr.Rayleigh(theta), "positive", True),
    Model(sr.Continuous(2 * x / theta**2, x, Interval(0, theta)), "positive", True),
    Model(sr.Continuous(theta / (1 + x) ** (theta + 1), x, Interval(0, oo)), "positive", True),
)

PRIORS = {
    "unit": (
        *(sr.Beta(a, b), sr.Beta(2, 3), sr.Beta(HALF, HALF), sr.Uniform(0, 1), sr.Uniform(HALF, 1)),
        sr.Discrete({Rational(1, 4): Rational(1, 3), Rational(2, 3): Rational(2, 3)}),
    ),
    "positive": (
        *(sr.Gamma(a, rate=b), sr.InverseGamma(a, scale=b), sr.Exponential(1), sr.Pareto(shape=a, scale=b)),
        *(sr.Uniform(0, b), sr.Discrete({1: HALF, 2: HALF}), sr.Improper(1 / theta, theta, Interval.open(0, oo))),
    ),
    "real": (
        *(sr.Normal(a, sd=b), sr.Normal(0, 1), sr.Uniform(0, 1), sr.Exponential(rate=b), sr.Laplace(0, b)),
        *(sr.Discrete({-1: HALF, 1: HALF}), sr.Improper(1, theta, Interval(-oo, oo))),
    ),
    "count": (sr.Geometric(Rational(1, 3)), sr.DiscreteUniform(1, 6), sr.Discrete({2: HALF, 5: HALF})),
}

STATISTICS: tuple[Callable[[Any], Any], ...] = (
    lambda X: X.mean(),
    lambda X: c * X.mean(),
    lambda X: (X.sum() + 1) / (X.size + 2),
    lambda X: X.mean() ** 2,
    lambda X: X.mean(lambda x: x**2),
    lambda X: X.mean(Abs),
    lambda X: X.mean(lambda x: Piecewise((1, x <= 1), (0, True))),
    lambda X: X.var(ddof=1),
    lambda X: X.var(ddof=0),
    lambda X: X.std(ddof=1),
    lambda X: (X[1] + X.mean()) / 2,
    lambda X: X[1] * X[2],
    lambda X: X[1] - X[2],
    lambda X: Sum(i * X[i], (i, 1, X.size)),
    lambda X: exp(-X.mean()),
    lambda X: Max(X.mean(), HALF),
    lambda X: Min(X[1], 1),
    lambda X: X.max(),
    lambda X: (X.size + 1) * X.max() / X.size,
    lambda X: X.min(),
    lambda X: X.max() - X.min(),
    lambda X: (X.max() + X.min()) / 2,
    lambda X: X.mean() - X.min(),
    lambda X: X.order(2),
    lambda X: X.median(),
)
OF_POSITIVE_DRAWS: tuple[Callable[[Any], Any], ...] = (
    lambda X: 1 / X.mean(),
    lambda X: (X.size - 1) / X.sum(),
    lambda X: log(X.mean()),
    lambda X: X.mean(log),
    lambda X: X.mean(lambda x: 1 / x),
    lambda X: sqrt(X.mean(lambda x: x**2)),
    lambda X: X.prod() ** (S.One / X.size),
    lambda X: X[1] / X.sum(),
    lambda X: 1 / X.max(),
)

LOSSES = (
    *(sr.SquaredLoss(), sr.AbsoluteLoss(), sr.LpLoss(4), sr.LinexLoss(HALF), sr.LinexLoss(-1), sr.ZeroOneLoss()),
    *(sr.QuantileLoss(Rational(1, 4)), sr.WeightedSquaredLoss(Lambda(t, 1 / t**2))),
    Lambda((t, d), Piecewise((1, Abs(d - t) > HALF), (0, True))),
)
SIZES = (n, n, n, n, 2, 3, 5, 12)


@dataclass(frozen=True)
class Posed:
    question: str
    arguments: tuple[Any, ...]
    options: dict[str, Any] = field(default_factory=dict)
    sample: Any = None

    def __str__(self) -> str:
        written = [*map(str, self.arguments), *(f"{key}={value}" for key, value in self.options.items())]
        return f"{self.question}({', '.join(written)}) with X = {self.sample.size} draws from {self.sample.family}"


def problem(number: int) -> Posed:
    choose = random.Random(number).choice
    model = choose(MODELS)
    X = sr.Sample("X", model.family, choose(SIZES))
    T, U = (choose(STATISTICS + OF_POSITIVE_DRAWS * model.is_positive)(X) for _ in range(2))
    target = choose((theta, theta, theta, theta**2, exp(-theta) if model.range == "real" else 1 / theta))
    positive_only = (sr.SteinLoss(),) * (model.is_positive and model.range != "real")
    loss = choose(LOSSES + positive_only + (sr.KLLoss(model.family),) * (target == theta and model.range != "count"))
    prior = {theta: choose(PRIORS[model.range])}
    proper = {theta: choose([law for law in PRIORS[model.range] if not isinstance(law, sr.Improper)])}
    event = choose((T > 1, c >= T, Abs(T - theta) < HALF, Eq(T, 1)))
    question, arguments, options = choose(
        [
            ("expectation", (T,), {}),
            ("variance", (T,), {}),
            ("covariance", (T, U), {}),
            ("probability", (event,), {}),
            ("distribution", (T,), {}),
            ("bias", (T, target), {}),
            *[("mse", (T, target), {}), ("risk", (T, target), {"loss": loss})] * 2,
            ("bayes_risk", (T, theta, proper), {"loss": choose((sr.SquaredLoss(), loss)) if target == theta else None}),
            ("posterior", (X, prior), {"target": target}),
            ("posterior_mean", (X, prior), {"target": target}),
            ("posterior_variance", (X, prior), {}),
            ("posterior_probability", (theta > HALF, X, prior), {}),
            ("posterior_risk", (HALF, X, prior), {"loss": loss, "target": target}),
            (choose(("marginal", "predictive")), (X, proper), {}),
            ("credible_interval", (X, prior, Rational(9, 10)), {}),
            ("map_estimator", (X, prior), {}),
            ("bayes_estimator", (X, prior), {"loss": loss, "target": target}),
        ]
    )
    return Posed(question, arguments, options, X)


KINDS = {
    "confirmed": "answered, and the checker agrees",
    "infinite": "said to be infinite, and the numbers do not settle",
    "undefined": "said not to exist, and no number settles",
    "doubted": "said to be infinite or not to exist, yet the numbers look finite: read these",
    "unchecked": "answered, and the checker could not tell",
    "declined": "refused in time, with a reason",
    "timed out": "neither answered nor refused in time",
    "wrong": "answered, and the checker disagrees",
    "crashed": "an error that is not symrisk's own",
}


class Outcome(NamedTuple):
    number: int
    kind: str
    detail: str
    #: Of this process's CPU time, for the question and for the check.
    seconds: float = 0.0
    check_seconds: float | None = None


def judge(number: int, timeout: float = 20) -> Outcome:
    posed = problem(number)
    try:
        return _judged(number, posed, timeout)
    except Exception:  # counting crashes is this script's job
        return Outcome(number, "crashed", f"{posed}\n{traceback.format_exc(limit=-6)}")


def _judged(number: int, posed: Posed, timeout: float) -> Outcome:
    start = time.process_time()
    try:
        # A refusal carries no check, so the problem and its oracle are noted on their way to the rules.
        with warnings.catch_warnings(), patch.object(asking, "_solve", wraps=asking._solve) as solve:
            warnings.simplefilter("ignore", sr.SymriskWarning)
            result = getattr(sr, posed.question)(*posed.arguments, **posed.options, timeout=timeout)
    except sr.SymriskError as error:
        result = error
    seconds, detail = time.process_time() - start, f"{posed}\n{result!r}"
    if isinstance(result, sr.UndefinedError) and solve.called:
        asked, _, oracle = solve.call_args.args
        if asked.question == "bayes_estimator":  # there is none because every action has infinite risk
            asked, oracle = asked.but(question="posterior_risk", subjects=(HALF,)), POSTERIOR_RISK
        report = oracle.check(asked, Claim(oo))
        return Outcome(number, "doubted" if report.note == LOOKS_FINITE else "undefined", f"{detail}\n{report!r}")
    if isinstance(result, sr.SymriskError):
        return Outcome(number, "timed out" if isinstance(result, sr.OutOfTime) else "declined", detail, seconds)
    report = result.check()
    undecided = {DIVERGES: "infinite", LOOKS_FINITE: "doubted"}.get(report.note, "unchecked")
    kind = {True: "confirmed", False: "wrong", None: undecided}[report.passed]
    return Outcome(number, kind, f"{detail}\n{report!r}", seconds, time.process_time() - start - seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=200, help="how many problems")
    parser.add_argument("--first", type=int, default=0, help="the number of the first problem")
    parser.add_argument("--jobs", type=int, default=None, help="processes (default: one for each core)")
    parser.add_argument("--timeout", type=float, default=20, help="seconds for each question")
    parser.add_argument("--verbose", action="store_true", help="show every problem, not only the faults")
    options = parser.parse_args()

    outcomes = []
    numbers = range(options.first, options.first + options.count)
    with ProcessPoolExecutor(options.jobs) as pool:
        for outcome in pool.map(partial(judge, timeout=options.timeout), numbers):
            outcomes.append(outcome)
            if options.verbose or outcome.kind in ("doubted", "wrong", "crashed"):
                print(f"#{outcome.number} {outcome.kind}: {outcome.detail}\n", flush=True)
    counts = Counter(outcome.kind for outcome in outcomes)
    for kind, meaning in KINDS.items():
        print(f"{kind:10} {counts[kind]:5}  {counts[kind] / len(outcomes):6.1%}  {meaning}")
    if times := [outcome.seconds for outcome in outcomes if outcome.kind == "declined"]:
        print(f"declines: median {statistics.median(times):.2f} s")
    if times := [outcome.check_seconds for outcome in outcomes if outcome.check_seconds is not None]:
        print(f"checks: median {statistics.median(times):.2f} s, slowest {max(times):.1f} s")
    return int(counts["wrong"] + counts["crashed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
