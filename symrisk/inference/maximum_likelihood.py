"""Maximum likelihood. The parameters are maximised out one at a time, each over its whole range."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from sympy import (
    Abs,
    Add,
    And,
    Basic,
    Eq,
    Expr,
    Heaviside,
    Indexed,
    Max,
    Min,
    Piecewise,
    S,
    Symbol,
    Tuple,
    ceiling,
    expand_mul,
    floor,
    log,
    polygamma,
    sign,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import cancelled
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.monotony import without
from symrisk.algebra.outcome import diverges
from symrisk.algebra.powers import split_logs
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.inference.joint import Draw, joint_density
from symrisk.inference.likelihood import likelihood, log_likelihood_inside
from symrisk.inference.outside_the_space import with_missed_maxima
from symrisk.inference.peaks import Peak, best_integer, clamped, peak
from symrisk.inference.ranges import Range, data_domain, declared_facts, range_of
from symrisk.inference.separation import depends, separated
from symrisk.inference.summaries import Summaries, as_summand, outside_the_sum, with_means
from symrisk.inference.symbols import CONSTANT, function_of, hat, listed, partial
from symrisk.model.atoms import DataSymbol, has_data, substitute
from symrisk.model.data import OrderStatistic, SampleMean
from symrisk.probability.context import Context
from symrisk.steps import Ratio, Step, Terms, Text, say


@dataclass(frozen=True)
class _Profile:
    """The log-likelihood with some parameters maximised out."""

    #: The log-density of a draw in each of its cases.
    terms: tuple[tuple[Draw, Boolean, Expr], ...]
    #: What the parameter space and the supports ask of the parameters that remain.
    facts: tuple[Boolean, ...]
    remaining: tuple[Symbol, ...]
    step: Step
    estimates: dict[Symbol, Expr] = field(default_factory=dict)
    #: The widths of the intervals on which the likelihood was flat.
    slack: tuple[Expr, ...] = ()


def estimate(target: Expr, context: Context) -> Step:
    """The maximum likelihood estimator of ``target``, where each parameter has one interval to range over."""
    search = Search(context)
    profile = search.run(lambda done: not depends(Tuple(search.at(target, done), *done.slack), done.remaining))
    return with_missed_maxima(_answer(target, search, profile, context), search.fitted(profile), context)


def _answer(target: Expr, search: Search, profile: _Profile, context: Context) -> Step:
    value = search.sums.statistic(search.at(target, profile))
    remark = Text()
    if any(cancelled(width) != 0 for width in profile.slack):
        is_whole = any(one.is_integer for one in profile.estimates)  # a short interval may hold only one integer
        remark = say("The maximum need not be unique." if is_whole else "The maximum is not unique.")
    elif profile.remaining:
        remark = say("This does not depend on {}, so it stands when that is maximised too.", listed(profile.remaining))
    if profile.step.subject == hat(target) and profile.step.value == value:
        return profile.step.but(remark=profile.step.remark or remark)
    if target.is_Symbol:
        return Step(hat(target), value, say("Substituting back,"), uses=(profile.step,), remark=remark)
    plugged = substitute(target, {parameter: hat(parameter) for parameter in context.problem.unknown})
    reason = say("By the invariance of maximum likelihood,")
    return Step(hat(target), value, reason, (plugged,), (profile.step,), remark)


def profile_likelihood(theta: Expr, context: Context) -> Step:
    """The log-likelihood of ``theta`` with every other unknown at its best value."""
    if theta not in context.problem.unknown:
        raise ModelError(f"A profile is taken in one of the unknowns {list(context.problem.unknown)}, not in {theta}.")
    search = Search(context, kept=(theta,))
    profile = search.run(lambda done: done.remaining == (theta,))
    inside = search.value(profile)
    facts = [search.sums.restored(fact) for fact in profile.facts if fact.has(theta)]
    allowed = context.tidy_condition(And(*(fact for fact in facts if fact.has(DataSymbol))))
    value = Piecewise((inside, allowed), (S.NegativeInfinity, True))
    return Step(function_of(r"\ell_p", (theta,)), value, say("The profile log-likelihood is"), uses=(profile.step,))


class Search:
    """Maximises over the unknowns, but for those that are ``kept``."""

    def __init__(self, context: Context, kept: tuple[Symbol, ...] = ()) -> None:
        self._context, self.sums, self._kept = context, Summaries(context), kept
        self._unknown = context.problem.unknown
        self._draws = [Draw(source, context) for source in context.problem.sources]
        self._support = joint_density(context.problem.sources, context).support
        self._known = self._what_data_satisfy()
        self._failures: list[tuple[int, NoClosedForm]] = []

    def run(self, is_done: Callable[[_Profile], bool], tied: tuple[Symbol, Expr, Step] | None = None) -> _Profile:
        """The first profile that ``is_done``. ``tied`` is a parameter, its value in the others, and why."""
        terms = [
            (draw, case, draw.log_density(formula, case)) for draw in self._draws for case, formula in draw.branches
        ]
        if any(_changes_formula(draw, self._unknown) for draw in self._draws):
            raise NoClosedForm(
                "The likelihood changes formula at points that depend on both the parameter and the draw, and its "
                "maximum has no closed form here. Use .numeric({...}) with the data.",
                likelihood(self._context).value,
            )
        facts = tuple(part for fact in (*self._context.domain.facts, self._support) for part in conjuncts(fact))
        start = _Profile(tuple(terms), facts, self._unknown, log_likelihood_inside(self._context))
        for profile in self._profiles(start if tied is None else self._tied(start, *tied)):
            if is_done(profile):
                return profile
        raise max(self._failures, key=lambda failure: failure[0])[1]

    def at(self, expr: Basic, profile: _Profile) -> Expr:
        return cancelled(substitute(expr, profile.estimates))

    def fitted(self, profile: _Profile) -> dict[Symbol, Expr]:
        """The estimates that no longer depend on another unknown, in the data."""
        settled = (one for one, value in profile.estimates.items() if not depends(value, profile.remaining))
        return {one: self.sums.statistic(self.at(one, profile)) for one in settled}

    def value(self, profile: _Profile) -> Expr:
        """The profile in the data, with its sums worked out."""
        terms = ((draw, case, part) for draw, case, term in profile.terms for part in Add.make_args(term))
        total = Add(*(self.sums.total(part, draw, case, ()) for draw, case, part in terms))
        return with_means(self.sums.restored(total))

    def _tied(self, profile: _Profile, parameter: Symbol, value: Expr, why: Step) -> _Profile:
        domain = self._context.domain.interior
        terms = tuple((draw, case, _put(term, parameter, value, domain)) for draw, case, term in profile.terms)
        facts = tuple(_closed(fact, {parameter: value}) for fact in (*profile.facts, *declared_facts(parameter)))
        return _Profile(
            terms, facts, tuple(one for one in profile.remaining if one != parameter), why, {parameter: value}
        )

    def _free(self, profile: _Profile) -> list[Symbol]:
        return [parameter for parameter in profile.remaining if parameter not in self._kept]

    def written(self, profile: _Profile, *, varying_only: bool = False) -> Expr:
        """The profile in the data."""
        parts = []
        for draw, case, term in profile.terms:
            for part in Add.make_args(term):
                if not varying_only or depends(part, profile.remaining):
                    constant, varying = outside_the_sum(as_summand(self.sums.in_sums(part), draw.index), draw)
                    parts.append(constant * draw.total(varying, case))
        return Add(*parts)

    def _profiles(self, profile: _Profile) -> Iterator[_Profile]:
        yield profile
        for parameter in sorted(
            self._free(profile), key=lambda one: (not self._support.has(one), bool(one.is_positive))
        ):
            check_deadline()
            try:
                following = self._maximised(profile, parameter)
            except NoClosedForm as failure:
                self._failures.append((len(profile.estimates), failure))
                continue
            yield from self._profiles(following)

    def _what_data_satisfy(self) -> Domain:
        singles = [draw for draw in self._draws if not draw.is_sample]
        extremes = sorted(filter(has_data, self._support.atoms(OrderStatistic, Indexed)), key=str)
        bounds = And(self._support, *(bound for draw in singles for bound in draw.bounds()))
        return data_domain([*(draw.source for draw in singles), *extremes], bounds, self._unknown, self._context)

    def _maximised(self, profile: _Profile, parameter: Symbol) -> _Profile:
        others = tuple(one for one in profile.remaining if one != parameter)
        allowed, inside = self._range(profile, parameter)
        outside = without(parameter, inside)
        found, working = self._median(profile, parameter, allowed, outside) or self._turning(
            profile, parameter, allowed, inside
        )
        _require_maximum(found, parameter, [one for one in others if one not in self._kept])
        if parameter.is_positive and found.value != 0 and self.sums.statistic(found.value) == 0:
            raise UndefinedError(
                f"The other unknowns fit the data exactly, so the likelihood keeps rising as {parameter} tends to 0, "
                "and has no maximum. Use more observations, or list fewer parameters in unknown=."
            )
        put = {parameter: found.value}
        stand_in = (
            expand_mul(found.value) if depends(found.value, others) else self.sums.alias(found.value, hat(parameter))
        )
        lower, upper = allowed.ends(outside) if found.shape == "flat" else (found.value, found.value)
        domain = outside.given(*self.sums.facts)
        return _Profile(
            terms=tuple((draw, case, _put(term, parameter, stand_in, domain)) for draw, case, term in profile.terms),
            facts=tuple(_closed(fact, put) for fact in profile.facts if depends(fact, others)),
            remaining=others,
            step=self._conclusion(found, parameter, (lower, upper), working.but(uses=(self._shown(profile),))),
            estimates={one: substitute(value, put) for one, value in profile.estimates.items()} | put,
            slack=tuple(substitute(width, put) for width in (*profile.slack, upper - lower)),
        )

    def _range(self, profile: _Profile, parameter: Symbol) -> tuple[Range, Domain]:
        """The values that ``parameter`` may take, and the facts that hold strictly inside them."""
        inside = self._known.given(*Domain(profile.facts).interior.facts)
        if (allowed := range_of(parameter, profile.facts, inside)) is None:
            raise NoClosedForm(f"The values that {parameter} may take were not shown to form one interval.")
        widths = (high - low for low in allowed.lowers for high in allowed.uppers)
        room = (width > 0 for width in widths if not width.is_infinite and depends(width, profile.remaining))
        return allowed, inside.given(*room)

    def _shown(self, profile: _Profile) -> Step:
        if not profile.estimates:
            return profile.step
        return Step(
            function_of(r"\ell_p", profile.remaining),
            Terms(*Add.make_args(self.sums.shown(self.written(profile, varying_only=True))), CONSTANT),
            say("Putting this in leaves the profile log-likelihood"),
            uses=(profile.step,),
        )

    def _median(self, profile: _Profile, parameter: Symbol, allowed: Range, domain: Domain) -> tuple[Peak, Step] | None:
        """A sum of absolute deviations is least at a median."""
        moving = [
            (draw, case, part)
            for draw, case, term in profile.terms
            for part in Add.make_args(term)
            if part.has(parameter)
        ]
        if len(moving) != 1 or parameter.is_integer:
            return None
        ((draw, case, term),) = moving
        weight, distance = term.as_independent(parameter, as_Add=False)
        line = linear_parts(distance.args[0], parameter) if isinstance(distance, Abs) else None
        if line is None or case is not S.true or not draw.source.is_iid or depends(weight, draw.varying):
            return None
        centre = linear_parts(cancelled(-line[1] / line[0]).expand(), draw.x)
        if centre is None or line[0].has(draw.x) or not domain.is_negative(weight):
            return None
        turn = centre[0] * (draw.source.median() if draw.is_sample else draw.source) + centre[1]
        reason = say(
            "The sum {} falls while more draws lie above than below, and then rises, so it is least at a median. "
            "At an even sample size any point between the middle two draws serves.",
            draw.total(distance),
        )
        if not draw.is_sample:
            reason = say("It is largest where the distance {} is least.", draw.total(distance))
        return Peak("single peak", clamped(turn, *allowed.ends(domain), domain), turn), Step(None, turn, reason)

    def _turning(self, profile: _Profile, parameter: Symbol, allowed: Range, domain: Domain) -> tuple[Peak, Step]:
        name = r"\ell_p" if profile.estimates else r"\ell"
        slope = self._slope(profile, parameter)
        domain = domain.given(*self.sums.facts)
        found = None if slope is None or _has_digamma(slope, parameter) else peak(slope, parameter, allowed, domain)
        if parameter.is_integer and found is not None and found.shape == "flat":
            found = Peak("flat", floor(found.value))
        elif parameter.is_integer and (found is None or found.shape not in ("rising", "falling")):
            return self._by_ratio(profile, parameter, allowed, domain, found)
        if slope is None or found is None:
            shown = with_means(self.sums.restored(self.written(profile).diff(parameter) if slope is None else slope))
            shown = split_logs(shown, self._context.knowing_data(*shown.atoms(SampleMean)).domain)
            shown = Add(*(expand_mul(term, deep=False) for term in Add.make_args(shown)))
            raise NoClosedForm(
                f"The likelihood equation for {parameter}, {shown} = 0, has no root in closed form that could be "
                "shown to be the maximum. Use .numeric({...}) to solve it for given data.",
                Eq(shown, 0, evaluate=False),
            )
        shown, factored = self.sums.shown(slope), self.sums.shown(self._one_fraction(slope))
        through = (shown,) if shown != factored and found.shape == "single peak" else ()
        return found, Step(partial(name, parameter), factored, say("Differentiating,"), through)

    def _one_fraction(self, slope: Expr) -> Expr:
        top, bottom = cancelled(self.sums.in_sums(slope)).as_numer_denom()
        signed = self._context.tidy(bottom)
        if signed.could_extract_minus_sign():
            top, signed = -top, -signed
        return self._context.tidy(top) / signed

    def _slope(self, profile: _Profile, parameter: Symbol) -> Expr | None:
        """The derivative in named sums, or ``None`` if a parameter is left inside a sum."""
        parts = []
        for draw, case, term in profile.terms:
            if any(part.has(parameter) for part in term.atoms(Abs, Max, Min, sign, Heaviside, floor, ceiling)):
                return None
            for function, weight in separated(term, {parameter}, draw.varying, draw.domain).items():
                if function != 1:
                    parts.append(self.sums.total(weight * function.diff(parameter), draw, case, self._free(profile)))
        return None if None in parts else Add(*parts)

    def _by_ratio(
        self, profile: _Profile, parameter: Symbol, allowed: Range, domain: Domain, smooth: Peak | None
    ) -> tuple[Peak, Step]:
        density = joint_density(self._context.problem.sources, self._context, (parameter,))
        if profile.estimates:
            raise NoClosedForm(f"No closed form was found for the best integer {parameter}. Use .numeric({{...}}).")
        turn = self.sums.statistic(smooth.value) if smooth is not None and smooth.shape == "single peak" else None
        return best_integer(density, parameter, allowed, domain, turn, self._context)

    def _conclusion(self, found: Peak, parameter: Symbol, ends: tuple[Expr, Expr], working: Step) -> Step:
        value = self.sums.statistic(found.value)
        is_plain = found.turn == found.value and found.value.is_rational_function()
        is_labelled = self.sums.shown(found.value) != self.sums.restored(found.value)
        through = [self.sums.shown(found.value)] if is_plain or is_labelled else []
        if found.shape in ("rising", "falling"):
            trend, end = ("increases", "largest") if found.shape == "rising" else ("decreases", "least")
            reason = say(f"The likelihood {trend} in {{}}, so it is highest at the {end} value allowed:", parameter)
        elif found.shape == "monotone":
            reason = say("The likelihood is monotone in {}, so it is highest at an end of the range:", parameter)
        elif found.shape == "flat":
            lower, upper = map(self.sums.statistic, ends)
            middle = "The midpoint, rounded down, is" if parameter.is_integer else "The midpoint is"
            reason = say(f"So every {{}} from {{}} to {{}} is a maximum. {middle}", parameter, lower, upper)
        else:
            reason = self._about_turn(found, parameter, working)
        through = [form for form in through if is_labelled or self._context.tidy(form) != value]
        return Step(hat(parameter), value, reason, tuple(through), (working,))

    def _about_turn(self, found: Peak, parameter: Symbol, working: Step) -> Text:
        assert found.turn is not None
        turn = self.sums.statistic(found.turn)
        if parameter.is_integer and working.subject is not None:
            rises = "ratio is at least 1" if isinstance(working.subject, Ratio) else "is not negative"
            return say(f"This {rises} exactly when {{}}, so the likelihood is highest at", parameter <= turn)
        if found.turn != found.value:
            return say("The likelihood rises up to {} and falls after it, so the best value allowed is", turn)
        if working.subject is None:
            return say("So")
        return say("This is positive below its only zero and negative above it, so that zero is the maximum:")


def _require_maximum(found: Peak, parameter: Symbol, others: list[Symbol]) -> None:
    if found.shape == "flat" and found.value.has(S.NaN, S.Infinity, S.NegativeInfinity):
        raise UndefinedError(
            f"The likelihood is the same for all {parameter}, once the other unknowns are fitted: the data do not "
            "identify it. Write the model in fewer parameters, or list fewer in unknown=."
        )
    if diverges(found.value):
        raise UndefinedError(
            f"The likelihood keeps rising as {parameter} tends to {found.value}, so it has no maximum. "
            f"Bound {parameter} with assume=, or take it as known."
        )
    if any(depends(part, others) for part in found.value.atoms(Max, Min, Piecewise)):
        raise NoClosedForm(f"The best {parameter} changes formula with {listed(others)}. Use .numeric({{...}}).")


def _put(term: Expr, parameter: Symbol, value: Expr, domain: Domain) -> Expr:
    put = {parameter: value}
    logs = {part: split_logs(substitute(part, put), domain) for part in term.atoms(log) if part.has(parameter)}
    return substitute(term, logs | put)


def _changes_formula(draw: Draw, parameters: tuple[Symbol, ...]) -> bool:
    """Whether the density switches at points that the smallest and largest draw do not settle."""
    walls = (bound for bound in draw.bounds() if bound.has(draw.x))
    cases = (case for part in draw.formula.atoms(Piecewise) for _, case in part.args)
    return any(depends(part, parameters) for part in (*walls, *cases))


def _has_digamma(slope: Expr, parameter: Symbol) -> bool:
    return any(part.has(parameter) for part in slope.atoms(polygamma))


def _closed(fact: Boolean, put: dict[Symbol, Expr]) -> Boolean:
    """``fact`` at an estimate, which may lie on the edge of the space."""
    if not fact.has(*put):
        return fact
    if fact.is_Relational and fact.rel_op in ("<", ">", "<=", ">="):
        return cancelled(substitute(fact.gts - fact.lts, put)).expand() >= 0
    return S.true if fact.is_Relational and fact.rel_op == "!=" else substitute(fact, put)
