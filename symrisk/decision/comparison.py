"""Which of two estimators is the better, by risk, maximum risk or Bayes risk."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import And, CRootOf, Expr, Float, Lt, Mul, Or, Piecewise, S, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import by_name
from symrisk.algebra.cases import has_signs
from symrisk.algebra.domain import Domain
from symrisk.algebra.forms import factored
from symrisk.algebra.inequalities import simplest, solved
from symrisk.algebra.lengths import length
from symrisk.algebra.monotony import proved_signs
from symrisk.decision.bayes_risk import bayes_risk
from symrisk.decision.curves import Curve, RiskRule, curve_of
from symrisk.decision.risk import risk
from symrisk.decision.worst_case import max_risk
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, Terms, say

#: Two values that are together no longer than this are shown side by side.
_SHORT = 24


def criterion(estimator: Expr, context: Context, risk_of: RiskRule = risk) -> Step:
    """The risk, maximum risk or Bayes risk, whichever the question goes by."""
    by = context.problem.options.get("by", "risk")
    if by == "bayes_risk":
        return bayes_risk(estimator, context)
    return max_risk(estimator, context, risk_of=risk_of) if by == "max_risk" else risk_of(estimator, context)


def essential(gain: Expr, domain: Domain) -> Expr:
    """An expression with the sign of ``gain``: its factors, less those that are positive throughout."""
    kept = []
    for factor in Mul.make_args(factored(gain, domain)):
        signs = domain.signs(factor)
        signs = signs if len(signs) == 1 or factor.is_rational_function() else proved_signs(factor, domain)
        kept.append(S(min(signs)) if len(signs) == 1 else factor)
    return Mul(*kept)


def advantage(first: Curve, second: Curve, context: Context) -> list[tuple[Expr, Boolean]]:
    """In each of some disjoint cases, an expression that has the sign of second − first. Two infinities tie."""
    found = []
    for one, where in first.cases():
        for other, also in second.cases():
            condition = context.tidy_condition(where & also)
            if condition is S.false or (inside := context.domain.given(condition)).is_empty:
                continue
            if one.is_infinite or other.is_infinite:
                is_better = other is S.Infinity or one is S.NegativeInfinity
                found.append((S.Zero if one == other else S.One if is_better else S.NegativeOne, condition))
            else:
                found.append((essential(other - one, inside), condition))
    return found


def as_function(cases: Sequence[tuple[Expr, Boolean]]) -> Expr:
    return Piecewise(*cases[:-1], (cases[-1][0], True))


def constants_of(context: Context) -> list[Symbol]:
    """The symbols that the estimators bring, such as a shrinkage factor."""
    own = {symbol for subject in context.problem.subjects for symbol in subject.free_symbols}
    return [s for s in context.problem.symbols if s in own and not s.is_integer and s not in context.problem.parameters]


def compare(first: Expr, second: Expr, context: Context, *, risk_of: RiskRule = risk) -> Step:
    """The condition under which ``first`` is strictly better."""
    one, other = (curve_of(criterion(estimator, context, risk_of), (), context) for estimator in (first, second))
    context, uses = context.given(one.step.requires, other.step.requires), (one.step, other.step)
    cases = advantage(one, other, context)
    raw = Or(*(And(where, is_positive(gain, context.domain.given(where))) for gain, where in cases))
    answer = simplest(raw, context.domain, [*context.problem.unknown, *constants_of(context)])
    claim = Label("#1 < #2", one.step.subject, other.step.subject)
    plain = len(cases) == 1 and not (one.function.is_infinite or other.function.is_infinite)
    if answer in (S.true, S.false):
        verdict = say("{} is always better than {}." if answer else "{} is never better than {}.", first, second)
        if not plain:
            return Step(None, answer, say("Comparing the two in every case, ") + verdict, uses=uses)
        sign = "positive" if answer else "zero" if cases[0][0] == 0 else "never positive"
        return Step(None, answer, say("So ") + verdict, uses=(difference(one, other, context, f"which is {sign}."),))
    if not plain:
        return Step(claim, answer, say("Comparing the two case by case,"), uses=uses, relation="iff")
    if answer.has(*context.problem.unknown) and length(one.function) + length(other.function) <= _SHORT:
        reason, middle = say("Hence"), Lt(one.function, other.function, evaluate=False)
    else:
        reason, middle = (
            say("Clearing the denominators and the other positive factors,"),
            Lt(0, cases[0][0], evaluate=False).reversed,
        )
    step = Step(claim, answer, reason, (middle,), uses, relation="iff")
    return _rounding(step, raw, first, context) or step


def difference(one: Curve, other: Curve, context: Context, remark: str = "", *formulas: Expr) -> Step:
    subject = Terms(other.step.subject, Mul(-1, one.step.subject))
    gap = other.step.value - one.step.value
    value = context.tidy(gap) if gap.has(Piecewise) else factored(gap, context.domain)
    return Step(subject, value, say("The difference is"), uses=(one.step, other.step), remark=say(remark, *formulas))


def is_positive(gain: Expr, domain: Domain) -> Boolean:
    """True or false if that is proved, and otherwise the inequality itself."""
    if gain.is_Piecewise:
        cases = Curve(Step(None, gain), S.true).cases()
        return Or(*(where & is_positive(value, domain.given(where)) for value, where in cases))
    signs = proved_signs(gain, domain)
    return S(signs == {1}) if signs == {1} or 1 not in signs else has_signs(gain, [1])


def _rounding(step: Step, raw: Boolean, first: Expr, context: Context) -> Step | None:
    """Show the real threshold before the whole one, where it is not itself a whole number."""
    if len(symbols := by_name(step.value.free_symbols)) != 1 or not symbols[0].is_integer:
        return None
    raw = context.tidy_condition(raw)
    real = solved(raw, symbols[0], context.domain, rounded=False) if raw.count_ops() <= _SHORT else None
    if real is None or all(one.rhs.is_integer for one in real.atoms(Relational)):
        return None
    if isinstance(real, Relational) and not real.rhs.is_Rational:
        decimal = Float(real.rhs.evalf(), max(3, len(str(abs(int(real.rhs)))) + 1))
        if real.has(CRootOf):
            real = Label(rf"#1 {'>' if '>' in real.rel_op else '<'} #2\dots", symbols[0], decimal)
        else:
            real = Label(r"#1 \approx #2", real, decimal)
    elif real.has(CRootOf):
        return None
    reason = say("As {} is an integer, {} is better exactly when", symbols[0], first)
    return Step(None, step.value, reason, uses=(step.but(value=real),))
