"""Estimates that leave the parameter space: for some data, or for all data of a sample that is too small."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from sympy import (
    Add,
    And,
    Basic,
    Expr,
    Max,
    Min,
    Mul,
    Ne,
    Or,
    Piecewise,
    Pow,
    S,
    Sum,
    Symbol,
    Tuple,
    default_sort_key,
    log,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Margin, margins
from symrisk.algebra.cases import cancelled, is_defined
from symrisk.errors import UndefinedError
from symrisk.inference.ranges import declared_facts
from symrisk.inference.separation import depends
from symrisk.inference.summaries import plain_statistics
from symrisk.model.atoms import has_data, remodel, sources_of, substitute
from symrisk.probability.context import Context
from symrisk.probability.sampling.small_samples import in_draws
from symrisk.steps import Label, Step, Text, say

#: A line goes through two points, and a law that is the same for all draws fits one.
_FITTED_EXACTLY = {True: (1,), False: (1, 2)}
_ONLY_APPROACHED = (
    "This is a maximum where the estimates keep to {}; for other data the likelihood only rises to that edge."
)


def with_missed_maxima(answer: Step, estimates: Mapping[Symbol, Expr], context: Context) -> Step:
    """The search takes each range with its ends, so a maximum on an end that is excluded is only approached."""
    excluded = _excluded(estimates, context)
    # An edge may also lie at infinity, as a variance of 0 does for its logarithm.
    logged = [part.args[0] for one in estimates.values() for part in _outer_logs(one) if has_data(part)]
    if (enough := And(*_enough_draws(logged, estimates, context))) is S.false:
        raise UndefinedError("Whatever the data, an estimate is infinite. Use more observations, or fewer unknowns.")
    answer = answer.but(requires=answer.requires & enough)
    return _noted(answer, excluded, estimates, _ONLY_APPROACHED, "the likelihood has no maximum", context)


def with_excluded_edges(answer: Step, context: Context) -> Step:
    """Counts may all fall in one category, and so put an estimate on any edge that the space excludes."""
    excluded = _excluded([one for one in context.problem.unknown if not one.is_Matrix], context)
    return answer.but(remark=_with_sentence(answer.remark, _ONLY_APPROACHED, excluded)) if excluded else answer


def _outer_logs(estimate: Expr) -> list[Expr]:
    return [part for term in Add.make_args(estimate) for part in Mul.make_args(term) if isinstance(part, log)]


def _excluded(parameters: Collection[Symbol], context: Context) -> list[Boolean]:
    return [fact for fact in _facts(parameters, context) if isinstance(fact, Ne) or _open_gaps(fact)]


def with_unmatched_moments(answer: Step, estimates: Mapping[Symbol, Expr], context: Context) -> Step:
    """The moments of the data need not be those of any law in the model."""
    roots = (part for part in Tuple(*estimates.values()).atoms(Pow) if part.exp.is_Rational and part.exp.q > 1)
    real = [Margin(root.base, False).fact for root in sorted(roots, key=default_sort_key) if has_data(root)]
    words = "This is a solution where the estimates keep to {}; for other data no law in the model has their moments."
    facts = [*_facts(estimates, context), *real]
    return _noted(answer, facts, estimates, words, "no law in the model has their moments", context)


def _noted(
    answer: Step, facts: list[Boolean], estimates: Mapping[Symbol, Expr], words: str, trouble: str, context: Context
) -> Step:
    needs = {fact: And(*_enough_draws(_open_gaps(fact), estimates, context)) for fact in facts}
    doubtful = [fact for fact in facts if needs[fact] != S.true or not _holds_almost_surely(fact, estimates, context)]
    if not doubtful:
        return answer
    if broken := [fact for fact in facts if needs[fact] is S.false]:
        raise UndefinedError(
            f"Whatever the data, the estimates break {broken[0]}, so {trouble}. Use more observations, list "
            "fewer parameters in unknown=, or let the parameter space include its edge."
        )
    remark = _with_sentence(answer.remark, words, doubtful)
    return answer.but(remark=remark, requires=And(answer.requires, *needs.values()))


def _with_sentence(remark: Text, words: str, facts: list[Boolean]) -> Text:
    sentence = say(words.format(" and ".join(["{}"] * len(facts))), *map(_as_written, facts))
    return remark + say(" ") + sentence if remark else sentence


def _as_written(fact: Boolean) -> Basic:
    """sympy would reduce σ > 0 to "true" for a symbol that carries that sign."""
    is_strict = fact.is_Relational and fact.rel_op in ("<", ">")
    if not fact.is_Relational or not (fact.lhs.is_Symbol and fact.rhs.is_number and hasattr(fact, "gts")):
        return fact
    signs = ("<", r"\le") if fact.lts == fact.lhs else (">", r"\ge")
    return Label(f"#1 {signs[not is_strict]} #2", *fact.args)


def _facts(estimates: Collection[Symbol], context: Context) -> list[Boolean]:
    """What the parameter space asks of the estimated parameters, with the signs that their symbols carry."""
    others = set(context.problem.unknown) - set(estimates)
    facts = [fact for fact in context.domain.facts if depends(fact, estimates) and not depends(fact, others)]
    return list(dict.fromkeys([*(fact for one in estimates for fact in declared_facts(one)), *facts]))


def _open_gaps(fact: Boolean) -> list[Expr]:
    return [size for size, strict in margins(fact) if strict]


def _holds_almost_surely(fact: Boolean, estimates: Mapping[Symbol, Expr], context: Context) -> bool:
    if not fact.is_Relational:
        return False
    gap = substitute(fact.lhs - fact.rhs, estimates)
    known = context.knowing_data(*plain_statistics(gap)).domain
    return is_defined(gap) and known.proves(fact.func(gap, S.Zero, evaluate=False))


def _enough_draws(gaps: list[Expr], estimates: Mapping[Symbol, Expr], context: Context) -> Iterator[Boolean]:
    """That the samples are not so small that one of the ``gaps`` vanishes at the estimates for all data."""
    for gap in (substitute(gap, estimates) for gap in gaps):
        if not has_data(gap) and (not is_defined(gap) or context.domain.is_nonpositive(gap)):
            yield S.false
        sources = sources_of(gap) if len(estimates) > 1 else ()
        for group in dict.fromkeys([*((source,) for source in sources), sources]) if sources else ():
            sizes = _FITTED_EXACTLY[all(source.is_iid for source in group)]
            if small := [size for size in sizes if _collapses(gap, group, size)]:
                yield Or(*(source.size > max(small) for source in group))
                break


def _collapses(gap: Expr, sources: tuple[Any, ...], size: int) -> bool:
    """Whether ``gap`` is 0, or has no value, for all data when each of the ``sources`` has this size."""
    if gap.has(Max, Min, Piecewise):  # a part may have no value, and could then not be compared
        return False
    if not all(source.size.is_Symbol or source.size == size for source in sources):
        return False
    sizes: dict[Basic, Basic] = {source.size: S(size) for source in sources if source.size.is_Symbol}
    spelled = in_draws(remodel(gap, sizes)).replace(lambda part: isinstance(part, Sum), lambda total: total.doit())
    plain = spelled.replace(lambda part: part.is_Add, cancelled)
    return plain == 0 or not is_defined(plain)
