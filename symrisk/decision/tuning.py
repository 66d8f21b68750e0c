"""The best constants in an estimator of a given form."""

from __future__ import annotations

from sympy import And, Eq, Expr, Matrix, Mul, Or, S, Symbol, exp, floor, hessian, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import Stuck, cancelled, declared_fact, is_defined
from symrisk.algebra.domain import Domain
from symrisk.algebra.extrema import Supremum, region_of, supremum
from symrisk.algebra.inequalities import is_point, projected, simplest
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.outcome import diverges
from symrisk.algebra.solving_systems import coefficients, real_where, solutions
from symrisk.decision.comparison import criterion
from symrisk.decision.curves import Curve, RiskRule, curve_of, listed, shape, slope_step
from symrisk.decision.risk import bias, risk
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.bayes.losses import LossShape
from symrisk.model.atoms import has_data, substitute
from symrisk.model.losses import SquaredLoss
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, Text, say

Choice = dict[Symbol, Expr]


def minimize_risk(estimator: Expr, context: Context, *, risk_of: RiskRule = risk, bias_of: RiskRule = bias) -> Step:
    """The constants in ``options["constants"]`` that make the criterion least."""
    options = context.problem.options
    constants = list(options["constants"])
    forced, steps = _unbiased(bias_of(estimator, context), constants, context) if options.get("unbiased") else ({}, ())
    free = [constant for constant in constants if constant not in forced]
    if (positive := _with_a_loss(estimator, constants, context)).has(*constants):
        context = context.given(positive)
        steps = (Step(None, None, say("This is a loss only for positive actions, so take {}.", positive)), *steps)
    facts = [_allowed(fact, forced) for fact in (*context.domain.facts, *map(_declared, forced))]
    inner = Context(context.problem, Domain(facts)) if forced else context
    if S.false in facts or inner.domain.is_empty:
        raise UndefinedError("No unbiased rule of this form meets the assumptions. Relax assume=, or drop unbiased=.")
    if free:
        best = _minimum(_curve(criterion(substitute(estimator, forced), inner, risk_of), free, inner), free, inner)
    else:
        needed = And(*(context.tidy_condition(fact) for fact in facts))
        best = Step(None, {}, say("No other rule of this form is unbiased, so"), requires=needed)
    choice = {c: context.tidy((forced[c].xreplace(best.value)) if c in forced else best.value[c]) for c in constants}
    if options.get("unbiased") and len(known := _listed_values(context)) == 1 and known[0]:
        choice = {c: context.tidy(value.xreplace(known[0])) for c, value in choice.items()}
    extras = {**best.extras, "estimator": substitute(estimator, choice)}
    answer = best.but(uses=(*steps, *best.uses), extras=extras, remark=best.remark + _oracle_remark(choice, context))
    if options.get("many"):
        return answer.but(subject=None, value=choice)
    return answer.but(subject=Label(r"{#1}^{*}", constants[0]), value=choice[constants[0]])


def _curve(step: Step, free: list[Symbol], context: Context) -> Curve:
    """The criterion in the constants. A best one is sought only where the other symbols let it be finite."""
    fixed = And(*(part for part in conjuncts(step.all_finite_if) if not part.has(*free)))
    if not step.all_requires.has(*free) or fixed is S.true:
        return curve_of(step, free, context)
    curve = curve_of(step, free, context.given(fixed))
    return curve._replace(finite=curve.finite & context.tidy_condition(fixed))


def is_allowed(choice: Choice, context: Context) -> bool:
    """Whether the values are proved to be real, and to keep to all that is known of the constants."""
    facts = [*(fact for fact in context.domain.facts if fact.has(*choice)), *map(_declared, choice)]
    facts.append(real_where(*choice.values()))
    are_whole = all(value.is_integer for constant, value in choice.items() if constant.is_integer)
    return are_whole and all(context.domain.proves(_allowed(fact, choice)) for fact in facts)


def _with_a_loss(estimator: Expr, constants: list[Symbol], context: Context) -> Boolean:
    """The multiples of a positive statistic that a loss for positive actions allows, such as Stein's."""
    if isinstance(context.problem.loss, SquaredLoss) or context.problem.is_vector:
        return S.true
    statistic = Mul(*filter(has_data, Mul.make_args(estimator)))
    loss = LossShape(context)
    if statistic.has(*constants) or loss.span != (0, S.Infinity):
        return S.true
    beyond = loss.formula.xreplace({loss.action: S.NegativeOne})
    if loss.is_real_at(S.NegativeOne) and not context.domain.interior.is_negative(beyond):
        return S.true
    if not context.knowing_data(statistic).domain.is_nonnegative(statistic):
        return S.true
    return context.tidy_condition(estimator / statistic > 0)


