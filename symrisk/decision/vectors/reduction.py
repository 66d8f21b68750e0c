"""Writes vector risks as functions of scalars, which the rules for scalar parameters can compare and optimise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sympy import (
    And,
    Basic,
    Expr,
    ImmutableMatrix,
    MatrixExpr,
    MatrixSymbol,
    S,
    Symbol,
    Trace,
    default_sort_key,
    expand,
    hyper,
    preorder_traversal,
    sqrt,
)
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from symrisk.algebra.domain import Domain
from symrisk.algebra.matrices.nodes import Scalar, SquaredNorm
from symrisk.decision.vectors.risk import risk_in_closed_words
from symrisk.model.atoms import substitute
from symrisk.model.problem import map_leaves
from symrisk.model.vectors.families import Multinomial, Regression
from symrisk.probability.context import Context
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Label, Step, Text, say

Criterion = Callable[[Expr, Workspace], Step]


@dataclass(frozen=True)
class Reduction:
    """``context`` poses the problem in the symbols of ``meanings``."""

    context: Context
    meanings: dict[Symbol, Expr]
    #: Whether the unknowns of ``context`` take exactly the values that its facts allow, as "for all" needs.
    is_exact: bool
    explanation: Text
    rewrite: Callable[[Expr, Step], Expr]
    criterion: Criterion
    space: Workspace

    def risk_of(self, estimator: Expr, context: Context) -> Step:
        step = self.criterion(estimator, self.space)
        value = self.rewrite(estimator, step)
        if value == step.value:
            return step
        return Step(step.subject, context.tidy(value), self.explanation, uses=(step,), otherwise=step.otherwise)

    def restored(self, answer: Step) -> Step:
        """The answer in the user's parameters."""

        def back(value: Any) -> Any:
            return map_leaves(value, lambda part: substitute(part, self.meanings))

        value = back(answer.value)
        is_chain = value != answer.value and answer.subject is not None and isinstance(answer.relation, str)
        return answer.without_conditions().but(
            value=value,
            through=(*answer.through, answer.value) if is_chain else answer.through,
            requires=back(answer.all_requires),
            finite_if=back(answer.all_finite_if),
            extras=back(dict(answer.extras)),
        )


def reduced(estimators: Sequence[Expr], criterion: Criterion, space: Workspace) -> Reduction:
    steps = [criterion(estimator, space) for estimator in estimators]
    unknown = set().union(*(one.free_symbols for one in space.context.problem.unknown))
    return _by_norm(estimators, steps, criterion, unknown, space) or _by_masks(steps, criterion, unknown, space)


def free_parameter(space: Workspace, *, unrestricted: bool = True) -> MatrixExpr | None:
    """The model's vector parameter, if it is the unknown and, where ``unrestricted``, no assumption binds it."""
    problem, domain = space.context.problem, space.context.domain
    vectors = {_vector_parameter(source.family) for source in problem.sources if source.family.is_vector}
    unknown = set().union(*(one.free_symbols for one in problem.unknown))
    if len(vectors) != 1 or (vector := vectors.pop()) is None or vector.free_symbols != unknown:
        return None
    if unrestricted and any(fact.free_symbols & unknown for fact in problem.assumed):
        return None
    if isinstance(vector, MatrixSymbol):
        return vector
    symbols = {entry for entry in vector if entry.is_Symbol and not entry.is_integer}
    if _on_simplex(space):
        is_distinct = len(set(vector)) == len(vector) and not any(entry.is_number for entry in vector)
        has_rest = expand(sum(vector)) == 1
        return vector if is_distinct and symbols == unknown and len(symbols) == len(vector) - has_rest else None
    is_signed = any(symbol.is_nonnegative or symbol.is_nonpositive or symbol.is_zero is False for symbol in symbols)
    is_bound = any(fact.has(*symbols) for fact in domain.facts if fact not in problem.assumed)
    return vector if len(symbols) == len(vector) and not is_signed and not is_bound else None


def _vector_parameter(family: Any) -> MatrixExpr | None:
    if isinstance(family, Regression):
        return family.coefficients
    vector = family.probs if isinstance(family, Multinomial) else getattr(family, "mean", None)
    return vector if isinstance(vector, MatrixSymbol | ImmutableMatrix) else None


def _in_length(fact: Boolean, vector: MatrixExpr, t: Symbol, space: Workspace) -> Boolean | None:
    """An assumption as one about t = ‖vector‖², if it is one."""
    if not fact.is_Relational or _on_simplex(space):
        return None
    gap, norm = fact.lhs - fact.rhs, space.form(vector).squared_norm()
    if isinstance(vector, MatrixSymbol):
        found = (space.read_scalar(gap) or gap).xreplace({norm: t})
        return None if found.has(vector, *space.alphabet.closed) else fact.func(found, 0)
    found = gap.xreplace(dict.fromkeys(vector, S.Zero) | {vector[0]: sqrt(t)})
    return fact.func(found, 0) if (found.xreplace({t: SquaredNorm(vector)}) - gap).expand() == 0 else None


def _on_simplex(space: Workspace) -> bool:
    return any(isinstance(source.family, Multinomial) for source in space.context.problem.sources)


