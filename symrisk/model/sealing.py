"""Sums with cases, written so that they can stand in the condition of a ``Piecewise``.

sympy folds a ``Piecewise`` out of a sum that stands in another's condition, and the index escapes.
"""

from __future__ import annotations

from sympy import And, Basic, Eq, Expr, Heaviside, Indexed, KroneckerDelta, Mul, Ne, Or, Piecewise, Product, S, Sum
from sympy.logic.boolalg import Boolean

from symrisk.errors import NoClosedForm


def sealed(expr: Basic) -> Basic:
    """``expr`` with step functions for the cases inside its sums and products."""
    if not expr.has(Piecewise):
        return expr
    return expr.replace(lambda part: isinstance(part, Sum | Product) and part.has(Piecewise), _without_cases)


def sealed_under(term: Expr, index: Basic) -> Expr:
    """``term``, fit to be summed over ``index``: sympy would fold out of an inner sum a case that has that index."""
    if not term.has(Piecewise) or not term.has(Sum, Product):
        return term
    inner = (total for total in term.atoms(Sum, Product) if any(cases.has(index) for cases in total.atoms(Piecewise)))
    return term.xreplace({total: sealed(total) for total in inner})


def _without_cases(total: Expr) -> Expr:
    def as_sum(cases: Piecewise) -> Expr:
        found = S.Zero
        for value, test in reversed(cases.args):
            if value.has(Indexed) and not value.is_polynomial(*value.atoms(Indexed)):
                raise NoClosedForm(f"A rule that branches on {total} cannot be written down. Use .numeric({{...}}).")
            found = _as_number(test) * value + (1 - _as_number(test)) * found
        return found

    return total.replace(lambda part: isinstance(part, Piecewise), as_sum)


def _as_number(test: Boolean) -> Expr:
    if isinstance(test, And | Or):
        parts = [_as_number(part) for part in test.args]
        return Mul(*parts) if isinstance(test, And) else 1 - Mul(*(1 - part for part in parts))
    if isinstance(test, Eq | Ne):
        return KroneckerDelta(*test.args) if isinstance(test, Eq) else 1 - KroneckerDelta(*test.args)
    return S.One if test is S.true else Heaviside(test.gts - test.lts, int(test.rel_op in ("<=", ">=")))
