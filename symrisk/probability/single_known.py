"""Means of one variable that follow from its family's tabulated moments and generating function."""

from __future__ import annotations

from collections import defaultdict

from sympy import Add, Basic, Dummy, Expr, I, Ne, Piecewise, S, Symbol, cos, cosh, exp, expand_mul, log, sin, sinh

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.rewriting import derivative
from symrisk.errors import UndefinedError
from symrisk.model.families import Family
from symrisk.probability.context import Context
from symrisk.probability.facts.generating import moment_generating, probability_generating
from symrisk.probability.facts.moments import known_moment
from symrisk.probability.working import scaled_infinity
from symrisk.steps import Step, say

#: A higher power is integrated whole, not multiplied out.
_HIGHEST_DEGREE = 120

#: The coefficient of each uᵏ·bᵘ·exp(tu), by (k, b, t).
_Expansion = dict[tuple[int, Expr, Expr], Expr]
_ONE = (0, S.One, S.Zero)


def from_known_moments(family: Family, g: Expr, x: Symbol, subject: Basic, context: Context) -> Step | None:
    if not g.has_free(x):
        return Step(subject, g, say("As it is constant,"), brief=True)
    if not g.is_polynomial(x) or (origin := known_moment(family, 0)) is None:
        return None
    if (expansion := _expanded(g, x, origin.about)) is None:
        return None
    coefficients = {power: coefficient for (power, _, _), coefficient in expansion.items()}
    degree = max(coefficients, default=0)
    moments = {order: moment for order in range(1, degree + 1) if (moment := known_moment(family, order))}
    while degree and moments[degree].finite_if != S.true and context.tidy(coefficients.get(degree, S.Zero)) == 0:
        coefficients.pop(degree, None)
        degree -= 1
    total = Add(*(c * (moments[order].value if order else 1) for order, c in coefficients.items()))
    finite_if = context.tidy_condition(moments[degree].finite_if) if degree else S.true
    reason = say("For the {} law,", family)
    if finite_if is S.true:
        return Step(subject, context.tidy(total), reason, brief=True)
    lower, upper = family.ends
    one_sided = degree % 2 == 0 or not (lower.is_infinite and upper.is_infinite)
    leading = coefficients[degree] * (-1 if degree % 2 and lower.is_infinite else 1)
    otherwise = scaled_infinity(S.Infinity, leading, context.domain) if one_sided else None
    requires = S.true if context.domain.is_nonzero(leading) else finite_if | Ne(leading, 0)
    if finite_if is not S.false:
        value = context.given(finite_if).tidy(total)
        return Step(subject, value, reason, brief=True, requires=requires, finite_if=finite_if, otherwise=otherwise)
    if otherwise is None:
        raise UndefinedError(
            f"E[{subject.args[0]}] does not exist: {family} has no moment of order {degree}. "
            "Try a median or a bounded function."
        )
    reason = say("The {} law has no finite moment of order {}, so", family, degree)
    return Step(subject, otherwise, reason, requires=requires) if otherwise.is_infinite else None


def from_generating_function(family: Family, g: Expr, x: Symbol, subject: Basic, context: Context) -> Step | None:
    """E[Xᵏ·exp(tX)] is the k-th derivative of the generating function. Sines and cosines take an imaginary t."""
    t = context.fresh("s t u" if family.is_discrete else "t s u", g, x, family)
    generating = probability_generating if family.is_discrete else moment_generating
    free = Dummy()
    if (known := generating(family, free)) is None:
        return None
    waves = {part: part.rewrite(exp) for part in g.atoms(sin, cos, sinh, cosh) if part.has_free(x)}
    if (expansion := _expanded(g.xreplace(waves), x, S.Zero)) is None:
        return None
    terms, limited = [], {}
    for (power, base, rate), coefficient in sorted(expansion.items(), key=lambda item: item[0][0]):
        if not family.is_discrete and base != 1:
            if not context.domain.is_positive(base):
                return None
            base, rate = S.One, rate + log(base)
        point = base * exp(rate) if family.is_discrete else rate
        formula = known.value
        for _ in range(power):
            formula = derivative(formula, free) * (free if family.is_discrete else 1)
        terms.append(coefficient * formula.xreplace({free: point}))
        if (condition := context.tidy_condition(known.finite_if.xreplace({free: point}))) is not S.true:
            limited[point] = condition, coefficient, power
    total = Add(*terms)
    if total.has(I):
        total = total.expand().as_real_imag()[0] if not limited else S.NaN
    if len(limited) > 1 or total.has(S.NaN, S.ComplexInfinity):
        return None
    name = "probability" if family.is_discrete else "moment"
    reason = say(
        f"The {{}} law has the {name} generating function {{}}, so",
        family,
        context.tidy(known.value.xreplace({free: t})),
    )
    if not limited:
        return Step(subject, context.tidy(total), reason)
    ((point, (finite_if, leading, power)),) = limited.items()
    if finite_if is S.false or not context.domain.is_nonzero(leading):
        return None
    # At a negative point it is the lower tail that diverges, and there an odd power is negative.
    turns = power % 2 and not family.is_discrete and family.ends[0].is_infinite
    otherwise = scaled_infinity(S.Infinity, leading * point if turns else leading, context.domain)
    if family.is_discrete and not context.domain.is_nonnegative(point):  # the terms may alternate in sign
        otherwise = None if context.domain.is_negative(point) else Piecewise((otherwise, point > 0), (S.NaN, True))
    return Step(subject, context.given(finite_if).tidy(total), reason, finite_if=finite_if, otherwise=otherwise)


def _expanded(g: Expr, x: Symbol, about: Expr) -> _Expansion | None:
    """``g`` multiplied out in u = x − ``about``, if it is a polynomial in u and its exponentials."""
    if not g.has_free(x):
        return {_ONE: g}
    if g == x:
        return {(1, S.One, S.Zero): S.One} | ({_ONE: about} if about != 0 else {})
    base, exponent = g.as_base_exp()
    if not base.has_free(x):
        if (line := linear_parts(expand_mul(exponent), x)) is None:
            return None
        if not (base is S.Exp1 or base.is_positive or line[0].is_integer):
            return None
        key = (0, S.One, line[0]) if base is S.Exp1 else (0, base ** line[0], S.Zero)
        return {key: base ** (line[1] + line[0] * about)}
    is_power = g.is_Pow and exponent.is_Integer and 0 < exponent <= _HIGHEST_DEGREE
    if not (g.is_Add or g.is_Mul or is_power):
        return None
    found = [_expanded(arg, x, about) for arg in ([base] if is_power else g.args)]
    if len(parts := [part for part in found if part is not None]) < len(found):
        return None
    if g.is_Add:
        return _collected([item for part in parts for item in part.items()])
    product: _Expansion = {_ONE: S.One}
    for part in parts * int(exponent) if is_power else parts:
        check_deadline()
        product = _collected(
            [((k + j, b * c, s + t), u * v) for (k, b, s), u in product.items() for (j, c, t), v in part.items()]
        )
    return product


def _collected(items: list[tuple[tuple[int, Expr, Expr], Expr]]) -> _Expansion:
    groups = defaultdict(list)
    for key, coefficient in items:
        groups[key].append(coefficient)
    return {key: total for key, parts in groups.items() if (total := Add(*parts)) != 0}
