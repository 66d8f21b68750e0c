"""The mean and variance of a statistic that is linear in sums over the draws."""

from __future__ import annotations

from sympy import Add, Expr, Mul, S, Sum

from symrisk.algebra.outcome import diverges
from symrisk.model.atoms import substitute
from symrisk.probability.moments.polynomials import Expansion
from symrisk.probability.moments.totals import POSITION, Total, sum_over
from symrisk.steps import Expectation, Factors, Held, Step, Terms, Variance, say

#: With more totals than this, the line that holds their notation is left out.
_MOST_WRITTEN_OUT = 2


def linearity(expansion: Expansion, means: list[Expr]) -> tuple[Expr, ...]:
    """The statistic with each total replaced by the sum of its terms' expectations, and then by its value."""
    (unexpanded,) = expansion.unexpanded
    index, values = expansion.draws.index, [expansion.tidy(mean) for mean in means]
    notation = []
    for total in expansion.totals:
        each = Expectation(expansion.draws.written(total.term))
        notation.append(
            each.xreplace({index: total.first}) if total.is_single else Sum(each, (index, total.first, total.last))
        )
    forms = [notation] if len(notation) <= _MOST_WRITTEN_OUT else []
    held = [value if value == 0 else Held(value) for value in values]
    return tuple(substitute(unexpanded, dict(zip(expansion.names, form, strict=True))) for form in (*forms, held))


def variance_of_independent_terms(expansion: Expansion) -> Step | None:
    """Variances add over independent draws."""
    (statistic,), (polynomial,), draws = expansion.statistics, expansion.polynomials, expansion.draws
    groups: dict[tuple[frozenset[Expr], Expr, Expr], list[tuple[Expr, Total]]] = {}
    for place, total in enumerate(expansion.totals):
        if expansion.unit(place) in polynomial:
            groups.setdefault((total.draws, total.first, total.last), []).append(
                (polynomial[expansion.unit(place)], total)
            )
    if not groups or any(len(key[0]) > 1 for key in groups) or not _are_disjoint(list(groups), expansion):
        return None
    cited, notation, values = [], [], []
    for (_, first, last), members in groups.items():
        scale, term = (members[0][0], members[0][1].term) if len(members) == 1 else _merged(members, expansion)
        weight, random = term.as_independent(*members[0][1].draws, as_Add=False)
        step = draws.variance(random)
        if draws.singles_out_draws(step.all_finite_if):
            return None
        if diverges(step.value):
            return Step(
                Variance(statistic), S.Infinity, say("The terms are independent, so their variances add:"), uses=(step,)
            )
        each, square = Mul(draws.written(weight) ** 2, step.subject), expansion.tidy(scale**2)
        summed = expansion.tidy(
            sum_over(weight**2 * draws.at(step.value, POSITION), POSITION, first, last, expansion.context)
        )
        cited.append(step)
        notation.append(
            Factors(
                square, each.xreplace({draws.index: first}) if first == last else Sum(each, (draws.index, first, last))
            )
        )
        values.append(Factors(square, summed))
    otherwise = {step.otherwise for step in cited if step.all_finite_if is not S.true}
    alone = len(groups) == 1 and first == last
    return Step(
        Variance(statistic),
        expansion.tidy(Add(*(Mul(*factors.args) for factors in values)), *(step.conditions for step in cited)),
        say(
            "A constant factor comes out of a variance as its square:"
            if alone
            else "The draws are independent, so their variances add:"
        ),
        through=(Terms(*notation), *([Terms(*values)] if len(values) > 1 else [])),
        uses=tuple(cited),
        otherwise=otherwise.pop() if len(otherwise) == 1 else None,
    )


def _merged(members: list[tuple[Expr, Total]], expansion: Expansion) -> tuple[Expr, Expr]:
    """Several sums over the same draws, as a constant times one sum."""
    (draw,) = members[0][1].draws
    scale = members[0][0]
    by_function: dict[Expr, Expr] = {}
    for coefficient, total in members:
        weight, random = total.term.as_independent(draw, as_Add=False)
        by_function[random] = by_function.get(random, S.Zero) + expansion.context.tidy(coefficient / scale) * weight
    return scale, Add(*(weight * random for random, weight in by_function.items()))


def _are_disjoint(keys: list[tuple[frozenset[Expr], Expr, Expr]], expansion: Expansion) -> bool:
    domain = expansion.context.domain
    return all(
        draws != others or domain.is_positive(first - end) or domain.is_positive(start - last)
        for place, (draws, first, last) in enumerate(keys)
        for others, start, end in keys[:place]
    )
