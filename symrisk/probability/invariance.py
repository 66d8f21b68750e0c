"""Means that follow from a sample's symmetries: its draws are exchangeable, and Basu's theorem splits off its scale."""

from __future__ import annotations

from sympy import (
    Abs,
    Add,
    And,
    Dummy,
    Expr,
    Indexed,
    Max,
    Min,
    Mul,
    Pow,
    Product,
    S,
    Sum,
    Symbol,
    ceiling,
    exp,
    expand,
    log,
)

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.outcome import diverges
from symrisk.errors import UndefinedError
from symrisk.model import families as f
from symrisk.model.atoms import has_data, sources_of
from symrisk.model.data import Median, OrderStatistic, Sample, SampleVariance, Statistic
from symrisk.probability.context import Context
from symrisk.probability.facts.closure import gamma_parameters
from symrisk.probability.facts.moments import known_moment
from symrisk.probability.iterated import has_all_moments
from symrisk.probability.sampling.reduction import Derive, concluded
from symrisk.probability.sampling.small_samples import is_symmetric
from symrisk.probability.sampling.variables import Rewriting, leaves, with_leaves
from symrisk.probability.working import restated
from symrisk.steps import Covariance, Expectation, Factors, Ratio, Step, Variance, say


def _only_sample(*exprs: Expr) -> Sample | None:
    sample, *others = sources_of(*exprs)
    return sample if not others and isinstance(sample, Sample) and sample.is_iid else None


def by_exchange(statistic: Expr, mean: Derive, context: Context) -> Step | None:
    """One draw times a symmetric statistic has the same mean with any other draw, and so with their average."""
    draws = [leaf for leaf in leaves(statistic) if leaf.is_Indexed]
    if (sample := _only_sample(statistic)) is None or len(draws) != 1 or len(leaves(statistic)) == 1:
        return None
    x = Dummy()
    rest = with_leaves(statistic, {draws[0]: x})
    if (line := linear_parts(rest, x)) is None or not is_symmetric(rest, sample):
        return None
    known = context.knowing_data(statistic).domain
    poles = (part.base for part in statistic.atoms(Pow) if has_data(part.base) and not part.exp.is_nonnegative)
    if not sample.family.is_continuous and not all(map(known.is_nonzero, poles)):
        return None
    average = sample.sum() / sample.size if statistic.has(Sum) else sample.mean()
    step = mean(with_leaves(statistic, {draws[0]: average}), context)
    exchange = Step(None, S.true, say("The draws are exchangeable, so {} may be replaced by their mean.", draws[0]))
    if known.signs(statistic) >= {-1, 1} and not _has_every_moment(statistic, sample):
        # The average may have a mean where one draw has none, so the term that holds the draw must have one itself.
        is_signed = not known.signs(draws[0]) >= {-1, 1}
        try:
            parts = [mean(part, context) for part in (line[0] * average, *([] if is_signed else [line[0]]))]
        except UndefinedError:
            return None
        if any(diverges(part.value) for part in parts):
            return None
        rewriting = Rewriting(statistic, (exchange.but(trusted=is_signed),), {}, And(*(p.conditions for p in parts)))
        return concluded(step, Expectation(statistic), rewriting, mean, context)
    return restated(step, Expectation(statistic), exchange)


def _has_every_moment(statistic: Expr, sample: Sample) -> bool:
    """A polynomial in draws and named statistics has them, if one draw has."""
    names = {leaf: Dummy() for leaf in leaves(statistic)}
    is_plain = all(isinstance(leaf, Statistic | Indexed) or _is_total(leaf, sample) for leaf in names)
    is_polynomial = is_plain and with_leaves(statistic, names).is_polynomial(*names.values())
    return bool(is_polynomial) and not isinstance(sample.family, f.AnyDistribution) and has_all_moments(sample.family)


