"""Each question in words: as the heading of its solution, and as it would be set."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sympy import Expr, Piecewise, S

from symrisk.model.losses import ACTION, FormulaLoss, KLLoss, SquaredLoss, SteinLoss, WeightedSquaredLoss
from symrisk.model.problem import Problem
from symrisk.render.normal_forms import as_decimal
from symrisk.render.printer import Printer

#: T and U are the subjects, and g is the target.
_QUANTITIES = {
    "expectation": "the expectation of {T}",
    "variance": "the variance of {T}",
    "covariance": "the covariance of {T} and {U}",
    "probability": "the probability that {T}",
    "distribution": "the distribution of {T}",
    "bias": "the bias of {T}",
    "mse": "the mean squared error of {T}",
    "risk": "the risk of {T}",
    "max_risk": "the maximum risk of {T}",
    "bayes_risk": "the Bayes risk of {T}",
    "minimize_risk": "the choice of {constants} that gives {T} the least {by}{unbiased}",
    "posterior": "the posterior distribution of {g}",
    "predictive": "the predictive distribution of a new draw",
    "marginal": "the marginal density of the data",
    "posterior_mean": "the posterior mean of {g}",
    "posterior_variance": "the posterior variance of {g}",
    "posterior_probability": "the posterior probability that {T}",
    "credible_interval": "the equal-tailed credible interval of level {level} for {g}",
    "posterior_risk": "the posterior risk of the action {T}",
    "bayes_estimator": "the Bayes estimator of {g}",
    "map_estimator": "the maximum a posteriori estimator of {g}",
    "minimax_estimator": "a minimax estimator of {g}",
    "minimax_risk": "the minimax risk for estimating {g}",
    "mle": "the maximum likelihood estimator of {g}",
    "method_of_moments": "the method-of-moments estimator of {g}",
    "umvue": "the UMVUE of {g}",
    "likelihood": "the likelihood",
    "score": "the score",
    "jeffreys_prior": "Jeffreys' prior",
    "sufficient_statistic": "a minimal sufficient statistic",
    "rao_blackwell": "the Rao–Blackwell improvement of {T}",
    "fisher_information": "the Fisher information",
    "cramer_rao": "the Cramér–Rao bound for {g}",
    "unbiased_risk_estimate": "Stein's unbiased estimate of the risk of {T}",
    "power_function": "the power function of the test {T}",
    "size_of_test": "the size of the test {T}",
    "zero_one_risk": "the probability that the test {T} of {null} errs",
    "neyman_pearson": "the most powerful test of size {alpha} of {null} against {alternative}",
    "coverage": "the probability that the interval from {T} to {U}{ends} covers {g}",
    "expected_length": "the expected length of the interval from {T} to {U}",
    "loss_bound": "a bound $B$ that the loss of {T} reaches with probability at most {epsilon}",
    "sample_size": "the sample size at which the loss of {T} reaches {bound} with probability at most {epsilon}",
    "log_likelihood": "the log-likelihood",
    "profile_likelihood": "the profile log-likelihood of {g}",
    "efficiency": "the {asymptotic}efficiency of {T}",
    "mle_asymptotic_variance": "the asymptotic variance of the maximum likelihood estimator of {g}",
    "limit_distribution": "the limiting distribution of {T}",
    "leading_term": "the leading term of {T}",
    "risk_vectors": "every non-randomised rule with its risks",
    "minimax_rule": "a minimax rule and a least favourable prior",
    "blue": "the best linear unbiased estimator of {g}",
    "generalization_error": "the generalisation error of the predictor {T} of {g}",
    "optimal_predictor": "the optimal predictor of {g}{form}",
    "empirical_risk_minimizer": "the predictor of {g} of the form {T} that minimises the empirical risk",
    "learning_error": "the expected error of the predictor of {g} that least squares learns, of the form {T}",
    "prediction_error": "the expected prediction error of {T}",
    "asymptotic_variance": "the asymptotic variance of {T}",
}
_YES_OR_NO = {
    "compare": "When does {T} have smaller {by} than {U}",
    "dominates": "Does {T} dominate {U}",
    "is_minimax": "Is {T} minimax",
    "is_admissible": "Is {T} admissible",
    "is_consistent": "Is {T} consistent for {g}{order}",
}
_SHOWN = ("null", "alternative", "alpha", "epsilon", "bound", "level")
#: The questions whose loss is part of their name.
_OWN_LOSS = ("size_of_test", "zero_one_risk")
_OPEN_ENDS: dict[object, str] = {
    (True, True): ", without its ends,",
    (True, False): ", without its lower end,",
    (False, True): ", without its upper end,",
}
_CRITERIA = {"risk": "risk", "max_risk": "maximum risk", "bayes_risk": "Bayes risk"}


def heading(problem: Problem, printer: Printer) -> str:
    words = _in_words(problem, printer)
    return f"{words}?" if problem.question in _YES_OR_NO else f"{words[0].upper()}{words[1:]}."


def task(problem: Problem, printer: Printer) -> str:
    words = _in_words(problem, printer)
    return f"{words}?" if problem.question in _YES_OR_NO else f"Find {words}."


def verdict(problem: Problem, holds: bool) -> str:
    yes, no = ("always", "never") if problem.question == "compare" else ("yes", "no")
    return yes if holds else no


def loss_in_words(problem: Problem, printer: Printer) -> str:
    """Empty for squared error, which goes without saying."""
    loss = problem.loss
    if loss is None or isinstance(loss, SquaredLoss) or problem.question in _OWN_LOSS:
        return ""
    if isinstance(loss, KLLoss) or not (loss.args or isinstance(loss, SteinLoss)) or problem.target is None:
        return loss.words
    taken = {str(symbol) for symbol in problem.symbols}
    action = type(ACTION)(next(name for name in ("a", "d", "u", "a_0") if name not in taken), real=True)
    state, write = problem.target, partial(printer.formula, inline=True)
    written = f"$L({write(state)}, {write(action)}) = {_case_by_case(loss(state, action), write).removeprefix('$')}"
    return f"the loss {written}" if isinstance(loss, FormulaLoss | WeightedSquaredLoss) else f"{loss.words} {written}"


def _case_by_case(value: Expr, write: Callable[[Expr], str]) -> str:
    """A sentence has no room for a brace."""
    if not isinstance(value, Piecewise) or r"\begin" not in write(value):
        return f"${write(value)}$"
    *cases, last = (
        f"${write(part)}$ " + ("otherwise" if holds is S.true else f"if ${write(holds)}$") for part, holds in value.args
    )
    return f"{', '.join(cases)}, and {last}"


def _in_words(problem: Problem, printer: Printer) -> str:
    subjects = [f"${printer.formula(subject, inline=True, named=True)}$" for subject in problem.subjects]
    estimated = problem.unknown if problem.target is None else [problem.target]
    plain = f"the {problem.question.replace('_', ' ')}" + (" of {T}" if subjects else "")
    words = (
        (_QUANTITIES | _YES_OR_NO)
        .get(problem.question, plain)
        .format(
            T=subjects[0] if subjects else "",
            U=subjects[-1] if subjects else "",
            g=" and ".join(f"${printer.formula(part, inline=True)}$" for part in estimated),
            asymptotic="asymptotic " * bool(problem.options.get("asymptotic")),
            order=f" in $L_{{{printer.formula(order)}}}$" if (order := problem.options.get("order")) else "",
            constants=" and ".join(f"${printer.formula(one)}$" for one in problem.options.get("constants", ())),
            unbiased=" among unbiased estimators" * bool(problem.options.get("unbiased")),
            form=f" of the form ${printer.formula(form, inline=True)}$"
            if (form := problem.options.get("form"))
            else "",
            ends=_OPEN_ENDS.get(problem.options.get("open_ends"), ""),
            by=_CRITERIA.get(str(problem.options.get("by")), "risk"),
            **{
                name: f"${printer.formula(as_decimal(value), inline=True)}$"
                for name, value in problem.options.items()
                if name in _SHOWN
            },
        )
    )
    loss = loss_in_words(problem, printer)
    return f"{words} under {loss}" if loss else words
