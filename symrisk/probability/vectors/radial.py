"""Functions of a squared distance S = ‖P(Z − ν)‖² of a normal vector, which is a scaled noncentral χ² variable."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from sympy import (
    Add,
    And,
    Basic,
    Dummy,
    Expr,
    Mul,
    Ne,
    Or,
    S,
    binomial,
    default_sort_key,
    exp,
    gamma,
    hyper,
)
from sympy.core.relational import Relational

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.lengths import length
from symrisk.algebra.matrices.monomials import mentions, monomials
from symrisk.algebra.matrices.words import Form
from symrisk.errors import NoClosedForm
from symrisk.model.atoms import substitute
from symrisk.model.families import Gamma
from symrisk.probability.single import expect_under
from symrisk.probability.vectors.families import covariance_of, is_normal, mean_of
from symrisk.probability.vectors.parts import Quadratic, as_quadratic
from symrisk.probability.vectors.polynomials import product
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Expectation, Factors, Label, Step, Terms, Text, say

#: The squared distance, in every function of it.
DISTANCE = Dummy("s", positive=True)
#: For each power a and rate b, the coefficient of sᵃ·exp(−bs).
Kernels = dict[tuple[Expr, Expr], Expr]


@dataclass(frozen=True)
class ChiSquare:
    """S/``scale`` is χ² with ``degrees`` of freedom and noncentrality ``shift``/``scale``. S is ``shown``."""

    shown: Expr
    degrees: Expr
    scale: Expr
    shift: Expr
    shown_shift: Expr

    def with_two_more_degrees(self, space: Workspace) -> ChiSquare:
        return replace(self, shown=space.context.fresh("S V W", positive=True), degrees=self.degrees + 2)

    def in_words(self) -> Text:
        if self.shift == 0:
            return say("{} is {}", self.shown / self.scale, Label(r"\chi^{2}_{#1}", self.degrees))
        return say(
            r"{} is noncentral $\chi^{2}$ with {} degrees of freedom and noncentrality {}",
            self.shown / self.scale,
            self.degrees,
            self.shown_shift / self.scale,
        )


@dataclass(frozen=True)
class Radial:
    """A statistic as a ``form`` in ``DISTANCE``: (Z − ν)ᵀA(Z − ν), for the ``matrix`` A and the ``centre`` ν."""

    form: Form
    vector: Any
    matrix: Form
    centre: Form
    is_projection: bool
    law: ChiSquare

    def but(self, form: Form) -> Radial:
        return replace(self, form=form)

    def offset(self, space: Workspace) -> Form:
        """A(Z − ν)."""
        return self.matrix @ (space.form(self.vector) - self.centre)


def as_radial(form: Form, space: Workspace) -> Radial | None:
    """The first quadratic within the form's coefficients is taken for the distance."""
    inner = (part for coefficient in form.terms.values() for part in _polynomial_parts(coefficient, space))
    found = next(((part, quadratic) for part in inner if (quadratic := as_quadratic(part, space))), None)
    if found is None or not is_normal(found[1].vector) or (radial := _distance(found[1], form, space)) is None:
        return None
    (number, quadratic), writer = found, space.writer
    scale = writer.scalar_value(quadratic.matrix.trace() / radial.matrix.trace())
    rest = quadratic.constant - scale * (radial.centre.T @ radial.matrix @ radial.centre).scalar
    squares = [
        one
        for one in number.atoms(Dummy)
        if space.is_random_number(one) and space.degree(space.alphabet.closed[one]) == 2
    ]
    if not squares:
        return None
    square = min(squares, key=default_sort_key)
    solved = {square: (scale * DISTANCE + rest - number.xreplace({square: S.Zero})) / number.diff(square)}
    terms = {word: _collected(coefficient.xreplace(solved), space) for word, coefficient in form.terms.items()}
    return radial.but(replace(form, terms=terms))


