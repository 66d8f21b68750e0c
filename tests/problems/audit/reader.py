"""Reads a formula as a number, by the model and by the names that the page has introduced so far."""

import math
import operator
from functools import reduce

import numpy as np
from sympy import Add, Dummy, Indexed, Integral, Piecewise, Pow, Product, S, Sum, Tuple
from sympy.matrices import MatrixBase

from symrisk import Observation
from symrisk.algebra.matrices.nodes import AsMatrix, Named
from symrisk.model.atoms import Datum, has_data, sources_of, substitute
from symrisk.model.evaluation import evaluate
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.datasets import draw_data
from symrisk.numeric.effort import QUICK
from symrisk.numeric.values import holds_at, number_at, values_at
from symrisk.numeric.vectors.points import doubles
from symrisk.steps import Factors, Held, Notation, Ratio, Terms
from tests.problems.audit.numbers import Number, propagated
from tests.problems.audit.tables import abbreviates, means

#: With this in a point, integrands and infinite ranges are cut off at its value. A divergent total grows with it.
CUTOFF = Dummy("cutoff", positive=True)


class NeedsComputing(CannotTell):
    """The formula holds a quantity that is no abbreviation, such as an expectation."""


class Reader:
    def __init__(self, problem):
        self.problem, self.effort = problem, QUICK
        #: The symbols of the problem as it was set.
        self.given = {one for part in problem.parts() for one in part.free_symbols}
        #: What each name stands for: s, w, δ(X).
        self.names = {}
        #: What each auxiliary random variable stands for. Inside a mean it has its stated law, which is tested too.
        self.variables = {}
        #: The formula that the page has found for a quantity, or the law for a statistic, once it has been confirmed.
        self.confirmed = {}
        #: For a letter that stands for a value of a statistic, that statistic.
        self.observed = {}
        #: The step that is being read, and the case in which it is taken.
        self.step, self.case, self._local = None, S.true, set()
        self._numbers, self._plain = {}, {}

    def turn_to(self, step, case):
        """The solution that one case has found is not that of the next."""
        if case != self.case:
            self.names = without(self.names, self._local)
            self._local, self._plain = set(), {}
        self.step, self.case = step, case

    def name(self, name, meaning, *, within_case=False):
        self._local |= {name} if within_case and self.case is not S.true else set()
        (self.variables if isinstance(name, Observation) else self.names)[name] = meaning
        self._plain.clear()
        self.problem = self.problem.but(prior={key: self.plain(law) for key, law in self.problem.prior.items()})

    def plain(self, part, *, averaged=False):
        """``part`` with no name and no abbreviation left in it."""
        if (part, averaged) not in self._plain:
            self._plain[part, averaged] = self._written_out(part, averaged)
        return self._plain[part, averaged]

    def _written_out(self, part, averaged):
        if part in self.names:
            return self.plain(self.names[part], averaged=averaged)
        if part in self.variables and not averaged:
            return self.plain(self.variables[part])
        if (written_out := abbreviates.get(part)) is not None:
            return self.plain(written_out(self, part), averaged=averaged)
        if isinstance(part, Notation) and not isinstance(part, Held | Terms | Factors | Ratio):
            raise NeedsComputing("a computed quantity stands where only a formula can")
        if isinstance(part, Observation) and part.family.has(Named):
            return part.remodel(self.plain)
        if isinstance(part, Datum | Indexed | MatrixBase) and not part.has(*self.names):
            return part
        if isinstance(part, Integral | Sum) and (own := set(part.variables) & {*self.names, *part.atoms(Datum)}):
            return self.plain(substitute(part, {one: Dummy(real=True) for one in own}), averaged=averaged)
        args = [self.plain(arg, averaged=averaged) for arg in part.args]
        if isinstance(part, Named):
            return args[1]
        if (operation := _operation(part, operator.mul)) is not None and (
            tuple(args) != part.args or part.has(Notation)
        ):
            return operation(*args)
        return part if tuple(args) == part.args else part.func(*args)

    def number(self, part, point):
        try:
            return self._of_formula(self.plain(part), point)
        except NeedsComputing:
            pass
        if part in self.names:
            return self.number(self.names[part], point)
        if (meaning := means.get(part)) is not None:
            return meaning(self, part, point)
        if isinstance(part, Piecewise):
            return self.number(next((one for one, case in part.args if self.holds(case, point)), S.NaN), point)
        if isinstance(part, Sum | Product):
            return self.number(self._unrolled(part, point), point)
        if isinstance(part, Tuple):
            return propagated(lambda *entries: np.array(entries), *(self.number(arg, point) for arg in part.args))
        if (operation := _operation(part, _times) or _function(part)) is None:
            raise CannotTell(f"{part} has no numeric meaning")
        args = part.args[:1] if isinstance(part, AsMatrix) else part.args
        return propagated(operation, *(self.number(arg, point) for arg in args))

    def holds(self, condition, point):
        """``None`` where that cannot be told."""
        condition = self.plain(condition)
        if not self.problem.is_vector:
            return holds_at(condition, point)
        return {S.true: True, S.false: False}.get(evaluate(condition, point))

    def once(self, what, point, compute, shared=None):
        """A quantity appears in several links. One that ``what`` settles in any problem may be kept in ``shared``."""
        memory = self._numbers if shared is None else shared
        values = frozenset((key, tuple(at) if isinstance(at, list) else at) for key, at in point.items())
        key = (what, *self.problem.prior.items(), self.effort, values)
        if key not in memory:
            try:
                memory[key] = compute()
            except CannotTell as reason:
                memory[key] = reason
        if isinstance(memory[key], CannotTell):
            raise memory[key]
        return memory[key]

    def _of_formula(self, formula, point):
        if isinstance(formula, Tuple):
            return Number.near([self._of_formula(entry, point).value for entry in formula])
        if missing := [source for source in sources_of(formula) if source not in point]:
            if any(source.family.is_vector for source in missing):
                raise CannotTell("no vector data are drawn here")
            point = point | draw_data(missing, point)
        if formula.is_Matrix or self.problem.is_vector:
            formula, point = evaluate(formula, point), {}
            if formula.is_Matrix:
                return Number.near(doubles(formula))
        if formula.is_Add and formula.has(Integral):
            return propagated(_total, *(self._of_formula(term, point) for term in formula.args))
        is_open = formula.has(Integral) or any(not total.has(Indexed) for total in formula.atoms(Sum))
        if CUTOFF in point:
            formula = formula.replace(lambda one: isinstance(one, Integral | Sum), _cut_off)
        value = values_at(formula, point)
        if np.isnan(value) and is_open:
            value = values_at(formula.replace(lambda one: isinstance(one, Sum), _with_tail_as_integral), point)
        if self.effort is not QUICK or np.isnan(value):
            value = value if math.isnan(exact := number_at(formula, point)) else exact
        return Number.near(value, 0 if formula.is_Rational else 1e-5 if is_open else 1e-9)

    def _unrolled(self, total, point):
        *inner, (index, *ends) = total.limits
        first, last = (float(self.number(end, point).value) for end in ends)
        if not last - first < 50:
            raise CannotTell("the sum is too long to write out")
        term = total.func(total.function, *inner) if inner else total.function
        terms = [term.subs(index, at) for at in range(round(first), round(last) + 1)]
        return Terms(S.Zero, *terms) if isinstance(total, Sum) else Factors(S.One, *terms)


