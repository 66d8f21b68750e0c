"""The joint density of independent samples and observations, factored and written in sums of the data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from sympy import (
    Add,
    And,
    Dummy,
    Eq,
    Expr,
    Indexed,
    Max,
    Min,
    Mul,
    Ne,
    Not,
    Piecewise,
    Product,
    S,
    Sum,
    Symbol,
    exp,
    log,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.caching import cached_property
from symrisk.errors import NoClosedForm
from symrisk.inference.separation import as_powers, depends, separated
from symrisk.model.atoms import has_data, substitute
from symrisk.model.data import Sample, index_for
from symrisk.model.families import Family, Piece
from symrisk.model.sets import between, indicator
from symrisk.probability.context import Context
from symrisk.probability.moments.totals import sum_over

#: In a sample up to this size, ends of the support that differ between draws are listed draw by draw.
_MOST_LISTED = 6


@dataclass(frozen=True)
class JointDensity:
    """The density is ``kernel * constant`` where ``support`` and ``fixed_support`` hold, and zero elsewhere."""

    parameters: tuple[Symbol, ...]
    #: The product of the draws' densities, before anything is collected.
    written: Expr
    #: The factors of the kernel, as (positive base, exponent).
    powers: tuple[tuple[Expr, Expr], ...]
    #: The factor that is free of the parameters.
    constant: Expr
    log_constant: Expr
    #: What the data say of the parameters, in the smallest and largest draw: θ ≥ X₍ₙ₎.
    support: Boolean
    #: The bounds on the data that involve no parameter.
    fixed_support: Boolean
    #: The logarithm of the kernel as {statistic: coefficient}. The statistic 1 has the term without data.
    terms: dict[Expr, Expr]

    @cached_property
    def kernel(self) -> Expr:
        """The factor that depends on the parameters."""
        return Mul(*(base**exponent for base, exponent in self.powers))

    @cached_property
    def log_kernel(self) -> Expr:
        return _log_of_product(self.powers)

    @property
    def statistics(self) -> tuple[Expr, ...]:
        """The sums over the data, and the functions of an observation, in the kernel."""
        return tuple(statistic for statistic in self.terms if statistic != 1)

    @property
    def is_separable(self) -> bool:
        """Whether no parameter is left inside a statistic, as μ is in Σ|Xᵢ − μ|."""
        return not any(depends(statistic, self.parameters) for statistic in self.statistics)


def joint_density(sources: Sequence[Any], context: Context, parameters: Sequence[Symbol] | None = None) -> JointDensity:
    """The density of all ``sources``, factored with respect to ``parameters``: by default, the unknowns."""
    chosen = tuple(context.problem.unknown if parameters is None else parameters)

    def derive() -> JointDensity:
        factors = _Factors(chosen, context.problem.unknown)
        for source in sources:
            factors.take(Draw(source, context))
        return factors.joined()

    return context.once(("joint density", tuple(sources), chosen), derive)


class Draw:
    """A typical draw of a source, whose value is the plain symbol ``x``."""

    def __init__(self, source: Any, context: Context) -> None:
        self.source, self._context = source, context
        self.is_sample = isinstance(source, Sample)
        self.index = index_for(*context.problem.symbols)
        self.family: Family = source.family_of(self.index) if self.is_sample else source.family
        self.x = Dummy("x", real=True)
        self.shown = Indexed(source, self.index) if self.is_sample else source
        self.varying = frozenset((self.x, self.index))

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        return self.family.pieces(self.x)

    @cached_property
    def domain(self) -> Domain:
        """The facts, with the parameters and ``x`` away from their edges."""
        is_open = self.family.is_continuous
        lower, upper = self.family.ends
        ends = product(_among(Max, lower), _among(Min, upper))
        return self._context.domain.interior.given(*(between(self.x, *pair, is_open, is_open) for pair in ends))

    @cached_property
    def branches(self) -> list[tuple[Boolean, Expr]]:
        """The density in cases that do not overlap."""
        spread = [piece for piece in self.pieces if piece.kind != "point"]
        points = list(dict.fromkeys(piece.lower for piece in self.pieces if piece.kind == "point"))
        if len(spread) > 1 or any(point.free_symbols for point in points if len(points) > 1):
            return [(S.true, self.domain.refine(self.family.density(self.x)))]
        cases = [(Eq(self.x, point), self._mass_at(point)) for point in points]
        for piece in spread:
            elsewhere = And(*(Ne(self.x, point) for point in points), *(self._walls(piece) if points else ()))
            cases += [(elsewhere & case, formula) for case, formula in _cases(self.domain.refine(piece.weight))]
        return [(case, formula) for case, formula in cases if formula != 0 and case is not S.false]

    @property
    def formula(self) -> Expr:
        """The density within the ends of the support."""
        if len(self.branches) == 1 and self.branches[0][0] is S.true:
            return self.branches[0][1]
        return Piecewise(*((formula, case) for case, formula in self.branches), (0, True))

    def log_density(self, formula: Expr, case: Boolean = S.true) -> Expr:
        """The logarithm of a branch's formula, as a sum."""
        return _log_of_product(as_powers(formula, self.domain.given(case)))

    def of_data(self, expr: Expr) -> Expr:
        return substitute(expr, {self.x: self.shown})

    def total(self, term: Expr, case: Boolean = S.true) -> Expr:
        """The sum of ``term`` over the draws for which ``case`` holds."""
        term = _where(case, term, S.Zero)
        if not self.is_sample or not depends(term, self.varying):
            return self.of_data(term) * self.source.size
        if not term.has(self.x):
            try:
                return sum_over(term, self.index, S.One, self.source.size, self._context)
            except NoClosedForm:
                pass
        return Sum(self.of_data(term), (self.index, 1, self.source.size))

    def product(self, factor: Expr, case: Boolean = S.true) -> Expr:
        """The product of ``factor`` over the draws for which ``case`` holds."""
        factor = _where(case, factor, S.One)
        if not self.is_sample or not depends(factor, self.varying):
            return self.of_data(factor) ** self.source.size
        return Product(self.of_data(factor), (self.index, 1, self.source.size))

    def bounds(self) -> Iterator[Boolean]:
        """That every draw lies within the ends of the support."""
        lower, upper = self.family.ends
        support = self.family.support if self.family.is_continuous else S.EmptySet
        least, most = (self.source.min(), self.source.max()) if self.is_sample else (self.source, self.source)
        for value, end in self._against(_among(Max, lower), least):
            yield between(value, end, S.Infinity, lower_open=getattr(support, "left_open", False))
        for value, end in self._against(_among(Min, upper), most):
            yield between(value, S.NegativeInfinity, end, upper_open=getattr(support, "right_open", False))

    def _against(self, ends: Sequence[Expr], extreme: Expr) -> Iterator[tuple[Expr, Expr]]:
        """Each end with what it bounds: the ``extreme``, or if it differs between draws, each of a few or ``x``."""
        size = self.source.size
        for end in ends:
            if not end.has(self.index):
                yield extreme, end
            elif size.is_Integer and size <= _MOST_LISTED and depends(end, self._context.problem.unknown):
                yield from ((self.source[k], substitute(end, {self.index: S(k)})) for k in range(1, size + 1))
            else:
                yield self.x, end

    def _walls(self, piece: Piece) -> Iterator[Boolean]:
        """The moving ends of a piece that an atom beyond them keeps from being ends of the whole support."""
        if piece.lower.free_symbols and self.domain.refine(self.family.ends[0]) != piece.lower:
            yield self.x >= piece.lower
        if piece.upper.free_symbols and self.domain.refine(self.family.ends[1]) != piece.upper:
            yield self.x <= piece.upper

    def _mass_at(self, point: Expr) -> Expr:
        counted = (
            piece.weight.xreplace({self.x: point}) * indicator(between(point, piece.lower, piece.upper))
            for piece in self.pieces
            if piece.kind != "interval"
        )
        return self.domain.refine(Add(*counted))


