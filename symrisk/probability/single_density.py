"""The mean of a function of one variable from its density or mass function, one smooth part at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from sympy import Add, And, Basic, Expr, Integral, Mul, Not, Or, Piecewise, Pow, S, Sum, Symbol, default_sort_key, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import Stuck, cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.integrals import integrate, summate
from symrisk.algebra.integrals.special import aligned
from symrisk.algebra.limits import Side, limit
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.outcome import Outcome, diverges
from symrisk.algebra.pointwise import value_at
from symrisk.algebra.segments import Segment, has_kinks, in_cases, joined, segments
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.model.atoms import substitute
from symrisk.model.families import Bernoulli, Family, Normal, Piece
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.facts.closure import gamma_law, gamma_parameters
from symrisk.probability.working import combined, over_cases
from symrisk.steps import Expectation, Factors, Step, Terms, Text, say

#: A law on at most this many integers is summed term by term.
_MOST_TERMS = 60
_SIDES: tuple[tuple[Side, int], ...] = (("+", 1), ("-", -1))
_UNDEFINED = (S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity)


class _Part(NamedTuple):
    """One integral, sum or term, as it is written and as it comes out."""

    written: Expr
    outcome: Outcome
    #: A value of positive probability at which the function is infinite.
    pole: Expr | None = None


def support_facts(family: Family, x: Expr) -> tuple[Boolean, ...]:
    """What holds of a draw ``x`` almost surely."""
    return conjuncts(between(x, *family.ends, family.is_continuous, family.is_continuous))


def pieces_of(family: Family, x: Symbol) -> list[Piece]:
    """The family's pieces, with a short run of integers listed point by point."""
    return [point for piece in family.pieces(x) for point in _listed(piece, x, family)]


def from_density(family: Family, g: Expr, x: Symbol, subject: Basic, context: Context, *, last_resort: bool) -> Step:
    z = context.fresh("z w u", g, x, family)
    standard, value = _standardised(family, z) if has_kinks(g, x) else (family, z)
    if value == z:
        return total_over(pieces_of(family, x), g, x, subject, context, last_resort=last_resort)
    reason = say("Writing the variable as {}, where {} has the {} law,", value, z, standard)
    g = _with_tidy_lines(substitute(g, {x: value}), z)
    return total_over(pieces_of(standard, z), g, z, subject, context, reason, last_resort=last_resort)


def _standardised(family: Family, z: Symbol) -> tuple[Family, Expr]:
    """The law in which tail areas are tabulated, and the variable in terms of a ``z`` with that law."""
    if isinstance(family, Normal):
        return Normal(0, 1), family.mu + family.sd * z
    if (parameters := gamma_parameters(family)) and parameters[0] != 1:
        return gamma_law(parameters[0], S.One), parameters[1] * z
    return family, z


def total_over(
    pieces: list[Piece],
    g: Expr,
    x: Symbol,
    subject: Basic,
    context: Context,
    reason: Text | None = None,
    *,
    last_resort: bool = False,
) -> Step:
    """The integral or sum of ``g`` against the weights of ``pieces``."""
    try:
        cases = in_cases(lambda domain: list(_smooth(pieces, g, x, domain)), context.domain)
    except Stuck:
        cases = [(S.true, [(piece, g) for piece in pieces])]
    results, failures = [], {}
    for case, parts in cases:
        try:
            results.append((case, _Totals(pieces, x, subject, context.given(case), last_resort).of(parts, g)))
        except UndefinedError as error:  # the other cases may still have a mean
            failures[case] = error
    if not results:
        raise next(iter(failures.values()))
    defined = context.tidy_condition(Not(Or(*failures))) if failures else S.true
    context = context.given(defined)
    if len(results) == 1:
        written, outcome, pole = results[0][1]
    else:
        outcome, pole = over_cases([(case, part.outcome) for case, part in results], context), None
        written = joined([(case, part.written) for case, part in results], context.domain)
    if pole is not None:
        reason = say("The value {} has positive probability, and its term is infinite:", pole)
    return Step(
        subject,
        outcome.value,
        reason or _method(pieces, outcome, is_split=len(cases) > 1 or len(cases[0][1]) > len(pieces)),
        (written,) if written != outcome.value else (),
        requires=outcome.requires & defined,
        finite_if=outcome.finite_if,
        otherwise=outcome.otherwise,
        trusted=outcome.trusted,
    )


