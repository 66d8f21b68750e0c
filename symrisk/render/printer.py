"""Formulas as LaTeX, in the notation of a statistics course. All of it works in amsmath, KaTeX and on GitHub."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sympy as sp
from sympy import Basic, Expr, S, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.algebra.matrices.nodes import AsMatrix
from symrisk.model import families as f
from symrisk.model.atoms import has_data
from symrisk.model.data import Median, OrderStatistic, Sample, SampleMean, SampleVariance
from symrisk.model.families.base import VARIABLE
from symrisk.model.sets import integer_ends, membership
from symrisk.render.functions import FunctionPrinter
from symrisk.render.names import name_latex, names_latex
from symrisk.render.normal_forms import in_normal_terms
from symrisk.steps import Label, Notation

_RELATIONS = {">": ">", ">=": r"\ge", "<": "<", "<=": r"\le", "==": "=", "!=": r"\ne"}
_PORTABLE = {
    r"\operatorname": r"\mathrm",
    r"\{": r"\lbrace ",
    r"\}": r"\rbrace ",
    r"\|": r"\Vert ",
    r"\\": r"\\",
    r"\limits": "",
}


def formula(expr: Any) -> str:
    """The LaTeX of one formula."""
    return Printer(symbols=getattr(expr, "free_symbols", ())).formula(expr)


class Printer(FunctionPrinter):
    """``names`` are the estimators' names; ``subscript`` the parameters of E and Var; ``unknown`` those of R."""

    def __init__(
        self,
        *,
        names: Mapping[Basic, str] | None = None,
        subscript: Sequence[Basic] = (),
        unknown: Sequence[Basic] = (),
        symbols: Iterable[Basic] = (),
        samples: int = 1,
        domain: Domain | None = None,
    ) -> None:
        symbols = tuple(symbols)
        super().__init__(symbols)
        self._names, self._subscript, self._unknown, self._samples = dict(names or {}), subscript, unknown, samples
        self.symbol_names = {str(symbol) for symbol in symbols}
        self._letters = names_latex(self.symbol_names, [one.name for one in symbols if isinstance(one, Sample)])
        self._domain = domain or Domain()

    def formula(self, expr: Any, *, inline: bool = False, named: bool = False) -> str:
        """With ``named``, an estimator is written by its name."""
        if isinstance(expr, Basic) and not (named and expr in self._names):
            expr = in_normal_terms(expr, self._domain)
        with self.small(inline):
            text = self.named(expr) if named else self._print(expr)
        return re.sub(r"\\(?:operatorname|limits|[\\{}|])", lambda found: _PORTABLE[found[0]], text)

    def named(self, expr: Any) -> str:
        if isinstance(expr, Basic) and expr in self._names:
            return self._names[expr]
        if isinstance(expr, sp.Pow) and expr.base in self._names:
            return self._print(_Written(self._names[expr.base]) ** expr.exp)
        for one, name in self._names.items():
            if isinstance(one, Expr) and one.args and not one.is_Matrix and expr == one**2:
                return self._print(_Written(name) ** 2)
        if isinstance(expr, Basic) and not expr.has(Notation):
            expr = expr.xreplace({one: _by_name(one, name) for one, name in self._names.items() if one.args})
        return self._print(expr)

    def _print(self, expr: Any, **options: Any) -> str:
        if isinstance(expr, f.Family) and not expr.is_vector:
            return self._family(expr)
        if isinstance(expr, SampleMean | SampleVariance | OrderStatistic | Median):
            return self._statistic(expr)
        return super()._print(expr, **options)

    # Symbols and data

    def _print_Symbol(self, expr: Symbol, style: str = "plain") -> str:
        return self._letters.get(expr.name) or name_latex(expr.name, self.symbol_names)

    _print_Dummy = _print_MatrixSymbol = _print_Str = _print_Symbol

    def _print__Written(self, expr: Symbol) -> str:
        return expr.name

    def _print_Indexed(self, expr: Expr) -> str:
        with self.small():
            return self._with_subscript(self._print(expr.base), ", ".join(map(self._print, expr.indices)))

    def _with_subscript(self, letter: str, subscript: str) -> str:
        if ends := re.fullmatch(r"(.*)_\{([^{}]*)\}", letter):
            return f"{ends[1]}_{{{ends[2]}, {subscript}}}"
        return f"{{{letter}}}_{{{subscript}}}" if "_" in letter else f"{letter}_{{{subscript}}}"

    def _statistic(self, statistic: Any, power: Expr = S.One) -> str:
        name = self._print(Symbol(statistic.source.name))
        if isinstance(statistic, SampleMean):
            stem, mark, subscript = name.partition("_")
            return rf"\bar{{{stem}}}{mark}{subscript}"
        if isinstance(statistic, Median):
            return rf"\mathrm{{med}}({name})"
        with self.small():
            if isinstance(statistic, OrderStatistic):
                return self._with_subscript(name, f"({self._print(statistic.rank)})")
            marks = [name] if self._samples > 1 or "S" in self.symbol_names else []
            marks += [self._print(statistic.source.size - statistic.ddof)] if statistic.ddof != 1 else []
            letter = f"S_{{{', '.join(marks)}}}" if marks else "S"
            return letter if power == S.Half else f"{letter}^{{{self._print(2 * power)}}}"

    def _power(self, base: Expr, exponent: Expr) -> str:
        if isinstance(base, SampleVariance):
            return self._statistic(base, exponent)
        return super()._power(base, exponent)

    # Notation

    def _operator(self, letter: str, arguments: Sequence[Basic], given: Sequence[Basic], brackets: str = "()") -> str:
        inside = ", ".join(map(self.named, arguments))
        if given:
            condition = ", ".join(map(self.named, given))
            is_tall = self.bracketed(inside + condition).startswith(r"\left")
            inside += (r" \Bigm\vert " if is_tall and not self._small else r" \mid ") + condition
        elif self._subscript and any(map(has_data, arguments)):
            letter += f"_{{{', '.join(map(self._print, self._subscript))}}}"
        return letter + self.bracketed(inside, *brackets)

    def _print_Expectation(self, expr: Expr) -> str:
        return self._operator("E", expr.args[:1], expr.args[1:], "[]")

    def _print_Variance(self, expr: Expr) -> str:
        return self._operator(r"\mathrm{Var}", expr.args[:1], expr.args[1:])

    def _print_Covariance(self, expr: Expr) -> str:
        return self._operator(r"\mathrm{Cov}", expr.args[:2], expr.args[2:])

    def _print_Probability(self, expr: Expr) -> str:
        return self._operator("P", expr.args[:1], expr.args[1:])

    def _print_Bias(self, expr: Expr) -> str:
        return self._operator(r"\mathrm{Bias}", expr.args[:1], ())

    def _print_Risk(self, expr: Expr) -> str:
        estimator, target, _ = expr.args
        state = ", ".join(map(self._print, self._unknown)) if 0 < len(self._unknown) <= 2 else self._print(target)
        return "R" + self.bracketed(f"{state}{';' if len(self._unknown) == 2 else ','} {self.named(estimator)}")

    def _print_Label(self, expr: Label) -> str:
        template = expr.template
        for place, argument in enumerate(expr.args):
            if is_written_out(argument):
                template = template.replace(rf"\sim #{place}", rf"\text{{ has }} #{place}")
        return re.sub(r"#(\d)", lambda place: self._label_argument(expr, place), template)

    def _label_argument(self, label: Label, place: re.Match[str]) -> str:
        written = self.named(label.args[int(place[1])])
        after_command = re.search(r"\\[A-Za-z]+$", label.template[: place.start()])
        return f" {written}" if after_command else written

    # Conditions and sets

    def _print_Relational(self, expr: Relational) -> str:
        if isinstance(expr, sp.Eq | sp.Ne) and expr.rhs in self._unknown and expr.lhs not in self._unknown:
            expr = expr.reversed
        defines = isinstance(expr, sp.Eq) and (expr.lhs.is_Symbol or isinstance(expr.lhs, Label))
        if (expr.lhs.is_number and not expr.rhs.is_number) or (
            has_data(expr.rhs) and not has_data(expr.lhs) and not defines
        ):
            expr = expr.reversed
        return f"{self._print(expr.lhs)} {_RELATIONS[expr.rel_op]} {self._print(expr.rhs)}"

    def _print_And(self, expr: Boolean) -> str:
        return r" \text{ and } ".join(self.conjuncts(expr.args))

    def conjuncts(self, parts: Iterable[Boolean]) -> list[str]:
        """Each condition by itself, but a < x and x < b as a < x < b."""
        pending, written = sorted(parts, key=sp.default_sort_key), list[str]()
        while pending:
            part = pending.pop(0)
            pairs = [pair for other in pending for pair in ((part, other), (other, part))]
            chain = next(((low, high) for low, high in pairs if _are_chained(low, high)), None)
            if chain is None:
                is_one_of_several = isinstance(part, sp.Or) and (pending or written)
                written.append(self.bracketed(self._print(part)) if is_one_of_several else self._print(part))
                continue
            low, high = chain
            pending.remove(high if low is part else low)
            first, second = (r"\le" if "=" in link.rel_op else "<" for link in chain)
            written.append(f"{self._print(low.lts)} {first} {self._print(low.gts)} {second} {self._print(high.gts)}")
        return written

    def _print_Or(self, expr: Boolean) -> str:
        parts = [
            self._print(part) for part in sorted(expr.args, key=lambda part: (getattr(part, "rel_op", "~"), str(part)))
        ]
        return r" \text{ or } ".join(self.bracketed(part) if r"\text{ and }" in part else part for part in parts)

    def _print_ITE(self, expr: Boolean) -> str:
        return self._print(expr.to_nnf())

    def _print_Not(self, expr: Boolean) -> str:
        plain = expr.to_nnf()
        return (
            r"\text{not }" + self.bracketed(self._print(expr.args[0]))
            if isinstance(plain, sp.Not)
            else self._print(plain)
        )

    def _print_BooleanTrue(self, expr: Boolean) -> str:
        return r"\text{true}" if expr else r"\text{false}"

    _print_BooleanFalse = _print_bool = _print_BooleanTrue

    def _print_Range(self, expr: sp.Set) -> str:
        ends = integer_ends(expr)
        if ends is None or ends[0].is_infinite:
            return r"\mathbb{Z}" if expr == S.Integers else super()._print_Range(expr)
        first, last = ends
        if last == first:
            return rf"\lbrace {self._print(first)} \rbrace"
        shown = [
            self._print(first),
            self._print(first + 1),
            r"\dots",
            *([] if last.is_infinite else [self._print(last)]),
        ]
        return rf"\lbrace {', '.join(shown if last - first != 1 else shown[:2])} \rbrace"

    _print_Naturals = _print_Naturals0 = _print_Range

    def _print_dict(self, expr: Mapping[Any, Any]) -> str:
        links = (rf"{self._print(key)} {_link(value)} {self._print(value)}" for key, value in expr.items())
        return r", \quad ".join(links)

    _print_Dict = _print_dict

    # Families

    def _family(self, family: Any) -> str:
        with self.small(self._small or not any(has_data(arg) for arg in family.args)):
            if isinstance(family, f.Normal | f.LogNormal):
                return self._call(
                    "N" if isinstance(family, f.Normal) else r"\mathrm{LogNormal}", (family.mu, family.var)
                )
            if isinstance(family, f.ChiSquared | f.StudentT | f.FisherF):
                letter = {f.ChiSquared: r"\chi^{2}", f.StudentT: "t", f.FisherF: "F"}[type(family)]
                return f"{letter}_{{{', '.join(map(self._print, family.args))}}}"
            if isinstance(family, f.AnyDistribution):
                return r"\text{given}"
            if is_written_out(family):
                kind, _, written = self.written_law(family, VARIABLE)
                return rf"\text{{the {kind} }} {written}"
            if isinstance(family, f.Mixture):
                return " + ".join(self._component(*row) for row in family.args)
            if type(family)._latex is not f.Family._latex:
                return family._latex(self)
            spelling = (("location" if key == "loc" else key, arg) for key, arg in family.spelling())
            named = [rf"\text{{{key} }} " * bool(key) + self._print(arg) for key, arg in spelling]
            return rf"\mathrm{{{type(family).__name__}}}" + self.bracketed(r",\ ".join(named))

    def _component(self, part: Basic, weight: Expr) -> str:
        law = self._print(part) if isinstance(part, f.Family) else rf"\delta_{{{self._print(part)}}}"
        with self.small(False):
            return rf"{self._factor(weight, is_last=False)} \, {self.bracketed(law) if is_written_out(part) else law}"

    def written_law(self, family: Any, variable: Expr) -> WrittenLaw:
        if variable is VARIABLE or variable.name in map(str, family.free_symbols):
            taken = {*self.symbol_names, *map(str, family.free_symbols)}
            variable = Symbol(next(name for name in ("x", "t", "u", "y", "x_0") if name not in taken), real=True)
        pieces = family.pieces(variable)
        if all(piece.kind == "point" for piece in pieces):
            rows = (
                rf"{self._print(piece.lower)} & \text{{with probability }} {self._print(piece.weight)}"
                for piece in pieces
            )
            with self.small():
                return WrittenLaw("value", "", r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}")
        kind = (
            "improper density"
            if isinstance(family, f.Improper)
            else "mass function"
            if family.is_discrete
            else "density"
        )
        where = rf"{self._print(variable)} \in {self.formula(family.support, inline=True)}"
        if family.is_continuous:
            inside = membership(Symbol(variable.name), family.support)
            where = "" if inside is S.true else self.formula(inside, inline=True)
        where = f"{{{where}}}" if where.startswith("-") else where  # or TeX spaces it as a subtraction
        written = self.formula(family.formula(variable))
        return WrittenLaw(kind, self._print(variable), written + (rf" \text{{ for }} {where}" if where else ""))


class WrittenLaw(NamedTuple):
    """A law that has no name: a density or a mass function with its range, or a table of the values."""

    kind: str
    variable: str
    formula: str


class _Written(Symbol):
    """A name that is LaTeX already."""


def _by_name(estimator: Basic, name: str) -> Basic:
    return AsMatrix(_Written(name), *estimator.shape) if estimator.is_Matrix else _Written(name)


def is_written_out(family: Any) -> bool:
    return isinstance(family, f.Continuous | f.Discrete | f.Improper)


def _link(value: Any) -> str:
    return r"\text{ has }" if is_written_out(value) else r"\sim" if isinstance(value, f.Family) else "="


def _are_chained(low: Boolean, high: Boolean) -> bool:
    return all(hasattr(link, "gts") for link in (low, high)) and low.gts == high.lts and not low.gts.is_number
