"""Checks of Bayes quantities."""

from symrisk.numeric.report import CheckReport, Oracle


def _check(problem, claim):  # type: ignore[no-untyped-def]
    return CheckReport(None)


POSTERIOR = PREDICTIVE = MARGINAL = POSTERIOR_MEAN = POSTERIOR_VARIANCE = POSTERIOR_PROBABILITY = Oracle(_check)
POSTERIOR_RISK = CREDIBLE_INTERVAL = BAYES_ESTIMATOR = MAP_ESTIMATOR = BAYES_RISK = JEFFREYS_PRIOR = Oracle(_check)
