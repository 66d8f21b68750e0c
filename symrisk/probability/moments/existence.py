"""When the mean of a polynomial statistic exists. That is settled before anything cancels: E[X₁ − X₂] may not exist."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Add, And, Dummy, Expr, Mul, S
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.outcome import diverges
from symrisk.errors import UndefinedError
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.probability.moments.polynomials import Expansion, Polynomial
from symrisk.probability.moments.totals import POSITION, NotPolynomial, draws_in
from symrisk.steps import Step


class Existence(NamedTuple):
    requires: Boolean = S.true
    finite_if: Boolean = S.true
    otherwise: Expr | None = None
    #: The one-draw result that decides it.
    witness: Step | UndefinedError | None = None


def existence(statistic: Expr, polynomial: Polynomial, expansion: Expansion) -> Existence:
    """Call this once the expansion has computed the polynomial's mean."""
    context = expansion.context
    doubtful = {part: cited for part, cited in expansion.draws.cited.items() if _finite_if(cited) is not S.true}
    if not doubtful:
        return Existence()
    needed = _needed(polynomial, expansion)
    if needed is not None:
        doubtful = {part: cited for part, cited in doubtful.items() if part in needed}
    condition = context.tidy_condition(And(*map(_finite_if, doubtful.values())))
    if condition is S.true:
        return Existence()
    if (everywhere := _for_each_draw(condition, expansion)) != condition:
        return Existence(requires=everywhere)
    # Powers of one function cannot cancel each other's tails; different functions of one draw might.
    bases = {part.as_base_exp()[0] for part in doubtful}
    if needed is None or len({draws_in(base) for base in bases}) < len(bases):
        if condition is S.false:
            raise NotPolynomial
        return Existence(requires=condition)
    highest = [
        max((part for part in doubtful if part.as_base_exp()[0] == base), key=_height)
        for base in sorted(bases, key=str)
    ]
    signs = context.knowing_data(statistic).domain.signs(statistic) - {0}
    if len(signs) > 1:
        directions = [(part, c, _direction(doubtful[part], c, expansion)) for part in highest for c in needed[part]]
        signs = frozenset().union(*(way for *_, way in directions))
        is_open = any(
            isinstance(doubtful[part], Step) and len(way) > 1 and _turns_on_constants(c) for part, c, way in directions
        )
        # In X₁² + X₂² − 3X₁X₂ a lower moment that is infinite too may pull the other way.
        is_linear = all(sum(powers) <= 1 for powers in polynomial)
        is_led = is_linear or len(doubtful) == len(highest)
        if condition is S.false and (is_open or (len(signs) == 1 and not is_led)):
            raise NotPolynomial
        signs = signs if is_led else frozenset({-1, 1})
    return Existence(
        S.true, condition, next(iter(signs)) * S.Infinity if len(signs) == 1 else None, doubtful[highest[0]]
    )


def _turns_on_constants(coefficient: Expr) -> bool:
    """Whether a constant may settle its sign, and so decide between ∞, −∞ and no mean."""
    ends = (end for source in sources_of(coefficient) for end in source.family.ends)
    constants = [symbol for symbol in coefficient.free_symbols if not has_data(symbol)]
    return bool(constants) or not has_data(coefficient) or any(end.free_symbols for end in ends)


def _for_each_draw(condition: Boolean, expansion: Expansion) -> Boolean:
    """A bound on the draw's number must hold at both ends of each sum. One on a covariate stands for all of them."""
    index, kept = expansion.draws.index, []
    for part in conjuncts(condition):
        if not expansion.draws.singles_out_draws(part):
            kept.append(part)
            continue
        is_bound = part.is_Relational and part.rel_op not in ("==", "!=") and linear_parts(part.lhs - part.rhs, index)
        totals = [total for total in expansion.totals if any(draw.is_Indexed for draw in total.draws)]
        if not is_bound or any(draw.is_Indexed and draw.indices != (POSITION,) for one in totals for draw in one.draws):
            raise NotPolynomial
        ends = (part.xreplace({index: end}) for total in totals for end in (total.first, total.last))
        if (at_ends := expansion.context.tidy_condition(And(*ends))) is S.false:
            raise NotPolynomial
        kept.append(at_ends)
    return And(*kept)


def _finite_if(cited: Step | UndefinedError) -> Boolean:
    return S.false if isinstance(cited, UndefinedError) or diverges(cited.value) else cited.all_finite_if


def _height(part: Expr) -> Expr:
    exponent = part.as_base_exp()[1]
    return abs(exponent) if exponent.is_number else abs(exponent.as_coeff_Mul()[0])


def _direction(cited: Step | UndefinedError, coefficient: Expr, expansion: Expansion) -> frozenset[int]:
    limit = None if isinstance(cited, UndefinedError) else cited.value if diverges(cited.value) else cited.otherwise
    if limit not in (S.Infinity, S.NegativeInfinity):
        return frozenset({-1, 1})
    domain = expansion.context.knowing_data(coefficient).domain
    return domain.signs(coefficient if limit is S.Infinity else -coefficient) - {0}


def _needed(polynomial: Polynomial, expansion: Expansion) -> dict[Expr, list[Expr]] | None:
    """The functions of one draw that the statistic really holds, with their coefficients; ``None`` if that is unclear.

    (ΣXᵢ)² − ΣXᵢ² holds no square.
    """
    totals = expansion.totals
    if not all(
        len(total.draws) == 1 and (total.is_single or total.last - total.first + 1 == total.sources[0].size)
        for total in totals
    ):
        return None
    rests = [Dummy(real=True) for _ in totals]
    # The other draws of a total have the signs of all of it.
    like = {rest: Mul(*expansion.written(place)) for place, rest in enumerate(rests)}
    found: dict[Expr, list[Expr]] = {}
    for draws, position in dict.fromkeys((total.draws, total.first if total.is_single else None) for total in totals):
        parts = []
        for total, rest in zip(totals, rests, strict=True):
            holds_it = total.draws == draws and (not total.is_single or total.first == position)
            parts.append(total.term + (0 if total.is_single else rest) if holds_it else rest)
        hidden = {coefficient: Dummy() for coefficient in polynomial.values()}
        whole = Add(
            *(hidden[coefficient] * Mul(*map(pow, parts, powers)) for powers, coefficient in polynomial.items())
        )
        terms: dict[Expr, Expr] = {}
        for term in Add.make_args(whole.expand(deep=False).replace(_is_spread, _spread)):
            part = Mul(*filter(has_data, Mul.make_args(term)))
            terms[part] = terms.get(part, S.Zero) + substitute(
                term / part, {name: value for value, name in hidden.items()}
            )
        for part, coefficient in terms.items():
            if factors_of(coefficient)[0] != 0:
                found.setdefault(part, []).append(substitute(coefficient, like))
    return found


def _is_spread(part: Expr) -> bool:
    return (part.is_Mul or part.is_Pow) and any(isinstance(symbol, Dummy) for symbol in part.free_symbols)


def _spread(part: Expr) -> Expr:
    return part.expand(deep=False, power_exp=False, power_base=False, log=False)
