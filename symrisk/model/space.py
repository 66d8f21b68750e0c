"""The parameter space that a model implies, and the symbols of known sign that the rules work in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from functools import lru_cache

from sympy import Abs, And, Basic, Dummy, Expr, Ge, Gt, Indexed, Le, Lt, Mul, Ne, Pow, Product, S, Sum, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Bounds, by_name, declares, linear_parts, margins
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.rewriting import compared, derivative, replaced
from symrisk.errors import ModelError
from symrisk.model.atoms import Datum, data_in, has_data, sources_of
from symrisk.model.data import OrderStatistic, Sample, SampleVariance
from symrisk.model.families import Family
from symrisk.model.families.base import VARIABLE
from symrisk.model.problem import Problem


def with_space(problem: Problem, implied: Iterable[Boolean] = ()) -> Problem:
    """``problem`` with its parameter space, its integer symbols and what its statistics require.

    ``implied`` are facts from the problems that its estimators were derived in, such as a prior's constraints.
    """
    statistics = by_name({datum for subject in problem.subjects for datum in data_in(subject)})
    integers = _integer_symbols(problem, statistics)
    real = {symbol: _typed(symbol, symbol in integers, Bounds()) for symbol in _plain_symbols(problem)}
    back = {typed: symbol for symbol, typed in real.items()}
    stated = [compared(Ge, size, 1) for size in _sizes(problem)]
    ranked = [one for one in statistics if isinstance(one, OrderStatistic)]
    stated += [fact for one in ranked for fact in one.constraints if fact.free_symbols <= real.keys()]
    stated += problem.loss.constraints if problem.loss else ()
    stated += [_without_abs(part) for fact in problem.assumed if not has_data(fact) for part in conjuncts(fact)]
    stated += [fact for fact in implied if fact.free_symbols <= real.keys()]
    sizes = {symbol for size in _sizes(problem) for symbol in size.free_symbols}
    assumed = Domain(replaced(_of_labels(fact, sizes), real) for fact in stated)

    def space_of(family: Family, index: Symbol | None = None) -> list[Boolean]:
        facts = [part for fact in family.xreplace(real).parameter_space(assumed) for part in conjuncts(fact)]
        return [
            fact for whole in facts for fact in _for_every_draw(whole, real.get(index, index)) if not has_data(fact)
        ]

    model = [fact for source in problem.sources for fact in space_of(source.family, source.index)]
    hyper = [fact for law in problem.prior.values() for fact in space_of(law)]
    facts = [*model, *hyper, *assumed.facts]
    # assume=[a*b > 0] says that the two have one sign, and not which.
    literal = {replaced(part, real) for fact in problem.assumed for part in conjuncts(fact)} - {*model, *hyper}
    facts += _positive_factors(facts, literal)
    if S.false in facts or Domain(facts).is_empty:
        raise ModelError(_contradiction(problem))
    facts += _prior_within_space(problem, real, model, Domain(fact for fact in facts if fact not in model))
    facts += _positive_factors(facts, literal)
    needed = [fact for one in statistics if isinstance(one, SampleVariance) for fact in one.constraints]
    return problem.but(
        space=tuple(dict.fromkeys(replaced(fact, back) for fact in facts if fact != S.true)),
        integers=integers,
        requires=tuple(
            fact
            for fact in (*problem.requires, *needed, *_draws_exist(problem), *_sizes_divide(problem, integers))
            if fact != S.true
        ),
    )


def working_symbols(problem: Problem) -> dict[Symbol, Symbol]:
    """For each of the user's symbols, one of the same name that carries its sign and whether it is an integer."""
    real = {symbol: _typed(symbol, symbol in problem.integers, Bounds()) for symbol in _plain_symbols(problem)}
    domain = Domain(replaced(fact, real) for fact in problem.space)
    working = {}
    for symbol, typed in real.items():
        bounds = domain.numeric_bounds(typed)
        if bounds.lower.is_infinite and domain.bounds(typed).symbols and domain.is_positive(typed):
            bounds = Bounds(lower=S.Zero)
        working[symbol] = _typed(symbol, symbol in problem.integers, bounds)
    free = {*problem.symbols, *(covariate.label for covariate in problem.covariates)}
    for index in _indices(problem) - free:
        if type(index) is Symbol:
            working[index] = Symbol(
                index.name, integer=True, **({"positive": True} if _counts_from_one(index, problem) else {})
            )
    return working


def _without_abs(fact: Boolean) -> Boolean:
    """|θ − a| ≤ m as two bounds, which the rules can read as a range."""
    if not isinstance(fact, Ge | Gt | Le | Lt) or not isinstance(fact.lts, Abs):
        return fact
    below, (inner,) = Le if isinstance(fact, Ge | Le) else Lt, fact.lts.args
    return And(below(inner, fact.gts), below(-fact.gts, inner))


def _sizes(problem: Problem) -> list[Expr]:
    sizes = [*(source.size for source in problem.sources), problem.options.get("size")]
    return [size for size in sizes if size is not None]


