"""The opening of a solution: the model, what is unknown, the prior, and the notation."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sympy import And, Basic, Indexed, MatrixSymbol, S, Symbol

from symrisk.algebra.domain import Domain
from symrisk.algebra.logic import conjuncts
from symrisk.model.atoms import data_in, remodel
from symrisk.model.data import Observation, Sample, SampleVariance, index_for
from symrisk.model.families import AnyDistribution, Family, Improper
from symrisk.model.families.base import VARIABLE
from symrisk.model.problem import Problem
from symrisk.render.breaking import width
from symrisk.render.passage import Display, Passage
from symrisk.render.printer import Printer, is_written_out

#: A longer formula is displayed, since TeX cannot break a fraction within a line.
WIDEST_INLINE = 22.0
#: The questions whose ``prior`` holds the joint law of a feature and a response.
PREDICTION = ("generalization_error", "optimal_predictor", "empirical_risk_minimizer", "learning_error")
#: The questions whose answers do not depend on which parameters are unknown.
_POINTWISE = ("expectation", "variance", "covariance", "probability", "distribution", "bias", "mse", "risk")


def setting(problems: Sequence[Problem], names: Mapping[Basic, str], printer: Printer) -> Passage:
    """What ``problems`` share. ``names`` are the estimators to introduce."""
    sources = list(_sources(problems).values())
    blocks: list[str | Display] = []
    for place, source in enumerate(sources):
        lead = "Let" if place == 0 else "and, independently, let" if place == len(sources) - 1 else "let"
        end = "" if place == len(sources) - 2 else "," if place < len(sources) - 1 or _unknown(problems) else "."
        blocks += [lead, *_source(source, printer, end)]
    blocks.append(_parameters(problems, printer, bool(sources)))
    blocks += prior_in_words(shared_prior(problems), problems[0].question, printer)
    ranged = {str(one) for one in (*_unknown(problems), *problems[0].parameters)} if _unknown(problems) else set()
    facts = [part for fact in shared_assumptions(problems) for part in conjuncts(fact)]
    blocks.append(assumptions((fact for fact in facts if not _is_range_of(fact, ranged)), printer))
    target = _target(problems)
    lead = "Consider" if target is None else f"To estimate ${printer.formula(target, inline=True)}$, consider"
    lead = lead if target is not None and (not target.is_Symbol or len(_unknown(problems)) > 1) else "Consider"
    definitions = [f"{name} = {printer.formula(expr)}" for expr, name in names.items() if name != printer.formula(expr)]
    if definitions:
        blocks += [lead, *listed(definitions)]
    elif lead != "Consider":
        blocks.append(f"We estimate ${printer.formula(target, inline=True)}$.")
    variances = {one for problem in problems for subject in problem.subjects for one in data_in(subject)}
    return Passage((*blocks, *variance_notation(variances, printer)))


def departures(problem: Problem, problems: Sequence[Problem], printer: Printer) -> list[str | Display]:
    """Where the model, the data, the unknowns or the target of one part are not those stated for all ``problems``."""
    if len(problems) < 2:
        return []

    def named(parts: Iterable[Basic]) -> str:
        return joined([f"${printer.formula(part, inline=True)}$" for part in parts])

    blocks: list[str | Display] = []
    stated = _sources(problems)
    for source in problem.sources:
        usual = stated.get(source.name, source)
        if str((source.family, source.size)) != str((usual.family, usual.size)):
            blocks += ["In this part let", *_source(source, printer, ".")]
    if not problem.subjects and 0 < len(problem.sources) < len(stated):
        blocks.append(f"Use only the data {named(Symbol(source.name) for source in problem.sources)}.")
    if problem.question not in _POINTWISE and _unknown([problem]):
        others = set(map(str, _unknown(problems))) - set(map(str, (*problem.unknown, *problem.prior)))
        if known := [one for one in problem.parameters if str(one) in others]:
            blocks.append(f"Take {named(known)} as known.")
    if (target := _target([problem])) is not None and str(target) != str(_target(problems)):
        blocks.append(f"Here we estimate {named([target])}.")
    return blocks


def _sources(problems: Sequence[Problem]) -> dict[str, Any]:
    """Each name's first model."""
    sources: dict[str, Any] = {}
    for source in (source for problem in problems for source in problem.sources):
        sources.setdefault(source.name, source)
    return sources


def _target(problems: Sequence[Problem]) -> Any:
    return next((problem.target for problem in problems if problem.target is not None and problem.subjects), None)


def fits_inline(formula: str) -> bool:
    is_tall = r"\left" in formula
    return r"\begin" not in formula and width(formula) <= WIDEST_INLINE * (0.7 if is_tall else 1)


