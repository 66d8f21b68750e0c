"""Maximum likelihood for multinomial counts."""

from __future__ import annotations

from itertools import chain
from typing import Any

from sympy import Add, And, Dummy, Eq, Expr, ImmutableMatrix, MatrixSymbol, Mul, Ne, Or, S, Set, Symbol, linsolve, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.extrema import supremum
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.powers import split_logs
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.outside_the_space import with_excluded_edges
from symrisk.inference.ranges import declared_facts
from symrisk.inference.symbols import function_of, listed
from symrisk.inference.vectors.parameter import Fit, column_of, require_unrestricted
from symrisk.model.vectors.data import summary_of
from symrisk.probability.context import Context
from symrisk.probability.vectors.workspace import Workspace, nonzero
from symrisk.steps import Label, Step, say


def of_counts(source: Any, space: Workspace) -> Fit:
    probs, unknown = source.family.probs, space.context.problem.unknown
    if source.family.m.has(*unknown):
        raise NoClosedForm(f"The counts add up to {source.family.m}, so take that as known.")
    if source.family.m == 0:
        raise UndefinedError("With no trials the likelihood is the same everywhere. Take at least one.")
    symbols = [] if isinstance(probs, MatrixSymbol) else [entry for entry in probs if entry.is_Symbol]
    is_free = isinstance(probs, MatrixSymbol) or len(set(symbols)) == len(probs) - (not is_tied(probs))
    fit: Fit | None = None
    if (is_free and set(unknown) == probs.free_symbols and len(unknown) > 1) or unknown == (probs,):
        fit = _proportions(source, space)
    elif not isinstance(probs, MatrixSymbol) and not is_tied(probs):
        fit = _in_stages(source, space) or (_in_one_parameter(source, space.context) if len(unknown) == 1 else None)
    if fit is None:
        raise NoClosedForm(
            "The multinomial likelihood is maximised here over all the probabilities, over one parameter, or over "
            "unrestricted chances of which each probability is a product. Write the model in one of those ways."
        )
    return fit._replace(step=with_excluded_edges(fit.step, space.context))


def count_symbols(source: Any, context: Context) -> dict[Symbol, Expr]:
    """A symbol of known sign for each category's count."""
    name, vector = source.name, summary_of(source)
    counts = (Symbol(f"{name}_{place + 1}", integer=True, nonnegative=True) for place in range(source.family.dimension))
    return {count: source.size * vector[place, 0] for place, count in enumerate(counts)}


def is_tied(probs: ImmutableMatrix) -> bool:
    """Whether they add up to 1 only by a constraint, so that no symbol can move alone."""
    return bool(Add(*probs).cancel() != 1)


def _proportions(source: Any, space: Workspace) -> Fit:
    probs, trials = source.family.probs, source.family.m
    require_unrestricted(probs, space, on_simplex=True)
    reason = say(
        r"The log-likelihood is $\sum_j n_j \log p_j$, which by Gibbs' inequality is greatest at the proportions:"
    )
    proportions = space.form(summary_of(source)) * (1 / trials)
    subject, requires = Label(r"\widehat{#1}", probs), trials * source.size >= 1
    return Fit.of(probs, space.concluded(space.worked(subject, proportions, reason, requires=requires)))


def _in_stages(source: Any, space: Workspace) -> Fit | None:
    """Each probability is a product of chances from separate lotteries, as under independence or random mating."""
    context, probs, unknown = space.context, source.family.probs, space.context.problem.unknown
    if not all(p.is_polynomial(*unknown) for p in probs) or (lotteries := _lotteries(probs, unknown)) is None:
        return None
    chances = {factor: chance for lottery in lotteries for factor, chance in lottery.items()}
    if not _is_unrestricted(list(chances.values()), context):
        return None
    counts, powers = count_symbols(source, context), [factors_of(p)[1] for p in probs]
    wins = {factor: Add(*(n * own.get(factor, 0) for n, own in zip(counts, powers, strict=True))) for factor in chances}
    # With no negative multiple, chances outside [0, 1] give no law that those inside do not.
    multiples = [
        cancelled(p / Mul(*(chance ** own.get(factor, 0) for factor, chance in chances.items())))
        for p, own in zip(probs, powers, strict=True)
        if p.has(*unknown)
    ]
    needs: list[Boolean] = [multiple > 0 for multiple in multiples]
    gaps, trials = [], source.family.m * source.size
    for lottery in lotteries:
        each, plays = Add(*(wins[factor] for factor in lottery)).as_content_primitive()
        plays = each * (trials if plays == Add(*counts) else plays)
        gaps += [chance - wins[factor] / plays for factor, chance in list(lottery.items())[:-1]]
        needs += [nonzero(plays), *(nonzero(cancelled(chance / factor)) for factor, chance in lottery.items())]
    if (requires := context.tidy_condition(And(*needs))) is S.false:
        return None
    (best,) = linsolve(gaps, unknown)
    values = [context.tidy(context.tidy(one).xreplace(counts)) for one in best]
    key, value = (unknown[0], values[0]) if len(unknown) == 1 else (column_of(unknown), ImmutableMatrix(values))
    total = Add(*(wins[factor] * log(chance) for factor, chance in chances.items()))
    likelihood = Step(function_of(r"\ell", unknown), total, say("Up to a constant, the log-likelihood is"))
    reason = say(
        "The chances {} add up to 1" + ", and so do {}" * (len(lotteries) - 1) + ". By Gibbs' inequality the maximum "
        "makes them proportional to the coefficients of their logarithms, so",
        *(listed(list(lottery.values())) for lottery in lotteries),
    )
    subject = Label(r"\widehat{#1}", key)
    return Fit.of(key, Step(subject, value, reason, uses=(likelihood,), requires=requires.xreplace(counts)))


