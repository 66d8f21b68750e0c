"""Writes a function of one variable as a shifted and scaled member of a family that is closed under sums."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Add, Expr, S, Symbol, binomial, factorial

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.segments import Segment
from symrisk.model import families as f
from symrisk.model.families import Family
from symrisk.model.families.lattice import Lattice
from symrisk.probability.context import Context
from symrisk.probability.facts.closure import additive, affine_image
from symrisk.probability.recognition import recognise
from symrisk.probability.sampling.images import image, named, table, tidy_family, with_density
from symrisk.probability.single_density import pieces_of

#: Laws that are not closed under sums are convolved this many times at most.
_MOST_CONVOLUTIONS = 12


class Summand(NamedTuple):
    """The function is ``offset + factor·B``, where B has the law ``law``."""

    offset: Expr
    factor: Expr
    law: Family

    def standardised(self, value: Expr, context: Context) -> Expr:
        """B, for a ``value`` of the function."""
        return (value - self.offset) * context.tidy(1 / self.factor)

    def with_factor(self, factor: Expr, context: Context) -> Summand | None:
        """The same function with another factor, if the law can take up the difference."""
        if (ratio := context.tidy(self.factor / factor)) == 1:
            return self._replace(factor=factor)
        law = affine_image(self.law, ratio, S.Zero, context.domain)
        return law and Summand(self.offset, factor, tidy_family(law, context))


def summand(law: Family, h: Expr, x: Symbol, context: Context) -> Summand | None:
    if line := linear_parts(h, x):
        inner = _placed(named(law, context), x, context)
        return Summand(line[1] + line[0] * inner.offset, line[0] * inner.factor, inner.law)
    constant, varying = h.as_independent(x, as_Add=False)
    if (found := image(law, varying, x, context)) is None:
        return None
    inner = _placed(found, x, context)
    return Summand(constant * inner.offset, constant * inner.factor, inner.law)


def _placed(law: Family, x: Symbol, context: Context) -> Summand:
    if isinstance(law, f.Exponential) and law.loc != 0:
        return Summand(law.loc, S.One, law.func(S.Zero, *law.args[1:]))
    if isinstance(law, Lattice):
        return Summand(law.offset, law.step, law.counts)
    if isinstance(law, f.AnyDistribution) or additive(law):
        return Summand(S.Zero, S.One, law)
    pieces = pieces_of(law, x)
    if [piece.kind for piece in pieces] == ["point", "point"]:
        low, high = pieces
        return Summand(low.lower, high.lower - low.lower, f.Bernoulli(high.weight))
    is_written = isinstance(law, f.Continuous | f.Discrete) and len(pieces) == 1
    if is_written and (placed := recognise(pieces[0], x, context)) and additive(placed.family):
        return Summand(placed.shift, placed.scale, placed.family)
    return Summand(S.Zero, S.One, law)


def convolved(law: Family, count: Expr, context: Context) -> Family | None:
    """The law of a sum of a few independent draws from a finite table or a uniform law."""
    if not count.is_Integer or count > _MOST_CONVOLUTIONS or isinstance(law, f.AnyDistribution):
        return None
    y = context.fresh("y t u", law)
    if isinstance(law, f.Uniform):
        return with_density([_irwin_hall(law, int(count), place, y, context) for place in range(count)], y, context)
    pieces = pieces_of(law, y)
    if any(piece.kind != "point" for piece in pieces):
        return None
    masses = {S.Zero: S.One}
    for _ in range(count):
        earlier, masses = masses, {}
        for total, mass in earlier.items():
            check_deadline()
            for piece in pieces:
                masses[total + piece.lower] = masses.get(total + piece.lower, S.Zero) + mass * piece.weight
    return table(masses, context)


def _irwin_hall(law: f.Uniform, count: int, place: int, y: Symbol, context: Context) -> Segment:
    width, start = law.b - law.a, count * law.a
    powers = ((-1) ** k * binomial(count, k) * (y - start - k * width) ** (count - 1) for k in range(place + 1))
    density = context.tidy(Add(*powers) / (factorial(count - 1) * width**count))
    return Segment(start + place * width, start + (place + 1) * width, density)
