"""The value of a sum that is known to converge and has no singular term."""

from __future__ import annotations

from dataclasses import dataclass, field

import sympy as sp
from sympy import Add, Expr, Mul, S, Symbol, gamma, harmonic, log

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.gammas import align_gammas, as_gammas
from symrisk.algebra.integrals.convergence import converges
from symrisk.algebra.integrals.growth import limit_at
from symrisk.algebra.integrals.parts import (
    distributed,
    flat,
    is_count,
    is_endless,
    is_rational,
    is_singular,
    merged,
    monomials,
    power,
    simple,
    split_constant,
)
from symrisk.algebra.integrals.series import Series
from symrisk.algebra.integrals.span import POSITIVE, Found, Inner, Span, Stuck, at_least, is_zero, sign_of, total
from symrisk.algebra.integrals.terms import partial_fractions
from symrisk.algebra.integrals.waves import with_waves

_LAST = Inner("last", integer=True)
#: Gamma functions whose arguments differ by more than this are not cancelled.
_LONGEST_SHIFT = 30


def sum_of(function: Expr, span: Span) -> Found:
    """Raises ``Stuck`` if no method applies. The span has a first term."""
    products = distributed(function, span.x)
    if len(products) > 1 and not all(converges(in_gammas(product, span.x), span) for product in products):
        return _by_partial_sums(function, span)
    found = total(_of_product(product, span) for product in products)
    if is_singular(found.value):
        raise Stuck
    return found


def in_gammas(function: Expr, k: Symbol) -> Expr:
    kinds = (sp.binomial, sp.factorial, sp.beta, sp.rf)
    function = function.replace(sp.ff, lambda top, count: sp.rf(top - count + 1, count))
    return function.xreplace({one: as_gammas(one) for one in function.atoms(*kinds) if one.has(k)})


def _by_partial_sums(function: Expr, span: Span) -> Found:
    """For terms whose sums diverge one by one."""
    partial, methods = sum_of(function, span.given(span.lower + 1 < _LAST).between(span.lower, _LAST))
    shortened = sp.expand_mul(align_gammas(partial))
    return Found(limit_at(shortened, _LAST, S.Infinity, -1, span.domain), methods)


@dataclass
class _Product:
    """constant × polynomial × ∏ |k − root|^exponent × the term of a series."""

    series: Series
    constant: Expr = S.One
    polynomial: Expr = S.One
    #: The exponent of k − root, which is an integer.
    poles: dict[Expr, Expr] = field(default_factory=dict)
    #: The exponent of |k − root|, which is not.
    powers: dict[Expr, Expr] = field(default_factory=dict)


def _of_product(function: Expr, span: Span) -> Found:
    check_deadline()
    k = span.x
    constant, varying = split_constant(function, k)
    if varying.has(sp.sin, sp.cos) and (found := with_waves(varying, span, lambda plain: sum_of(plain, span))):
        return found.times(constant)
    if isinstance(varying, log) and (line := linear_parts(varying.args[0], k)):
        return _of_logarithms(line, span).times(constant)
    product = _Product(Series(span), constant)
    for factor in Mul.make_args(in_gammas(varying, k)):
        _absorb(product, *factor.as_base_exp())
    _cancel_gammas(product)
    _absorb_poles(product)
    if any(product.series.shape) or not (product.poles or product.powers):
        found = _of_series(product)
    else:
        found = _of_powers(product)
    return Found(Add(*(merged(product.constant * term) for term in Add.make_args(found.value))), found.methods)


