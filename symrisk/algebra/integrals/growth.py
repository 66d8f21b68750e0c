"""How a function behaves at one end of its range, with symbolic exponents.

Everything is a function of ``T``, which tends to infinity, and is compared with c·Tᵖ·(log T)^q·exp(g(T)).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import sympy as sp
from sympy import Add, Expr, S, Symbol, exp, log

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.forms import tidy
from symrisk.algebra.integrals.parts import flat, is_count, is_endless, is_singular, merged, spread, vanishes
from symrisk.algebra.integrals.span import Inner, Slack, Stuck, is_zero, sign_of


class Phase(Inner):
    """The argument of a factor that oscillates for ever. Factors that may be out of step have different ones."""


T = Inner("t", positive=True)
#: log log T counts as this power of log T, of which nothing is known but that it is positive.
LOG_LOG = Slack("loglog", positive=True)

#: Functions of their last argument that are smooth wherever they are finite.
SMOOTH = (
    *(sp.erf, sp.erfc, sp.atan, sp.asin, sp.acos, sp.asinh, sp.sin, sp.cos, sp.Ei, sp.expint),
    *(sp.lowergamma, sp.uppergamma, sp.betainc_regularized),
)
_MOST_CANCELLATIONS = 8
_LARGEST_TO_DIFFERENTIATE = 600


class Growth(NamedTuple):
    coefficient: Expr
    power: Expr = S.Zero
    logs: Expr = S.Zero
    exponent: Expr = S.Zero

    def times(self, other: Growth) -> Growth:
        return Growth(self[0] * other[0], self[1] + other[1], self[2] + other[2], self[3] + other[3])

    def raised(self, to: Expr) -> Growth:
        return Growth(self.coefficient**to, self.power * to, self.logs * to, self.exponent * to)

    @property
    def scale(self) -> Expr:
        return T**self.power * log(T) ** self.logs * exp(self.exponent)


_ONE, _LOG = Growth(S.One), Growth(S.One, logs=S.One)


def approaching(end: Expr, side: int) -> Expr:
    """A point that tends to ``end`` from the right (``side`` is 1) or from the left (-1)."""
    return -side * T if is_endless(end) else end + side / T


def limit_at(expr: Expr, x: Symbol, end: Expr, side: int, domain: Domain) -> Expr:
    return Asymptotics(domain).limit(expr.xreplace({x: approaching(end, side)}))


@dataclass(frozen=True)
class Asymptotics:
    domain: Domain
    cancellations: int = 0

    def leading(self, expr: Expr) -> list[Growth]:
        """The terms that may dominate, depending on the parameters. None if ``expr`` is zero."""
        check_deadline()
        if not expr.has(T):
            return [Growth(expr)] if expr != 0 else []
        if expr == T:
            return [Growth(S.One, S.One)]
        if expr.is_Add:
            return self._of_sum([(part * c, self.leading(part), c) for part, c in spread(expr, T).items()])
        if expr.is_Mul:
            found = [_ONE]
            for factor in expr.args:
                found = [one.times(other) for one, other in product(found, self.leading(factor))]
            return found
        if isinstance(expr, exp):
            return [self._of_exponential(expr.args[0])]
        if expr.is_Pow:
            return self._of_power(expr.base, expr.exp)
        return self._of_log(expr.args[0]) if isinstance(expr, log) else self._of_function(expr)

    def dominant(self, expr: Expr) -> Growth:
        """The one term that dominates, by cases on the parameters if need be."""
        candidates = self.leading(expr)
        if not candidates:
            raise Stuck
        best = candidates[0]
        for other in candidates[1:]:
            order = self.compare(other, best, insist=True)
            if order == 0:
                raise Stuck
            best = other if order == 1 else best
        return best

    def limit(self, expr: Expr) -> Expr:
        lasting = [one for one in self.leading(expr) if self.compare(one, _ONE, insist=True) != -1]
        if not lasting:
            return S.Zero
        top = lasting[0] if len(lasting) == 1 else self.dominant(expr)
        if top.coefficient.has(Phase, LOG_LOG):
            raise Stuck
        if self.compare(top, _ONE, insist=True) == 0:
            return top.coefficient
        if not (direction := sign_of(top.coefficient, self.domain)):
            raise Stuck
        return direction * S.Infinity

    def compare(self, left: Growth, right: Growth, *, insist: bool = False) -> int | None:
        """1 if ``left`` outgrows ``right``, -1 if the reverse, 0 if neither; ``None`` if the parameters decide."""
        if rates := self.rates(left.exponent - right.exponent):
            signs = frozenset().union(*(self.domain.signs(rate.coefficient) for rate in rates))
            if signs in ({1}, {-1}) or not insist:
                return next(iter(signs)) if signs in ({1}, {-1}) else None
            if not (order := sign_of(self.dominant(left.exponent - right.exponent).coefficient, self.domain)):
                raise Stuck
            return order
        for gap in (left.power - right.power, left.logs - right.logs):
            if not vanishes(gap):
                signs = frozenset({sign_of(flat(gap), self.domain)}) if insist else self.domain.signs(flat(gap))
                if signs != {0}:
                    return next(iter(signs)) if len(signs) == 1 else None
        return 0

    def rates(self, exponent: Expr) -> list[Growth]:
        """The leading terms of an exponent, each of which must outgrow log T to count for more than a power."""
        found = self.leading(exponent)
        if any(self.compare(rate, _LOG, insist=True) != 1 for rate in found):
            raise Stuck
        return found

    def _of_sum(self, terms: list[tuple[Expr, list[Growth], Expr]]) -> list[Growth]:
        members = [(term, one.times(Growth(c))) for term, found, c in terms for one in found]
        groups: list[Growth] = []
        for _, one in members:
            orders = [self.compare(one, group) for group in groups]
            if 0 in orders:
                group = groups[orders.index(0)]
                groups[orders.index(0)] = group._replace(coefficient=group.coefficient + one.coefficient)
            elif -1 not in orders:
                groups = [*(group for group, order in zip(groups, orders, strict=True) if order is None), one]
        lost = next((group for group in groups if self._cancels(group.coefficient)), None)
        if lost is None:
            if any(self._comes_to_rest(group.coefficient) for group in groups):  # there the lesser terms lead
                groups += [one for _, one in members if all(self.compare(one, group) != 0 for group in groups)]
            return groups
        if any(len(found) > 1 for _, found, _ in terms):
            raise Stuck
        if lost.logs.has(LOG_LOG):
            raise Stuck
        whole = Add(*(term for term, _, _ in terms))
        if (levelled := self._levelled(whole)) != whole:
            return self._deeper.leading(levelled)
        within = [term for term, one in members if self.compare(one, lost) in (0, -1)]
        others = [(term, [one], S.One) for term, one in members if term not in within]
        scale = lost._replace(coefficient=S.One)
        left = [scale.times(one) for one in self._from_derivative(Add(*(term / scale.scale for term in within)))]
        return self._deeper._of_sum([*others, (Add(*within), left, S.One)]) if others else left

    def _cancels(self, coefficient: Expr) -> bool:
        """Whether it is zero, be it only as Γ(n) − (n − 1)! or |c| − c is."""
        if vanishes(coefficient):
            return True
        is_plain = not coefficient.is_Add or coefficient.is_rational_function() or coefficient.has(Inner)
        return not is_plain and not self.domain.is_nonzero(coefficient) and tidy(coefficient, self.domain) == 0

    def _comes_to_rest(self, wave: Expr) -> bool:
        """Whether it keeps one sign but may touch zero again and again, as 1 + (−1)ᵏ does."""
        return wave.has(Phase) and self.domain.signs(wave) in ({0, 1}, {0, -1})

    def _levelled(self, expr: Expr) -> Expr:
        """(T + 1)ᵃ as Tᵃ·(1 + 1/T)ᵃ, and a logarithm likewise: L'Hôpital's rule then makes headway."""
        if not expr.has(T) or not expr.args:
            return expr
        if expr.is_Add or expr.is_Mul:
            rebuilt = expr.func(*map(self._levelled, expr.args))
            return merged(rebuilt) if expr.is_Mul and rebuilt != expr else rebuilt
        base = expr.args[0]
        if not (isinstance(expr, log) or (expr.is_Pow and not expr.exp.has(T))) or not base.is_Add:
            return expr
        top = self.dominant(base)
        if top.scale == 1 or top.logs != 0:
            return expr
        rest = Add(*(c * merged(part / top.scale) for part, c in spread(base, T).items()))
        if isinstance(expr, log):
            return top.power * log(T) + top.exponent + log(rest)
        return top._replace(coefficient=S.One).raised(expr.exp).scale * rest**expr.exp

    @property
    def _deeper(self) -> Asymptotics:
        if self.cancellations == _MOST_CANCELLATIONS:
            raise Stuck
        return replace(self, cancellations=self.cancellations + 1)

    def _from_derivative(self, expr: Expr) -> list[Growth]:
        """L'Hôpital's rule, for a function that tends to zero or to infinity."""
        if sum(1 for _ in sp.preorder_traversal(expr)) > _LARGEST_TO_DIFFERENTIATE:
            raise Stuck
        return [self._integrated(one) for one in self._deeper.leading(expr.diff(T))]

    def _integrated(self, slope: Growth) -> Growth:
        if slope.coefficient.has(Phase):
            raise Stuck
        if self.rates(slope.exponent):
            return slope.times(self._invertible(slope.exponent.diff(T)).raised(S.NegativeOne))
        if not is_zero(flat(slope.power + 1), self.domain):
            return slope.times(Growth(1 / (slope.power + 1), S.One))
        if is_zero(flat(slope.logs + 1), self.domain):
            raise Stuck
        return slope.times(Growth(1 / (slope.logs + 1), S.One, S.One))

    def _invertible(self, expr: Expr) -> Growth:
        top = self.dominant(expr)
        if is_zero(top.coefficient, self.domain):
            raise Stuck
        return top

    def _of_power(self, base: Expr, exponent: Expr) -> list[Growth]:
        if exponent.has(T):
            if base.has(T) or self.domain.interior.is_positive(base):
                return [self._of_exponential(exponent * log(base))]
            if not is_endless(self.limit(exponent)):
                raise Stuck
            phase = Phase(f"{-1 if self.domain.is_negative(base) else base}^{exponent}", real=True)
            return [self._of_exponential(exponent * log(abs(base))).times(Growth(sp.cos(phase)))]
        if is_count(exponent) or self.domain.is_positive(exponent):
            return [one.raised(exponent) for one in self.leading(base)]
        return [self._invertible(base).raised(exponent)]

    def _of_exponential(self, argument: Expr) -> Growth:
        found = _ONE
        for part, c in spread(argument, T).items():
            if isinstance(part, log):
                found = found.times(self._invertible(part.args[0]).raised(c))
            elif is_endless(value := self.limit(part)):
                found = found.times(Growth(S.One, exponent=c * part))
            elif value != 0:
                found = found.times(Growth(exp(c * value)))
        return found

    def _of_log(self, argument: Expr) -> list[Growth]:
        top = self._invertible(argument)
        if rates := self.rates(top.exponent):
            return rates
        if not is_zero(flat(top.power), self.domain):
            return [Growth(top.power, logs=S.One)]
        if not is_zero(flat(top.logs), self.domain):
            return [Growth(top.logs, logs=LOG_LOG)]
        return self.leading(argument - 1) if vanishes(top.coefficient - 1) else [Growth(log(top.coefficient))]

    def _of_function(self, expr: Expr) -> list[Growth]:
        *fixed, argument = expr.args
        if any(one.has(T) for one in fixed) or not isinstance(argument, Expr):
            raise Stuck
        point = self.limit(argument)
        if isinstance(expr, sp.sin | sp.cos) and is_endless(point):
            return [Growth(expr.func(Phase(str(argument), real=True)))]
        if isinstance(expr, sp.gamma):
            return self._of_gamma(argument, point)
        if point is S.Infinity and isinstance(expr, sp.besselk):
            return self.leading(exp(-argument) * sp.sqrt(sp.pi / (2 * argument)))
        if point is S.Infinity and not fixed and isinstance(expr, sp.harmonic):
            return self._of_log(argument)
        if not isinstance(expr, SMOOTH):
            raise Stuck
        value = self._value_at(expr, point)
        return self._from_derivative(expr) if value == 0 or is_singular(value) else [Growth(value)]

    def _value_at(self, function: Expr, point: Expr) -> Expr:
        first = function.args[0]
        if isinstance(function, sp.lowergamma) and point is S.Infinity:
            return sp.gamma(first)
        if isinstance(function, sp.uppergamma) and vanishes(point):
            return sp.gamma(first) if sign_of(first, self.domain) == 1 else S.Infinity
        if isinstance(function, sp.expint) and (point is S.Infinity or vanishes(point)):
            finite = point is not S.Infinity and sign_of(first - 1, self.domain) == 1
            return 1 / (first - 1) if finite else S.Zero if point is S.Infinity else S.Infinity
        if isinstance(function, sp.betainc_regularized) and function.args[2] == 0:
            return (
                S.Zero
                if vanishes(point)
                else S.One
                if vanishes(point - 1)
                else function.func(*function.args[:3], point)
            )
        return function.func(*function.args[:-1], S.Zero if vanishes(point) else point)

    def _of_gamma(self, argument: Expr, point: Expr) -> list[Growth]:
        if point is S.Infinity and (line := linear_parts(argument, T)):
            slope, shift = line[0], line[1] - S.Half  # Stirling's formula
            exponent = slope * T * log(T) + slope * (log(slope) - 1) * T
            return [Growth(sp.sqrt(2 * sp.pi) * slope**shift, shift, S.Zero, exponent)]
        if point == 0:
            return self.leading(1 / argument)
        if is_endless(point) or not self.domain.is_positive(point):
            raise Stuck
        return [Growth(sp.gamma(point))]
