"""Identities and small systems of equations, by comparing coefficients and eliminating one unknown at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sympy import Add, And, Basic, Expr, Mul, Pow, S, Symbol, expand, log, radsimp
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import by_name
from symrisk.algebra.cases import Stuck, cancelled, is_defined
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.forms import tidy
from symrisk.algebra.solving import zeros


def coefficients(expr: Expr, variables: Sequence[Basic]) -> dict[Expr, Expr]:
    """The numerator of ``expr`` as a sum of coefficient·(function of the ``variables``).

    If every coefficient vanishes, so does ``expr``; the converse holds where the functions are independent.
    """
    constant, factors = factors_of(expr)
    top = Mul(constant, *(factor**power for factor, power in factors.items() if power > 0))
    groups: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for term in Add.make_args(expand(top, power_base=False, log=False)):
        coefficient, function = term.as_independent(*variables, as_Add=False)
        groups[function] += coefficient
    return {function: groups[function] for function in by_name(groups) if groups[function] != 0}


def solutions(equations: Sequence[Expr], unknowns: Sequence[Symbol], domain: Domain) -> list[dict[Symbol, Expr]] | None:
    """Every way to make all ``equations`` vanish, for general values of the other symbols; ``None`` if unsure.

    An unknown that a solution leaves free is not among its keys. A solution counts only where it is ``real_where``.
    """
    try:
        found = _solutions(list(equations), list(unknowns), domain)
        tidied = (
            {
                unknown: radsimp(value).expand() if value.is_number else tidy(value, domain)
                for unknown, value in one.items()
            }
            for one in found
        )
        return list({tuple(one.items()): one for one in tidied}.values())
    except Stuck:
        return None


def real_where(*values: Expr) -> Boolean:
    """That their roots and logarithms are real. Sign proofs take this for granted: to them √c is never negative."""
    parts = by_name({part for value in values for part in value.atoms(Pow, log)})
    roots = (part.base >= 0 for part in parts if part.is_Pow and not part.exp.is_integer)
    return And(*roots, *(part.args[0] > 0 for part in parts if isinstance(part, log)))


def _solutions(equations: list[Expr], unknowns: list[Symbol], domain: Domain) -> Iterator[dict[Symbol, Expr]]:
    check_deadline()
    if not all(map(is_defined, equations)):
        return
    live = [one for one in map(cancelled, equations) if one != 0 and (one.has(*unknowns) or tidy(one, domain) != 0)]
    if not live:
        yield {}
        return
    if not all(one.has(*unknowns) for one in live):
        return
    live = _lowered(live, unknowns, domain)
    for equation, unknown in _easiest_first(live, unknowns):
        factors = [factor for factor, power in factors_of(equation)[1].items() if power > 0 and factor.has(*unknowns)]
        if not all(factor.has(unknown) or domain.is_nonzero(factor) for factor in factors):
            continue
        if (found := zeros(equation, unknown, domain)) is None:
            continue
        others = [other for other in unknowns if other != unknown]
        for value, exists in found:
            rest = [one.xreplace({unknown: value}) for one in live if one != equation]
            for solution in _solutions(rest, others, domain):
                settled = value.xreplace(solution)
                if is_defined(settled) and domain.decide(exists.xreplace(solution)) is not False:
                    yield {unknown: settled} | solution
        return
    raise Stuck


def _lowered(equations: list[Expr], unknowns: list[Symbol], domain: Domain) -> list[Expr]:
    """If no equation is linear in an unknown, one is replaced by its remainder on division by another.

    That keeps the solutions, and spares them from nested roots.
    """
    polynomials = [(unknown, [one.as_numer_denom()[0].as_poly(unknown) for one in equations]) for unknown in unknowns]
    if len(equations) < 2 or any(one is not None and one.degree() == 1 for _, each in polynomials for one in each):
        return equations
    for _, (first, second, *_) in polynomials:
        if first is not None and second is not None and first.degree() == second.degree() > 1:
            remainder = cancelled(expand(first.as_expr() * second.LC() - second.as_expr() * first.LC()))
            if remainder != 0 and (not second.LC().has(*unknowns) or domain.is_nonzero(second.LC())):
                return [remainder, *equations[1:]]
    return equations


def _easiest_first(equations: list[Expr], unknowns: list[Symbol]) -> list[tuple[Expr, Symbol]]:
    def effort(pair: tuple[Expr, Symbol]) -> tuple[float, int]:
        polynomial = pair[0].as_numer_denom()[0].as_poly(pair[1])
        return (float("inf"), 0) if polynomial is None else (polynomial.degree(), polynomial.LC().count_ops())

    return sorted(((one, unknown) for one in equations for unknown in unknowns if one.has(unknown)), key=effort)
