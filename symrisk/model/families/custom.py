"""Families that the user writes down: a density, a mass function, a table, an improper prior."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self

from sympy import (
    Abs,
    Add,
    And,
    Basic,
    Dict,
    Dummy,
    Eq,
    Expr,
    FiniteSet,
    Integral,
    Max,
    Min,
    Mul,
    Ne,
    Piecewise,
    Range,
    S,
    Set,
    Sum,
    Symbol,
    Tuple,
    default_sort_key,
    floor,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.algebra.forms import tidy
from symrisk.algebra.long_numbers import limited
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.model.families.base import VARIABLE, Family, Piece, pieces_over
from symrisk.model.families.validation import check_weights, is_about_data, mass_of, valid_parameters
from symrisk.model.inputs import as_expression, as_set, as_symbol
from symrisk.model.sets import integer_ends

#: A ``Range`` with gaps is read as a list of points, up to this many.
_MOST_POINTS = 1000
#: Up to this many masses are added one by one.
_FEW_POINTS = 12
_END = {kind: type(VARIABLE)("t", **{kind: True}) for kind in ("real", "integer")}


class FormulaFamily(Family):
    """Stores a formula in ``VARIABLE``, and the set on which it holds.

    The constructor checks a formula that has no parameters, and a question checks one that has. ``_from_args`` checks
    nothing that takes an integral, and is for laws that were derived.
    """

    _is_proper: ClassVar[bool] = True
    _kinds: ClassVar[tuple[str, ...]] = ("interval", "integers", "point")

    @classmethod
    @limited
    def _written(cls, formula: Any, variable: Any, points: Any) -> Self:
        variable = as_symbol(variable, f"the variable of {cls.__name__}")
        formula = as_expression(formula, f"the formula of {cls.__name__}").xreplace({variable: VARIABLE})
        points = _plain_set(as_set(points, f"the support of {cls.__name__}"))
        if variable in points.free_symbols:
            raise ModelError(f"The support {points} mentions the variable {variable}. Give its ends other names.")
        family = cls._from_args(formula, points)
        if any(piece.kind not in cls._kinds for piece in family.pieces(VARIABLE)):
            raise ModelError(
                f"{points} cannot be the support of {cls.__name__}. Use Continuous with an Interval, and Discrete with "
                "a set of integers such as Range(1, 7) or S.Naturals."
            )
        if not family.free_symbols:
            family.parameter_space(Domain())
        return family

    @property
    def support(self) -> Set:
        return self.args[1]

    @property
    def free_symbols(self) -> set[Basic]:
        return super().free_symbols - {VARIABLE}

    @property
    def integer_parameters(self) -> tuple[Expr, ...]:
        return integer_ends(self.support) or ()

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        """Those that follow from the formula alone; none if it takes ``assume=`` to settle them."""
        real = as_real_symbols(self)
        with suppress(ModelError):
            back = {typed: symbol for symbol, typed in real.items()}
            return tuple(fact.xreplace(back) for fact in self.xreplace(real).parameter_space(Domain()))
        return ()

    def parameter_space(self, assumed: Domain) -> tuple[Boolean, ...]:
        if is_about_data(self):
            return ()
        relevant = tuple(fact for fact in assumed.facts if fact.free_symbols & self.free_symbols)
        return valid_parameters(self, relevant, proper=self._is_proper)

    def formula(self, x: Expr) -> Expr:
        return self.args[0].xreplace({VARIABLE: x})

    @limited
    def cdf(self, x: Any) -> Expr:
        if not self._is_proper:
            raise ModelError(f"{self} has no distribution function. Use Continuous or Discrete for a proper law.")
        if len(pieces := self.pieces(VARIABLE)) == 1 and pieces[0].kind != "point":
            return super().cdf(x)
        return mass_up_to(self, as_expression(x, "the point"))

    def cdf_formula(self, x: Expr) -> Expr:
        if len(pieces := self.pieces(VARIABLE)) > 1 or pieces[0].kind == "point":
            return mass_up_to(self, x)
        return closed_mass(pieces[0], x, self)

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        taken = {str(symbol) for symbol in self.free_symbols}
        variable = Symbol(next(name for name in ("x", "t", "u", "y", "x_0") if name not in taken))
        return [(None, self.formula(variable)), (None, variable), (None, self.support)]

    def _validate(self) -> None:
        if self.support is S.EmptySet:
            raise ModelError(f"The support of {type(self).__name__} is empty. Put its lower end below its upper end.")
        pieces_over(self.support, self.formula, VARIABLE)

    def _latex(self, printer: Any) -> str:
        formula, variable, points = (arg for _, arg in self.spelling())
        if isinstance(points, Range) and points.free_symbols:  # sympy cannot print one whose ends are symbols
            first, last = points.start, points.stop - 1
            shown = [first, first + 1, None, last] if first.is_finite is not False else [None, last - 1, last]
            listed = (r"\ldots" if one is None else printer._print(one) for one in shown if one is not S.Infinity)
            where = f"{printer._print(variable)} = {', '.join(listed)}"
        else:
            where = rf"{printer._print(variable)} \in {printer._print(points)}"
        return rf"\mathrm{{{type(self).__name__}}}\left({printer._print(formula)},\ {where}\right)"

    def _eval_simplify(self, **options: Any) -> Self:
        return self._from_args(self.args[0].simplify(**options), self.support)


def _plain_set(points: Set) -> Set:
    """Consecutive integers as a ``Range``, however they were typed, and a ``Range`` with gaps as its points."""
    if isinstance(points, Range) and points.step != 1 and not points.free_symbols and points.size <= _MOST_POINTS:
        points = FiniteSet(*points)
    if isinstance(points, FiniteSet) and len(points) > 1 and all(point.is_Integer for point in points):
        return Range(points.inf, points.sup + 1) if points.sup - points.inf + 1 == len(points) else points
    return points


def as_real_symbols(family: Family) -> dict[Symbol, Symbol]:
    """For each of the user's symbols that is not yet known to be real, or an integer, one that is."""
    whole = {symbol for part in family.integer_parameters for symbol in part.free_symbols}
    return {
        symbol: Symbol(symbol.name, **{"integer" if symbol in whole else "real": True})
        for symbol in family.free_symbols
        if type(symbol) is Symbol and symbol.is_real is None
    }


