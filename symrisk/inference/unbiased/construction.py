"""Builds the function of a complete sufficient statistic that has a given mean, one parameter at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, takewhile
from typing import Any

from sympy import (
    Add,
    And,
    Dummy,
    Expr,
    Matrix,
    Mul,
    Ne,
    Not,
    Piecewise,
    S,
    Sum,
    Symbol,
    Tuple,
    exp,
    linsolve,
    log,
    piecewise_fold,
)

from symrisk.algebra.cases import cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.lengths import length
from symrisk.algebra.powers import merge_powers, split_logs
from symrisk.inference.independence import combination, inverse
from symrisk.inference.separation import depends
from symrisk.inference.sufficiency import Reduction, reduction
from symrisk.inference.summaries import in_statistics
from symrisk.inference.symbols import listed
from symrisk.inference.unbiased import inversion
from symrisk.inference.unbiased.inversion import NoneFound, Unbiased
from symrisk.inference.unbiased.natural_laws import natural_law
from symrisk.inference.unbiased.power_series import by_power_series
from symrisk.inference.unbiased.truncation import edge_working, for_edge, with_stop
from symrisk.model.atoms import substitute
from symrisk.model.families import Binomial, Family, Gamma, NegativeBinomial, Normal, Poisson
from symrisk.probability.context import Context
from symrisk.steps import Expectation, Factors, Label, Step, Text, say


def with_mean(wanted: Expr, context: Context) -> tuple[Expr, tuple[Step, ...]]:
    """The statistic whose mean is ``wanted``, and the working. Raises ``NoneFound`` or ``NoneExists``."""
    folded = piecewise_fold(wanted)
    cases = folded.args if isinstance(folded, Piecewise) else ()
    if known := list(takewhile(lambda pair: not depends(pair.cond, context.problem.unknown), cases)):
        rest = [(Piecewise(*cases[len(known) :]), S.true)] if len(known) < len(cases) else []
        return _in_cases([*known, *rest], context)
    builder = _Builder(wanted, context)
    for sources, parameters in _independent_parts(context):
        if depends(builder.estimate, parameters):
            try:
                builder.remove(reduction(sources, parameters, context))
            except NoneFound:
                return by_power_series(wanted, context)
    return builder.written(builder.estimate), tuple(builder.steps)


def _in_cases(cases: Sequence[Any], context: Context) -> tuple[Expr, tuple[Step, ...]]:
    """For a mean whose formula depends on known constants."""
    branches, steps, remaining = [], [], S.true
    for formula, case in cases:
        here = context.tidy_condition(remaining & case)
        value, working = with_mean(formula, context.given(here))
        branches.append((value, case))
        if working:
            needs = Not(here) | And(*(step.conditions for step in working))
            steps += [Step(None, S.true, say("Suppose that {}.", here), requires=needs)]
            steps += [step.without_conditions() for step in working]
        remaining &= Not(case)
    return Piecewise(*branches), tuple(steps)


def _independent_parts(context: Context) -> Iterator[tuple[tuple[Any, ...], tuple[Symbol, ...]]]:
    """The sources in groups that share no unknown."""
    unknown, groups = context.problem.unknown, list[tuple[Any, ...]]()
    for source in context.problem.sources:
        own = source.family.free_symbols & set(unknown)
        linked = [group for group in groups if any(depends(other.family, own) for other in group)]
        groups = [group for group in groups if group not in linked] + [(*sum(linked, ()), source)]
    for group in groups:
        yield group, tuple(one for one in unknown if any(source.family.has(one) for source in group))


def _exponential(logarithm: Expr) -> Expr:
    """exp of a sum, with exp(n·log θ) as θⁿ."""
    parts = (term.as_independent(log, as_Add=False) for term in Add.make_args(logarithm))
    return Mul(*(rest.args[0] ** power if isinstance(rest, log) else exp(power * rest) for power, rest in parts))


class _Builder:
    """``estimate`` has the wanted mean throughout. Each move replaces some parameters in it by statistics."""

    def __init__(self, wanted: Expr, context: Context) -> None:
        self.estimate, self._wanted = wanted, wanted
        self.steps: list[Step] = []
        self._context = Context(context.problem, context.domain.interior)
        self._meanings: dict[Symbol, Expr] = {}

    @property
    def _domain(self) -> Domain:
        return self._context.domain

    def written(self, expr: Expr) -> Expr:
        """``expr`` in the data."""
        expr = self._context.tidy(expr)
        for name, meaning in reversed(self._meanings.items()):
            expr = substitute(expr, {name: meaning})
        return in_statistics(expr, self._context)

    def remove(self, found: Reduction) -> None:
        if len(found.sums) + len(found.edges) != len(found.parameters):
            raise NoneFound
        sums = [self._name(total, real=True) for total in found.sums]
        logarithm = Add(*(natural * name for natural, name in zip(found.natural, sums, strict=True))) + found.level
        if found.edges:
            self._by_edges(found, logarithm)
        elif not self._by_moments(found, sums, degree=1):
            before = self.estimate, list(self.steps)
            try:
                self._by_law(found, sums[0]) if len(sums) == 1 else self._by_normality(found, logarithm)
            except NoneFound:
                self.estimate, self.steps = before
                if not self._by_moments(found, sums, degree=2):
                    raise

    def _name(self, meaning: Expr, **sign: bool) -> Symbol:
        name = Dummy("statistic", **sign)
        self._meanings[name] = meaning
        return name

    def _advance(self, result: Unbiased, reason: Text, *cited: Step) -> None:
        requires = self._context.tidy_condition(result.requires)
        if requires is S.false or requires.atoms(Dummy):
            raise NoneFound
        self._context = self._context.given(requires)
        self.estimate = result.value
        subject = Expectation(self.written(result.value))
        self.steps.append(Step(subject, self._wanted, reason, uses=cited, requires=requires))

    def _by_moments(self, found: Reduction, sums: list[Symbol], degree: int) -> bool:
        """Look among the polynomials in the sums. Their moments are the derivatives of the log-likelihood's level."""
        back = Matrix(found.natural).jacobian(found.parameters).applyfunc(cancelled).inv(method="ADJ")
        means = (-Matrix([found.level]).jacobian(found.parameters) * back).applyfunc(self._plain)
        moments = dict(zip(sums, means, strict=True))
        if degree == 2:
            covariance = means.T.jacobian(found.parameters) * back
            for j, k in combinations_with_replacement(range(len(sums)), 2):
                moments[sums[j] * sums[k]] = self._plain(means[j] * means[k] + covariance[j, k])
        weights = combination(self.estimate, list(moments.values()), found.parameters, self._domain)
        if weights is None:
            return False
        used = [statistic for statistic, weight in zip(moments, weights[1:], strict=True) if weight != 0]
        cited = [
            Step(
                Expectation(substitute(statistic, self._meanings)),
                self._context.tidy(moments[statistic]),
                say("and" if place else "In this family"),
                brief=True,
            )
            for place, statistic in enumerate(used)
        ]
        value = weights[0] + Add(*(weight * statistic for statistic, weight in zip(moments, weights[1:], strict=True)))
        needs = And(
            *(Ne(bottom, 0) for weight in weights if not (bottom := weight.as_numer_denom()[1]).has(Sum, Dummy))
        )
        self._advance(Unbiased(value, needs), say("By linearity,"), *cited)
        return True

    def _plain(self, expr: Expr) -> Expr:
        return cancelled(merge_powers(cancelled(expr), self._domain))

    def _by_law(self, found: Reduction, total: Symbol) -> None:
        (parameter,) = found.parameters
        if (law := natural_law(found.natural[0], found.level, parameter, self._context)) is None:
            raise NoneFound
        self._invert(law.family, (total - law.origin) / law.unit, parameter, say("The sum has the law"))

    def _invert(self, family: Any, statistic: Expr, parameter: Symbol, lead: Text) -> None:
        """Replace ``parameter`` by a function of ``statistic``, whose law is ``family``."""
        shown = self._law_step(statistic, family, lead)
        is_chance = isinstance(family, Binomial | NegativeBinomial)
        own = family.p if is_chance else family.rate if isinstance(family, Gamma) else family.args[0]
        free = Dummy("parameter", **{"real" if isinstance(family, Normal) else "positive": True})
        if (value := inverse(own, parameter, free, self._domain)) is None:
            raise NoneFound
        domain = self._domain.given(free < 1 if is_chance else S.true)
        wanted = substitute(self.estimate, {parameter: value})
        t = self._name(statistic, **{"positive" if isinstance(family, Gamma) else "real": True})
        if isinstance(family, Gamma):
            result, method = (
                inversion.for_gamma(wanted, free, family.shape, t, domain),
                "Integrating against this density",
            )
        elif isinstance(family, Normal):
            is_unrestricted = own.is_polynomial(parameter) and parameter not in self._domain.symbols
            if is_unrestricted and not (parameter.is_nonnegative or parameter.is_nonpositive):
                inversion.require_no_pole(wanted, free)
            result = inversion.for_normal(wanted, [free], Matrix([family.var]), domain)
            result, method = Unbiased(substitute(result.value, {free: t}), result.requires), "For this normal law"
        elif isinstance(family, Poisson):
            result, method = inversion.for_poisson(wanted, free, t, domain), "Matching powers"
        elif isinstance(family, Binomial):
            result, method = inversion.for_binomial(wanted, free, family.m, t, domain), "Matching powers"
        else:
            result, method = inversion.for_negative_binomial(wanted, free, family.r, t, domain), "Matching powers"
        reason = self._series(family, result.value, t, method) if family.is_discrete else say(f"{method},")
        self._advance(Unbiased(result.value, substitute(result.requires, {free: own})), reason, shown)

    def _series(self, family: Family, solution: Expr, t: Symbol, method: str) -> Text:
        """The equation that a function of the count must satisfy, and its solution."""
        k = self._context.fresh("k j l", family, integer=True, nonnegative=True)
        h = Label(f"{self._context.fresh('h g').name}(#1)", k)
        mean = Sum(Factors(h, family.formula(k)), (k, *family.ends))
        sides = ((mean, self.written(self.estimate)), (h, self.written(substitute(solution, {t: k}))))
        words = f"A function of it has the right mean if {{}} for all values of the parameter. {method} gives {{}}. So"
        return say(words, *(Label("#1 = #2", *pair) for pair in sides))

    def _law_step(self, statistic: Expr, family: Family, lead: Text) -> Step:
        written = substitute(statistic, self._meanings)
        shown = (
            written
            if written.is_Atom or isinstance(written, Sum)
            else min(written, self.written(statistic), key=length)
        )
        return Step(shown, family, lead, relation="~")

    def _by_normality(self, found: Reduction, logarithm: Expr) -> None:
        """The log-likelihood is quadratic in all the parameters, or in all but a dispersion."""
        dispersions = [one for one in found.parameters if cancelled(logarithm.diff(one, 3)) != 0]
        means = [one for one in found.parameters if one not in dispersions]
        precision = -Matrix([logarithm]).jacobian(means).jacobian(means).applyfunc(cancelled) if means else None
        if precision is None or len(dispersions) > 1 or precision.has(*means, *self._meanings):
            raise NoneFound
        covariance = precision.inv(method="ADJ").applyfunc(cancelled)
        slopes = Matrix([substitute(logarithm.diff(one), dict.fromkeys(means, S.Zero)) for one in means])
        fitted = dict(zip(means, (covariance * slopes).applyfunc(cancelled), strict=True))
        if depends(Tuple(*fitted.values()), dispersions):
            raise NoneFound
        if depends(self.estimate, means):
            laws = [
                self._law_step(fitted[one], Normal(one, var=self._context.tidy(covariance[at, at])), say("We have"))
                for at, one in enumerate(means)
                if self.estimate.has(one)
            ]
            result = inversion.for_normal(self.estimate, means, covariance, self._domain)
            self._advance(
                Unbiased(substitute(result.value, fitted), result.requires), say("By the normal moments,"), *laws
            )
        self._by_residual(found, logarithm, dispersions, fitted, lost=S(len(means)) / 2)

    def _by_edges(self, found: Reduction, logarithm: Expr) -> None:
        ends = [edge.end for edge in found.edges]
        if not all(end.is_Symbol for end in ends):
            self._by_ends_as_parameters(found)
            return
        if depends(Tuple(*found.natural), ends) or (len(ends) > 1 and any(end.is_integer for end in ends)):
            raise NoneFound
        moving = Add(*(term for term in Add.make_args(found.level.expand(log=False)) if depends(term, ends)))
        mass, result = _exponential(-moving), Unbiased(self.estimate)
        for edge in found.edges[::-1]:
            if depends(result.value, ends):
                if mass.diff(edge.end) == 0:
                    raise NoneFound
                inner = for_edge(result.value, edge, mass, self._domain)
                growth = cancelled(merge_powers(mass.diff(edge.end) / mass, self._domain)).as_numer_denom()[0]
                moves = Ne(growth.as_independent(*ends, as_Add=False)[0], 0)
                result = Unbiased(inner.value, And(result.requires, inner.requires, moves))
            mass = merge_powers(mass.diff(edge.end), self._domain)
        fitted = {edge.end: edge.extreme for edge in found.edges}
        if depends(self.estimate, ends):
            value = self._context.given(result.requires).tidy(result.value)
            working = edge_working(found.edges, _exponential(-moving), self.estimate, value, self._context)
            value = substitute(value, fitted)
            if found.edges[0].stop is not None:
                value, working = with_stop(found.edges[0], self.estimate, value, working)
            self._advance(Unbiased(value, result.requires), say("That is,"), working)
        others = [one for one in found.parameters if one not in ends]
        self._by_residual(found, logarithm, others, fitted, lost=S(len(ends)))

    def _by_ends_as_parameters(self, found: Reduction) -> None:
        """Write a model such as Uniform(μ − σ, μ + σ) in its two ends."""
        names = [low := self._context.fresh("a l"), self._context.fresh("b h", low)]
        if found.sums or [edge.side for edge in found.edges] != [-1, 1] or len(found.parameters) != 2:
            raise NoneFound
        gaps = [edge.end - name for edge, name in zip(found.edges, names, strict=True)]
        if Matrix(gaps).jacobian(found.parameters).has(*found.parameters):
            raise NoneFound
        (solution,) = linsolve(gaps, found.parameters)
        change = dict(zip(found.parameters, solution, strict=True))
        facts = [substitute(fact, change) for fact in self._domain.facts]
        domain = Domain([*(fact for fact in facts if not fact.has(*names)), names[1] > names[0]])
        if not all(map(domain.proves, facts)):
            raise NoneFound
        self._context, self.estimate = Context(self._context.problem, domain), substitute(self.estimate, change)
        level = split_logs(substitute(found.level, change), domain)
        meanings = (names[0], found.edges[0].end, names[1], found.edges[1].end)
        self.steps.append(Step(None, S.true, say("Write {} for {} and {} for {}.", *meanings)))
        edges = tuple(replace(edge, end=name) for edge, name in zip(found.edges, names, strict=True))
        self._by_edges(Reduction(tuple(names), (), (), level, edges), level)

    def _by_residual(
        self, found: Reduction, logarithm: Expr, others: Sequence[Symbol], fitted: dict[Symbol, Expr], lost: Expr
    ) -> None:
        """If the log-likelihood is s·log r − r·Q, then Q is Gamma(s, r), and fitting its parameters costs ``lost``."""
        if not depends(self.estimate, others):
            return
        rates = [side * one for one in found.natural for side in (1, -1) if not depends(one, fitted)]
        rate = next((one for one in rates if self._domain.is_positive(one)), None)
        if len(others) != 1 or rate is None:
            raise NoneFound
        (parameter,) = others
        slope = self._plain(logarithm.diff(parameter) / rate.diff(parameter))
        shape = self._plain(-(rate**2) * slope.diff(parameter) / rate.diff(parameter))
        deviance = self._plain(shape / rate - slope)
        rest = [self._plain((logarithm + rate * deviance).diff(one)) for one in fitted]
        if depends(shape, (*found.parameters, *self._meanings)) or any(part != 0 for part in rest):
            raise NoneFound
        needs = self._context.tidy_condition(shape > lost)
        if needs is S.false:
            raise NoneFound
        self._context = self._context.given(needs)
        law = Gamma(self._context.tidy(shape - lost), rate=self._context.tidy(rate))
        lead = say(
            "By Basu's theorem the spread is independent of {}, and",
            listed([self.written(one) for one in fitted.values()]),
        )
        self._invert(law, cancelled(substitute(deviance, fitted)), parameter, lead)
        self.steps[-1] = self.steps[-1].but(requires=self.steps[-1].requires & needs)