def shared_prior(problems: Sequence[Problem]) -> Mapping[Symbol, Family]:
    priors = [problem.prior for problem in problems if problem.prior]
    return priors[0] if priors and all(str(prior) == str(priors[0]) for prior in priors) else {}


def assumed(problem: Problem) -> list[Basic]:
    """A leading term inherits its quantity's whole parameter space, though the model already implies part of it."""
    if problem.question != "leading_term":
        return list(problem.assumed)
    plain = {symbol: Symbol(symbol.name) for symbol in problem.parameters if isinstance(symbol, Symbol)}
    implied = {str(fact) for one in problem.sources for fact in remodel(one.family, plain).constraints}
    implied |= {f"{one.size} >= 1" for one in problem.sources}
    return [fact for fact in problem.assumed if str(fact) not in implied]


def shared_assumptions(problems: Sequence[Problem]) -> list[Basic]:
    return (
        [fact for fact in assumed(problems[0]) if all(str(fact) in map(str, other.assumed) for other in problems)]
        if problems
        else []
    )


def prior_in_words(prior: Mapping[Symbol, Family], question: str, printer: Printer) -> list[str | Display]:
    links = []
    for parameter, law in prior.items():
        given = [printer.formula(other) for other in prior if other in law.free_symbols]
        left = printer.formula(parameter) + (rf" \mid {', '.join(given)}" if given else "")
        if not is_written_out(law):
            links.append(rf"{left} \sim {printer.formula(law, inline=True)}")
            continue
        kind, _, written = printer.written_law(law, parameter)
        left = left if kind == "value" else f"f({left})" if question in PREDICTION else rf"\pi({left})"
        links.append(" ".join([left, r"\propto" if isinstance(law, Improper) else "=", written]))
    if not links:
        return []
    lead = "The improper prior is" if any(isinstance(law, Improper) for law in prior.values()) else "The prior is"
    lead = "Suppose that" if question in PREDICTION else lead
    if all(map(fits_inline, links)) and not any(map(is_written_out, prior.values())):
        return [f"{lead} {' and '.join(f'${link}$' for link in links)}."]
    return [lead, *listed(links)]


def assumptions(facts: Iterable[Basic], printer: Printer) -> str:
    stated = printer.conjuncts({part for fact in facts for part in conjuncts(fact)} - {S.true})
    return f"Assume that {joined([f'${fact}$' for fact in stated])}." if stated else ""


def variance_notation(data: Iterable[Any], printer: Printer) -> list[str]:
    """Books disagree on the divisor of S², so the page says which it is."""
    variances = sorted((one for one in data if isinstance(one, SampleVariance)), key=str)
    defined = [f"${printer.formula(one)} = {_variance(one, printer)}$" for one in variances]
    return [f"Here {joined(defined)}."] if defined else []