def mass_up_to(family: Family, x: Expr) -> Expr:
    """The distribution function of a law in several pieces."""
    found = []
    for piece in family.pieces(VARIABLE):
        if piece.kind == "point":
            found.append(Piecewise((piece.weight, x >= piece.lower), (0, True)))
        else:
            end, least = (x, piece.lower) if piece.kind == "interval" else (floor(x), piece.lower - 1)
            found.append(closed_mass(piece, Min(Max(end, least), piece.upper), family))
    return Add(*found)


def closed_mass(piece: Piece, end: Expr, family: Family) -> Expr:
    """The mass of ``piece`` up to ``end``, which lies within it: in closed form if there is one."""
    if end == (piece.lower if piece.kind == "interval" else piece.lower - 1):
        return S.Zero
    counts = [last - piece.lower + 1 for last in (piece.upper, end)] if piece.kind == "integers" else []
    if few := [count for count in counts if count.is_Integer and count <= _FEW_POINTS]:
        points = [piece.lower + step for step in range(min(few))]
        masses = [(piece.weight.xreplace({VARIABLE: point}), S(end >= point)) for point in points]
        return Add(*(Piecewise(mass, (0, True)) for mass in masses))
    real = {} if is_about_data(family) else as_real_symbols(family)
    typed = Piece(piece.kind, *(part.xreplace(real) for part in piece[1:]))
    domain = Domain(_without_conventions([fact.xreplace(real) for fact in family.constraints], typed.weight))
    t = _END["real" if piece.kind == "interval" else "integer"]
    if end != piece.upper:
        domain = domain.given(t > typed.lower if piece.kind == "interval" else t >= typed.lower, t < typed.upper)
        typed = typed._replace(upper=t)
    with suppress(NoClosedForm, UndefinedError):
        outcome = mass_of(typed, domain)
        if is_about_data(family) or domain.proves(And(outcome.requires, outcome.finite_if)):
            back = {typed: symbol for symbol, typed in real.items()}
            value = tidy(outcome.value, domain).xreplace(back | {t: end})
            if outcome.requires is S.true and not value.has(S.NaN, S.ComplexInfinity, S.Infinity):
                return value
    bound = Dummy("t")
    return (Integral if piece.kind == "interval" else Sum)(
        piece.weight.xreplace({VARIABLE: bound}), (bound, piece.lower, end)
    )


