"""Writes a statistic as a function of the sample size and of parts whose large-sample behaviour is known."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from sympy import (
    Abs,
    Add,
    Dummy,
    Expr,
    Heaviside,
    Indexed,
    Piecewise,
    Product,
    S,
    Sum,
    Symbol,
    ceiling,
    exp,
    floor,
    log,
    sign,
    sqrt,
)
from sympy.core.relational import Relational

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.limits import limit
from symrisk.errors import ModelError, NoClosedForm
from symrisk.inference.joint import Draw
from symrisk.inference.separation import depends, separated
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.data import Median, Observation, OrderStatistic, Sample, SampleMean, SampleVariance, Statistic
from symrisk.model.families import Bernoulli, Binomial
from symrisk.model.sets import indicator
from symrisk.probability.context import Context
from symrisk.probability.expectation import expectation
from symrisk.probability.quantiles import quantile
from symrisk.probability.single import expect_under, variance_under
from symrisk.steps import Step, say


@dataclass(frozen=True, eq=False)
class Part:
    """A statistic that tends in probability to ``limit.value``."""

    shown: Expr
    draw: Draw
    limit: Step
    #: If there is one, the function of a draw whose centred mean is, to first order, the part less its limit.
    influence: Expr | None
    #: For a quantile its level, and the density there.
    level: Expr | None = None
    density: Expr | None = None
    #: For an extreme: 1 at the top of the sample and −1 at the bottom, and its place counted from there.
    side: int = 0
    place: Expr = S.One


class Parts:
    """``formula(T)`` is T in the size and in the names of ``found``. Single draws stay as they are."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.found: dict[Symbol, Part] = {}
        self._names: dict[Expr, Symbol] = {}
        self._draws: dict[Sample, Draw] = {}
        self._sizes = size_symbols(*context.problem.sources)
        self.x = context.fresh("x y u")

    @property
    def limits(self) -> dict[Symbol, Expr]:
        return {name: part.limit.value for name, part in self.found.items()}

    @property
    def shown(self) -> dict[Symbol, Expr]:
        return {name: part.shown for name, part in self.found.items()}

    def formula(self, statistic: Expr) -> Expr:
        if not has_data(statistic):
            return statistic
        if isinstance(statistic, Indexed | Observation):
            return self._single(statistic)
        if isinstance(statistic, Statistic):
            return self._named_statistic(statistic, self._draw(statistic.source))
        if isinstance(statistic, Sum | Product):
            return self._accumulated(statistic)
        return statistic.func(*map(self.formula, statistic.args))

    def expect(self, function: Expr, draw: Draw) -> Step:
        """The mean of a function of ``x``."""
        return expect_under(draw.family, function, self.x, self._context, draw.shown)

    def spread(self, function: Expr, draw: Draw) -> Step:
        return variance_under(draw.family, function, self.x, self._context, draw.shown)

    def _single(self, draw: Any) -> Expr:
        """A draw stays as it is, but a binomial count of ever more trials is their sum."""
        source = draw.base if isinstance(draw, Indexed) else draw
        family = source.family
        if not depends(family, self._sizes) and (source.is_iid or not depends(draw.indices[0], self._sizes)):
            return draw
        if source is not draw or not isinstance(family, Binomial) or depends(family.p, self._sizes):
            raise NoClosedForm(f"The law of {draw} changes as the sample grows, which the limit theorems here exclude.")
        trials = self._draw(Sample(source.name, Bernoulli(family.p), family.m))
        share = draw / family.m
        return family.m * self._name(share, lambda: self._average(share, trials, self.expect(self.x, trials), self.x))

    def _draw(self, sample: Sample) -> Draw:
        if not sample.is_iid or depends(sample.family, self._sizes) or not sample.size.free_symbols:
            raise NoClosedForm(f"The limit theorems here need ever more draws of {sample} from one fixed law.")
        return self._draws.setdefault(sample, Draw(sample, self._context))

    def _name(self, shown: Expr, make: Any) -> Symbol:
        if shown not in self._names:
            part, self._names[shown] = make(), Dummy("part", real=True)
            self.found[self._names[shown]] = part
        return self._names[shown]

    def _mean(self, term: Expr, draw: Draw) -> Expr:
        if term == 1:
            return S.One
        shown = (
            draw.source.mean() if term == self.x else draw.total(substitute(term, {self.x: draw.x})) / draw.source.size
        )
        return self._name(shown, lambda: self._average(shown, draw, self.expect(term, draw), term))

    def _average(self, shown: Expr, draw: Draw, moment: Step, influence: Expr | None) -> Part:
        reason = say("By the law of large numbers,")
        tends = Step(shown, moment.value, reason, (moment.subject,), (moment,), relation=("->p", "="))
        return Part(shown, draw, tends, influence)

    def _named_statistic(self, statistic: Any, draw: Draw) -> Expr:
        size = draw.source.size
        if isinstance(statistic, SampleMean):
            return self._mean(self.x, draw)
        if isinstance(statistic, SampleVariance):
            square = (self.x - self.expect(self.x, draw).value) ** 2
            return self._name(statistic, lambda: self._average(statistic, draw, self.spread(self.x, draw), square))
        if isinstance(statistic, Median):
            return self._name(statistic, lambda: self._quantile(statistic, draw, S.Half))
        assert isinstance(statistic, OrderStatistic)
        n = size_symbol(draw.source)
        for side, place in ((-1, statistic.rank), (1, size + 1 - statistic.rank)):
            if not place.has(n):
                return self._name(statistic, lambda: self._extreme(statistic, draw, side, place))  # noqa: B023
        domain = self._context.domain.interior
        level = limit(statistic.rank / size, n, S.Infinity, domain)
        if level is None or limit(sqrt(size) * (statistic.rank / size - level), n, S.Infinity, domain) != 0:
            raise NoClosedForm(f"The rank of {statistic} does not settle at a fixed fraction of the sample.")
        return self._name(statistic, lambda: self._quantile(statistic, draw, level))

    def _quantile(self, shown: Expr, draw: Draw, level: Expr) -> Part:
        needs = self._context.tidy_condition((level > 0) & (level < 1))
        if not draw.family.is_continuous or needs is S.false:
            raise NoClosedForm(f"{shown} is handled as a quantile only for a law with a density, away from its ends.")
        context = self._context.given(needs)
        value = quantile(draw.family, level, context)
        density = context.tidy(context.domain.refine(substitute(draw.formula, {draw.x: value})))
        if not (
            len(draw.branches) == 1 and draw.domain.is_positive(draw.formula)
        ) and not context.domain.interior.is_positive(density):
            raise NoClosedForm(f"The density was not shown to be positive at {value}, where {shown} should settle.")
        reason = say("A sample quantile tends to the quantile of the law, where the density is positive:")
        tends = Step(shown, value, reason, relation="->p", requires=needs)
        if not _is_continuous_at(value, draw, context.domain.interior):
            return Part(shown, draw, tends, None, level)
        return Part(shown, draw, tends, -indicator(self.x <= value) / density, level, density)

    def _extreme(self, shown: Expr, draw: Draw, side: int, place: Expr) -> Part:
        inside = self._context.domain.interior
        is_table = all(piece.kind == "point" for piece in draw.pieces)
        weights = [piece.weight for piece in draw.pieces] if is_table else [draw.formula]
        if not all(map(draw.domain.is_positive, weights)):
            raise NoClosedForm(f"The law was not shown to reach the end of its support, where {shown} should settle.")
        end = inside.refine(draw.family.ends[side > 0])
        reason = say("Every neighbourhood of an end of the support has positive probability, so")
        return Part(shown, draw, Step(shown, end, reason, relation="->p"), None, side=side, place=place)

    def _accumulated(self, total: Sum | Product) -> Expr:
        (index, first, last), *more = total.limits
        draws = [one for one in total.function.atoms(Indexed) if one.has(index) and one in total.function.free_symbols]
        if not more and (last - first).is_Integer and not first.free_symbols:
            return self.formula(total.doit(deep=False))
        own = {one for one in draws if isinstance(one.base, Sample) and one.indices == (index,)}
        inner = substitute(
            total.function, {one: one for one in total.function.atoms(Sum, Product)} | dict.fromkeys(own, self.x)
        )
        if more or len(own) != 1 or index in inner.free_symbols or (first, last) != (1, next(iter(own)).base.size):
            return self._stationary(total, draws)
        draw = self._draw(own.pop().base)
        term = self.formula(inner)
        if isinstance(total, Sum):
            return draw.source.size * self._mean_of(term, draw)
        if not draw.domain.is_positive(substitute(term, {self.x: draw.x})):
            raise NoClosedForm(f"The factors of {total} were not shown to be positive.")
        return exp(draw.source.size * self._mean_of(log(term), draw))

    def _stationary(self, total: Sum | Product, draws: list[Indexed]) -> Expr:
        """A sum over pairs, blocks or part of a sample. Its terms have one law, and distant ones are independent."""
        (index, first, last), *more = total.limits
        count = last - first + 1
        strides = {draw.indices[0].diff(index) for draw in draws}
        rest = substitute(total.function, dict.fromkeys(draws, self.x))
        offsets = (draw.indices[0].xreplace({index: S.Zero}) for draw in draws)
        is_regular = len(strides) == 1 and all(one.is_Integer for one in (*strides, *offsets))
        is_plain = (
            all(isinstance(draw.base, Sample) for draw in draws)
            and not has_data(rest)
            and not depends(rest, {index, *self._sizes})
        )
        grows = any(limit(count, size, S.Infinity, self._context.domain) is S.Infinity for size in self._sizes)
        if more or isinstance(total, Product) or not (is_regular and is_plain and grows):
            raise NoClosedForm(
                f"{total} is not a sum of like terms in a few draws each, as the limit theorems here need."
            )
        typical = substitute(total.function, {index: first if first.is_Integer else S.One})
        draw, *_ = (self._draw(one.base) for one in sorted(draws, key=str))
        return count * self._name(
            total / count, lambda: self._average(total / count, draw, expectation(typical, self._context), None)
        )

    def _mean_of(self, term: Expr, draw: Draw) -> Expr:
        """The mean over the draws of a term that may hold other parts and the size."""
        moving = {*self.found, size_symbol(draw.source)}
        if has_data(term):
            raise NoClosedForm("A sum that holds a single draw in every term is outside the limit theorems here.")
        signs = [name > 0 for name, value in self.limits.items() if term.has(name) and draw.domain.is_positive(value)]
        domain = draw.domain.given(*signs)
        means = []
        for part, weight in separated(substitute(term, {self.x: draw.x}), {draw.x}, moving, domain).items():
            part = substitute(part, {draw.x: self.x})
            means.append(weight * (self._deviation(part, draw) if depends(part, moving) else self._mean(part, draw)))
        return Add(*means)

    def _deviation(self, term: Expr, draw: Draw) -> Expr:
        """The mean of |x − u|, where u is itself a part. Moving u changes it at the rate 2F(u) − 1."""
        line = linear_parts(term.args[0], self.x) if isinstance(term, Abs) else None
        centre = self.found.get(-line[1] / line[0]) if line else None
        if centre is None or centre.influence is None or centre.draw is not draw or not draw.family.is_continuous:
            raise NoClosedForm(f"The terms of a sum over {draw.source} depend on the other draws in too tangled a way.")
        settled = Abs(self.x - centre.limit.value)
        rate = (
            0
            if centre.level == S.Half
            else self.expect(Piecewise((1, self.x <= centre.limit.value), (-1, True)), draw).value
        )
        shown = draw.total(Abs(draw.x - centre.shown)) / draw.source.size
        moment = self.expect(settled, draw)
        part = self._average(
            shown, draw, moment.but(uses=(centre.limit, *moment.uses)), settled + rate * centre.influence
        )
        return abs(line[0]) * self._name(shown, lambda: part)  # type: ignore[index]


