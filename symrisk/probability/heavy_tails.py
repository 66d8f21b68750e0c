"""Order statistics of the Cauchy law, whose inner ranks have moments that one draw lacks."""

from __future__ import annotations

from sympy import Add, Dummy, Expr, Integral, Poly, S, cot, factorial, pi, zeta

from symrisk.model.atoms import substitute
from symrisk.model.data import OrderStatistic
from symrisk.model.families import Cauchy
from symrisk.probability.context import Context
from symrisk.probability.sampling.variables import leaves, with_leaves
from symrisk.steps import Expectation, Factors, Step, say

#: The density of an order statistic of more draws than this is not multiplied out.
_LARGEST_SAMPLE = 25


def of_cauchy_order_statistic(statistic: Expr, context: Context) -> Step | None:
    """The mean of a polynomial in X₍ₖ₎. It is finite if its degree is below the rank, counted from either end."""
    (leaf, *others), z = leaves(statistic), Dummy(real=True)
    if others or not isinstance(leaf, OrderStatistic) or not isinstance(law := leaf.source.family, Cauchy):
        return None
    n, k, g = leaf.source.size, leaf.rank, with_leaves(statistic, {leaf: law.loc + law.scale * z})
    if not (leaf.source.is_iid and n.is_Integer and k.is_Integer and n <= _LARGEST_SAMPLE and g.is_polynomial(z)):
        return None
    polynomial = Poly(g, z)
    if polynomial.degree() >= min(k, n + 1 - k):
        return None
    u = context.fresh("u v t", statistic)
    ways, shape = factorial(n) / (factorial(k - 1) * factorial(n - k)), u ** (k - 1) * (1 - u) ** (n - k)
    moments = (c * (-1) ** r * _against_cotangent(Poly(ways * shape, u), r) for (r,), c in polynomial.terms())
    reason = say(
        "The draws are {} for uniform {}, whose order statistics have beta laws. Integrating by parts, with the "
        "Fourier series of the cotangent,",
        law.loc - law.scale * cot(pi * u),
        u,
    )
    written = Factors(ways, Integral(Factors(substitute(g, {z: -cot(pi * u)}), shape), (u, 0, 1)))
    return Step(Expectation(statistic), context.tidy(Add(*moments)), reason, (written,))


def _against_cotangent(weight: Poly, power: int) -> Expr:
    """The integral of weight(u)·cot(πu)^power over (0, 1), for a weight with zeros of that order at both ends."""
    if power == 0:
        return weight.integrate().eval(1)
    if power > 1:  # cotʳ + cotʳ⁻² is a multiple of the derivative of cotʳ⁻¹
        by_parts = _against_cotangent(weight.diff(), power - 1) / (pi * (power - 1))
        return (by_parts - _against_cotangent(weight, power - 2)).expand()
    total = S.Zero
    for order in range(2, weight.degree() + 1, 2):  # cot πu = 2 Σ sin 2πju
        weight = weight.diff().diff()
        total += (
            2 * (-1) ** (order // 2) * (weight.eval(0) - weight.eval(1)) * zeta(order + 1) / (2 * pi) ** (order + 1)
        )
    return total
