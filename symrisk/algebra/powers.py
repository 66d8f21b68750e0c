"""The laws of powers and logarithms, used only where the domain proves the signs that they need."""

from __future__ import annotations

from collections import defaultdict
from math import gcd, lcm

from sympy import Add, Expr, Mul, Product, Rational, S, Sum, Symbol, default_sort_key, exp, expand_mul, factorint, log

from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of, generators

#: Small common divisors of exponents stay, so that x²ⁿ − 1 still splits.
_LARGEST_KEPT_DIVISOR = 4


def positive_factors(expr: Expr, domain: Domain) -> list[tuple[Expr, Expr]]:
    """``expr`` as a product of ``(base, exponent)`` pairs, split as far as every base stays positive."""
    if isinstance(expr, exp):
        return [(S.Exp1, expr.args[0])]
    if expr.is_Pow and domain.is_positive(expr.base):
        return [(base, power * expr.exp) for base, power in positive_factors(expr.base, domain)]
    if expr.is_Rational and expr.is_positive and max(expr.p, expr.q) < 10**9:
        top, bottom = factorint(expr.p).items(), factorint(expr.q).items()
        return [(S(prime), S(power)) for prime, power in top] + [(S(prime), S(-power)) for prime, power in bottom]
    if not (expr.is_Mul or expr.is_Add):
        return [(expr, S.One)]
    constant, factors = factors_of(expr)
    split: list[tuple[Expr, Expr]] = []
    rest = S.NegativeOne if constant < 0 else S.One
    for factor, power in factors.items():
        if domain.is_negative(factor):
            factor, rest = -factor, rest * (-1) ** (power % 2)
        if not domain.is_positive(factor):
            rest *= factor**power
        elif factor.is_Add or factor.is_Mul:
            split.append((factor, S(power)))
        else:
            split += [(base, inner * power) for base, inner in positive_factors(factor, domain)]
    split += positive_factors(abs(constant), domain)
    return split if rest == 1 else [*split, (rest, S.One)]


def split_logs(expr: Expr, domain: Domain) -> Expr:
    """Logarithms of products and powers as sums, on the domain's interior."""

    def split(logarithm: Expr) -> Expr:
        return Add(*(power * log_of(base) for base, power in positive_factors(logarithm.args[0], domain.interior)))

    def log_of(base: Expr) -> Expr:
        if isinstance(base, Product) and domain.interior.is_positive(base.function):
            return Sum(split_logs(log(base.function), domain), *base.limits)
        return log(base)

    return expr.replace(lambda part: isinstance(part, log), split)


def merge_powers(expr: Expr, domain: Domain) -> Expr:
    """In each product, collect the powers of each positive base, so that θⁿ·(1/θ)ⁿ⁻¹ becomes θ."""
    if expr.is_Add:
        return Add(*(merge_powers(term, domain) for term in expr.args))
    exponents: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    plain = []
    for factor in Mul.make_args(expr):
        if isinstance(factor, exp) or (factor.is_Pow and not factor.exp.is_Integer):
            for base, exponent in _without_logs(factor):
                for part, power in positive_factors(base, domain.interior):
                    exponents[part] += power * exponent
        elif factor.as_base_exp()[0].is_Add:
            plain.append(merge_powers(factor.as_base_exp()[0], domain) ** factor.as_base_exp()[1])
        else:
            plain.append(factor)
    for place, factor in enumerate(plain):
        base, exponent = factor.as_base_exp()
        if base in exponents and not base.is_number and not exponents[base].is_number:
            exponents[base], plain[place] = exponents[base] + exponent, S.One
    return Mul(*plain, *(base ** expand_mul(exponent) for base, exponent in exponents.items()))


