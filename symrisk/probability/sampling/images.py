"""The law of a function of one variable."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cmp_to_key
from itertools import pairwise

from sympy import Abs, Add, Expr, Interval, Piecewise, S, Symbol, Tuple, Union

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import Stuck
from symrisk.algebra.domain import Domain
from symrisk.algebra.pointwise import value_at
from symrisk.algebra.segments import Segment, at_most, in_cases, segments
from symrisk.errors import UndefinedError
from symrisk.model import families as f
from symrisk.model.atoms import substitute
from symrisk.model.families import Family, Piece
from symrisk.model.families.base import VARIABLE
from symrisk.model.families.custom import Table
from symrisk.model.families.lattice import Lattice
from symrisk.model.sets import between, integer_range
from symrisk.probability.chances import probability_under
from symrisk.probability.context import Context
from symrisk.probability.facts.closure import affine_image
from symrisk.probability.recognition import named_family
from symrisk.probability.sampling.monotone import LEVEL, monotone_branches
from symrisk.probability.single_density import pieces_of, total_over
from symrisk.steps import Step, Text


def image(law: Family, g: Expr, x: Symbol, context: Context) -> Family | None:
    """The law of g(x), under its name if it has one."""
    return context.once(("image", law, g, x), lambda: _image(named(law, context), g, x, context))


def named(law: Family, context: Context) -> Family:
    """A law that the user wrote down, as the built-in family that it is, if any."""
    x = context.fresh("x y u", law)
    if not isinstance(law, f.Continuous | f.Discrete) or len(pieces := law.pieces(x)) != 1:
        return law
    return context.once(("named", law), lambda: named_family(pieces[0], x, context) or law)


def tidy_family(law: Family, context: Context) -> Family:
    return law.func(*(context.tidy(arg) if isinstance(arg, Expr) else arg for arg in law.args))


def table(masses: Mapping[Expr, Expr], context: Context) -> Family:
    """The law with these masses."""
    _require_real(masses)
    kept = {value: tidy for value, mass in masses.items() if (tidy := context.tidy(mass)) != 0}
    return f.Bernoulli(kept[S.One]) if set(kept) == {0, 1} else Table._from_args(*map(Tuple, kept, kept.values()))


def _require_real(values: Iterable[Expr]) -> None:
    if any(value.has(S.NaN, S.ComplexInfinity) or value.is_extended_real is False for value in values):
        raise UndefinedError(
            "The statistic is not a real number for some data that have positive probability. "
            "Say with Piecewise what it is for those data."
        )


def parts_of(step: Step, t: Expr, lower: Expr, context: Context, *, whole: bool = False) -> list[Segment] | None:
    """The formulas of a step's value as ``t`` runs up from ``lower``, unless they depend on a case."""
    if step.conditions.has(t):
        return None
    try:
        cases = in_cases(lambda domain: segments(step.value, t, lower, S.Infinity, domain, whole=whole), context.domain)
    except Stuck:
        return None
    return cases[0][1] if len(cases) == 1 else None


def with_density(parts: list[Segment], y: Symbol, context: Context) -> Family:
    """The law whose density has one formula in ``y`` on each of some intervals, which are in order."""
    merged: list[Segment] = []
    for part in parts:
        if merged and merged[-1][1:] == (part.lower, part.value):
            part = part._replace(lower=merged.pop().lower)
        merged.append(part)
    formula = Piecewise(*((value, y < upper) for _, upper, value in merged[:-1]), (merged[-1].value, True))
    if len(merged) == 1 and (family := named_family(Piece("interval", *merged[0]), y, context)):
        return family
    if len(merged) == 2 and (family := _two_sided(merged[0], merged[1], y, context)):
        return family
    if all(left.upper == right.lower for left, right in pairwise(merged)):
        support = Interval.open(merged[0].lower, merged[-1].upper)
    else:
        support = Union(*(Interval.open(lower, upper) for lower, upper, _ in merged))
    return f.Continuous._from_args(substitute(formula, {y: VARIABLE}), support)


def _two_sided(left: Segment, right: Segment, y: Symbol, context: Context) -> Family | None:
    """A density that is symmetric about its kink may have a name in |y − centre|."""
    centre = right.lower
    if (left.lower, left.upper, right.upper) != (S.NegativeInfinity, centre, S.Infinity):
        return None
    if context.tidy(left.value - substitute(right.value, {y: 2 * centre - y})) != 0:
        return None
    folded = substitute(right.value, {y: centre + Abs(y - centre)})
    return named_family(Piece("interval", left.lower, right.upper, folded), y, context)


def with_masses(mass: Expr, k: Symbol, first: Expr, last: Expr, context: Context) -> Family:
    family = named_family(Piece("integers", first, last, mass), k, context)
    return family or f.Discrete._from_args(substitute(mass, {k: VARIABLE}), integer_range(first, last))


