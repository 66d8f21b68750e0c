"""Sums of a polynomial times a hypergeometric term: the kernel of every named law of counts."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import sympy as sp
from sympy import Add, Expr, Mul, S, exp, gamma

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.integrals.parts import coefficients, flat, is_endless, merged, same, simple, vanishes
from symrisk.algebra.integrals.span import Found, Span, Stuck, all_coefficients, at_least, is_zero
from symrisk.algebra.integrals.special import bessel_i, beta_share, hypergeometric

#: Up to this many terms at one end of a series are written out.
_FEW = 30

#: By the number of gamma functions of each of the four kinds in a ``Series``.
_NAMES: dict[tuple[int, ...], str] = {
    (0, 0, 1, 0): "the exponential series",
    (0, 0, 1, 1): "the binomial theorem",
    (1, 0, 1, 0): "the negative binomial series",
    (1, 1, 1, 1): "Vandermonde's identity",
    (0, 0, 2, 2): "Vandermonde's identity",
}


@dataclass
class Series:
    """w(k) = (up/down)ᵏ·∏Γ(a + k)·∏Γ(b − k) / (∏Γ(c + k)·∏Γ(d − k)), on a span."""

    span: Span
    up: Expr = S.One
    down: Expr = S.One
    a: list[Expr] = field(default_factory=list)
    b: list[Expr] = field(default_factory=list)
    c: list[Expr] = field(default_factory=list)
    d: list[Expr] = field(default_factory=list)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, (self.a, self.b, self.c, self.d)))

    @property
    def ratio(self) -> Expr:
        return simple(self.up / self.down)

    def at(self, k: Expr) -> Expr:
        top = [*(a + k for a in self.a), *(b - k for b in self.b)]
        bottom = [*(c + k for c in self.c), *(d - k for d in self.d)]
        return Mul(self._power(k), *(gamma(flat(z)) for z in top), *(1 / gamma(flat(z)) for z in bottom))

    def _power(self, k: Expr) -> Expr:
        return _each_raised(self.up, k) * _each_raised(self.down, -k)

    def growing(self, k: Expr) -> Expr:
        """w(k + 1)/w(k) is growing(k)/shrinking(k + 1)."""
        return Mul(self.up, *(a + k for a in self.a), *(d - k - 1 for d in self.d))

    def shrinking(self, k: Expr) -> Expr:
        return Mul(self.down, *(c + k - 1 for c in self.c), *(b - k for b in self.b))

    def against(self, polynomial: Expr) -> Found:
        """The sum of polynomial × w. Most of it telescopes, and what is left is a multiple of the sum of w."""
        k, (lower, upper) = self.span.x, self.span.ends
        left, q = self._reduced(polynomial)
        terms = []
        if q != 0 and not self._starts_naturally(lower):
            terms.append(-q.xreplace({k: lower}) * self.shrinking(lower) * self.at(lower))
        if q != 0 and not self._ends_naturally(upper):
            edge = self.growing(upper) * self.at(upper) if self.b else self.shrinking(upper + 1) * self.at(upper + 1)
            terms.append(q.xreplace({k: upper + 1}) * edge)
        series, telescopes = self, not left
        while left:  # a falling factorial about the start of the series moves that start
            start = next((1 - c for c in series.c if c.is_integer), None)
            shifted = left if start is None else all_coefficients(_polynomial(left, k + start), k)
            if 0 in shifted:
                multiple = simple(shifted.pop(0))
                terms += [multiple * term for term in Add.make_args(series.mass())]
            if not shifted:
                break
            if start is None:
                raise Stuck
            left = all_coefficients(_polynomial({j - 1: c for j, c in shifted.items()}, k - start), k)
            place = series.c.index(1 - start)
            series = replace(series, c=[c - int(at == place) for at, c in enumerate(series.c)])
        plain = "the geometric series" if self.ratio != 1 else "the sums of powers"
        name = plain if not any(self.shape) else "telescoping" if telescopes else _NAMES.get(self.shape)
        return Found(Add(*terms), (name or "the hypergeometric series",))

    def _reduced(self, polynomial: Expr) -> tuple[dict[int, Expr], Expr]:
        """(R, Q) with polynomial = R(k) + Q(k + 1)·growing(k) − Q(k)·shrinking(k), and R of low degree."""
        k = self.span.x
        left, rising, falling = (coefficients(one, k) for one in (polynomial, self.growing(k), self.shrinking(k)))
        if left is None or not rising or not falling:
            raise Stuck
        order = max(*rising, *falling)
        gain = order - vanishes(rising.get(order, S.Zero) - falling.get(order, S.Zero))
        q = S.Zero
        while left and (m := max(left) - gain) >= 0:
            check_deadline()
            image = all_coefficients((k + 1) ** m * self.growing(k) - k**m * self.shrinking(k), k)
            pivot = simple(image.pop(m + gain, S.Zero))
            if is_zero(pivot, self.span.domain):
                break
            c = simple(left.pop(m + gain) / pivot)
            q += c * k**m
            changed = {j: simple(left.get(j, S.Zero) - c * image.get(j, S.Zero)) for j in {*left, *image}}
            left = {j: value for j, value in changed.items() if value != 0}
        return left, q

    def _starts_naturally(self, first: Expr) -> bool:
        """Whether the terms before ``first`` are zero anyway."""
        options = first.args if isinstance(first, sp.Max) else (first,)
        starts = [1 - c for c in self.c if (c + first).is_integer]
        return all(any(self.span.domain.is_nonnegative(start - one) for start in starts) for one in options)

    def _ends_naturally(self, last: Expr) -> bool:
        if is_endless(last):
            return True
        options = last.args if isinstance(last, sp.Min) else (last,)
        ends = [d - 1 for d in self.d if (d - last).is_integer]
        return all(any(self.span.domain.is_nonnegative(one - end) for end in ends) for one in options)

    def mass(self) -> Expr:
        """The sum of w over the span."""
        lower, upper = self.span.ends
        if self._ends_naturally(upper):
            return self._from(lower)
        if self._starts_naturally(lower):
            return self._before(upper + 1)
        if self.shape == (0, 0, 1, 0):
            return self._before(upper + 1) - self._before(lower)
        return self._from(lower) - self._from(upper + 1)

    @property
    def _start(self) -> Expr | None:
        """The first k at which w is not zero, if there is one such k to name."""
        starts = [1 - c for c in self.c if c.is_integer]
        latest = [one for one in starts if all(self.span.domain.is_nonnegative(one - other) for other in starts)]
        return latest[0] if latest else None

    @property
    def _end(self) -> Expr | None:
        return self.d[0] - 1 if len(self.d) == 1 and self.d[0].is_integer else None

    def _written_out(self, first: Expr | None, last: Expr | None) -> Expr | None:
        if first is None or last is None or not ((count := flat(last - first + 1)).is_Integer and count <= _FEW):
            return None
        return Add(*(self.at(first + step) for step in range(count)))

    def _from(self, m: Expr) -> Expr:
        whole = self._whole()
        if whole is not None and self._starts_naturally(m):
            return whole
        if whole is not None and (head := self._written_out(self._start, m - 1)) is not None:
            return whole - head
        if (tail := self._written_out(m, self._end)) is not None:
            return tail
        if whole is not None and (share := self._share_from(m)) is not None:
            return whole * share
        if (
            self.b
            or len(self.a) + len(self.d) > 3
            or not (any(d.is_integer for d in self.d) or is_endless(self.span.upper))
        ):
            raise Stuck
        top = [1, *(a + m for a in self.a), *(1 - d + m for d in self.d)]
        if not all(self.span.domain.is_positive(c + m) for c in self.c):
            raise Stuck
        return self.at(m) * hypergeometric(top, [c + m for c in self.c], self.ratio * (-1) ** len(self.d))

    def _before(self, m: Expr) -> Expr:
        if (head := self._written_out(self._start, m - 1)) is not None:
            return head
        if self.shape == (0, 0, 1, 0) and (whole := self._whole()) is not None:
            count = m + self.c[0] - 1
            if not at_least(count, S.One, self.span.domain):
                return S.Zero
            return whole * sp.uppergamma(count, self.ratio) / gamma(count)
        if (whole := self._whole()) is None or (not self.d and self._share_from(m) is None):
            raise Stuck
        return whole - self._from(m)

    def _share_from(self, m: Expr) -> Expr | None:
        """The chance of at least ``m`` under the Poisson, binomial or negative binomial law that w is a multiple of."""
        domain, z, start = self.span.domain, self.ratio, self._start
        if start is None or not domain.interior.is_positive(z):
            return None
        count = flat(m - start)
        if self.shape in ((0, 0, 1, 0), (0, 0, 1, 1), (1, 0, 1, 0)) and not at_least(count, S.One, domain):
            return S.One
        if self.shape == (0, 0, 1, 0):
            return sp.lowergamma(count, z) / gamma(count)
        if self.shape == (0, 0, 1, 1) and self._end is not None:
            chance = simple(self.up / (self.up + self.down))
            return beta_share(count, flat(self._end - m + 1), chance) if at_least(self._end, m, domain) else S.Zero
        if self.shape == (1, 0, 1, 0) and domain.is_positive(self.a[0] + start) and domain.interior.is_positive(1 - z):
            return 1 - beta_share(flat(self.a[0] + start), count, simple(1 - z))
        return None

    def _whole(self) -> Expr | None:
        """The sum of all the terms from the natural start on, where it is a classical series."""
        z, start, shape = self.ratio, self._start, self.shape
        if shape == (0, 0, 2, 2) and z == 1 and all(one.is_integer for one in (*self.c, *self.d)):
            bottom = (gamma(flat(c + d - 1)) for c in self.c for d in self.d)
            return gamma(flat(Add(*self.c, *self.d) - 3)) / Mul(*bottom)
        if start is None:
            return None
        scale, a = self._power(start), [flat(one + start) for one in self.a]
        if any(one.is_Integer and one <= 0 for one in a):
            return None
        others = [flat(c + start) for c in self.c]
        others.remove(S.One)
        if shape == (0, 0, 1, 0):
            return scale * exp(z)
        if shape == (1, 0, 1, 0) and z != 1:
            return scale * gamma(a[0]) * simple(1 - z) ** -a[0]
        if shape == (0, 0, 2, 0) and self.span.domain.interior.is_positive(z):
            return scale * z ** ((1 - others[0]) / 2) * bessel_i(others[0] - 1, 2 * sp.sqrt(z))
        if shape == (2, 0, 2, 0) and z == 1:
            (c,) = others
            top = gamma(a[0]) * gamma(a[1]) * gamma(flat(c - a[0] - a[1]))
            return scale * top / (gamma(flat(c - a[0])) * gamma(flat(c - a[1])))
        if self._end is None:
            return None
        size = flat(self._end - start)
        if shape == (0, 0, 1, 1):
            return merged(scale * simple(self.up + self.down) ** size * _each_raised(self.down, -size)) / gamma(
                size + 1
            )
        if shape == (1, 1, 1, 1) and same(z, S.One):
            b = flat(self.b[0] - self._end)
            return (
                scale
                * gamma(a[0])
                * gamma(b)
                * gamma(flat(a[0] + b + size))
                / (gamma(flat(a[0] + b)) * gamma(size + 1))
            )
        return None


def _each_raised(product: Expr, whole: Expr) -> Expr:
    """A product to an integer power, factor by factor."""
    pairs = ((factor, S.One) if factor.is_Rational else factor.as_base_exp() for factor in Mul.make_args(product))
    return Mul(*(base ** flat(exponent * whole) for base, exponent in pairs))


def _polynomial(terms: dict[int, Expr], k: Expr) -> Expr:
    return Add(*(c * k**degree for degree, c in terms.items()))