def _declared(constant: Symbol) -> Boolean:
    """The constant's own sign, as a fact that survives putting a value in."""
    return declared_fact(constant, Symbol(constant.name, real=True))


def _allowed(fact: Boolean, choice: Choice) -> Boolean:
    return fact.xreplace(choice | {Symbol(constant.name, real=True): value for constant, value in choice.items()})


def _unbiased(offset: Step, constants: list[Symbol], context: Context) -> tuple[Choice, tuple[Step, ...]]:
    """What a bias of zero for all values of the unknowns forces."""
    unknown = context.problem.unknown
    groups = [coefficients(offset.value.xreplace(one), unknown) for one in _listed_values(context)]
    terms = [term for group in groups for term in group]
    irrational = {part for term in terms for part in term.atoms(exp, log)}
    independent = all(term.xreplace(dict.fromkeys(irrational, S.One)).is_rational_function(*unknown) for term in terms)
    # Constants that are eliminated last stay free, and the first ones read best.
    found = solutions([one for group in groups for one in group.values()], constants[::-1], context.domain.interior)
    if found == [] and independent and len(irrational) <= 1:
        raise UndefinedError(f"No choice of {', '.join(map(str, constants))} removes the bias {offset.value}.")
    is_partial = context.tidy_condition(offset.conditions).has(*constants)
    if not found or len(found) > 1 or not independent or len(irrational) > 1 or is_partial:
        raise NoClosedForm(f"The constants that remove the bias {offset.value} were not found. Put them in by hand.")
    every = listed([say("{}", x) for x in unknown])
    if not found[0]:
        return {}, (Step(None, S.true, say("So every rule of this form is unbiased."), uses=(offset,)),)
    values = listed([say("{}", Eq(Symbol(c.name), value, evaluate=False)) for c, value in found[0].items()])
    reason = say("This vanishes for every ") + every + say(" exactly when ") + values + say(".")
    whole = (Eq(value, floor(value)) for c, value in found[0].items() if c.is_integer)
    # √c = b gives c = b², which is a solution only where |b| = b.
    rests = (context.tidy(one.xreplace(found[0])) for group in groups for one in group.values())
    needed = And(*whole, real_where(*found[0].values()), *(_vanishes(rest, context) for rest in rests))
    return found[0], (Step(None, S.true, reason, uses=(offset,), requires=needed),)


def _vanishes(rest: Expr, context: Context) -> Boolean:
    return S.true if rest == 0 else simplest(Eq(rest, 0), context.domain)


def _listed_values(context: Context) -> list[Choice]:
    """Each way to fix the unknowns to which equations leave only a few values."""
    found: list[Choice] = [{}]
    domain = context.domain
    for x in context.problem.unknown:
        facts = [fact for fact in domain.facts if fact.has_free(x)]
        if any(fact.has(Eq) for fact in facts):
            domain = projected(x, domain)
            try:
                cells = region_of(x, facts, domain)
            except Stuck:
                raise NoClosedForm(f"The values of {x} were not found. Put what is known into the model.") from None
            if all(map(is_point, cells)):
                pins = [{x: cell.lower} for cell in cells]
                found = [{y: value.xreplace(pin) for y, value in one.items()} | pin for one in found for pin in pins]
    return found


def _minimum(curve: Curve, free: list[Symbol], context: Context) -> Step:
    """A step whose value maps each free constant to its best value."""
    fixed = And(*(part for part in conjuncts(curve.finite) if not part.has(*free)))
    function = Curve(curve.step, And(*(part for part in conjuncts(curve.finite) if part.has(*free)))).function
    if function is S.Infinity:
        raise UndefinedError("Every rule of this form has infinite risk, so none is best. Restrict the parameter.")
    context = context.given(fixed, curve.step.requires)
    # A minimiser inside the parameter space is one on its edge too, by continuity, if its formula has a value there.
    others = Domain(fact for fact in context.domain.facts if not fact.has(*free))
    signed = (
        symbol > 0 for symbol in function.free_symbols - set(free) if symbol.is_nonnegative and not symbol.is_integer
    )
    inside = context.given(*sorted(signed, key=str), *others.interior.facts)
    step = _of_quadratic(function, curve, free, inside) or _by_search(function, curve, free, inside)
    edges = [fact for fact in inside.domain.facts if not context.domain.proves(fact)]
    broken = [fact for fact in edges if not _survives(step.value, fact, context)]
    return step.but(requires=And(step.requires, fixed, *broken))


