"""What a solution prints beyond the formula grammar: its own letters, and laws that have no name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from sympy import Basic, Dummy, Eq, Expr, Interval, MatrixExpr, Mul, S, Set, Symbol, sqrt
from sympy.matrices.expressions.matexpr import MatrixElement

from symrisk.algebra.logic import conjuncts
from symrisk.algebra.matrices.nodes import SquaredNorm
from symrisk.errors import ModelError
from symrisk.formula.names import key_of
from symrisk.formula.reading import Formula, parse
from symrisk.formula.scanner import Lexeme, scan
from symrisk.model.atoms import has_data, sources_of
from symrisk.model.data import SampleVariance
from symrisk.model.families import Continuous, Discrete, Family, Improper, Mixture
from symrisk.model.problem import Problem, map_leaves
from symrisk.questions.grading.clauses import clauses_of, is_in_cases, last_side
from symrisk.questions.typed.data import DataScope
from symrisk.questions.typed.laws import family_named, read_family
from symrisk.render.mixtures import lettered
from symrisk.render.page import in_matrix_form
from symrisk.render.printer import Printer, is_written_out
from symrisk.steps import Step

_LEAD = re.compile(
    r"(?:\\text\{\s*)?\b(?:(?:the )?(?:(?:improper )?density|mass function)|the value|with probability)\b(?:\s*\})?"
)
_SPACING = re.compile(r"\\,|\\thinspace|[\s$]")
_FOR = re.compile(r"(?:,\s*)?(?:\\text\{\s*for\s*\}|\bfor\b)(?!.*\\end\{cases\})", re.DOTALL)


def abbreviations(answer: Step, problem: Problem) -> dict[str, Expr]:
    """The letters that the solution defines: s for ΣXᵢ, and w₁, w₂ for the weights of a mixture."""
    mixture = lettered(answer.value, {str(one) for one in (*problem.symbols, *problem.sources)})
    weights = {letter.name: weight for letter, weight in mixture.weights.items()} if mixture else {}
    definitions = (one for step in answer.walk() for one in step.reason.formulas if isinstance(one, Eq))
    return weights | {one.lhs.name: one.rhs for one in definitions if type(one.lhs) is Symbol and has_data(one.rhs)}


def with_printed_atoms(
    lexemes: list[Lexeme], expected: Any, problem: Problem, scope: DataScope
) -> tuple[list[Lexeme], DataScope]:
    """Each of the answer's sample variances, entries and norms, spelt as it was printed, as one bound name."""
    printer = Printer(symbols=(*problem.symbols, *problem.sources), samples=len(problem.sources))
    spellings = {
        tuple(one.value for one in scan(text)): atom
        for atom in _atoms(expected)
        for text in (printer.formula(atom), *([str(atom)] if isinstance(atom, MatrixElement | SquaredNorm) else ()))
    }
    lexemes, meanings = list(lexemes), {}
    for spelling in sorted(spellings, key=lambda spelling: (-len(spelling), spelling)):
        for place in reversed(range(len(lexemes))):
            run = lexemes[place : place + len(spelling)]
            if tuple(one.value for one in run) == spelling:
                name = "".join(spelling)
                lexemes[place : place + len(run)] = [replace(run[0], kind="NAME", value=name, end=run[-1].end)]
                meanings[name] = spellings[spelling]
    return lexemes, scope.binding(meanings)


def _atoms(expected: Any) -> Iterator[Expr]:
    leaves: list[Basic] = []
    map_leaves(expected, lambda leaf: leaves.append(leaf) or leaf)  # type: ignore[func-returns-value]
    for leaf in leaves:
        yield from map(sqrt, leaf.atoms(SampleVariance))
        yield from (one for one in leaf.atoms(MatrixElement) if one.parent.is_symbol and one.i.is_Integer)
        yield from (form for one in leaf.atoms(SquaredNorm) if one.args[0].is_symbol for form in (one, sqrt(one)))


def is_printed_in_matrices(text: str, answer: Step, problem: Problem) -> bool:
    """The grammar has no matrix algebra, so such an answer is known only in the very form of the page."""
    shown = in_matrix_form(answer).value
    if not isinstance(shown, Expr) or not shown.has(MatrixExpr):
        return False
    printer = Printer(symbols=(*problem.symbols, *problem.sources), samples=len(problem.sources))
    return _SPACING.sub("", text) in (_SPACING.sub("", one) for one in (printer.formula(shown), str(answer.value)))


def is_law_in_words(text: str, expected: Family) -> bool:
    if _LEAD.search(text) or _FOR.search(text) or _is_kernel(text):
        return True
    first, *others = clauses_of(scan(text))
    is_named = any(family_named(one.value) and after.value == "(" for one, after in pairwise(last_side(first.body)[:2]))
    has_range = is_in_cases([first, *others]) and others[-1].word == "," and not expected.is_discrete
    return (is_written_out(expected) or has_range) and not is_named and "~" not in text


