"""Matrix expressions in a normal form: sums of words in non-commuting letters, with scalar coefficients.

A part of a word that is a number, such as μᵀAμ or a trace, is *closed*: it moves into the coefficient as a symbol.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from sympy import Add, Dummy, Expr, Inverse, KroneckerDelta, MatrixExpr, OneMatrix, S

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.matrices.nodes import Diagonal, Unit
from symrisk.errors import ModelError


class Letter(NamedTuple):
    number: int
    transposed: bool = False


Word = tuple[Letter, ...]


@dataclass(frozen=True, eq=False)
class Form:
    """A matrix as the sum of its ``terms``. The empty word is the identity, so a 1 × 1 form has no other."""

    alphabet: Alphabet
    rows: Expr
    cols: Expr
    terms: dict[Word, Expr]

    def __add__(self, other: Form) -> Form:
        if (self.rows, self.cols) != (other.rows, other.cols):
            raise ModelError(
                f"A {self.rows} × {self.cols} matrix and a {other.rows} × {other.cols} matrix cannot be added or "
                "compared. Give the estimator and its target the same shape."
            )
        return self.alphabet.sum([*self.terms.items(), *other.terms.items()], self.rows, self.cols)

    def __sub__(self, other: Form) -> Form:
        return self + other * S.NegativeOne

    def __mul__(self, scale: Expr) -> Form:
        terms = {word: coefficient * scale for word, coefficient in self.terms.items()} if scale != 0 else {}
        return Form(self.alphabet, self.rows, self.cols, terms)

    def __matmul__(self, other: Form) -> Form:
        if self.cols != other.rows:
            raise ModelError(
                f"A {self.rows} × {self.cols} matrix cannot multiply a {other.rows} × {other.cols} matrix. "
                "Look for a missing transpose."
            )
        products = [(u + v, a * b) for u, a in self.terms.items() for v, b in other.terms.items()]
        return self.alphabet.normal(products, self.rows, other.cols)

    @property
    def T(self) -> Form:
        terms = {self.alphabet.flip(word): coefficient for word, coefficient in self.terms.items()}
        return Form(self.alphabet, self.cols, self.rows, terms)

    @property
    def is_scalar(self) -> bool:
        return bool(self.rows == 1 and self.cols == 1)

    @property
    def scalar(self) -> Expr:
        """The coefficient of the identity."""
        return self.terms.get((), S.Zero)

    @property
    def is_spherical(self) -> bool:
        return self.terms.keys() <= {()}

    def trace(self) -> Expr:
        return Add(*(coefficient * self.alphabet.trace(word, self.rows) for word, coefficient in self.terms.items()))

    def squared_norm(self) -> Expr:
        return (self.T @ self).trace()

    def reduced(self) -> Form:
        """With (A + B)⁻¹A written as I − (A + B)⁻¹B, which lets such terms cancel."""
        return self.alphabet.normal(self.terms.items(), self.rows, self.cols, thoroughly=True)

    def shortest(self) -> Form:
        return min(self, self.reduced(), key=lambda form: (len(form.terms), sum(map(len, form.terms))))

    def inverse(self) -> Form:
        return self.alphabet.inverse(self)


class Alphabet:
    """The letters of one problem, and the identities between them."""

    def __init__(self) -> None:
        #: What each letter stands for. The letter of an inverse stands for the form that it inverts.
        self.meanings: list[MatrixExpr | Form] = []
        self.closed: dict[Dummy, Word] = {}
        self._numbers: dict[object, int] = {}
        self._symmetric: set[int] = set()
        self._symbols: dict[Word, Expr] = {}
        self._rules: dict[Word, Form] = {}
        self._reductions: dict[Word, Form] = {}

    def identity(self, size: Expr) -> Form:
        return Form(self, size, size, {(): S.One})

    def zero(self, rows: Expr, cols: Expr) -> Form:
        return Form(self, rows, cols, {})

    def number(self, value: Expr) -> Form:
        return self.identity(S.One) * value

    def ones(self, length: Expr) -> Form:
        return self.number(S.One) if length == 1 else self.form(OneMatrix(length, 1))

    def unit(self, length: Expr, place: Expr) -> Form:
        return self.number(S.One) if length == 1 else self.form(Unit(length, place))

    def form(self, matrix: MatrixExpr, *, symmetric: bool = False) -> Form:
        """The matrix as one letter. It counts as ``symmetric`` if it did when it was first seen."""
        return self.of_word((self._letter(matrix, matrix, symmetric or matrix.shape == (1, 1)),))

    def of_word(self, word: Word, size: Expr = S.One) -> Form:
        """``size`` is that of the identity, for the empty word."""
        rows, cols = (self.shape(word[0])[0], self.shape(word[-1])[1]) if word else (size, size)
        return self.normal([(word, S.One)], rows, cols)

    def declare_total(self, column: Form, total: Expr) -> None:
        """The entries of ``column`` add up to ``total``. Declare it before anything is multiplied."""
        if len(column.terms) == 1 and not column.is_scalar:
            ((word, scale),), (ones,) = column.terms.items(), self.ones(column.rows).terms
            if word != ones:
                self._symbols[min(self.flip(ones) + word, self.flip(word) + ones)] = total / scale

    def diagonal(self, column: Form, write: Callable[[Form], MatrixExpr]) -> Form:
        """The diagonal matrix with these entries. ``write`` turns a form into a matrix expression."""
        total, ones = self.zero(column.rows, column.rows), self.ones(column.rows)
        for word, scale in column.terms.items():
            part = self.of_word(word)
            if word in ones.terms:
                total += self.identity(column.rows) * scale
                continue
            matrix = self.form(Diagonal(write(part)), symmetric=True)
            (diagonal,), (row,) = matrix.terms, ones.T.terms
            self._symbols[diagonal] = (ones.T @ part).scalar
            self._rules[diagonal + self.flip(row)], self._rules[row + diagonal] = part, part.T
            total += matrix * scale
        return total

    def shape(self, letter: Letter) -> tuple[Expr, Expr]:
        meaning = self.meanings[letter.number]
        rows, cols = (meaning.rows, meaning.cols) if isinstance(meaning, Form) else map(S, meaning.shape)
        return (cols, rows) if letter.transposed else (rows, cols)

    def flip(self, word: Word) -> Word:
        """The transpose."""
        return tuple(Letter(number, not turned and number not in self._symmetric) for number, turned in reversed(word))

    def sum(self, terms: Iterable[tuple[Word, Expr]], rows: Expr, cols: Expr) -> Form:
        """Collects terms whose words are in normal form already."""
        groups: dict[Word, list[Expr]] = {}
        for word, coefficient in terms:
            groups.setdefault(word, []).append(coefficient)
        totals = {word: Add(*parts) for word, parts in groups.items()}
        kept = {word: total for word, total in totals.items() if total != 0 and not (word and _cancels(total))}
        return Form(self, rows, cols, kept)

    def normal(self, terms: Iterable[tuple[Word, Expr]], rows: Expr, cols: Expr, thoroughly: bool = False) -> Form:
        rules = self._rules | self._reductions if thoroughly else self._rules
        pending, done = list(terms)[::-1], []
        while pending:
            check_deadline()
            word, coefficient = pending.pop()
            if rewritten := _rewritten(word, rules):
                pending += [(new, coefficient * scale) for new, scale in rewritten]
            else:
                rest, numbers = self._split(word)
                done.append((rest, coefficient * numbers))
        return self.sum(done, rows, cols)

    def trace(self, word: Word, size: Expr) -> Expr:
        if not word:
            return size
        turns = [word[place:] + word[:place] for place in range(len(word))]
        for turn in turns:
            if self.shape(turn[0])[0] == 1 or _rewritten(turn, self._rules):
                return self.of_word(turn).trace()
        both = [*turns, *map(self.flip, turns)]
        inverses = {Letter(number) for number, meaning in enumerate(self.meanings) if isinstance(meaning, Form)}
        return self._symbol(min(both, key=lambda turn: (turn[0] not in inverses, turn[-1] in inverses, turn)))

    def inverse(self, form: Form) -> Form:
        if form.rows != form.cols or not form.terms or _is_complement_of_projection(form):
            raise ModelError(f"A {form.rows} × {form.cols} matrix here has no inverse. Look at its shape and rank.")
        if form.is_spherical:
            return self.identity(form.rows) * (1 / form.scalar)
        lead = max(form.terms, key=lambda word: (len(word), word))
        scale = form.terms[lead]
        if len(form.terms) == 1 and len(lead) == 1 and isinstance(inner := self.meanings[lead[0].number], Form):
            return (inner.T if lead[0].transposed else inner) * (1 / scale)
        if () in form.terms and scale.is_positive:  # as textbooks write (XᵀX + λI)⁻¹
            return self.of_word((self._inverse_letter(form * (1 / scale), lead),)) * (1 / scale)
        if len(form.terms) > 1:
            return self.of_word((self._inverse_letter(form, lead),))
        return self.of_word((self._inverse_letter(self.of_word(lead), lead),)) * (1 / scale)

    def is_semidefinite(self, word: Word) -> bool:
        """Whether it is wᵀw, or wᵀAw for a covariance matrix A or an inverse that is semidefinite itself."""
        if word != self.flip(word):
            return False
        middle = self.meanings[word[len(word) // 2].number] if len(word) % 2 else None
        if isinstance(middle, Form):
            return all(self.is_semidefinite(part) and scale.is_nonnegative for part, scale in middle.terms.items())
        return middle is None or (middle.is_symbol and middle.shape != (1, 1))

    def _letter(self, key: object, meaning: MatrixExpr | Form, symmetric: bool) -> Letter:
        if key not in self._numbers:
            self._numbers[key] = len(self.meanings)
            self._symmetric |= {len(self.meanings)} if symmetric else set()
            self.meanings.append(meaning)
        return Letter(self._numbers[key])

    def _inverse_letter(self, form: Form, lead: Word) -> Letter:
        letter = self._letter((Inverse, frozenset(form.terms.items())), form, form.T.terms == form.terms)
        rest = Form(self, form.rows, form.cols, {word: scale for word, scale in form.terms.items() if word != lead})
        inverse, whole = Form(self, form.rows, form.cols, {(letter,): S.One}), self.identity(form.rows)
        rules = self._reductions if rest.terms else self._rules
        for word, product in (((letter, *lead), inverse @ rest), ((*lead, letter), rest @ inverse)):
            rules[word] = (whole - product) * (1 / form.terms[lead])
            rules[self.flip(word)] = rules[word].T
        return letter

    def _split(self, word: Word) -> tuple[Word, Expr]:
        """The word less its closed parts, and their product."""
        sizes = [self.shape(word[0])[0], *(self.shape(letter)[1] for letter in word)] if word else []
        joints = [place for place, size in enumerate(sizes) if size == 1]
        numbers = S.One
        for start, stop in pairwise(joints):
            numbers *= self._symbol(min(word[start:stop], self.flip(word[start:stop])))
        return (word[: joints[0]] + word[joints[-1] :] if joints else word), numbers

    def _symbol(self, word: Word) -> Expr:
        if word not in self._symbols:
            self._symbols[word] = known = self._known_product(word)
            if known is None:
                turns = [word[at:] + word[:at] for at in range(len(word) if self.shape(word[0])[0] != 1 else 1)]
                signed = any(self.is_semidefinite(turn) for turn in turns) or self._is_product_of_two_squares(turns)
                symbol = Dummy(f"w{len(self.closed)}", **{"nonnegative" if signed else "real": True})
                self._symbols[word], self.closed[symbol] = symbol, word
        return self._symbols[word]

    def _is_product_of_two_squares(self, turns: list[Word]) -> bool:
        """tr(AB) ≥ 0 for semidefinite A and B."""
        halves = ((turn[:at], turn[at:]) for turn in turns for at in range(1, len(turn)))
        return len(turns) > 1 and any(self.is_semidefinite(a) and self.is_semidefinite(b) for a, b in halves)

    def _known_product(self, word: Word) -> Expr | None:
        ends = [self.meanings[letter.number] for letter in word]
        if len(ends) != 2 or not all(isinstance(end, Unit | OneMatrix) for end in ends):
            return None
        places = [end.args[1] for end in ends if isinstance(end, Unit)]
        return KroneckerDelta(*places) if len(places) == 2 else S.One if places else self.shape(word[0])[1]


#: A matrix with the labels of its row and column indices. A side of length 1 has no label.
Factor = tuple[Form, object, object]


def contract(factors: list[Factor], alphabet: Alphabet, row: object = None) -> Form:
    """Index notation back to matrices: sums over each label that occurs twice. ``row`` labels the result's rows."""
    pending, scale = list(factors), S.One
    left, right = alphabet.number(S.One), alphabet.number(S.One)
    while pending:
        form, first, last = pending.pop()
        if first is last:
            scale *= form.trace()
            continue
        for _ in range(2):
            while partner := next((one for one in pending if last is not None and last in one[1:]), None):
                pending.remove(partner)
                other, start, stop = partner
                form, last = (form @ other, stop) if start is last else (form @ other.T, start)
            form, first, last = form.T, last, first
        if first is last:
            scale *= form.trace()
        elif row is not None and row in (first, last):
            left = form if first is row else form.T
        else:
            right = form if first is None else form.T
    return (left @ right if left.cols == 1 else left) * scale


def _is_complement_of_projection(form: Form) -> bool:
    """Whether it is a multiple of I − P, as a centring matrix is, which sends the range of P to zero."""
    if () not in form.terms or not any(
        (scale / form.scalar).could_extract_minus_sign() for scale in form.terms.values()
    ):
        return False
    return not (form @ form - form * form.scalar).terms


def _cancels(total: Expr) -> bool:
    return bool(total.is_Add and factors_of(total)[0] == 0)


def _rewritten(word: Word, rules: dict[Word, Form]) -> list[tuple[Word, Expr]] | None:
    for pattern, result in rules.items():
        for place in range(len(word) - len(pattern) + 1):
            if word[place : place + len(pattern)] == pattern:
                before, after = word[:place], word[place + len(pattern) :]
                return [(before + middle + after, scale) for middle, scale in result.terms.items()]
    return None
