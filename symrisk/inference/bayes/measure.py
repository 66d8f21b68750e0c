"""A joint posterior, up to a constant: its conditional laws, its margins and its changes of variable."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from sympy import Abs, Add, And, Basic, Eq, Expr, Ne, Symbol

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import cancelled
from symrisk.algebra.logic import conjuncts
from symrisk.errors import ModelError, NoClosedForm
from symrisk.inference.bayes.cells import Cell, Slice
from symrisk.inference.bayes.law import Law
from symrisk.inference.bayes.notation import density_of, kernel_in, merged, restricted
from symrisk.model.families import Family
from symrisk.probability.context import Context
from symrisk.steps import Step, Text, say


@dataclass(frozen=True, eq=False)
class Measure:
    variables: tuple[Symbol, ...]
    cells: tuple[Cell, ...]
    step: Step
    context: Context
    data: tuple[Basic, ...]
    is_proper: bool
    known_total: Callable[[], Expr] | None = None
    _laws: dict[Symbol, Law] = field(default_factory=dict, init=False)
    _margins: dict[Symbol, Measure] = field(default_factory=dict, init=False)

    def law(self, variable: Symbol) -> Law:
        """The law of ``variable`` given the data and every other variable."""
        if variable not in self._laws:
            others = tuple(other for other in self.variables if other != variable)
            if any(len({other in cell.points for cell in self.cells}) > 1 for other in others):
                raise NoClosedForm("A parameter with both point masses and a density cannot be conditioned on.")
            slices = tuple(
                Slice(
                    piece, (*present_if, *(Eq(other, cell.points[other]) for other in others if other in cell.points))
                )
                for cell, (piece, present_if) in self._slices(variable)
            )
            total = None if others else self.known_total
            self._laws[variable] = Law(
                variable, slices, self.step, self.context, self.data, others, self.is_proper, total
            )
        return self._laws[variable]

    def without(self, variable: Symbol) -> Measure:
        """The margin of the other variables."""
        if variable not in self._margins:
            self._margins[variable] = self._integrated(variable)
        return self._margins[variable]

    def keeping(self, *kept: Symbol) -> Measure:
        """The margin of ``kept``. A variable whose conditional law has a name is integrated out first."""
        unwanted = [variable for variable in self.variables if variable not in kept]
        return self.without(self.easiest(unwanted)).keeping(*kept) if unwanted else self

    def easiest(self, variables: Sequence[Symbol]) -> Symbol:
        if len(variables) == 1:
            return variables[0]
        return min(variables, key=self._difficulty)

    def total(self) -> tuple[Expr, Step]:
        """The total mass, and the working that it rests on."""
        if len(self.variables) > 1:
            return self.without(self.easiest(self.variables)).total()
        law = self.law(self.variables[0])
        return law.factor * law.total, law.step

    def extended(self, variable: Symbol, family: Family, step: Step) -> Measure:
        """The joint law with one more variable, whose law given the others is ``family``."""
        cells = tuple(part for cell in self.cells for part in cell.times(variable, family))
        return replace(self, variables=(*self.variables, variable), cells=cells, step=step)

    def in_terms_of(self, target: Expr, name: Symbol, *, as_share: bool = False) -> Measure | None:
        """The measure with ``name`` = ``target`` in the place of a continuous variable that it is linear in.

        A share such as a/(a + b) lies between 0 and 1, and it is the odds against it that are linear.
        """
        plain, level = (cancelled(1 / target - 1), (1 - name) / name) if as_share else (target, name)
        within = (name < 1,) if as_share else ()
        for variable in self.variables:
            line = linear_parts(plain, variable)
            is_discrete = any(variable in cell.counted or variable in cell.points for cell in self.cells)
            if line is None or is_discrete or self._carries_a_point(variable):
                continue
            if self.context.domain.signs(line[0]) not in ({1}, {-1}):
                continue
            inverse = (level - line[1]) / line[0]
            jacobian = self.context.domain.refine(1 / Abs(line[0])) / (name**2 if as_share else 1)
            changed = (cell.changed(variable, inverse, jacobian) for cell in self.cells)
            cells = tuple(replace(cell, conditions=(*cell.conditions, *within)) for cell in changed)
            variables = tuple(name if other == variable else other for other in self.variables)
            reason = say("Changing variable from {} to {},", variable, Eq(name, target, evaluate=False))
            return self._next(variables, cells, reason, (self.step,))
        return None

    def _carries_a_point(self, variable: Symbol) -> bool:
        """Whether another variable has a point mass that moves with this one, and so must be summed out first."""
        return any(point.has(variable) for cell in self.cells for point in cell.points.values())

    def _slices(self, variable: Symbol) -> list[tuple[Cell, Slice]]:
        if self._carries_a_point(variable):
            raise NoClosedForm(f"A point mass that moves with {variable} cannot be conditioned on.")
        slices = [(cell, one) for cell in self.cells if (one := cell.along(variable, self.context))]
        if len(slices) > 1:
            slices = [(cell, self._merged(one, variable)) for cell, one in slices]
        if not slices:
            raise ModelError(
                "The model cannot produce such data under this prior: the likelihood is zero wherever the prior "
                "has mass. Widen the prior, or look again at the assumptions."
            )
        return slices

    def _merged(self, one: Slice, variable: Symbol) -> Slice:
        return one._replace(piece=one.piece._replace(weight=merged(one.piece.weight, [variable], self.context)))

    def _difficulty(self, variable: Symbol) -> int:
        if self._carries_a_point(variable):
            return 5
        if len(self.cells) > 1:
            return int(any(variable in cell.points for cell in self.cells))
        if (placed := self.law(variable).placed) is None:
            return 3
        try:
            rest = self.without(variable)
        except NoClosedForm:
            return 4
        then = rest.law(rest.variables[0]).placed if len(rest.variables) == 1 else placed
        return 2 if then is None else 0 if then.is_plain else 1

    def _integrated(self, variable: Symbol) -> Measure:
        rest = tuple(other for other in self.variables if other != variable)
        cells, laws = [], []
        for cell, one in self._slices(variable):
            alone = len(self.cells) == 1 and not cell.points
            law = (
                self.law(variable)
                if alone
                else Law(variable, (one,), self.step, self.context, self.data, rest, self.is_proper)
            )
            points = {other: value for other, value in cell.points.items() if other != variable}
            cells.append(Cell(law.factor * law.total, one.present_if, cell.counted - {variable}, points))
            laws.append(law)
        verb = "Summing" if all(law.pieces[0].kind != "interval" for law in laws) else "Integrating"
        reason = say(verb + " over {} leaves", variable)
        if len(laws) == 1:
            return self._next(rest, tuple(cells), reason, (laws[0].step,))
        margin = self._next(rest, tuple(cells), reason, (self.step,))
        step = margin.step.but(
            requires=And(*(law.step.all_requires for law in laws)),
            finite_if=And(*(law.step.all_finite_if for law in laws)),
            trusted=all(law.step.trusted for law in laws),
        )
        return replace(margin, step=step)

    def _next(
        self, variables: tuple[Symbol, ...], cells: tuple[Cell, ...], reason: Text, uses: tuple[Step, ...]
    ) -> Measure:
        letter = r"\pi" if set(variables) <= set(self.context.problem.prior) or self.known_total is None else "f"
        kernel = written(cells, variables, self.context)
        step = Step(density_of(variables, self.data, letter), kernel, reason, uses=uses, relation="propto")
        known = self.context.given(*(used.conditions for used in uses))
        return replace(self, variables=variables, cells=cells, step=step, context=known)


def written(cells: Sequence[Cell], variables: Sequence[Symbol], context: Context) -> Expr:
    """The cells as one formula, less a constant factor."""

    def about_variables(cell: Cell) -> list[Basic]:
        return [fact for fact in conjuncts(cell.event) if not fact.free_symbols.isdisjoint(variables)]

    def off_the_atoms(cell: Cell) -> list[Basic]:
        """A density adds nothing to the mass at a point."""
        atoms = dict.fromkeys(atom for other in cells for atom in other.points.items())
        return [Ne(variable, at) for variable, at in atoms if variable not in {*cell.points, *cell.counted}]

    if len(cells) == 1:
        return restricted(kernel_in(cells[0].weight, variables, context), about_variables(cells[0]))
    events = ([*conjuncts(cell.event), *off_the_atoms(cell)] for cell in cells)
    weights = (merged(cell.at_its_points, variables, context) for cell in cells)
    return Add(*map(restricted, weights, events))
