"""Cancels gamma functions whose arguments differ by whole numbers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from sympy import Expr, Mul, S, beta, binomial, expand_mul, factorial, gamma, harmonic, polygamma, rf

from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of

#: Arguments further apart than this stay as gamma functions.
_LONGEST_PRODUCT = 40


def as_gammas(expr: Expr) -> Expr:
    """``expr`` with beta functions, factorials and binomial coefficients written as gamma functions."""
    return expr.replace(lambda part: isinstance(part, beta | factorial | binomial | rf), _in_gammas)


def _in_gammas(part: Expr) -> Expr:
    a, b = part.args[0], part.args[-1]
    if isinstance(part, factorial):
        return gamma(a + 1)
    if isinstance(part, beta):
        return gamma(a) * gamma(b) / gamma(a + b)
    if isinstance(part, rf):  # Γ has poles at the integers up to zero, so a product from there is reflected
        is_reflected = a.is_nonpositive and b.is_integer
        return S.NegativeOne**b * gamma(1 - a) / gamma(1 - a - b) if is_reflected else gamma(a + b) / gamma(a)
    for short in (b, expand_mul(a - b)):
        if short.is_Integer and 0 <= short <= _LONGEST_PRODUCT:
            return Mul(*(a - step for step in range(short))) / factorial(short)
    if a.is_negative and b.is_integer:
        return S.NegativeOne**b * gamma(b - a) / (gamma(-a) * gamma(b + 1))
    return gamma(a + 1) / (gamma(b + 1) * gamma(a - b + 1))


def align_gammas(expr: Expr, *, upward: bool = False) -> Expr:
    """Write Γ(a + k) by Γ(a), and ψ(a + k) by ψ(a), where both occur. ``upward`` keeps the highest instead."""
    groups: dict[tuple[object, ...], list[tuple[Expr, Expr]]] = defaultdict(list)
    for part in expr.atoms(gamma, polygamma, harmonic):
        argument = expand_mul(part.args[0 if isinstance(part, harmonic) else -1])
        shift, rest = argument.as_coeff_Add()
        order = part.args[1:] if isinstance(part, harmonic) else part.args[:-1]
        groups[type(part), order, rest, shift % 1].append((argument, part))
    change = {}
    for members in groups.values():
        base, kept = (max if upward else min)(members, key=lambda member: member[0].as_coeff_Add()[0])
        for argument, part in members:
            if part != kept and abs(argument - base) <= _LONGEST_PRODUCT:
                change[part] = _shifted(kept, base, int(argument - base))
    return expr.xreplace(change)


def gains_a_pole(expr: Expr, aligned: Expr, domain: Domain) -> bool:
    """Whether a Γ that has no pole was written by one that may, and does not cancel: n·Γ(n) has no value at n = 0."""
    kept = aligned.atoms(gamma)
    sound = [one.args[0] for one in expr.atoms(gamma) - kept if domain.is_positive(one.args[0])]
    doubtful = [
        one
        for one in kept
        if any(expand_mul(argument - one.args[0]).is_Integer for argument in sound)
        and not domain.is_positive(one.args[0])
    ]
    return bool(doubtful) and any(factor.has(*doubtful) for factor in factors_of(aligned)[1])


def lifts_a_pole(expr: Expr, form: Expr, domain: Domain) -> bool:
    """Whether a Γ that may have a pole has moved to a numerator: 1/Γ(z) + 1 has a value at z = 0 only as it stands."""
    doubtful = [z for z in _in_numerators(form) if not domain.is_positive(z)]
    given = list(_in_numerators(as_gammas(expr))) if doubtful else []
    return any(not any((gap := expand_mul(z - one)).is_Integer and gap >= 0 for one in given) for z in doubtful)


def _in_numerators(expr: Expr) -> Iterator[Expr]:
    if isinstance(expr, gamma) and not expr.is_number:
        yield expr.args[0]
    elif expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer and (expr.exp.p > 0 or expr.base.is_Add)):
        for arg in expr.args:
            yield from _in_numerators(arg)


def _shifted(function: Expr, base: Expr, shift: int) -> Expr:
    passed = [base + step for step in range(min(shift, 0), max(shift, 0))]
    direction = 1 if shift > 0 else -1
    if isinstance(function, gamma):
        return function * Mul(*passed) ** direction
    if isinstance(function, harmonic):
        order = function.args[1] if len(function.args) > 1 else 1
        return function + direction * sum((point + 1) ** -order for point in passed)
    order = function.args[0]
    return function + direction * (-1) ** order * factorial(order) * sum(point ** (-order - 1) for point in passed)
