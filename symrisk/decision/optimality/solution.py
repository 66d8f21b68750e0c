"""What a search for a minimax rule hands back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sympy import Basic, Expr

from symrisk.steps import Step, Text


@dataclass(frozen=True)
class Solution:
    #: ``None`` if every rule has infinite maximum risk.
    estimator: Expr | None
    #: The minimax risk; ``None`` if it has no closed form.
    value: Expr | None
    #: What the page calls the estimator.
    name: Basic
    #: The steps that establish the theorem's hypotheses.
    working: tuple[Step, ...]
    #: The theorem, as a sentence that ends by calling the estimator minimax.
    theorem: Text
    #: ``prior``, and what the checker needs: ``bayes_rule``, and for a sequence ``bayes_risk`` and ``limit``.
    evidence: Mapping[str, Any] = field(default_factory=dict)
    #: It is the only Bayes rule for a proper prior, and so the only minimax rule, and admissible.
    is_unique: bool = False
