"""Names a law from its density or mass function, known only up to a constant.

To make a family recognisable, write one function of the kernel and mark it ``@density_fact`` or ``@mass_fact``.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sympy import Abs, Add, And, Expr, Mul, Rational, S, Symbol, exp, expand_mul, log, oo, sqrt
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.errors import ModelError
from symrisk.model import families as f
from symrisk.model.atoms import substitute
from symrisk.model.families import Family, Piece
from symrisk.probability.context import Context
from symrisk.probability.kernel_form import Kernel, TermRatio, kernel_of, split_off, term_ratio


class Placed(NamedTuple):
    """The law of ``shift + scale * Y``, where Y has the law ``family``."""

    family: Family
    shift: Expr = S.Zero
    scale: Expr = S.One

    @property
    def is_plain(self) -> bool:
        return self.shift == 0 and self.scale == 1

    @property
    def valid_if(self) -> Boolean:
        """Exactly where the kernel has a finite total."""
        return And(*self.family.constraints, *(root.base > 0 for root in Mul.make_args(self.scale) if _is_root(root)))

    def formula(self, x: Expr, context: Context) -> Expr:
        stretch = context.domain.refine(Abs(self.scale))
        return self.family.formula((x - self.shift) / self.scale) / stretch


DensityFact = Callable[[Kernel, Context], Family | Placed | None]
MassFact = Callable[[TermRatio, Context], Family | None]
_DENSITY_FACTS: list[DensityFact] = []
_MASS_FACTS: list[MassFact] = []


def density_fact(fact: DensityFact) -> DensityFact:
    """Register what kernel a continuous family has. Where two facts apply, the earlier one names the law."""
    _DENSITY_FACTS.append(fact)
    return fact


def mass_fact(fact: MassFact) -> MassFact:
    """Register what ratio of neighbouring masses a family of counts has."""
    _MASS_FACTS.append(fact)
    return fact


def named_family(piece: Piece, x: Symbol, context: Context) -> Family | None:
    """The family whose density is proportional to ``piece``. It is a law wherever its ``constraints`` hold."""
    placed = recognise(piece, x, context)
    return placed.family if placed is not None and placed.is_plain else None


def recognise(piece: Piece, x: Symbol, context: Context) -> Placed | None:
    """As ``named_family``, but also for a family that has been shifted, scaled or reflected."""
    if piece.kind == "point":
        return None
    for placed in (_densities if piece.kind == "interval" else _masses)(piece, x, context):
        if context.domain.decide(placed.valid_if) is not False:
            return placed
    return None


def total_mass(piece: Piece, x: Symbol, placed: Placed, context: Context) -> Expr:
    """The integral or sum of a piece that was recognised: the constant by which it differs from the density."""
    free, rest = split_off(piece.weight, x)
    formula = placed.formula(x, context)
    if piece.kind == "integers":
        return free * context.tidy(substitute(rest, {x: piece.lower}) / substitute(formula, {x: piece.lower}))
    ours, theirs = (kernel_of(piece._replace(weight=weight), x, context).constant for weight in (rest, formula))
    factors = Mul.make_args(ours / theirs)
    exponent = Add(*(factor.args[0] for factor in factors if isinstance(factor, exp)))
    return free * Mul(*(factor for factor in factors if not isinstance(factor, exp))) * exp(context.tidy(exponent))


def _is_root(factor: Expr) -> bool:
    return bool(factor.is_Pow and factor.exp == S.Half)


def _matches(facts: list[Any], form: Kernel | TermRatio, context: Context) -> Iterator[Placed]:
    for fact in facts:
        try:
            found = fact(form, context)
        except ModelError:  # the shape fits, but with parameters that make it no distribution
            continue
        if found is not None:
            yield found if isinstance(found, Placed) else Placed(found)


def _densities(piece: Piece, x: Symbol, context: Context) -> Iterator[Placed]:
    yield from _matches(_DENSITY_FACTS, kernel_of(piece, x, context), context)
    _, lower, upper, weight = piece
    if lower.is_infinite and upper.is_infinite:
        return
    if lower.is_infinite or upper.is_infinite:
        shift, scale, end = (upper, S.NegativeOne, oo) if lower.is_infinite else (lower, S.One, oo)
    else:
        shift, scale, end = lower, upper - lower, S.One
    if (shift, scale) != (0, 1):
        y = context.fresh("y", weight, x, positive=True)
        moved = Piece("interval", S.Zero, end, substitute(weight, {x: shift + scale * y}))
        for family, inner_shift, inner_scale in _matches(_DENSITY_FACTS, kernel_of(moved, y, context), context):
            yield Placed(family, shift + scale * inner_shift, scale * inner_scale)


def _masses(piece: Piece, k: Symbol, context: Context) -> Iterator[Placed]:
    if (piece.lower, piece.upper) == (0, 1):
        failure, success = (substitute(piece.weight, {k: end}) for end in (S.Zero, S.One))
        yield Placed(f.Bernoulli(context.tidy(success / (failure + success))))
    if (ratio := term_ratio(piece, k)) is None:
        return
    for family, _, _ in _matches(_MASS_FACTS, ratio, context):
        if isinstance(family, f.DiscreteUniform):
            yield Placed(f.DiscreteUniform(piece.lower, piece.upper))
        elif isinstance(family, f.Geometric | f.NegativeBinomial):
            yield Placed(family.func(*family.args[:-1], piece.lower))
        else:
            yield Placed(family, piece.lower)


@density_fact
def _uniform(kernel: Kernel, context: Context) -> Family | None:
    bounded = not (kernel.lower.is_infinite or kernel.upper.is_infinite)
    return f.Uniform(kernel.lower, kernel.upper) if bounded and kernel.has_only() else None


@density_fact
def _beta(kernel: Kernel, context: Context) -> Family | None:
    x = kernel.x
    if not (kernel.lies_on(0, 1) and kernel.has_only(bases=(x, 1 - x))):
        return None
    return f.Beta(context.tidy(kernel.power(x) + 1), context.tidy(kernel.power(1 - x) + 1))


@density_fact
def _normal(kernel: Kernel, context: Context) -> Family | None:
    x = kernel.x
    if not (kernel.lies_on(-oo, oo) and kernel.has_only(terms=(x, x**2)) and x**2 in kernel.exponent):
        return None
    variance = -1 / (2 * kernel.coefficient(x**2))
    return f.Normal(context.tidy(kernel.coefficient(x) * variance), var=context.tidy(variance)).with_no_sign_implied()


@density_fact
def _exponential(kernel: Kernel, context: Context) -> Family | None:
    x = kernel.x
    if kernel.lower.is_infinite or kernel.upper != oo or not kernel.has_only(terms=(x,)):
        return None
    return f.Exponential(rate=context.tidy(-kernel.coefficient(x)), loc=kernel.lower)


@density_fact
def _gamma(kernel: Kernel, context: Context) -> Family | None:
    x = kernel.x
    if not (kernel.lies_on(0, oo) and kernel.has_only(bases=(x,), terms=(x,))):
        return None
    return f.Gamma(context.tidy(kernel.power(x) + 1), rate=context.tidy(-kernel.coefficient(x)))


@density_fact
def _inverse_gamma(kernel: Kernel, context: Context) -> Family | None:
    x = kernel.x
    if not (kernel.lies_on(0, oo) and kernel.has_only(bases=(x,), terms=(1 / x,))):
        return None
    return f.InverseGamma(context.tidy(-kernel.power(x) - 1), scale=context.tidy(-kernel.coefficient(1 / x)))


@density_fact
def _pareto(kernel: Kernel, context: Context) -> Placed | None:
    if kernel.lower.is_infinite or kernel.upper != oo or kernel.exponent or len(kernel.powers) != 1:
        return None
    ((base, power),) = kernel.powers.items()
    if kernel.x in (offset := base - kernel.x).free_symbols:
        return None
    family = f.Pareto(shape=context.tidy(-power - 1), scale=context.tidy(kernel.lower + offset))
    return Placed(family, -context.tidy(offset))


@density_fact
def _weibull(kernel: Kernel, context: Context) -> Family | None:
    x = kernel.x
    if not (kernel.lies_on(0, oo) and len(kernel.exponent) == 1 and set(kernel.powers) == {x}):
        return None
    ((term, coefficient),) = kernel.exponent.items()
    base, shape = term.as_base_exp()
    if base != x or expand_mul(kernel.power(x) + 1 - shape) != 0 or not context.domain.is_positive(shape):
        return None
    if not context.domain.is_negative(coefficient):
        return None
    if shape == 2:
        return f.Rayleigh(context.tidy(sqrt(-1 / (2 * coefficient))))
    return f.Weibull(shape=shape, scale=context.tidy((-coefficient) ** (-1 / shape)))


@density_fact
def _log_normal(kernel: Kernel, context: Context) -> Family | None:
    x, square = kernel.x, log(kernel.x) ** 2
    if not (kernel.lies_on(0, oo) and kernel.has_only(bases=(x,), terms=(square,)) and kernel.exponent):
        return None
    variance = -1 / (2 * kernel.coefficient(square))
    centre = context.tidy((kernel.power(x) + 1) * variance)
    return f.LogNormal(centre, var=context.tidy(variance)).with_no_sign_implied()


@density_fact
def _inverse_gaussian(kernel: Kernel, context: Context) -> Family | None:
    x = kernel.x
    if not (kernel.lies_on(0, oo) and kernel.powers == {x: Rational(-3, 2)} and set(kernel.exponent) == {x, 1 / x}):
        return None
    near, far = kernel.coefficient(1 / x), kernel.coefficient(x)
    if not (context.domain.is_negative(near) and context.domain.is_negative(far)):
        return None
    return f.InverseGaussian(context.tidy(sqrt(near / far)), context.tidy(-2 * near))


@density_fact
def _student(kernel: Kernel, context: Context) -> Family | Placed | None:
    if not kernel.lies_on(-oo, oo) or kernel.exponent or len(kernel.powers) != 1:
        return None
    ((base, power),) = kernel.powers.items()
    if (quadratic := base.as_poly(kernel.x)) is None or quadratic.degree() != 2 or quadratic.LC() != 1:
        return None
    centre, df = context.tidy(-quadratic.nth(1) / 2), context.tidy(-2 * power - 1)
    least = _least_value(quadratic.nth(0) - centre**2, centre, context)
    if not context.domain.signs(least) & {1}:
        return None
    if df == 1:
        return f.Cauchy(centre, context.tidy(sqrt(least)))
    return Placed(f.StudentT(df), centre, sqrt(least / df))


def _least_value(least: Expr, centre: Expr, context: Context) -> Expr:
    """Terms that do not move the centre are set apart. What is left is then often a square."""
    apart = S.Zero
    for symbol in sorted(least.free_symbols - centre.free_symbols, key=str):
        if (line := linear_parts(least, symbol)) is not None:
            apart, least = apart + context.tidy(line[0]) * symbol, line[1]
    return context.tidy(apart + context.tidy(least))


@density_fact
def _fisher(kernel: Kernel, context: Context) -> Placed | None:
    x = kernel.x
    if not kernel.lies_on(0, oo) or kernel.exponent or len(kernel.powers) != 2 or x not in kernel.powers:
        return None
    (base,) = set(kernel.powers) - {x}
    if x in (offset := base - x).free_symbols or not context.domain.is_positive(offset):
        return None
    first = kernel.power(x) + 1
    second = -kernel.power(base) - first
    family = f.FisherF(context.tidy(2 * first), context.tidy(2 * second))
    return Placed(family, S.Zero, context.tidy(offset * first / second))


@density_fact
def _laplace(kernel: Kernel, context: Context) -> Family | None:
    if not kernel.lies_on(-oo, oo) or kernel.powers or len(kernel.exponent) != 1:
        return None
    ((term, coefficient),) = kernel.exponent.items()
    if not isinstance(term, Abs) or (line := term.args[0].as_poly(kernel.x)) is None or line.degree() != 1:
        return None
    slope, offset = line.all_coeffs()
    return f.Laplace(context.tidy(-offset / slope), context.tidy(-1 / (coefficient * Abs(slope))))


@density_fact
def _logistic(kernel: Kernel, context: Context) -> Family | None:
    x = kernel.x
    if (
        not kernel.lies_on(-oo, oo)
        or list(kernel.powers.values()) != [-2]
        or not kernel.has_only(bases=tuple(kernel.powers), terms=(x,))
    ):
        return None
    (base,) = kernel.powers
    fixed, growing = base.as_independent(x, as_Add=True)
    rate = context.tidy(growing.diff(x) / growing)
    if x in rate.free_symbols or not context.domain.is_positive(fixed * growing):
        return None
    if context.tidy(kernel.coefficient(x) - rate) != 0:
        return None
    centre = log(fixed / substitute(growing, {x: S.Zero})) / rate
    return f.Logistic(context.tidy(centre), context.tidy(1 / Abs(rate)))


@mass_fact
def _discrete_uniform(ratio: TermRatio, context: Context) -> Family | None:
    flat = ratio.factor == 1 and not ratio.tops and not ratio.bottoms
    return f.DiscreteUniform(0, ratio.last) if flat and ratio.last != oo else None


@mass_fact
def _geometric(ratio: TermRatio, context: Context) -> Family | None:
    if ratio.last != oo or ratio.tops or ratio.bottoms:
        return None
    return f.Geometric(context.tidy(1 - ratio.factor), start=0)


@mass_fact
def _poisson(ratio: TermRatio, context: Context) -> Family | None:
    if ratio.last != oo or ratio.tops or ratio.bottoms != (1,):
        return None
    return f.Poisson(context.tidy(ratio.factor))


@mass_fact
def _negative_binomial(ratio: TermRatio, context: Context) -> Family | None:
    if ratio.last != oo or len(ratio.tops) != 1 or ratio.bottoms != (1,):
        return None
    return f.NegativeBinomial(context.tidy(ratio.tops[0]), context.tidy(1 - ratio.factor))


@mass_fact
def _binomial(ratio: TermRatio, context: Context) -> Family | None:
    if ratio.tops != (-ratio.last,) or ratio.bottoms != (1,):
        return None
    return f.Binomial(ratio.last, context.tidy(ratio.factor / (ratio.factor - 1)))


@mass_fact
def _beta_binomial_or_hypergeometric(ratio: TermRatio, context: Context) -> Family | None:
    """Both have the ratio (k − m)(k + a)/((k + 1)(k + c)); the sign of a tells them apart."""
    if ratio.last == oo or ratio.factor != 1:
        return None
    tops, bottoms = list(ratio.tops), list(ratio.bottoms)
    for side, other, root in ((tops, bottoms, -ratio.last), (bottoms, tops, S.One)):
        if root in side:
            side.remove(root)
        else:
            other.append(root)  # it had cancelled
    if len(tops) != 1 or len(bottoms) != 1:
        return None
    (a,), (c,) = tops, bottoms
    if context.domain.is_positive(a):
        return f.BetaBinomial(ratio.last, context.tidy(a), context.tidy(1 - ratio.last - c))
    if context.domain.is_nonnegative(-a - ratio.last) and a.is_integer and c.is_integer:
        return f.Hypergeometric(context.tidy(c - 1 - a + ratio.last), -a, ratio.last)
    return None
