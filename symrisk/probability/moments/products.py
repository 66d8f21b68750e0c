"""The expectation of a product of totals."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from math import comb, prod
from typing import Any

from sympy import Add, Dummy, Expr, Mul, S
from sympy.logic.boolalg import Boolean

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.rings import Polynomial, Powers, ring_of, sum_of
from symrisk.probability.context import Context
from symrisk.probability.moments.draws import DrawMoments
from symrisk.probability.moments.orderings import OrderUnknown
from symrisk.probability.moments.totals import POSITION, Total, sum_over


class ProductMoments:
    """E[T₁^a₁ ⋯ Tₖ^aₖ] for each of the ``wanted`` powers, in a ring that also holds ``others``."""

    def __init__(
        self,
        totals: Sequence[Total],
        wanted: Sequence[Powers],
        others: Sequence[Expr],
        draws: DrawMoments,
        context: Context,
    ) -> None:
        self._totals, self._draws, self._context = totals, draws, context
        #: What was assumed to order the ends of the ranges, such as n ≥ 2 for X₁ and Xₙ to differ.
        self.requires: set[Boolean] = set()
        self._groups = _independent_groups(totals)
        self._alike = [_is_sum_of_equal_terms([totals[place] for place in group]) for group in self._groups]
        self._blocks: dict[Powers, Expr] = {}
        self._counter = Dummy("blocks")
        for group, alike in zip(self._groups, self._alike, strict=True):
            for block in dict.fromkeys(block for powers in wanted for block in _blocks_within(_only(powers, group))):
                check_deadline()
                self._blocks[block] = self._joint_moment(block) if alike else self._summed_cumulant(block)
        sizes = [totals[group[0]].last - totals[group[0]].first + 1 for group in self._groups]
        self.ring, self.lift = ring_of([*dict.fromkeys(self._blocks.values()), *others, *sizes], self._counter)
        self._sizes = [self.lift(size) for size in sizes]
        self._memo: dict[Powers, Polynomial] = {}

    def moment(self, powers: Powers) -> Polynomial:
        result = self.ring.one
        for group, alike, size in zip(self._groups, self._alike, self._sizes, strict=True):
            by_blocks = self._partitions(_only(powers, group), alike)
            result *= _with_falling_powers(by_blocks, size) if alike else by_blocks
        return result

    def _partitions(self, powers: Powers, counted: bool) -> Polynomial:
        """Sum over the partitions of the factors into blocks, by the block that holds the first factor.

        For equal independent terms a block is the factors that share a draw, and k blocks can be placed in
        n(n − 1)⋯(n − k + 1) ways. Otherwise a block is a joint cumulant, summed over its positions.
        """
        if not any(powers):
            return self.ring.one
        if powers not in self._memo:
            check_deadline()
            terms = (
                value * self.ring.number(ways) * self._partitions(tuple(map(int.__sub__, powers, block)), counted)
                for block, ways in _first_blocks(powers)
                if (value := self.lift(self._blocks[block]))
            )
            total = sum_of(terms, self.ring)
            self._memo[powers] = total * self.ring.variables[0] if counted else total
        return self._memo[powers]

    def _joint_moment(self, block: Powers) -> Expr:
        return self._draws.joint(Mul(*(total.term**power for total, power in zip(self._totals, block, strict=True))))

    def _summed_cumulant(self, block: Powers) -> Expr:
        """A joint cumulant is additive in each total, and vanishes unless its terms are linked by shared draws."""
        members = [total for total, power in zip(self._totals, block, strict=True) for _ in range(power)]
        reach = sum(max(member.lags) for member in members)
        result = []
        for shifts in product([0], *[range(-reach, reach + 1)] * (len(members) - 1)):
            check_deadline()
            placed = list(zip(members, shifts, strict=True))
            if not _linked([{(source, shift + lag) for source, lag in _places(member)} for member, shift in placed]):
                continue
            first = self._extreme([member.first - shift for member, shift in placed], 1)
            last = self._extreme([member.last - shift for member, shift in placed], -1)
            if self._is_nonnegative(last - first, or_empty=True):
                terms = [member.term.xreplace({POSITION: POSITION + shift}) for member, shift in placed]
                result.append(sum_over(_cumulant(terms, self._draws.joint), POSITION, first, last, self._context))
        return Add(*result)

    def _extreme(self, ends: list[Expr], direction: int) -> Expr:
        best = ends[0]
        for end in ends[1:]:
            best = best if self._is_nonnegative(direction * (best - end), tie_is_free=True) else end
        return best

    def _is_nonnegative(self, gap: Expr, *, or_empty: bool = False, tie_is_free: bool = False) -> bool:
        """Where the facts do not say, the answer for large samples, which is then required."""
        domain = self._context.domain
        if domain.is_nonnegative(gap):
            return True
        if domain.is_negative(gap) or (tie_is_free and domain.is_nonpositive(gap)):
            return False
        sizes = {symbol for total in self._totals for source in total.sources for symbol in source.size.free_symbols}
        growth = Add(*(gap.diff(size) for size in sizes))
        if growth == 0:
            raise OrderUnknown(gap)
        if growth.is_negative:
            self.requires.add(gap <= 0 if tie_is_free else gap < 0)
            return False
        self.requires.add(gap + 1 >= 0 if or_empty else gap >= 0)
        return True


def _only(powers: Powers, group: list[int]) -> Powers:
    return tuple(power if place in group else 0 for place, power in enumerate(powers))


def _blocks_within(powers: Powers) -> Iterator[Powers]:
    return (block for block in product(*(range(power + 1) for power in powers)) if any(block))


def _first_blocks(powers: Powers) -> Iterator[tuple[Powers, int]]:
    """Each block that holds the first factor, and in how many ways its other members can be chosen."""
    lead = next(place for place, power in enumerate(powers) if power)
    rest = tuple(power - (place == lead) for place, power in enumerate(powers))
    for chosen in product(*(range(power + 1) for power in rest)):
        yield tuple(count + (place == lead) for place, count in enumerate(chosen)), prod(map(comb, rest, chosen))


def _with_falling_powers(polynomial: Polynomial, size: Polynomial) -> Polynomial:
    ring = polynomial.ring
    terms, ways = [], ring.one
    for count in range(max((powers[0] for powers, _ in polynomial.terms()), default=0) + 1):
        terms.append(ways * polynomial.coefficient(0, count))
        ways *= size + ring.number(-count)
    return sum_of(terms, ring)


def _cumulant(terms: list[Expr], moment: Callable[[Expr], Expr]) -> Expr:
    distinct = list(dict.fromkeys(terms))

    def raw(powers: Powers) -> Expr:
        return (
            moment(Mul(*(term**power for term, power in zip(distinct, powers, strict=True)))) if any(powers) else S.One
        )

    @cache
    def cumulant(powers: Powers) -> Expr:
        smaller = ((block, ways) for block, ways in _first_blocks(powers) if block != powers)
        return raw(powers) - Add(
            *(ways * cumulant(block) * raw(tuple(map(int.__sub__, powers, block))) for block, ways in smaller)
        )

    return cumulant(tuple(map(terms.count, distinct)))


def _places(total: Total) -> set[tuple[Any, int]]:
    return {(draw.base, int(draw.indices[0] - POSITION)) if draw.is_Indexed else (draw, 0) for draw in total.draws}


def _components(sets: Sequence[set[Any]]) -> list[list[int]]:
    components: list[tuple[set[Any], list[int]]] = []
    for place, members in enumerate(sets):
        touching = [component for component in components if component[0] & members]
        components = [component for component in components if not component[0] & members]
        components.append(
            (members.union(*(seen for seen, _ in touching)), [p for _, places in touching for p in places] + [place])
        )
    return [places for _, places in components]


def _linked(sets: Sequence[set[Any]]) -> bool:
    return len(_components(sets)) == 1


def _independent_groups(totals: Sequence[Total]) -> list[list[int]]:
    return _components([set(total.sources) for total in totals])


def _is_sum_of_equal_terms(totals: list[Total]) -> bool:
    ranges = {(total.first, total.last) for total in totals}
    return len(ranges) == 1 and all(total.has_equal_terms and total.lags == {0} for total in totals)
