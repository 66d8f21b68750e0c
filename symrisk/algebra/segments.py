"""Cuts a range at the kinks and jumps of an expression or a condition, and the other symbols into cases."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cmp_to_key
from itertools import pairwise
from math import prod
from typing import NamedTuple, TypeVar

import sympy as sp
from sympy import Add, And, Basic, Dummy, Expr, Not, Piecewise, S, Symbol, ceiling, floor
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import by_name, linear_parts
from symrisk.algebra.cases import Stuck, cancelled
from symrisk.algebra.conditions import tidy_condition
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of, generators
from symrisk.algebra.solving import zeros

_Result = TypeVar("_Result")
_KINKS = (Relational, sp.Abs, sp.Max, sp.Min, sp.sign, sp.Heaviside)
#: These are constant on whole intervals, or may be, so that a zero of theirs need not be isolated.
_STEPS = (floor, ceiling, sp.frac, sp.Mod, sp.KroneckerDelta)
_MOST_SPLITS = 8


class Segment(NamedTuple):
    """An open interval, or a run of integers that includes its ends and may be empty."""

    lower: Expr
    upper: Expr
    value: Basic


class _Open(Exception):
    """The facts do not say whether ``condition`` holds."""

    def __init__(self, condition: Boolean) -> None:
        self.condition = condition


def in_cases(compute: Callable[[Domain], _Result], domain: Domain) -> list[tuple[Boolean, _Result]]:
    """Run ``compute`` on each side of every question that it asks of ``holds``. The cases partition the domain."""

    def split(narrowed: Domain, asked: tuple[Boolean, ...]) -> Iterator[tuple[Boolean, _Result]]:
        check_deadline()
        try:
            result = compute(narrowed)
        except _Open as question:
            condition = question.condition
        else:
            yield tidy_condition(And(*asked), domain), result
            return
        if len(asked) == _MOST_SPLITS or condition in asked or Not(condition) in asked:
            raise Stuck
        for side in (condition, Not(condition)):
            plain = tidy_condition(side, narrowed)
            if plain is not S.false and not (part := narrowed.given(side, plain)).is_empty:
                yield from split(part, (*asked, plain))

    # Conditions that are each possible may turn out to contradict each other.
    cases = list(split(domain, ()))
    return [case for case in cases if case[0] is not S.false] or cases


def holds(condition: Boolean, domain: Domain) -> bool:
    """Whether ``condition`` holds in the present case. For use under ``in_cases``."""
    decided = domain.decide(S(condition))
    if decided is None and isinstance(condition, And | sp.Or):
        return (all if isinstance(condition, And) else any)(holds(part, domain) for part in condition.args)
    if decided is None:
        raise _Open(condition)
    return decided


def at_most(low: Expr, high: Expr, domain: Domain) -> bool:
    if low is S.NegativeInfinity or high is S.Infinity or low == high:
        return True
    return low is not S.Infinity and high is not S.NegativeInfinity and holds(high - low >= 0, domain)


def joined(cases: list[tuple[Boolean, Expr]], domain: Domain) -> Expr:
    """The values of cases that cover the domain, as one expression."""
    grouped: dict[Expr, Boolean] = {}
    for condition, value in cases:
        value = next((other for _, other in cases if _covers(other, value, condition, domain)), value)
        grouped[value] = grouped.get(value, S.false) | condition
    # The longest condition is the one that need not be written.
    *earlier, (last, _) = sorted(grouped.items(), key=lambda case: len(case[1].atoms(Relational)))
    branches = []
    for value, condition in earlier:
        branches.append((value, condition := tidy_condition(condition, domain)))
        domain = domain if isinstance(condition, And) else domain.given(Not(condition))
    return Piecewise(*branches, (last, True))


def _covers(general: Expr, special: Expr, condition: Boolean, domain: Domain) -> bool:
    """Whether ``condition`` leaves a symbol one value, at which the general formula gives the special one."""
    if general == special or len(condition.free_symbols) != 1 or not general.has(*condition.free_symbols):
        return False
    (symbol,) = condition.free_symbols
    bounds = domain.given(condition).numeric_bounds(symbol)
    if bounds.lower != bounds.upper or general.has(sp.Max, sp.Min, Piecewise):
        return False
    return general.xreplace({symbol: bounds.lower}) == special.xreplace({symbol: bounds.lower})


def has_kinks(expr: Basic, x: Symbol) -> bool:
    return _innermost_kink(expr, x) is not None


def segments(expr: Basic, x: Symbol, lower: Expr, upper: Expr, domain: Domain, *, whole: bool = False) -> list[Segment]:
    """``expr`` as one smooth formula, or one truth value, on each part of the range. For use under ``in_cases``.

    With ``whole``, ``x`` runs over the integers. ``Stuck`` is raised if a kink cannot be located.
    """
    merged: list[Segment] = []
    for part in _smooth_parts(Segment(lower, upper, expr), x, domain, whole):
        if merged and merged[-1].value == part.value:
            part = part._replace(lower=merged.pop().lower)
        merged.append(part)
    return merged


def _innermost_kink(expr: Basic, x: Symbol) -> Basic | None:
    found = (part for part in sp.postorder_traversal(expr) if isinstance(part, _KINKS) and part.has_free(x))
    return next(found, None)


def _smooth_parts(segment: Segment, x: Symbol, domain: Domain, whole: bool) -> Iterator[Segment]:
    check_deadline()
    if (kink := _innermost_kink(segment.value, x)) is None:
        yield segment
        return
    if (guard := _guard_of(kink, segment.value, x, domain)) is not None:
        settled = segment.value.xreplace({guard: S(holds(guard, domain))})
        yield from _smooth_parts(segment._replace(value=settled), x, domain, whole)
        return
    compares = isinstance(kink, Relational | sp.Max | sp.Min)
    deciding = kink.args[0] - kink.args[1] if compares else kink.args[0]
    # Among integers a zero is a part of its own, unless the kink treats it as it does one side.
    tie = next((side for side in (1, -1) if _ties_with(kink, side)), 0) if whole else None
    for lower, upper, sign in _signed_parts(deciding, x, segment.lower, segment.upper, domain, tie):
        try:
            resolved = segment.value.xreplace({kink: _resolved(kink, sign)})
        except TypeError:  # sympy refuses to compare 1/0
            raise Stuck from None
        yield from _smooth_parts(Segment(lower, upper, resolved), x, domain, whole)


def _guard_of(kink: Basic, expr: Basic, x: Symbol, domain: Domain) -> Boolean | None:
    """A condition of ``expr`` that may be what keeps a root in the kink real: ask whether t ≥ 0 before x < √t."""
    roots = (one.args[0] for one in kink.atoms(sp.Pow, sp.log) if not (one.is_Pow and one.exp.is_integer))
    bases = [base for base in roots if not base.has_free(x) and not domain.is_nonnegative(base)]
    symbols = {symbol for base in bases for symbol in base.free_symbols}
    guards = [one for one in expr.atoms(Relational) if not one.has_free(x) and one.free_symbols & symbols]
    return min(guards, key=lambda one: (sp.count_ops(one), str(one)), default=None)


def _ties_with(kink: Basic, side: int) -> bool:
    return isinstance(kink, sp.Abs | sp.Max | sp.Min) or _resolved(kink, 0) == _resolved(kink, side)


def _resolved(kink: Basic, sign: int) -> Basic:
    if isinstance(kink, Relational):
        return kink.func(sign, 0)
    if isinstance(kink, sp.Abs):
        return -kink.args[0] if sign < 0 else kink.args[0]
    if isinstance(kink, sp.Max | sp.Min):
        first_wins = (sign >= 0) == isinstance(kink, sp.Max)
        return kink.func(kink.args[0 if first_wins else 1], *kink.args[2:])
    return kink.func(sign, *kink.args[1:])


def _signed_parts(expr: Expr, x: Symbol, lower: Expr, upper: Expr, domain: Domain, tie: int | None) -> list[Segment]:
    """The sign of ``expr`` on each part. ``tie`` is the sign that a zero counts as, or ``None`` on the real line."""
    constant, factors = factors_of(expr)
    moving = [factor for factor in by_name(factors) if factor.has_free(x)]
    fixed = (_sign(factor, domain) ** abs(factors[factor]) for factor in by_name(factors) if factor not in moving)
    parts = [Segment(lower, upper, sign := int(sp.sign(constant)) * prod(fixed))]
    if tie is not None:
        tie = tie * sign if [factors[factor] for factor in moving] == [1] else 0
    for factor in moving if sign else ():
        power = factors[factor]
        if power % 2 == 0 and tie is None and not _steps_in(factor, x):
            continue
        signed = [(part, one) for part in parts for one in _factor_parts(factor, x, *part[:2], domain, tie)]
        if power < 0 and any(one.value == 0 for _, one in signed):
            raise Stuck
        parts = [one._replace(value=part.value * one.value ** abs(power)) for part, one in signed]
    return parts


def _sign(expr: Expr, domain: Domain) -> int:
    return 1 if holds(expr > 0, domain) else -1 if holds(expr < 0, domain) else 0


def _factor_parts(factor: Expr, x: Symbol, lower: Expr, upper: Expr, domain: Domain, tie: int | None) -> list[Segment]:
    whole = tie is not None
    y = Dummy(x.name, real=True)
    factor = factor.xreplace({x: y})
    if not factor.is_polynomial(y) or factor.as_poly(y).degree() > 1:
        facts = (y >= lower, y <= upper) if whole else (y > lower, y < upper)
        possible = domain.given(*facts).signs(factor)
        # A smooth function that keeps one sign vanishes only at isolated points, unless it is a sum that cancels.
        possible -= set() if whole or factor.is_Add or _steps_in(factor, y) else {0}
        if len(possible) == 1:
            return [Segment(lower, upper, min(possible))]
        if steps := _steps_in(factor, y):
            return segments(_sign_of_rounded(factor, steps[0], y, domain), y, lower, upper, domain, whole=whole)
    if factor.is_polynomial(y):
        roots, signs = _polynomial_signs(factor, y, domain)
    else:
        roots, signs = _other_signs(factor, y, lower, upper, domain, whole)
    if tie is None:
        return _clipped(roots, signs, lower, upper, domain)
    return _clipped_to_integers(roots, signs, Segment(lower, upper, tie), domain)


def _steps_in(factor: Expr, x: Symbol) -> list[Expr]:
    return [part for part in by_name(factor.atoms(*_STEPS)) if part.has_free(x)]


def _sign_of_rounded(factor: Expr, step: Expr, y: Symbol, domain: Domain) -> Expr:
    """The sign of a line in ⌊u⌋ or ⌈u⌉, by conditions on u itself."""
    whole = Dummy()
    line = linear_parts(factor.xreplace({step: whole}), whole) if isinstance(step, floor | ceiling) else None
    if line is None or any(part.has_free(y) for part in line):
        raise Stuck
    if (slope := _sign(line[0], domain)) == 0:
        return S(_sign(line[1], domain))
    (u,), level = step.args, -line[1] / line[0]
    if not (level.is_number or level.is_integer):
        raise Stuck
    if isinstance(step, ceiling):  # ⌈u⌉ = −⌊−u⌋
        u, level, slope = -u, -level, -slope
    return Piecewise((-slope, u < ceiling(level)), (0, u < floor(level) + 1), (slope, True))


def _sorted_zeros(factor: Expr, y: Symbol, known: Domain, domain: Domain) -> list[Expr]:
    if (found := zeros(factor, y, known)) is None:
        raise Stuck
    roots = [zero.value for zero in found if holds(zero.exists, domain)]

    def compare(a: Expr, b: Expr) -> int:
        return 1 if domain.is_nonnegative(a - b) or not at_most(a, b, domain) else -1

    return sorted(roots, key=cmp_to_key(compare))


def _polynomial_signs(factor: Expr, y: Symbol, domain: Domain) -> tuple[list[Expr], list[int]]:
    """An irreducible polynomial changes sign at each root, and ends with the sign of its leading coefficient."""
    top, *rest = linear_parts(factor, y) or factor.as_poly(y).all_coeffs()
    if (last := _sign(top, domain)) == 0:
        remainder = Add(*(coefficient * y**power for power, coefficient in enumerate(reversed(rest))))
        return _polynomial_signs(remainder, y, domain) if remainder.has(y) else ([], [_sign(remainder, domain)])
    roots = [cancelled(-rest[0] / top)] if len(rest) == 1 else _sorted_zeros(factor, y, domain, domain)
    if (len(rest) - len(roots)) % 2:
        raise Stuck
    return roots, [last * (-1) ** (len(roots) - place) for place in range(len(roots) + 1)]


def _other_signs(
    factor: Expr, y: Symbol, lower: Expr, upper: Expr, domain: Domain, whole: bool
) -> tuple[list[Expr], list[int]]:
    """A function that is continuous on one interval has, beside each simple zero, the sign that its slope gives."""
    edges = []
    for part in by_name({part for part in generators(factor) if part.has_free(y) and part != y}):
        moving = [arg for arg in part.args if arg.has_free(y)]
        is_entire = isinstance(part, sp.exp | sp.erf | sp.erfc | sp.atan | sp.tanh | sp.sinh) or (
            part.is_Pow and not part.base.has_free(y)
        )
        if is_entire and moving[0].is_polynomial(y):
            continue
        if not (part.is_Pow or isinstance(part, sp.log)) or len(moving) > 1 or not linear_parts(moving[0], y):
            raise Stuck
        if not domain.given(y > lower, y < upper).is_nonnegative(moving[0]):
            raise Stuck
        edges.append(moving[0])
    inside = _sorted_zeros(factor, y, domain.given(*(base > 0 for base in edges)), domain)
    roots, signs = _signs_between(factor, y, inside, lower, upper, domain)
    # √y is zero where its range begins, which matters if that is an integer of the run.
    for side, end in ((1, lower), (-1, upper)) if whole else ():
        if _vanishes_at_edge(factor, y, end, edges, domain) and not any(domain.is_zero(root - end) for root in roots):
            roots = [end, *roots] if side == 1 else [*roots, end]
            signs = [-signs[0], *signs] if side == 1 else [*signs, -signs[-1]]
    return roots, signs


def _vanishes_at_edge(factor: Expr, y: Symbol, end: Expr, bases: list[Expr], domain: Domain) -> bool:
    if end.is_infinite or not any(_sign(base.xreplace({y: end}), domain) == 0 for base in bases):
        return False
    value = factor.xreplace({y: end})
    zeros = (part for part in by_name(value.atoms(sp.Pow)) if part.base == 0)
    value = value.xreplace({part: S.Zero ** _sign(part.exp, domain) for part in zeros})
    return not value.has(S.NaN, S.ComplexInfinity) and _sign(value, domain) == 0


def _signs_between(
    factor: Expr, y: Symbol, roots: list[Expr], lower: Expr, upper: Expr, domain: Domain
) -> tuple[list[Expr], list[int]]:
    if not roots:
        ends = lower + 1 if upper.is_infinite else lower, upper - 1 if lower.is_infinite else upper
        finite = [end for end in ends if not end.is_infinite] or [S.Zero]
        return [], [_sign(factor.xreplace({y: Add(*finite) / len(finite)}), domain)]
    slopes = [_sign(factor.diff(y).xreplace({y: root}), domain) for root in roots]
    if 0 in slopes or any(left == right for left, right in pairwise(slopes)):
        raise Stuck
    return roots, [-slopes[0], *slopes]


def _clipped(roots: list[Expr], signs: list[int], lower: Expr, upper: Expr, domain: Domain) -> list[Segment]:
    parts, passed = [], 0
    for root in roots:
        # Asking first what is known spares a case in which a segment would shrink to a point.
        if not upper.is_infinite and domain.is_nonnegative(root - upper):
            break
        is_inside = lower.is_infinite or domain.signs(root - lower) in ({1}, {0, 1})
        if is_inside or not at_most(root, lower, domain):
            if not (upper.is_infinite or domain.is_nonpositive(root - upper)) and at_most(upper, root, domain):
                break
            parts.append(Segment(lower, root, signs[passed]))
            lower = root
        passed += 1
    return [*parts, Segment(lower, upper, signs[passed])]


def _clipped_to_integers(roots: list[Expr], signs: list[int], span: Segment, domain: Domain) -> list[Segment]:
    (lower, upper, tie), start = span, span.lower
    cuts = []  # where each new part begins: at the root or just after it, and with which sign
    for place, root in enumerate(roots):
        if tie:
            cuts.append((root, signs[place + 1] == tie, signs[place + 1]))
        elif place and at_most(root, roots[place - 1], domain):
            cuts[-1] = (root, False, signs[place + 1])
        else:
            cuts += [(root, True, 0), (root, False, signs[place + 1])]
    parts, sign = [], signs[0]
    for root, is_at_root, next_sign in cuts:
        if _starts_after(upper, root, is_at_root, domain):
            break
        if _starts_after(lower, root, is_at_root, domain):
            first = ceiling(root) if is_at_root else floor(root) + 1
            parts.append(Segment(start, first - 1, sign))
            start = first
        sign = next_sign
    parts.append(Segment(start, upper, sign))
    return [part for part in parts if part.lower.is_infinite or not domain.is_negative(part.upper - part.lower)]


def _starts_after(end: Expr, root: Expr, is_at_root: bool, domain: Domain) -> bool:
    return not at_most(root, end, domain) if is_at_root else at_most(end, root, domain)