def _method(pieces: list[Piece], outcome: Outcome, *, is_split: bool) -> Text:
    is_sum = all(piece.kind != "interval" for piece in pieces)
    if diverges(outcome.value):
        return say("The sum diverges:" if is_sum else "The integral diverges:")
    action = "Summing over the values" if is_sum else "Integrating against the density"
    if is_split:
        return say(f"{action}, separately where the formula changes,")
    is_one_method = outcome.method and " and " not in outcome.method
    return say(f"{action}, by {outcome.method}," if is_one_method else f"{action},")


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


@dataclass(frozen=True)
class _Totals:
    """Works out the parts of one mean."""

    pieces: list[Piece]
    x: Symbol
    subject: Basic
    context: Context
    last_resort: bool

    def of(self, parts: list[tuple[Piece, Expr]], whole: Expr) -> _Part:
        real = And(*(_real_at(g, whole, self.x, self.subject, self.context) for _, g in parts if g != whole))
        found = self._added([self._over(piece, g) for piece, g in parts])
        return found._replace(outcome=replace(found.outcome, requires=found.outcome.requires & real))

    def _added(self, found: list[_Part]) -> _Part:
        outcomes = [part.outcome for part in found]
        infinite = {outcome.value for outcome in outcomes if diverges(outcome.value)}
        diverging = infinite | {outcome.otherwise for outcome in outcomes if outcome.finite_if is not S.true}
        if len(infinite) > 1:
            raise UndefinedError(
                f"E[{self.subject.args[0]}] does not exist: it diverges in both directions. Try a bounded function."
            )
        finite_if = self.context.tidy_condition(And(*(outcome.finite_if for outcome in outcomes)))
        requires = And(*(outcome.requires for outcome in outcomes))
        if infinite:
            (value,), finite_if = infinite, S.true
            requires = And(requires, *(outcome.finite_if for outcome in outcomes if outcome.otherwise != value))
        else:
            value = combined(aligned(Add(*(outcome.value for outcome in outcomes))), self.context.given(finite_if))
        methods = {outcome.method for outcome in outcomes}
        outcome = Outcome(
            value,
            finite_if,
            diverging.pop() if len(diverging) == 1 else None,
            requires,
            all(outcome.trusted for outcome in outcomes),
            methods.pop() if len(methods) == 1 else "",
        )
        written = [part.written for part in found if part.written != 0]
        pole = next((part.pole for part in found if part.pole is not None), None)
        return _Part(Terms(*written) if len(written) > 1 else Add(*written), outcome, pole)

    def _over(self, piece: Piece, g: Expr) -> _Part:
        (kind, lower, upper, weight), x = piece, self.x
        if kind == "point" or (kind == "integers" and lower == upper):
            return self._at(lower, g, weight)
        requires = _real_throughout(g, x, Segment(lower, upper, g), self.subject, self.context)
        domain, written = self.context.domain.given(requires), self._written(piece, g)
        if kind == "interval":
            outcome = self._solved(integrate, g * weight, x, piece, domain)
            return _Part(written, replace(outcome, requires=outcome.requires & requires))
        ends = (end for end in (lower, upper) if not end.is_infinite and value_at(g, {x: end}).has(*_UNDEFINED))
        poles = [part for end in ends if (part := self._at(end, g, weight)).pole is not None]
        if lower.is_Integer and upper.is_Integer:  # the terms of a short run are written out as they come
            requires &= And(
                *(_real_at(value_at(g, {x: end}), g, x, self.subject, self.context) for end in (lower, upper))
            )
        if poles:
            requires &= self._added(poles).outcome.requires
        k, domain = Symbol(x.name, integer=True), self.context.domain.given(requires)
        # Even after an infinite term, another pole or the tail may pull the other way.
        outcome = self._solved(summate, substitute(g * weight, {x: k}), k, piece, domain)
        return _Part(written, replace(outcome, requires=outcome.requires & requires), poles[0].pole if poles else None)

    def _solved(self, solve: Callable[..., Outcome], term: Expr, x: Symbol, piece: Piece, domain: Domain) -> Outcome:
        mean = f"E[{self.subject.args[0]}]" if isinstance(self.subject, Expectation) else "the mean"
        try:
            return solve(term, x, piece.lower, piece.upper, domain, last_resort=self.last_resort)
        except UndefinedError as error:
            raise UndefinedError(f"There is no value for {mean}. {error}") from None
        except NoClosedForm as error:
            advice = "Its .integral says how far it was reduced, and .numeric({...}) gives its value."
            raise NoClosedForm(f"No closed form was found for {mean}. {advice}", error.integral) from None

    def _written(self, piece: Piece, g: Expr) -> Expr:
        """The integral or sum with its constant in front, and each base raised to one power."""
        powers: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
        for base, exponent in (factor.as_base_exp() for part in (g, piece.weight) for factor in Mul.make_args(part)):
            powers[base] += exponent
        factors = [base**exponent for base, exponent in powers.items()]
        constant = Mul(*(factor for factor in factors if not factor.has_free(self.x)))
        ends = (end if end in self._ends else self.context.tidy(end) for end in (piece.lower, piece.upper))
        varying = Mul(*(factor for factor in factors if factor.has_free(self.x)))
        total = (Integral if piece.kind == "interval" else Sum)(varying, (self.x, *ends))
        if constant.could_extract_minus_sign():
            return -total if constant == -1 else -Factors(-constant, total)
        return total if constant == 1 else Factors(constant, total)

    @property
    def _ends(self) -> list[Expr]:
        return [end for piece in self.pieces for end in (piece.lower, piece.upper)]

    def _at(self, point: Expr, g: Expr, weight: Expr) -> _Part:
        value, mass = (value_at(part, {self.x: point}) for part in (g, weight))
        if mass == 0 or not value.has(*_UNDEFINED):
            term = S.Zero if mass == 0 else self.context.domain.refine(value) * mass
            if term.is_extended_real is False:
                raise _not_defined(self.subject)
            requires = S.true if mass == 0 else _real_at(value, g, self.x, self.subject, self.context)
            return _Part(term, Outcome(term, requires=requires))
        # At a pole the statistic is infinite, with the sign that it has on the side where the other values are.
        inside = self.context.domain.interior
        sides = [side for side, sign in _SIDES if any(sign in inside.signs(end - point) for end in self._ends)]
        if not (value.is_extended_real and value.is_infinite):
            limits = {limit(g, self.x, point, inside, side) for side in sides or [_SIDES[0][0]]}
            value = limits.pop() if len(limits) == 1 else None
        if value is None or value.has(S.ImaginaryUnit) or not (value.is_infinite or g.has(log)):
            raise _not_defined(self.subject)
        if not value.is_infinite:
            return _Part(value * mass, Outcome(value * mass))  # 0·log 0 is 0
        edges = [fact for fact in inside.facts if fact not in self.context.domain.facts]
        return _Part(value, Outcome(value, requires=And(*edges) if inside.is_positive(mass) else mass > 0), point)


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


def _real_at(value: Expr, g: Expr, x: Symbol, subject: Basic, context: Context) -> Boolean:
    """The same for the constant ones in ``value``, which is ``g`` at one point or on one part of its range."""
    if not any(part.has_free(x) for part in _roots_and_logarithms(g)):
        return S.true
    needed = []
    for part in sorted(_roots_and_logarithms(value) - _roots_and_logarithms(g), key=default_sort_key):
        base = part.args[0]
        if not base.has_free(x) and not context.domain.interior.is_positive(base):
            needed.append(base >= 0 if part.is_Pow and part.exp > 0 else base > 0)
    if (real := context.tidy_condition(And(*needed))) is S.false:
        raise _not_defined(subject)
    return real


def _roots_and_logarithms(expr: Expr) -> set[Expr]:
    """Those that count whatever the parameters are, and so none within cases."""
    if isinstance(expr, Piecewise):
        return set()
    is_one = isinstance(expr, log) or (expr.is_Pow and expr.exp.is_Rational and not expr.exp.is_Integer)
    return set().union({expr} if is_one else (), *map(_roots_and_logarithms, expr.args))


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
