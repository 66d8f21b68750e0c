"""Stein's identity: the risk of a rule Z − h(‖W‖²)·W that shrinks the part W = P(Z − ν) of a normal vector."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sympy import And, Basic, Expr, Heaviside, MatAdd, MatMul, Ne, Or, Piecewise, S, sign
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import cancelled
from symrisk.algebra.inequalities import gaps
from symrisk.algebra.matrices.nodes import SquaredNorm
from symrisk.algebra.solving import branches, real_roots
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.model.atoms import substitute
from symrisk.probability.vectors.families import covariance_of, mean_of
from symrisk.probability.vectors.parts import as_affine
from symrisk.probability.vectors.radial import DISTANCE, Radial, as_radial, combined, kernels_of, leading, radial_mean
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Expectation, Factors, Label, Step, Terms, say


@dataclass(frozen=True)
class Shrinkage:
    """The rule Z − h·W, where ``h`` is a function of ``DISTANCE``."""

    estimator: Expr
    radial: Radial
    h: Expr
    space: Workspace

    @property
    def divergence(self) -> Expr:
        """Of h(‖W‖²)·W."""
        return self._by_branch(lambda h: self.radial.law.degrees * h + 2 * DISTANCE * h.diff(DISTANCE))

    @property
    def excess(self) -> Expr:
        """The function of the distance whose mean is the risk less that of Z."""
        degrees, scale = self.radial.law.degrees, self.radial.law.scale
        return self._by_branch(lambda h: DISTANCE * h**2 - 2 * scale * (degrees * h + 2 * DISTANCE * h.diff(DISTANCE)))

    @property
    def baseline(self) -> Expr:
        """The risk of Z, in closed words."""
        return covariance_of(self.radial.vector, self.radial.vector, self.space).trace()

    def shown(self, function: Basic) -> Expr:
        return substitute(function, {DISTANCE: self.radial.law.shown})

    def conditions(self) -> tuple[Boolean, Boolean] | None:
        """Exactly where the risk is finite, and what Stein's identity needs besides. ``None`` if h may jump."""
        half, context = self.radial.law.degrees / 2, self.space.context
        if (kernels := kernels_of(self.h, self.space)) is not None:
            power, coefficient = leading(kernels)
            finite = context.tidy_condition(half + 2 * power + 1 > 0)
            smooth = And(*(rate >= 0 for _, rate in kernels), Or(~finite, half + power > 0))
            return finite, context.tidy_condition(And(smooth, Or(finite, Ne(coefficient, 0))))
        needs = [self._is_tame(formula, where) for formula, where in branches(self.h, DISTANCE)]
        return (S.true, context.tidy_condition(And(*needs))) if None not in needs and self._is_continuous() else None

    def identity(self, subject: Basic) -> Step:
        """The risk as the mean of its unbiased estimate."""
        writer, law, vector = self.space.writer, self.radial.law, self.radial.vector
        g, baseline = Label("g(#1)", vector), writer.shown_scalar(self.baseline)
        offset = writer.shown(self.radial.offset(self.space))
        pull = MatMul(self.shown(self.space.context.tidy(self.h)), offset)
        definition = Step(g, pull, say("Write the rule as {}, where", Terms(vector, -g)))
        divergence = Step(
            Label(r"\nabla \cdot g(#1)", vector),
            self.shown(self.divergence),
            say(r"This has the form $h(s) \, w$, where $w$ is {} and $s = \lVert w \rVert^{2}$. ", offset)
            + say("In {} dimensions its divergence is ", law.degrees)
            + say("{}:", Terms(Factors(law.degrees, Label("h(s)")), Label("2 s h'(s)"))),
        )
        error = MatAdd(vector, MatMul(-1, writer.shown(mean_of(vector, self.space))))
        reason = say(
            "Expand the square, and apply Stein's identity {} to the cross term:",
            Label(
                r"#1 = #2", Expectation(Label(r"(#1)^{\top} #2", error, g)), law.scale * Expectation(divergence.subject)
            ),
        )
        line = Terms(
            baseline, -2 * law.scale * Expectation(divergence.subject), Expectation(Label(r"\lVert #1 \rVert^{2}", g))
        )
        estimate = Terms(baseline, self.shown(self.excess))
        remark = say("So {} is an unbiased estimate of the risk.", estimate)
        return Step(
            subject, Expectation(estimate, *self.space.given), reason, (line,), (definition, divergence), remark
        )

    def _by_branch(self, formula_for: Callable[[Expr], Expr]) -> Expr:
        tidy, domain = self.space.context.tidy, self.space.context.domain
        pieces = [
            (tidy(formula_for(h)), self.space.context.tidy_condition(where)) for h, where in branches(self.h, DISTANCE)
        ]
        pieces = [piece for piece in pieces if domain.decide(piece[1]) is not False]
        return Piecewise(*pieces[:-1], (pieces[-1][0], True))

    def _is_tame(self, formula: Expr, where: Boolean) -> Boolean | None:
        """What keeps a rational branch free of poles, but for one of order one at 0 in three or more dimensions."""
        if not formula.is_rational_function(DISTANCE):
            return None
        context, bottom = self.space.context, cancelled(formula).as_numer_denom()[1]
        order = bottom.as_powers_dict().get(DISTANCE, 0)
        rest = (bottom / DISTANCE**order).as_independent(DISTANCE, as_Add=False)[1].expand()
        coefficients = rest.as_poly(DISTANCE).all_coeffs()
        if order > 1 or context.domain.given(where).is_zero(rest):
            return None
        positive = And(coefficients[-1] > 0, *(coefficient >= 0 for coefficient in coefficients[:-1]))
        return And(positive, self.radial.law.degrees >= 3 if order else True)

    def _is_continuous(self) -> bool:
        if self.h.has(sign, Heaviside):
            return False
        for part in self.h.atoms(Piecewise):
            (first, test), (second, _), *others = part.args
            if others or not test.is_Relational or part.atoms(Piecewise) != {part}:
                return False
            roots = real_roots(gaps(test)[0], DISTANCE, self.space.context.domain)
            if roots is None or any(cancelled((first - second).xreplace({DISTANCE: root})) != 0 for root in roots):
                return False
        return True


