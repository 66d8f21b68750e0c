"""A statistic that sees each draw, or each pair of draws, only through one function is a statistic of a new sample."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from sympy import Add, Basic, Expr, Indexed, Product, S, Sum, Symbol

from symrisk.algebra.bounds import linear_parts
from symrisk.errors import NoClosedForm
from symrisk.model.atoms import sources_of, substitute
from symrisk.model.data import Observation, Sample
from symrisk.model.families.lattice import Lattice
from symrisk.probability.context import Context
from symrisk.probability.sampling.variables import Rewriting, auxiliary_name, leaves, shown_once, with_leaves
from symrisk.steps import Step, say


def resampled(expr: Basic, law_of: Callable[[Expr, Context], Step], context: Context) -> Rewriting | None:
    """``expr`` in the sample of differences Xᵢ − Yᵢ, of logarithms, or of whatever else all its sums are built on."""
    totals = sorted((total for total in expr.atoms(Sum, Product) if _own_draws(total.function, total)), key=str)
    if not totals or any(len(total.limits) > 1 for total in totals):
        return None
    first = min(totals, key=lambda total: len(leaves(total.function)))
    (index,), draws = first.variables, _own_draws(first.function, first)
    samples = [draw.base for draw in draws]
    if not all(sample.is_iid and sample.size == samples[0].size for sample in samples):
        return None
    for core in _cores(first.function, draws):
        if core in draws or with_leaves(core, dict.fromkeys(draws, Symbol("draw"))).has(index):
            continue
        if len(draws) == 1 and _is_linear(core, draws[0]) and leaves(first.function) != draws:
            continue  # rescaling the sample gains nothing, and |X̄ − Xᵢ| would be rescaled without end
        name = auxiliary_name("D W V", core, expr, context)
        trial = Sample(name, samples[0].family, samples[0].size)
        if set(samples) & set(sources_of(_replaced(expr, core, draws, index, trial))):
            continue
        try:
            law = law_of(
                with_leaves(core, {draw: Observation(draw.base.name, draw.base.family) for draw in draws}), context
            )
        except NoClosedForm:
            continue
        if law.conditions is not S.true or isinstance(law.value, Lattice):
            continue
        new = Sample(name, law.value, samples[0].size)
        reason = say("The data enter only through the independent variables")
        trusted = all(step.trusted for step in law.walk())
        step = Step(Indexed(new, index), law.value, reason, (core,), relation=("=", "~"), trusted=trusted)
        return Rewriting(_replaced(expr, core, draws, index, new), (shown_once(new, step, context),))
    return None


def _own_draws(term: Expr, total: Sum | Product) -> list[Indexed]:
    return [leaf for leaf in leaves(term) if leaf.is_Indexed and leaf.indices[0] in total.variables]


def _cores(term: Basic, draws: list[Indexed]) -> Iterator[Expr]:
    """The parts of ``term`` that are functions of all these draws and of no other data, from the smallest."""
    holding = [arg for arg in term.args if arg.has(*draws)] if term not in leaves(term) else []
    if len(holding) == 1:
        yield from _cores(holding[0], draws)
    part = Add(*holding) if term.is_Add else term
    if isinstance(part, Expr) and leaves(part) == draws:
        yield part


def _replaced(expr: Basic, core: Expr, draws: list[Indexed], index: Symbol, new: Sample) -> Basic:
    x = Symbol("draw", real=True)
    line = linear_parts(with_leaves(core, {draws[0]: x}), x)
    positions = {draw.indices[0] for draw in expr.atoms(Indexed) if draw.base == draws[0].base}

    def at(part: Expr, position: Expr) -> Expr:
        return substitute(part, {index: position})

    if line is None or not all(_is_linear(core, draw) for draw in draws):
        return substitute(expr, {at(core, position): Indexed(new, position) for position in positions})
    # Solving for the first draw reaches its mean too, and the other draws then cancel.
    solved = (Indexed(new, index) - line[1]) / line[0]
    values = {at(draws[0], position): at(solved, position) for position in positions}
    values[draws[0].base.mean()] = with_leaves(solved, {leaf: leaf.base.mean() for leaf in leaves(solved)})
    return substitute(expr, values)


def _is_linear(expr: Expr, draw: Indexed) -> bool:
    x = Symbol("draw", real=True)
    line = linear_parts(with_leaves(expr, {draw: x}), x)
    return line is not None and not leaves(line[0])
