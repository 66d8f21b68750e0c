"""Lays out the steps of a derivation as a worked solution."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from sympy import And, Basic, Expr, Indexed, Inverse, Piecewise, Product, S, Sum, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.algebra.forms import factored, length
from symrisk.errors import ModelError
from symrisk.model.atoms import data_in, has_data, sources_of
from symrisk.model.problem import Problem
from symrisk.render import setting, wording
from symrisk.render.names import name_latex
from symrisk.render.passage import Display, Passage
from symrisk.render.printer import Printer, is_written_out
from symrisk.steps import Expectation, Label, Step, Text, Variance

DETAILS = ("full", "outline", "answer")
#: For each form of the answer, the name under which a rule offers it.
FORMS = {"variance+bias": "variance_plus_bias", "weighted": "weighted_average", "factored": ""}

_LINKS = {
    "~": r"\sim",
    "propto": r"\propto",
    "iff": r"\iff",
    "implies": r"\implies",
    "<=": r"\le",
    ">=": r"\ge",
    "->": r"\to",
    "->p": r"\xrightarrow{P}",
    "->d": r"\xrightarrow{d}",
    "approx": r"\approx",
}


class Working(NamedTuple):
    """A solved problem in working symbols."""

    problem: Problem
    answer: Step
    conditions: Boolean


def standalone(working: Working, name: str | None, detail: str, form: str | None) -> Passage:
    """One question with its setting and its solution."""
    writer = Writer(
        names={working.problem.subjects[0]: name} if name and working.problem.subjects else {}, detail=detail
    )
    return writer.setup([working]) + writer.task(working) + writer.solution(working, form=form, new_paragraph=True)


class Writer:
    """Writes the parts of one problem. It remembers what it has shown, so that a later part cites an earlier one."""

    def __init__(self, *, names: Mapping[Basic, str] | None = None, detail: str = "full") -> None:
        # Parts may differ in their assumptions, and so in their symbols: estimators are told apart by how they print.
        self._names = {_key(estimator): name_latex(name) for estimator, name in (names or {}).items()}
        self._detail = _chosen("detail", detail, DETAILS)
        self._introduced: set[str] = set()
        self._shared: list[Problem] = []
        self._letters: set[str] = set()
        self._shown_in: dict[str, str | None] = {}

    def setup(self, parts: Sequence[Working | Problem]) -> Passage:
        """The model and the estimators that the parts share."""
        self._shared = [_problem(part) for part in parts]
        if not parts:
            return Passage()
        steps = (step for part in parts if isinstance(part, Working) for step in part.answer.walk())
        self._letters |= {name_latex(step.subject.name) for step in steps if isinstance(step.subject, Symbol)}
        derived = {_key(part.answer.value) for part in parts if isinstance(part, Working) and not part.problem.subjects}
        names = {}
        for problem in self._shared:
            for estimator, name in self._names_in(problem).items():
                if _key(estimator) not in self._introduced | derived:
                    names[estimator] = name
                    self._introduced.add(_key(estimator))
        self._introduced |= {
            _key(one) for problem in self._shared for subject in problem.subjects for one in data_in(subject)
        }
        return setting.setting(self._shared, names, self._printer(max(self._shared, key=lambda one: len(one.sources))))

    def heading(self, part: Working | Problem) -> Passage:
        return Passage([wording.heading(_problem(part), self._printer(_problem(part)))])

    def task(self, part: Working | Problem) -> Passage:
        """The question as it would be set."""
        problem = _problem(part)
        return Passage([*self._particulars(problem), wording.task(problem, self._printer(problem))])

    def solution(
        self,
        working: Working,
        label: str | None = None,
        detail: str | None = None,
        form: str | None = None,
        *,
        new_paragraph: bool = False,
    ) -> Passage:
        problem, answer, _ = working
        detail = _chosen("detail", detail or self._detail, DETAILS)
        page = _Page(self._printer(problem), self._shown_in, label)
        page.blocks += [Passage.BREAK] if new_paragraph else self._particulars(problem)
        for estimator, name in self._names_in(problem).items():
            if _key(estimator) not in self._introduced and name != page.printer.formula(estimator):
                self._introduced.add(_key(estimator))
                page.blocks += ["Here", Display(name, (("=", page.printer.formula(estimator)),))]
        named = None if problem.subjects or not isinstance(answer.value, Expr) else self._names.get(_key(answer.value))
        page.write(
            _in_form(working, form and _chosen("form", form, tuple(FORMS))), detail, partial(_is_given, problem=problem)
        )
        if answer.value is S.true or answer.value is S.false:
            page.blocks.append(rf"The answer is $\boxed{{\text{{{wording.verdict(problem, bool(answer.value))}}}}}$.")
        if named and _key(answer.value) not in self._introduced:
            self._introduced.add(_key(answer.value))
            if answer.subject is None or page.printer.formula(answer.subject) != named:
                page.blocks.append(f"Call this estimator ${named}$.")
        page.blocks.append(_provisos(working, page.printer))
        if isinstance(answer.value, Basic):
            fresh = [one for one in data_in(answer.value) if _key(one) not in self._introduced]
            self._introduced |= set(map(_key, fresh))
            page.blocks += setting.variance_notation(fresh, page.printer)
        return Passage(page.blocks)

    def _particulars(self, problem: Problem) -> list[str | Display]:
        """What this part has and the setup did not state."""
        printer, shared = self._printer(problem), [str(fact) for fact in setting.shared_assumptions(self._shared)]
        prior = (
            []
            if setting.shared_prior(self._shared)
            else setting.prior_in_words(problem.prior, problem.question, printer)
        )
        return [*prior, setting.assumptions((fact for fact in problem.assumed if str(fact) not in shared), printer)]

    def _names_in(self, problem: Problem) -> dict[Basic, str]:
        """A long estimator that the user has not named is called T."""
        unnamed = [one for one in dict.fromkeys(problem.subjects) if _key(one) not in self._names and _needs_name(one)]
        taken = {
            *self._names.values(),
            *self._letters,
            *(name_latex(str(one)) for one in (*problem.symbols, *problem.sources)),
        }
        letter = next((letter for letter in ("T", r"\delta", "W") if letter not in taken), "T")
        numbered = (f"{letter}_{{{number}}}" for number in range(1, len(taken) + len(unnamed) + 2))
        free = (
            name for name in ([letter] if len(unnamed) == 1 and letter not in taken else numbered) if name not in taken
        )
        self._names |= dict(zip(map(_key, unnamed), free, strict=False))
        return {one: self._names[_key(one)] for one in problem.subjects if _key(one) in self._names}

    def _printer(self, problem: Problem) -> Printer:
        states = setting.states_of(problem)
        with_target = (one for one in (problem, *self._shared) if one.target is not None)
        shared = next(map(setting.states_of, with_target), ())
        return Printer(
            names=self._names_in(problem),
            subscript=shared if len(shared) <= 2 else (),
            unknown=states,
            symbols=(*problem.symbols, *problem.sources),
            samples=len(problem.sources),
            domain=Domain(problem.space),
        )


class _Page:
    """The blocks of one solution."""

    def __init__(self, printer: Printer, shown_in: dict[str, str | None], label: str | None) -> None:
        self.printer, self._shown_in, self._label = printer, shown_in, label
        self.blocks: list[str | Display] = []
        self._here: set[str] = set()
        self._last_reason = Text()
        self._run: tuple[str, list[Step]] | None = None
        self._givens: list[Step] = []

    def write(self, answer: Step, detail: str, is_given: Callable[[Step], bool]) -> None:
        """A fact that ``is_given`` needs nothing before it, and is stated with the first of its kind."""
        self._givens = [step for step in answer.walk() if step is not answer and is_given(step)]
        if detail != "answer":
            for used in answer.uses:
                self._visit(used, outline=detail == "outline", depth=1)
        self._end_run()
        if detail == "full" and (short := answer.extras.get("_abbreviated")) is not None:
            answer = answer.but(value=short)  # in the letters that the page has introduced
        self._answer(
            answer.but(reason=Text(), through=(), remark=Text(), relation=_overall(answer))
            if detail == "answer"
            else answer
        )

    def _visit(self, step: Step, *, outline: bool, depth: int) -> None:
        key = (
            self._statement(step, inline=True)
            if step.subject is not None
            else " ".join(map(str, self._prose(step.reason)))
        )
        if key in self._here or (outline and depth > 2):
            return
        self._here.add(key)
        says_nothing = step.subject is not None and not step.remark and not self._display(step).links
        if (earlier := self._shown_in.get(key)) and not step.brief and step.subject is not None:
            self._cite(f"By ({earlier}),", step)
            return
        for used in step.uses:
            self._visit(used, outline=outline, depth=depth + 1)
        if (not outline or depth == 1) and not says_nothing:
            self._shown_in.setdefault(key, self._label)
            self._step(step.but(through=(), relation=_overall(step)) if outline else step)
        if step in self._givens and not outline:
            for alike in [other for other in self._givens if other.reason == step.reason and not self._is_cited(other)]:
                self._visit(alike, outline=False, depth=depth)

    def _is_cited(self, given: Step) -> bool:
        """Whether an earlier part stated it, so that this one may not need it."""
        return self._shown_in.get(self._statement(given, inline=True), self._label) != self._label

    def _step(self, step: Step) -> None:
        reason = self._prose(step.reason)
        if step.subject is not None and step.brief and not step.remark and len(reason) <= 1:
            self._cite("".join(map(str, reason)), step)
            return
        repeats = step.reason == self._last_reason and step.subject is not None and self._run is None
        self._end_run()
        self.blocks += ["Similarly,"] if repeats and len(step.reason.template) > 15 else reason
        self._last_reason = step.reason
        if step.subject is not None:
            short = step.brief and setting.fits_inline(self._statement(step, inline=True))
            self.blocks.append(f"${self._statement(step, inline=True)}${_stop(step)}" if short else self._display(step))
        self.blocks += self._prose(step.remark)

    def _cite(self, reason: str, step: Step) -> None:
        """Results with one reason share a sentence."""
        if self._run is not None and self._run[0] != reason:
            self._end_run()
        self._run = (reason, [*(self._run[1] if self._run else []), step])

    def _end_run(self) -> None:
        if self._run is None:
            return
        (reason, steps), self._run, self._last_reason = self._run, None, Text()
        statements = [self._statement(step, inline=True) for step in steps]
        if all(map(setting.fits_inline, statements)):
            self.blocks.append(f"{reason} {setting.joined([f'${one}$' for one in statements])}.")
            return
        displays = [self._display(step.but(through=(), remark=Text(), relation=_overall(step))) for step in steps]
        self.blocks += [reason, *(replace(display, end=",") for display in displays[:-1]), displays[-1]]

    def _answer(self, step: Step) -> None:
        is_verdict = step.value is S.true or step.value is S.false
        self.blocks += self._prose(step.reason)
        if step.subject is not None:
            self._shown_in.setdefault(self._statement(step, inline=True), self._label)
        if step.subject is not None and not is_verdict:
            self.blocks.append(self._display(step, boxed=True))
        elif step.subject is not None:
            self.blocks.append(self._display(step))
        elif not is_verdict:
            leads_in = not step.reason.template.endswith(".")
            self.blocks += [
                "" if leads_in else "The answer is",
                Display(self.printer.formula(step.value), end=_stop(step), boxed=-1),
            ]
        self.blocks += self._prose(step.remark)

    def _chain(
        self, step: Step, parts: Sequence[Any], relations: Sequence[str], inline: bool
    ) -> tuple[str, list[tuple[str, str]]]:
        left = previous = self.printer.formula(step.subject, inline=inline, named=True)
        links = []
        for relation, part in zip(relations, parts, strict=True):
            if is_written_out(part):
                link, written = r"\text{ has }", self.printer.law_in_words(part, _variable_of(step.subject))
            else:
                link, written = _LINKS.get(relation, relation), self.printer.formula(part, inline=inline)
            if written != previous or relation not in ("=", "iff", "propto"):
                links.append((link, written))
            previous = written
        return left, links

    def _statement(self, step: Step, *, inline: bool) -> str:
        left, links = self._chain(step, [step.value], [_overall(step)], inline)
        return " ".join([left, *(f"{link} {written}" for link, written in links)])

    def _display(self, step: Step, *, boxed: bool = False) -> Display:
        parts = (*step.through, step.value)
        relations = [step.relation] * len(parts) if isinstance(step.relation, str) else step.relation
        left, links = self._chain(step, parts, relations, inline=False)
        return Display(left, tuple(links), _stop(step), len(links) - 1 if boxed else None)

    def _prose(self, text: Text) -> list[str | Display]:
        """Each formula within the line, unless it is too long for that."""
        first, *rest = text.template.split("{}")
        blocks: list[str | Display] = [first]
        for formula, words in zip(text.formulas, rest, strict=True):
            written = self.printer.formula(formula, inline=True, named=True)
            if setting.fits_inline(written):
                blocks[-1] = f"{blocks[-1]}${written}${words}"
            else:
                end = words[:1] if words[:1] in ".,:;" else ""
                blocks += [Display(self.printer.formula(formula, named=True), end=end), words[len(end) :].lstrip()]
        return [block.strip() if isinstance(block, str) else block for block in blocks if block]


def _is_given(step: Step, problem: Problem) -> bool:
    if not step.brief or step.uses or step.remark or not isinstance(step.subject, Expectation | Variance):
        return False
    (about, *given) = step.subject.args
    is_of_one_draw = len(about.atoms(Indexed)) == 1 and not about.has(Sum) and not given
    return (
        is_of_one_draw
        and set(sources_of(about)) <= set(problem.sources)
        and about.is_polynomial(*about.atoms(Indexed)) is True
    )


def _stop(step: Step) -> str:
    """A remark that begins in lower case continues the sentence."""
    return "," if step.remark.template[:1].islower() else "."


def _overall(step: Step) -> Any:
    """The relation between the two ends of a chain."""
    relations = [step.relation] if isinstance(step.relation, str) else step.relation
    return next(
        (one for one in ("<", ">", "~", "->d", "->p", "->") if one in relations),
        next((one for one in relations if one != "="), "="),
    )


def _variable_of(subject: Any) -> Symbol:
    first = subject.args[1] if isinstance(subject, Label) and len(subject.args) > 1 else subject
    return (
        first
        if type(first) is Symbol
        else Symbol("x" if not first.is_Symbol or len(first.name) > 1 else first.name.lower())
    )


def _in_form(working: Working, form: str | None) -> Step:
    answer = working.answer
    if form is None or not isinstance(answer.value, Expr):
        return answer
    value = (
        factored(answer.value, Domain(working.problem.space)) if form == "factored" else answer.extras.get(FORMS[form])
    )
    if value is None:
        raise ModelError(f'This answer has no form "{form}". Leave the form out, or choose "factored".')
    earlier = [part for part in answer.through if part != value]
    relation = answer.relation if isinstance(answer.relation, str) else _overall(answer)
    return answer.but(through=tuple(earlier), value=value, relation=relation, extras={})


def _provisos(working: Working, printer: Printer) -> str:
    problem, answer, conditions = working
    if conditions is S.true:
        return ""
    stated = setting.joined([f"${one}$" for one in printer.conjuncts(And.make_args(conditions))])
    domain = Domain((*problem.space, *problem.requires, answer.all_requires))
    if domain.proves(conditions):
        return f"This holds for {stated}."
    only_finiteness = Domain((*problem.space, answer.all_finite_if)).proves(conditions) and Domain(
        problem.space
    ).proves(And(*domain.facts))
    infinite = answer.otherwise in (S.Infinity, S.NegativeInfinity)
    return f"This holds for {stated}" + ("; otherwise it is infinite." if infinite and only_finiteness else ".")


def _needs_name(subject: Basic) -> bool:
    if not isinstance(subject, Expr) or not has_data(subject):
        return False
    is_tall = (
        subject.has(Sum, Product, Piecewise) or subject.as_numer_denom()[1] != 1 if not subject.is_Matrix else False
    )
    return length(subject) > 4.5 or (is_tall and (length(subject) > 3.4 or subject.has(Sum, Product)))


def _key(expr: Any) -> str:
    # To print a product of matrices, sympy first works out its inverses.
    is_composite = isinstance(expr, Basic) and expr.has(Inverse)
    return f"{type(expr).__name__}({', '.join(map(_key, expr.args))})" if is_composite else str(expr)


def _problem(part: Working | Problem) -> Problem:
    return part.problem if isinstance(part, Working) else part


def _chosen(option: str, value: str, allowed: Sequence[str]) -> str:
    if value not in allowed:
        raise ModelError(f"{option} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")
    return value
