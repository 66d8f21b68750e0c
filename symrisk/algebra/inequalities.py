"""Conditions in one variable, solved by cutting its range into cells on which no expression changes sign."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cmp_to_key, partial
from itertools import groupby, pairwise

import sympy as sp
from sympy import And, Dummy, Eq, Expr, Mul, Ne, Or, S, Symbol, ceiling, floor
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Bounds, by_name, linear_parts
from symrisk.algebra.cases import Stuck, cancelled, has_surd, holds, is_defined, sign_of, signs_of
from symrisk.algebra.conditions import tidy_condition
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.forms import tidy
from symrisk.algebra.inequalities_whole import whole_ranges
from symrisk.algebra.lengths import length
from symrisk.algebra.limits import limit, limit_or_stuck
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.monotony import calculus_signs, is_smooth, span_of, strictly_within, without
from symrisk.algebra.solving import branches, put, two_terms, zeros

#: The solution of a longer condition in several symbols would be harder to read than the condition itself.
_LONGEST_TO_SOLVE = 45


def point(value: Expr) -> Bounds:
    return Bounds(value, value, False, False)


def is_point(cell: Bounds) -> bool:
    return cell.lower == cell.upper


def within(x: Expr, cell: Bounds) -> Boolean:
    if is_point(cell):
        return Eq(x, cell.lower)
    above = cell.lower.is_infinite or (x > cell.lower if cell.lower_open else x >= cell.lower)
    return And(above, cell.upper.is_infinite or (x < cell.upper if cell.upper_open else x <= cell.upper))


def gaps(condition: Boolean) -> list[Expr]:
    """The expressions whose signs settle ``condition``."""
    return [relation.lhs - relation.rhs for relation in by_name(condition.atoms(Relational))]


def cut(span: Bounds, x: Symbol, exprs: Iterable[Expr], domain: Domain) -> list[Bounds]:
    """``span`` as points and open intervals in order, cut wherever one of ``exprs`` vanishes, breaks or has a pole.

    Here and below ``x`` is real and ``domain`` holds the facts about the other symbols.
    """
    if is_point(span):
        return [span]
    inside = domain.given(strictly_within(x, span))
    marks: list[Expr] = []
    for factor in dict.fromkeys(factor for expr in exprs for factor in _moving_factors(expr, x)):
        if (found := zeros(factor, x, inside, pruned=False)) is None:
            raise Stuck
        for value, exists in found:
            if not holds(exists, domain):
                continue
            if _is_inside(value := value if has_surd(value) else tidy(value, domain), span, domain):
                marks += [value] if all(sign_of(value - mark, domain) for mark in marks) else []
    marks.sort(key=cmp_to_key(partial(_order, domain=domain)))
    cells = [] if span.lower_open else [point(span.lower)]
    for lower, upper in pairwise([span.lower, *marks, span.upper]):
        cells += [Bounds(lower, upper), point(upper)]
    return cells[:-1] if span.upper_open else cells


def _order(left: Expr, right: Expr, domain: Domain) -> int:
    return sign_of(left - right, domain)


def _is_inside(value: Expr, span: Bounds, domain: Domain) -> bool:
    margins = [side * (value - end) for end, side in ((span.lower, 1), (span.upper, -1)) if not end.is_infinite]
    if any(1 not in signs_of(margin, domain) for margin in margins):
        return False
    return all(sign_of(margin, domain) > 0 for margin in margins)


def _moving_factors(expr: Expr, x: Symbol) -> Iterator[Expr]:
    for formula, condition in branches(expr, x):
        for gap in gaps(condition):
            yield from _moving_factors(gap, x)
        if is_defined(formula):
            yield from (factor for factor in by_name(factors_of(formula)[1]) if factor.has_free(x))


def formula_on(expr: Expr, x: Symbol, cell: Bounds, domain: Domain) -> Expr:
    """The branch of ``expr`` that applies on a cell."""
    for formula, condition in branches(expr, x):
        if holds_on(condition, x, cell, domain):
            return formula
    raise Stuck


def holds_on(condition: Boolean, x: Symbol, cell: Bounds, domain: Domain) -> bool:
    if not condition.has_free(x):
        return holds(condition, domain)
    if isinstance(condition, Relational):
        return bool(condition.func(sign_on(condition.lhs - condition.rhs, x, cell, domain), 0))
    if isinstance(condition, And | Or):
        return (all if isinstance(condition, And) else any)(holds_on(one, x, cell, domain) for one in condition.args)
    if (plain := condition.to_nnf(simplify=False)) == condition:
        raise Stuck
    return holds_on(plain, x, cell, domain)


def sign_on(expr: Expr, x: Symbol, cell: Bounds, domain: Domain) -> int:
    """The sign of ``expr`` on a cell of a cut that it took part in."""
    formula = formula_on(expr, x, cell, domain)
    if is_point(cell) or not formula.has_free(x):
        value = put(formula, x, cell.lower)
        if not (is_defined(value) or value in (S.Infinity, S.NegativeInfinity)):
            raise Stuck
        return 0 if _vanishes(value, domain) else sign_of(value, domain)
    constant, factors = factors_of(formula)
    signs = (_factor_sign(factor, x, cell, domain) ** abs(power) for factor, power in factors.items())
    return int(Mul(sp.sign(constant), *signs))


def _vanishes(value: Expr, domain: Domain) -> bool:
    if has_surd(value) and cancelled(sp.expand(value)) == 0:
        return True
    if len(possible := signs_of(value, domain)) == 1 or 0 not in possible:
        return possible == {0}
    if value.is_number and value.has(sp.CRootOf) and value.is_algebraic:
        return bool(sp.minimal_polynomial(value, Dummy()).is_Symbol)
    return bool(cancelled(sp.expand(value)) == 0 or tidy(value, domain) == 0)


def _factor_sign(factor: Expr, x: Symbol, cell: Bounds, domain: Domain) -> int:
    """A continuous function without zeros has the sign that it shows anywhere in the cell, or next to an end."""
    if not factor.has_free(x):
        return sign_of(factor, domain)
    if (has_surd(cell.lower) or has_surd(cell.upper)) and factor.is_polynomial(x):
        return _polynomial_sign(factor, x, cell, domain)
    inside = domain.given(strictly_within(x, cell))
    if len(possible := inside.signs(factor) - {0}) == 1 and inside.is_nonzero(factor):
        return min(possible)
    if not is_smooth(factor, x, inside):
        raise Stuck
    if (line := linear_parts(factor, x)) and len(slope := domain.signs(line[0]) - {0}) == 1:
        for end, side in ((cell.lower, 1), (cell.upper, -1)):
            if end is side * S.NegativeInfinity and domain.is_nonzero(line[0]):
                return -side * min(slope)
    if (
        not factor.is_rational_function(x)
        and (found := two_terms(factor, x, inside))
        and domain.is_negative(found[0] * found[1])
    ):
        a, b, gap = found
        if gap.is_rational_function(x):
            return sign_of(a, domain) * sign_on(gap - sp.log(cancelled(-b / a)), x, cell, domain)
    hinge = None
    for probe in _probes(factor, x, cell, domain):
        if probe is not None and not probe.has(S.NaN, S.ComplexInfinity) and not _vanishes(probe, domain):
            if len(shown := signs_of(probe, domain)) == 1:
                return min(shown)
            hinge = probe if hinge is None else hinge
    if len(possible := calculus_signs(factor, x, cell, domain)) == 1:
        return min(possible)
    raise Stuck(hinge)


def _polynomial_sign(polynomial: Expr, x: Symbol, cell: Bounds, domain: Domain) -> int:
    """Read at a point of the cell that has no root in it, where there is one."""
    for end, side in ((cell.lower, "+"), (cell.upper, "-")):
        if not has_surd(end) and (sign := sign_of(limit_or_stuck(polynomial, x, end, domain, side), domain)):  # type: ignore[arg-type]
            return sign
    return sign_of(cancelled(put(polynomial, x, middle(cell))), domain)


def _probes(factor: Expr, x: Symbol, cell: Bounds, domain: Domain) -> Iterator[Expr | None]:
    yield put(factor, x, middle(cell))
    for end, side in ((cell.lower, "+"), (cell.upper, "-")):
        yield (value := limit(factor, x, end, domain, side))  # type: ignore[arg-type]
        if value is not None and end.is_finite and is_defined(value) and _vanishes(value, domain):
            yield put(factor.diff(x), x, end) * (1 if side == "+" else -1)


def middle(cell: Bounds) -> Expr:
    """A point of the cell."""
    if cell.lower.is_infinite:
        return S.Zero if cell.upper.is_infinite else cell.upper - 1
    return cell.lower + 1 if cell.upper.is_infinite else (cell.lower + cell.upper) / 2


def intervals(condition: Boolean, x: Symbol, span: Bounds, domain: Domain) -> list[Bounds]:
    """The part of ``span`` where ``condition`` holds, as intervals and points in order."""
    cells = cut(span, x, gaps(condition), domain)
    runs = (list(run) for true, run in groupby(cells, lambda cell: holds_on(condition, x, cell, domain)) if true)
    return [Bounds(run[0].lower, run[-1].upper, run[0].lower_open, run[-1].upper_open) for run in runs]


def as_real(x: Symbol) -> Symbol:
    """A symbol that ranges over the reals between the values of ``x``."""
    has_gaps = x.is_integer or skips_zero(x)
    return Dummy(x.name, **({"nonnegative": True} if x.is_nonnegative else {"real": True})) if has_gaps else x


def skips_zero(x: Symbol) -> bool:
    """Whether ``x`` is declared non-zero, of either sign. A search would miss a change of sign at 0."""
    return bool(x.is_nonzero and not (x.is_positive or x.is_negative))


def whole_numbers(cell: Bounds) -> Bounds:
    """The closed range of the integers in a cell."""
    lower = floor(cell.lower) + 1 if cell.lower_open else ceiling(cell.lower)
    upper = ceiling(cell.upper) - 1 if cell.upper_open else floor(cell.upper)
    return Bounds(lower, upper, bool(lower.is_infinite), bool(upper.is_infinite))


def projected(x: Symbol, domain: Domain) -> Domain:
    """What the facts say of the other symbols: also that each lower bound on ``x`` is below each upper bound."""
    rest, ends = without(x, domain), {1: [], -1: []}  # type: tuple[Domain, dict[int, list[tuple[Expr, bool]]]]
    declared = [(x, bool(x.is_positive))] if x.is_nonnegative else []
    for size, strict in (*declared, *domain.margins):
        if size.has_free(x) and (line := linear_parts(size, x)) and rest.signs(line[0]) in ({1}, {-1}):
            ends[min(rest.signs(line[0]))].append((-line[1] / line[0], strict))
    widths = [(upper - lower, a or b) for lower, a in ends[1] for upper, b in ends[-1]]
    facts = (width > 0 if strict else width >= 0 for width, strict in widths)
    return rest.given(*(fact for fact in facts if not rest.proves(fact)))


def solved(condition: Boolean, x: Symbol, domain: Domain, *, rounded: bool = True) -> Boolean | None:
    """``condition`` as bounds on ``x``, if one description holds throughout the domain."""
    if rounded and (runs := whole_ranges(condition, x, domain.numeric_bounds(x))) is not None:
        return _in_words(runs, x, 1, domain)
    real, span, rest = as_real(x), span_of(x, domain), projected(x, domain)
    try:
        parts = intervals(condition.xreplace({x: real}), real, span, rest)
    except Stuck:
        if not all(gap.is_polynomial(x) for gap in gaps(condition)):
            return None
        try:  # on the whole line, the zeros need not be compared with the ends of the range
            real, span = Dummy(real=True), Bounds()
            parts = intervals(condition.xreplace({x: real}), real, span, rest)
        except Stuck:
            return None
    if x.is_integer and rounded:
        parts = _joined([cell for cell in map(whole_numbers, parts) if not rest.is_positive(cell.lower - cell.upper)])
        if any(cell.lower.has(floor, ceiling) or cell.upper.has(floor, ceiling) for cell in parts):
            return solved(condition, x, domain, rounded=False)
    forms = _tidy_ends([end for part in parts for end in (part.lower, part.upper)], rest)
    parts = [Bounds(forms[part.lower], forms[part.upper], part.lower_open, part.upper_open) for part in parts]
    return _in_words(parts, x, 1 if x.is_integer and rounded else 0, domain)


def _in_words(parts: list[Bounds], x: Symbol, step: int, domain: Domain) -> Boolean:
    """That ``x`` lies in one of the parts. ``step`` is 1 for runs of integers and 0 for intervals."""
    holes = [left.upper + step for left, right in pairwise(parts) if left.upper + step == right.lower - step]
    if parts and len(holes) == len(parts) - 1 and (len(holes) == 1 or not any(map(is_point, parts))):
        hull = Bounds(parts[0].lower, parts[-1].upper, parts[0].lower_open, parts[-1].upper_open)
        return And(_described(x, hull, domain), *(Ne(x, hole) for hole in holes))
    return Or(*(_described(x, part, domain) for part in parts))


def _tidy_ends(ends: list[Expr], domain: Domain) -> dict[Expr, Expr]:
    """Each end in textbook form. The two roots of a quadratic are written as a centre ∓ a half-width."""
    forms = {end: tidy(end, domain) for end in ends}
    surds = [end for end in forms if any(power.exp == S.Half and power.base.is_Add for power in end.atoms(sp.Pow))]
    if len(surds) == 2:
        centre, half = (tidy((surds[1] + side * surds[0]) / 2, domain) for side in (1, -1))
        if length(centre) < length(half):
            forms |= {surds[0]: centre - half, surds[1]: centre + half}
    return forms


def _joined(ranges: list[Bounds]) -> list[Bounds]:
    joined: list[Bounds] = []
    for cell in ranges:
        touches = joined and joined[-1].upper + 1 == cell.lower
        first = joined.pop() if touches else cell
        joined.append(Bounds(first.lower, cell.upper, first.lower_open, cell.upper_open))
    return joined


def _described(x: Symbol, cell: Bounds, domain: Domain) -> Boolean:
    """That ``x`` lies in the cell, less what the domain implies."""
    return And(*(bound for bound in conjuncts(within(x, cell)) if not domain.proves(bound)))


def simplest(condition: Boolean, domain: Domain, prefer: Iterable[Symbol] = ()) -> Boolean:
    """An equivalent condition: bounds on its only symbol, or on one of ``prefer``, where it can be solved for it."""
    condition = tidy_condition(condition, domain)
    symbols = condition.free_symbols
    wanted = [symbol for symbol in prefer if symbol in symbols and condition.count_ops() <= _LONGEST_TO_SOLVE]
    for x in symbols if len(symbols) == 1 else wanted:
        found = solved(condition, x, domain) if isinstance(x, Symbol) else None
        if found is not None and not found.has(sp.CRootOf):
            return found
    forms = [condition]
    if len(symbols) > 1 and len(condition.atoms(Relational)) > 2:
        forms += [form for x in by_name(symbols) if (form := _cell_by_cell(condition, x, domain)) is not None]
    return min(forms, key=lambda form: form.count(Relational))


def _cell_by_cell(condition: Boolean, x: Symbol, domain: Domain) -> Boolean | None:
    """Where ``x`` is compared with numbers only: for each stretch of its range, what is left of the condition."""
    own = [relation for relation in by_name(condition.atoms(Relational)) if relation.has_free(x)]
    if not isinstance(x, Symbol) or x.is_integer or any(relation.free_symbols != {x} for relation in own):
        return None
    span, rest = domain.numeric_bounds(x), without(x, domain)
    try:
        cells = cut(span, x, [relation.lhs - relation.rhs for relation in own], rest)
        left = [condition.xreplace({one: S(holds_on(one, x, cell, rest)) for one in own}) for cell in cells]
    except Stuck:
        return None
    parts = []
    for remainder, group in groupby(zip(cells, left, strict=True), lambda pair: simplest(pair[1], rest)):
        run = [cell for cell, _ in group]
        stretch = Bounds(run[0].lower, run[-1].upper, run[0].lower_open, run[-1].upper_open)
        parts.append(And(_described(x, stretch, domain), remainder))
    return Or(*parts)
