"""Normal linear combinations taken together: the signs of two or three, and one times the size of another."""

from __future__ import annotations

from itertools import combinations, product

from sympy import Abs, Add, And, Basic, Expr, Max, Min, Mul, Or, S, asin, default_sort_key, pi, sqrt
from sympy.core.relational import Relational

from symrisk.model.atoms import has_data, substitute
from symrisk.model.families import Normal
from symrisk.probability.vectors.entries import OneVariable, in_variable, linear_law
from symrisk.probability.vectors.polynomials import polynomial_covariance
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Probability, Step, say


def orthant_probability(event: Basic, space: Workspace) -> Step | None:
    """Sheppard's formula, for an event about the signs of two or three normal linear combinations of mean zero."""
    if not all(hasattr(one, "gts") for one in event.atoms(Relational)):
        return None
    unfolded = event.replace(lambda part: isinstance(part, Relational), _unfolded)
    signs = {one: _signed_factors(one.gts - one.lts) for one in unfolded.atoms(Relational)}
    gaps = sorted({gap for _, factors in signs.values() for gap in factors}, key=default_sort_key)
    laws = [linear_law(gap, space) for gap in gaps] if len(gaps) in (2, 3) else [None]
    normal = [law for law in laws if law is not None and isinstance(law.value, Normal) and law.value.mu == 0]
    if len(normal) != len(laws):
        return None
    correlations, cited = {}, []
    for j, k in combinations(range(len(gaps)), 2):
        if (between := polynomial_covariance(gaps[j], gaps[k], space)) is None:
            return None
        spread = sqrt(normal[j].value.var * normal[k].value.var)
        correlations[j, k] = space.context.tidy(space.writer.value(between.form) / spread)
        cited.append(space.concluded(between))
    value = S.Zero
    for orthant in product((1, -1), repeat=len(gaps)):
        at = dict(zip(gaps, orthant, strict=True))
        truths = {one: Mul(sign, *(at[gap] for gap in factors)) > 0 for one, (sign, factors) in signs.items()}
        if substitute(unfolded, truths):
            angles = Add(*(orthant[j] * orthant[k] * asin(rho) for (j, k), rho in correlations.items()))
            value += (1 + 2 * angles / pi) / 2 ** len(gaps)
    words = "Both have mean zero, and their correlation is {}."
    words = words if len(gaps) == 2 else "All three have mean zero, and their correlations are {}, {} and {}."
    reason = say(words + " By Sheppard's formula,", *correlations.values())
    return Step(Probability(event, *space.given), value.expand(deep=True), reason, uses=(*normal, *cited))


def _unfolded(relation: Relational) -> Basic:
    """A maximum is below a bound when each term is, and a minimum when any is."""
    low, high = relation.lts, relation.gts
    if isinstance(low, Max | Min):
        return (And if isinstance(low, Max) else Or)(*(_unfolded(arg < high) for arg in low.args))
    if isinstance(high, Max | Min):
        return (And if isinstance(high, Min) else Or)(*(_unfolded(low < arg) for arg in high.args))
    return relation


def _signed_factors(gap: Expr) -> tuple[Expr, list[Expr]]:
    """A number, and factors whose product with it has the sign of ``gap``."""
    sign, rest = gap.as_coeff_Mul()
    factors = [factor.base if factor.is_Pow and factor.exp == -1 else factor for factor in Mul.make_args(rest)]
    return (sign, factors) if all(map(has_data, factors)) else (sign, [rest])


def given_the_gap(term: Expr, space: Workspace) -> OneVariable | None:
    """For normal linear combinations L and D, L·|D| has the mean of E[L | D]·|D|, and E[L | D] is a line in D."""
    sizes = [factor for factor in Mul.make_args(term) if isinstance(factor, Abs) and has_data(factor)]
    if len(sizes) != 1:
        return None
    gap, other = sizes[0].args[0], term / sizes[0]
    law, its_law = linear_law(gap, space), linear_law(other, space)
    if law is None or its_law is None or not (isinstance(law.value, Normal) and isinstance(its_law.value, Normal)):
        return None
    if (between := polynomial_covariance(other, gap, space)) is None:
        return None
    slope = space.context.tidy(space.writer.value(between.form) / law.value.var)
    found = in_variable(lambda u: (its_law.value.mu + slope * (u - law.value.mu)) * Abs(u), law, space)
    reason = say("Given it, the mean of {} is a line in it with the slope {}.", other, slope)
    return found._replace(step=Step(None, S.true, reason, uses=(found.step,)))
