"""Puts numbers and observed data into expressions, and values into models."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from sympy import (
    Add,
    Basic,
    Expr,
    Float,
    Indexed,
    IndexedBase,
    Interval,
    MatrixSymbol,
    Mul,
    Piecewise,
    Product,
    Rational,
    S,
    Sum,
    Symbol,
    beta,
    binomial,
    exp,
    factorial,
    ff,
    gamma,
    harmonic,
    hyper,
    log,
    loggamma,
    lowergamma,
    polygamma,
    rf,
    uppergamma,
    zeta,
)

from symrisk.algebra import tails
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.long_numbers import (
    MOST_DIGITS,
    digits,
    is_too_long,
    limited,
    may_grow_long,
    power_digits,
    short_numbers,
)
from symrisk.algebra.pointwise import branch_of, unordered
from symrisk.algebra.series import terminating_series
from symrisk.errors import ModelError
from symrisk.model import long_data
from symrisk.model.atoms import Datum, remodel, sources_of
from symrisk.model.data import Median, Observation, OrderStatistic, Sample, SampleMean, SampleVariance
from symrisk.model.digits import in_decimals, interval_of
from symrisk.model.families import Family
from symrisk.model.inputs import as_sympy
from symrisk.model.problem import map_leaves
from symrisk.model.vectors.evaluation import VectorValues, with_matrices_worked_out
from symrisk.model.vectors.inputs import as_matrix

#: With more data than this, or a larger number as an exponent or in a special function, the result is a Float.
LARGEST_EXACT = 2000
_DIGITS = 15
#: Terms that still have symbols may cancel once those have values.
_DIGITS_OF_A_TERM = 40
_MOST_WORKING_DIGITS = 10 * MOST_DIGITS
#: Enough for (1 − 1/n)ⁿ and for ratios of gamma functions at n = 10¹⁵. A longer number gets more.
_WORKING_DIGITS = 80
#: For a second try, where rounded terms have cancelled: what cancels even so is too small for any double.
_RESCUING_DIGITS = 350
_GROWING = (gamma, loggamma, factorial, binomial, beta, harmonic, polygamma, lowergamma, uppergamma, rf, ff, zeta)


@limited
def specialize(expr: Any, values: Mapping[Any, Any]) -> Any:
    """``expr`` with ``values`` put in everywhere, its models too. ``subs`` leaves a model's parameters alone."""
    rule = {}
    for key, value in _as_mapping(values).items():
        read = as_matrix if isinstance(key, MatrixSymbol) else as_sympy
        rule[as_sympy(key, "a key")] = read(value, f"the value of {key}")
    return map_leaves(_as_leaves(expr), lambda part: remodel(part, rule))


@limited
def evaluate(expr: Any, values: Mapping[Any, Any]) -> Any:
    """Put numbers and observed data into an expression, a condition or a family.

    The data's length gives the sample size, and unused keys are ignored. Exact input gives an exact value.
    """
    return Point(values).evaluate(expr)


def value_with_digits(expr: Expr, numbers: Mapping[Basic, Basic], digits: int) -> Expr:
    """``expr`` at ``numbers``: exact where that is short, and elsewhere with this many digits."""
    values = Values({})
    values._digits = digits + _DIGITS
    return values._walk(expr, numbers)


class Point:
    """The user's values, read once for several expressions."""

    def __init__(self, values: Mapping[Any, Any], unknown: Iterable[Basic] = ()) -> None:
        self._vectors = VectorValues(_as_mapping(values))
        self._scalars = Values(self._vectors.scalars, unknown)

    def evaluate(self, expr: Any) -> Any:
        return map_leaves(_as_leaves(expr), self._put_into)

    def _put_into(self, part: Basic) -> Basic:
        result = self._scalars.put_into(self._vectors.put_into(part))
        return with_matrices_worked_out(result, self._vectors.inexact or self._scalars.inexact)


def _as_mapping(values: Any) -> Mapping[Any, Any]:
    if not isinstance(values, Mapping):
        raise ModelError("Give the values as a dict, as in {n: 3, X: [1, 0, 1]}.")
    return values


def _as_leaves(expr: Any) -> Any:
    return expr if isinstance(expr, dict | list | tuple) else as_sympy(expr, "the expression")


