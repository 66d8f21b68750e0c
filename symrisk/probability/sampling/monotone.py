"""Inverts a function in which the variable occurs once, on each part of a range where it is monotone."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sympy import Dummy, Expr, Poly, S, Symbol, asin, atan, ceiling, cos, exp, floor, log, pi, sin, tan

from symrisk.algebra.cases import Stuck, cancelled, sign_of
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import generators
from symrisk.algebra.segments import at_most

#: The variable of every inverse.
LEVEL = Dummy("level", real=True)
_MOST_HALF_WAVES = 12


class Branch(NamedTuple):
    """The function takes each value between ``lower`` and ``upper`` once, at ``inverse``."""

    lower: Expr
    upper: Expr
    inverse: Expr
    #: 1 if it increases there, and -1 if it decreases.
    direction: int


def monotone_branches(g: Expr, x: Symbol, lower: Expr, upper: Expr, domain: Domain) -> list[Branch]:
    """For a smooth ``g`` and for use under ``in_cases``. Raises ``Stuck`` if ``g`` cannot be inverted."""
    if g == x:
        return [Branch(lower, upper, LEVEL, 1)]
    if sum(arg.has_free(x) for arg in g.args) > 1:
        g = _with_one_occurrence(g, x)
    if g == x:
        return [Branch(lower, upper, LEVEL, 1)]
    (inner,) = (arg for arg in g.args if arg.has_free(x))
    return [new for old in monotone_branches(inner, x, lower, upper, domain) for new in _outer(g, inner, old, domain)]


def _with_one_occurrence(g: Expr, x: Symbol) -> Expr:
    """A ratio of two lines by division, and a quadratic by completing the square, in any one function of ``x``."""
    moving = {part for part in generators(g) if part.has_free(x)}
    if len(moving) != 1 or g in moving:
        raise Stuck
    inner, u = moving.pop(), Dummy()
    top, bottom = (Poly(part, u).all_coeffs() for part in cancelled(g.xreplace({inner: u})).as_numer_denom())
    if len(bottom) == 1 and len(top) in (2, 3):
        *square, b, c = (cancelled(coefficient / bottom[0]) for coefficient in top)
        if not square:
            return b * inner + c
        return square[0] * (inner + cancelled(b / (2 * square[0]))) ** 2 + cancelled(c - b**2 / (4 * square[0]))
    if len(bottom) == 2 and len(top) <= 2:
        (a, b), (c, d) = [S.Zero, *top][-2:], bottom
        return cancelled(a / c) + cancelled((b * c - a * d) / c**2) / (inner + cancelled(d / c))
    raise Stuck


def _outer(g: Expr, inner: Expr, branch: Branch, domain: Domain) -> Iterator[Branch]:
    others = [arg for arg in g.args if arg != inner]
    if g.is_Add:
        shift = g.func(*others)
        yield _mapped(branch, lambda u: u if u.is_infinite else u + shift, LEVEL - shift, 1)
    elif g.is_Mul:
        yield _scaled(branch, g.func(*others), domain)
    elif isinstance(g, exp):
        yield _mapped(branch, exp, log(LEVEL), 1)
    elif isinstance(g, log) and at_most(S.Zero, branch.lower, domain):
        yield _mapped(branch, lambda u: S.NegativeInfinity if u == 0 else log(u), exp(LEVEL), 1)
    elif isinstance(g, atan):
        yield _mapped(branch, atan, tan(LEVEL), 1)
    elif isinstance(g, tan) and at_most(-pi / 2, branch.lower, domain) and at_most(branch.upper, pi / 2, domain):
        yield _mapped(branch, lambda u: u * S.Infinity if abs(u) == pi / 2 else tan(u), atan(LEVEL), 1)
    elif isinstance(g, sin | cos):
        yield from _half_waves(branch, g.func)
    elif g.is_Pow and g.exp == inner and domain.is_positive(g.base):
        yield _mapped(_scaled(branch, log(g.base), domain), exp, log(LEVEL), 1)
    elif g.is_Pow and g.base == inner:
        yield from _powers(branch, g.exp, domain)
    else:
        raise Stuck


def _half_waves(branch: Branch, wave: Callable[[Expr], Expr]) -> Iterator[Branch]:
    """A sine or a cosine is monotone from each crest or trough to the next."""
    crest = pi / 2 if wave is sin else S.Zero
    first, last = floor((branch.lower - crest) / pi), ceiling((branch.upper - crest) / pi)
    if not (first.is_Integer and last.is_Integer) or last - first > _MOST_HALF_WAVES:
        raise Stuck
    for turn in range(first, last):
        start, direction = crest + turn * pi, 1 if turn % 2 else -1
        part = branch._replace(lower=max(branch.lower, start), upper=min(branch.upper, start + pi))
        yield _mapped(part, wave, start + pi / 2 + direction * asin(LEVEL), direction)


def _powers(branch: Branch, power: Expr, domain: Domain) -> Iterator[Branch]:
    if at_most(S.Zero, branch.lower, domain):
        direction = sign_of(power, domain)
        limits = dict(zip((S.Zero, S.Infinity), (S.Zero, S.Infinity)[::direction], strict=True))
        yield _mapped(branch, lambda u: limits[u] if u in limits else u**power, LEVEL ** (1 / power), direction)
    elif not power.is_Integer:
        raise Stuck
    elif at_most(branch.upper, S.Zero, domain):
        (mirrored,) = _powers(_scaled(branch, S.NegativeOne, domain), power, domain)
        yield _scaled(mirrored, S.NegativeOne**power, domain)
    else:
        yield from _powers(branch._replace(upper=S.Zero), power, domain)
        yield from _powers(branch._replace(lower=S.Zero), power, domain)


def _scaled(branch: Branch, factor: Expr, domain: Domain) -> Branch:
    if (direction := sign_of(factor, domain)) == 0:
        raise Stuck
    return _mapped(branch, lambda u: u * (direction if u.is_infinite else factor), LEVEL / factor, direction)


def _mapped(branch: Branch, function: Callable[[Expr], Expr], inverse: Expr, direction: int) -> Branch:
    lower, upper = [cancelled(function(end)) for end in branch[:2]][::direction]
    return Branch(lower, upper, branch.inverse.xreplace({LEVEL: inverse}), branch.direction * direction)
