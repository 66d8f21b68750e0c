"""A parsed formula, and its value as a sympy object."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from sympy import Abs, Add, And, Expr, FiniteSet, Interval, Mul, Not, Or, Rational, Rel, S, Set, Symbol, sqrt
from sympy.logic.boolalg import Boolean

from symrisk.errors import ModelError
from symrisk.formula import ambiguity, reach
from symrisk.formula.functions import FUNCTIONS, indicator, power
from symrisk.formula.limits import MOST_DIGITS, require_modest_number
from symrisk.formula.names import suggestion
from symrisk.formula.scanner import Lexeme, scan
from symrisk.formula.scope import Scope
from symrisk.formula.sets import contains, integers_between, integers_listed
from symrisk.formula.source import FormulaError

if TYPE_CHECKING:
    from lark import Token, Tree


def parse(text: str, scope: Scope, *, lexemes: list[Lexeme] | None = None, as_call: bool = False) -> Formula:
    """``text``, or the part of it that ``lexemes`` cover. With ``as_call``, a name that starts it is a function."""
    from symrisk.formula.grammar import parse_tree  # lark is loaded only by those who type formulas

    return Formula(text, parse_tree(text, scan(text) if lexemes is None else lexemes, scope, as_call=as_call), scope)


@dataclass(frozen=True)
class Formula:
    """Part of the text ``source``. Nothing is worked out until a value is asked for, so a function can bind names."""

    source: str
    tree: Tree[Token]
    scope: Scope

    @property
    def kind(self) -> str:
        """The rule of the grammar that it matched."""
        return str(self.tree.data)

    @property
    def text(self) -> str:
        return self.source[self.tree.meta.start_pos : self.tree.meta.end_pos]

    @property
    def parts(self) -> list[Formula]:
        return [replace(self, tree=child) for child in self.tree.children if not isinstance(child, str)]

    @property
    def tokens(self) -> list[str]:
        """The operators, brackets and names that belong to it and not to one of its parts."""
        return [str(child) for child in self.tree.children if isinstance(child, str)]

    @property
    def name(self) -> str | None:
        """The name, if the formula is nothing else."""
        return self.tokens[0] if self.kind == "name" else None

    def names(self) -> list[str]:
        """Every name in it, in order."""
        own = self.tokens[:1] if self.kind in ("name", "subscripted") else []
        return own + [name for part in self.parts for name in part.names()]

    def within(self, scope: Scope) -> Formula:
        return replace(self, scope=scope)

    def items(self) -> list[Formula]:
        """The members of a list, with or without brackets. Anything else is a list of one."""
        return self.parts if self.kind in ("group", "several") else [self]

    def call(self) -> Call | None:
        """The function and its arguments, if the formula is a call."""
        if self.kind != "call":
            return None
        arguments, keywords = [], {}
        for item in self.parts[0].parts:
            if item.kind != "keyword":
                arguments.append(item)
            elif item.tokens[0] in keywords:
                raise item.error(f"{item.tokens[0]}= is given twice.")
            else:
                keywords[item.tokens[0]] = item.parts[0]
        return Call(self.tokens[0], arguments, keywords, self)

    def value(self) -> Any:
        """A number, a condition or a set; a list for items in brackets; a dict for ``{key: value, ...}``."""
        if self.kind not in _READERS:
            raise self.error(f"{self.text} was not expected here.")
        with self.blamed():
            try:
                value = _READERS[self.kind](self)
            except (TypeError, ValueError, ArithmeticError) as error:  # how sympy refuses a function's arguments
                raise ModelError(f"{self.text} has no value ({str(error).strip()}).") from None
            if isinstance(value, Expr):
                require_modest_number(value)
        return value

    def number(self) -> Expr:
        value = self.value()
        if _is_condition(value):
            if self.kind == "group":
                return indicator(self.case())
            raise self.error(f"A number is needed here, not a condition. For its indicator write I({self.text}).")
        if not isinstance(value, Expr):
            raise self.error(f"A number is needed here, not {self.text}. Decimals are written with a point: 0.5.")
        with self.blamed():
            self.scope.require_number(value)
        return value

    def condition(self) -> Boolean:
        if self.kind == "several":
            return And(*(part.condition() for part in self.parts))
        if not _is_condition(value := self.value()):
            raise self.error(f"A condition such as x > 0 is needed here, not {self.text}.")
        return value

    def case(self) -> Boolean:
        """A condition under which a formula takes one of its values."""
        return self.scope.as_case(self.condition())

    def set(self) -> Set:
        """An interval such as ``[0, 1)``, listed points such as ``{0, 1}``, or integers such as ``1..n``."""
        if self.kind == "group" and self.tokens[0] == "{" and len(self.parts) == 1:
            value = self.parts[0].value()
            return value if isinstance(value, Set) else FiniteSet(self.parts[0].number())
        if self.kind == "group" and self.tokens[0] != "{" and len(self.parts) == 2:
            lower, upper = (part.number() for part in self.parts)
            with self.blamed():
                return Interval(lower, upper, self.tokens[0] == "(", self.tokens[-1] == ")")
        if not isinstance(value := self.value(), Set):
            raise self.error(f"A set such as [0, 1], (0, oo), {{0, 1}} or 1..n is needed here, not {self.text}.")
        return value

    def error(self, reason: str) -> FormulaError:
        return FormulaError(reason, self.source, self.tree.meta.start_pos, self.tree.meta.end_pos)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Point at this formula in any complaint of the block that has no place yet."""
        try:
            yield
        except FormulaError:
            raise
        except ModelError as error:
            raise self.error(str(error)) from None


