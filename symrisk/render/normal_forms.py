"""Rewrites error functions in the Φ and φ of a statistics course."""

from __future__ import annotations

from typing import Any

from sympy import (
    Add,
    Basic,
    Dummy,
    Expr,
    Float,
    Function,
    Max,
    Min,
    Mul,
    Rational,
    S,
    default_sort_key,
    erf,
    erfc,
    erfcinv,
    erfinv,
    exp,
    pi,
    sqrt,
)

from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import generators
from symrisk.algebra.forms import tidy
from symrisk.algebra.lengths import length
from symrisk.model.families import Family
from symrisk.steps import Notation


class _Standard(Function):
    written: str

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        call = self.written + printer.bracketed(printer._print(self.args[0]))
        return f"{call}^{{{exp}}}" if exp else call


class NormalCdf(_Standard):
    written = r"\Phi"


class NormalDensity(_Standard):
    written = r"\varphi"


class NormalQuantile(_Standard):
    written = r"\Phi^{-1}"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return printer._call(self.written, [as_decimal(self.args[0])], exp)


def as_decimal(level: Any) -> Any:
    """A level such as 39/40 as it is looked up, 0.975, if that is exact."""
    is_exact = isinstance(level, Rational) and level.q > 4 and 10_000 % level.q == 0
    return Float(level) if is_exact else level


def in_normal_terms(expr: Basic, domain: Domain) -> Basic:
    if isinstance(expr, Family) or not expr.has(erf, erfc, erfinv, erfcinv):
        return expr
    if isinstance(expr, Max | Min):  # sympy would try to order numbers such as Φ(2), which are only written here
        return expr.func(*(in_normal_terms(arg, domain) for arg in expr.args), evaluate=False)
    if not (expr.is_Add or expr.is_Mul or isinstance(expr, erf | erfc | erfinv | erfcinv)) or expr.has(Notation):
        return expr.func(*(in_normal_terms(arg, domain) for arg in expr.args))
    change: dict[Expr, Expr] = {}
    points: list[Expr] = []
    for part in sorted(set(generators(expr)), key=default_sort_key):
        if isinstance(part, erfinv | erfcinv):
            level = (1 + part.args[0]) / 2 if isinstance(part, erfinv) else 1 - part.args[0] / 2
            change[part] = NormalQuantile(tidy(level, domain)) / sqrt(2)
        elif isinstance(part, erf | erfc):
            point = tidy(sqrt(2) * in_normal_terms(part.args[0], domain), domain)
            mirror = next((seen for seen in points if tidy(seen + point, domain) == 0), None)
            points += [point] if mirror is None and point not in points else []
            below = NormalCdf(point) if mirror is None else 1 - NormalCdf(mirror)
            change[part] = 2 * below - 1 if isinstance(part, erf) else 2 - 2 * below
        elif part.args:
            change[part] = in_normal_terms(part, domain)
    for part in expr.atoms(exp):
        for point in points:
            if tidy(part.args[0] + point**2 / 2, domain) == 0:
                change[part] = sqrt(2 * pi) * NormalDensity(point)
    return _shortest(expr.xreplace(change), points, domain)


def _shortest(expr: Expr, points: list[Expr], domain: Domain) -> Expr:
    """a + bΦ(z) is also (a + b) − bΦ(−z), and (a + b)Φ(z) + aΦ(−z)."""
    best = tidy(expr, domain)
    for point in points:
        below, above, name = NormalCdf(point), NormalCdf(tidy(-point, domain)), Dummy()
        forms = [best, tidy(best.xreplace({below: 1 - above}), domain)]
        line = best.xreplace({below: name})
        if not (slope := line.diff(name)).has(name, NormalCdf):
            rest = line.subs(name, 0)
            constant = rest.xreplace(dict.fromkeys(rest.atoms(_Standard), S.Zero))
            if constant.is_finite is not False:
                split = Mul(tidy(constant + slope, domain), below), Mul(tidy(constant, domain), above)
                forms.append(Add(*split, tidy(rest - constant, domain)))
        best = min(forms, key=length)
    return best
