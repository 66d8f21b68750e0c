"""Families made of others: a mixture, and a law cut down to an interval."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, Self

from sympy import (
    Add,
    Basic,
    Expr,
    FiniteSet,
    Interval,
    Max,
    Min,
    Or,
    Piecewise,
    S,
    Set,
    Symbol,
    Tuple,
    Union,
    ceiling,
    floor,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.long_numbers import limited
from symrisk.errors import ModelError
from symrisk.model.families.base import VARIABLE, ContinuousFamily, Family, Piece
from symrisk.model.families.custom import (
    Discrete,
    Improper,
    Table,
    check_listed,
    closed_mass,
    mass_up_to,
)
from symrisk.model.families.distribution_free import AnyDistribution
from symrisk.model.families.reading import as_family, is_from_stats
from symrisk.model.families.validation import check_weights, is_about_data
from symrisk.model.inputs import as_expression, as_set
from symrisk.model.sets import integer_range, membership


def _as_part(value: Any, role: str) -> Family:
    family = as_family(value, role)
    if family.is_vector or isinstance(family, Improper | AnyDistribution):
        raise ModelError(f"{family} cannot be {role}. Use a proper law of one variable, with a density or masses.")
    return family


class Mixture(Family):
    """``Mixture({family or point: weight, ...})``: a draw from one of the parts, chosen with these probabilities."""

    @limited
    def __new__(cls, parts: Any) -> Any:
        if not isinstance(parts, Mapping) or not parts:
            raise ModelError(
                "Write Mixture({family or point: weight, ...}), as in Mixture({0: w, Poisson(lam): 1 - w})."
            )
        rows = []
        for part, weight in parts.items():
            read = _as_part if isinstance(part, Family | type) or is_from_stats(part) else as_expression
            rows.append(Tuple(read(part, "a part of a mixture"), as_expression(weight, "the weight of a part")))
        return cls._from_args(*rows) if any(isinstance(part, Family) for part, _ in rows) else Discrete(dict(rows))

    @classmethod
    def _from_args(cls, *args: Basic) -> Self:
        weights: dict[Basic, Expr] = {}
        for part, weight in args:
            weights[part] = weights.get(part, S.Zero) + weight
        order = sorted(weights, key=lambda part: (isinstance(part, Family), str(part)))
        return super()._from_args(*(Tuple(part, weights[part]) for part in order if weights[part] != 0))

    @property
    def parts(self) -> list[tuple[Family, Expr]]:
        """Each part with its weight. A point is the law that has all its mass there."""
        return [
            (part if isinstance(part, Family) else Table._from_args(Tuple(part, 1)), weight)
            for part, weight in self.args
        ]

    @property
    def support(self) -> Set:
        supports = list(dict.fromkeys(part.support for part, _ in self.parts))
        return (
            Union(*supports, evaluate=not any(support.free_symbols for support in supports))
            if supports[1:]
            else supports[0]
        )

    def pieces(self, x: Symbol) -> tuple[Piece, ...]:
        return tuple(
            piece._replace(weight=weight * piece.weight) for part, weight in self.parts for piece in part.pieces(x)
        )

    def formula(self, x: Expr) -> Expr:
        """Where there are both, this is the mass at a point that has one, and the density elsewhere."""
        support = self.support
        terms = [
            (part, weight * (part.formula(x) if part.support == support else part.density(x)))
            for part, weight in self.parts
        ]
        if self.is_discrete or self.is_continuous:
            return Add(*(term for _, term in terms))
        pieces = self.pieces(VARIABLE)
        atoms = [(piece, membership(x, _set_of(piece))) for piece in pieces if piece.kind != "interval"]
        spread = [(piece, membership(x, _set_of(piece))) for piece in pieces if piece.kind == "interval"]
        mass, density = (
            Add(*(Piecewise((piece.weight.xreplace({VARIABLE: x}), inside), (0, True)) for piece, inside in group))
            for group in (atoms, spread)
        )
        return Piecewise((mass, Or(*(inside for _, inside in atoms))), (density, True))

    @limited
    def cdf(self, x: Any) -> Expr:
        return Add(*(weight * part.cdf(x) for part, weight in self.parts))

    cdf_formula = cdf

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return tuple(fact for part, weight in self.parts for fact in (weight >= 0, *part.constraints))

    def parameter_space(self, assumed: Domain) -> tuple[Boolean, ...]:
        facts = tuple(fact for part, weight in self.parts for fact in (weight >= 0, *part.parameter_space(assumed)))
        if not is_about_data(self):
            check_weights(self, (weight for _, weight in self.args), assumed.given(*facts), "weights")
        return facts

    @property
    def integer_parameters(self) -> tuple[Expr, ...]:
        return tuple(one for part, _ in self.parts for one in part.integer_parameters)

    @property
    def sizes(self) -> tuple[Expr, ...]:
        return tuple(one for part, _ in self.parts for one in part.sizes)

    def _validate(self) -> None:
        check_listed(self, [weight for _, weight in self.args], "weights")

    def _sympystr(self, printer: Any) -> str:
        return "Mixture({" + ", ".join(f"{printer._print(part)}: {printer._print(w)}" for part, w in self.args) + "})"

    def _latex(self, printer: Any) -> str:
        terms = []
        for part, weight in self.args:
            law = printer._print(part) if isinstance(part, Family) else rf"\delta_{{{printer._print(part)}}}"
            terms.append(
                (rf"\left({printer._print(weight)}\right)" if weight.is_Add else printer._print(weight)) + r"\," + law
            )
        return " + ".join(terms)


class Truncated(Family):
    """``Truncated(family, Interval(a, b))``: the law of a draw, given that it falls in the interval."""

    @limited
    def __new__(cls, family: Any, window: Any) -> Self:
        window = as_set(window, "the interval of Truncated")
        if not isinstance(window, Interval):
            raise ModelError(f"Truncated needs an Interval with its lower end below its upper end, not {window}.")
        law = cls._from_args(_as_part(family, "the family of Truncated"), window)
        # A law that was written down, or is degenerate, may have no mass on a part of its support.
        if not (law.free_symbols or isinstance(law.family, ContinuousFamily)) and law.mass == 0:
            raise ModelError(f"{law} is not a distribution: {cls._joint_constraints_in_words}.")
        return law

    @property
    def family(self) -> Family:
        return self.args[0]

    @property
    def window(self) -> Interval:
        return self.args[1]

    @property
    def mass(self) -> Expr:
        """The chance that the whole law gives to the interval."""
        return _mass(self)

    @property
    def support(self) -> Set:
        sets = list(dict.fromkeys(map(_set_of, _kept(self))))
        return Union(*sets) if sets[1:] else sets[0]

    def pieces(self, x: Symbol) -> tuple[Piece, ...]:
        return tuple(piece._replace(weight=piece.weight.xreplace({VARIABLE: x}) / self.mass) for piece in _kept(self))

    @property
    def is_discrete(self) -> bool:
        return all(piece.kind != "interval" for piece in _kept(self))

    @property
    def is_continuous(self) -> bool:
        return all(piece.kind == "interval" for piece in _kept(self))

    def formula(self, x: Expr) -> Expr:
        return self.family.formula(x) / self.mass

    @limited
    def cdf(self, x: Any) -> Expr:
        if len(pieces := _kept(self)) == 1 and pieces[0].kind != "point":
            return super().cdf(x)
        return mass_up_to(self, as_expression(x, "the point"))

    def cdf_formula(self, x: Expr) -> Expr:
        if len(pieces := _kept(self)) == 1 and pieces[0].kind != "point":
            return _mass_between(pieces[0], x, self) / self.mass
        return mass_up_to(self, x)

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return (*self.family.constraints, *self._joint_constraints())

    def parameter_space(self, assumed: Domain) -> tuple[Boolean, ...]:
        facts = (*self.family.parameter_space(assumed), *self._joint_constraints())
        return (*facts, *(size > 0 for size, strict in Domain(facts).margins if not strict and self._is_lost_at(size)))

    def _is_lost_at(self, size: Expr) -> bool:
        """Whether the interval has no mass where ``size`` vanishes, as 1, 2, ... has none if a binomial's p is 0."""
        symbol = next(iter(size.free_symbols), None)
        line = linear_parts(size, symbol) if len(size.free_symbols) == 1 and not size.is_integer else None
        return line is not None and self.mass.xreplace({symbol: -line[1] / line[0]}) == 0

    @property
    def integer_parameters(self) -> tuple[Expr, ...]:
        return self.family.integer_parameters

    @property
    def sizes(self) -> tuple[Expr, ...]:
        return self.family.sizes

    _joint_constraints_in_words = "the interval must hold some of the probability"

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        if not isinstance(self.window, Interval) or not _kept(self):
            return (S.false,)
        (lower, upper), start, end = self.family.ends, self.window.start, self.window.end
        gaps = [
            (high, low) for high, low in ((end, start), (end, lower), (upper, start)) if not (high - low).is_infinite
        ]
        return tuple(high > low if self.family.is_continuous else high >= low for high, low in gaps)


