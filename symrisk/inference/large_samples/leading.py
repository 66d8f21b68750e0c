"""The leading term of a quantity as the sample grows."""

from __future__ import annotations

from sympy import And, Expr, Ne, S, Symbol, exp, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import Stuck
from symrisk.algebra.domain import Domain
from symrisk.algebra.limits import limit_or_stuck
from symrisk.errors import NoClosedForm
from symrisk.inference.large_samples.edges import Edge, pinned, up_to_the_edges
from symrisk.probability.context import Context
from symrisk.steps import Step, say

_MOST_CONDITIONS = 3
_POWERS_OF_LOG = (0, 1, 2, -1, -2, S.Half, -S.Half, 3)


def leading_term(quantity: Expr, n: Symbol, context: Context) -> Step:
    """The c·ρⁿ·nᵃ·(log n)ᵇ whose ratio to ``quantity`` tends to 1, wherever c is not zero."""
    if (point := pinned(context)) is not None:
        return leading_term(point.put(quantity), n, point.context())

    def stands(edge: Edge, there: Context) -> Boolean:
        found = leading_term(edge.put(quantity), n, there)
        return found.conditions & (there.tidy(found.value - edge.put(answer.value)) == 0)

    answer = _leading_inside(quantity, n, context)
    return up_to_the_edges(answer, stands, context) if answer.value != quantity else answer


def _leading_inside(quantity: Expr, n: Symbol, context: Context) -> Step:
    constant, varying = quantity.as_independent(n, as_Add=False)
    if quantity.is_infinite or not quantity.has(n):
        return Step(None, quantity, say("The quantity {} does not change with {}.", quantity, n))
    domain, needs = context.domain.interior, list[Boolean]()
    for _ in range(_MOST_CONDITIONS):
        try:
            value = context.tidy(constant * _leading(varying, n, domain.given(*needs)))
        except Stuck as stuck:
            if stuck.hinge is None or stuck.hinge.has(n):
                break
            needs.append(Ne(stuck.hinge, 0))
            continue
        reason = say("Keeping the largest term as {} grows,", n)
        remark = say("The ratio of the two sides tends to 1.")
        return Step(quantity, value, reason, relation="approx", remark=remark, requires=And(*needs))
    raise NoClosedForm(
        f"The leading term of {quantity} was not found. Say more about its symbols with assume=.", quantity
    )


def _leading(quantity: Expr, n: Symbol, domain: Domain) -> Expr:
    for power in _POWERS_OF_LOG:
        try:
            return _free_of_logarithms(quantity / log(n) ** power, n, domain) * log(n) ** power
        except Stuck as stuck:
            if stuck.hinge is not None:
                raise
    raise Stuck


def _free_of_logarithms(quantity: Expr, n: Symbol, domain: Domain) -> Expr:
    scale = S.One
    for growth in (n, log(n)):
        rate = limit_or_stuck(log((quantity / scale) ** 2) / (2 * growth), n, S.Infinity, domain)
        if rate.is_infinite:
            raise Stuck
        scale *= exp(rate) ** n if growth == n else n**rate
    weight = limit_or_stuck(quantity / scale, n, S.Infinity, domain)
    if weight.is_infinite or weight == 0:
        raise Stuck
    return weight * scale
