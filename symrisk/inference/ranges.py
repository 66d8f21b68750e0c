"""The range that some facts leave for one parameter."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sympy import Dummy, Expr, Ge, Gt, Le, Lt, Max, Min, Ne, S, Symbol, ceiling, floor
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Margin, declared_bounds, linear_parts, margins
from symrisk.algebra.cases import cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.monotony import is_smooth, without
from symrisk.algebra.solving import zeros
from symrisk.model.atoms import Datum, substitute
from symrisk.probability.context import Context


@dataclass(frozen=True)
class Range:
    """The parameter is at least each of ``lowers`` and at most each of ``uppers``; the ends themselves are allowed."""

    lowers: tuple[Expr, ...]
    uppers: tuple[Expr, ...]

    def ends(self, domain: Domain) -> tuple[Expr, Expr]:
        return _binding(Max, 1, self.lowers, domain), _binding(Min, -1, self.uppers, domain)


def _binding(extreme: Any, side: int, ends: tuple[Expr, ...], domain: Domain) -> Expr:
    """The tightest of ``ends``, less those that the others make idle: max(0, −X₍₁₎, X₍ₙ₎) needs no 0."""
    tightest = domain.refine(extreme(*ends))
    for end in tightest.args if isinstance(tightest, extreme) else ():
        others = [other for other in tightest.args if other != end]
        if end.is_number and len(others) > 1 and domain.given(*(side * (end - other) > 0 for other in others)).is_empty:
            return extreme(*others)
    return tightest


def declared_facts(symbol: Symbol) -> Iterator[Boolean]:
    """The sign that a symbol carries, as an inequality that a value can be put into."""
    bounds = declared_bounds(symbol)
    if bounds.lower.is_finite:
        yield (Gt if bounds.lower_open else Ge)(symbol, bounds.lower, evaluate=False)
    if bounds.upper.is_finite:
        yield (Lt if bounds.upper_open else Le)(symbol, bounds.upper, evaluate=False)


def data_domain(statistics: Sequence[Expr], bounds: Boolean, parameters: Sequence[Symbol], context: Context) -> Domain:
    """What the data satisfy. The true parameters get names of their own, which frees ``parameters`` to vary."""
    true = {parameter: Dummy("true", **parameter.assumptions0) for parameter in parameters}
    facts = context.knowing_data(*statistics).domain.given(bounds).interior.facts
    return Domain(substitute(fact, true) for fact in facts)


def range_of(parameter: Symbol, facts: Iterable[Boolean], domain: Domain) -> Range | None:
    """The interval on which ``facts`` hold, where ``domain`` knows the other symbols. ``None`` if it was not found."""
    own = [part for fact in facts for part in conjuncts(fact) if part.has_free(parameter)]
    if any(not isinstance(fact, Ne) and not any(margins(fact)) for fact in own):
        return None
    # One point missing from a real interval changes no supremum and no integral, but one integer does.
    if parameter.is_integer and any(_leaves_a_gap(fact, own) for fact in own):
        return None
    hull, others = Domain(own).numeric_bounds(parameter), without(parameter, domain)
    found: dict[int, list[Expr]] = {1: [hull.lower], -1: [hull.upper]}
    sizes = [margin for fact in own for margin in margins(fact)]
    for size, strict in sorted(sizes, key=lambda margin: linear_parts(margin.size, parameter) is None):
        inside = others.given(
            *(side * (parameter - end) > 0 for side, ends in found.items() for end in ends if not end.is_infinite)
        )
        if linear_parts(size, parameter) is None and inside.is_nonnegative(size):
            continue
        if (bound := _as_bound(Margin(size, strict), parameter, inside, others)) is None:
            return None
        found[bound[0]].append(bound[1])
    return Range(tuple(dict.fromkeys(found[1])), tuple(dict.fromkeys(found[-1])))


def _leaves_a_gap(fact: Boolean, facts: list[Boolean]) -> bool:
    return isinstance(fact, Ne) and not Domain(one for one in facts if one != fact).proves(fact)


def _as_bound(margin: Margin, parameter: Symbol, inside: Domain, others: Domain) -> tuple[int, Expr] | None:
    """1 and a lower bound, or −1 and an upper one."""
    if (line := linear_parts(margin.size, parameter)) is not None:
        slope, end = others.signs(line[0]), cancelled(-line[1] / line[0])
    else:
        roots = zeros(margin.size, parameter, inside) if is_smooth(margin.size, parameter, inside) else None
        if not roots or len(roots) > 1 or not others.proves(roots[0].exists):
            return None
        slope, end = inside.signs(margin.size.diff(parameter)), roots[0].value
    if slope not in ({1}, {-1}):
        return None
    (side,) = slope
    return side, _whole(end, side, margin.strict) if parameter.is_integer else end


def _whole(end: Expr, side: int, strict: bool) -> Expr:
    """The nearest integer within a bound."""
    counts = {
        datum: Symbol("count", integer=True)
        for datum in end.atoms(Datum)
        if all(piece.kind == "integers" for piece in datum.source.family.pieces(Symbol("x")))
    }
    if all(term.xreplace(counts).is_integer for term in end.as_ordered_terms()):
        return end + (side if strict else S.Zero)
    inward, outward = (ceiling, floor) if side > 0 else (floor, ceiling)
    return outward(end) + side if strict else inward(end)
