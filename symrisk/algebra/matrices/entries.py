"""Products and inverses of explicit matrices, in a polynomial ring and free of fractions."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from sympy import Expr, ImmutableMatrix, Mul, S, sring
from sympy.polys.matrices import DomainMatrix

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.factoring import factors_of
from symrisk.errors import ModelError


def product(matrices: Sequence[ImmutableMatrix]) -> ImmutableMatrix:
    if len(matrices) == 1:
        return matrices[0]
    factors = _in_one_ring(matrices)
    while len(factors) > 1:
        check_deadline()
        # The smallest result first: an n × n hat matrix is formed only if it is asked for.
        place = min(range(len(factors) - 1), key=lambda at: factors[at].shape[0] * factors[at + 1].shape[1])
        factors[place : place + 2] = [factors[place] * factors[place + 1]]
    return ImmutableMatrix(factors[0].to_Matrix())


def inverse(matrix: ImmutableMatrix) -> tuple[Expr, ImmutableMatrix]:
    """A scale and a matrix whose product is the inverse. The scale is one over the determinant, or 1."""
    if matrix.is_diagonal():
        determinant, adjugate = S.One if all(matrix.diagonal()) else S.Zero, None
    else:
        (polynomials,) = _in_one_ring([matrix])
        adjugate, determinant = polynomials.to_dense().adj_det()
        determinant = polynomials.domain.to_sympy(determinant)
    constant, factors = factors_of(determinant)
    if constant == 0:
        raise ModelError(f"The matrix {matrix} has no inverse. A design needs linearly independent columns.")
    if adjugate is None:
        return S.One, ImmutableMatrix.diag(*(1 / entry for entry in matrix.diagonal()))
    return 1 / Mul(constant, *(factor**power for factor, power in factors.items())), ImmutableMatrix(
        adjugate.to_Matrix()
    )


def is_singular(matrix: ImmutableMatrix) -> bool:
    """Whatever the values of its symbols."""
    (polynomials,) = _in_one_ring([matrix])
    return not polynomials.to_dense().det()


def _in_one_ring(matrices: Sequence[ImmutableMatrix]) -> list[DomainMatrix]:
    cells = [matrix.todok() for matrix in matrices]
    ring, elements = sring([entry for one in cells for entry in one.values()] or [S.Zero], field=True)
    domain = ring.to_domain() if ring.gens else ring.domain
    values = iter(elements if ring.gens else [element.LC for element in elements])
    return [
        DomainMatrix.from_dok(dict(zip(one, islice(values, len(one)), strict=True)), matrix.shape, domain)
        for matrix, one in zip(matrices, cells, strict=True)
    ]