def _is_kernel(text: str) -> bool:
    return "∝" in text or r"\propto" in text


def mixture_from(formula: Formula) -> Family:
    """``w δ₀ + (1 − w) N(0, 1)``."""
    components: dict[Basic, Expr] = {}
    for term in formula.parts:
        if term.kind != "product" or set(formula.tokens) != {"+"}:
            raise term.error("Write a mixture as weights times laws, as in w δ_0 + (1 - w) N(0, 1).")
        *factors, law = term.parts
        if law.kind == "subscripted" and law.tokens[0] == "delta":
            part = law.parts[0].number()
        elif law.name and law.name.startswith("delta_"):
            part = parse(law.name.removeprefix("delta_"), law.scope).number()
        else:
            part = read_family(law)
        components[part] = components.get(part, S.Zero) + Mul(*(factor.number() for factor in factors))
    with formula.blamed():
        return Mixture(components)


def without_words(text: str) -> str:
    """``density f for x > 0`` as ``f, x > 0``, with every character in its place."""
    text = _LEAD.sub(lambda words: " " * len(words[0]), text)
    return _FOR.sub(lambda word: ",".ljust(len(word[0])), text)


def variable_in(lexemes: list[Lexeme], scope: DataScope) -> str | None:
    """The y of ``f(y) = ...``, or the θ of ``π(θ | x) ∝ ...``."""
    kinds = [one.kind for one in lexemes[:4]]
    is_head = kinds[:3] == ["NAME", "OPEN", "NAME"] and kinds[3:] in (["CLOSE"], ["BAR"])
    has_sign = last_side(first := clauses_of(lexemes)[0].body, "=∝") != first
    return lexemes[2].value if is_head and has_sign and not scope.is_indexed(lexemes[2].value) else None


def law_in_words(text: str, lexemes: list[Lexeme], scope: DataScope, expected: Family, letter: str | None) -> Family:
    """A formula and its range, or a table of values. It is of the same kind as ``expected``, unless it is a kernel."""
    taken = {key_of(str(symbol)) for symbol in expected.free_symbols}
    known = set(scope.symbols)
    formula = parse(text, scope.binding({letter: Dummy()} if letter else {}), lexemes=lexemes)
    if (
        "with probability" in text
        and (table := formula.call())
        and all(len(row.items()) == 2 for row in table.arguments)
    ):
        return Discrete({value.number(): mass.number() for value, mass in map(Formula.items, table.arguments)})
    density, *where = formula.parts if formula.kind == "several" else [formula]
    names = {key_of(name) for part in where or [density] for name in part.names()} - {"i"}
    fresh = [name for name in sorted(names) if not scope.knows(name)]
    observed = {source.name.lower(): source for source in sources_of(expected) if not scope.knows(source.name.lower())}
    if (names & known - taken) or len(fresh) > 1:  # the variable is another letter, so x is the observed X
        scope.data |= observed
        fresh = [name for name in fresh if not scope.knows(name)]
    candidates = [letter] if letter else fresh or sorted(names & known - taken)
    if len(candidates) != 1:
        raise formula.error("Write a law as a formula in one variable with its range, as in 2x for 0 < x < 1.")
    variable = Dummy(candidates[0], real=True)  # not the parameter of that name, which the data's model holds
    density, *where = (part.within(scope.binding({candidates[0]: variable})) for part in (density, *where))
    kind = Improper if isinstance(expected, Improper) else Discrete if expected.is_discrete else Continuous
    with formula.blamed():
        if kind is Improper or (_is_kernel(text) and kind is Continuous):
            goes_unsaid = not where and all(end.is_number for end in expected.ends)
            return Improper(density.number(), variable, expected.support if goes_unsaid else _range(where, variable))
        return kind(density.number(), variable, _range(where, variable))


def _range(where: list[Formula], variable: Symbol) -> Set:
    if len(where) == 1 and where[0].kind == "membership":
        return where[0].parts[1].set()
    lower, upper = (S.NegativeInfinity, True), (S.Infinity, True)
    for bound in (one for part in where for one in conjuncts(part.condition())):
        if variable not in (getattr(bound, "gts", None), getattr(bound, "lts", None)):
            raise ModelError(f"Give the range as in 0 < {variable} < 1, or {variable} in {{0, 1, ...}}.")
        is_open = "=" not in bound.rel_op
        lower, upper = ((bound.lts, is_open), upper) if bound.gts == variable else (lower, (bound.gts, is_open))
    return Interval(lower[0], upper[0], lower[1], upper[1])
