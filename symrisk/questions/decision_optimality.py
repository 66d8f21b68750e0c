"""Questions about minimax and admissible rules."""

from __future__ import annotations

from typing import Any, Unpack

from symrisk.decision import optimality as rules
from symrisk.questions.asking import Options, ask
from symrisk.questions.decision import restricted
from symrisk.questions.derivation import Derivation
from symrisk.questions.oracles import Oracles

__all__ = ["is_admissible", "is_minimax", "minimax_estimator", "minimax_risk"]

checks = Oracles("optimality")


def minimax_estimator(
    X: Any, target: Any, *, loss: Any = None, over: Any = None, **options: Unpack[Options]
) -> Derivation:
    """A rule of least maximum risk. ``.prior`` is the least favourable prior, or a sequence with a ``.limit``."""
    options = restricted(options | {"data": X}, over, target)
    return ask("minimax_estimator", rules.minimax_estimator, checks.MINIMAX_RULE, options, target=target, loss=loss)


def minimax_risk(X: Any, target: Any, *, loss: Any = None, over: Any = None, **options: Unpack[Options]) -> Derivation:
    """The least maximum risk that any rule has. ``.estimator`` is a rule that has it."""
    options = restricted(options | {"data": X}, over, target)
    return ask("minimax_risk", rules.minimax_risk, checks.MINIMAX_RISK, options, target=target, loss=loss)


def is_minimax(T: Any, target: Any, *, loss: Any = None, over: Any = None, **options: Unpack[Options]) -> Derivation:
    """Whether no rule has a smaller maximum risk than ``T``. If one has, it is ``.better``."""
    options = restricted(options, over, target, T)
    return ask("is_minimax", rules.is_minimax, checks.IS_MINIMAX, options, T, target=target, loss=loss, estimators=True)


def is_admissible(T: Any, target: Any, *, loss: Any = None, over: Any = None, **options: Unpack[Options]) -> Derivation:
    """Whether no rule dominates ``T``. If one does, it is ``.better``."""
    options, oracle = restricted(options, over, target, T), checks.IS_ADMISSIBLE
    return ask("is_admissible", rules.is_admissible, oracle, options, T, target=target, loss=loss, estimators=True)
