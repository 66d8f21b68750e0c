"""Minimal sufficient statistics by factorisation, and the proof that they are complete."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sympy import Add, Eq, Expr, Matrix, Max, Min, S, Symbol, Tuple, exp, linsolve, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import margins
from symrisk.algebra.cases import cancelled
from symrisk.algebra.logic import conjuncts
from symrisk.errors import ModelError, NoClosedForm
from symrisk.inference.growing_support import complete_count
from symrisk.inference.independence import affine_rank, combination, rank
from symrisk.inference.joint import Draw, JointDensity, joint_density
from symrisk.inference.ranges import data_domain, declared_facts, range_of
from symrisk.inference.separation import depends
from symrisk.inference.symbols import function_of, listed
from symrisk.model.atoms import has_data, substitute
from symrisk.model.data import OrderStatistic
from symrisk.model.sets import indicator
from symrisk.probability.context import Context
from symrisk.steps import Factors, Held, Label, Step, Text, say


@dataclass(frozen=True)
class Edge:
    """A bound that the data put on a function of the parameters: ``side``·(``end`` − ``statistic``) ≥ 0."""

    end: Expr
    side: int
    statistic: Expr

    @property
    def stop(self) -> Expr | None:
        """The value that the parameter space keeps the end from passing, as 1 in max(1, X₍ₙ₎)."""
        if not isinstance(self.statistic, Max if self.side > 0 else Min):
            return None
        fixed = [part for part in self.statistic.args if not has_data(part)]
        return self.statistic.func(*fixed) if fixed else None

    @property
    def extreme(self) -> Expr:
        """The statistic without that value."""
        return self.statistic if self.stop is None else self.statistic.func(*filter(has_data, self.statistic.args))


@dataclass(frozen=True)
class Reduction:
    """The log-likelihood is Σ natural·sum + ``level`` within the ``edges``, but for a term free of the parameters."""

    parameters: tuple[Symbol, ...]
    sums: tuple[Expr, ...]
    natural: tuple[Expr, ...]
    level: Expr
    edges: tuple[Edge, ...]

    @property
    def statistics(self) -> tuple[Expr, ...]:
        extremes = (_essential(edge.statistic) for edge in self.edges)
        return (*dict.fromkeys(extremes), *self.sums)


def sufficient_statistic(context: Context) -> Step:
    """A minimal sufficient statistic for the unknowns."""
    sources, unknown = context.problem.sources, context.problem.unknown
    if (count := lone_count(context)) is not None:
        return count
    found, density = reduction(sources, unknown, context), joint_density(sources, context)
    _require_free_ends(found, context)
    kernel = density.kernel * indicator(density.support)
    factorised = Step(
        function_of("L", unknown),
        kernel if density.constant == 1 else Factors(Held(kernel), Held(density.constant)),
        say("The joint density is" if density.constant == 1 else "The joint density factors as"),
        (density.written * indicator(density.support),) if density.written != density.kernel else (),
    )
    reason = say("By the factorisation theorem a sufficient statistic for {} is", listed(unknown))
    remark = say(
        "The likelihoods of two data sets are proportional only when it is the same for both, so it is minimal."
    )
    return Step(statistic_label(context), listed(found.statistics), reason, uses=(factorised,), remark=remark)


def lone_count(context: Context) -> Step | None:
    """The proof that the data are one complete count, where its law does not factorise."""
    if not context.problem.unknown or joint_density(context.problem.sources, context).is_separable:
        return None
    return context.once("lone count", lambda: complete_count(statistic_label(context), context))


def _require_free_ends(found: Reduction, context: Context) -> None:
    """Every extreme matters if the parameter space lets the ends of the support close in on the data."""
    moving = [one for one in found.parameters if any(edge.end.has(one) for edge in found.edges)]
    is_tangled = not all(edge.end.is_Symbol for edge in found.edges)
    facts = [*context.problem.assumed, *(fact for one in moving for fact in declared_facts(one))]
    facts = [part for fact in facts for part in conjuncts(fact) if len(moving) > 1 and depends(part, moving)]
    # A bound on one end alone is in that end's statistic already.
    facts = [fact for fact in facts if is_tangled or len(fact.free_symbols & set(moving)) > 1]
    gaps = [edge.end - edge.statistic for edge in found.edges]
    if not facts or (Matrix(gaps).jacobian(moving).has(*moving) and not context.problem.assumed):
        return
    support = joint_density(context.problem.sources, context).support
    known = data_domain(sorted(support.atoms(OrderStatistic), key=str), support, found.parameters, context)
    is_linear = len(gaps) == len(moving) and not Matrix(gaps).jacobian(moving).has(*moving)
    tight = dict(zip(moving, *linsolve(gaps, moving), strict=True)) if is_linear else {}
    sizes = [[size for size, _ in margins(fact)] for fact in facts]
    if not tight or not all(own and all(known.is_nonnegative(substitute(one, tight)) for one in own) for own in sizes):
        raise NoClosedForm(
            f"{listed(found.statistics)} is sufficient, but on this parameter space it was not shown to be minimal."
        )


def statistic_label(context: Context) -> Label:
    return Label(context.fresh("U V W").name)


def reduction(sources: Sequence[Any], parameters: tuple[Symbol, ...], context: Context) -> Reduction:
    def derive() -> Reduction:
        density = joint_density(sources, context, parameters)
        if not density.terms and density.support is S.true:
            raise ModelError(
                f"The model does not depend on {listed(parameters)}. It has {list(context.problem.parameters)}."
            )
        if not density.is_separable:
            inside = next(statistic for statistic in density.statistics if depends(statistic, parameters))
            raise NoClosedForm(
                f"The parameter cannot be taken out of {inside}, so no sufficient statistic of fixed size was found. "
                "The data themselves are sufficient, and so are the order statistics of an i.i.d. sample.",
                density.kernel,
            )
        terms = _without_last_counts(density, sources, context)
        sums, natural, level = _independent_terms(terms, parameters, context)
        return Reduction(parameters, sums, natural, level, _edges(density.support, parameters, context))

    return context.once(("reduction", tuple(sources), parameters), derive)


def completeness(found: Reduction, context: Context) -> Text | None:
    """Why the sufficient statistic is complete, or ``None`` if no theorem here says so."""
    parameters, ends = found.parameters, [edge.end for edge in found.edges]
    moving = [*found.natural, *ends]
    if any(depends(equation, parameters) for fact in context.domain.facts for equation in fact.atoms(Eq)):
        return None
    if any(one.is_integer and depends(Tuple(*found.natural), {one}) for one in parameters):
        return None
    if any(_is_cut_short(edge, context, alone=len(moving) == 1) for edge in found.edges):
        return None
    if rank(moving, parameters, context.domain) < len(moving):
        return None
    if not ends:
        return say(
            "This is an exponential family whose natural parameter {} ranges over an open set, so it is also complete.",
            listed([context.tidy(one) for one in found.natural]),
        )
    if not found.natural:
        step = "taking differences of" if any(one.is_integer for one in parameters) else "differentiating"
        return say(
            f"It is also complete: if a function of it has mean zero at every {{}}, then {step} that mean shows the "
            "function to vanish.",
            listed(parameters),
        )
    return say(
        "It is also complete: if a function of it has mean zero throughout, differentiating in {} leaves a Laplace "
        "transform in {} that vanishes, and so the function does.",
        listed(ends),
        listed([context.tidy(one) for one in found.natural]),
    )


def _is_cut_short(edge: Edge, context: Context, *, alone: bool) -> bool:
    """Whether the parameter space stops the end before the support has shrunk to nothing, as θ ≥ 1 does.

    That is harmless to an end that is ``alone``: the mean where it stops settles the function at that one value.
    """
    statistic = edge.extreme if alone else edge.statistic
    if any(not has_data(part) for extreme in statistic.atoms(Max, Min) for part in extreme.args):
        return True
    unknown = set(context.problem.unknown)
    restrictions = [fact for fact in context.problem.assumed if depends(fact, edge.end.free_symbols & unknown)]
    return any(not edge.end.is_Symbol or len(fact.free_symbols & unknown) > 1 for fact in restrictions)


def _essential(statistic: Expr) -> Expr:
    """A statistic less any constant that scales or shifts it."""
    varying = [part for part in statistic.args if has_data(part)]
    is_one_to_one = statistic.is_Add or statistic.is_Mul or isinstance(statistic, exp | log)
    return _essential(varying[0]) if is_one_to_one and len(varying) == 1 else statistic


def _without_last_counts(density: JointDensity, sources: Sequence[Any], context: Context) -> dict[Expr, Expr]:
    """The counts of all cases add up to the sample size, so one of them says nothing more."""
    terms = dict(density.terms)
    for draw in (Draw(source, context) for source in sources):
        *others, last = counts = [draw.total(S.One, case) for case, _ in draw.branches]
        if others and all(count in terms for count in counts):
            weight = terms.pop(last)
            terms |= {count: terms[count] - weight for count in others}
            terms[S.One] = terms.get(S.One, S.Zero) + weight * draw.source.size
    return terms


def _independent_terms(
    terms: dict[Expr, Expr], parameters: tuple[Symbol, ...], context: Context
) -> tuple[tuple[Expr, ...], tuple[Expr, ...], Expr]:
    """Merge the sums whose coefficients are linearly dependent."""
    sums: list[Expr] = []
    natural: list[Expr] = []
    for statistic, coefficient in terms.items():
        if statistic == 1 or not depends(cancelled(coefficient), parameters):
            continue
        if not natural or affine_rank([*natural, coefficient], parameters, context.domain) > len(natural):
            sums.append(statistic)
            natural.append(coefficient.as_independent(*parameters, as_Add=True)[1])
            continue
        if (weights := combination(coefficient, natural, parameters, context.domain.interior)) is None:
            raise NoClosedForm(f"{listed([*sums, statistic])} is sufficient, but it was not shown to be minimal.")
        sums = [total + weight * statistic for total, weight in zip(sums, weights[1:], strict=True)]
    scales = [_scale(total) for total in sums]
    return (
        tuple(
            Add(*(cancelled(term * scale) for term in Add.make_args(total)))
            for total, scale in zip(sums, scales, strict=True)
        ),
        tuple(coefficient / scale for coefficient, scale in zip(natural, scales, strict=True)),
        terms.get(S.One, S.Zero),
    )


def _scale(total: Expr) -> Expr:
    """What clears the numbers in the denominators."""
    return 1 / total.as_content_primitive()[0] if total.is_Add else S.One


def _edges(support: Boolean, parameters: tuple[Symbol, ...], context: Context) -> tuple[Edge, ...]:
    if support is S.true:
        return ()
    bounds = sorted(conjuncts(support), key=str)
    if any(len(bound.free_symbols & set(parameters)) > 1 for bound in bounds):
        edges = [Edge(one.gts, 1, one.lts) if has_data(one.lts) else Edge(one.lts, -1, one.gts) for one in bounds]
        if rank([edge.end for edge in edges], parameters, context.domain) < len(edges):
            raise NoClosedForm(f"The data enter the support {support} in a way that was not reduced further.")
        return tuple(sorted(edges, key=lambda edge: edge.side))
    extremes = sorted({side for bound in bounds for side in bound.args if has_data(side)}, key=str)
    known = data_domain(extremes, support, parameters, context)
    edges = []
    for parameter in (one for one in parameters if support.has(one)):
        own = [fact for fact in (*context.domain.facts, *bounds) if fact.free_symbols & set(parameters) == {parameter}]
        if (allowed := range_of(parameter, own, known)) is None:
            raise NoClosedForm(f"The values of {parameter} that the data allow were not shown to form one interval.")
        edges += [
            Edge(parameter, side, end) for side, end in zip((1, -1), allowed.ends(known), strict=True) if has_data(end)
        ]
    return tuple(sorted(edges, key=lambda edge: edge.side))
