"""Whether two answers are equal on a parameter space: by algebra, or else at many points and at every boundary."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, pairwise
from typing import Any

import sympy as sp
from sympy import Basic, Expr, Rational, S, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.algebra.forms import is_zero
from symrisk.algebra.solving import real_roots
from symrisk.errors import ModelError, Undecided
from symrisk.model.atoms import data_in, has_data, substitute
from symrisk.model.data import Observation, SampleMean
from symrisk.model.evaluation import evaluate
from symrisk.model.families import Family, Improper
from symrisk.model.families.base import VARIABLE
from symrisk.model.quantile import Quantile, in_erfinv
from symrisk.questions.grading.points import Point, Points
from symrisk.questions.grading.values import agree, decimal, differ_at_all, values_at

_DIGITS = 30
_ENOUGH_POINTS = 12
#: The points at which two laws are compared on every piece, and the masses compared on a piece.
_THOROUGH_POINTS, _MASSES = 3, 40
_NUDGES = (Rational(1, 100), Rational(1, 10**4), Rational(1, 10**12))


@dataclass(frozen=True)
class Difference:
    """A point at which two answers differ, with the value of each there."""

    point: Point
    expected: Any
    given: Any
    #: What was compared, if not the answers themselves: "the density at 2".
    of: str = ""


@dataclass(frozen=True)
class Space:
    domain: Domain
    sources: Sequence[Any]

    def difference(self, expected: Any, given: Any) -> Difference | None:
        """``None`` if the two are equal. Raises ``Undecided`` if that can be neither shown nor refuted."""
        if expected == given:
            return None
        if _is_condition(expected) and self._is_rearranged(expected, given):
            return None
        if isinstance(expected, Family):
            return self._between_laws(expected, given)
        if (pairs := _parts(expected, given)) is not None:
            return next(filter(None, (self.difference(*pair) for pair in pairs)), None)
        if expected.has(Quantile) and _expanded(expected) == _expanded(given):  # a quantile is slow to evaluate
            return None
        points = Points(self.domain, [expected, given], self.sources)
        compared = []
        for point in points:
            if (values := values_at(expected, given, point)) is not None:
                if not agree(*values) or (not point and _are_exact(*values) and differ_at_all(*values)):
                    return Difference(point, *values)
                compared.append(point)
        if self._is_proved_equal(expected, given):
            return None
        if len(compared) < (_ENOUGH_POINTS if points.symbols or points.sources else 1):
            raise Undecided(f"{given} could not be compared with {expected}. Try evaluate() on both at a point.")
        return self._at_boundaries(expected, given, points, compared)

    def seems_equal(self, expected: Basic, given: Basic) -> bool:
        """A quick test at a few points: good enough to name a slip, never to give a mark."""
        if isinstance(expected, Family) or isinstance(given, Family):
            pairs = _parameters(expected, given)
            return pairs is not None and all(self.seems_equal(*pair) for pair in pairs)
        tried = 0
        for point in islice(Points(self.domain, [expected, given], self.sources), 10):
            if (values := values_at(expected, given, point)) is not None:
                if not agree(*values):
                    return False
                tried += 1
        return tried > 0

    def _is_rearranged(self, expected: Basic, given: Basic) -> bool:
        """Whether two conditions are made of the same inequalities, with terms rewritten or moved across."""
        if isinstance(expected, sp.And | sp.Or) and type(expected) is type(given):
            sides = ((expected.args, given.args), (given.args, expected.args))
            return all(any(self._is_rearranged(a, b) for b in others) for ones, others in sides for a in ones)
        if not (hasattr(expected, "gts") and hasattr(given, "gts")):
            return bool(expected == given)
        is_as_strict = ("=" in expected.rel_op) == ("=" in given.rel_op)
        margins = expected.gts - expected.lts, given.gts - given.lts
        return is_as_strict and (self._is_proved_equal(*margins) or self._is_positive_multiple(*margins))

    def _is_positive_multiple(self, first: Expr, second: Expr) -> bool:
        """As ΣXᵢ − √n z is of X̄ − z/√n."""
        ratio = in_erfinv(first / second)
        ratio = ratio.xreplace({mean: mean.definition() for mean in ratio.atoms(SampleMean)})
        ratio = sp.factor(ratio.xreplace({total: sp.Dummy() for total in ratio.atoms(sp.Sum)}))
        return not has_data(ratio) and not ratio.has(sp.Dummy) and self.domain.is_positive(ratio)

    def _is_proved_equal(self, expected: Basic, given: Basic) -> bool:
        if _is_condition(expected):
            return self.domain.given(expected).proves(given) and self.domain.given(given).proves(expected)
        if expected.is_Matrix:
            return bool((expected - given).doit().expand().is_ZeroMatrix)
        gap = self.domain.refine(expected) - self.domain.refine(given)
        return is_zero(gap.replace(sp.erfc, lambda x: 1 - sp.erf(x)), self.domain)

    def _at_boundaries(self, expected: Basic, given: Basic, points: Points, bases: list[Point]) -> Difference | None:
        """n ≥ 20 and n ≥ 21 agree nearly everywhere: look on and beside each place where a formula changes."""
        switches = sorted({*switches_of(expected), *switches_of(given)}, key=sp.default_sort_key)
        reached = list(bases)
        for base in bases[:2] if any(map(_in_samples, switches)) else ():
            for far in points.extremes(base):
                if values := values_at(expected, given, far):
                    if not agree(*values):
                        return Difference(far, *values)
                    reached.append(far)
        is_complete = _switch_together(expected, given, bases) and all(_is_crossed(one, reached) for one in switches)
        for base in bases[:8]:
            numbers = {key: value for key, value in base.items() if not isinstance(value, list)}  # samples are redrawn
            for switch in (one for one in switches if not _in_samples(one)):
                for symbol in sorted(switch.free_symbols & base.keys(), key=str):
                    beside = _beside_roots(switch, symbol, base, self.domain)
                    is_complete &= beside is not None
                    for value in beside or ():
                        point = points.with_data(numbers | {symbol: value})
                        if point and (values := values_at(expected, given, point)) and not agree(*values):
                            return Difference(point, *values)
        if not is_complete:
            raise Undecided(f"{given} agrees with {expected} at every point tried, but may change at another place.")
        return None

    def _between_laws(self, expected: Family, given: Family) -> Difference | None:
        pairs = _parameters(expected, given)
        if pairs is not None and all(self.difference(*pair) is None for pair in pairs):
            return None
        points, compared = Points(self.domain, [expected, given], self.sources), 0
        for count, point in enumerate(points):
            try:
                first, second = evaluate(expected, point), evaluate(given, point)
            except ModelError:
                continue
            scale = _scale(first, second, points.draw(first))
            drawn = points.draw(first), points.draw(second), *_inside_ends(first), *_inside_ends(second)
            for x in dict.fromkeys((*drawn, *(_on_every_piece(first, second) if count < _THOROUGH_POINTS else ()))):
                if (values := values_at(first.density(x), scale * second.density(x), {})) is not None:
                    if not agree(*values):
                        return Difference(point, *values, of=f"the {'mass' if first.is_discrete else 'density'} at {x}")
                    compared += 1
        if not compared:
            raise Undecided(f"{given} could not be compared with {expected}. Try .density(x) of both at a point.")
        return None


def _is_condition(value: Any) -> bool:
    return isinstance(value, Boolean) and not isinstance(value, Symbol)


def _expanded(expr: Basic) -> Basic:
    return in_erfinv(expr).expand()


def _parts(expected: Any, given: Any) -> list[tuple[Any, Any]] | None:
    """The corresponding parts of two intervals, lists, matrices or dicts of one shape."""
    if isinstance(expected, dict):
        return [(part, given[key]) for key, part in expected.items()]
    if isinstance(expected, sp.Interval):
        return [(expected.start, given.start), (expected.end, given.end)]
    if isinstance(expected, sp.MatrixBase | sp.Tuple | tuple | list):
        return list(zip(expected, given, strict=True))
    return None


def _parameters(first: Any, second: Any) -> list[tuple[Basic, Basic]] | None:
    """The parameters of two laws of one family, side by side under one convention."""
    if type(first) is not type(second) or not first.declared:
        return None
    pairs = list(zip(first._hashable_content(), second._hashable_content(), strict=False))
    return pairs if all(isinstance(one, Expr) for pair in pairs for one in pair) else None


def _scale(first: Family, second: Family, x: Expr) -> Expr:
    """An improper density matters only up to a constant."""
    is_improper = isinstance(first, Improper) or isinstance(second, Improper)
    return first.density(x) / second.density(x) if is_improper and second.density(x) != 0 else S.One


def _inside_ends(family: Family) -> list[Expr]:
    step = 0 if family.is_discrete else Rational(1, 10**6)
    return [end + sign * step for end, sign in zip(family.ends, (1, -1), strict=True) if end.is_finite]


def _on_every_piece(*laws: Family) -> Iterator[Expr]:
    """Their masses, and a place in each stretch on which all have one formula, off their supports too."""
    cuts: set[Expr] = set()
    for piece in (piece for law in laws for piece in law.pieces(VARIABLE)):
        cuts |= {piece.lower, piece.upper}
        for switch in switches_of(piece.weight):
            cuts.update(real_roots(switch, VARIABLE, Domain()) or ())
        if piece.kind == "point":
            yield piece.lower
        elif piece.kind == "integers" and piece.lower.is_Integer:
            yield from map(S, range(piece.lower, min(piece.upper + 1, piece.lower + _MASSES)))
    if ends := sorted(cut for cut in cuts if cut.is_comparable and cut.is_finite):
        yield from (ends[0] - 1, *((low + high) / 2 for low, high in pairwise(ends)), ends[-1] + 1)


def _are_exact(*values: Any) -> bool:
    """Numbers that can be worked out to any length."""
    return all(isinstance(one, Expr) and one.is_number and not one.has(sp.Float, Quantile) for one in values)


def switches_of(expr: Basic) -> Iterator[Expr]:
    """Quantities at whose zeros ``expr`` changes from one formula to another."""
    for part in sp.preorder_traversal(expr):
        if isinstance(part, Relational):
            yield part.lhs - part.rhs
        elif isinstance(part, sp.Abs | sp.sign | sp.Heaviside):
            yield part.args[0]
        elif isinstance(part, sp.KroneckerDelta):
            yield part.args[0] - part.args[1]
        elif isinstance(part, sp.Max | sp.Min):
            yield from (one - other for one, other in combinations(part.args, 2))


def _in_samples(expr: Basic) -> bool:
    return any(not isinstance(datum, Observation) for datum in data_in(expr))


def _is_crossed(switch: Expr, points: list[Point]) -> bool:
    """Whether a switch in a statistic was seen on two sides. One that has the model's parameters bounds the support."""
    parameters = {symbol for datum in data_in(switch) for symbol in datum.source.family.free_symbols}
    is_of_one_draw = any(isinstance(one, sp.Indexed) for one in switch.free_symbols) and not switch.has(sp.Sum)
    if not _in_samples(switch) or is_of_one_draw or switch.free_symbols & parameters:
        return True
    sizes = (values[0] for point in points if (values := values_at(switch, S.Zero, point)))
    return len({sp.sign(size) for size in sizes}) > 1


