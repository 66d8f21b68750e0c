"""How far a ∑ or a ∏ reaches: over the factors that follow it, as long as one of them still has its index."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sympy import Dummy

if TYPE_CHECKING:
    from symrisk.formula.reading import Formula


def last_series(formula: Formula) -> Formula | None:
    """The last ∑ or ∏ that no bracket closes."""
    if formula.kind in ("term", "product", "signed"):
        return next(filter(None, map(last_series, reversed(formula.parts))), None)
    return formula if formula.kind == "series" else None


def indices_of(series: Formula) -> set[str]:
    """The letter below it, or else those that it may take."""
    return set(series.parts[0].names()[:1]) if "_" in series.tokens else {"i", "j"}


def extended(term: Formula) -> Formula | None:
    """``∑ 1/X_i · c`` as ``∑ (1/X_i) · c``; ``None`` if no series in the ``term`` is cut short."""
    children, parts = term.tree.children, term.parts
    for place, part in enumerate(parts):
        if (series := last_series(part)) is None or term.tokens[place - 1 : place] == ["/"]:
            continue
        later = [at for at in range(place + 1, len(parts)) if _has_index(parts[at], indices_of(series))]
        if later:
            taken, left = children[2 * place + 1 : 2 * later[-1] + 1], children[2 * later[-1] + 1 :]
            longer = _with_tail(part.tree, series.tree, taken)
            return replace(term, tree=_node("term", [*children[: 2 * place], longer, *left]))
    return None


def _has_index(part: Formula, letters: set[str]) -> bool:
    if not any(name.endswith(tuple(letters)) for name in part.names()):
        return False
    index = Dummy(integer=True)  # a sum inside the part binds its own
    return index in part.within(part.scope.binding(dict.fromkeys(letters, index))).number().free_symbols


def _with_tail(tree: Any, series: Any, tail: list[Any]) -> Any:
    *others, last = tree.children
    last = _node("term", [last, *tail]) if tree is series else _with_tail(last, series, tail)
    return _node(tree.data, [*others, last])


def _node(kind: str, children: list[Any]) -> Any:
    from lark import Tree

    node = Tree(kind, children)
    node.meta.start_pos = getattr(children[0], "meta", children[0]).start_pos
    node.meta.end_pos = children[-1].meta.end_pos
    return node
