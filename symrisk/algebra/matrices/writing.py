"""From the normal form back to sympy: in letters for the page, or worked out for the answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain, count, groupby

from sympy import (
    Add,
    Basic,
    Expr,
    Identity,
    ImmutableMatrix,
    Inverse,
    MatAdd,
    MatMul,
    MatPow,
    MatrixBase,
    MatrixExpr,
    Mul,
    S,
    Trace,
    Transpose,
    ZeroMatrix,
)
from sympy.matrices.expressions.matexpr import MatrixElement

from symrisk.algebra.factoring import factors_of
from symrisk.algebra.lengths import length
from symrisk.algebra.matrices import entries
from symrisk.algebra.matrices.nodes import Diagonal, Named, Scalar, SquaredNorm, Unit, explicit, is_explicit
from symrisk.algebra.matrices.words import Alphabet, Form, Letter, Word


class Writer:
    """``tidy`` shortens a scalar. With ``in_entries``, an answer is given entry by entry, but for its data."""

    def __init__(
        self,
        alphabet: Alphabet,
        tidy: Callable[[Expr], Expr],
        is_variable: Callable[[Basic], bool],
        names: dict[Basic, str],
        taken: Iterable[str],
        in_entries: bool,
    ) -> None:
        self._alphabet, self._tidy, self._is_variable, self.in_entries = alphabet, tidy, is_variable, in_entries
        self._names, self._taken = dict(names), {*taken, *names.values()}
        self._given = set(names)
        self._entries: dict[int, tuple[Expr, ImmutableMatrix]] = {}
        self._closed_values: dict[Word, Expr] = {}

    def shown(self, form: Form) -> Expr:
        """In matrix notation, with a letter for each explicit matrix."""
        return self.shown_scalar(form.scalar) if form.is_scalar else self._sum(form, self._named, self.shown_scalar)

    def shown_scalar(self, expr: Expr) -> Expr:
        return self._opened(self._tidy(expr), lambda word: self._closed(word, self._named))

    def is_given(self, matrix: Basic) -> bool:
        """Whether the statement of the model gives the matrix a letter."""
        return matrix in self._given

    def name_of(self, matrix: Basic, *wanted: str) -> str:
        """The letter of an explicit matrix: if it has none yet, the first of ``wanted`` that is free."""
        if matrix not in self._names:
            numbered = (f"{wanted[0]}_{number}" for number in count(1))
            self._names[matrix] = next(name for name in chain(wanted, numbered) if name not in self._taken)
            self._taken.add(self._names[matrix])
        return self._names[matrix]

    def factored(self, form: Form) -> tuple[Expr, Form]:
        """A scale, and the form less what its coefficients share."""
        return _common_factor(form) if form.terms else (S.One, form)

    def shown_norm(self, form: Form) -> Expr:
        """‖form‖², not multiplied out."""
        if form.is_scalar or not form.terms:
            return self.shown(form) ** 2 if form.is_scalar else S.Zero
        scale, rest = _common_factor(form)
        return self.shown_scalar(scale**2) * SquaredNorm(self.shown(rest))

    def value(self, form: Form) -> Expr:
        if form.is_scalar:
            return self.scalar_value(form.scalar)
        if not self.in_entries:
            return self.unworked(form)
        if len(self._by_data(form)) > 1 and (common := _common_factor(form))[0].free_symbols:
            return _product(self.scalar_value(common[0]), [self.value(common[1])])
        parts = []
        for tail, head in self._by_data(form).items():
            data = [self._plain(letter) for letter in tail]
            if data and head.is_spherical:
                parts.append(_product(self.scalar_value(head.scalar), data))
            else:
                matrix = self.matrix(head).applyfunc(self._tidy)
                parts += [_product(S.One, [matrix, *data])] if matrix.values() else []
        return _total(parts) if parts else ImmutableMatrix.zeros(form.rows, form.cols)

    def unworked(self, form: Form) -> MatrixExpr:
        """As a matrix expression, with no product multiplied out."""
        return self._sum(form, self._plain, self.scalar_value)

    def scalar_value(self, expr: Expr) -> Expr:
        if self.in_entries:
            written = self.untidy_value(self._tidy(expr))
            return min(self._tidy(written), written, key=length)
        return self.untidy_value(self._tidy(expr))

    def untidy_value(self, expr: Expr) -> Expr:
        return self._opened(expr, self._closed_value)

    def norm_value(self, form: Form) -> Expr:
        """‖form‖², not multiplied out."""
        if form.is_scalar or not form.terms:
            return self.value(form) ** 2 if form.is_scalar else S.Zero
        if not self.in_entries:
            scale, rest = _common_factor(form)
            return self.scalar_value(scale**2) * SquaredNorm(self.value(rest))
        column = [factors_of(entry) for entry in self.matrix(form)]
        scale = _shared([one for one in column if one[0] != 0])
        return self._tidy(scale**2) * Add(*(self._tidy(_expanded(*one) / scale) ** 2 for one in column))

    def is_zero(self, form: Form) -> bool:
        form = form.reduced()
        if self.in_entries and not form.is_spherical:
            return all(factors_of(entry)[0] == 0 for entry in self.matrix(form))
        return all(factors_of(self.untidy_value(coefficient))[0] == 0 for coefficient in form.terms.values())

    def matrix(self, form: Form) -> ImmutableMatrix:
        """The entries, as they come."""
        total = ImmutableMatrix.zeros(form.rows, form.cols)
        for word, coefficient in form.terms.items():
            scale, matrix = self._of_word(word) if word else (S.One, ImmutableMatrix.eye(form.rows))
            total += matrix * (scale * self.untidy_value(coefficient))
        return total

    def inverse_scale(self, letter: Letter) -> Expr:
        """One over the determinant of what the letter inverts."""
        return self._of_letter(letter)[0]

    def _by_data(self, form: Form) -> dict[Word, Form]:
        """What multiplies each variable that ends a word, and under the empty word the rest."""
        heads: dict[Word, Form] = {}
        for word, coefficient in form.terms.items():
            last = self._alphabet.meanings[word[-1].number] if word else None
            cut = len(word) - (isinstance(last, Basic) and form.cols == 1 and self._is_variable(last))
            head = self._alphabet.of_word(word[:cut], form.rows) * coefficient
            heads[word[cut:]] = heads[word[cut:]] + head if word[cut:] in heads else head
        return dict(sorted(heads.items(), key=lambda item: not item[0]))

    def _opened(self, expr: Expr, meaning: Callable[[Word], Expr]) -> Expr:
        closed = self._alphabet.closed
        return expr.xreplace({symbol: meaning(word) for symbol, word in list(closed.items()) if expr.has(symbol)})

    def _closed_value(self, word: Word) -> Expr:
        if word not in self._closed_values:
            if (
                self.in_entries
                and len(word) == 2
                and word == self._alphabet.flip(word)
                and self._alphabet.shape(word[0])[0] == 1
            ):
                self._closed_values[word] = SquaredNorm(self._of_letter(word[1])[1])
            elif self.in_entries:
                turn = min(range(len(word)), key=lambda at: self._alphabet.shape(word[at])[0])
                scale, matrix = self._of_word(word[turn:] + word[:turn])
                self._closed_values[word] = scale * matrix.trace()
            else:
                self._closed_values[word] = self._closed(word, self._plain)
        return self._closed_values[word]

    def _closed(self, word: Word, letter: Callable[[Letter], MatrixExpr]) -> Expr:
        if self._alphabet.shape(word[0])[0] != 1:
            trace = Trace(_product(S.One, _powers(map(letter, word))))
            return explicit(trace.arg).trace() if is_explicit(trace.arg) and not trace.has(Named) else trace
        if len(word) % 2 == 0 and word == self._alphabet.flip(word):
            return SquaredNorm(_product(S.One, _powers(map(letter, word[len(word) // 2 :]))))
        # aᵀX and not Xᵀa: the letters of the model have the lower numbers.
        word = min(word, self._alphabet.flip(word), key=lambda one: (sum(turned for _, turned in one), one[-1]))
        first, last = (self._alphabet.meanings[end.number] for end in (word[0], word[-1]))
        if isinstance(last, Unit) and not isinstance(first, Unit):
            word, first, last = self._alphabet.flip(word), last, first
        if isinstance(first, Unit) and len(word) > 1:
            inner, column = (word[1:-1], last.args[1]) if isinstance(last, Unit) else (word[1:], 0)
            return MatrixElement(_product(S.One, _powers(map(letter, inner))), first.args[1], column)
        return Scalar(_product(S.One, _powers(map(letter, word))))

    def _sum(self, form: Form, letter: Callable[[Letter], MatrixExpr], scalar: Callable[[Expr], Expr]) -> MatrixExpr:
        if len(form.terms) > 1 and (common := _common_factor(form))[0].free_symbols:
            return _product(scalar(common[0]), [self._sum(common[1], letter, scalar)])
        if len(form.terms) > 1 and min(map(len, form.terms)) > 1 and len({word[0] for word in form.terms}) == 1:
            first = next(iter(form.terms))[0]
            rest = Form(
                form.alphabet,
                self._alphabet.shape(first)[1],
                form.cols,
                {word[1:]: scale for word, scale in form.terms.items()},
            )
            return MatMul(letter(first), self._sum(rest, letter, scalar))
        terms = [
            (scalar(scale), _powers(map(letter, word)) or [Identity(form.rows)]) for word, scale in form.terms.items()
        ]
        written = [_product(scale, matrices) for scale, matrices in terms if scale != 0]
        return _total(written) if written else ZeroMatrix(form.rows, form.cols)

    def _plain(self, letter: Letter) -> MatrixExpr:
        meaning = self._alphabet.meanings[letter.number]
        matrix = Inverse(self.value(meaning)) if isinstance(meaning, Form) else meaning
        return Transpose(matrix) if letter.transposed else matrix

    def _named(self, letter: Letter) -> MatrixExpr:
        meaning = self._alphabet.meanings[letter.number]
        matrix = Inverse(self.shown(meaning)) if isinstance(meaning, Form) else self._by_name(meaning)
        return Transpose(matrix) if letter.transposed else matrix

    def _by_name(self, matrix: MatrixExpr) -> MatrixExpr:
        if isinstance(matrix, Diagonal):
            return Diagonal(self._by_name(matrix.args[0]))
        if not isinstance(matrix, MatrixBase):
            return matrix
        return Named(self.name_of(matrix, *("abuvw" if matrix.cols == 1 else "ABCFM")), matrix)

    def _of_word(self, word: Word) -> tuple[Expr, ImmutableMatrix]:
        scales, matrices = zip(*map(self._of_letter, word), strict=True)
        return Mul(*scales), entries.product(matrices)

    def _of_letter(self, letter: Letter) -> tuple[Expr, ImmutableMatrix]:
        if letter.number not in self._entries:
            meaning = self._alphabet.meanings[letter.number]
            is_inverse = isinstance(meaning, Form)
            found = entries.inverse(self.matrix(meaning)) if is_inverse else (S.One, explicit(meaning))
            self._entries[letter.number] = found
        scale, matrix = self._entries[letter.number]
        return scale, matrix.T if letter.transposed else matrix


def _product(scale: Expr, matrices: list[MatrixExpr]) -> MatrixExpr:
    factors = matrices if scale == 1 else [scale, *matrices]
    return factors[0] if len(factors) == 1 else MatMul(*factors)


def _total(terms: list[MatrixExpr]) -> MatrixExpr:
    return terms[0] if len(terms) == 1 else MatAdd(*terms)


def _powers(matrices: Iterable[MatrixExpr]) -> list[MatrixExpr]:
    """A² for AA, and A⁻² for A⁻¹A⁻¹."""
    runs = [(matrix, len(list(run))) for matrix, run in groupby(matrices)]
    return [
        matrix if times == 1 else MatPow(matrix.arg, -times) if isinstance(matrix, Inverse) else MatPow(matrix, times)
        for matrix, times in runs
    ]


def _common_factor(form: Form) -> tuple[Expr, Form]:
    factored = {word: factors_of(form.terms[word]) for word in sorted(form.terms, key=len)}
    scale = _shared(list(factored.values()))
    terms = {word: _expanded(*one) / scale for word, one in factored.items()}
    return scale, Form(form.alphabet, form.rows, form.cols, terms)


def _shared(factored: list[tuple[Expr, dict[Expr, int]]]) -> Expr:
    """The factors that all have, with all their denominators, and their number if it is the same up to sign."""
    lowest = {factor: min(one.get(factor, 0) for _, one in factored) for _, factors in factored for factor in factors}
    same = len({abs(constant) for constant, _ in factored}) == 1
    return _expanded(factored[0][0] if same else S.One, lowest)


def _expanded(constant: Expr, factors: dict[Expr, int]) -> Expr:
    return Mul(constant, *(factor**power for factor, power in factors.items()))