def parameters_in(point):
    return {key: value for key, value in point.items() if not has_data(key)}


def without(point, keys):
    return {key: value for key, value in point.items() if key not in keys}


def _operation(part, times):
    """The arithmetic of ``part``, which serves for expressions and for arrays."""
    if isinstance(part, Held | AsMatrix):
        return lambda inner, *shape: inner
    if isinstance(part, Terms | Add):
        return _total
    if isinstance(part, Ratio):
        return operator.truediv
    if isinstance(part, Factors) or part.is_Mul or getattr(part, "is_MatMul", False):
        return lambda *factors: reduce(times, factors)
    return None


def _function(part):
    if isinstance(part, Pow):
        return np.power
    if not part.is_Function:
        return None
    places = [Dummy(real=True) for _ in part.args]
    return lambda *values: values_at(part.func(*places), dict(zip(places, values, strict=True)))


def _total(*terms):
    return reduce(operator.add, [term for term in terms if term is not S.Zero] or terms)


def _times(first, second):
    return first @ second if np.size(first) > 1 and np.size(second) > 1 else first * second


def _with_tail_as_integral(total):
    """For a series whose terms fall only as a power."""
    *inner, (index, first, last) = total.limits
    if inner or last is not S.Infinity:
        return total
    x = Dummy(positive=True)
    tail = Integral(total.function.xreplace({index: x}), (x, first + 200 + S.Half, last))
    return Sum(total.function, (index, first, first + 200)) + tail


def _cut_off(total):
    *inner, (variable, lower, upper) = total.limits
    margin = 1 / CUTOFF if isinstance(total, Integral) else 0
    ends = (-CUTOFF if lower.is_infinite else lower + margin), (CUTOFF if upper.is_infinite else upper - margin)
    return total.func(total.function, *inner, (variable, *ends))
