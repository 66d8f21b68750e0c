"""The mean of a function of one variable from its density or mass function, one smooth part at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from sympy import Add, And, Basic, Expr, Integral, Pow, S, Sum, Symbol, default_sort_key, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import Stuck, cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.integrals import integrate, summate
from symrisk.algebra.integrals.special import aligned
from symrisk.algebra.limits import limit
from symrisk.algebra.outcome import Outcome
from symrisk.algebra.segments import Segment, has_kinks, in_cases, joined, segments
from symrisk.errors import UndefinedError
from symrisk.model.atoms import substitute
from symrisk.model.families import Bernoulli, Family, Normal, Piece
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.facts.closure import gamma_law, gamma_parameters
from symrisk.probability.working import combined, over_cases
from symrisk.steps import Step, Terms, Text, say

#: A law on at most this many integers is summed term by term.
_MOST_TERMS = 60
_UNDEFINED = (S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity)


class _Part(NamedTuple):
    """One integral, sum or term, as it is written and as it comes out."""

    written: Expr
    outcome: Outcome


def support_facts(family: Family, x: Expr) -> tuple[Boolean, ...]:
    """What holds of a draw ``x`` almost surely."""
    return And.make_args(between(x, *family.ends, family.is_continuous, family.is_continuous))


def pieces_of(family: Family, x: Symbol) -> list[Piece]:
    """The family's pieces, with a short run of integers listed point by point."""
    return [point for piece in family.pieces(x) for point in _listed(piece, x, family)]


def from_density(family: Family, g: Expr, x: Symbol, subject: Basic, context: Context) -> Step:
    z = context.fresh("z w u", g, x, family)
    standard, value = _standardised(family, z) if has_kinks(g, x) else (family, z)
    if value == z:
        return total_over(pieces_of(family, x), g, x, subject, context)
    reason = say("Writing the variable as {} and integrating against the {} density", value, standard)
    g = _with_tidy_lines(substitute(g, {x: value}), z)
    return total_over(pieces_of(standard, z), g, z, subject, context, reason)


def _standardised(family: Family, z: Symbol) -> tuple[Family, Expr]:
    """The law in which tail areas are tabulated, and the variable in terms of a ``z`` with that law."""
    if isinstance(family, Normal):
        return Normal(0, 1), family.mu + family.sd * z
    if (parameters := gamma_parameters(family)) and parameters[0] != 1:
        return gamma_law(parameters[0], S.One), parameters[1] * z
    return family, z


def total_over(
    pieces: list[Piece], g: Expr, x: Symbol, subject: Basic, context: Context, reason: Text | None = None
) -> Step:
    """The integral or sum of ``g`` against the weights of ``pieces``."""
    is_sum = all(piece.kind != "interval" for piece in pieces)
    reason = reason or say("Summing over the values" if is_sum else "Integrating against the density")
    try:
        cases = in_cases(lambda domain: list(_smooth(pieces, g, x, domain)), context.domain)
    except Stuck:
        cases = [(S.true, [(piece, g) for piece in pieces])]
    results = [(case, _total(parts, x, subject, context.given(case))) for case, parts in cases]
    if len(results) == 1:
        written, outcome = results[0][1]
        return _step(subject, outcome, reason, (written,) if written != outcome.value else ())
    whole = over_cases([(case, part.outcome) for case, part in results], context)
    written = joined([(case, part.written) for case, part in results], context.domain)
    return _step(subject, whole, reason + say(" in each case"), (written,))


def _step(subject: Basic, outcome: Outcome, reason: Text, through: tuple[Expr, ...]) -> Step:
    return Step(
        subject,
        outcome.value,
        reason + say(f" and using {outcome.method}," if outcome.method else ","),
        through,
        requires=outcome.requires,
        finite_if=outcome.finite_if,
        otherwise=outcome.otherwise,
        trusted=outcome.trusted,
    )


def _listed(piece: Piece, x: Symbol, family: Family) -> list[Piece]:
    if isinstance(family, Bernoulli):
        return [Piece("point", S.Zero, S.Zero, 1 - family.p), Piece("point", S.One, S.One, family.p)]
    count = piece.upper - piece.lower + 1
    if piece.kind != "integers" or not (count.is_Integer and count <= _MOST_TERMS):
        return [piece]
    points = (piece.lower + offset for offset in range(count))
    return [Piece("point", point, point, substitute(piece.weight, {x: point})) for point in points]


def _with_tidy_lines(expr: Basic, z: Symbol) -> Basic:
    """Collect each sum that is a line in ``z``, so that (μ + σz) − μ reads σz."""
    if not expr.args or not expr.has_free(z):
        return expr
    if expr.is_Add and (line := linear_parts(expr, z)):
        return cancelled(line[0]) * z + cancelled(line[1])
    return expr.func(*(_with_tidy_lines(arg, z) for arg in expr.args))


def _smooth(pieces: list[Piece], g: Expr, x: Symbol, domain: Domain) -> Iterator[tuple[Piece, Expr]]:
    for piece in pieces:
        if piece.kind == "point":
            yield piece, g
            continue
        whole = piece.kind == "integers"
        for lower, upper, formula in segments(g, x, piece.lower, piece.upper, domain, whole=whole):
            zeros = (part for part in formula.atoms(Pow) if part.base == 0 and domain.is_positive(part.exp))
            formula = substitute(formula, dict.fromkeys(zeros, S.Zero))
            weights = segments(piece.weight, x, lower, upper, domain, whole=whole) if formula != 0 else ()
            yield from ((Piece(piece.kind, *part), formula) for part in weights if part.value != 0)


