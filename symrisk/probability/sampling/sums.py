"""The laws of a sample's sums, and the theorems that make them independent of its other statistics."""

from __future__ import annotations

from functools import cmp_to_key
from itertools import pairwise

from sympy import And, Basic, Expr, Indexed, S, Sum, Tuple, sqrt

from symrisk.algebra.cases import cancelled
from symrisk.model import families as f
from symrisk.model.atoms import substitute
from symrisk.model.data import OrderStatistic, Sample, SampleMean, SampleVariance
from symrisk.probability.context import Context
from symrisk.probability.facts.closure import additive, affine_image, gamma_law
from symrisk.probability.moments.totals import sum_over
from symrisk.probability.sampling.images import named, tidy_family
from symrisk.probability.sampling.summands import Summand, convolved, summand
from symrisk.probability.sampling.totals import Basis, NotSums, Reading
from symrisk.probability.sampling.variables import (
    Rewriting,
    auxiliary,
    auxiliary_name,
    law_of_draw,
    leaves_from,
)
from symrisk.probability.single import support_facts
from symrisk.steps import Label, Step, say


def separate_sums(expr: Basic, sample: Sample, context: Context) -> Rewriting | None:
    """``expr`` with the sample's sums written in independent variables. Order statistics may remain."""
    if leaves_from(sample, expr) == [sample.mean()] and (step := law_of_mean(sample, context)):
        return Rewriting(expr, (step,), {sample.mean(): step.value})
    for expanded in (False, True):
        try:
            reading = Reading(expr, sample, context, expanded=expanded)
        except NotSums:
            continue
        for theorem in _THEOREMS:
            if rewriting := theorem(reading, context):
                return rewriting
    return None


def law_of_mean(sample: Sample, context: Context) -> Step | None:
    """The law of the sample mean, where that has a name."""

    def derive() -> Step | None:
        form = additive(named(sample.family, context)) if sample.is_iid else None
        if form is None:
            return None
        total = form.build(*(sample.size * size for size in form.sizes), *form.shared)
        if (law := affine_image(total, 1 / sample.size, S.Zero, context.domain)) is None:
            return None
        reason = say(f"As the mean of independent {form.words},")
        return Step(sample.mean(), tidy_family(law, context), reason, relation="~")

    return context.once(("mean", sample), derive)


def _by_closure(reading: Reading, context: Context) -> Rewriting | None:
    """Sums of one function over several ranges, and single draws, split into sums over ranges that do not overlap."""
    bases, draws = reading.bases, leaves_from(reading.sample, reading.expr)
    terms = {basis.term for basis in bases}
    if len(terms) != 1 or not all(isinstance(draw, Indexed) for draw in draws):
        return None
    (term,) = terms
    spans = [(basis.first, basis.last) for basis in bases] + [(draw.indices[0], draw.indices[0]) for draw in draws]
    cuts = _in_order({cut for first, last in spans for cut in (first, last + 1)}, context)
    requires = context.tidy_condition(And(*(stop > start for start, stop in pairwise(cuts))))
    if requires is S.false:
        return None
    rewriting, totals = Rewriting(reading.expr, requires=requires), dict.fromkeys(bases.values(), S.Zero)
    for place, (start, stop) in enumerate(pairwise(cuts)):
        covering = [name for one, name in bases.items() if cuts.index(one.first) <= place < cuts.index(one.last + 1)]
        if not covering:
            continue
        part: Rewriting | None
        if stop - start == 1:
            part = Rewriting(reading.of_draw(term, start))
        else:
            within = Tuple(reading.expr, *totals.values())
            part = _sum_of(Basis(term, start, stop - 1), reading, within, context.given(requires))
        if part is None:
            return None
        rewriting = rewriting.then(part)
        totals |= {name: totals[name] + part.expr for name in covering}
    expr = reading.expr.xreplace(totals)
    singles = {draw: law_of_draw(draw) for draw in leaves_from(reading.sample, expr)}
    return rewriting.then(Rewriting(expr, laws=singles))


def _in_order(positions: set[Expr], context: Context) -> list[Expr]:
    """Where the facts do not say, the order that holds in a large sample."""

    def compare(left: Expr, right: Expr) -> int:
        gap = (right - left).expand()
        if len(signs := context.domain.signs(gap) - {0}) == 1:
            return -min(signs)
        sizes = {symbol for source in context.problem.sources for symbol in source.size.free_symbols}
        growth = sum((gap.diff(size) for size in sizes), S.Zero) or sum(map(gap.diff, gap.free_symbols), S.Zero)
        return 1 if growth.is_negative else -1

    return sorted(sorted(positions, key=str), key=cmp_to_key(compare))


