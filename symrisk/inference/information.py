"""Fisher information, the Cramér–Rao bound, and efficiency."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement
from typing import Any

from sympy import (
    Abs,
    Add,
    And,
    Expr,
    Heaviside,
    ImmutableMatrix,
    Max,
    Min,
    Mul,
    Ne,
    Piecewise,
    S,
    Symbol,
    ceiling,
    factor_terms,
    floor,
    sign,
)
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import cancelled
from symrisk.algebra.outcome import diverges
from symrisk.algebra.rewriting import derivative
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.inference.joint import Draw
from symrisk.inference.large_samples.locally import JUMPS
from symrisk.inference.separation import depends
from symrisk.inference.symbols import function_of, listed, partial
from symrisk.model.atoms import substitute
from symrisk.probability.context import Context
from symrisk.probability.expectation import expectation, variance
from symrisk.probability.single import expect_under
from symrisk.steps import Expectation, Factors, Held, Label, Ratio, Step, Terms, say


def fisher_information(sources: Sequence[Any], theta: Expr | Sequence[Expr], context: Context) -> Step:
    """The information in all the data about ``theta``; about several parameters, its matrix.

    A function of a parameter, such as σ², stands for the model written in that function.
    """
    if not isinstance(theta, tuple | list):
        return _information(tuple(sources), (theta,), context)
    step = _information(tuple(sources), tuple(theta), context)
    return step if len(theta) > 1 else step.but(value=ImmutableMatrix([[step.value]]))


def cramer_rao(target: Expr, context: Context) -> Step:
    """The least variance that an unbiased estimator of ``target`` can have."""
    information = _information(context.problem.sources, unknowns_of(target, context), context)
    lead = "By the information inequality, no unbiased estimator of {} has a variance below"
    return inverse_information(target, information, Label(r"\mathrm{CRLB}\left(#1\right)", target), lead, context)


def efficiency(estimator: Expr, context: Context) -> Step:
    """The Cramér–Rao bound for the estimator's own mean, divided by its variance."""
    require_statistic(estimator, context)
    target, mean = context.problem.target, expectation(estimator, context)
    if diverges(mean.value):
        raise UndefinedError(f"{estimator} has no finite mean, so no bound applies. Try asymptotic=True.")
    context = context.given(mean.conditions)
    unbiased = context.tidy(mean.value - target) == 0
    if not depends(mean.value, unknowns_of(target, context)):
        raise UndefinedError(f"The mean of {estimator} does not depend on {target}, so the bound on its variance is 0.")
    remark = "So it is unbiased." if unbiased else "It is biased, so the bound that applies is that for its own mean."
    bound, spread = cramer_rao(target if unbiased else mean.value, context), variance(estimator, context)
    value = S.Zero if diverges(spread.value) else context.given(spread.conditions).tidy(bound.value / spread.value)
    return Step(
        Label(r"\mathrm{eff}\left(#1\right)", estimator),
        value,
        say("The efficiency is the bound over the variance:"),
        (Ratio(bound.subject, spread.subject),),
        (mean, Step(None, S.true, say(remark)), spread, bound),
        remark=say("So it attains the bound.") if value == 1 else say(""),
    )