def _by_norm(
    estimators: Sequence[Expr], steps: Sequence[Step], criterion: Criterion, unknown: set[Basic], space: Workspace
) -> Reduction | None:
    """Mean squared errors that depend on the parameter only through its length."""
    if (vector := free_parameter(space, unrestricted=False)) is None or not any(
        step.value.free_symbols & unknown for step in steps
    ):
        return None
    norm, t = space.form(vector).squared_norm(), space.context.fresh("t u v", nonnegative=True)

    def in_norm(estimator: Expr) -> Expr | None:
        closed = risk_in_closed_words(estimator, space)
        value = None if closed is None else space.writer.untidy_value(closed.xreplace({norm: t}))
        return None if value is None or value.free_symbols & unknown or _matrix_parts(value) else value

    if space.context.problem.prior or any(in_norm(estimator) is None for estimator in estimators):
        return None
    bounds = [
        _in_length(fact, vector, t, space) for fact in space.context.problem.assumed if fact.free_symbols & unknown
    ]
    if None in bounds:
        return None
    shown = Label("#1 = #2", t, space.writer.shown_scalar(norm))
    if _on_simplex(space):
        facts = [t >= 1 / S(vector.shape[0]), t <= 1]
        words = say("Write {}, which runs from {} at equal probabilities to $1$ at a vertex. Then", shown, facts[0].rhs)
    else:
        facts = bounds
        words = say("Write {}. Then" if bounds else "Write {}, which takes every value from $0$ upward. Then", shown)
    meanings = {t: space.writer.scalar_value(norm)}
    context = _posed_in([t], facts, unknown, space.context)
    return Reduction(context, meanings, True, words, lambda estimator, step: in_norm(estimator), criterion, space)


def _by_masks(steps: Sequence[Step], criterion: Criterion, unknown: set[Basic], space: Workspace) -> Reduction:
    """A letter for each norm, trace and hypergeometric function."""
    context, meanings, facts = space.context, dict[Symbol, Expr](), list[Boolean]()
    for part in sorted({part for step in steps for part in _matrix_parts(step.value)}, key=default_sort_key):
        is_falling = _falls_to_zero(part, context.domain)
        signs = (
            {"positive": True} if is_falling else {"nonnegative": True} if _is_square(part, space) else {"real": True}
        )
        mask = context.fresh("F G H" if isinstance(part, hyper) else "t u v w", *meanings, **signs)
        meanings[mask] = part
        facts += [mask <= 1] if is_falling else []
    masks = {part: mask for mask, part in meanings.items()}
    moving = [mask for mask, part in meanings.items() if part.free_symbols & unknown]
    left = set().union(*(substitute(step.value, masks).free_symbols & unknown for step in steps))
    words = say(
        "Write " + " and ".join(["{}"] * len(masks)), *(Label("#1 = #2", mask, part) for mask, part in meanings.items())
    )
    is_exact = not moving and not any(one.is_Matrix for one in left)
    # A regression's mean is confined to a subspace, so its noncentrality may not reach 0.
    is_regression = any(isinstance(source.family, Regression) for source in context.problem.sources)
    if (
        len(moving) == 1
        and not left
        and moving[0].is_positive
        and not is_regression
        and free_parameter(space) is not None
    ):
        is_exact, words = True, words + say(", which falls from $1$ toward $0$ as the noncentrality grows")
    variables = [*moving, *sorted((one for one in left if not one.is_Matrix), key=str)]
    if variables and not moving:
        posed = context.given(*facts).but(unknown=tuple(one for one in context.problem.unknown if not one.is_Matrix))
    else:
        posed = _posed_in(variables, facts, unknown - left, context)
    return Reduction(
        posed,
        meanings,
        is_exact,
        words + say(". Then"),
        lambda _, step: substitute(step.value, masks),
        criterion,
        space,
    )


def _posed_in(variables: Sequence[Symbol], facts: Sequence[Boolean], gone: set[Basic], context: Context) -> Context:
    kept = [fact for fact in context.domain.facts if not fact.free_symbols & gone]
    # A risk that depends on no unknown is still a function of the parameter, which the page names.
    target = context.problem.target
    idle = context.fresh(f"{target.name} theta" if isinstance(target, MatrixSymbol) else "theta")
    return Context(context.problem.but(unknown=tuple(variables or [idle])), Domain([*kept, *facts]))


def _matrix_parts(value: Basic) -> list[Expr]:
    found, walk = [], preorder_traversal(value)
    for part in walk:
        if isinstance(part, SquaredNorm | Scalar | Trace | MatrixElement | hyper):
            found.append(part)
            walk.skip()
    return found


def _falls_to_zero(part: Expr, domain: Domain) -> bool:
    """₁F₁(a; b; −z) is the Laplace transform of a beta law if 0 < a < b."""
    if not isinstance(part, hyper) or len(part.ap) != 1 or len(part.bq) != 1:
        return False
    return domain.proves(And(part.ap[0] > 0, part.bq[0] > part.ap[0])) and part.argument.could_extract_minus_sign()


def _is_square(part: Expr, space: Workspace) -> bool:
    return isinstance(part, SquaredNorm) or (
        not isinstance(part, hyper) and bool(space.reader.scalar(part).is_nonnegative)
    )
