"""The posterior mode."""

from __future__ import annotations

from itertools import combinations

from sympy import (
    Add,
    And,
    Expr,
    Max,
    Min,
    Mul,
    Ne,
    Or,
    Piecewise,
    S,
    Set,
    Symbol,
    expand_mul,
    floor,
    log,
    piecewise_fold,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.extrema import supremum
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.monotony import is_smooth, proved_signs
from symrisk.algebra.solving import zeros
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.bayes.choices import best_of
from symrisk.inference.bayes.law import Law
from symrisk.inference.bayes.notation import density_of
from symrisk.inference.bayes.updating import Posterior
from symrisk.model.families import Piece
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.kernel_form import kernel_of, term_ratio
from symrisk.steps import Label, Ratio, Step, say


def mode(posterior: Posterior, subject: Label) -> Step:
    """The most probable value of the target, or the one at which its density is greatest."""
    law = posterior.law(posterior.target)
    working = law.kernel_step if law.placed is None else law.step
    atoms = law.table or [(piece.lower, piece.weight) for piece in law.pieces if piece.kind == "point"]
    if law.table or (atoms and all(piece.kind != "integers" for piece in law.pieces)):
        reason = say("The mode is the value with the largest of these masses:")
        masses, apart = _merged(atoms, law.context)
        best = best_of(masses, law.context, posterior, Step(subject, None, reason, uses=(working,)))
        best = best.but(requires=best.requires & apart)
        return best if law.table else _unless_ruled_out(best, [weight for _, weight in atoms], law)
    if len(law.pieces) == 1:
        for rule in (_by_term_ratio,) if law.pieces[0].kind == "integers" else (_by_slope, _by_search):
            if step := rule(law, subject, working):
                return step
    raise NoClosedForm("No closed form was found for the posterior mode. Use .numeric({...}).", law.pieces[0].weight)


def _merged(atoms: list[tuple[Expr, Expr]], context: Context) -> tuple[dict[Expr, Expr], Boolean]:
    """The mass at each value, and the condition that no two of those values coincide and so outweigh a third."""
    masses: dict[Expr, Expr] = {}
    for value, weight in atoms:
        same = (one for one in masses if not (one - value).is_Number and context.domain.is_zero(one - value))
        place = next(same, value)
        masses[place] = masses.get(place, S.Zero) + weight
    pairs = combinations(masses, 2) if len(masses) > 2 else ()
    return masses, context.tidy_condition(And(*(Ne(*pair) for pair in pairs if not (pair[0] - pair[1]).is_Number)))


def _unless_ruled_out(among_atoms: Step, weights: list[Expr], law: Law) -> Step:
    """An atom outweighs any density, but the data may leave it no mass."""
    possible = Or(*(_is_positive(piecewise_fold(weight)) for weight in weights))
    return among_atoms.but(requires=among_atoms.requires & law.context.tidy_condition(possible))


def _is_positive(mass: Expr) -> Boolean:
    possible = S.false
    for value, case in reversed(mass.args if isinstance(mass, Piecewise) else [(mass, S.true)]):
        possible = (case & (value > 0)) | (~case & possible)
    return possible


def _log_kernel(law: Law) -> Expr:
    kernel = kernel_of(law.pieces[0], law.variable, law.context)
    logs = (power * log(base) for base, power in kernel.powers.items())
    return Add(*logs, *(coefficient * term for term, coefficient in kernel.exponent.items()))


def _deciding_factor(expr: Expr, x: Symbol, inside: Context) -> Expr:
    """What is left of ``expr`` once the factors of known sign are divided out. It has the same sign."""
    constant, factors = factors_of(expr)
    kept = [inside.domain.refine(constant / abs(constant)) if constant else S.Zero]
    for factor, power in factors.items():
        signs = inside.domain.signs(factor) - ({0} if power < 0 else set())
        kept.append(S(next(iter(signs))) ** (power % 2 or 2) if len(signs) == 1 else factor ** (2 - power % 2))
    return Mul(*kept)


def _clipped(value: Expr, piece: Piece, context: Context) -> Expr:
    return context.domain.refine(Max(piece.lower, Min(value, piece.upper)))


def _by_slope(law: Law, subject: Label, working: Step) -> Step | None:
    """The log density rises and then falls, so it is greatest at the turn or at the nearest end."""
    (piece,), x, context, logarithm = law.pieces, law.variable, law.context, _log_kernel(law)
    if not is_smooth(logarithm, x, law.inside.domain):
        return None
    slope = logarithm.diff(x)
    derivative = Step(
        Label(r"\frac{\partial}{\partial #1} \log #2", x, density_of([x], law.given)),
        slope,
        say("On the support the logarithm of the density has the derivative"),
        uses=(working,),
    )
    deciding = _deciding_factor(slope, x, law.inside)
    if slope == 0:
        reason = say("The density is constant, so every point of the support is a mode. One of them is")
        return Step(subject, context.tidy((piece.lower + piece.upper) / 2), reason, uses=(working,))
    if (signs := law.inside.domain.signs(deciding)) <= {0, 1} or signs <= {-1, 0}:
        end, words = (
            (piece.upper, "negative, so the density is greatest at the upper")
            if 1 in signs
            else (piece.lower, "positive, so the density is greatest at the lower")
        )
        if end.is_infinite:
            return None
        return Step(
            subject, end, say(f"It is never {words} end:"), uses=(derivative,), extras={"unique": 0 not in signs}
        )
    if x not in deciding.free_symbols and piece.lower.is_finite is not False and piece.upper.is_finite is not False:
        value = Piecewise((piece.upper, context.tidy_condition(deciding > 0)), (piece.lower, True))
        return Step(
            subject, value, say("Its sign is the same throughout, so the mode is at one end:"), uses=(derivative,)
        )
    turn = _turning_point(deciding, slope, law)
    if turn is None:
        return None
    root, requires = turn
    value = _clipped(root, piece, context.given(requires))
    reason = say("It is positive below its zero and negative above it, so the mode is")
    if value != root:
        reason = say(
            "It is positive below {} and negative above, so the mode is the nearest point of the support:", root
        )
    return Step(subject, value, reason, uses=(derivative,), requires=requires, extras={"unique": True})


def _turning_point(deciding: Expr, slope: Expr, law: Law) -> tuple[Expr, Boolean] | None:
    """The point below which the slope is positive and above which it is negative, and what that needs."""
    x, context = law.variable, law.context
    if line := linear_parts(deciding, x):
        falls = context.tidy_condition(line[0] < 0)
        return None if falls is S.false else (context.tidy(-line[1] / line[0]), falls)
    if not any(proved_signs(falling.diff(x), law.inside.domain) == {-1} for falling in (deciding, slope)):
        return _sole_turn(deciding, law)
    found = zeros(deciding, x, law.inside.domain) or []
    if len(found) != 1 or not context.domain.proves(found[0].exists):
        return None
    (piece,), root = law.pieces, context.tidy(found[0].value)
    return (
        (root, S.true) if context.domain.proves(between(root, piece.lower, piece.upper)) else _sole_turn(deciding, law)
    )


def _sole_turn(deciding: Expr, law: Law) -> tuple[Expr, Boolean] | None:
    """A quadratic that opens downward, and is not negative at the lower end, turns at its larger root."""
    x, domain, lower = law.variable, law.context.domain, law.pieces[0].lower
    quadratic = deciding.as_poly(x)
    if quadratic is None or quadratic.degree() != 2 or lower.is_infinite:
        return None
    a, b, c = quadratic.all_coeffs()
    starts_up = law.context.tidy_condition(deciding.xreplace({x: lower}) >= 0)
    if not domain.is_negative(a) or starts_up is S.false:
        return None
    return law.context.tidy((b + law.context.tidy(b**2 - 4 * a * c) ** S.Half) / (-2 * a)), starts_up


def _by_search(law: Law, subject: Label, working: Step) -> Step | None:
    (piece,), x = law.pieces, law.variable
    function = piece.weight if piece.weight.has(Piecewise) else _log_kernel(law)
    found = supremum(function, [x], law.inside.domain)
    if found is None or (place := found.at[x]).has(Set):
        return None
    if place.is_infinite:
        raise UndefinedError("The posterior density has no greatest value, so there is no mode. Use a proper prior.")
    reason = say("Comparing the ends, the kinks and the stationary points of this density, it is greatest at")
    return Step(subject, law.context.tidy(place), reason, uses=(working,))


def _by_term_ratio(law: Law, subject: Label, working: Step) -> Step | None:
    """The masses rise for as long as the ratio of each to the one before is at least 1."""
    (piece,), k, context = law.pieces, law.variable, law.context
    if (ratio := term_ratio(piece, k)) is None:
        x = context.fresh("x", k, piece.weight)
        smooth, inside = piece.weight.xreplace({k: x}), context.given(between(x, piece.lower, piece.upper))
        domain = inside.domain.interior.given(x > 0 if context.domain.is_positive(piece.lower) else S.true)
        if not is_smooth(smooth, x, domain) or not domain.is_negative(expand_mul(smooth.diff(x) / smooth)):
            return None
        return Step(subject, piece.lower, say("The masses fall as {} grows, so the mode is", k), uses=(working,))
    top, bottom = (Mul(*(k - piece.lower + root for root in side)) for side in (ratio.tops, ratio.bottoms))
    quotient = context.tidy(ratio.factor * top / bottom)
    shown = Ratio(*(density_of([value], law.given) for value in (k + 1, k)))
    compared = Step(shown, quotient, say("Neighbouring masses are in the ratio"), uses=(working,))
    inside = context.given(between(k, piece.lower, piece.upper - 1))
    deciding = _deciding_factor(quotient - 1, k, inside)
    if inside.domain.is_nonpositive(deciding):
        return Step(subject, piece.lower, say("This is at most 1, so the first value is a mode:"), uses=(compared,))
    if inside.domain.is_nonnegative(deciding) and piece.upper.is_finite is not False:
        return Step(subject, piece.upper, say("This is at least 1, so the last value is a mode:"), uses=(compared,))
    if (line := linear_parts(deciding, k)) is None or (falls := context.tidy_condition(line[0] < 0)) is S.false:
        return None
    peak = context.tidy(1 - line[1] / line[0] - piece.lower)
    whole = Add(*(term for term in Add.make_args(peak + piece.lower) if term.is_integer))
    last = context.tidy(peak + piece.lower - whole)
    known = context.given(falls).domain
    value = whole + floor(last)
    value = value if known.is_nonnegative(peak) else Max(piece.lower, value)
    value = value if known.proves(peak + piece.lower < piece.upper + 1) else Min(piece.upper, value)
    return Step(
        subject,
        value,
        say("This is at least 1 exactly when {}, so the mode is", Label(r"#1 + 1 \le #2", k, whole + last)),
        uses=(compared,),
        remark=say("It is not unique when {} is an integer: the value before it is then as probable.", last),
        requires=falls,
    )