def _absorb(product: _Product, base: Expr, exponent: Expr) -> None:
    series, span = product.series, product.series.span
    k, domain = span.x, span.domain
    if not base.has(k):
        slope, shift = linear_parts(exponent, k) or (None, None)
        if slope is None:
            raise Stuck
        product.constant *= base**shift
        if base is not S.Exp1 and slope.is_negative:
            series.down *= base**-slope
        else:
            series.up *= base**slope
    elif exponent.has(k):
        raise Stuck
    elif isinstance(base, gamma) and exponent.is_Integer:
        _absorb_gamma(product, base.args[0], int(exponent))
    elif is_count(exponent) and is_rational(base, k, polynomial=True):
        product.polynomial *= base**exponent
    elif line := linear_parts(base, k):
        root = simple(-line[1] / line[0])
        if exponent.is_Integer:
            product.constant *= line[0] ** exponent
            product.poles[root] = product.poles.get(root, S.Zero) + exponent
        else:
            slope = sign_of(line[0], domain) * line[0]
            if not slope or not span.signs(base) <= {0, 1}:
                raise Stuck
            product.constant *= power(slope, exponent, domain)
            product.powers[root] = product.powers.get(root, S.Zero) + exponent
    elif exponent.is_Integer and is_rational(base, k) and (split := factors_of(base))[1] != {base: 1}:
        product.constant *= split[0] ** exponent
        for factor, order in split[1].items():
            _absorb(product, factor, order * exponent)
    else:
        raise Stuck


def _absorb_gamma(product: _Product, argument: Expr, times: int) -> None:
    series, span = product.series, product.series.span
    slope, shift = linear_parts(argument, span.x) or (S.Zero, S.Zero)
    if not slope.is_Integer or not 0 < abs(slope) <= 4 or (times > 0 and span.signs(argument) != {1}):
        raise Stuck
    m = abs(slope)
    if m > 1:  # Gauss's multiplication formula
        product.constant *= (2 * sp.pi) ** ((1 - m) * times / 2)
        _absorb(product, m, times * (argument - S.Half))
    rising, falling = (series.a, series.b) if times > 0 else (series.c, series.d)
    (rising if slope > 0 else falling).extend([flat((shift + step) / m) for step in range(m)] * abs(times))


def _gap(left: Expr, right: Expr) -> int | None:
    gap = flat(left - right)
    return int(gap) if gap.is_Integer and abs(gap) <= _LONGEST_SHIFT else None


def _cancel_gammas(product: _Product) -> None:
    series, k = product.series, product.series.span.x
    for top, bottom, direction in ((series.a, series.c, 1), (series.b, series.d, -1)):
        for above in list(top):
            pairs = ((below, gap) for below in bottom if (gap := _gap(above, below)) is not None)
            below, gap = next(pairs, (None, 0))
            if below is not None:
                top.remove(above)
                bottom.remove(below)
                for step in range(min(gap, 0), max(gap, 0)):
                    _absorb(product, below + step + direction * k, S.One if gap > 0 else S.NegativeOne)


def _absorb_poles(product: _Product) -> None:
    """1/(k + 1) and 1/k! are 1/(k + 1)!. A pole further off takes the factors between into the polynomial."""
    for root in list(product.poles):
        while product.poles[root] < 0 and _absorb_pole(product, root):
            product.poles[root] += 1
    product.poles = {root: order for root, order in product.poles.items() if order}


def _absorb_pole(product: _Product, root: Expr) -> bool:
    series, span = product.series, product.series.span
    for shifts, direction, above in (
        (series.c, 1, False),
        (series.d, -1, False),
        (series.a, 1, True),
        (series.b, -1, True),
    ):
        zero, k = -direction * root, direction * span.x  # the pole's factor is direction·(zero + k)
        for place, shift in enumerate(shifts):
            gap = _gap(shift, zero)
            if gap is not None and above and gap >= 1 and span.signs(zero + k) == {1}:
                shifts[place], between = zero, range(1, gap)
            elif gap is not None and not above and gap <= 0:
                shifts[place], between = zero + 1, range(gap, 0)
            else:
                continue
            product.polynomial *= Mul(direction, *(zero + step + k for step in between))
            return True
    return False


def _of_series(product: _Product) -> Found:
    series, span = product.series, product.series.span
    if product.powers:
        raise Stuck
    if series.d and not series.c and not is_endless(span.upper):
        product.polynomial = product.polynomial.xreplace({span.x: -span.x})
        product.constant *= Mul(*(S.NegativeOne**order for order in product.poles.values()))
        product.poles = {-root: order for root, order in product.poles.items()}
        span = Span(span.x, -span.upper, -span.lower, span.domain)
        series = Series(span, series.down, series.up, series.b, series.a, series.d, series.c)
    for root, order in product.poles.items():
        side = next((side for side in (1, -1) if span.signs(side * (span.x - root)) == {1}), None)
        if side is None:
            raise Stuck
        product.constant *= S(side) ** order
        (series.a if side == 1 else series.b).extend([-side * root] * -order)
        (series.c if side == 1 else series.d).extend([1 - side * root] * -order)
    return series.against(product.polynomial)