def _without_conventions(facts: list[Boolean], weight: Expr) -> list[Boolean]:
    """A divisor is taken to be positive, but a formula in its absolute value, as for cX, holds for either sign."""
    sizes = (part.args[0] for part in weight.atoms(Abs) if not part.has(VARIABLE))
    signed = {factor.as_base_exp()[0] for size in sizes for factor in Mul.make_args(size)}
    loosened = {symbol > 0: Ne(symbol, 0) for symbol in signed if symbol.is_Symbol and not symbol.is_nonnegative}
    return [loosened.get(fact, fact) for fact in facts]


class Continuous(FormulaFamily):
    """``Continuous(density, x, Interval(a, b))``."""

    _kinds = ("interval",)

    def __new__(cls, density: Any, x: Any, support: Any) -> Self:
        return cls._written(density, x, support)


class Improper(FormulaFamily):
    """``Improper(density, theta, a set)``: a prior whose total mass need not be finite."""

    _is_proper = False

    def __new__(cls, density: Any, theta: Any, support: Any) -> Self:
        return cls._written(density, theta, support)


class Discrete(FormulaFamily):
    """``Discrete(pmf, x, a set of integers)`` or ``Discrete({value: probability, ...})``."""

    _kinds = ("integers", "point")

    @limited
    def __new__(cls, pmf: Any, x: Any = None, support: Any = None) -> Discrete:
        if isinstance(pmf, Mapping) and x is None and support is None:
            rows = [
                Tuple(as_expression(value, "a value"), as_expression(mass, "a probability"))
                for value, mass in pmf.items()
            ]
            if not rows:
                raise ModelError("Discrete was given no values. Write Discrete({value: probability, ...}).")
            return Table._from_args(*rows)
        if x is None or support is None:
            raise ModelError("Write Discrete(pmf, x, a set of integers) or Discrete({value: probability, ...}).")
        return cls._written(pmf, x, support)


class Table(Discrete):
    """Finitely many values, each with its probability."""

    @classmethod
    def _from_args(cls, *args: Basic) -> Self:
        masses: dict[Expr, Expr] = {}
        for value, mass in args:
            masses[value] = masses.get(value, 0) + mass
        return super()._from_args(*(Tuple(value, masses[value]) for value in sorted(masses, key=default_sort_key)))

    @property
    def support(self) -> Set:
        return FiniteSet(*(value for value, _ in self.args))

    @property
    def integer_parameters(self) -> tuple[Expr, ...]:
        return ()

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return tuple(mass >= 0 for _, mass in self.args)

    def parameter_space(self, assumed: Domain) -> tuple[Boolean, ...]:
        if not is_about_data(self):
            check_weights(self, (mass for _, mass in self.args), assumed.given(*self.constraints), "probabilities")
        return self.constraints

    def formula(self, x: Expr) -> Expr:
        return Piecewise(*((mass, Eq(x, value)) for value, mass in self.args), (0, True))

    def pieces(self, x: Symbol) -> tuple[Piece, ...]:
        return tuple(Piece("point", value, value, mass) for value, mass in self.args)

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        return [(None, Dict(dict(self.args)))]

    def _validate(self) -> None:
        check_listed(self, [mass for _, mass in self.args], "probabilities")

    def _eval_simplify(self, **options: Any) -> Self:
        return self._from_args(*(Tuple(value, mass.simplify(**options)) for value, mass in self.args))

    def _sympystr(self, printer: Any) -> str:
        return f"Discrete({printer._print(dict(self.args))})"

    def _latex(self, printer: Any) -> str:
        rows = r",\ ".join(f"{printer._print(value)} : {printer._print(mass)}" for value, mass in self.args)
        return rf"\mathrm{{Discrete}}\left({rows}\right)"


def check_listed(family: Family, weights: Sequence[Expr], kind: str) -> None:
    """What can be said of listed probabilities before the parameter space is known."""
    for weight in weights:
        if weight.is_number and (weight.is_extended_negative or not weight.is_real):
            raise ModelError(f"One of the {kind} of {family} is {weight}. Make each a number from 0 to 1.")
    if all(weight.is_number for weight in weights):
        check_weights(family, weights, Domain(), kind)