class Values:
    """Scalar values, checked: ``numbers`` for symbols, and ``data`` for samples, observations and covariates."""

    def __init__(self, values: Mapping[Any, Any], unknown: Iterable[Basic] = ()) -> None:
        """The data need not be possible at the values of the ``unknown``: a likelihood is simply 0 there."""
        self._unknown = set(unknown)
        self.numbers: dict[Basic, Basic] = {}
        self.data: dict[Basic, Any] = {}
        self.inexact = False
        self._rounded = self._is_large = self._cancelled = False
        self._digits = _WORKING_DIGITS
        for key, value in values.items():
            key = as_sympy(key, "a key")
            if isinstance(key, IndexedBase):
                self.data[key] = self._sequence(key, value)
            else:
                known = self.data if isinstance(key, Observation) else self.numbers
                known[key] = self._number(value, f"the value of {key}")
        for source, observed in self.data.items():
            if isinstance(source, Sample):
                self._take_size(source, len(observed))
        for source in self.data:
            if isinstance(source, Sample | Observation):
                self._require_possible(source)

    def plain_data(self) -> dict[Basic, Any]:
        """``data``, with floats for long sequences."""
        return {key: list(map(float, one)) if _is_long(one) else one for key, one in self.data.items()}

    def put_into(self, expr: Basic) -> Basic:
        for source in sources_of(expr):
            if source not in self.data and any(source.name == given.name for given in self.data):
                raise ModelError(
                    f"The data are for another model named {source.name}. Use the one that built the expression."
                )
        with short_numbers(watched=self._is_large or may_grow_long(expr)):
            return self._value(expr)

    def _value(self, expr: Basic) -> Basic:
        self._rounded = self._cancelled = False
        result = self._walk(expr, self.numbers)
        if self._cancelled and self._digits < _RESCUING_DIGITS:  # as in 1 − (1 − pⁿ)ᵐ
            self._digits = _RESCUING_DIGITS
            result = self._walk(expr, self.numbers)
        if result.has(S.NaN, S.ComplexInfinity):
            raise ModelError(f"{expr} is not defined at these values: it divides by zero there.")
        if self.inexact:
            if isinstance(result, Family):
                result = result.func(*(in_decimals(arg, _DIGITS) if _is_inexact(arg) else arg for arg in result.args))
            elif isinstance(result, Interval):
                return Interval(*(in_decimals(end, _DIGITS) for end in result.args[:2]), *result.args[2:])
            elif isinstance(result, Expr) and result.is_number:
                return in_decimals(result, _DIGITS)
        if any(map(_is_long, self.data.values())):
            result = result.xreplace({one: Float(one, _DIGITS) for one in result.atoms(Rational) if one.q > 10**9})
        return _shortened(result) if self._rounded or is_too_long(result) else result

    def _number(self, value: Any, role: str) -> Basic:
        self.inexact |= isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational)
        number = as_sympy(value, role)
        if number.is_Rational:
            self._is_large |= _is_past_exact(number)
            self._digits = max(self._digits, 20 + 4 * int(digits(number)))
        return number

    def _sequence(self, key: Basic, values: Any) -> list[Any]:
        if isinstance(values, str | Mapping | set) or not isinstance(values, Iterable):
            raise ModelError(f"The data of {key} must be a list of numbers, not {values!r}.")
        listed = values.tolist() if hasattr(values, "tolist") else list(values)
        if len(listed) > LARGEST_EXACT:
            self.inexact = True
            return long_data.as_decimals(listed, f"a value of {key}")
        read = [self._number(int(value) if isinstance(value, bool) else value, f"a value of {key}") for value in listed]
        if not all(isinstance(value, Expr) and not value.is_infinite for value in read):
            raise ModelError(f"The data of {key} must be a flat list of finite numbers.")
        return read

    def _take_size(self, sample: Sample, count: int) -> None:
        size = sample.size.xreplace(self.numbers)
        if len(size.free_symbols) == 1 and (line := size.as_poly()) and line.degree() == 1:
            root = (count - line.nth(0)) / line.nth(1)
            if root.is_Integer and count:
                self.numbers[line.gen], size = root, S(count)
        if size != count and len(size.free_symbols) < 2:
            raise ModelError(f"{sample} has {size} draws, but {count} values were given.")

    def _require_possible(self, source: Any) -> None:
        if source.index is not None:
            return
        family = remodel(source.family, {key: one for key, one in self.numbers.items() if key not in self._unknown})
        lower, upper = family.ends
        observed = self.data[source] if isinstance(source, Sample) else [self.data[source]]
        whole = family.is_discrete and all(piece.kind == "integers" for piece in family.pieces(Symbol("x")))
        listed = family.support if family.support.is_FiniteSet else None
        if len(observed) > LARGEST_EXACT:
            observed = long_data.telling_values(observed, every=listed is not None)
        for value in {value for value in observed if value.is_number}:
            outside = S.true in (value < lower, value > upper) or (
                listed is not None and listed.contains(value) is S.false
            )
            if outside or (whole and not value.is_integer):
                raise ModelError(
                    f"{source.name} ~ {family} cannot take the value {value}. Check the data and the family."
                )

    def _walk(self, expr: Basic, numbers: Mapping[Basic, Basic]) -> Basic:
        if expr in numbers:
            return numbers[expr]
        if isinstance(expr, Datum):
            return self._datum(expr, numbers)
        if isinstance(expr, Indexed) and expr.base in self.data:
            position, observed = self._walk(expr.indices[0], numbers), self.data[expr.base]
            if not position.is_Integer or not 1 <= position <= len(observed):
                raise ModelError(
                    f"{expr.base}[{position}] is needed, but {len(observed)} values of {expr.base} were given."
                )
            return _as_number(observed[position - 1])
        if isinstance(expr, Sum | Product) and any(
            base in self.data for base in (*expr.atoms(IndexedBase), *sources_of(expr))
        ):
            return self._accumulate(expr, numbers)
        if isinstance(expr, Piecewise):
            return branch_of(expr, lambda part: self._walk(part, numbers))
        if not expr.args:
            return expr
        bound = set(getattr(expr, "bound_symbols", ()))
        inner = {key: value for key, value in numbers.items() if key not in bound} if bound else numbers
        return self._applied(expr, [self._walk(arg, inner) for arg in expr.args])

    def _applied(self, expr: Basic, args: list[Basic]) -> Basic:
        """``expr`` with new arguments, which are rounded if the exact value would be too long."""
        if (value := unordered(expr, args)) is not None:
            return value
        if self._rounded and _cancels(expr, args, self._digits):
            self._cancelled = True
        if any(shape > tails.LARGEST_SHAPE for shape in tails.shapes_of(expr.func, args)):
            self._rounded = True
            return tails.incomplete(expr.func, args, self._digits)
        if (
            isinstance(expr, hyper)
            and (total := terminating_series(args[0], args[1], args[2], self._digits)) is not None
        ):
            self._rounded |= total.is_Float
            return total
        if expr.is_Pow and (_is_long_power(*args) or (self.inexact and _is_awkward_power(*args))):
            number, rest = args[0].as_independent(*args[0].free_symbols, as_Add=False)
            args = [self._round(number) * rest, args[1] if args[1].is_Integer else self._round(args[1])]
        elif isinstance(expr, exp) and args[0].has(log) and any(map(_is_past_exact, args[0].atoms(Rational))):
            args = [self._round(args[0])]  # exp(k log m) becomes a power of m
        elif isinstance(expr, _GROWING) and _is_long_product(expr, args):
            args = [arg if arg in (0, 1, -1) or not arg.is_number else self._round(arg) for arg in args]
        return interval_of(*args) if isinstance(expr, Interval) else expr.func(*args)

    def _round(self, number: Expr) -> Expr:
        self._rounded = True
        return number.evalf(self._digits)

    def _accumulate(self, expr: Sum | Product, numbers: Mapping[Basic, Basic]) -> Basic:
        *inner, (index, first, last) = expr.limits
        first, last = self._walk(first, numbers), self._walk(last, numbers)
        if not (first.is_Integer and last.is_Integer):
            raise ModelError(f"The range of {expr} is not known. Give a value for {last}.")
        term = expr.func(expr.function, *inner) if inner else expr.function
        if last - first >= LARGEST_EXACT and not inner:
            return self._accumulate_floats(expr, range(first, last + 1), numbers)
        check_deadline()
        terms = (self._walk(term, {**numbers, index: S(position)}) for position in range(first, last + 1))
        return (Add if isinstance(expr, Sum) else Mul)(*terms)

    def _accumulate_floats(self, expr: Sum | Product, positions: range, numbers: Mapping[Basic, Basic]) -> Expr:
        (index,) = expr.variables

        def fill(part: Basic) -> Basic:
            """All that does not vary with the index."""
            if index not in part.free_symbols:
                return self._walk(part, numbers)
            return part if part.is_Atom else part.func(*map(fill, part.args))

        return long_data.accumulate(fill(expr.function), index, positions, self.data, is_sum=isinstance(expr, Sum))

    def _datum(self, datum: Any, numbers: Mapping[Basic, Basic]) -> Basic:
        if datum.source not in self.data:
            return remodel(datum, numbers)
        observed = self.data[datum.source]
        if isinstance(datum, Observation):
            return observed
        is_long = len(observed) > LARGEST_EXACT
        mean = long_data.mean(observed) if is_long else Add(*observed) / len(observed)
        if isinstance(datum, SampleMean):
            return mean
        if isinstance(datum, SampleVariance):
            squares = long_data.squares(observed) if is_long else Add(*((value - mean) ** 2 for value in observed))
            return squares / (len(observed) - self._walk(datum.ddof, numbers))
        if not is_long and len(observed) > 1 and not all(value.is_comparable for value in observed):
            raise ModelError(f"{datum} needs data that can be put in order. Give {datum.source.name} real numbers.")
        ordered = sorted(observed)
        if isinstance(datum, Median):
            return (_as_number(ordered[len(ordered) // 2]) + _as_number(ordered[(len(ordered) - 1) // 2])) / 2
        rank = self._walk(datum.rank, numbers) if isinstance(datum, OrderStatistic) else S.NaN
        if not rank.is_Integer or not 1 <= rank <= len(ordered):
            raise ModelError(f"{datum} needs a rank between 1 and {len(ordered)}, not {rank}.")
        return _as_number(ordered[rank - 1])


def _is_long(observed: Any) -> bool:
    return isinstance(observed, list) and len(observed) > LARGEST_EXACT


def _as_number(observed: Any) -> Expr:
    return long_data.exact(observed) if isinstance(observed, Decimal) else observed


def _cancels(expr: Basic, args: list[Basic], digits: int) -> bool:
    """Whether a sum, a comparison or a logarithm rests on the last few of the ``digits`` of rounded ``args``."""
    if not (expr.is_Add or expr.is_Relational or isinstance(expr, log)) or not any(arg.is_Float for arg in args):
        return False
    terms = args if expr.is_Add else [args[0], -args[1]] if expr.is_Relational else [args[0], S.NegativeOne]
    if not all(term.is_Number and term.is_finite for term in terms):
        return False
    return bool(abs(Add(*terms)) * 10 ** (digits - _DIGITS - 5) < max(map(abs, terms)))


def _shortened(expr: Basic, kept: int = _DIGITS) -> Basic:
    """``expr`` with a float for each constant in it that was rounded or is too long."""
    if not (expr.has(Float) or is_too_long(expr)):
        return expr
    if isinstance(expr, Expr) and expr.is_number:
        return in_decimals(expr, kept) if kept == _DIGITS else expr.evalf(kept, maxn=MOST_DIGITS)
    if expr.is_Add:
        kept = _DIGITS_OF_A_TERM
    if isinstance(expr, Add | Mul) and not expr.is_Matrix:
        constant = expr.func(*(arg for arg in expr.args if arg.is_number))
        return expr.func(_shortened(constant, kept), *(_shortened(arg, kept) for arg in expr.args if not arg.is_number))
    return expr.func(*(_shortened(arg, kept) for arg in expr.args))


def _is_past_exact(number: Basic) -> bool:
    return number.is_Rational and abs(number.p) > LARGEST_EXACT * number.q


def _is_long_power(base: Basic, exponent: Basic) -> bool:
    if not exponent.is_Rational or base.is_Matrix:
        return False
    number = base.as_independent(*base.free_symbols, as_Add=False)[0]
    if number in (0, 1, -1) or not number.is_number:
        return False
    longest = max((power_digits(one, exponent) for one in number.atoms(Rational)), default=0)
    return _is_past_exact(exponent) or longest > _MOST_WORKING_DIGITS


def _is_awkward_power(base: Basic, exponent: Basic) -> bool:
    """The exact roots and reciprocals of many long decimals are slow to form and to add."""
    return base.is_Rational and base.q > 10**6 and exponent.is_Rational and (exponent.q > 1 or exponent.p < 0)


def _is_long_product(function: Basic, args: list[Basic]) -> bool:
    if isinstance(function, binomial | rf | ff) and not all(arg.is_number for arg in args):
        return False
    if isinstance(function, lowergamma | uppergamma):
        return args[0].is_Rational and args[0] > tails.LARGEST_SHAPE
    is_sum_of_powers = isinstance(function, harmonic | polygamma) and all(arg.is_Rational for arg in args)
    return any(map(_is_past_exact, args)) or (is_sum_of_powers and abs(Mul(*args)) > 2 * LARGEST_EXACT)


def _is_inexact(arg: Basic) -> bool:
    return isinstance(arg, Expr) and arg.is_number and not arg.is_Integer
