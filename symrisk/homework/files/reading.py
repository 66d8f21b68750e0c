"""Reads the formulas of one problem, in the order in which they give names their meanings."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sympy import Expr, Symbol, sqrt

from symrisk.algebra.deadline import DeadlinePassed, time_limit
from symrisk.errors import ModelError, NoClosedForm, OutOfTime, SymriskError, SymriskWarning, Undecided, UndefinedError
from symrisk.formula.names import key_of
from symrisk.formula.reading import Formula, parse
from symrisk.formula.scanner import Lexeme, scan
from symrisk.homework.files.faults import Fault, faults_reported
from symrisk.homework.files.models import read_model, read_prior
from symrisk.homework.files.problem_file import ProblemText
from symrisk.homework.files.questions import read_facts, read_question, read_symbols, read_target
from symrisk.homework.files.setting import Setting
from symrisk.homework.invocation import question_named
from symrisk.homework.results import Estimator
from symrisk.model.atoms import has_data
from symrisk.questions.derivation import plain
from symrisk.questions.typed.losses import loss_named, read_loss


def read_setting(problem: ProblemText, timeout: float) -> Setting:
    """Raises ``ModelError``, with the place, for the first formula that cannot be read."""
    setting = Setting(timeout)
    defaults = setting.defaults

    @contextmanager
    def at(where: str) -> Iterator[None]:
        try:
            with reading_in_time(timeout):
                yield
        except SymriskError as error:
            raise ModelError(problem.located(where, error)) from None

    setting.bound |= _variances_with_priors(problem.prior, setting)
    with at("model"):
        for text in problem.model:
            read_model(text, setting)
    only = setting.parameters[0] if len(setting.parameters) == 1 else None
    with at("prior"):
        target = _spelled(problem.target)
        # A prior that names nothing could be on the variance or on its root.
        named = None if target in ("sigma^2", "tau^2") else setting.symbols.get(key_of(target), only)
        defaults.prior = read_prior(problem.prior, setting, named)
    with at("unknown"):
        defaults.unknown = [symbol for text in problem.unknown for symbol in read_symbols(setting.parse(text))]
    with at("target"):
        implied = list(defaults.prior) or defaults.unknown or setting.parameters
        defaults.target = implied[0] if len(implied) == 1 else None
        if problem.target:
            defaults.target = read_target(setting.parse(problem.target), setting)
    with at("assume"):
        defaults.assume = [fact for text in problem.assume for fact in read_facts(setting.parse(text))]
    with at("loss"):
        if problem.loss:
            defaults.loss = loss_named(problem.loss, setting) or _loss(problem.loss, setting)
    with at("estimators"):
        names = [_reserve(written, setting) for written in problem.estimators]
    for name, text in zip(names, problem.estimators.values(), strict=True):
        with at(f"estimator {name}"):
            setting.estimators[key_of(name)] = _estimator(name, text, setting, problem)
    return setting


@contextmanager
def reading_in_time(timeout: float) -> Iterator[None]:
    """A formula may hold questions, each with its own limit; this one is for all that is left."""
    try:
        with time_limit(2 * timeout + 5):
            yield
    except DeadlinePassed:
        raise OutOfTime("This formula takes too long to work out. Make its numbers smaller.") from None


def _loss(text: str, setting: Setting) -> Any:
    """``L(θ, d) = ...`` names its action: the one of the two letters that the problem does not have."""
    lexemes, action = _lexemes(text), None
    if [one.kind for one in lexemes[:2]] == ["NAME", "OPEN"] and lexemes[0].value in ("L", "l"):
        sign = next((place for place, one in enumerate(lexemes) if one.value == "="), 0)
        new = [one.value for one in lexemes[2:sign] if one.kind == "NAME" and not setting.knows(one.value)]
        if len(new) == 1 and lexemes[sign - 1].kind == "CLOSE":
            action, lexemes = new[0], lexemes[sign + 1 :]
    formula = parse(text, setting, lexemes=lexemes) if action else setting.parse(text)
    return read_loss(formula, setting, setting.defaults.target, action)


def _variances_with_priors(prior: tuple[str, ...], setting: Setting) -> dict[str, Expr]:
    """Under ``sigma^2 ~ ...`` the parameter is the variance itself, and ``sigma`` is its root."""
    names = [found for text in prior for found in re.findall(r"(?:^|,)(sigma|tau)\^2[~|]", _spelled(text))]
    return {name: sqrt(setting.symbols.setdefault(f"{name}2", Symbol(f"{name}2"))) for name in names}


def _spelled(text: str) -> str:
    return "".join(one.value for one in _lexemes(text) if one.value not in "{}")


def _lexemes(text: str) -> list[Lexeme]:
    """Nothing for text that cannot be read: its own turn reports that."""
    try:
        return scan(text)
    except ModelError:
        return []


def _reserve(written: str, setting: Setting) -> str:
    """Claim an estimator's name before any is read, so that none is ever taken for a new constant."""
    lexemes = _lexemes(re.sub(r"\(\w+\)$", "", written))
    if [one.kind for one in lexemes] != ["NAME"]:
        raise ModelError(f"{written!r} cannot be used in a question. Choose a name such as T, phat1, θ̂ or delta_B.")
    name = lexemes[0].value
    if key_of(name) in (*setting.estimators, *setting.symbols, *setting.data):
        raise ModelError(f"The name {written} is already used in this problem. Give the estimator another.")
    pending = ModelError(f"{name} is not defined yet at this point. Define it above its first use.")
    setting.estimators[key_of(name)] = Estimator(name, failure=pending)
    return name


def _estimator(name: str, text: str, setting: Setting, problem: ProblemText) -> Estimator:
    reserved = setting.estimators.pop(key_of(name))  # as in Xbar = "Xbar", a name may keep a meaning that it had
    if not setting.knows(name):
        setting.estimators[key_of(name)] = reserved
    formula = setting.parse(text)
    call, known = formula.call(), setting.declared_names()
    try:
        with faults_reported():
            invocation = read_question(formula) if call and question_named(call.name) else None
            value = invocation.run() if invocation else setting.carried(formula)
    except (Fault, NoClosedForm, Undecided, UndefinedError) as error:
        return Estimator(name, failure=type(error)(f"The estimator {name} was not found. {error}"))
    if not isinstance(plain(value), Expr):
        raise formula.error("An estimator is one number. For the indicator of an event, write I(event).")
    _check_constants(formula, plain(value), known, setting, f"{problem.place}, estimator {name}")
    return Estimator(name, value, invocation is not None, invocation)


def _check_constants(formula: Formula, value: Expr, known: list[str], setting: Setting, place: str) -> None:
    """A new constant that looks like another name is more often a slip."""
    for new in sorted(set(setting.declared_names()) - set(known)):
        twin = next((name for name in known if name.lower() == new.lower()), "var(X) or std(X)" if new == "S" else None)
        if twin and not has_data(value) and (new == "S" or key_of(twin) in setting.data):
            raise formula.error(f"This has no data in it, since {new} is not defined. Did you mean {twin}?")
        if twin:
            warnings.warn(f"{place}: {new} is read as a new constant, not as {twin}.", SymriskWarning, stacklevel=1)