def _sum_of(basis: Basis, reading: Reading, within: Basic, context: Context) -> Rewriting | None:
    index, (term, first, last) = reading.index, basis
    context = context if reading.sample.is_iid else context.given(*reading.law.constraints)
    found = summand(reading.law, term, reading.x, context)
    if found is not None and found.factor.has(index):
        found = found.with_factor(S.One, context)
    if found is None:
        return None
    law: f.Family | None
    if (form := additive(found.law)) and not any(part.has(index) for part in form.shared):
        sizes = (context.tidy(sum_over(size, index, first, last, context)) for size in form.sizes)
        law, reason = form.build(*sizes, *form.shared), say(f"As a sum of independent {form.words},")
    else:
        law = None if found.law.has(index) else convolved(found.law, last - first + 1, context)
        reason = say("Convolving the laws of the independent terms,")
    if law is None:
        return None
    each = reading.of_draw(found.standardised(term, context))
    definition = Sum(each, (index, first, last))
    variable, step = auxiliary(
        "Y W V U", definition, law, reason, within, context, *_cited(each, found, reading, context)
    )
    return Rewriting(sum_over(found.offset, index, first, last, context) + found.factor * variable, (step,))


def _cited(each: Expr, found: Summand, reading: Reading, context: Context) -> tuple[Step, ...]:
    """The law of one term, unless it is the sample's own."""
    if found.law == reading.law and isinstance(each, Indexed):
        return ()
    reason = say("By its density," if isinstance(each, Indexed) else "By a change of variable,")
    return (context.once(("term", each), lambda: Step(each, found.law, reason, relation="~", brief=True)),)


def _whole_sample(reading: Reading) -> bool:
    spans = {(basis.first, basis.last) for basis in reading.bases}
    weighted = any(basis.term.has(reading.index) for basis in reading.bases)
    return reading.sample.is_iid and spans == {(1, reading.sample.size)} and not weighted


def _normal_mean_and_variance(reading: Reading, context: Context) -> Rewriting | None:
    """The mean and variance of a normal sample are independent, and one standardised draw is independent of both."""
    sample, x, n = reading.sample, reading.x, reading.sample.size
    law, draws = named(reading.law, context), leaves_from(sample, reading.expr)
    if not (
        isinstance(law, f.Normal) and _whole_sample(reading) and {basis.term for basis in reading.bases} <= {x, x**2}
    ):
        return None
    if len(draws) > 1 or not all(isinstance(draw, Indexed) for draw in draws) or (draws and n == 2):
        return None
    mean, of_mean = sample.mean(), law_of_mean(sample, context)
    assert of_mean is not None
    reason = say("For a normal sample the mean and the variance are independent, and")
    own = [leaf for leaf in leaves_from(sample, reading.statistic) if isinstance(leaf, SampleVariance)]
    deviations = (n - own[0].ddof) * own[0] if own else sample.sum(lambda draw: (draw - mean) ** 2)
    scaled = deviations / law.var
    squares, step = auxiliary("V W U", scaled, f.ChiSquared(n - 1), reason, reading.expr, context)
    sums = {x: n * mean, x**2: law.var * squares + n * mean**2}
    values, steps = {name: sums[basis.term] for basis, name in reading.bases.items()}, [step]
    for draw in draws:
        reason = say("By Basu's theorem the standardised draw is independent of both, and")
        definition = (1 + sqrt(n) * (draw - mean) / (sqrt(n - 1) * sqrt(deviations))) / 2
        share, step = auxiliary("B U", definition, f.Beta(n / 2 - 1, n / 2 - 1), reason, reading.expr, context)
        values[draw] = mean + law.sd * sqrt((n - 1) / n) * sqrt(squares) * (2 * share - 1)
        steps.append(step)
    expr = _with_sums(reading.expr, values)
    steps = [of_mean, *steps] if expr.has(mean) else [steps[0].but(reason=say("For a normal sample,")), *steps[1:]]
    return Rewriting(expr, tuple(steps), {mean: of_mean.value}, context.tidy_condition(n >= 2 + len(draws)))


def _inverse_gaussian_mean_and_spread(reading: Reading, context: Context) -> Rewriting | None:
    sample, x, n = reading.sample, reading.x, reading.sample.size
    law, terms = named(reading.law, context), {basis.term for basis in reading.bases}
    if not (isinstance(law, f.InverseGaussian) and _whole_sample(reading) and terms <= {x, 1 / x}):
        return None
    if leaves_from(sample, reading.expr) or (of_mean := law_of_mean(sample, context)) is None:
        return None
    mean, reason = sample.mean(), say("For an inverse Gaussian sample the mean is independent of")
    definition = law.shape * sample.sum(lambda draw: 1 / draw - 1 / mean)
    spread, step = auxiliary("V W U", definition, f.ChiSquared(n - 1), reason, reading.expr, context)
    sums = {x: n * mean, 1 / x: spread / law.shape + n / mean}
    expr = _with_sums(reading.expr, {name: sums[basis.term] for basis, name in reading.bases.items()})
    steps = (of_mean, step) if expr.has(mean) else (step,)
    return Rewriting(expr, steps, {mean: of_mean.value}, context.tidy_condition(n >= 2))


