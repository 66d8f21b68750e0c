"""Stands a plain symbol of known sign in for each statistic, so that algebra never looks inside the data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from sympy import (
    Basic,
    Dummy,
    Eq,
    Expr,
    Indexed,
    Integral,
    Piecewise,
    Product,
    S,
    Sum,
    Symbol,
    default_sort_key,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.algebra.logic import conjuncts
from symrisk.model.atoms import Datum, has_data, substitute
from symrisk.model.data import Sample, SampleMean, index_for
from symrisk.model.problem import map_leaves
from symrisk.model.sealing import sealed
from symrisk.probability.context import Context
from symrisk.probability.data_facts import is_whole
from symrisk.steps import Step


class Summary:
    """The statistics in ``exprs``. A sum of squares beside its plain sum is split into a mean and a spread."""

    def __init__(
        self, exprs: Sequence[Basic], possible: Sequence[Boolean], variables: Sequence[Symbol], context: Context
    ) -> None:
        """``possible`` lists what the model says of the data, whatever the values of the ``variables``."""
        self._variables = frozenset(variables)
        assumed = [fact for fact in (*context.problem.assumed, *context.domain.facts) if has_data(fact)]
        found = sorted({part for expr in (*exprs, *assumed) for part in self._statistics(expr)}, key=default_sort_key)
        self._rewritten = _in_fewer_statistics(found)
        kept = [part for one in found for part in self._statistics(self._rewritten.get(one, one))]
        relevant = [part for fact in possible for part in conjuncts(fact) if set(self._statistics(part)) <= set(kept)]
        known = context.given(*assumed, *relevant).knowing_data(*dict.fromkeys(kept))
        self._symbols: dict[Expr, Symbol] = {}
        #: The symbols that the page defines and then uses, as s for ΣXᵢ.
        self._abbreviations: dict[Symbol, Expr] = {}
        for statistic in sorted(dict.fromkeys(kept), key=lambda one: one.count_ops()):
            self._name(statistic, known)
        self._meanings = {symbol: statistic for statistic, symbol in self._symbols.items()}
        facts = (self._hide(fact) for fact in known.domain.facts if fact.free_symbols.isdisjoint(variables))
        #: The problem, knowing the ranges of the statistics and nothing of the variables.
        self.context = Context(context.problem, Domain(fact for fact in facts if not has_data(fact)))

    @property
    def symbols(self) -> frozenset[Symbol]:
        """The symbols that stand for data."""
        return frozenset(symbol for symbol, statistic in self._meanings.items() if has_data(statistic))

    def spreads_in(self, expr: Expr) -> list[Symbol]:
        """The symbols in ``expr`` that stand for a sum of squared deviations from a mean."""
        spreads = {part for form in self._rewritten.values() for part in self._statistics(form) if _is_spread(part)}
        return sorted({self._symbols[spread] for spread in spreads} & expr.free_symbols, key=str)

    def hide(self, expr: Any) -> Any:
        return self._hide(substitute(expr, self._rewritten))

    def reveal(self, expr: Any) -> Any:
        return map_leaves(expr, partial(_put_back, meanings=self._meanings))

    def definitions(self, *shown: Basic) -> list[Basic]:
        """The equations that define the abbreviations in ``shown``."""
        used = set().union(*(expr.free_symbols for expr in shown))
        return [Eq(name, total, evaluate=False) for name, total in self._abbreviations.items() if name in used]

    def publish(self, step: Step) -> Step:
        """The working as the page shows it. Its value and all its conditions are in the data themselves."""
        defined = {
            formula.lhs for one in step.walk() for formula in one.reason.formulas if isinstance(formula, Eq)
        } & set(self._abbreviations)
        shown = {symbol: statistic for symbol, statistic in self._meanings.items() if symbol not in defined}
        show = partial(map_leaves, change=partial(_put_back, meanings=shown))
        copies: dict[Step, Step] = {}
        for one in step.walk():
            copies[one] = (
                one.but(uses=())
                .map(show)
                .but(
                    uses=tuple(copies[used] for used in one.uses),
                    requires=self.reveal(self._almost_surely(one.requires)),
                    finite_if=self.reveal(self._almost_surely(one.finite_if)),
                    otherwise=self.reveal(one.otherwise),
                )
            )
        extras = self.reveal(step.extras) | ({"_abbreviated": copies[step].value} if defined else {})
        return copies[step].but(value=self.reveal(step.value), extras=extras)

    def _almost_surely(self, condition: Boolean) -> Boolean:
        """Two or more continuous draws are not all equal."""
        spreads = self.spreads_in(condition)
        return condition.xreplace({one > 0: self._meanings[one].limits[0][2] >= 2 for one in spreads})

    def _hide(self, expr: Basic) -> Any:
        return substitute(expr, self._symbols)

    def _statistics(self, expr: Basic) -> Iterator[Expr]:
        is_free = expr.free_symbols.isdisjoint(self._variables)
        if isinstance(expr, Sum | Product):
            if is_free:
                yield expr
        elif isinstance(expr, Datum | Indexed) or (is_free and _is_indicator(expr) and has_data(expr)):
            yield expr
        else:
            for arg in expr.args:
                yield from self._statistics(arg)

    def _name(self, statistic: Expr, known: Context) -> None:
        signs = known.domain.signs(statistic)
        facts = {"integer" if is_whole(statistic) else "real": True}
        for fact, allowed in (("positive", {1}), ("negative", {-1}), ("nonnegative", {0, 1}), ("nonpositive", {-1, 0})):
            if signs <= allowed:
                facts[fact] = True
        if isinstance(statistic, Sum | Product) and has_data(statistic):
            symbol = known.fresh(_letters(statistic), *self._symbols.values(), **facts)
            self._abbreviations[symbol] = statistic
        else:
            symbol = Symbol(f"({statistic})", **facts)
        self._symbols[statistic] = symbol


def _put_back(expr: Basic, meanings: dict[Symbol, Expr]) -> Basic:
    """sympy folds a ``Piecewise`` out of a sum that stands in another's condition, and the index escapes."""
    counts = {symbol for symbol, total in meanings.items() if isinstance(total, Sum | Product) and total.has(Piecewise)}

    def with_safe_conditions(cases: Piecewise) -> Expr:
        safe = {symbol: sealed(meanings[symbol]) for _, test in cases.args for symbol in test.free_symbols & counts}
        return Piecewise(*((value, test.xreplace(safe)) for value, test in cases.args)) if safe else cases

    if counts:
        expr = expr.replace(lambda part: isinstance(part, Piecewise), with_safe_conditions)
    return expr.replace(lambda part: isinstance(part, Sum | Integral), partial(_rebound, meanings)).xreplace(meanings)