def _is_continuous_at(point: Expr, draw: Draw, domain: Domain) -> bool:
    """Whether the density is shown not to jump there."""
    hinges = [one.lhs - one.rhs for one in draw.formula.atoms(Relational)]
    hinges += [one.args[0] for one in draw.formula.atoms(sign, Heaviside)]
    for hinge in sorted(hinges, key=str):
        if not hinge.has(draw.x) or domain.is_nonzero(substitute(hinge, {draw.x: point})):
            continue
        if (line := linear_parts(hinge, draw.x)) is None:
            return False
        below, above = (limit(draw.formula, draw.x, -line[1] / line[0], domain, side) for side in ("-", "+"))
        if below is None or above is None or not domain.is_zero(cancelled(above - below)):
            return False
    return not draw.formula.has(floor, ceiling)


def size_symbol(*statistics: Expr) -> Symbol:
    """The one symbol that the sizes of the samples grow with."""
    sizes = size_symbols(*statistics)
    if len(sizes) > 1:
        raise NoClosedForm(
            f"The limit depends on how {sizes[0]} and {sizes[1]} grow together. Write one size in terms of the other."
        )
    return sizes[0]


def size_symbols(*statistics: Expr) -> list[Symbol]:
    sources = sources_of(*statistics)
    sizes = {symbol for source in sources for symbol in source.size.free_symbols}
    sizes = sizes or {symbol for source in sources for size in source.family.sizes for symbol in size.free_symbols}
    if not sizes:
        raise ModelError(
            'A limit needs a sample whose size is a symbol, as in Sample("X", family, n). Here no size can grow.'
        )
    return sorted(sizes, key=str)


class Line(NamedTuple):
    """``slope``·``total`` + ``offset``."""

    slope: Expr
    total: Sum
    offset: Expr


def line_in_one_sum(statistic: Expr) -> Line | None:
    """The statistic as a linear function of one sum, if the data enter in no other way."""
    statistic = substitute(statistic, {mean: mean.definition() for mean in statistic.atoms(SampleMean)})
    if len(totals := statistic.atoms(Sum)) != 1:
        return None
    total, name = totals.pop(), Dummy("total", real=True)
    formula = substitute(statistic, {total: name})
    line = None if has_data(formula) else linear_parts(formula, name)
    return None if line is None else Line(line[0], total, line[1])
