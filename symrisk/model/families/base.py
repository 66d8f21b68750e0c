"""What every family shares: declared parameters, a density, a support and a parameter space."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

from sympy import (
    Basic,
    Expr,
    FiniteSet,
    Ge,
    Gt,
    Integral,
    Interval,
    Max,
    Min,
    Ne,
    Piecewise,
    S,
    Set,
    Sum,
    Symbol,
    floor,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.algebra.long_numbers import limited
from symrisk.algebra.outcome import diverges
from symrisk.algebra.rewriting import compared
from symrisk.errors import ModelError
from symrisk.model.inputs import as_expression
from symrisk.model.sets import between, integer_ends, integer_range, membership


@dataclass(frozen=True)
class Allowed:
    """The values that a parameter may take."""

    words: str
    holds: Callable[[Expr], Boolean]
    integer: bool = False
    #: A number of trials, which follows ``subs`` on an estimator as a sample's size does.
    is_size: bool = False
    #: It stands inside a gamma function or a factorial in the density.
    is_shape: bool = False


REAL = Allowed("a real number", lambda value: S.true)
POSITIVE = Allowed("positive", lambda value: compared(Gt, value, 0))
SHAPE = Allowed("positive", lambda value: compared(Gt, value, 0), is_shape=True)
NONZERO = Allowed("other than zero", lambda value: Ne(value, 0))
PROBABILITY = Allowed("between 0 and 1", lambda value: between(value, 0, 1))
CHANCE = Allowed("above 0 and at most 1", lambda value: between(value, 0, 1, lower_open=True))
INTEGER = Allowed("an integer", lambda value: S.true, integer=True)
COUNT = Allowed("a non-negative integer", lambda value: compared(Ge, value, 0), integer=True, is_shape=True)
TRIALS = Allowed("a non-negative integer", lambda value: compared(Ge, value, 0), integer=True, is_size=True)


class Parameter:
    """Declares the family's next argument, and reads it back."""

    def __init__(self, allowed: Allowed = REAL) -> None:
        self.allowed = allowed

    def __set_name__(self, owner: type[Family], name: str) -> None:
        earlier = owner.__dict__.get("declared", ())
        self.name, self.place = name, len(earlier)
        owner.declared = (*earlier, self)

    def __get__(self, family: Family | None, owner: type) -> Any:
        return self if family is None else family.args[self.place]


class Piece(NamedTuple):
    """Part of a law: a density on an interval, masses on consecutive integers, or one mass at ``lower``."""

    kind: Literal["interval", "integers", "point"]
    lower: Expr
    upper: Expr
    weight: Expr


