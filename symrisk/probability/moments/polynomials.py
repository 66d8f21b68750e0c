"""A statistic multiplied out in its totals, and the expectation of each product of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sympy import Add, And, Dummy, Expr, Mul, Rational, S, Sum, Symbol, default_sort_key
from sympy.logic.boolalg import Boolean

from symrisk.algebra import rings
from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.forms import factored
from symrisk.algebra.lengths import length
from symrisk.algebra.outcome import diverges
from symrisk.algebra.rings import Powers, ring_of, sum_of
from symrisk.caching import cached_property
from symrisk.errors import UndefinedError
from symrisk.model.atoms import has_data, sources_of
from symrisk.model.data import Sample, SampleMean, SampleVariance, degree_in_data
from symrisk.probability.context import Context
from symrisk.probability.facts.moments import known_moment
from symrisk.probability.moments.draws import DrawMoments
from symrisk.probability.moments.products import ProductMoments
from symrisk.probability.moments.totals import POSITION, Total, Totals, draws_in, with_plain_sums
from symrisk.steps import Step

#: The coefficient of each product of totals.
Polynomial = dict[Powers, Expr]


class Expansion:
    """Statistics as polynomials in the same totals. Raises ``NotPolynomial`` for any that is not one."""

    def __init__(self, statistics: tuple[Expr, ...], context: Context) -> None:
        self.statistics, self.context = statistics, context
        #: The steps that give the means about which the draws are centred.
        self.centring = _centring(statistics, context)
        centres = {source: step.value for source, step in self.centring.items()}
        named = Totals(context, centres)
        self.draws = DrawMoments(context, centres)
        #: Each statistic in the names of the totals, as it was written.
        self.unexpanded = [named.polynomial(statistic) for statistic in statistics]
        self.totals: list[Total] = list(named.names)
        self.names: list[Symbol] = list(named.names.values())
        self.polynomials = [multiplied_out(expr, self.names) for expr in self.unexpanded]

    @cached_property
    def is_linear(self) -> bool:
        return all(sum(powers) <= 1 for polynomial in self.polynomials for powers in polynomial)

    def unit(self, place: int) -> Powers:
        return tuple(int(other == place) for other in range(len(self.totals)))

    def means(self, polynomials: Iterable[Polynomial]) -> tuple[list[Expr], Boolean]:
        """The expectation of each polynomial, and what was required of the sizes."""
        polynomials = list(polynomials)
        wanted = list(dict.fromkeys(powers for polynomial in polynomials for powers in polynomial))
        coefficients = [coefficient for polynomial in polynomials for coefficient in polynomial.values()]
        engine = ProductMoments(self.totals, wanted, coefficients, self.draws, self.context)
        sums = (
            sum_of(
                (engine.lift(coefficient) * engine.moment(powers) for powers, coefficient in polynomial.items()),
                engine.ring,
            )
            for polynomial in polynomials
        )
        return [as_cancelled_expr(total) for total in sums], And(*engine.requires)

    def tidy(self, value: Expr, *given: Boolean) -> Expr:
        """``value`` in textbook form, and in the user's own sums over covariates where that is shorter."""
        context = self.context.given(*given)
        best = context.tidy(with_plain_sums(value, context))
        own = {total for statistic in self.statistics for total in statistic.atoms(Sum) if not has_data(total)}
        for total in (
            sorted(own, key=lambda one: (-len(one.atoms(Sum)), default_sort_key(one))) if best.has(Sum) else ()
        ):
            plain, name = with_plain_sums(total, context), Dummy(real=True)
            for part in sorted(plain.atoms(Sum), key=default_sort_key) if plain.is_Add else ():
                unknown = Dummy()
                line = linear_parts(plain.xreplace({part: unknown}).expand(), unknown)
                if line is not None and line[0] != 0 and not line[0].has(Sum):
                    form = context.tidy(best.xreplace({part: (name - line[1]) / line[0]})).xreplace({name: total})
                    best = form if length(form) <= length(best) else best
        return best

    def shortened(self, value: Expr) -> Expr:
        """A value on the way to the answer, for which one product will do."""
        return (
            factored(value, self.context.domain)
            if value.is_rational_function() and not value.has(Sum)
            else self.tidy(value)
        )

    def written(self, place: int) -> tuple[Expr, Expr]:
        """How the page writes a total, and the total as a multiple of that: X̄ and n for ΣXᵢ."""
        total, index = self.totals[place], self.draws.index
        term = self.draws.written(total.term)
        if total.is_single:
            return term.xreplace({index: total.first}), S.One
        sample = total.term.base if total.term.is_Indexed else None
        if isinstance(sample, Sample) and (total.first, total.last) == (1, sample.size):
            named = {one.source for statistic in self.statistics for one in statistic.atoms(SampleMean, SampleVariance)}
            if sample in named:
                return sample.mean() - self.draws.centres.get(sample, 0), sample.size
        return Sum(term, (index, total.first, total.last)), S.One


