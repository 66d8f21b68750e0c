"""The letters by which a solution refers to a model's explicit matrices."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sympy import Basic, ImmutableMatrix, MatrixSymbol

from symrisk.model.atoms import Datum
from symrisk.model.vectors.families import Dirichlet, Multinomial, MultivariateNormal, Regression


def matrix_names(symbols_and_sources: Iterable[Any]) -> dict[Basic, str]:
    """X for a design, μ for a mean and so on, or the next letter that no symbol has taken."""
    parts = list(symbols_and_sources)
    families = [part.source.family for part in parts if isinstance(part, Datum)]
    taken = {str(part) for part in parts} | {str(one) for family in families for one in family.atoms(MatrixSymbol)}
    names: dict[Basic, str] = {}
    for matrix, wanted in (role for family in families for role in _roles(family)):
        if isinstance(matrix, ImmutableMatrix) and matrix not in names and not is_plain(matrix):
            letters = [*wanted.split(), *(f"{wanted.split()[0]}_{number}" for number in range(2, len(taken) + 3))]
            names[matrix] = next(letter for letter in letters if letter not in taken)
            taken.add(names[matrix])
    return names


def is_plain(matrix: ImmutableMatrix) -> bool:
    """Whether it is a multiple of the identity or of a column of ones, which needs no letter."""
    if matrix.cols == 1:
        return len(set(matrix)) == 1
    return bool(matrix.is_square and matrix == matrix[0, 0] * ImmutableMatrix.eye(matrix.rows))


def _roles(family: Any) -> list[tuple[Basic, str]]:
    if isinstance(family, Regression):
        return [(family.design, "X Z D"), (family.coefficients, "beta theta gamma"), (family.cov, "Sigma V")]
    if isinstance(family, MultivariateNormal):
        return [(family.mean, "mu theta eta"), (family.cov, "Sigma V")]
    if isinstance(family, Multinomial):
        return [(family.probs, "p theta q")]
    return [(family.alphas, "alpha a gamma")] if isinstance(family, Dirichlet) else []