def inverse_information(target: Any, information: Step, subject: Expr, lead: str, context: Context) -> Step:
    """∇g·I⁻¹·∇g for the target g. For a tuple of targets it is a matrix."""
    targets = target if isinstance(target, tuple) else (target,)
    unknown, inside = context.problem.unknown, Context(context.problem, context.domain.interior)
    matrix = information.value if len(unknown) > 1 else ImmutableMatrix([[information.value]])
    if matrix.has(S.Infinity):
        raise UndefinedError("The information is infinite, so the model is not regular and the bound says nothing.")
    determinant = cancelled(matrix.det(method="berkowitz"))
    if determinant == 0:
        raise UndefinedError(
            f"The information about {listed(unknown)} is singular: the data do not identify every unknown. "
            "Write the model in fewer parameters, or list fewer in unknown=."
        )
    smooth = inside.tidy_condition(And(*(_differentiable_if(one, unknown) for one in targets)))
    gradient = inside.tidy(ImmutableMatrix([[one.diff(parameter) for one in targets] for parameter in unknown]))
    adjugate = matrix.adjugate() if len(unknown) > 1 else ImmutableMatrix([[1]])
    value = inside.given(information.conditions).tidy(gradient.T * adjugate * gradient / determinant)
    reason = say(lead, listed(targets))
    through: tuple[Expr, ...]
    if len(unknown) > 1:
        inverse = Label("#1^{-1}", information.subject)
        through = (inverse if gradient.is_square and gradient.is_Identity else Factors(gradient.T, inverse, gradient),)
    elif len(targets) > 1:
        through = ()
    elif gradient[0] == 1:
        through = (Ratio(1, information.subject),)
    else:
        reason = say("The derivative of {} is {}. ", target, gradient[0]) + reason
        through = (Ratio(Held(gradient[0]) ** 2, information.subject),)
    return Step(
        subject, value if isinstance(target, tuple) else value[0], reason, through, (information,), requires=smooth
    )


def _differentiable_if(target: Expr, unknown: Sequence[Symbol]) -> Boolean:
    """That the parameters are not at a kink of the target."""
    if any(depends(part, unknown) for part in target.atoms(*JUMPS) if not part.is_Piecewise):
        raise NoClosedForm(f"{target} may jump, and the information inequality needs its derivative.")
    return And(*(Ne(gap, 0) for gap in _kinks(target) if depends(gap, unknown)))


def _kinks(expr: Expr) -> list[Expr]:
    """What is 0 where ``expr`` changes formula."""
    gaps = [part.args[0] for part in expr.atoms(Abs)] + [part.lhs - part.rhs for part in expr.atoms(Relational)]
    return gaps + [one - other for part in expr.atoms(Max, Min) for one, other in combinations(part.args, 2)]


def unknowns_of(target: Expr, context: Context) -> tuple[Symbol, ...]:
    """The unknown parameters, of which the target must contain one."""
    unknown = context.problem.unknown
    if not depends(target, unknown):
        raise ModelError(
            f"The target {target} contains no unknown parameter of the model. "
            f"Its parameters are {list(context.problem.parameters)}."
        )
    return unknown


def require_statistic(estimator: Expr, context: Context) -> None:
    if leaked := [one for one in context.problem.unknown if one in estimator.free_symbols]:
        raise ModelError(
            f"{estimator} contains the unknown {leaked[0]}, so it is no statistic, and the theorems about estimators "
            "do not apply to it. If that parameter is known, list the others in unknown=."
        )


def require_smooth(parameters: Sequence[Symbol]) -> None:
    for parameter in parameters:
        if parameter.is_integer:
            raise UndefinedError(
                f"{parameter} takes only integer values, so the likelihood has no derivative in it. "
                "If it is known, list the other parameters in unknown=."
            )


def _information(sources: tuple[Any, ...], quantities: tuple[Expr, ...], context: Context) -> Step:
    def derive() -> Step:
        if all(quantity.is_Symbol for quantity in quantities):
            require_smooth(quantities)
            return _of_all(sources, quantities, context)
        parameters, jacobian = reparametrisation(quantities, context)
        plain, back = _information(sources, parameters, context), jacobian.inv()
        if len(parameters) == 1:
            value, through = plain.value * back[0] ** 2, Ratio(plain.subject, Held(jacobian[0]) ** 2)
        else:
            value, through = back.T * plain.value * back, Factors(back.T, plain.subject, back)
        subject = function_of("I", quantities)
        return Step(subject, context.tidy(value), say("By the chain rule,"), (through,), (plain,))

    return context.once(("information", sources, quantities), derive)


def reparametrisation(quantities: Sequence[Expr], context: Context) -> tuple[tuple[Symbol, ...], ImmutableMatrix]:
    """The parameters that ``quantities`` replace, and the Jacobian of that change."""
    parameters = tuple(one for one in context.problem.unknown if any(quantity.has(one) for quantity in quantities))
    jacobian = ImmutableMatrix([[quantity.diff(one) for one in parameters] for quantity in quantities])
    if len(parameters) != len(quantities) or cancelled(jacobian.det()) == 0:
        raise ModelError(
            f"{listed(quantities)} cannot take the place of the parameters {list(parameters)}. Give one function "
            "for each of them, or use cramer_rao for a function of several."
        )
    return parameters, jacobian


