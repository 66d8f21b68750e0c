"""What a step asserts: the links of its chain, and the equalities inside its sentences."""

import re
from dataclasses import dataclass
from itertools import pairwise

from sympy import Basic, Eq, Piecewise, S, sympify

from symrisk import Observation, Poisson
from symrisk.steps import Label, Notation, Step
from tests.problems.audit.calculus import SUPREMUM
from tests.problems.audit.tables import is_a

#: Limits are displayed too. They are no equalities, and the check of the answer tests them.
_LIMITS = ("->", "->p", "->d", "approx")
_SUPPOSITION = re.compile(r"(Suppose that|Now let) \{\}\.")
_CONDITIONAL = re.compile(
    r".*\b([Ii]f|[Ww]hen|[Ff]or|unless|provided that|[Ww]here|[Aa]t|Suppose that|let) ", re.DOTALL
)
_PLACE = re.compile(r".*greatest(, [^,]*,)? at ", re.DOTALL)


@dataclass(frozen=True)
class Link:
    left: Basic
    relation: str
    right: Basic
    step: Step
    #: The case of the solution in which it is asserted.
    case: Basic = S.true
    #: For an equality within a sentence, the words before it.
    lead: str | None = None

    @property
    def is_in_chain(self):
        return self.lead is None

    @property
    def cases(self):
        """The conditions on which its form depends."""
        formulas = (one for side in (self.left, self.right) for one in side.atoms(Piecewise))
        return {self.case, *(case for one in formulas for _, case in one.args if not case.has(Notation))}

    def __str__(self):
        return f"{self.left} {self.relation} {self.right}"


def cases_of(answer):
    """The case in which each step is taken. "Suppose that" reaches to the next supposition, or to the branch's end."""
    cases = {}

    def visit(step, outer):
        if step in cases:
            return
        case, supposed = outer, [used for used in step.uses if _SUPPOSITION.fullmatch(used.reason.template)]
        for used in step.uses:
            case = outer & used.reason.formulas[0] if used in supposed else case
            visit(used, case)
        proviso = step.remark.formulas[0] if step.remark.template.startswith("provided that {}") else S.true
        cases[step] = (case if supposed == list(step.uses[:1]) else outer) & proviso

    visit(answer, S.true)
    return cases


def chain_of(step, case):
    if step.subject is None:
        return []
    parts = [sympify(part, strict=True) for part in (step.subject, *step.through, step.value)]
    relations = [step.relation] * (len(parts) - 1) if isinstance(step.relation, str) else step.relation
    links = (Link(a, relation, b, step, case) for (a, b), relation in zip(pairwise(parts), relations, strict=True))
    return [link for link in links if link.relation not in _LIMITS and link.left != link.right]


def said_in(step, case):
    """An equality that follows "if" or "at" picks out a case, and gets the relation "if"."""
    for text in (step.reason, step.remark):
        here, opening, previous = case, "", None
        for words, formula in zip(text.template.split("{}"), text.formulas, strict=False):
            # What follows a bare "and" is of the same kind as what it is joined to.
            lead = opening if re.fullmatch(r",? (and|or)( at)? |, ", words) else words
            here = case & formula if lead.endswith("If ") else here
            if lead == " with mean " and opening.endswith("Poisson count "):
                yield Link(previous, "=", Observation(previous.name, Poisson(formula)), step, here, lead)
            yield from _asserted(formula, step, here, lead)
            opening, previous = lead, formula


def _asserted(formula, step, case, lead):
    if lead.endswith("weighted average "):
        return [Link(step.value, "=", formula, step, case, lead)]
    if is_a(formula, r"#1 \\sim #2"):
        return [Link(formula.args[1], "~", formula.args[2], step, case, lead)]
    if not (sides := _sides_of(formula)):
        return []
    if _PLACE.fullmatch(lead) and is_a(step.subject, SUPREMUM):
        return [Link(sides[0], "attains", sides[1], step, case, lead)]
    if lead.endswith("the same at "):
        return [Link(step.subject, "=", step.value, step, case & formula, lead)]
    return [
        Link(side, "if" if _CONDITIONAL.fullmatch(lead) else "=", sides[-1], step, case, lead) for side in sides[:-1]
    ]


def _sides_of(formula):
    if isinstance(formula, Eq):
        return formula.args
    if not isinstance(formula, Label) or " = " not in formula.template:
        return ()
    return tuple(_side(text, formula) for text in formula.template.split(" = "))


def _side(text, label):
    if re.fullmatch(r"#\d", text):
        return label.args[int(text[1])]
    return S(int(text)) if text.isdigit() else Label(text, *(label.args[1:] if "#" in text else ()))
