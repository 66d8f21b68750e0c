"""A vector parameter as a variable, and means that are linear in it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from sympy import Add, Basic, Eq, Expr, ImmutableMatrix, MatrixSymbol, Ne, Symbol, expand

from symrisk.algebra.domain import Domain
from symrisk.algebra.matrices.nodes import explicit
from symrisk.algebra.matrices.words import Form
from symrisk.errors import ModelError, NoClosedForm
from symrisk.model.atoms import substitute
from symrisk.model.vectors.data import VectorObservation
from symrisk.model.vectors.families import Dirichlet, VectorFamily
from symrisk.probability.vectors.parts import as_affine
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Step


@dataclass(frozen=True)
class Parameter:
    """``key`` is a matrix symbol or a column of symbols, and ``variable`` a random vector that stands for it."""

    key: Basic
    variable: VectorObservation

    @classmethod
    def of(cls, key: Basic, law: VectorFamily, space: Workspace) -> Parameter:
        if not key.is_Matrix or key.shape != (law.dimension, 1):
            raise ModelError(f"{law} is the law of a column of {law.dimension} entries, but {key} is not one.")
        if not isinstance(key, MatrixSymbol):
            symbols = [entry for entry in key if isinstance(entry, Symbol)]
            spare = isinstance(law, Dirichlet) and expand(Add(*key)) == 1
            if len(set(symbols)) != len(symbols) or len(symbols) < len(key) - spare:
                raise ModelError(f"The entries of the parameter {list(key)} must be different symbols.")
        named = key[0] if isinstance(key, ImmutableMatrix) and len(key) == 1 else key
        name = named.name if isinstance(named, MatrixSymbol | Symbol) else space.writer.name_of(key, "theta")
        return cls(key, VectorObservation.holding(name, law))

    def put_into(self, expr: Expr) -> Expr:
        """``expr`` in terms of the variable."""
        entries = enumerate(self.key) if isinstance(self.key, ImmutableMatrix) else ()
        by_entry = {entry: self.variable[place, 0] for place, entry in entries if entry.is_Symbol}
        return substitute(expr, {self.key: self.variable, **by_entry})

    def is_in(self, expr: Basic) -> bool:
        return not expr.free_symbols.isdisjoint(self.key.free_symbols)

    def linear_parts(self, expr: Expr, space: Workspace) -> tuple[Form, Form] | None:
        """D and c, if ``expr`` is Dθ + c."""
        form = space.read(self.put_into(expr))
        if form is None or (affine := as_affine(form, space.over(self.variable))) is None:
            return None
        return affine.slopes.get(self.variable, space.alphabet.zero(form.rows, self.variable.rows)), affine.offset


class Fit(NamedTuple):
    """The estimates of some parameters, and the working, whose last line is the estimate of ``key``."""

    values: dict[Basic, Expr]
    step: Step
    key: Basic

    @classmethod
    def of(cls, key: Basic, step: Step) -> Fit:
        if isinstance(key, MatrixSymbol):
            return cls({key: step.value}, step, key)
        found = explicit(step.value) if step.value.is_Matrix else [step.value]
        return cls(dict(zip(key if key.is_Matrix else [key], found, strict=True)), step, key)


def require_unrestricted(key: Basic, space: Workspace, *, on_simplex: bool = False) -> None:
    if restriction := restriction_on(key, space, on_simplex=on_simplex):
        raise NoClosedForm(
            f"The likelihood of vector data is maximised here over all values, which {restriction} forbids. "
            "Drop that, or write the model in the parameters that are free."
        )


def restriction_on(vector: Basic, space: Workspace, *, on_simplex: bool = False) -> str | None:
    """In words, what keeps a parameter from ranging over all real vectors, or over all probabilities."""
    symbols = sorted(vector.free_symbols, key=str)
    whole = Domain()
    if on_simplex and not isinstance(vector, MatrixSymbol):
        total = expand(Add(*vector))
        whole = Domain([Eq(total, 1), *(entry > 0 for entry in vector), *(entry < 1 for entry in vector)])
    for fact in space.context.problem.assumed:
        if fact.has(*symbols) and not isinstance(fact, Ne) and not whole.proves(fact):
            return f"the assumption {fact}"
    for symbol in symbols:
        is_signed = symbol.is_nonnegative or symbol.is_nonpositive
        if not symbol.is_Matrix and (symbol.is_integer or (is_signed and not on_simplex)):
            return f"{symbol} being {'an integer' if symbol.is_integer else 'of one sign'}"
    return None


def column_of(symbols: Any) -> Basic:
    """The parameters as one vector."""
    first, *others = symbols
    return first if first.is_Matrix and not others else ImmutableMatrix(list(symbols))
