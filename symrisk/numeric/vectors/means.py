"""The mean of expressions in the entries of vector data, by the method that suits their law."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import product
from typing import Any

from sympy import Add, Basic, Dummy, Expr, Float, ImmutableMatrix, Mul, preorder_traversal

from symrisk.model.atoms import data_in, has_data, substitute
from symrisk.model.data import Observation
from symrisk.model.families import Normal
from symrisk.model.vectors.families import AnyRegression, Dirichlet, Multinomial, MultivariateNormal
from symrisk.numeric.arrays import CannotTell, np, quietly
from symrisk.numeric.effort import QUICK, Effort
from symrisk.numeric.means import means_at
from symrisk.numeric.report import Estimate
from symrisk.numeric.vectors import nodes
from symrisk.numeric.vectors.points import Written, doubles, entries_of

#: Under a prior the outcomes are added up as expressions, so there may be only so many.
_MOST_OUTCOMES = 400
#: Two numbers that differ by less than this share differ only by rounding.
_AGREEMENT = 1e-9
_HIGHEST_POWER = 5


@quietly
def means(exprs: Sequence[Expr], written: Written, effort: Effort) -> list[Estimate]:
    """Over the data, and over the prior too if ``written`` has its parameters."""
    laws = list(written.families.values())
    if all(isinstance(law, MultivariateNormal) for law in laws):
        return _in_polar_coordinates(exprs, written, effort) or over_prior(
            _standardised(exprs, written), written, effort
        )
    if written.parameters and all(isinstance(law, Multinomial) for law in laws):
        return over_prior([_summed(expr, written) for expr in exprs], written, effort)
    if written.parameters and all(isinstance(law, AnyRegression) for law in laws):
        # Normal errors are one of the laws that the model allows.
        return over_prior(_standardised(exprs, written), written, effort)
    if written.parameters or any(map(has_data, exprs)):
        raise CannotTell("these laws are not averaged together")
    if all(isinstance(law, Multinomial) for law in laws):
        return nodes.estimates(exprs, [_listed(written, True)], "enumeration")
    method = "quadrature" if any(isinstance(law, Dirichlet) for law in laws) else "two laws with the given moments"
    return nodes.estimates(exprs, [_listed(written, False), _listed(written, True)], method)


def over_prior(exprs: Sequence[Expr], written: Written, effort: Effort) -> list[Estimate]:
    """What is left in ``exprs`` is scalar data and the prior's variables."""
    scalars = {}
    for key, entries in written.parameters.items():
        law = written.law(written.problem.prior[key])
        if isinstance(law, Dirichlet):
            if len(written.parameters) > 1 or any(map(has_data, exprs)):
                raise CannotTell("a Dirichlet prior is averaged only by itself")
            return nodes.estimates(exprs, [nodes.simplex(law, entries, fine) for fine in (False, True)], "quadrature")
        if law.is_vector:
            exprs = [expr.xreplace(_from_standard(law, entries, f"prior {key}")) for expr in exprs]
        else:
            scalars[key] = law
    return means_at(exprs, {}, prior=scalars or None, effort=effort)


def _listed(written: Written, fine: bool) -> nodes.Nodes:
    parts = []
    for source, law in written.families.items():
        rows = written.draws[source]
        if isinstance(law, Multinomial):
            parts += [nodes.counts(law, row) for row in rows]
        elif isinstance(law, Dirichlet):
            parts += [nodes.simplex(law, row, fine) for row in rows]
        else:
            parts.append(nodes.two_moments(law, rows, fine))
    return reduce(nodes.Nodes.times, parts)


def _summed(expr: Expr, written: Written) -> Expr:
    draws = [
        (law, row, nodes.outcomes(law)) for source, law in written.families.items() for row in written.draws[source]
    ]
    if np.prod([len(listed) for *_, listed in draws], dtype=float) > _MOST_OUTCOMES:
        raise CannotTell("there are too many outcomes to list")
    terms = []
    for choice in product(*(listed for *_, listed in draws)):
        columns = [ImmutableMatrix(counts) for counts in choice]
        values = {
            x: count
            for (_, row, _), column in zip(draws, columns, strict=True)
            for x, count in zip(row, column, strict=True)
        }
        terms.append(
            Mul(*(law.formula(column) for (law, *_), column in zip(draws, columns, strict=True)), expr.xreplace(values))
        )
    return Add(*terms)


