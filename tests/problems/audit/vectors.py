"""Means and covariances of vector data, entry by entry, and the divergence of a vector field."""

import numpy as np
from sympy import Add, MatAdd, MatMul, Tuple

from symrisk.algebra.matrices.nodes import SquaredNorm
from symrisk.model.atoms import sources_of, substitute
from symrisk.model.losses import SquaredLoss
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.vectors.bayes import Belief
from symrisk.numeric.vectors.means import means as averaged
from symrisk.numeric.vectors.moments import covariances
from symrisk.numeric.vectors.points import Written
from symrisk.steps import Label
from tests.problems.audit.numbers import Number, propagated
from tests.problems.audit.reader import parameters_in, without
from tests.problems.audit.tables import is_a, means

_DIVERGENCE = r"\\nabla \\cdot g\(#1\)"


def mean(reader, expr, point, given, *, over_prior):
    def compute():
        written, average = _averaging(reader, [expr], point, given, over_prior)
        return Number.of(average(written.entries(expr)), written(expr).rows if expr.is_Matrix else None)

    return reader.once((expr, bool(given), over_prior), point, compute)


def covariance(reader, first, second, point, given):
    def compute():
        written, average = _averaging(reader, [first, second], point, given, False)
        rows, columns = written.entries(first), written.entries(second)
        return Number.of(covariances(rows, columns, average), len(rows) if len(rows + columns) > 2 else None)

    return reader.once(("covariance", first, second, bool(given)), point, compute)


def loss_incurred(loss, target, action):
    if not action.is_Matrix:
        raise CannotTell("the estimator is only a letter")
    if loss is None or isinstance(loss, SquaredLoss):
        return SquaredNorm(MatAdd(action, MatMul(-1, target)))
    return loss(target, action)


def with_divergences(reader, expr, point):
    fields = (one for one in expr.atoms(Label) if is_a(one, _DIVERGENCE))
    return substitute(expr, {field: _written_divergence(reader, field, point) for field in fields})


@means(_DIVERGENCE)
def _divergence(reader, part, point):
    return reader.number(_written_divergence(reader, part, point), point)


@means(r"\\mathrm\{tr\} \\, #1")
def _trace(reader, part, point):
    return propagated(np.trace, reader.number(part.args[1], point))


@means(r"\\lVert #1 \\rVert\^\{2\}")
def _squared_norm(reader, part, point):
    return propagated(lambda vector: np.sum(vector**2), reader.number(part.args[1], point))


def _written_divergence(reader, part, point):
    vector = part.args[1]
    if vector not in reader.problem.sources:
        raise CannotTell("the field is not a function of one observed vector")
    written = Written(reader.problem, parameters_in(point))
    (symbols,), field = written.draws[vector], written.entries(reader.plain(Label("g(#1)", vector)))
    total = Add(*(entry.diff(symbol) for entry, symbol in zip(field, symbols, strict=True)))
    return total.xreplace({symbol: vector[place, 0] for place, symbol in enumerate(symbols)})


def _averaging(reader, exprs, point, given, over_prior):
    problem = reader.problem.but(subjects=tuple(exprs))
    random = {*problem.prior, *(one for key in problem.prior for one in key.free_symbols)}
    if given:
        if not problem.prior:
            raise CannotTell("this conditional law is not a posterior")
        belief = Belief(problem, without(point, random), reader.effort)
        return belief.written, belief.means
    at = without(parameters_in(point), random if over_prior else ())
    written = Written(problem.but(sources=sources_of(Tuple(*exprs))), at, prior=over_prior)
    return written, lambda entries: averaged(entries, written, reader.effort)
