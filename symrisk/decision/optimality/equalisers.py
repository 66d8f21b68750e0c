"""Minimax rules found by solving for a conjugate prior whose Bayes rule has constant risk, or for a limit of such."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from sympy import Eq, Expr, Piecewise, Pow, S, Symbol, log

from symrisk.algebra.bounds import by_name
from symrisk.algebra.cases import Stuck, cancelled, has_surd, is_defined
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.lengths import length
from symrisk.algebra.limits import limit
from symrisk.algebra.signs import ANY
from symrisk.algebra.solving_systems import coefficients, real_where, solutions
from symrisk.decision.bayes_risk import bayes_risk
from symrisk.decision.curves import curve_of, listed
from symrisk.decision.optimality.priors import (
    BayesRule,
    Prior,
    PriorFamily,
    bayes_rule,
    conjugate_family,
    normal_family,
)
from symrisk.decision.optimality.scene import Scene, attempt, cited, named, successes
from symrisk.decision.optimality.solution import Solution
from symrisk.decision.risk import risk
from symrisk.decision.worst_case import max_risk
from symrisk.model.atoms import has_data, substitute
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, Text, say

#: With hyperparameters above this, posterior moments of low order exist whatever the data.
_LARGE = 4

Values = dict[Symbol, Expr]


def on_a_bounded_range(scene: Scene) -> Solution | None:
    """A Bayes rule with constant risk is minimax."""
    family = conjugate_family(scene)
    if family.vague_at is not None:
        return None
    hyper = [family.first, family.second]
    general = attempt(lambda: bayes_rule(scene, {scene.theta: family.general}, lead="Try the priors"))
    is_general = general is not None and not general.step.requires.has(*hyper) and not general.estimator.has(Piecewise)
    if general is None or not is_general:
        general = _with_large_hyperparameters(scene, family)
    curve = named(risk(general.estimator, general.context), general.estimator, general.step.subject)
    equations = _flatness(curve.value, scene)
    roots = _roots(equations, hyper, scene.context)
    for values in _not_negative(roots, scene.context):
        chosen = {symbol: values.get(symbol, S.One) for symbol in hyper}
        if all(map(scene.context.domain.is_positive, chosen.values())):
            prior = {scene.theta: family.make(*chosen.values())}
            level = scene.context.tidy(_level(curve.value, equations, chosen, scene))
            if is_general and not curve.conditions.has(*hyper, scene.theta) and not level.has(scene.theta):
                solving = [_solving(equations, values, scene.theta, scene.context)] if equations else []
                search = (general.step, curve, *solving)
                flat = Step(curve.subject, level, say("For this prior the risk is"), uses=search)
                return _of_bayes_rule(general, _at(general.estimator, chosen, scene.context), flat, prior)
            if found := attempt(partial(_verified, scene, prior)):
                return found
        if found := attempt(partial(_on_the_edge, scene, family, general.estimator, chosen)):
            return found
    corners = (dict(zip(hyper, pair, strict=True)) for pair in ((S.Zero, S.One), (S.One, S.Zero)))
    at_corners = (partial(_on_the_edge, scene, family, general.estimator, one) for one in corners)
    return next(successes([partial(_on_one_side, scene, equations, hyper, roots), *at_corners]), None)


def _level(curve: Expr, equations: list[Expr], chosen: Values, scene: Scene) -> Expr:
    """The risk for these hyperparameters. Surds in them do not cancel, so a risk that is flat is read at one end."""
    if any(map(has_surd, chosen.values())) and all(_vanishes(one.xreplace(chosen)) for one in equations):
        at_end = cancelled(curve.xreplace({scene.theta: scene.span.lower}))
        curve = at_end if is_defined(at_end) else curve
    return curve.xreplace(chosen)


def _vanishes(expr: Expr) -> bool:
    return bool(expr.as_numer_denom()[0].expand() == 0)


def _on_one_side(scene: Scene, equations: list[Expr], hyper: list[Symbol], roots: list[Values]) -> Solution | None:
    """Where a denominator of the hyperparameters changes sign, the solution on the side that makes them positive."""
    context, parts = scene.context, (factors_of(value)[1] for values in roots for value in values.values())
    bottoms = {factor for part in parts for factor, power in part.items() if power < 0 and factor.is_polynomial()}
    open_ones = (bottom for bottom in by_name(bottoms) if context.domain.signs(bottom) == ANY)
    for needed in (context.tidy_condition(side * bottom > 0) for bottom in open_ones for side in (1, -1)):
        there = context.given(needed)
        if any(all(map(there.domain.is_positive, one.values())) for one in _roots(equations, hyper, there)):
            if (found := on_a_bounded_range(replace(scene, context=there))) is None:
                return None
            *earlier, last = found.working
            return replace(found, working=(*earlier, last.but(requires=last.requires & needed)))
    return None


def on_a_half_line(scene: Scene) -> Solution | None:
    """A rule whose maximum risk is the limit of Bayes risks is minimax."""
    family = conjugate_family(scene)
    if family.vague_at != 0:
        return None
    general = _with_large_hyperparameters(scene, family)
    inner = (part.args[0] for part in general.estimator.atoms(Pow, log) if not (part.is_Pow and part.exp.is_integer))
    if any(one.is_Add and has_data(one) and one.has(family.second) for one in inner):
        return None  # √(ΣX + β) and log(ΣX + β) have no mean in closed form
    vague = substitute(general.estimator, {family.second: S.Zero})
    vague = general.context.knowing_data(vague).domain.interior.refine(vague)
    equations = _flatness(risk(vague, general.context).value, scene)
    roots = _not_negative(_roots(equations, [family.first], scene.context), scene.context)
    shapes = [values.get(family.first, S.Zero) for values in roots]
    edges = ({family.first: shape, family.second: S.Zero} for shape in shapes or (S.Zero, S.One))
    return next(successes(partial(_on_the_edge, scene, family, vague, edge) for edge in edges), None)


def on_the_line(scene: Scene) -> Solution | None:
    """The same for normal priors that grow ever wider, on one parameter or on several."""
    if not _is_normal(scene):
        return None
    family = normal_family(scene.context)
    prior = dict.fromkeys(scene.parameters, family.make(S.Zero, family.second))
    rule = bayes_rule(scene, prior, lead="Take the priors")
    estimator = limit(rule.estimator, family.second, S.Infinity, scene.context.domain)
    if estimator is None or not is_defined(estimator):
        return None
    return _as_limit(scene, _at(estimator, {}, scene.context), prior, family.second, S.Infinity, rule)


def unbounded(scene: Scene) -> Solution | None:
    """If Bayes risks grow without bound, so does the risk of every rule."""
    family = conjugate_family(scene)
    if family.vague_at is None:
        return None
    spread = scene.context.fresh("k m", positive=True)
    is_reciprocal = family.vague_at == 0 and scene.natural_power in (0, 1)
    first = S.Zero if family.vague_at is S.Infinity else S(_LARGE + 1)
    prior = {scene.theta: family.make(first, 1 / spread if is_reciprocal else spread)}
    rule = bayes_rule(scene, prior, lead="Take the priors")
    for end in (S.Infinity, S.Zero):
        bound = _bayes_risk_in_the_limit(rule, spread, end)
        if bound.value is S.Infinity:
            evidence = _evidence(prior, rule, bound, spread, end)
            theorem = say("No rule has a maximum risk below a Bayes risk, so every rule has infinite maximum risk.")
            return Solution(None, S.Infinity, rule.step.subject, (rule.step, bound), theorem, evidence)
    return None


def _is_normal(scene: Scene) -> bool:
    whole = all(
        len(cells := scene.region(theta)) == 1 and cells[0].lower.is_infinite and cells[0].upper.is_infinite
        for theta in scene.parameters
    )
    if any(theta.is_integer for theta in scene.parameters):  # a normal prior misses the integers
        return False
    form = scene.likelihood
    return (
        whole and not form.edges and all(part.is_polynomial(*scene.parameters) for part in (*form.natural, form.level))
    )


def _with_large_hyperparameters(scene: Scene, family: PriorFamily) -> BayesRule:
    """A formula for the Bayes rule that serves to find a candidate. The candidate is then proved by itself."""
    large = [family.first > _LARGE, *([family.second > _LARGE] if family.vague_at is None else [])]
    return bayes_rule(scene, {scene.theta: family.general}, *large)


def _flatness(curve: Expr, scene: Scene) -> list[Expr]:
    """Expressions that all vanish where the risk is constant."""
    if not is_defined(curve):
        raise Stuck
    return list(coefficients(curve.diff(scene.theta), [scene.theta]).values())


def _roots(equations: Sequence[Expr], hyper: Sequence[Symbol], context: Context) -> list[Values]:
    """The solutions, of either sign."""
    real = {symbol: Symbol(symbol.name, real=True) for symbol in hyper}
    found = solutions([one.xreplace(real) for one in equations], list(real.values()), context.domain.interior)
    roots = []
    for solution in found or ():
        free = dict.fromkeys(set(real.values()) - set(solution), S.One)
        roots.append({symbol: solution[real[symbol]].xreplace(free) for symbol in hyper if real[symbol] in solution})
    defined = (values for values in roots if all(map(is_defined, values.values())))
    return [_in_one_form(values) for values in defined if context.domain.proves(real_where(*values.values()))]


def _in_one_form(values: Values) -> Values:
    """Elimination writes two equal surds differently, and the risk then does not cancel to a constant."""
    forms = sorted(set(values.values()), key=lambda form: (length(form), str(form)))
    if len(forms) == 2 and has_surd(forms[1]) and _vanishes(forms[0] - forms[1]):
        return dict.fromkeys(values, forms[0])
    return values


def _not_negative(roots: list[Values], context: Context) -> Iterator[Values]:
    """Zero is on the edge of the family."""
    return (values for values in roots if all(map(context.domain.is_nonnegative, values.values())))


def _solving(equations: Sequence[Expr], values: Values, theta: Symbol, context: Context) -> Step:
    stated = []
    for equation in equations:
        moving, fixed = equation.as_content_primitive()[1].as_independent(*values, as_Add=True)[::-1]
        side = -1 if moving.could_extract_minus_sign() else 1
        stated.append(say("{}", Eq(context.tidy(side * moving), context.tidy(-side * fixed), evaluate=False)))
    same = len(values) == 2 and len(set(values.values())) == 1
    answers = [say("{}", Label("#1 = #2 = #3", *values, *set(values.values())))] if same else []
    answers = answers or [say("{}", Eq(symbol, value, evaluate=False)) for symbol, value in values.items()]
    reason = say("This does not depend on {} when its derivative vanishes identically, that is when ", theta)
    return Step(None, None, reason + listed(stated) + say(". The positive solution is ") + listed(answers) + say("."))


def _at(general: Expr, values: Values, context: Context) -> Expr:
    """A fraction such as (ΣX + √n/2)/(n + √n) is left as it is, unless tidying makes it shorter."""
    estimator = substitute(general, values)
    return min((estimator, context.tidy(estimator)), key=lambda form: length(form) - (2 if form is estimator else 0))


def _of_bayes_rule(rule: BayesRule, estimator: Expr, flat: Step, prior: Prior) -> Solution:
    unique = bool(rule.step.extras.get("unique"))
    theorem = say("A Bayes rule with constant risk is minimax, and its prior is least favourable.")
    evidence = {"prior": prior, "bayes_rule": estimator}
    return Solution(estimator, flat.value, rule.step.subject, (flat,), theorem, evidence, unique)


def _verified(scene: Scene, prior: Prior) -> Solution | None:
    rule = bayes_rule(scene, prior, lead="Solving for a Bayes rule of constant risk suggests the prior")
    if rule.estimator.has(Piecewise):
        return None
    flat = constant_risk(rule.estimator, rule.step.subject, scene)
    return _of_bayes_rule(rule, rule.estimator, flat.but(uses=(rule.step, *flat.uses)), prior)


def constant_risk(estimator: Expr, name: Expr, scene: Scene) -> Step:
    curve = curve_of(risk(estimator, scene.context), scene.parameters, scene.context)
    if curve.function.has(*scene.parameters) or not is_defined(curve.step.value):
        raise Stuck
    constant = say("which does not depend on ") + listed([say("{}", theta) for theta in scene.parameters]) + say(".")
    step = named(cited(curve.step, "Its risk is").but(remark=constant), estimator, name)
    return step.but(requires=step.requires & curve.finite)


def _finite_maximum(estimator: Expr, name: Expr, scene: Scene) -> Step:
    top = max_risk(estimator, scene.context)
    if not is_defined(top.value):
        raise Stuck
    return named(top.without_conditions().but(requires=top.conditions), estimator, name)


def _on_the_edge(scene: Scene, family: PriorFamily, general: Expr, edge: Values) -> Solution | None:
    """The Bayes rule's formula at hyperparameters on the edge of their family, with priors that tend there."""
    small = scene.context.fresh("epsilon eta", positive=True)
    prior = {scene.theta: family.make(edge[family.first] + small, edge[family.second] + small)}
    estimator = _at(general, edge, scene.context)
    return _as_limit(scene, estimator, prior, small, S.Zero) if is_defined(estimator) else None


