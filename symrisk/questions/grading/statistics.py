"""Statistics that carry the same information: ΣXᵢ and X̄, or ΠXᵢ and Σ log Xᵢ."""

from __future__ import annotations

from itertools import islice, permutations
from typing import Any

from sympy import Basic, Expr, Tuple, exp, log

from symrisk.model.atoms import has_data
from symrisk.model.evaluation import evaluate
from symrisk.questions.grading.equality import Space
from symrisk.questions.grading.points import Points

_DATA_SETS = 8


def is_rescaled(expected: Any, given: Any, space: Space) -> bool:
    """Whether each part of ``given``, or its logarithm or exponential, is a line in one part of ``expected``."""
    if not isinstance(expected, Tuple | tuple | list):
        expected, given = [expected], [given]
    return any(
        all(any(_is_linear(one, change(other), space) for change in (_same, log, exp)) for one, other in pairs)
        for pairs in (zip(expected, order, strict=True) for order in permutations(given))
    )


def _same(value: Expr) -> Expr:
    return value


def _is_linear(first: Basic, second: Basic, space: Space) -> bool:
    points, slopes = Points(space.domain, [first, second], space.sources), []
    for point in islice(points, 4):
        numbers = {key: value for key, value in point.items() if not has_data(key)}
        redrawn = filter(None, (points.with_data(numbers) for _ in range(_DATA_SETS)))
        (x, y), *others = {(evaluate(first, one), evaluate(second, one)) for one in (point, *redrawn)}
        found = [((v - y) / (u - x)).evalf(30) for u, v in others]
        if not all(slope.is_Float and abs(slope / found[0] - 1) < 1e-20 for slope in found):
            return False
        slopes.append(len(found))
    return max(slopes, default=0) >= 2
