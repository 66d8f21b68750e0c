"""Sines and cosines, as the real part of an exponential whose rate is continued to the imaginary axis."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Add, Expr, Mul, S, Symbol, atan, atan2, cos, exp, log, pi, sin
from sympy.simplify.fu import TR8

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.integrals.parts import is_count, is_endless, is_singular, power, simple, spread
from symrisk.algebra.integrals.span import Found, Slack, Span, Stuck, total
from symrisk.algebra.integrals.terms import vertex_form
from symrisk.algebra.lengths import length

_DAMPING = Slack("w", positive=True)
#: A higher power of a complex number is taken in polar form.
_MOST_FACTORS = 4
_LONGEST_TO_EXPAND = 150


def with_waves(product: Expr, span: Span, evaluate: Callable[[Expr], Found]) -> Found | None:
    """The integral or sum of ``product``, if it has factors such as sin(ωx + φ). ``evaluate`` takes one with none."""
    x = span.x
    waves = Mul(*(factor for factor in Mul.make_args(product) if _is_wave(factor, x)))
    if waves == 1:
        return None
    rest, found = product / waves, []
    direction = -1 if is_endless(span.upper) else 1  # the exponential must not grow toward an endless end
    for wave, c in spread(TR8(waves), x).items():
        if wave == 1:
            found.append(evaluate(rest).times(c))
            continue
        if not isinstance(wave, sin | cos) or (line := linear_parts(wave.args[0], x)) is None:
            raise Stuck
        frequency, phase = line[0], line[1] - (pi / 2 if isinstance(wave, sin) else 0)
        if (value := _against_cauchy(rest, frequency, phase, span)) is None:
            damped = evaluate(rest * exp(direction * _DAMPING * x)).value
            real, imaginary = _Continued(direction * frequency, span.domain).parts(damped)
            value = real * cos(phase) - imaginary * sin(phase)
            if span.is_discrete and value.count_ops() < _LONGEST_TO_EXPAND:
                top, bottom = value.as_numer_denom()
                value = min(value, _without_squared_sines(top.expand()) / bottom, key=length)
        if is_singular(value):
            raise Stuck
        found.append(Found(c * value, ("the characteristic function",)))
    return total(found)


def _is_wave(factor: Expr, x: Symbol) -> bool:
    base, exponent = factor.as_base_exp()
    return isinstance(base, sin | cos) and base.has(x) and is_count(exponent) and bool(linear_parts(base.args[0], x))


def _against_cauchy(rest: Expr, frequency: Expr, phase: Expr, span: Span) -> Expr | None:
    """With such heavy tails there is no exponential moment to continue."""
    form = vertex_form(1 / rest, span.x) if span.is_whole_line and not span.is_discrete else None
    if form is None:
        return None
    scale, centre, height = form
    width = power(simple(height / scale), S.Half, span.domain)
    return pi / (scale * width) * exp(-abs(frequency) * width) * cos(frequency * centre + phase)


class _Continued:
    """Real and imaginary parts, once the damping is i times ``frequency``."""

    def __init__(self, frequency: Expr, domain: Domain) -> None:
        self.frequency, self.domain = frequency, domain

    def parts(self, expr: Expr) -> tuple[Expr, Expr]:
        if not expr.has(_DAMPING):
            return expr, S.Zero
        if expr == _DAMPING:
            return S.Zero, self.frequency
        if expr.is_Add:
            reals, imaginaries = zip(*map(self.parts, expr.args), strict=True)
            return Add(*reals), Add(*imaginaries)
        if expr.is_Mul:
            return _product([self.parts(factor) for factor in expr.args])
        if not (isinstance(expr, exp | log) or expr.is_Pow):
            raise Stuck
        if expr.is_Pow and expr.exp.has(_DAMPING):
            return self.parts(exp(expr.exp * log(expr.base), evaluate=False))
        a, b = self.parts(expr.args[0])
        if isinstance(expr, exp):
            return exp(a) * cos(b), exp(a) * sin(b)
        size = _without_squared_sines((a**2 + b**2).expand())
        if expr.is_Pow and expr.exp.is_Integer and abs(expr.exp) <= _MOST_FACTORS:
            return _product([(a, b) if expr.exp > 0 else (a / size, -b / size)] * abs(int(expr.exp)))
        if self.domain.interior.is_positive(a):
            angle = atan(simple(b / a))
        elif expr.is_Pow and expr.exp.is_integer:
            angle = atan2(b, a)
        else:
            raise Stuck
        if isinstance(expr, log):
            return log(size) / 2, angle
        return size ** (expr.exp / 2) * cos(expr.exp * angle), size ** (expr.exp / 2) * sin(expr.exp * angle)


def _product(factors: list[tuple[Expr, Expr]]) -> tuple[Expr, Expr]:
    a, b = S.One, S.Zero
    for c, d in factors:
        a, b = a * c - b * d, a * d + b * c
    return a, b


def _without_squared_sines(expr: Expr) -> Expr:
    return expr.xreplace({one**2: 1 - cos(*one.args) ** 2 for one in expr.atoms(sin)}).expand()
