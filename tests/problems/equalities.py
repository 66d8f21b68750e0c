"""Tests each displayed equality of a solution at a point, with the checker's numerics and none of the rules."""

import math
from itertools import product

from sympy import Eq, Expr, Indexed, Integral, Piecewise, Product, Rational, S, Sum, Symbol, Tuple

from symrisk.model.atoms import Datum, has_data, sources_of, substitute
from symrisk.numeric.datasets import points_with_data
from symrisk.numeric.effort import QUICK
from symrisk.numeric.expectations import covariance_of, loss_of
from symrisk.numeric.means import mean_at
from symrisk.numeric.report import Claim
from symrisk.numeric.values import holds_at, number_at
from symrisk.steps import (
    Bias,
    Covariance,
    Expectation,
    Factors,
    Held,
    Label,
    Notation,
    Probability,
    Ratio,
    Risk,
    Terms,
    Variance,
)
from tests.problems.vector_equalities import VectorAudit

#: Values for a variable that the page introduces. An identity in t may hold only on part of the line.
_TRIALS = [Rational(3, 7), Rational(9, 7), Rational(1, 23), Rational(22, 7), Rational(-4, 7), Rational(60, 7)]
_WHOLE_TRIALS = [S(1), S(2), S(0), S(3), S(5), S(9)]


def audit(derivation):
    return (VectorAudit if derivation._problem.is_vector else Audit)(derivation)


