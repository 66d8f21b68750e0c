"""How a solution writes posterior densities and their kernels."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from math import lcm

from sympy import Add, And, Basic, Expr, Mul, Pow, S, Symbol, exp, expand_mul
from sympy.logic.boolalg import Boolean

from symrisk.algebra.lengths import length
from symrisk.algebra.powers import merge_powers
from symrisk.model.families import Family
from symrisk.model.sets import between, indicator
from symrisk.probability.context import Context
from symrisk.probability.kernel_form import linear_terms, split_off
from symrisk.steps import Factors, Label, Terms, Text, say

_PEOPLE = {"Bernoulli", "Cauchy", "Gaussian", "Laplace", "Pareto", "Poisson", "Rayleigh", "Weibull"}
_LETTERS = {"FisherF": "an $F$ density", "StudentT": "a $t$ density"}


def _slots(first: int, count: int) -> str:
    return ", ".join(f"#{place}" for place in range(first, first + count))


def density_of(variables: Sequence[Basic], given: Sequence[Basic] = (), letter: str = r"\pi") -> Label:
    """π(θ | X)."""
    bar = rf" \mid {_slots(len(variables) + 1, len(given))}" if given else ""
    return Label(f"{letter}({_slots(1, len(variables))}{bar})", *variables, *given)


def conditioned(quantity: Basic, given: Sequence[Basic]) -> Basic:
    """θ | X."""
    return Label(rf"#1 \mid {_slots(2, len(given))}", quantity, *given) if given else quantity


def bayes_rule(given: Sequence[Basic]) -> Label:
    return Label(rf"\delta({_slots(1, len(given))})", *given)


def posterior_loss(action: Basic, given: Sequence[Basic]) -> Label:
    return density_of([action], given, r"\rho")


def listed(formulas: Sequence[Basic]) -> Text:
    """a, b and c."""
    slots = ["{}"] * len(formulas)
    return say(" and ".join(filter(None, [", ".join(slots[:-1]), *slots[-1:]])), *formulas)


def in_words(family: Family) -> str:
    """A beta density, a Poisson law."""
    if type(family).__name__ in _LETTERS:
        return _LETTERS[type(family).__name__]
    words = re.sub(r"(?<=.)([A-Z])", r" \1", type(family).__name__).split()
    name = " ".join(word if word in _PEOPLE else word.lower() for word in words)
    return f"{'an' if name[0] in 'aeio' else 'a'} {name} {'law' if family.is_discrete else 'density'}"


def on_range(variable: Symbol, lower: Expr, upper: Expr, *, counted: bool) -> Basic | None:
    """0 < p < 1, or ``None`` for the whole line."""
    if lower.is_infinite and upper.is_infinite:
        return None
    if lower.is_infinite:
        return Label(r"#1 \le #2" if counted else "#1 < #2", variable, upper)
    if upper.is_infinite:
        return Label(r"#1 \ge #2" if counted else "#1 > #2", variable, lower)
    return Label(r"#1 \le #2 \le #3" if counted else "#1 < #2 < #3", lower, variable, upper)


def within(variable: Symbol, lower: Expr, upper: Expr) -> Expr:
    return indicator(between(variable, lower, upper))


def product(*factors: Expr) -> Expr:
    kept = [factor for factor in factors if factor != 1]
    return Factors(*kept) if len(kept) > 1 else kept[0] if kept else S.One


def restricted(weight: Expr, conditions: Sequence[Boolean]) -> Expr:
    return product(weight, indicator(And(*conditions)))


def kernel_in(weight: Expr, variables: Sequence[Symbol], context: Context) -> Expr:
    """The factors of ``weight`` that hold a variable, with the powers of each base collected."""
    exponents: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for factor in Mul.make_args(split_off(weight, *variables)[1]):
        base, exponent = factor.as_base_exp()
        exponents[base] += exponent
    exponent = _collected(exponents.pop(S.Exp1, S.Zero), variables, context)
    return Mul(*(base ** min(power, expand_mul(power), key=length) for base, power in exponents.items()), exp(exponent))


def as_quadratic(kernel: Expr, x: Symbol, context: Context) -> Expr | None:
    """A product of normal kernels as exp(−Ax²/2 + Bx), which shows that the precisions add."""
    if not isinstance(kernel, exp) or not kernel.args[0].is_Add:
        return None
    terms = linear_terms(kernel.args[0], x, context.domain)
    if not {x**2} <= set(terms) <= {x**2, x, S.One} or not any(term.has(Add) for term in kernel.args[0].args):
        return None
    precision, pull = expand_mul(-2 * terms[x**2]), expand_mul(terms.get(x, S.Zero))
    square = -precision * x**2 / 2 if precision.is_number else -product(S.Half, precision, x**2)
    return exp(square if pull == 0 else Terms(square, product(pull, x) if pull.is_Add else pull * x))


def merged(weight: Expr, variables: Sequence[Symbol], context: Context) -> Expr:
    """``weight`` with the powers of each base collected, its constant too where that shortens it."""
    free = split_off(weight, *variables)[0]
    return min(free, merge_powers(free, context.domain), key=length) * kernel_in(weight, variables, context)


def share(part: Expr, whole: Expr, context: Context) -> Expr:
    """A ratio of sums of likelihoods reads best as it arose, unless much cancels."""
    tidied = context.tidy(part / whole)
    is_short = length(tidied) <= 40 and all(power.exp.is_Rational for power in tidied.atoms(Pow, exp))
    top, bottom = cleared(part, whole)
    return tidied if is_short or length(tidied) < 0.6 * length(part / whole) else top / bottom


def cleared(top: Expr, bottom: Expr) -> tuple[Expr, Expr]:
    """The two sides of a ratio of sums, less the numerical fraction that the prior's weights leave in them."""
    scale = lcm(top.primitive()[0].q, bottom.primitive()[0].q)
    return scale * top, scale * bottom


def _collected(exponent: Expr, variables: Sequence[Symbol], context: Context) -> Expr:
    groups: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for term in Add.make_args(exponent):
        coefficient, moving = term.as_independent(*variables, as_Add=False)
        groups[moving] += coefficient
    return Add(*(moving * (context.tidy(total) if total.is_Add else total) for moving, total in groups.items()))
