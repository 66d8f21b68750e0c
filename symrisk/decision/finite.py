"""Risk vectors, and the admissible, Bayes and minimax rules, of a finite decision problem."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from sympy import Basic, Rational, Symbol, Tuple, sympify

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.games import improve_on, solve_game
from symrisk.decision.curves import listed
from symrisk.model.finite import DecisionRule, Rows, Tables
from symrisk.steps import Factors, Label, Notation, Step, Terms, Text, say

Risks = dict[DecisionRule, tuple[Fraction, ...]]

#: A table with more rules than this would not fit on a page.
_MOST_ROWS = 32


class Table(Notation):
    """Rows of cells, the first of them headings."""

    def _latex(self, printer: Any) -> str:
        with printer.small():
            head, *body = (" & ".join(map(printer.named, row)) for row in self.args)
        rows = r" \\ ".join(body)
        return rf"\begin{{array}}{{c|{'c' * (len(self.args[0]) - 1)}}} {head} \\ \hline {rows} \end{{array}}"


def risks_of(tables: Tables) -> Risks:
    """R(θ, δ) = Σₓ P(x | θ) L(θ, δ(x)), for each rule and state."""
    risks = {}
    for rule in tables.rules():
        check_deadline()
        risks[rule] = tuple(
            sum((chance * tables.losses[state][rule[x]] for x, chance in row.items()), Fraction(0))
            for state, row in tables.probabilities.items()
        )
    return risks


def risk_vectors(tables: Tables) -> Step:
    risks = risks_of(tables)
    answer = {rule: tuple(map(_exact, vector)) for rule, vector in risks.items()}
    shown = list(risks)[:_MOST_ROWS]
    lead = (
        " So the rules and their risks are" if len(shown) == len(risks) else f" The first of the {len(risks)} rules are"
    )
    return _answer(answer, _risk_table(tables, risks, shown), _RISK_WORDS + say(lead), _given(tables))


def admissible_rules(tables: Tables) -> Step:
    """Those that no rule dominates, randomised or not."""
    risks = risks_of(tables)
    frontier: list[DecisionRule] = []
    beaten: dict[DecisionRule, dict[DecisionRule, Fraction]] = {}
    for rule in sorted(risks, key=lambda rule: sum(risks[rule])):  # whatever dominates a rule comes before it
        check_deadline()
        if (better := next((other for other in frontier if _dominates(risks[other], risks[rule])), None)) is None:
            frontier.append(rule)
        else:
            beaten[rule] = {better: Fraction(1)}
    priors = {}
    for rule in frontier:
        others = [other for other in frontier if other != rule]
        gain, shares, weights = improve_on(risks[rule], [risks[other] for other in others])
        if gain > 0:
            beaten[rule] = {other: share / sum(shares) for other, share in zip(others, shares, strict=True) if share}
        else:
            priors[rule] = dict(zip(tables.states, map(_exact, weights), strict=True))
    kept = tuple(rule for rule in risks if rule in priors)
    defeats = [say("{} by {}", _name(rule), _mixture(beaten[rule])) for rule in risks if rule in beaten]
    reason = (
        say("These rules are dominated: ") + listed(defeats) + say(". ") if 0 < len(defeats) <= _MOST_ROWS else Text()
    )
    reason += say(
        f"Each {'of the others' if defeats else 'rule'} is Bayes for a prior that gives every state some weight, "
        "so no rule dominates it, randomised or not. The admissible rules are"
    )
    extras = {"priors": priors, "dominated_by": {rule: _exact_values(by) for rule, by in beaten.items()}}
    return _answer(kept, _names(kept), reason, _listing(tables, risks, kept), extras)


def bayes_rules(tables: Tables, prior: Mapping[Hashable, Fraction]) -> Step:
    risks = risks_of(tables)
    averages = {rule: _average(prior.values(), vector) for rule, vector in risks.items()}
    least = min(averages.values())
    best = tuple(rule for rule, average in averages.items() if average == least)
    shown = list(risks) if len(risks) <= _MOST_ROWS else best[:_MOST_ROWS]
    table = _table([[Label(r"\delta"), Label(r"r(\pi, \delta)")], *([_name(rule), averages[rule]] for rule in shown)])
    step = Step(
        None, None, say("Averaging with the prior weights {} gives the Bayes risks {}.", _vector(prior.values()), table)
    )
    reason = say(
        "The least is {}, so the Bayes " + ("rule is" if len(best) == 1 else "rules are the mixtures of"), _exact(least)
    )
    return _answer(best, _names(best), reason, (*_listing(tables, risks, best), step), {"risk": _exact(least)})


def minimax_rule(tables: Tables) -> Step:
    """The best mixture of rules, and the least favourable prior, which is the solution of the dual programme."""
    risks = risks_of(tables)
    value, shares, weights = solve_game(list(risks.values()))
    mixture = {rule: share for rule, share in zip(risks, shares, strict=True) if share}
    attained = [_average(mixture.values(), [risks[rule][at] for rule in mixture]) for at in range(len(weights))]
    least_plain = min(map(max, risks.values()))
    plain = tuple(rule for rule, vector in risks.items() if max(vector) == least_plain)
    if least_plain == value:
        mixture, attained = {plain[0]: Fraction(1)}, list(risks[plain[0]])
    reason = say(
        "Among these the least maximum risk is {}, that of {}. ", _exact(least_plain), _names(plain[:_MOST_ROWS])
    )
    if len(mixture) > 1:
        reason += say(
            "Linear programming over their mixtures gives {}, with the risks {}. ", _mixture(mixture), _vector(attained)
        )
    reason += say(
        "Under the prior {} no rule has a Bayes risk below {}, so none has a smaller maximum risk, and that prior is "
        "least favourable. A minimax rule is",
        _vector(weights),
        _exact(value),
    )
    prior = dict(zip(tables.states, map(_exact, weights), strict=True))
    extras = {"prior": prior, "risk": _exact(value), "non_randomised": plain}
    return _answer(
        _exact_values(mixture), _mixture(mixture), reason, _listing(tables, risks, [*mixture, *plain]), extras
    )


_RISK_WORDS = say(
    r"A rule gives an action for each outcome, and $R(\theta, \delta) = \sum_x P(x \mid \theta) L(\theta, \delta(x))$."
)


def _answer(
    value: Any, written: Basic, reason: Text, uses: tuple[Step, ...], extras: Mapping[str, Any] | None = None
) -> Step:
    """The step shows ``written``. The answer itself, in the user's own labels, is its extra ``value``."""
    return Step(None, written, reason, uses=uses, extras={"value": value, **(extras or {})})


