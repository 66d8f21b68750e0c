"""Minimax and admissible rules. Every verdict rests on a theorem whose hypotheses are tested, or on a better rule."""

from symrisk.decision.optimality.admissibility import is_admissible
from symrisk.decision.optimality.minimax import is_minimax, minimax_estimator, minimax_risk

__all__ = ["is_admissible", "is_minimax", "minimax_estimator", "minimax_risk"]
