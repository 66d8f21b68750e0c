"""Spellings that people read in two ways. Each is refused with both readings, and never guessed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sympy import Expr, Symbol

from symrisk.formula.reach import indices_of, last_series
from symrisk.formula.source import FormulaError

if TYPE_CHECKING:
    from symrisk.formula.reading import Formula


def is_average(term: Formula) -> bool:
    """``1/n ∑ X_i`` and ``1/(n-1) sum(...)``, which nobody reads as one over the sum."""
    if term.tokens != ["/"] or term.parts[0].text != "1" or term.parts[1].kind != "product":
        return False
    count, total, *others = term.parts[1].parts
    is_sum = total.kind in ("series", "call") and total.tokens[0] == "sum"
    return is_sum and not others and count.names() in (["n"], ["m"]) and count.kind in ("name", "group")


def refuse_product_after_slash(term: Formula) -> None:
    """``1/2n``."""
    for operator, before, divisor in zip(term.tokens, term.parts, term.parts[1:], strict=False):
        product = _unsigned(divisor)
        if operator == "/" and product.kind == "product":
            start, split, end = _span(term)[0], _span(product.parts[0])[1], _span(divisor)[1]
            top, source = term.source[start : _span(before)[1]], term.source
            readings = f"{top}/({divisor.text})", f"({source[start:split]})*{source[split:end].strip()}"
            raise _either(source, start, end, *readings)


def refuse_unclear_neighbours(left: Formula, right: Formula) -> None:
    """``1 000``, ``2½``, ``√2n``, ``log 2n``, ``log p(1-p)`` and ``e^2x``."""
    source, (start, split), (resume, end) = left.source, _span(left), _span(right)
    lead = right.parts[0] if right.kind == "power" else right
    if left.kind == "number" and lead.kind == "number":
        raise FormulaError("Two numbers stand side by side. Join them, or put * between them.", source, start, end)
    if left.kind == "number" and right.kind == "fraction" and all(_is_numeral(part) for part in right.parts):
        raise _either(source, start, end, f"{left.text} + {right.text}", f"{left.text}*{right.text}")
    is_bare = lead.kind in ("name", "number", "subscripted")
    if left.kind == "prefixed" and left.parts[0].kind != "group":
        inner, is_root = _span(left.parts[0])[0], left.tokens[0] in ("sqrt", "cbrt")
        if (is_bare and split == resume) if is_root else (is_bare or lead.kind == "group"):
            whole = f"{source[start:inner].strip()}({source[inner:end]})"
            raise _either(source, start, end, whole, f"({left.text})*{right.text}")
    if is_bare and left.kind == "power" and left.parts[0].name == "e" and _unsigned(left.parts[1]).kind != "group":
        exponent = source[_span(left.parts[1])[0] : end]
        raise _either(source, start, end, f"e^({exponent})", f"({left.text})*{right.text}")


def refuse_unclear_reach(whole: Formula, values: Sequence[Expr]) -> None:
    """``1/∑ X_i · i``, ``∑ X_i - Y_i`` and ``∏ X_i/θ``. ``values`` are those of the parts of a sum or a term."""
    for place, part in enumerate(whole.parts[:-1]):
        if (series := last_series(part)) is None:
            continue
        free = {one.name for value in values[place + 1 :] for one in value.free_symbols if type(one) is Symbol}
        if free & indices_of(series) or (series.tokens[0] == "prod" and whole.kind == "term"):
            raise _either_reach(series, _span(series)[1], _span(whole)[1])


def refuse_series_in_product(series: Formula) -> None:
    """``∏ X_i ∏ Y_i``, where the second sign may or may not stand under the first."""
    term = series.parts[-1]
    inner = term.parts[-1] if series.tokens[0] == "prod" and term.kind == "product" else None
    if inner and inner.kind == "series" and indices_of(series) & indices_of(inner):
        raise _either_reach(series, _span(term.parts[-2])[1], _span(series)[1])


def _either_reach(series: Formula, split: int, end: int) -> FormulaError:
    source, start, term = series.source, _span(series)[0], _span(series.parts[-1])[0]
    readings = f"{source[start:term]}({source[term:end]})", f"({source[start:split]}){source[split:end]}"
    return _either(source, start, end, *readings)


def _is_numeral(group: Formula) -> bool:
    return [part.kind for part in group.parts] == ["number"]


def _unsigned(formula: Formula) -> Formula:
    return _unsigned(formula.parts[0]) if formula.kind == "signed" else formula


def _span(formula: Formula) -> tuple[int, int]:
    return formula.tree.meta.start_pos, formula.tree.meta.end_pos


def _either(source: str, start: int, end: int, one: str, other: str) -> FormulaError:
    return FormulaError(f"{source[start:end]} can be read in two ways. Write {one} or {other}.", source, start, end)