def _with_sums(expr: Basic, values: dict[Expr, Expr]) -> Basic:
    """Put in the values, and cancel what cancels in each sum that holds several of them."""
    if expr in values:
        return values[expr]
    if not expr.has(*values) or isinstance(expr, Indexed):
        return expr
    changed = expr.func(*(_with_sums(arg, values) for arg in expr.args))
    if expr.is_Add and sum(expr.has(name) for name in values) > 1:
        return min(changed, cancelled(changed), key=lambda form: form.count(SampleMean) + form.count(OrderStatistic))
    return changed


def _beside_an_exponential_extreme(reading: Reading, context: Context) -> Rewriting | None:
    """Exponential draws exceed their minimum by a sample of n − 1 exponential amounts, independent of it."""
    sample, x, n = reading.sample, reading.x, reading.sample.size
    others = leaves_from(sample, reading.expr)
    if not _whole_sample(reading) or len(reading.bases) != 1 or others not in ([sample.min()], [sample.max()]):
        return None
    ((basis, name),), (extreme,) = reading.bases.items(), others
    found = summand(reading.law, basis.term, x, context)
    if found is None or not isinstance(found.law, f.Exponential):
        return None
    each = found.standardised(basis.term, context)
    slope = each.diff(x) * (1 if extreme == sample.min() else -1)
    if not context.domain.given(*support_facts(reading.law, x)).is_positive(slope):
        return None
    at_extreme = substitute(basis.term, {x: extreme})
    excess = Sum((reading.of_draw(basis.term) - at_extreme) / found.factor, (reading.index, 1, n))
    reason = say("By the lack of memory of the exponential law, {} is independent of", extreme)
    cited = _cited(reading.of_draw(each), found, reading, context) if basis.term != x else ()
    law = gamma_law(n - 1, found.law.scale)
    variable, step = auxiliary("Y W V", excess, law, reason, reading.expr, context, *cited)
    expr = _with_sums(reading.expr, {name: n * at_extreme + found.factor * variable, extreme: extreme})
    return Rewriting(expr, (step,), requires=context.tidy_condition(n >= 2))


def _given_uniform_extremes(reading: Reading, context: Context) -> Rewriting | None:
    """Given the extremes of a uniform sample, its other draws are uniform between them."""
    sample, law = reading.sample, named(reading.law, context)
    extremes = leaves_from(sample, reading.expr)
    if not (isinstance(law, f.Uniform) and _whole_sample(reading) and extremes):
        return None
    if not set(extremes) <= {sample.min(), sample.max()} or not all(
        one.term.is_polynomial(reading.x) for one in reading.bases
    ):
        return None
    low, high = (end if end in extremes else fixed for end, fixed in ((sample.min(), law.a), (sample.max(), law.b)))
    count = sample.size - len(extremes)
    rest = Sample(auxiliary_name("U V W", sample.label, reading.expr, context), f.Uniform(0, 1), count or 1)
    values = {}
    for basis, name in reading.bases.items():
        powers = substitute(basis.term, {reading.x: low + (high - low) * reading.x}).as_poly(reading.x).terms()
        inner = (c * (rest.sum(lambda u, k=k: u**k) if k else count) for (k,), c in powers if count != 0)
        values[name] = sum(inner, S.Zero) + sum(substitute(basis.term, {reading.x: end}) for end in extremes)
    reason = say(
        "Given {}, the other draws are uniform between {} and {}: they are {} for independent {}.",
        Tuple(*extremes) if len(extremes) > 1 else extremes[0],
        low,
        high,
        low + (high - low) * Indexed(rest, reading.index),
        Label(r"#1 \sim #2", Indexed(rest, reading.index), rest.family),
    )
    step = context.once(("given", *extremes), lambda: Step(None, S.true, reason))
    return Rewriting(reading.expr.xreplace(values), (step,), requires=context.tidy_condition(count >= 0))


_THEOREMS = (
    _by_closure,
    _normal_mean_and_variance,
    _inverse_gaussian_mean_and_spread,
    _beside_an_exponential_extreme,
    _given_uniform_extremes,
)
