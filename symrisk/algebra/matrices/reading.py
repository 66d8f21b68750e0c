"""Brings what the user typed into matrix notation, also where sympy has spelled it out in entries and sums."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import reduce
from math import gcd, lcm
from operator import add, matmul

import sympy as sp
from sympy import Add, Basic, Expr, ImmutableMatrix, MatrixBase, MatrixSymbol, Mul, Rational, S, Sum
from sympy.matrices.expressions.matexpr import MatrixElement

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.matrices.monomials import Polynomial, mentions, monomials
from symrisk.algebra.matrices.nodes import Diagonal, Named, Scalar, SquaredNorm, Unit
from symrisk.algebra.matrices.words import Alphabet, Factor, Form, contract

#: A term in index notation: its coefficient and its matrices.
_Term = tuple[Expr, list[Factor]]
#: A common denominator above this stays within its matrix.
_LARGEST_DENOMINATOR = 100


class Unreadable(Exception):
    """The expression has no form in matrix notation."""


class Reader:
    """``is_variable`` tells the matrix symbols whose entries must be gathered into vectors again."""

    def __init__(self, alphabet: Alphabet, is_variable: Callable[[Basic], bool]) -> None:
        self.alphabet, self._is_variable = alphabet, is_variable
        self._read: dict[Basic, Form] = {}
        self._directions: dict[ImmutableMatrix, Form] = {}

    def form(self, expr: Basic) -> Form:
        """A matrix, or a number as a 1 × 1 matrix."""
        if expr not in self._read:
            check_deadline()
            self._read[expr] = self._matrix(expr) if expr.is_Matrix else self.alphabet.number(self.scalar(expr))
        return self._read[expr]

    def scalar(self, expr: Basic) -> Expr:
        """``expr`` with a symbol for each closed word."""
        if not expr.has(sp.MatrixExpr):
            return expr
        if isinstance(expr, SquaredNorm | Scalar | sp.Trace):
            inner = self.form(expr.args[0])
            return inner.squared_norm() if isinstance(expr, SquaredNorm) else inner.trace()
        if isinstance(expr, Sum):
            return Add(*(scale * contract(parts, self.alphabet).scalar for scale, parts in self._terms(expr, {})))
        if self._is_entry(expr) or (isinstance(expr, Expr) and expr.args and mentions(expr, self._is_entry)):
            polynomials = {term: self._in_entries(term, 2) for term in Add.make_args(expr)}
            if whole := [term for term, polynomial in polynomials.items() if polynomial is not None]:
                rest = (self.scalar(term) for term, polynomial in polynomials.items() if polynomial is None)
                return Add(self._quadratic(self._in_entries(Add(*whole), 2) or {}), *rest)
        if isinstance(expr, MatrixElement):
            if expr.parent.is_symbol and all(size.is_Integer for size in expr.parent.shape):
                return expr
            matrix = self.form(expr.parent)
            return (self.alphabet.unit(matrix.rows, expr.i).T @ matrix @ self.alphabet.unit(matrix.cols, expr.j)).scalar
        if any(getattr(arg, "is_Matrix", False) for arg in expr.args) or isinstance(expr, sp.Product | sp.Integral):
            if mentions(expr, self._is_variable):
                raise Unreadable
            return expr
        return expr.func(*map(self.scalar, expr.args))

    def name(self, matrix: ImmutableMatrix) -> None:
        """Keep ``matrix`` whole, as one letter."""
        self._read[matrix] = form = self.alphabet.form(matrix, symmetric=matrix == matrix.T)
        if matrix.cols == 1:
            scale, direction = _direction(matrix)
            if scale.is_number:  # a symbol may vanish
                self._directions.setdefault(direction, form * (1 / scale))
        self._read.setdefault(matrix.T, form.T)

    def _matrix(self, expr: Basic) -> Form:
        rows, cols = map(S, expr.shape)
        if isinstance(expr, MatrixBase):
            return self._explicit(ImmutableMatrix(expr))
        if isinstance(expr, Named):
            return self.form(expr.args[1])
        if isinstance(expr, MatrixSymbol | Unit):
            return self.alphabet.form(expr)
        if isinstance(expr, Diagonal) and not mentions(expr, self._is_variable):
            return self.alphabet.form(expr, symmetric=True)
        if isinstance(expr, sp.Identity | sp.ZeroMatrix):
            return self.alphabet.identity(rows) if expr.is_Identity else self.alphabet.zero(rows, cols)
        if isinstance(expr, sp.OneMatrix):
            return self.alphabet.ones(rows) @ self.alphabet.ones(cols).T
        if isinstance(expr, sp.Transpose | sp.Adjoint):
            return self.form(expr.args[0]).T
        if expr.is_MatAdd:
            return reduce(add, map(self.form, expr.args))
        if expr.is_MatMul:
            scale = Mul(*(self.scalar(arg) for arg in expr.args if not arg.is_Matrix))
            return reduce(matmul, (self.form(arg) for arg in expr.args if arg.is_Matrix)) * scale
        if isinstance(expr, sp.MatPow):
            base = self.form(expr.base)
            if base.is_scalar:
                return self.alphabet.number(base.scalar**expr.exp)
            if expr.exp.is_Integer and not (expr.exp < 0 and mentions(expr.base, self._is_variable)):
                factors = [base.inverse() if expr.exp < 0 else base] * abs(int(expr.exp))
                return reduce(matmul, factors, self.alphabet.identity(rows))
        elif rows.is_Integer and cols.is_Integer:
            return self.form(expr.as_explicit())
        raise Unreadable

    def _explicit(self, matrix: ImmutableMatrix) -> Form:
        rows, cols = map(S, matrix.shape)
        if matrix.shape == (1, 1):
            return self.form(matrix[0, 0])
        if matrix.rows == 1:
            return self.form(matrix.T).T
        if mentions(matrix, self._is_variable):
            return self._random(matrix)
        if not matrix.values():
            return self.alphabet.zero(rows, cols)
        if matrix.is_square and matrix == matrix[0, 0] * ImmutableMatrix.eye(matrix.rows):
            return self.alphabet.identity(rows) * self.scalar(matrix[0, 0])
        if len(set(matrix)) == 1:
            return self.alphabet.ones(rows) @ self.alphabet.ones(cols).T * self.scalar(matrix[0, 0])
        scale, direction = _direction(matrix)
        if direction.T in self._directions:
            return self._directions[direction.T].T * scale
        if direction not in self._directions:
            if cols == 1 and len(direction.values()) == 1:
                self._directions[direction] = self.alphabet.unit(rows, S(list(direction).index(1)))
            else:
                size = abs(scale.as_coeff_Mul()[0])
                stretch = size / _content(direction * size)
                written = direction * stretch
                form = self.alphabet.form(written, symmetric=written == written.T)
                self._directions[direction] = form * (1 / stretch)
        return self._directions[direction] * scale

    def _random(self, matrix: ImmutableMatrix) -> Form:
        """A column whose entries are affine in the variables, with coefficients that may be functions of them."""
        if matrix.cols > 1:
            columns = (self.form(matrix[:, j]) @ self.alphabet.unit(S(matrix.cols), S(j)).T for j in range(matrix.cols))
            return reduce(add, columns)
        inner = {part for entry in matrix for part in _irrational_parts(entry) if mentions(part, self._is_variable)}
        groups: dict[tuple[Expr, Basic | None], dict[tuple[int, int], Expr]] = defaultdict(dict)
        for row, entry in enumerate(matrix):
            terms = monomials(entry, lambda part: part in inner or self._is_entry(part), 6)
            if terms is None:
                raise Unreadable
            for monomial, coefficient in terms.items():
                entries = [part for part in monomial if part not in inner]
                if len(entries) > 1:
                    raise Unreadable
                parent, column = (entries[0].parent, int(entries[0].i)) if entries else (None, 0)
                groups[Mul(*(part for part in monomial if part in inner)), parent][row, column] = coefficient
        total = self.alphabet.zero(S(matrix.rows), S.One)
        for (scale, parent), cells in groups.items():
            block = self._of_cells(cells, matrix.rows, 1 if parent is None else int(parent.rows))
            total += (block if parent is None else block @ self.form(parent)) * self.scalar(scale)
        return total

    def _of_cells(self, cells: Mapping[tuple[int, int], Expr], rows: int, cols: int) -> Form:
        corner = cells.get((0, 0))
        if rows == cols and cells == {(place, place): corner for place in range(rows)}:
            return self.alphabet.identity(S(rows)) * self.scalar(corner)
        return self.form(ImmutableMatrix(rows, cols, lambda row, column: cells.get((row, column), 0)))

    def _is_entry(self, expr: Basic) -> bool:
        """Whether it is a numbered entry of a variable column of a known length."""
        if not isinstance(expr, MatrixElement) or not self._is_variable(expr.parent):
            return False
        return bool(expr.i.is_Integer and expr.parent.rows.is_Integer and expr.parent.cols == 1)

    def _in_entries(self, expr: Expr, degree: int) -> Polynomial | None:
        polynomial = monomials(expr, self._is_entry, degree)
        if polynomial is None or any(mentions(coefficient, self._is_variable) for coefficient in polynomial.values()):
            return None
        return polynomial

    def _quadratic(self, polynomial: Polynomial) -> Expr:
        blocks: dict[tuple[Basic, ...], dict[tuple[int, int], Expr]] = defaultdict(dict)
        for monomial, coefficient in polynomial.items():
            parents, places = tuple(entry.parent for entry in monomial), [int(entry.i) for entry in monomial]
            if len(monomial) == 2 and parents[0] == parents[1] and places[0] != places[1]:
                blocks[parents][places[0], places[1]] = blocks[parents][places[1], places[0]] = coefficient / 2
            elif monomial:
                blocks[parents][places[0], places[-1] if len(places) == 2 else 0] = coefficient
        total = self.scalar(polynomial.get((), S.Zero))
        for (first, *second), cells in blocks.items():
            product = self.form(first).T @ self._of_cells(cells, int(first.rows), int(second[0].rows) if second else 1)
            total += (product @ self.form(second[0]) if second else product).scalar
        return total

    def _terms(self, expr: Expr, labels: Mapping[Expr, tuple[object, Expr]]) -> list[_Term]:
        """``expr`` multiplied out. ``labels`` gives each index of an enclosing sum its label and its length."""
        check_deadline()
        if isinstance(expr, Sum) and (not labels or expr.free_symbols & labels.keys()):
            if any(first != 0 for _, first, _ in expr.limits):
                raise Unreadable
            own = {index: (object(), last + 1) for index, _, last in expr.limits}
            return [self._summed(term, own) for term in self._terms(expr.function, {**labels, **own})]
        if not expr.free_symbols & labels.keys():
            return [(self.scalar(expr), [])]
        if expr.is_Add:
            return [term for arg in expr.args for term in self._terms(arg, labels)]
        if expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer and expr.exp > 0):
            terms: list[_Term] = [(S.One, [])]
            for factor in expr.args if expr.is_Mul else [expr.base] * int(expr.exp):
                others = self._terms(factor, labels)
                terms = [(a * b, first + second) for a, first in terms for b, second in others]
            return terms
        if isinstance(expr, sp.KroneckerDelta):
            size = (
                next(labels[index][1] for index in expr.args[:2] if index in labels) if labels.keys() & expr.args else 0
            )
            return [(S.One, [self._indexed(self.alphabet.identity(S(size)), expr.args[:2], labels)])]
        if isinstance(expr, MatrixElement):
            return [(S.One, [self._indexed(self.form(expr.parent), (expr.i, expr.j), labels)])]
        raise Unreadable

    def _indexed(self, form: Form, indices: tuple[Expr, ...], labels: Mapping[Expr, tuple[object, Expr]]) -> Factor:
        found = []
        for index in indices:
            if index in labels and labels[index][1] == form.rows:
                found.append(labels[index][0] if form.rows != 1 else None)
            elif index.free_symbols & labels.keys():
                raise Unreadable
            else:
                form = self.alphabet.unit(form.rows, index).T @ form
                found.append(None)
            form = form.T
        return form, found[0], found[1]

    def _summed(self, term: _Term, own: Mapping[Expr, tuple[object, Expr]]) -> _Term:
        """An index that occurs once sums a vector's entries, and one that does not occur counts them."""
        scale, factors = term
        uses = Counter(label for _, *ends in factors for label in ends)
        for label, length in own.values():
            if uses[label] > 2:
                raise Unreadable
            scale *= length if uses[label] == 0 else 1
            factors = [*factors, (self.alphabet.ones(length), label, None)] if uses[label] == 1 else factors
        return scale, factors