def radial_mean(function: Expr, law: ChiSquare, space: Workspace) -> Step:
    """E[function(S)], with its value worked out."""
    context, subject = space.context, Expectation(substitute(function, {DISTANCE: law.shown}), *space.given)
    kernels = kernels_of(function, space)
    if kernels is None and law.shift == 0:
        mean = expect_under(Gamma(law.degrees / 2, scale=2 * law.scale), function, DISTANCE, context, law.shown)
        known = Step(None, None, say("Here ") + law.in_words() + say("."))
        s = context.fresh("s t u", positive=True)
        return mean.but(uses=(known, *mean.uses)).map(
            lambda part: part.xreplace({DISTANCE: s}) if isinstance(part, Basic) else part
        )
    if kernels is None:
        message = f"No closed form was found for the mean of {subject.args[0]} under a noncentral chi-squared law."
        raise NoClosedForm(f"{message} Use .numeric({{...}}).", subject)
    power, coefficient = leading(kernels)
    finite = context.tidy_condition(And(law.degrees / 2 + power > 0, *(1 + 2 * law.scale * b > 0 for _, b in kernels)))
    # Near 0 the lowest power decides the sign, and far out any term that grows may.
    deciding = (coefficient, *(scale for (_, b), scale in kernels.items() if b != 0))
    signs = frozenset().union(*map(context.domain.signs, deciding)) - {0}
    otherwise = next(iter(signs)) * S.Infinity if len(signs) == 1 else None
    requires = Or(finite, And(*(Ne(scale, 0) for scale in deciding)))
    if finite is S.false:
        if otherwise is None:
            raise NoClosedForm(f"E[{subject.args[0]}] is not finite, and its sign was not found.", subject)
        reason = say("As ") + law.in_words() + say(", the integral diverges:")
        return Step(subject, otherwise, reason, requires=requires)
    steps = {kernel: kernel_mean(*kernel, law, space) for kernel in kernels if kernel != (0, 0)}
    value = combined(
        [(scale, steps[kernel].value if kernel in steps else S.One) for kernel, scale in kernels.items()], space
    )
    conditions = {"finite_if": finite, "otherwise": otherwise, "requires": requires}
    if list(kernels.values()) == [1] and steps:
        return next(iter(steps.values())).but(**conditions)
    line = Terms(
        *(Factors(scale, steps[kernel].subject) if kernel in steps else scale for kernel, scale in kernels.items())
    )
    return Step(subject, value, say("Hence"), (line,), tuple(steps.values()), **conditions)


def kernel_mean(power: Expr, rate: Expr, law: ChiSquare, space: Workspace) -> Step:
    """E[Sᵃ·exp(−bS)], where it is finite: the gamma integral under each term of the Poisson mixture."""
    half, tilt, tidy = law.degrees / 2, 1 + 2 * rate * law.scale, space.context.tidy
    front = tidy((2 * law.scale / tilt) ** power * tilt**-half * _rising(half, power))

    def at(shift: Expr) -> Expr:
        argument = shift * tidy(-1 / (2 * law.scale * tilt))
        if power.is_Integer and power >= 0:
            series = Add(*(binomial(power, k) * (-argument) ** k / _rising(half, S(k)) for k in range(power + 1)))
            return exp(-shift * rate / tilt) * Add(*(tidy(front * term) for term in Add.make_args(series)))
        return front * exp(-shift * rate / tilt) * (hyper([-power], [half], argument) if shift != 0 else 1)

    subject = Expectation(law.shown**power * exp(-rate * law.shown))
    if law.shift == 0:
        return Step(subject, at(S.Zero), say("As ") + law.in_words() + say(","))
    count = space.context.fresh("K J N", integer=True, nonnegative=True)
    given = tidy((2 * law.scale / tilt) ** power * _rising(half + count, power)) * tilt ** -(half + count)
    mixture = say(
        ". So it is {} given a Poisson count {} with mean {}, and",
        Label(r"\chi^{2}_{#1}", law.degrees + 2 * count),
        count,
        law.shown_shift / (2 * law.scale),
    )
    through = (Expectation(given), at(law.shown_shift))
    return Step(subject, at(law.shift), say("The variable ") + law.in_words() + mixture, through)


def kernels_of(function: Expr, space: Workspace) -> Kernels | None:
    """``None`` unless the function is a sum of terms c·sᵃ·exp(−bs) whose powers can be ordered."""
    groups = defaultdict(list)
    for term in Add.make_args(_multiplied_out(function)):
        coefficient, power, rate = S.One, S.Zero, S.Zero
        for factor in Mul.make_args(term):
            base, exponent = factor.as_base_exp()
            if not factor.has(DISTANCE):
                coefficient *= factor
            elif base == DISTANCE and not exponent.has(DISTANCE):
                power += exponent
            elif isinstance(factor, exp) and (line := linear_parts(exponent, DISTANCE)):
                coefficient, rate = coefficient * exp(line[1]), rate - line[0]
            else:
                return None
        groups[power, rate].append(coefficient)
    totals = {kernel: space.context.tidy(Add(*groups[kernel])) for kernel in sorted(groups, key=default_sort_key)}
    kernels = {kernel: total for kernel, total in totals.items() if total != 0} or {(S.Zero, S.Zero): S.Zero}
    return kernels if len(kernels) == 1 or all(power.is_number for power, _ in kernels) else None


def leading(kernels: Kernels) -> tuple[Expr, Expr]:
    """The lowest power and its coefficient, which govern the function near 0."""
    lowest = min(power for power, _ in kernels)
    return lowest, Add(*(coefficient for (power, _), coefficient in kernels.items() if power == lowest))


