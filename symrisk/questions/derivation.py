"""What every question returns."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from sympy import Expr, Float, Piecewise, S
from sympy.logic.boolalg import Boolean

from symrisk.algebra.deadline import DEFAULT_TIMEOUT, DeadlinePassed, check_deadline, time_limit
from symrisk.algebra.long_numbers import TooLong, limited, may_grow_long, short_numbers
from symrisk.caching import cached_property
from symrisk.errors import ModelError, OutOfTime, SymriskWarning, Undecided, UndefinedError
from symrisk.model.evaluation import Point
from symrisk.model.inputs import as_seconds, as_sympy
from symrisk.model.problem import Problem, map_leaves
from symrisk.model.renaming import Renaming
from symrisk.numeric.report import CheckReport, Claim, Oracle
from symrisk.questions.huge_sizes import stated
from symrisk.steps import Step

if TYPE_CHECKING:
    from symrisk.questions.marking import Mark
    from symrisk.render.solution import Working

__all__ = ["DEFAULT_TIMEOUT", "Derivation", "plain"]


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
        """The value at these numbers and data. Outside ``conditions``: ``oo`` if it diverges, else an error."""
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
        return self._checked(Claim(value, self.conditions, extras), timeout)

    def _checked(self, claim: Claim, timeout: float) -> CheckReport:
        is_large = may_grow_long([stated(self._problem), claim.value])
        try:
            with time_limit(as_seconds(timeout)), short_numbers(watched=is_large):
                return self._oracle.check(self._problem, claim)
        except TooLong:
            return CheckReport(None, note="The check would need numbers that are too long to write out.")
        except DeadlinePassed:
            check_deadline()  # it may be the question that asked for the check whose time is up
            return CheckReport(None, note=f"The check did not finish in {timeout:g} s. Allow more with timeout=.")

    def equals(self, answer: Any, *, timeout: float = DEFAULT_TIMEOUT) -> Mark:
        """Mark an answer, given as an expression or as typed text: truthy if it is equal on the parameter space."""
        from symrisk.questions.marking import mark

        return mark(self, answer, as_seconds(timeout))

    @limited
    def latex(self, *, name: str | None = None, detail: str = "full", form: str | None = None) -> str:
        """The worked solution, ready to paste into a document that loads amsmath and amssymb.

        ``name`` names the estimator, as in "phat1". ``detail`` is "full", "outline" or "answer". ``form`` writes the
        answer as "variance+bias", "weighted" or "factored".
        """
        return self._written(name, detail, form).latex()

    @limited
    def markdown(self, *, name: str | None = None, detail: str = "full", form: str | None = None) -> str:
        """The worked solution as Markdown with ``$$`` formulas. The options are those of ``latex``."""
        return self._written(name, detail, form).markdown()

    def _written(self, name: str | None, detail: str, form: str | None) -> Any:
        from symrisk.render.solution import standalone

        return standalone(self._working(), name, detail, form)

    def _working(self) -> Working:
        """The solution in symbols of known sign, which print best."""
        from symrisk.render.solution import Working

        to_working = self._renaming.to_working
        return Working(
            self._problem.map(to_working).but(assumed=self._problem.assumed), self._answer, to_working(self.conditions)
        )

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
        if self.value is not S.true and self.value is not S.false:
            raise ModelError(f"{self.value} is not simply true or false. Use .value, or .evaluate({{...}}) at a point.")
        if self._problem.is_left_open(self.value, self.conditions):
            raise Undecided(
                f"The verdict is {self.value} where {self.conditions}, which is only part of the parameter space. "
                "Narrow the space with assume=, or use .value and .conditions."
            )
        return bool(self.value)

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
        at = Point(values, self._problem.unknown).evaluate
        for fact in self._problem.space:
            if at(fact) is S.false:
                raise ModelError(f"These values are outside the parameter space: {fact} must hold.")
        for symbol in self._problem.integers:
            if (number := at(symbol)).is_number and not (number - int(number)).is_zero:
                raise ModelError(f"{symbol} must be an integer, not {number}.")
        for symbol in self._problem.symbols:
            for fact in ("positive", "negative", "nonnegative", "nonpositive", "nonzero", "even", "odd"):
                if (
                    symbol.assumptions0.get(fact)
                    and getattr(number := as_sympy(at(symbol), "it"), f"is_{fact}") is False
                ):
                    raise ModelError(f"{symbol} was declared {fact}, and {number} is not.")
        if at(self.conditions) is not S.false:
            for part in self._problem.constants:
                if at(part).is_extended_real is False:
                    raise ModelError(f"The question has no meaning at these values: {part} is not real there.")
            found = at(self.value)
            return found.evalf() if isinstance(found, Expr) and self.value.has(Float) else found
        if any(at(fact) is S.false for fact in (*self._problem.requires, self._as_users(self._answer.all_requires))):
            raise ModelError(f"The answer holds only if {self.conditions}. Ask again with these numbers in the model.")
        outside = self._as_users(self._answer.otherwise)
        for value, condition in outside.args if isinstance(outside, Piecewise) else [(outside, S.true)]:
            if (holds := at(condition)) is S.true and value in (S.Infinity, S.NegativeInfinity):
                return value
            if holds is not S.false:
                break
        raise UndefinedError(
            f"The answer holds only if {self.conditions}: elsewhere a mean that it rests on does not exist."
        )


def plain(value: Any) -> Any:
    """The value of a derivation, and anything else as it is."""
    return value.value if isinstance(value, Derivation) else value
