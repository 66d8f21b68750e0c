"""The method of moments."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sympy import And, Dummy, Eq, Expr, Symbol, exp

from symrisk.algebra.cases import cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.lengths import length
from symrisk.algebra.powers import merge_powers
from symrisk.algebra.solving import zeros
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.independence import rank
from symrisk.inference.information import unknowns_of
from symrisk.inference.multipliers import with_nonzero_multipliers
from symrisk.inference.outside_the_space import with_unmatched_moments
from symrisk.inference.summaries import in_statistics
from symrisk.inference.symbols import listed
from symrisk.model.atoms import substitute
from symrisk.model.data import Sample
from symrisk.probability.context import Context
from symrisk.probability.expectation import expectation
from symrisk.probability.single import expect_under
from symrisk.steps import Label, Step, say

#: Orders beyond the number of unknowns that are tried, since odd moments may say nothing.
_SPARE_ORDERS = 3


@dataclass(frozen=True)
class _Equation:
    """A moment of the model, and the moment of the data that it is set equal to."""

    model: Expr
    observed: Expr
    step: Step


def method_of_moments(target: Expr, context: Context) -> Step:
    """The estimator of ``target`` that matches the lowest raw moments that identify the unknowns."""
    unknown = unknowns_of(target, context)
    equations = _identifying_moments(context)
    exist = And(*(equation.step.conditions for equation in equations))
    whole, context = context, context.given(exist)
    cited = tuple(equation.step.without_conditions() for equation in equations)
    equations, centred = _centred(equations, context)
    system = listed([Eq(equation.model, equation.observed, evaluate=False) for equation in equations])
    reason = "Matching two moments is matching the mean and the variance:" if centred else "Match them to the data:"
    model, observed = (listed(side) for side in zip(*((one.model, one.observed) for one in equations), strict=True))
    stated = Step(model, observed, say(reason if len(equations) > 1 else "Match it to the data:"), uses=cited)
    names = [_name(equation, context) for equation in equations]
    back = {name: equation.observed for name, equation in zip(names, equations, strict=True)}
    facts = [
        substitute(fact, {value: name for name, value in back.items()})
        for fact in context.knowing_data(*back.values()).domain.facts
    ]
    true = {parameter: Dummy("true", **parameter.assumptions0) for parameter in unknown}
    domain = context.domain.given(*(substitute(fact, true) for fact in facts))
    gaps = [equation.model - name for equation, name in zip(equations, names, strict=True)]
    solutions = next(_solutions(gaps, list(unknown), domain), [])
    values = list(dict.fromkeys(_simplified(substitute(target, one), domain) for one in solutions))
    if len(values) != 1:
        trouble = "have several roots in the parameter space" if values else "have no solution in closed form"
        raise NoClosedForm(f"The moment equations {system} {trouble}. Use .numeric({{...}}) with the data.", system)
    value = in_statistics(substitute(values[0], back), context)
    is_rational = all(one.is_rational_function(*names) for one in solutions[0].values())
    lead = "Solving," if is_rational else "Solving, with the root that lies in the parameter space,"
    subject = Label(r"\tilde{#1}" if target.is_Symbol else r"\widetilde{#1}", target)
    spelled = substitute(value, {one: one.source.mean(lambda x: x**2) - one.source.mean() ** 2 for one in centred})
    through = (spelled,) if value in centred else ()
    answer = Step(subject, value, say(lead), through, (stated,), requires=exist)
    fitted = {one: substitute(_simplified(root, domain), back) for one, root in solutions[0].items()}
    return with_unmatched_moments(with_nonzero_multipliers(answer, whole), fitted, whole)


def _identifying_moments(context: Context) -> list[_Equation]:
    unknown, chosen = context.problem.unknown, list[_Equation]()
    for order in range(1, len(unknown) + _SPARE_ORDERS + 1):
        for source in context.problem.sources:
            equation = _moment(source, order, context)
            if equation.model.is_infinite:
                raise UndefinedError(f"{source.family} has no finite moment of order {order} to match. Try mle.")
            if rank(
                [one.model for one in (*chosen, equation)], unknown, context.domain.given(equation.step.conditions)
            ) > len(chosen):
                chosen.append(equation)
            if len(chosen) == len(unknown):
                return chosen
    raise UndefinedError(
        f"The first {order} moments do not identify {listed(unknown)}. List fewer parameters in unknown=, or try mle."
    )


def _moment(source: Any, order: int, context: Context) -> _Equation:
    if not isinstance(source, Sample):
        shown, observed = source, source**order
    else:
        shown = source[1]
        observed = source.mean() if order == 1 else source.mean(lambda x: x**order)
    x = context.fresh("x y u")
    step = expect_under(source.family, x**order, x, context, shown) if source.is_iid else expectation(observed, context)
    return _Equation(step.value, observed, step)


def _centred(equations: list[_Equation], context: Context) -> tuple[list[_Equation], list[Expr]]:
    """The equations with each second moment that follows a first one replaced by the variance, and those variances."""
    by_data = {equation.observed: equation for equation in equations}
    variances = []
    for sample in context.problem.sources:
        if isinstance(sample, Sample) and sample.is_iid:
            first, second = by_data.get(sample.mean()), by_data.get(sample.mean(lambda x: x**2))
            if first and second:
                variances.append(sample.var(ddof=0))
                by_data[second.observed] = _Equation(
                    context.tidy(second.model - first.model**2), variances[-1], second.step
                )
    return list(by_data.values()), variances


def _name(equation: _Equation, context: Context) -> Symbol:
    is_positive = context.knowing_data(equation.observed).domain.is_nonnegative(equation.observed)
    return Dummy("moment", **{"positive" if is_positive else "real": True})


def _solutions(gaps: list[Expr], unknown: list[Symbol], domain: Domain) -> Iterator[list[dict[Symbol, Expr]]]:
    """The solutions that the parameter space does not rule out, once for each order of elimination that succeeds."""
    if not gaps:
        yield [{}]
        return
    for gap in sorted(gaps, key=length):
        for parameter in (one for one in unknown if gap.has(one)):
            roots = _roots(gap, parameter, domain)
            if not roots or (len(roots) > 1 and len(gaps) > 1):
                continue
            if len(gaps) == 1:
                yield [{parameter: root} for root in roots]
                continue
            put, others = {parameter: roots[0]}, [one for one in unknown if one != parameter]
            narrowed = Domain(substitute(fact, put) for fact in domain.facts)
            rest = [_simplified(substitute(other, put), narrowed) for other in gaps if other is not gap]
            for found in _solutions(rest, others, narrowed):
                yield [one | {parameter: substitute(roots[0], one)} for one in found]


def _roots(gap: Expr, parameter: Symbol, domain: Domain) -> list[Expr] | None:
    free = Dummy(parameter.name, **{"positive" if parameter.is_positive else "real": True})
    change = {parameter: free}
    found = zeros(substitute(gap, change), free, Domain(substitute(fact, change) for fact in domain.interior.facts))
    return None if found is None else [zero.value for zero in found]


def _simplified(expr: Expr, domain: Domain) -> Expr:
    return cancelled(merge_powers(expr.replace(exp, lambda power: exp(power.expand())), domain))
