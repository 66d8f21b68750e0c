"""The families of random vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn, Self

from sympy import (
    Add,
    And,
    Basic,
    ConditionSet,
    Determinant,
    Eq,
    Expr,
    Interval,
    Inverse,
    MatAdd,
    MatMul,
    MatrixBase,
    MatrixExpr,
    MatrixSymbol,
    Mul,
    Piecewise,
    Product,
    S,
    Set,
    Sum,
    Symbol,
    Transpose,
    exp,
    expand,
    factor,
    factorial,
    gamma,
    pi,
    sqrt,
)
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.sets import MatrixSet

from symrisk.algebra.matrices.nodes import Diagonal, Scalar, worked_out
from symrisk.errors import ModelError, NoClosedForm
from symrisk.model.atoms import has_data
from symrisk.model.data import index_for
from symrisk.model.families.base import POSITIVE, PROBABILITY, TRIALS, Family, require
from symrisk.model.families.conventions import variance_constraints
from symrisk.model.inputs import as_expression
from symrisk.model.sets import membership
from symrisk.model.vectors.data import VectorObservation, VectorSample
from symrisk.model.vectors.inputs import as_column, as_matrix, dimensions, settled, size_of

#: The minors of a covariance matrix with symbols in it become constraints up to this size.
_LARGEST_MINOR = 4


class VectorFamily(Family):
    """The law of a column of ``dimension`` entries."""

    is_vector = True
    is_discrete = False
    is_continuous = True

    @classmethod
    def _from_args(cls, *args: Basic) -> Self:
        return super()._from_args(*(settled(arg) if arg.is_Matrix else arg for arg in args))

    @property
    def dimension(self) -> Expr:
        return S(next(arg for arg in self.args if arg.is_Matrix).shape[0])

    @property
    def free_symbols(self) -> set[Basic]:
        return super().free_symbols.union(*(size.free_symbols for size in dimensions(self)))

    @property
    def sizes(self) -> tuple[Expr, ...]:
        return tuple(sorted(dimensions(self), key=str))

    @property
    def integer_parameters(self) -> tuple[Expr, ...]:
        return self.sizes

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return (*(size >= 1 for size in sorted(dimensions(self), key=str)), *self._joint_constraints())

    @property
    def support(self) -> Set:
        return MatrixSet(self.dimension, 1, S.Reals)

    def observation(self, name: str) -> VectorObservation:
        return VectorObservation.holding(name, self)

    def sample(self, name: str, size: Expr, *index: Symbol) -> VectorSample:
        if index:
            raise ModelError(
                f"The vectors of the sample {name} must have one law. Use an Observation for each, or a LinearModel."
            )
        return VectorSample._holding(name, self, size)

    def density(self, x: Any) -> Expr:
        x = as_column(x, "the point")
        if x.shape[0] != self.dimension:
            raise ModelError(f"The point has {x.shape[0]} entries, but the law has {self.dimension}.")
        inside = self.allows(x)
        return S.Zero if inside is S.false else Piecewise((self.formula(x), inside), (0, True))

    def allows(self, x: MatrixExpr) -> Boolean:
        """Whether ``x`` is in the support."""
        return S.true

    def pieces(self, x: Symbol) -> NoReturn:
        raise ModelError(f"{self} is the law of a vector, and the law of a number is needed here.")

    def cdf(self, x: Any) -> NoReturn:
        raise NoClosedForm(f"{self} has no distribution function in closed form. Ask for the probability of an event.")


class MultivariateNormal(VectorFamily):
    """``MultivariateNormal(mean, cov)``. A ``MatrixSymbol`` in ``cov`` is taken to be positive definite."""

    def __new__(cls, mean: Any, cov: Any) -> Self:
        return cls._from_args(as_column(mean, "the mean"), as_matrix(cov, "the covariance, as in sigma**2*eye(3),"))

    @property
    def mean(self) -> MatrixExpr:
        return self.args[0]

    @property
    def cov(self) -> MatrixExpr:
        return self.args[-1]

    def formula(self, x: MatrixExpr) -> Expr:
        error = MatAdd(x, MatMul(-1, self.mean))
        distance = Scalar(MatMul(Transpose(error), Inverse(self.cov), error))
        return worked_out(exp(-distance / 2) / sqrt((2 * pi) ** self.dimension * Determinant(self.cov)))

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        return covariance_constraints(self.cov)

    def _validate(self) -> None:
        require_covariance(self.cov, self.dimension)

    def _latex(self, printer: Any) -> str:
        size, mean, cov = map(printer._print, (self.dimension, self.mean, self.cov))
        return rf"N_{{{size}}}\left({mean},\ {cov}\right)"


class Regression(VectorFamily):
    """What the two laws of a linear model share: the mean is ``design`` times ``coefficients``."""

    @property
    def design(self) -> MatrixExpr:
        return self.args[0]

    @property
    def coefficients(self) -> MatrixExpr:
        return self.args[1]

    @property
    def mean(self) -> MatrixExpr:
        return MatMul(self.design, self.coefficients)

    @property
    def cov(self) -> MatrixExpr:
        return self.args[2]

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        return [(None, self.design), (None, self.coefficients), ("var", self.cov)]

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        return covariance_constraints(self.cov)

    def _validate(self) -> None:
        if self.design.shape[1] != self.coefficients.shape[0]:
            raise ModelError(
                f"The design is {size_of(self.design)}, but there are {self.coefficients.shape[0]} coefficients. "
                "Give it a row for each observation and a column for each coefficient."
            )
        require_covariance(self.cov, self.dimension)


class AnyRegression(Regression):
    """Any law with the mean and the covariance of a linear model."""

    is_continuous = False

    def formula(self, x: Expr) -> NoReturn:
        raise NoClosedForm("This linear model assumes no law for its errors. Give it normal=True for this question.")

    def _latex(self, printer: Any) -> str:
        return rf"\left({printer._print(self.mean)}, {printer._print(self.cov)}\right)"


class NormalRegression(Regression, MultivariateNormal):
    """A linear model with normal errors."""


class _OnSimplex(VectorFamily):
    def _validate(self) -> None:
        if self.dimension == 1:
            raise ModelError(f"{type(self).__name__} needs at least two categories.")

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return (self.dimension >= 2, *super().constraints)


class Multinomial(_OnSimplex):
    """The counts in each category of ``m`` independent trials. ``probs`` lists every category, and sums to 1."""

    is_discrete = True
    is_continuous = False

    def __new__(cls, m: Any, probs: Any) -> Self:
        return cls._from_args(as_expression(m, "Multinomial's m"), as_column(probs, "the probabilities"))

    @property
    def m(self) -> Expr:
        return self.args[0]

    @property
    def probs(self) -> MatrixExpr:
        return self.args[1]

    @property
    def sizes(self) -> tuple[Expr, ...]:
        return (self.m, *super().sizes)

    @property
    def support(self) -> Set:
        x = MatrixSymbol("x", self.dimension, 1)
        return ConditionSet(x, Eq(total(x), self.m), MatrixSet(self.dimension, 1, S.Naturals0))

    def allows(self, x: MatrixExpr) -> Boolean:
        return And(Eq(total(x), self.m), *(membership(count, S.Naturals0) for count in _written_entries(x)))

    def formula(self, x: MatrixExpr) -> Expr:
        return factorial(self.m) * _over(Product, lambda p, count: p**count / factorial(count), self.probs, x)

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        probs = _written_entries(self.probs)
        # Each is at most 1 because the others are not negative, but sign proofs do better for being told.
        bounded = (PROBABILITY.holds(p) if p.is_Symbol else p >= 0 for p in probs)
        return (self.m >= 0, *bounded, *([Eq(factor(Add(*probs)), 1)] if probs else []))

    def _validate(self) -> None:
        super()._validate()
        require(self.m, TRIALS, "Multinomial's m")
        for p in (probs := _written_entries(self.probs)):
            require(p, PROBABILITY, "Each of Multinomial's probabilities")
        if probs and (whole := factor(Add(*probs))).is_number and whole != 1:
            raise ModelError(f"Multinomial's probabilities add up to {whole}, not to 1. List every category.")


class Dirichlet(_OnSimplex):
    """A random vector of probabilities, with density proportional to ∏ xⱼ^(αⱼ − 1)."""

    def __new__(cls, alphas: Any) -> Self:
        return cls._from_args(as_column(alphas, "Dirichlet's alphas"))

    @property
    def alphas(self) -> MatrixExpr:
        return self.args[0]

    @property
    def support(self) -> Set:
        x = MatrixSymbol("x", self.dimension, 1)
        return ConditionSet(x, Eq(total(x), 1), MatrixSet(self.dimension, 1, Interval(0, 1)))

    def allows(self, x: MatrixExpr) -> Boolean:
        return And(Eq(expand(total(x)), 1), *(entry >= 0 for entry in _written_entries(x)))

    def formula(self, x: MatrixExpr) -> Expr:
        return gamma(total(self.alphas)) * _over(Product, lambda a, p: p ** (a - 1) / gamma(a), self.alphas, x)

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        scale = self.alphas.as_coeff_mmul()[0] if self.alphas.is_MatMul else S.One
        return tuple(alpha > 0 for alpha in (scale, *_written_entries(self.alphas)) if not has_data(alpha))

    def _validate(self) -> None:
        super()._validate()
        for alpha in _written_entries(self.alphas):
            require(alpha, POSITIVE, "Each of Dirichlet's alphas")


def total(column: MatrixExpr) -> Expr:
    return _over(Sum, lambda entry: entry, column)


def covariance_constraints(cov: MatrixExpr) -> tuple[Boolean, ...]:
    """What makes ``cov`` positive definite, as far as it is a condition on scalars."""
    if isinstance(cov, Diagonal):
        return ()
    if not isinstance(cov, MatrixBase):
        scales = (Mul(*(arg for arg in term.args if not arg.is_Matrix)) for term in cov.atoms(MatMul))
        return tuple(fact for scale in sorted(scales, key=str) for fact in variance_constraints(scale))
    facts = [fact for variance in dict.fromkeys(cov.diagonal()) for fact in variance_constraints(variance)]
    if not cov.is_diagonal():
        largest = min(cov.rows, _LARGEST_MINOR) if cov.free_symbols else cov.rows
        facts += [_minor_is_positive(cov[:size, :size], facts) for size in range(2, largest + 1)]
    return tuple(facts)


def require_covariance(cov: MatrixExpr, dimension: Expr) -> None:
    if cov.shape != (dimension, dimension):
        raise ModelError(f"The covariance is {size_of(cov)}, but the vector has {dimension} entries.")
    if isinstance(cov, MatrixBase) and cov != cov.T and any(factor(gap) != 0 for gap in cov - cov.T):
        raise ModelError(f"The covariance {cov} is not symmetric. Look at its entries off the diagonal.")
    if not (cov.free_symbols and isinstance(cov, MatrixBase)) and S.false in covariance_constraints(cov):
        raise ModelError(f"The covariance {cov} is not positive definite. Look at its variances and correlations.")


def _minor_is_positive(block: MatrixBase, known: list[Boolean]) -> Boolean:
    powers = (
        part.as_base_exp()
        for part in Mul.make_args(factor(block.det(method="berkowitz" if block.free_symbols else "bareiss")))
    )
    return expand(Mul(*(base**power for base, power in powers if (base > 0) not in known))) > 0


def _written_entries(column: MatrixExpr) -> list[Expr]:
    return list(column) if isinstance(column, MatrixBase) else []


def _over(operation: type[Sum | Product], term: Any, *columns: MatrixExpr) -> Expr:
    length = S(columns[0].shape[0])
    if length.is_Integer:
        return (Add if operation is Sum else Mul)(*(term(*(one[j, 0] for one in columns)) for j in range(length)))
    j = index_for(*columns)
    return operation(term(*(one[j - 1, 0] for one in columns)), (j, 1, length))
