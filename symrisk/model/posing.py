"""Checks what the user asked and completes it to a ``Problem``."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from sympy import Basic, Dummy, Indexed, MatrixSymbol, Piecewise, Pow, Product, Sum, Symbol, preorder_traversal

from symrisk.algebra.bounds import by_name
from symrisk.errors import ModelError, SymriskWarning
from symrisk.model.atoms import Datum, has_data, sources_of
from symrisk.model.data import Sample, degree_in_data, require_position, whole_sample_error
from symrisk.model.families import Family, as_family
from symrisk.model.inputs import as_condition, as_expression, as_list, as_sympy
from symrisk.model.losses import as_loss
from symrisk.model.misreadings import refuse_misreadings
from symrisk.model.problem import Problem
from symrisk.model.space import with_space
from symrisk.model.vectors.inputs import as_column

#: Tells a question that has no loss from one whose loss is left at its default.
NO_LOSS = "no loss"
HIGHEST_POWER = 100


def pose(
    question: str,
    *,
    subjects: Iterable[Basic] = (),
    data: Any = None,
    target: Any = None,
    loss: Any = NO_LOSS,
    prior: Any = None,
    assume: Any = None,
    unknown: Any = None,
    requires: Iterable[Basic] = (),
    implied: Iterable[Basic] = (),
    options: Mapping[str, Any] | None = None,
) -> Problem:
    subjects, prior = tuple(subjects), _as_prior(prior)
    if isinstance(target, list | tuple):
        target = as_column(target, "the target")
    if target is None and len(prior) == 1:
        (target,) = prior
    if target is not None and has_data(target := as_expression(target, "the target")):
        raise ModelError(
            f"The target {target} contains data. The estimator comes first, then the parameter that it estimates."
        )
    given = tuple(dict.fromkeys(map(_as_source, as_list(data))))
    problem = Problem(
        question,
        subjects,
        sources=(*given, *(source for source in sources_of(*subjects) if source not in given)),
        target=target,
        loss=None if loss is NO_LOSS else as_loss(loss, target),
        prior=prior,
        options=dict(options or {}),
        assumed=tuple(as_condition(fact, "an assumption") for fact in as_list(assume)),
        requires=tuple(requires),
    )
    for subject in subjects:
        _require_statistic(subject)
    _require_distinct_names(problem)
    _require_prior_on_parameters(problem)
    problem = problem.but(unknown=_unknowns(problem, unknown))
    refuse_misreadings(problem)
    return with_space(problem, implied)


def warn_if_not_estimators(problem: Problem) -> None:
    for fact in filter(has_data, problem.assumed):
        message = f"{problem.question} averages over all data, and does not condition on {fact}."
        warnings.warn(message, SymriskWarning, stacklevel=4)
    for subject in problem.subjects:
        if leaked := [symbol for symbol in problem.unknown if symbol in subject.free_symbols]:
            warnings.warn(
                f"The estimator {subject} contains the unknown parameter {leaked[0]}, so it cannot be computed from "
                "the data. If that parameter is known, list the others in unknown=.",
                SymriskWarning,
                stacklevel=4,
            )


def _as_source(value: Any) -> Any:
    source = as_sympy(value, "the data")
    if not any(source == found for found in sources_of(source)):
        raise ModelError(f"The data must be a Sample, an Observation or a list of them, not {source}.")
    return source


def _as_prior(prior: Any) -> dict[Symbol, Family]:
    if prior is None:
        return {}
    if not isinstance(prior, Mapping) or not prior:
        raise ModelError("A prior is a dict from each parameter to its family, as in {p: Beta(a, b)}.")
    return {
        _as_parameter(key, "a key of the prior"): as_family(law, f"the prior of {key}") for key, law in prior.items()
    }


def _as_parameter(value: Any, role: str) -> Basic:
    if isinstance(value, tuple):
        return as_column(value, role)
    symbol = as_sympy(value, role)
    if isinstance(symbol, Datum) or not (isinstance(symbol, Symbol) or symbol.is_Matrix):
        raise ModelError(
            f"{role[0].upper()}{role[1:]} must be a parameter's symbol, not {symbol}. "
            "Write the model in the quantity that you mean, as in Normal(mu, var=v)."
        )
    return symbol


def _unknowns(problem: Problem, named: Any) -> tuple[Symbol, ...]:
    if named is not None:
        unknown = tuple(_as_parameter(symbol, "an unknown") for symbol in as_list(named))
        for symbol in unknown:
            if not any(part.has(*symbol.free_symbols) for part in problem.parts()):
                raise ModelError(
                    f"The unknown {symbol} is not in the model. Its parameters are {list(problem.parameters)}."
                )
        return unknown
    if problem.prior:
        return tuple(problem.prior)
    # A number of trials is known, unless there is nothing else to estimate.
    sizes = {symbol for source in problem.sources for size in source.family.sizes for symbol in size.free_symbols}
    if problem.target is None:
        return tuple(symbol for symbol in problem.parameters if symbol not in sizes) or problem.parameters
    in_target = problem.target.free_symbols
    if not problem.sources:
        return tuple(sorted(in_target, key=str))
    # Probabilities that must add up to 1 cannot move alone.
    ties = (
        fact for one in problem.sources if one.family.is_vector for fact in one.family.constraints if fact.is_Equality
    )
    wanted = in_target.union(*(tie.free_symbols for tie in ties if tie.free_symbols & in_target))
    found = tuple(symbol for symbol in problem.parameters if symbol in wanted)
    return tuple(symbol for symbol in found if symbol not in sizes) or found


def _require_statistic(expr: Basic) -> None:
    powers = (part for part in expr.atoms(Pow) if part.exp.is_Rational and has_data(part.base))
    if max([degree_in_data(expr), *(abs(part.exp) * degree_in_data(part.base) for part in powers)]) > HIGHEST_POWER:
        raise ModelError(
            f"The statistic's degree in the data is above the limit of {HIGHEST_POWER}. Try a symbol for the power."
        )
    walk = preorder_traversal(expr)
    for part in walk:
        if isinstance(part, Indexed) and isinstance(part.base, Sample):
            require_position(part.indices[0], part.base, str(part))
            walk.skip()
        elif isinstance(part, Sample):
            raise whole_sample_error(part)
        elif isinstance(part, Sum | Product):
            _require_inner_limits_first(part)
    _warn_if_a_sum_was_lost(expr)


def _warn_if_a_sum_was_lost(expr: Basic) -> None:
    """sympy folds a sum of cases out of another case's condition, and may leave no trace of it but its index."""
    tests = (test for cases in expr.atoms(Piecewise) for _, test in cases.args)
    draws = by_name({draw for test in tests for draw in test.atoms(Indexed) if has_data(draw)})
    for draw in (draw for draw in draws if draw in expr.free_symbols):
        if draw.indices[0].free_symbols & expr.free_symbols - draw.base.size.free_symbols:
            message = (
                f"A condition in {expr} is about the one draw {draw}. If you wrote a Sum of a Piecewise there, sympy "
                "has garbled it: count with Heaviside(x, 0) in its place."
            )
            warnings.warn(message, SymriskWarning, stacklevel=6)