def as_shrinkage(estimator: Expr, target: Expr, space: Workspace, like: Radial | None = None) -> Shrinkage | None:
    """With ``like``, a rule that is linear in the data is read as a shrinkage of the same part."""
    form = space.read(estimator)
    if form is None or (form.is_scalar and like is None):
        return None
    radial = like.but(form) if like is not None and as_affine(form, space) else as_radial(form, space)
    if radial is None or not radial.is_projection or (affine := as_affine(radial.form, space)) is None:
        return None
    vector = space.form(radial.vector)
    if form.rows != vector.rows or not space.writer.is_zero(space.form(target) - mean_of(radial.vector, space)):
        return None
    slope = affine.slopes.get(radial.vector, space.alphabet.zero(form.rows, form.rows))
    h = space.writer.untidy_value((form.rows - slope.trace()) / radial.law.degrees)
    if not space.writer.is_zero(vector - radial.form - radial.offset(space) * h):
        return None
    return Shrinkage(estimator, radial, _tidied(h, space), space)


def stein_risk(rule: Shrinkage, subject: Basic) -> Step:
    space = rule.space
    if (conditions := rule.conditions()) is None:
        raise NoClosedForm(
            "Stein's identity needs a shrinkage factor with no jump or pole, and no other method applies. "
            "Use .numeric({...}).",
            subject,
        )
    finite_if, requires = conditions
    if requires is S.false:
        raise NoClosedForm(f"{why_not_stein(rule)} Use .numeric({{...}}).", subject)
    if finite_if is S.false:
        reason = say(
            "Near its centre the rule grows too fast to have a second moment in {} dimensions, so",
            rule.radial.law.degrees,
        )
        return Step(subject, S.Infinity, reason, requires=requires)
    identity = rule.identity(subject)
    try:
        mean = radial_mean(rule.excess, rule.radial.law, space.within(space.context.given(finite_if, requires)))
    except NoClosedForm:
        raise NoClosedForm(
            "Stein's identity writes the risk as the mean in .integral, which has no closed form. Use .numeric({...}), "
            "or ask for unbiased_risk_estimate or dominates.",
            identity.value.replace(Terms, lambda *terms: sum(terms)).doit(),
        ) from None
    baseline = space.writer.scalar_value(rule.baseline)
    value = combined([(S.One, baseline), (S.One, mean.value)], space)
    # The mean's own working is folded into the last line.
    uses, line = (mean.uses, mean.through[0]) if mean.uses and mean.through else ((mean,), mean.subject)
    through = (Terms(space.writer.shown_scalar(rule.baseline), line),)
    step = Step(subject, value, say("Hence"), through, (identity, *uses), otherwise=S.Infinity, trusted=mean.trusted)
    return step.but(finite_if=And(finite_if, mean.finite_if), requires=And(requires, mean.requires))


def unbiased_risk_estimate(estimator: Expr, space: Workspace, subject: Basic) -> Step:
    target = space.context.problem.target
    rule = as_shrinkage(estimator, target, space)
    if rule is None or (conditions := rule.conditions()) is None:
        raise NoClosedForm(
            "Stein's unbiased risk estimate is derived for a rule (1 - g(‖X‖²))X with a continuous g, where X is "
            "normal with the target as its mean."
        )
    if conditions[0] is S.false:
        raise UndefinedError(
            f"In {rule.radial.law.degrees} dimensions the rule has infinite risk, so the risk has no unbiased "
            "estimate. Use a bounded shrinkage factor, such as the positive part."
        )
    if conditions[1] is S.false:
        raise NoClosedForm(why_not_stein(rule))
    identity = rule.identity(subject)
    distance = SquaredNorm(space.writer.value(rule.radial.offset(space)))
    value = space.writer.scalar_value(rule.baseline) + substitute(rule.excess, {DISTANCE: distance})
    reason = say("The unbiased estimate of the risk is therefore")
    return Step(Label(r"\hat{R}"), value, reason, uses=(identity.but(remark=say("")),), requires=And(*conditions))


def why_not_stein(rule: Shrinkage) -> str:
    return (
        "Stein's identity was not shown to hold: the formula of the shrinkage factor has a pole, or grows too fast, "
        f"for a vector of dimension {rule.radial.law.degrees}."
    )


def _tidied(h: Expr, space: Workspace) -> Expr:
    return h if h.has(Piecewise) else space.context.tidy(h)
