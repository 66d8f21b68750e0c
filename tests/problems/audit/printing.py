"""The printer rearranges signs, roots and common factors. Its LaTeX is read back, and must have the same value."""

from sympy import Expr, Integral, Piecewise

from symrisk import SymriskError
from symrisk.numeric.arrays import CannotTell
from symrisk.questions.grading.answers import read_answer
from symrisk.render.printer import Printer
from symrisk.steps import Factors, Held, Notation, Ratio, Terms
from tests.problems.audit.numbers import are_equal


def reads_back(reader, formula, point):
    """``None`` for what the grammar of typed answers does not cover."""
    is_arithmetic = all(isinstance(one, Held | Terms | Factors | Ratio) for one in formula.atoms(Notation))
    if not isinstance(formula, Expr) or not is_arithmetic or reader.problem.is_vector or formula.is_Matrix:
        return None
    if formula.is_Atom or formula.has(Integral, Piecewise, *reader.names, *reader.variables):
        return None
    problem = reader.problem
    text = Printer(symbols=(*problem.symbols, *problem.sources), samples=len(problem.sources)).formula(formula)
    try:
        read = read_answer(text, reader.plain(formula), problem, {})
        return are_equal(reader.number(formula, point), reader.number(read, point))
    except (CannotTell, SymriskError):
        return None
