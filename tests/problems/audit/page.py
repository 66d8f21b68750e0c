"""Reads a solution from top to bottom, and gives each link its verdict."""

from dataclasses import replace

from sympy import Tuple

from symrisk.algebra.domain import Domain
from symrisk.numeric.arrays import CannotTell, quietly
from symrisk.render.normal_forms import in_normal_terms
from symrisk.render.page import overall_relation
from symrisk.steps import Notation, Step
from tests.problems.audit.definitions import introduces, note_letters
from tests.problems.audit.links import cases_of, chain_of, said_in
from tests.problems.audit.optima import property_of
from tests.problems.audit.points import Points, with_signs_stated
from tests.problems.audit.reader import Reader
from tests.problems.audit.trial import Disagreement, Trial


def displayed(answer):
    """Each step with its case. The last may be in the page's own letters, and in full only as "the answer"."""
    *steps, (answer, case) = cases_of(answer).items()
    if (short := answer.extras.get("_abbreviated")) is None:
        return [*steps, (answer, case)]
    in_full = Step(answer.subject, answer.value, uses=(answer,), relation=overall_relation(answer))
    return [*steps, (answer.but(value=short), case), (in_full, case)]


class Audit:
    """``held`` and ``definitions`` list links of one solution; ``untested`` and ``failed`` say which, and why."""

    @quietly
    def __init__(self, working):
        problem, answer, conditions = working
        self.held, self.definitions, self.untested, self.failed = [], [], [], []
        self._reader, self._domain, steps = Reader(with_signs_stated(problem)), Domain(problem.space), displayed(answer)
        cases = {case for step in steps for link in (*chain_of(*step), *said_in(*step)) for case in link.cases}
        self.trial = Trial(self._reader, Points(self._reader.problem, conditions, cases), conditions)
        for step, case in steps:
            self._read(step, case)

    def _read(self, step, case):
        reader = self._reader
        reader.turn_to(step, case)
        known = set(reader.names)
        note_letters(reader, step)
        said = [link for link in said_in(step, case) if not self._defines(link)]
        for link in said:
            if link.relation != "if":
                self._judge(link)
            elif Tuple(link.left, link.right).has(*(set(reader.names) - known)):  # an equation, and then its solution
                self._judge(replace(link, relation="="))
        chain = chain_of(step, case)
        is_confirmed = [self._defines(link) or self._judge(link) for link in chain]
        if chain and all(is_confirmed) and step.relation == ("=" if step.subject.has(Notation) else "~"):
            reader.confirmed[step.subject] = chain[-1].right
            if property_of(reader, step.subject):
                reader.name(step.subject, chain[-1].right, within_case=True)

    def _defines(self, link):
        if is_definition := introduces(self._reader, link):
            self.definitions.append(link)
        return is_definition

    def _judge(self, link):
        left, right = (in_normal_terms(side, self._domain) for side in (link.left, link.right))
        try:
            self.trial.confirm(replace(link, left=left, right=right))
        except (Disagreement, CannotTell) as reason:
            (self.failed if isinstance(reason, Disagreement) else self.untested).append(f"{link}: {reason}")
            return False
        self.held.append(link)
        return True
