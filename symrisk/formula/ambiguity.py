"""Spellings that people read in two ways. Each is refused with both readings, and never guessed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from symrisk.formula.source import FormulaError

if TYPE_CHECKING:
    from symrisk.formula.reading import Formula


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
    """``1 000``, ``2½``, ``√2n``, ``log 2n`` and ``e^2x``."""
    source, (start, split), (resume, end) = left.source, _span(left), _span(right)
    lead = right.parts[0] if right.kind == "power" else right
    if left.kind == "number" and lead.kind == "number":
        raise FormulaError("Two numbers stand side by side. Join them, or put * between them.", source, start, end)
    if left.kind == "number" and right.kind == "fraction" and all(_is_numeral(part) for part in right.parts):
        raise _either(source, start, end, f"{left.text} + {right.text}", f"{left.text}*{right.text}")
    if lead.kind not in ("name", "number", "subscripted"):
        return
    if left.kind == "prefixed" and left.parts[0].kind != "group":
        inner = _span(left.parts[0])[0]
        if split == resume or left.tokens[0] not in ("sqrt", "cbrt"):
            whole = f"{source[start:inner].strip()}({source[inner:end]})"
            raise _either(source, start, end, whole, f"({left.text})*{right.text}")
    if left.kind == "power" and left.parts[0].name == "e" and _unsigned(left.parts[1]).kind != "group":
        exponent = source[_span(left.parts[1])[0] : end]
        raise _either(source, start, end, f"e^({exponent})", f"({left.text})*{right.text}")


def _is_numeral(group: Formula) -> bool:
    return [part.kind for part in group.parts] == ["number"]


def _unsigned(formula: Formula) -> Formula:
    return _unsigned(formula.parts[0]) if formula.kind == "signed" else formula


def _span(formula: Formula) -> tuple[int, int]:
    return formula.tree.meta.start_pos, formula.tree.meta.end_pos


def _either(source: str, start: int, end: int, one: str, other: str) -> FormulaError:
    return FormulaError(f"{source[start:end]} can be read in two ways. Write {one} or {other}.", source, start, end)
