"""Reads a student's answer, typed or given as an expression, as the kind of thing that the question asks for."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from sympy import Basic, Expr, ImmutableMatrix, Interval, MatrixBase, MatrixSymbol, Mul, S, Symbol, Tuple, sqrt
from sympy.logic.boolalg import Boolean

from symrisk.errors import ModelError
from symrisk.formula.names import key_of
from symrisk.formula.reading import Formula, parse
from symrisk.formula.scanner import Lexeme, scan
from symrisk.formula.source import FormulaError
from symrisk.model.atoms import Datum, has_data, remodel
from symrisk.model.data import Sample, SampleVariance
from symrisk.model.families import Family, LogNormal, Normal, as_family
from symrisk.model.inputs import as_condition, as_expression, as_sympy
from symrisk.model.problem import Problem, map_leaves
from symrisk.questions.grading import printed
from symrisk.questions.grading.clauses import clauses_of, in_cases, is_in_cases, joined, last_side, without_definitions
from symrisk.questions.typed.data import DataScope
from symrisk.questions.typed.laws import read_family

#: A column is printed as a transposed row, and is read as a list either way.
_TRANSPOSED = re.compile(r"(?<=\))\^\{?\\top\}?\s*$")
_NEGATED = re.compile(r"(?:it is )?(not |in)?(admissible|minimax|consistent)")


class _AnswerScope(DataScope):
    """A solution prints N(mean, variance), so that spelling is ambiguous only if it gives the right sd."""

    def __init__(self, symbols: Sequence[Symbol], expected: Any) -> None:
        super().__init__(symbols)
        laws = expected.values() if isinstance(expected, Mapping) else [expected]
        self._variances = [one.var for law in laws if isinstance(law, Family) for one in law.atoms(Normal, LogNormal)]

    def is_variance(self, value: Expr) -> bool:
        def is_right(given: Expr) -> bool:
            return any((given - variance).cancel() == 0 for variance in self._variances)

        return is_right(value) or (bool(self._variances) and not is_right(value**2) and value.is_rational_function())


def read_answer(answer: Any, expected: Any, problem: Problem, letters: Mapping[str, Any]) -> Any:
    """``letters`` are those that the solution has defined."""
    symbols = _symbols(expected, problem)
    if not isinstance(answer, str):
        return _given(answer, expected, {symbol.name: symbol for symbol in symbols})
    if (verdict := _in_a_word(answer, problem.question)) is not None:
        return verdict
    in_words = isinstance(expected, Family) and printed.is_law_in_words(answer, expected)
    lexemes = scan(printed.without_words(answer) if in_words else _TRANSPOSED.sub("", answer))
    scope = _AnswerScope(symbols, expected)
    scope.add_data(*problem.sources, *problem.covariates)
    variable = printed.variable_in(lexemes, scope) if in_words else None
    for source in problem.sources:  # x is the observed X, unless it is a density's variable
        if not scope.knows(source.name.lower()) and (not in_words or variable not in (None, source.name.lower())):
            scope.data[key_of(source.name.lower())] = source
    names = _printed_names(symbols, expected) | _spreads(lexemes, scope.samples, expected) | dict(letters)
    lettered = scope.binding({name: value for name, value in names.items() if not scope.knows(name)})
    lexemes, bound = printed.with_printed_atoms(lexemes, expected, problem, lettered)
    if _is_condition(expected) or isinstance(expected, Mapping):
        return _typed(parse(answer, bound, lexemes=lexemes), expected)
    clauses, bound = without_definitions(answer, clauses_of(lexemes), bound, scope.knows)
    is_number = isinstance(expected, Expr) and not expected.is_Matrix
    for clause in clauses[: 1 if is_number or isinstance(expected, Family) else None]:
        clause.body = last_side(clause.body, "=~∝" if in_words else "=~")
    _refuse_operators(answer, lexemes := joined(clauses), scope, expected)
    if in_words:
        return printed.law_in_words(answer, lexemes, bound, expected, variable)
    if is_number and is_in_cases(clauses):
        return in_cases(answer, clauses, bound)
    return _typed(parse(answer, bound, lexemes=lexemes, as_call=isinstance(expected, Family)), expected)


def _in_a_word(answer: str, question: str) -> Basic | None:
    """``inadmissible`` or ``unbiased``, if that is what was asked."""
    words = " ".join(answer.lower().split()).rstrip(".")
    if (said := _NEGATED.fullmatch(words)) and question == f"is_{said[2]}":
        return S(not said[1])
    return S.Zero if (question, words) == ("bias", "unbiased") else None


def _refuse_operators(text: str, lexemes: list[Lexeme], scope: DataScope, expected: Any) -> None:
    """``E[X]`` is not Euler's number times X, and a variance that holds no data is not the sample's."""
    operators = ("E",) if not isinstance(expected, Expr) or has_data(expected) else ("E", "Var")
    for name, after in pairwise(lexemes):
        if name.value in operators and after.kind == "OPEN" and not scope.knows(name.value):
            raise FormulaError(f"Work {name.value}(...) out, and give its value.", text, name.start, after.end)


def _symbols(expected: Any, problem: Problem) -> list[Symbol]:
    found = set(problem.symbols)
    map_leaves(expected, lambda leaf: found.update(leaf.free_symbols) or leaf)  # type: ignore[func-returns-value]
    found -= {covariate.label for covariate in problem.covariates}
    return sorted(
        (one for one in found if isinstance(one, Symbol | MatrixSymbol) and not isinstance(one, Datum)), key=str
    )


def _printed_names(symbols: Sequence[Symbol], expected: Any) -> dict[str, Any]:
    names: dict[str, Any] = {"E": S.Exp1}
    for symbol in symbols:
        if symbol.name in ("sigma2", "tau2"):
            names[symbol.name[:-1]] = sqrt(symbol)
    if isinstance(expected, Basic) and expected.has(S.EulerGamma):
        names["gamma"] = names["gamma_E"] = S.EulerGamma
    return names


def _spreads(lexemes: list[Lexeme], samples: list[Sample], expected: Any) -> dict[str, Any]:
    """S as a standard deviation. People write S for a sum too, so it must be squared, or a spread must be expected."""
    is_expected = isinstance(expected, Basic) and expected.has(SampleVariance)
    ahead = [one.value for one in lexemes if one.kind not in ("OPEN", "CLOSE")]
    bare = {key_of(name) for place, name in enumerate(ahead) if ahead[place + 1 : place + 3] != ["^", "2"]}
    return {
        name: sample.std()
        for sample in samples
        for name in (f"S_{sample.name}", *(("S", "s") if len(samples) == 1 else ()))
        if sample.size != 1 and (is_expected or isinstance(sample.family, Normal) or key_of(name) not in bare)
        if name != "s" or is_expected or name not in bare
    }


def _is_condition(value: Any) -> bool:
    return isinstance(value, Boolean) and not isinstance(value, Symbol)


def _typed(formula: Formula, expected: Any) -> Any:
    if isinstance(expected, Family):
        return printed.mixture_from(formula) if formula.kind == "sum" else read_family(formula)
    if _is_condition(expected):
        return formula.condition()
    if isinstance(expected, Mapping):
        items = formula.items()
        if all(item.kind in ("pair", "law") or item.tokens == ["="] for item in items):
            by_key = {item.parts[0].number(): item.parts[1] for item in items}
            if len(by_key) < len(items) or by_key.keys() != expected.keys():
                raise formula.error(f"The answer has {len(expected)} parts. Give each of {list(expected)} once.")
            items = [by_key[key] for key in expected]
        return dict(zip(expected, _each(items, list(expected.values()), formula), strict=True))
    if isinstance(expected, MatrixBase):
        call = formula.call()
        formula = call.arguments[0] if call and call.name == "Matrix" and call.arguments else formula
        if formula.kind == "call" and formula.scope.knows(formula.tokens[0]):  # n [[a, b], [c, d]]
            return formula.scope.value_of(formula.tokens[0]) * _typed(formula.parts[0], expected)
        if formula.kind in ("product", "term") and "/" not in formula.tokens and len(formula.parts[-1].items()) > 1:
            *factors, entries = formula.parts
            return Mul(*(factor.number() for factor in factors)) * _typed(entries, expected)
        if formula.text == "0":
            return ImmutableMatrix.zeros(*expected.shape)
        rows = [row.items() if expected.cols > 1 or row.tokens[:1] == ["["] else [row] for row in formula.items()]
        return ImmutableMatrix(*expected.shape, _each([entry for row in rows for entry in row], expected, formula))
    if isinstance(expected, Interval):
        if "±" in formula.tokens:
            return _interval(*formula.value())
        ends = call.arguments if (call := formula.call()) and call.name.startswith("Interval") else formula.items()
        return _interval(*_each(ends, expected.args[:2], formula))
    if isinstance(expected, Tuple | tuple | list):
        return Tuple(*_each(formula.items(), expected, formula))
    return formula.number()


def _interval(lower: Expr, upper: Expr) -> Interval:
    if not isinstance(interval := Interval(lower, upper), Interval):
        raise ModelError(f"There is no interval from {lower} to {upper}. Give the lower end first.")
    return interval


def _each(items: Sequence[Formula], expected: Sequence[Any], whole: Formula) -> list[Any]:
    if len(items) != len(expected):
        raise whole.error(f"The answer has {len(expected)} parts. Give them in brackets, separated by commas.")
    return [_typed(item, part) for item, part in zip(items, expected, strict=True)]


def _given(answer: Any, expected: Any, by_name: Mapping[str, Symbol]) -> Any:
    if isinstance(expected, Mapping):
        given = {str(key): part for key, part in answer.items()} if isinstance(answer, Mapping) else {}
        if given.keys() != set(map(str, expected)):
            raise ModelError(f"The answer is a dict with the keys {list(expected)}.")
        return {key: _given(given[str(key)], part, by_name) for key, part in expected.items()}
    if isinstance(expected, Interval | Tuple | tuple | list):
        parts = expected.args[:2] if isinstance(expected, Interval) else expected
        items = answer.args[:2] if isinstance(answer, Interval) else answer
        if not isinstance(items, Tuple | tuple | list) or len(items) != len(parts):
            raise ModelError(f"The answer has {len(parts)} parts. Give them as a tuple.")
        joined = _interval if isinstance(expected, Interval) else Tuple
        return joined(*(_given(item, part, by_name) for item, part in zip(items, parts, strict=True)))
    value = _of_kind(answer, expected)
    # The student's p is the problem's p, whatever assumptions each was made with.
    own = {one: by_name[one.name] for one in value.free_symbols if type(one) is Symbol and one.name in by_name}
    return remodel(value, own)


def _of_kind(answer: Any, expected: Basic) -> Basic:
    if isinstance(expected, Family):
        return as_family(answer, "the answer")
    if _is_condition(expected):
        return S(answer) if isinstance(answer, bool) else as_condition(answer, "the answer")
    value = as_sympy(answer, "the answer") if expected.is_Matrix else as_expression(answer, "the answer")
    if getattr(value, "shape", None) != getattr(expected, "shape", None) and (value.is_Matrix or expected.is_Matrix):
        raise ModelError(
            f"The answer is {f'a matrix of shape {expected.shape}' if expected.is_Matrix else 'a scalar'}."
        )
    return value.as_explicit() if isinstance(expected, MatrixBase) else value