def _as_limit(
    scene: Scene, estimator: Expr, prior: Prior, index: Symbol, end: Expr, rule: BayesRule | None = None
) -> Solution | None:
    name = Label(r"\delta^{*}")
    flat = attempt(partial(constant_risk, estimator, name, scene)) or _finite_maximum(estimator, name, scene)
    scene = Scene(scene.context.given(flat.all_requires), scene.parameters, scene.forward, scene.backward)
    rule = rule or bayes_rule(scene, prior, lead="Take the priors")
    if rule.step.requires.has(index):
        return None
    bound = _bayes_risk_in_the_limit(rule, index, end)
    if not is_defined(bound.value) or scene.context.tidy(bound.value - flat.value) != 0:
        return None
    candidate = Step(name, estimator, say("In the same limit the Bayes rule becomes"))
    theorem = say(
        "No rule has a maximum risk below a Bayes risk, so none has one below their limit, which this rule attains: "
        "it is minimax, and the priors are a least favourable sequence."
    )
    evidence = _evidence(prior, rule, bound, index, end)
    return Solution(estimator, flat.value, name, (rule.step, bound, candidate, flat), theorem, evidence)


def _bayes_risk_in_the_limit(rule: BayesRule, index: Symbol, end: Expr) -> Step:
    step = named(bayes_risk(rule.estimator, rule.context), rule.estimator, rule.step.subject)
    conditions = rule.context.tidy_condition(step.conditions)
    if conditions.has(index) or not is_defined(step.value):
        raise Stuck
    if (value := limit(step.value, index, end, rule.context.given(conditions).domain)) is None:
        raise Stuck
    subject = Label(r"\lim_{#1 \to #2} #3", index, end, step.subject)
    shown = cited(step.without_conditions(), "Its Bayes risk is").but(remark=Text())
    return Step(subject, rule.context.tidy(value), say("Hence"), uses=(shown,), requires=conditions)


def _evidence(prior: Prior, rule: BayesRule, bound: Step, index: Symbol, end: Expr) -> dict[str, object]:
    return {"prior": prior, "bayes_rule": rule.estimator, "bayes_risk": bound.uses[0].value, "limit": {index: end}}
