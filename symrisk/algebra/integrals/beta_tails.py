"""A beta kernel times a beta distribution function: the chance that one beta variable exceeds another."""

from __future__ import annotations

from sympy import Add, Expr, S, betainc_regularized, gamma, hyper

from symrisk.algebra.integrals.span import Found, Span
from symrisk.algebra.integrals.terms import factored


def beta_against_its_tail(product: Expr, span: Span) -> Found | None:
    """For a whole d, Iₓ(c, d) is xᶜ times a polynomial, each of whose terms gives a beta integral.

    Any other d gives an endless series at the edge of its convergence, which mpmath sums wrongly for large shapes.
    """
    if span.ends != (0, 1) or not product.has(betainc_regularized):
        return None
    term = factored(product, span)
    if len(term.rest) != 1 or term.exponent != 0 or not set(term.lines) <= {0, 1}:
        return None
    ((tail, power),) = term.rest.items()
    if power != 1 or not isinstance(tail, betainc_regularized) or tail.args[2:] not in ((0, span.x), (0, 1 - span.x)):
        return None
    near, far = (S.Zero, S.One) if tail.args[3] == span.x else (S.One, S.Zero)
    (c, d), a, b = tail.args[:2], term.lines.get(near, S.Zero) + 1, term.lines.get(far, S.Zero) + 1
    # With a number for a shape, integration by parts gives an elementary answer.
    if not d.is_integer or any(shape.is_Integer for shape in (a, b, c, d)) or c.has(span.x) or d.has(span.x):
        return None
    if not all(span.domain.is_positive(shape) for shape in (a + c, b, d)):
        return None
    parts = (weight * _series(a + degree, b, c, d) for degree, weight in term.polynomial_about(near).items())
    return Found(term.constant * Add(*parts), ("the series of the incomplete beta function",))


def _series(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    scale = gamma(a + c) * gamma(b) * gamma(c + d) / (gamma(a + b + c) * gamma(c + 1) * gamma(d))
    return scale * hyper([c, 1 - d, a + c], [c + 1, a + b + c], 1)
