"""The value of an integral that is known to converge: kernels first, then the ways of reaching one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy import Expr, Mul, S, exp, log

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.integrals.beta_tails import beta_against_its_tail
from symrisk.algebra.integrals.convergence import converges
from symrisk.algebra.integrals.gamma_kernels import powers_and_exponential
from symrisk.algebra.integrals.growth import SMOOTH, limit_at
from symrisk.algebra.integrals.kinks import resolved
from symrisk.algebra.integrals.normal_kernels import normal_integral
from symrisk.algebra.integrals.parts import (
    distributed,
    is_count,
    is_endless,
    is_rational,
    is_singular,
    simple,
    split_constant,
    spread,
)
from symrisk.algebra.integrals.power_kernels import logarithm_over_line, product_of_powers
from symrisk.algebra.integrals.span import Cut, Found, Inner, NotReal, Slack, Span, Stuck, total
from symrisk.algebra.integrals.special import derivative_at_zero
from symrisk.algebra.integrals.substitutions import substitutions
from symrisk.algebra.integrals.terms import Term, factored, partial_fractions, with_logs_split
from symrisk.algebra.integrals.waves import with_waves

#: How many substitutions and integrations by parts may follow each other.
_DEEPEST = 4
#: How many of those may lead nowhere. A search that succeeds meets fewer than ten, and a hopeless one hundreds.
_MOST_DEAD_ENDS = 30
_HIGHER = (sp.erf, sp.erfc, sp.lowergamma, sp.uppergamma, sp.betainc_regularized, sp.Ei, sp.expint, sp.hyper)


def integral_of(function: Expr, span: Span) -> Found:
    """Raises ``Stuck`` if no method applies."""
    return _Search().over(function, span)


@dataclass(frozen=True)
class _Search:
    depth: int = 0
    #: A slack in an exponent keeps the integral finite, so its terms need not converge.
    regulated: bool = False
    #: Shared by all depths of one search.
    dead_ends: list[Expr] = field(default_factory=list)

    def over(self, function: Expr, span: Span) -> Found:
        check_deadline()
        try:
            if self.depth > _DEEPEST or len(self.dead_ends) > _MOST_DEAD_ENDS:
                raise Stuck
            return self._over(function, span)
        except Stuck:
            self.dead_ends.append(function)
            raise

    def _over(self, function: Expr, span: Span) -> Found:
        constant, varying = split_constant(function, span.x)
        try:
            found = self._of_sum(with_logs_split(resolved(varying, span), span), span)
        except Cut as cut:
            found = total(self.over(varying, part) for part in span.split(cut.point))
        except NotReal:
            raise Stuck from None
        if is_singular(found.value):
            raise Stuck
        return found.times(constant)

    @property
    def _deeper(self) -> _Search:
        return replace(self, depth=self.depth + 1)

    def _of_sum(self, function: Expr, span: Span) -> Found:
        products = distributed(function, span.x)
        if len(products) <= 1:
            return total(self._of_product(product, span) for product in products)
        separately = self.regulated or all(converges(product, span) for product in products)
        if separately:
            with suppress(Stuck):
                return total(self._of_product(product, span) for product in products)
        if found := self._by_substitution(function, span):
            return found
        if separately:
            raise Stuck
        return self._regularised(products, span)

    def _of_product(self, product: Expr, span: Span) -> Found:
        direct = (self._by_waves, self._by_kernel, beta_against_its_tail)
        for method in (*direct, self._by_fractions, self._by_substitution, self._by_parts):
            with suppress(Stuck):
                if found := method(product, span):
                    return found
        raise Stuck

    def _by_waves(self, product: Expr, span: Span) -> Found | None:
        if self.regulated or not product.has(sp.sin, sp.cos):
            return None
        return with_waves(product, span, lambda plain: self._checked(plain, span))

    def _checked(self, function: Expr, span: Span) -> Found:
        if not converges(function, span):
            raise Stuck
        return self._deeper.over(function, span)

    def _by_kernel(self, product: Expr, span: Span) -> Found | None:
        """A logarithm is the derivative of a power in its exponent."""
        term = factored(product, span)
        if found := logarithm_over_line(term):
            return found.times(term.constant)
        orders: list[tuple[Slack, int]] = []
        for base, times in list(term.rest.items()):
            if isinstance(base, log) and is_count(times) and not base.args[0].has(log):
                del term.rest[base]
                orders.append((Slack(f"log{len(orders)}", positive=True), int(times)))
                if line := linear_parts(base.args[0], span.x):
                    term.add_line(simple(-line[1] / line[0]), orders[-1][0])
                else:
                    term.rest[base.args[0]] = term.rest.get(base.args[0], S.Zero) + orders[-1][0]
        for root, power in term.lines.items() if orders else ():
            if is_count(-power) and span.ends_at(root):  # a pole that the logarithm's zero cancels
                orders.append((Slack(f"log{len(orders)}", positive=True), 0))
                term.lines[root] += orders[-1][0]
        if (found := _kernel(term)) is None or is_singular(found.value):
            return None
        value = found.value
        for slack, order in orders:
            value = derivative_at_zero(value, slack, order)
        methods = ("differentiating " + found.methods[0] + " in its exponent",) if orders else found.methods
        return Found(term.constant * value, methods)

    def _by_fractions(self, product: Expr, span: Span) -> Found | None:
        rational = Mul(*(factor for factor in Mul.make_args(product) if is_rational(factor, span.x)))
        poles = [f for f in Mul.make_args(simple(rational)) if f.has(span.x) and f.as_base_exp()[1].is_negative]
        if len(poles) < (1 if product.has(log) else 2) or rational == product:
            return None
        pieces = [fraction * (product / rational) for fraction in partial_fractions(rational, span.x)]
        if len(pieces) < 2:
            return None
        if self.regulated or all(converges(piece, span) for piece in pieces):
            return total(self._deeper.over(piece, span) for piece in pieces)
        return self._regularised(pieces, span)

    def _by_substitution(self, function: Expr, span: Span) -> Found | None:
        with suppress(Stuck):
            for changed, new_span in substitutions(function, span):
                with suppress(Stuck):
                    found = self._deeper.over(changed, new_span)
                    return Found(found.value, tuple(dict.fromkeys(("a substitution", *found.methods))))
        return None

    def _regularised(self, products: list[Expr], span: Span) -> Found:
        """Terms that diverge at an end but cancel there: damp them all by one power, and let its exponent vanish."""
        if span.is_whole_line:
            raise Cut(S.Zero)
        bad = [side for side in (1, -1) if not all(converges(product, span, (side,)) for product in products)]
        ends = dict(zip((1, -1), span.ends, strict=True))
        # An endless end is damped by the distance from the other.
        sides = dict.fromkeys(-side if is_endless(ends[side]) else side for side in bad)
        slacks = {side: Slack(f"damping{side}", positive=True) for side in sides}
        damping = Mul(*((side * (span.x - ends[side])) ** slack for side, slack in slacks.items()))
        search = replace(self._deeper, regulated=True)
        value, methods = total(search.over(product * damping, span) for product in products)
        for slack in slacks.values():
            value = derivative_at_zero(value, slack, 0)
        return Found(value, methods)

    def _by_parts(self, product: Expr, span: Span) -> Found | None:
        x = span.x
        factors = [f for f in Mul.make_args(product) if f.has(x) and _gets_simpler(*f.as_base_exp())]
        if self.regulated or not factors:
            return None
        special = Mul(*factors)
        for primitive in self._primitives(product / special, span):
            if not _makes_headway(primitive, special, x):
                continue
            with suppress(Stuck):
                low, high = (
                    limit_at(primitive * special, x, end, side, span.domain)
                    for side, end in zip((1, -1), span.ends, strict=True)
                )
                if not is_singular(high - low):
                    rest = self._checked(primitive * special.diff(x), span)
                    return Found(high - low - rest.value, ("parts",))
        return None

    def _primitives(self, function: Expr, span: Span) -> Iterator[Expr]:
        """The primitives that vanish at an end, and the one with no constant term."""
        end = Inner(f"end{self.depth}", real=True)
        inside = span.given(*(end > span.lower, end < span.upper))
        anchors = [side for side in (1, -1) if converges(function, span, (side,))]
        if not anchors and span.is_whole_line:
            raise Cut(S.Zero)
        for side in anchors:
            part = inside.between(span.lower, end) if side == 1 else inside.between(end, span.upper)
            primitive = side * self._deeper.over(function, part).value.xreplace({end: span.x})
            yield primitive
            if len(anchors) == 1 and S.One in (terms := spread(primitive, span.x)):
                yield primitive - terms[S.One]


def _makes_headway(primitive: Expr, special: Expr, x: Expr) -> bool:
    """A primitive that is itself a special function only leads back, unless a kernel takes the new pair."""
    higher = [one for one in primitive.atoms(*_HIGHER) if one.has(x)]
    paired = special.has(*_HIGHER) and not special.has(log)
    return all(paired and not isinstance(one, sp.hyper) and linear_parts(one.args[-1], x) for one in higher)


def _gets_simpler(base: Expr, exponent: Expr) -> bool:
    """Whether the derivative of this factor is more elementary than the factor."""
    return isinstance(base, (*SMOOTH, log)) and not isinstance(base, sp.sin | sp.cos) and is_count(exponent)


def _kernel(term: Term) -> Found | None:
    exponent = spread(term.exponent, term.span.x)
    if set(exponent) <= {S.One}:
        found = product_of_powers(term)
        return found and found.times(exp(exponent.get(S.One, S.Zero)))
    term = term.with_whole_powers_expanded()
    return normal_integral(term) or powers_and_exponential(term)