def by_reflection(statistic: Expr, context: Context) -> Step | None:
    """Under a symmetric law, the median has the centre for its mean, if it has a mean."""
    (leaf, *others), x = leaves(statistic), Dummy(real=True)
    if others or not isinstance(leaf, Median) or _only_sample(leaf) is None:
        return None
    law, line = leaf.source.family, linear_parts(with_leaves(statistic, {leaf: x}), x)
    if line is None or not law.is_continuous or (first := known_moment(law, 1)) is None:
        return None
    # The median is far out only if half of the draws are, so its tails are those of one draw to that power.
    tail = S.One if isinstance(law, f.Cauchy) else law.df if isinstance(law, f.StudentT) else None
    if tail is None and first[::2] != (0, S.true):
        return None
    n = leaf.source.size
    exists = context.tidy_condition(S.true if tail is None else n >= 3 if tail == 1 else tail * ceiling(n / 2) > 1)
    if exists is S.false or context.tidy(law.formula(first.about + x) - law.formula(first.about - x)) != 0:
        return None
    reason = say("The law is symmetric about {}, and so is that of the median", first.about)
    if tail is not None:
        reason += say(", whose tails are lighter: it is far out only if half of the draws are")
    value = context.tidy(line[0] * first.about + line[1])
    return Step(Expectation(statistic), value, reason + say(". So" if tail is not None else ":"), finite_if=exists)


def by_basu(statistic: Expr, mean: Derive, context: Context) -> Step | None:
    """If A is homogeneous of degree d, then A/Tᵈ is ancillary, and independent of a complete sufficient T."""
    if (sample := _only_sample(statistic)) is None or (scale := _complete_scale(sample, statistic)) is None:
        return None
    factors = Mul.make_args(statistic)
    outer = Mul(*(factor for factor in factors if leaves(factor) in ([], [scale])))
    inner = Mul(*(factor for factor in factors if leaves(factor) not in ([], [scale])))
    if not has_data(outer) or not has_data(inner) or (degree := _degree(inner)) is None:
        return None
    if isinstance(scale, SampleVariance):
        if _shift_of(inner) != 0:
            return None
        degree /= 2
    if not context.domain.is_nonnegative(degree):
        return None
    top, whole, unit = (mean(part, context) for part in (outer * scale**degree, inner, scale**degree))
    if any(diverges(part.value) for part in (top, whole, unit)):
        return None
    reason = say(
        "{} is ancillary, so by Basu's theorem it is independent of the complete sufficient statistic. Hence",
        inner / scale**degree,
    )
    through = Factors(*([top.subject] if has_data(top.subject) else [top.value]), Ratio(whole.subject, unit.subject))
    value = context.given(top.conditions, whole.conditions).tidy(top.value * whole.value / unit.value)
    uses = tuple(part for part in (whole, unit, top) if has_data(part.subject))
    return Step(Expectation(statistic), value, reason, (through,), uses)


def _complete_scale(sample: Sample, statistic: Expr) -> Expr | None:
    """The leaf of ``statistic`` that is complete and sufficient for the family's scale."""
    law, found = sample.family, leaves(statistic)
    if gamma_parameters(law):
        return next((leaf for leaf in found if leaf == sample.mean() or _is_total(leaf, sample)), None)
    if isinstance(law, f.Uniform) and law.a == 0:
        return sample.max()
    return (
        next((leaf for leaf in found if isinstance(leaf, SampleVariance)), None) if isinstance(law, f.Normal) else None
    )


def _is_total(leaf: Expr, sample: Sample) -> bool:
    return isinstance(leaf, Sum) and leaf.args == (
        Indexed(sample, leaf.variables[0]),
        (leaf.variables[0], 1, sample.size),
    )


def _degree(expr: Expr) -> Expr | None:
    """The d for which multiplying every draw by c > 0 multiplies ``expr`` by cᵈ."""
    if not has_data(expr):
        return S.Zero
    if isinstance(expr, Statistic | Indexed):
        return S(2) if isinstance(expr, SampleVariance) else S.One
    if isinstance(expr, Sum | Product):
        each = _degree(expr.function)
        if each is None or each.has(*expr.variables):
            return None
        return each if isinstance(expr, Sum) else each * Mul(*(last - first + 1 for _, first, last in expr.limits))
    degrees = [_degree(arg) if isinstance(arg, Expr) else None for arg in expr.args]
    if None in degrees:
        return None
    if expr.is_Mul:
        return Add(*degrees)
    if expr.is_Pow and not has_data(expr.exp):
        return degrees[0] * expr.exp
    is_alike = len(set(degrees)) == 1 and (isinstance(expr, Add | Abs | Max | Min) or degrees[0] == 0)
    return degrees[0] if is_alike else None


