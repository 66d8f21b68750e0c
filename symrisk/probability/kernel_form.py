"""A density up to a constant, in a form that does not depend on how it was spelled."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from sympy import (
    Add,
    Expr,
    Mul,
    S,
    Symbol,
    betainc_regularized,
    default_sort_key,
    exp,
    expand_mul,
    gamma,
    log,
    lowergamma,
    uppergamma,
)

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.gammas import as_gammas
from symrisk.model.families import Piece
from symrisk.model.sets import between
from symrisk.probability.context import Context

#: A sum raised to a higher power than this is not multiplied out.
_HIGHEST_POWER = 6


@dataclass(frozen=True)
class Kernel:
    """``constant`` · ∏ base^power · exp(Σ coefficient · term), for ``lower`` < x < ``upper``.

    Each base is positive there, and one that is a polynomial has leading coefficient ±1.
    """

    x: Symbol
    lower: Expr
    upper: Expr
    constant: Expr
    #: From each base to its power.
    powers: dict[Expr, Expr]
    #: From each term of the exponent to its coefficient.
    exponent: dict[Expr, Expr]

    def has_only(self, *, bases: tuple[Expr, ...] = (), terms: tuple[Expr, ...] = ()) -> bool:
        return set(self.powers) <= set(bases) and set(self.exponent) <= set(terms)

    def power(self, base: Expr) -> Expr:
        return self.powers.get(base, S.Zero)

    def coefficient(self, term: Expr) -> Expr:
        return self.exponent.get(term, S.Zero)

    def lies_on(self, lower: Expr | int, upper: Expr | int) -> bool:
        return (self.lower, self.upper) == (lower, upper)


@dataclass(frozen=True)
class TermRatio:
    """Masses on 0, 1, ..., ``last``, where mass(k + 1)/mass(k) = ``factor`` · ∏(k + top)/∏(k + bottom)."""

    last: Expr
    factor: Expr
    tops: tuple[Expr, ...]
    bottoms: tuple[Expr, ...]


def kernel_of(piece: Piece, x: Symbol, context: Context) -> Kernel:
    inside = context.domain.given(between(x, piece.lower, piece.upper, True, True))
    constant = S.One
    powers: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    exponent: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    pending = [factor.as_base_exp() for factor in Mul.make_args(inside.refine(piece.weight))]
    while pending:
        base, power = pending.pop()
        if x not in base.free_symbols | power.free_symbols:
            constant *= base**power
        elif x not in base.free_symbols:
            for term, coefficient in linear_terms(power, x, inside).items():
                if term == 1:
                    constant *= base**coefficient
                elif isinstance(term, log):
                    pending.append((term.args[0], coefficient * log(base)))
                else:
                    exponent[term] += coefficient * log(base)
        elif x in power.free_symbols:
            pending.append((S.Exp1, power * log(base)))
        else:
            scale, parts = _positive_parts(base, x, inside)
            constant *= scale**power
            for part, times in parts:
                inner, inner_power = part.as_base_exp()
                if inner_power == 1 or not (inner.is_Symbol or inside.is_positive(inner)):
                    powers[part] += times * power
                else:
                    pending.append((inner, inner_power * times * power))
    return Kernel(x, piece.lower, piece.upper, constant, _nonzero(powers), _nonzero(exponent))


def _nonzero(table: dict[Expr, Expr]) -> dict[Expr, Expr]:
    return {key: value for key, value in table.items() if factors_of(value)[0] != 0}


def _positive_parts(base: Expr, x: Symbol, inside: Domain) -> tuple[Expr, list[tuple[Expr, int]]]:
    """A positive ``base`` as a constant times whole powers of positive factors."""
    if base == x:
        return S.One, [(x, 1)]
    scale, factors = factors_of(base)
    parts, unsigned = [], []
    for factor, times in factors.items():
        if x not in factor.free_symbols:
            scale *= factor**times
            continue
        if factor.is_Add and (polynomial := factor.as_poly(x)) and inside.is_nonzero(lead := polynomial.LC()):
            scale *= lead**times
            factor = Add(*(coefficient / lead * x**power for (power,), coefficient in polynomial.terms()))
        if inside.is_nonpositive(factor):
            factor, scale = -factor, scale * (-1) ** (times % 2)
        elif not inside.is_nonnegative(factor):
            unsigned.append(times)
        parts.append((factor, times))
    # The base is positive, so a single odd factor whose sign was not proved has the sign of the constant.
    if unsigned and not (len(unsigned) == 1 and unsigned[0] % 2 and inside.is_positive(scale)):
        return S.One, [(base, 1)]
    return scale, parts


def linear_terms(expr: Expr, x: Symbol, domain: Domain) -> dict[Expr, Expr]:
    """``expr`` as ``{function of x: coefficient}``, with 1 for the constant term. Coefficients are not expanded."""
    if x not in expr.free_symbols:
        return {S.One: expr}
    found: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    if expr.is_Add:
        for part in expr.args:
            for term, coefficient in linear_terms(part, x, domain).items():
                found[term] += coefficient
    elif expr.is_Mul or (expr.is_Pow and expr.base.is_Add and expr.exp in range(2, _HIGHEST_POWER + 1)):
        first, rest = expr.as_two_terms() if expr.is_Mul else (expr.base, expr.base ** (expr.exp - 1))
        others = linear_terms(rest, x, domain)
        for term, coefficient in linear_terms(first, x, domain).items():
            for other, multiple in others.items():
                extra, product = (term * other).powsimp().as_independent(x, as_Add=False)
                found[product] += coefficient * multiple * extra
    else:
        return _separated(expr, x, domain)
    return dict(found)


def _separated(expr: Expr, x: Symbol, domain: Domain) -> dict[Expr, Expr]:
    """A power, an exponential or a logarithm, with what does not depend on x taken out of it."""
    if isinstance(expr, log):
        scale, parts = _positive_parts(expr.args[0], x, domain)
        found = {S.One: log(scale)}
        for part, times in parts:
            base, power = part.as_base_exp()
            whole = x in power.free_symbols or not domain.is_positive(base)
            term = log(part if whole else base)
            found[term] = found.get(term, S.Zero) + times * (S.One if whole else power)
        return found
    base, power = expr.as_base_exp()
    if x not in base.free_symbols:
        fixed, moving = expand_mul(power).as_independent(x, as_Add=True)
        return {base**moving: base**fixed}
    if power != 1 and x not in power.free_symbols:
        if power.is_Integer and power > 1 and isinstance(base, log) and len(inner := _separated(base, x, domain)) > 1:
            spread = Add(*(term * coefficient for term, coefficient in inner.items()))
            return {expr: S.One} if spread == base else linear_terms(spread**power, x, domain)
        if base.is_Mul or base.is_Add or base.is_Pow:
            scale, parts = _positive_parts(base, x, domain) if domain.is_positive(base) else (S.One, [(base, 1)])
            return {Mul(*(part ** (times * power) for part, times in parts)): scale**power}
    return {expr: S.One}


def term_ratio(piece: Piece, k: Symbol) -> TermRatio | None:
    """The ratio of neighbouring masses, counted from the first; ``None`` unless it is a product of linear factors."""
    tails = piece.weight.atoms(betainc_regularized, lowergamma, uppergamma)
    if piece.lower.is_infinite or any(tail.has(k) for tail in tails):
        return None
    factor, roots = S.One, Counter[Expr]()
    for base, power in _factors(as_gammas(piece.weight).xreplace({k: k + piece.lower}), k):
        if k not in base.free_symbols:
            if (line := linear_parts(expand_mul(power), k)) is None:
                return None
            factor *= base ** line[0]
            continue
        line = linear_parts(expand_mul(base.args[0] if isinstance(base, gamma) else base), k)
        if line is None or not power.is_Integer:
            return None
        slope, root = line[0], expand_mul(line[1] / line[0])
        if not isinstance(base, gamma):
            roots.update({root + 1: int(power), root: -int(power)})
        elif slope.is_Integer:
            factor *= slope ** (slope * power)
            for step in range(slope) if slope > 0 else range(slope, 0):
                roots[root + S(step) / slope] += int(power) if slope > 0 else -int(power)
        else:
            return None
    tops, bottoms = (tuple(sorted(side.elements(), key=default_sort_key)) for side in (+roots, -roots))
    return TermRatio(expand_mul(piece.upper - piece.lower), factor, tops, bottoms)


def _factors(weight: Expr, k: Symbol) -> Iterator[tuple[Expr, Expr]]:
    for factor in Mul.make_args(weight):
        if k not in factor.free_symbols:
            continue
        base, power = factor.as_base_exp()
        if base.is_Add and k in base.free_symbols and power.is_Integer:
            for part, times in factors_of(base)[1].items():
                if k in part.free_symbols:
                    yield part.as_base_exp()[0], part.as_base_exp()[1] * times * power
        else:
            yield base, power


def split_off(weight: Expr, *variables: Symbol) -> tuple[Expr, Expr]:
    """``weight`` as what is free of the variables times the rest, as it is written."""
    free: list[Expr] = []
    rest: list[Expr] = []
    for factor in Mul.make_args(weight):
        for part in map(exp, _spread(factor.args[0], variables)) if isinstance(factor, exp) else [factor]:
            (free if part.free_symbols.isdisjoint(variables) else rest).append(part)
    return Mul(*free), Mul(*rest)


def _spread(exponent: Expr, variables: tuple[Symbol, ...]) -> Iterator[Expr]:
    """The terms of an exponent, with c(θ − 1) as cθ and −c."""
    for term in Add.make_args(exponent):
        multiple, moving = term.as_independent(*variables, as_Add=False)
        yield from (multiple * part for part in Add.make_args(moving))
