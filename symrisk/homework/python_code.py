"""A problem as the Python that a user would have written, for a notebook that reruns."""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import sympy
from sympy import Basic, Dummy, Indexed, IndexedBase, Lambda, MatrixSymbol, Product, Sum, Symbol
from sympy.printing.str import StrPrinter

import symrisk
from symrisk.homework.invocation import Invocation, invocation_of
from symrisk.homework.sheet import Exercise
from symrisk.model.atoms import Datum, has_data
from symrisk.model.data import Median, Observation, OrderStatistic, Sample, SampleMean, SampleVariance
from symrisk.model.inputs import as_list
from symrisk.model.losses import ACTION, TRUTH, FormulaLoss, KLLoss, WeightedSquaredLoss
from symrisk.questions.derivation import DEFAULT_TIMEOUT, Derivation, plain


@dataclass(frozen=True)
class Script:
    definitions: str | None = None
    #: The call for each result, by the result's ``id``.
    calls: Mapping[int, str] = field(default_factory=dict)


class _Unwritable(Exception):
    """The problem holds something for which no Python is known."""


def script_for(exercise: Exercise) -> Script:
    """Empty if the problem cannot be written as Python; its notebook then shows the solutions as text."""
    calls = {
        id(result): result.invocation or (None if result.derivation is None else invocation_of(result.derivation))
        for part in exercise.parts
        for result in part.results
    }
    invocations = {key: invocation for key, invocation in calls.items() if invocation is not None}
    estimators = [
        (one.name, one.value, one.invocation or (invocation_of(one.value) if one.is_derived else None))
        for one in exercise.estimators
    ]
    try:
        # The first pass shows which names must be imported, and so which the problem's own may not take.
        trial = _Printer(None).script(estimators, invocations)
        needed = _free_names("\n".join([trial.definitions or "", *trial.calls.values()]))
        script = _Printer(needed).script(estimators, invocations)
        return Script(f"{_imports(needed)}\n\n{script.definitions}", script.calls) if invocations else Script()
    except _Unwritable:
        return Script()


def _free_names(code: str) -> set[str]:
    try:
        names = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    except SyntaxError:
        raise _Unwritable from None
    return {name for name in names if not name.startswith("_")}


def _imports(needed: set[str]) -> str:
    ours = needed & set(symrisk.__all__)
    if not needed - ours <= set(sympy.__all__):
        raise _Unwritable
    modules = {"sympy": needed - ours, "symrisk": ours}
    return "\n".join(f"from {module} import {', '.join(sorted(names))}" for module, names in modules.items() if names)


def _quoted(text: str) -> str:
    if "\\" in text and text.isprintable() and '"' not in text and not text.endswith("\\"):
        return f'r"{text}"'
    return repr(text) if '"' in text or "'" in text else f'"{repr(text)[1:-1]}"'


