"""Puts numbers and observed data into expressions, and values into models."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from sympy import Add, Basic, Expr, Indexed, IndexedBase, Mul, Piecewise, Product, S, Sum, Symbol

from symrisk.errors import ModelError
from symrisk.model.atoms import Datum, remodel, sources_of
from symrisk.model.data import Median, Observation, OrderStatistic, Sample, SampleMean, SampleVariance
from symrisk.model.inputs import as_sympy
from symrisk.model.problem import map_leaves

#: Past this, an integer inside a power or a gamma function makes the result a Float.
LARGEST_EXACT = 20_000
_DIGITS = 15


def specialize(expr: Any, values: Mapping[Any, Any]) -> Any:
    """``expr`` with ``values`` put in everywhere, its models included. ``subs`` leaves the parameters of a model alone."""
    rule = {as_sympy(key, "a key"): as_sympy(value, f"the value of {key}") for key, value in values.items()}
    return map_leaves(
        expr if isinstance(expr, dict | list | tuple) else as_sympy(expr, "the expression"),
        lambda part: remodel(part, rule),
    )


def evaluate(expr: Any, values: Mapping[Any, Any]) -> Any:
    """Put numbers and observed data into an expression, a condition or a family.

    The data's length gives the sample size, and unused keys are ignored. Exact input gives an exact value.
    """
    point = Values(values)
    return map_leaves(
        expr if isinstance(expr, dict | list | tuple) else as_sympy(expr, "the expression"), point.put_into
    )


class Values:
    """The user's values, checked: ``numbers`` for symbols, and ``data`` for samples, observations and covariates."""

    def __init__(self, values: Mapping[Any, Any]) -> None:
        if not isinstance(values, Mapping):
            raise ModelError("Give the values as a dict, as in {n: 3, X: [1, 0, 1]}.")
        self.numbers: dict[Basic, Basic] = {}
        self.data: dict[Basic, Any] = {}
        self.inexact = False
        for key, value in values.items():
            key = as_sympy(key, "a key")
            if isinstance(key, IndexedBase):
                self.data[key] = self._sequence(key, value)
            else:
                (self.data if isinstance(key, Observation) else self.numbers)[key] = self._number(
                    value, f"the value of {key}"
                )
        for source, observed in self.data.items():
            if isinstance(source, Sample):
                self._take_size(source, len(observed))
        for source in self.data:
            if isinstance(source, Sample | Observation):
                self._require_possible(source)

    def put_into(self, expr: Basic) -> Basic:
        for source in sources_of(expr):
            if source not in self.data and any(source.name == given.name for given in self.data):
                raise ModelError(
                    f"The data are for another model named {source.name}. Use the one that the expression was built from."
                )
        result = self._walk(expr, self.numbers)
        if result.has(S.NaN, S.ComplexInfinity):
            raise ModelError(f"{expr} is not defined at these values: it divides by zero there.")
        return result.evalf(_DIGITS) if self.inexact and isinstance(result, Expr) and result.is_number else result

    def _number(self, value: Any, role: str) -> Basic:
        self.inexact |= isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational)
        return as_sympy(value, role)

    def _sequence(self, key: Basic, values: Any) -> list[Expr]:
        if isinstance(values, str | Mapping | set) or not isinstance(values, Iterable):
            raise ModelError(f"The data of {key} must be a list of numbers, not {values!r}.")
        return [self._number(int(value) if isinstance(value, bool) else value, f"a value of {key}") for value in values]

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
        family = remodel(source.family, self.numbers)
        lower, upper = family.ends
        observed = self.data[source] if isinstance(source, Sample) else [self.data[source]]
        whole = family.is_discrete and all(piece.kind == "integers" for piece in family.pieces(Symbol("x")))
        listed = family.support if family.support.is_FiniteSet else None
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
            return observed[position - 1]
        if isinstance(expr, Sum | Product) and any(base in self.data for base in expr.atoms(IndexedBase)):
            return self._accumulate(expr, numbers)
        if isinstance(expr, Piecewise):
            return self._branch(expr, numbers)
        if not expr.args:
            return expr
        bound = set(getattr(expr, "bound_symbols", ()))
        inner = {key: value for key, value in numbers.items() if key not in bound} if bound else numbers
        return expr.func(*(self._walk(arg, inner) for arg in expr.args))

    def _branch(self, expr: Piecewise, numbers: Mapping[Basic, Basic]) -> Basic:
        """Only the branches that can apply are evaluated: another may be undefined here."""
        branches = []
        for value, condition in expr.args:
            if (holds := self._walk(condition, numbers)) is not S.false:
                branches.append((self._walk(value, numbers), holds))
            if holds is S.true:
                break
        return Piecewise(*branches) if branches else S.NaN

    def _accumulate(self, expr: Sum | Product, numbers: Mapping[Basic, Basic]) -> Basic:
        *inner, (index, first, last) = expr.limits
        first, last = self._walk(first, numbers), self._walk(last, numbers)
        if not (first.is_Integer and last.is_Integer):
            raise ModelError(f"The range of {expr} is not known. Give a value for {last}.")
        term = expr.func(expr.function, *inner) if inner else expr.function
        terms = (self._walk(term, {**numbers, index: S(position)}) for position in range(first, last + 1))
        return (Add if isinstance(expr, Sum) else Mul)(*terms)

    def _datum(self, datum: Any, numbers: Mapping[Basic, Basic]) -> Basic:
        if datum.source not in self.data:
            return remodel(datum, numbers)
        observed = self.data[datum.source]
        if isinstance(datum, Observation):
            return observed
        mean = Add(*observed) / len(observed)
        if isinstance(datum, SampleMean):
            return mean
        if isinstance(datum, SampleVariance):
            return Add(*((value - mean) ** 2 for value in observed)) / (len(observed) - self._walk(datum.ddof, numbers))
        ordered = sorted(observed)
        if isinstance(datum, Median):
            return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
        rank = self._walk(datum.rank, numbers) if isinstance(datum, OrderStatistic) else S.NaN
        if not rank.is_Integer or not 1 <= rank <= len(ordered):
            raise ModelError(f"{datum} needs a rank between 1 and {len(ordered)}, not {rank}.")
        return ordered[rank - 1]
