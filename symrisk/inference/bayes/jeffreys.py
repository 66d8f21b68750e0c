"""Jeffreys' prior: the square root of the determinant of the Fisher information."""

from __future__ import annotations

from sympy import Expr, Interval, Mul, Ne, Symbol

from symrisk.algebra.integrals import integrate
from symrisk.algebra.monotony import span_of, without
from symrisk.algebra.outcome import diverges
from symrisk.algebra.powers import positive_factors
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.bayes.notation import density_of
from symrisk.inference.information import fisher_information
from symrisk.model import families as f
from symrisk.model.families import Family, Piece
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.recognition import named_family
from symrisk.steps import Label, Step, say


def jeffreys_prior(context: Context) -> Step:
    """A family for one unknown. For several, a dict in which each may depend on the later ones."""
    variables = context.problem.unknown
    about = variables[0] if len(variables) == 1 else variables
    return from_information(fisher_information(context.problem.sources, about, context), context)


def from_information(information: Step, context: Context) -> Step:
    """Jeffreys' prior, from the step that gives the information about the unknowns."""
    variables = context.problem.unknown
    is_scalar = len(variables) == 1
    if not information.conditions.free_symbols.isdisjoint(variables):
        raise NoClosedForm(f"The Fisher information is known only where {information.conditions}.", information.value)
    size = context.tidy(information.value if is_scalar else information.value.det())
    if size == 0 or size.is_infinite:
        raise UndefinedError(
            f"The Fisher information gives {size}, so there is no Jeffreys prior. "
            "Check that the data identify each unknown, or name fewer."
        )
    factors = positive_factors(size, context.domain.interior)
    roots = [base ** (power / 2) for base, power in factors if not (base**power).free_symbols.isdisjoint(variables)]
    kernel = Step(
        density_of(variables),
        Mul(*roots),
        say(
            "Jeffreys' prior is proportional to the square root of "
            + ("the information:" if is_scalar else "its determinant:")
        ),
        (Label(r"\sqrt{#1}" if is_scalar else r"\sqrt{\det #1}", information.subject),),
        (information,),
        relation="propto",
    )
    laws = {}
    for place, (variable, later) in enumerate(_in_turn(context).items()):
        own = [root for root in roots if root.has(variable) and not root.has(*variables[:place])]
        laws[variable] = _law(Mul(*own), variable, later, alone=is_scalar)
    if not is_scalar:
        return Step(None, laws, say("As a prior on each parameter, that is"), uses=(kernel,))
    (law,) = laws.values()
    words = (
        "It is kept as it is, up to a constant, as an improper prior:"
        if isinstance(law, f.Improper)
        else "Its total mass is finite, and it is the law"
    )
    return Step(variables[0], law, say(words), uses=(kernel,), relation="~")


def _in_turn(context: Context) -> dict[Symbol, Context]:
    """For each unknown, what is known without the earlier ones. Their ranges must make up the parameter space."""
    stages, ranges, later = {}, [], context
    for variable in context.problem.unknown:
        stages[variable], span = later, span_of(variable, later.domain)
        ranges.append(between(variable, span.lower, span.upper, True, True))
        room = [] if span.lower.is_infinite or span.upper.is_infinite else [span.upper > span.lower]
        later = Context(context.problem, without(variable, later.domain)).given(*room)
    covered = later.domain.given(*ranges)
    for fact in context.domain.facts:
        if fact.has(*stages) and not isinstance(fact, Ne) and not covered.proves(fact):
            raise NoClosedForm(
                f"The parameter space, where {fact}, was not written as a range for each parameter. "
                "Drop that restriction, or list the parameters in another order."
            )
    return stages


def _law(kernel: Expr, x: Symbol, context: Context, *, alone: bool) -> Family:
    span, rest = span_of(x, context.domain), Context(context.problem, without(x, context.domain))
    support = Interval.open(span.lower, span.upper)
    # Normalising a factor that holds another unknown would change the joint prior.
    if alone or not (kernel.free_symbols | support.free_symbols) & set(context.problem.unknown) - {x}:
        named = named_family(Piece("interval", span.lower, span.upper, kernel), x, rest)
        if named is not None and all(map(rest.domain.proves, named.constraints)):
            return named
        try:
            total = integrate(kernel, x, span.lower, span.upper, rest.domain)
        except NoClosedForm:
            total = None
        if (
            total
            and total.trusted
            and not diverges(total.value)
            and rest.domain.proves(total.requires & total.finite_if)
        ):
            return f.Continuous(kernel / rest.tidy(total.value), x, support)
    return f.Improper(kernel, x, support)