@dataclass(frozen=True)
class Call:
    name: str
    arguments: list[Formula]
    keywords: dict[str, Formula]
    formula: Formula

    @property
    def scope(self) -> Scope:
        return self.formula.scope

    def require(self, fewest: int, most: int, *keywords: str) -> None:
        """That there are ``fewest`` to ``most`` arguments, and no keywords but these."""
        for keyword, argument in self.keywords.items():
            if keyword not in keywords:
                raise argument.error(f"{self.name} takes no {keyword}=. {suggestion(keyword, keywords)}".strip())
        if not fewest <= len(self.arguments) <= most:
            count = str(fewest) if fewest == most else f"{fewest} to {most}"
            raise self.formula.error(
                f"{self.name} takes {count} argument{'s' * (most != 1)}, not {len(self.arguments)}."
            )


def _is_condition(value: Any) -> bool:
    return isinstance(value, Boolean) and not isinstance(value, Symbol)


def _number(formula: Formula) -> Rational:
    digits, _, exponent = formula.tokens[0].lower().rstrip("\\%").partition("e")
    if len(digits) + abs(int(exponent or 0)) > MOST_DIGITS:
        raise ModelError(f"A number may have at most {MOST_DIGITS} digits.")
    whole, _, decimals = digits.partition(".")
    shift = int(exponent or 0) - len(decimals) - 2 * formula.tokens[0].endswith("%")
    return int(whole + decimals) * Rational(10) ** shift


def _group(formula: Formula) -> Any:
    parts, brackets = formula.parts, formula.tokens[0] + formula.tokens[-1]
    if parts and all(part.kind == "pair" for part in parts):
        pairs = {key.number(): value.value() for key, value in (part.parts for part in parts)}
        if len(pairs) < len(parts):
            raise ModelError("One key is given twice.")
        return pairs
    if len(parts) == 1:
        return parts[0].value()
    if any(part.kind == "dots" for part in parts):
        return integers_listed([None if part.kind == "dots" else part.number() for part in parts])
    if brackets in ("(]", "[)") and len(parts) == 2:
        return formula.set()
    return FiniteSet(*(part.number() for part in parts)) if brackets == "{}" else [part.value() for part in parts]


def _subscripted(formula: Formula) -> Any:
    (group,) = formula.parts
    if group.tokens[0] == "{" and [part.kind for part in group.parts] == ["group"]:
        (group,) = group.parts
    return formula.scope.subscripted(formula.tokens[0], group.number(), ranked=group.tokens[0] == "(")


def _apply(call: Call) -> Any:
    function = call.scope.function(call.name)
    if function is None:
        otherwise = f"To multiply, write {call.name}*(...); decimals are written with a point."
        raise ModelError(
            f"There is no function {call.name}. {suggestion(call.name, call.scope.function_names(), otherwise)}"
        )
    return function(call)


def _prefixed(formula: Formula) -> Any:
    return _apply(Call(formula.tokens[0], formula.parts, {}, formula))


