"""All the real zeros of an expression in one variable. Each method is an equivalence, so none is missed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cmp_to_key
from typing import NamedTuple

import sympy as sp
from sympy import Add, And, Basic, Dummy, Expr, Mul, Ne, Not, Poly, S, Symbol, exp, expand_mul, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import by_name, linear_parts, order
from symrisk.algebra.cases import Stuck, cancelled
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of, generators
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.monotony import calculus_signs, is_smooth, span_of, strictly_within, without
from symrisk.algebra.powers import merge_powers, positive_factors, split_logs

#: For each increasing function: its inverse, and where that is defined.
_INVERSES: dict[type, tuple[Callable[[Expr], Expr], Callable[[Expr], Boolean]]] = {
    sp.exp: (log, lambda y: y > 0),
    sp.log: (exp, lambda y: S.true),
    sp.sinh: (sp.asinh, lambda y: S.true),
    sp.tanh: (sp.atanh, lambda y: And(y > -1, y < 1)),
    sp.atan: (sp.tan, lambda y: And(y > -sp.pi / 2, y < sp.pi / 2)),
    sp.erf: (sp.erfinv, lambda y: And(y > -1, y < 1)),
    sp.erfc: (lambda y: sp.erfinv(1 - y), lambda y: And(y > 0, y < 2)),
}
_BRANCHED = (sp.Piecewise, sp.Abs, sp.Max, sp.Min, sp.sign, sp.Heaviside)
_DEEPEST = 8


class Zero(NamedTuple):
    value: Expr
    #: Exactly where ``value`` is a real zero. Whether it satisfies the facts about the variable is not included.
    exists: Boolean = S.true


def real_roots(expr: Expr, x: Symbol, domain: Domain) -> list[Expr] | None:
    """All the real zeros in ``x``, or ``None`` if that is not certain. Those that the facts rule out are left out.

    A zero that is listed may still break a fact about ``x`` for some values of the other symbols. The list holds on the
    interior of the domain, wherever its formulas have no zero denominator. Numbers come in increasing order.
    """
    inside = domain.interior
    constant, factors = factors_of(S(expr))
    if not all(inside.is_nonzero(factor) for factor, power in factors.items() if power > 0 and not factor.has_free(x)):
        return None
    if constant == 0 or (found := zeros(expr, x, domain)) is None:
        return None
    needed = [part for zero in found for part in conjuncts(zero.exists) if not isinstance(part, Ne)]
    return [zero.value for zero in found] if all(map(inside.proves, needed)) else None


def zeros(expr: Expr, x: Symbol, domain: Domain, *, pruned: bool = True) -> list[Zero] | None:
    """Every isolated real zero, each with the condition on the other symbols under which it exists.

    Values of the other symbols at which ``expr`` vanishes for all ``x`` are not reported. Unless
    ``pruned``, no effort is spent on dropping the zeros that the facts about ``x`` rule out.
    """
    try:
        found = dict.fromkeys(Zero(as_powers(value), exists) for value, exists in _zeros(S(expr), x, domain, _DEEPEST))
    except Stuck:
        return None
    possible = [zero for zero in found if _is_real(zero, expr, x, domain)]
    possible = [zero for zero in possible if not pruned or _may_be_in_range(zero, x, domain)]
    possible = [zero._replace(exists=S.true) if domain.proves(zero.exists) else zero for zero in possible]
    size = cmp_to_key(order)
    are_numbers = all(zero.value.is_number for zero in possible)
    return sorted(possible, key=lambda zero: size(zero.value)) if are_numbers else possible


def branches(expr: Expr, x: Symbol) -> Iterator[tuple[Expr, Boolean]]:
    """``expr`` as formulas with no kink or jump in ``x``, each with the condition under which it applies."""
    part = next((part for part in sp.postorder_traversal(expr) if isinstance(part, _BRANCHED) and part.has(x)), None)
    if part is None:
        yield expr, S.true
        return
    rest = S.true
    for value, condition in _alternatives(part):
        for formula, inner in branches(expr.xreplace({part: value}), x):
            if (whole := And(rest, condition, inner)) is not S.false:
                yield formula, whole
        rest &= Not(condition)


def _alternatives(part: Expr) -> list[tuple[Expr, Boolean]]:
    if isinstance(part, sp.Piecewise):
        return [tuple(pair) for pair in part.args]
    if isinstance(part, sp.Max | sp.Min):
        wins = sp.Ge if isinstance(part, sp.Max) else sp.Le
        return [(one, And(*(wins(one, other) for other in part.args[at + 1 :]))) for at, one in enumerate(part.args)]
    inner = part.args[0]
    if isinstance(part, sp.Abs):
        return [(inner, inner >= 0), (-inner, S.true)]
    values = (part.func(sign, *part.args[1:]) for sign in (1, -1, 0))
    return list(zip(values, (inner > 0, inner < 0, S.true), strict=True))


def put(expr: Basic, x: Symbol, value: Expr) -> Basic:
    """``expr`` at a value of ``x``. A comparison with a value that is not real is false."""
    try:
        return expr.xreplace({x: value})
    except TypeError:
        return S.false


def as_powers(value: Expr) -> Expr:
    """exp(k·log u) as uᵏ."""

    def power(part: Expr) -> Expr:
        logarithms = [factor for factor in Mul.make_args(part.args[0]) if isinstance(factor, sp.log)]
        if len(logarithms) != 1:
            return part
        base, exponent = logarithms[0].args[0], part.args[0] / logarithms[0]
        return cancelled(1 / base) ** -exponent if exponent.could_extract_minus_sign() else base**exponent

    return value.replace(lambda part: isinstance(part, sp.exp), power)


def _is_real(zero: Zero, expr: Expr, x: Symbol, domain: Domain) -> bool:
    if zero.value.is_extended_real is False or zero.value.is_infinite or zero.value.has(S.NaN, S.ComplexInfinity):
        return False
    return domain.decide(zero.exists) is not False and not put(expr, x, zero.value).has(S.NaN, S.ComplexInfinity)


def _may_be_in_range(zero: Zero, x: Symbol, domain: Domain) -> bool:
    facts = [put(fact, x, zero.value) for fact in domain.facts if fact.has(x)]
    facts += [zero.value > 0] if x.is_positive else [zero.value >= 0] if x.is_nonnegative else []
    facts += [zero.value < 0] if x.is_negative else [zero.value <= 0] if x.is_nonpositive else []
    where = domain.given(zero.exists)
    return not any(where.decide(fact) is False for fact in facts)


def _zeros(expr: Expr, x: Symbol, domain: Domain, depth: int) -> Iterator[Zero]:
    check_deadline()
    if depth == 0:
        raise Stuck
    if any(part.has(x) for part in expr.atoms(*_BRANCHED)):
        for formula, condition in branches(expr, x):
            if domain.decide(condition) is not False:
                for value, exists in _zeros(formula, x, domain.given(condition), depth):
                    yield Zero(value, And(exists, put(condition, x, value)))
        return
    constant, factors = factors_of(expr)
    if constant == 0:
        raise Stuck
    for factor in by_name(factors):
        if factors[factor] > 0 and factor.has_free(x) and not domain.is_nonzero(factor):
            yield from _factor_zeros(factor, x, domain, depth - 1)


def _factor_zeros(factor: Expr, x: Symbol, domain: Domain, depth: int) -> list[Zero]:
    moving = by_name({part for part in generators(factor) if part.has_free(x)})
    if moving == [x]:
        methods = [_of_polynomial, _by_monotony]
    else:
        methods = [_through_one_function, _by_logarithms, _by_squaring, _by_monotony, _by_lambert]
    for method in methods:
        try:
            return list(method(factor, x, domain, depth))
        except Stuck:
            continue
    raise Stuck


def _of_polynomial(polynomial: Expr, x: Symbol, domain: Domain, depth: int) -> Iterator[Zero]:
    names = {part: Dummy() for part in generators(polynomial) if part != x and not part.is_Symbol}
    back = {name: part for part, name in names.items()}
    poly = Poly(polynomial.xreplace(names), x)
    coefficients = [cancelled(coefficient.xreplace(back)) for coefficient in poly.all_coeffs()]
    top, *lower = coefficients
    if poly.degree() > 1 and not domain.is_nonzero(top):
        rest = Add(*(coefficient * x**power for power, coefficient in enumerate(reversed(lower))))
        for value, exists in _zeros(rest, x, domain, depth) if rest != 0 else ():
            yield Zero(value, And(exists, sp.Eq(top, 0)))
    if poly.degree() == 1:
        yield Zero(cancelled(-lower[0] / top), Ne(top, 0))
    elif not any(lower[:-1]):
        for value, exists in _roots(cancelled(-lower[-1] / top), S(poly.degree()), domain):
            yield Zero(value, And(exists, Ne(top, 0)))
    elif poly.degree() == 2:
        middle, span = cancelled(-lower[0] / (2 * top)), span_of(x, domain)
        pair = _roots(cancelled(middle**2 - lower[1] / top), S(2), domain)
        for (offset, exists), end in zip(pair, (span.lower, span.upper), strict=True):
            # An end of the range that lies between the two roots cuts one of them off.
            if end.is_infinite or not domain.is_negative(put(polynomial, x, end) * top):
                yield Zero(middle + offset, And(exists, Ne(top, 0)))
    elif len(layers := poly.to_field().decompose()) > 1 and domain.is_nonzero(top):
        u, inner = Dummy(real=True), layers[-1].as_expr().xreplace(back)
        outer = sp.Poly(x, x)
        for layer in layers[:-1]:
            outer = outer.compose(layer)
        yield from _through(outer.as_expr().xreplace(back | {x: u}), u, inner, x, domain, depth)
    elif all(coefficient.is_Rational for coefficient in coefficients):
        yield from map(Zero, dict.fromkeys(poly.real_roots()))
    else:
        raise Stuck


def _roots(value: Expr, power: Expr, domain: Domain) -> Iterator[Zero]:
    """The real u with uᵏ = ``value``."""
    if power.is_odd:
        yield Zero(_root(value, power, domain), value >= 0)
        yield Zero(-_root(-value, power, domain), value < 0)
    elif power.is_even:
        yield Zero(-_root(value, power, domain), value >= 0)
        yield Zero(_root(value, power, domain), value >= 0)
    else:
        raise Stuck


def _root(value: Expr, power: Expr, domain: Domain) -> Expr:
    """The root, with what can be taken out from under the sign taken out."""
    whole, rest = S.One, S.One
    for base, exponent in positive_factors(value, domain):
        if (exponent / power).is_integer and domain.is_positive(base):
            whole *= base ** (exponent / power)
        else:
            rest *= base**exponent
    return whole * rest ** (1 / power)


def _through(outer: Expr, u: Symbol, inner: Expr, x: Symbol, domain: Domain, depth: int) -> Iterator[Zero]:
    """The zeros of outer(inner(x))."""
    for level, reached in _zeros(outer, u, domain, depth):
        if domain.decide(reached) is not False and level.is_extended_real is not False:
            for value, exists in _preimages(inner, level, x, domain.given(reached), depth):
                yield Zero(value, And(reached, exists))


def _preimages(inner: Expr, level: Expr, x: Symbol, domain: Domain, depth: int) -> Iterator[Zero]:
    if type(inner) in _INVERSES:
        inverse, defined = _INVERSES[type(inner)]
        argument, options = inner.args[0], [Zero(inverse(level), defined(level))]
    elif inner.is_Pow and not inner.base.has_free(x) and domain.is_positive(inner.base):
        if not domain.is_nonzero(inner.base - 1):
            raise Stuck
        argument, options = inner.exp, [Zero(log(level) / log(inner.base), level > 0)]
    elif inner.is_Pow and not inner.exp.has_free(x) and not inner.exp.is_Integer:
        if not (domain.is_nonnegative(inner.base) or inner.exp.is_Rational) or not domain.is_nonzero(inner.exp):
            raise Stuck
        reached = level >= 0 if domain.is_positive(inner.exp) else level > 0
        argument, options = inner.base, [Zero(level ** (1 / inner.exp), reached)]
    elif inner.is_polynomial(x):
        argument, options = inner, [Zero(level)]
    else:
        raise Stuck
    for target, reached in options:
        if domain.decide(reached) is not False:
            for value, exists in _zeros(argument - target, x, domain.given(reached), depth):
                yield Zero(value, And(reached, exists))


def _through_one_function(factor: Expr, x: Symbol, domain: Domain, depth: int) -> Iterator[Zero]:
    """A polynomial in one function of x, such as √x, log x or eˣ."""
    moving = by_name({part for part in generators(factor) if part.has_free(x)})
    powers = [_as_power(part, x) for part in moving]
    bases, unit = {base for _, base, _ in powers}, powers[0][2]
    ratios = [cancelled(exponent / unit) for *_, exponent in powers]
    if len(bases) > 1 or not all(ratio.is_Rational for ratio in ratios):
        raise Stuck
    u, scale = Dummy(real=True), sp.ilcm(1, *(ratio.q for ratio in ratios))
    inner = moving[0] if len(moving) == 1 else bases.pop() ** (unit / scale)
    change = {part: c * u ** (ratio * scale) for part, (c, *_), ratio in zip(moving, powers, ratios, strict=True)}
    return _through(factor.xreplace({moving[0]: u} if len(moving) == 1 else change), u, inner, x, domain, depth)


def _as_power(part: Expr, x: Symbol) -> tuple[Expr, Expr, Expr]:
    """``part`` as c·baseᵉ."""
    base, exponent = part.as_base_exp()
    if base.has_free(x):
        return S.One, base, exponent
    fixed, rest = expand_mul(exponent).as_independent(x, as_Add=True)
    return base**fixed, base, rest


def two_terms(expr: Expr, x: Symbol, domain: Domain) -> tuple[Expr, Expr, Expr] | None:
    """``(A, B, log f − log g)`` if ``expr`` is A·f(x) + B·g(x), with f and g products of positive powers."""
    groups: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for term in Add.make_args(expr):
        coefficient, moving = merge_powers(term, domain).as_independent(x, as_Add=False)
        groups[moving] += coefficient
    if len(groups) != 2 or not all(map(domain.is_positive, groups)) or any(one.has(x) for one in expr.atoms(log)):
        return None
    (f, a), (g, b) = groups.items()
    return a, b, expand_mul(split_logs(log(f, evaluate=False) - log(g, evaluate=False), domain))


def _by_logarithms(factor: Expr, x: Symbol, domain: Domain, depth: int) -> Iterator[Zero]:
    """A·f + B·g vanishes where log f − log g = log(−B/A)."""
    if (found := two_terms(factor, x, domain)) is None:
        raise Stuck
    (a, b, gap), level = found, Dummy(real=True)
    if domain.decide(a * b < 0) is False:
        return
    for value, exists in _zeros(gap - level, x, domain, depth):
        known = {level: log(cancelled(-b / a))}
        yield Zero(value.xreplace(known), And(a * b < 0, exists.xreplace(known)))


def _by_squaring(factor: Expr, x: Symbol, domain: Domain, depth: int) -> Iterator[Zero]:
    """a + b√c vanishes where a² = b²c and ab ≤ 0."""
    radicands = {
        p.base for p in generators(factor) if p.is_Pow and p.has_free(x) and (2 * p.exp).is_odd and p.exp.is_Rational
    }
    if not radicands:
        raise Stuck
    c, root = by_name(radicands)[0], Dummy()
    halves = {
        p: c ** (p.exp - S.Half) * root for p in generators(factor) if p.is_Pow and p.base == c and (2 * p.exp).is_odd
    }
    top = factor.xreplace(halves).as_numer_denom()[0]
    if not top.is_polynomial(root):  # as where the root stands inside a function
        raise Stuck
    b, a = [S.Zero, *sp.rem(Poly(top, root), Poly(root**2 - c, root)).all_coeffs()][-2:]
    for value, exists in _zeros(sp.expand(a**2 - b**2 * c), x, domain, depth):
        yield Zero(value, And(exists, put(c >= 0, x, value), put(a * b <= 0, x, value)))


def _by_monotony(factor: Expr, x: Symbol, domain: Domain, depth: int) -> Iterator[Zero]:
    """A function of one sign has no zero inside its range, and a strictly monotone one has at most one."""
    span = span_of(x, domain)
    ends = [end for end in (span.lower, span.upper) if end.is_finite]
    guesses = dict.fromkeys([*ends, S.Zero, S.One, S.Half, *by_name(factor.free_symbols - {x})])
    hits = [guess for guess in guesses if cancelled(put(factor, x, guess)) == 0]
    if 0 not in calculus_signs(factor, x, span, domain):
        closed = [end for end, is_open in ((span.lower, span.lower_open), (span.upper, span.upper_open)) if not is_open]
        yield from (Zero(end, sp.Eq(cancelled(put(factor, x, end)), 0)) for end in closed)
        return
    inside = [hit for hit in hits if domain.proves(And(span.lower <= hit, hit <= span.upper))]
    smooth = is_smooth(factor, x, without(x, domain).given(strictly_within(x, span)))
    if not inside or not smooth or calculus_signs(factor.diff(x), x, span, domain) not in ({1}, {-1}):
        raise Stuck
    yield Zero(inside[0])


def _by_lambert(factor: Expr, x: Symbol, domain: Domain, depth: int) -> Iterator[Zero]:
    """ax + b + c·e^(kx + d) and ax + b + c·log(kx + d), by Lambert's W."""
    others = {part for part in generators(factor) if part.has_free(x)} - {x}
    if (
        len(others) != 1
        or not isinstance(part := others.pop(), exp | log)
        or not (inner := linear_parts(part.args[0], x))
    ):
        raise Stuck
    u, (k, d) = Dummy(), inner
    outer = linear_parts(factor.xreplace({part: u}), u)
    if outer is None or outer[0].has(x) or not (line := linear_parts(outer[1], x)):
        raise Stuck
    # With y = kx + d the equation is y + b + c·f(y) = 0.
    c, b = outer[0] * k / line[0], line[1] * k / line[0] - d
    if not all(map(domain.is_nonzero, (k, line[0], outer[0]))):
        raise Stuck
    z = c * exp(-b) if isinstance(part, exp) else exp(-b / c) / c
    for branch, exists in ((0, z >= -exp(-1)), (-1, And(z > -exp(-1), z < 0))):
        w = sp.LambertW(z, branch)
        yield Zero(((-b - w if isinstance(part, exp) else c * w) - d) / k, exists)
