"""Prints sums, products and powers in the order and shape that a grader expects."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import gcd
from typing import Any

from sympy import (
    Add,
    Basic,
    Expr,
    Indexed,
    Integral,
    Mul,
    Product,
    Rational,
    S,
    Sum,
    binomial,
    default_sort_key,
    exp,
    log,
)
from sympy.printing.latex import LatexPrinter

from symrisk.algebra.lengths import length
from symrisk.model.atoms import has_data
from symrisk.steps import Factors, Held, Label, Notation, Ratio, Terms

_TALL = (r"\frac", r"\sum", r"\prod", r"\int", r"\begin", r"\binom", r"\left")
#: A sum, product or integral takes in whatever is written after it.
_OPEN_ENDED = (Sum, Product, Integral)


class ArithmeticPrinter(LatexPrinter):
    def __init__(self) -> None:
        super().__init__({"mat_str": "pmatrix", "mat_delim": ""})
        self._small = False

    @contextmanager
    def small(self, small: bool = True) -> Iterator[None]:
        """In an exponent or a line of text, a short fraction is written with a slash."""
        before, self._small = self._small, small
        try:
            yield
        finally:
            self._small = before

    def bracketed(self, text: str, left: str = "(", right: str = ")") -> str:
        if any(mark in text for mark in _TALL):
            return rf"\left{left} {text} \right{right}"
        return f"{left}{' ' * left[-1].isalpha()}{text}{right}"

    def _print_Add(self, expr: Expr, order: Any = None) -> str:
        content, rest = _content(expr)
        if content.q > 1:
            return self._product(content, [(rest, S.One)])
        return self._terms(ordered_terms(expr))

    def _print_Terms(self, expr: Expr) -> str:
        terms = _written_terms(expr)
        if len(terms) == 2 and self._print(terms[0]).startswith("-") and not self._print(terms[1]).startswith("-"):
            terms.reverse()
        return self._terms(terms)

    def _print_Held(self, expr: Expr) -> str:
        return self._print(expr.args[0])

    def _print_Factors(self, expr: Expr) -> str:
        if not expr.args[0].is_Add and expr.args[0].could_extract_minus_sign():
            return "-" + self._print(Factors(-expr.args[0], *expr.args[1:]))
        factors = [factor for factor in expr.args if factor != 1] or [S.One]
        if len(factors) == 1:
            return self._print(factors[0])
        with self.small(False):  # 1/w ∫ would read as 1/(w ∫)
            written = [self._factor(factor, is_last=False) for factor in factors[:-1]]
        text, *rest = *written, self._factor(factors[-1], is_last=True)
        for factor, part in zip(factors[1:], rest, strict=True):
            runs_on = isinstance(factor, (Notation, *_OPEN_ENDED)) and not isinstance(factor, Held | Ratio | Factors)
            base, exponent = _as_power(factor)
            runs_on |= text.endswith(")") and base.is_Symbol and exponent.is_Integer and exponent.is_positive
            text += (r" \, " if runs_on or part.startswith(("(", r"\left(")) else r" \cdot ") + part
        return text

    def _print_Ratio(self, expr: Expr) -> str:
        if expr.args[1] == 1:
            return self._print(expr.args[0])
        with self.small():
            return rf"\frac{{{self._print(expr.args[0])}}}{{{self._print(expr.args[1])}}}"

    def _print_Rational(self, expr: Rational) -> str:
        return str(expr.p) if expr.q == 1 else self._product(expr, [])

    def _print_Mul(self, expr: Expr) -> str:
        if not expr.is_commutative:
            return super()._print_Mul(expr)
        coefficient, factors = expr.as_coeff_mul()
        if len(exponentials := [factor for factor in factors if isinstance(factor, exp)]) > 1:
            joined = exp(Add(*(factor.args[0] for factor in exponentials)), evaluate=False)
            factors = (*(factor for factor in factors if factor not in exponentials), joined)
        powers: dict[Expr, Expr] = {}
        for base, exponent in map(_as_power, factors):  # sympy keeps p·pˢ apart
            powers[base] = powers.get(base, S.Zero) + exponent
        return self._product(coefficient, [power for power in powers.items() if power[1] != 0])

    def _print_Pow(self, expr: Expr) -> str:
        base, exponent = expr.args
        return (
            self._product(S.One, [(base, exponent)])
            if exponent.is_Rational and exponent < 0
            else self._power(base, exponent)
        )

    def _print_exp(self, expr: Expr, exp: str | None = None) -> str:
        if length(expr.args[0]) > 11 or expr.args[0].has(*_OPEN_ENDED):
            with self.small(False):
                return r"\exp" + self.bracketed(self._print(expr.args[0]))
        with self.small():
            return f"e^{{{self._print(expr.args[0])}}}"

    def _terms(self, terms: Sequence[Expr]) -> str:
        text = ""
        for term in terms:
            written = self._print(term)
            if text and isinstance(term, Held) and (_is_sum(term) or written.startswith("-")):
                written = self.bracketed(written)
            text += (
                written if not text else f" - {written[1:].lstrip()}" if written.startswith("-") else f" + {written}"
            )
        return text

    def _product(self, coefficient: Expr, powers: list[tuple[Expr, Expr]]) -> str:
        if not coefficient.is_Rational:
            coefficient, powers = S.One, [(coefficient, S.One), *powers]
        for place, (base, exponent) in enumerate(powers):
            if base.is_Add and exponent.is_Integer:
                content, rest = _content(base)
                if all(term.could_extract_minus_sign() for term in rest.args):
                    content, rest = -content, -rest
                coefficient, powers[place] = coefficient * content**exponent, (rest, exponent)
        coefficient, powers, radical = _merged_roots(coefficient, powers)
        top, bottom = list[tuple[Expr, Expr]](), list[tuple[Expr, Expr]]()
        for base, exponent in sorted(powers, key=_factor_rank):
            below = exponent.could_extract_minus_sign() and not exponent.is_Add
            (bottom if below else top).append((base, -exponent if below else exponent))
        # A long exponential, a sum or an integral reads better after the fraction than on top of it.
        after = [power for power in top if (bottom or coefficient.q > 1) and _stands_apart(*power)]
        if len(top) > 1 and len(statistics := [power for power in top if has_data(power[0])]) == 1 and bottom:
            is_plain = statistics[0][0].is_Symbol and not any(has_data(base) for base, _ in bottom)
            after = statistics if is_plain and not after and any(base.is_Add for base, _ in top) else after
        top = [power for power in top if power not in after]
        text = self._fraction(abs(coefficient.p), top, coefficient.q, bottom, is_last=not (after or radical))
        if radical is not None:
            text = f"{'' if text == '1' else text} {self._power(radical, S.Half)}".lstrip()
        if after:
            text += r" \, " + self._row(1, after)
        return f"-{text}" if coefficient < 0 else text

    def _fraction(
        self, p: int, top: list[tuple[Expr, Expr]], q: int, bottom: list[tuple[Expr, Expr]], is_last: bool
    ) -> str:
        if q == 1 and not bottom:
            return self._row(p, top)
        short = sum(length(base) for base, _ in top + bottom) < 12
        if self._small and short and is_last and not any(isinstance(base, Product) for base, _ in top):
            several = len(bottom) + (q != 1) > 1 or any(
                isinstance(base, _OPEN_ENDED) and "/" in self._print(base) for base, _ in bottom
            )
            return f"{self._row(p, top)}/{self.bracketed(self._row(q, bottom)) if several else self._row(q, bottom)}"
        with self.small():
            return rf"\frac{{{self._row(p, top, alone=True)}}}{{{self._row(q, bottom, alone=True)}}}"

    def _row(self, number: int, powers: list[tuple[Expr, Expr]], *, alone: bool = False) -> str:
        if alone and number == 1 and len(powers) == 1 and powers[0][1] == 1:
            return self._terms(ordered_terms(powers[0][0])) if powers[0][0].is_Add else self._print(powers[0][0])
        text = str(number) if number != 1 or not powers else ""
        for place, (base, exponent) in enumerate(powers):
            written = self._factor(base, place == len(powers) - 1) if exponent == 1 else self._power(base, exponent)
            is_cramped = (place and powers[place - 1][1] == S.Half) or written.startswith(r"\mathrm")
            is_number = written[0].isdigit() or (written.startswith(r"\frac") and text[-1:].isdigit())
            text += ("" if not text else r" \cdot " if is_number else r" \, " if is_cramped else " ") + written
        return text

    def _factor(self, factor: Expr, is_last: bool) -> str:
        written = self._print(factor)
        inner = factor.args[0] if isinstance(factor, Held) else factor
        runs_on = not is_last and (
            (isinstance(inner, Integral | log) and not written.endswith(")")) or isinstance(inner, Sum | Product)
        )
        is_sum = _is_sum(factor) and not (inner.is_Add and _content(inner)[0].q > 1 and not self._small)
        return self.bracketed(written) if is_sum or runs_on or written.startswith("-") else written

    def _power(self, base: Expr, exponent: Expr) -> str:
        if exponent == S.Half:
            return rf"\sqrt{{{self._print(base)}}}"
        written = self._print(base)
        inner = base.args[0] if isinstance(base, Held) else base
        is_closed = inner.is_Function and not isinstance(inner, exp | log) and written.endswith((")", "|", "vert", "]"))
        is_named = (
            isinstance(inner, Notation)
            and not isinstance(inner, Terms | Factors | Ratio)
            and written.endswith((")", "]"))
        )
        is_named |= isinstance(inner, Label) and bool(
            re.fullmatch(r"\\(hat|bar|tilde)\{[^{}]*\}(_\{[^{}]*\})?|\\?[A-Za-z]+(_\{[^{}]*\})?", written)
        )
        is_letter = (inner.is_Symbol or isinstance(inner, Indexed) or inner.is_NumberSymbol) and not _is_raised(written)
        if not (is_closed or is_named or is_letter or (inner.is_Integer and inner >= 0)):
            written = self.bracketed(written)
        with self.small():
            return f"{written}^{{{self._print(exponent)}}}"


def ordered_terms(expr: Expr) -> list[Expr]:
    """By falling degree with numbers last, but never led by a minus: 4n² − 9n + 6, x − μ, 1 − p."""
    terms = sorted(Add.make_args(expr), key=_term_rank)
    is_one_plus_a_fraction = len(terms) == 2 and terms[1] == 1 and _has_divisor(terms[0])
    if is_one_plus_a_fraction or (expr.is_number and terms[-1].is_Rational and terms[-1] > 0):
        terms.insert(0, terms.pop())
    lead = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
    return [lead, *(term for term in terms if term is not lead)]


def _term_rank(term: Expr) -> tuple[Any, ...]:
    rest = term.as_coeff_Mul()[1]
    powers = [factor.as_base_exp() for factor in Mul.make_args(rest)]
    degree = sum(power for base, power in powers if power.is_Rational and base.free_symbols)
    is_total = any(isinstance(base, _OPEN_ENDED) for base, _ in powers)
    # Nothing that is added should follow a sum, where it would seem to be part of it.
    last = 4 if term.could_extract_minus_sign() else 2
    group = last if term.is_number else 3 if is_total else 0 if has_data(term) or term.has(Notation) else 1
    return group, term.is_Rational, -degree, term.could_extract_minus_sign(), str(rest).replace(".min(", ".first(")


def _has_divisor(term: Expr) -> bool:
    return any(power.is_Rational and power < 0 for _, power in map(_as_power, Mul.make_args(term)))


def _factor_rank(power: tuple[Expr, Expr]) -> tuple[Any, ...]:
    base, exponent = power
    if base.is_number and exponent.is_Rational and not (base.is_Add or base.is_Function):
        return 0, exponent.q, str(base)
    if base.is_Symbol or isinstance(base, Indexed):
        kind = 4 if has_data(base) else 1 if base.is_integer else 2
        return kind + (0 if exponent.is_Integer else 0.5), 0, str(base)
    if isinstance(base, binomial):
        return 1.7, 0, default_sort_key(base)
    if (base.is_Add and not base.has(*_OPEN_ENDED)) or (base.is_number and not exponent.is_Rational):
        return (
            5 if has_data(base) or has_data(exponent) else 3,
            length(base),
            str(base.as_coeff_Add()[1]).lstrip("-"),
            float(abs(base.as_coeff_Add()[0])),
            default_sort_key(base),
        )
    return (
        (
            10
            if base.is_Piecewise
            else 9
            if isinstance(base, _OPEN_ENDED)
            else 8
            if isinstance(base, log | Notation)
            else 6
        ),
        0,
        default_sort_key(base),
    )


def _as_power(factor: Expr) -> tuple[Expr, Expr]:
    return factor.args if factor.is_Pow else (factor, S.One)


def _content(total: Expr) -> tuple[Rational, Expr]:
    """The number that all terms plainly share: (n − 1)/2 for n/2 − 1/2, and nothing for n + 1/2."""
    coefficients = [term.as_coeff_Mul(rational=True)[0] for term in total.args]
    denominators = {coefficient.q for coefficient in coefficients}
    linear = all(
        not power.could_extract_minus_sign() for term in total.args for _, power in map(_as_power, Mul.make_args(term))
    )
    content = Rational(
        gcd(*(c.p for c in coefficients)), denominators.pop() if len(denominators) == 1 and linear else 1
    )
    return (content, Add(*(term / content for term in total.args))) if content != 1 else (S.One, total)


def _merged_roots(
    coefficient: Rational, powers: list[tuple[Expr, Expr]]
) -> tuple[Rational, list[tuple[Expr, Expr]], Expr | None]:
    """√2/(2√π) as 1/√(2π); √2/(√π√n) as one radical, which is returned apart."""
    roots = [(base, power) for base, power in powers if abs(power) == S.Half and base.is_nonnegative]
    unsigned = [(base, power) for base, power in powers if abs(power) == S.Half and not base.is_nonnegative]
    roots += unsigned if len(unsigned) == 1 else []
    number = Mul(*(base for base, power in roots if base.is_Integer and power > 0))
    top = [base for base, power in roots if power > 0 and not base.is_Integer]
    bottom = [base for base, power in roots if power < 0]
    if number > 1 and coefficient.q % number == 0 and (bottom or len(powers) > 1):
        coefficient, bottom = coefficient * number, [number, *bottom]
    elif number > 1:
        top = [number, *top]
    elif len(roots) < 2:
        return coefficient, powers, None
    rest = [power for power in powers if power not in roots]
    if top and bottom and (Mul(*top).is_number or len(top + bottom) > 2 or Mul(*top).has(Sum)):
        return coefficient, rest, Mul(*top, *(1 / base for base in bottom))
    sides = [
        (Mul(*bases) if len(bases) == 1 else Held(Mul(*bases)), power)
        for bases, power in ((top, S.Half), (bottom, -S.Half))
        if bases
    ]
    return coefficient, rest + sides, None


def _stands_apart(base: Basic, exponent: Expr) -> bool:
    if isinstance(base, Sum | Product):
        return exponent == 1 and not isinstance(base.function, Indexed)
    return (
        isinstance(base, Integral)
        or (isinstance(base, exp) and length(base) > 6)
        or getattr(base, "is_Piecewise", False)
    )


def _written_terms(terms: Expr) -> list[Expr]:
    return [term for term in terms.args if term not in (0, Held(0), Held(0) ** 2)] or [S.Zero]


def _is_sum(expr: Basic) -> bool:
    parts = _written_terms(expr) if isinstance(expr, Terms) else [part for part in expr.args if part != 1]
    if isinstance(expr, Held | Terms | Factors) and len(parts) == 1:
        return _is_sum(parts[0])
    return expr.is_Add or isinstance(expr, Terms)


def _is_raised(written: str) -> bool:
    return "^" in written
