"""Means of sums, products and choices, from the means or probabilities of their parts."""

from __future__ import annotations

from collections import defaultdict

from sympy import (
    Add,
    And,
    Basic,
    Dummy,
    Eq,
    Expr,
    Indexed,
    Mul,
    Ne,
    Or,
    Piecewise,
    Product,
    S,
    Sum,
    expand_mul,
    piecewise_fold,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.outcome import diverges
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.data import Sample, SampleMean, index_for
from symrisk.probability.context import Context
from symrisk.probability.events import probability
from symrisk.probability.sampling.reduction import Derive
from symrisk.probability.sampling.small_samples import is_symmetric
from symrisk.probability.sampling.variables import independent_groups, is_draw, leaves, with_leaves
from symrisk.probability.terms import constant_and_random, times
from symrisk.probability.working import combined, restated, scaled_infinity
from symrisk.steps import Expectation, Factors, Held, Step, Terms, say

_INFINITIES = (S.Infinity, S.NegativeInfinity)


def by_linearity(statistic: Expr, terms: list[Expr], mean: Derive, context: Context) -> Step | None:
    """E[statistic] from the means of ``terms`` that add up to it. Terms that diverge might cancel, or might not."""
    written: list[Expr] = []
    values: list[Expr] = []
    parts, undefined = [], []
    for term in sorted(terms, key=lambda term: not has_data(term)):
        factor, random = constant_and_random(term, Mul)
        if random == 1:
            written, values = [*written, term], [*values, term]
            continue
        try:
            part = mean(random, context)
        except UndefinedError as error:
            undefined.append(error)
            continue
        parts.append((factor, part))
        written.append(times(factor, part.subject))
        values.append(times(factor, Held(part.value)))
    doubtful = [(factor, part) for factor, part in parts if diverges(part.value) or part.all_finite_if is not S.true]
    if undefined:
        if len(undefined) == 1 and not doubtful:
            raise undefined[0]
        return None
    limits = {scaled_infinity(p.value if diverges(p.value) else p.otherwise, c, context.domain) for c, p in doubtful}
    is_exact = len(doubtful) < 2 or (len(limits) == 1 and limits <= set(_INFINITIES))
    otherwise = limits.pop() if len(limits) == 1 else None
    conditions = And(*(part.conditions for _, part in parts))
    requires = And(*(Or(not diverges(p.value) and p.all_finite_if, Ne(c, 0)) for c, p in doubtful))
    subject, reason, uses = Expectation(statistic), say("By linearity of expectation,"), tuple(p for _, p in parts)
    if any(diverges(part.value) for _, part in parts):
        if not is_exact or otherwise not in _INFINITIES:
            return None
        uses = tuple(part.without_conditions().but(requires=part.all_requires) for part in uses)
        return Step(subject, otherwise, reason, (Terms(*written),), uses, requires=requires)
    fixed = Add(*(term for term in terms if not has_data(term)))
    value = combined(fixed + Add(*(factor * part.value for factor, part in parts)), context.given(conditions))
    through = (Terms(*written), Terms(*values)) if len(terms) > 1 else (written[0],)
    return Step(
        subject, value, reason, through, uses, requires=requires if is_exact else conditions, otherwise=otherwise
    )


def by_independence(statistic: Expr, product: Expr, mean: Derive, context: Context) -> Step | None:
    """E[statistic], which equals ``product``, if the factors of that fall into groups that share no source."""
    constant, random = constant_and_random(product, Mul)
    if len(groups := independent_groups(Mul.make_args(random))) < 2:
        return None
    factors = [Mul(*group) for group in groups]
    parts = [mean(factor, context) for factor in factors]
    signs = context.knowing_data(product).domain.signs(product) - {0}
    otherwise = min(signs) * S.Infinity if len(signs) == 1 else None
    subject, reason = Expectation(statistic), say("By independence,")
    lead = [constant] if constant != 1 else []
    through = (Factors(*lead, *(part.subject for part in parts)),)
    if not any(diverges(part.value) for part in parts):
        value = context.given(*(part.conditions for part in parts)).tidy(constant * Mul(*(p.value for p in parts)))
        return Step(subject, value, reason, through, tuple(parts), otherwise=otherwise)
    if otherwise is not None:
        uses = tuple(part.without_conditions().but(requires=part.all_requires) for part in parts)
        # A factor of one sign whose mean is zero vanishes, and the product with it.
        finite = (part.value for part in parts if not diverges(part.value) and part.all_finite_if is S.true)
        requires = context.tidy_condition(And(*(Ne(factor, 0) for factor in (constant, *finite))))
        return Step(subject, otherwise, reason, through, uses, requires=requires)
    if any(_takes_both_signs(factor) for factor in factors):
        raise UndefinedError(f"E[{statistic}] does not exist: it diverges in both directions.")
    raise NoClosedForm(f"E[{statistic}] is not finite, and its sign could not be settled.", subject)


def _takes_both_signs(factor: Expr) -> bool:
    (leaf, *others), x = leaves(factor), Dummy(real=True)
    line = linear_parts(with_leaves(factor, {leaf: x}), x)
    unbounded = all(end.is_infinite for source in sources_of(leaf) for end in source.family.ends)
    return not others and unbounded and line is not None and (is_draw(leaf) or isinstance(leaf, SampleMean))


def by_events(statistic: Expr, context: Context) -> Step | None:
    """A statistic that takes a few values that are not random has the mean Σ value·P(value)."""
    if (choices := _choices(statistic)) is None or any(has_data(value) for value in choices):
        return None
    if len(choices) == 1 or any(value.is_infinite for value in choices):
        return None
    # The last probability is what the others leave; a value of zero needs none.
    rest = S.Zero if S.Zero in choices else list(choices)[-1]
    parts = {value: probability(event, context) for value, event in choices.items() if value != rest}
    if list(parts) == [1] and rest == 0:
        return restated(parts[S.One], Expectation(statistic))
    weights = {value: context.tidy(value - rest) for value in parts}
    through = Terms(
        *([rest] if rest != 0 else []), *(times(weights[value], part.subject) for value, part in parts.items())
    )
    total = combined(rest + Add(*(weights[value] * part.value for value, part in parts.items())), context)
    reason = say("Weighting each value by its probability,")
    return Step(Expectation(statistic), total, reason, (through,), tuple(parts.values()))


def with_infinite_values(statistic: Expr, mean: Derive, context: Context) -> Step | None:
    """A statistic that is infinite on an event has a finite mean only if that event has probability zero."""
    if not isinstance(statistic, Piecewise) or S.Infinity not in (choices := _choices(statistic) or {}):
        return None
    chance, subject = probability(choices.pop(S.Infinity), context), Expectation(statistic)
    if context.domain.is_positive(chance.value):
        return Step(subject, S.Infinity, say("The loss is infinite with positive probability, so"), uses=(chance,))
    finite_if = context.tidy_condition(_is_zero(chance.value, context))
    finite = Piecewise(*((0 if value is S.Infinity else value, condition) for value, condition in statistic.args))
    part = mean(finite if len(choices) > 1 else next(iter(choices)), context.given(finite_if))
    return restated(part, subject, chance).but(finite_if=part.finite_if & finite_if, otherwise=S.Infinity)


def _is_zero(chance: Expr, context: Context) -> Boolean:
    if not isinstance(chance, Piecewise):
        return S.false if context.domain.is_positive(chance) else Eq(chance, 0)
    found, rest = S.false, S.true
    for value, condition in chance.args:
        found, rest = found | (rest & condition & _is_zero(value, context.given(rest, condition))), rest & ~condition
    return found


def _choices(statistic: Expr) -> dict[Expr, Boolean] | None:
    """Each value that a piecewise statistic takes, with the event on which it does."""
    names = {leaf: Dummy(real=True) for leaf in leaves(statistic)}
    masked = with_leaves(statistic, names)
    if not masked.has(Piecewise) or not isinstance(folded := piecewise_fold(masked), Piecewise):
        return None
    back = {name: leaf for leaf, name in names.items()}
    choices: dict[Expr, Boolean] = defaultdict(lambda: S.false)
    rest = S.true
    for value, condition in folded.args:
        choices[value.xreplace(back)] |= (rest & condition).to_nnf(simplify=False).xreplace(back)
        rest &= ~condition
    return dict(choices)


def of_product_over_draws(statistic: Expr, mean: Derive, context: Context) -> Step | None:
    """The mean of a product of one function of each draw is the n-th power of one mean."""
    sample, *others = sources_of(statistic)
    if others or not isinstance(sample, Sample) or not sample.is_iid:
        return None
    draw = Indexed(sample, index_for(*context.problem.symbols))
    constant, each = S.One, S.One
    for factor in Mul.make_args(substitute(statistic, {sample.mean(): sample.sum() / sample.size})):
        if (split := _per_draw(factor, draw, context)) is None:
            return None
        constant, each = constant * split[0], each * split[1]
    one, subject = mean(each, context), Expectation(statistic)
    signs = context.knowing_data(each).domain.signs(each) - {0}
    otherwise = scaled_infinity(S.Infinity, constant, context.domain) if signs == {1} else None
    if diverges(one.value) and otherwise not in _INFINITIES:
        return None
    value = otherwise if diverges(one.value) else context.given(one.conditions).tidy(constant * one.value**sample.size)
    reason = say("The draws are independent with one law, so the mean of the product is the product of the means:")
    return Step(subject, value, reason, (constant * one.subject**sample.size,), (one,), otherwise=otherwise)


def _per_draw(factor: Expr, draw: Indexed, context: Context) -> tuple[Expr, Expr] | None:
    """``factor`` as a constant times the product of a function of each draw."""
    if not has_data(factor):
        return factor, S.One
    base, exponent = factor.as_base_exp()
    if isinstance(base, Product) and not has_data(exponent) and (term := _term_of(base, draw)) is not None:
        is_real = exponent.is_integer or context.knowing_data(term).domain.is_nonnegative(term)
        return (S.One, term**exponent) if is_real else None
    if has_data(base):
        return None
    fixed, random = constant_and_random(expand_mul(exponent, deep=False) if exponent.is_Mul else exponent, Add)
    each = S.Zero
    for part in Add.make_args(random):
        weight, total = constant_and_random(part, Mul)
        if not isinstance(total, Sum) or (term := _term_of(total, draw)) is None:
            return None
        each += weight * term
    return (base**fixed, base**each) if each == draw or context.domain.is_positive(base) else None


def _term_of(total: Sum | Product, draw: Indexed) -> Expr | None:
    (index, first, last), *more = total.limits
    own = Indexed(draw.base, index)
    if more or (first, last) != (1, draw.base.size) or leaves(total.function) != [own]:
        return None
    is_weighted = with_leaves(total.function, {own: Dummy()}).has(index)
    return None if is_weighted else with_leaves(total.function, {own: draw})


def by_symmetry(statistic: Expr, mean: Derive, context: Context) -> Step | None:
    """Terms of a sum that differ only in which draws they name have one mean."""
    if not isinstance(statistic, Sum) or not all(source.is_iid for source in sources_of(statistic)):
        return None
    term, indices = statistic.function, statistic.variables
    own = {leaf: Dummy() for leaf in leaves(term) if leaf.is_Indexed and leaf.free_symbols & set(indices)}
    rest = with_leaves(term, own)
    if rest.free_symbols & set(indices) or not all(is_symmetric(rest, source) for source in sources_of(rest)):
        return None
    if (classes := alike_terms(statistic, list(own))) is None:
        return None
    wide = context.given(
        *(source.size >= len(indices) for source in sources_of(statistic) if isinstance(source, Sample))
    )
    parts = [(count, substitute(term, positions)) for count, positions in classes]
    terms = [count * one for count, one in parts]
    step = by_linearity(statistic, terms, mean, wide)
    requires = context.tidy_condition(And(*(fact for fact in wide.domain.facts if fact not in context.domain.facts)))
    reason = say("By symmetry the terms have equal means, so")
    return step and step.but(reason=reason, requires=step.requires & requires)


def alike_terms(total: Sum, draws: list[Indexed]) -> list[tuple[Expr, dict[Basic, Expr]]] | None:
    """How many terms are alike, and the indices of one of them."""
    if len(total.limits) == 1:
        ((index, first, last),) = total.limits
        is_shift = all((draw.indices[0] - index).is_Integer for draw in draws)
        return [(last - first + 1, {index: first})] if is_shift else None
    if len(total.limits) > 2 or not all(draw.indices[0] in total.variables for draw in draws):
        return None
    (j, start, stop), (i, first, last) = total.limits
    if (start, stop, first) == (1, last, 1):
        return [(last, {i: S.One, j: S.One}), (last * (last - 1), {i: S.One, j: S(2)})]
    if (start, first) == (1, 1) and not stop.has(i) and len({draw.base for draw in draws}) == len(draws):
        return [(last * stop, {i: S.One, j: S.One})]
    if (start, first) == (i + 1, 1) and stop - last in (0, 1):
        return [(stop * (stop - 1) / 2, {i: S.One, j: S(2)})]
    if (start, stop) == (1, i - 1) and first in (1, 2):
        return [(last * (last - 1) / 2, {i: S(2), j: S.One})]
    return None
