"""Turns ``mse(phat1)`` into a call. The question's signature says what it takes, and the problem fills in the rest."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any

from sympy import Basic, Expr, S, Symbol, Tuple

from symrisk.errors import ModelError
from symrisk.formula.names import folded, key_of, suggestion
from symrisk.formula.reading import Call, Formula
from symrisk.formula.scope import NewNames
from symrisk.homework.files.models import prior_from
from symrisk.homework.files.setting import Setting
from symrisk.homework.invocation import Invocation, is_prediction, one_or_list, question_named, questions, takes
from symrisk.model.atoms import has_data
from symrisk.model.inputs import as_list
from symrisk.questions.derivation import plain
from symrisk.questions.typed.laws import names_a_family, read_family
from symrisk.questions.typed.losses import read_loss
from symrisk.render.names import name_latex

_SHORT_NAMES = {
    **dict.fromkeys(("e", "mean"), "expectation"),
    **dict.fromkeys(("p", "pr", "prob"), "probability"),
    "var": "variance",
    "cov": "covariance",
    "map": "map_estimator",
    "mom": "method_of_moments",
    "crlb": "cramer_rao",
}
_OPTIONS = ("assume", "unknown", "data", "timeout")
#: The parameters that a problem can supply, with what to add to it if it cannot.
_FROM_THE_PROBLEM = {
    "X": "",
    "target": 'target = "theta"',
    "theta": 'unknown = "theta"',
    "prior": 'prior = "theta ~ Normal(0, 1)"',
    "loss": "",
    "y": "",
    "law": "",
}
_ESTIMATORS = ("T", "T1", "T2", "U")
#: Where a plot takes values for symbols, which a file gives as ``sigma=1``.
_NUMBERS = ("values", "at")
_SAME_ON_ANY_SCALE = ("sufficient_statistic", "profile_likelihood")
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def read_question(formula: Formula, *, less: tuple[str, ...] = ()) -> Invocation:
    """The keywords in ``less`` are left to the caller."""
    call = formula.call() or (Call(formula.name, [], {}, formula) if formula.name else None)
    if call is None:
        raise formula.error("A question such as mse(T) or posterior() is needed here.")
    name = question_named(call.name) or _SHORT_NAMES.get(folded(call.name))
    if name not in questions():
        otherwise = "The command symrisk questions lists them."
        raise formula.error(f"There is no question {call.name}. {suggestion(call.name, questions(), otherwise)}")
    keywords = {word: one for word, one in call.keywords.items() if word.lower() not in less or takes(name, word)}
    with formula.blamed():
        return _Binding(name, Call(call.name, call.arguments, keywords, formula)).invocation()


def usage_of(name: str) -> str:
    """How a file asks the question: without what the problem supplies."""
    spelled = []
    for key, one in signature(questions()[name]).parameters.items():
        if one.kind is one.VAR_POSITIONAL:
            spelled.append("T1, T2, ...")
        elif one.kind is not one.VAR_KEYWORD and (key == "loss" or key not in (*_FROM_THE_PROBLEM, "labels")):
            spelled.append(key if one.kind in _POSITIONAL and _is_required(one) else f"{key}=")
    return f"{name}({', '.join(spelled)})"


class _Binding:
    def __init__(self, name: str, call: Call) -> None:
        assert isinstance(call.scope, Setting)
        self.name, self.call, self.setting = name, call, call.scope
        self.parameters: Mapping[str, Parameter] = {
            key: one for key, one in signature(questions()[name]).parameters.items() if one.kind is not one.VAR_KEYWORD
        }
        self.several = next((key for key, one in self.parameters.items() if one.kind is one.VAR_POSITIONAL), None)
        self.values: dict[str, Any] = {}
        #: For a question of prediction, the law of the inputs and the response.
        self.law: dict[Symbol, Any] = {}
        if is_prediction(name):
            self.setting, self.law = self.setting.as_joint_law()
        else:
            self.setting.require_independence()

    def invocation(self) -> Invocation:
        typed = self._keywords()
        typed |= {} if self.several else self._positions(typed)
        for key in sorted(typed, key=lambda key: key not in ("target", "y", "form")):  # others are in terms of these
            self.values[key] = self._read(key, typed[key].within(self.setting) if self.law else typed[key])
        for key in (*self.parameters, *_OPTIONS):
            if key not in self.values and (default := self._default(key)) is not None:
                self.values[key] = default
        leading = self._estimators_then_target() if self.several else self._leading()
        missing = (key for key, one in self.parameters.items() if one.kind is one.KEYWORD_ONLY and _is_required(one))
        for key in missing:
            self._require(key)
        return Invocation(self.name, tuple(leading), self.values)

    def _keywords(self) -> dict[str, Formula]:
        accepted = {key: key for key in (*self.parameters, *_OPTIONS, *(("target",) if self.several else ()))}
        accepted = {key.lower(): key for key in accepted} | accepted
        numbers = next((key for key in _NUMBERS if key in self.parameters), None)
        typed = {}
        for word, argument in self.call.keywords.items():
            if key := accepted.get(word) or accepted.get(word.lower()):
                typed[key] = argument
            elif numbers is not None and key_of(word) in self.setting.symbols:
                self.values.setdefault(numbers, {})[self.setting.value_of(word)] = argument.value()
            else:
                advice = suggestion(word, accepted.values(), f"Write {usage_of(self.name)}.")
                raise argument.error(f"{self.name} takes no {word}=. {advice}")
        return typed

    def _positions(self, named: Mapping[str, Formula]) -> dict[str, Formula]:
        """Arguments go first to what the problem cannot supply. Any more take the place of what it can."""
        open_ = [key for key, one in self.parameters.items() if one.kind in _POSITIONAL and key not in named]
        waiting, placed = list(self.call.arguments), {}
        for place, key in enumerate(open_):
            needed = sum(one not in _FROM_THE_PROBLEM and _is_required(self.parameters[one]) for one in open_[place:])
            if waiting and (key not in _FROM_THE_PROBLEM or (len(waiting) > needed and self._suits(key, waiting[0]))):
                placed[key] = waiting.pop(0)
        if len(waiting) == 1 and "target" in self.parameters.keys() - {*open_, *named}:
            placed["target"] = waiting.pop()
        if waiting:
            raise waiting[0].error(f"{self.name} takes no argument here. Write {usage_of(self.name)}.")
        return placed

    def _suits(self, key: str, argument: Formula) -> bool:
        items = argument.items()
        if all(item.name and key_of(item.name) in self.setting.data for item in items):
            return key in ("X", "y")
        is_prior = all(item.kind in ("law", "pair") or names_a_family(item) for item in items)
        return key == "prior" if is_prior else key not in ("X", "prior", "y", "law")

    def _leading(self) -> list[Any]:
        required = [key for key, one in self.parameters.items() if one.kind in _POSITIONAL and _is_required(one)]
        for key in required:
            self._require(key)
        return [self.values.pop(key) for key in required]

    def _estimators_then_target(self) -> list[Any]:
        arguments = [item for argument in self.call.arguments for item in _listed(argument)]
        if not arguments:
            raise ModelError(f"Name the estimators, as in {self.name}(T1, T2).")
        target = self.values.pop("target", self.setting.defaults.target)
        if (
            len(arguments) > 1
            and arguments[-1].name
            and key_of(arguments[-1].name) in map(str, self.setting.parameters)
        ):
            target = arguments.pop().number()
        if target is None:
            raise ModelError(f"{self.name} needs a target. Add {_FROM_THE_PROBLEM['target']} to the problem.")
        if "labels" in self.parameters:
            self.values["labels"] = [label_of(argument) for argument in arguments]
        return [*map(self._estimator, arguments), target]

    def _require(self, key: str) -> None:
        if key not in self.values:
            advice = (
                f"Add {line} to the problem."
                if (line := _FROM_THE_PROBLEM.get(key))
                else f"Write {usage_of(self.name)}."
            )
            raise ModelError(f"{self.name} needs {'an estimator' if key in _ESTIMATORS else key}. {advice}")

    def _default(self, key: str) -> Any:
        setting, defaults = self.setting, self.setting.defaults
        if self.law and key in ("law", "y", "data"):
            return {"law": self.law, "y": list(self.law)[-1]}.get(key)
        if key == ("X" if "X" in self.parameters else "data"):
            return one_or_list(setting.sources)
        if key == "theta":
            target = self.values.get("target", defaults.target)
            is_variance = not defaults.unknown and getattr(target, "exp", None) == 2
            if target is not None and (is_variance or self.name == "profile_likelihood"):
                return self._parameter(target)
            return self._unknown() or None
        if key == "prior" and "by" in self.parameters and self.values.get("by") != "bayes_risk":
            return None
        if key == "target" and len(self.values.get("prior", ())) == 1 and defaults.target is None:
            return next(iter(self.values["prior"]))
        value = vars(defaults).get(key)
        return None if value in ([], {}) else value

    def _unknown(self) -> Any:
        defaults, parameters = self.setting.defaults, self.setting.parameters
        target = self.values.get("target", defaults.target)
        aimed_at = [one for one in parameters if target is not None and Tuple(*as_list(target)).has(one)]
        return self.values.get("unknown") or one_or_list(defaults.unknown or aimed_at or parameters)

    def _parameter(self, named: Expr) -> Symbol:
        """The information about σ is not that about σ², so neither is taken for the other where it matters."""
        symbol = named.as_base_exp()[0]
        if symbol not in self.setting.symbols.values():
            raise ModelError(f"{named} is not a parameter. They are {', '.join(map(str, self.setting.parameters))}.")
        if symbol != named and self.name not in _SAME_ON_ANY_SCALE:
            raise ModelError(
                f"The model is written in {symbol}, not in {named}. Ask {self.name}({symbol}), "
                "or give that quantity its own name in the model, as in Normal(mu, var=sigma2)."
            )
        return symbol

    def _read(self, key: str, argument: Formula) -> Any:
        annotation = str(self.parameters[key].annotation) if key in self.parameters else ""
        target = self.values.get("target", self.setting.defaults.target)
        target = self.values.get("y", list(self.law)[-1]) if self.law else target
        readers: dict[str, Callable[[Formula], Any]] = {
            **dict.fromkeys(_ESTIMATORS, self._estimator),
            **dict.fromkeys(("X", "data"), lambda given: one_or_list([self._source(one) for one in given.items()])),
            **dict.fromkeys(("unknown", "c", "coefficients"), lambda given: one_or_list(read_symbols(given))),
            "theta": lambda given: one_or_list([self._parameter(one.number()) for one in given.items()]),
            "target": lambda given: read_target(given, self.setting),
            "loss": lambda given: read_loss(given, self.setting, target),
            "prior": lambda given: _prior(given, target),
            "assume": read_facts,
            "over": lambda given: _ranges(given, self._unknown()),
            "timeout": _seconds,
            "by": _word,
        }
        if key in readers:
            return readers[key](argument)
        if annotation.startswith("bool"):
            return _flag(argument)
        return _word(argument) if annotation.startswith(("str", "Literal")) else self._anything(argument)

    def _anything(self, argument: Formula) -> Any:
        if names_a_family(argument) and not self.setting.function(argument.tokens[0]):
            return read_family(argument)
        return self.setting.carried(argument)

    def _estimator(self, argument: Formula) -> Any:
        new = [name for name in argument.names() if not self.setting.knows(name)]
        value = self.setting.carried(argument)
        if isinstance(plain(value), Basic) and not has_data(plain(value)) and (new := _constants(new, self.setting)):
            names = [one.name for one in self.setting.estimators.values()]
            example = "std(X)" if new[0] == "S" else "mean(X)"
            advice = suggestion(new[0], names, f'Define it, as in estimators = {{ {new[0]} = "{example}" }}.')
            raise argument.error(f"There is no estimator {new[0]}. {advice}")
        return value

    def _source(self, argument: Formula) -> Any:
        if (source := self.setting.data.get(key_of(argument.text))) is None:
            raise argument.error(f"The data are {', '.join(one.name for one in self.setting.sources)}.")
        return source


def label_of(estimator: Formula) -> str:
    return f"${name_latex(estimator.name)}$" if estimator.name else estimator.text.replace("$", "")


def read_target(formula: Formula, setting: Setting) -> Any:
    if formula.kind in ("group", "several") and len(formula.parts) > 1:
        return [read_target(item, setting) for item in formula.parts]
    declared = set(setting.symbols.values())
    target = formula.number()
    if has_data(target):
        raise formula.error("A target is a function of the parameters, and contains no data.")
    if target.free_symbols and not target.free_symbols & declared:
        names = [str(one) for one in setting.parameters]
        advice = suggestion(formula.text, names, f"They are {', '.join(names)}.")
        raise formula.error(f"This target contains none of the model's parameters. {advice}")
    return target


def read_facts(formula: Formula) -> list[Basic]:
    return [item.condition() for item in formula.items()]


def read_symbols(formula: Formula) -> list[Symbol]:
    """Symbols that the problem already has. ``sigma^2`` stands for ``sigma``."""
    symbols = []
    for item in formula.items():
        symbol = item.within(item.scope.admitting(NewNames.NONE)).number().as_base_exp()[0]
        if type(symbol) is not Symbol:
            raise item.error(f"The name of a parameter or a constant is needed here, not {item.text}.")
        symbols.append(symbol)
    return symbols


def _constants(names: list[str], setting: Setting) -> list[str]:
    return [name for name in names if key_of(name) in setting.symbols]


def _prior(formula: Formula, target: Any) -> Any:
    laws: list[tuple[Formula | None, Formula]] = []
    for item in formula.items():
        *named, law = item.parts if item.kind in ("law", "pair") else [item]
        laws.append((named[0] if named else None, law))
    return prior_from(laws, target)


def _ranges(formula: Formula, unknown: Any) -> dict[Symbol, Any]:
    """``{p: [0, 1/2]}``, ``p in [0, 1/2]``, or the set alone if one parameter is unknown."""
    items = formula.items()
    if all(item.kind in ("pair", "membership") for item in items):
        return {_ranged(item.parts[0]): item.parts[1].set() for item in items}
    if not isinstance(unknown, Symbol):
        raise formula.error("Say which parameter this is the range of, as in over=theta in [0, 1].")
    return {unknown: formula.set()}


def _ranged(named: Formula) -> Symbol:
    symbol = read_symbols(named)[0]
    if named.value() != symbol:
        raise named.error(f"The model is written in {symbol}. Give the range of {symbol}, not that of {named.text}.")
    return symbol


def _listed(argument: Formula) -> list[Formula]:
    return argument.parts if argument.kind == "group" and len(argument.parts) > 1 else [argument]


def _word(formula: Formula) -> str:
    return "_".join(formula.text.lower().split())


def _flag(formula: Formula) -> bool:
    if (value := formula.value()) is not S.true and value is not S.false:
        raise formula.error("true or false is needed here.")
    return bool(value)


def _seconds(formula: Formula) -> float:
    if not (value := formula.number()).is_Rational:
        raise formula.error("A number of seconds is needed here.")
    return float(min(value, 10**9))


def _is_required(parameter: Parameter) -> bool:
    return parameter.default is Parameter.empty
