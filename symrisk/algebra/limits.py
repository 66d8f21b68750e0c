"""One-sided limits, by continuity where that settles them and otherwise by asymptotic series."""

from __future__ import annotations

from functools import reduce
from typing import Literal

import sympy as sp
from sympy import Add, Dummy, Expr, Function, Mul, S, Symbol, exp, factorial, log, pi, sqrt
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import Stuck, sign_of
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.gammas import align_gammas, as_gammas
from symrisk.algebra.limits_series import Asymptotics, Series, T, TooShort, constant

Side = Literal["+", "-"]

_LENGTHS = (2, 3, 5, 8)
_ANALYTIC = (sp.erf, sp.erfc, sp.atan, sp.sin, sp.cos)
_ANALYTIC_IF_POSITIVE = (sp.loggamma, sp.polygamma, sp.uppergamma, sp.lowergamma, sp.expint)
_LARGE = Dummy("t", positive=True)


class _Order(Function):
    """Something of at most the order of its argument."""


def limit(expr: Expr, x: Symbol, point: Expr, domain: Domain, side: Side = "+") -> Expr | None:
    """The limit as ``x`` nears ``point`` from above ("+") or below ("-"), which may be ``oo`` or ``-oo``.

    It is ``None`` unless one formula is proved for the whole domain: (1 − p)ⁿ has a limit on ``domain.interior`` only.
    """
    try:
        return limit_or_stuck(expr, x, point, domain, side)
    except Stuck:
        return None


def limit_or_stuck(expr: Expr, x: Symbol, point: Expr, domain: Domain, side: Side = "+") -> Expr:
    """``limit`` for use under ``by_cases``."""
    expr, point = S(expr), S(point)
    if not expr.has_free(x):
        return expr
    if point.is_infinite:
        path = _LARGE if point is S.Infinity else -_LARGE
    else:
        path = point + (1 / _LARGE if side == "+" else -1 / _LARGE)
    try:
        moved = expr.replace(lambda part: part == x, lambda _: path)  # xreplace would resize a sample of size x
    except TypeError:  # a case compares something that is not real along the path
        raise Stuck from None
    if moved.has(sp.gamma, sp.beta, sp.binomial, sp.factorial, sp.rf):
        moved = align_gammas(as_gammas(moved))
    return _limit(moved, domain)


def _limit(expr: Expr, domain: Domain) -> Expr:
    check_deadline()
    if not expr.has(_LARGE):
        return expr
    if expr == _LARGE:
        return S.Infinity
    try:
        if (value := _by_continuity(expr, domain)) is not None:
            return value
    except Stuck:
        pass
    for length in _LENGTHS:
        try:
            algebra = Asymptotics(domain, length)
            return algebra.limit(_Expander(algebra).series(expr))
        except TooShort:
            continue
    raise Stuck


def _by_continuity(expr: Expr, domain: Domain) -> Expr | None:
    if not (expr.is_Add or expr.is_Mul or expr.is_Pow or isinstance(expr, exp | sp.Max | sp.Min | sp.Abs)):
        return None
    parts = [_limit(arg, domain) for arg in expr.args]
    infinite = [part for part in parts if part.is_infinite]
    if expr.is_Add:
        return (infinite[0] if len(set(infinite)) == 1 else None) if infinite else Add(*parts)
    if expr.is_Mul:
        sign = Mul(*(sign_of(part, domain) for part in parts)) if infinite else None
        return Mul(*parts) if sign is None else sign * S.Infinity if sign else None
    if expr.is_Pow:
        base, power = parts
        if base is S.Infinity and not power.is_infinite:
            return {1: S.Infinity, -1: S.Zero}.get(sign_of(power, domain))
        whole = expr.exp.is_Integer and (power > 0 or domain.is_nonzero(base))
        root = domain.is_positive(base) or (domain.is_nonnegative(base) and domain.is_positive(power))
        return base**power if not infinite and (whole or root) else None
    return expr.func(*parts)