class _Printer(StrPrinter):
    def __init__(self, reserved: set[str] | None) -> None:
        super().__init__()
        self._reserved = reserved
        self._variables: dict[Any, str] = {}
        self._named: dict[Basic, str] = {}
        self._symbols: list[Symbol] = []
        self._lines: list[str] = []

    def script(self, estimators: list[tuple[str, Any, Invocation | None]], calls: Mapping[int, Invocation]) -> Script:
        for name, value, invocation in estimators:
            written = self._call(invocation) if invocation else self.doprint(plain(value))
            self._lines.append(f"{self._variable(('estimator', name), name)} = {written}")
            self._named.setdefault(plain(value), self._variables["estimator", name])
        written_calls = {key: self._call(invocation) for key, invocation in calls.items()}
        return Script("\n".join([*self._declarations(), *self._lines]), written_calls)

    def _declarations(self) -> list[str]:
        names = {symbol: self._variables[symbol] for symbol in self._symbols}
        simple = [one for one in names if type(one) is Symbol and one == Symbol(one.name) and one.name.isidentifier()]
        lines = (
            [f'{", ".join(names[one] for one in simple)} = symbols("{" ".join(map(str, simple))}")'] if simple else []
        )
        for symbol in (one for one in names if one not in simple):
            facts = "".join(f", {fact}={holds}" for fact, holds in sorted(symbol._assumptions_orig.items()))
            kind = "Symbol" if type(symbol) is Symbol else "Dummy"
            lines.append(f"{names[symbol]} = {kind}({_quoted(symbol.name)}{facts})")
        return lines

    def _call(self, invocation: Invocation) -> str:
        keywords = {
            key: value for key, value in invocation.keywords.items() if (key, value) != ("timeout", DEFAULT_TIMEOUT)
        }
        given = (part for one in invocation.arguments for part in as_list(plain(one)))
        has_its_data = any(isinstance(part, Basic) and has_data(part) for part in given)
        if has_its_data and isinstance(keywords.get("data"), Basic):
            del keywords["data"]
        subjects = [self._argument(one, named=True) for one in invocation.arguments]
        options = [f"{key}={self._argument(value, named=False)}" for key, value in keywords.items()]
        return f"{invocation.function}({', '.join([*subjects, *options])})"

    def _argument(self, value: Any, *, named: bool) -> str:
        is_unnamed = isinstance(value, Derivation) and isinstance(value.value, Basic) and value.value not in self._named
        if is_unnamed and (call := invocation_of(value)):
            return self._call(call)
        value = plain(value)
        if isinstance(value, Mapping):
            return (
                "{"
                + ", ".join(f"{self.doprint(key)}: {self._argument(item, named=False)}" for key, item in value.items())
                + "}"
            )
        if isinstance(value, list | tuple):
            return f"[{', '.join(self._argument(item, named=named) for item in value)}]"
        if isinstance(value, Basic):
            return (
                self._named[value]
                if named and value in self._named and not isinstance(value, Observation)
                else self.doprint(value)
            )
        if not isinstance(value, str | int | float | None):
            raise _Unwritable
        return _quoted(value) if isinstance(value, str) else repr(value)

    def _variable(self, thing: Any, name: str) -> str:
        if thing not in self._variables:
            taken = {*self._variables.values(), *(self._reserved or ()), *keyword.kwlist}
            word = re.sub(r"[^A-Za-z0-9_]|^(?=[0-9_])", "v", name.replace("lambda", "lam")) or "v"
            word = f"_{word}" if self._reserved is None else word
            self._variables[thing] = next(free for extra in count() if (free := word + "_" * extra) not in taken)
        return self._variables[thing]

    def _print(self, expr: Any, **options: Any) -> str:
        if isinstance(expr, Sample | Observation):
            return self._source(expr)
        if isinstance(expr, SampleMean | Median | OrderStatistic | SampleVariance):
            return f"{self._print(expr.source)}.{self._statistic(expr)}"
        if isinstance(expr, Datum | MatrixSymbol):
            raise _Unwritable
        if isinstance(expr, IndexedBase):
            if expr not in self._variables:
                self._lines.append(f"{self._variable(expr, expr.name)} = IndexedBase({_quoted(expr.name)})")
            return self._variables[expr]
        if isinstance(expr, Symbol):
            if expr not in self._variables:
                self._symbols.append(expr)
            return self._variable(expr, expr.name)
        return super()._print(expr, **options)

    def _source(self, source: Any) -> str:
        if source not in self._variables:
            arguments = [_quoted(source.name), self._print(source.family)]
            arguments += [self._print(source.size)] if isinstance(source, Sample) else []
            arguments += [] if source.index is None else [f"index={self._print(source.index)}"]
            self._lines.append(
                f"{self._variable(source, source.name)} = {type(source).__name__}({', '.join(arguments)})"
            )
        return self._variables[source]

    def _statistic(self, statistic: Any) -> str:
        if isinstance(statistic, OrderStatistic):
            ends = {1: "min()", statistic.source.size: "max()"}
            return ends.get(statistic.rank) or f"order({self._print(statistic.rank)})"
        if isinstance(statistic, SampleVariance):
            return f"var(ddof={self._print(statistic.ddof)})"
        return "mean()" if isinstance(statistic, SampleMean) else "median()"

    def _print_Indexed(self, draw: Indexed) -> str:
        return f"{self._print(draw.base)}[{', '.join(map(self._print, draw.indices))}]"

    def _print_Sum(self, total: Sum | Product) -> str:
        (index, first, last), *outer = total.limits
        draws = [
            one for one in total.function.atoms(Indexed) if one.indices == (index,) and isinstance(one.base, Sample)
        ]
        if len(draws) == 1 and not outer and (first, last) == (1, draws[0].base.size):
            x = Dummy("x")
            if not (term := total.function.xreplace({draws[0]: x})).has(index):
                function = "" if term == x else f"lambda {self._variable(x, 'x')}: {self._print(term)}"
                self._variables.pop(x, None)
                return f"{self._print(draws[0].base)}.{'sum' if isinstance(total, Sum) else 'prod'}({function})"
        return f"{type(total).__name__}({', '.join(map(self._print, total.args))})"

    _print_Product = _print_Sum

    def _print_Rational(self, number: Any) -> str:
        return str(number.p) if number.q == 1 else f"Rational({number.p}, {number.q})"

    def _print_FiniteSet(self, points: Any) -> str:
        return f"FiniteSet({', '.join(map(self._print, points.args))})"

    def _print_FormulaLoss(self, loss: FormulaLoss) -> str:
        return self._print(Lambda((TRUTH, ACTION), loss.args[0]))

    def _print_WeightedSquaredLoss(self, loss: WeightedSquaredLoss) -> str:
        return f"WeightedSquaredLoss({self._print(Lambda(TRUTH, loss.args[0]))})"

    def _print_KLLoss(self, loss: KLLoss) -> str:
        parameter = f", parameter={self._print(TRUTH)}" if loss.family.has(TRUTH) else ""
        return f"KLLoss({self._print(loss.family)}{parameter})"