def combined(terms: list[tuple[Expr, Expr]], space: Workspace) -> Expr:
    """The sum of the products, tidied around its hypergeometric functions."""
    total = Add(*(scale * value for scale, value in terms))
    masks = {part: Dummy(f"F{place}", positive=True) for place, part in enumerate(sorted(total.atoms(hyper), key=str))}
    masked, tidy = total.xreplace(masks), space.context.tidy
    grouped = Add(
        tidy(masked.xreplace(dict.fromkeys(masks.values(), S.Zero))),
        *(tidy(masked.diff(mask)) * mask for mask in masks.values()),
    )
    whole = tidy(masked)
    is_neater = all(whole.count(mask) == 1 for mask in masks.values()) and length(whole) <= length(grouped) - 0.5
    return (whole if is_neater else grouped).xreplace({mask: part for part, mask in masks.items()})


def _distance(quadratic: Quadratic, form: Form, space: Workspace) -> Radial | None:
    """A quadratic form has a χ² law if AΣA is a multiple of A."""
    vector, matrix, column, _ = quadratic
    writer, cov = space.writer, covariance_of(vector, vector, space)
    if (size := writer.scalar_value(matrix.trace())) == 0:
        return None
    stretch = writer.scalar_value((matrix @ matrix).trace() / size)
    if is_projection := writer.is_zero(matrix @ matrix - matrix * stretch):
        matrix, column = matrix * (1 / stretch), column * (1 / stretch)
    spread = (matrix @ cov).trace()
    scale = writer.scalar_value((matrix @ cov @ matrix @ cov).trace() / spread)
    centre = column * -S.Half if is_projection else cov @ column * (-1 / (2 * scale))
    is_chi_square = writer.is_zero(matrix @ cov @ matrix - matrix * scale) and writer.is_zero(
        matrix @ centre * S(2) + column
    )
    if not is_chi_square or not space.context.domain.is_positive(scale):
        return None
    offset, shift = space.form(vector) - centre, mean_of(vector, space) - centre
    if is_projection:
        shown, moved = writer.shown_norm(matrix @ offset), matrix @ shift
        shifts = (S.Zero, S.Zero) if writer.is_zero(moved) else (writer.norm_value(moved), writer.shown_norm(moved))
    else:
        shown = product(space, offset.T, matrix, offset)
        shifts = writer.value(shift.T @ matrix @ shift), writer.shown(shift.T @ matrix @ shift)
    law = ChiSquare(shown, writer.scalar_value(spread / scale), scale, *shifts)
    return Radial(form, vector, matrix, centre, is_projection, law)


def _polynomial_parts(expr: Basic, space: Workspace) -> Iterator[Expr]:
    """The largest parts that are polynomials of degree at most two in the random closed words."""
    if isinstance(expr, Relational):
        expr = expr.lhs - expr.rhs
    if not mentions(expr, space.is_random_number):
        return
    terms = Add.make_args(expr) if isinstance(expr, Expr) else ()
    whole = [term for term in terms if monomials(term, space.is_random_number, 2) is not None]
    for arg in [term for term in terms if term not in whole] if whole else expr.args:
        yield from _polynomial_parts(arg, space)
    if whole:
        yield Add(*whole)
        yield from (part for arg in Add(*whole).args for part in _polynomial_parts(arg, space))


def _collected(expr: Basic, space: Workspace) -> Basic:
    """``expr`` with each polynomial part multiplied out, so that what should cancel does, and constants worked out."""

    def is_variable(part: Basic) -> bool:
        return part == DISTANCE or space.is_random_number(part)

    if not isinstance(expr, Expr) or not mentions(expr, is_variable):
        return (
            space.writer.untidy_value(expr)
            if isinstance(expr, Expr)
            else expr.func(*(_collected(arg, space) for arg in expr.args))
        )
    polynomials = {term: monomials(term, is_variable, 2) for term in Add.make_args(expr)}
    whole = monomials(Add(*(term for term, found in polynomials.items() if found is not None)), is_variable, 2) or {}
    rest = (
        term.func(*(_collected(arg, space) for arg in term.args))
        for term, found in polynomials.items()
        if found is None
    )
    return Add(*(space.writer.scalar_value(scale) * Mul(*monomial) for monomial, scale in whole.items()), *rest)


def _multiplied_out(expr: Expr) -> Expr:
    """Distributes over the sums that hold the distance, and no others."""
    if expr.is_Add and expr.has(DISTANCE):
        return Add(*map(_multiplied_out, expr.args))
    terms = [S.One]
    for factor in Mul.make_args(expr):
        base, exponent = factor.as_base_exp()
        if base.is_Add and base.has(DISTANCE) and exponent.is_Integer and exponent > 0:
            for _ in range(exponent):
                terms = [term * part for term in terms for part in Add.make_args(_multiplied_out(base))]
        else:
            terms = [term * factor for term in terms]
    return Add(*terms)


def _rising(start: Expr, count: Expr) -> Expr:
    """Γ(start + count)/Γ(start)."""
    if not count.is_Integer:
        return gamma(start + count) / gamma(start)
    return Mul(*(start + k for k in range(count))) / Mul(*(start - k for k in range(1, 1 - count)))