def _is_unrestricted(chances: list[Expr], context: Context) -> bool:
    """Whether the parameter space has every value of the unknowns at which the chances are positive."""
    unknown = context.problem.unknown
    plain = {one: Dummy(real=True) for one in unknown}
    stated = [*context.problem.assumed, *(fact for one in unknown for fact in declared_facts(one))]
    known = (fact for fact in context.domain.facts if not fact.has(*unknown))
    inside = Domain([*known, *(chance.xreplace(plain) > 0 for chance in chances)])
    facts = (fact.xreplace(plain) for fact in stated if fact.has(*unknown) and not isinstance(fact, Ne))
    return not any(one.is_integer for one in unknown) and all(map(inside.proves, facts))


def _lotteries(probs: ImmutableMatrix, unknown: tuple[Symbol, ...]) -> list[dict[Expr, Expr]] | None:
    """The factors of the probabilities in groups that share no unknown, each with its multiple in a sum that is 1."""
    groups: list[list[Expr]] = []
    for factor in dict.fromkeys(factor for p in probs for factor in factors_of(p)[1] if factor.has(*unknown)):
        own = factor.free_symbols & set(unknown)
        linked = [group for group in groups if any(other.has(*own) for other in group)]
        groups = [group for group in groups if group not in linked] + [[*chain(*linked), factor]]
    lotteries = []
    for group in groups:
        moving = [one for one in unknown if any(factor.has(one) for factor in group)]
        lines = ImmutableMatrix(group)
        slopes = lines.jacobian(moving)
        if slopes.has(*moving) or len(group) != len(moving) + 1:
            return None
        square = slopes.row_join(lines.xreplace(dict.fromkeys(moving, S.Zero)))
        if cancelled(square.det()) == 0 or 0 in (scales := [cancelled(one) for one in square.inv()[-1, :]]):
            return None
        lotteries.append({factor: scale * factor for factor, scale in zip(group, scales, strict=True)})
    return lotteries if all(probs.has(one) for one in unknown) else None


def _in_one_parameter(source: Any, context: Context) -> Fit:
    (theta,), counts, probs = context.problem.unknown, count_symbols(source, context), source.family.probs
    is_scattered = theta.is_integer or any(fact.has(theta) and fact.has(Eq, Or) for fact in context.problem.assumed)
    if is_scattered and not all(map(context.domain.is_positive, probs)):
        raise NoClosedForm(
            f"At a lone value of {theta} a category may be impossible. Leave such values out with assume=."
        )
    inner = context.given(*(count > 0 for count in counts), *(p > 0 for p in probs))
    total = Add(
        *(count * split_logs(log(p), inner.domain) for count, p in zip(counts, probs, strict=True) if p.has(theta))
    )
    peak = supremum(total, [theta], inner.domain)
    if peak is None or peak.attained is not S.true or peak.at[theta].has(Set):
        raise NoClosedForm(f"The maximum of the log-likelihood {total} over {theta} was not found.", total)
    best = inner.tidy(peak.at[theta]).subs(Add(*counts), source.family.m * source.size)
    likelihood = Step(Label(r"\ell(#1)", theta), total, say("Up to a constant, the log-likelihood is"))
    reason = say("Comparing the ends of its range and the zeros of its derivative, it is greatest at")
    # A maximiser for positive counts is one for all counts, by continuity, wherever its formula has a value.
    requires = nonzero(best.as_numer_denom()[1]).xreplace(counts)
    subject = Label(r"\widehat{#1}", theta)
    return Fit.of(theta, Step(subject, best.xreplace(counts), reason, uses=(likelihood,), requires=requires))
