"""What a problem gives its questions: the model, the defaults and the named estimators."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import signature
from typing import Any

from sympy import And, Basic, Expr, Symbol

from symrisk.errors import ModelError
from symrisk.formula.names import key_of
from symrisk.formula.reading import Call, Formula, parse
from symrisk.formula.scanner import Lexeme, scan
from symrisk.formula.scope import Function, NewNames
from symrisk.homework.invocation import in_one_word, is_plot, question_named, questions
from symrisk.homework.results import Estimator
from symrisk.model.atoms import has_data, substitute
from symrisk.model.families import Family
from symrisk.questions.derivation import Derivation
from symrisk.questions.typed.data import DataScope

#: The short names of questions that are no statistic's name too.
_OPERATORS = ("E", "P", "Pr", "Cov")
_HYPOTHESES = ("H0", "H1", "Ha", "HA")
_POSTERIOR = {"E": "posterior_mean", "Var": "posterior_variance", "P": "posterior_probability"}


@dataclass
class Defaults:
    """What the questions take unless they say otherwise."""

    timeout: float
    target: Expr | None = None
    loss: Any = None
    prior: dict[Symbol, Any] = field(default_factory=dict)
    assume: list[Basic] = field(default_factory=list)
    unknown: list[Symbol] = field(default_factory=list)


class Setting(DataScope):
    """The names of one problem. In its formulas a question, such as ``mle()``, stands for its answer."""

    def __init__(self, timeout: float) -> None:
        super().__init__(new_names=NewNames.LETTERS)
        self.defaults = Defaults(timeout)
        self.estimators: dict[str, Estimator] = {}
        #: The derivations whose values the formula being read has used.
        self.relied_on: list[Derivation] = []

    def apart(self) -> Setting:
        """A copy for one question, so that the constants which it introduces stay its own."""
        inner = copy.copy(self)
        inner.symbols, inner.data, inner.relied_on = dict(self.symbols), dict(self.data), []
        return inner

    @property
    def parameters(self) -> list[Symbol]:
        found = {symbol for source in self.sources for symbol in source.family.free_symbols - {source.index}}
        counts = {
            one for source in self.sources for size in (source.size, *source.family.sizes) for one in size.free_symbols
        }
        return sorted((found - counts or found) & set(self.symbols.values()), key=str)

    def as_joint_law(self) -> tuple[Setting, dict[Symbol, Family]]:
        """The model as the law of inputs and a response, with the scope in which their names are plain symbols."""
        if self.samples:
            raise ModelError(
                'Prediction needs the law of one pair, as in model = ["X ~ Uniform(0, 1)", "Y | X ~ N(a + b X, 1)"].'
            )
        plain = {source: Symbol(source.name) for source in self.sources}
        law = {symbol: substitute(source.family, plain) for source, symbol in plain.items()}
        return self.binding({symbol.name: symbol for symbol in law}), law

    def require_independence(self) -> None:
        for source in self.sources:
            if has_data(source.family):
                raise ModelError(
                    f"The law of {source.name} depends on other data, which only questions of prediction allow. "
                    "For a hierarchy, put the law of the upper level in prior."
                )

    def parse(self, text: str, *, as_call: bool = False) -> Formula:
        """Here ``delta(X)`` is the estimator delta, and no product."""
        lexemes = scan(in_one_word(text) if as_call else text)
        for place in reversed(range(len(lexemes))):
            name, *rest = (one.value for one in lexemes[place : place + 4])
            if as_call and key_of(name) in _HYPOTHESES and rest[:1] == [":"]:
                del lexemes[place : place + 2]
            is_estimator = key_of(name) in self.estimators and not self.function(name)
            if is_estimator and rest[::2] == ["(", ")"] and key_of(rest[1]) in self.data:
                del lexemes[place + 1 : place + 4]
        return parse(text, self, lexemes=self._given_the_data(lexemes) if as_call else lexemes, as_call=as_call)

    def _given_the_data(self, lexemes: list[Lexeme]) -> list[Lexeme]:
        """``E(p | X)`` is the posterior mean of p."""
        words = [one.value for one in lexemes]
        if len(words) < 6 or words[0] not in _POSTERIOR or lexemes[-3].kind != "BAR" or not self.defaults.prior:
            return lexemes
        if [source.name.lower() for source in self.sources] != [words[-2].lower()]:
            return lexemes
        return [replace(lexemes[0], value=_POSTERIOR[words[0]]), *lexemes[1:-3], lexemes[-1]]

    def carried(self, formula: Formula) -> Any:
        """The formula's value, as a derivation if it used any, so that their conditions are passed on."""
        inner = copy.copy(self)
        inner.relied_on = []
        value = formula.within(inner).value()
        if isinstance(value, Expr):
            with formula.blamed():
                self.require_number(value)
        if not inner.relied_on:
            return value
        if len(inner.relied_on) == 1 and value == inner.relied_on[0].value:
            return inner.relied_on[0]
        carrier = copy.copy(inner.relied_on[0])
        carrier.value, carrier.conditions = value, And(*(one.conditions for one in inner.relied_on))
        return carrier

    def declared(self, name: str) -> Any:
        estimator = self.estimators.get(key_of(name))
        if estimator is None or key_of(name) in self.bound:
            return super().declared(name)
        if estimator.failure is not None:
            raise copy.copy(estimator.failure)
        return self._relying_on(estimator.value)

    def knows(self, name: str) -> bool:
        return key_of(name) in self.estimators or super().knows(name)

    def declared_names(self) -> list[str]:
        return sorted({*super().declared_names(), *(one.name for one in self.estimators.values())})

    def function(self, name: str) -> Function | None:
        if name == "Var":
            return partial(_variance, super().function(name))
        is_question = question_named(name) or (name in _OPERATORS and not self.knows(name))
        return super().function(name) or (partial(_answer_to, name) if is_question else None)

    def function_names(self) -> list[str]:
        return [*super().function_names(), *questions()]

    def is_keyword(self, name: str, function: str, *, first: bool) -> bool:
        question = question_named(function)
        if question is None or is_plot(question) or not self.knows(name):
            return super().is_keyword(name, function, first=first)
        return not first and name in signature(questions()[question]).parameters

    def _relying_on(self, value: Any) -> Any:
        if not isinstance(value, Derivation):
            return value
        self.relied_on.append(value)
        return value.value


def _variance(of_the_sample: Any, call: Call) -> Any:
    """``Var(X)`` is the sample's variance, and ``Var(Xbar)`` is the question."""
    assert isinstance(call.scope, Setting)
    try:
        value = call.arguments[0].within(call.scope.apart()).number()
    except (ModelError, IndexError):
        return of_the_sample(call)
    if {"i", "j"} & set(map(str, value.free_symbols)):
        raise ModelError("Write var(X) for the variance of the sample, or Var(X1) for that of one draw.")
    return _answer_to(call.name, call)


def _answer_to(name: str, call: Call) -> Any:
    from symrisk.homework.files.questions import read_question  # a question's arguments are formulas in turn

    assert isinstance(call.scope, Setting)
    return call.scope._relying_on(read_question(call.formula).run())
