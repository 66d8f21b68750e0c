"""Incomplete gamma, beta and hypergeometric functions: their simplest forms, and expansions in a parameter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import sympy as sp
from sympy import Add, Expr, Mul, S, Symbol, exp, factorial, gamma, lowergamma, polygamma, uppergamma

from symrisk.algebra.integrals.parts import flat, is_count, is_singular, same, simple, spread
from symrisk.algebra.integrals.span import Stuck
from symrisk.algebra.lengths import length

#: Functions whose parameters differ by more than this are not written in terms of each other.
_LONGEST_SHIFT = 12


def beta(a: Expr, b: Expr) -> Expr:
    """The beta function in gamma functions, or by the reflection formula where that leaves none."""
    a, b = flat(a), flat(b)
    if a.is_Rational and a.q > 2 and (a + b).is_Integer:
        part = a % 1
        return sp.rf(part, a - part) * sp.rf(1 - part, b + part - 1) * sp.pi / (sp.sin(sp.pi * part) * gamma(a + b))
    for whole, other in ((a, b), (b, a)):
        if is_count(whole - 1) and whole <= _LONGEST_SHIFT:
            return factorial(whole - 1) / Mul(*(other + step for step in range(whole)))
    return gamma(a) * gamma(b) / gamma(flat(a + b))


def beta_share(a: Expr, b: Expr, point: Expr) -> Expr:
    """The regularised incomplete beta function."""
    point = S.One if same(point, S.One) else point
    if point in (0, 1) or (point == S.Half and same(a, b)):
        return point
    if b == 1 or a == 1:
        return point**a if b == 1 else 1 - simple(1 - point) ** b
    if point == S.Half and (gap := flat(a - b)).is_Integer and abs(gap) <= _LONGEST_SHIFT:
        if gap < 0:
            return 1 - beta_share(b, a, point)
        return beta_share(a - 1, b, point) - 2 ** flat(1 - a - b) / ((a - 1) * beta(a - 1, b))
    return sp.betainc_regularized(a, b, 0, point)


def hypergeometric(upper: Iterable[Expr], lower: Iterable[Expr], z: Expr) -> Expr:
    top, bottom = [flat(S(a)) for a in upper], []
    for b in (flat(S(b)) for b in lower):
        if is_count(-b):  # a pole, which the zero of a factor 1/Γ(b) would hide
            raise Stuck
        if b in top:
            top.remove(b)
        else:
            bottom.append(b)
    if not bottom and len(top) < 2:
        return simple(1 - z) ** -top[0] if top else exp(z)
    return sp.hyper(top, bottom, z)


def bessel_k(order: Expr, z: Expr) -> Expr:
    if not (order.is_Rational and order.q == 2 and abs(order) < _LONGEST_SHIFT):
        return sp.besselk(order, z)
    n = int(abs(order))
    terms = (factorial(n + j) / (factorial(j) * factorial(n - j) * (2 * z) ** j) for j in range(n + 1))
    return sp.sqrt(sp.pi / 2) / sp.sqrt(z) * exp(-z) * Add(*terms)


def bessel_i(order: Expr, z: Expr) -> Expr:
    if abs(order) != S.Half:
        return sp.besseli(order, z)
    return sp.sqrt(2 / sp.pi) / sp.sqrt(z) * (sp.sinh(z) if order > 0 else sp.cosh(z))


def derivative_at_zero(expr: Expr, slack: Symbol, order: int) -> Expr:
    """The ``order``-th derivative at zero of a function that is analytic there, though its terms may have poles."""
    found = []
    for part, c in spread(_with_poles_shown(expr, slack), slack).items():
        pole = -int(part.as_powers_dict().get(slack, 0))
        if order + pole >= 0:
            regular = (part * slack**pole).diff(slack, order + pole)
            if regular.has(sp.Derivative, sp.Subs, sp.meijerg):
                raise Stuck
            found.append(c * factorial(order) / factorial(order + pole) * regular.xreplace({slack: S.Zero}))
    if any(map(is_singular, found)):
        raise Stuck
    return Add(*found)


def _past_its_pole(series: sp.hyper, slack: Symbol) -> Expr:
    """The first terms of a series written out, up to the one at which a lower parameter passes zero."""
    at_zero = (-flat(b.xreplace({slack: S.Zero})) for b in series.bq)
    if not (count := max((steps + 1 for steps in at_zero if is_count(steps)), default=0)):
        return series
    terms = [S.One]
    for j in range(count):
        ratio = Mul(*(a + j for a in series.ap)) / Mul(*(b + j for b in series.bq))
        terms.append(terms[-1] * ratio * series.argument / (j + 1))
    top, bottom = ([one + count for one in row] for row in (series.ap, (*series.bq, S.One)))
    return Add(*terms[:-1], terms[-1] * hypergeometric([S.One, *top], bottom, series.argument))


def _with_poles_shown(expr: Expr, slack: Symbol) -> Expr:
    change = {one: _past_its_pole(one, slack) for one in expr.atoms(sp.hyper)}
    for function in expr.atoms(gamma, polygamma, lowergamma):
        z = function.args[1 if isinstance(function, polygamma) else 0]
        if z.has(slack) and is_count(steps := -flat(z.xreplace({slack: S.Zero}))):
            passed = [z + step for step in range(steps + 1)]
            if isinstance(function, polygamma):
                m = function.args[0]
                jumps = Add(*(point ** (-m - 1) for point in passed))
                change[function] = polygamma(m, z + steps + 1) - (-1) ** m * factorial(m) * jumps
            else:
                tail = uppergamma(*function.args) if isinstance(function, lowergamma) else 0
                change[function] = gamma(z + steps + 1) / Mul(*passed) - tail
    return expr.xreplace(change)


def aligned(expr: Expr) -> Expr:
    """``expr`` with one function for each set of related ones, so that what can cancel does."""
    related = (_one_incomplete_gamma, _one_incomplete_beta, _one_error_function, _one_logarithm)
    for step in (*related, _in_harmonic_numbers, _as_powers):
        expr = expr.xreplace(step(expr))
    if expr.is_number and any(one.base.is_Integer and one.exp == S.Half for one in expr.atoms(sp.Pow)):
        return min(expr, sp.expand_mul(sp.radsimp(expr)), key=sp.count_ops)
    return expr


def _related(functions: Iterable[Expr], shifted: int) -> Iterable[Sequence[Expr]]:
    """The groups whose first ``shifted`` arguments differ by small integers, and whose others agree."""
    groups = defaultdict(list)
    for function in sorted(functions, key=sp.default_sort_key):
        parts = [flat(arg).as_coeff_Add() for arg in function.args[:shifted]]
        groups[(*((shift % 1, rest) for shift, rest in parts), *function.args[shifted:])].append(function)
    for group in groups.values():
        gaps = (flat(one.args[at] - group[0].args[at]) for one in group for at in range(shifted))
        if len(group) > 1 and all(abs(gap) <= _LONGEST_SHIFT for gap in gaps):
            yield group


def _lowest(values: Iterable[Expr]) -> Expr:
    return min(map(flat, values), key=lambda value: value.as_coeff_Add()[0])


def _one_incomplete_gamma(expr: Expr) -> dict[Expr, Expr]:
    change = {}
    for group in _related(expr.atoms(lowergamma, uppergamma), 1):
        least, z = _lowest(one.args[0] for one in group), group[0].args[1]
        upper = any(isinstance(one, uppergamma) for one in group)
        for one in group:
            value = (uppergamma if upper else lowergamma)(least, z)
            for s in (least + step for step in range(flat(one.args[0] - least))):
                value = s * value + (1 if upper else -1) * z**s * exp(-z)
            change[one] = gamma(one.args[0]) - value if upper and isinstance(one, lowergamma) else value
    return change


def _one_incomplete_beta(expr: Expr) -> dict[Expr, Expr]:
    change = {}
    for group in _related((one for one in expr.atoms(sp.betainc_regularized) if one.args[2] == 0), 2):
        z = group[0].args[3]
        for one in group:
            a, b = (_lowest(other.args[at] for other in group) for at in (0, 1))
            value = beta_share(a, b, z)
            for _ in range(flat(one.args[0] - a)):
                value, a = value - z**a * simple(1 - z) ** b / (a * beta(a, b)), a + 1
            for _ in range(flat(one.args[1] - b)):
                value, b = value + z**a * simple(1 - z) ** b / (b * beta(a, b)), b + 1
            change[one] = value
    return change


def _one_error_function(expr: Expr) -> dict[Expr, Expr]:
    return {one: 1 - sp.erf(*one.args) for one in expr.atoms(sp.erfc) if expr.has(sp.erf(*one.args))}


def _one_logarithm(expr: Expr) -> dict[Expr, Expr]:
    """log(2 + √2) and log(√2 − 1) by log(1 + √2): each surd, over the root of its norm, is that or its reciprocal."""
    change: dict[Expr, Expr] = {}
    kept: dict[Expr, Expr] = {}
    surds = [one.args[0] for one in expr.atoms(sp.log) if one.args[0].is_Add and one.args[0].is_number]
    for surd in sorted(surds, key=lambda surd: (length(surd), sp.default_sort_key(surd))):
        whole, root = surd.as_coeff_Add()
        if (norm := abs(whole**2 - root**2)).is_Rational:
            direction = sp.sign(whole * root)
            level = direction * (sp.log(surd) - sp.log(norm) / 2)
            level = kept.setdefault(((abs(whole) + abs(root)) ** 2 / norm).expand(), level)
            change[sp.log(surd)] = direction * level + sp.log(norm) / 2
    return change


def _as_powers(expr: Expr) -> dict[Expr, Expr]:
    """exp(x·log θ) as θˣ."""
    change = {}
    for one in expr.atoms(exp):
        logs = [factor for factor in Mul.make_args(one.args[0]) if isinstance(factor, sp.log)]
        if len(logs) == 1:
            change[one] = logs[0].args[0] ** (one.args[0] / logs[0])
    return change


def _in_harmonic_numbers(expr: Expr) -> dict[Expr, Expr]:
    """ψ(n + 1) + γ is Hₙ, and π²/6 − ψ′(n + 1) is the sum of 1/k²."""
    whole = [one for one in expr.atoms(polygamma) if one.args[1].is_integer and one.args[0].is_Integer]
    change = {}
    for one in whole:
        m, z = one.args
        if expr.has(S.EulerGamma if m == 0 else sp.pi if m % 2 else sp.zeta(m + 1)):
            change[one] = polygamma(m, 1) + (-1) ** m * factorial(m) * sp.harmonic(z - 1, m + 1)
    return change
