"""The risk of a vector estimator as a function of the parameter's length, for ``plot_risk``."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from sympy import Expr, ImmutableMatrix, MatrixSymbol, Rational, S

from symrisk.errors import ModelError, NoClosedForm
from symrisk.model.atoms import sources_of
from symrisk.model.evaluation import evaluate
from symrisk.model.vectors.families import MultivariateNormal
from symrisk.model.vectors.notation import matrix_names
from symrisk.questions.asking import Options
from symrisk.questions.risks import risk
from symrisk.render.names import name_latex

#: Two directions whose risks differ by more than this share are told apart.
_SAME = 2e-3


def risk_against_norm(
    T: Any, target: Expr, loss: Any, values: Mapping[Any, Any], options: Options
) -> Callable[[float], float]:
    """From the closed form where there is one, and else by numeric integration."""
    size = S(evaluate(S(target.shape[0]), values))
    is_free = isinstance(target, MatrixSymbol) or (
        all(entry.is_Symbol for entry in target) and len(set(target)) == len(target)
    )
    if not size.is_Integer or not is_free:
        raise ModelError(
            f"To plot against the length of {target}, its entries must be free symbols, and values= must give {size}."
        )
    try:
        compute = risk(T, target, loss=loss, **options).evaluate
    except NoClosedForm as error:
        compute = error.numeric

    def along(direction: list[Rational], length: float) -> float:
        column = ImmutableMatrix(direction + [0] * (size - len(direction))) * Rational(str(round(length, 9)))
        value = compute({**values, target: column})
        if getattr(value, "free_symbols", None):
            raise ModelError(f"Give values for {sorted(map(str, value.free_symbols))} too, with values=.")
        return float(value)

    slanted = [Rational(-3, 5), Rational(4, 5)] if size > 1 else [S.NegativeOne]
    probe = default_norm(T, values) / 4
    if not all(
        math.isclose(along([S.One], probe), along(other, probe), rel_tol=_SAME)
        for other in (slanted, [S.Zero] * (size - 1) + [S.One])
    ):
        raise ModelError(
            f"The risk of {T} depends on the direction of {target}, not on its length alone. "
            "Plot it against one entry, with values for the others."
        )
    return lambda length: along([S.One], length)


def default_norm(T: Any, values: Mapping[Any, Any]) -> float:
    """Three times the typical length of the noise, by which shrinkage has worn off."""
    normal = [one for one in sources_of(S(T)) if isinstance(one.family, MultivariateNormal)]
    total = (
        evaluate(normal[0].family.cov[0, 0] * normal[0].family.dimension / normal[0].size, values) if normal else S.One
    )
    return 3 * math.sqrt(total) if total.is_number else 10.0


def norm_label(target: Expr, T: Any = S.Zero) -> str:
    name = target.name if isinstance(target, MatrixSymbol) else matrix_names(sources_of(S(T))).get(target, "mu")
    return rf"$\|{name_latex(name)}\|$"
