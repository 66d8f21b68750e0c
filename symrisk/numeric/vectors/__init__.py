"""Checks of vector problems. Everything is written out in entries at a small size, and averaged over the density."""

from symrisk.numeric.report import CheckReport, Claim, Oracle
from symrisk.numeric.vectors import bayes, choices, likelihood, moments

_ORACLES = {
    **dict.fromkeys(moments.QUANTITIES, Oracle(moments.check_quantity, moments.numeric_value)),
    **dict.fromkeys(bayes.QUANTITIES, Oracle(bayes.check_quantity)),
    "distribution": Oracle(moments.check_distribution),
    "unbiased_risk_estimate": Oracle(moments.check_risk_estimate),
    "mle": Oracle(likelihood.check_mle),
    "fisher_information": Oracle(likelihood.check_information),
    "cramer_rao": Oracle(likelihood.check_information),
    "jeffreys_prior": Oracle(likelihood.check_jeffreys),
    "blue": Oracle(choices.check_best_linear),
    "compare": Oracle(choices.check_comparison),
    "dominates": Oracle(choices.check_dominance),
    "max_risk": Oracle(choices.check_max_risk),
    "minimize_risk": Oracle(choices.check_best_constants),
    "minimax_estimator": Oracle(choices.check_minimax),
    "minimax_risk": Oracle(choices.check_minimax),
    "is_minimax": Oracle(choices.check_is_minimax),
    "is_admissible": Oracle(choices.check_admissibility),
    "posterior": Oracle(bayes.check_posterior),
    "predictive": Oracle(bayes.check_predictive),
    "map_estimator": Oracle(bayes.check_mode),
}


def oracle_for(question: str) -> Oracle:
    return _ORACLES.get(question, Oracle(_no_test))


def _no_test(problem: object, claim: Claim) -> CheckReport:
    return CheckReport(None, note="No numeric test applies to this question about vectors.")