def _set_of(piece: Piece) -> Set:
    if piece.kind == "point":
        return FiniteSet(piece.lower)
    return Interval(piece.lower, piece.upper) if piece.kind == "interval" else integer_range(piece.lower, piece.upper)


@lru_cache(maxsize=256)
def _kept(law: Truncated) -> tuple[Piece, ...]:
    """What is left of each piece of the whole law, not yet divided by the mass."""
    return tuple(_clipped(law.family, law.window))


def _clipped(family: Family, window: Interval) -> Iterator[Piece]:
    domain = Domain(family.constraints)
    for piece in family.pieces(VARIABLE):
        start, end = window.start, window.end
        if piece.kind == "point":
            if (inside := membership(piece.lower, window)) is not S.false:
                yield piece._replace(weight=Piecewise((piece.weight, inside), (0, True)))
            continue
        if piece.kind == "integers":
            start = floor(start) + 1 if window.left_open else ceiling(start)
            end = ceiling(end) - 1 if window.right_open else floor(end)
        lower, upper = domain.refine(Max(piece.lower, start)), domain.refine(Min(piece.upper, end))
        if not domain.proves(upper <= lower if piece.kind == "interval" else upper < lower):
            if len(family.pieces(VARIABLE)) > 1:  # one of several pieces may miss the interval
                upper = domain.refine(Max(upper, lower if piece.kind == "interval" else lower - 1))
            yield piece._replace(lower=lower, upper=upper)


@lru_cache(maxsize=256)
def _mass(law: Truncated) -> Expr:
    return Add(*(one.weight if one.kind == "point" else _mass_between(one, one.upper, law) for one in _kept(law)))


def _mass_between(piece: Piece, end: Expr, law: Truncated) -> Expr:
    """The mass of the whole law from the lower end of ``piece`` to ``end``."""
    whole = law.family
    if not isinstance(whole, ContinuousFamily):
        return closed_mass(piece, end, law)
    lower, upper = whole.ends
    return (1 if end == upper else whole.cdf_formula(end)) - (
        0 if piece.lower == lower else whole.cdf_formula(piece.lower)
    )
