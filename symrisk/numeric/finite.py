"""Checks for finite decision problems, in floating point. Bayes bounds are found outcome by outcome."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from symrisk.model.finite import Tables
from symrisk.model.problem import Problem
from symrisk.numeric.report import CheckReport, Claim, Oracle, Row

_TOLERANCE = 1e-9

Rule = Mapping[Hashable, Hashable]


def _risk(tables: Tables, mixture: Mapping[Any, Any], state: Hashable) -> float:
    """Action by action: its loss times the chance that it is taken."""
    chances = dict.fromkeys(tables.actions, 0.0)
    for rule, share in mixture.items():
        for outcome, chance in tables.probabilities[state].items():
            chances[rule[outcome]] += float(share) * float(chance)
    return sum(chance * float(tables.losses[state][action]) for action, chance in chances.items())


def _posterior_losses(tables: Tables, prior: Mapping[Hashable, Any], outcome: Hashable) -> dict[Hashable, float]:
    joint = {state: float(weight) * float(tables.probabilities[state][outcome]) for state, weight in prior.items()}
    return {a: sum(mass * float(tables.losses[state][a]) for state, mass in joint.items()) for a in tables.actions}


def _least_bayes_risk(tables: Tables, prior: Mapping[Hashable, Any]) -> float:
    return sum(min(_posterior_losses(tables, prior, outcome).values()) for outcome in tables.outcomes)


def _bayes_risk(tables: Tables, prior: Mapping[Hashable, Any], rule: Rule) -> float:
    return sum(_posterior_losses(tables, prior, outcome)[rule[outcome]] for outcome in tables.outcomes)


def _slack(tables: Tables) -> float:
    return _TOLERANCE * (max(abs(float(loss)) for row in tables.losses.values() for loss in row.values()) or 1.0)


def _same(tables: Tables, claimed: float, computed: float, about: str) -> Row:
    return Row({}, claimed, computed, "enumeration", _slack(tables), abs(claimed - computed) <= _slack(tables), about)


def _report(rows: list[Row]) -> CheckReport:
    verdicts = {row.passed for row in rows}
    return CheckReport(False if False in verdicts else None if None in verdicts else True, tuple(rows))


def _check_risks(problem: Problem, claim: Claim) -> CheckReport:
    tables = problem.options["tables"]
    rows = [_same(tables, len(claim.value), len(tables.actions) ** len(tables.outcomes), "the number of rules")]
    for rule, vector in claim.value.items():
        pairs = zip(vector, tables.states, strict=True)
        rows += [
            _same(tables, float(risk), _risk(tables, {rule: 1}, state), f"{rule} in {state}") for risk, state in pairs
        ]
    return _report(rows)


def _check_admissible(problem: Problem, claim: Claim) -> CheckReport:
    tables, rows = problem.options["tables"], []
    for rule in tables.rules():
        claimed, found = rule in claim.value, None
        if (prior := claim.extras["priors"].get(rule)) is not None:
            is_bayes = _bayes_risk(tables, prior, rule) <= _least_bayes_risk(tables, prior) + _slack(tables)
            found = True if is_bayes and min(prior.values()) > 0 else None
        elif (better := claim.extras["dominated_by"].get(rule)) is not None:
            gains = [_risk(tables, {rule: 1}, state) - _risk(tables, better, state) for state in tables.states]
            found = False if min(gains) >= -_slack(tables) and max(gains) > _slack(tables) else None
        rows.append(
            Row(
                {},
                claimed,
                found,
                "enumeration",
                _slack(tables),
                None if found is None else found == claimed,
                str(rule),
            )
        )
    return _report(rows)


def _check_bayes(problem: Problem, claim: Claim) -> CheckReport:
    tables, prior, count = problem.options["tables"], problem.options["weights"], 1
    for outcome in tables.outcomes:
        losses = _posterior_losses(tables, prior, outcome).values()
        count *= sum(loss <= min(losses) + _slack(tables) for loss in losses)
    least = _least_bayes_risk(tables, prior)
    rows = [_same(tables, _bayes_risk(tables, prior, rule), least, f"the Bayes risk of {rule}") for rule in claim.value]
    return _report([*rows, _same(tables, len(claim.value), count, "the number of Bayes rules")])


def _check_minimax(problem: Problem, claim: Claim) -> CheckReport:
    tables, prior = problem.options["tables"], claim.extras["prior"]
    worst, bound = max(_risk(tables, claim.value, state) for state in tables.states), _least_bayes_risk(tables, prior)
    totals = [sum(abs(float(share)) for share in shares.values()) for shares in (claim.value, prior)]
    rows = [
        Row({}, total, 1.0, "addition", _TOLERANCE, abs(total - 1) <= _TOLERANCE, "a total weight") for total in totals
    ]
    rows.append(_same(tables, worst, bound, "the maximum risk against the least Bayes risk"))
    return _report([*rows, _same(tables, float(claim.extras["risk"]), worst, "the minimax risk")])


RISK_VECTORS, ADMISSIBLE_RULES = Oracle(_check_risks), Oracle(_check_admissible)
BAYES_RULES, MINIMAX_RULE = Oracle(_check_bayes), Oracle(_check_minimax)