def _require_inner_limits_first(total: Sum | Product) -> None:
    for place, (index, *_) in enumerate(total.limits):
        if any(end.has(index) for _, *ends in total.limits[place:] for end in ends):
            raise ModelError(
                f"In {total}, the index {index} is used outside its own range. sympy lists the innermost range first, "
                "as in Sum(X[i]*X[j], (j, 1, i), (i, 1, n))."
            )


def _require_distinct_names(problem: Problem) -> None:
    models: dict[str, list[Any]] = defaultdict(list)
    for source in problem.sources:
        models[source.name].append(source)
    for name, sources in models.items():
        if len(sources) > 1:
            described = " and ".join(f"{source.size} from {source.family}" for source in sources[:2])
            raise ModelError(
                f"Two different models are both named {name}: {described}. "
                f"Give one another name, or rebuild the estimator after redefining {name}."
            )
    symbols: dict[str, set[Basic]] = defaultdict(set)
    for part in problem.parts():
        for symbol in part.free_symbols:
            if isinstance(symbol, Symbol | MatrixSymbol) and not isinstance(symbol, Datum | Dummy):
                symbols[symbol.name].add(symbol)
    for name in sorted(symbols):
        if name in models:
            raise ModelError(
                f"{name} is the name of both the data and a plain symbol. Use the data object, or rename one."
            )
        if len(symbols[name]) > 1:
            raise ModelError(
                f"Two different symbols are both named {name}: their assumptions differ. "
                "Create it once and use it throughout; it needs no assumptions."
            )


def _require_prior_on_parameters(problem: Problem) -> None:
    users = [
        *(source.family for source in problem.sources),
        *(source.size for source in problem.sources),
        *problem.prior.values(),
    ]
    for parameter, law in problem.prior.items():
        if parameter.free_symbols & law.free_symbols:
            raise ModelError(
                f"The prior of {parameter} contains {parameter} itself. Give its hyperparameters other names."
            )
        if problem.sources and not any(parameter.free_symbols & user.free_symbols for user in users):
            raise ModelError(
                f"The prior is on {parameter}, which is not in the model. "
                f"Its parameters are {list(problem.parameters)}."
            )
