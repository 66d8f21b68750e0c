"""What matrix notation does not reach: higher moments entry by entry, and functions of one linear combination."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from itertools import groupby, product
from typing import Any, NamedTuple

from sympy import Add, Basic, Dummy, Expr, ImmutableMatrix, Mul, S, default_sort_key
from sympy.core.relational import Relational
from sympy.functions.combinatorial.numbers import stirling
from sympy.matrices.expressions.matexpr import MatrixElement

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.matrices.monomials import Monomial, monomials
from symrisk.algebra.matrices.words import Form
from symrisk.model.atoms import data_in, substitute
from symrisk.model.data import Observation
from symrisk.model.families import Beta, Binomial, Family, Gamma, Normal
from symrisk.model.vectors.data import Total, VectorMean
from symrisk.model.vectors.families import Dirichlet, Multinomial, MultivariateNormal
from symrisk.probability.context import Context
from symrisk.probability.vectors.families import covariance_of, is_normal, mean_of
from symrisk.probability.vectors.parts import Affine, as_affine
from symrisk.probability.vectors.polynomials import polynomial_covariance, polynomial_expectation
from symrisk.probability.vectors.radial import DISTANCE, as_radial
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Step, say

_HIGHEST_DEGREE = 12
_VARIABLE = Dummy("u", real=True)


class OneVariable(NamedTuple):
    """An expression rewritten in one scalar observation, the step that gives its law, and the problem about it."""

    expr: Basic
    step: Step
    context: Context


def mean_by_entries(number: Expr, space: Workspace) -> Expr | None:
    """The mean of a polynomial in the entries of the random vectors."""

    def is_entry(part: Basic) -> bool:
        return isinstance(part, MatrixElement) and space.is_random(part.parent)

    if (polynomial := monomials(number, is_entry, _HIGHEST_DEGREE)) is None:
        return None
    terms = []
    for monomial, coefficient in polynomial.items():
        if _is_random(coefficient, space):
            return None
        by_source = groupby(
            sorted(monomial, key=lambda entry: entry.parent.source.name), lambda entry: entry.parent.source
        )
        moments = [_joint_moment(tuple(entries), space) for _, entries in by_source]
        if None in moments:
            return None
        terms.append(Mul(coefficient, *moments))
    return Add(*terms)


def linear_law(statistic: Expr, space: Workspace) -> Step | None:
    """The law of an affine function: normal for normal vectors; binomial or beta for a sum of categories."""
    form = space.read(statistic)
    if form is None or (affine := as_affine(form, space)) is None or not affine.slopes:
        return None
    if not all(map(is_normal, affine.slopes)):
        law = _law_of_categories(affine, space)
        return law and Step(statistic, law, say("Merging the categories into two,"), relation="~")
    mean, cov = polynomial_expectation(statistic, space), polynomial_covariance(statistic, statistic, space)
    assert mean is not None and cov is not None
    centre, spread = space.writer.value(mean.form), space.writer.value(cov.form)
    if form.is_scalar and spread == 0:
        return None
    if not form.is_scalar and space.writer.in_entries and spread.det(method="berkowitz").factor() == 0:
        return None
    law = Normal(centre, var=spread) if form.is_scalar else MultivariateNormal(centre, spread)
    reason = say("A linear function of normal vectors is normal, so")
    requires = space.context.tidy_condition(spread > 0) if form.is_scalar and space.writer.in_entries else S.true
    return Step(statistic, law, reason, uses=(mean.step, cov.step), relation="~", requires=requires)


def in_one_variable(expr: Basic, space: Workspace, *candidates: Expr) -> OneVariable | None:
    """``expr`` as a function of one scalar with a known law: a candidate, a linear combination or a χ² distance."""
    expr = expr.replace(lambda part: isinstance(part, Relational), lambda part: part.func(part.lhs - part.rhs, 0))
    differences = [part.lhs.as_independent(*data_in(part), as_Add=True)[1] for part in expr.atoms(Relational)]
    entries = sorted(expr.atoms(MatrixElement), key=default_sort_key)
    for inner in (*candidates, *entries[:1], *sorted(differences, key=default_sort_key)[:1]):
        if not _is_random(expr.subs(inner, _VARIABLE), space) and (law := linear_law(inner, space)):
            return _with_observation(expr.subs(inner, _VARIABLE), law, space)
    return _of_closed_word(expr, space)


def _of_closed_word(expr: Basic, space: Workspace) -> OneVariable | None:
    if (read := space.read_scalar(expr)) is None:
        return None
    random = [symbol for symbol in space.alphabet.closed if space.is_random_number(symbol) and read.has(symbol)]
    if len(random) == 1 and (law := linear_law(space.writer.untidy_value(random[0]), space)):
        return _with_observation(space.writer.untidy_value(read.xreplace({random[0]: _VARIABLE})), law, space)
    radial = as_radial(Form(space.alphabet, S.One, S.One, {(): read}), space)
    if radial is None or radial.law.shift != 0 or any(radial.form.scalar.has(symbol) for symbol in random):
        return None
    law = Gamma(radial.law.degrees / 2, scale=2 * radial.law.scale)
    step = Step(
        radial.law.shown,
        law,
        say("As ") + radial.law.in_words() + say(","),
        relation="~",
        requires=radial.law.degrees > 0,
    )
    return _with_observation(radial.form.scalar.xreplace({DISTANCE: _VARIABLE}), step, space)


def _with_observation(expr: Basic, law: Step, space: Workspace) -> OneVariable:
    variable = Observation(space.context.fresh("U V W").name, law.value)
    named = law.but(remark=say("Call this variable {}.", variable))
    context = space.context.but(sources=(variable,)).given(law.conditions)
    return OneVariable(substitute(expr, {_VARIABLE: variable}), named, context)


def in_variable(function: Callable[[Expr], Basic], law: Step, space: Workspace) -> OneVariable:
    """``function`` of a new scalar observation with this law."""
    return _with_observation(function(_VARIABLE), law, space)


def _is_random(expr: Basic, space: Workspace) -> bool:
    return any(space.is_random(one) or isinstance(one, Total) for one in data_in(expr))


def _law_of_categories(affine: Affine, space: Workspace) -> Family | None:
    if len(affine.slopes) != 1 or not affine.offset.is_scalar or affine.offset.terms or not space.writer.in_entries:
        return None
    ((vector, slope),) = affine.slopes.items()
    family, draws = vector.source.family, vector.source.size if isinstance(vector, VectorMean) else S.One
    chosen = space.writer.matrix(slope) / draws
    if set(chosen) != {0, 1}:
        return None
    if isinstance(family, Multinomial):
        return Binomial(family.m * draws, space.writer.scalar_value((slope @ space.form(family.probs)).scalar / draws))
    if not isinstance(family, Dirichlet) or draws != 1:
        return None
    alphas = space.writer.matrix(space.form(family.alphas))
    return Beta(chosen.dot(alphas), sum(alphas) - chosen.dot(alphas))


def _joint_moment(entries: Monomial, space: Workspace) -> Expr | None:
    """Of entries that share a source."""
    check_deadline()
    vector, family = entries[0].parent, entries[0].parent.source.family
    if is_normal(vector) or len(entries) <= 2:
        return _paired_moment(entries, space)
    if any(entry.parent != vector for entry in entries):
        return None
    powers = Counter(int(entry.i) for entry in entries)
    draws = vector.source.size if isinstance(vector, VectorMean) else S.One
    if isinstance(family, Multinomial):
        return _multinomial_moment(powers, family.m * draws, _column(family.probs, space)) / draws ** len(entries)
    if not isinstance(family, Dirichlet) or draws != 1:
        return None
    alphas = _column(family.alphas, space)
    top = Mul(*(alphas[place] + k for place, power in powers.items() for k in range(power)))
    return top / Mul(*(sum(alphas) + k for k in range(len(entries))))


def _paired_moment(entries: Monomial, space: Workspace) -> Expr:
    """E[Z f] = E[Z] E[f] + Σ Cov(Z, Zⱼ) E[∂f/∂Zⱼ], for normal vectors; up to degree two, for any."""

    def written_out(key: Any, form: Any) -> ImmutableMatrix:
        return space.context.once(key, lambda: space.writer.matrix(form()))

    @cache
    def moment(factors: Monomial) -> Expr:
        if not factors:
            return S.One
        first, *rest = factors
        total = written_out(("mean", first.parent), lambda: mean_of(first.parent, space))[first.i] * moment(tuple(rest))
        for place, other in enumerate(rest):
            pair = first.parent, other.parent
            cov = written_out(("covariance", *pair), partial(covariance_of, first.parent, other.parent, space))[
                first.i, other.i
            ]
            total += cov * moment((*rest[:place], *rest[place + 1 :])) if cov != 0 else 0
        return total

    return moment(entries)


def _multinomial_moment(powers: Counter[int], trials: Expr, probs: ImmutableMatrix) -> Expr:
    """Powers are sums of falling factorials, whose joint mean is m(m − 1)⋯ times powers of the probabilities."""
    terms = []
    for orders in product(*(range(1, power + 1) for power in powers.values())):
        parts = (
            stirling(power, order) * probs[place] ** order
            for (place, power), order in zip(powers.items(), orders, strict=True)
        )
        terms.append(Mul(*parts, *(trials - k for k in range(sum(orders)))))
    return Add(*terms)


def _column(vector: Basic, space: Workspace) -> ImmutableMatrix:
    return space.writer.matrix(space.form(vector))
