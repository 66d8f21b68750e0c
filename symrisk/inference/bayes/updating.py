"""Bayes' theorem: likelihood × prior, and the posterior law or mean of any function of the parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sympy import (
    Add,
    And,
    Basic,
    Eq,
    Expr,
    Mul,
    Ne,
    Piecewise,
    Product,
    S,
    Sum,
    Symbol,
    Tuple,
    betainc_regularized,
    exp,
    piecewise_fold,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.algebra.logic import conjuncts
from symrisk.caching import cached_property
from symrisk.errors import ModelError, NoClosedForm
from symrisk.inference.bayes.cells import Cell, value_at
from symrisk.inference.bayes.law import Law
from symrisk.inference.bayes.measure import Measure, written
from symrisk.inference.bayes.naming import family_of
from symrisk.inference.bayes.notation import as_quadratic, density_of, kernel_in, listed, on_range, product, restricted
from symrisk.inference.bayes.summary import Summary
from symrisk.inference.joint import joint_density
from symrisk.model import families as f
from symrisk.model.atoms import has_data, substitute
from symrisk.model.data import Observation
from symrisk.model.families import Family
from symrisk.model.families.base import VARIABLE
from symrisk.model.families.lattice import Lattice
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.kernel_form import split_off
from symrisk.probability.laws import law_of
from symrisk.probability.single_density import pieces_of
from symrisk.steps import Expectation, Step, Text, say

#: A sample up to this size is written out draw by draw if the parameter cannot be taken out of its sums.
_MOST_DRAWS = 12
#: With a prior on up to this many points, such a sum is written out at each of them instead.
_MOST_VALUES = 6


class Posterior:
    """The joint posterior of the parameters that have a prior. Its formulas are in the symbols of its ``summary``."""

    def __init__(self, context: Context, also: Sequence[Basic] = ()) -> None:
        """``also`` lists further functions of the data that will be asked about."""
        problem = context.problem
        if not problem.sources:
            raise ModelError("A posterior needs data: give a Sample, an Observation or a list of them.")
        self.outer, self.prior, self.data = context, problem.prior, problem.sources
        self.variables = in_order_of_dependence(problem.prior)
        require_prior_within_assumptions(context)
        for source in self.data:
            _require_one_measure(source, self.prior)
            if source.size.has(*self.prior):
                raise NoClosedForm(
                    f"The data show their number {source.size}, so it has no posterior to derive. Drop its prior."
                )
        joints = [joint_density([source], context, self.variables) for source in self.data]
        densities = [_density(source, joint, self.prior) for source, joint in zip(self.data, joints, strict=True)]
        bounds = [fact for joint in joints for fact in conjuncts(joint.support) if fact is not S.true]
        possible = [joint.fixed_support for joint in joints]
        self.summary = Summary([*map(self._informative, densities), *bounds, *also], possible, self.variables, context)
        self.context = self.summary.context
        parts = [split_off(self._squared(self.summary.hide(density)), *self.variables) for density in densities]
        #: The factor of the likelihood that is free of the parameters.
        self.constant = Mul(*(constant for constant, _ in parts))
        self._likelihoods = [kernel for _, kernel in parts]
        self._bounds = tuple(map(self.summary.hide, bounds))
        self._laws: dict[Expr, Law] = {}

    @cached_property
    def measure(self) -> Measure:
        cells = [Cell(Mul(*self._likelihoods), self._bounds)]
        for variable in self.variables:
            cells = [part for cell in cells for part in cell.times(variable, self.prior[variable])]
        is_proper = not any(law.has(f.Improper) for law in self.prior.values())
        return Measure(self.variables, tuple(cells), self._theorem(cells), self.context, self.data, is_proper)

    @property
    def target(self) -> Expr:
        target = self.context.problem.target
        if target is None:
            raise ModelError(f"There are several parameters. Say which is meant, as in target={self.variables[0]}.")
        return target

    def law(self, target: Expr) -> Law:
        """The posterior law of a function of the parameters."""
        if target not in self._laws:
            self._laws[target] = self._law(target)
        return self._laws[target]

    def variables_in(self, expr: Basic) -> list[Symbol]:
        return [variable for variable in self.variables if variable in expr.free_symbols]

    def expect(self, g: Expr) -> Step:
        """The posterior mean of ``g``."""
        used = self.variables_in(g) or self.variables[:1]
        try:
            return self._iterated(g, self.measure.keeping(*used))
        except NoClosedForm:
            if len(used) == len(self.variables):
                raise
            return self._iterated(g, self.measure)

    def _iterated(self, g: Expr, measure: Measure) -> Step:
        if len(measure.variables) == 1:
            return measure.law(measure.variables[0]).expect(g)
        variable = measure.easiest([one for one in measure.variables if one in g.free_symbols] or measure.variables)
        if variable not in g.free_symbols:
            return self._iterated(g, measure.without(variable))
        law, subject = measure.law(variable), Expectation(g, *self.data)
        inner = law.expect(g)
        if inner.value.is_infinite:
            return Step(
                subject, inner.value, say("Hence"), uses=(inner,), requires=self._one_sided(g, inner.value, law)
            )
        outer = self._iterated(_without_complement(inner.value), measure.without(variable))
        otherwise = {step.otherwise for step in (inner, outer) if step.all_finite_if is not S.true}
        return Step(
            subject,
            outer.value,
            say("By iterated expectation,"),
            uses=(inner, outer),
            requires=self._absolutely_finite(g, law, measure.without(variable)),
            otherwise=otherwise.pop() if len(otherwise) == 1 else None,
        )

    def _one_sided(self, g: Expr, infinity: Expr, law: Law) -> Boolean:
        """An infinite conditional mean carries over only if the part of g of the other sign has a finite mean."""
        signed = law.inside.domain.given(*prior_ranges(self.context))
        side = 1 if infinity is S.Infinity else -1
        if signed.is_nonnegative(side * g):
            return S.true
        others = [term for term in Add.make_args(g) if not signed.is_nonnegative(side * term)]
        if others == [g]:
            raise NoClosedForm(f"The posterior mean of {g} was not shown to exist.", Expectation(g, *self.data))
        means = [self.expect(term) for term in others if self.variables_in(term)]
        if any(mean.value == -infinity for mean in means):
            raise NoClosedForm(
                f"The terms of {g} have infinite posterior means of both signs.", Expectation(g, *self.data)
            )
        return And(*(mean.conditions for mean in means))

    def _absolutely_finite(self, g: Expr, law: Law, rest: Measure) -> Basic:
        """Iterating needs E|g| < ∞. That is no further condition unless g changes sign and its spread is random."""
        is_bounded = g.is_Piecewise and not any(self.variables_in(value) for value, _ in g.args)
        if is_bounded or not law.inside.domain.signs(g) >= {-1, 1}:
            return S.true
        spread = law.context.tidy(law.expect(g**2).value - law.expect(g).value ** 2)
        if spread.free_symbols.isdisjoint(rest.variables):
            return S.true
        root = self._iterated(spread**S.Half, rest)
        if root.value.is_infinite:
            raise NoClosedForm(f"The posterior mean of {g} was not shown to exist.", Expectation(g, *self.data))
        return root.conditions

    def _law(self, target: Expr) -> Law:
        used = self.variables_in(target)
        if not used:
            raise ModelError(f"The target {target} holds no parameter with a prior. Use one of {list(self.prior)}.")
        margin = self.measure.keeping(*used)
        if target in used:
            return margin.law(target)
        name = self.context.fresh("psi eta phi xi", target)
        if len(used) == 1:
            return self._transformed(margin.law(used[0]), target, name)
        states = self.context.domain.given(*prior_ranges(self.context))
        name = Symbol(name.name, positive=True) if states.is_positive(target) else name
        changed = margin.in_terms_of(target, name)
        if changed is None and name.is_positive and states.is_positive(1 - target):
            changed = margin.in_terms_of(target, name, as_share=True)
        if changed is None:
            raise NoClosedForm(f"No closed form was found for the posterior law of {target}.", target)
        return changed.keeping(name).law(name)

    def _transformed(self, law: Law, target: Expr, name: Symbol) -> Law:
        reason = say("Changing variable to {},", Eq(name, target, evaluate=False))
        if law.table is not None:
            cells = [Cell(weight, points={name: value_at(target, law.variable, value)}) for value, weight in law.table]
            found, context = law.step, law.context
        else:
            draw = Observation(law.variable.name, family_of(law))
            context = law.context.given(law.step.conditions)
            found = law_of(target.xreplace({law.variable: draw}), context)
            if isinstance(found.value, Lattice):
                raise NoClosedForm(
                    f"The values of {target} are not a run of integers. Ask about {law.variable}.", target
                )
            if found.value.is_discrete:
                name = Symbol(name.name, integer=True)
            cells = list(Cell(S.One).times(name, found.value))
        step = Step(
            density_of([name], self.data),
            written(cells, [name], context),
            reason,
            uses=(law.step,),
            relation="propto",
            requires=found.all_requires,
            trusted=all(one.trusted for one in found.walk()),
        )
        known = context.given(step.requires)
        return Measure((name,), tuple(cells), step, known, self.data, True, None if law.table else lambda: S.One).law(
            name
        )

    def _informative(self, density: Expr) -> Basic:
        """The part of a density that holds the parameters, and the sums of squares that complete a square in it."""
        constant, kernel = split_off(density, *self.variables)
        squares = {Sum(total.function**2, *total.limits) for total in kernel.atoms(Sum)}
        return Tuple(kernel, *(constant.atoms(Sum) & squares))

    def _squared(self, density: Expr) -> Expr:
        """A normal likelihood with its square completed: exp(−(Q + n(X̄ − μ)²)/2σ²)."""
        spreads = self.summary.spreads_in(density)
        if not spreads:
            return density
        powers = [factor for factor in Mul.make_args(density) if isinstance(factor, exp)]
        exponent = Add(*(factor.args[0] for factor in powers))
        centred = self.context.tidy(exponent.xreplace(dict.fromkeys(spreads, S.Zero)))
        apart = Add(*(self.context.tidy(exponent.diff(spread)) * spread for spread in spreads))
        return Mul(*(factor for factor in Mul.make_args(density) if factor not in powers)) * exp(centred + apart)

    def _theorem(self, cells: Sequence[Cell]) -> Step:
        variables, context = self.variables, self.context
        likelihoods = [kernel_in(kernel, variables, context) for kernel in self._likelihoods]
        likelihood = restricted(product(*likelihoods), self._bounds)
        ranges: list[Basic] = []
        if len(cells) == 1 and not cells[0].points:
            pieces = [(variable, *self.prior[variable].pieces(variable)) for variable in variables]
            priors = [kernel_in(piece.weight, variables, context) for _, piece in pieces]
            spans = [on_range(one, piece.lower, piece.upper, counted=piece.kind != "interval") for one, piece in pieces]
            ranges = [span for span in spans if span is not None]
            kernel = restricted(kernel_in(Mul(*likelihoods, *priors), variables, context), self._bounds)
        else:
            priors, kernel = [density_of(variables)], written(cells, variables, context)
        defined = self.summary.definitions(likelihood)
        reason = (
            say("With ") + listed(defined) + say(", Bayes' theorem gives") if defined else say("Bayes' theorem gives")
        )
        reason += say(", for ") + listed(ranges) + say(",") if ranges else Text()
        subject = density_of(variables, self.data)
        shown = (product(likelihood, *priors),)
        if len(variables) == 1 and (quadratic := as_quadratic(kernel, variables[0], context)) is not None:
            return Step(subject, quadratic, reason, shown, relation="propto")
        return Step(subject, kernel, reason, shown, relation=("propto", "="))


def answer(context: Context, derive: Callable[[Posterior], Step], *also: Basic) -> Step:
    """Run a rule on the posterior, and put the data back in the place of its summary."""
    posterior = context.once(("posterior", *also), lambda: Posterior(context, also))
    try:
        step = derive(posterior)
    except NoClosedForm as error:
        error.integral = posterior.summary.reveal(error.integral)
        raise
    if step.otherwise is not None and not posterior.measure.is_proper:
        # Where the posterior is improper nothing diverges: there is no such quantity.
        proper_if = And(*(one.finite_if for one in step.walk() if "propto" in one.relation or one.subject is None))
        step = step.but(otherwise=piecewise_fold(Piecewise((step.otherwise, proper_if), (S.NaN, True))))
    return _outcome_by_outcome(posterior.summary.publish(step), context)


def _without_complement(chance: Expr) -> Expr:
    """1 − Iₓ(c, d) as I₁₋ₓ(d, c), so that a small probability is not the difference of two that are nearly equal."""
    tail = 1 - chance
    if not isinstance(tail, betainc_regularized) or tail.args[2] != 0:
        return chance
    c, d, _, x = tail.args
    return betainc_regularized(d, c, 0, 1 - x) if c.is_integer and not (c.is_number or d.is_number) else chance


def _outcome_by_outcome(step: Step, context: Context) -> Step:
    """An answer about one draw from a table, as a list of its value at each outcome."""
    (source, *others), value = context.problem.sources, step.value
    if others or not isinstance(source, Observation) or not isinstance(value, Expr) or step.conditions is not S.true:
        return step
    outcomes = source.family.support
    if not (outcomes.is_FiniteSet and all(one.is_number for one in outcomes.args) and value.has(Piecewise)):
        return step
    values = [substitute(value, {source: outcome}) for outcome in outcomes.args]
    if any(one.has(S.NaN, S.ComplexInfinity) for one in values):
        return step
    *cases, (last, _) = ((context.tidy(one), Eq(source, at)) for one, at in zip(values, outcomes.args, strict=True))
    return step.but(value=Piecewise(*cases, (last, True)))


def _require_one_measure(source: Any, prior: Mapping[Symbol, Family]) -> None:
    """Bayes' theorem compares likelihoods, and a mass cannot be compared with a density."""
    pieces = source.family.pieces(VARIABLE) if not source.family.is_vector else ()
    moving = [one for one in prior if any(piece.kind == "point" and piece.lower.has(one) for piece in pieces)]
    if moving and not (source.family.is_discrete and all(prior[one].is_discrete for one in moving)):
        raise NoClosedForm(
            f"{source.family} has a point mass that moves with {moving[0]}, so it has no likelihood to multiply this "
            "prior by. Give both the data and the parameter discrete laws, or both densities."
        )