def _without_logs(power: Expr) -> list[tuple[Expr, Expr]]:
    """exp(k·log u + c) as uᵏ·eᶜ."""
    base, exponent = power.as_base_exp()
    if base is not S.Exp1 or not exponent.has(log):
        return [(base, exponent)]
    pairs = []
    for term in Add.make_args(expand_mul(exponent)):
        logs = [factor for factor in Mul.make_args(term) if isinstance(factor, log)]
        pairs.append((logs[0].args[0], term / logs[0]) if len(logs) == 1 else (base, term))
    return pairs


def in_basic_powers(expr: Expr, domain: Domain) -> tuple[Expr, dict[Expr, Expr]]:
    """``expr`` with a symbol for each θⁿ, so that θ²ⁿ⁺¹ is θ·(θⁿ)² to the factoriser; and the way back."""
    exponents: dict[Expr, list[tuple[Expr, Expr, Rational]]] = {}
    for part in sorted(set(generators(expr)), key=default_sort_key):
        base, exponent = part.as_base_exp()
        if not exponent.is_number and domain.interior.is_positive(base):
            exponents[part] = [
                (factor, *term.as_coeff_Mul(rational=True)[::-1])
                for factor, power in positive_factors(base, domain.interior)
                for term in Add.make_args(expand_mul(power * exponent))
            ]
    counts: dict[tuple[Expr, Expr], list[Rational]] = {}
    for base, unit, count in (entry for entries in exponents.values() for entry in entries if entry[1] != 1):
        counts.setdefault((base, unit), []).append(count)
    units = {key: _parts_of_unit(each) for key, each in counts.items()}
    names = {key: Symbol(f"_power{place}", positive=True) for place, key in enumerate(units)}
    change = {
        part: Mul(
            *(
                base**count if unit == 1 else names[base, unit] ** (count * units[base, unit])
                for base, unit, count in entries
            )
        )
        for part, entries in exponents.items()
    }
    return _replaced_generators(expr, change), {
        name: base ** (unit / units[base, unit]) for (base, unit), name in names.items()
    }


def _parts_of_unit(counts: list[Rational]) -> Rational:
    """What makes the counts whole. A large common divisor goes, or e¹⁰⁰ˣ would have degree 100 to the factoriser."""
    common = gcd(*(count.p for count in counts))
    return Rational(lcm(*(count.q for count in counts)), common if common > _LARGEST_KEPT_DIVISOR else 1)


def _replaced_generators(expr: Expr, change: dict[Expr, Expr]) -> Expr:
    if expr in change or not (expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer)):
        return change.get(expr, expr)
    return expr.func(*(_replaced_generators(arg, change) for arg in expr.args))


def join_powers(expr: Expr, domain: Domain) -> Expr:
    """nⁿ/(n + 1)ⁿ as (n/(n + 1))ⁿ."""
    if expr.is_Add:
        return Add(*(join_powers(term, domain) for term in expr.args))
    bases: dict[Expr, Expr] = {}
    plain = []
    for factor in _with_zeros_merged(expr, domain):
        if factor.is_Pow and not factor.exp.is_number and domain.interior.is_positive(factor.base):
            side = -1 if factor.exp.could_extract_minus_sign() else 1
            bases[side * factor.exp] = bases.get(side * factor.exp, S.One) * factor.base**side
        else:
            plain.append(join_powers(factor, domain) if factor.is_Add else factor)
    powers = (
        (1 / base) ** -exponent if base.as_numer_denom()[0] == 1 else base**exponent for exponent, base in bases.items()
    )
    return Mul(*plain, *powers)


def _with_zeros_merged(product: Expr, domain: Domain) -> list[Expr]:
    """The factors, with one power of each base that may vanish: pⁿ⁻ᵐ has a value at p = 0, and pⁿ/pᵐ has none."""
    groups: dict[Expr, list[Expr]] = defaultdict(list)
    for factor in Mul.make_args(product):
        groups[factor.base if factor.is_Pow else factor].append(factor)
    factors = []
    for base, powers in groups.items():
        if len(powers) > 1 and not domain.is_nonzero(base):
            powers = [base ** Add(*(one.exp if one.is_Pow else S.One for one in powers))]
        factors += powers
    return factors