def _of_powers(product: _Product) -> Found:
    series, span = product.series, product.series.span
    k = span.x
    if len(product.poles) > 1 and not product.powers:
        rational = Mul(product.polynomial, *((k - root) ** order for root, order in product.poles.items()))
        # The harmonic series in these fractions cancel, and ``_powers`` drops each one's infinite part.
        return total(_of_product(fraction * series.at(k), span) for fraction in partial_fractions(rational, k))
    (root, *others) = {**product.poles, **product.powers}
    if others:
        raise Stuck
    side = -1 if span.signs(root - k) <= {0, 1} and not span.signs(k - root) <= {0, 1} else 1
    exponent = product.poles.get(root, S.Zero) + product.powers.get(root, S.Zero)
    terms = monomials(product.polynomial.xreplace({k: root + side * POSITIVE}), POSITIVE)
    if terms is None:
        raise Stuck
    first, last = (side * (end - root) for end in span.ends[::side])
    sign, found = S(side) ** product.poles.get(root, S.Zero), []
    for degree, c in terms.items():
        s = flat(exponent + degree)
        if is_count(s):
            found.append(series.against(sign * c * (side * (k - root)) ** s))
        elif is_zero(series.ratio - 1, span.domain):
            found.append(Found(sign * c * _powers(s, first, last, span), ("the sums of powers",)))
        elif side == 1 and (is_endless(last) or span.domain.is_positive(1 - abs(series.ratio))):
            tails = (_damped_powers(s, root, end, series) for end in (span.lower, span.upper + 1))
            found.append(Found(c * (next(tails) - next(tails)), ("the logarithmic series",)))
        else:
            raise Stuck
    return total(found)


def _powers(s: Expr, first: Expr, last: Expr, span: Span) -> Expr:
    """The sum of yˢ over y = first, first + 1, ..., last."""
    domain = span.domain
    if first.is_integer and not at_least(first, S.One, domain):
        if not domain.is_positive(s):
            raise Stuck
        first = S.One
    if not is_endless(last) and first.is_integer:
        return harmonic(last, -s) - harmonic(first - 1, -s)
    if s == -1 and first.is_integer:
        return -harmonic(first - 1)
    if is_zero(s + 1, domain):
        return (
            (0 if is_endless(last) else sp.polygamma(0, last + 1))
            - sp.polygamma(0, first)
            - (S.EulerGamma if is_endless(last) else 0)
        )
    if not domain.is_positive(first) and not s.is_integer:
        raise Stuck
    if first.is_Integer and first <= _LONGEST_SHIFT:
        return sp.zeta(-s) - Add(*(S(y) ** s for y in range(1, first)))
    return sp.zeta(-s, first) - (0 if is_endless(last) else sp.zeta(-s, last + 1))


def _damped_powers(s: Expr, root: Expr, start: Expr, series: Series) -> Expr:
    """The sum of (k − root)ˢ·zᵏ from ``start`` on."""
    if is_endless(start):
        return S.Zero
    first, z = flat(start - root), series.ratio
    if first.is_Integer and 1 <= first <= _LONGEST_SHIFT:
        whole = -log(simple(1 - z)) if s == -1 else sp.polylog(-s, z)
        return series.at(root) * (whole - Add(*(z**y * S(y) ** s for y in range(1, first))))
    if not series.span.domain.is_positive(first):
        raise Stuck
    return series.at(start) * sp.lerchphi(z, -s, first)


def _of_logarithms(line: tuple[Expr, Expr], span: Span) -> Found:
    slope, shift = line
    side = sign_of(slope, span.domain)
    first, last = (side * (end + shift / slope) for end in span.ends[::side])
    return Found((last - first + 1) * log(side * slope) + log(gamma(last + 1) / gamma(first)), ("the factorial",))