def in_order_of_dependence(prior: Mapping[Symbol, Family]) -> tuple[Symbol, ...]:
    """The parameters, each before those that its prior depends on."""
    ordered: list[Symbol] = []
    while pending := [variable for variable in prior if variable not in ordered]:
        free = [variable for variable in pending if not any(variable in prior[other].free_symbols for other in pending)]
        if not free:
            raise ModelError(
                f"The priors of {pending} depend on each other in a circle. Give one of them a prior of its own."
            )
        ordered += free
    return tuple(ordered)


def prior_ranges(context: Context, *, closed: bool = False) -> list[Boolean]:
    """That each parameter lies between the ends of its prior."""
    spans = ((variable, law.ends, law.is_continuous and not closed) for variable, law in context.problem.prior.items())
    return [between(variable, *ends, is_open, is_open) for variable, ends, is_open in spans]


def require_prior_within_assumptions(context: Context) -> None:
    problem = context.problem
    for fact in problem.assumed:
        if len(fact.free_symbols & set(problem.prior)) > 1 and not isinstance(fact, Ne) and not has_data(fact):
            others = (one for one in context.domain.facts if len(one.free_symbols & set(problem.prior)) < 2)
            if not Domain([*others, *prior_ranges(context)]).proves(fact):
                raise ModelError(
                    f"The prior has mass where {fact} fails. Drop the assumption, or let one prior's range depend "
                    "on the other parameter, as in {a: Uniform(0, 1), b: Uniform(0, a)}."
                )
    for variable, family in problem.prior.items():
        facts = [fact for fact in problem.assumed if fact.free_symbols & set(problem.prior) == {variable}]
        if not facts and not (variable.is_nonnegative or variable.is_nonpositive):
            continue
        x = context.fresh("x", variable)
        facts = [fact.xreplace({variable: x}) for fact in facts]
        for kind, lower, upper, _ in family.pieces(x):
            inside = context.domain.given(between(x, lower, upper, kind == "interval", kind == "interval"))
            beyond = lower < 0 if variable.is_nonnegative else upper > 0 if variable.is_nonpositive else S.false
            if context.domain.proves(beyond) or not all(map(inside.proves, facts)):
                raise ModelError(
                    f"The prior {family} has mass at values of {variable} that are assumed not to occur. "
                    "Drop the assumption, or cut the prior down with Truncated."
                )


