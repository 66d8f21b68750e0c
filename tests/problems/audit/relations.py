"""What it means for each kind of link to hold at a point."""

import operator
from functools import partial
from itertools import pairwise

import numpy as np
from sympy import Dummy, Rational, S, Tuple
from sympy.logic.boolalg import Boolean

from symrisk import Improper
from symrisk.model.atoms import has_data, sources_of
from symrisk.model.families import Family
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.laws import compare_laws
from symrisk.steps import Label, Notation, Variance
from tests.problems.audit.abbreviations import CONSTANT
from tests.problems.audit.calculus import supremum
from tests.problems.audit.constants import is_constant
from tests.problems.audit.densities import OF_STATISTIC
from tests.problems.audit.moments import averaging, mean
from tests.problems.audit.numbers import are_equal, order, propagated
from tests.problems.audit.optima import at_matching_moments, property_of
from tests.problems.audit.reader import CUTOFF
from tests.problems.audit.tables import is_a

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_VALUE = Dummy("value", real=True)
#: The comparisons made so far. Many pages state the same law.
_LAWS = {}


def test_for(reader, link):
    """The function that tells whether the link holds at a point."""
    if link.relation != "=":
        test = {"propto": _proportional, "~": _distributed, "attains": _attained}.get(link.relation)
        return partial(test or (_ordered if link.relation in _ORDERS else _equivalent), reader, link)
    if solves := property_of(reader, link.left):
        return partial(solves, reader, link.left, link.right)
    has_constant = any(is_a(label, CONSTANT) for label in Tuple(link.left, link.right).atoms(Label))
    if has_constant or "Up to a constant" in link.step.reason.template:
        return partial(is_constant, np.subtract, reader, link)
    is_moment = not has_data(link.left) and not link.left.has(Label) and has_data(link.right)
    if is_moment and reader.problem.question == "method_of_moments":
        return partial(_equal_at_root, reader, link)
    return partial(_equal_in_law if _has_other_data(reader, link) else _equal, reader, link)


def _has_other_data(reader, link):
    if link.left.has(Notation) or not has_data(link.left):
        return False
    try:
        right = reader.plain(link.right)
    except CannotTell:
        return False
    return not {one.name for one in sources_of(right)} <= {one.name for one in sources_of(link.left)}


def _attained(reader, link, point):
    """That the supremum of the step is the value at this place."""
    _, quantity, *variables = link.step.subject.args
    at = point | {link.left: Rational(f"{reader.number(link.right, point).value:.14g}")}
    others = [one for one in variables if one != link.left]
    there = supremum(reader, quantity, others, at) if others else reader.number(quantity, at)
    return are_equal(there, reader.number(link.step.subject, point))


def _equal(reader, link, point):
    end = link.step.value if link.step.relation == "=" and link.is_in_chain else link.right
    if end.has(S.Infinity, S.NegativeInfinity) and np.isinf(infinite := reader.number(end, point).value).all():
        return all(_diverges(reader, side, np.sign(infinite), point) for side in (link.left, link.right))
    return are_equal(reader.number(link.left, point), reader.number(link.right, point), vanishes=_is_zero(end))


def _equal_at_root(reader, link, point):
    """An equation of the method of moments holds at the parameters that the checker's own search fits."""
    left = reader.number(link.left, at_matching_moments(reader, point))
    return are_equal(left._replace(error=1e-4 * (np.abs(left.value) + 0.01)), reader.number(link.right, point))


def _equal_in_law(reader, link, point):
    """For a statistic that is written in a new random variable: the two sides share their first moments."""
    return are_equal(mean(reader, link.left, point), mean(reader, link.right, point)) and are_equal(
        *(reader.number(Variance(side), point) for side in (link.left, link.right))
    )


def _proportional(reader, link, point):
    return is_constant(np.divide, reader, link, point)


def _ordered(reader, link, point):
    sign = order(reader.number(link.left, point), reader.number(link.right, point))
    if sign == 0 and "=" not in link.relation:
        raise CannotTell("the two sides are too close")
    return _ORDERS[link.relation](sign, 0)


def _equivalent(reader, link, point):
    left, right = (_truth(reader, side, point) for side in (link.left, link.right))
    return left == right if link.relation == "iff" else right or not left


def _distributed(reader, link, point):
    quantity, *given = link.left.args[1:] if is_a(link.left, r"#1 \\mid [#\d, ]+") else (link.left,)
    quantity, law = reader.plain(quantity), reader.plain(link.right)
    if not isinstance(law, Family) or isinstance(law, Improper) or reader.problem.is_vector:
        raise CannotTell("only proper laws of one variable are compared")
    if not has_data(quantity) and not quantity.has(*reader.problem.prior):
        raise CannotTell("nothing in it is random")
    is_marginal = any(is_a(step.subject, OF_STATISTIC) for step in link.step.uses)
    average, at = averaging(reader, [quantity, law], given, point, over_prior=is_marginal or not has_data(quantity))

    def chances(events, where, effort):
        return average(events, where, effort=effort)

    what = (quantity, law, *map(reader.plain, given), is_marginal)
    rows = reader.once(what, at, lambda: compare_laws({_VALUE: law}, [quantity], at, chances, reader.effort), _LAWS)
    # The checker's bounds can be too narrow for a tabulated law with heavy tails.
    if any(row.passed is False and abs(row.claimed - row.computed) > row.tolerance + 3e-4 for row in rows):
        return False
    if not any(row.passed for row in rows if row.about.startswith("P(")):
        raise CannotTell("the probabilities are too rough here")
    return True


def _is_zero(formula):
    return formula == 0 or getattr(formula, "is_zero_matrix", False) is True


def _diverges(reader, side, sign, point):
    """Cut off ever further out, a divergent total keeps growing by as much, and a convergent one settles."""
    totals = []
    for cutoff in (10**2, 10**4, 10**6):
        totals.append(reader.number(side, point | {CUTOFF: S(cutoff)}))
        if totals[-1].value == sign * np.inf:
            return True
    first, second = (propagated(lambda a, b: sign * (b - a), *pair) for pair in pairwise(totals))
    if second.value > 3 * second.error and second.value + second.error > 0.8 * first.value:
        return True
    if abs(second.value) + second.error < 1e-3 * abs(totals[-1].value):
        return False
    raise CannotTell("it neither grows nor settles")


def _truth(reader, statement, point):
    if is_a(statement, r"#1 \\approx #2"):
        relation, decimal = statement.args[1:]
        bound = next(side for side in relation.args if side.is_number)
        return _truth(reader, relation, point) if abs(bound / decimal - 1) < 0.005 else None
    if is_a(statement, "#1 < #2"):
        return order(*(reader.number(side, point) for side in statement.args[1:])) < 0
    if not isinstance(statement, Boolean) or (truth := reader.holds(statement, point)) is None:
        raise CannotTell(f"{statement} is neither true nor false here")
    return truth