def _standardised(exprs: Sequence[Expr], written: Written) -> list[Expr]:
    values: dict[Basic, Expr] = {}
    for source, law in written.families.items():
        for number, row in enumerate(written.draws[source]):
            values |= _from_standard(law, row, f"{source.name} {number}")
    return [expr.xreplace(values) for expr in exprs]


def _from_standard(law: Any, symbols: Sequence[Basic], name: str) -> dict[Basic, Expr]:
    """The change of variables x = μ + Lz, which turns the density into a product of standard ones."""
    noise = [Observation(f"{name} {place}", Normal(0, 1)) for place in range(len(symbols))]
    shifts = (
        Add(*(Float(weight) * z for weight, z in zip(row, noise, strict=True) if weight)) for row in nodes.cholesky(law)
    )
    return {symbol: centre + shift for symbol, centre, shift in zip(symbols, entries_of(law.mean), shifts, strict=True)}


def _in_polar_coordinates(exprs: Sequence[Expr], written: Written, effort: Effort) -> list[Estimate] | None:
    if len(written.sources) != 1 or written.parameters:
        return None
    if any(map(has_data, exprs)):
        return _with_scalar_data(exprs, written, effort)
    ((source, law),) = written.families.items()
    rows, size = written.draws[source], int(law.dimension)
    if all(expr.is_polynomial(*(symbol for row in rows for symbol in row)) for expr in exprs):
        return None
    columns = {
        part for subject in written.problem.subjects for part in preorder_traversal(subject) if _is_fixed_column(part)
    }
    centres = [
        doubles(one).ravel()
        for one in map(written, sorted(columns, key=str))
        if one.shape == (size, 1) and not one.free_symbols
    ]
    flats = (np.zeros((0, size)), np.ones((1, size)) / np.sqrt(size))
    turns = 1 if len(exprs) == 1 else size
    for centre, flat in product([np.zeros(size), *centres, *(-one for one in centres)], flats):
        try:
            rule = partial(nodes.polar, law, rows, centre, flat, turns)
            # Two runs on the same few radii and angles agree only if nothing depends on what the rule leaves arbitrary.
            probes = nodes.estimates(exprs, [rule(4, seed=1), rule(4, seed=2)], "")
        except CannotTell:
            continue
        if all(one.error <= _AGREEMENT * one.scale for one in probes):
            panels = 26 if effort.budget <= QUICK.budget else 600 // turns
            # The finer rule reaches further, so that a growing integrand shows in the gap.
            rules = [rule(panels, seed=3), rule(panels * 10 // 7, seed=4, reach=11)]
            return nodes.estimates(exprs, rules, "quadrature in polar coordinates")
    return None


def _with_scalar_data(exprs: Sequence[Expr], written: Written, effort: Effort) -> list[Estimate] | None:
    """A polynomial in one independent scalar, such as an estimated variance: each coefficient by itself."""
    (expr, *others), data = exprs, data_in(exprs[0])
    if others or len(data) != 1 or not expr.is_polynomial(datum := next(iter(data))):
        return None
    value, error, scale, term = 0.0, 0.0, 0.0, substitute(expr, {datum: (u := Dummy("u"))})
    for power in range(_HIGHEST_POWER):
        coefficient = _in_polar_coordinates([term.xreplace({u: 0})], written, effort)
        (one,), (moment,) = (
            coefficient or over_prior(_standardised([term.xreplace({u: 0})], written), written, effort),
            means_at([datum**power], {}, effort=effort),
        )
        value, scale = value + one.value * moment.value, scale + one.scale * moment.scale
        error += one.error * moment.scale + one.scale * moment.error
        if (term := term.diff(u) / (power + 1)) == 0:
            return [Estimate.of(value, error, scale, "quadrature in polar coordinates")]
    return None


def _is_fixed_column(part: Basic) -> bool:
    is_leaf = isinstance(part, ImmutableMatrix) or (getattr(part, "is_Matrix", False) and part.is_symbol)
    return bool(is_leaf and part.shape[1] == 1 and not has_data(part))
