"""Finite decision problems."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sympy import S

from symrisk.algebra.deadline import DeadlinePassed, time_limit
from symrisk.decision import finite as rules
from symrisk.errors import ModelError, OutOfTime
from symrisk.model.finite import read_tables
from symrisk.model.problem import Problem
from symrisk.model.renaming import Renaming
from symrisk.numeric.report import CheckReport, Claim, Oracle
from symrisk.questions.decision_plots import plotting
from symrisk.questions.derivation import DEFAULT_TIMEOUT, Derivation
from symrisk.questions.oracles import Oracles
from symrisk.steps import Step

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["FiniteProblem"]

checks = Oracles("finite")


class FiniteProblem:
    """Finitely many states, actions and outcomes: ``losses[state][action]`` and ``probabilities[state][outcome]``.

    Each table is a dict of dicts with any labels, or a list of rows. A row of probabilities may be a family with
    finitely many values. With no probabilities there are no data. A rule maps each outcome to an action.
    """

    def __init__(self, losses: Any, probabilities: Any = None) -> None:
        self._tables = read_tables(losses, probabilities)

    def __repr__(self) -> str:
        tables = self._tables
        return f"<FiniteProblem: states {tables.states}, actions {tables.actions}, outcomes {tables.outcomes}>"

    def risk_vectors(self) -> Derivation:
        """A dict from every non-randomised rule to its risks, in the order of the states."""
        return self._ask("risk_vectors", rules.risk_vectors, checks.RISK_VECTORS)

    def admissible_rules(self) -> Derivation:
        """The non-randomised rules that nothing dominates. ``.dominated_by`` has a better mixture for the rest."""
        return self._ask("admissible_rules", rules.admissible_rules, checks.ADMISSIBLE_RULES)

    def bayes_rules(self, prior: Any) -> Derivation:
        """The non-randomised Bayes rules for a dict or a list of prior probabilities. ``.risk`` is their Bayes risk."""
        return self._ask("bayes_rules", rules.bayes_rules, checks.BAYES_RULES, weights=self._tables.prior(prior))

    def minimax_rule(self) -> Derivation:
        """A dict from rules to the probabilities of using them, with ``.risk`` and the least favourable ``.prior``.

        ``.non_randomised`` has the rules of least maximum risk among those that do not randomise.
        """
        return self._ask("minimax_rule", rules.minimax_rule, checks.MINIMAX_RULE)

    def plot_risk_set(self, prior: Any = None) -> Figure:
        """For two states: the risk set, its admissible boundary, the minimax point and a prior's Bayes line."""
        with plotting({}):
            return self._risk_set(prior)

    def _risk_set(self, prior: Any) -> Figure:
        from symrisk.render.plots import risk_set_figure

        states = self._tables.states
        if len(states) != 2:
            raise ModelError(f"The risk set can be drawn for two states, not {len(states)}. Use .risk_vectors().")
        risks = {rule: (float(first), float(second)) for rule, (first, second) in self.risk_vectors().value.items()}
        mixture = self.minimax_rule().value
        first, second = (sum(float(share) * risks[rule][at] for rule, share in mixture.items()) for at in (0, 1))
        weights = None if prior is None else [float(weight) for weight in self._tables.prior(prior).values()]
        points = {rule.number: point for rule, point in risks.items()}
        admissible = [rule.number for rule in self.admissible_rules().value]
        return risk_set_figure([str(state) for state in states], points, admissible, (first, second), weights)

    def _ask(self, question: str, rule: Callable[..., Step], oracle: Oracle, **particulars: Any) -> Derivation:
        try:
            with time_limit(DEFAULT_TIMEOUT):
                answer = rule(self._tables, *particulars.values())
        except DeadlinePassed:
            raise OutOfTime(f"{question} found no answer in {DEFAULT_TIMEOUT:g} s. Pool some outcomes.") from None
        return _FiniteDerivation(Problem(question, options={"tables": self._tables, **particulars}), answer, oracle)


class _FiniteDerivation(Derivation):
    """Its value is made of rules in the user's own labels, where the page has their numbers."""

    def __init__(self, problem: Problem, answer: Step, oracle: Oracle) -> None:
        super().__init__(problem, Renaming(problem), answer, S.true, oracle)
        self.value = answer.extras["value"]

    def check(self, *, claim: Any = None, timeout: float = DEFAULT_TIMEOUT) -> CheckReport:
        claimed = self.value if claim is None else claim
        try:
            return self._checked(Claim(claimed, S.true, self._answer.extras), timeout)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ModelError(f"The claim must have the form of the value, {self.value}.") from None

    def _as_users(self, value: Any) -> Any:
        return value
