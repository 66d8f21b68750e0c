"""What the supports say, almost surely, of the statistics in an expression."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations
from typing import Any

from sympy import (
    Abs,
    Basic,
    Dummy,
    Expr,
    Indexed,
    Max,
    Min,
    Piecewise,
    Product,
    S,
    Sum,
    Symbol,
    ceiling,
    default_sort_key,
    floor,
    log,
    sign,
    tan,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.data import Observation, OrderStatistic, Sample, SampleMean, SampleVariance, Statistic
from symrisk.model.families import Family
from symrisk.model.families.base import VARIABLE
from symrisk.model.sets import between

_KINKS = (Abs, Max, Min, Piecewise, ceiling, floor, sign, tan)


def data_facts(exprs: tuple[Basic, ...], domain: Domain) -> list[Boolean]:
    parts = sorted({part for expr in exprs for part in _data_parts(expr)}, key=default_sort_key)
    facts = [fact for part in parts for fact in _facts_of(part, domain)]
    return facts + [fact for low, high in permutations(parts, 2) for fact in _order(low, high, domain)]


def is_whole(statistic: Expr) -> bool:
    """Whether it takes only integer values."""
    counts: dict[Basic, Basic] = {}
    for part in _data_parts(statistic):
        if isinstance(part, Sum | Product):
            counts[part] = Dummy(integer=True) if is_whole(part.function) else Dummy()
        elif isinstance(part, Observation | OrderStatistic | SampleMean | Indexed) and _counts(*sources_of(part)):
            counts[part] = Dummy(integer=True) / (part.source.size if isinstance(part, SampleMean) else 1)
    return bool(substitute(statistic, counts).is_integer)


def _counts(source: Any, *others: Any) -> bool:
    pieces = () if others or source.family.is_vector else source.family.pieces(VARIABLE)
    whole = [piece.kind == "integers" or (piece.kind == "point" and piece.lower.is_integer) for piece in pieces]
    return bool(whole) and all(whole)


def _data_parts(expr: Basic) -> Iterator[Expr]:
    if isinstance(expr, Observation | Statistic) or (isinstance(expr, Indexed | Sum | Product) and has_data(expr)):
        yield expr
        yield from expr.atoms(Statistic, Observation)
    else:
        for arg in expr.args:
            yield from _data_parts(arg)


def _within(value: Expr, family: Family) -> Boolean:
    return between(value, *family.ends, family.is_continuous, family.is_continuous)


def _facts_of(part: Any, domain: Domain) -> Iterator[Boolean]:
    if isinstance(part, Sum | Product):
        yield from _facts_of_total(part, domain)
    elif isinstance(part, Indexed):
        if isinstance(part.base, Sample):
            yield _within(part, part.base.family_of(part.indices[0]))
    elif isinstance(part, SampleVariance):
        yield part > 0 if _has_no_ties(part.source, domain) else part >= 0
    elif part.source.is_iid:
        yield _within(part, part.source.family)


def _has_no_ties(sample: Sample, domain: Domain) -> bool:
    return sample.family.is_continuous and domain.is_positive(sample.size - 1)


def _facts_of_total(total: Sum | Product, domain: Domain) -> Iterator[Boolean]:
    if len(total.limits) != 1:
        return
    ((_, first, last),) = total.limits
    count, draws = last - first + 1, sorted(_draws(total.function), key=default_sort_key)
    if not domain.is_positive(count) or not draws:
        return
    names = {draw: Symbol(f"_draw{place}", real=True) for place, draw in enumerate(draws)}
    families = [draw.base.family_of(draw.indices[0]) for draw in draws]
    term = substitute(total.function, names)
    inside = domain.given(*map(_within, names.values(), families))
    levels = {S.Zero, S.One}
    continuous = len(draws) == 1 and families[0].is_continuous and not has_data(term)
    if len(draws) == 1 and not has_data(term):
        (x,) = names.values()
        slope = inside.signs(term.diff(x)) if term.is_polynomial(x) or not term.has(*_KINKS) else {-1, 1}
        # A monotone term lies between its values at the two ends, unless it has a pole between them.
        if not slope >= {-1, 1} and inside.is_nonzero(term.as_numer_denom()[1]):
            for end, side in zip(families[0].ends, (1, -1), strict=True):
                level = term.subs(x, end)
                if (
                    end.is_finite is not False
                    and level.is_finite is not False
                    and not level.has(S.NaN, *total.variables)
                ):
                    gap = (total - _accumulated(total, level, count)) * side * (1 if 1 in slope else -1)
                    if isinstance(total, Sum) or inside.is_nonnegative(term):
                        yield gap > 0 if continuous and 0 not in slope else gap >= 0
                        levels.discard(level)
    for level in sorted(levels) if isinstance(total, Sum) or inside.is_nonnegative(term) else ():
        signs = inside.signs(term - level)
        for side in (1, -1):
            if -side not in signs:
                gap = side * (total - _accumulated(total, level, count))
                # A continuous draw is almost never a root of a polynomial or of an absolute value of one.
                is_strict = 0 not in signs or (continuous and _has_few_zeros(term - level, *names.values()))
                yield gap > 0 if is_strict else gap >= 0


def _has_few_zeros(term: Expr, x: Symbol) -> bool:
    base = term.as_independent(x, as_Add=False)[1].as_base_exp()[0]
    base = base.args[0] if isinstance(base, Abs | log) else base
    return (
        term.as_independent(x, as_Add=False)[0].is_number
        and (poly := base.as_poly(x)) is not None
        and poly.LC().is_number
    )


def _accumulated(total: Sum | Product, level: Expr, count: Expr) -> Expr:
    return count * level if isinstance(total, Sum) else S.Zero if level == 0 else level**count


def _draws(expr: Expr) -> set[Indexed]:
    return {draw for draw in expr.free_symbols if isinstance(draw, Indexed) and isinstance(draw.base, Sample)}


def _order(low: Any, high: Any, domain: Domain) -> Iterator[Boolean]:
    """The facts of the form low ≤ high that hold for any sample."""
    samples = {_averaged_sample(part) for part in (low, high)}
    if len(samples) != 1 or (sample := samples.pop()) is None:
        return
    ranked = isinstance(low, OrderStatistic), isinstance(high, OrderStatistic)
    if all(ranked):
        if domain.is_nonnegative(high.rank - low.rank):
            yield (
                high > low if sample.family.is_continuous and domain.is_positive(high.rank - low.rank) else high >= low
            )
    elif (ranked[0] and low.rank == 1) or (ranked[1] and high.rank == sample.size):
        gap = (
            high - sample.size * low
            if isinstance(high, Sum)
            else sample.size * high - low
            if isinstance(low, Sum)
            else high - low
        )
        is_average = isinstance(high if ranked[0] else low, Sum | SampleMean)
        yield gap > 0 if is_average and _has_no_ties(sample, domain) else gap >= 0


def _averaged_sample(part: Any) -> Sample | None:
    """The sample between whose least and greatest draw ``part`` lies, or for a sum, ``part``/n."""
    if isinstance(part, Sum):
        sample = part.function.base if isinstance(part.function, Indexed) else None
        whole = isinstance(sample, Sample) and part.limits == ((part.function.indices[0], 1, sample.size),)
        return sample if whole else None
    if isinstance(part, Indexed):
        return part.base
    return part.source if isinstance(part, Statistic) and not isinstance(part, SampleVariance) else None