def joined(phrases: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def _is_range_of(fact: Basic, names: set[str]) -> bool:
    """Whether the fact is a bound that the parameter was introduced with."""
    return hasattr(fact, "gts") and any(
        str(one) in names and other.is_number for one, other in (fact.args, fact.args[::-1])
    )


def _variance(variance: SampleVariance, printer: Printer) -> str:
    sample = variance.source
    squares = printer.formula(sample.sum(lambda x: (x - sample.mean()) ** 2), inline=True)
    return rf"\frac{{1}}{{{printer.formula(sample.size - variance.ddof, inline=True)}}} {squares}"


def listed(formulas: list[str]) -> list[Display]:
    whole = Display(r", \qquad ".join(formulas))
    return [whole] if whole.line() else [Display(one, end="." if one is formulas[-1] else ",") for one in formulas]


def _source(source: Any, printer: Printer, end: str) -> list[str | Display]:
    if source.family.is_vector:
        return printer.source_in_words(source, end)
    family, several = (
        source.family,
        isinstance(source, Sample) or not (isinstance(source, Observation) or source.size == 1),
    )
    name = printer.formula(Symbol(source.name))
    if several:
        positions = (
            [1, None, source.size] if not source.size.is_Integer or source.size > 3 else range(1, source.size + 1)
        )
        draws = (r"\dots" if at is None else printer.formula(Indexed(source.name, at), inline=True) for at in positions)
        name = ", ".join(draws)
    if isinstance(family, AnyDistribution):
        moments = [
            f"mean ${printer.formula(family.mean, inline=True)}$",
            f"variance ${printer.formula(family.var, inline=True)}$",
        ]
        letter = printer.formula(Symbol(source.name))
        higher = [
            f"$E[({letter} - E{letter})^{{{k}}}] = {printer.formula(m, inline=True)}$" for k, m in family.args[2:]
        ]
        alike = "be independent and identically distributed, with" if source.index is None else "be independent, with"
        return [f"${name}$ {alike if several else 'have'} {joined(moments + higher)}{end}"]
    each = printer.formula(Indexed(source.name, source.index or index_for(family))) if several else name
    if is_written_out(family):
        kind, variable, written = printer.written_law(family, VARIABLE)
        if kind == "value":
            return [f"${name}$ be independent, with" if several else "", Display(each, (("=", written),), end)]
        whose = "be independent, with" if source.index is None else f"be independent, where ${each}$ has"
        return [
            f"${name}$ {whose if several else 'have'} the {kind}",
            Display(f"f({variable})", (("=", written),), end),
        ]
    law = printer.formula(family, inline=True)
    if source.index is not None:
        return [f"${name}$ be independent, with ${each} \\sim {law}${end}"]
    return [f"${name}$ be independent ${law}${end}" if several else f"${name} \\sim {law}${end}"]


def _unknown(problems: Sequence[Problem]) -> list[Basic]:
    return list({str(symbol): symbol for problem in _estimating(problems) for symbol in states_of(problem)}.values())


def _estimating(problems: Sequence[Problem]) -> list[Problem]:
    """The parts that tell the unknown from the known. A plain mean or variance does not."""
    return [problem for problem in problems if problem.target is not None or problem.prior or not problem.subjects]


def taken_as_known(problem: Problem) -> list[Basic]:
    """The parameters that are not estimated, where the answer might be another if they were."""
    if problem.question in _POINTWISE or problem.subjects or not _unknown([problem]):
        return []
    sizes = {symbol for source in problem.sources for size in source.family.sizes for symbol in size.free_symbols}
    return [one for one in problem.parameters if one not in (*problem.unknown, *problem.prior, *sizes)]


def states_of(problem: Problem) -> tuple[Basic, ...]:
    """What the page calls unknown: a vector by itself, not by its entries."""
    if problem.question in PREDICTION:
        return ()
    if problem.target is None or not problem.target.is_Matrix:
        return problem.unknown
    return problem.target, *(one for one in problem.unknown if not problem.target.has(one))


def _parameters(problems: Sequence[Problem], printer: Printer, has_model: bool) -> str:
    unknown = _unknown(problems)
    if not unknown:
        return ""
    names = {
        str(symbol)
        for part in (*unknown, *(one for problem in _estimating(problems) for one in problem.unknown))
        for symbol in part.free_symbols
    }
    sources = [source for problem in problems for source in problem.sources]
    matrices = (one for source in sources if source.family.is_vector for one in source.family.atoms(MatrixSymbol))
    names |= {str(size) for matrix in matrices for size in matrix.shape}  # nobody takes a dimension for unknown
    known = {str(one): one for problem in problems for one in problem.parameters if str(one) not in names}.values()
    is_plain = bool(sources) and not any(
        source.index is not None or isinstance(source.family, AnyDistribution) or is_written_out(source.family)
        for source in sources
    )
    clauses = []
    for symbols, status in ((unknown, "unknown"), (list(known), "known")):
        verb = "" if is_plain else "is " if len(symbols) == 1 else "are "
        ranges = [_with_range(symbol, problems, printer) for symbol in symbols]
        clauses += [f"{joined(ranges)} {verb}{status}"] if symbols else []
    lead = "Here" if not has_model else "with" if is_plain else "where"
    return f"{lead} {(', and ' if len(unknown) + len(known) > 2 else ' and ').join(clauses)}."


def _with_range(symbol: Basic, problems: Sequence[Problem], printer: Printer) -> str:
    """With the widest range that any part gives it: a part that narrows it says so itself."""
    if not isinstance(symbol, Symbol):
        return f"${printer.formula(symbol)}$"
    problem, plain = problems[0], Symbol(symbol.name)
    spaces = {(one.space, own) for one in problems for own in (*one.parameters, *one.unknown) if str(own) == plain.name}
    ranges = [Domain(space).numeric_bounds(own) for space, own in spaces or [(problem.space, symbol)]]
    lower, is_above = min((one.lower, one.lower_open) for one in ranges)
    upper, is_reached = max((one.upper, not one.upper_open) for one in ranges)
    if lower == upper:  # the assumptions, which follow, say so
        return f"${printer.formula(symbol, inline=True)}$"
    facts = [plain > lower if is_above else plain >= lower] if lower.is_finite else []
    facts += [plain <= upper if is_reached else plain < upper] if upper.is_finite else []
    is_free = not facts and not symbol.is_integer and not any(symbol in fact.free_symbols for fact in problem.space)
    line = (
        r" \in \mathbb{R}"
        if is_free and symbol.is_real and len(problem.unknown) > 1 and symbol in problem.unknown
        else ""
    )
    return f"${printer.formula(And(*facts) if facts else symbol, inline=True)}{line}$"
