"""The loss as a formula in the parameter and the action. A Kullback–Leibler divergence is worked out."""

from __future__ import annotations

from collections import defaultdict

from sympy import Add, And, Expr, Lambda, Piecewise, S, Symbol, expand_mul, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.lengths import length
from symrisk.algebra.powers import split_logs
from symrisk.errors import NoClosedForm
from symrisk.model.atoms import substitute
from symrisk.model.families import Family
from symrisk.model.losses import TRUTH, KLLoss, SquaredLoss
from symrisk.model.sealing import sealed
from symrisk.probability.context import Context
from symrisk.probability.single import expect_under, support_facts
from symrisk.steps import Label, Step, say


def loss_formula(context: Context) -> Lambda:
    """The problem's loss as a function of the target's value and the action, with a divergence worked out."""
    loss = context.problem.loss or SquaredLoss()
    if isinstance(loss, KLLoss):
        return divergence(loss, context).extras["formula"]
    theta, action = context.fresh("theta t u"), context.fresh("a d b")
    return Lambda((theta, action), loss(theta, action))


def loss_of(estimator: Expr, context: Context) -> Expr:
    """The loss incurred, as an expression in the data and the parameters."""
    loss, target = context.problem.loss or SquaredLoss(), context.problem.target
    if estimator.has(Piecewise) and loss_formula(context).has(Piecewise):
        estimator = sealed(estimator)
    if not isinstance(loss, KLLoss):
        return loss(target, estimator)
    formula = loss_formula(context)
    return substitute(formula.expr, dict(zip(formula.variables, (target, estimator), strict=True)))


def divergence(loss: KLLoss, context: Context) -> Step:
    """The step whose value is L(θ, a). Its ``extras["formula"]`` is that as a ``Lambda``."""
    return context.once(loss, lambda: _divergence(loss, context))


def _divergence(loss: KLLoss, context: Context) -> Step:
    theta, action = _slots(loss.family, context)
    true, fitted = (substitute(loss.family, {TRUTH: value}) for value in (theta, action))
    valid = context.given(*true.constraints, *fitted.constraints)
    valid = valid.given(*valid.domain.interior.facts)
    covered = valid.tidy_condition(_covers(fitted, true))
    valid = valid.given(covered)
    x = valid.fresh("x y u", theta, action)
    inside = valid.given(*support_facts(true, x))
    if all(piece.kind == "point" for piece in true.pieces(x)):
        pairs = zip(true.pieces(x), fitted.pieces(x), strict=True)
        value, trusted = Add(*(one.weight * log(one.weight / other.weight) for one, other in pairs)), True
    else:
        ratio = expand_mul(split_logs(log(true.formula(x) / fitted.formula(x), evaluate=False), inside.domain))
        mean = expect_under(true, ratio, x, valid)
        if valid.tidy_condition(mean.conditions) is not S.true:
            raise NoClosedForm(f"The divergence of {loss.family} is not finite throughout.", loss(theta, action))
        value, trusted = _as_log_ratios(mean.value, action, valid), all(step.trusted for step in mean.walk())
    value = Piecewise((value, covered), (S.Infinity, True))
    return Step(
        Label("L(#1, #2)", theta, action),
        value,
        say("The Kullback–Leibler divergence from {} to {} is the mean of the log-likelihood ratio:", true, fitted),
        through=(Label(r"E_{#1}\left[\log\frac{f_{#1}(X)}{f_{#2}(X)}\right]", theta, action),),
        trusted=trusted,
        extras={"formula": Lambda((theta, action), value)},
    )


def _slots(family: Family, context: Context) -> tuple[Symbol, Symbol]:
    positive = context.domain.given(*family.constraints).interior.is_positive(TRUTH)
    kind = {"positive": True} if positive else {"real": True}
    target = context.problem.target
    is_own = isinstance(target, Symbol) and not family.has(target)
    return target if is_own else context.fresh("theta t u", **kind), context.fresh("a d b", **kind)


def _covers(fitted: Family, true: Family) -> Boolean:
    """The divergence is finite only if the fitted law allows all that the true one does."""
    (low, high), (true_low, true_high) = fitted.ends, true.ends
    if fitted.support != true.support and len(true.pieces(Symbol("x", real=True))) > 1:
        raise NoClosedForm("The divergence of a law on several moving pieces is not worked out. Give it as a Lambda.")
    return And(low == true_low or low <= true_low, high == true_high or high >= true_high)


def _as_log_ratios(value: Expr, action: Symbol, context: Context) -> Expr:
    """Write c·log u − c·log v as c·log(u/v), which is how a divergence is known."""
    split = expand_mul(split_logs(value, context.domain))
    weights: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for term in Add.make_args(split):
        weight, logarithm = term.as_independent(log, as_Add=False)
        weights[logarithm] += weight
    tidied = {logarithm: context.tidy(weight) for logarithm, weight in weights.items()}
    terms = []
    for fitted in [one for one in tidied if isinstance(one, log) and one.has(action)]:
        partners = (one for one in tidied if isinstance(one, log) and not one.has(action))
        partner = next((one for one in partners if context.tidy(tidied[one] + tidied[fitted]) == 0), None)
        if partner is not None:
            terms.append(tidied.pop(partner) * log(partner.args[0] / fitted.args[0]))
            del tidied[fitted]
    joined = Add(*terms, *(weight * logarithm for logarithm, weight in tidied.items()))
    return joined if terms else min(joined, value, key=length)
