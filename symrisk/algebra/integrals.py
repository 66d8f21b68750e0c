"""Definite integrals and sums in one variable."""

from __future__ import annotations

from sympy import Add, Expr, Integral, Sum, Symbol

from symrisk.algebra.domain import Domain
from symrisk.algebra.outcome import Outcome
from symrisk.errors import NoClosedForm


def integrate(integrand: Expr, x: Symbol, lower: Expr, upper: Expr, domain: Domain) -> Outcome:
    """The integral over lower < x < upper, where ``domain`` holds the facts about the other symbols and lower ≤ upper.

    Raises ``UndefinedError`` if it has no value anywhere, and ``NoClosedForm`` if none is found.
    """
    polynomial = integrand.as_poly(x)
    if polynomial is None or lower.is_infinite or upper.is_infinite:
        raise NoClosedForm("No closed form was found for this integral.", Integral(integrand, (x, lower, upper)))
    terms = (c * (upper ** (k + 1) - lower ** (k + 1)) / (k + 1) for (k,), c in polynomial.terms())
    return Outcome(Add(*terms), method="the power rule")


def summate(term: Expr, k: Symbol, first: Expr, last: Expr, domain: Domain) -> Outcome:
    """The sum over the integers first ≤ k ≤ last, where first ≤ last + 1. Raises as ``integrate`` does."""
    if (last - first).is_Integer:
        return Outcome(Add(*(term.subs(k, first + offset) for offset in range(last - first + 1))))
    if not term.has(k) and last.is_finite:
        return Outcome(term * (last - first + 1))
    raise NoClosedForm("No closed form was found for this sum.", Sum(term, (k, first, last)))