class Family(Basic):
    """A probability law whose parameters are sympy expressions."""

    declared: ClassVar[tuple[Parameter, ...]] = ()
    is_vector: ClassVar[bool] = False

    @classmethod
    def _of(cls, *values: Any) -> Self:
        """The family with its declared parameters at the user's ``values``."""
        named = zip(cls.declared, values, strict=True)
        return cls._from_args(*(as_expression(value, f"{cls.__name__}'s {one.name}") for one, value in named))

    @classmethod
    def _from_args(cls, *args: Basic) -> Self:
        family = Basic.__new__(cls, *args)
        family._validate()
        return family

    @property
    def func(self) -> Callable[..., Self]:
        return type(self)._from_args  # the public constructor has keyword-only parameters

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self.func, self.args

    @property
    def support(self) -> Set:
        raise NotImplementedError

    @property
    def is_discrete(self) -> bool:
        return all(piece.kind != "interval" for piece in self.pieces(VARIABLE))

    @property
    def is_continuous(self) -> bool:
        return all(piece.kind == "interval" for piece in self.pieces(VARIABLE))

    @property
    def ends(self) -> tuple[Expr, Expr]:
        """The lowest and highest value, or their limits."""
        pieces = self.pieces(VARIABLE)
        return Min(*(piece.lower for piece in pieces)), Max(*(piece.upper for piece in pieces))

    @property
    def spans(self) -> tuple[tuple[Expr, Expr], ...]:
        """The ends of each piece."""
        return tuple((piece.lower, piece.upper) for piece in self.pieces(VARIABLE))

    def formula(self, x: Expr) -> Expr:
        """The density, or the probability mass, at an ``x`` in the support."""
        raise NotImplementedError

    def pieces(self, x: Symbol) -> tuple[Piece, ...]:
        """The law in parts that each take one integral or sum. Their weights, in terms of ``x``, add up to the law."""
        return pieces_over(self.support, self.formula, x)

    @limited
    def density(self, x: Any) -> Expr:
        """The density, or the probability mass, at ``x``; zero off the support."""
        x = as_expression(x, "the point")
        inside = S.false if x in (S.Infinity, S.NegativeInfinity) else membership(x, self.support)
        return S.Zero if inside is S.false else Piecewise((self.formula(x), inside), (0, True))

    @limited
    def cdf(self, x: Any) -> Expr:
        """The probability of a value at most ``x``."""
        x = as_expression(x, "the point")
        lower, upper = self.ends
        below = (
            S(x is S.NegativeInfinity) if lower is S.NegativeInfinity else x < lower if self.is_discrete else x <= lower
        )
        above = S(x is S.Infinity) if upper is S.Infinity else x >= upper
        if S.true in (below, above):
            return S.Zero if below is S.true else S.One
        return Piecewise((0, below), (1, above), (self.cdf_formula(floor(x) if self.is_discrete else x), True))

    def cdf_formula(self, x: Expr) -> Expr:
        """The distribution function between the ends of the support; at an integer, for a family of counts."""
        (piece,) = self.pieces(VARIABLE)
        total = Integral if piece.kind == "interval" else Sum
        unevaluated = total(piece.weight, (VARIABLE, piece.lower, x))
        return unevaluated.doit() if total is Sum and (x - piece.lower).is_Integer else unevaluated

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        """What the parameters must satisfy."""
        return (*(one.allowed.holds(self.args[one.place]) for one in self.declared), *self._joint_constraints())

    def parameter_space(self, assumed: Domain) -> tuple[Boolean, ...]:
        """The constraints, given what the user has assumed. A family that must work them out overrides this."""
        return self.constraints

    @property
    def integer_parameters(self) -> tuple[Expr, ...]:
        return tuple(self.args[one.place] for one in self.declared if one.allowed.integer)

    @property
    def sizes(self) -> tuple[Expr, ...]:
        return tuple(self.args[one.place] for one in self.declared if one.allowed.is_size)

    @property
    def shapes(self) -> tuple[Expr, ...]:
        return tuple(self.args[one.place] for one in self.declared if one.allowed.is_shape)

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        """The arguments as the user would type them, each with its keyword if it has one."""
        return [(None, arg) for arg in self.args]

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        return ()

    def _validate(self) -> None:
        for one in self.declared:
            require(self.args[one.place], one.allowed, f"{type(self).__name__}'s {one.name}")
        if S.false in self._joint_constraints():
            raise ModelError(f"{self} is not a distribution: {self._joint_constraints_in_words}.")

    _joint_constraints_in_words: ClassVar[str] = ""

    def _sympystr(self, printer: Any) -> str:
        arguments = (f"{key}={printer._print(arg)}" if key else printer._print(arg) for key, arg in self.spelling())
        return f"{type(self).__name__}({', '.join(arguments)})"

    def _latex(self, printer: Any) -> str:
        arguments = (rf"\text{{{key}}} = " * bool(key) + printer._print(arg) for key, arg in self.spelling())
        return rf"\mathrm{{{type(self).__name__}}}\left({', '.join(arguments)}\right)"


class CountFamily(Family):
    """A law on consecutive integers, which states its ``ends``."""

    is_discrete = True
    is_continuous = False

    @property
    def support(self) -> Set:
        return integer_range(*self.ends)

    @property
    def spans(self) -> tuple[tuple[Expr, Expr], ...]:
        return (self.ends,)

    def pieces(self, x: Symbol) -> tuple[Piece, ...]:
        return (Piece("integers", *self.ends, self.formula(x)),)


class ContinuousFamily(Family):
    """A law with a density on one interval, which states its ``support``."""

    is_discrete = False
    is_continuous = True

    @property
    def ends(self) -> tuple[Expr, Expr]:
        return self.support.start, self.support.end

    @property
    def spans(self) -> tuple[tuple[Expr, Expr], ...]:
        return (self.ends,)


class _Variable(Symbol):
    """The bound variable of a stored formula. No symbol of the user's equals it."""


VARIABLE = _Variable("x", real=True)


def pieces_over(points: Set, formula: Callable[[Expr], Expr], x: Symbol) -> tuple[Piece, ...]:
    if isinstance(points, Interval):
        return (Piece("interval", points.start, points.end, formula(x)),)
    if isinstance(points, FiniteSet):
        return tuple(Piece("point", point, point, formula(point)) for point in points.args)
    if points.is_Union:
        return tuple(piece for part in points.args for piece in pieces_over(part, formula, x))
    if ends := integer_ends(points):
        return (Piece("integers", *ends, formula(x)),)
    raise ModelError(f"The set {points} cannot be a support. Use an Interval, a Range, a FiniteSet or a union of them.")


def require(value: Expr, allowed: Allowed, role: str) -> None:
    unreal = value.is_Matrix or value.is_extended_real is False or diverges(value)
    if unreal or allowed.holds(value) is S.false or (allowed.integer and value.is_integer is False):
        raise ModelError(f"{role} must be {allowed.words}, but it is {value}. Give it such a value, or a symbol.")
