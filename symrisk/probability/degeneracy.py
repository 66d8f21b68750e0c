"""The special values at which a statistic loses what makes its mean diverge: 0·X has a mean, whatever X is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sympy import Basic, Eq, Expr, Indexed, Ne, Or, Product, S, Sum, Symbol, Tuple, default_sort_key
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import by_name, declared_bounds, linear_parts, margins
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.outcome import diverges
from symrisk.algebra.solving import real_roots
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.model.atoms import has_data, remodel, sources_of, substitute
from symrisk.model.data import Observation, SampleVariance, Statistic, degree_in_data
from symrisk.model.families import Continuous, Discrete, Family, Mixture
from symrisk.model.problem import map_leaves
from symrisk.probability.branching import in_cases
from symrisk.probability.context import Context
from symrisk.probability.realness import require_real, with_real_powers
from symrisk.probability.sampling.cancelling import factored
from symrisk.probability.sampling.reduction import Derive
from symrisk.probability.sampling.small_samples import in_draws
from symrisk.steps import Step, say

#: With more special cases than this, they are excluded rather than worked out.
_MOST_WORKED_OUT = 4
_SMALL_SIZES = (S.One, S(2), S(3))
_NOT_FINITE = (S.Infinity, S.NegativeInfinity, S.ComplexInfinity, S.NaN)


class Special(NamedTuple):
    case: Boolean
    #: What to put in to work it out, or ``None`` if it can only be excluded.
    values: Mapping[Basic, Basic] | None = None


def unless_degenerate(derive: Derive, statistic: Expr, context: Context) -> Step:
    """What ``derive`` finds. If that is infinite, the special cases in which it is not are worked out or excluded."""
    real = with_real_powers(statistic, context)
    step = derive(statistic, context := context.given(real))
    step = step if real is S.true else step.but(requires=step.requires & real)
    if not diverges(step.value):
        # A question that ranges over a symbol needs the quantity on all of its range.
        varying = (*context.problem.unknown, *context.problem.options.get("constants", ()))
        return with_true_divergence(step, [statistic], context, varying)
    require_real(statistic, context.given(step.conditions))
    if fixed := point_masses(statistic, context):
        return _with_constants(derive, statistic, fixed, context)
    left_out = [one.lhs - one.rhs for one in step.all_requires.atoms(Ne)]
    specials = special_cases(statistic, context, left_out)
    own = _own_constant(statistic, specials, context)
    cases, rest, requires = [], S.true, step.conditions
    for case, values in specials:
        there = _at(values, derive, statistic, context) if values and len(specials) <= _MOST_WORKED_OUT else None
        if there is not None and there.value == step.value:
            requires &= ~case | there.conditions
        elif there is not None and case.lhs == own:
            cases.append((case, there))
            rest &= ~case
        else:
            requires &= ~case
    step = step.without_conditions().but(requires=context.given(rest).tidy_condition(requires))
    return in_cases(step.subject, [(rest, step), *cases], context) if cases else step


def with_true_divergence(
    step: Step, statistics: Iterable[Basic], context: Context, ignored: Iterable[Basic] = ()
) -> Step:
    """Where ``step`` is not finite, claim nothing in a special case: (n − 1)/ΣXᵢ is simply 0 at n = 1."""
    if (finite := step.all_finite_if) is S.true:
        return step
    cases = (one.case for statistic in statistics for one in special_cases(statistic, context.given(~finite)))
    doubtful = Or(*(case for case in cases if not case.has(*ignored)))
    return step if doubtful is S.false else step.but(requires=step.requires & (finite | ~doubtful))


def _own_constant(statistic: Expr, specials: list[Special], context: Context) -> Symbol | None:
    """The statistic's one tuning constant. The user may well want the value that makes the answer finite."""
    problem = context.problem
    stated = (*problem.parameters, *(source.size for source in problem.sources), problem.target, problem.loss)
    taken = {symbol for part in (*stated, *problem.prior.values()) if part is not None for symbol in part.free_symbols}
    own = {symbol for one in specials for symbol in one.case.free_symbols & statistic.free_symbols - taken}
    return own.pop() if len(own) == 1 else None


