"""Karlin's condition for admissibility under squared error, in the form that covers any ratio of two lines.

Let the data have density exp(ηS + level) with one natural parameter η, and let T = (aS + b)/(cS + d) estimate g. With
d log ρ = −d level + (b − dg)/(a − cg) dη, T is admissible if ∫ dη / (ρ·|a − cg|·E[(cS + d)⁻²]) diverges at both ends of
the range. Karlin (1958) has c = 0 and g = E[S]; Ghosh and Meeden (1977) any g; Ralescu and Ralescu (1981) any c.
"""

from __future__ import annotations

from functools import partial

from sympy import Add, Dummy, Expr, Integral, Interval, Lambda, S, Symbol, apart, exp, log

from symrisk.algebra.bounds import Bounds, linear_parts
from symrisk.algebra.cases import Branch, Stuck, by_cases, cancelled, condition_of, is_defined, sign_of
from symrisk.algebra.domain import Domain
from symrisk.algebra.inequalities import projected, simplest
from symrisk.algebra.limits import limit_or_stuck
from symrisk.algebra.monotony import is_smooth, strictly_within
from symrisk.decision.comparison import constants_of
from symrisk.decision.optimality.scene import Scene, data_hidden
from symrisk.decision.projection import grows_with_error
from symrisk.model.families import Improper
from symrisk.model.losses import SquaredLoss, WeightedSquaredLoss
from symrisk.probability.context import Context
from symrisk.probability.expectation import expectation
from symrisk.steps import Label, Step, say


def by_karlin(estimator: Expr, scene: Scene) -> Step | None:
    """A step whose value is a condition under which the estimator is admissible."""
    context, form, theta, span = scene.context, scene.likelihood, scene.theta, scene.span
    if not isinstance(context.problem.loss, SquaredLoss | WeightedSquaredLoss) or not grows_with_error(context):
        return None
    if form.edges or len(form.sums) != 1 or theta.is_integer:
        return None
    (statistic,), (natural,), target = form.sums, form.natural, context.problem.target
    a, b, c, d = as_ratio(estimator, statistic)
    inside = context.given(strictly_within(theta, span)).domain
    pace, lever = natural.diff(theta), a - c * target
    if not all(is_smooth(part, theta, inside) for part in (natural, target)) or not inside.is_nonzero(pace):
        return None
    spread = expectation((c * statistic + d) ** -2, context) if c != 0 else Step(None, S.One)
    needed = context.tidy_condition(spread.conditions)
    if not is_defined(spread.value) or needed.has(theta) or (c != 0 and not inside.is_nonzero(lever)):
        return None
    growth = cancelled(-form.level.diff(theta) + (b - d * target) / lever * pace)
    slope = cancelled(pace.diff(theta) / pace - growth - sum(part.diff(theta) / part for part in (lever, spread.value)))
    rest = projected(theta, context.domain).given(needed)
    cases = by_cases(partial(_diverges_at_both_ends, slope, a if c == 0 else S.One, theta, span), rest)
    verdict = simplest(condition_of([case for case in cases if case.result], cases), rest, constants_of(context))
    if verdict is S.false:
        return None
    known = context.given(strictly_within(theta, span), needed, verdict)
    weight = _with_logarithmic_derivative(growth + pace.diff(theta) / pace - lever.diff(theta) / lever, theta, known)
    height = _with_logarithmic_derivative(slope, theta, known)
    prior = Step(
        Label(r"\pi(#1)", theta),
        weight,
        say("The data form an exponential family with the natural statistic {}. ", statistic)
        + say(
            "Integration by parts shows that {} is the Bayes rule for the possibly improper prior",
            scene.leave(estimator),
        ),
        uses=(*scene.notation, *([spread.without_conditions()] if c != 0 else [])),
        relation="propto",
    )
    integral = Step(
        None,
        None,
        say(
            "By Karlin's theorem such a rule is admissible if {} diverges at both ends. ",
            Integral(height, (theta, span.lower, span.upper)),
        )
        + (say("It does.") if verdict is S.true else say("It does if {}.", verdict)),
        uses=(prior,),
    )
    reason = say("So " if verdict is S.true else "Then ") + say("{} is admissible.", scene.leave(estimator))
    law = Improper(weight, theta, Interval.open(span.lower, span.upper))
    evidence = {"prior": scene.leave({theta: law}), "integrand": Lambda(theta, height), "bayes_loss": SquaredLoss()}
    return Step(None, verdict, reason, uses=(integral,), requires=needed, extras=evidence)


def _with_logarithmic_derivative(slope: Expr, theta: Symbol, context: Context) -> Expr:
    """A positive function, up to a constant, from the partial fractions of its logarithmic derivative."""
    function, slope = S.One, cancelled(slope)
    if not slope.is_rational_function(theta):
        raise Stuck
    for term in Add.make_args(apart(slope, theta)) if slope != 0 else ():
        constant, moving = term.as_independent(theta, as_Add=False)
        base, power = (theta, S.Zero) if moving == 1 else moving.as_base_exp()
        if (line := linear_parts(base, theta)) is None:
            raise Stuck
        if power == -1:
            function *= (sign_of(base, context.domain) * base) ** context.tidy(constant / line[0])
        else:
            function *= exp(constant * base ** (power + 1) / (line[0] * (power + 1)))
    return function


def as_ratio(estimator: Expr, statistic: Expr) -> tuple[Expr, Expr, Expr, Expr]:
    """a, b, c and d, if the estimator is (aS + b)/(cS + d)."""
    (hidden, total), names = data_hidden(estimator, statistic)
    s, core = Dummy(real=True), total.as_independent(*names, as_Add=False)[1]
    if len(names) == 1 and linear_parts(total, names[0]) is None:  # such as the square of one observation
        names.append(Dummy(real=True))
        hidden, total = (part.xreplace({core: names[1]}) for part in (hidden, total))
    for name in names:
        if (line := linear_parts(total, name)) and line[0] != 0 and not line[0].has(*names):
            top, bottom = cancelled(hidden.xreplace({name: (s - line[1]) / line[0]})).as_numer_denom()
            lines = [linear_parts(part.expand(), s) for part in (top, bottom)]
            if lines[0] is None or lines[1] is None or top.has(*names) or bottom.has(*names):
                break
            (a, b), (c, d) = lines[0], lines[1]
            return (a / d, b / d, S.Zero, S.One) if c == 0 else (a, b, c, d)
    raise Stuck


def _diverges_at_both_ends(slope: Expr, factor: Expr, theta: Symbol, span: Bounds, branch: Branch) -> bool:
    """``slope`` is the logarithmic derivative of the integrand. The theorem needs ``factor`` not to vanish."""
    if sign_of(branch.put(factor), branch.domain) == 0:
        return False
    ends = ((branch.put(span.lower), "+"), (branch.put(span.upper), "-"))
    return all(_diverges(cancelled(branch.put(slope)), theta, end, side, branch.domain) for end, side in ends)


def _diverges(slope: Expr, theta: Symbol, end: Expr, side: str, domain: Domain) -> bool:
    """Near the end the integrand is like a power of the distance. A power of −1 must be nearly exact."""
    distance = (theta if end.is_infinite else theta - end) * (1 if (side == "+") != bool(end.is_infinite) else -1)
    excess = cancelled((theta if end.is_infinite else theta - end) * slope + 1)
    power = limit_or_stuck(excess, theta, end, domain, side)  # type: ignore[arg-type]
    if sign := sign_of(power, domain):
        return sign == (1 if end.is_infinite else -1)
    return is_defined(limit_or_stuck(excess * log(distance) ** 2, theta, end, domain, side))  # type: ignore[arg-type]
