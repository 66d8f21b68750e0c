"""The built-in discrete families."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from sympy import Basic, Expr, Max, Min, S, betainc_regularized, binomial, exp, factorial, gamma, uppergamma
from sympy.logic.boolalg import Boolean

from symrisk.model.families.base import CHANCE, COUNT, INTEGER, POSITIVE, PROBABILITY, TRIALS, CountFamily, Parameter


class Bernoulli(CountFamily):
    """One trial that succeeds with probability ``p``."""

    p = Parameter(PROBABILITY)
    ends = (S.Zero, S.One)

    def __new__(cls, p: Any) -> Self:
        return cls._of(p)

    def formula(self, x: Expr) -> Expr:
        return self.p**x * (1 - self.p) ** (1 - x)

    def cdf_formula(self, x: Expr) -> Expr:
        return 1 - self.p


class Binomial(CountFamily):
    """The successes in ``m`` independent trials."""

    m = Parameter(TRIALS)
    p = Parameter(PROBABILITY)

    def __new__(cls, m: Any, p: Any) -> Self:
        return cls._of(m, p)

    @property
    def ends(self) -> tuple[Expr, Expr]:
        return S.Zero, self.m

    def formula(self, x: Expr) -> Expr:
        return binomial(self.m, x) * self.p**x * (1 - self.p) ** (self.m - x)

    def cdf_formula(self, x: Expr) -> Expr:
        if x.is_Integer and x < 200:
            return super().cdf_formula(x)
        return betainc_regularized(self.m - x, x + 1, 0, 1 - self.p)


class Poisson(CountFamily):
    """Counts of events that occur at mean rate ``lam``."""

    lam = Parameter(POSITIVE)
    ends = (S.Zero, S.Infinity)

    def __new__(cls, lam: Any) -> Self:
        return cls._of(lam)

    def formula(self, x: Expr) -> Expr:
        return exp(-self.lam) * self.lam**x / factorial(x)

    def cdf_formula(self, x: Expr) -> Expr:
        return uppergamma(x + 1, self.lam) / factorial(x)


class Geometric(CountFamily):
    """The trials up to the first success; with ``start=0``, the failures before it."""

    p = Parameter(CHANCE)
    start = Parameter(INTEGER)

    def __new__(cls, p: Any, *, start: Any = 1) -> Self:
        return cls._of(p, start)

    @property
    def ends(self) -> tuple[Expr, Expr]:
        return self.start, S.Infinity

    def formula(self, x: Expr) -> Expr:
        return self.p * (1 - self.p) ** (x - self.start)

    def cdf_formula(self, x: Expr) -> Expr:
        return 1 - (1 - self.p) ** (x - self.start + 1)

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        return [(None, self.p), *([("start", self.start)] if self.start != 1 else [])]


class NegativeBinomial(CountFamily):
    """The failures before the ``r``-th success; with ``start=r``, the trials up to it."""

    r = Parameter(POSITIVE)
    p = Parameter(CHANCE)
    start = Parameter(INTEGER)

    def __new__(cls, r: Any, p: Any, *, start: Any = 0) -> Self:
        return cls._of(r, p, start)

    @property
    def ends(self) -> tuple[Expr, Expr]:
        return self.start, S.Infinity

    @property
    def sizes(self) -> tuple[Expr, ...]:
        return (self.r,)

    def formula(self, x: Expr) -> Expr:
        failures = x - self.start
        return binomial(failures + self.r - 1, failures) * self.p**self.r * (1 - self.p) ** failures

    def cdf_formula(self, x: Expr) -> Expr:
        if (x - self.start).is_Integer and x - self.start < 200:
            return super().cdf_formula(x)
        return betainc_regularized(self.r, x - self.start + 1, 0, self.p)

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        return [(None, self.r), (None, self.p), *([("start", self.start)] if self.start != 0 else [])]


class DiscreteUniform(CountFamily):
    """Equal mass on the integers from ``a`` to ``b``."""

    a = Parameter(INTEGER)
    b = Parameter(INTEGER)
    _joint_constraints_in_words = "the first end must not exceed the second"

    def __new__(cls, a: Any, b: Any) -> Self:
        return cls._of(a, b)

    @property
    def ends(self) -> tuple[Expr, Expr]:
        return self.a, self.b

    def formula(self, x: Expr) -> Expr:
        return 1 / (self.b - self.a + 1)

    def cdf_formula(self, x: Expr) -> Expr:
        return (x - self.a + 1) / (self.b - self.a + 1)

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        return (self.b >= self.a,)


class BetaBinomial(CountFamily):
    """The successes in ``m`` trials whose common probability is Beta(``a``, ``b``)."""

    m = Parameter(TRIALS)
    a = Parameter(POSITIVE)
    b = Parameter(POSITIVE)

    def __new__(cls, m: Any, a: Any, b: Any) -> Self:
        return cls._of(m, a, b)

    @property
    def ends(self) -> tuple[Expr, Expr]:
        return S.Zero, self.m

    def formula(self, x: Expr) -> Expr:
        m, a, b = self.args
        return (
            binomial(m, x) * gamma(a + x) * gamma(b + m - x) * gamma(a + b) / (gamma(a + b + m) * gamma(a) * gamma(b))
        )


class Hypergeometric(CountFamily):
    """The good items among ``draws`` taken without replacement from ``total`` items, ``good`` of them good."""

    total = Parameter(COUNT)
    good = Parameter(COUNT)
    draws = Parameter(TRIALS)
    _joint_constraints_in_words = "the total must be positive, and neither the good items nor the draws may exceed it"

    def __new__(cls, total: Any, good: Any, draws: Any) -> Self:
        return cls._of(total, good, draws)

    @property
    def ends(self) -> tuple[Expr, Expr]:
        return Max(0, self.draws + self.good - self.total), Min(self.good, self.draws)

    def formula(self, x: Expr) -> Expr:
        return (
            binomial(self.good, x) * binomial(self.total - self.good, self.draws - x) / binomial(self.total, self.draws)
        )

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        return self.total >= 1, self.total >= self.good, self.total >= self.draws