def _given(tables: Tables) -> tuple[Step, ...]:
    words = say("The losses are {}", _grid(Label(r"L(\theta, a)"), tables.losses))
    if len(tables.outcomes) > 1:
        words += say(" and the probabilities are {}", _grid(Label(r"P(x \mid \theta)"), tables.probabilities))
    return (Step(None, None, words + say(".")),)


def _listing(tables: Tables, risks: Risks, chosen: Sequence[DecisionRule]) -> tuple[Step, ...]:
    is_whole = len(risks) <= _MOST_ROWS
    shown = list(risks) if is_whole else list(dict.fromkeys(chosen))[:_MOST_ROWS]
    lead = (
        " The rules and their risks are {}." if is_whole else f" Of the {len(risks)} rules, those named below are {{}}."
    )
    return (*_given(tables), Step(None, None, _RISK_WORDS + say(lead, _risk_table(tables, risks, shown))))


def _risk_table(tables: Tables, risks: Risks, shown: Sequence[DecisionRule]) -> Table:
    head = [Label(r"\delta"), *(Label(r"\delta(#1)", _label(outcome)) for outcome in tables.outcomes)]
    head += [Label(r"R(#1, \delta)", _label(state)) for state in tables.states]
    return _table([head, *([_name(rule), *map(_label, rule.values()), *risks[rule]] for rule in shown)])


def _grid(corner: Basic, rows: Rows) -> Table:
    head = [corner, *map(_label, next(iter(rows.values())))]
    return _table([head, *([_label(state), *row.values()] for state, row in rows.items())])


def _table(rows: Iterable[Iterable[Any]]) -> Table:
    return Table(*(Tuple(*(_exact(cell) if isinstance(cell, Fraction) else cell for cell in row)) for row in rows))


def _label(name: Hashable) -> Basic:
    is_number = isinstance(name, int | Fraction | Basic) and not isinstance(name, bool)
    return sympify(name, strict=True) if is_number else Symbol(str(name))


def _name(rule: DecisionRule) -> Label:
    return Label(rf"\delta_{{{rule.number}}}")


def _names(rules: Sequence[DecisionRule]) -> Label:
    return Label(r",\ ".join(_name(rule).template for rule in rules))


def _mixture(shares: Mapping[DecisionRule, Fraction]) -> Basic:
    terms = [_name(rule) if share == 1 else Factors(_exact(share), _name(rule)) for rule, share in shares.items()]
    return terms[0] if len(terms) == 1 else Terms(*terms)


def _vector(entries: Iterable[Fraction]) -> Tuple:
    return Tuple(*map(_exact, entries))


def _exact(number: Fraction) -> Rational:
    return Rational(number.numerator, number.denominator)


def _exact_values(shares: Mapping[DecisionRule, Fraction]) -> dict[DecisionRule, Rational]:
    return {rule: _exact(share) for rule, share in shares.items()}


def _average(weights: Iterable[Fraction], values: Iterable[Fraction]) -> Fraction:
    return sum((weight * value for weight, value in zip(weights, values, strict=True)), Fraction(0))


def _dominates(one: Sequence[Fraction], other: Sequence[Fraction]) -> bool:
    return one != other and all(a <= b for a, b in zip(one, other, strict=True))
