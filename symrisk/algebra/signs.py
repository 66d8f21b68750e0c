"""Sign proofs by the shape of an expression. Sums are reduced to polynomials and go to ``polynomial_signs``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import TYPE_CHECKING

import sympy as sp
from sympy import Dummy, Expr, Rational, S

from symrisk.algebra.bounds import Bounds, Margin, by_name, replaced_in
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.polynomial_signs import (
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    POSITIVE,
    ZERO,
    Signs,
    declared_signs,
    negated,
    product_signs,
    rational_signs,
    sum_signs,
)

if TYPE_CHECKING:
    from symrisk.algebra.domain import Domain

__all__ = ["ANY", "NEGATIVE", "NONNEGATIVE", "NONPOSITIVE", "NONZERO", "POSITIVE", "ZERO", "Signs", "possible_signs"]

_ODD_INCREASING = (sp.erf, sp.erfinv, sp.sinh, sp.tanh, sp.atan, sp.asin, sp.asinh, sp.atanh, sp.sign)
_ALWAYS_POSITIVE = (sp.exp, sp.erfc, sp.cosh)
_POSITIVE_IF_ARGUMENTS_ARE = (sp.gamma, sp.beta, sp.RisingFactorial)
_RANGES = {
    sp.erf: Bounds(S.NegativeOne, S.One),
    sp.tanh: Bounds(S.NegativeOne, S.One),
    sp.erfc: Bounds(S.Zero, S(2)),
    sp.sin: Bounds(S.NegativeOne, S.One, False, False),
    sp.cos: Bounds(S.NegativeOne, S.One, False, False),
    sp.sign: Bounds(S.NegativeOne, S.One, False, False),
    sp.cosh: Bounds(S.One, lower_open=False),
}


def possible_signs(expr: Expr, domain: Domain) -> Signs:
    check_deadline()
    expr = S(expr)
    if expr.is_number or expr.has(S.Infinity, S.NegativeInfinity, S.NaN, S.ComplexInfinity):
        return declared_signs(expr)
    possible = ANY
    for proof in (_by_shape, _by_monotony, _as_polynomial, _from_a_fact, _by_cases):
        possible &= proof(expr, domain)
        if len(possible) <= 1:
            break
    return possible or ANY


def _by_shape(expr: Expr, domain: Domain) -> Signs:
    if expr.is_Add:
        return sum_signs(map(domain.signs, expr.args))
    if expr.is_Mul:
        return product_signs(map(domain.signs, expr.args))
    if expr.is_Pow:
        return _power_signs(expr.base, expr.exp, domain)
    if expr.is_Symbol or not expr.args:
        return declared_signs(expr)
    return _function_signs(expr, domain) & declared_signs(expr)


def _power_signs(base: Expr, exponent: Expr, domain: Domain) -> Signs:
    of_base = domain.signs(base)
    if domain.is_negative(exponent):
        of_base -= ZERO
    if exponent.is_odd:
        return of_base
    if exponent.is_even or of_base <= NONNEGATIVE or exponent.is_Rational:  # a real root is not negative
        return frozenset(map(abs, of_base)) | (ZERO - ZERO if domain.is_nonzero(exponent) else POSITIVE)
    return ANY


def _function_signs(expr: Expr, domain: Domain) -> Signs:
    first = expr.args[0]
    if isinstance(expr, _ALWAYS_POSITIVE):
        return POSITIVE
    if isinstance(expr, _ODD_INCREASING):
        return domain.signs(first)
    if isinstance(expr, _POSITIVE_IF_ARGUMENTS_ARE):
        return POSITIVE if all(map(domain.is_nonnegative, expr.args)) and domain.is_positive(first) else ANY
    if isinstance(expr, sp.log):
        return domain.signs(first - 1)
    if isinstance(expr, sp.Abs):
        return frozenset(map(abs, domain.signs(first)))
    if isinstance(expr, sp.factorial):
        return POSITIVE if domain.is_positive(first + 1) else ANY
    if isinstance(expr, sp.binomial):
        return (
            POSITIVE if domain.is_positive(expr.args[1] + 1) and domain.is_positive(first - expr.args[1] + 1) else ANY
        )
    if isinstance(expr, sp.uppergamma | sp.besselk):
        return POSITIVE if domain.is_positive(expr.args[1]) else ANY
    if isinstance(expr, sp.lowergamma) and domain.is_positive(first) and domain.is_nonnegative(expr.args[1]):
        return domain.signs(expr.args[1])
    if isinstance(expr, sp.polygamma) and first.is_Integer and first > 0 and domain.is_positive(expr.args[1]):
        return POSITIVE if first.is_odd else NEGATIVE
    if isinstance(expr, sp.harmonic) and domain.is_nonnegative(first):
        return domain.signs(first)
    if isinstance(expr, sp.zeta):
        return POSITIVE if domain.is_positive(first - 1) and all(map(domain.is_positive, expr.args)) else ANY
    if isinstance(expr, sp.Max | sp.Min):
        pick = max if isinstance(expr, sp.Max) else min
        return reduce(
            lambda so_far, new: frozenset(pick(a, b) for a in so_far for b in new), map(domain.signs, expr.args)
        )
    if isinstance(expr, sp.floor | sp.ceiling):
        return domain.signs(first) | ZERO
    if isinstance(expr, sp.Sum | sp.Product):
        return _accumulated_signs(expr, domain)
    return ANY


def _accumulated_signs(expr: Expr, domain: Domain) -> Signs:
    if any(
        index in domain.symbols or not domain.is_nonnegative(last - first + 1) for index, first, last in expr.limits
    ):
        return ANY
    ranges = [fact for index, first, last in expr.limits for fact in (index >= first, index <= last)]
    each = domain.given(*ranges).signs(expr.function)
    if isinstance(expr, sp.Product):
        return each | POSITIVE if each <= NONNEGATIVE else ANY
    may_be_empty = not all(domain.is_nonnegative(last - first) for _, first, last in expr.limits)
    return sum_signs([each, each]) | (ZERO if may_be_empty else each)


def _by_monotony(expr: Expr, domain: Domain) -> Signs:
    """f(a) − f(b) has the sign of a − b where f increases."""
    if not (expr.is_Add and len(expr.args) == 2):
        return ANY
    (scale, left), (other_scale, right) = (term.as_coeff_Mul() for term in expr.args)
    if scale != -other_scale or left.func != right.func:
        return ANY
    if isinstance(left, (*_ODD_INCREASING[:-1], sp.exp, sp.log, sp.erfc)):
        direction = NEGATIVE if isinstance(left, sp.erfc) else POSITIVE
        return product_signs([declared_signs(scale), direction, domain.signs(left.args[0] - right.args[0])])
    if left.is_Pow and not (left.exp.is_Integer and right.exp.is_Integer):
        if left.exp == right.exp and domain.is_nonnegative(left.base) and domain.is_nonnegative(right.base):
            return product_signs([declared_signs(scale), domain.signs(left.exp), domain.signs(left.base - right.base)])
        if left.base == right.base and domain.is_positive(left.base):
            return product_signs(
                [declared_signs(scale), domain.signs(left.base - 1), domain.signs(left.exp - right.exp)]
            )
    return ANY


def _as_polynomial(expr: Expr, domain: Domain) -> Signs:
    """Give each non-rational part a name and its known range, and prove the sign of the rational function left."""
    if not expr.is_Add:
        return rational_signs(expr, domain) if expr.is_Symbol else ANY
    parts = list(dict.fromkeys(_irrational_parts(expr)))
    if not parts:
        return rational_signs(expr, domain)
    for part in parts:
        if part.is_Pow and part.exp.is_Rational and part.base.is_Symbol and domain.is_nonnegative(part.base):
            root = Dummy("root", nonnegative=True)
            change = {part.base: root**part.exp.q}
            span = domain.numeric_bounds(part.base)
            edge = sp.Max(span.lower, 0)
            least = Margin(root**part.exp.q - edge, span.lower_open and span.lower == edge).fact
            rooted = type(domain)(
                [*(replaced_in(fact, change) for fact in domain.facts), least], searches=domain.searches
            )
            return rooted.signs(expr.xreplace(change))
    names = {part: Dummy("part", real=True) for part in parts}
    facts = [fact for part, name in names.items() for fact in _range_facts(part, name, domain)]

    def signs_with(change: dict[Expr, Expr]) -> Signs:
        stated = [*(replaced_in(fact, change) for fact in domain.facts), *facts]
        return rational_signs(expr.xreplace(change), type(domain)(stated, searches=domain.searches))

    # A variable for each of π and e is costly, and cannot prove what fails with fractions in their place.
    near = {part: Rational(value) for part in parts if part.is_number and (value := part.evalf(30)).is_Float}
    possible = ANY if near and signs_with(names | near) >= NONZERO else signs_with(names)
    return possible if len(possible) == 1 else possible & _by_squaring(expr, parts, domain)


def _by_squaring(expr: Expr, parts: list[Expr], domain: Domain) -> Signs:
    """Where a and b differ in sign, a + b√c has the sign of a(a² − b²c)."""
    for part in parts:
        if part.is_Pow and part.exp == S.Half:
            name = Dummy()
            line = expr.xreplace({part: name}).as_poly(name)
            if line is not None and line.degree() == 1:
                b, a = line.all_coeffs()
                for side in (1, -1):
                    if domain.is_nonnegative(side * a) and domain.is_nonpositive(side * b):
                        return domain.signs(sp.expand(side * (a**2 - b**2 * part.base)))
    return ANY


def _irrational_parts(expr: Expr) -> Iterator[Expr]:
    if expr.is_Add or expr.is_Mul:
        for arg in expr.args:
            yield from _irrational_parts(arg)
    elif expr.is_Pow and expr.exp.is_Integer:
        yield from _irrational_parts(expr.base)
    elif not (expr.is_Symbol or expr.is_Rational):
        yield expr


def _range_facts(part: Expr, name: Dummy, domain: Domain) -> Iterable[sp.Basic]:
    if part.is_number and (value := part.evalf(30)).is_Float:
        slack = abs(Rational(value)) / 10**20
        return [
            *_compared(name - Rational(value) + slack, NONNEGATIVE),
            *_compared(Rational(value) + slack - name, NONNEGATIVE),
        ]
    facts = _compared(name, domain.signs(part))
    if isinstance(part, sp.exp):
        facts += _compared(name - 1, domain.signs(part.args[0]))
    elif part.is_Pow and domain.is_nonnegative(part.base):
        facts += _compared(name - 1, product_signs([domain.signs(part.base - 1), domain.signs(part.exp)]))
    elif isinstance(part, sp.erfc):
        facts += _compared(1 - name, domain.signs(part.args[0]))
    if known := _RANGES.get(type(part)):
        facts += [Margin(name - known.lower, known.lower_open).fact, Margin(known.upper - name, known.upper_open).fact]
    return facts


def _compared(size: Expr, possible: Signs) -> list[sp.Basic]:
    if possible <= NONNEGATIVE:
        return [Margin(size, 0 not in possible).fact]
    if possible <= NONPOSITIVE:
        return [Margin(-size, 0 not in possible).fact]
    return []


def _from_a_fact(expr: Expr, domain: Domain) -> Signs:
    """Whatever exceeds a positive multiple of a fact's margin is positive."""
    possible = ANY
    for fact in domain.facts:
        if isinstance(fact, sp.Ne) and fact.lhs - fact.rhs in (expr, -expr):
            possible &= NONZERO
    symbols = expr.free_symbols
    for size, strict in domain.margins:
        is_in_bounds = len(size.free_symbols) == 1 and size.is_polynomial() and not size.has(sp.Pow)
        if is_in_bounds or not size.free_symbols & symbols:
            continue
        known = POSITIVE if strict else NONNEGATIVE
        for multiple in _multiples(expr, size):
            rest = sp.expand_mul(expr - multiple * size)
            if rest.is_number or (domain.searches and not any(_irrational_parts(rest))):
                of_rest = declared_signs(rest) if rest.is_number else rational_signs(rest, domain.without_search)
                possible &= sum_signs([known if multiple > 0 else negated(known), of_rest])
    return possible