class _Expander:
    def __init__(self, algebra: Asymptotics) -> None:
        self.algebra, self.domain = algebra, algebra.domain
        self._known: dict[Expr, Series] = {_LARGE: Series({T: S.One})}

    def series(self, expr: Expr) -> Series:
        if expr not in self._known:
            self._known[expr] = self._expand(expr)
        return self._known[expr]

    def _expand(self, expr: Expr) -> Series:
        algebra = self.algebra
        if isinstance(expr, _Order):
            size = self.series(expr.args[0])
            return algebra.add([Series({}, frozenset({*size.terms, *size.errors}))])
        if not expr.has(_LARGE, _Order):
            return constant(expr)
        if expr.is_Add:
            return algebra.add(map(self.series, expr.args))
        if expr.is_Mul:
            return reduce(algebra.times, map(self.series, expr.args))
        if isinstance(expr, exp):
            return algebra.exp(self.series(expr.args[0]))
        if isinstance(expr, log):
            return algebra.log(self.series(expr.args[0]))
        if expr.is_Pow:
            base = self.series(expr.base)
            if not expr.exp.has(_LARGE):
                return algebra.power(base, expr.exp)
            return algebra.exp(algebra.times(self.series(expr.exp), algebra.log(base)))
        if (plain := self._eventually(expr)) is not None:
            return self.series(plain)
        return self._special(expr)

    def _eventually(self, expr: Expr) -> Expr | None:
        """What a function with branches, or one made of exponentials, comes to for large t."""
        first = expr.args[0]
        if isinstance(expr, sp.Piecewise):
            return next((value for value, condition in expr.args if self._holds(condition)), None)
        if isinstance(expr, sp.Abs):
            return first * self._sign(first)
        if isinstance(expr, sp.sign | sp.Heaviside):
            return expr.func(self._sign(first), *expr.args[1:])
        if isinstance(expr, sp.Max | sp.Min):
            better = 1 if isinstance(expr, sp.Max) else -1
            return reduce(lambda best, other: other if self._sign(other - best) == better else best, expr.args)
        if isinstance(expr, sp.sinh | sp.cosh | sp.tanh):
            return expr.rewrite(exp)
        if isinstance(expr, sp.harmonic) and len(expr.args) == 1:
            return sp.polygamma(0, first + 1) + S.EulerGamma
        if isinstance(expr, sp.harmonic) and expr.args[1].is_Integer and expr.args[1] > 1:
            order = expr.args[1]
            return sp.zeta(order) - (-1) ** order * sp.polygamma(order - 1, first + 1) / factorial(order - 1)
        return None

    def _sign(self, expr: Expr) -> int:
        return self.algebra.sign(self.series(expr))

    def _holds(self, condition: Boolean) -> bool:
        signs = {
            one: one.func(self._sign(one.lhs - one.rhs), 0) for one in sorted(condition.atoms(Relational), key=str)
        }
        if (verdict := condition.xreplace(signs)) not in (S.true, S.false):
            raise Stuck
        return bool(verdict)

    def _special(self, expr: Expr) -> Series:
        *fixed, argument = expr.args
        if not expr.is_Function or any(part.has(_LARGE) for part in fixed) or not isinstance(argument, Expr):
            raise Stuck
        where = self.algebra.limit(self.series(argument))
        if where.is_infinite:
            return self.series(self._far_out(expr, argument, where))
        if isinstance(expr, sp.gamma) and self.domain.is_zero(where):
            return self.series(sp.gamma(argument + 1) / argument)
        if isinstance(expr, sp.lowergamma | sp.uppergamma) and self.domain.is_zero(where):
            return self.series(self._incomplete_gamma_near_zero(expr))
        positive = isinstance(expr, (sp.gamma, *_ANALYTIC_IF_POSITIVE)) and sign_of(where, self.domain) > 0
        negative = isinstance(expr, sp.Ei) and sign_of(where, self.domain) != 0
        if not (positive or negative or isinstance(expr, _ANALYTIC)):
            raise Stuck
        u = Dummy()
        small = self.algebra.split(self.series(argument))[2]
        function = expr.func(*fixed, u)
        return self.algebra.power_series(lambda k: function.diff(u, k).xreplace({u: where}) / factorial(k), small)

    def _incomplete_gamma_near_zero(self, expr: Expr) -> Expr:
        (a, u), length = expr.args, self.algebra.length
        if sign_of(a, self.domain) <= 0:
            raise Stuck
        lower = u**a * (Add(*((-u) ** k / (factorial(k) * (a + k)) for k in range(length))) + _Order(u**length))
        return lower if isinstance(expr, sp.lowergamma) else sp.gamma(a) - lower

    def _far_out(self, expr: Expr, u: Expr, where: Expr) -> Expr:
        """The classical expansions at infinity."""
        length, direction = self.algebra.length, 1 if where is S.Infinity else -1
        if isinstance(expr, sp.floor | sp.ceiling):
            return u + _Order(1)
        if isinstance(expr, sp.sin | sp.cos):
            return _Order(1)
        if isinstance(expr, sp.atan):
            return direction * pi / 2 - sp.atan(1 / u)
        if isinstance(expr, sp.erf | sp.erfc):
            error_function = direction * (1 - self._upper_gamma_tail(S.Half, u**2, direction / u) / sqrt(pi))
            return error_function if isinstance(expr, sp.erf) else 1 - error_function
        if isinstance(expr, sp.Ei) and direction < 0:
            return -self._upper_gamma_tail(S.Zero, -u, -1 / u)
        if direction < 0:
            raise Stuck
        if isinstance(expr, sp.uppergamma | sp.lowergamma):
            tail = self._upper_gamma_tail(expr.args[0], u, u ** (expr.args[0] - 1))
            return tail if isinstance(expr, sp.uppergamma) else sp.gamma(expr.args[0]) - tail
        if isinstance(expr, sp.expint):
            return self._upper_gamma_tail(1 - expr.args[0], u, 1 / u)
        z = Dummy(positive=True)
        stirling = (z - S.Half) * log(z) - z + log(2 * pi) / 2
        stirling += Add(*(sp.bernoulli(2 * k) / (2 * k * (2 * k - 1) * z ** (2 * k - 1)) for k in range(1, length)))
        if isinstance(expr, sp.gamma | sp.loggamma):
            logarithm = stirling.xreplace({z: u}) + _Order(u ** (1 - 2 * length))
            return logarithm if isinstance(expr, sp.loggamma) else exp(logarithm, evaluate=False)
        if isinstance(expr, sp.polygamma) and expr.args[0].is_Integer:
            order = expr.args[0] + 1
            return stirling.diff(z, order).xreplace({z: u}) + _Order(u ** (1 - 2 * length - order))
        raise Stuck

    def _upper_gamma_tail(self, a: Expr, u: Expr, power: Expr) -> Expr:
        """Γ(a, u) for large u, where ``power`` is uᵃ⁻¹."""
        length = self.algebra.length
        terms = (Mul(*(a - j for j in range(1, k + 1))) / u**k for k in range(length))
        return power * exp(-u) * (Add(*terms) + _Order(u**-length))
