"""The density of a sum, product or ratio of two independent variables, where its distribution function is not found."""

from __future__ import annotations

from sympy import Abs, Expr, Mul, S, Symbol

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.outcome import diverges
from symrisk.algebra.segments import Segment
from symrisk.model.atoms import substitute
from symrisk.model.families import Family
from symrisk.probability.context import Context
from symrisk.probability.sampling.images import parts_of, with_density
from symrisk.probability.sampling.reduction import reduced
from symrisk.probability.sampling.variables import variable_for, with_leaves
from symrisk.probability.single import expect_under
from symrisk.steps import Step, say


def by_conditioning(statistic: Expr, context: Context) -> Step | None:
    """Given B, a statistic a(B)·A + b(B) has the density f((t − b)/a)/|a|. Its mean over B is the density sought."""
    rewriting = reduced(statistic, context)
    laws, inner = rewriting.variables, context.given(rewriting.requires)
    if laws is None or len(laws) != 2 or not all(law.is_continuous for law in laws.values()):
        return None
    for moving, held in (tuple(laws), tuple(laws)[::-1]):
        x = variable_for(laws[held], context, rewriting.expr)
        y = variable_for(laws[moving], context, rewriting.expr, x)
        line = linear_parts(with_leaves(rewriting.expr, {held: x, moving: y}), y)
        if line is None or not _vanishes_at_most_at_zero(line[0], x, inner):
            continue
        t = context.fresh("t y u", statistic, rewriting.expr, x, positive=True)
        given = laws[moving].density((t - line[1]) / line[0]) / Abs(line[0])
        signs = inner.knowing_data(statistic).domain.signs(statistic)
        sides: dict[int, Step] = {
            side: expect_under(laws[held], substitute(given, {t: side * t}), x, inner, held, last_resort=False)
            for side in (-1, 1)
            if side in signs
        }
        if (law := _joined(sides, t, inner)) is not None:
            places = say("{} and at {}", -t, t) if len(sides) == 2 else say("{}", next(iter(sides)) * t)
            lead = say("Given {}, this is a change of location and scale in {}. For ", held, moving)
            lead += say("positive {}, the density at ", t) + places + say(" is the mean of that conditional density.")
            uses = (*rewriting.steps, Step(None, S.true, lead), *dict.fromkeys(sides.values()))
            return Step(statistic, law, say("So"), uses=uses, relation="~", requires=rewriting.requires)
    return None


def _vanishes_at_most_at_zero(slope: Expr, x: Symbol, context: Context) -> bool:
    bases = (factor.as_base_exp()[0] for factor in Mul.make_args(slope))
    return all(base == x or context.domain.is_nonzero(base) for base in bases)


def _joined(sides: dict[int, Step], t: Symbol, context: Context) -> Family | None:
    """The law whose density at side·t is the value of each step."""
    if any(diverges(step.value) for step in sides.values()):
        return None
    y, parts = Symbol(t.name, real=True), []
    for side, step in sides.items():
        if (found := parts_of(step, t, S.Zero, context)) is None:
            return None
        parts += [
            Segment(lower, upper, substitute(value, {t: y}))
            if side == 1
            else Segment(-upper, -lower, substitute(value, {t: -y}))
            for lower, upper, value in found[::side]
            if value != 0
        ]
    if len(parts) == 2 and parts[0].upper == parts[1].lower == 0 and sides[-1].value == sides[1].value:
        parts = [Segment(parts[0].lower, parts[1].upper, substitute(parts[1].value, {y: Abs(y)}))]
    return with_density(parts, y, context) if parts else None