def _of_all(sources: tuple[Any, ...], parameters: tuple[Symbol, ...], context: Context) -> Step:
    draws = [draw for draw in (Draw(source, context) for source in sources) if depends(draw.family, parameters)]
    if not draws:
        raise ModelError(
            f"The model does not depend on {listed(parameters)}. Its parameters are {list(context.problem.parameters)}."
        )
    subject = function_of("I", parameters)
    each = [information_of_one(draw, parameters, context, named=len(draws) > 1) for draw in draws]
    if len(draws) == 1 and not draws[0].is_sample:
        return each[0]
    parts = [_summed(draw, one.value) for draw, one in zip(draws, each, strict=True)]
    through = [
        Factors(draw.source.size, one.subject) if draw.source.is_iid else Label(
            r"\sum_{#1=1}^{#2} #3", draw.index, draw.source.size, one.subject
        )
        for draw, one in zip(draws, each, strict=True)
    ]  # fmt: skip
    return Step(
        subject,
        context.tidy(sum(parts[1:], parts[0])),
        say("Information adds over independent draws:"),
        (Terms(*through) if len(through) > 1 else through[0],),
        tuple(each),
        otherwise=S.Infinity,
    )


def _summed(draw: Draw, value: Any) -> Any:
    if isinstance(value, ImmutableMatrix):
        return value.applyfunc(lambda entry: _summed(draw, entry))
    constant, varying = factor_terms(value).as_independent(draw.index, as_Add=False)
    return constant * draw.total(varying)


def information_of_one(draw: Draw, parameters: tuple[Symbol, ...], context: Context, *, named: bool = False) -> Step:
    """The information in one draw. With ``named``, its symbol says which source the draw is from."""
    _require_regular(draw, parameters)
    name = "I_1" if draw.is_sample else "I"
    subject = function_of(name, parameters)
    if named or not draw.source.is_iid:
        places = ", ".join(f"#{place + 2}" for place in range(len(parameters)))
        subject = Label(f"I_{{#1}}({places})", draw.shown, *parameters)
    inside = Context(context.problem, context.domain.interior)
    pairs = list(combinations_with_replacement(parameters, 2))
    if all(piece.kind == "point" for piece in draw.pieces):
        entries = {pair: _from_table(draw, *pair, inside) for pair in pairs}
    else:
        logarithm = _log_density(draw)
        shown = Step(Label(r"\log f(#1)", draw.shown), draw.of_data(logarithm), say("For one draw,"))
        entries = {pair: _from_density(draw, logarithm, shown, *pair, inside) for pair in pairs}
    smooth = clear_of_kinks(draw, parameters)
    if len(parameters) == 1:
        return entries[pairs[0]].but(subject=subject, requires=entries[pairs[0]].requires & smooth)
    entries |= {pair[::-1]: step for pair, step in entries.items()}
    matrix = ImmutableMatrix([[entries[row, column].value for column in parameters] for row in parameters])
    cited = tuple(entries[pair] for pair in pairs)
    return Step(subject, matrix, say("So the information matrix is"), uses=cited, requires=smooth)


def clear_of_kinks(draw: Draw, parameters: Sequence[Symbol]) -> Boolean:
    """A kink that moves with the draw has probability zero, but one in the parameters alone is met by every draw."""
    corners = (gap for gap in _kinks(draw.formula) if depends(gap, parameters) and not depends(gap, draw.varying))
    return And(*(Ne(gap, 0) for gap in corners))