def _density(source: Any, joint: Any, prior: Mapping[Symbol, Family]) -> Expr:
    if isinstance(source, Observation) and not joint.written.has(Piecewise):
        return joint.written
    density = joint.kernel * joint.constant
    tangled = [total for total in density.atoms(Sum, Product) if not total.free_symbols.isdisjoint(prior)]
    if not tangled:
        return density
    listed_out = {total: _at_each_value(total, prior) for total in tangled}
    if None not in listed_out.values():
        return density.xreplace(listed_out)
    if source.size.is_Integer and source.size <= _MOST_DRAWS:
        return density.xreplace({total: total.doit(deep=False) for total in tangled})
    raise NoClosedForm(
        f"The parameter cannot be taken out of {min(tangled, key=str)}, so the posterior has no closed form for a "
        "general sample. Use .numeric({...}) with data.",
        density,
    )


def _at_each_value(total: Expr, prior: Mapping[Symbol, Family]) -> Expr | None:
    """If a parameter has only a few values, the total at each of them is a statistic like any other."""
    variable, *others = (one for one in prior if one in total.free_symbols)
    pieces = pieces_of(prior[variable], variable)
    if others or len(pieces) > _MOST_VALUES or not all(one.kind == "point" and one.lower.is_number for one in pieces):
        return None
    *cases, (last, _) = ((substitute(total, {variable: one.lower}), Eq(variable, one.lower)) for one in pieces)
    return Piecewise(*cases, (last, True))
