"""Suprema: the range is cut into stretches on which the function is monotone, and their high ends are compared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from typing import NamedTuple

import sympy as sp
from sympy import (
    And,
    Basic,
    Eq,
    Expr,
    FiniteSet,
    Ge,
    Gt,
    Interval,
    Max,
    Mul,
    Or,
    Piecewise,
    S,
    Symbol,
    Union,
    ceiling,
    floor,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Bounds
from symrisk.algebra.cases import (
    Branch,
    Case,
    Stuck,
    by_cases,
    condition_of,
    declared_fact,
    holds,
    is_defined,
    signs_of,
)
from symrisk.algebra.domain import Domain
from symrisk.algebra.extrema_shape import Stretch, stretches_of
from symrisk.algebra.forms import tidy
from symrisk.algebra.inequalities import (
    as_real,
    formula_on,
    intervals,
    is_point,
    point,
    projected,
    simplest,
    skips_zero,
    whole_numbers,
    within,
)
from symrisk.algebra.lengths import length
from symrisk.algebra.limits import limit, limit_or_stuck
from symrisk.algebra.logic import disjuncts
from symrisk.algebra.monotony import proved_signs, span_of
from symrisk.algebra.rewriting import compared
from symrisk.algebra.solving import as_powers, put


class Summit(NamedTuple):
    """A value that the function takes on ``place``, or only approaches there."""

    value: Expr
    place: Bounds
    attained: bool


@dataclass(frozen=True)
class Peak:
    """The supremum in one case."""

    value: Expr
    #: The summits that reach it; if it is written as a ``Max``, those that may.
    best: tuple[Summit, ...]
    summits: tuple[Summit, ...]
    stretches: tuple[Stretch, ...]

    @property
    def attained(self) -> bool:
        return any(summit.attained for summit in self.best)

    @property
    def where(self) -> Basic:
        """The one point, or else the set of points, at which it is attained; failing that, approached."""
        cells = list(dict.fromkeys(summit.place for summit in self.best if summit.attained == self.attained))
        if len(cells) == 1 and is_point(cells[0]):
            return cells[0].lower
        points = FiniteSet(*(cell.lower for cell in cells if is_point(cell)))
        spans = [Interval(c.lower, c.upper, c.lower_open, c.upper_open) for c in cells if not is_point(c)]
        return Union(points, *spans) if spans else points

    def by_winner(self) -> Iterator[tuple[Boolean, Peak]]:
        """Itself; or if it is a ``Max``, each of the rival values with the condition under which it wins."""
        values = self.value.args if isinstance(self.value, Max) else ()
        rivals = [tuple(summit for summit in self.best if summit.value == value) for value in values]
        if not rivals or not all(rivals):
            yield S.true, self
            return
        for at, (value, best) in enumerate(zip(values, rivals, strict=True)):
            wins = (
                compared(Ge if other > at else Gt, value, values[other]) for other in range(len(values)) if other != at
            )
            yield And(*wins), replace(self, value=value, best=best)


@dataclass(frozen=True)
class Supremum:
    """The supremum of ``function`` over ``x``. With several variables, ``inner`` is the one over the earlier ones."""

    function: Expr
    x: Symbol
    #: Disjoint conditions on the other symbols that cover the domain. The last is the longest.
    cases: tuple[tuple[Boolean, Peak], ...]
    inner: Supremum | None = None

    @property
    def value(self) -> Expr:
        return self._piecewise([peak.value for _, peak in self.cases])

    @property
    def attained(self) -> Boolean:
        """A condition under which the value is known to be taken."""
        cases = self._resolved.cases
        here = [condition for condition, peak in cases if peak.attained]
        own = S.true if len(here) == len(cases) else Or(*here)
        return own if self.inner is None or self.inner.attained is S.true else S.false

    @property
    def at(self) -> dict[Symbol, Basic]:
        """Where the supremum is attained or approached. Of several variables, one such point."""
        if self.inner is None:
            return {self.x: self._resolved._piecewise([peak.where for _, peak in self._resolved.cases])}
        return self.point

    @property
    def is_located(self) -> bool:
        """False if some value is a ``Max`` of summits, so that it is not known which of them is the highest."""
        chosen = all(
            len({summit.value for summit in peak.best}) == 1 or not isinstance(peak.value, Max)
            for _, peak in self.cases
        )
        return chosen and (self.inner is None or self.inner.is_located)

    @property
    def point(self) -> dict[Symbol, Expr]:
        """One point at which the supremum is attained or approached."""
        own = self._resolved._piecewise([_a_point(peak) for _, peak in self._resolved.cases])
        earlier = {} if self.inner is None else self.inner.point
        return {symbol: _following(place, self.x, own) for symbol, place in earlier.items()} | {self.x: own}

    @property
    def _resolved(self) -> Supremum:
        cases = ((condition & wins, one) for condition, peak in self.cases for wins, one in peak.by_winner())
        return replace(self, cases=tuple(cases))

    def _piecewise(self, values: list[Basic]) -> Basic:
        conditions = [*(condition for condition, _ in self.cases[:-1]), S.true]
        return values[0] if len(set(values)) == 1 else Piecewise(*zip(values, conditions, strict=True))


def supremum(function: Expr, variables: Sequence[Symbol], domain: Domain) -> Supremum | None:
    """The supremum over all values that the facts allow the ``variables``, or ``None`` if it is not proved."""
    for order in list(permutations(variables))[:6]:
        found, rest = None, domain
        try:
            for x in order:
                stage = _over_one(function if found is None else found.value, x, rest, is_last=x == order[-1])
                found = replace(stage, inner=found)
                rest = projected(x, rest)
        except Stuck:
            continue
        return found
    return None


def region_of(x: Symbol, facts: Sequence[Boolean], domain: Domain) -> list[Bounds]:
    """The values of ``x`` that satisfy ``facts``, as intervals and points; for an integer, as ranges of integers."""
    for fact in facts:
        values = [one.rhs for one in disjuncts(fact) if isinstance(one, Eq) and one.lhs == x and not one.rhs.has(x)]
        if len(values) == len(disjuncts(fact)):
            values = sorted(values) if all(value.is_comparable for value in values) else values
            allowed = (And(declared_fact(x, value), put(And(*facts), x, value)) for value in values)
            return [point(value) for value, test in zip(values, allowed, strict=True) if holds(test, domain)]
    real, span = as_real(x), span_of(x, domain.given(*facts))
    inside = domain.given(within(x, span))
    unmet = And(*(fact for fact in facts if not inside.proves(fact)))
    if not (span.lower.is_infinite or span.upper.is_infinite or domain.is_nonnegative(span.upper - span.lower)):
        raise Stuck(span.upper - span.lower)
    unmet = unmet.xreplace({x: real}) & (sp.Ne(real, 0) if skips_zero(x) else S.true)
    cells = [span] if unmet is S.true else intervals(unmet, real, span, domain)
    if x.is_integer:
        cells = [cell for cell in map(whole_numbers, cells) if not domain.is_positive(cell.lower - cell.upper)]
    return cells


def _over_one(function: Expr, x: Symbol, domain: Domain, *, is_last: bool) -> Supremum:
    """Constants that leave ``x`` no value are no part of the question. Later variables would have to avoid theirs."""
    facts, rest = [fact for fact in domain.facts if fact.has_free(x)], projected(x, domain)
    if x.is_integer and not is_last and not _has_an_integer(span_of(x, domain), rest):
        raise Stuck
    try:
        cases = by_cases(partial(_peak, function, x, facts, must_choose=True), rest)
    except Stuck:
        cases = by_cases(partial(_peak, function, x, facts, must_choose=False), rest)
    posed = [Case(case.branch, case.result) for case in cases if case.result is not None]
    if not posed or (len(posed) < len(cases) and not is_last):
        raise Stuck
    return Supremum(function, x, _merged(posed, rest))


def _has_an_integer(span: Bounds, domain: Domain) -> bool:
    whole = whole_numbers(span)
    ends = ((span.lower, span.lower_open), (span.upper, span.upper_open))
    if any(end.is_infinite or (end.is_integer and not is_open) for end, is_open in ends):
        return True
    return domain.is_nonnegative(whole.upper - whole.lower)


def _peak(function: Expr, x: Symbol, facts: list[Boolean], branch: Branch, *, must_choose: bool) -> Peak | None:
    domain, real = branch.domain, as_real(x)
    function = branch.put(function).xreplace({x: real})
    if function.has(S.ComplexInfinity):
        raise Stuck
    summits: list[Summit] = []
    stretches: list[Stretch] = []
    if not (region := region_of(x, [branch.put(fact) for fact in facts], domain)):
        return None
    for span in region:
        if is_point(span):
            summits.append(Summit(_value_at(function, real, span.lower, domain), span, True))
        elif unbounded := list(_unbounded_ends(function, real, span, domain)):
            summits += unbounded
        else:
            along = stretches_of(function, real, span, domain)
            summits += (_whole_summits if x.is_integer else _summits)(function, real, span, along, domain)
            stretches += [stretch._replace(formula=stretch.formula.xreplace({real: x})) for stretch in along]
    if not summits or any(summit.value is S.NaN for summit in summits):
        raise Stuck
    summits = [summit._replace(value=_plainest(summit.value, domain)) for summit in dict.fromkeys(summits)]
    values = _highest([summit.value for summit in summits], domain)
    if len(values) > 1 and must_choose:
        raise Stuck(values[0] - values[1])
    best = [summit for summit in summits if any(_equal(summit.value, value, domain) for value in values)]
    return Peak(Max(*values, evaluate=False), tuple(best), tuple(summits), tuple(stretches))


def _unbounded_ends(function: Expr, x: Symbol, span: Bounds, domain: Domain) -> Iterator[Summit]:
    for end, side, is_open in ((span.lower, "+", span.lower_open), (span.upper, "-", span.upper_open)):
        if is_open and function.has_free(x) and limit(function, x, end, domain, side) is S.Infinity:  # type: ignore[arg-type]
            yield Summit(S.Infinity, point(end), False)


def _value_at(function: Expr, x: Symbol, place: Expr, domain: Domain) -> Expr:
    """The value at a point, or ``nan`` if the formula has none."""
    value = put(formula_on(function, x, point(place), domain), x, place)
    return value if is_defined(value) or value in (S.Infinity, S.NegativeInfinity) else S.NaN


def _summits(function: Expr, x: Symbol, span: Bounds, along: list[Stretch], domain: Domain) -> Iterator[Summit]:
    """Every level stretch, and every end of a stretch that the function does not rise away from."""
    if len(along) == 1 and along[0].trend == "level":
        yield Summit(along[0].formula, span, True)
    else:
        yield from (Summit(one.formula, one.cell, True) for one in along if one.trend == "level")
    for before, after in zip([None, *along], [*along, None], strict=True):
        place = span.upper if after is None else after.cell.lower
        belongs = not (span.lower_open if before is None else span.upper_open if after is None else False)
        value = _value_at(function, x, place, domain) if belongs else S.NaN
        sides = [(one, side) for one, side in ((before, "-"), (after, "+")) if one is not None]
        high = [one.trend in ("rising" if side == "-" else "falling", "sagging") for one, side in sides]
        if value is S.NaN and not any(high):
            continue
        limits = [_end_value(one.formula, x, place, side, domain) for one, side in sides]
        unbroken = all(_equal(value, one, domain) for one in limits)
        rises_away = any(not is_high and one.trend != "level" for (one, _), is_high in zip(sides, high, strict=True))
        if value is not S.NaN and not (unbroken and (rises_away or (len(along) == 1 and not any(high)))):
            yield Summit(value, point(place), True)
        if not unbroken:
            yield from (Summit(one, point(place), False) for one, is_high in zip(limits, high, strict=True) if is_high)


def _whole_summits(function: Expr, x: Symbol, span: Bounds, along: list[Stretch], domain: Domain) -> Iterator[Summit]:
    """Over the integers, the highest point of a stretch is its first or its last."""
    if not function.has_free(x):
        yield Summit(function, span, True)
        return
    low_ends = [span.lower] * (along[0].trend == "rising") + [span.upper] * (along[-1].trend == "falling")
    for place in dict.fromkeys(end for one in along for end in (one.cell.lower, one.cell.upper)):
        if place.is_infinite:
            one = along[0 if place is S.NegativeInfinity else -1]
            if one.trend != ("rising" if place is S.NegativeInfinity else "falling"):
                yield Summit(limit_or_stuck(one.formula, x, place, domain), point(place), False)
            continue
        # Written so, the two neighbours of a centre of symmetry show that they have one value.
        near = [floor(place), 2 * place - floor(place) if (2 * place).is_integer else ceiling(place)]
        if len({one.formula for one in along}) > 1:  # next to a jump
            near += [k for k in (place - 1, place + 1) if place.is_integer and domain.proves(within(k, span))]
        elif place in low_ends and is_defined(_value_at(function, x, place, domain)):
            continue
        yield from (Summit(_value_at(function, x, whole, domain), point(whole), True) for whole in near)


def _end_value(formula: Expr, x: Symbol, place: Expr, side: str, domain: Domain) -> Expr:
    if is_defined(place) and formula.is_rational_function(x) and is_defined(value := put(formula, x, place)):
        bottom = put(formula.as_numer_denom()[1], x, place)
        if domain.is_nonzero(bottom):
            return value
    return limit_or_stuck(formula, x, place, domain, side)  # type: ignore[arg-type]


def _plainest(value: Expr, domain: Domain) -> Expr:
    value = tidy(as_powers(value), domain)
    return min(value, value.expand(), key=length) if value.is_number else value


def _equal(left: Expr, right: Expr, domain: Domain) -> bool:
    if left == right or not (is_defined(left) and is_defined(right)):
        return bool(left == right and left is not S.NaN)
    return signs_of(left - right, domain) == {0} or tidy(left - right, domain) == 0


def _highest(values: list[Expr], domain: Domain) -> list[Expr]:
    """The values that no other is proved to reach."""
    kept = list(dict.fromkeys(values))
    if S.Infinity in kept:
        return [S.Infinity]
    kept = [value for value in kept if value is not S.NegativeInfinity] or kept
    for value in sorted(kept, key=length, reverse=True):
        if any(other != value and _at_least(other, value, domain) for other in kept):
            kept.remove(value)
    return kept


def _at_least(high: Expr, low: Expr, domain: Domain) -> bool:
    gap = high - low
    return -1 not in signs_of(gap, domain) or _equal(high, low, domain) or -1 not in proved_signs(gap, domain)


def _merged(cases: list[Case[Peak]], domain: Domain) -> tuple[tuple[Boolean, Peak], ...]:
    """Cases joined wherever one formula and one place serve both, as they do on the border between two cases."""
    groups: list[list[Case[Peak]]] = []
    for case in sorted(
        cases, key=lambda case: len(case.branch.pinned) + sum(sign == 0 for _, sign in case.branch.path)
    ):
        home = next((group for group in groups if _serves(group[0].result, case)), None)
        groups.append([case]) if home is None else home.append(case)
    merged = [(simplest(condition_of(group, cases), domain), group[0].result) for group in groups]
    live = [(condition, peak) for condition, peak in merged if condition is not S.false]
    return tuple(sorted(live, key=lambda pair: (not isinstance(pair[0], Eq), pair[0].count_ops())))


def _serves(peak: Peak, case: Case[Peak]) -> bool:
    domain, there = case.branch.domain, case.result
    if not _equal(case.branch.put(peak.value), there.value, domain):
        return False
    if case.branch.pinned or any(sign == 0 for _, sign in case.branch.path):
        place = case.branch.put(_a_point(peak))
        covers = (domain.proves(within(place, one.place)) for one in there.best if is_defined(place))
        if peak.attained:
            return there.attained and any(covers)
        ends = {case.branch.put(one.place.lower) for one in peak.best}
        return not there.attained and ends <= {one.place.lower for one in there.best}
    return bool(peak.where == there.where and peak.attained == there.attained)


def _a_point(peak: Peak) -> Expr:
    cell = [summit.place for summit in peak.best if summit.attained == peak.attained][-1]
    if is_point(cell) or not cell.lower_open:
        return cell.lower
    ends = [end for end in (cell.lower + 1, cell.upper - 1) if not end.is_infinite]
    return Mul(S.Half, cell.lower + cell.upper) if len(ends) == 2 else ends[0] if ends else S.Zero


def _following(place: Expr, x: Symbol, value: Expr) -> Expr:
    """An inner variable's best place once ``x`` is at its own. It stays in terms of ``x`` if that has no value."""
    moved = put(place, x, value) if is_defined(value) else place
    return place if moved.has(S.NaN, S.ComplexInfinity) or not isinstance(moved, sp.Expr) else moved