class _Factors:
    """Collects the factors of the draws' densities."""

    def __init__(self, parameters: tuple[Symbol, ...], unknown: tuple[Symbol, ...]) -> None:
        self._parameters, self._unknown = parameters, unknown
        self._written: list[Expr] = []
        self._kernel: dict[Expr, Expr] = {}
        self._constant: dict[Expr, Expr] = {}
        self._terms: dict[Expr, Expr] = {}
        self._bounds: list[Boolean] = []

    def take(self, draw: Draw) -> None:
        formula = draw.formula
        self._written.append(
            Product(draw.of_data(formula), (draw.index, 1, draw.source.size))
            if draw.is_sample
            else draw.of_data(formula)
        )
        branches = draw.branches
        # Where the cases move, so may the gaps between them, in which the density is 0.
        if any(depends(case, (*self._parameters, *self._unknown)) for case, _ in branches):
            self._take_power(draw, formula, S.One)
        else:
            for case, branch in branches:
                for base, exponent in as_powers(branch, draw.domain.given(case)):
                    self._take_power(draw, base, exponent, case)
        for bound in draw.bounds():
            if bound.has(draw.x):
                self._take_power(draw, indicator(bound), S.One)
                self._written.append(draw.product(indicator(bound)))
            else:
                self._bounds.append(bound)

    def joined(self) -> JointDensity:
        constant = [(base, exponent) for base, exponent in self._constant.items() if exponent != 0]
        return JointDensity(
            self._parameters,
            written=Mul(*self._written),
            powers=tuple((base, exponent) for base, exponent in self._kernel.items() if exponent != 0),
            constant=Mul(*(base**exponent for base, exponent in _numbers_merged(constant))),
            log_constant=_log_of_product(constant),
            support=And(*(bound for bound in self._bounds if depends(bound, self._parameters))),
            fixed_support=And(*(bound for bound in self._bounds if not depends(bound, self._parameters))),
            terms={statistic: coefficient for statistic, coefficient in self._terms.items() if coefficient != 0},
        )

    def _take_power(self, draw: Draw, base: Expr, exponent: Expr, case: Boolean = S.true) -> None:
        """Take base^exponent from each draw for which ``case`` holds."""
        if depends(base, draw.varying) and not depends(base**exponent, self._parameters):
            whole, power = (base**exponent, S.One) if depends(exponent, draw.varying) else (base, exponent)
            _add(self._constant, draw.product(whole, case), power)
            return
        for term, coefficient in separated(exponent, draw.varying, self._parameters, draw.domain).items():
            if not depends(base, draw.varying):
                for part in Add.make_args(coefficient):
                    self._collect(base, part, draw.total(term, case))
            elif draw.is_sample and not depends(base, self._parameters):
                self._collect(S.Exp1, coefficient, draw.total(term * log(base), case))
            else:
                _add(self._kernel, draw.product(base**term, case), coefficient)
                self._note(draw.total(term * _logarithm(base), case), coefficient)

    def _collect(self, base: Expr, coefficient: Expr, total: Expr) -> None:
        if any(depends(part, self._parameters) for part in (base, coefficient, total)):
            _add(self._kernel, base, coefficient * total)
            self._note(total, coefficient * log(base))
        else:
            _add(self._constant, base, coefficient * total)

    def _note(self, total: Expr, coefficient: Expr) -> None:
        statistic, weight = (total, coefficient) if has_data(total) else (S.One, total * coefficient)
        _add(self._terms, statistic, weight)