def _require_regular(draw: Draw, parameters: tuple[Symbol, ...]) -> None:
    ends = [end for piece in draw.pieces for end in (piece.lower, piece.upper)]
    for parameter in parameters:
        if any(end.has(parameter) for end in ends):
            raise UndefinedError(
                f"The support of {draw.source.family} moves with {parameter}, so the family is not regular: the score "
                "need not have mean zero, and estimators can beat the formal bound. Use mse or umvue instead."
            )
        cases = [case for case, _ in draw.branches]
        cases += [case for part in draw.formula.atoms(Piecewise) for _, case in part.args]
        cases += draw.formula.atoms(sign, Heaviside, floor, ceiling)
        if any(case.has(parameter) for case in cases):
            raise NoClosedForm(
                f"The density of {draw.source.name} changes formula at a point that moves with {parameter}, and it was "
                "not shown to be regular there. If it has only a kink there, write it with Abs."
            )


def _log_density(draw: Draw) -> Expr:
    *first, (_, last) = ((case, draw.log_density(formula, case)) for case, formula in draw.branches)
    return Piecewise(*((value, case) for case, value in first), (last, True))


def _entry(first: Symbol, second: Symbol) -> Label:
    return Label("I_{#1 #2}", first, second)


def _from_table(draw: Draw, first: Symbol, second: Symbol, context: Context) -> Step:
    table: dict[Expr, Expr] = {}
    for piece in draw.pieces:
        table[piece.lower] = table.get(piece.lower, S.Zero) + substitute(piece.weight, {draw.x: piece.lower})
    masses = [context.domain.refine(mass) for mass in table.values()]
    slopes = [(context.tidy(mass.diff(first)), context.tidy(mass.diff(second)), mass) for mass in masses]
    terms = [(Held(a) ** 2 if a == b else Factors(a, b), a * b, mass) for a, b, mass in slopes if a * b != 0]
    return Step(
        _entry(first, second),
        context.tidy(Add(*(product / mass for _, product, mass in terms))),
        say("Each value adds the product of the derivatives of its probability, over that probability:"),
        (Terms(*(Ratio(written, mass) for written, _, mass in terms)),) if terms else (),
        requires=And(*(Ne(*pair) for pair in combinations(table, 2) if not (pair[0] - pair[1]).is_number)),
    )


def _from_density(draw: Draw, logarithm: Expr, shown: Step, first: Symbol, second: Symbol, context: Context) -> Step:
    if any(depends(part, (first, second)) for part in logarithm.atoms(Abs, Max, Min)):
        left, right = derivative(logarithm, first), derivative(logarithm, second)
        reason = say("The density has a kink, so the scores are multiplied rather than differentiated again:")
        scores = partial(r"\log f", first), partial(r"\log f", second)
        definition, integrand = Expectation(Held(scores[0]) ** 2 if first == second else Factors(*scores)), left * right
        # The kink has probability zero.
        integrand = Mul(*(1 if _is_squared_sign(factor) else factor for factor in Mul.make_args(integrand)))
    else:
        reason = say("Differentiating twice and taking the expectation,")
        definition, integrand = -Expectation(partial(r"\log f", first, second)), -derivative(logarithm, first, second)
    x = context.fresh("x y u", draw.index)
    integrand = Add(*(context.tidy(term) for term in Add.make_args(substitute(integrand, {draw.x: x}))))
    if not integrand.has(x):
        return Step(_entry(first, second), context.tidy(integrand), reason, (definition,), (shown,))
    mean = expect_under(draw.family, integrand, x, context, draw.shown)
    through: tuple[Expr, ...]
    if mean.brief:
        cited = _means_cited(draw, integrand, x, context)
        through = (definition, mean.subject)
        return mean.but(
            subject=_entry(first, second), reason=reason, through=through, uses=(shown, *cited), brief=False
        )
    through = (definition, mean.subject, *mean.through)
    return mean.but(subject=_entry(first, second), reason=reason, through=through, uses=(shown, *mean.uses))


def _means_cited(draw: Draw, integrand: Expr, x: Symbol, context: Context) -> tuple[Step, ...]:
    is_linear = not derivative(integrand, x).has(x)
    return (expect_under(draw.family, x, x, context, draw.shown),) if is_linear else ()


def _is_squared_sign(factor: Expr) -> bool:
    return factor.is_Pow and isinstance(factor.base, sign) and factor.exp == 2