def _switch_together(expected: Basic, given: Basic, points: list[Point]) -> bool:
    """Whether the two have the same switches in a sample's data, which cannot be steered to a boundary."""

    def shapes(expr: Basic) -> set[tuple[str, ...]]:
        """Each switch's values at the points, up to a constant factor."""
        found = set()
        for switch in filter(_in_samples, switches_of(expr)):
            indices = {index for draw in switch.atoms(sp.Indexed) for index in draw.indices[0].free_symbols}
            at_first = substitute(switch, dict.fromkeys(indices & switch.free_symbols - points[0].keys(), S.One))
            sizes = [values[0] for point in points if (values := values_at(at_first, S.Zero, point))]
            sizes = [size for size in sizes if size.is_finite]
            unit = next((size for size in sizes if size != 0), S.One)
            found.add(tuple(str((decimal(size) / decimal(unit)).evalf(12)) for size in sizes) or (str(switch),))
        return found

    return shapes(expected) == shapes(given)


def _beside_roots(switch: Expr, symbol: Symbol, base: Point, domain: Domain) -> list[Expr] | None:
    others = {key: value for key, value in base.items() if key != symbol and isinstance(key, Symbol)}
    x = sp.Dummy("x", positive=symbol.is_positive or None, real=True)
    along = substitute(switch, others | {symbol: x})
    if not along.has(x):
        return []
    bounds = domain.numeric_bounds(symbol)
    roots = real_roots(along, x, Domain([x >= bounds.lower, x <= bounds.upper]))
    if roots is None or not all(root.is_number for root in roots):
        return None
    whole = [sp.floor(root) + step for root in roots for step in (0, 1, -1)]  # an observation may be a count too
    if symbol.is_integer:
        return whole
    near = [Rational(str(root.evalf(_DIGITS))) for root in roots]
    return [*roots, *(at + side * step for at in near for step in _NUDGES for side in (1, -1)), *whole]
