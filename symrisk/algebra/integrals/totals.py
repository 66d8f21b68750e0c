"""``integrate`` and ``summate``: split the range, settle convergence, then find the value of each part."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sympy import Add, Dummy, Eq, Expr, Integral, Mod, Mul, Ne, Piecewise, S, Sum, Symbol, binomial, ceiling, floor
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.integrals.cases import Problem, Result, in_cases, judged
from symrisk.algebra.integrals.convergence import Divergence, divergences
from symrisk.algebra.integrals.crossings import crossings
from symrisk.algebra.integrals.integration import integral_of
from symrisk.algebra.integrals.kinks import smooth_parts
from symrisk.algebra.integrals.last_resort import by_sympy
from symrisk.algebra.integrals.parts import flat, is_endless, is_singular, put, same, split_constant
from symrisk.algebra.integrals.single_terms import delicate_parts, term_at
from symrisk.algebra.integrals.span import REAL, WHOLE, Found, NotReal, Span, Stuck, at_least, holds, total
from symrisk.algebra.integrals.special import aligned
from symrisk.algebra.integrals.summation import in_gammas, sum_of
from symrisk.algebra.outcome import Outcome
from symrisk.errors import NoClosedForm, UndefinedError

#: A sum of up to this many terms is added up at once, and one of up to the second many if it has no closed form.
_FEW_TERMS, _MOST_TERMS = 12, 2000
_PARITY = Mod(WHOLE, 2)
_SIGNS = {S.Infinity: S.One, S.NegativeInfinity: S.NegativeOne}

_Part = tuple[Expr, Span]


def integrate(
    integrand: Expr, x: Symbol, lower: Expr, upper: Expr, domain: Domain, *, last_resort: bool = True
) -> Outcome:
    """The integral over lower < x < upper, where ``domain`` holds the facts about the other symbols and lower ≤ upper.

    Raises ``UndefinedError`` if it has no value anywhere, and ``NoClosedForm`` if none is found. Without
    ``last_resort`` sympy is never asked, which saves seconds where the caller has another route to try.
    """
    if (stepped := _between_integers(S(integrand), x, S(lower), S(upper), domain)) is not None:
        return stepped
    solve = partial(_integral, last_resort=last_resort)
    return _solved(solve, Integral, S(integrand), (x, S(lower), S(upper)), REAL, domain)


def summate(term: Expr, k: Symbol, first: Expr, last: Expr, domain: Domain, *, last_resort: bool = True) -> Outcome:
    """The sum over the integers first ≤ k ≤ last, where first ≤ last + 1. Otherwise as ``integrate``."""
    return _solved(partial(_sum, last_resort=last_resort), Sum, S(term), (k, S(first), S(last)), WHOLE, domain)


def _between_integers(integrand: Expr, x: Symbol, lower: Expr, upper: Expr, domain: Domain) -> Outcome | None:
    """With ⌊x⌋ or ⌈x⌉ in it, the integral is the sum of those from one integer to the next."""
    steps = [one for one in integrand.atoms(floor, ceiling) if one.has_free(x)]
    line = linear_parts(steps[0].args[0], x) if len({one.args for one in steps}) == 1 else None
    if line is None or not domain.is_positive(line[0]):
        return None
    (slope, shift), k = line, Dummy("k", integer=True)
    first, last = (end if is_endless(end) else flat(slope * end + shift) for end in (lower, upper))
    if not all(is_endless(end) or end.is_integer for end in (first, last)):
        return None
    level = {one: k + int(isinstance(one, ceiling)) for one in steps}
    within = domain.given(k >= first, k <= last - 1)
    with suppress(NoClosedForm):
        one = integrate(
            integrand.xreplace(level), x, (k - shift) / slope, (k + 1 - shift) / slope, within, last_resort=False
        )
        if one.finite_if is S.true and one.requires is S.true:
            return summate(one.value, k, first, last - 1, domain, last_resort=False)
    return None


def _solved(
    solve: Callable[[Problem, Domain], Result],
    kind: type,
    function: Expr,
    limits: tuple[Symbol, Expr, Expr],
    variable: Symbol,
    domain: Domain,
) -> Outcome:
    x, lower, upper = limits
    name, inner = "sum" if kind is Sum else "integral", put(function, x, variable)
    try:
        if inner.has_free(x) or inner.has(S.NaN, S.ComplexInfinity):  # x is inside a sum over the data
            raise Stuck
        outcome = in_cases(solve, Problem(inner, lower, upper), domain).outcome(domain)
    except Stuck:
        message = f"No closed form was found for the {name} that the answer comes down to. It is the error's .integral."
        raise NoClosedForm(message, kind(function, limits)) from None
    if outcome is None:
        raise UndefinedError(
            f"The {name} of {function} from {x} = {lower} to {upper} does not exist: it diverges in both directions, "
            "or is not real. Try a bounded function, or a law with lighter tails or a narrower support."
        )
    return outcome


def _integral(problem: Problem, domain: Domain, last_resort: bool) -> Result:
    function, lower, upper = problem
    if same(lower, upper):
        return Result(S.Zero, S.true)
    parts = list(smooth_parts(function, Span(REAL, lower, upper, domain)))
    found = []
    for formula, span in parts:
        risks = _infinite(formula, span) or divergences(formula, span)
        if risks and (any(map(is_endless, span.ends)) or holds(span.upper > span.lower, domain)):
            found += risks
    return judged(problem, found, domain, partial(_values, integral_of, parts, [], last_resort))


def _infinite(formula: Expr, span: Span) -> list[Divergence]:
    """A part on which the function itself is infinite."""
    if not is_singular(formula):
        return []
    finite = Mul(*(_SIGNS.get(factor, factor) for factor in Mul.make_args(formula)))
    if is_singular(finite) or (signs := span.signs(finite)) not in ({1}, {-1}):
        raise Stuck
    return [Divergence(S.false, S(signs == {1}), S(signs == {-1}))]


def _values(
    method: Callable[[Expr, Span], Found], parts: list[_Part], single: list[Expr], last_resort: bool, known: Boolean
) -> tuple[Found, bool]:
    found, trusted = [Found(Add(*single))], True
    for formula, whole in parts:
        span = whole.given(known)
        try:
            found.append(method(formula, span))
        except Stuck:
            if not last_resort:
                raise
            constant, varying = split_constant(formula, span.x)
            found.append(by_sympy(varying, span).times(constant))
            trusted = False
    value, methods = total(found)
    return Found(aligned(value), methods), trusted


def _sum(problem: Problem, domain: Domain, last_resort: bool) -> Result:
    function, first, last = problem
    span = Span(WHOLE, first, _last_with_mass(function, first, domain) if last is S.Infinity else last, domain)
    if _has_at_most(span, _FEW_TERMS):
        return _sum_of_parts(problem, [], _each_term(function, span), domain, last_resort)
    try:
        usual, corrections = _without_single_points(_without_parity(function), span)
        parts: list[_Part] = []
        terms: list[Expr | Divergence] = [*corrections]
        for formula, part in smooth_parts(usual, span):
            for piece in _regular_parts(formula, part):
                if isinstance(piece, Expr):
                    # The formula for the odd terms may have a pole at an even one.
                    terms.append(_term(function if function.has(_PARITY) and not corrections else formula, piece, span))
                else:
                    parts.append(piece)
        return _sum_of_parts(problem, parts, terms, domain, last_resort and not _has_at_most(span, _MOST_TERMS))
    except Stuck:
        if not _has_at_most(span, _MOST_TERMS):
            raise
    return _sum_of_parts(problem, [], _each_term(function, span), domain, last_resort)


def _sum_of_parts(
    problem: Problem, parts: list[_Part], terms: list[Expr | Divergence], domain: Domain, last_resort: bool
) -> Result:
    found = [term for term in terms if isinstance(term, Divergence)]
    for formula, span in parts:
        if not is_endless(span.upper) and not is_singular(formula):
            continue
        found += _infinite(formula, span) or divergences(in_gammas(formula, WHOLE), span)
    single = [term for term in terms if not isinstance(term, Divergence)]
    return judged(problem, found, domain, partial(_values, sum_of, parts, single, last_resort))


def _has_at_most(span: Span, most: int) -> bool:
    count = flat(span.upper - span.lower + 1)
    return bool(count.is_Integer and count <= most)


def _points(span: Span) -> list[Expr]:
    return [span.lower + step for step in range(flat(span.upper - span.lower + 1))]


def _each_term(function: Expr, span: Span) -> list[Expr | Divergence]:
    return [_term(function, point, span) for point in _points(span)]


def _term(function: Expr, point: Expr, span: Span) -> Expr | Divergence:
    check_deadline()
    sides = (1,) if same(point, span.lower) else (-1,) if same(point, span.upper) else (1, -1)
    function = function.xreplace({_PARITY: Mod(point, 2)}) if function.has(_PARITY) else function
    if function.has(Piecewise) and _fails_at(function, point):
        alone = replace(span.between(point, point), goes_on=1 in sides)
        function = next(smooth_parts(function, alone), (S.Zero,))[0]
        if infinite := _infinite(function, alone):
            return infinite[0]
    term = term_at(function, WHOLE, point, sides, span.domain)
    return term if isinstance(term, Divergence) else span.domain.refine(term)


def _fails_at(function: Expr, point: Expr) -> bool:
    try:
        return is_singular(function.xreplace({WHOLE: point}))
    except TypeError:  # sympy refuses to compare 1/0
        return True


def _last_with_mass(function: Expr, first: Expr, domain: Domain) -> Expr:
    """An endless sum stops where a binomial coefficient in it turns to zero."""
    for factor in Mul.make_args(function):
        top = factor.args[0] if isinstance(factor, binomial) and factor.args[1] == WHOLE else WHOLE
        if not top.has(WHOLE) and top.is_integer and domain.proves((top >= 0) & (top + 1 >= first)):
            return top
    return S.Infinity


def _without_parity(function: Expr) -> Expr:
    """(1 ± (−1)ᵏ)/2 picks out the even or the odd terms."""
    if not function.has(_PARITY):
        return function
    even, odd = (function.xreplace({_PARITY: S(rest)}) for rest in (0, 1))
    return (even + odd) / 2 + S.NegativeOne**WHOLE * (even - odd) / 2


def _without_single_points(function: Expr, span: Span) -> tuple[Expr, list[Expr]]:
    """A term that differs at k = c is the usual term plus a correction there, which keeps the sum whole."""
    tests = sorted((one for one in function.atoms(Eq, Ne) if one.has(WHOLE)), key=str)
    lines = [linear_parts(test.lhs - test.rhs, WHOLE) for test in tests]
    if len(tests) != 1 or lines[0] is None or not span.domain.is_nonzero(lines[0][0]):
        return function, []
    point = flat(-lines[0][1] / lines[0][0])
    usual, special = (function.xreplace({tests[0]: S(isinstance(tests[0], kind))}) for kind in (Ne, Eq))
    if any(delicate_parts(usual, WHOLE)):
        return function, []
    inside = (point.is_integer or holds(Eq(point, floor(point)), span.domain)) and (
        at_least(point, span.lower, span.domain) and at_least(span.upper, point, span.domain)
    )
    return usual, [(special - usual).xreplace({WHOLE: point})] if inside else []


def _regular_parts(formula: Expr, part: Span) -> Iterator[_Part | Expr]:
    """The points at which the formula is singular, one by one, and the runs between them, each with a first term."""
    if _has_at_most(part, _FEW_TERMS) and not is_singular(formula):
        yield from _points(part)
    elif (point := _singular_point(formula, part)) is not None:
        if not at_least(part.upper, part.lower, part.domain):
            return
        yield point
        for rest in (part.between(part.lower, point - 1), part.between(point + 1, part.upper)):
            yield from _regular_parts(formula, rest)
    elif part.is_whole_line:
        for half in part.split(S.Zero):
            yield from _regular_parts(formula, half)
    elif is_endless(part.lower):
        yield formula.xreplace({WHOLE: -WHOLE}), Span(WHOLE, -part.upper, S.Infinity, part.domain)
    else:
        yield formula, part


def _singular_point(formula: Expr, span: Span) -> Expr | None:
    domain = span.domain
    for base, exponent in delicate_parts(formula, WHOLE):
        sign, roots = crossings(base, span)
        harmless = exponent is not None and not exponent.has(WHOLE) and domain.is_positive(exponent)
        for root, order in roots:
            if (root.is_integer is False or harmless) and exponent is not None and exponent.is_integer:
                continue
            if _before(root, span.lower, harmless, domain):
                continue
            if _before(-root, -span.upper, harmless, domain):
                sign *= (-1) ** (order % 2)
            elif root.is_integer:
                return root
            elif root.is_number and not (exponent is not None and exponent.is_integer):
                raise NotReal
            else:
                raise Stuck
        if sign <= 0 and not (exponent is not None and exponent.is_integer):
            raise NotReal if sign else Stuck
    return None


def _before(root: Expr, end: Expr, or_at: bool, domain: Domain) -> bool:
    return not is_endless(end) and holds(end >= root if or_at else end > root, domain)
