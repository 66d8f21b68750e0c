"""Where an integral or a sum converges absolutely, and in which direction it diverges elsewhere."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp
from sympy import And, Eq, Expr, Mul, Or, S, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.algebra.integrals.growth import LOG_LOG, Asymptotics, Growth, Phase, T, approaching
from symrisk.algebra.integrals.parts import flat, is_count, is_endless, simple, split_constant
from symrisk.algebra.integrals.span import Span, Stuck

_BOUNDED_WITH_ARGUMENT = (sp.Add, sp.Mul, sp.exp, sp.erf, sp.erfc, sp.sin, sp.cos, sp.atan)
_MOST_TIES = 4


class Divergence(NamedTuple):
    """The total is infinite unless ``harmless`` holds: upward if ``rises``, and downward if ``falls``."""

    harmless: Boolean
    rises: Boolean
    falls: Boolean

    def only_if(self, condition: Boolean) -> Divergence:
        """The same, with its direction known only where ``condition`` holds."""
        return Divergence(self.harmless, self.rises & condition, self.falls & condition)


def divergences(function: Expr, span: Span) -> list[Divergence]:
    """What may go wrong at the two ends of a span, inside which ``function`` is smooth."""
    return [one for side in (1, -1) for one in divergences_at(function, span, side)]


def converges(function: Expr, span: Span, sides: tuple[int, ...] = (1, -1)) -> bool:
    """Whether convergence is proved at the lower (1) and the upper (-1) end."""
    try:
        return not any(divergences_at(function, span, side) for side in sides)
    except Stuck:
        return False


def divergences_at(function: Expr, span: Span, side: int) -> list[Divergence]:
    found = _of_leading_terms(function, span, side)
    bases = {one.base for one in function.atoms(sp.Pow) if one.exp.has(span.x)} if found else set()
    for base in sorted((base for base in bases if not base.has(span.x)), key=sp.default_sort_key):
        if span.domain.interior.is_positive(base):
            # k!·qᵏ grows whatever q is, but for the edge q = 0.
            inside = _settled(base > 0, span.domain)
            found = [one if one.harmless.has(*base.free_symbols) else one.only_if(inside) for one in found]
        elif len(found) == 1 and span.domain.decide(base > 0) is None:
            steady = _of_leading_terms(function, span.given(base > 0), side)
            if len(steady) == 1 and found[0][1:] == (S.false, S.false):  # tᵏ alternates only for t < 0
                found = [steady[0].only_if(base > 0)._replace(harmless=found[0].harmless)]
    return found


def _of_leading_terms(function: Expr, span: Span, side: int) -> list[Divergence]:
    end, domain = span.lower if side == 1 else span.upper, span.domain
    if not is_endless(end) and (span.is_discrete or _is_bounded(function, end, span)):
        return []
    constant, varying = split_constant(function, span.x)
    jacobian = Growth(constant, S.Zero if is_endless(end) else S(-2))
    asymptotics = Asymptotics(domain)
    found = []
    for term in asymptotics.leading(varying.xreplace({span.x: approaching(end, side)})):
        term = term.times(jacobian)
        harmless = _integrable(term, asymptotics)
        if harmless.has(LOG_LOG):
            raise Stuck
        if not domain.proves(harmless):
            found.append(toward(term.coefficient, domain, harmless))
    if any(one.harmless is S.false for one in found) and len({one[1:] for one in found}) > 1:
        asymptotics.dominant(varying.xreplace({span.x: approaching(end, side)}))  # forks on which term wins
        raise Stuck
    return found


def toward(size: Expr, domain: Domain, harmless: Boolean = S.false) -> Divergence:
    """A divergence in the direction of the sign of ``size``."""
    size, wave = size.as_independent(*size.atoms(Phase), as_Add=False) if size.has(Phase) else (size, S.One)
    if isinstance(wave, sp.sin | sp.cos):
        return Divergence(harmless, S.false, S.false)
    if not (domain.is_nonnegative(wave) or domain.is_nonpositive(wave)):
        raise Stuck
    direction, doubtful = 1 if domain.is_nonnegative(wave) else -1, []
    for factor in Mul.make_args(size):
        if domain.is_negative(factor):
            direction = -direction
        elif not domain.is_positive(factor):
            base, exponent = factor.as_base_exp()
            doubtful.append(base if domain.is_nonnegative(base) and domain.is_positive(exponent) else factor)
    size = direction * Mul(*doubtful)
    return Divergence(harmless, _settled(size > 0, domain), _settled(size < 0, domain))


def _settled(condition: Boolean, domain: Domain) -> Boolean:
    decided = domain.decide(condition)
    return condition if decided is None else S(decided)


def _is_bounded(expr: Expr, end: Expr, span: Span) -> bool:
    """The usual case at a finite end, seen without any expansion."""
    if expr == span.x or not expr.has(span.x):
        return True
    if isinstance(expr, log) or (expr.is_Pow and not expr.exp.has(span.x)):
        base = expr.args[0]
        return _is_bounded(base, end, span) and (
            (expr.is_Pow and (is_count(expr.exp) or span.domain.is_nonnegative(expr.exp)))
            or span.domain.is_nonzero(base.xreplace({span.x: end}))
        )
    return isinstance(expr, _BOUNDED_WITH_ARGUMENT) and all(_is_bounded(arg, end, span) for arg in expr.args)


def _integrable(term: Growth, asymptotics: Asymptotics, ties: int = 0) -> Boolean:
    """The condition for the integral of ``term`` up to T = ∞ to be finite."""
    domain = asymptotics.domain
    rates = asymptotics.rates(term.exponent)
    if not rates:
        return _negative_or(flat(term.power + 1), _negative_or(flat(term.logs + 1), S.false, domain), domain)
    signs = frozenset().union(*(domain.signs(_without_logs(rate.coefficient)) for rate in rates))
    if signs in ({1}, {-1}):
        return S(signs == {-1})
    if ties == _MOST_TIES:
        raise Stuck
    top = asymptotics.dominant(term.exponent)
    tie = _integrable(term._replace(exponent=term.exponent - top.coefficient * top.scale), asymptotics, ties + 1)
    return _negative_or(_without_logs(top.coefficient), tie, domain)


def _negative_or(size: Expr, tie: Boolean, domain: Domain) -> Boolean:
    """That ``size`` is negative, or is zero while ``tie`` holds."""
    if tie in (S.true, S.false):
        return _settled(size <= 0 if tie else size < 0, domain)
    return Or(_settled(size < 0, domain), And(_settled(Eq(size, 0), domain), tie))


def _without_logs(rate: Expr) -> Expr:
    """An expression with the sign of ``rate``: for t + log q, it is q·eᵗ − 1."""
    if not rate.has(log) or rate.has(T):
        return rate
    ratio = Mul(*map(sp.exp, sp.Add.make_args(sp.expand_mul(rate))))
    return rate if ratio.has(log) else simple(ratio - 1)