def _rebound(meanings: dict[Symbol, Expr], total: Any) -> Expr:
    """A sum or an integral over the values of a statistic runs over a variable of its own."""
    if not (bound := [symbol for symbol in total.variables if symbol in meanings]):
        return total
    return total.xreplace({symbol: Dummy("z", **symbol.assumptions0) for symbol in bound})


def _in_fewer_statistics(found: list[Expr]) -> dict[Expr, Expr]:
    """Σg² as Σ(g − ḡ)² + nḡ², and only one of ΣXᵢ and X̄."""
    rewritten: dict[Expr, Expr] = {}
    for total in found:
        if not (isinstance(total, Sum) and has_data(total) and len(total.limits) == 1):
            continue
        ((index, first, size),) = total.limits
        sample: Any = total.function.base if isinstance(total.function, Indexed) else None
        is_plain = isinstance(sample, Sample) and (first, size) == (1, sample.size)
        squares = Sum(total.function**2, *total.limits)
        if first == 1 and squares in found and all(one.family.is_continuous for one in total.atoms(Sample)):
            mean, outer = (sample.mean(), index) if is_plain else (total / size, index_for(total))
            spread = Sum((total.function.xreplace({index: outer}) - mean) ** 2, (outer, 1, size))
            rewritten[squares] = spread + size * mean**2
            if is_plain:
                rewritten[total] = size * mean
        elif is_plain:
            rewritten[sample.mean()] = total / size
    return rewritten


def _letters(total: Expr) -> str:
    """The names that a page would give a sum over the data, best first."""
    test = total.function.args[0].cond if _is_indicator(total.function) else None
    if isinstance(test, Eq) and test.rhs.is_Integer and test.rhs >= 0:
        return f"n_{test.rhs} N_{test.rhs} m_{test.rhs}"
    return "Q R Q_1 Q_2" if _is_spread(total) else "s t u r"


def _is_spread(statistic: Expr) -> bool:
    return isinstance(statistic, Sum) and statistic.function.has(SampleMean, Sum)


def _is_indicator(expr: Basic) -> bool:
    return isinstance(expr, Piecewise) and {value for value, _ in expr.args} == {S.Zero, S.One}
