"""The posterior law of one variable: its kernel, and the totals and means that are taken against that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from sympy import (
    Add,
    And,
    Basic,
    Eq,
    Expr,
    Integral,
    Max,
    Min,
    Ne,
    Or,
    Piecewise,
    S,
    Sum,
    Symbol,
    exp,
    piecewise_fold,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.integrals import integrate, summate
from symrisk.algebra.lengths import length
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.outcome import Outcome, diverges
from symrisk.caching import cached_property
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.bayes.cells import Slice, value_at
from symrisk.inference.bayes.notation import cleared, conditioned, density_of, in_words, kernel_in, share
from symrisk.model import families as f
from symrisk.model.families import Piece
from symrisk.model.sets import between, indicator
from symrisk.probability.context import Context
from symrisk.probability.kernel_form import split_off
from symrisk.probability.recognition import Placed, recognise, total_mass
from symrisk.probability.single import expect_under
from symrisk.steps import Expectation, Ratio, Step, Terms, say

#: A run of integers up to this long is treated as a table of values.
_LONGEST_TABLE = 24
_IMPROPER = (
    "The posterior is improper: likelihood × prior has infinite total mass. Use a proper prior, or more observations."
)


@dataclass(frozen=True, eq=False)
class Law:
    """The law of ``variable`` given the data and the ``others``, known up to a constant."""

    variable: Symbol
    slices: tuple[Slice, ...]
    #: The step that found the kernel.
    source: Step
    outer: Context
    data: tuple[Basic, ...]
    others: tuple[Symbol, ...]
    #: With a proper prior the total mass is finite almost surely, and need not be shown to be.
    is_proper: bool
    #: The total mass, where it is known from elsewhere.
    known_total: Callable[[], Expr] | None = None
    _expectations: dict[Expr, Step] = field(default_factory=dict, init=False)

    @property
    def given(self) -> tuple[Basic, ...]:
        return *self.others, *self.data

    @cached_property
    def shared(self) -> tuple[Boolean, ...]:
        """What every slice needs of the other symbols."""
        first, *rest = self.slices
        return tuple(fact for fact in first.present_if if all(fact in one.present_if for one in rest))

    @cached_property
    def factor(self) -> Expr:
        """The constant that ``pieces`` leave out."""
        return split_off(self.slices[0].piece.weight, self.variable)[0] if len(self.slices) == 1 else S.One

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        if len(self.slices) == 1:
            piece = self.slices[0].piece
            return (piece._replace(weight=kernel_in(piece.weight, [self.variable], self.outer)),)
        return tuple(piece._replace(weight=piece.weight * indicator(self.own(facts))) for piece, facts in self.slices)

    @property
    def hull(self) -> tuple[Expr, Expr]:
        return Min(*(piece.lower for piece in self.pieces)), Max(*(piece.upper for piece in self.pieces))

    @cached_property
    def placed(self) -> Placed | None:
        """The named family that it is, perhaps shifted or scaled."""
        return recognise(self.pieces[0], self.variable, self._possible) if len(self.pieces) == 1 else None

    @cached_property
    def table(self) -> list[tuple[Expr, Expr]] | None:
        """Each value with its weight, if there are few."""
        weights: dict[Expr, Expr] = {}
        for kind, lower, upper, weight in self.pieces:
            is_short = lower.is_Integer and upper.is_Integer and upper - lower < _LONGEST_TABLE
            if kind == "interval" or (kind == "integers" and not is_short):
                return None
            for value in (lower + offset for offset in range(upper - lower + 1)):
                weights[value] = weights.get(value, S.Zero) + value_at(weight, self.variable, value)
        return list(weights.items())

    @cached_property
    def context(self) -> Context:
        """All that holds wherever the law exists, as far as that is known without integrating."""
        facts = () if self.placed is None else conjuncts(self.placed.valid_if)
        return self._possible.given(*(fact for fact in facts if not self._possible.domain.proves(fact)))

    @cached_property
    def inside(self) -> Context:
        """The same, with the variable in its range."""
        lower, upper = (self.context.domain.refine(end) for end in self.hull)
        is_open = all(piece.kind == "interval" for piece in self.pieces)
        return self.context.given(between(self.variable, lower, upper, is_open, is_open))

    @cached_property
    def kernel_step(self) -> Step:
        """The working up to the kernel, with the conditions under which it is that of a law."""
        some_slice = Or(*(self.own(one.present_if) for one in self.slices))
        possible = S.true if self.others else And(*self.shared, some_slice)
        step = self.source.but(requires=self.source.requires & self.outer.tidy_condition(possible))
        if self.is_proper:
            return step
        finite_if = self._unnamed_total.finite_if if self.placed is None else self.placed.valid_if
        return step.but(finite_if=step.finite_if & self._of_known_symbols(finite_if))

    @cached_property
    def step(self) -> Step:
        """The working up to the law's name, or to its normalising constant."""
        if self.placed is not None:
            return self._named(self.placed)
        total = self._unnamed_total
        if self.table is not None:
            return self.kernel_step
        return Step(
            self.written(S.One),
            total.value,
            say("The normalising constant is"),
            uses=(self.kernel_step,),
            requires=self._of_known_symbols(total.requires),
            trusted=total.trusted,
        )

    def _named(self, placed: Placed) -> Step:
        x, (family, shift, scale) = self.variable, placed
        reason = say("As a function of {} this is", x) if self.others else say("This is")
        if isinstance(family, f.Normal) and isinstance(weight := self.pieces[0].weight, exp) and weight.args[0].is_Add:
            reason = say("Completing the square in {} shows this to be", x)
        moved = "" if placed.is_plain else " that has been shifted" if scale == 1 else " that has been rescaled"
        reason += say(f" the kernel of {in_words(family)}{moved}, so")
        offset = x if shift == 0 else Terms(x, -shift)
        standard = offset if scale == 1 else Terms(shift, -x) if scale == -1 else Ratio(offset, scale)
        return Step(conditioned(standard, self.given), family, reason, uses=(self.kernel_step,), relation="~")

    @cached_property
    def total(self) -> Expr:
        """The total mass of ``pieces``."""
        if self.placed is None:
            return self._unnamed_total.value
        return total_mass(self.pieces[0], self.variable, self.placed, self.context)

    def expect(self, g: Expr) -> Step:
        """The posterior mean of ``g``, a function of the variable."""
        if g not in self._expectations:
            subject, refined = Expectation(g, *self.given), self.inside.domain.refine(g)
            step = self._by_integration(refined, subject) if self.placed is None else self._by_name(refined, subject)
            self._expectations[g] = step.but(
                requires=self._of_known_symbols(step.requires), finite_if=self._of_known_symbols(step.finite_if)
            )
        return self._expectations[g]

    def _by_name(self, g: Expr, subject: Basic) -> Step:
        assert self.placed is not None
        family, shift, scale = self.placed
        x = self.variable
        if self.placed.is_plain:
            step = expect_under(family, g, x, self.context, None, *self.given)
        else:
            y = self.context.fresh("y z", g, x, family, **({"integer": True} if family.is_discrete else {}))
            step = as_one_step(expect_under(family, g.xreplace({x: shift + scale * y}), y, self.context))
        reason = step.reason if step.through else say("For this law,")
        return step.but(subject=subject, reason=reason, uses=(self.step, *step.uses))

    def _by_integration(self, g: Expr, subject: Basic) -> Step:
        top = self._mass_of(g, self.normalised)
        finite_if = self.normalised.tidy_condition(top.finite_if)
        context, bottom = self.normalised.given(finite_if), self.total if self.table is None else self.written(S.One)
        if diverges(top.value):
            value = top.value
        else:
            value = (
                context.tidy(piecewise_fold(top.value / bottom) if bottom.is_Piecewise else top.value / bottom)
                if self.table is None
                else share(top.value, bottom, context)
            )
        return Step(
            subject,
            value,
            say("Weighting each value by its posterior probability," if self.table else "Hence"),
            through=(self._as_ratio(g, bottom),),
            uses=(self.step,),
            requires=top.requires,
            finite_if=finite_if,
            otherwise=top.otherwise,
            trusted=top.trusted,
        )

    def _as_ratio(self, g: Expr, total: Expr) -> Expr:
        """With no fraction below a fraction."""
        if self.table is not None:
            return Ratio(*cleared(self.written(g), total))
        is_plain = total.as_numer_denom()[1] == 1 and length(total) <= 25
        return Ratio(self.written(g), total if is_plain else self.written(S.One))

    def own(self, present_if: Sequence[Boolean]) -> Boolean:
        """What one slice needs beyond what they all do."""
        return And(*(fact for fact in present_if if fact not in self.shared))

    @cached_property
    def _possible(self) -> Context:
        return self.outer.given(*self.shared)

    @cached_property
    def normalised(self) -> Context:
        """All that holds wherever the law exists."""
        if self.placed is not None:
            return self.context
        total = self._unnamed_total
        return self.context.given(self.context.tidy_condition(total.requires & total.finite_if))

    @cached_property
    def _unnamed_total(self) -> Outcome:
        if self.known_total is not None:
            return Outcome(self.context.tidy(self.known_total() / self.factor))
        total = self._mass_of(S.One, self.context)
        if diverges(total.value) or self.context.domain.decide(total.finite_if) is False:
            raise UndefinedError(_IMPROPER)
        return replace(total, value=self.context.given(total.finite_if).tidy(total.value))

    def _mass_of(self, g: Expr, context: Context) -> Outcome:
        outcomes = []
        for piece, one in zip(self.pieces, self.slices, strict=True):
            own = self.own(one.present_if)
            weight = piece.weight if own is S.true else one.piece.weight
            outcome = _mass(piece._replace(weight=weight), g, self.variable, context.given(own))
            if own is not S.true:
                outcome = replace(outcome, value=Piecewise((outcome.value, own), (0, True)))
            outcomes.append(outcome)
        value = Add(*(outcome.value for outcome in outcomes))
        if value.has(S.NaN):
            raise UndefinedError(f"The posterior mean of {g} does not exist: it diverges in both directions.")
        otherwise = {outcome.otherwise for outcome in outcomes if outcome.finite_if is not S.true}
        return Outcome(
            value,
            finite_if=And(*(outcome.finite_if for outcome in outcomes)),
            otherwise=otherwise.pop() if len(otherwise) == 1 else None,
            requires=And(*(outcome.requires for outcome in outcomes)),
            trusted=all(outcome.trusted for outcome in outcomes),
        )

    def written(self, g: Expr) -> Expr:
        """The total of ``g`` against the kernel, not yet worked out."""
        x = self.variable
        if self.table is not None:
            return Add(*(weight * value_at(g, x, value) for value, weight in self.table))
        return Add(*(_unevaluated(piece, g, x) for piece in self.pieces))

    def _of_known_symbols(self, condition: Boolean) -> Boolean:
        """A condition on another parameter cannot be handed to the user: it must hold almost everywhere."""
        kept = []
        likely = (
            part for part in conjuncts(condition) if not _fails_only_on_a_curve(part, self.others, self._possible)
        )
        for part in conjuncts(self._possible.tidy_condition(And(*likely))):
            if part.free_symbols.isdisjoint(self.others):
                kept.append(part)
            elif not _fails_only_on_a_curve(part, self.others, self._possible):
                raise NoClosedForm(
                    f"The integral over {self.variable} has a closed form only where {part}.",
                    density_of([self.variable], self.given),
                )
        return And(*kept)


