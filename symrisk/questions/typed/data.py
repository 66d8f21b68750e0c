"""The data in typed formulas: ``X[1]``, ``Xbar``, ``max(X)``, ``sum((X - Xbar)^2)``."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from sympy import Dummy, Expr, Indexed, IndexedBase, Integer, Product, S, Sum, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.errors import ModelError
from symrisk.formula.functions import FUNCTIONS, indicator
from symrisk.formula.names import key_of
from symrisk.formula.reading import Call, Formula
from symrisk.formula.scope import Function, NewNames, Scope
from symrisk.model.data import Sample, index_for
from symrisk.model.quantile import Quantile
from symrisk.model.sealing import sealed, sealed_under
from symrisk.questions.typed.laws import family_named, read_family

_INDEX_LETTERS = ("i", "j")
_CONDITIONS = ("comparison", "membership", "both", "either", "negation")


class DataScope(Scope):
    """Symbols, and the samples, observations and covariates of one model."""

    def __init__(self, symbols: Iterable[Symbol] = (), new_names: NewNames = NewNames.NONE) -> None:
        super().__init__(symbols, new_names)
        #: Samples, observations and covariates, by the key of their names.
        self.data: dict[str, Any] = {}
        #: Inside a sum, its index: a sample's name then stands for that draw.
        self.index: Expr | None = None

    def add_data(self, *data: Any) -> None:
        self.data |= {key_of(datum.name): datum for datum in data}

    @property
    def sources(self) -> list[Any]:
        return [datum for datum in dict.fromkeys(self.data.values()) if type(datum) is not IndexedBase]

    @property
    def samples(self) -> list[Sample]:
        return [datum for datum in dict.fromkeys(self.data.values()) if isinstance(datum, Sample)]

    def declared(self, name: str) -> Any:
        if (value := super().declared(name)) is not None:
            return value
        if (datum := self.data.get(key_of(name))) is not None:
            return datum[self.index] if isinstance(datum, IndexedBase) and self.index is not None else datum
        reading = self._statistic(name)
        return reading() if reading else None

    def knows(self, name: str) -> bool:
        return self._statistic(name) is not None or super().knows(name)

    def declared_names(self) -> list[str]:
        means = [f"{sample.name}bar" for sample in self.samples]
        return sorted({*super().declared_names(), *(datum.name for datum in self.data.values()), *means})

    def value_of(self, name: str) -> Any:
        if self.new_names is NewNames.ANY and name.endswith("_i") and not self.knows(name):
            return self.subscripted(name[:-2], self.value_of("i"), ranked=False)
        return super().value_of(name)

    def function(self, name: str) -> Function | None:
        return _quantile if name == "Quantile" else _STATISTICS.get(name.casefold()) or super().function(name)

    def function_names(self) -> list[str]:
        return [*super().function_names(), *_STATISTICS]

    def is_keyword(self, name: str, function: str, *, first: bool) -> bool:
        return family_named(function) is not None or super().is_keyword(name, function, first=first)

    def as_case(self, condition: Boolean) -> Boolean:
        return sealed(condition)

    def is_indexed(self, name: str) -> bool:
        return key_of(name) in self.data

    def sample_ending_in(self, draw: str) -> str | None:
        return next((key for key, one in self.data.items() if one in self.samples and draw == f"{key}{one.size}"), None)

    def subscripted(self, name: str, index: Expr, *, ranked: bool) -> Any:
        if self.new_names is NewNames.ANY and not ranked and not self.knows(name):
            self.add_data(IndexedBase(name))
        sequence = self.data.get(key_of(name))
        if not isinstance(sequence, Sample if ranked else IndexedBase):
            samples = " or ".join(sample.name for sample in self.samples)
            advice = f"Did you mean {samples}?" if samples else f'Several draws are written "{name}1..{name}n ~ ...".'
            raise ModelError(f"{name} is not a sample, so it takes no such subscript. {advice}")
        return sequence.order(index) if ranked else sequence[index]

    def require_number(self, value: Expr) -> None:
        if isinstance(value, IndexedBase):
            name = value.name
            raise ModelError(
                f"{name} is a whole {'sample' if isinstance(value, Sample) else 'sequence'}, not a number. "
                f"Write sum({name}), mean({name}), sum({name}^2), max({name}), {name}[1] or {name}_(1)."
            )

    def _statistic(self, name: str) -> Callable[[], Expr] | None:
        """How to read ``Xbar``, ``Xbar_n``, ``X1``, ``Xn`` or ``X_i``, if the name is one of these."""
        if super().declared(name) is not None or key_of(name) in self.data:
            return None
        for key, sequence in self.data.items():
            prefix = sequence.name if name.startswith(sequence.name) else key
            if not isinstance(sequence, IndexedBase) or not name.startswith(prefix):
                continue
            rest, is_sample = name.removeprefix(prefix), isinstance(sequence, Sample)
            size = str(sequence.size) if is_sample else "n"
            if rest in ("bar", "_bar", f"bar_{size}") and (is_sample or len(self.samples) == 1):
                return sequence.mean if is_sample else partial(self.samples[0].mean, partial(_same_place, sequence))
            if position := re.fullmatch(r"_?([0-9]{1,12})", rest):
                return partial(sequence.__getitem__, Integer(position[1]))
            if rest in (*_INDEX_LETTERS, size) or re.fullmatch("_[a-z]", rest):
                return lambda: sequence[self.value_of(rest[-1] if rest[0] == "_" else rest)]
        return None


def _same_place(covariate: IndexedBase, draw: Indexed) -> Indexed:
    return covariate[draw.indices[0]]


def _scope_of(call: Call) -> DataScope:
    assert isinstance(call.scope, DataScope)
    return call.scope


def _each(term: Formula, scope: DataScope, letter: str | None = None) -> tuple[Expr, Dummy]:
    """``term`` at one index: the named one, or else i or j. An inner sum takes a letter that is still free."""
    index, free = Dummy("i", integer=True), []
    if letter is None:
        used = [name[-1] for name in term.names() if name in _INDEX_LETTERS or _is_draw(name, scope)]
        free = [one for one in used if one not in scope.bound and one not in scope.symbols]
        letter = next(iter(free or [one for one in used if one in scope.bound]), None)
    inner = scope.binding({letter: index} if letter else {})
    inner.index = index
    term = term.within(inner)
    value = indicator(term.case()) if term.kind in _CONDITIONS else term.number()
    if any(Symbol(one) in value.free_symbols for one in free):
        raise term.error("This has two indices, and a sum runs over one. For all pairs write sum(sum(X_i X_j)).")
    return sealed_under(value, index), index


def _is_draw(name: str, scope: DataScope) -> bool:
    return name.endswith(_INDEX_LETTERS) and (key_of(name[:-1]) in scope.data or name[-2:-1] == "_")


def _limits(call: Call) -> tuple[str | None, list[Formula]]:
    """The index and its ends, from ``i, 1, n`` or ``(i, 1, n)`` or ``i=1..n``."""
    for letter, span in call.keywords.items():
        if span.kind == "span" and len(call.arguments) == len(call.keywords) == 1:
            return letter, span.parts
    call.require(1, 4)
    rest = call.arguments[1].items() if len(call.arguments) == 2 else call.arguments[1:]
    if rest and (len(rest) not in (1, 3) or rest[0].name is None or (len(rest) == 1 and not _is_index(rest[0], call))):
        raise ModelError(f"Write {call.name}(X) for all the draws, or {call.name}(X[i], i=1..m) for some.")
    return (rest[0].name, rest[1:]) if rest else (None, [])


def _is_index(letter: Formula, call: Call) -> bool:
    """The k of ``sum(X_k, k)``, and not the Y of ``mean(X, Y)``."""
    is_used = any(name.endswith(letter.tokens[0]) for name in call.arguments[0].names())
    return letter.name in _INDEX_LETTERS or (is_used and not call.scope.is_indexed(letter.tokens[0]))


def _accumulate(call: Call, total: type[Sum] | type[Product]) -> tuple[Expr, Expr]:
    """The sum or product, and its number of terms."""
    scope = _scope_of(call)
    letter, ends = _limits(call)
    term, index = _each(call.arguments[0], scope, letter)
    drawn = {one.base for one in term.atoms(Indexed) if one.has(index)}
    samples = [sample for sample in scope.samples if sample in drawn] or scope.samples
    if ends:
        first, last = (end.number() for end in ends)
        if not all(end.is_Integer or end.free_symbols for end in (first, last)):
            raise ModelError(f"The ends of {call.name} are whole numbers or symbols, as in i=1..n.")
        if total(term, (index, first, last)).is_number:  # sympy would add it up whenever its sign is wanted
            raise ModelError(f"{call.name} is for the data, and this has none. Write its value.")
    elif not term.has(index) or not samples:
        names = " or ".join(sample.name for sample in scope.samples)
        advice = f"Write it in terms of {names}." if names else "The model has single observations only."
        raise ModelError(f"{call.name} runs over a sample, and {call.arguments[0].text} has none in it. {advice}")
    elif len({sample.size for sample in samples}) > 1:
        raise ModelError(f"The samples differ in size. Give the range, as in {call.name}(..., i=1..n).")
    else:
        first, last = S.One, samples[0].size
    for sample in samples:
        if (first, last) == (1, sample.size):
            whole = sample.sum if total is Sum else sample.prod
            return whole(lambda draw: term.xreplace({index: draw.indices[0]})), last
    named = index_for(term, first, last)
    return total(term.xreplace({index: named}), (named, first, last)), last - first + 1


def _whole_sample(call: Call) -> Sample | None:
    """The sample, if the first argument is ``X`` or ``X_i``."""
    if not call.arguments or call.arguments[0].kind not in ("name", "subscripted"):
        return None
    term, index = _each(call.arguments[0], _scope_of(call))
    is_draw = isinstance(term, Indexed) and isinstance(term.base, Sample) and term.indices == (index,)
    return term.base if is_draw else None


def _sample(call: Call) -> Sample:
    if (sample := _whole_sample(call)) is None:
        raise ModelError(f"{call.name} takes the name of a sample here, as in {call.name}(X).")
    return sample


def _total(call: Call) -> Expr:
    return _accumulate(call, Sum)[0]


def _mean(call: Call) -> Expr:
    if len(call.arguments) == 1 and not call.keywords and (sample := _whole_sample(call)) is not None:
        return sample.mean()
    total, count = _accumulate(call, Sum)
    return total / count


def _variance(call: Call) -> Expr:
    call.require(1, 1, "ddof")
    ddof = call.keywords["ddof"].number() if call.keywords else S.One
    if (sample := _whole_sample(call)) is not None:
        return sample.var(ddof=ddof)
    plain = Call(call.name, call.arguments, {}, call.formula)
    total, count = _accumulate(plain, Sum)
    (term, (index, first, last)), outer = total.args, index_for(total)
    return Sum((term.xreplace({index: outer}) - total / count) ** 2, (outer, first, last)) / (count - ddof)


def _extreme(name: str, call: Call) -> Expr:
    if len(call.arguments) != 1:
        return FUNCTIONS[name](call)
    call.require(1, 1)
    return getattr(_sample(call), name)()


def _median(call: Call) -> Expr:
    call.require(1, 1)
    return _sample(call).median()


def _order(call: Call) -> Expr:
    call.require(2, 2)
    return _sample(call).order(call.arguments[1].number())


def _range(call: Call) -> Any:
    if len(call.arguments) == 3:
        return FUNCTIONS["Range"](call)
    return _extreme("max", call) - _extreme("min", call)


def _quantile(call: Call) -> Expr:
    call.require(2, 2)
    return Quantile(call.arguments[0].number(), read_family(call.arguments[1]))


_STATISTICS: dict[str, Function] = {
    "sum": _total,
    **dict.fromkeys(("prod", "product"), lambda call: _accumulate(call, Product)[0]),
    **dict.fromkeys(("mean", "avg", "average"), _mean),
    "var": _variance,
    **dict.fromkeys(("std", "sd"), lambda call: _variance(call) ** S.Half),
    "max": partial(_extreme, "max"),
    "min": partial(_extreme, "min"),
    **dict.fromkeys(("median", "med"), _median),
    "order": _order,
    "range": _range,
}
