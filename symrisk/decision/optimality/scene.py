"""A problem as the theorems on optimality see it: one parameter, its range, and the form of the likelihood."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from typing import Any, TypeVar

from sympy import And, Basic, Dummy, Expr, Indexed, S, Sum, Symbol, sqrt

from symrisk.algebra.bounds import Bounds
from symrisk.algebra.cases import Stuck, cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.extrema import region_of
from symrisk.algebra.inequalities import projected
from symrisk.caching import cached_property
from symrisk.decision.curves import target_of, unknowns_of
from symrisk.errors import NoClosedForm, Undecided, UndefinedError
from symrisk.inference.sufficiency import Reduction, reduction
from symrisk.model.atoms import data_in, has_data, remodel, substitute
from symrisk.model.data import SampleMean
from symrisk.model.families import AnyDistribution, Family
from symrisk.model.problem import map_leaves
from symrisk.probability.context import Context
from symrisk.steps import Notation, Step, say

_Result = TypeVar("_Result")

#: What a route to a proof may end in, without spoiling the next route.
DEAD_ENDS = (NoClosedForm, UndefinedError, Undecided, Stuck)


@dataclass(frozen=True, eq=False)
class Scene:
    """The problem with ``parameters`` as its only unknowns: those that the target contains."""

    context: Context
    parameters: tuple[Symbol, ...]
    #: How the question's own symbols are written here, and the way back.
    forward: Mapping[Basic, Basic] = field(default_factory=dict)
    backward: Mapping[Basic, Basic] = field(default_factory=dict)

    @property
    def theta(self) -> Symbol:
        if len(self.parameters) != 1:
            raise Stuck
        return self.parameters[0]

    def region(self, theta: Symbol) -> list[Bounds]:
        domain = self.context.domain
        return region_of(theta, [fact for fact in domain.facts if fact.has_free(theta)], projected(theta, domain))

    @cached_property
    def span(self) -> Bounds:
        """The range of the one parameter, which must be an interval."""
        if len(cells := self.region(self.theta)) != 1:
            raise Stuck
        return cells[0]

    @cached_property
    def likelihood(self) -> Reduction:
        sources = self.context.problem.sources
        if not any(source.family.has(*self.parameters) for source in sources):
            raise Stuck
        if any(isinstance(source.family, AnyDistribution) for source in sources):
            raise Stuck
        return reduction(sources, self.parameters, self.context)

    @cached_property
    def natural_power(self) -> Expr | None:
        """The k for which the natural parameter of a one-parameter exponential family is a line in θᵏ."""
        if len(self.likelihood.natural) != 1:
            return None
        slope = self.likelihood.natural[0].diff(self.theta)
        power = cancelled(self.theta * slope.diff(self.theta) / slope + 1)
        return None if power.has(self.theta) else power

    def with_prior(self, prior: Mapping[Symbol, Family], *facts: Basic) -> Context:
        context = self.context.but(prior=prior).given(*facts)
        known = context.domain.facts
        for theta in prior:  # |θ| ≤ m says that m ≥ 0
            context = context.given(*(fact for fact in projected(theta, context.domain).facts if fact not in known))
        return context

    def rewritten(self, old: Symbol, new: Symbol, value: Expr, inverse: Expr, *, unrestricted: bool = False) -> Scene:
        """The scene with ``value``, in terms of ``new``, for ``old``. ``unrestricted`` forgets the range of ``old``."""
        problem, facts = self.context.problem, self.context.domain.facts

        def kept(stated: Iterable[Basic]) -> tuple[Basic, ...]:
            return tuple(fact for fact in stated if not (unrestricted and fact.has_free(old)))

        problem = problem.but(unknown=(), space=kept(problem.space), assumed=kept(problem.assumed))
        problem = problem.map(lambda part: remodel(part, {old: value})).but(unknown=(new,))
        context = Context(problem, Domain(remodel(fact, {old: value}) for fact in kept(facts)))
        forward = {key: image.xreplace({old: value}) for key, image in self.forward.items()} or {old: value}
        backward = {new: inverse.xreplace(dict(self.backward))}
        return replace(self, context=context, parameters=(new,), forward=forward, backward=backward)

    def enter(self, expr: Expr) -> Expr:
        return remodel(expr, self.forward) if self.forward else expr

    def leave(self, value: Any) -> Any:
        return map_leaves(value, lambda leaf: remodel(leaf, self.backward)) if self.backward else value

    @property
    def notation(self) -> tuple[Step, ...]:
        """The sentence that introduces a new parameter, unless its name says what it is."""
        renamed = [(new, old) for new, old in self.backward.items() if new.name != str(old)]
        return tuple(Step(None, None, say("Write {} for {}.", new, old)) for new, old in renamed)


def scene_of(context: Context) -> Scene:
    estimated = tuple(theta for theta in unknowns_of(context) if target_of(context).has_free(theta))
    scene = Scene(context.but(unknown=estimated), estimated)
    if len(estimated) == 1 and estimated[0].is_positive and attempt(lambda: scene.natural_power) in (2, -2):
        # Conjugate priors are on the variance.
        (theta,) = estimated
        square = context.fresh("v w", positive=True)
        return scene.rewritten(theta, square, sqrt(square), theta**2)
    return scene


def with_some_trials(rule: Callable[..., Step]) -> Callable[..., Step]:
    """The rule, for a positive number of trials. With none there are no data, and the theorems say nothing."""

    @wraps(rule)
    def narrowed(*arguments: Any) -> Step:
        *subjects, context = arguments
        sizes = (size for source in context.problem.sources for size in source.family.sizes)
        needed = context.tidy_condition(
            And(*(size >= 1 for size in sizes if size.free_symbols.isdisjoint(context.problem.unknown)))
        )
        if needed is S.false:
            return rule(*arguments)
        step = rule(*subjects, context.given(needed))
        return step.but(requires=step.requires & needed)

    return narrowed


def attempt(route: Callable[[], _Result | None]) -> _Result | None:
    try:
        return route()
    except DEAD_ENDS:
        return None


def successes(routes: Iterable[Callable[..., _Result | None]], *arguments: Any) -> Iterator[_Result]:
    for route in routes:
        if (found := attempt(partial(route, *arguments))) is not None:
            yield found


def data_hidden(*estimators: Expr) -> tuple[list[Expr], list[Symbol]]:
    """The estimators with one plain symbol for each sum over the data and each other statistic, and those symbols."""
    spelled = [
        substitute(one, {mean: mean.definition() for mean in data_in(one) if isinstance(mean, SampleMean)})
        for one in estimators
    ]
    names: dict[Basic, Symbol] = {}

    def hide(part: Expr) -> Expr:
        if isinstance(part, Sum) and has_data(part) and len(part.limits) == 1:
            (index, *ends), terms = part.limits[0], part.function.expand().as_ordered_terms()
            total = S.Zero
            for term in terms:
                constant, rest = term.as_independent(index, as_Add=False)
                key = Sum(rest, (index, *ends)).as_dummy()
                total += constant * (ends[1] - ends[0] + 1 if rest == 1 else names.setdefault(key, Dummy(real=True)))
            return total
        if has_data(part) and (not part.args or isinstance(part, Indexed) or hasattr(part, "limits")):
            return names.setdefault(part, Dummy(real=True))
        return part.func(*map(hide, part.args)) if has_data(part) else part

    return [hide(one) for one in spelled], list(names.values())


def are_same(first: Expr, second: Expr, context: Context) -> bool:
    """Whether two estimators are proved to be one."""
    if first == second:
        return True
    (one, other), _ = data_hidden(first, second)
    return bool(context.tidy(one - other) == 0)


def named(step: Step, estimator: Expr, name: Basic) -> Step:
    """The same working, with ``name`` for the estimator inside E, Var, R and the like."""

    def rename(part: Basic) -> Basic:
        return part.func(*(name if arg == estimator else arg for arg in part.args))

    def is_about(part: Basic) -> bool:
        return isinstance(part, Notation) and type(part).doit is Notation.doit and estimator in part.args

    if not estimator.args:
        return step
    return step.map(lambda value: map_leaves(value, lambda leaf: leaf.replace(is_about, rename)))


def cited(step: Step, reason: str) -> Step:
    """The result without its working, which would bury the argument that it serves."""
    trusted = all(one.trusted for one in step.walk())
    conditions = {"requires": step.all_requires, "finite_if": step.all_finite_if}
    return step.but(reason=say(reason), through=(), uses=(), relation="=", brief=False, trusted=trusted, **conditions)