def _image(law: Family, g: Expr, x: Symbol, context: Context) -> Family | None:
    if g == x:
        return law
    if line := linear_parts(g, x) or linear_parts(g.expand(deep=False), x):
        line = context.tidy(line[0]), context.tidy(line[1])
        if line == (1, 0):
            return law
        if family := affine_image(law, *line, context.domain):
            return tidy_family(family, context)
    pieces = pieces_of(law, x)
    if line and len(pieces) == 1 and pieces[0].kind == "integers":
        slope, offset = line
        if slope == 1 and offset.is_integer:
            moved = substitute(pieces[0].weight, {x: x - offset})
            return with_masses(moved, x, pieces[0].lower + offset, pieces[0].upper + offset, context)
        is_signed = context.domain.is_positive(-slope if slope.could_extract_minus_sign() else slope)
        return Lattice._from_args(law, slope, offset) if is_signed else None
    if line and len(pieces) == 1 and pieces[0].kind == "interval" and context.domain.signs(line[0]) >= {-1, 1}:
        return _of_either_sign(pieces[0], x, *line)
    y = context.fresh("y t u", g, law, x)
    try:
        cases = in_cases(lambda domain: _parts(pieces, g, x, y, domain), context.domain)
    except Stuck:
        return None
    if len(cases) > 1:
        return None
    ((_, (levels, densities)),) = cases
    masses = {level: Add(*(_mass_of(law, piece, x, context) for piece in found)) for level, found in levels.items()}
    if not densities:
        return table(masses, context)
    _require_real(masses)
    rest = context.tidy(1 - Add(*masses.values()))
    tidied = [Segment(a, b, _tidy_between(value / rest, y, a, b, context)) for a, b, value in densities]
    continuous = with_density(tidied, y, context)
    return f.Mixture({**masses, continuous: rest}) if masses else continuous


def _of_either_sign(piece: Piece, x: Symbol, slope: Expr, offset: Expr) -> Family:
    """The law of a line in x whose slope has no known sign, so that the density must say where it is positive."""
    back = (VARIABLE - offset) / slope
    inside = between(back, piece.lower, piece.upper, True, True)
    density = Piecewise((substitute(piece.weight, {x: back}) / Abs(slope), inside), (0, True))
    return f.Continuous._from_args(density, S.Reals)


def _tidy_between(density: Expr, y: Symbol, lower: Expr, upper: Expr, context: Context) -> Expr:
    signed = Symbol(y.name, positive=True) if context.domain.is_nonnegative(lower) else y
    inside = context.given(between(signed, lower, upper, True, True))
    return substitute(inside.tidy(substitute(density, {y: signed})), {signed: y})


def _mass_of(law: Family, piece: Piece, x: Symbol, context: Context) -> Expr:
    if piece.kind == "point":
        return piece.weight
    if law.has(f.Mixture):  # another component may put mass on the same stretch
        return total_over([piece], S.One, x, x, context, Text()).value
    is_open = piece.kind == "interval"
    return probability_under(law, between(x, piece.lower, piece.upper, is_open, is_open), x, context).value


def _parts(
    pieces: list[Piece], g: Expr, x: Symbol, y: Symbol, domain: Domain
) -> tuple[dict[Expr, list[Piece]], list[Segment]]:
    """Where ``g`` takes each of its constant values, and the density that the rest of it has."""
    levels: dict[Expr, list[Piece]] = defaultdict(list)
    densities: list[Segment] = []
    for piece in pieces:
        if piece.kind == "point":
            levels[domain.refine(value_at(g, {x: piece.lower}))].append(piece)
            continue
        for lower, upper, formula in segments(g, x, piece.lower, piece.upper, domain, whole=piece.kind == "integers"):
            if not formula.has_free(x):
                levels[formula].append(piece._replace(lower=lower, upper=upper))
            elif piece.kind == "integers":
                raise Stuck
            else:
                densities += _changed(formula, x, y, piece._replace(lower=lower, upper=upper), domain)
    return levels, overlaid(densities, domain)


def _changed(g: Expr, x: Symbol, y: Symbol, piece: Piece, domain: Domain) -> Iterator[Segment]:
    for start, stop, weight in segments(piece.weight, x, piece.lower, piece.upper, domain):
        for lower, upper, inverse, direction in monotone_branches(g, x, start, stop, domain) if weight != 0 else ():
            inverse = inverse.xreplace({LEVEL: y})
            yield Segment(lower, upper, substitute(weight, {x: inverse}) * direction * inverse.diff(y))


def overlaid(densities: list[Segment], domain: Domain) -> list[Segment]:
    """The sum of densities whose intervals may overlap, on intervals that do not."""
    ends = list(dict.fromkeys(end for part in densities for end in part[:2]))
    ends.sort(key=cmp_to_key(lambda a, b: -1 if at_most(a, b, domain) else 1))
    sums = []
    for place, (lower, upper) in enumerate(pairwise(ends)):
        covering = [value for a, b, value in densities if ends.index(a) <= place < ends.index(b)]
        sums += [Segment(lower, upper, Add(*covering))] if covering else []
    return sums