def as_one_step(step: Step) -> Step:
    """The result of some working, with all its conditions and none of its lines."""
    is_trusted = all(one.trusted for one in step.walk())
    return step.but(through=(), uses=(), requires=step.all_requires, finite_if=step.all_finite_if, trusted=is_trusted)


def _fails_only_on_a_curve(condition: Boolean, variables: Sequence[Symbol], context: Context) -> bool:
    if not condition.is_Relational or condition.rel_op not in ("!=", "<", ">"):
        return False
    gap, priors = condition.lhs - condition.rhs, context.problem.prior
    moving = [variable for variable in variables if variable in gap.free_symbols]
    if (
        not moving
        or not gap.is_polynomial(*moving)
        or not all(one not in priors or priors[one].is_continuous for one in moving)
    ):
        return False
    return isinstance(condition, Ne) or context.domain.is_nonnegative(condition.gts - condition.lts)


def _mass(piece: Piece, g: Expr, x: Symbol, context: Context) -> Outcome:
    if piece.kind == "point":
        return Outcome(piece.weight * context.domain.refine(value_at(g, x, piece.lower)))
    total = integrate if piece.kind == "interval" else summate
    return total(g * piece.weight, x, piece.lower, piece.upper, context.domain)


def _unevaluated(piece: Piece, g: Expr, x: Symbol) -> Expr:
    if piece.kind == "point":
        return piece.weight * value_at(g, x, piece.lower)
    if piece.kind == "interval" and g.is_Piecewise:  # single points carry no mass
        g = g.replace(lambda part: isinstance(part, Eq | Ne) and x in part.args, lambda part: S(isinstance(part, Ne)))
    if g == 0:
        return S.Zero
    return (Integral if piece.kind == "interval" else Sum)(g * piece.weight, (x, piece.lower, piece.upper))