def _multiples(expr: Expr, size: Expr) -> set[Rational]:
    """The multiples of ``size`` that cancel a term of ``expr``."""
    ours, theirs = sp.expand_mul(expr).as_coefficients_dict(), sp.expand_mul(size).as_coefficients_dict()
    return {S(ours[term]) / theirs[term] for term in by_name(theirs) if term != 1 and term in ours}


def _by_cases(expr: Expr, domain: Domain) -> Signs:
    """Split at one ``Piecewise``, ``Abs``, ``Max`` or ``Min``."""
    for part in _irrational_parts(expr):
        if isinstance(part, sp.Piecewise):
            cases, rest = [], S.true
            for value, condition in part.args:
                cases.append((value, rest & condition))
                rest &= ~condition
        elif isinstance(part, sp.Abs):
            cases = [(side * part.args[0], Margin(side * part.args[0], side < 0).fact) for side in (1, -1)]
        elif isinstance(part, sp.Max | sp.Min):
            wins = sp.Ge if isinstance(part, sp.Max) else sp.Le
            cases = [(value, sp.And(*(wins(value, other) for other in part.args))) for value in part.args]
        else:
            continue
        live = [(value, condition) for value, condition in cases if domain.decide(condition) is not False]
        return frozenset().union(
            *(domain.given(condition).signs(expr.xreplace({part: value})) for value, condition in live)
        )
    return ANY