class Audit:
    """``held``, ``failed`` and ``untested`` list the equalities of one derivation."""

    def __init__(self, derivation):
        self.problem, answer, conditions = derivation._working()
        self.held, self.failed, self.untested = [], [], []
        self._defined, self._computed = {}, {}
        self._steps = list(answer.walk())
        points = points_with_data(self.problem, Claim(S.One, conditions), count=6)
        self._points = points[:6]
        hatted = (step for step in self._steps if isinstance(step.subject, Label) and "hat" in step.subject.template)
        self._estimates = {
            step.subject.args[1]: step.value
            for step in hatted
            if step.subject.args[1:] and step.subject.args[1] in self.problem.unknown
        }
        if self.problem.target in self.problem.unknown and not self.problem.subjects and _is_scalar(answer.value):
            self._estimates[self.problem.target] = answer.value
        for step in self._steps:
            self._read(step)

    def _read(self, step):
        for formula in (*step.reason.formulas, *step.remark.formulas):
            if isinstance(formula, Eq) and type(formula.lhs) is Symbol and formula.lhs not in self.problem.symbols:
                self._defined[formula.lhs] = formula.rhs
        if step.subject is None:
            return
        chain = [step.subject, *step.through, step.value]
        relations = [step.relation] * (len(chain) - 1) if isinstance(step.relation, str) else step.relation
        links = [
            (a, b)
            for a, relation, b in zip(chain, relations, chain[1:], strict=False)
            if relation == "=" and _is_scalar(a) and _is_scalar(b)
        ]
        names_something = isinstance(step.subject, Notation | Symbol) and step.subject not in self.problem.symbols
        if links and links[0][0] == step.subject and names_something and not self._is_computable(step.subject):
            self._defined[step.subject] = links.pop(0)[1]  # a definition, or a quantity known only by this chain
        for left, right in links:
            verdict = self._agree(left, right, step.conditions)
            if verdict is False and has_data(left) != has_data(right) and self._estimates:
                verdict = self._agree(
                    *(substitute(side, self._estimates) for side in (left, right))
                )  # an equation, at its root
            if (
                verdict is False
                and has_data(left)
                and not left.has(Notation)
                and right.free_symbols - left.free_symbols - set(self.problem.symbols) - set(self._defined)
                and not has_data(right)
            ):
                continue  # it introduces a random variable
            (self.untested if verdict is None else self.held if verdict else self.failed).append((left, right))

    def _is_computable(self, part):
        arity = 2 if isinstance(part, Covariance) else 1
        is_moment = isinstance(part, Expectation | Variance | Covariance | Probability) and len(part.args) == arity
        return (
            ((is_moment or isinstance(part, Bias | Risk)) and has_data(part))
            or isinstance(part, Held | Terms | Factors | Ratio)
            or (isinstance(part, Datum) and part.source in self.problem.sources)
        )

    def _agree(self, left, right, conditions=S.true):
        """True if they agree at some point: a case of a piecewise answer does not hold at all of them."""
        sides = Tuple(left, right)
        for _ in self._defined:
            if sides == (sides := substitute(sides, self._defined)):
                break
        verdict = None
        for point in self._points:
            if holds_at(conditions, point) is False:
                continue
            known = {*point, *(key.label for key in point if hasattr(key, "label"))}
            extra = sorted(
                (s for s in sides.free_symbols - known if isinstance(s, Symbol) and not isinstance(s, Datum)), key=str
            )
            for turn, spread in product(range(len(_TRIALS)), (1, 0)) if extra else [(0, 0)]:
                trial = {
                    s: (_WHOLE_TRIALS if s.is_integer else _TRIALS)[(turn + spread * at) % 6]
                    for at, s in enumerate(extra)
                }
                if any(s.is_positive and value <= 0 for s, value in trial.items()):
                    continue
                (a, error), (b, other_error) = (self._value(side, point | trial) for side in sides)
                if (
                    math.isnan(a)
                    or math.isnan(b)
                    or error + other_error > 0.01 * max(abs(a), abs(b), 0.3 if 0 in sides else 1e-3)
                ):
                    if sides.has(Notation) and turn > 1:
                        break
                    continue
                if a == b or abs(a - b) <= error + other_error + 1e-6 * max(abs(a), abs(b)) + 1e-10:
                    return True
                verdict = False if math.isfinite(a) and math.isfinite(b) else verdict
        return verdict

    def _value(self, expr, point):
        errors, sizes = [], [0.1]

        def numeric(part):
            if isinstance(part, Held | Terms | Factors | Ratio):
                return _carried_out(part, numeric)
            if isinstance(part, Sum) and part.has(Notation):
                index, first, last = part.limits[-1]
                first, last = first.xreplace(point), last.xreplace(point)
                if not (first.is_Integer and last.is_Integer and len(part.limits) == 1):
                    return S.NaN
                return sum(numeric(part.function.subs(index, at)) for at in range(first, last + 1))
            if isinstance(part, Notation):
                estimate = self._estimate(part, point) if self._is_computable(part) else None
                errors.append(estimate.error / max(abs(estimate.value), 1e-3) if estimate else math.inf)
                sizes.append(abs(estimate.value) if estimate else 0)
                return S(estimate.value) if estimate and math.isfinite(errors[-1]) else S.NaN
            return part.func(*map(numeric, part.args)) if part.has(Notation) else part

        try:
            plain = numeric(expr)
        except (TypeError, ValueError):  # a comparison with a quantity that has no number
            return math.nan, math.inf
        if plain.has(S.NaN) or any(source not in point for source in sources_of(plain)):
            return math.nan, math.inf
        is_open = plain.has(Integral) or any(not has_data(total) for total in plain.atoms(Sum, Product))
        value = number_at(plain, point)
        return value, (10 * sum(errors) + 1e-5 * is_open) * max(abs(value), max(sizes) if errors else 1e-3)

    def _estimate(self, part, point):
        parameters = {key: value for key, value in point.items() if not sources_of(key)}
        key = (part, str(parameters))
        if key not in self._computed and not part.args[0].has(Notation):
            first = substitute(
                part.args[0],
                {
                    s: parameters[s]
                    for draw in part.atoms(Indexed)
                    for s in draw.indices[0].free_symbols
                    if s in parameters and s in part.free_symbols
                },
            )
            if isinstance(part, Variance | Covariance):
                self._computed[key] = covariance_of(
                    first, first if isinstance(part, Variance) else part.args[1], parameters, QUICK
                )
            elif isinstance(part, Risk):
                self._computed[key] = mean_at(
                    loss_of(self.problem.loss, *part.args[1::-1]) if part.args[2].has(Integral, Sum) else part.args[2],
                    parameters,
                )
            elif isinstance(part, Probability):
                self._computed[key] = mean_at(Piecewise((1, first), (0, True)), parameters)
            else:
                self._computed[key] = mean_at(first - part.args[1] if isinstance(part, Bias) else first, parameters)
        return self._computed.get(key)


def _carried_out(part, numeric):
    values = [numeric(arg) for arg in part.args]
    return (
        values[0] / values[1]
        if isinstance(part, Ratio)
        else sum(values)
        if isinstance(part, Terms)
        else math.prod(values)
    )


def _is_scalar(part):
    return isinstance(part, Expr) and not part.is_Matrix