def _among(extreme: Any, end: Expr) -> tuple[Expr, ...]:
    return end.args if isinstance(end, extreme) else (end,)


def _numbers_merged(powers: Sequence[tuple[Expr, Expr]]) -> list[tuple[Expr, Expr]]:
    """The same factors, with the numbers under one exponent kept together: (2π)^(−n/2)."""
    numbers: dict[Expr, Expr] = {}
    others = []
    for base, exponent in powers:
        if base.is_number and base is not S.Exp1:
            numbers[exponent] = numbers.get(exponent, S.One) * base
        else:
            others.append((base, exponent))
    return [*((base, exponent) for exponent, base in numbers.items()), *others]


def _log_of_product(powers: Sequence[tuple[Expr, Expr]]) -> Expr:
    return Add(*(exponent * _logarithm(base) for base, exponent in _numbers_merged(powers)))


def _add(totals: dict[Expr, Expr], key: Expr, amount: Expr) -> None:
    totals[key] = totals.get(key, S.Zero) + amount


def _where(case: Boolean, value: Expr, otherwise: Expr) -> Expr:
    return value if case is S.true else Piecewise((value, case), (otherwise, True))


def _logarithm(base: Expr) -> Expr:
    if isinstance(base, Product):
        return Sum(_logarithm(base.function), *base.limits)
    if isinstance(base, Piecewise):
        return Piecewise(*((_logarithm(value), case) for value, case in base.args))
    return base.args[0] if isinstance(base, exp) else S.NegativeInfinity if base == 0 else log(base)


def _cases(formula: Expr) -> list[tuple[Boolean, Expr]]:
    """``formula`` split at its outermost ``Piecewise``."""
    split = next((factor for factor in Mul.make_args(formula) if isinstance(factor, Piecewise)), None)
    if split is None:
        return [(S.true, formula)]
    found, remaining = [], S.true
    for value, condition in split.args:
        found += [(remaining & condition & case, part) for case, part in _cases(formula.xreplace({split: value}))]
        remaining &= Not(condition)
    return found
