"""The probability of a condition on one variable whose law is known."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sympy import (
    Abs,
    Add,
    And,
    Basic,
    Dummy,
    Eq,
    Expr,
    Ge,
    Gt,
    Integral,
    Le,
    Lt,
    Mod,
    Ne,
    Or,
    Piecewise,
    S,
    Sum,
    Symbol,
    asin,
    betainc_regularized,
    binomial,
    ceiling,
    expand_func,
    factorial,
    floor,
    gamma,
    lowergamma,
    pi,
    piecewise_fold,
    rf,
    sqrt,
    uppergamma,
)
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import Stuck
from symrisk.algebra.domain import Domain
from symrisk.algebra.forms import tidy
from symrisk.algebra.segments import holds, in_cases, joined, segments
from symrisk.errors import NoClosedForm
from symrisk.model.atoms import substitute
from symrisk.model.families import Binomial, Family, Hypergeometric, Piece, Poisson
from symrisk.model.families.base import CountFamily
from symrisk.model.sets import between, indicator
from symrisk.probability.context import Context
from symrisk.probability.single import expect_under
from symrisk.probability.single_density import pieces_of, total_over
from symrisk.probability.working import combined
from symrisk.steps import Probability, Ratio, Step, Terms, say

#: This many masses are added one by one, not read off the distribution function.
_FEW = 12


class Mass(NamedTuple):
    value: Expr
    trusted: bool = True


def probability_under(family: Family, event: Boolean, x: Symbol, context: Context, shown: Expr | None = None) -> Step:
    """The probability of ``event`` for x with the law ``family``. The page writes ``shown`` for x."""
    shown = x if shown is None else shown
    subject = Probability(substitute(event, {x: shown}))
    if isinstance(family, CountFamily) and (step := _at_one_point(family, event, x, subject, context)):
        return step
    if isinstance(family, CountFamily) and (step := _of_a_parity(family, event, x, shown, context)):
        return step
    if _counts_from_zero(family) and (step := _few_successes(family, event, x, subject, context)):
        return step
    if not has_closed_cdf(family, x):
        return expect_under(family, indicator(event), x, context, shown).but(subject=subject, brief=False)
    (whole,) = family.pieces(x)
    if family.is_discrete and (step := _two_tails(family, event, x, shown, context)):
        return step
    try:
        cases = in_cases(lambda domain: list(_where(event, whole, x, domain)), context.domain)
    except Stuck:
        total = Integral if whole.kind == "interval" else Sum
        reached = total(indicator(event) * whole.weight, (x, whole.lower, whole.upper))
        raise NoClosedForm(
            f"The condition {subject.args[0]} could not be solved. Use .numeric({{...}}).", reached
        ) from None
    masses = [(case, [_mass(family, piece, x, context.domain.given(case)) for piece in found]) for case, found in cases]
    value = joined([(case, context.given(case).tidy(Add(*terms))) for case, terms in masses], context.domain)
    through: list[Basic] = []
    if len(cases) == 1 and (found := cases[0][1]):
        solved = Probability(Or(*(_written(piece, whole, shown) for piece in found)))
        is_solved = all(x in relation.args for relation in event.atoms(Relational))
        through = [] if is_solved or solved.args[0] == S.true else [solved]
        through += [Terms(*masses[0][1])] if len(found) > 1 else []
    source = "masses" if family.is_discrete and not value.has(betainc_regularized) else "distribution function"
    return Step(subject, value, say(f"From the {source} of the {{}} law,", family), tuple(through))


def _of_a_parity(family: Family, event: Boolean, x: Symbol, shown: Expr, context: Context) -> Step | None:
    """(−1)ˣ is 1 at an even count and −1 at an odd one, so its mean gives the chance of each."""
    if not event.has(Mod(x, 2)):
        return None
    even, odd = (event.xreplace({Mod(x, 2): remainder}) for remainder in (S.Zero, S.One))
    if {even, odd} != {S.true, S.false}:
        return None
    mean, side = expect_under(family, S.NegativeOne**x, x, context, shown), 1 if even else -1
    through = (Ratio(Terms(1, side * mean.subject), 2),)
    value = combined((1 + side * mean.value) / 2, context)
    reason = say("That is the chance of an even count less that of an odd one, so")
    return Step(Probability(substitute(event, {x: shown})), value, reason, through, (mean,))


def _at_one_point(family: Family, event: Boolean, x: Symbol, subject: Basic, context: Context) -> Step | None:
    line = linear_parts(event.lhs - event.rhs, x) if isinstance(event, Eq | Ne) else None
    if line is None or not context.domain.is_nonzero(line[0]) or (point := context.tidy(-line[1] / line[0])).is_number:
        return None
    possible = context.tidy_condition(between(point, *family.ends)) & Eq(floor(point), point)
    mass = Piecewise((context.given(possible).tidy(family.formula(point)), possible), (0, True))
    value = mass if isinstance(event, Eq) else combined(1 - mass, context)
    return Step(subject, value, say("From the masses of the {} law,", family))


def _two_tails(family: Family, event: Boolean, x: Symbol, shown: Expr, context: Context) -> Step | None:
    """|u| > r is two disjoint tails. Cutting the integers at u = 0 as well would only add cases."""
    gaps = [part for part in event.atoms(Abs) if part.has(x)]
    if not isinstance(event, Gt | Ge | Lt | Le) or len(gaps) != 1 or event.free_symbols == {x}:
        return None
    size, (inner,) = Dummy(), gaps[0].args
    line = linear_parts((event.gts - event.lts).xreplace({gaps[0]: size}), size)
    if line is None or any(part.has(x) for part in line) or linear_parts(inner, x) is None:
        return None
    if (signs := context.domain.signs(line[0])) not in ({1}, {-1}):
        return None
    radius, is_outside = context.tidy(-line[1] / line[0]), signs == {1}
    beyond = Gt if isinstance(event, Gt | Lt) == is_outside else Ge
    apart = context.tidy_condition(radius >= 0 if beyond is Gt else radius > 0)
    if apart is S.false:
        return None
    # A root in the radius would hide from the sign proofs that the two ends lie on either side of the centre.
    r = radius if radius.is_rational_function() else context.fresh("r d s", event, family)
    inside = context.given(apart, r >= 0 if beyond is Gt else r > 0)
    sides = beyond(-r, inner), beyond(inner, r)
    tails = [probability_under(family, side, x, inside, shown) for side in sides]
    sign, start = (1, []) if is_outside else (-1, [S.One])
    value = substitute(combined(Add(*start, *(sign * tail.value for tail in tails)), inside), {r: radius})
    subject = Probability(substitute(event, {x: shown}))
    named = [] if r == radius else [Step(None, S.true, say("Write {}.", Eq(r, radius, evaluate=False)))]
    if apart is not S.true:
        value = piecewise_fold(Piecewise((int(is_outside), ~apart), (value, True)))
        return Step(subject, value, say("The two tails are disjoint if {}, so", apart), uses=(*named, *tails))
    through = Terms(*start, *(sign * tail.subject for tail in tails))
    return Step(subject, value, say("The two tails are disjoint, so"), (through,), (*named, *tails))


def _counts_from_zero(family: Family) -> bool:
    """Whether its formula holds at 0, 1, 2, ..., as a binomial coefficient vanishes off a support with unknown ends."""
    is_unknown = isinstance(family, Binomial | Hypergeometric) and not all(end.is_number for end in family.ends)
    return is_unknown or isinstance(family, Poisson)


def _few_successes(family: Family, event: Boolean, x: Symbol, subject: Basic, context: Context) -> Step | None:
    """Mass by mass, so that the ends of the support need no cases."""
    if event.free_symbols != {x}:
        return None
    try:
        *bounded, last = segments(event, x, S.Zero, S.Infinity, context.domain, whole=True)
    except Stuck:
        return None
    if last.lower > _FEW:
        return None
    counts = [k for first, stop, truth in bounded if truth != last.value for k in range(first, stop + 1)]
    masses = [expand_func(family.formula(S(k))) for k in counts]
    terms = [S.One, *(-mass for mass in masses)] if last.value else masses
    reason = say("From the masses of the {} law,", family)
    return Step(subject, context.tidy(Add(*terms)), reason, (Terms(*terms),) if len(terms) > 1 else ())


def has_closed_cdf(family: Family, x: Symbol) -> bool:
    if len(pieces := family.pieces(x)) != 1 or pieces[0].kind == "point":
        return False
    return not family.cdf_formula(x).has(Integral, Sum)


def mass_up_to(family: Family, t: Expr, context: Context) -> Mass:
    """P(X ≤ t) for a ``t`` within the ends of the support, which for a law of counts is an integer."""
    lower, upper = family.ends
    if t == upper or t == (lower - 1 if family.is_discrete else lower):
        return Mass(S.One if t == upper else S.Zero)
    x = context.fresh("u v w", t, family)
    if has_closed_cdf(family, x):
        (whole,) = family.pieces(x)
        return Mass(_mass(family, whole._replace(upper=t), x, context.domain))
    pieces = pieces_of(family, x)
    if len(pieces) == 1:
        step = total_over([pieces[0]._replace(upper=t)], S.One, x, Probability(x <= t), context)
    else:
        step = expect_under(family, indicator(x <= t), x, context)
    if context.tidy_condition(step.conditions) is not S.true:
        raise NoClosedForm(f"The distribution function of {family} has no one closed form.", step.through[0])
    return Mass(step.value, step.trusted)


def at_least(count: Expr, trials: Expr, chance: Expr) -> Expr:
    """The probability of ``count`` or more successes in independent trials, for 1 ≤ ``count`` ≤ ``trials``."""

    def exactly(successes: Expr, ways: Expr) -> Expr:
        return binomial(trials, ways) * chance**successes * (1 - chance) ** (trials - successes)

    spare = trials - count
    if chance in (0, 1):
        return chance
    if spare.is_Integer and spare < _FEW and not (count.is_Integer and count <= spare):
        return Add(*(exactly(trials - failures, failures) for failures in range(spare + 1)))
    if count.is_Integer and count <= _FEW:
        return 1 - Add(*(exactly(successes, successes) for successes in range(count)))
    return betainc_regularized(count, spare + 1, 0, chance)


def _where(event: Boolean, whole: Piece, x: Symbol, domain: Domain) -> Iterator[Piece]:
    for lower, upper, truth in segments(event, x, whole.lower, whole.upper, domain, whole=whole.kind == "integers"):
        if holds(truth, domain):
            lower, upper = (end if end in (whole.lower, whole.upper) else tidy(end, domain) for end in (lower, upper))
            yield whole._replace(lower=lower, upper=upper)


def _mass(family: Family, piece: Piece, x: Symbol, domain: Domain) -> Expr:
    (first, last), (kind, lower, upper, weight) = family.ends, piece
    below, above = (S.Zero if lower == first else None), (S.Zero if upper == last else None)
    if kind == "integers":
        if (few := _few_masses(piece, x)) is not None:
            return few
        if isinstance(upper, floor) and lower == ceiling(point := upper.args[0]):
            return Piecewise((substitute(weight, {x: point}), Eq(upper, point)), (0, True))
        lower -= 1
        below = _few_masses(piece._replace(lower=first, upper=lower), x) if below is None else below
        above = _few_masses(piece._replace(lower=upper + 1, upper=last), x) if above is None else above
    if above is not None:
        return (_upper_tail(_cdf(family, lower, domain)) if below is None else 1 - below) - above
    return _cdf(family, upper, domain) - (_cdf(family, lower, domain) if below is None else below)


def _cdf(family: Family, t: Expr, domain: Domain) -> Expr:
    formula = domain.refine(family.cdf_formula(t))
    return formula.replace(betainc_regularized, lambda a, b, _, u: _incomplete_beta(a, b, u))


def _upper_tail(cdf: Expr) -> Expr:
    """1 − ``cdf``, by the complementary function if it has one."""
    if isinstance(cdf, betainc_regularized):
        a, b, _, u = cdf.args
        return betainc_regularized(b, a, 0, 1 - u)
    for part in cdf.atoms(lowergamma):
        if cdf == part / gamma(part.args[0]):
            return uppergamma(*part.args) / gamma(part.args[0])
    return 1 - cdf


def _incomplete_beta(a: Expr, b: Expr, u: Expr) -> Expr:
    """A finite sum if either shape is a small integer."""
    if b.is_Integer and b <= _FEW and not (a.is_Integer and a < b):
        return u**a * Add(*(rf(a, j) / factorial(j) * (1 - u) ** j for j in range(b)))
    if a.is_Integer and a <= _FEW:
        return 1 - _incomplete_beta(b, a, 1 - u)
    return 2 * asin(sqrt(u)) / pi if a == b == S.Half else betainc_regularized(a, b, 0, u)


def _few_masses(piece: Piece, x: Symbol) -> Expr | None:
    count = piece.upper - piece.lower + 1
    if not (count.is_Integer and count <= _FEW):
        return None
    return Add(*(substitute(piece.weight, {x: piece.lower + offset}) for offset in range(count)))


def _written(piece: Piece, whole: Piece, shown: Expr) -> Boolean:
    if piece.lower == piece.upper:
        return Eq(shown, piece.lower)
    above, below = (Ge, Le) if piece.kind == "integers" else (Gt, Lt)
    return And(
        piece.lower == whole.lower or above(shown, piece.lower), piece.upper == whole.upper or below(shown, piece.upper)
    )
