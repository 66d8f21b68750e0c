"""Plain symbols for sums over the data, and the way back to named statistics."""

from __future__ import annotations

from collections.abc import Collection

from sympy import (
    Add,
    Basic,
    Dummy,
    Expr,
    Ge,
    Indexed,
    Le,
    Mul,
    Pow,
    S,
    Sum,
    Symbol,
    default_sort_key,
    expand_mul,
    factor_terms,
    log,
    logcombine,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.algebra.lengths import length
from symrisk.inference.joint import Draw
from symrisk.inference.separation import depends, separated
from symrisk.model.atoms import Datum, has_data, substitute
from symrisk.model.data import Sample, SampleMean, SampleVariance, index_for
from symrisk.probability.context import Context


class Summaries:
    """Names sums over the draws. A sum of terms of one sign is taken not to vanish, as it does only at an edge."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._names: dict[Expr, Symbol] = {}
        self._counts: dict[Draw, dict[Boolean, Symbol]] = {}
        self._plain: dict[Expr, Expr] = {}
        self._aliases: dict[Symbol, Expr] = {}
        self._labels: dict[Symbol, Expr] = {}
        #: The bounds that the supports put on the named sums.
        self.facts: list[Boolean] = []

    def total(self, term: Expr, draw: Draw, case: Boolean, parameters: Collection[Symbol]) -> Expr | None:
        """The sum of ``term`` over the draws in ``case``; ``None`` if a parameter cannot be taken out of it."""
        constant, varying = outside_the_sum(term, draw)
        if not draw.is_sample and case is S.true and (depends(varying, parameters) or not varying.is_Pow):
            return draw.of_data(term)
        if not depends(varying, parameters) and (whole := self._signed(varying, draw, case)) is not None:
            return constant * whole
        is_whole = varying.is_Mul and not depends(varying, parameters)
        parts = {varying: S.One} if is_whole else separated(varying, draw.varying, parameters, draw.domain)
        if any(depends(part, parameters) for part in parts):
            return None
        sums = (self._signed(part, draw, case) or self._named(part, draw, case, real=True) for part in parts)
        return constant * Add(*(coefficient * total for coefficient, total in zip(parts.values(), sums, strict=True)))

    def alias(self, value: Expr, label: Expr) -> Expr:
        """One symbol for an estimate that holds a sum. Later formulas on the page write ``label`` for it."""
        if not (statistic := self.statistic(value)).has(Sum):
            return value
        name = Dummy("estimate", **{"positive" if self._context.domain.is_positive(value) else "real": True})
        self._aliases[name] = as_summand(statistic, index_for(*self._context.problem.symbols))
        self._labels[name] = label
        return name

    def restored(self, expr: Basic) -> Basic:
        """``expr`` in the data."""
        return substitute(self.in_sums(expr), self._aliases)

    def shown(self, expr: Basic) -> Basic:
        """``expr`` in the sums and the labels of earlier estimates."""
        return substitute(self.in_sums(expr), self._labels)

    def in_sums(self, expr: Basic) -> Basic:
        return substitute(expr, {name: total for total, name in self._names.items()})

    def statistic(self, expr: Expr) -> Expr:
        """``expr`` in the data, in its shortest form."""
        for draw, counts in self._counts.items():
            if len(counts) == len(draw.branches):  # the counts add up to the size
                names = list(counts.values())
                forms = [substitute(expr, {one: draw.source.size - Add(*names) + one}) for one in reversed(names)]
                expr = min(map(self._context.tidy, [*forms, expr]), key=length)
        plain = in_statistics(self.in_sums(expr), self._context)
        return substitute(plain, self._aliases)

    def _signed(self, term: Expr, draw: Draw, case: Boolean) -> Expr | None:
        if not depends(term, draw.varying):
            if case is S.true:
                return term * draw.source.size
            count = self._counts.setdefault(draw, {})[case] = self._named(S.One, draw, case, positive=True)
            return term * count
        domain = self._between_extremes(draw, term).given(case)
        for side in (1, -1):
            form = side * term
            if form.is_Add and all(part.has(log) for part in form.args):
                form = logcombine(form, force=True)
            if domain.is_nonnegative(form):
                return side * self._named(form, draw, case, positive=True)
        return None

    def _named(self, term: Expr, draw: Draw, case: Boolean, **sign: bool) -> Expr:
        """A name for the sum. Sums such as ΣX and Σ(1 − X), which fix each other, share one."""
        shift, varying = as_summand(self.in_sums(term), draw.index).as_independent(*draw.varying, as_Add=True)
        if case is not S.true or varying.is_Add:
            shift, varying = S.Zero, shift + varying
        scale, core = varying.as_independent(*draw.varying, as_Add=False)
        is_centred = core.has(Sum) and not core.has(draw.x)  # Σ(xᵢ − x̄)² reads better than its expansion
        plain = Sum(core, (draw.index, 1, draw.source.size)) if is_centred else draw.total(core, case)
        total = scale * plain + shift * draw.source.size
        if total in self._names:
            return self._names[total]
        is_fixed = not has_data(shift) and not (shift + scale).has(Sum, Dummy)
        if is_fixed and plain in self._plain:
            value = scale * self._plain[plain] + shift * draw.source.size
            self.facts += [value > 0] * ("positive" in sign)
            return value
        name = self._names[total] = Dummy("total", **sign)
        if is_fixed:
            self._plain[plain] = (name - shift * draw.source.size) / scale
            if core == draw.x and case is S.true:
                self._bound(self._plain[plain], draw)
        return name

    def _bound(self, total: Expr, draw: Draw) -> None:
        for end, side in zip(draw.family.ends, (1, -1), strict=True):
            if not end.is_infinite and not depends(end, {draw.index, *self._context.problem.unknown}):
                self.facts.append(side * (total - draw.source.size * end) > 0)

    def _between_extremes(self, draw: Draw, term: Expr) -> Domain:
        """The facts about a draw, with those that tie it to the smallest and largest draw if ``term`` has them."""
        ties = {draw.source.min(): Ge, draw.source.max(): Le} if draw.is_sample else {}
        used = [extreme for extreme in ties if term.has(extreme)]
        known = self._context.knowing_data(*used).domain.facts
        return draw.domain.given(*known, *(ties[extreme](draw.x, extreme) for extreme in used)) if used else draw.domain


def outside_the_sum(term: Expr, draw: Draw) -> tuple[Expr, Expr]:
    """The factor of ``term`` that is the same for every draw, and the rest."""
    constant, varying = (factor_terms(term, fraction=False) if term.is_Add else term).as_independent(
        *draw.varying, as_Add=False
    )
    factors = []
    for base, power in (factor.as_base_exp() for factor in Mul.make_args(varying)):
        if base.is_Add and power.is_Integer and base.as_independent(*draw.varying)[1].could_extract_minus_sign():
            base, constant = -base, constant * (-1) ** power
        factors.append(base**power)
    return constant, Mul(*factors)


def as_summand(term: Expr, index: Symbol) -> Expr:
    """``term`` ready to be summed over ``index``: a sum inside it is a mean, or runs over another index."""
    term = with_means(term)
    while inner := sorted((one for one in term.atoms(Sum) if index in one.variables), key=default_sort_key):
        total, other = inner[0], index_for(inner[0], index)
        term = substitute(term, {total: substitute(total, {index: other})})
    return term


def with_means(expr: Expr) -> Expr:
    """``expr`` with ΣXᵢ as nX̄, and Σ(Xᵢ − X̄)² as n times the variance with divisor n."""
    named = {}
    for total in expr.atoms(Sum):
        index, first, last = total.limits[0]
        for sample in total.function.atoms(Sample):
            draw, mean = Indexed(sample, index), sample.mean()
            if len(total.limits) == 1 and (first, last) == (1, sample.size):
                if total.function == draw:
                    named[total] = sample.size * mean
                elif total.function in ((draw - mean) ** 2, (mean - draw) ** 2):
                    named[total] = sample.size * sample.var(ddof=0)
    return substitute(expr, named)


def _with_variances(expr: Expr) -> Expr:
    """``expr`` with ΣXᵢ² in terms of the variance, where the mean is there for it to cancel."""
    squares = {}
    for sample in (mean.source for mean in expr.atoms(SampleMean)):
        for total in expr.atoms(Sum):
            index = total.variables[0]
            if total.function == Indexed(sample, index) ** 2 and total.limits == ((index, 1, sample.size),):
                squares[total] = sample.size * (sample.var(ddof=0) + sample.mean() ** 2)
    return substitute(expr, squares)


def _with_constants_apart(expr: Expr) -> Expr:
    """``expr`` with Σ(mᵢ − Xᵢ) as Σmᵢ − ΣXᵢ, where ΣXᵢ is there for it to cancel."""
    totals, apart = expr.atoms(Sum), {}
    for total in totals:
        known = Add(*(term for term in Add.make_args(total.function) if not has_data(term)))
        scale, rest = (total.function - known).as_coeff_Mul()
        if known != 0 and has_data(rest) and (plain := Sum(rest, *total.limits)) in totals:
            apart[total] = Sum(known, *total.limits) + scale * plain
    return substitute(expr, apart)


def in_statistics(expr: Expr, context: Context) -> Expr:
    """The shortest way to write a statistic: in means and variances, or in sums."""
    is_exponent = any(power.exp.has(Sum) for power in expr.atoms(Pow))
    named = expr if is_exponent else with_means(expr)
    forms = list(dict.fromkeys([named, expand_mul(named), expr, named := _with_variances(named)]))
    if (apart := _with_constants_apart(expr)) != expr:
        forms.append(apart)
    for variance in sorted(named.atoms(SampleVariance), key=str):
        sample = variance.source
        if variance.ddof == 0 and sample.size != 1:
            forms.append(substitute(named, {variance: sample.var() * (sample.size - 1) / sample.size}))
    shortest = min((context.knowing_data(*plain_statistics(form)).tidy(form) for form in forms), key=length)
    return shortest.replace(_is_upside_down, lambda power: (1 / power.base) ** -power.exp)


def plain_statistics(expr: Expr) -> list[Expr]:
    """The statistics whose bounds are cheap to find: all but the sums that hold other sums."""
    if isinstance(expr, Sum):
        return [] if expr.function.has(Sum) else [expr]
    return [expr] if isinstance(expr, Datum) else [part for arg in expr.args for part in plain_statistics(arg)]


def _is_upside_down(part: Basic) -> bool:
    """Whether it is written like (n/T)^(−1/k)."""
    is_root = part.is_Pow and not part.exp.is_Integer and part.exp.could_extract_minus_sign()
    return bool(is_root and part.base.is_Mul and part.base.as_numer_denom()[1] != 1)
