"""Writes a statistic as a polynomial in totals: sums of one function of the draws over a range of positions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sympy import Add, Basic, Dummy, Expr, Indexed, Mul, S, Sum, Symbol, exp, expand_mul

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.integrals import summate
from symrisk.caching import cached_property
from symrisk.errors import NoClosedForm
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.data import (
    Index,
    Observation,
    Sample,
    SampleMean,
    SampleVariance,
    Statistic,
    degree_in_data,
    index_for,
)
from symrisk.probability.context import Context

#: The position of a draw within a total.
POSITION = Index("_i", integer=True, positive=True)
#: Moments of higher degree in the data are refused.
HIGHEST_DEGREE = 60


class NotPolynomial(Exception):
    """The statistic is for another rule."""


@dataclass(frozen=True)
class Total:
    """The sum of ``term`` for ``POSITION`` from ``first`` to ``last``. A single draw is a sum of one."""

    term: Expr
    first: Expr = S.One
    last: Expr = S.One

    @cached_property
    def draws(self) -> frozenset[Expr]:
        return draws_in(self.term)

    @cached_property
    def sources(self) -> tuple[Any, ...]:
        return sources_of(self.term)

    @cached_property
    def lags(self) -> frozenset[int]:
        return frozenset(int(draw.indices[0] - POSITION) if draw.is_Indexed else 0 for draw in self.draws)

    @property
    def is_single(self) -> bool:
        return self.first == self.last

    @cached_property
    def has_equal_terms(self) -> bool:
        """Whether every term has the same law."""
        weighted = substitute(self.term, {draw: Dummy() for draw in self.draws}).has(POSITION)
        return not weighted and all(source.is_iid for source in self.sources)

    def written(self, index: Symbol) -> Expr:
        if self.is_single:
            return self.term.xreplace({POSITION: self.first})
        return Sum(self.term.xreplace({POSITION: index}), (index, self.first, self.last))


def draws_in(expr: Basic) -> frozenset[Expr]:
    indexed = (draw for draw in expr.atoms(Indexed) if isinstance(draw.base, Sample))
    return frozenset((*indexed, *expr.atoms(Observation)))


class Totals:
    """Names each total that it meets with a symbol. ``centres`` shifts a source's draws: X stands for X − centre."""

    def __init__(self, context: Context, centres: dict[Any, Expr] | None = None) -> None:
        self._context = context
        self._centres = centres or {}
        self.names: dict[Total, Symbol] = {}

    @property
    def by_name(self) -> dict[Symbol, Total]:
        return {name: total for total, name in self.names.items()}

    def polynomial(self, expr: Expr) -> Expr:
        """``expr`` as a polynomial in the names of totals, not multiplied out."""
        if degree_in_data(expr) > HIGHEST_DEGREE:
            raise NotPolynomial
        spelled = _spelled_out(expr)
        centred = {
            draw: draw + self._centres[draw.base if draw.is_Indexed else draw]
            for draw in draws_in(spelled)
            if (draw.base if draw.is_Indexed else draw) in self._centres
        }
        return self._convert(substitute(spelled, centred), frozenset())

    def _convert(self, expr: Expr, open_indices: frozenset[Symbol]) -> Expr:
        """Draws at the index of an enclosing sum are left for that sum."""
        check_deadline()
        if not has_data(expr):
            return with_plain_sums(expr, self._context)
        if isinstance(expr, Sum):
            return self._sum(expr, open_indices)
        if expr.is_Add or expr.is_Mul:
            return expr.func(*(self._convert(arg, open_indices) for arg in expr.args))
        if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
            return self._convert(expr.base, open_indices) ** expr.exp
        if any(has_data(total) for total in expr.atoms(Sum)) or expr.has(Statistic) or getattr(expr, "limits", None):
            raise NotPolynomial
        draws = draws_in(expr)
        if isinstance(expr, exp) and len(draws) > 1 and (exponent := expand_mul(expr.args[0])).is_Add:
            return Mul(*(self._convert(exp(term), open_indices) for term in exponent.args))
        positions = {draw.indices[0] if draw.is_Indexed else None for draw in draws}
        if all(position is not None and position.free_symbols & open_indices for position in positions):
            return expr
        if len(draws) > 1 or expr.free_symbols & open_indices:
            raise NotPolynomial
        (draw,) = draws
        if not draw.is_Indexed:
            return self._name(Total(expr))
        return self._name(Total(expr.xreplace({draw: Indexed(draw.base, POSITION)}), draw.indices[0], draw.indices[0]))

    def _sum(self, total: Sum, open_indices: frozenset[Symbol]) -> Expr:
        *inner, (index, first, last) = total.limits
        if (first.free_symbols | last.free_symbols) & open_indices or last.is_infinite:
            raise NotPolynomial
        body = Sum(total.function, *inner) if inner else total.function
        if (over_pairs := _over_all_pairs(body, index, first, last)) is not None:
            return self._convert(over_pairs, open_indices)
        fresh = Index(f"_i{len(open_indices)}", integer=True, positive=True)
        body = self._convert(_renamed(body, index, fresh), open_indices | {fresh})
        collected: dict[Expr, list[Expr]] = {}
        for term in _terms_in(body, fresh):
            coefficient, varying = term.as_independent(fresh, as_Add=False)
            if varying.free_symbols & (open_indices | set(self.names.values())):
                raise NotPolynomial
            collected.setdefault(varying, []).append(coefficient)
        return Add(*(Add(*parts) * self._summed(varying, fresh, first, last) for varying, parts in collected.items()))

    def _summed(self, term: Expr, index: Symbol, first: Expr, last: Expr) -> Expr:
        if not has_data(term):
            return sum_over(term, index, first, last, self._context)
        offsets = [draw.indices[0] - index for draw in draws_in(term)]
        if not all(offset.is_Integer for offset in offsets):
            raise NotPolynomial
        shift = min(offsets)
        return self._name(Total(term.xreplace({index: POSITION - shift}), first + shift, last + shift))

    def _name(self, total: Total) -> Symbol:
        if total not in self.names:
            self.names[total] = Symbol(f"_total{len(self.names)}", real=True)
        return self.names[total]


