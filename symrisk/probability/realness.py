"""Whether a statistic is a real number: a root of a negative draw has no mean, not even an infinite one."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import And, Basic, Expr, Piecewise, Product, Sum, log
from sympy.logic.boolalg import Boolean

from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.model.atoms import has_data, substitute
from symrisk.probability.context import Context
from symrisk.probability.data_facts import is_whole
from symrisk.probability.events import probability


def with_real_powers(statistic: Basic, context: Context) -> Boolean:
    """What a constant c must satisfy for c^X̄ to be real. A whole power, such as c^ΣXᵢ for counts, asks nothing."""
    bases = (base for base in _radicands(statistic) if not has_data(base) and not base.is_number)
    return And(*(base >= 0 for base in bases if not context.domain.is_nonnegative(base)))


def require_real(statistic: Basic, context: Context) -> None:
    """Refuse a statistic that takes the root or logarithm of a negative number with positive probability."""
    for base in filter(has_data, _radicands(statistic)):
        if context.knowing_data(base).domain.is_nonnegative(base):
            continue
        try:
            chance = probability(base < 0, context).value
        except NoClosedForm:
            continue
        if chance != 0:
            raise UndefinedError(
                f"{base} can be negative, and then {statistic} is not a real number. "
                "Say with Piecewise what it is for those data, or rule them out with assume=."
            )


def _radicands(expr: Basic) -> Iterator[Expr]:
    """What may not be negative, outside any cases. The first term of a sum stands for all."""
    if isinstance(expr, Piecewise) or not has_data(expr):
        return
    if isinstance(expr, Sum | Product):
        firsts = {index: first for index, first, _ in expr.limits}
        yield from (substitute(base, firsts) for base in _radicands(expr.function))
        return
    if isinstance(expr, log) or (expr.is_Pow and not expr.is_Matrix and not is_whole(expr.exp)):
        yield expr.args[0]
    for arg in expr.args:
        yield from _radicands(arg)
