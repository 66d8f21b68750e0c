"""Names of solutions, such as δ(X) and θ̂. The first formula given for one must have the property that defines it."""

import numpy as np
from sympy import And, Rational, S

from symrisk.model.atoms import substitute
from symrisk.model.data import SampleMean
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.bayes_rules import best_action, mode
from symrisk.numeric.climbing import is_allowed
from symrisk.numeric.fitting import matching_moments
from symrisk.numeric.posterior import Posterior
from symrisk.numeric.usage import usages
from symrisk.steps import Expectation, Label, Risk
from tests.problems.audit.calculus import supremum
from tests.problems.audit.likelihood import highest_log_likelihood
from tests.problems.audit.moments import mean
from tests.problems.audit.numbers import Number, are_equal, gap
from tests.problems.audit.reader import without
from tests.problems.audit.tables import Table, is_a

#: ``(reader, name, formula, point)`` tells whether the formula is that solution.
solves = Table()
SUFFICIENT = r"[UVW]"


def property_of(reader, name):
    """The test for a name that has no formula yet, or ``None``."""
    if name in reader.names:
        return None
    if isinstance(name, Expectation) and len(name.args) > 1 and reader.problem.question == "rao_blackwell":
        return _is_conditional_mean
    if name == reader.step.subject and reader.step.reason.template.startswith("Setting the mean of {}"):
        return _has_the_mean
    return solves.get(name)


def at_matching_moments(reader, point):
    def root():
        found = matching_moments(reader.problem, point, reader.effort)
        return point | {one: Rational(float(found[one])) for one in reader.problem.unknown}

    return reader.once("moments", point, root)


@solves(r"\\delta\([#\d, ]+\)", r"\\hat\{#1\}_\{\\mathrm\{MAP\}\}")
def _is_best_action(reader, name, formula, point):
    problem, claimed = reader.problem, reader.number(formula, point)
    if problem.is_vector or not problem.prior:
        raise CannotTell("no search applies")
    posterior = Posterior(problem, without(point, problem.prior), reader.effort)
    is_mode = "MAP" in name.template
    search = mode(problem, posterior) if is_mode else best_action(problem, posterior, problem.options.get("actions"))
    return _decided(search.row(point, float(claimed.value)).passed)


@solves(r"\\(wide)?hat\{#1\}")
def _is_most_likely(reader, name, formula, point):
    """A parameter that the formula mentions is held fixed. A maximum may be flat, as at a median."""
    target, claimed, unknown = name.args[1], reader.number(formula, point), reader.problem.unknown
    free = [one for one in unknown if not reader.plain(formula).has(one)]
    top, place = highest_log_likelihood(reader, free, point)
    if target not in free:
        found = reader.number(target, point | {key: Rational(value) for key, value in place.items()})
        return are_equal(found._replace(error=1e-4 * (np.abs(found.value) + 0.01)), claimed)
    at = point | {target: Rational(float(claimed.value))}
    height, _ = highest_log_likelihood(reader, [one for one in free if one != target], at)
    return bool(
        height.value >= top.value - 1e-8 and reader.holds(_closed_space(reader.problem, target), at) is not False
    )


@solves(r"\\(wide)?tilde\{#1\}")
def _matches_moments(reader, name, formula, point):
    found = reader.number(name.args[1], at_matching_moments(reader, point))
    return are_equal(Number.near(found.value, 1e-4), reader.number(formula, point))


@solves(r"(\\hat\{#1\}|\\delta)_\{\\mathrm\{UMVU\}\}")
def _is_best_unbiased(reader, name, formula, point):
    _require_function_of([one for key, one in reader.names.items() if is_a(key, SUFFICIENT)], reader.plain(formula))
    return are_equal(mean(reader, formula, point), reader.number(reader.problem.target, point))


def _has_the_mean(reader, name, formula, point):
    wanted = reader.step.reason.formulas[1]
    return are_equal(mean(reader, substitute(formula, reader.observed), point), reader.number(wanted, point))


def _is_conditional_mean(reader, name, formula, point):
    """E[T | U] is the function of U whose error is uncorrelated with every function of U."""
    estimator, *given = map(reader.plain, name.args)
    _require_function_of(given, reader.plain(formula))
    weights = [S.One, *(one for part in given for one in _statistics(part))]
    return all(are_equal(mean(reader, estimator * one, point), mean(reader, formula * one, point)) for one in weights)


@solves(r"\{#1\}\^\{\*\}")
def _is_best_constant(reader, name, formula, point):
    problem, constant = reader.problem, name.args[1]
    if problem.options.get("unbiased"):
        raise CannotTell("the minimum is under a constraint")
    risk, by = Risk(problem.subjects[0], problem.target, S.Zero), problem.options.get("by", "risk")
    risk = next((one for one in reader.confirmed if isinstance(one, Risk) and one.args[:2] == risk.args[:2]), risk)

    def criterion(value):
        at = point | {constant: value}
        if by == "max_risk":
            return supremum(reader, risk, problem.unknown, at)
        return reader.number(Label(r"r(\pi, #1)", problem.subjects[0]) if by == "bayes_risk" else risk, at)

    if not np.isfinite(claimed := reader.number(formula, point).value):
        raise CannotTell("the constant is undefined here")
    best = Rational(f"{claimed:.12g}")
    rivals = [best + share * (abs(best) or 1) for share in (Rational(-1, 40), Rational(1, 40))]
    losses = [gap(criterion(one), criterion(best)) for one in rivals if is_allowed(constant, one, problem, point)]
    if any(loss < -error for loss, error in losses):
        return False
    return _decided(all(loss > error for loss, error in losses) or None)


def _closed_space(problem, symbol):
    """An estimate may lie on the boundary."""
    facts = (fact for fact in problem.space if fact.free_symbols == {symbol} and hasattr(fact, "gts"))
    return And(*(fact.gts >= fact.lts for fact in facts))


def _require_function_of(statistics, formula):
    if not set(_statistics(formula)) <= {one for part in statistics for one in _statistics(part)}:
        raise CannotTell("the formula is not written in the sufficient statistic")


def _statistics(expr):
    expr = substitute(expr, {one: one.definition() for one in expr.atoms(SampleMean)})
    return [one for usage in usages(expr) for one in usage.statistics]


def _decided(verdict):
    if verdict is None:
        raise CannotTell("the optimum is too flat here")
    return verdict