def special_cases(statistic: Basic, context: Context, weights: list[Expr] | None = None) -> list[Special]:
    """Where a weight vanishes, a law reaches the edge of its family, or the sample is too small to compare draws."""
    problem = context.problem
    scored = [] if problem.loss is None or problem.is_vector else [problem.loss(problem.target, statistic)]
    weights = [*(weights or ()), *(weight for whole in (statistic, *scored) for weight in _weights(whole))]
    found = [
        *(one for weight in sorted(set(weights), key=default_sort_key) for one in _zeros(weight, context)),
        *(one for source in sources_of(statistic) for one in _edges(source, context)),
        *(() if problem.is_vector else _small_sizes(statistic, context)),
    ]
    # A prior averages over its parameter, and one value does not change an infinite average.
    kept = (one for one in found if not one.case.has(*problem.prior) and context.domain.decide(one.case) is not False)
    return list({one.case: one for one in kept}.values())


def _weights(expr: Basic) -> Iterator[Expr]:
    """Each constant that multiplies data. The weights of a sum's terms count as one, which is 0 if all of them are."""
    if not has_data(expr):
        return
    if expr.is_Mul:
        yield from (one for one in expr.args if not (has_data(one) or one.is_number or one.is_Matrix))
    for weight in (weight for arg in expr.args for weight in _weights(arg)):
        if not isinstance(expr, Sum | Product) or not weight.free_symbols & set(expr.variables):
            yield weight
        elif weight.has(Indexed):
            yield Sum(weight**2, *expr.limits)


def _zeros(weight: Expr, context: Context) -> Iterator[Special]:
    if context.domain.is_nonzero(weight):
        return
    for factor in factors_of(weight.as_numer_denom()[0])[1]:
        symbol, *others = by_name(factor.free_symbols) or [None]
        roots = real_roots(factor, symbol, context.domain) if isinstance(symbol, Symbol) and not others else None
        if roots is None:
            yield Special(Eq(factor, 0))
        else:
            yield from (Special(Eq(symbol, root), {symbol: root}) for root in roots)


def _edges(source: Any, context: Context) -> Iterator[Special]:
    """Such as p = 0 for a Bernoulli law, or a weight of 0 in a mixture."""
    law = source.family
    has_parts = law.has(Mixture, Discrete, Continuous)
    if not has_parts and not law.is_discrete:
        return
    # A bound that a symbol carries itself is not among the constraints.
    declared = ((symbol, declared_bounds(symbol)) for symbol in by_name(law.free_symbols) if isinstance(symbol, Symbol))
    sizes = [symbol - bounds.lower for symbol, bounds in declared if bounds.lower.is_finite and not bounds.lower_open]
    sizes += [size for fact in law.constraints for size, is_strict in margins(fact) if not is_strict]
    for size in (size for size in sizes if not size.has(Indexed) and source.index not in size.free_symbols):
        lines = ((symbol, linear_parts(size, symbol)) for symbol in by_name(size.free_symbols))
        roots = [(symbol, -line[1] / line[0]) for symbol, line in lines if line and line[0].is_number]
        if not roots:
            yield Special(Eq(size, 0))
        elif has_parts or _becomes_a_point(law, dict(roots[:1]), context):
            yield Special(Eq(*roots[0]), dict(roots[:1]))


def _becomes_a_point(law: Family, values: Mapping[Basic, Basic], context: Context) -> bool:
    try:
        return _only_value(remodel(law, values), context) is not None
    except ModelError:  # another constraint rules these values out
        return False


