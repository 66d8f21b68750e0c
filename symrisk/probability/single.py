"""The expectation of a function of one variable whose law is known."""

from __future__ import annotations

from sympy import Add, And, Basic, Expr, Integral, Piecewise, S, Sum, Symbol, binomial

from symrisk.algebra.integrals import integrate, summate
from symrisk.algebra.outcome import Outcome
from symrisk.errors import UndefinedError
from symrisk.model.atoms import substitute
from symrisk.model.families import Family, Piece
from symrisk.probability.context import Context
from symrisk.probability.facts.moments import known_moment
from symrisk.steps import Expectation, Step, Variance, say


def expect_under(
    family: Family, g: Expr, x: Symbol, context: Context, shown: Expr | None = None, *given: Basic
) -> Step:
    """E[g(x)] for x with the law ``family``. The page writes ``shown`` for x, conditioned on ``given``.

    The value is ``oo`` or ``-oo`` if it always diverges, and ``UndefinedError`` is raised if it never has a value.
    """
    subject = Expectation(substitute(g, {x: x if shown is None else shown}), *given)

    def derive() -> Step:
        return _from_known_moments(family, g, x, subject, context) or _from_density(family, g, x, subject, context)

    return context.once((family, g, subject), derive)


def variance_under(
    family: Family, g: Expr, x: Symbol, context: Context, shown: Expr | None = None, *given: Basic
) -> Step:
    """Var g(x), with the arguments of ``expect_under``."""
    subject = Variance(substitute(g, {x: x if shown is None else shown}), *given)

    def derive() -> Step:
        mean = expect_under(family, g, x, context, shown, *given)
        if mean.value.is_infinite:
            return Step(subject, S.Infinity, say("As the mean is infinite,"), uses=(mean,))
        square = expect_under(family, g**2, x, context.given(mean.conditions), shown, *given)
        value = square.value if square.value.is_infinite else context.tidy(square.value - mean.value**2)
        otherwise = variance_otherwise(mean)
        if mean.brief and square.brief and g == x:
            return Step(
                subject,
                value,
                square.reason,
                brief=True,
                finite_if=mean.finite_if & square.finite_if,
                otherwise=otherwise,
            )
        return Step(
            subject, value, say("Hence"), (square.subject - mean.subject**2,), (mean, square), otherwise=otherwise
        )

    return context.once((family, g, subject), derive)


def variance_otherwise(mean: Step) -> Expr:
    """A variance that is not finite is infinite, unless there is no mean to measure from."""
    return S.Infinity if mean.otherwise is not None else Piecewise((S.Infinity, mean.all_finite_if), (S.NaN, True))


def _from_known_moments(family: Family, g: Expr, x: Symbol, subject: Basic, context: Context) -> Step | None:
    if (origin := known_moment(family, 0)) is None or (polynomial := g.as_poly(x)) is None:
        return None
    terms, degree = [], max(polynomial.degree(), 0)
    for (power,), coefficient in polynomial.terms():
        for order in range(power + 1) if origin.about != 0 else [power]:
            moment = known_moment(family, order) if order else origin._replace(value=S.One)
            assert moment is not None
            terms.append(coefficient * binomial(power, order) * origin.about ** (power - order) * moment.value)
    highest = known_moment(family, degree)
    assert highest is not None
    finite_if = context.tidy_condition(highest.finite_if)
    reason = say("For the {} law,", family)
    if finite_if is S.true:
        return Step(subject, context.tidy(Add(*terms)), reason, brief=True)
    lower, upper = family.ends
    one_sided = degree % 2 == 0 or not (lower.is_infinite and upper.is_infinite)
    signs = context.domain.signs(polynomial.LC() * (-1 if degree % 2 and lower.is_infinite else 1))
    otherwise = next(iter(signs)) * S.Infinity if one_sided and signs in ({1}, {-1}) else None
    if finite_if is not S.false:
        value = context.given(finite_if).tidy(Add(*terms))
        return Step(subject, value, reason, brief=True, finite_if=finite_if, otherwise=otherwise)
    if otherwise is None:
        raise UndefinedError(
            f"E[{subject.args[0]}] does not exist: {family} has no moment of order {degree}. Try a median or a bounded function."
        )
    return Step(subject, otherwise, say("The {} law has no finite moment of order {}, so", family, degree))


def _from_density(family: Family, g: Expr, x: Symbol, subject: Basic, context: Context) -> Step:
    written, outcomes = zip(*(_over_piece(piece, g, x, context) for piece in family.pieces(x)), strict=True)
    value = Add(*(outcome.value for outcome in outcomes))
    if value.has(S.NaN):
        raise UndefinedError(f"E[{subject.args[0]}] does not exist: it diverges in both directions.")
    finite_if = context.tidy_condition(And(*(outcome.finite_if for outcome in outcomes)))
    otherwise = {outcome.otherwise for outcome in outcomes if outcome.finite_if is not S.true}
    return Step(
        subject,
        context.given(finite_if).tidy(value),
        say("Summing over the values," if family.is_discrete else "Integrating against the density,"),
        through=(Add(*written),),
        requires=And(*(outcome.requires for outcome in outcomes)),
        finite_if=finite_if,
        otherwise=otherwise.pop() if len(otherwise) == 1 else None,
        trusted=all(outcome.trusted for outcome in outcomes),
    )


def _over_piece(piece: Piece, g: Expr, x: Symbol, context: Context) -> tuple[Expr, Outcome]:
    if piece.kind == "point":
        term = piece.weight * substitute(g, {x: piece.lower})
        return term, Outcome(term)
    term, limits = g * piece.weight, (x, piece.lower, piece.upper)
    if piece.kind == "interval":
        return Integral(term, limits), integrate(term, *limits, context.domain)
    k = Symbol(x.name, integer=True)
    return Sum(term, limits), summate(substitute(term, {x: k}), k, piece.lower, piece.upper, context.domain)