def sum_over(term: Expr, index: Symbol, first: Expr, last: Expr, context: Context) -> Expr:
    """A sum with no data in it: in closed form, but for sums over covariates."""
    if not term.has(index):
        return term * (last - first + 1)
    if first == last:
        return term.xreplace({index: first})
    parts: dict[Expr, Expr] = {}
    for part in _terms_in(term, index):
        coefficient, varying = part.as_independent(index, as_Add=False)
        parts[varying] = parts.get(varying, S.Zero) + coefficient
    result = S.Zero
    for varying, coefficient in parts.items():
        if varying.has(Indexed):
            shown = index_for(*context.problem.symbols)
            result += coefficient * Sum(varying.xreplace({index: shown}), (shown, first, last))
            continue
        outcome = summate(varying, index, first, last, context.domain)
        if not outcome.trusted or outcome.requires is not S.true:
            raise NoClosedForm("No closed form was found for a sum over the draws.", Sum(varying, (index, first, last)))
        result += coefficient * context.tidy(outcome.value)
    return result


def with_plain_sums(expr: Expr, context: Context) -> Expr:
    """``expr`` with its data-free sums written as ``sum_over`` writes them, so that equal sums cancel."""

    def plain(total: Sum) -> Expr:
        result = total.function
        for index, first, last in total.limits:
            result = sum_over(result, index, first, last, context)
        return result

    return expr.replace(lambda part: isinstance(part, Sum), plain) if expr.has(Sum) else expr


def _spelled_out(expr: Expr) -> Expr:
    """Named statistics by their definitions."""
    while named := expr.atoms(SampleMean, SampleVariance):
        expr = substitute(expr, {statistic: statistic.definition() for statistic in named})
    return expr


def _renamed(body: Expr, index: Symbol, fresh: Symbol) -> Expr:
    """``body`` with its free occurrences of ``index`` renamed."""
    shadowing = {total: total for total in body.atoms(Sum) if index not in total.free_symbols}
    return substitute(body, shadowing | {index: fresh})


def _terms_in(expr: Expr, index: Symbol) -> list[Expr]:
    """The terms of ``expr``, multiplied out in all that depends on ``index`` and in nothing else."""
    hidden: dict[Expr, Dummy] = {}

    def hide(part: Expr) -> Expr:
        if not part.has_free(index):
            return part if part.is_Atom else hidden.setdefault(part, Dummy())
        if part.is_Add or part.is_Mul:
            constant, varying = part.as_independent(index, as_Add=part.is_Add)
            return part.func(
                hide(expand_mul(constant) if part.is_Add else constant), *map(hide, part.func.make_args(varying))
            )
        if part.is_Pow and part.exp.is_Integer and part.exp > 0:
            return hide(part.base) ** part.exp
        return part if part.is_Atom else hidden.setdefault(part, Dummy())

    expanded = hide(expr).expand(power_exp=False, power_base=False, log=False)
    back = {name: part for part, name in hidden.items()}
    return [term.xreplace(back) for term in Add.make_args(expanded)]


def _over_all_pairs(body: Expr, index: Symbol, first: Expr, last: Expr) -> Expr | None:
    """A symmetric kernel summed over pairs i < j is half of its sum over all pairs, less the diagonal."""
    coefficient, inner = body.as_independent(Sum, as_Add=False)
    if not isinstance(inner, Sum) or len(inner.limits) != 1 or not inner.limits[0].has(index):
        return None
    (other, start, stop), kernel = inner.limits[0], coefficient * inner.function
    if start - index in (0, 1) and stop - last in (0, start - index) and not stop.has(index):
        whole, with_diagonal = (first, stop), start == index
    elif index - stop in (0, 1) and first - start in (0, index - stop) and not start.has(index):
        whole, with_diagonal = (start, last), stop == index
    else:
        raise NotPolynomial
    if (kernel - substitute(kernel, {index: other, other: index})).expand() != 0:
        raise NotPolynomial
    diagonal = substitute(kernel, {other: index})
    on_diagonal = Sum(diagonal, (index, *whole)) if has_data(diagonal) else Sum(diagonal, (index, *whole)).doit()
    return (Sum(kernel, (other, *whole), (index, *whole)) + (on_diagonal if with_diagonal else -on_diagonal)) / 2