def _small_sizes(statistic: Basic, context: Context) -> Iterator[Special]:
    """X̄/X₁ is a constant at n = 1, and so is the third central moment at n = 2."""
    if isinstance(statistic, Tuple):
        yield from (one for part in statistic for one in _small_sizes(part, context))
    for sample in sources_of(statistic) if isinstance(statistic, Expr) else ():
        parts = [part for part in _random_parts(statistic) if sources_of(part) == (sample,)]
        compares = len(parts) > 1 or any(isinstance(part, SampleVariance) for part in parts)
        for size in _SMALL_SIZES[: degree_in_data(statistic) + 1] if compares and sample.size.is_Symbol else ():
            case = Eq(sample.size, size)
            if context.domain.decide(case) is not False and _collapses(statistic, {sample.size: size}, context):
                yield Special(case)


def _random_parts(statistic: Basic) -> set[Expr]:
    """The draws, observations and named statistics, also those within sums."""
    return statistic.atoms(Observation, Statistic) | set(filter(has_data, statistic.atoms(Indexed)))


def _collapses(statistic: Expr, sizes: Mapping[Basic, Basic], context: Context) -> bool:
    try:
        spelled = in_draws(remodel(statistic, sizes))
    except ModelError:  # it names a draw that so small a sample lacks
        return False
    if spelled.has(*_NOT_FINITE):
        return False
    plain = factored(spelled, {}, context)
    return len(sources_of(plain)) < len(sources_of(statistic)) or degree_in_data(plain) < degree_in_data(statistic)


def _at(values: Mapping[Basic, Basic], derive: Derive, statistic: Expr, context: Context) -> Step | None:
    def put(part: Any) -> Any:
        return map_leaves(part, lambda leaf: remodel(leaf, values))

    problem = context.problem
    try:
        changed = {name: put(getattr(problem, name)) for name in ("subjects", "sources", "target", "loss", "prior")}
        inner = Context(problem.but(**changed), Domain(put(context.domain.facts)))
        statistic = put(statistic)
        if fixed := point_masses(statistic, inner):
            return _with_constants(derive, statistic, fixed, inner)
        return unless_degenerate(derive, statistic, inner)
    except (ModelError, NoClosedForm, UndefinedError):
        return None


def point_masses(statistic: Expr, context: Context) -> dict[Any, Expr]:
    """The sources that can take only one value, with that value."""
    found = ((source, _only_value(source.family, context)) for source in sources_of(statistic) if source.is_iid)
    return {source: value for source, value in found if value is not None}


def _only_value(law: Family, context: Context) -> Expr | None:
    if not law.is_discrete:
        return None
    for point in law.support if law.support.is_FiniteSet else map(context.domain.refine, law.ends):
        if not point.is_infinite and context.domain.refine(law.density(point)) == 1:
            return point
    return None


def at_point_masses(statistic: Expr, fixed: Mapping[Any, Expr]) -> Expr:
    """``statistic`` when every draw of each source in ``fixed`` has the value given."""
    values = {
        part: S.Zero if isinstance(part, SampleVariance) else fixed[source]
        for part in _random_parts(statistic)
        for source in sources_of(part)
        if source in fixed
    }
    try:
        return substitute(statistic, values).replace(_is_fixed_total, lambda total: total.doit(deep=False))
    except (TypeError, ValueError):  # sympy refuses to compare 1/0, as in max(1, 1/X̄)
        return S.NaN


def _with_constants(derive: Derive, statistic: Expr, fixed: Mapping[Any, Expr], context: Context) -> Step:
    plain = at_point_masses(statistic, fixed)
    step = None if plain.has(*_NOT_FINITE[2:]) else unless_degenerate(derive, plain, context)
    if step is None or step.value.has(*_NOT_FINITE[2:]):
        raise UndefinedError(f"The data can take only one value here, and {statistic} is not defined at it.")
    facts = (
        Step(None, S.true, say("The law {} takes only the value {}.", one.family, value))
        for one, value in fixed.items()
    )
    return step.but(uses=(*facts, *step.uses))


def _is_fixed_total(part: Basic) -> bool:
    return isinstance(part, Sum | Product) and not part.function.has(*part.variables)
