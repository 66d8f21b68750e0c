"""Writes a problem's parts as worked solutions: the setting, the names, each part's page and its conditions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from sympy import And, Basic, Expr, Indexed, Inverse, Piecewise, Product, S, Sum, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.algebra.forms import factored
from symrisk.algebra.lengths import length
from symrisk.algebra.logic import conjuncts
from symrisk.errors import ModelError
from symrisk.model.atoms import data_in, has_data, sources_of
from symrisk.model.digits import reliable_value
from symrisk.model.problem import Problem
from symrisk.model.quantile import Quantile
from symrisk.render import glossary, setting, wording
from symrisk.render.names import name_latex
from symrisk.render.page import Page, overall_relation
from symrisk.render.passage import Display, Passage
from symrisk.render.printer import Printer
from symrisk.steps import Step

DETAILS = ("full", "outline", "answer")
#: For each form of the answer, the name under which a rule offers it.
FORMS = {"variance+bias": "variance_plus_bias", "weighted": "weighted_average", "factored": ""}
_CHANCES = ("probability", "posterior_probability", "power_function", "size_of_test", "coverage")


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
        printer = self._printer(max(self._shared, key=lambda one: len(one.sources)))
        opening = setting.setting(self._shared, names, printer)
        laws = (law for one in self._shared for law in (*one.prior.values(), *(data.family for data in one.sources)))
        return opening + Passage(self._explained(opening.blocks, laws))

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
        page = Page(self._printer(problem), self._shown_in, label)
        page.blocks += [Passage.SOLUTION] if new_paragraph else self._particulars(problem)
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
        page.blocks.append(_in_decimals(working))
        page.blocks.append(_provisos(working, page.printer))
        if isinstance(answer.value, Basic):
            fresh = [one for one in data_in(answer.value) if _key(one) not in self._introduced]
            self._introduced |= set(map(_key, fresh))
            page.blocks += setting.variance_notation(fresh, page.printer)
        formulas = (part for step in answer.walk() for part in (step.value, *step.through))
        return Passage([*page.blocks, *self._explained(page.blocks, formulas)])

    def _explained(self, blocks: Sequence[str | Display], formulas: Iterable[Any]) -> list[str]:
        """The notation in ``blocks`` that the problem has not met yet."""
        written = " ".join(block if isinstance(block, str) else block.text for block in blocks)
        fresh = [words for words in glossary.meanings(written, formulas) if words not in self._introduced]
        self._introduced.update(fresh)
        return [f"Here {', and '.join(fresh)}."] if fresh else []

    def _particulars(self, problem: Problem) -> list[str | Display]:
        """What this part has and the setup did not state."""
        printer, shared = self._printer(problem), [str(fact) for fact in setting.shared_assumptions(self._shared)]
        prior = (
            []
            if setting.shared_prior(self._shared)
            else setting.prior_in_words(problem.prior, problem.question, printer)
        )
        facts = setting.assumptions((fact for fact in setting.assumed(problem) if str(fact) not in shared), printer)
        return [*setting.departures(problem, self._shared, printer), *prior, facts]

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
            symbols=(*problem.symbols, *problem.sources, *[Symbol("S")] * ("S" in self._names.values())),
            samples=len(problem.sources),
            domain=Domain(problem.space),
        )


def _is_given(step: Step, problem: Problem) -> bool:
    """Whether a cited mean or variance is that of one draw."""
    if step.uses:
        return False
    (about, *given) = step.subject.args
    is_of_one_draw = len(about.atoms(Indexed)) == 1 and not about.has(Sum) and not given
    return (
        is_of_one_draw
        and set(sources_of(about)) <= set(problem.sources)
        and about.is_polynomial(*about.atoms(Indexed)) is True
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
    relation = answer.relation if isinstance(answer.relation, str) else overall_relation(answer)
    return answer.but(through=tuple(earlier), value=value, relation=relation, extras={})


def _in_decimals(working: Working) -> str:
    """Nobody can compare Φ(−329/200) with 0.05 by eye."""
    value = working.answer.value
    if working.problem.question not in _CHANCES or not isinstance(value, Expr) or not value.is_number:
        return ""
    if (
        (value.is_Rational and value.q <= 20)
        or value.has(Quantile, Sum)
        or not (number := reliable_value(value)).is_Number
    ):
        return ""
    return f"That is about {float(number):.4f}." if number.is_finite and 0.001 < number < 0.9999 else ""


def _provisos(working: Working, printer: Printer) -> str:
    problem, answer, conditions = working
    if conditions is S.true:
        return ""
    stated = setting.joined([f"${one}$" for one in printer.conjuncts(conjuncts(conditions))])
    if problem.is_left_open(answer.value, conditions):
        return f"This is shown only for {stated}, and not for the whole parameter space."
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
