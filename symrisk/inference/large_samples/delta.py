"""The central limit theorem and the delta method."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import And, Expr, ImmutableMatrix, S, Symbol, Tuple, diag, sqrt

from symrisk.algebra.cases import cancelled, is_defined
from symrisk.algebra.limits import limit
from symrisk.errors import NoClosedForm
from symrisk.inference.large_samples.fluctuations import covariance_matrix, tail_of
from symrisk.inference.large_samples.locally import clear_of_poles, continuous_if, settled_formula
from symrisk.inference.large_samples.parts import Parts, size_symbol
from symrisk.inference.symbols import function_of, listed
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.probability.context import Context
from symrisk.steps import Factors, Held, Label, Step, say


@dataclass(frozen=True)
class Linearised:
    """√n (T − centre) tends to a normal vector with mean ``drift`` and covariance ``step.value``."""

    centre: tuple[Expr, ...]
    drift: tuple[Expr, ...]
    step: Step


def delta_method(statistics: Sequence[Expr], context: Context) -> Linearised | None:
    """Linearise smooth functions of means, variances and quantiles. ``None`` for any other statistic."""
    parts, n, size = Parts(context), size_symbol(*statistics), common_size(statistics)
    formulas = [parts.formula(statistic) for statistic in statistics]
    limits = parts.limits
    cited = tuple(part.limit for part in parts.found.values())
    context = context.given(*(step.conditions for step in cited))
    inside = context.domain.interior
    if any(map(has_data, formulas)) or any(value.is_infinite for value in limits.values()) or not limits:
        return None
    if any(
        part.side and not inside.is_positive(tail_of(part, context).speed - S.Half) for part in parts.found.values()
    ):
        return None
    settled = [one for formula in formulas if (one := settled_formula(formula, [n], limits, inside)) is not None]
    if len(settled) < len(formulas) or Tuple(*settled).has(S.Infinity, S.NegativeInfinity, S.NaN):
        return None
    smooth = (continuous_if(one, limits, inside, smooth=True) for one in settled)
    needs = context.tidy_condition(And(*smooth, *(clear_of_poles(one, [n], limits, inside) for one in formulas)))
    if needs is S.false:
        return None
    context = Context(context.problem, inside.given(needs))
    if not all(_settles_fast(*pair, size, parts, context) for pair in zip(formulas, settled, strict=True)):
        return None
    centres = [context.tidy(substitute(one, limits)) for one in settled]
    gaps = [cancelled(substitute(formula - one, limits)) for formula, one in zip(formulas, settled, strict=True)]
    drifts = [limit(sqrt(size) * gap, n, S.Infinity, context.domain) for gap in gaps]
    if any(drift is None or drift.is_infinite for drift in drifts):
        return None
    names = [name for name, part in parts.found.items() if not part.side and any(one.has(name) for one in settled)]
    gradient = ImmutableMatrix(
        len(names), len(settled), lambda j, k: context.tidy(substitute(settled[k].diff(names[j]), limits))
    )
    step = _propagated(gradient, names, parts, size, context)
    if len(settled) == 1 and names and settled[0] not in limits:
        cited = (*cited, _function_step(settled[0], names, parts, context, is_exact=not formulas[0].has(n)))
    step = step.but(uses=(*cited, *step.uses), requires=needs)
    return Linearised(tuple(centres), tuple(map(context.tidy, drifts)), step)


def _settles_fast(formula: Expr, settled: Expr, size: Expr, parts: Parts, context: Context) -> bool:
    """Whether what dies out is of order 1/√n near the limits. A slower term could magnify a rough or wild part."""
    n, limits = size_symbol(*parts.shown.values()), parts.limits
    if formula.is_rational_function(n):
        return True
    rest = settled_formula(sqrt(size) * (formula - settled), [n], limits, context.domain)
    return rest is not None and is_defined(rest) and context.domain.proves(continuous_if(rest, limits, context.domain))


def _function_step(formula: Expr, names: list[Symbol], parts: Parts, context: Context, *, is_exact: bool) -> Step:
    letters: dict[Symbol, Symbol] = {}
    for name in names:
        letters[name] = context.fresh("u w z y", *letters.values())
    lead = "The statistic is" if is_exact else "In a large sample the statistic behaves as"
    reason = say(f"{lead} a smooth function of {{}}:", listed([parts.found[name].shown for name in names]))
    function = function_of(context.fresh("g h").name, list(letters.values()))
    return Step(function, substitute(formula, parts.limits | letters), reason)


def variance_label(context: Context) -> Label:
    return Label(context.fresh("v V w").name)


def _propagated(gradient: ImmutableMatrix, names: list[Symbol], parts: Parts, size: Expr, context: Context) -> Step:
    subject = variance_label(context)
    if not names:
        value = S.Zero if gradient.cols == 1 else ImmutableMatrix.zeros(gradient.cols)
        return Step(subject, value, say("Its error shrinks faster than {}, so", 1 / sqrt(size)))
    covariance, cited = covariance_matrix(names, parts, context)
    if covariance.has(S.Infinity, S.NegativeInfinity):
        if len(names) > 1 or gradient.cols > 1 or gradient[0] == 0:
            raise NoClosedForm("A moment that the central limit theorem needs is infinite.")
        return Step(subject, S.Infinity, say("The variance of a draw is infinite, and so is"), uses=cited)
    context = context.given(*(step.conditions for step in cited))
    shares = [
        limit(size / parts.found[name].draw.source.size, size_symbol(*parts.shown.values()), S.Infinity, context.domain)
        for name in names
    ]
    if any(share is None or share.is_infinite for share in shares):
        raise NoClosedForm("The samples must grow in proportion to each other.")
    covariance = ImmutableMatrix(diag(*shares) * covariance)
    value = context.tidy(gradient.T * covariance * gradient)
    if gradient.shape == (1, 1) and gradient[0] == 1:
        if parts.found[names[0]].density is not None and shares == [1]:
            return cited[0].but(subject=subject, through=(cited[0].subject,))
        return Step(subject, value[0], say("By the central limit theorem,"), uses=cited, otherwise=S.Infinity)
    if gradient.shape == (1, 1):
        reason = say(
            "At the limit the function has the derivative {}, so by the central limit theorem and the delta method,",
            gradient[0],
        )
        through = Factors(Held(gradient[0]) ** 2, covariance[0])
    else:
        reason = say("By the central limit theorem and the delta method, with the gradient at the limit,")
        through = Factors(gradient.T, covariance, gradient)
    return Step(subject, value[0] if gradient.cols == 1 else value, reason, (through,), cited, otherwise=S.Infinity)


def common_size(statistics: Sequence[Expr]) -> Expr:
    """The n of √n: the size that the samples share, or else the symbol that they grow with."""
    n = size_symbol(*statistics)
    sizes = {source.size for source in sources_of(*statistics) if source.size.has(n)}
    return sizes.pop() if len(sizes) == 1 else n
