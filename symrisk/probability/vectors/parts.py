"""Takes a polynomial in random vectors apart: as an affine map, as a quadratic form, or term by term."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from sympy import Expr, S

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.matrices.monomials import monomials
from symrisk.algebra.matrices.words import Factor, Form, Word, contract
from symrisk.probability.vectors.families import covariance_of, is_normal, mean_of
from symrisk.probability.vectors.workspace import Workspace

#: Isserlis' theorem has 764 terms at this degree.
HIGHEST_DEGREE = 8


class Term(NamedTuple):
    """``scale`` times the ``word`` times the closed words ``numbers``, which are random."""

    scale: Expr
    word: Word
    numbers: tuple[Word, ...]


class Affine(NamedTuple):
    """The sum of ``slopes[Z]`` times Z, and ``offset``."""

    slopes: dict[Any, Form]
    offset: Form


class Quadratic(NamedTuple):
    """ZᵀAZ + bᵀZ + c for the ``vector`` Z, with A symmetric."""

    vector: Any
    matrix: Form
    column: Form
    constant: Expr


def terms_of(form: Form, space: Workspace, degree: int) -> list[Term] | None:
    """``None`` if the form is no polynomial of at most this degree in the random vectors."""
    terms = []
    for word, coefficient in form.terms.items():
        if (polynomial := monomials(coefficient, space.is_random_number, degree)) is None:
            return None
        terms += [
            Term(scale, word, tuple(space.alphabet.closed[symbol] for symbol in symbols))
            for symbols, scale in polynomial.items()
        ]
    return terms if all(len(_vectors(term, space)) <= degree for term in terms) else None


def as_affine(form: Form, space: Workspace) -> Affine | None:
    if form.cols != 1 or (terms := terms_of(form, space, 1)) is None:
        return None
    slopes: dict[Any, Form] = {}
    offset = space.alphabet.zero(form.rows, S.One)
    for term in terms:
        if not (vectors := _vectors(term, space)):
            offset += space.alphabet.of_word(term.word) * term.scale
            continue
        if term.numbers:
            slope = space.alphabet.of_word(term.word) @ _row_before_vector(term.numbers[0], space)
        else:
            slope = space.alphabet.of_word(term.word[:-1], form.rows)
        slopes[vectors[0]] = slopes.get(vectors[0], slope * S.Zero) + slope * term.scale
    return Affine(dict(sorted(slopes.items(), key=lambda item: str(item[0]))), offset)


def as_quadratic(number: Expr, space: Workspace) -> Quadratic | None:
    """``None`` unless the number is of degree two, in one vector."""
    terms = terms_of(space.alphabet.number(number), space, 2) or []
    vectors = {vector for term in terms for vector in _vectors(term, space)}
    if len(vectors) != 1 or all(len(_vectors(term, space)) < 2 for term in terms):
        return None
    (vector,), alphabet = vectors, space.alphabet
    matrix, column, constant = alphabet.zero(vector.rows, vector.rows), alphabet.zero(vector.rows, S.One), S.Zero
    for scale, _, numbers in terms:
        if not numbers:
            constant += scale
        elif len(numbers) == 2:
            matrix += _row_before_vector(numbers[0], space).T @ _row_before_vector(numbers[1], space) * scale
        elif space.degree(numbers[0]) == 2:
            matrix += alphabet.of_word(numbers[0][1:-1], vector.rows) * scale
        else:
            column += _row_before_vector(numbers[0], space).T * scale
    return Quadratic(vector, (matrix + matrix.T) * S.Half, column, constant)


def polynomial_mean(form: Form, space: Workspace) -> Form | None:
    """E[form] by Isserlis' theorem: each vector is replaced by its mean or paired with another.

    Up to degree two in each source this holds for any law; beyond it, for normal vectors.
    """
    if (terms := terms_of(form, space, HIGHEST_DEGREE)) is None:
        return None
    total = space.alphabet.zero(form.rows, form.cols)
    for term in terms:
        sources = [vector.source for vector in _vectors(term, space) if not is_normal(vector)]
        if any(sources.count(source) > 2 for source in sources):
            return None
        row, column = _label(form.rows), _label(form.cols)
        factors = _in_indices(term.word, row, column, space) or [(space.alphabet.identity(form.rows), row, column)]
        for number in term.numbers:
            factors += _in_indices(number, None, None, space)
        fixed = [factor for factor in factors if isinstance(factor[0], Form)]
        random = [(vector, first or last) for vector, first, last in factors if not isinstance(vector, Form)]
        for moments in _pairings(random, space):
            check_deadline()
            total += contract(fixed + moments, space.alphabet, row) * term.scale
    return total


def _vectors(term: Term, space: Workspace) -> list[Any]:
    letters = (letter for word in (term.word, *term.numbers) for letter in word)
    return [vector for letter in letters if (vector := space.random_letter(letter)) is not None]


def _row_before_vector(number: Word, space: Workspace) -> Form:
    """aᵀ, of the closed word aᵀZ or Zᵀa."""
    word = number if space.degree(number[-1:]) else space.alphabet.flip(number)
    return space.alphabet.of_word(word[:-1])


def _label(size: Expr) -> object:
    return None if size == 1 else object()


def _in_indices(word: Word, row: object, column: object, space: Workspace) -> list[tuple[Any, object, object]]:
    labels = [row, *(_label(space.alphabet.shape(letter)[1]) for letter in word[:-1]), column]
    vectors = [space.random_letter(letter) for letter in word]
    return [
        (
            space.alphabet.of_word((letter,)) if vectors[place] is None else vectors[place],
            labels[place],
            labels[place + 1],
        )
        for place, letter in enumerate(word)
    ]


def _pairings(vectors: list[tuple[Any, object]], space: Workspace) -> Iterator[list[Factor]]:
    if not vectors:
        yield []
        return
    (vector, label), *others = vectors
    choices: list[tuple[Factor, list[tuple[Any, object]]]] = [((mean_of(vector, space), label, None), others)]
    for place, (other, other_label) in enumerate(others):
        choices.append(
            ((covariance_of(vector, other, space), label, other_label), others[:place] + others[place + 1 :])
        )
    for factor, rest in choices:
        if factor[0].terms:
            yield from ([factor, *factors] for factors in _pairings(rest, space))
