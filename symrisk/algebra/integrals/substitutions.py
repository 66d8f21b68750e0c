"""Changes of variable that an integrand suggests by what is nested in it."""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd, lcm

import sympy as sp
from sympy import Add, Expr, Rational, S, exp, log

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.integrals.crossings import sign_on
from symrisk.algebra.integrals.growth import SMOOTH, limit_at
from symrisk.algebra.integrals.parts import (
    distance_to_the,
    flat,
    is_count,
    is_endless,
    is_rational,
    is_singular,
    line_of,
    merged,
    monomials,
    same,
    simple,
    split_constant,
    spread,
)
from symrisk.algebra.integrals.span import POSITIVE, REAL, Inner, Span, sign_of
from symrisk.algebra.integrals.terms import vertex_form

_NEW = Inner("new", real=True)


def substitutions(function: Expr, span: Span) -> Iterator[tuple[Expr, Span]]:
    """Integrals equal to that of ``function``, the most promising first."""
    function = function.replace(
        lambda part: _has_fraction_inside(part, span.x), lambda part: part.func(simple(part.args[0]), *part.args[1:])
    )
    nested = list(dict.fromkeys(_nested(function, span.x)))
    for change in (_exponential, _logarithmic, _by_a_power, _by_its_derivative):
        yield from change(function, nested, span)


def _ordered(variable: Inner, ends: list[Expr], direction: int, old: Span) -> Span:
    """The new span, given the images of the old ends and whether the change increases."""
    lower, upper = ends[::direction]
    return Span(variable, lower, upper, old.domain)


def _has_fraction_inside(part: Expr, x: Expr) -> bool:
    """As (x + 1/x)ᵃ has, whose x² shows only over a common denominator."""
    if not (part.is_Pow or isinstance(part, log)) or not part.args[0].is_Add:
        return False
    return is_rational(part.args[0], x) and not is_rational(part.args[0], x, polynomial=True)


def _nested(expr: Expr, x: Expr) -> Iterator[Expr]:
    """The arguments and bases in ``expr`` that multiplying out would not undo, outermost first."""
    if not expr.has(x):
        return
    if expr.is_Function or (expr.is_Pow and not (is_count(expr.exp) and expr.exp <= 2)):
        inner = expr.args[0] if expr.is_Pow else expr.args[-1]
        splits = (expr.is_Pow or isinstance(expr, log)) and is_rational(inner, x)
        parts = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(inner)] if splits else [inner]
        yield from (part for part in parts if not linear_parts(part, x))
    for arg in expr.args:
        yield from _nested(arg, x)


def _sorted_atoms(nested: list[Expr], kind: type, x: Expr) -> list[Expr]:
    found = (one for inner in nested for one in sorted(inner.atoms(kind), key=sp.default_sort_key))
    return [one for one in dict.fromkeys(found) if one.has(x) and linear_parts(one.args[0], x)]


def _exponential(function: Expr, nested: list[Expr], span: Span) -> Iterator[tuple[Expr, Span]]:
    x, u = span.x, POSITIVE
    lines = [line for one in _sorted_atoms(nested, exp, x) if (line := linear_parts(one.args[0], x))]
    if not lines:
        return
    slope, shift = lines[0]
    ratios = [simple(other / slope) for other, _ in lines]
    unit = _common_unit(ratios) if all(ratio.is_Rational for ratio in ratios) else S.One
    slope, shift = unit * slope, unit * shift
    direction = sign_of(slope, span.domain)
    point = (log(u) - shift) / slope

    def in_u(expr: Expr) -> Expr:
        if isinstance(expr, exp) and expr.has(x) and (line := linear_parts(expr.args[0], x)):
            return exp(simple(line[1] - line[0] * shift / slope)) * u ** flat(simple(line[0] / slope))
        return point if expr == x else expr.func(*map(in_u, expr.args)) if expr.has(x) else expr

    ends = [exp(direction * end) if is_endless(end) else exp(simple(slope * end + shift)) for end in span.ends]
    yield in_u(function) * direction / (slope * u), _ordered(u, ends, direction, span)


def _logarithmic(function: Expr, nested: list[Expr], span: Span) -> Iterator[tuple[Expr, Span]]:
    x = span.x
    for logarithm in _sorted_atoms(nested, log, x)[:1]:
        slope, shift = line_of(logarithm.args[0], x)
        direction = sign_of(slope, span.domain)
        sizes = [S.Infinity if is_endless(end) else simple(slope * end + shift) for end in span.ends]
        ends = [S.NegativeInfinity if size == 0 else log(size) for size in sizes]
        changed = function.xreplace({logarithm: _NEW}).xreplace({x: (exp(_NEW) - shift) / slope})
        integrand = changed * exp(_NEW) * direction / slope
        yield integrand.xreplace({_NEW: REAL}), _ordered(REAL, ends, direction, span)


