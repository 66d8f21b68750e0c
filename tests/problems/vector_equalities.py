"""The displayed equalities of a solution about vectors, compared entry by entry."""

import math

from sympy import Float, ImmutableMatrix, Rational, Symbol

from symrisk import ModelError, evaluate
from symrisk.algebra.matrices.nodes import AsMatrix, Named
from symrisk.model.atoms import Datum, has_data, sources_of
from symrisk.model.vectors.data import VectorSample
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.effort import QUICK
from symrisk.numeric.report import Claim
from symrisk.numeric.vectors.moments import quantity
from symrisk.numeric.vectors.points import Written, numbers_at, points_of
from symrisk.steps import Bias, Covariance, Expectation, Factors, Held, Label, Notation, Ratio, Risk, Terms, Variance

_QUESTIONS = {Expectation: "expectation", Variance: "variance", Covariance: "covariance", Bias: "bias", Risk: "risk"}
#: Notation that is plain arithmetic on its argument.
_OPERATORS = {
    r"\mathrm{tr} \, #1": lambda matrix: matrix.trace(),
    r"\lVert #1 \rVert^{2}": lambda vector: (vector.T * vector)[0, 0],
}


class VectorAudit:
    """``held``, ``failed`` and ``untested`` list the equalities of one derivation."""

    def __init__(self, derivation):
        self.problem, answer, conditions = derivation._working()
        self.held, self.failed, self.untested = [], [], []
        self._defined, self._slack = {}, 0.0
        self._point = next(iter(points_of(self.problem, Claim(answer.value, conditions), count=2)[-1:]), None)
        for step in answer.walk():
            chain = [step.subject, *step.through, step.value]
            relations = [step.relation] * (len(chain) - 1) if isinstance(step.relation, str) else step.relation
            links = [(a, b) for a, relation, b in zip(chain, relations, chain[1:], strict=False) if relation == "="]
            if step.subject is None or not links:
                continue
            if isinstance(step.subject, Label | Symbol) and links[0][0] == step.subject:
                self._defined[step.subject] = links.pop(0)[1]
            for left, right in links:
                verdict = self._agree(left, right)
                (self.untested if verdict is None else self.held if verdict else self.failed).append((left, right))

    def _agree(self, left, right):
        if self._point is None:
            return None
        self._slack = 1e-9
        try:
            sides = [self._plain(side) for side in (left, right)]
            if has_data(sides[0]) != has_data(sides[1]):
                return None  # an equation, not an identity
            a, b = (numbers_at(side, self._point | self._data(sides)) for side in sides)
        except (CannotTell, ModelError):
            return None
        if len(a) != len(b) or any(map(math.isnan, a + b)) or not self._slack < 0.05:
            return None
        return all(abs(x - y) <= self._slack * max(map(abs, [*a, *b, 1])) for x, y in zip(a, b, strict=True))

    def _data(self, sides):
        """Any values serve for an identity in the data."""
        draws = Written(self.problem, self._point).draws
        data = {
            source: [[Rational(2 + 3 * k + at, 7) for k in range(len(row))] for at, row in enumerate(rows)]
            for source, rows in draws.items()
        }
        return {
            source: rows if isinstance(source, VectorSample) else rows[0]
            for source, rows in data.items()
            if source in sources_of(*sides)
        }

    def _plain(self, part):
        if part in self._defined:
            return self._plain(self._defined[part])
        if isinstance(part, AsMatrix | Held):
            return self._plain(part.args[0])
        if isinstance(part, Named):
            return part.as_explicit()
        if isinstance(part, Terms | Factors | Ratio):
            first, *rest = map(self._plain, part.args)
            return (
                first / rest[0]
                if isinstance(part, Ratio)
                else sum(rest, first)
                if isinstance(part, Terms)
                else math.prod(rest, start=first)
            )
        if isinstance(part, Label) and part.template in _OPERATORS:
            return _OPERATORS[part.template](self._plain(part.args[1]))
        if isinstance(part, Notation):
            return self._moment(part)
        if isinstance(part, Datum) or not part.has(Notation, Named):
            return part
        args = list(map(self._plain, part.args))
        return math.prod(args) if part.is_Mul else sum(args[1:], args[0]) if part.is_Add else part.func(*args)

    def _moment(self, part):
        count = 2 if isinstance(part, Covariance) else 1
        is_conditional = len(part.args) > count and not isinstance(part, Bias | Risk)
        subjects = tuple(map(self._plain, part.args[:count])) if type(part) in _QUESTIONS else ()
        if not subjects or is_conditional or not set() < set(sources_of(*subjects)) <= set(self.problem.sources):
            raise CannotTell("it is no moment of the data")
        asked = self.problem.but(
            question=_QUESTIONS[type(part)],
            subjects=subjects,
            prior={},
            loss=self.problem.loss if isinstance(part, Risk) else None,
        )
        found = quantity(asked, self._point, QUICK)
        self._slack += 20 * max(one.error / max(one.scale, 1e-3) for one in found)
        if not all(math.isfinite(one.value) for one in found):
            raise CannotTell("no number was found")
        if isinstance(part, Risk) or not subjects[0].is_Matrix:
            return Float(found[0].value)
        rows = int(evaluate(subjects[0].shape[0], self._point))
        return ImmutableMatrix(rows, len(found) // rows, [Float(one.value) for one in found])
