"""Answers one question of a file. This is the unit of work that an executor is given, so all of it pickles."""

from __future__ import annotations

from dataclasses import dataclass, replace

from symrisk.errors import ModelError, SymriskError
from symrisk.formula.names import folded, key_of, suggestion
from symrisk.formula.reading import Call, Formula
from symrisk.formula.scanner import scan
from symrisk.homework.document import Picture
from symrisk.homework.files.faults import faults_reported
from symrisk.homework.files.problem_file import ProblemText
from symrisk.homework.files.questions import label_of, read_question
from symrisk.homework.files.reading import read_setting, reading_in_time
from symrisk.homework.files.setting import Setting
from symrisk.homework.invocation import Invocation, in_one_word, is_plot, question_named, takes
from symrisk.homework.results import Result, reason_of, without_python
from symrisk.model.posing import pose
from symrisk.model.renaming import Renaming
from symrisk.numeric.report import CheckReport
from symrisk.questions.derivation import Derivation, plain
from symrisk.render.solution import DETAILS, FORMS

_STYLES = {"form": tuple(FORMS), "detail": DETAILS}


@dataclass(frozen=True)
class Task:
    problem: ProblemText
    setting: Setting
    question: str
    answer: str | None
    check: bool


def prepare(problem: ProblemText, timeout: float, check: bool) -> list[Task] | ModelError:
    """The problem's questions. One that has an answer but is not asked comes last."""
    try:
        setting = read_setting(problem, timeout)
    except ModelError as error:
        return error
    answers = {_spelling(question): (question, answer) for question, answer in problem.answers.items()}
    if len(answers) < len(problem.answers):
        return ModelError(f"{problem.place}, answers: One question has two answers. Keep one.")
    asked = [(question, answers.pop(_spelling(question), (None, None))[1]) for question in problem.ask]
    return [Task(problem, setting, question, answer, check) for question, answer in (*asked, *answers.values())]


def perform(task: Task) -> Result:
    try:
        with faults_reported():
            result = _answered(task)
    except SymriskError as error:
        message = without_python(task.problem.located(f"question {task.question[:60]}", error))
        return Result(task.question, error=reason_of(error), message=message)
    if task.answer is None:
        return result
    try:
        if result.derivation is None:
            raise ModelError("A plot has no answer to mark.")
        with faults_reported():
            mark = result.derivation.equals(task.answer, timeout=task.setting.defaults.timeout)
        return replace(result, mark=mark)
    except SymriskError as error:
        message = task.problem.located(f"answer to {task.question[:60]}", error)
        return replace(result, error=reason_of(error), message=message)


def _answered(task: Task) -> Result:
    timeout = task.setting.defaults.timeout
    with reading_in_time(timeout):
        formula = task.setting.apart().parse(task.question, as_call=True)
        invocation = read_question(formula, less=tuple(_STYLES))
    _refuse_undefined_spread(formula, task.setting)
    if is_plot(invocation.function):
        return _drawn(invocation, formula, task)
    form, detail = (None if takes(invocation.function, name) else _style(formula.call(), name) for name in _STYLES)
    derivation = invocation.run()
    if form is not None:
        derivation.latex(form=form)  # a form that this answer lacks fails its question, and not the document
    check = _checked(derivation, timeout) if task.check else None
    return Result(task.question, derivation, check=check, form=form, detail=detail, invocation=invocation)


def _refuse_undefined_spread(question: Formula, setting: Setting) -> None:
    """A page writes S for a sample's standard deviation, so a new constant S would pass for that."""
    spreads = {f"S{mark}" for sample in setting.samples for mark in ("", sample.name, sample.size)}
    for key in sorted(spreads & question.scope.symbols.keys() - setting.symbols.keys()):
        name = question.scope.symbols[key]
        raise question.error(f'{name} is not defined. Write std(X), or add estimators = {{ {name} = "std(X)" }}.')


def _checked(derivation: Derivation, timeout: float) -> CheckReport:
    """A check that breaks down says nothing against the answer."""
    try:
        with faults_reported():
            return derivation.check(timeout=timeout)
    except SymriskError as error:
        return CheckReport(None, note=str(error))


def _drawn(plot: Invocation, question: Formula, task: Task) -> Result:
    """A plot's arguments are its estimators and then the target."""
    picture, call = Picture.of(plot.run()), question.call()
    labels = plot.keywords.get("labels") or [label_of(one) for one in (call.arguments[:1] if call else ())] or ["it"]
    *others, last = labels
    subject = plot.function.removeprefix("plot_").replace("_", " ")
    shows = f"the {subject}s of {', '.join(others)} and {last}" if others else f"the {subject} of {last}"
    problem = pose(
        plot.function,
        subjects=[plain(estimator) for estimator in plot.arguments[: len(labels)]],
        target=plot.arguments[len(labels)],
        data=plot.keywords.get("data"),
        assume=plot.keywords.get("assume"),
        unknown=plot.keywords.get("unknown"),
    )
    plotted = problem.map(Renaming(problem).to_working)
    return Result(task.question, picture=picture, invocation=plot, shows=shows, plotted=plotted)


def _style(call: Call | None, name: str) -> str | None:
    given = {word.lower(): value for word, value in call.keywords.items()}.get(name) if call else None
    if given is None:
        return None
    choices = _STYLES[name]
    if (choice := {folded(choice): choice for choice in choices}.get(folded(given.text))) is None:
        advice = suggestion(given.text, choices, f"Choose from {', '.join(choices)}.")
        raise given.error(f"There is no {name} {given.text}. {advice}")
    return choice


def _spelling(question: str) -> tuple[str, ...]:
    """What the ways of typing one question share."""
    try:
        words = [key_of(one.value) for one in scan(in_one_word(question))] or [""]
    except ModelError:
        return (question,)
    return (question_named(words[0]) or words[0], *(words[1:] or "()"))
