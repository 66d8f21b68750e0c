"""The limit of a statistic once each part is written as its limit plus a fluctuation of known law."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Add, And, Dummy, Expr, Matrix, Piecewise, Pow, S, Symbol, sqrt
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import Branch, Case, Stuck, by_cases, cancelled, has_signs
from symrisk.algebra.domain import Domain
from symrisk.algebra.limits import limit_or_stuck
from symrisk.caching import cached_property
from symrisk.errors import NoClosedForm
from symrisk.inference.large_samples.fluctuations import covariance_matrix, tail_of
from symrisk.inference.large_samples.locally import JUMPS
from symrisk.inference.large_samples.parts import Parts, size_symbol
from symrisk.inference.separation import depends
from symrisk.model.atoms import substitute
from symrisk.model.data import Observation
from symrisk.model.families import Normal
from symrisk.probability.context import Context
from symrisk.steps import Step, say


class Outcome(NamedTuple):
    """The limit where ``condition`` holds. An equation in it fixes the symbols in ``pinned``."""

    condition: Boolean
    pinned: dict[Symbol, Expr]
    result: Expr


class Expansion:
    """The fluctuations converge in law together, so the statistic tends in law to its limit with them held fixed."""

    def __init__(self, statistic: Expr, context: Context) -> None:
        self.statistic, self._n = statistic, size_symbol(statistic)
        self._parts = parts = Parts(context)
        formula = parts.formula(statistic)
        found = {name: part for name, part in parts.found.items() if formula.has(name)}
        self._averages = [name for name, part in found.items() if not part.side]
        ends = [(part.draw, part.side) for part in found.values() if part.side]
        if len(set(ends)) < len(ends):
            raise NoClosedForm("The joint limit of two order statistics at the same end is not covered.")
        self._cited = tuple(found[name].limit for name in self._averages)
        self.context = context = Context(
            context.problem, context.domain.given(*(step.conditions for step in self._cited))
        )
        self._tails = {name: tail_of(part, context) for name, part in found.items() if part.side}
        self.normals = [Dummy("Z", real=True) for _ in self._averages]
        self.covariance, self._spreads = covariance_matrix(self._averages, parts, context)
        if any(entry.is_infinite for entry in (*self.covariance, *(step.value for step in self._cited))):
            raise NoClosedForm("A moment that the central limit theorem needs is infinite.")
        self._expanded = {
            name: found[name].limit.value + z / sqrt(found[name].draw.source.size)
            for name, z in zip(self._averages, self.normals, strict=True)
        } | {name: tail.value for name, tail in self._tails.items()}
        self._formula = substitute(formula, self._expanded)
        self.variables = [*self.normals, *(tail.arrival for tail in self._tails.values())]

    def cases(self, domain: Domain) -> list[Outcome]:
        """The limit in each case of the parameters, as a function of the limiting variables."""

        def compute(branch: Branch) -> Expr:
            return limit_or_stuck(substitute(self._formula, branch.pinned), self._n, S.Infinity, branch.domain)

        try:
            found = by_cases(compute, domain)
        except Stuck:
            raise NoClosedForm(f"The limit of {self.statistic} was not found.") from None
        grouped: dict[Boolean, list[Case[Expr]]] = {}
        for case in found:
            if self._is_delicate(case) and self._is_degenerate(case.branch.pinned):
                raise NoClosedForm(
                    f"The limit of {self.statistic} turns on a fluctuation that vanishes to first order. "
                    "Write the statistic in as few sample means as possible."
                )
            if not any(sign == 0 and depends(hinge, self.variables) for hinge, sign in case.branch.path):
                grouped.setdefault(self._condition(case, random=False), []).append(case)
        return [Outcome(fixed, cases[0].branch.pinned, self._joined(cases)) for fixed, cases in grouped.items()]

    def _is_delicate(self, case: Case[Expr]) -> bool:
        """Whether the limit took some form in the normal variables not to be zero."""
        divisors = (power.base for power in case.result.atoms(Pow) if power.exp.is_negative)
        jumps = case.result.atoms(*JUMPS)
        hinges = (hinge for hinge, _ in case.branch.path)
        return any(depends(part, self.normals) for part in (*hinges, *divisors, *jumps))

    def _is_degenerate(self, pinned: dict[Symbol, Expr]) -> bool:
        return self.context.domain.is_zero(cancelled(substitute(self.covariance.det(method="berkowitz"), pinned)))

    def _condition(self, case: Case[Expr], *, random: bool) -> Boolean:
        """The part of a case that concerns the limiting variables, or the part that does not."""
        path = case.branch.path
        return And(*(has_signs(hinge, [sign]) for hinge, sign in path if depends(hinge, self.variables) == random))

    def _joined(self, cases: list[Case[Expr]]) -> Expr:
        *first, last = cases
        if all(case.result == last.result for case in first):
            return last.result
        return Piecewise(*((case.result, self._condition(case, random=True)) for case in first), (last.result, True))

    def normal_variance(self, value: Expr) -> Expr | None:
        """The variance of a limit that is a linear form in the normal variables."""
        if value == 0:
            return S.Zero
        gradient = Matrix(len(self.normals), 1, [cancelled(value.diff(z)) for z in self.normals])
        linear = Add(*(weight * z for weight, z in zip(gradient, self.normals, strict=True)))
        if gradient.has(*self.variables) or cancelled(value - linear) != 0:
            return None
        return (gradient.T * self.covariance * gradient)[0]

    @cached_property
    def working(self) -> tuple[Step, ...]:
        """The steps that set up the expansion, in letters of the page."""
        steps = [*self._cited, *self._spreads]
        for at, name in enumerate(self._averages):
            spread = self.covariance[at, at]
            law = Normal(0, var=spread) if spread != 0 else S.Zero
            reason = say(
                "By the central limit theorem, for a variable {} that tends in law to {},", self.normals[at], law
            )
            steps.append(Step(self._parts.found[name].shown, self._expanded[name], reason))
        steps += [tail.step for tail in self._tails.values()]
        return tuple(
            step.map(self.lettered) if step.reason.formulas and depends(S(step.value), self.variables) else step
            for step in steps
        )

    def lettered(self, expr: Expr) -> Expr:
        return substitute(expr, self._letters)

    @cached_property
    def _letters(self) -> dict[Symbol, Symbol]:
        letters: dict[Symbol, Symbol] = {}
        for variable in self.variables:
            names = "Z W U V" if variable in self.normals else "G H K"
            letters[variable] = self.context.fresh(names, *letters.values(), **variable.assumptions0)
        return letters

    def as_statistic(self, value: Expr) -> Expr:
        """A limit as a function of independent observations."""
        drawn = {tail.arrival: Observation(self._letters[tail.arrival].name, tail.law) for tail in self._tails.values()}
        used = [at for at, z in enumerate(self.normals) if value.has(z)]
        remaining = self.covariance.extract(used, used)
        loadings = dict.fromkeys(used, S.Zero)
        for place, at in enumerate(used):  # Cholesky's method, without the square roots
            if (pivot := self.context.tidy(remaining[place, place])) != 0:
                draw = Observation(self._letters[self.normals[at]].name, Normal(0, var=pivot))
                column = remaining[:, place] / pivot
                loadings = {
                    row: loadings[row] + cancelled(weight) * draw for row, weight in zip(used, column, strict=True)
                }
                remaining = (remaining - column * column.T * pivot).applyfunc(cancelled)
        return substitute(value, drawn | {self.normals[at]: loading for at, loading in loadings.items()})