def _series(formula: Formula) -> Any:
    ambiguity.refuse_series_in_product(formula)
    *limits, term = formula.parts
    if not limits:
        return _apply(Call(formula.tokens[0], [term], {}, formula))
    (start,) = limits[0].parts if formula.tokens[1] == "_" and len(limits[0].parts) == 1 else (term,)
    if len(limits) == 1 and start.name:
        return _apply(Call(formula.tokens[0], [term, start], {}, formula))
    if len(limits) != 2 or start.kind != "comparison" or start.tokens != ["="]:
        raise ModelError(r"Write the limits of a sum as in \sum_{i=1}^n.")
    return _apply(Call(formula.tokens[0], [term, *start.parts, limits[1]], {}, formula))


def _fraction(formula: Formula) -> Expr:
    if formula.tokens[0] == "binomial":
        return FUNCTIONS["binomial"](Call("binomial", formula.parts, {}, formula))
    top, bottom = formula.parts
    return top.number() / bottom.number()


def _root(formula: Formula) -> Expr:
    *degree, radicand = (part.number() for part in formula.parts)
    return power(radicand, 1 / degree[0]) if degree else sqrt(radicand)


def _sum(formula: Formula) -> Expr | list[Expr]:
    """``a ± b`` is the two ends of an interval."""
    signs, values = ["+", *formula.tokens], [part.number() for part in formula.parts]
    ambiguity.refuse_unclear_reach(formula, values)
    terms = [-value if sign == "-" else value for sign, value in zip(signs, values, strict=True)]
    if "±" in signs[:-1]:
        raise ModelError("Put all that follows ± in brackets.")
    return [Add(*terms[:-1], -terms[-1]), Add(*terms)] if "±" in signs else Add(*terms)


def _signed(formula: Formula) -> Expr:
    if formula.tokens[0] == "±":
        raise ModelError("± stands between the centre of an interval and its half-width.")
    return formula.parts[0].number() * (S.One if formula.tokens[0] == "+" else S.NegativeOne)


def _term(formula: Formula) -> Expr:
    if ambiguity.is_average(formula):
        count, total = formula.parts[1].parts
        return total.number() / count.number()
    ambiguity.refuse_product_after_slash(formula)
    if (longer := reach.extended(formula)) is not None:
        return _term(longer)
    operators, values = ["*", *formula.tokens], [part.number() for part in formula.parts]
    ambiguity.refuse_unclear_reach(formula, values)
    return Mul(*(value ** (-1 if op == "/" else 1) for op, value in zip(operators, values, strict=True)))


def _factorial(formula: Formula) -> Expr:
    if formula.parts[0].kind == "factorial":
        raise ModelError("Write a double factorial out: (2k-1)!! is (2k)!/(2^k k!), and (2k)!! is 2^k k!.")
    return FUNCTIONS["factorial"](Call("a factorial", formula.parts, {}, formula))


def _product(formula: Formula) -> Expr:
    for left, right in pairwise(formula.parts):
        ambiguity.refuse_unclear_neighbours(left, right)
    return Mul(*(part.number() for part in formula.parts))


def _comparison(formula: Formula) -> Boolean:
    sides = pairwise(part.number() for part in formula.parts)
    return And(*(Rel(*pair, "==" if op == "=" else op) for op, pair in zip(formula.tokens, sides, strict=True)))


_READERS: dict[str, Callable[[Formula], Any]] = {
    "number": _number,
    "name": lambda formula: formula.scope.value_of(formula.tokens[0]),
    "group": _group,
    "several": lambda formula: [part.value() for part in formula.parts],
    "subscripted": _subscripted,
    "call": lambda formula: _apply(formula.call()),  # type: ignore[arg-type]
    "prefixed": _prefixed,
    "series": _series,
    "fraction": _fraction,
    "root": _root,
    "absolute": lambda formula: Abs(formula.parts[0].number()),
    "factorial": _factorial,
    "power": lambda formula: power(*(part.number() for part in formula.parts)),
    "signed": _signed,
    "product": _product,
    "term": _term,
    "sum": _sum,
    "span": lambda formula: integers_between(*(part.number() for part in formula.parts)),
    "comparison": _comparison,
    "membership": lambda formula: contains(formula.parts[1].set(), formula.parts[0].number()),
    "negation": lambda formula: Not(formula.parts[0].condition()),
    "both": lambda formula: And(*(part.condition() for part in formula.parts)),
    "either": lambda formula: Or(*(part.condition() for part in formula.parts)),
}