def _shift_of(expr: Expr) -> Expr | None:
    """The c for which adding a to every draw adds c·a to ``expr``."""
    if not has_data(expr) or isinstance(expr, SampleVariance):
        return S.Zero
    if isinstance(expr, Statistic | Indexed):
        return S.One
    args = expr.args[:1] if isinstance(expr, Sum) else expr.args
    shifts = [shift for arg in args if isinstance(arg, Expr) and (shift := _shift_of(arg)) is not None]
    if len(shifts) < len(args):
        return None
    if not any(shifts):
        return S.Zero
    if expr.is_Add:
        return expand(Add(*shifts))
    if expr.is_Mul and sum(map(has_data, expr.args)) == 1:
        return Mul(*(shift if has_data(arg) else arg for arg, shift in zip(expr.args, shifts, strict=True)))
    if isinstance(expr, Sum) and len(expr.limits) == 1 and not shifts[0].has(*expr.variables):
        return shifts[0] * (expr.limits[0][2] - expr.limits[0][1] + 1)
    return shifts[0] if isinstance(expr, Max | Min) and len(set(shifts)) == 1 else None


def is_never_zero(expr: Expr, context: Context) -> bool:
    """Whether the data at which ``expr`` vanishes have no volume, and so no probability under a density.

    That is so if rescaling or shifting all the draws, or moving one, meets the zeros only in isolated points.
    """
    domain, level = context.domain, Add(*(term for term in Add.make_args(expr) if not has_data(term)))
    if (shift := _shift_of(expr)) is not None and domain.is_nonzero(shift):
        return True
    if (degree := _degree(expr - level)) is not None and domain.is_nonzero(degree) and domain.is_nonzero(level):
        return True
    (leaf, *others), x = leaves(expr), Dummy(real=True)
    if others or isinstance(leaf, SampleVariance) or not _moves(with_leaves(expr, {leaf: x}), x, domain):
        return False
    if not isinstance(leaf, Sum):
        return not isinstance(leaf, Product)
    (draw, *more), ranges = leaves(leaf.function), [i >= first for i, first, _ in leaf.limits]
    is_own = (
        not more
        and draw.is_Indexed
        and draw.indices == tuple(leaf.variables)
        and domain.is_nonnegative(leaf.limits[0][2] - leaf.limits[0][1])
    )
    return is_own and _moves(with_leaves(leaf.function, {draw: x}), x, domain.given(*ranges))


def _moves(g: Expr, x: Symbol, domain: Domain) -> bool:
    """Whether ``g`` is constant on no interval: it is a chain of powers, logarithms and lines that are not flat."""
    if g == x:
        return True
    inner, *more = (arg for arg in g.args if arg.has(x))
    is_flat = (g.is_Mul and not domain.is_nonzero(g / inner)) or (
        g.is_Pow and not domain.is_nonzero(g.exp if inner == g.base else g.base - 1)
    )
    return not more and isinstance(g, Add | Mul | Pow | Abs | exp | log) and not is_flat and _moves(inner, x, domain)


def with_normal_mean(first: Expr, second: Expr, context: Context) -> Step | None:
    """What a shift of a normal sample leaves unchanged is independent of its mean."""
    if (sample := _only_sample(first, second)) is None or not isinstance(sample.family, f.Normal):
        return None
    for average, other in ((first, second), (second, first)):
        (leaf, *more), x = leaves(average), Dummy()
        is_average = not more and (leaf == sample.mean() or _is_total(leaf, sample))
        names = {one: Dummy() for one in leaves(other)}
        # A polynomial in order statistics has every moment, so the covariance exists.
        is_tame = all(isinstance(one, OrderStatistic | Median) for one in names)
        is_tame = is_tame and with_leaves(other, names).is_polynomial(*names.values())
        if (
            is_average
            and is_tame
            and linear_parts(with_leaves(average, {leaf: x}), x)
            and (shift := _shift_of(other)) is not None
        ):
            weight, spread = _shift_of(average) * shift, sample.family.var / sample.size
            reason = say(
                "{} is ancillary for the mean, so by Basu's theorem it is independent of {}, and",
                other - shift * sample.mean(),
                sample.mean(),
            )
            through = (weight * Variance(sample.mean()),) if weight != 0 else ()
            return Step(Covariance(first, second), context.tidy(weight * spread), reason, through)
    return None
