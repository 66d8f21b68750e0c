"""The most powerful test of one simple hypothesis against another."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from sympy import Add, Basic, Eq, Expr, Heaviside, Indexed, Piecewise, Pow, S, Sum, Symbol, log, sign
from sympy.logic.boolalg import Boolean

from symrisk.algebra.gammas import align_gammas, as_gammas
from symrisk.algebra.monotony import is_smooth, proved_signs
from symrisk.algebra.powers import split_logs
from symrisk.algebra.solving import branches
from symrisk.errors import ModelError, NoClosedForm
from symrisk.model.atoms import remodel, substitute
from symrisk.model.data import Sample, index_for
from symrisk.model.families import Family
from symrisk.model.families.base import CountFamily
from symrisk.model.sealing import sealed
from symrisk.model.sets import between
from symrisk.probability.chances import probability_under
from symrisk.probability.context import Context
from symrisk.probability.laws import law_of
from symrisk.probability.quantiles import quantile
from symrisk.steps import Factors, Label, Step, Terms, say

Hypothesis = Mapping[Basic, Basic]


class Ordering(NamedTuple):
    """The likelihood ratio does not fall as ``direction`` times ``statistic`` grows."""

    statistic: Expr
    direction: int
    step: Step
    #: An event that is impossible under the null hypothesis, and outside which the order holds.
    outright: Boolean = S.false


def neyman_pearson(context: Context) -> Step:
    options, sources = context.problem.options, context.problem.sources
    null, level = options["null"], options["alpha"]
    if len(sources) != 1:
        raise NoClosedForm("The most powerful test is derived for one sample or observation. Reduce the data to one.")
    statistic, direction, ratio, outright = _ordering(sources[0], null, options["alternative"], context)
    law = law_of(remodel(statistic, null), context)
    family, c = law.value, context.fresh("c k t", statistic)
    lemma = Step(
        None,
        S.true,
        say(
            "By the Neyman–Pearson lemma, a most powerful test rejects when {}, with {} chosen to make its size {}. "
            "From here on, take the null hypothesis to be true.",
            (statistic > c if direction > 0 else statistic < c) | outright,
            c,
            level,
        ),
        uses=(ratio,),
    )
    threshold = quantile(family, 1 - level if direction > 0 else level, context)
    rejects = (statistic > threshold if direction > 0 else statistic < threshold) | outright
    found = Step(
        c,
        threshold,
        say("So {} is its quantile of level {}:", c, 1 - level if direction > 0 else level),
        uses=(lemma, law),
    )
    extras = {"statistic": statistic, "threshold": threshold}
    if family.is_continuous:
        return Step(None, rejects, say("The test rejects exactly when"), uses=(found,), extras=extras)
    if not family.is_discrete:
        raise NoClosedForm(f"The null law of {statistic} has both atoms and a density, and no threshold was found.")
    chance = _randomisation(family, threshold, direction, level, found, context)
    test = Piecewise((1, sealed(rejects)), (chance.value, Eq(sealed(statistic), threshold)), (0, True))
    if statistic.is_Piecewise and (outcomes := sources[0].family.xreplace(null).support).is_FiniteSet:
        *cases, (last, _) = ((substitute(test, {sources[0]: at}), Eq(sources[0], at)) for at in outcomes.args)
        test = Piecewise(*cases, (last, True))
    return Step(None, test, say("The test rejects with probability"), uses=(chance,), extras=extras)


def _ordering(source: Any, null: Hypothesis, alternative: Hypothesis, context: Context) -> Ordering:
    index, x = index_for(*context.problem.symbols), context.fresh("x y u")
    is_sample = isinstance(source, Sample)
    family = source.family_of(index) if is_sample else source.family
    first, second = family.xreplace(null), family.xreplace(alternative)
    is_table = all(piece.kind == "point" for law in (first, second) for piece in law.pieces(x))
    if is_table and not isinstance(family, CountFamily):
        return _by_table(source, first, second, x, context)
    if any(len({piece[1:3] for piece in law.pieces(x)}) > 1 for law in (first, second)):
        raise NoClosedForm(
            "The law is in several pieces with different ranges, and no test was derived for such a law."
        )
    inside = context.given(
        *(between(x, law.ends[0], law.ends[1], law.is_continuous, law.is_continuous) for law in (first, second))
    )
    log_ratio = split_logs(log(align_gammas(as_gammas(second.formula(x) / first.formula(x)))), inside.domain)
    if log_ratio.has(S.ComplexInfinity, S.NaN) or any(part.base == 0 for part in log_ratio.atoms(Pow)):
        raise NoClosedForm(
            "Some values are impossible under one hypothesis, so the likelihood ratio is 0 or infinite there. "
            "Decide outright on those, and test on the rest."
        )
    constant, slope, shape = _separated(log_ratio, x, inside)
    draw = Indexed(source, index) if is_sample else source
    subject = Label(r"\log \frac{f_1(#1)}{f_0(#1)}", draw)
    if first.ends != second.ends:
        if slope != 0 or not source.is_iid:
            raise NoClosedForm("Both the support and the shape change between the hypotheses, and no test was derived.")
        return _by_extreme(source, first, second, context)
    if slope == 0:
        raise ModelError("The two hypotheses give the data the same law. Give the alternative another value.")
    if not is_sample and shape != x and (step := _by_slope(log_ratio, draw, subject, x, inside)):
        return step
    if inside.domain.is_negative(shape):  # −log X has a named law, and log X has none
        slope, shape = -slope, -shape
    term = substitute(shape, {x: draw})
    if slope.has(index):
        term, slope = slope * term, S.One
    statistic = Sum(term, (index, 1, source.size)) if is_sample else term
    direction = _sign(slope, context)
    remark = say(f"so the likelihood ratio {'increases' if direction > 0 else 'decreases'} with {{}}.", statistic)
    reason = say("With $f_0$ and $f_1$ the densities of one draw under the two hypotheses,")
    return Ordering(statistic, direction, Step(subject, Terms(Factors(slope, term), constant), reason, remark=remark))


def _by_slope(log_ratio: Expr, draw: Expr, subject: Label, x: Symbol, inside: Context) -> Ordering | None:
    """One draw is its own statistic if the ratio is monotone in it."""
    domain = inside.domain.interior
    # A kink of an absolute value does no harm, since the ratio is continuous there.
    cases = [(form, domain.given(where)) for form, where in branches(log_ratio, x)]
    if log_ratio.has(Piecewise, sign, Heaviside) or not all(is_smooth(form, x, inside.domain) for form, _ in cases):
        return None
    signs = {
        one for form, there in cases if not there.is_empty for one in proved_signs(inside.tidy(form.diff(x)), there)
    }
    if signs - {0} not in ({1}, {-1}):
        return None
    (direction,) = signs - {0}
    reason = say("With $f_0$ and $f_1$ the densities under the two hypotheses,")
    slope, trend = ("positive", "increases") if direction > 0 else ("negative", "decreases")
    slope, trend = (f"{slope} or zero", f"{trend} or stays level") if 0 in signs else (slope, trend)
    where = " between its kinks" if len(cases) > 1 else ""
    remark = say(f"which has a {slope} derivative{where}, so the likelihood ratio {trend} with {{}}.", draw)
    return Ordering(draw, direction, Step(subject, substitute(log_ratio, {x: draw}), reason, remark=remark))


def _by_table(source: Any, first: Family, second: Family, x: Symbol, context: Context) -> Ordering:
    """For one draw from a table of probabilities the statistic is the likelihood ratio itself."""
    if isinstance(source, Sample):
        raise NoClosedForm("From a table of probabilities the most powerful test is derived for one Observation only.")
    null, alternative = ({one.lower: one.weight for one in law.pieces(x)} for law in (first, second))
    if not set(alternative) <= set(null) or not all(map(context.domain.is_positive, null.values())):
        raise NoClosedForm("Some value is impossible under the null hypothesis. Reject there, and test on the rest.")
    ratios = ((context.tidy(alternative.get(at, S.Zero) / mass), Eq(source, at)) for at, mass in null.items())
    *cases, (last, _) = ratios
    ratio = Piecewise(*cases, (last, True))
    reason = say("With $f_0$ and $f_1$ the probabilities under the two hypotheses, the likelihood ratio is")
    return Ordering(ratio, 1, Step(Label(r"\frac{f_1(#1)}{f_0(#1)}", source), ratio, reason))


def _separated(log_ratio: Expr, x: Symbol, context: Context) -> tuple[Expr, Expr, Expr]:
    """``(a, b, g)`` with ``log_ratio`` = a + b·g(x)."""
    for form in (
        log_ratio.expand(multinomial=False, log=False, power_exp=False, power_base=False, deep=False),
        log_ratio.expand(log=False),
    ):
        constant, slopes = S.Zero, dict[Expr, Expr]()
        for term in Add.make_args(form):
            coefficient, varying = term.as_independent(x, as_Add=False)
            if varying == 1:
                constant += term
            else:
                slopes[varying] = slopes.get(varying, S.Zero) + coefficient
        slopes = {varying: tidy for varying, slope in slopes.items() if (tidy := context.tidy(slope)) != 0}
        if not slopes:
            return context.tidy(constant), S.Zero, x
        if len(slopes) == 1 and not (shape := next(iter(slopes))).is_Add:
            return context.tidy(constant), slopes[shape], shape
    return context.tidy(constant), S.One, Add(*(slope * varying for varying, slope in slopes.items()))


def _by_extreme(source: Any, first: Family, second: Family, context: Context) -> Ordering:
    lower_shift, upper_shift = (
        S.Zero if old == new else new - old for old, new in zip(first.ends, second.ends, strict=True)
    )
    if lower_shift != 0 and upper_shift != 0 and _sign(lower_shift, context) != _sign(upper_shift, context):
        raise NoClosedForm("One support lies inside the other, so no single statistic orders the likelihood ratio.")
    if lower_shift != 0 and upper_shift != 0 and isinstance(source, Sample):
        return _by_both_extremes(source, first, _sign(upper_shift, context))
    statistic = source if not isinstance(source, Sample) else source.max() if upper_shift != 0 else source.min()
    direction = _sign(upper_shift or lower_shift, context)
    reason = say(
        "Where both likelihoods are positive their ratio is constant, and elsewhere it is 0 or infinite according to "
        f"{{}}. So the ratio never {'falls' if direction > 0 else 'rises'} as {{}} grows.",
        statistic,
        statistic,
    )
    return Ordering(statistic, direction, Step(None, S.true, reason))


def _by_both_extremes(sample: Sample, null: Family, direction: int) -> Ordering:
    """Both ends of the support move the same way."""
    statistic = sample.min() if direction > 0 else sample.max()
    outright = sample.max() > null.ends[1] if direction > 0 else sample.min() < null.ends[0]
    reason = say(
        "The likelihood ratio is infinite if {}. Otherwise it is 0 or one positive constant according to {}, and never "
        f"{'falls' if direction > 0 else 'rises'} as that grows.",
        outright,
        statistic,
    )
    return Ordering(statistic, direction, Step(None, S.true, reason), outright)


def _sign(slope: Expr, context: Context) -> int:
    signs = context.domain.interior.signs(slope)
    if signs not in ({1}, {-1}):
        signs = proved_signs(slope, context.domain.interior)
    if signs not in ({1}, {-1}):
        raise ModelError(
            f"The test depends on the sign of {slope}. Say which hypothesis has the larger value with assume=."
        )
    return next(iter(signs))


def _randomisation(family: Family, threshold: Expr, direction: int, level: Expr, found: Step, context: Context) -> Step:
    """The chance of rejecting at the threshold itself that brings the size up to the level."""
    x = context.fresh("x", family, threshold)
    atom = family.formula(threshold)
    if threshold.is_number:
        below = probability_under(family, x <= threshold, x, context).value
    else:
        below, last = family.cdf_formula(threshold), family.ends[1]
        # The formula of a distribution function need not hold at the greatest value.
        below = below if last.is_infinite else Piecewise((1, threshold >= last), (below, True))
    tail = 1 - below if direction > 0 else below - atom
    reason = say(
        "The statistic is discrete, so at {} the test rejects with the probability that makes up the size:",
        found.subject,
    )
    value = context.tidy((level - tail) / atom) if threshold.is_number else (level - tail) / atom
    return Step(context.fresh("gamma rho"), value, reason, uses=(found,))
