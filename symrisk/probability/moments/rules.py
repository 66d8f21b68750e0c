"""The mean, variance and covariance of polynomial statistics. Each rule returns ``None`` for any other statistic."""

from __future__ import annotations

from sympy import And, Expr, S

from symrisk.probability.context import Context
from symrisk.probability.moments.draws import DrawMoments
from symrisk.probability.moments.products import ProductMoments, ring_of
from symrisk.probability.moments.totals import NotPolynomial, Totals
from symrisk.steps import Covariance, Expectation, Step, Variance, say


def polynomial_expectation(statistic: Expr, context: Context) -> Step | None:
    totals, draws = Totals(context), DrawMoments(context)
    try:
        expr = totals.polynomial(statistic)
        names = list(totals.by_name)
        ring, lift = ring_of([expr], *names)
        rest = ring.symbols[len(names) :]
        monomials: dict[tuple[int, ...], Expr] = {}
        for powers, number in lift(expr).items():
            key = powers[: len(names)]
            term = ring.domain.to_sympy(number)
            for symbol, power in zip(rest, powers[len(names) :], strict=True):
                term *= symbol**power
            monomials[key] = monomials.get(key, S.Zero) + term
        engine = ProductMoments(list(totals.names), list(monomials), list(monomials.values()), draws, context)
    except NotPolynomial:
        return None
    if draws.unbounded:
        return None
    total = sum((engine.lift(c) * engine.moment(powers) for powers, c in monomials.items()), engine.ring.zero)
    cited = tuple(step for step in draws.cited.values() if isinstance(step, Step))
    value = context.tidy(total.as_expr())
    return Step(
        Expectation(statistic), value, say("By linearity of expectation,"), uses=cited, requires=And(*engine.requires)
    )


def polynomial_variance(statistic: Expr, context: Context) -> Step | None:
    step = polynomial_covariance(statistic, statistic, context)
    return step and step.but(subject=Variance(statistic), otherwise=S.Infinity)


def polynomial_covariance(first: Expr, second: Expr, context: Context) -> Step | None:
    both, one, other = (polynomial_expectation(expr, context) for expr in (first * second, first, second))
    if both is None or one is None or other is None:
        return None
    return Step(
        Covariance(first, second),
        context.tidy(both.value - one.value * other.value),
        say("Hence"),
        uses=(one, other, both),
    )