def _survives(choice: Choice, edge: Boolean, context: Context) -> bool:
    """Whether the formulas keep a value where the strict inequality ``edge`` becomes an equation."""
    gap = edge.lhs - edge.rhs
    found = solutions([gap], sorted(gap.free_symbols, key=str), Domain())
    return bool(found) and all(is_defined(value.xreplace(one)) for one in found or () for value in choice.values())


def _of_quadratic(function: Expr, curve: Curve, free: list[Symbol], context: Context) -> Step | None:
    """A quadratic in several constants with a positive definite Hessian is least where its gradient vanishes."""
    if len(free) < 2 or not function.is_polynomial(*free) or any(constant.is_integer for constant in free):
        return None
    curvature = hessian(function, free).applyfunc(cancelled)
    minors = (cancelled(curvature[:size, :size].det(method="berkowitz")) for size in range(1, len(free) + 1))
    if curvature.has(*free) or not all(map(context.domain.is_positive, minors)):
        return None
    gradient = [function.diff(constant) for constant in free]
    at_zero = Matrix(gradient).xreplace(dict.fromkeys(free, S.Zero))
    best = -curvature.adjugate() * at_zero / cancelled(curvature.det(method="berkowitz"))
    choice = {constant: context.tidy(value) for constant, value in zip(free, best, strict=True)}
    if not is_allowed(choice, context):
        return None
    slopes = [
        Step(Label(r"\frac{\partial}{\partial #1} #2", c, curve.step.subject), context.tidy(slope), say(words))
        for c, slope, words in zip(free, gradient, ["Differentiating,", *["Likewise,"] * len(free)], strict=False)
    ]
    reason = say("The Hessian is positive definite, so the minimum is where these all vanish:")
    return Step(
        None, choice, reason, uses=(curve.step, *slopes), extras={"risk": context.tidy(function.xreplace(choice))}
    )


def _by_search(function: Expr, curve: Curve, free: list[Symbol], context: Context) -> Step:
    names = ", ".join(map(str, free))
    if (found := supremum(-function, free, context.domain)) is None or not found.is_located:
        raise NoClosedForm(f"The minimum of {function} over {names} was not found. Use .numeric({{...}}).", function)
    if found.inner is not None:
        if found.attained is not S.true:
            raise NoClosedForm(f"No best values of {names} were found. Use .numeric({{...}}).", function)
        reason = say("Minimising over one constant after another gives")
        return Step(None, found.point, reason, uses=(curve.step,), extras={"risk": context.tidy(-found.value)})
    reached = [(condition, peak) for condition, peak in found.cases if peak.attained and not diverges(peak.value)]
    if not reached:
        raise UndefinedError(
            f"No value of {names} is best: the infimum is only approached, as {names} tends to "
            f"{found.cases[-1][1].where}. Give it a closed, bounded range with assume=."
        )
    requires = (
        S.true if len(reached) == len(found.cases) else simplest(Or(*(one for one, _ in reached)), context.domain)
    )
    kept = Supremum(found.function, found.x, tuple(reached))
    slopes = slope_step(curve.step.subject, [peak for _, peak in reached], found.x, context, -1)
    ties = any(not isinstance(peak.where, Expr) for _, peak in reached)
    return Step(
        None,
        kept.point,
        _shape_reason(kept, context),
        uses=(curve.step, *slopes),
        remark=say("Other values are as good. ") if ties else Text(),
        requires=requires,
        extras={"risk": context.tidy(-kept.value)},
    )


def _shape_reason(found: Supremum, context: Context) -> Text:
    def runs(peak_at: int) -> Text:
        peak = found.cases[peak_at][1]
        return shape(peak, found.x, -1) if peak.stretches else say("is compared at each value allowed")

    criterion = {"max_risk": "maximum risk", "bayes_risk": "Bayes risk"}.get(context.problem.options["by"], "risk")
    lead = say(f"As a function of {{}}, the {criterion} ", found.x)
    if len(found.cases) == 1:
        return lead + runs(0) + say(", so it is least at")
    parts = [runs(at) + say(" if {}", condition) for at, (condition, _) in enumerate(found.cases)]
    return lead + listed(parts, "; it ") + say(". So it is least at")


def _oracle_remark(choice: Choice, context: Context) -> Text:
    leaked = [x for x in context.problem.unknown if any(value.has_free(x) for value in choice.values())]
    if not leaked:
        return Text()
    names = listed([say("{}", x) for x in leaked])
    return say("This depends on the unknown ") + names + say(", so no one estimator of this form is best throughout.")