def _total(parts: list[tuple[Piece, Expr]], x: Symbol, subject: Basic, context: Context) -> _Part:
    found = [_over_piece(piece, g, x, subject, context) for piece, g in parts]
    outcomes = [part.outcome for part in found]
    written = [part.written for part in found if part.written != 0]
    infinite = {outcome.value for outcome in outcomes if outcome.value.is_infinite}
    diverging = infinite | {outcome.otherwise for outcome in outcomes if outcome.finite_if is not S.true}
    if len(infinite) > 1:
        raise UndefinedError(f"E[{subject.args[0]}] does not exist: it diverges in both directions.")
    finite_if = context.tidy_condition(And(*(outcome.finite_if for outcome in outcomes)))
    requires = And(*(outcome.requires for outcome in outcomes))
    if infinite:
        (value,) = infinite
        requires = And(requires, *(outcome.finite_if for outcome in outcomes if outcome.otherwise != value))
        finite_if = S.true
    else:
        value = combined(aligned(Add(*(outcome.value for outcome in outcomes))), context.given(finite_if))
    methods = {outcome.method for outcome in outcomes}
    outcome = Outcome(
        value,
        finite_if,
        diverging.pop() if len(diverging) == 1 else None,
        requires,
        all(outcome.trusted for outcome in outcomes),
        methods.pop() if len(methods) == 1 else "",
    )
    return _Part(Terms(*written) if len(written) > 1 else Add(*written), outcome)


def _over_piece(piece: Piece, g: Expr, x: Symbol, subject: Basic, context: Context) -> _Part:
    kind, lower, upper, weight = piece
    if kind == "point" or (kind == "integers" and lower == upper):
        return _at_point(lower, substitute(weight, {x: lower}), g, x, subject, context)
    requires = _real_throughout(g, x, Segment(lower, upper, g), subject, context)
    domain, term = context.domain.given(requires), g * weight
    if kind == "interval":
        written, outcome = Integral(term, (x, lower, upper)), integrate(term, x, lower, upper, domain)
        return _Part(written, replace(outcome, requires=outcome.requires & requires))
    written = Sum(term, (x, lower, upper))
    for end in (lower, upper):
        if not end.is_infinite and substitute(g, {x: end}).has(*_UNDEFINED):
            side = "+" if end == lower else "-"
            at_end = _at_point(end, substitute(weight, {x: end}), g, x, subject, context, side).outcome
            if at_end.value.is_infinite:
                return _Part(written, at_end)
    k = Symbol(x.name, integer=True)
    outcome = summate(substitute(term, {x: k}), k, lower, upper, domain)
    return _Part(written, replace(outcome, requires=outcome.requires & requires))


def _at_point(point: Expr, mass: Expr, g: Expr, x: Symbol, subject: Basic, context: Context, side: str = "") -> _Part:
    value = substitute(g, {x: point})
    if mass == 0 or not value.has(*_UNDEFINED):
        term = S.Zero if mass == 0 else context.domain.refine(value) * mass
        if term.is_extended_real is False:
            raise _not_defined(subject)
        return _Part(term, Outcome(term))
    inside = context.domain.interior
    # At a pole the statistic is infinite, with the sign that it has on the side where it is real, or else on the right.
    nearby = [limit(g, x, point, inside, one) for one in ([side] if side else "+-")]
    value = next((one for one in nearby if one is not None and not one.has(S.ImaginaryUnit)), None)
    if value is None or not (value.is_infinite or g.has(log)):
        raise _not_defined(subject)
    if not value.is_infinite:
        return _Part(value * mass, Outcome(value * mass))  # 0·log 0 is 0
    edges = [fact for fact in inside.facts if fact not in context.domain.facts]
    return _Part(value, Outcome(value, requires=And(*edges) if inside.is_positive(mass) else mass > 0))


def _real_throughout(g: Expr, x: Symbol, span: Segment, subject: Basic, context: Context) -> Boolean:
    """What the parameters must satisfy for the roots and logarithms in ``g`` to be real."""
    bases = {part.args[0] for part in g.atoms(log)}
    bases |= {part.base for part in g.atoms(Pow) if not part.exp.is_integer}
    needed = []
    for base in sorted((base for base in bases if base.has_free(x)), key=default_sort_key):
        inside = context.domain.interior.given(between(x, span.lower, span.upper, True, True))
        constant, varying = base.as_independent(x, as_Add=False)
        if inside.is_nonnegative(base):
            continue
        if inside.is_nonnegative(varying) and not constant.is_number:
            needed.append(constant > 0)
        elif inside.is_negative(base) or _is_negative_far_out(base, x, span, inside):
            raise _not_defined(subject)
    return context.tidy_condition(And(*needed))


def _is_negative_far_out(base: Expr, x: Symbol, span: Segment, domain: Domain) -> bool:
    slope = (linear_parts(base, x) or (S.Zero,))[0]
    return (span.lower.is_infinite and domain.is_positive(slope)) or (
        span.upper.is_infinite and domain.is_negative(slope)
    )


def _not_defined(subject: Basic) -> UndefinedError:
    return UndefinedError(
        f"{subject.args[0]} is not a real number for some data that have positive probability, so it has no mean. "
        "Say with Piecewise what it is for those data."
    )
