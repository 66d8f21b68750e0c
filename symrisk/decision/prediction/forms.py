"""Classes of predictors that are linear in their coefficients, and the one that fits the training data best."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from sympy import Add, Basic, Dummy, Expr, ImmutableMatrix, Mul, Ne, S, Sum, Symbol, Tuple, expand_mul
from sympy.core.relational import Relational

from symrisk.algebra.matrices import entries
from symrisk.errors import ModelError
from symrisk.model.atoms import substitute
from symrisk.model.data import index_for
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, Terms, Text, say


class LinearForm(NamedTuple):
    """``offset`` plus each coefficient times its feature."""

    coefficients: tuple[Symbol, ...]
    features: tuple[Expr, ...]
    offset: Expr

    @classmethod
    def of(cls, form: Expr, coefficients: Sequence[Symbol]) -> LinearForm:
        features = tuple(form.diff(coefficient) for coefficient in coefficients)
        has_step = any(test.has(*coefficients) for test in form.atoms(Relational))
        if has_step or any(feature == 0 or feature.has(*coefficients) for feature in features):
            raise ModelError(f"{form} must be linear in each of {list(coefficients)}, as a + b*x + c*x**2 is.")
        return cls(tuple(coefficients), features, form.xreplace(dict.fromkeys(coefficients, S.Zero)))

    def with_values(self, values: Sequence[Expr]) -> Expr:
        return Add(self.offset, *(value * feature for value, feature in zip(values, self.features, strict=True)))


def require_values_at(functions: Iterable[Expr], places: Iterable[Mapping[Basic, Basic]]) -> None:
    for function, place in product(functions, places):
        value = function.xreplace(place)
        if value.has(S.NaN, S.ComplexInfinity) or (value.is_number and not value.is_real):
            raise ModelError(f"{function} has no real value at {place}. Choose another input or another form.")


def inverted(gram: ImmutableMatrix) -> tuple[Expr, ImmutableMatrix]:
    """A scale and a matrix whose product is the inverse."""
    try:
        return entries.inverse(gram)
    except ModelError:
        raise ModelError(
            "The features are linearly dependent on these inputs, so the coefficients are not determined. "
            "Drop a feature, or give more inputs that differ."
        ) from None


def solve_normal_equations(
    form: LinearForm, table: ImmutableMatrix, subject: Basic, reason: Text, uses: tuple[Step, ...], context: Context
) -> Step:
    """``table`` holds the products of the features with each other, and in its last column with the response."""
    masks = {total: Dummy(f"s{place}", real=True) for place, total in enumerate(sorted(table.atoms(Sum), key=str))}
    back = {mask: total for total, mask in masks.items()}
    masked = table.xreplace(masks)
    scale, adjugate = inverted(masked[:, :-1])
    values = [context.tidy(scale * entry).xreplace(back) for entry in adjugate * masked[:, -1]]
    rows = [Label("#1 = #2", Terms(*map(Mul, row[:-1], form.coefficients)), row[-1]) for row in table.tolist()]
    template = r" \\ ".join(f"&#{place + 1}" for place in range(min(len(rows), 9)))
    system = Label(rf"\begin{{aligned}} {template} \end{{aligned}}", *rows[:9]) if len(rows) > 1 else rows[0]
    equations = Step(None, None, reason + say(" {}.", system), uses=uses)
    determinant = (1 / scale if scale != 1 else Mul(*masked[:, :-1].diagonal())).xreplace(back)
    extras = {"coefficients": dict(zip(form.coefficients, values, strict=True))}
    reason = say("Solving for the coefficients,")
    return Step(
        subject, form.with_values(values), reason, uses=(equations,), requires=Ne(determinant, 0), extras=extras
    )


def empirical_risk_minimizer(form: Expr, context: Context) -> Step:
    """``options["training"]`` pairs each variable with its values: an indexed base, or a tuple of them."""
    options, response = context.problem.options, context.problem.target
    linear, training, size = LinearForm.of(form, options["coefficients"]), dict(options["training"]), options["size"]

    is_listed = all(isinstance(values, Tuple) for values in training.values())
    rows = [{key: values[row] for key, values in training.items()} for row in range(size if is_listed else 0)]
    require_values_at((*linear.features, linear.offset), rows)

    def total(g: Expr) -> Expr:
        if is_listed:
            return Add(*(substitute(g, row) for row in rows))
        i = index_for(g, size, *training.values())
        terms = (term.as_independent(*training, as_Add=False) for term in Add.make_args(expand_mul(g)))
        at = {key: values[i] for key, values in training.items()}
        return Add(*(scale * (Sum(substitute(part, at), (i, 1, size)) if part != 1 else size) for scale, part in terms))

    columns = (*linear.features, response - linear.offset)
    table = ImmutableMatrix([[total(one * other) for other in columns] for one in linear.features])
    reason = say(
        "The mean squared error on the training data is quadratic in the coefficients, and least where its gradient "
        "vanishes. That gives the normal equations"
    )
    return solve_normal_equations(linear, table, Label(r"\hat{f}"), reason, (), context)