def _plain_symbols(problem: Problem) -> list[Symbol]:
    indices = [source.index for source in problem.sources if source.index is not None]
    return [*problem.symbols, *(covariate.label for covariate in problem.covariates), *indices]


def _indices(problem: Problem) -> set[Symbol]:
    bound = {index for part in problem.parts() for total in part.atoms(Sum, Product) for index in total.variables}
    return bound | {source.index for source in problem.sources if source.index is not None}


def _counts_from_one(index: Symbol, problem: Problem) -> bool:
    limits = (limit for part in problem.parts() for total in part.atoms(Sum, Product) for limit in total.limits)
    return all(first.is_positive for variable, first, _ in limits if variable == index)


def _typed(symbol: Symbol, integer: bool, bounds: Bounds) -> Symbol:
    stated = symbol if symbol.is_real is False else _as_real(symbol)
    facts = {"integer": True} if integer or symbol.is_integer else {"real": True}
    if declares(stated, "positive") or bounds.lower.is_positive or (bounds.lower == 0 and bounds.lower_open):
        facts["positive"] = True
    elif declares(stated, "negative") or bounds.upper.is_negative or (bounds.upper == 0 and bounds.upper_open):
        facts["negative"] = True
    elif declares(stated, "nonnegative") or bounds.lower == 0:
        facts["nonnegative"] = True
    facts |= {fact: True for fact in ("even", "odd", "nonzero", "nonpositive") if declares(stated, fact)}
    if symbol.is_real is False or (integer and symbol.is_integer is False):
        raise ModelError(
            f"The symbol {symbol} was created with assumptions that the model contradicts. Create it without any."
        )
    return _dummy(symbol, tuple(facts)) if isinstance(symbol, Dummy) else Symbol(symbol.name, **facts)


def _as_real(symbol: Symbol) -> Symbol:
    """Every symbol is real, so one that was declared not to be negative is non-negative."""
    is_plain = declares(symbol, "real") or len(symbol.assumptions0) == 1
    return symbol if is_plain else Symbol(symbol.name, **symbol.assumptions0 | {"real": True})


@lru_cache(maxsize=1024)
def _dummy(symbol: Dummy, facts: tuple[str, ...]) -> Dummy:
    return Dummy(symbol.name, **dict.fromkeys(facts, True))


def _integer_symbols(problem: Problem, statistics: list[Datum]) -> frozenset[Symbol]:
    families = [*(source.family for source in problem.sources), *problem.prior.values()]
    whole = _sizes(problem) + [part for law in families for part in law.integer_parameters]
    whole += [one.rank for one in statistics if isinstance(one, OrderStatistic)]
    for subject in problem.subjects:
        whole += [index for draw in subject.atoms(Indexed) for index in draw.indices]
        whole += [end for total in subject.atoms(Sum, Product) for _, *ends in total.limits for end in ends]
    for parameter, law in problem.prior.items():
        if not law.is_vector and law.is_discrete and all(piece.kind == "integers" for piece in law.pieces(VARIABLE)):
            whole.append(parameter)
    found = {symbol for part in whole for symbol in _whole_symbols(part)}
    return frozenset(found | {symbol for symbol in problem.symbols if symbol.is_integer})


def _whole_symbols(count: Expr) -> set[Symbol]:
    """The symbols of 2m + 1 are integers. Those of f·n or floor(x) need not be."""
    labelled = replaced(count, {one: one.base.label for one in count.atoms(Indexed) if not has_data(one)})
    polynomial = labelled.as_poly() if not labelled.is_Symbol and labelled.free_symbols else None
    if labelled.is_Symbol or (polynomial is not None and all(gen.is_Symbol for gen in polynomial.gens)):
        return {symbol for symbol in labelled.free_symbols if not isinstance(symbol, Datum)}
    return set()


def _of_labels(fact: Basic, sizes: Set[Symbol] = frozenset()) -> Basic:
    """What holds of every x[i], stated of x. What is said of x[1], of x[n], of a sum or of two entries stays so."""
    entries = [one for one in fact.atoms(Indexed) if not isinstance(one.base, Sample)]
    running = fact.free_symbols - sizes if entries else set()
    bases = [one.base for one in entries]
    every = (one for one in entries if bases.count(one.base) == 1 and one.indices[0].free_symbols & running)
    return replaced(fact, {one: one.base.label for one in every})


def _for_every_draw(fact: Boolean, index: Symbol | None) -> Iterator[Boolean]:
    """What follows for the parameters from a constraint on the law of each draw."""
    labelled = _of_labels(fact)
    yield labelled if index is None else labelled.xreplace({index: S.One})


def _positive_factors(facts: list[Boolean], literal: Set[Boolean]) -> list[Boolean]:
    """In a rate λt or a scale cσ each factor is meant to be positive, unless something else says otherwise."""
    found: list[Boolean] = []
    for size, strict in [margin for fact in facts if fact not in literal for margin in margins(fact)]:
        if size.is_Mul and len(size.free_symbols) > 1:
            domain = Domain([*facts, *found])
            powers = [factor.as_base_exp() for factor in Mul.make_args(size)]
            unsigned = [base for base, power in powers if power.is_odd and domain.signs(base) >= {-1, 1}]
            rest = size.xreplace(dict.fromkeys(unsigned, S.One))
            if all(base.is_Symbol for base in unsigned) and domain.is_nonnegative(rest):
                found += [base > 0 if strict else base >= 0 for base in unsigned]
    return found


