"""What each kind of sympy expression does to arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, reduce, singledispatch
from itertools import combinations
from typing import TYPE_CHECKING, Any

from sympy import (
    Abs,
    Add,
    Basic,
    Contains,
    Expr,
    Heaviside,
    Indexed,
    Integral,
    Lambda,
    Max,
    Min,
    Mul,
    Number,
    NumberSymbol,
    Piecewise,
    Pow,
    Product,
    Rational,
    Sum,
    Symbol,
    ceiling,
    floor,
    hyper,
    log,
    sign,
)
from sympy.core.relational import Relational
from sympy.logic.boolalg import ITE, And, BooleanAtom, BooleanFunction, Not, Or

from symrisk.model.data import Median, OrderStatistic, SampleMean, SampleVariance
from symrisk.model.sets import membership
from symrisk.numeric.arrays import Array, CannotTell, np, times_log, whole
from symrisk.numeric.cancellation import added
from symrisk.numeric.cases import Cases
from symrisk.numeric.functions import LOGARITHMS, array_functions
from symrisk.numeric.rounding import is_exaggerating, with_rounding
from symrisk.numeric.special import one_by_one, precise

if TYPE_CHECKING:
    from symrisk.numeric.scope import Scope

#: Terms that cancel to this share of their size are equal: 0.1 + 0.2 is not above 3/10.
_ROUNDING = 2e-14
_LONGEST_SUM = 20_000


def log_abs_of(expr: Basic, scope: Scope) -> Array:
    if expr.is_Rational and expr.p:
        return np.float64(math.log(abs(expr.p)) - math.log(expr.q))
    if expr in scope.values or expr.is_Atom:
        return np.log(np.abs(scope(expr)))
    if expr.is_Mul:
        logs = [scope.log_abs(factor) for factor in expr.args]
        return with_rounding(reduce(operator.add, logs), logs)
    if expr.is_Pow:
        if scope.switches is not None:
            scope(expr)
        return times_log(scope(expr.exp), scope.log_abs(expr.base))
    if isinstance(expr, Abs):
        return scope.log_abs(expr.args[0]) if scope.switches is None else np.log(scope(expr))
    if isinstance(expr, Piecewise | Cases):
        return _select(expr, scope, scope.log_abs)
    if isinstance(expr, Product):
        return sum(times_log(count, inner.log_abs(term)) for term, inner, count in _terms(expr, scope))
    if (logarithm := LOGARITHMS.get(type(expr).__name__)) is not None:
        return logarithm(*map(scope, expr.args))
    direct = np.log(np.abs(scope(expr)))
    if not expr.is_Add or np.all(np.isfinite(direct)):
        return direct
    logs = [scope.log_abs(term) for term in expr.args]
    top = reduce(np.maximum, logs)
    rest = sum(np.copysign(np.exp(size - top), scope(term)) for size, term in zip(logs, expr.args, strict=True))
    return np.where(np.isfinite(direct) | ~np.isfinite(top), direct, top + np.log(np.abs(rest)))


def _settled(scope: Scope, *terms: Basic) -> Array:
    """The sum of ``terms``, exactly zero where it is zero but for rounding."""
    was_comparing, scope.is_comparing = scope.is_comparing, True
    parts = [scope(part) for term in terms for part in ((term,) if term in scope.values else Add.make_args(term))]
    scope.is_comparing = was_comparing
    total = reduce(operator.add, parts)
    return np.where(np.abs(total) < _ROUNDING * reduce(operator.add, map(np.abs, parts)), 0.0, total)


@singledispatch
def value_of(expr: Basic, scope: Scope) -> Array:
    if isinstance(expr, Symbol):
        raise CannotTell(f"{expr} has no value")
    if (function := array_functions().get(type(expr).__name__)) is not None:
        return function(*map(scope, expr.args))
    # Any other function is left to sympy, with numbers in place of its arguments.
    inputs = list(dict.fromkeys(part for arg in expr.args for part in _inputs(arg, expr.free_symbols)))

    def at(*numbers: float) -> Any:
        exact = (Rational(repr(number)) for number in numbers)
        return expr.xreplace(dict(zip(inputs, exact, strict=False))).evalf()

    return one_by_one(at, *map(scope, inputs), 0.0)


def _inputs(expr: Basic, free: set[Basic]) -> Iterator[Basic]:
    """The largest parts of ``expr`` that vary, and that hold no variable bound outside them."""
    if isinstance(expr, Expr) and not isinstance(expr, Lambda) and expr.free_symbols and expr.free_symbols <= free:
        yield expr
    else:
        for arg in expr.args:
            yield from _inputs(arg, free)


@value_of.register(Number)
@value_of.register(NumberSymbol)
def _number(expr: Number, scope: Scope) -> Array:
    return _double(expr)


@lru_cache(maxsize=1024)
def _double(expr: Number) -> Array:
    return np.float64(expr.p / expr.q if expr.is_Rational and abs(expr.p) < 1e300 else float(expr))


@value_of.register(Add)
def _add(expr: Add, scope: Scope) -> Array:
    return added(expr, [scope(term) for term in expr.args], scope)


@value_of.register(Mul)
def _multiply(expr: Mul, scope: Scope) -> Array:
    factors = [scope(factor) for factor in expr.args]
    value = reduce(operator.mul, factors)
    if not _can_overflow(expr) or np.all(sound := np.isfinite(value) & (value != 0)):
        return value
    signs = reduce(operator.mul, (np.where(np.isnan(factor), np.nan, np.copysign(1.0, factor)) for factor in factors))
    value = np.where(sound, value, signs * np.exp(scope.log_abs(expr)))
    others = [factor for part, factor in zip(expr.args, factors, strict=True) if not isinstance(part, log)]
    is_zero_log_zero = len(others) < len(factors) and reduce(operator.mul, others, 1.0) == 0
    return np.where(is_zero_log_zero, 0.0, value)


@lru_cache(maxsize=4096)
def _can_overflow(expr: Basic) -> bool:
    if (
        type(expr).__name__ in LOGARITHMS
        or isinstance(expr, Product | log)
        or (expr.is_Pow and not (expr.exp.is_Number and abs(expr.exp) < 9))
    ):
        return True
    return max(abs(expr.p), expr.q) > 1e100 if expr.is_Rational else any(map(_can_overflow, expr.args))


@value_of.register(Pow)
def _power(expr: Pow, scope: Scope) -> Array:
    base, exponent = scope(expr.base), expr.exp
    times = exponent.p if exponent.is_Integer else 0
    if scope.is_comparing or times <= 0:
        scope.switch(expr.base, base)
    if 0 < abs(times) <= 8:
        power = reduce(operator.mul, [base] * abs(times))
        return power if times > 0 else 1 / power
    value = np.power(base, scope(exponent))
    if _can_overflow(expr.base) and not np.all(sound := np.isfinite(base) & (base != 0)):
        return np.where(sound, value, np.exp(times_log(scope(exponent), scope.log_abs(expr.base))))
    return value


@value_of.register(log)
def _log(expr: log, scope: Scope) -> Array:
    (argument,) = expr.args
    value = scope(argument)
    scope.switch(argument, value)
    if not _can_overflow(argument):
        return np.log(value)
    return np.where(value < 0, np.nan, scope.log_abs(argument))


@value_of.register(hyper)
def _hypergeometric(expr: hyper, scope: Scope) -> Array:
    count = len(expr.ap)

    def at(z: float, *parameters: float) -> Any:
        return precise().hyper(parameters[:count], parameters[count:], z)

    return one_by_one(at, *map(scope, (expr.argument, *expr.ap, *expr.bq)))


@value_of.register(Abs)
def _absolute(expr: Abs, scope: Scope) -> Array:
    scope.switch(expr.args[0], scope(expr.args[0]))
    return np.abs(scope(expr.args[0]))


@value_of.register(sign)
@value_of.register(Heaviside)
def _step(expr: Expr, scope: Scope) -> Array:
    value = _settled(scope, expr.args[0])
    scope.switch(expr.args[0], value)
    return np.sign(value) if isinstance(expr, sign) else np.heaviside(value, scope(expr.args[1]))


@value_of.register(floor)
@value_of.register(ceiling)
def _round(expr: Expr, scope: Scope) -> Array:
    value = scope(expr.args[0])
    for level in range(-20, 21) if scope.switches is not None else ():
        scope.switch((expr, level), value - level)
    nudge = _ROUNDING * np.maximum(np.abs(value), 1)
    return np.floor(value + nudge) if isinstance(expr, floor) else np.ceil(value - nudge)


@value_of.register(Max)
@value_of.register(Min)
def _extreme(expr: Expr, scope: Scope) -> Array:
    for a, b in combinations(expr.args, 2) if scope.switches is not None else ():
        scope.switch((a, b), scope(a) - scope(b))
    return reduce(np.maximum if isinstance(expr, Max) else np.minimum, map(scope, expr.args))


def _select(expr: Piecewise, scope: Scope, branch: Callable[[Basic], Array]) -> Array:
    value = np.float64(np.nan)
    for formula, condition in reversed(expr.args):
        holds = scope(condition)
        value = np.where(holds == 1, branch(formula), np.where(holds == 0, value, np.nan))
    return value


@value_of.register(Piecewise)
@value_of.register(Cases)
def _piecewise(expr: Piecewise, scope: Scope) -> Array:
    return _select(expr, scope, scope)


_COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
_COMPARISONS |= {">": operator.gt, ">=": operator.ge}


@value_of.register(Relational)
def _relation(expr: Relational, scope: Scope) -> Array:
    """Conditions are 1, 0, or nan where they are undefined."""
    left, right = _settled(scope, expr.lhs), _settled(scope, expr.rhs)
    gap = left - right
    if expr.rel_op not in ("==", "!="):
        scope.switch(expr, gap)
    # Beside a pole of a density, ties that are only rounding have mass, which a wider window shows up.
    window = _ROUNDING * (10_000 if is_exaggerating() else 1)
    gap = np.where((np.abs(gap) < window * np.abs(left)) | (left == right), 0.0, gap)
    return np.where(np.isnan(gap), np.nan, _COMPARISONS[expr.rel_op](gap, 0))


@value_of.register(BooleanAtom)
def _truth(expr: BooleanAtom, scope: Scope) -> Array:
    return np.float64(bool(expr))


@value_of.register(BooleanFunction)
def _logic(expr: BooleanFunction, scope: Scope) -> Array:
    if isinstance(expr, Not):
        return 1 - scope(expr.args[0])
    if isinstance(expr, ITE):
        test, then, otherwise = map(scope, expr.args)
        return np.where(test == 1, then, np.where(test == 0, otherwise, np.nan))
    if not isinstance(expr, And | Or):
        return scope(expr.to_nnf(simplify=False))
    parts, deciding = [scope(part) for part in expr.args], float(isinstance(expr, Or))
    decided = reduce(operator.or_, (part == deciding for part in parts))
    return np.where(decided, deciding, reduce(np.maximum, parts))


@value_of.register(Contains)
def _contains(expr: Contains, scope: Scope) -> Array:
    return scope(membership(*expr.args))


@value_of.register(Indexed)
def _entry(expr: Indexed, scope: Scope) -> Array:
    values, position = scope.draws(expr.base).values, whole(scope(expr.indices[0]))
    if len(expr.indices) > 1 or position - 1 not in (values if isinstance(values, Mapping) else range(len(values))):
        raise CannotTell(f"there is no {expr.base}[{position}]")
    return scope(values[position - 1])


def _terms(expr: Sum | Product, scope: Scope) -> Iterator[tuple[Expr, Scope, Array]]:
    """Each term of a finite sum or product, with its scope and the number of times that it occurs."""
    term, counted = _outermost(expr)
    index, first, last = expr.limits[-1]
    counts = next(filter(None, (scope.draws(sample).counts for sample in counted)), None)
    first, last = (1, len(counts)) if counts else (whole(scope(first)), whole(scope(last)))
    if last - first > _LONGEST_SUM:
        raise CannotTell(f"a sum of {last - first} terms is too long")
    for position in range(first, last + 1):
        yield term, scope.binding(index, np.float64(position), position), scope(counts[position - 1]) if counts else 1.0


@lru_cache(maxsize=1024)
def _outermost(expr: Sum | Product) -> tuple[Expr, list[Basic]]:
    """The term of the outermost range, and the sequences that its index runs over."""
    *inner, (index, _, _) = expr.limits
    over = {entry.base for entry in expr.function.atoms(Indexed) if entry.indices[0] == index}
    return expr.func(expr.function, *inner) if inner else expr.function, sorted(over, key=str)


@value_of.register(Sum)
@value_of.register(Integral)
def _total(expr: Sum | Integral, scope: Scope) -> Array:
    if isinstance(expr, Integral) or not (
        expr.has(Indexed, OrderStatistic) or all(_is_short(scope(end)) for end in expr.limits[-1][1:])
    ):
        from symrisk.numeric.totals import unevaluated_total  # which evaluates its integrand in a scope

        return unevaluated_total(expr, scope)
    return sum((times_log(count, inner(term)) for term, inner, count in _terms(expr, scope)), np.float64(0))


def _is_short(end: Array) -> bool:
    return np.ndim(end) == 0 and abs(end) < 100


@value_of.register(Product)
def _product(expr: Product, scope: Scope) -> Array:
    return reduce(operator.mul, (inner(term) ** count for term, inner, count in _terms(expr, scope)), np.float64(1))


@value_of.register(SampleMean)
def _mean(expr: SampleMean, scope: Scope) -> Array:
    return sum(count * value for value, count in scope.counted(expr.source)) / scope(expr.source.size)


@value_of.register(SampleVariance)
def _variance(expr: SampleVariance, scope: Scope) -> Array:
    counted, size = scope.counted(expr.source), scope(expr.source.size)
    if scope.switches is not None and len(counted) == 2:
        scope.switch((expr.source, 0, 1), counted[0][0] - counted[1][0])
    mean = sum(count * value for value, count in counted) / size
    return sum(count * (value - mean) ** 2 for value, count in counted) / (size - scope(expr.ddof))


@value_of.register(OrderStatistic)
def _order(expr: OrderStatistic, scope: Scope) -> Array:
    return scope.ranked(expr.source, whole(scope(expr.rank)))


@value_of.register(Median)
def _median(expr: Median, scope: Scope) -> Array:
    size = whole(scope(expr.source.size))
    return (scope.ranked(expr.source, (size + 1) // 2) + scope.ranked(expr.source, size // 2 + 1)) / 2