def multiplied_out(expr: Expr, names: list[Symbol]) -> Polynomial:
    hidden: dict[Expr, Dummy] = {}

    def hide(part: Expr) -> Expr:
        """Coefficients stay as they are."""
        if part.is_Atom:
            return part
        if not part.has(*names):
            return hidden.setdefault(part, Dummy())
        return part.func(*map(hide, part.args))

    masked = hide(expr)
    ring, lift = ring_of([masked], *names)
    back = {name: part for part, name in hidden.items()}
    others = [symbol.xreplace(back) for symbol in ring.symbols[len(names) :]]
    terms: dict[Powers, list[Expr]] = defaultdict(list)
    whole = lift(masked)
    for powers, number in whole.terms():
        factors = (other**power for other, power in zip(others, powers[len(names) :], strict=True) if power)
        terms[powers[: len(names)]].append(Mul(Rational(number, whole.denominator), *factors))
    polynomial = {powers: Add(*terms[powers]) for powers in sorted(terms, reverse=True)}
    return {powers: coefficient for powers, coefficient in polynomial.items() if not _vanishes(coefficient)}


def product_of(first: Polynomial, second: Polynomial) -> Polynomial:
    terms: dict[Powers, list[Expr]] = defaultdict(list)
    for left, a in first.items():
        for right, b in second.items():
            terms[tuple(map(int.__add__, left, right))].append(a * b)
    return {powers: Add(*parts) for powers, parts in terms.items()}


def _vanishes(coefficient: Expr) -> bool:
    return coefficient == 0 or (coefficient.is_Add and factors_of(coefficient)[0] == 0)


def as_cancelled_expr(polynomial: rings.Polynomial) -> Expr:
    """A ring element as an expression, with n·(1/n) cancelled before sympy sees thousands of terms."""
    symbols = polynomial.ring.symbols
    pairs = [
        (symbols.index(1 / symbol), place)
        for place, symbol in enumerate(symbols)
        if symbol.is_Pow and symbol.exp == -1 and 1 / symbol in symbols
    ]

    def cancelled(powers: Powers) -> Powers:
        reduced = list(powers)
        for up, down in pairs:
            shared = min(reduced[up], reduced[down])
            reduced[up], reduced[down] = reduced[up] - shared, reduced[down] - shared
        return tuple(reduced)

    terms = ((cancelled(powers), number) for powers, number in polynomial.terms())
    return polynomial.ring.of_terms(terms, polynomial.denominator).as_expr()


def _centring(statistics: tuple[Expr, ...], context: Context) -> dict[Any, Step]:
    """Centre a sample where the statistic is built from deviations, or its law is tabulated by central moments."""
    found = {}
    for source in sources_of(*statistics):
        origin = known_moment(source.family, 0) if isinstance(source, Sample) and source.is_iid else None
        if origin is None or not all(_is_algebraic(statistic) for statistic in statistics):
            continue
        totals = [total for statistic in statistics for total in statistic.atoms(Sum) if total.has(source)]
        deviates = any(one.source == source for statistic in statistics for one in statistic.atoms(SampleVariance))
        deviates |= any(total.function.has(SampleMean, Sum) or len(draws_in(total.function)) > 1 for total in totals)
        if deviates or (origin.about != 0 and max(map(degree_in_data, statistics)) > 1):
            mean = DrawMoments(context).mean(source[POSITION])
            usable = not isinstance(mean, UndefinedError) and mean.conditions is S.true and not diverges(mean.value)
            if usable and mean.value != 0 and (deviates or mean.value == origin.about):  # type: ignore[union-attr]
                found[source] = mean
    return found  # type: ignore[return-value]


def _is_algebraic(expr: Expr) -> bool:
    """Whether the draws enter by sums, products and whole powers alone."""
    if not has_data(expr) or expr.is_Atom:
        return True
    if isinstance(expr, Sum):
        return _is_algebraic(expr.function)
    is_whole_power = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
    return (expr.is_Add or expr.is_Mul or is_whole_power) and all(map(_is_algebraic, expr.args))
