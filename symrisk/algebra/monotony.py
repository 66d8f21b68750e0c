"""Sign proofs by calculus: a function that rises from zero is positive, and so is one that falls to zero."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import sympy as sp
from sympy import Add, And, Expr, Gt, Lt, S, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Bounds, by_name, linear_parts
from symrisk.algebra.cases import cancelled
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of, generators
from symrisk.algebra.limits import limit
from symrisk.algebra.polynomial_signs import (
    ANY,
    NONNEGATIVE,
    NONPOSITIVE,
    Signs,
    negated,
    product_signs,
    sum_signs,
)
from symrisk.algebra.powers import merge_powers
from symrisk.algebra.rewriting import compared

_MOST_DERIVATIVES = 3
#: A proof may take this many derivatives in all, of expressions with up to this many operations.
_EFFORT, _LARGEST = 7, 60
_SMOOTH = (sp.exp, sp.erf, sp.erfc, sp.atan, sp.sinh, sp.cosh, sp.tanh, sp.sin, sp.cos)
_SMOOTH_IF_POSITIVE = (sp.log, sp.gamma, sp.loggamma, sp.polygamma, sp.uppergamma, sp.lowergamma, sp.expint)


def span_of(x: Symbol, domain: Domain) -> Bounds:
    """An interval that contains every value that the facts allow ``x``. Its ends are free of ``x``."""
    span = domain.numeric_bounds(x)
    for size, strict in domain.margins:
        line = linear_parts(size, x) if len(size.free_symbols) > 1 else None
        if line is None or not (domain.is_positive(line[0]) or domain.is_negative(line[0])):
            continue
        end, rest = -line[1] / line[0], without(x, domain)
        if domain.is_positive(line[0]) and (span.lower.is_infinite or rest.is_nonnegative(end - span.lower)):
            span = replace(span, lower=end, lower_open=strict)
        elif domain.is_negative(line[0]) and (span.upper.is_infinite or rest.is_nonnegative(span.upper - end)):
            span = replace(span, upper=end, upper_open=strict)
    return span


def without(x: Symbol, domain: Domain) -> Domain:
    """The facts that do not mention ``x``."""
    return Domain(fact for fact in domain.facts if not fact.has_free(x)) if x in domain.symbols else domain


def strictly_within(x: Expr, span: Bounds) -> Boolean:
    above = span.lower.is_infinite or compared(Gt, x, span.lower)
    return And(above, span.upper.is_infinite or compared(Lt, x, span.upper))


def is_smooth(expr: Expr, x: Symbol, domain: Domain) -> bool:
    """Whether ``expr`` is proved to be analytic in ``x`` throughout the domain."""
    if expr == x or not expr.has_free(x):
        return True
    if not all(isinstance(arg, Expr) and is_smooth(arg, x, domain) for arg in expr.args):
        return False
    if expr.is_Pow:
        whole = expr.exp.is_integer and (domain.is_nonnegative(expr.exp) or domain.is_nonzero(expr.base))
        return bool(whole) or domain.is_positive(expr.base)
    if isinstance(expr, _SMOOTH_IF_POSITIVE):
        return domain.is_positive(expr.args[-1]) and not any(arg.has_free(x) for arg in expr.args[:-1])
    if isinstance(expr, sp.Ei):
        return domain.is_nonzero(expr.args[0])
    return bool(expr.is_Add or expr.is_Mul or isinstance(expr, _SMOOTH))


def calculus_signs(expr: Expr, x: Symbol, span: Bounds, domain: Domain) -> Signs:
    """The signs that ``expr`` may take for real ``x`` strictly between the ends of ``span``."""
    return _calculus_signs(expr, x, span, without(x, domain).facts)


@lru_cache(maxsize=256)
def _calculus_signs(expr: Expr, x: Symbol, span: Bounds, facts: tuple[Boolean, ...]) -> Signs:
    free = sp.Dummy(x.name, **({"positive": True} if span.lower.is_nonnegative else {"real": True}))
    inside = Domain([*facts, strictly_within(free, span)])
    return _signs(expr.xreplace({x: free}), free, span, inside, _MOST_DERIVATIVES, iter(range(_EFFORT)))


def proved_signs(expr: Expr, domain: Domain) -> Signs:
    """``domain.signs``, sharpened by calculus in each symbol in turn."""
    possible = domain.signs(expr)
    for x in by_name(expr.free_symbols):
        if len(possible) == 1 or not isinstance(x, Symbol) or expr.is_rational_function(x):
            continue
        span, rest = span_of(x, domain), without(x, domain)
        found = calculus_signs(expr, x, span, domain)
        if found == ANY and span == Bounds() and domain.is_nonzero(x):  # as the constant of LINEX loss is
            halves = Bounds(upper=S.Zero), Bounds(lower=S.Zero)
            found = frozenset().union(*(calculus_signs(expr, x, half, domain) for half in halves))
        if found != ANY:
            for end, is_open in ((span.lower, span.lower_open), (span.upper, span.upper_open)):
                found |= frozenset() if is_open else proved_signs(expr.xreplace({x: end}), rest)
            possible &= found
    return possible or ANY


def _signs(expr: Expr, x: Symbol, span: Bounds, domain: Domain, derivatives: int, effort: Iterator[int]) -> Signs:
    check_deadline()
    possible = domain.signs(expr)
    if len(possible) == 1 or not derivatives or not expr.has_free(x) or not is_smooth(expr, x, domain):
        return possible
    constant, factors = factors_of(merge_powers(expr, domain))
    found = [domain.signs(constant)]
    for factor, power in factors.items():
        of_factor = domain.signs(factor)
        if len(of_factor) > 1 and factor.has_free(x):
            of_factor &= _by_derivative(factor, x, span, domain, derivatives, effort)
        found.append(of_factor if power % 2 else frozenset(map(abs, of_factor)))
    return possible & product_signs(found) or possible


def _by_derivative(
    factor: Expr, x: Symbol, span: Bounds, domain: Domain, derivatives: int, effort: Iterator[int]
) -> Signs:
    # No derivative removes a gamma function.
    if factor.count_ops() > _LARGEST or any(part.has_free(x) for part in factor.atoms(sp.gamma)):
        return ANY
    for multiplier, _ in zip(_multipliers(factor, x, domain), effort, strict=False):
        scaled = merge_powers(Add(*(term / multiplier for term in Add.make_args(factor))), domain)
        if not is_smooth(scaled, x, domain):
            continue
        slope = _signs(scaled.diff(x), x, span, domain, derivatives - 1, effort)
        if not (slope <= NONNEGATIVE or slope <= NONPOSITIVE):
            continue
        possible = ANY
        for end, side, change in ((span.lower, "+", slope), (span.upper, "-", negated(slope))):
            if (start := limit(scaled, x, end, domain, side)) is not None:  # type: ignore[arg-type]
                possible &= sum_signs([without(x, domain).signs(cancelled(start)), change])
        if possible != ANY:
            return product_signs([possible, domain.signs(multiplier)])
    return ANY


def _multipliers(factor: Expr, x: Symbol, domain: Domain) -> list[Expr]:
    """Divisors of one sign that leave a special function or an exponential alone, for a derivative to remove."""
    found = [S.One]
    for part in by_name({part for part in generators(factor) if part.has_free(x) and part != x}):
        name = sp.Dummy()
        if line := linear_parts(factor.xreplace({part: name}), name):
            found += [line[0], line[0] * part] if isinstance(part, sp.exp) else [line[0]]
    moving = [one for one in dict.fromkeys(found) if one == 1 or one.has_free(x)]
    return [one for one in moving if domain.is_positive(one) or domain.is_negative(one)][:3]