def _irrational_parts(expr: Expr) -> set[Expr]:
    """The parts, other than entries, in which ``expr`` is a polynomial."""
    if expr.is_Add or expr.is_Mul:
        return set().union(*map(_irrational_parts, expr.args))
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return _irrational_parts(expr.base)
    return set() if isinstance(expr, MatrixElement) else {expr}


def _direction(matrix: ImmutableMatrix) -> tuple[Expr, ImmutableMatrix]:
    """A scale and a matrix that all multiples of ``matrix`` share."""
    factored = {entry: factors_of(entry) for entry in matrix.values()}
    nonzero = [factors for constant, factors in factored.values() if constant != 0]
    if not nonzero:
        return S.Zero, ImmutableMatrix.eye(*matrix.shape)
    common = {factor: min(one.get(factor, 0) for one in nonzero) for factors in nonzero for factor in factors}
    lead = next(factored[entry][0] for entry in matrix if entry != 0 and factored[entry][0] != 0)

    def rest(entry: Expr) -> Expr:
        constant, factors = factored.get(entry, (S.Zero, {}))
        return constant and Mul(constant / lead, *(one ** (factors.get(one, 0) - low) for one, low in common.items()))

    return Mul(lead, *(factor**power for factor, power in common.items())), matrix.applyfunc(rest)


def _content(matrix: ImmutableMatrix) -> Rational:
    numbers = [entry.as_coeff_Mul(rational=True)[0] for entry in matrix.values()]
    denominator = lcm(*(number.q for number in numbers))
    return (
        Rational(gcd(*(number.p for number in numbers)), denominator) if denominator <= _LARGEST_DENOMINATOR else S.One
    )
