"""Merges independent variables that enter a statistic only through one sum, product, ratio or extreme.

Each theorem names a new variable, solves for an old one, and applies only if the other old ones then cancel.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations, permutations

from sympy import Abs, Add, And, Basic, Expr, Max, Min, Mul, S, Tuple, exp, log, preorder_traversal, sqrt
from sympy.core.relational import Relational

from symrisk.algebra.deadline import check_deadline
from symrisk.model import families as f
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.data import Sample
from symrisk.model.families import Family
from symrisk.probability.context import Context
from symrisk.probability.facts.closure import Additive, additive, gamma_law, gamma_parameters
from symrisk.probability.sampling.cancelling import factored, simplified
from symrisk.probability.sampling.images import named, tidy_family
from symrisk.probability.sampling.summands import Summand, summand
from symrisk.probability.sampling.variables import (
    Rewriting,
    auxiliary,
    auxiliary_name,
    leaves,
    shown_once,
    variable_for,
    with_leaves,
)
from symrisk.steps import Ratio, Step, say

Laws = Mapping[Expr, Family]


def merge_once(expr: Basic, laws: Laws, context: Context) -> Rewriting | None:
    """``expr`` in fewer variables, or in ones that factor, where ``laws`` holds its independent variables."""
    if any(isinstance(law, f.AnyDistribution) for law in laws.values()):
        return None
    laws = {leaf: named(law, context) for leaf, law in laws.items()}
    for theorem in (
        _extremes,
        _sums,
        _uncorrelated_normals,
        _beta_product,
        _products,
        _student,
        _gamma_ratios,
        _normal_ratio,
    ):
        for rewriting in theorem(expr, laws, context):
            return rewriting
    return None


def _without(gone: list[Expr], changed: Basic, laws: Laws, context: Context) -> Basic | None:
    check_deadline()
    plain = simplified(changed, laws, context)
    return None if set(gone) & set(leaves(plain)) else plain


def _extremes(expr: Basic, laws: Laws, context: Context) -> Iterator[Rewriting]:
    extremes = sorted((part for part in expr.atoms(Max, Min) if len(leaves(part)) > 1), key=str)
    for part in extremes:
        draws = [arg for arg in part.args if has_data(arg)]
        if not set(draws) <= set(laws) or len({laws[draw] for draw in draws}) > 1:
            continue
        if [source.size for source in sources_of(*draws)] == [len(draws)]:
            continue  # they are a whole sample, which was written out because its order statistics led nowhere
        sample = Sample(auxiliary_name("Y W V", Tuple(*draws), expr, context), laws[draws[0]], len(draws))
        changed = substitute(
            expr,
            {
                one: one.func(sample.max() if isinstance(one, Max) else sample.min(), *set(one.args) - set(draws))
                for one in extremes
                if set(draws) <= set(one.args)
            },
        )
        if not set(draws) & set(leaves(changed)):
            reason = say("The variables {} are independent with one law: call that sample {}.", Tuple(*draws), sample)
            yield Rewriting(changed, (shown_once(sample, Step(None, S.true, reason), context),))


def _sums(expr: Basic, laws: Laws, context: Context) -> Iterator[Rewriting]:
    for part in preorder_traversal(expr):
        if (part.is_Add or isinstance(part, Relational)) and len(leaves(part)) > 1:
            total = part if part.is_Add else part.lhs - part.rhs
            yield from _merged_terms(_coefficients(total), expr, laws, context)


def _uncorrelated_normals(expr: Basic, laws: Laws, context: Context) -> Iterator[Rewriting]:
    """Linear combinations of the same normal variables, such as X + Y and X − Y, are independent if uncorrelated."""
    normals = {leaf: law for leaf, law in laws.items() if isinstance(law, f.Normal)}
    weights = {part: _coefficients(part) for part in sorted(expr.atoms(Add), key=str) if len(normals) > 1}
    forms = {part: own for part, own in weights.items() if len(own) > 1 and set(own) <= set(normals)}

    def covariance(one: Expr, other: Expr) -> Expr:
        return context.tidy(Add(*(c * forms[other].get(leaf, 0) * normals[leaf].var for leaf, c in forms[one].items())))

    if len(forms) < 2 or any(covariance(*pair) != 0 for pair in combinations(forms, 2)):
        return
    if any(not context.domain.is_positive(covariance(part, part)) for part in forms):
        return
    steps, changed = list[Step](), expr
    for part, own in forms.items():
        law = f.Normal(
            context.tidy(with_leaves(part, {leaf: normals[leaf].mu for leaf in own})), var=covariance(part, part)
        )
        reason = say("As a linear combination of independent normal variables,")
        variable, step = auxiliary("W Y V U", part, law, reason, changed, context)
        steps, changed = [*steps, step], substitute(changed, {part: variable})
    if {leaf for own in forms.values() for leaf in own}.isdisjoint(leaves(changed)):
        apart = Step(None, S.true, say("These are jointly normal and uncorrelated, so they are independent."))
        yield Rewriting(changed, (*steps, apart))


def _products(expr: Basic, laws: Laws, context: Context) -> Iterator[Rewriting]:
    """A product of powers is the exponential of a sum of logarithms."""
    for part in preorder_traversal(expr):
        if part.is_Mul and len(leaves(part)) > 1:
            powers = dict(factor.as_base_exp() for factor in part.args)
            kinds = f.LogNormal | f.Uniform | f.Beta | f.Pareto
            usable = (v for v in powers if isinstance(laws.get(v), kinds) and not has_data(powers[v]))
            terms = {log(v): powers[v] for v in usable if context.domain.is_nonnegative(laws[v].ends[0])}
            yield from _merged_terms(terms, expr, laws, context) if len(terms) > 1 else ()


def _coefficients(total: Expr) -> dict[Expr, Expr]:
    """The coefficient of each random term, with constants multiplied into sums."""
    found: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for term in Add.make_args(total):
        random = Mul(*(factor for factor in Mul.make_args(term) if has_data(factor)))
        constant = Mul(*(factor for factor in Mul.make_args(term) if not has_data(factor)))
        for inner, coefficient in (_coefficients(random) if random.is_Add else {random: S.One}).items():
            found[inner] += constant * coefficient
    return {term: coefficient for term, coefficient in found.items() if has_data(term) and coefficient != 0}


def _merged_terms(terms: dict[Expr, Expr], expr: Basic, laws: Laws, context: Context) -> Iterator[Rewriting]:
    groups: dict[object, dict[Expr, Summand]] = defaultdict(dict)
    variables = [leaf for term in terms for leaf in leaves(term)]
    for term, coefficient in sorted(terms.items(), key=lambda item: str(item[0])):
        leaf, *others = leaves(term)
        if others or variables.count(leaf) > 1 or leaf not in laws:
            continue
        x = variable_for(laws[leaf], context, expr)
        found = summand(laws[leaf], with_leaves(term, {leaf: x}), x, context)
        if found is not None and (form := additive(found.law)):
            groups[form.build][term] = Summand(found.offset, coefficient * found.factor, found.law)
    for group in groups.values():
        if len(alike := _on_one_scale(group, context)) > 1:
            yield from _merged_group(alike, terms, expr, laws, context)


def _form(term: Summand) -> Additive:
    form = additive(term.law)
    assert form is not None, "rescaling keeps a law in its additive family"
    return form


def _on_one_scale(group: dict[Expr, Summand], context: Context) -> dict[Expr, Summand]:
    """The most terms that are one multiple of variables whose laws add."""
    best: dict[Expr, Summand] = {}
    for lead in group.values():
        is_stable = isinstance(lead.law, f.Normal | f.Cauchy)
        factor, shared = S.One if is_stable else lead.factor, _form(lead).shared
        scaled = {term: one.with_factor(factor, context) for term, one in group.items()}
        alike = {
            term: one
            for term, one in scaled.items()
            if one and all(context.tidy(a - b) == 0 for a, b in zip(_form(one).shared, shared, strict=True))
        }
        best = max(best, alike, key=len)
        if len(best) == len(group):
            break
    return best


def _merged_group(
    group: dict[Expr, Summand], coefficients: dict[Expr, Expr], expr: Basic, laws: Laws, context: Context
) -> Iterator[Rewriting]:
    weights = {term: context.tidy(coefficients[term] / one.factor) for term, one in group.items()}
    parts = {term: weights[term] * (term - one.offset) for term, one in group.items()}
    forms = [_form(one) for one in group.values()]
    sizes = (Add(*column) for column in zip(*(form.sizes for form in forms), strict=True))
    law = tidy_family(forms[0].build(*sizes, *forms[0].shared), context)
    general = _form(Summand(S.Zero, S.One, law)).words if law.is_discrete else "gamma variables"
    words = forms[0].words if len({form.words for form in forms}) == 1 else general
    if forms[0].shared and not isinstance(law, f.ChiSquared | f.InverseGaussian):
        words += " with one success probability" if law.is_discrete else " with one scale"
    cited = (
        Step(parts[term], one.law, say("By a change of variable,"), relation="~", brief=True)
        for term, one in group.items()
        if term not in laws
    )
    reason = say(f"As a {'linear combination' if isinstance(law, f.Normal) else 'sum'} of independent {words},")
    total, step = auxiliary("W Y V U", Add(*parts.values()), law, reason, expr, context, *cited)
    first, *rest = group
    solved = group[first].offset + (total - Add(*(parts[term] for term in rest))) / weights[first]
    change = {first.args[0]: exp(solved)} if isinstance(first, log) and first.args[0] in laws else {first: solved}
    gone = [leaf for term in group for leaf in leaves(term)]
    if (plain := _without(gone, with_leaves(expr, change), laws, context)) is not None:
        yield Rewriting(plain, (step,), requires=context.tidy_condition(And(*law.constraints)))


def _beta_product(expr: Basic, laws: Laws, context: Context) -> Iterator[Rewriting]:
    betas = {leaf: law for leaf, law in laws.items() if isinstance(law, f.Beta)}
    for (first, inner), (second, outer) in permutations(betas.items(), 2):
        if context.tidy(inner.a + inner.b - outer.a) == 0:
            law = f.Beta(inner.a, context.tidy(inner.b + outer.b))
            reason = say(
                "The shapes of one beta variable add up to the first shape of the other, so their product is beta:"
            )
            share, step = auxiliary("W B", first * second, law, reason, expr, context)
            if (plain := _without([second], with_leaves(expr, {first: share / second}), laws, context)) is not None:
                yield Rewriting(plain, (step,))


def _student(expr: Basic, laws: Laws, context: Context) -> Iterator[Rewriting]:
    for top, bottom in permutations(laws, 2):
        if isinstance(normal := laws[top], f.Normal) and (parameters := gamma_parameters(laws[bottom])):
            shape, scale = parameters
            unit = normal.sd * sqrt(bottom) / sqrt(shape * scale)
            reason = say("A standard normal variable over the root of an independent mean square is Student's $t$:")
            definition = Ratio((top - normal.mu) / normal.sd, sqrt(bottom / (shape * scale), evaluate=False))
            t, step = auxiliary("W", definition, f.StudentT(context.tidy(2 * shape)), reason, expr, context)
            if (plain := _without([bottom], with_leaves(expr, {top: normal.mu + t * unit}), laws, context)) is not None:
                yield Rewriting(plain, (step,))


def _gamma_ratios(expr: Basic, laws: Laws, context: Context) -> Iterator[Rewriting]:
    gammas = {leaf: parameters for leaf, law in laws.items() if (parameters := gamma_parameters(law))}
    for first, second in combinations(gammas, 2):
        if any(part.is_Pow and part.base == first and part.exp.is_negative for part in preorder_traversal(expr)) or (
            expr.count(second) > expr.count(first) and _adds(expr, first, second)
        ):
            first, second = second, first
        (a, left), (b, right) = gammas[first], gammas[second]
        whole = first + second * context.tidy(left / right)
        reason = say(
            "The share of one gamma variable in its sum with another of the same scale is independent of the sum, and"
        )
        share, of_share = auxiliary("B U", first / whole, f.Beta(a, b), reason, expr, context)
        law = gamma_law(context.tidy(a + b), left)
        total, of_total = auxiliary("W Y V", whole, law, say("The sum itself is"), Tuple(expr, share), context)
        split = with_leaves(expr, {first: share * total, second: (1 - share) * total * context.tidy(right / left)})
        if (by_share := _without([total], split, laws, context)) is None:
            if _adds(expr, first, second) and not _adds(apart := factored(split, laws, context), share, total):
                yield Rewriting(apart, (of_share, of_total))
            continue
        reason = say("A ratio of independent mean squares has Fisher's law:")
        law, units = (
            f.FisherF(context.tidy(2 * a), context.tidy(2 * b)),
            (context.tidy(a * left), context.tidy(b * right)),
        )
        ratio, of_ratio = auxiliary("F W", Ratio(first / units[0], second / units[1]), law, reason, expr, context)
        by_ratio = _without([second], with_leaves(expr, {first: ratio * second * units[0] / units[1]}), laws, context)
        prefers_ratio = by_ratio is not None and not _adds(expr, first, second)
        yield Rewriting(by_ratio, (of_ratio,)) if prefers_ratio else Rewriting(by_share, (of_share,))


def _adds(expr: Basic, first: Expr, second: Expr) -> bool:
    """Whether the two variables meet in a sum that is inside a quotient, a root or a function."""
    inner = (arg for part in preorder_traversal(expr) if part.is_Pow or part.is_Function for arg in part.args)
    return any(arg.is_Add and arg.has(first) and arg.has(second) for arg in inner)


def _normal_ratio(expr: Basic, laws: Laws, context: Context) -> Iterator[Rewriting]:
    normals = [leaf for leaf, law in laws.items() if isinstance(law, f.Normal)]
    for top, bottom in permutations(normals, 2):
        if not any(part.is_Pow and part.exp.is_negative and part.has(bottom) for part in preorder_traversal(expr)):
            continue
        upper, lower = ((leaf - laws[leaf].mu) / laws[leaf].sd for leaf in (top, bottom))
        reason = say("As a ratio of independent standard normal variables,")
        if any(part.has(bottom) and not part.has(top) for part in expr.atoms(Abs)):
            lower = Abs(lower)
            reason = say("A standard normal variable over the size of an independent one is Student's $t_1$, so")
        ratio, step = auxiliary("C W", upper / lower, f.Cauchy(0, 1), reason, expr, context)
        changed = with_leaves(expr, {top: laws[top].mu + laws[top].sd * ratio * lower})
        if (plain := _without([bottom], changed, laws, context)) is not None:
            yield Rewriting(plain, (step,))
