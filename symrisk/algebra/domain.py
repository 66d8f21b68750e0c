"""A set of facts about real symbols, and what can be proved from them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from sympy import Abs, And, Basic, Expr, Heaviside, Max, Min, Not, Or, Piecewise, S, Symbol, sign
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanFunction

from symrisk.algebra import signs
from symrisk.algebra.bounds import (
    Bounds,
    Margin,
    by_name,
    declared_bounds,
    hull_margins,
    linear_parts,
    margins,
    numeric_bounds,
)
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.signs import NEGATIVE, NONNEGATIVE, NONPOSITIVE, NONZERO, POSITIVE, ZERO, Signs
from symrisk.caching import cached_property

_SIGNS_OF = {">": POSITIVE, ">=": NONNEGATIVE, "<": NEGATIVE, "<=": NONPOSITIVE, "==": ZERO, "!=": NONZERO}


class Domain:
    """The points at which all ``facts`` hold, within each symbol's own assumptions. Every symbol is real.

    A test answers ``True`` only for what it has proved at every point where the expression is defined.
    """

    def __init__(self, facts: Iterable[Boolean] = (), *, searches: bool = True) -> None:
        #: Whether a proof may try other expressions in the hope that they help. Those tries may not search in turn.
        self.searches = searches
        parts = (part for fact in facts for part in conjuncts(fact))
        self.facts: tuple[Boolean, ...] = tuple(dict.fromkeys(part for part in parts if part != S.true))
        self._signs: dict[Expr, Signs] = {}
        self._narrowed: dict[tuple[Boolean, ...], Domain] = {}

    def __repr__(self) -> str:
        return f"Domain({list(self.facts)})"

    def given(self, *facts: Boolean) -> Domain:
        """The part of this domain where ``facts`` hold too."""
        if all(fact == S.true for fact in facts):
            return self
        if facts not in self._narrowed:
            self._narrowed[facts] = Domain((*self.facts, *facts), searches=self.searches)
        return self._narrowed[facts]

    @cached_property
    def without_search(self) -> Domain:
        plain = _with_bounds(Domain(self.facts, searches=False), self._bounds)
        plain.__dict__.update(margins=self.margins, _numeric_bounds=self._numeric_bounds)
        return plain

    @cached_property
    def interior(self) -> Domain:
        """The domain less the edges of its continuous symbols: where identities such as log pq = log p + log q live."""
        edges = (size for size, strict in self.margins if not strict)
        declared = (symbol for symbol in by_name(self.symbols) if symbol.is_nonnegative)
        return self.given(
            *(
                Margin(size, True).fact
                for size in (*edges, *declared)
                if Margin(-size, False) not in self.margins and not all(part.is_integer for part in size.free_symbols)
            )
        )

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset(symbol for fact in self.facts for symbol in fact.free_symbols if isinstance(symbol, Symbol))

    @cached_property
    def margins(self) -> tuple[Margin, ...]:
        return tuple(margin for fact in self.facts for margin in margins(fact))

    def signs(self, expr: Expr) -> Signs:
        """The signs, among -1, 0 and 1, that ``expr`` may take."""
        if expr not in self._signs:
            self._signs[expr] = signs.ANY  # a proof may not rest on itself
            try:
                self._signs[expr] = signs.possible_signs(expr, self)
            except BaseException:
                del self._signs[expr]
                raise
        return self._signs[expr]

    def is_positive(self, expr: Expr) -> bool:
        return self.signs(expr) <= POSITIVE

    def is_nonnegative(self, expr: Expr) -> bool:
        return self.signs(expr) <= NONNEGATIVE

    def is_negative(self, expr: Expr) -> bool:
        return self.signs(expr) <= NEGATIVE

    def is_nonpositive(self, expr: Expr) -> bool:
        return self.signs(expr) <= NONPOSITIVE

    def is_zero(self, expr: Expr) -> bool:
        return self.signs(expr) <= ZERO

    def is_nonzero(self, expr: Expr) -> bool:
        return self.signs(expr) <= NONZERO

    def decide(self, condition: Boolean) -> bool | None:
        """Whether ``condition`` holds everywhere (``True``) or nowhere (``False``); ``None`` if neither is proved."""
        if condition in (S.true, S.false):
            return bool(condition)
        if condition in self.facts:
            return True
        if isinstance(condition, Relational) and all(isinstance(side, Expr) for side in condition.args):
            if condition.negated in self.facts:
                return False
            possible, wanted = self.signs(_difference(condition.lhs, condition.rhs)), _SIGNS_OF[condition.rel_op]
            return True if possible <= wanted else False if not possible & wanted else None
        if isinstance(condition, And):
            return self._all_hold(condition.args)
        if isinstance(condition, Or):
            none_holds = self._all_hold([Not(part) for part in condition.args])
            return None if none_holds is None else not none_holds
        if isinstance(condition, BooleanFunction) and (plain := condition.to_nnf(simplify=False)) != condition:
            return self.decide(plain)
        return None

    def proves(self, condition: Boolean) -> bool:
        return self.decide(condition) is True

    @cached_property
    def is_empty(self) -> bool:
        """Whether the facts are proved to contradict each other."""
        if all(_is_about_one_line(fact) for fact in self.facts):
            return any(bounds.is_empty for bounds in self._numeric_bounds.values())
        return any(Domain(self.facts[:at]).decide(fact) is False for at, fact in enumerate(self.facts))

    def refine(self, expr: Basic) -> Basic:
        """``expr`` with its absolute values, maxima, signs and cases resolved as far as the facts allow."""
        if not expr.args or not expr.has(Abs, Max, Min, sign, Heaviside, Piecewise):
            return expr
        if isinstance(expr, Piecewise):
            return self._refine_branches(expr)
        expr = expr.func(*map(self.refine, expr.args))
        if isinstance(expr, Abs):
            (inner,) = expr.args
            return inner if self.is_nonnegative(inner) else -inner if self.is_nonpositive(inner) else expr
        if isinstance(expr, sign | Heaviside) and len(possible := self.signs(expr.args[0])) == 1:
            return expr.func(*possible, *expr.args[1:])
        if isinstance(expr, Max | Min):
            direction, kept = (1 if isinstance(expr, Max) else -1), list(expr.args)
            for candidate in expr.args:
                if any(other != candidate and self.is_nonnegative(direction * (other - candidate)) for other in kept):
                    kept.remove(candidate)
            return expr if len(kept) == len(expr.args) else expr.func(*kept)
        return expr

    def numeric_bounds(self, symbol: Symbol) -> Bounds:
        """The bounds that follow from the facts about ``symbol`` alone."""
        return self._numeric_bounds.get(symbol) or declared_bounds(symbol)

    def bounds(self, symbol: Symbol) -> Bounds:
        """Bounds for sign proofs. They may mention other symbols, and may leave out a fact."""
        return self._bounds.get(symbol) or declared_bounds(symbol)

    @cached_property
    def _numeric_bounds(self) -> dict[Symbol, Bounds]:
        return numeric_bounds((*self.margins, *(margin for fact in self.facts for margin in hull_margins(fact))))

    @cached_property
    def _bounds(self) -> dict[Symbol, Bounds]:
        found = dict(self._numeric_bounds)
        known = Domain((fact for fact in self.facts if len(fact.free_symbols) == 1), searches=False)
        for size, strict in self.margins:
            if len(size.free_symbols) > 1:
                _place(Margin(size, strict), found, known)
                known = _with_bounds(Domain(known.facts, searches=False), found)
        return found

    def _all_hold(self, conditions: Iterable[Boolean]) -> bool | None:
        domain, verdict = self, True
        for condition in conditions:
            decided = domain.decide(condition)
            if decided is False:
                return False
            if decided is None:
                domain, verdict = domain.given(condition), False
        return verdict or None

    def _refine_branches(self, expr: Piecewise) -> Basic:
        domain, branches = self, []
        for value, condition in expr.args:
            decided = domain.decide(condition)
            if decided is True:
                branches.append((domain.refine(value), S.true))
                break
            if decided is None:
                branches.append((domain.given(condition).refine(value), condition))
                domain = domain.given(Not(condition))
        return Piecewise(*branches) if branches else expr


def _is_about_one_line(fact: Boolean) -> bool:
    """Whether it bounds a lone symbol by a number."""
    is_inequality = isinstance(fact, Relational) and fact.rel_op not in ("==", "!=")
    return is_inequality and fact.lhs.is_Symbol and isinstance(fact.lhs, Symbol) and fact.rhs.is_Rational


def _difference(left: Expr, right: Expr) -> Expr:
    return S.Zero if left == right else left - right


def _with_bounds(domain: Domain, bounds: dict[Symbol, Bounds]) -> Domain:
    domain.__dict__["_bounds"] = dict(bounds)
    return domain


def _place(margin: Margin, found: dict[Symbol, Bounds], known: Domain) -> None:
    """Record a fact about several symbols as a bound on one of them, if that loses no earlier bound."""
    symbols = by_name(symbol for symbol in margin.size.free_symbols if isinstance(symbol, Symbol))
    options: list[tuple[bool, int, Symbol, Bounds]] = []
    for symbol in symbols:
        line = linear_parts(margin.size, symbol)
        if line is None or known.signs(line[0]) not in (POSITIVE, NEGATIVE):
            continue
        end, is_lower = -line[1] / line[0], known.is_positive(line[0])
        if symbol in _reached_from(end.free_symbols, found):
            continue
        bounds = found.get(symbol) or declared_bounds(symbol)
        old, old_open = (bounds.lower, bounds.lower_open) if is_lower else (bounds.upper, bounds.upper_open)
        gain = POSITIVE if old.is_infinite else known.signs(end - old if is_lower else old - end)
        if gain <= NONNEGATIVE:
            strict = margin.strict or (old_open and gain == ZERO)
            new = (
                replace(bounds, lower=end, lower_open=strict)
                if is_lower
                else replace(bounds, upper=end, upper_open=strict)
            )
            # A one-sided range keeps the sign proofs simplest.
            options.append((not (new.lower.is_infinite or new.upper.is_infinite), len(options), symbol, new))
    if options:
        *_, symbol, new = min(options)
        found[symbol] = new


def _reached_from(symbols: set[Symbol], found: dict[Symbol, Bounds]) -> set[Symbol]:
    return symbols.union(*(_reached_from(found[symbol].symbols, found) for symbol in symbols if symbol in found))
