"""The mean, variance and covariance of polynomial statistics. Each rule returns ``None`` for any other statistic."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations_with_replacement

from sympy import And, Expr, Mul, Piecewise, S

from symrisk.algebra.lengths import length
from symrisk.algebra.outcome import diverges
from symrisk.algebra.rings import Powers, ring_of
from symrisk.errors import UndefinedError
from symrisk.model.atoms import data_in
from symrisk.model.data import Observation, SampleVariance
from symrisk.probability.context import Context
from symrisk.probability.moments.existence import Existence, existence
from symrisk.probability.moments.lagged import as_overlapping, overlapping_mean, overlapping_variance
from symrisk.probability.moments.linear import linearity, variance_of_independent_terms
from symrisk.probability.moments.orderings import by_ordering
from symrisk.probability.moments.polynomials import Expansion, Polynomial, as_cancelled_expr, product_of
from symrisk.probability.moments.totals import NotPolynomial
from symrisk.steps import Covariance, Expectation, Factors, Held, Step, Terms, Text, Variance, say

#: With more products than this, the page does not list the mean of each.
_MOST_PRODUCTS_LISTED = 6
#: With more one-draw moments than this, the page cites only the highest.
_MOST_MOMENTS_LISTED = 8
#: A second moment with more terms than this is not shown on the way to a variance.
_MOST_TERMS_SHOWN = 40


def polynomial_expectation(statistic: Expr, context: Context) -> Step | None:
    if (shape := as_overlapping(statistic)) and (step := overlapping_mean(shape, polynomial_expectation, context)):
        return step
    return _if_polynomial(_expectation, (statistic,), context)


def polynomial_variance(statistic: Expr, context: Context) -> Step | None:
    if (shape := as_overlapping(statistic)) and (step := overlapping_variance(shape, polynomial_covariance, context)):
        return step
    return _if_polynomial(_variance, (statistic,), context)


def polynomial_covariance(first: Expr, second: Expr, context: Context) -> Step | None:
    return _if_polynomial(_covariance, (first, second), context)


def _if_polynomial(rule: Callable[[Expansion], Step], statistics: tuple[Expr, ...], context: Context) -> Step | None:
    def derive(given: tuple[Expr, ...], inner: Context) -> Step:
        return rule(inner.once((Expansion, given), lambda: Expansion(given, inner)))

    try:
        return by_ordering(derive, statistics, context)
    except NotPolynomial:
        return None


def _expectation(expansion: Expansion) -> Step:
    (statistic,), (polynomial,) = expansion.statistics, expansion.polynomials
    return expansion.context.once((_expectation, statistic), lambda: _mean(statistic, polynomial, expansion))


def _mean(statistic: Expr, polynomial: Polynomial, expansion: Expansion, *, is_part: bool = False) -> Step:
    """With ``is_part``, the statistic is a product whose factors the page has shown already."""
    draws, subject = expansion.draws, Expectation(statistic)
    if _only_observation(statistic) is not None:
        cited = draws.mean(statistic)
        if isinstance(cited, UndefinedError):
            raise cited
        return cited
    is_linear = expansion.is_linear and expansion.statistics == (statistic,)
    listed = (
        [expansion.unit(at) for at in range(len(expansion.totals))]
        if is_linear
        else [powers for powers in polynomial if any(powers)]
    )
    listed = listed if is_linear or len(listed) <= _MOST_PRODUCTS_LISTED else []
    (value, *products), requires = expansion.means([polynomial, *({powers: S.One} for powers in listed)])
    exists = existence(statistic, polynomial, expansion)
    if exists.finite_if is S.false:
        return _never_finite(subject, exists)
    if value.has(*draws.unbounded.values()):
        raise NotPolynomial
    requires, given = And(requires, exists.requires), (requires, exists.requires, exists.finite_if)
    uses = [*expansion.centring.values(), *_one_draw_moments(expansion, exists)]
    if is_linear:
        reason, through = say("By linearity of expectation,"), linearity(expansion, products)
    else:
        uses += [] if is_part else filter(None, [_rewriting(statistic, polynomial, expansion)])
        is_product = len(polynomial) == 1 or exists.witness is not None
        steps = (
            []
            if is_product
            else [_product_step(powers, mean, expansion) for powers, mean in zip(listed, products, strict=True)]
        )
        uses += steps
        reason = say("By linearity of expectation,") if steps else _by_coincidence(expansion)
        values = {powers: step.value for powers, step in zip(listed, steps, strict=False)}
        through = (_combination(polynomial, expansion, lambda powers: Held(values[powers])),) if steps else ()
    return Step(
        subject,
        expansion.tidy(value, *given) if not is_part else value if _is_unwieldy(value) else expansion.shortened(value),
        reason,
        through,
        tuple(uses),
        requires=requires,
        finite_if=exists.finite_if,
        otherwise=exists.otherwise,
    )


def _variance(expansion: Expansion) -> Step:
    (statistic,), (polynomial,) = expansion.statistics, expansion.polynomials
    only = _only_observation(statistic)
    is_affine = expansion.is_linear and [total.term for total in expansion.totals] == [only] and statistic != only
    if only is not None and not is_affine:
        return expansion.draws.variance(statistic)
    if expansion.is_linear and (step := variance_of_independent_terms(expansion)):
        return step
    mean = _expectation(expansion)
    if diverges(mean.value):
        return Step(Variance(statistic), S.Infinity, say("As the mean is infinite,"), uses=(mean,))
    otherwise = S.Infinity if mean.otherwise is not None else Piecewise((S.Infinity, mean.all_finite_if), (S.NaN, True))
    step = _by_bilinearity(Variance(statistic), polynomial, polynomial, expansion)
    if step is None:
        square = _mean(statistic**2, product_of(polynomial, polynomial), expansion, is_part=True)
        value = S.Infinity if diverges(square.value) else _less_product(square, mean, mean, expansion)
        through = (Terms(square.subject, -(mean.subject**2)),)
        step = Step(Variance(statistic), value, say("Hence"), through, (mean, square))
        if _is_unwieldy(square.value):
            reason = say("The square's expectation is found in the same way, term by term, and")
            step = square.but(
                subject=step.subject, value=value, reason=reason, through=through, uses=(mean, *square.uses)
            )
    return step.but(otherwise=otherwise)


def _covariance(expansion: Expansion) -> Step:
    (first, second), polynomials = expansion.statistics, expansion.polynomials
    subject = Covariance(first, second)
    if step := _by_bilinearity(subject, polynomials[0], polynomials[1], expansion):
        return step
    one, other = (_expectation(Expansion((statistic,), expansion.context)) for statistic in (first, second))
    if diverges(one.value) or diverges(other.value):
        raise UndefinedError(f"Cov({first}, {second}) does not exist, because a mean is infinite.")
    both = _mean(first * second, product_of(*polynomials), expansion, is_part=True)
    value = both.value if diverges(both.value) else _less_product(both, one, other, expansion)
    through = (Terms(both.subject, -one.subject * other.subject),)
    return Step(subject, value, say("Hence"), through, (one, other, both))


def _less_product(both: Step, one: Step, other: Step, expansion: Expansion) -> Expr:
    if not _is_unwieldy(both.value):
        return expansion.tidy(both.value - one.value * other.value, both.conditions)
    _, lift = ring_of([both.value, one.value, other.value, -other.value])
    return expansion.tidy(as_cancelled_expr(lift(both.value) + lift(one.value) * lift(-other.value)), both.conditions)


def _by_bilinearity(subject: Expr, first: Polynomial, second: Polynomial, expansion: Expansion) -> Step | None:
    """For linear statistics whose moments all exist: only terms that share a draw are correlated."""
    if not expansion.is_linear:
        return None
    weights: dict[tuple[Powers, Powers], Expr] = {}
    units = [expansion.unit(place) for place in range(len(expansion.totals))]
    for left, right in combinations_with_replacement(units, 2):
        weight = first.get(left, 0) * second.get(right, 0) + (
            first.get(right, 0) * second.get(left, 0) if left != right else 0
        )
        if weight != 0:
            weights[left, right] = weight
    products = [product_of({left: S.One}, {right: S.One}) for left, right in weights]
    means, requires = expansion.means([*({unit: S.One} for unit in units), *products])
    cited = expansion.draws.cited.values()
    if any(
        isinstance(step, UndefinedError) or step.all_finite_if is not S.true or diverges(step.value) for step in cited
    ):
        return None
    mean_of, steps, terms, total = dict(zip(units, means, strict=False)), [], [], S.Zero
    for ((left, right), weight), both in zip(weights.items(), means[len(units) :], strict=True):
        (one, scale), (other, other_scale) = _written(left, expansion), _written(right, expansion)
        value = expansion.tidy((both - mean_of[left] * mean_of[right]) / (scale * other_scale), requires)
        notation, weight = (
            Variance(one) if left == right else Covariance(one, other),
            expansion.tidy(weight * scale * other_scale),
        )
        steps.append(Step(notation, value, say("Only terms that share a draw are correlated, so"), brief=True))
        terms.append(Factors(weight, notation))
        total += weight * value
    uses = (*expansion.centring.values(), *_one_draw_moments(expansion, Existence()))
    if len(steps) == 1 and steps[0].subject == subject:
        return steps[0].but(uses=uses, requires=requires, brief=False)
    listed = len(steps) <= _MOST_PRODUCTS_LISTED
    reason = say("By bilinearity of covariance,") if listed else say("Only terms that share a draw are correlated, so")
    through = (Terms(*terms),) if listed and terms else ()
    return Step(
        subject,
        expansion.tidy(total, requires),
        reason,
        through,
        (*uses, *(steps if listed else ())),
        requires=requires,
    )


def _is_unwieldy(value: Expr) -> bool:
    return value.is_Add and len(value.args) > _MOST_TERMS_SHOWN


def _only_observation(statistic: Expr) -> Observation | None:
    data = data_in(statistic)
    return next(iter(data)) if len(data) == 1 and isinstance(next(iter(data)), Observation) else None


def _never_finite(subject: Expectation, exists: Existence) -> Step:
    if exists.otherwise is None:
        cause = exists.witness if isinstance(exists.witness, UndefinedError) else "It diverges in both directions."
        raise UndefinedError(f"E[{subject.args[0]}] does not exist. {cause}")
    uses = (exists.witness,) if isinstance(exists.witness, Step) else ()
    return Step(subject, exists.otherwise, say("A moment of one draw that it needs is not finite, so"), uses=uses)


def _one_draw_moments(expansion: Expansion, exists: Existence) -> list[Step]:
    """The cited steps, less their own conditions of existence, which ``exists`` has settled for the whole."""
    steps = []
    for part, cited in sorted(expansion.draws.cited.items(), key=lambda item: (length(item[0]), str(item[0]))):
        is_trivial = part.is_Indexed and part.base in expansion.centring
        if isinstance(cited, Step) and not diverges(cited.value) and not is_trivial:
            if cited.all_finite_if is S.true:
                steps.append(cited)
            elif expansion.context.domain.given(exists.finite_if, exists.requires).proves(cited.all_finite_if):
                steps.append(cited.without_conditions().but(requires=cited.all_requires))
    plain = [step for step in steps if step.brief and step.conditions is S.true and not step.uses and step.trusted]
    hidden = plain[_MOST_MOMENTS_LISTED - 1 : -1]
    return [step for step in steps if step not in hidden]


def _written(powers: Powers, expansion: Expansion) -> tuple[Expr, Expr]:
    """A product of totals as the page writes it, and the product as a multiple of that."""
    parts = [(*expansion.written(place), power) for place, power in enumerate(powers) if power]
    return Mul(*(shown**power for shown, _, power in parts)), Mul(*(scale**power for _, scale, power in parts))


def _combination(polynomial: Polynomial, expansion: Expansion, shown: Callable[[Powers], Expr]) -> Expr:
    terms: list[Expr] = []
    for powers, coefficient in polynomial.items():
        weight = expansion.shortened(coefficient * _written(powers, expansion)[1])
        sign = -1 if weight.could_extract_minus_sign() else 1
        terms.append(sign * Factors(sign * weight, shown(powers)) if any(powers) else weight)
    return Terms(*sorted(terms, key=lambda term: term.could_extract_minus_sign() and term is terms[0]))


def _rewriting(statistic: Expr, polynomial: Polynomial, expansion: Expansion) -> Step | None:
    if (len(polynomial) == 1 and not expansion.centring) or len(polynomial) > 2 * _MOST_PRODUCTS_LISTED:
        return None
    value = _combination(polynomial, expansion, lambda powers: _written(powers, expansion)[0])
    if (
        not expansion.centring
        and statistic.is_Add
        and len(statistic.args) == len(polynomial)
        and not statistic.has(SampleVariance)
    ):
        return None
    return Step(
        statistic, value, say("Centring the draws and multiplying out," if expansion.centring else "Multiplying out,")
    )


def _product_step(powers: Powers, mean: Expr, expansion: Expansion) -> Step:
    shown, scale = _written(powers, expansion)
    return Step(Expectation(shown), expansion.shortened(mean / scale), _by_coincidence(expansion), brief=True)


def _by_coincidence(expansion: Expansion) -> Text:
    if all(total.is_single for total in expansion.totals):
        return say("By independence,")
    return say("Expanding the sums, and using independence wherever the indices differ,")
