"""A posterior law as the family that the user gets: by its name if it has one, and otherwise written out."""

from __future__ import annotations

from dataclasses import replace

from sympy import Add, And, Basic, Expr, Interval, Piecewise, S, Symbol, oo

from symrisk.algebra.lengths import length
from symrisk.inference.bayes.law import Law
from symrisk.inference.bayes.notation import conditioned, share
from symrisk.model import families as f
from symrisk.model.families import Family, Piece
from symrisk.model.sets import between, indicator, integer_range
from symrisk.probability.context import Context
from symrisk.probability.kernel_form import split_off
from symrisk.probability.recognition import recognise
from symrisk.steps import Step, say


def stated(law: Law) -> Step:
    """θ | X ∼ its family."""
    if law.placed is not None and law.placed.is_plain:
        return law.step
    reason = "Dividing by the sum of these weights," if law.table is not None else "Dividing by it,"
    reason = reason if law.placed is None else "That is,"
    return Step(conditioned(law.variable, law.given), family_of(law), say(reason), uses=(law.step,), relation="~")


def family_of(law: Law) -> Family:
    if law.placed is not None and law.placed.is_plain:
        return law.placed.family
    return law.outer.once(law, lambda: _unnamed(law))


def _unnamed(law: Law) -> Family:
    x, context = law.variable, law.normalised
    if law.table is not None:
        total = law.written(S.One)
        return f.Discrete({value: share(weight, total, context) for value, weight in law.table})
    if len(law.pieces) == 1:
        (piece,) = law.pieces
        if law.placed is None:
            return _truncated(piece, x, context) or _written_out(piece, x, law.total, context)
        moved = _written_out(piece._replace(weight=law.placed.formula(x, context)), x, S.One, context)
        return min(moved, _written_out(piece, x, law.total, context), key=length)
    is_density = all(piece.kind == "interval" for piece in law.pieces)
    if is_density and any(law.own(facts) is not S.true for _, facts in law.slices):
        # Which parts are there depends on the data, so they share one formula.
        terms = (piece.weight * indicator(between(x, *piece[1:3]) & law.own(facts)) for piece, facts in law.slices)
        return _written_out(Piece("interval", *law.hull, Add(*terms)), x, law.total, context)
    return _mixture(law)


def _mixture(law: Law) -> Family:
    parts: dict[Basic, Expr] = {}
    for one in law.slices:
        part = replace(law, slices=(one,), is_proper=True, known_total=None)
        key = one.piece.lower if one.piece.kind == "point" else family_of(part)
        parts[key] = parts.get(key, S.Zero) + part.factor * part.total * indicator(law.own(one.present_if))
    total = Add(*parts.values())
    return f.Mixture({key: share(mass, total, law.normalised) for key, mass in parts.items()})


def _written_out(piece: Piece, x: Symbol, total: Expr, context: Context) -> Family:
    free, rest = split_off(piece.weight, x)
    density = context.tidy(free / total).replace(Piecewise, _where_possible) * rest
    if piece.kind == "integers":
        return f.Discrete(density, x, integer_range(piece.lower, piece.upper))
    return f.Continuous(density, x, Interval(piece.lower, piece.upper))


def _where_possible(*cases: Basic) -> Expr:
    """A case in which the total is 0 is one of data that cannot occur."""
    return Piecewise(*(case for case in cases if not case.args[0].has(S.ComplexInfinity, S.NaN)))


def _truncated(piece: Piece, x: Symbol, context: Context) -> Family | None:
    """The piece as part of a named law on a wider range."""
    if piece.kind != "interval":
        return None
    y = context.fresh("y z", piece.weight, x)
    for lower, upper in ((-oo, oo), (S.Zero, oo), (S.Zero, S.One)):
        if not context.domain.proves(And(piece.lower >= lower, piece.upper <= upper)):
            continue
        if not context.domain.given(between(y, lower, upper, True, True)).is_positive(
            weight := piece.weight.xreplace({x: y})
        ):
            continue
        whole = recognise(Piece("interval", lower, upper, weight), y, context)
        if whole is not None and whole.is_plain and context.domain.proves(whole.valid_if):
            return f.Truncated(whole.family, Interval(piece.lower, piece.upper))
    return None
