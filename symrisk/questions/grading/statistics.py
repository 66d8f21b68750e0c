"""Statistics that carry the same information: ΣXᵢ and X̄, or ΠXᵢ and Σ log Xᵢ."""

from __future__ import annotations

from itertools import islice, permutations
from typing import Any

from sympy import Basic, Dummy, Expr, Sum, Tuple, exp, log

from symrisk.model.atoms import has_data, sources_of
from symrisk.model.data import Sample, SampleVariance
from symrisk.questions.grading.equality import Space, switches_of
from symrisk.questions.grading.points import Points
from symrisk.questions.grading.values import agree, decimal, values_at

_DATA_SETS = 8


def is_rescaled(expected: Any, given: Any, space: Space) -> bool:
    """Whether each part of ``given``, or its logarithm or exponential, is a line in one part of ``expected``."""
    if not isinstance(expected, Tuple | tuple | list):
        expected, given = [expected], [given]
    given = [_uncentred(part, expected) for part in given]
    if set(switches_of(Tuple(*given))) - set(switches_of(Tuple(*expected))):  # a line as far as was tried may bend
        return False
    return any(
        all(any(_is_linear(one, change(other), space) for change in (_same, log, exp)) for one, other in pairs)
        for pairs in (zip(expected, order, strict=True) for order in permutations(given))
    )


def _uncentred(part: Expr, expected: Any) -> Expr:
    """Beside ΣXᵢ, a function of the spread about X̄ tells as much as the same function of ΣXᵢ²."""
    for sample in (one for one in sources_of(part) if isinstance(one, Sample) and one.sum() in expected):
        spreads = {one for one in part.atoms(SampleVariance) if one.source == sample}
        spreads |= {one for one in part.atoms(Sum) if _is_centred_square(one, sample)}
        if len(spreads) == 1 and not has_data(part.xreplace(dict.fromkeys(spreads, Dummy()))):
            return part.xreplace(dict.fromkeys(spreads, sample.sum(lambda x: x**2)))
    return part


def _is_centred_square(total: Sum, sample: Sample) -> bool:
    return bool(total == sample.sum(lambda x: (x - sample.mean()) ** 2))


def _same(value: Expr) -> Expr:
    return value


def _is_linear(first: Basic, second: Basic, space: Space) -> bool:
    """Whether, with the parameters fixed, their values lie on one sloping line. It takes three points to tell."""
    points, most = Points(space.domain, [first, second], space.sources), 0
    for point in islice(points, 4):
        numbers = {key: value for key, value in point.items() if not has_data(key)}
        redrawn = filter(None, (points.with_data(numbers) for _ in range(_DATA_SETS)))
        pairs = [values for one in (point, *redrawn) if (values := values_at(first, second, one))]
        if not pairs or not all(decimal(value) is not None for pair in pairs for value in pair):
            continue
        x, y = pairs[0]
        if any(agree(u, x) != agree(v, y) for u, v in pairs):
            return False
        found = [(decimal(v) - decimal(y)) / (decimal(u) - decimal(x)) for u, v in pairs if not agree(u, x)]
        if not all(agree(slope, found[0]) for slope in found):
            return False
        most = max(most, len({str(decimal(u).evalf(12)) for u, _ in pairs}))
    return most >= 3
