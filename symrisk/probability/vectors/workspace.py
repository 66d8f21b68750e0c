"""What the rules for vectors share within one problem: its letters, and which of them are random."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sympy import And, Basic, Expr, ImmutableMatrix, MatrixSymbol, Ne, S, Symbol
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from symrisk.algebra.factoring import factors_of
from symrisk.algebra.lengths import length
from symrisk.algebra.matrices import entries
from symrisk.algebra.matrices.nodes import Named
from symrisk.algebra.matrices.reading import Reader, Unreadable
from symrisk.algebra.matrices.words import Alphabet, Form, Letter, Word
from symrisk.algebra.matrices.writing import Writer
from symrisk.errors import ModelError
from symrisk.model.atoms import data_in
from symrisk.model.vectors.data import Total, VectorDatum, VectorDraw, summary_of
from symrisk.model.vectors.families import Dirichlet, Multinomial
from symrisk.model.vectors.notation import matrix_names
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, say

#: An explicit answer longer than this is not searched for a shorter form.
LONGEST_TO_TIDY = 400


class Worked(NamedTuple):
    """A step whose value is written in letters, and that value for further work."""

    step: Step
    form: Form


@dataclass(frozen=True, eq=False)
class Workspace:
    context: Context
    alphabet: Alphabet
    reader: Reader
    writer: Writer
    #: The vectors that expectations are taken over: the data, unless they are conditioned on.
    is_random: Callable[[Basic], bool]
    #: What the page writes after the bar in E[· | ·].
    given: tuple[Basic, ...] = ()

    @classmethod
    def of(cls, context: Context) -> Workspace:
        problem, alphabet = context.problem, Alphabet()
        parts = list(problem.parts())
        symbols = {one for part in parts for one in part.atoms(MatrixSymbol) if not isinstance(one, VectorDatum)}
        spelled_out = {entry.parent for part in problem.subjects for entry in part.atoms(MatrixElement)}
        laws = [law for law in (*(one.family for one in problem.sources), *problem.prior.values()) if law.is_vector]
        has_numbers = any(part.has(ImmutableMatrix) for part in parts) or bool(spelled_out & symbols)
        in_entries = (
            has_numbers and all(_is_small(one) for one in symbols) and all(law.dimension.is_Integer for law in laws)
        )
        names = matrix_names((*problem.symbols, *problem.sources))
        taken = {str(one) for one in (*problem.symbols, *problem.sources, *symbols)}

        def tidy(expr: Expr) -> Expr:
            return context.tidy(expr) if length(expr) < LONGEST_TO_TIDY else expr

        reader = Reader(alphabet, _is_vector_datum)
        space = cls(
            context,
            alphabet,
            reader,
            Writer(alphabet, tidy, _is_vector_datum, names, taken, in_entries),
            _is_vector_datum,
        )
        for law in laws:
            for matrix in sorted(getattr(law, "cov", S.One).atoms(MatrixSymbol), key=str):
                alphabet.form(matrix, symmetric=_is_covariance(matrix, law.cov))
        for matrix in names:
            reader.name(matrix)
        for source in problem.sources:
            space._declare_totals(source)
        return space

    def within(self, context: Context) -> Workspace:
        return replace(self, context=context)

    def over(self, variable: Basic, *given: Basic) -> Workspace:
        """Only ``variable`` is random."""
        return replace(self, is_random=lambda part: part == variable, given=given)

    def read(self, expr: Basic) -> Form | None:
        """``expr`` in matrix notation, if it has such a form."""
        if expr.atoms(Total):
            return None
        try:
            return self.reader.form(expr)
        except Unreadable:
            return None

    def read_scalar(self, expr: Basic) -> Basic | None:
        """A number or an event, with a symbol for each closed word."""
        try:
            return None if expr.atoms(Total) else self.reader.scalar(expr)
        except Unreadable:
            return None

    def form(self, expr: Basic) -> Form:
        """The same, for a part of the model."""
        if (form := self.read(expr)) is None:
            raise ModelError(f"Write {expr} with sums, products, transposes and inverses of matrices.")
        return form

    def random_letter(self, letter: Letter) -> Any:
        """The random vector that the letter stands for, or ``None``."""
        meaning = self.alphabet.meanings[letter.number]
        return meaning if isinstance(meaning, Basic) and self.is_random(meaning) else None

    def degree(self, word: Word) -> int:
        return sum(self.random_letter(letter) is not None for letter in word)

    def is_random_number(self, expr: Basic) -> bool:
        """Whether it is the symbol of a closed word with a random letter."""
        return expr in self.alphabet.closed and self.degree(self.alphabet.closed[expr]) > 0

    def worked(self, subject: Basic, form: Form, *how: Any, **more: Any) -> Worked:
        """``how`` and ``more`` are the other arguments of the step."""
        return Worked(Step(subject, self.writer.shown(form), *how, **more), form)

    def concluded(self, worked: Worked) -> Step:
        """The step with its value worked out, as the user gets it."""
        step, value = worked.step, self.writer.value(worked.form)
        return step.but(value=value, through=(*step.through, step.value) if value != step.value else step.through)

    def requirements(self) -> Boolean:
        """What the problem's statistics need: draws that exist, and matrices that have inverses."""
        subjects = self.context.problem.subjects
        for subject in subjects:
            (self.read if isinstance(subject, Expr) else self.read_scalar)(subject)
        draws = [one for subject in subjects for one in data_in(subject) if isinstance(one, VectorDraw)]
        return And(*(draw.position <= draw.source.size for draw in draws), *map(self.invertible, self.inverses()))

    def inverses(self, since: int = 0) -> list[int]:
        """The numbers of the letters that stand for inverses."""
        return [at for at, meaning in enumerate(self.alphabet.meanings) if at >= since and isinstance(meaning, Form)]

    def invertible(self, number: int) -> Boolean:
        form = self.alphabet.meanings[number]
        assert isinstance(form, Form)
        squares = {word: scale for word, scale in form.terms.items() if word}
        is_gram = all(self.alphabet.is_semidefinite(word) and scale.is_positive for word, scale in squares.items())
        if is_gram and () in form.terms:
            ridge = self.writer.scalar_value(form.scalar)
            return ridge > 0 if self._is_singular(replace(form, terms=squares)) else ridge >= 0
        if self.writer.in_entries:
            return nonzero(1 / self.writer.inverse_scale(Letter(number)))
        if len(squares) > 1 or () in form.terms:
            return S.true
        inner = {self.alphabet.shape(letter)[1] for word in squares for letter in word[:-1]}
        return And(
            *(
                size > form.rows if self.context.domain.is_nonzero(size - form.rows) else size >= form.rows
                for size in inner
            )
        )

    def _is_singular(self, gram: Form) -> bool:
        """Whether XᵀX is known to have no inverse."""
        if self.writer.in_entries:
            return entries.is_singular(self.writer.matrix(gram))
        sizes = (self.alphabet.shape(letter)[1] for word in gram.terms for letter in word[:-1])
        return len(gram.terms) == 1 and any(self.context.domain.is_negative(size - gram.rows) for size in sizes)

    def with_letters_defined(self, answer: Step) -> Step:
        """Each letter that the model does not introduce is defined where it first appears."""
        known = set(matrix_names((*self.context.problem.symbols, *self.context.problem.sources)))
        copies: dict[Step, Step] = {}
        for step in answer.walk():
            new = sorted({one for one in _letters(step) if one.args[1] not in known}, key=str)
            known |= {one.args[1] for one in new}
            copy = step.but(uses=tuple(copies[used] for used in step.uses))
            if new:
                definitions = [Label("#1 = #2", Symbol(str(one)), one.args[1]) for one in new]
                lead = "where " if step.subject is not None and not step.remark else " Here "
                copy = copy.but(remark=step.remark + say(lead + " and ".join(["{}"] * len(new)) + ".", *definitions))
            copies[step] = copy
        return copies[answer]

    def _declare_totals(self, source: Any) -> None:
        if isinstance(source.family, Multinomial):
            self.alphabet.declare_total(self.form(source.family.probs), S.One)
            self.alphabet.declare_total(self.form(summary_of(source)), source.family.m)
        elif isinstance(source.family, Dirichlet):
            self.alphabet.declare_total(self.form(summary_of(source)), S.One)


def nonzero(expr: Expr) -> Boolean:
    """That no factor of its numerator vanishes."""
    return And(*(Ne(factor, 0) for factor, power in factors_of(expr)[1].items() if power > 0))


def _is_vector_datum(expr: Basic) -> bool:
    return isinstance(expr, VectorDatum) and not isinstance(expr, Total)


def _is_small(matrix: MatrixSymbol) -> bool:
    return all(size.is_Integer and size <= 30 for size in matrix.shape)


def _is_covariance(matrix: MatrixSymbol, cov: Basic) -> bool:
    """Whether it is the covariance, its inverse or a term of it, and not a factor as in AAᵀ."""
    parts = [arg for arg in cov.args if arg.is_Matrix]
    is_alone = cov.is_MatAdd or ((cov.is_MatMul or cov.is_Inverse) and len(parts) == 1)
    return cov == matrix or (is_alone and any(_is_covariance(matrix, part) for part in parts))


def _letters(step: Step) -> Iterator[Named]:
    displayed = () if step.subject is None else (step.subject, *step.through, step.value)
    for part in (*step.reason.formulas, *displayed, *step.remark.formulas):
        yield from part.atoms(Named) if isinstance(part, Basic) else ()