def _draws_exist(problem: Problem) -> Iterator[Boolean]:
    """X[3] needs n ≥ 3, and a sum needs a range that lies in the sample and does not run backward."""
    for subject in problem.subjects:
        yield from _positions_within(subject, ())


def _sizes_divide(problem: Problem, integers: frozenset[Symbol]) -> Iterator[Boolean]:
    """An estimator that divides by n − 1 needs n ≠ 1."""
    for subject in problem.subjects:
        bound = {index for total in subject.atoms(Sum, Product) for index in total.variables}
        for power in by_name(power for power in subject.atoms(Pow) if power.exp.is_negative and not has_data(power)):
            symbols = power.base.free_symbols
            if symbols and symbols <= integers - bound and power.base.is_polynomial():
                yield from (Ne(factor, 0) for factor in factors_of(power.base)[1])


def _positions_within(expr: Basic, limits: tuple[tuple[Symbol, Expr, Expr], ...]) -> Iterator[Boolean]:
    if isinstance(expr, Sum | Product):
        for _, first, last in expr.limits:
            if not (first == 1 and any(last == source.size for source in _samples(expr))):
                # A range may be empty at the least n or at one end of an outer sum, but one up to m means m ≥ 1.
                known = {
                    *(s for source in sources_of(expr) for s in source.size.free_symbols),
                    *(one[0] for one in (*expr.limits, *limits)),
                }
                least = 0 if (last - first).free_symbols & known else 1
                yield from _at_ends(last - first + 1 >= least, (*expr.limits, *limits))
        yield from _positions_within(expr.function, (*expr.limits, *limits))
    elif isinstance(expr, Indexed) and isinstance(expr.base, Sample):
        (position,) = expr.indices
        for fact in (position >= 1, position <= expr.base.size):
            yield from _at_ends(fact, limits)
    elif isinstance(expr, OrderStatistic) and any(expr.rank.has(index) for index, *_ in limits):
        for fact in expr.constraints:
            yield from _at_ends(fact, limits)
    else:
        for arg in expr.args:
            yield from _positions_within(arg, limits)


def _samples(expr: Basic) -> set[Sample]:
    return expr.atoms(Sample)


def _at_ends(fact: Boolean, limits: tuple[tuple[Symbol, Expr, Expr], ...]) -> Iterator[Boolean]:
    if fact is S.false:
        raise ModelError("A sum runs over a draw that the sample does not have. The draws are numbered from 1 to n.")
    if not limits or fact is S.true:
        yield fact
        return
    (index, first, last), outer = limits[0], limits[1:]
    if not fact.has(index):
        yield from _at_ends(fact, outer)
        return
    # An inner range may be empty at one end of an outer one, so only its binding end counts.
    slope = derivative(fact.gts - fact.lts, index)
    for end in [first] if slope.is_positive else [last] if slope.is_negative else [first, last]:
        at_end = fact.xreplace({index: end})
        gap = at_end if at_end in (S.true, S.false) else (at_end.gts - at_end.lts).expand() >= 0
        yield from _at_ends(gap, outer)


def _prior_within_space(
    problem: Problem, real: dict[Symbol, Symbol], model: list[Boolean], rest: Domain
) -> list[Boolean]:
    """Refuse a prior that leaves the parameter space. Where that depends on hyperparameters, constrain them."""
    facts: list[Boolean] = []
    for parameter, law in problem.prior.items():
        if law.is_vector:
            continue
        typed = real[parameter]
        others = [fact for other in problem.prior.values() if other != law for fact in other.xreplace(real).constraints]
        if parameter in problem.integers and not parameter.is_integer and not law.is_discrete:
            raise ModelError(
                f"{parameter} takes only integer values, but its prior {law} is not discrete. Use a discrete one."
            )
        for size, _ in [
            margin for fact in (*model, *others) for margin in margins(fact) if margin.size.free_symbols == {typed}
        ]:
            for span in law.xreplace(real).spans if linear_parts(size, typed) else ():
                for end in span:
                    inside = compared(Ge, replaced(size, {typed: end}), 0)
                    if rest.decide(inside) is False:
                        raise ModelError(
                            f"The prior {law} puts mass on values of {parameter} that the model does not allow "
                            f"({size >= 0} is needed). Choose a prior inside the parameter space, or use Truncated."
                        )
                    if not has_data(inside) and not inside.free_symbols & {real[key] for key in problem.prior}:
                        facts.append(inside)
    return facts


def _contradiction(problem: Problem) -> str:
    laws = ", ".join(str(law) for law in (*(source.family for source in problem.sources), *problem.prior.values()))
    if problem.assumed:
        return (
            f"No parameter values satisfy both the model ({laws}) and assume={list(problem.assumed)}. "
            "Drop or correct an assumption."
        )
    return f"No parameter values are valid for the whole model ({laws}). Look at the ranges that its parameters need."
