"""The means in a Bayes rule's formula may be finite while every posterior risk is not. Then the page says so."""

from __future__ import annotations

import sympy as sp
from sympy import Abs, Add, And, Dummy, Expr, Function, Max, Min, Piecewise, Pow, S, Symbol, exp, expand_mul, log

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.outcome import diverges
from symrisk.algebra.powers import split_logs
from symrisk.errors import NoClosedForm, OutOfTime, UndefinedError
from symrisk.inference.bayes.losses import LossShape
from symrisk.inference.bayes.moments import mean_or_infinite_size
from symrisk.inference.bayes.separable import in_means
from symrisk.inference.bayes.updating import Posterior
from symrisk.model import families as f
from symrisk.model.losses import SquaredLoss
from symrisk.steps import Label, Step, Text, say

_LIGHT_TAILED = (f.Normal, f.Gamma, f.Exponential, f.Laplace, f.Logistic, f.Poisson, f.NegativeBinomial, f.Geometric)
_BOUNDED = (sp.erf, sp.erfc, sp.sin, sp.cos, sp.atan, sp.tanh, sp.sign)


def with_word_on_infinite_risk(rule: Step, shape: LossShape, posterior: Posterior) -> Step:
    """For a rule that was found without the part of the loss that is the same for all actions."""
    if posterior.context.problem.question != "bayes_estimator":  # the others need a finite risk, and test it
        return rule
    if isinstance(posterior.context.problem.loss, SquaredLoss):
        left_out, used = posterior.target**2, []
    elif shape.separated is not None:
        left_out, used = shape.separated.get(S.One, S.Zero), list(in_means(shape, posterior)[1].values())
    elif shape.slopes is not None:
        left_out, used = shape.slopes[0] * posterior.target, []
    else:
        assert shape.scale is not None
        left_out, used = shape.scale.xreplace({shape.action: posterior.target}), []
    parts = Add.make_args(expand_mul(split_logs(left_out, shape.domain)) if left_out.has(log) else left_out)
    terms = (term.as_independent(*posterior.variables, as_Add=False)[1] for term in parts)
    doubtful = [term for term in dict.fromkeys(terms) if not _has_a_mean_at_sight(term, posterior)]
    if not doubtful or any(diverges(step.value) for step in used):  # the rule is then at a pole, with a finite risk
        return rule
    word = _word([_cheap_mean(term, posterior) for term in doubtful], [rule, *used], shape, posterior)
    return rule.but(remark=rule.remark + say(" ") + word if rule.remark and word else rule.remark or word)


def _word(means: list[Step | None], known: list[Step], shape: LossShape, posterior: Posterior) -> Text:
    fixed = Label("#1_0", shape.action)
    data = Label(", ".join(f"#{place + 1}" for place in range(len(posterior.data))), *posterior.data)
    difference = Label(r"E[L(#1, #2) - L(#1, #3) \mid #4]", posterior.target, shape.action, fixed, data)
    still = say("this rule still minimises {} for any fixed action {}.", difference, fixed)
    found = [mean for mean in means if mean is not None]
    infinite = [mean for mean in found if diverges(mean.value)]
    if len(found) == len(means) and len(infinite) == 1:  # two infinite terms may cancel
        return say("As {} is infinite, so is the posterior risk of every action. But ", infinite[0].subject) + still
    context = posterior.context.given(*(step.conditions for step in known))
    is_settled = len(found) == len(means) and not infinite
    finite = context.tidy_condition(And(*(mean.conditions for mean in found))) if is_settled else S.false
    if finite is S.true:
        return Text()
    if finite is S.false:
        return say("Should every action have an infinite posterior risk, ") + still
    return say("Its posterior risk is finite if {}. Where that of every action is infinite, ", finite) + still


def _has_a_mean_at_sight(g: Expr, posterior: Posterior) -> bool:
    if not (used := posterior.variables_in(g)):
        return True
    # A bounded function may vanish, so it must not divide or have its logarithm taken.
    is_tame = not g.has(log) and not any(
        posterior.variables_in(part.base) and not part.exp.is_positive for part in g.atoms(Pow)
    )
    like = _of_like_growth(g) if is_tame else g
    if like.is_polynomial(*used) and all(_has_all_moments(one, posterior) for one in posterior.variables_in(like)):
        return True
    if len(posterior.variables) > 1:
        return False
    # No named density has a pole or a tail that a power of a logarithm can tip over.
    logs = {part: Dummy() for part in g.atoms(log) if part.args[0].is_rational_function(*used)}
    is_slow = not (rest := g.xreplace(logs)).has(*used) and rest.is_polynomial(*logs.values())
    law = posterior.law(used[0])
    return law.table is not None or (is_slow and law.placed is not None and law.placed.family.is_continuous)


def _of_like_growth(g: Expr) -> Expr:
    """``g`` with a constant for each bounded function, and with the branches of each kink or jump added up."""

    def branches(part: Expr) -> Expr:
        return Add(*(Dummy() * (arg.expr if part.is_Piecewise else arg) for arg in part.args))

    g = g.replace(lambda part: isinstance(part, _BOUNDED), lambda part: Dummy())
    return g.replace(lambda part: isinstance(part, Abs | Max | Min | Piecewise), branches)


def _has_all_moments(variable: Symbol, posterior: Posterior) -> bool:
    """A moment that the prior has, the posterior has too, for almost all data."""
    law = posterior.prior[variable]
    if posterior.variables_in(law) or law.has(f.Improper):
        try:
            placed = posterior.law(variable).placed
        except OutOfTime:
            raise
        except NoClosedForm:
            return False
        return placed is not None and isinstance(placed.family, (f.Beta, *_LIGHT_TAILED))
    parts = [part for part in law.atoms(f.Family) if not isinstance(part, f.Mixture | f.Truncated)]
    return not any(end.is_infinite for end in law.ends) or all(isinstance(part, _LIGHT_TAILED) for part in parts)


def _cheap_mean(g: Expr, posterior: Posterior) -> Step | None:
    """The posterior mean of ``g``, if it is one of the master integrals. A remark is worth no longer search."""
    used = posterior.variables_in(g)
    inner = [part.args[0] for part in g.atoms(Pow, log) if posterior.variables_in(part.args[0])]
    is_plain = all(isinstance(part, exp | log) for part in g.atoms(Function) if posterior.variables_in(part))
    if len(used) > 1 or not is_plain or not all(linear_parts(part, used[0]) for part in inner):
        return None
    try:
        is_known = posterior.law(used[0]).placed is not None or g.is_polynomial(*used)
        return mean_or_infinite_size(posterior, g) if is_known else None
    except OutOfTime:
        raise
    except (NoClosedForm, UndefinedError):
        return None
