"""Notation that is short for an ordinary expression."""

import re

from sympy import Eq, Indexed, Piecewise, S, Trace, erfc, erfinv, exp, log, pi, sqrt

from symrisk import Normal, Sample
from symrisk.algebra.matrices.nodes import Scalar, SquaredNorm
from symrisk.model.atoms import sources_of
from symrisk.numeric.arrays import CannotTell
from symrisk.render.normal_forms import NormalCdf, NormalDensity, NormalQuantile
from tests.problems.audit.tables import abbreviates

#: A label that is a constant of no interest. A link that has one is tested at several values of its variables.
CONSTANT = r"\\text\{const\}"


@abbreviates(NormalCdf, r"\\Phi\(#1\)")
def _normal_cdf(reader, part):
    return erfc(-part.args[-1] / sqrt(2)) / 2


@abbreviates(NormalDensity, r"\\varphi\(#1\)")
def _normal_density(reader, part):
    return exp(-(part.args[-1] ** 2) / 2) / sqrt(2 * pi)


@abbreviates(NormalQuantile)
def _normal_quantile(reader, part):
    return sqrt(2) * erfinv(2 * part.args[0] - 1)


@abbreviates(CONSTANT)
def _constant(reader, part):
    return S.Zero


@abbreviates(r"[NMK]_\{#1\}")
def _count(reader, part):
    return sole_source(reader).sum(lambda x: Piecewise((1, Eq(x, part.args[1])), (0, True)))


@abbreviates(r"Z_\{\(#1\)\}")
def _standard_order_statistic(reader, part):
    return Sample("Z", Normal(0, 1), sole_source(reader).size).order(part.args[1])


@abbreviates(r"\\log f\(#1\)")
def _log_density(reader, part):
    return log_density_of(part.args[1])


@abbreviates(r"\\frac\{\\partial(\^2)? \\log f\}\{.*\}")
def _derivative_of_log_density(reader, part):
    parameters = part.args[1:2] * 2 if re.search(r"#1\^2", part.template) else part.args[1:]
    if not all(one.is_Symbol for one in parameters):
        raise CannotTell("the derivative is not in a plain parameter")
    return log_density_of(first_draw(sole_source(reader))).diff(*parameters)


@abbreviates(r"\\lVert #1 \\rVert\^\{2\}")
def _squared_norm(reader, part):
    return SquaredNorm(reader.plain(part.args[1]))


@abbreviates(r"\\mathrm\{tr\} \\, #1")
def _trace(reader, part):
    return Trace(reader.plain(part.args[1]))


@abbreviates(r"\(#1\)\^\{\\top\} #2")
def _inner_product(reader, part):
    first, second = map(reader.plain, part.args[1:])
    return Scalar(first.T * second)


def log_density_of(draw):
    (source,) = sources_of(draw)
    return log((source.family_of(draw.indices[0]) if isinstance(draw, Indexed) else source.family).formula(draw))


def first_draw(source):
    return source[1] if isinstance(source, Sample) else source


def sole_source(reader):
    if len(reader.problem.sources) != 1:
        raise CannotTell("the notation does not say which sample it is about")
    return reader.problem.sources[0]
