"""For a statistic of known law, the function of it whose mean is a given function of the law's parameter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp
from sympy import Add, And, Eq, Expr, Matrix, Mul, Ne, Piecewise, S, Symbol, exp, gamma, log, sqrt
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import cancelled
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.powers import positive_factors
from symrisk.inference.separation import separated
from symrisk.model.atoms import has_data, substitute


class NoneFound(Exception):
    """No formula applies to this function."""


class NoneExists(Exception):
    """No function of the statistic has this mean. The argument says why."""


@dataclass(frozen=True)
class Unbiased:
    value: Expr
    requires: Boolean = S.true


def for_gamma(wanted: Expr, rate: Symbol, shape: Expr, w: Expr, domain: Domain) -> Unbiased:
    """The function of w ~ Gamma(shape, rate) with mean ``wanted``, by inverting a Laplace transform."""

    def of_term(term: Expr) -> Unbiased:
        if term == log(rate):
            return Unbiased(sp.polygamma(0, shape) - log(w))
        if isinstance(term, sp.erf | sp.erfc):
            return _studentised(term, cancelled(term.args[0] / sqrt(rate)), rate, shape, w)
        powers, exponent = _powers(term, rate, domain)
        k = powers.pop(rate, S.Zero)
        delay, growth = -exponent.pop(rate, S.Zero), exponent.pop(1 / rate, S.Zero)
        if exponent or len(powers) + (delay != 0) + (growth != 0) > 1:
            raise NoneFound
        for base, j in powers.items():
            line = linear_parts(base, rate)
            if line is None or not (j.is_integer or domain.is_nonnegative(line[0])):
                raise NoneFound
            left = shape - k - j
            series = sp.hyper([-j], [left], -line[1] / line[0] * w)
            converges = And(left > 0, rate + line[1] / line[0] > 0)  # only to the right of its pole
            return Unbiased(line[0] ** j * _gamma_ratio(shape, left) * w ** (-k - j) * series, converges)
        plain = _gamma_ratio(shape, shape - k) * w**-k
        if growth != 0:
            return Unbiased(plain * sp.hyper([], [shape - k], growth * w), shape > k)
        if delay == 0:
            if not cancelled(wanted / term).has(rate) and domain.is_nonpositive(shape - k):
                raise NoneExists(
                    f"the mean of a function of a gamma variable grows more slowly than its rate to the power {shape}"
                )
            return Unbiased(plain, shape > k)
        if not domain.is_nonnegative(delay) and (has_data(delay) or delay.atoms(sp.Dummy)):
            raise NoneFound
        return Unbiased(
            Piecewise((plain * (1 - delay / w) ** (shape - k - 1), w > delay), (0, True)), And(shape > k, delay >= 0)
        )

    return _by_terms(wanted, [rate], of_term, domain)


def for_poisson(wanted: Expr, mean: Symbol, t: Expr, domain: Domain) -> Unbiased:
    """The function of t ~ Poisson(mean) with mean ``wanted``, by matching power series."""
    terms = separated(wanted, [mean], [mean], domain)
    if wanted.is_rational_function(mean) and factors_of(wanted)[1].get(mean, 0) < 0:
        raise NoneExists("the mean of a function of a Poisson count stays finite as its rate tends to 0")

    def of_term(term: Expr) -> Unbiased:
        powers, exponent = _powers(term, mean, domain)
        k, base = powers.pop(mean, S.Zero), cancelled(1 + exponent.pop(mean, S.Zero))
        if powers or exponent or domain.decide(_is_count(k)) is False:
            if len(terms) == 1 and (term == log(mean) or not (powers or exponent)):
                raise NoneExists("the mean of a function of a Poisson count is a power series in its rate")
            raise NoneFound
        if base == 0:
            return Unbiased(Piecewise((sp.factorial(k), Eq(t, k)), (0, True)), _is_count(k))
        return Unbiased(_falling(t, k) * base ** (t - k), And(_is_count(k), k == 0 or Ne(base, 0)))

    return _by_terms(wanted, [mean], of_term, domain)


def for_binomial(wanted: Expr, p: Symbol, trials: Expr, t: Expr, domain: Domain) -> Unbiased:
    """The function of t ~ Binomial(trials, p) with mean ``wanted``, from the factorial moments."""
    wanted = cancelled(wanted)
    terms = separated(wanted, [p], [p], domain)
    has_symbolic_power = any(part.has(p) and not part.exp.is_number for part in wanted.atoms(sp.Pow))
    if wanted.is_polynomial(p):
        is_possible = has_symbolic_power or not domain.is_positive(sp.degree(wanted, p) - trials)
    else:
        is_possible = has_symbolic_power or not (wanted.is_rational_function(p) or len(set(terms) - {S.One}) == 1)
    if not is_possible:
        raise NoneExists(
            f"the mean of a function of a binomial count is a polynomial in its chance, of degree at most {trials}"
        )

    def of_term(term: Expr) -> Unbiased:
        a, b = _chances(term, p, domain)
        needs = And(_is_count(a), _is_count(b), a + b <= trials)
        return Unbiased(_falling(t, a) * _falling(trials - t, b) / _falling(trials, a + b), needs)

    return _whole_or_by_terms(wanted, p, of_term, domain)


def for_negative_binomial(wanted: Expr, p: Symbol, r: Expr, t: Expr, domain: Domain) -> Unbiased:
    """The function of t ~ NegativeBinomial(r, p) with mean ``wanted``, by power series in 1 − p."""

    def of_term(term: Expr) -> Unbiased:
        if term == log(p):
            return Unbiased(sp.polygamma(0, r) - sp.polygamma(0, r + t))
        a, b = _chances(term, p, domain)
        if cancelled(r - a) == 0:
            return Unbiased(Piecewise((1 / sp.binomial(b + r - 1, b), Eq(t, b)), (0, True)), _is_count(b))
        value = _falling(t, b) * _gamma_ratio(r, r - a) / _gamma_ratio(t + r, t + r - a - b)
        return Unbiased(value if b == 0 else Piecewise((value, t >= b), (0, True)), And(_is_count(b), r > a))

    return _whole_or_by_terms(wanted, p, of_term, domain)


def for_normal(wanted: Expr, means: Sequence[Symbol], covariance: Matrix, domain: Domain) -> Unbiased:
    """The function of a normal vector with mean ``wanted``. In it, ``means`` stand for the vector."""

    def gradient(expr: Expr) -> Matrix:
        return Matrix([expr.diff(mean) for mean in means])

    def unsmoothed(polynomial: Expr) -> Expr:
        """Smoothing by the noise is exp(½ Σ cov·∂∂). Its inverse ends, on a polynomial."""
        total, order = S.Zero, 0
        while polynomial != 0:
            check_deadline()
            total, order = total + polynomial, order + 1
            polynomial = (-(covariance * gradient(polynomial).jacobian(means)).trace() / (2 * order)).expand()
        return total

    def of_term(term: Expr) -> Unbiased:
        if isinstance(term, sp.erf | sp.erfc) and not (slope := gradient(term.args[0])).has(*means):
            room = cancelled(1 - 2 * (slope.T * covariance * slope)[0])
            return Unbiased(term.func(term.args[0] / sqrt(room)), room > 0)
        polynomial = Mul(*(factor for factor in Mul.make_args(term) if factor.is_polynomial(*means)))
        slope = gradient(term / polynomial).applyfunc(lambda entry: cancelled(entry * polynomial / term))
        if not slope.has(*means):
            shift = covariance * slope
            moved = substitute(unsmoothed(polynomial), {mean: mean - by for mean, by in zip(means, shift, strict=True)})
            return Unbiased(term / polynomial * exp(-(slope.T * shift)[0] / 2) * moved)
        if len(means) > 1 or polynomial != 1 or (bend := cancelled(slope[0].diff(*means))).has(*means):
            raise NoneFound
        room = cancelled(1 + bend * covariance[0])
        return Unbiased(term * exp(-covariance[0] * slope[0] ** 2 / (2 * room)) / sqrt(room), room > 0)

    return _by_terms(wanted, means, of_term, domain)


def require_no_pole(wanted: Expr, mean: Symbol) -> None:
    """A normal mean that is free to take any value cannot meet a pole."""
    poles = [factor for factor, power in factors_of(wanted)[1].items() if power < 0 and factor.has(mean)]
    if wanted.is_rational_function(mean) and poles:
        raise NoneExists("the mean of a function of a normal variable is an entire function of the normal's mean")


def _by_terms(
    wanted: Expr, parameters: Sequence[Symbol], of_term: Callable[[Expr], Unbiased], domain: Domain
) -> Unbiased:
    found = [
        (coefficient, Unbiased(term) if term == 1 else of_term(term))
        for term, coefficient in separated(wanted, parameters, parameters, domain).items()
        if cancelled(coefficient) != 0
    ]
    return Unbiased(Add(*(weight * one.value for weight, one in found)), And(*(one.requires for _, one in found)))


def _whole_or_by_terms(wanted: Expr, p: Symbol, of_term: Callable[[Expr], Unbiased], domain: Domain) -> Unbiased:
    """A single product of powers of p and 1 − p is not multiplied out."""
    factors = positive_factors(cancelled(wanted), domain)
    term = Mul(*(base**power for base, power in factors if base in (p, 1 - p)))
    weight = Mul(*(base**power for base, power in factors if base not in (p, 1 - p)))
    if weight.has(p) or term == 1:
        return _by_terms(wanted, [p], of_term, domain)
    found = of_term(term)
    return Unbiased(weight * found.value, found.requires)


def _powers(term: Expr, parameter: Symbol, domain: Domain) -> tuple[dict[Expr, Expr], dict[Expr, Expr]]:
    """``term`` as Π baseᵖᵒʷᵉʳ · exp(Σ weight·part), given as {base: power} and {part: weight}."""
    powers: dict[Expr, Expr] = {}
    exponent = S.Zero
    for base, power in (factor.as_base_exp() for factor in Mul.make_args(term)):
        if base.has(parameter) and power.has(parameter):
            raise NoneFound
        if power.has(parameter):
            exponent += power * log(base)
        else:
            powers[base] = powers.get(base, S.Zero) + power
    parts = separated(exponent, [parameter], [parameter], domain) if exponent != 0 else {}
    return powers, {part: cancelled(weight) for part, weight in parts.items()}


def _chances(term: Expr, p: Symbol, domain: Domain) -> tuple[Expr, Expr]:
    """a and b, where ``term`` is pᵃ(1 − p)ᵇ."""
    powers, exponent = _powers(term, p, domain)
    a, b = powers.pop(p, S.Zero), powers.pop(1 - p, S.Zero)
    if powers or exponent:
        raise NoneFound
    return a, b


def _studentised(term: Expr, z: Expr, rate: Symbol, shape: Expr, w: Expr) -> Unbiased:
    """erf(z√rate) is the chance that a gamma part of w, of shape ½, is below z². That part over w is beta."""
    if z.has(rate):
        raise NoneFound
    value = sp.sign(z) * sp.betainc_regularized(S.Half, shape - S.Half, 0, sp.Min(z**2 / w, 1))
    return Unbiased(value if isinstance(term, sp.erf) else 1 - value, shape > S.Half)


def _is_count(k: Expr) -> Boolean:
    return And(k >= 0, k.is_integer or Eq(sp.floor(k), k))


def _falling(x: Expr, count: Expr) -> Expr:
    return Mul(*(x - j for j in range(count))) if count.is_Integer else sp.binomial(x, count) * sp.factorial(count)


def _gamma_ratio(top: Expr, bottom: Expr) -> Expr:
    """Γ(top)/Γ(bottom)."""
    gap = cancelled(top - bottom)
    if not gap.is_Integer:
        return gamma(top) / gamma(bottom)
    return _falling(top - 1, gap) if gap >= 0 else 1 / _falling(bottom - 1, -gap)
