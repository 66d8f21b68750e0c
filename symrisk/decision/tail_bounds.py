"""A loss that is reached with probability at most ε, and the sample size that makes it small enough."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Abs, Add, Eq, Expr, Ge, Max, Min, Piecewise, S, ceiling, log, sqrt

from symrisk.algebra.bounds import declares
from symrisk.algebra.inequalities import simplest
from symrisk.algebra.outcome import diverges
from symrisk.decision.risk import bias, loss_of, risk
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.model.families import Binomial
from symrisk.model.losses import AbsoluteLoss, LpLoss, SquaredLoss
from symrisk.probability.context import Context
from symrisk.probability.expectation import variance
from symrisk.probability.laws import law_of
from symrisk.probability.moments.polynomials import Expansion
from symrisk.probability.moments.totals import NotPolynomial, Total
from symrisk.probability.quantiles import quantile
from symrisk.steps import Expectation, Label, Ratio, Step, Terms, Text, say


def loss_bound(estimator: Expr, context: Context) -> Step:
    """By the method asked for; by default the exact bound, or else the least of those that the inequalities give."""
    if (method := context.problem.options["method"]) is not None:
        step = METHODS[method](estimator, context)
        return step.but(extras={"bounds": {method: step.value}})
    found: dict[str, Step] = {}
    for name, rule in METHODS.items():
        try:
            step = rule(estimator, context)
        except (NoClosedForm, UndefinedError):
            continue
        if not diverges(step.value):
            found[name] = step
    if not found:
        raise NoClosedForm("The law of the loss is not known, and no moment of it that an inequality needs is finite.")
    extras = {"bounds": {name: step.value for name, step in found.items()}}
    if exact := found.pop("exact", None):
        beside = [step for step in found.values() if context.domain.interior.proves(step.conditions)]
        return exact.but(uses=(*(step.without_conditions() for step in beside), *exact.uses), extras=extras)
    least = context.domain.refine(Min(*(step.value for step in found.values())))
    reason = say("The law of the loss has no closed form, so we take the least of these:")
    return Step(Label("B"), least, reason, uses=tuple(found.values()), extras=extras)


def sample_size(estimator: Expr, context: Context) -> Step:
    """The least n whose bound is at most the one wanted."""
    sizes = {source.size for source in context.problem.sources if source.size.is_Symbol}
    if len(sizes) != 1:
        raise ModelError("sample_size needs one symbol for the size, as in Sample('X', Bernoulli(p), n).")
    (n,), wanted = sizes, context.problem.options["bound"]
    bound = METHODS[context.problem.options["method"] or "exact"](estimator, context)
    enough = simplest(bound.value <= wanted, context.given(bound.conditions).domain.interior, [n])
    if enough is S.false:
        raise UndefinedError(f"The bound {bound.value} is above {wanted} for every {n}. Ask for a larger bound.")
    if (least := _least(enough, n, context)) is None and (
        plain := _for_a_power(bound.value, wanted, n, context)
    ) is not None:
        enough, least = plain, _least(plain, n, context)
    if least is None or bound.conditions.has(n):
        raise NoClosedForm(
            f"The sample is large enough if {bound.value <= wanted}, which was not solved for {n}.", enough
        )
    if any(declares(n, kind) for kind in ("even", "odd", "prime", "composite")) or any(
        context.domain.decide(fact.xreplace({n: least})) is False for fact in context.problem.assumed
    ):
        raise NoClosedForm(f"The least size is {least} if {n} may be any integer. Drop the restriction on {n}.", enough)
    solved = Step(
        Ge(wanted, bound.subject, evaluate=False),
        enough,
        say("For the bound to be at most {},", wanted),
        uses=(bound,),
        relation="iff",
    )
    return Step(n, least, say("The least such integer is"), uses=(solved,))


def _for_a_power(bound: Expr, wanted: Expr, n: Expr, context: Context) -> Expr | None:
    """C/nʳ is at most B exactly when n ≥ (C/B)^(1/r)."""
    scale, falling = bound.as_independent(n, as_Add=False)
    base, power = falling.as_base_exp()
    if base != n or not power.is_negative or wanted.has(n) or not context.domain.is_nonnegative(scale):
        return None
    return Ge(n, context.tidy((scale / wanted) ** (-1 / power)), evaluate=False)


def _least(enough: Expr, n: Expr, context: Context) -> Expr | None:
    if enough is S.true:
        return context.domain.numeric_bounds(n).lower
    if getattr(enough, "rel_op", "") not in (">=", "<=") or enough.gts != n or enough.lts.has(n):
        return None
    return context.domain.refine(Max(ceiling(context.tidy(enough.lts)), context.domain.numeric_bounds(n).lower))


def _exact(estimator: Expr, context: Context) -> Step:
    epsilon, law = context.problem.options["epsilon"], law_of(loss_of(estimator, context), context)
    value = quantile(law.value, 1 - epsilon, context)
    if law.value.is_continuous:
        reason = say("The loss reaches its quantile of level {} with probability exactly {}, so", 1 - epsilon, epsilon)
    else:
        reason = say(
            "The loss has atoms. It exceeds its quantile of level {} with probability at most {}, "
            "so every number above that is a bound:",
            1 - epsilon,
            epsilon,
        )
    return Step(Label("B"), value, reason, uses=(law,))


def _markov(estimator: Expr, context: Context) -> Step:
    epsilon, loss = context.problem.options["epsilon"], loss_of(estimator, context)
    if not (
        (context.problem.loss or SquaredLoss()).is_nonnegative or context.knowing_data(loss).domain.is_nonnegative(loss)
    ):
        raise NoClosedForm(
            "Markov's inequality needs a loss that is never negative, which was not proved. Use assume=."
        )
    mean = risk(estimator, context)
    reason = say(
        r"By Markov's inequality, $P(L \ge B) \le R/B$ for the loss $L$ and its risk $R$. That is {} at", epsilon
    )
    return _bound("Markov", mean.value / epsilon, reason, Ratio(mean.subject, epsilon), [mean], mean.value, context)


def _chebyshev(estimator: Expr, context: Context) -> Step:
    epsilon, power = context.problem.options["epsilon"], _power_of_error(context)
    if power not in (None, 2):
        error = risk(estimator, context.but(loss=SquaredLoss()))
        reason = say(
            "By Chebyshev's inequality, the error reaches $t$ with probability at most its mean square over $t^2$. "
            "That is {} for the loss",
            epsilon,
        )
        squared = error.but(subject=Expectation(error.subject.args[2]))
        return _bound(
            "Chebyshev",
            (error.value / epsilon) ** (power / 2),
            reason,
            Ratio(squared.subject, epsilon) ** (power / 2),
            [squared],
            error.value,
            context,
        )
    mean, spread = risk(estimator, context), variance(loss_of(estimator, context), context)
    reason = say(
        r"By Chebyshev's inequality for the loss, $P(L \ge R + t) \le \mathrm{Var}(L)/t^2$. That is {} at", epsilon
    )
    written = Terms(mean.subject, sqrt(Ratio(spread.subject, epsilon)))
    return _bound(
        "Chebyshev", mean.value + sqrt(spread.value / epsilon), reason, written, [mean, spread], spread.value, context
    )


def _hoeffding(estimator: Expr, context: Context) -> Step:
    epsilon, power = context.problem.options["epsilon"], _power_of_error(context)
    squares = _squared_ranges(estimator, context)
    if power is None or squares is None:
        raise NoClosedForm(
            "Hoeffding's inequality needs an estimator that is a sum of bounded independent terms, "
            "and a loss that is a power of its error."
        )
    offset, spread = bias(estimator, context), context.tidy(squares)
    reach = sqrt(context.tidy(spread / 2) * log(2 / epsilon))
    reason = say(
        "The estimator is a sum of independent terms whose squared ranges add up to {}. By Hoeffding's inequality "
        "it is $t$ or more from its mean with probability at most $2e^{-2t^2/v}$. That is {} for the loss",
        Eq(Label("v"), spread, evaluate=False),
        epsilon,
    )
    value = (context.domain.refine(Abs(offset.value)) + reach) ** power
    return Step(
        Label(r"B_{\text{Hoeffding}}"), value, reason, uses=(offset,), requires=context.tidy_condition(spread > 0)
    )


def _bound(
    name: str, value: Expr, reason: Text, written: Expr, uses: list[Step], spread: Expr, context: Context
) -> Step:
    """Where ``spread`` vanishes the loss is a constant, which it reaches with probability 1."""
    conditions = [step.conditions for step in uses]
    tidy = value if value.is_infinite else context.given(*conditions).tidy(value)
    varies = S.true if spread.is_infinite else context.given(*conditions).tidy_condition(spread > 0)
    return Step(
        Label(rf"B_{{\text{{{name}}}}}"), tidy, reason, (written,), tuple(uses), requires=varies, otherwise=S.Infinity
    )


def _power_of_error(context: Context) -> Expr | None:
    """The k for which the loss is |a − θ|ᵏ."""
    loss = context.problem.loss
    return (
        S(2)
        if isinstance(loss, SquaredLoss)
        else S.One
        if isinstance(loss, AbsoluteLoss)
        else loss.args[0]
        if isinstance(loss, LpLoss)
        else None
    )


def _squared_ranges(estimator: Expr, context: Context) -> Expr | None:
    try:
        expansion = Expansion((estimator,), context)
    except NotPolynomial:
        return None
    totals, (polynomial,) = expansion.totals, expansion.polynomials
    if not expansion.is_linear or len({total.sources for total in totals}) < len(totals):
        return None
    widths = [_width(total) for total in totals]
    if not totals or None in widths:
        return None
    weights = (polynomial.get(expansion.unit(place), S.Zero) for place in range(len(totals)))
    return Add(
        *(
            (one.last - one.first + 1) * (weight * width) ** 2
            for one, weight, width in zip(totals, weights, widths, strict=True)
        )
    )


def _width(total: Total) -> Expr | None:
    """The length of an interval that holds each term. A binomial count is itself m terms of length 1."""
    if len(total.draws) != 1 or not total.has_equal_terms:
        return None
    if isinstance(total.term, Piecewise) and all(value.is_number for value, _ in total.term.args):
        values = [value for value, _ in total.term.args]
        return max(values) - min(values)
    family = total.sources[0].family
    if isinstance(family, Binomial) and total.term in total.draws:
        return sqrt(family.m)
    lower, upper = family.ends
    return upper - lower if total.term in total.draws and not (lower.is_infinite or upper.is_infinite) else None


METHODS: dict[str, Callable[[Expr, Context], Step]] = {
    "markov": _markov,
    "chebyshev": _chebyshev,
    "hoeffding": _hoeffding,
    "exact": _exact,
}
