"""Every link that a solution displays is true, and the audit that says so can fail."""

import pytest
from sympy import Rational, S

from symrisk import Exponential
from symrisk.render.passage import Display
from symrisk.render.printer import Printer
from symrisk.render.solution import Writer
from symrisk.steps import Factors, Label
from tests.problems.audit import Audit, displayed
from tests.problems.cases import EXAM, each, fresh

BY_ID = {case.fields["id"]: case for case in EXAM}


@each(EXAM)
def test_every_link_of_an_exam_solution_is_tested_and_holds(case):
    audit = Audit(case.result._working())
    assert audit.failed == []
    assert audit.untested == []


@each(fresh(one_in=12))
def test_no_link_of_another_solution_fails(case):
    assert Audit(case.result._working()).failed == []


@each(EXAM[::4])
def test_the_page_displays_no_equality_but_those_of_its_steps(case, monkeypatch):
    working, written, print_formula = case.result._working(), {}, Printer.formula

    def noting(self, formula, **options):
        text = print_formula(self, formula, **options)
        written.setdefault(text, []).append(formula)
        return text

    writer = Writer()
    writer.setup([working])
    monkeypatch.setattr(Printer, "formula", noting)
    displays = [block for block in writer.solution(working).blocks if isinstance(block, Display)]
    audited = [part for step, _ in displayed(working.answer) for part in (*step.through, step.value)]
    for text in (text for display in displays for relation, text in display.links if relation in ("=", r"\propto")):
        assert any(formula in audited for formula in written[text]), text


def larger(formula):
    return Factors(Rational(11, 10), formula) if not formula.is_Matrix else Rational(11, 10) * formula


def tilted(formula):
    """A constant factor leaves a proportion true."""
    return Factors(formula, formula)


def spoiled(working, subject, place, spoil):
    """The working as far as the first step whose subject starts so, with one formula of that step's chain spoiled."""
    steps = list(working.answer.walk())
    step = next(one for one in steps if str(one.subject).startswith(subject))
    chain = [*step.through, step.value]
    chain[place] = spoil(chain[place])
    # The conditions of a step include those of all that it uses, and these are the steps before it.
    wrong = step.but(through=tuple(chain[:-1]), value=chain[-1], uses=tuple(steps[: steps.index(step)]), extras={})
    return working._replace(answer=wrong)


MUTATIONS = {
    "expectation": ("binomial-bayes-bias", "Expectation((", 0, larger),
    "variance": ("binomial-bayes-variance", "Variance((", 0, larger),
    "probability": ("power-at-most-one-success", "Probability", 1, larger),
    "integral": ("exponential-rate-mle-bias", "Expectation", 0, larger),
    "divergence": ("sympy-30219-log-logistic-third-moment", "Expectation", 0, lambda formula: S.One),
    "one case": ("max-risk-proportion-restricted", r"Label(\sup", 0, lambda cases: cases.args[0].expr),
    "auxiliary variable": ("sympy-25868-max-of-n-uniforms", "U", 0, lambda formula: formula**2),
    "law": ("exponential-mean-law", "Xbar", 0, lambda law: Exponential(1)),
    "risk": ("normal-mean-absolute-loss", "Risk", 0, larger),
    "Bayes risk": ("poisson-mean-gamma-bayes-risk", r"Label(r(", 0, larger),
    "proportion": ("bernoulli-beta-posterior", r"Label(\pi", 0, tilted),
    "posterior mean": ("exponential-kl-estimator", "Expectation", 0, larger),
    "posterior risk": ("poisson-squared-posterior-risk", r"Label(\rho", 0, larger),
    "Bayes rule": ("uniform-pareto-absolute-estimator", r"Label(\delta", 0, larger),
    "marginal": ("binomial-marginal", "Label(m(", 0, larger),
    "likelihood": ("mle-geometric", "Label(L(", 0, larger),
    "score": ("mle-geometric", r"Label(\frac", 0, larger),
    "maximum likelihood": ("mle-geometric", r"Label(\hat", 0, lambda formula: formula / 2),
    "profile": ("normal-variance-mle", r"Label(\ell_p", 0, larger),
    "moments": ("moments-symmetric-uniform", r"Label(\tilde", 0, larger),
    "unbiased": ("umvue-uniform-variance", r"Label(\delta", 0, lambda formula: 2 * formula),
    "unbiased function": ("umvue-uniform-variance", "Label(h(", 0, larger),
    "conditional mean": ("rao-blackwell-uniform-first-draw", "Expectation(2*X[1], X.max())", 0, lambda one: 2 * one),
    "information": ("cramer-rao-odds", "Label(I_1", 1, larger),
    "bound": ("cramer-rao-odds", r"Label(\mathrm{CRLB}", 0, larger),
    "asymptotic variance": ("asymptotic-variance-log-odds", "Label(v", 0, larger),
    "derivative": ("binomial-mle-max-risk", r"Label(\frac", 0, larger),
    "supremum": ("binomial-mle-max-risk", r"Label(\sup", 0, larger),
    "limit": ("minimax-exponential-scale-relative-loss", r"Label(\lim", 0, larger),
    "best constant": ("best-multiple-of-gamma-sum", "Label({#1}", 0, larger),
    "inequality": ("dominates-truncation-to-parameter-space", "Label(L(", 0, lambda formula: -S.One),
    "equivalence": ("risks-cross", "Label(#1 < #2", 0, lambda condition: ~condition),
    "matrix": ("multinomial-mle-risk", "Variance(1/m", 0, larger),
}


@pytest.mark.parametrize(
    "kind",
    [pytest.param(kind, marks=pytest.mark.xdist_group(BY_ID[name].topic)) for kind, (name, *_) in MUTATIONS.items()],
)
def test_a_spoiled_link_is_caught(kind):
    name, *mutation = MUTATIONS[kind]
    assert Audit(spoiled(BY_ID[name].result._working(), *mutation)).failed


def test_a_spoiled_name_is_caught_where_it_is_used():
    working = BY_ID["bernoulli-beta-posterior"].result._working()
    step = next(working.answer.walk())
    reason = step.reason.map(lambda one: one.func(one.lhs, one.rhs + 1) if one.is_Equality else one)
    assert reason != step.reason
    assert Audit(working._replace(answer=step.but(reason=reason))).failed


def test_a_misprint_is_caught(monkeypatch):
    working, print_formula = BY_ID["binomial-mle-risk"].result._working(), Printer.formula
    monkeypatch.setattr(Printer, "formula", lambda *args, **options: print_formula(*args, **options).replace("-", "+"))
    assert Audit(working).failed


def test_unknown_notation_is_untested_and_no_definition():
    working = BY_ID["binomial-mle-risk"].result._working()
    audit = Audit(working._replace(answer=working.answer.but(subject=Label(r"\aleph"))))
    assert len(audit.untested) == 1
    assert audit.definitions == []
