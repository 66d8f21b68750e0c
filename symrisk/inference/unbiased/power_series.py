"""The unbiased function of one count whose mass is a(x)θˣ/f(θ), as that of a truncated Poisson count is."""

from __future__ import annotations

from sympy import Add, Dummy, Eq, Expr, Mul, Piecewise, S, Sum, Symbol, binomial, exp, factorial, log

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.powers import merge_powers, positive_factors
from symrisk.inference.independence import inverse
from symrisk.inference.separation import separated
from symrisk.inference.unbiased.inversion import NoneFound
from symrisk.model.atoms import substitute
from symrisk.model.data import Observation
from symrisk.probability.context import Context
from symrisk.steps import Expectation, Factors, Label, Step, say

#: Powers of θ above this would each need a case of their own in the answer.
_HIGHEST_SHIFT = 6


def by_power_series(wanted: Expr, context: Context) -> tuple[Expr, tuple[Step, ...]]:
    """Σ h(x)a(x)θˣ = wanted·f(θ) holds for all θ only if the two series have the same coefficients."""
    (count, *others), (parameter, *more) = context.problem.sources, context.problem.unknown
    if others or more or not isinstance(count, Observation):
        raise NoneFound
    x = context.fresh("k j l", wanted, integer=True, nonnegative=True)
    (kind, first, last, mass), *rest = count.family.pieces(x)
    if rest or (kind, last) != ("integers", S.Infinity) or not (first.is_Integer and 0 <= first <= _HIGHEST_SHIFT):
        raise NoneFound
    domain = context.domain.interior.given(x >= first)
    lowest = substitute(mass, {x: first})
    growth = positive_factors(cancelled(substitute(mass, {x: first + 1}) / lowest), domain)
    ratio = Mul(*(base**power for base, power in growth if (base**power).has(parameter)))
    theta = Dummy("theta", positive=True)
    if ratio == 1 or not domain.is_positive(ratio) or (back := inverse(ratio, parameter, theta, domain)) is None:
        raise NoneFound
    weight = cancelled(merge_powers(mass / lowest / ratio ** (x - first), domain))
    if weight.has(parameter) or not domain.is_positive(weight):
        raise NoneFound

    total = context.tidy(wanted * ratio**first / lowest)
    terms = separated(cancelled(substitute(total, {parameter: back})), [theta], [theta], Domain())
    series = [(scale, *_series(term, theta, ratio, domain)) for term, scale in terms.items()]

    def coefficient(power: Expr) -> Expr:
        """Of θ to a power that is a number, or else past every shift."""
        return Add(*(scale * _coefficient(factor, theta, power - shift) for scale, shift, factor in series))

    shifts = [shift for _, shift, _ in series]
    if any(context.tidy(coefficient(S(power))) != 0 for power in range(min(shifts, default=first), first)):
        raise NoneFound
    general = context.tidy(coefficient(x) / weight)
    early = {
        power: context.tidy(coefficient(S(power)) / substitute(weight, {x: S(power)}))
        for power in range(first, max(shifts, default=first) + 1)
    }
    odd = [(value, Eq(x, at)) for at, value in early.items() if cancelled(value - general.subs(x, at)) != 0]
    solution = Piecewise(*odd, (general, True))
    h = Label(f"{context.fresh('h g').name}(#1)", x)
    reason = say(
        "A function of it has the right mean if {} for all values of the parameter. Matching powers gives {}. So",
        Label("#1 = #2", Sum(Factors(h, context.tidy(weight * ratio**x)), (x, first, last)), total),
        Label("#1 = #2", h, solution),
    )
    value = substitute(solution, {x: count})
    return value, (Step(Expectation(value), wanted, reason),)


def _series(term: Expr, theta: Symbol, ratio: Expr, domain: Domain) -> tuple[int, Expr]:
    """``term`` as θᵏ times one factor whose series is known, and converges wherever θ = ``ratio``."""
    shift = term.as_powers_dict().get(theta, S.Zero)
    factor = term / theta**shift
    if not S(shift).is_Integer or abs(shift) > _HIGHEST_SHIFT:
        raise NoneFound
    if factor != 1:
        line = _line(factor, theta)
        if not (line[1] == 0 if isinstance(factor, exp) else _converges(line, ratio, domain)):
            raise NoneFound
    return int(shift), factor


def _line(factor: Expr, theta: Symbol) -> tuple[Expr, Expr]:
    is_known = isinstance(factor, exp | log) or not (factor.is_Mul or factor.as_base_exp()[1].has(theta))
    inner = factor.args[0] if isinstance(factor, exp | log) else factor.as_base_exp()[0]
    if not is_known or (line := linear_parts(inner, theta)) is None:
        raise NoneFound
    return line


def _converges(line: tuple[Expr, Expr], ratio: Expr, domain: Domain) -> bool:
    return domain.is_nonzero(line[1]) and domain.is_positive(line[1] ** 2 - (line[0] * ratio) ** 2)


def _coefficient(factor: Expr, theta: Symbol, power: Expr) -> Expr:
    """Of θ to ``power`` in ``factor``. A power that is no number is taken to be positive."""
    if power.is_Integer and power <= 0:
        return substitute(factor, {theta: S.Zero}) if power == 0 else S.Zero
    if factor == 1:
        return S.Zero
    slope, level = _line(factor, theta)
    if isinstance(factor, exp):
        return slope**power / factorial(power)
    if isinstance(factor, log):
        return -((-slope / level) ** power) / power
    exponent = factor.as_base_exp()[1]
    chosen = -exponent - 1 if exponent.is_Integer and exponent < 0 else power
    return level**exponent * binomial(power - exponent - 1, chosen) * (-slope / level) ** power