def _by_a_power(function: Expr, nested: list[Expr], span: Span) -> Iterator[tuple[Expr, Span]]:
    x, y = span.x, POSITIVE
    for centre in _centres(nested, x):
        # Which powers occur does not depend on the side, so the span is cut only if there is a use for it.
        sums = [monomials(inner.xreplace({x: centre + side * y}), y) for inner in nested for side in (1, -1)]
        degrees = list(dict.fromkeys(k for terms in sums if terms for k in terms if k != 0))
        ratios = [simple(k / degrees[0]) for k in degrees]
        if not degrees or not all(ratio.is_Rational for ratio in ratios):
            continue
        k = degrees[0] * _common_unit(ratios)
        if k == 1:
            continue
        side, direction = span.side(centre), sign_of(k, span.domain)
        changed = _with_plain_powers(function.xreplace({x: centre + side * y ** (1 / k)}), y)
        distances = (S.Zero if same(end, centre) else simple(side * (end - centre)) for end in span.ends)
        ends = [distance_to_the(S.Infinity if is_singular(d) else d, k, direction, span.domain) for d in distances]
        yield changed * y ** flat(1 / k - 1) * direction / k, _ordered(y, ends, side * direction, span)


def _centres(nested: list[Expr], x: Expr) -> list[Expr]:
    found = [form[1] for inner in nested if (form := vertex_form(inner, x))]
    for one in _sorted_atoms(nested, sp.Pow, x):
        slope, shift = line_of(one.base, x)
        if slope != 0:
            found.append(simple(-shift / slope))
    return list(dict.fromkeys(found))


def _with_plain_powers(expr: Expr, y: Expr) -> Expr:
    """(y^(1/k)/s)ᵏ as y/sᵏ, and ((m + √y) − m)² as y."""
    if not expr.args or not expr.has(y):
        return expr
    expr = expr.func(*(_with_plain_powers(arg, y) for arg in expr.args))
    if expr.is_Add or expr.is_Pow:
        terms = spread(expr, y)
        if expr.is_Add or len(terms) == 1:
            return Add(*(c * merged(part) for part, c in terms.items()))
    return expr


def _common_unit(ratios: list[Rational]) -> Rational:
    return Rational(gcd(*(ratio.p for ratio in ratios)), lcm(*(ratio.q for ratio in ratios)))


def _by_its_derivative(function: Expr, nested: list[Expr], span: Span) -> Iterator[tuple[Expr, Span]]:
    """g(u(x))·u′(x), where u is a nested part such as a distribution function."""
    x = span.x
    named = [one for one in sorted(function.atoms(*SMOOTH), key=sp.default_sort_key) if one.has(x)]
    for inner in dict.fromkeys((*named, *(one for one in nested if one.is_Add))):
        slope = inner.diff(x)
        if slope == 0:
            continue
        change: dict[Expr, Expr] = {inner: _NEW}
        if isinstance(inner, sp.erf | sp.erfc):
            change[(sp.erfc if isinstance(inner, sp.erf) else sp.erf)(*inner.args)] = 1 - _NEW
        elif inner.is_Add:
            change[1 - inner] = 1 - _NEW
        outer, left = split_constant(function.xreplace(change), x)
        ratio = _cancelled(left / slope, span)
        if outer.has(_NEW) and not ratio.has(x) and (direction := sign_on(slope, span)):
            ends = [limit_at(inner, x, end, side, span.domain) for side, end in zip((1, -1), span.ends, strict=True)]
            yield (direction * outer * ratio).xreplace({_NEW: REAL}), _ordered(REAL, ends, direction, span)


def _cancelled(ratio: Expr, span: Span) -> Expr:
    factors = []
    for factor in sp.Mul.make_args(merged(simple(ratio))):
        base, exponent = factor.as_base_exp()
        if base is S.Exp1:
            factors.append(exp(Add(*(simple(c) * part for part, c in spread(exponent, span.x).items()))))
        elif base.is_Mul and span.signs(varying := split_constant(base, span.x)[1]) == {1}:
            factors += [(base / varying) ** exponent, varying**exponent]
        else:
            factors.append(factor)
    return merged(sp.Mul(*factors))
