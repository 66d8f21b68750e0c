"""The public questions, found by their signatures, and a call to one of them as a record."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from inspect import Parameter, isfunction, signature
from typing import Any

import symrisk
from symrisk.errors import SymriskError
from symrisk.formula.names import folded
from symrisk.model.losses import SquaredLoss
from symrisk.questions.derivation import Derivation

#: The modules of questions whose models a problem file cannot state.
_NEED_PYTHON = ("vector", "finite")
_LEADING_WORDS = re.compile(r"\w+(?:[ –-]\w+)+(?=\s*(?:\(|$))")


@dataclass(frozen=True)
class Invocation:
    function: str
    arguments: tuple[Any, ...]
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def run(self) -> Any:
        return getattr(symrisk, self.function)(*self.arguments, **self.keywords)


@cache
def questions() -> dict[str, Callable[..., Any]]:
    """Every public function of scalar data that returns a derivation or draws a plot."""
    public = {name: getattr(symrisk, name) for name in sorted(symrisk.__all__)}
    return {
        name: function
        for name, function in public.items()
        if isfunction(function) and (is_plot(name) or signature(function).return_annotation == "Derivation")
        if not function.__module__.rpartition(".")[2].startswith(_NEED_PYTHON)
        if name != "prediction_error"  # of a linear model
    }


def is_plot(name: str) -> bool:
    return name.startswith("plot_")


def takes(name: str, parameter: str) -> bool:
    return parameter in signature(questions()[name]).parameters


def is_prediction(name: str) -> bool:
    return takes(name, "y")


def in_one_word(question: str) -> str:
    """``Fisher information`` as ``Fisher_information``."""
    words = _LEADING_WORDS.match(question)
    if words is None or not question_named(words[0]):
        return question
    return re.sub(r"\W", "_", words[0]) + question[words.end() :]


def question_named(word: str) -> str | None:
    return _by_word().get(folded(word))


@cache
def _by_word() -> dict[str, str]:
    return {folded(name): name for name in questions()}


def invocation_of(derivation: Derivation) -> Invocation | None:
    """A call that gives the same answer again, rebuilt from the posed problem and tried; ``None`` if none is found."""
    problem = derivation._problem
    if problem.question not in questions() or is_prediction(problem.question):
        return None
    subjects, sources = list(problem.subjects), one_or_list(problem.sources)
    known = {
        **{"X": sources, "target": problem.target, "loss": problem.loss, "prior": dict(problem.prior) or None},
        **{"theta": one_or_list(problem.unknown), "c": one_or_list(problem.options.get("constants", ()))},
        **problem.options,
    }
    parameters = signature(questions()[problem.question]).parameters
    arguments, keywords = [], {"assume": list(problem.assumed)} if problem.assumed else {}
    for name, parameter in parameters.items():
        if parameter.kind is Parameter.POSITIONAL_OR_KEYWORD and parameter.default is Parameter.empty:
            arguments.append(known[name] if name in known else subjects.pop(0) if subjects else None)
        elif known.get(name) not in (None, parameter.default, {}) and known[name] != SquaredLoss():
            keywords[name] = known[name]
    fuller = keywords | {"unknown": list(problem.unknown)} | ({} if "X" in parameters else {"data": sources})
    attempts = (Invocation(problem.question, tuple(arguments), options) for options in (keywords, fuller))
    return next((attempt for attempt in attempts if _gives(attempt, derivation)), None)


def _gives(invocation: Invocation, derivation: Derivation) -> bool:
    try:
        again = invocation.run()
    except SymriskError:
        return False
    return bool(again.value == derivation.value and again.conditions == derivation.conditions)


def one_or_list(items: Any) -> Any:
    return items[0] if len(items) == 1 else list(items)
