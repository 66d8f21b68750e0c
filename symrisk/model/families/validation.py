"""Works out for which parameters a formula is a density, and refuses one that never is."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise

import mpmath
import sympy as sp
from sympy import Add, And, Basic, Expr, Mul, Ne, Piecewise, Rational, S, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import by_name, contains
from symrisk.algebra.conditions import tidy_condition
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.forms import tidy
from symrisk.algebra.integrals import integrate, summate
from symrisk.algebra.integrals.validity import finite_where, nonnegative_where, signs_at_ends, values_at_turns
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.outcome import Outcome
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.model.families.base import VARIABLE, Family, Piece

_COUNTER = type(VARIABLE)("k", integer=True)
_TRIED = [Rational(value) for value in ("1/3", "3/4", "1/10", "3/2", "1", "2", "3", "5", "8", "-1/2", "-2", "-5")]
_TOLERANCE = 1e-6
#: The most that is allowed for the error of a numeric total, which is large where a density oscillates for ever.
_MOST_DOUBT = 0.005
_Point = dict[Symbol, Expr]


def mass_of(piece: Piece, domain: Domain) -> Outcome:
    """The total of a piece whose weight is in terms of ``VARIABLE``."""
    if piece.kind == "point":
        return Outcome(piece.weight)
    total = integrate if piece.kind == "interval" else summate
    return total(*_limits(piece), domain, last_resort=False)


def _limits(piece: Piece, function: Expr | None = None) -> tuple[Expr, Symbol, Expr, Expr]:
    x = VARIABLE if piece.kind == "interval" else _COUNTER
    return (piece.weight if function is None else function).xreplace({VARIABLE: x}), x, piece.lower, piece.upper


def is_about_data(family: Basic) -> bool:
    """Whether the family holds more than parameters, as a posterior does. Such a one was derived, not typed."""
    return any(type(symbol) not in (Symbol, sp.Dummy) for symbol in family.free_symbols)


@lru_cache(maxsize=256)
def valid_parameters(family: Family, assumed: tuple[Boolean, ...], *, proper: bool = True) -> tuple[Boolean, ...]:
    """Where the pieces of ``family`` are not negative and, if it is ``proper``, add up to one."""
    space = _Space(family, Domain(assumed))
    pieces = family.pieces(VARIABLE)
    for piece in pieces:
        if piece.kind != "point" and piece.lower.is_finite is not False and piece.upper.is_finite is not False:
            space.need(piece.upper > piece.lower if piece.kind == "interval" else piece.upper >= piece.lower)
    for narrow in (space.make_real, space.orient_constants, space.keep_ends_nonnegative):
        for piece in pieces:
            narrow(piece)
    total = space.total(pieces) if proper else None
    for piece in pieces:
        space.check_sign(piece)
    if proper:
        space.check_total(total, pieces)
    return tuple(sorted(conjuncts(tidy_condition(And(*space.facts), Domain(assumed))), key=sp.default_sort_key))


def check_weights(family: Family, weights: Iterable[Expr], domain: Domain, kind: str) -> None:
    """Refuse listed probabilities that do not add up to one."""
    total = Add(*weights)
    if total != 1 and not _Space(family, domain).is_one(total):
        raise ModelError(
            f"The {kind} of {family} add up to {tidy(total, domain)}, not 1. Write the last as 1 minus the others."
        )


class _Space:
    """The facts found so far about the parameters of a family."""

    def __init__(self, family: Family, assumed: Domain) -> None:
        self.family, self.domain, self.is_guided = family, assumed, bool(assumed.facts)
        self.facts: list[Boolean] = []

    def need(self, condition: Boolean) -> None:
        condition = tidy_condition(condition, self.domain)
        if condition is S.false:
            raise self._negative("")
        if condition is not S.true:
            self.facts += conjuncts(condition)
            self.domain = self.domain.given(condition)

    def _negative(self, where: str) -> ModelError:
        return ModelError(
            f"{self.family} is not a distribution: its formula is negative or not real{where}, or its support is "
            "empty. Correct the formula or the support, or narrow the parameters with assume=."
        )

    def make_real(self, piece: Piece) -> None:
        """A root or a logarithm needs a positive argument. A symbol that divides is a scale, and so positive."""
        branched = {part for one in piece.weight.atoms(Piecewise) for part in one.atoms(sp.Pow, sp.log)}
        for part in sorted(piece.weight.atoms(sp.Pow, sp.log, sp.gamma), key=_by_size):
            base = part.args[0]
            if part.is_Pow and part.exp.is_integer:
                if (
                    part.exp.is_negative
                    and base.is_Symbol
                    and base != VARIABLE
                    and not self.domain.is_nonpositive(base)
                ):
                    self.need(base > 0)
            elif part.is_Pow and base.is_number and piece.kind == "integers" and _is_whole(part.exp):
                continue  # as (−1)ˣ is real
            elif not base.has(VARIABLE):
                may_vanish = piece.kind != "interval" and part.is_Pow and not part.exp.is_negative
                self.need(base >= 0 if may_vanish else base > 0)
            elif part not in branched:
                for size in signs_at_ends(*_limits(piece, base), self.domain):
                    self.need(size >= 0)

    def orient_constants(self, piece: Piece) -> None:
        """No constant factor may vanish. Where several could change sign together, each is positive as written."""
        if piece.kind == "point":
            return
        for branch, _ in piece.weight.args if isinstance(piece.weight, Piecewise) else ():
            top, bottom = branch.as_numer_denom()
            self.orient_constants(piece._replace(weight=top.as_independent(VARIABLE, as_Add=False)[1] / bottom))
        factors = [factor.as_base_exp() for factor in Mul.make_args(piece.weight) if not factor.has(VARIABLE)]
        bases = sorted((base for base, _ in factors if base.free_symbols), key=_by_size)
        unsigned = [base for base, power in factors if not power.is_even and self.domain.signs(base) >= {-1, 1}]
        for base in bases:
            inside = self.domain.interior
            if self.domain.is_nonzero(base):
                continue
            if inside.is_nonzero(base):
                for fact in inside.facts[len(self.domain.facts) :]:
                    if fact.free_symbols <= base.free_symbols and self._vanishes_on_edge(base, fact):
                        self.need(fact)
            elif len(unsigned) > 1 and not any(one.is_Symbol for one in unsigned) and self._agree_in_sign(unsigned):
                self.need(Ne(base, 0))
            elif len(unsigned) > 1 or (base.is_Symbol and base not in unsigned):
                self.need(base < 0 if self.domain.is_nonpositive(base) else base > 0)
            elif base in unsigned:
                rest = Mul(*(factor for factor in Mul.make_args(piece.weight) if factor.as_base_exp()[0] != base))
                flipped = any(map(self.domain.is_negative, signs_at_ends(*_limits(piece, rest), self.domain)))
                self.need(base < 0 if flipped else base > 0)
            else:
                self.need(Ne(base, 0))

    def _agree_in_sign(self, factors: list[Expr]) -> bool:
        """As log θ and θ − 1 do."""
        return all(_number(Mul(*factors).xreplace(point)).is_extended_nonnegative for point in self._points())

    def _vanishes_on_edge(self, base: Expr, fact: Boolean) -> bool:
        return not self.domain.given(fact.gts <= fact.lts).is_nonzero(base)

    def keep_ends_nonnegative(self, piece: Piece) -> None:
        if piece.kind == "point":
            self.need(piece.weight >= 0)
            return
        for size in signs_at_ends(*_limits(piece), self.domain):
            self.need(size >= 0)

    def total(self, pieces: Sequence[Piece]) -> Expr | None:
        """The total mass, once the parameters are narrowed to where it is finite; ``None`` if it has no closed form."""
        masses = []
        for piece in pieces:
            try:
                outcome = mass_of(piece, self.domain)
            except UndefinedError:
                raise self._negative("") from None
            except NoClosedForm:
                finite_if = finite_where(*_limits(piece), self.domain)
                outcome = Outcome(
                    S.Infinity if finite_if is S.false else S.NaN, S.true if finite_if is None else finite_if
                )
            if outcome.value.has(S.Infinity, S.NegativeInfinity):
                raise self._wrong_total(S.Infinity, "", "Use Improper for a prior with infinite mass")
            self.need(outcome.finite_if & outcome.requires)
            masses.append(outcome.value)
        return None if S.NaN in masses else Add(*masses)

    def check_sign(self, piece: Piece) -> None:
        if piece.kind == "point":
            return
        for size in values_at_turns(*_limits(piece), self.domain):
            self.need(size >= 0)
        condition = nonnegative_where(*_limits(piece), self.domain)
        if condition is S.false:
            raise self._negative(" on part of the support")
        if condition is not None and not condition.has(sp.Or):
            self.need(condition)
            return
        if self.family.free_symbols and not self.is_guided:
            symbols = ", ".join(map(str, by_name(self.family.free_symbols)))
            raise ModelError(
                f"It could not be worked out for which {symbols} the formula of {self.family} is not negative. "
                "State their range with assume=."
            )
        for point in self._points():
            for x in _grid(piece, point):
                value = piece.weight.xreplace(point | {VARIABLE: x}).evalf(20)
                if value.is_extended_negative or value.is_extended_real is False:
                    raise self._negative(f" at {x}{_where(point)}")

    def check_total(self, total: Expr | None, pieces: Sequence[Piece]) -> None:
        if total is None:
            for point in islice(self._points(), 2):
                masses = [_numeric_mass(piece, point) for piece in pieces]
                value, error = Add(*(mass for mass, _ in masses)), sum(error for _, error in masses)
                if abs(value - 1) > 100 * _TOLERANCE + min(10 * error, _MOST_DOUBT):
                    raise self._wrong_total(value.evalf(6), _where(point), "Divide the formula by its total")
        elif not self.is_one(total):
            total = tidy(total, self.domain)
            raise self._wrong_total(total, "", "Divide the formula by that, or narrow the parameters with assume=")

    def _wrong_total(self, total: Expr, where: str, fix: str) -> ModelError:
        verb = "integrates" if self.family.is_continuous else "adds up"
        return ModelError(f"{self.family} is not a distribution: it {verb} to {total}{where}, not 1. {fix}.")

    def is_one(self, total: Expr) -> bool:
        if not total.is_number and ((gap := tidy(total - 1, self.domain)) == 0 or self.domain.is_zero(gap)):
            return True
        values = [_number(total.xreplace(point)) for point in ([{}] if total.is_number else self._points())]
        return bool(values) and all(value.is_finite and abs(value - 1) < _TOLERANCE**2 for value in values)

    def _points(self) -> Iterator[_Point]:
        """A few parameter values that satisfy the facts, the same ones every time."""
        symbols, draw = by_name(self.family.free_symbols), random.Random(0)
        facts = [fact for fact in self.domain.facts if fact.free_symbols <= set(symbols)]
        choices = [self._values_to_try(symbol) for symbol in symbols]
        tried = dict.fromkeys(tuple(map(draw.choice, choices)) for _ in range(400))
        points = (dict(zip(symbols, values, strict=True)) for values in tried)
        return islice((point for point in points if all(_holds_at(fact, point) for fact in facts)), 8)

    def _values_to_try(self, symbol: Symbol) -> list[Expr]:
        bounds = self.domain.numeric_bounds(symbol)
        near = [bounds.lower + 1, bounds.upper - 1, (bounds.lower + 2 * bounds.upper) / 3]
        values = [value for value in (*_TRIED, *near) if value.is_finite and sp.check_assumptions(value, symbol)]
        return [value for value in values if contains(bounds, value)] or values


def _is_whole(power: Expr) -> bool:
    return bool(power.xreplace({VARIABLE: sp.Dummy(integer=True)}).is_integer)


def _by_size(expr: Expr) -> tuple[int, str]:
    return sum(1 for _ in sp.preorder_traversal(expr)), str(expr)


def _holds_at(fact: Boolean, point: _Point) -> bool:
    check_deadline()
    try:
        return fact.xreplace(point) is S.true
    except TypeError:  # it compares something that is not real there
        return False


def _number(expr: Expr) -> Expr:
    return expr.replace(sp.betainc_regularized, lambda *args: sp.betainc(*args) / sp.beta(*args[:2])).evalf(20)


def _where(point: _Point) -> str:
    return " when " + ", ".join(f"{symbol} = {value}" for symbol, value in point.items()) if point else ""


def _grid(piece: Piece, point: _Point) -> list[Expr]:
    lower, upper = (end.xreplace(point) for end in (piece.lower, piece.upper))
    anchor = lower if lower.is_finite else upper if upper.is_finite else S.Zero
    if piece.kind == "integers":
        return [x for x in (anchor + step for step in range(-30, 31)) if lower <= x <= upper]
    if lower.is_finite and upper.is_finite:
        return [lower + (upper - lower) * Rational(2 * step + 1, 64) for step in range(32)]
    offsets = sorted(side * Rational(3, 2) ** step for step in range(-8, 12) for side in (1, -1))
    return [anchor + offset for offset in offsets if lower < anchor + offset < upper]


def _numeric_mass(piece: Piece, point: _Point) -> tuple[Expr, float]:
    """The total, and an estimate of its error."""
    weight, lower, upper = (part.xreplace(point) for part in (piece.weight, piece.lower, piece.upper))
    if piece.kind == "point":
        return _number(weight), 0
    context = mpmath.mp.clone()

    def at(x: float) -> float:
        value = _number(weight.xreplace({VARIABLE: sp.Float(x, 20)}))
        return context.mpf(value) if value.is_finite else 0

    ends = [context.mpf(str(float(end))) for end in (lower, upper)]
    if piece.kind == "integers":
        if lower.is_finite and upper.is_finite:
            return sp.Float(context.nsum(at, ends)), 0
        first = int(lower if lower.is_finite else upper if upper.is_finite else 0)
        sides = [side for side, end in ((-1, lower), (1, upper)) if end.is_infinite]
        return sp.Float(at(first) + sum(_in_strides(at, first, side) for side in sides)), 0
    marks = [ends[0], *(context.mpf(float(x)) for x in _grid(piece, point)[::4]), ends[1]]
    values, errors = zip(*(context.quad(at, pair, maxdegree=4, error=True) for pair in pairwise(marks)), strict=True)
    return sp.Float(sum(values)), float(sum(errors))


def _in_strides(term: Callable[[float], float], start: int, side: int) -> float:
    """The terms beyond ``start``, far out by the middle one of each run. Extrapolating misjudges a heavy tail."""
    total, passed = 0.0, 0
    while passed < 10**12:
        check_deadline()
        half = passed // 60
        middle = term(start + side * (passed + half + 1))
        total, passed = total + (2 * half + 1) * middle, passed + 2 * half + 1
        if passed > 50 and abs(middle) * passed < _TOLERANCE * total:
            break
    return total
