"""What every question returns."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sympy import And, Basic, Expr, S
from sympy.logic.boolalg import Boolean

from symrisk.algebra.deadline import DeadlinePassed, time_limit
from symrisk.errors import ModelError, OutOfTime, SymriskWarning, UndefinedError
from symrisk.model.evaluation import evaluate
from symrisk.model.inputs import as_sympy
from symrisk.model.problem import Problem, map_leaves
from symrisk.model.renaming import Renaming
from symrisk.numeric.report import CheckReport, Claim, Oracle
from symrisk.steps import Step

if TYPE_CHECKING:
    from symrisk.questions.marking import Mark

DEFAULT_TIMEOUT = 20.0


def _arithmetic(apply: Callable[[Any, Any], Any], *, reflected: bool = False) -> Callable[[Derivation, Any], Any]:
    def method(self: Derivation, other: Any) -> Any:
        operands = self._sympy_(), other._sympy_() if isinstance(other, Derivation) else other
        return apply(*operands[:: -1 if reflected else 1])

    return method


class Derivation:
    """An answer with its conditions, its steps and a numeric check. It is accepted wherever its value is."""

    def __init__(self, problem: Problem, renaming: Renaming, answer: Step, conditions: Boolean, oracle: Oracle) -> None:
        self._problem, self._renaming, self._answer, self._oracle = problem, renaming, answer, oracle
        #: The closed form, in the user's own symbols.
        self.value: Any = self._as_users(answer.value)
        #: What must hold beyond the parameter space and ``assume``; ``true`` if nothing.
        self.conditions: Boolean = self._as_users(conditions)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The steps that produced the value, each with its reason; the last one gives the value."""
        return tuple(self._answer.map(self._as_users).walk())

    def evaluate(self, values: Mapping[Any, Any]) -> Any:
        """The value at these numbers and data. Outside ``conditions`` it is ``oo`` if it diverges there, else an error."""
        try:
            with time_limit(DEFAULT_TIMEOUT):
                return self._evaluate(values)
        except DeadlinePassed:
            raise OutOfTime("The value could not be worked out exactly in time. Give the numbers as floats.") from None

    def check(self, *, claim: Any = None, timeout: float = DEFAULT_TIMEOUT) -> CheckReport:
        """Recompute the quantity numerically from the densities, and compare it with the value or with ``claim``."""
        value = (
            self.value if claim is None else claim if isinstance(claim, dict) else as_sympy(plain(claim), "the claim")
        )
        extras = {name: self._as_users(extra) for name, extra in self._answer.extras.items()}
        try:
            with time_limit(timeout):
                return self._oracle.check(self._problem, Claim(value, self.conditions, extras))
        except DeadlinePassed:
            return CheckReport(None, note=f"The check did not finish in {timeout:g} s. Allow more with timeout=.")

    def equals(self, answer: Any, *, timeout: float = DEFAULT_TIMEOUT) -> Mark:
        """Mark an answer, given as an expression or as typed text: truthy if it is equal on the parameter space."""
        from symrisk.questions.marking import mark

        return mark(self, answer, timeout)

    def latex(self, **style: Any) -> str:
        """The worked solution, ready to paste into a document that loads amsmath and amssymb."""
        from symrisk.render.solution import latex_solution

        return latex_solution(*self._working(), **style)

    def markdown(self, **style: Any) -> str:
        """The worked solution as Markdown with ``$$`` formulas."""
        from symrisk.render.solution import markdown_solution

        return markdown_solution(*self._working(), **style)

    def _working(self) -> tuple[Problem, Step]:
        """The problem and its last step in symbols of known sign, which print best. The step states the conditions."""
        return self._problem.map(self._renaming.to_working), self._answer

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def __repr__(self) -> str:
        provided = "" if self.conditions is S.true else f" if {self.conditions}"
        return f"<{self._problem.question}: {self.value}{provided}>"

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name in self._answer.extras:
            return self._as_users(self._answer.extras[name])
        raise AttributeError(f"This derivation has no {name!r}. The answer itself is its .value.")

    def __bool__(self) -> bool:
        if self.value is S.true or self.value is S.false:
            return bool(self.value)
        raise ModelError(f"{self.value} is not simply true or false. Use .value, or .evaluate({{...}}) at a point.")

    def _sympy_(self) -> Any:
        if self.conditions is not S.true:
            message = (
                f"{self.value} holds only if {self.conditions}, which arithmetic drops. Use .value to accept that."
            )
            warnings.warn(message, SymriskWarning, stacklevel=3)
        return self.value

    def __neg__(self) -> Any:
        return -self._sympy_()

    def __abs__(self) -> Any:
        return abs(self._sympy_())

    def __float__(self) -> float:
        return float(self._sympy_())

    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add, reflected=True)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, reflected=True)
    __mul__, __rmul__ = _arithmetic(operator.mul), _arithmetic(operator.mul, reflected=True)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(operator.truediv, reflected=True)
    __pow__, __rpow__ = _arithmetic(operator.pow), _arithmetic(operator.pow, reflected=True)
    __lt__, __le__ = _arithmetic(operator.lt), _arithmetic(operator.le)
    __gt__, __ge__ = _arithmetic(operator.gt), _arithmetic(operator.ge)

    def _as_users(self, value: Any) -> Any:
        return map_leaves(value, self._renaming.to_users)

    def _evaluate(self, values: Mapping[Any, Any]) -> Any:
        for fact in self._problem.space:
            if evaluate(fact, values) is S.false:
                raise ModelError(f"These values are outside the parameter space: {fact} must hold.")
        for symbol in self._problem.integers:
            if evaluate(symbol, values).is_integer is False:
                raise ModelError(f"{symbol} must be an integer, not {evaluate(symbol, values)}.")
        if evaluate(self.conditions, values) is not S.false:
            return evaluate(self.value, values)
        requires = self._as_users(
            And(*self._problem.map(self._renaming.to_working).requires, self._answer.all_requires)
        )
        if evaluate(requires, values) is S.false:
            raise ModelError(f"The answer holds only if {self.conditions}. Ask again with these numbers in the model.")
        outside = self._as_users(self._answer.otherwise)
        if isinstance(outside, Expr) and (outside := _infinity_at(outside, values)) is not None:
            return outside
        raise UndefinedError(f"The quantity has no finite value here: it needs {self.conditions}.")


def _infinity_at(otherwise: Basic, values: Mapping[Any, Any]) -> Basic | None:
    for value, condition in otherwise.args if otherwise.is_Piecewise else [(otherwise, S.true)]:
        if (holds := evaluate(condition, values)) is not S.false:
            return value if holds is S.true and value in (S.Infinity, S.NegativeInfinity) else None
    return None


def plain(value: Any) -> Any:
    """The value of a derivation, and anything else as it is."""
    return value.value if isinstance(value, Derivation) else value
