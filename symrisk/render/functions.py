"""Prints functions, sums, integrals and cases."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import sympy as sp
from sympy import Expr, S
from sympy.logic.boolalg import Boolean

from symrisk.model import families as f
from symrisk.model.atoms import has_data
from symrisk.render.matrices import MatrixPrinter
from symrisk.render.normal_forms import as_decimal

#: For each constant, the names that would look like it, and how it is written beside one of them.
_CONSTANTS = {
    S.Exp1: ({"e"}, r"\exp(1)"),
    S.Pi: ({"pi", "π"}, r"(3.14\ldots)"),
    S.EulerGamma: ({"gamma", "γ"}, r"\gamma_{\mathrm{E}}"),
}


class FunctionPrinter(MatrixPrinter):
    #: The problem's own letters, which a function or a constant must not be mistaken for.
    symbol_names: set[str]

    def _print(self, expr: Any, **options: Any) -> str:
        if isinstance(expr, sp.NumberSymbol) and expr in _CONSTANTS and self.symbol_names & _CONSTANTS[expr][0]:
            return _CONSTANTS[expr][1]  # a constant prints itself, before any _print_ method is looked for
        return super()._print(expr, **options)

    def _call(self, name: str, arguments: Iterable[Any], exp: str | None = None) -> str:
        written = name + self.bracketed(", ".join(map(self._print, arguments)))
        return f"{written}^{{{exp}}}" if exp else written

    def _print_log(self, expr: Expr, exp: str | None = None) -> str:
        (argument,) = expr.args
        is_letter = argument.is_Symbol or argument.is_Integer or argument.is_Indexed or argument.is_NumberSymbol
        return rf"\log {self._print(argument)}" if is_letter else self._call(r"\log", expr.args)

    def _print_exp(self, expr: Expr, exp: str | None = None) -> str:
        return self._call(r"\exp", expr.args) if "e" in self.symbol_names else super()._print_exp(expr)

    def _print_Mod(self, expr: Expr, exp: str | None = None) -> str:
        return self.bracketed(super()._print_Mod(expr))

    def _print_Quantile(self, expr: Expr, exp: str | None = None) -> str:
        level, family = expr.args
        if family == f.Normal(0, 1):
            return self._call(r"\Phi^{-1}", [as_decimal(level)], exp)
        with self.small():
            if isinstance(family, f.StudentT | f.ChiSquared):
                return self._call(f"F^{{-1}}_{{{self._print(family)}}}", [as_decimal(level)], exp)
            written = "F^{-1}" + self.bracketed(rf"{self._print(as_decimal(level))};\ {self._print(family)}")
        return f"{written}^{{{exp}}}" if exp else written

    def _print_sin(self, expr: Expr, exp: str | None = None) -> str:
        name = type(expr).__name__
        return self._call(rf"\arc{name[1:]}" if name.startswith("a") else f"\\{name}", expr.args, exp)

    _print_cos = _print_tan = _print_sinh = _print_cosh = _print_tanh = _print_sin
    _print_asin = _print_acos = _print_atan = _print_sin

    def _print_gamma(self, expr: Expr, exp: str | None = None) -> str:
        return self._call(r"\Gamma", expr.args, exp)

    _print_uppergamma = _print_gamma

    def _print_lowergamma(self, expr: Expr, exp: str | None = None) -> str:
        return self._call(r"\gamma", expr.args, exp)

    def _print_beta(self, expr: Expr, exp: str | None = None) -> str:
        return self._call(r"\mathrm{B}", (expr.args[0], expr.args[-1]), exp)

    def _print_betainc_regularized(self, expr: Expr, exp: str | None = None) -> str:
        a, b, start, stop = expr.args
        with self.small():
            letters = [f"I_{{{self._print(end)}}}" for end in ((stop,) if start == 0 else (stop, start))]
        written = " - ".join(self._call(letter, (a, b)) for letter in letters)
        return written if start == 0 else self.bracketed(written)

    def _print_polygamma(self, expr: Expr, exp: str | None = None) -> str:
        order, argument = expr.args
        return self._call(
            r"\psi" + ("'" * int(order) if order in (0, 1, 2) else f"^{{({self._print(order)})}}"), [argument], exp
        )

    def _print_harmonic(self, expr: Expr, exp: str | None = None) -> str:
        with self.small():
            order = f"^{{({self._print(expr.args[1])})}}" if len(expr.args) > 1 and expr.args[1] != 1 else ""
            return f"H_{{{self._print(expr.args[0])}}}{order}"

    def _print_factorial(self, expr: Expr, exp: str | None = None) -> str:
        written = self._print(expr.args[0])
        is_letter = expr.args[0].is_Symbol and "^" not in written
        return f"{written if is_letter or written.isdigit() else self.bracketed(written)}!"

    def _print_Max(self, expr: Expr, exp: str | None = None) -> str:
        arguments = sorted(expr.args, key=lambda argument: (argument.is_number, not has_data(argument), str(argument)))
        return self._call(r"\max" if isinstance(expr, sp.Max) else r"\min", arguments, exp)

    _print_Min = _print_Max

    def _print_Abs(self, expr: Expr, exp: str | None = None) -> str:
        (inner,) = expr.args
        signed = [term for term in sp.Add.make_args(inner) if has_data(term)]
        inner = -inner if signed and all(term.could_extract_minus_sign() for term in signed) else inner
        return self.bracketed(self._print(inner), r"\lvert", r"\rvert")

    def _print_KroneckerDelta(self, expr: Expr, exp: str | None = None) -> str:
        return self._indicator(sp.Eq(*expr.args[:2], evaluate=False))

    def _print_Heaviside(self, expr: Expr, exp: str | None = None) -> str:
        relation = {S.Zero: sp.Gt, S.One: sp.Ge}.get(expr.args[1])
        if relation:
            return self._indicator(relation(expr.args[0], 0, evaluate=False))
        # sympy's own letter for a step is θ.
        above, at = (self._indicator(kind(expr.args[0], 0, evaluate=False)) for kind in (sp.Gt, sp.Eq))
        with self.small(False):
            return self.bracketed(rf"{above} + {self._factor(expr.args[1], is_last=False)} \, {at}")

    def _indicator(self, condition: Boolean) -> str:
        with self.small():
            return r"\mathbf{1}" + self.bracketed(self._print(condition), r"\lbrace", r"\rbrace")

    def _print_sign(self, expr: Expr, exp: str | None = None) -> str:
        return self._call(r"\mathrm{sgn}", expr.args, exp)

    def _print_Sum(self, expr: Expr) -> str:
        sign = r"\sum" if isinstance(expr, sp.Sum) else r"\prod"
        with self.small():
            signs = [
                f"{sign}_{{{self._print(i)}={self._print(a)}}}^{{{self._print(b)}}}"
                for i, a, b in reversed(expr.limits)
            ]
        with self.small(self._small and isinstance(expr, sp.Sum)):  # ∏ xᵢ/θ has two readings
            term = self._factor(expr.function, is_last=True)
        return " ".join([*signs, *([r"\,"] if term.startswith(r"\lvert") else []), term])

    _print_Product = _print_Sum

    def _print_Integral(self, expr: Expr) -> str:
        with self.small():
            signs = [
                r"\int" + "".join(f"{mark}{{{self._print(end)}}}" for mark, end in zip("_^", ends, strict=False))
                for _, *ends in reversed(expr.limits)
            ]
        differentials = "".join(rf" \, d{self._print(x)}" for x in expr.variables)
        written = self._print(expr.function)
        is_negated = written.startswith("-") and not expr.function.is_Add
        integrand = written if is_negated else self._factor(expr.function, is_last=True)
        return f"{' '.join(signs)} {integrand}{differentials}"

    def _print_Piecewise(self, expr: Expr) -> str:
        (first, condition), (last, otherwise) = expr.args[0], expr.args[-1]
        if len(expr.args) == 2 and otherwise == S.true and {first, last} == {0, 1}:
            return self._indicator(condition if first == 1 else ~condition)
        cases = list(expr.args)
        while cases[-1][1] == S.true and cases[-1][0].is_Piecewise:
            cases[-1:] = cases[-1][0].args
        with self.small():
            rows = [
                rf"{self._print(value)} & "
                + (r"\text{otherwise}" if holds == S.true else rf"\text{{if }} {self._print(holds)}")
                for value, holds in cases
            ]
        return r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"
