"""Estimates how wide a LaTeX formula is set, and breaks one that is too wide: at + and −, else between factors."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

#: In ems: 6.5 inches of 11-point type, less a margin for the estimate's error.
LINE_WIDTH = 40.0

_TOKEN = re.compile(r"\\(?:begin|end)\{\w+\*?\}|\\text\{[^{}]*\}|\\[A-Za-z]+|\\.|\S", re.S)
_TAKES = {
    r"\frac": 2,
    r"\dfrac": 2,
    r"\tfrac": 2,
    r"\binom": 2,
    r"\sqrt": 1,
    r"\boxed": 1,
    "^": 1,
    "_": 1,
} | dict.fromkeys(
    (r"\mathrm", r"\mathbf", r"\mathbb", r"\mathcal", r"\mathsf", r"\hat", r"\bar", r"\tilde", r"\check", r"\overline"),
    1,
)
_SIGNS = {"+", "-"}
_RELATIONS = {
    "=",
    "<",
    ">",
    r"\le",
    r"\ge",
    r"\ne",
    r"\leq",
    r"\geq",
    r"\sim",
    r"\propto",
    r"\in",
    r"\mid",
    r"\Bigm\vert",
    r"\approx",
    r"\to",
}
_OPERATOR = re.compile(r"\\(sum|prod|int|sup|inf|max|min|lim|mathrm|psi)|[EFIKP]")
_NO_FACTOR = re.compile(r"[,.;:!/d]|\\([, ]|q?quad|r[vV]ert|iff|implies|xrightarrow|c[au]p|bmod|pm)")
_WIDTHS = (
    dict.fromkeys((*_SIGNS, r"\times", r"\pm"), 1.23)
    | dict.fromkeys(_RELATIONS, 1.34)
    | dict.fromkeys((*"()[]!il", r"\lvert", r"\rvert", "|"), 0.39)
    | dict.fromkeys((r"\sum", r"\prod", r"\log", r"\exp", r"\sin", r"\cos", r"\sup", r"\inf", r"\lim"), 1.65)
    | dict.fromkeys((r"\max", r"\min", r"\tanh", r"\cosh", r"\sinh", r"\qquad", r"\Longrightarrow"), 2.05)
    | {
        r"\iff": 3.0,
        r"\implies": 2.8,
        r"\quad": 1.0,
        r"\,": 0.17,
        "\\ ": 0.33,
        ",": 0.45,
        r"\cdot": 0.73,
        r"\dots": 1.35,
    }
    | {r"\int": 1.0, r"\infty": 1.0, "m": 0.88, "w": 0.75, "&": 0.0, r"\displaystyle": 0.0}
)


@dataclass(frozen=True)
class _Node:
    """A token with its arguments, a ``{}`` group, a bracket pair with its contents, or an environment."""

    head: str
    parts: tuple[tuple[_Node, ...], ...] = ()
    tail: str = ""
    scripts: tuple[_Node, ...] = ()

    def __str__(self) -> str:
        if self.head in _TAKES:
            text = self.head + "".join(f"{{{_joined(part)}}}" for part in self.parts)
        else:
            text = _spaced((self.head, *map(_joined, self.parts), self.tail))
        return text + "".join(map(str, self.scripts))


class _Fragment(NamedTuple):
    text: str
    width: float
    #: The cost of starting a line here; ``None`` forbids it.
    penalty: float | None


def width(latex: str) -> float:
    return _width(_parse(latex))


def broken(latex: str, room: float) -> list[str]:
    """``latex`` as lines that each fit ``room``, as far as it can be broken."""
    nodes = _parse(latex)
    if _width(nodes) <= room:
        return [latex]
    fragments = list(_fragments(nodes, room, 0))
    lines, start = [], 0
    while start < len(fragments):
        stop = _best_break(fragments, start, room)
        is_factor = start and (fragments[start].penalty or 0) % 1 == 0.5
        lead = r"\times " if is_factor else "{} " if start and fragments[start].text[0] in "+-" else ""
        lines.append(lead + _spaced(fragment.text for fragment in fragments[start:stop]))
        start = stop
    return lines


def _best_break(fragments: list[_Fragment], start: int, room: float) -> int:
    used, options = 1.3 if start else 0.0, list[tuple[float, int]]()
    for stop in range(start + 1, len(fragments) + 1):
        used += fragments[stop - 1].width
        if used > room and options:
            break
        if stop == len(fragments):
            return stop
        if (penalty := fragments[stop].penalty) is not None:
            options.append((penalty + 6 * (1 - used / room) ** 2, stop))
    return min(options)[1]


def _fragments(nodes: tuple[_Node, ...], room: float, depth: int) -> Iterator[_Fragment]:
    """Whole penalties are for signs and commas; those that end in a half are between factors."""
    before = None
    for node in nodes:
        penalty = None if before is None else _penalty(before, node, depth)
        opened = list(_opened(node, room, depth + 1)) if _width((node,)) > room - 3 else []
        first, *rest = opened or [_Fragment(str(node), _width((node,)), None)]
        yield first._replace(penalty=penalty)
        yield from rest
        before = node


def _penalty(before: _Node, node: _Node, depth: int) -> float | None:
    if before.head in (*_SIGNS, *_RELATIONS, r"\cdot", "/", r"\times") or before.head.startswith(r"\text"):
        return None
    if node.head in (r"\text{ or }", r"\text{ and }", r"\text{ for }"):
        return depth - 2
    if (
        node.head in (*_SIGNS, *_RELATIONS)
        or node.head.startswith(r"\text")
        or before.head in (",", r"\quad", r"\qquad")
    ):
        return None if node.head in (r"\quad", r"\qquad", "\\ ") and before.head != "," else depth
    if node.head == r"\cdot":
        return depth + 1
    is_closed = before.tail or before.head in (r"\frac", r"\sqrt", r"\,") or (before.scripts and before.head == "e")
    is_closed = is_closed or (before.scripts and _width((before,)) > 8)
    is_new = not _NO_FACTOR.fullmatch(node.head)
    return depth + 2.5 if is_closed and is_new and before.head != "{" and not _is_operator(before) else None


def _is_operator(node: _Node) -> bool:
    """Whether it acts on what follows, which no × may then lead: ∑, sup, d/dθ, or the Iₓ of Iₓ(a, b)."""
    if node.head == r"\frac":
        return [[one.head for one in part[:1]] for part in node.parts] in ([["d"], ["d"]], [[r"\partial"]] * 2)
    return bool(_OPERATOR.fullmatch(node.head))


def _opened(node: _Node, room: float, depth: int) -> Iterator[_Fragment]:
    """The node in a shape that can run over several lines, if it has one."""

    def enclosed(left: str, inside: tuple[_Node, ...], right: str, penalty: float | None = None) -> Iterator[_Fragment]:
        yield _Fragment(left, width(left), penalty)
        yield from _fragments(inside, room - 1, depth)
        yield _Fragment(right, width(right), None)

    scripts = "".join(map(str, node.scripts))
    if node.head == r"\frac":
        top, bottom = node.parts
        if _width(bottom) < room - 4:
            yield _Fragment(rf"\frac{{1}}{{{_joined(bottom)}}}", _width(bottom) + 0.3, None)
            yield from enclosed(r"\Bigl[", top, r"\Bigr]", depth + 1.5)
        else:
            yield from enclosed(r"\Bigl[", top, r"\Bigr]")
            yield from enclosed(r"\Bigl[", bottom, r"\Bigr]^{-1}", depth - 0.5)
    elif node.head == r"\sqrt":
        yield from enclosed(r"\Bigl[", node.parts[0], r"\Bigr]^{1/2}")
    elif node.head == r"\begin{cases}":
        rows = (_case(*_split(row, "&"), room=room - 3) for row in _split(node.parts[0], r"\\"))
        text = r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"
        yield _Fragment(text, width(text), None)
    elif node.head == "{" and not scripts:
        yield from _fragments(node.parts[0], room, depth)
    elif node.tail and node.head != "{" and not node.head.startswith(r"\begin"):
        left, right = node.head.removeprefix(r"\left"), node.tail.removeprefix(r"\right")
        yield from enclosed(rf"\Bigl{left}", node.parts[0], rf"\Bigr{right}{scripts}")


def _case(value: tuple[_Node, ...], condition: tuple[_Node, ...] = (), *, room: float) -> str:
    """One branch in a single column, with its condition below it if need be."""
    lines = broken(rf"{_joined(value)} \quad {_joined(condition)}", room - 1)
    return r" \\ \quad ".join(lines)


def _split(nodes: tuple[_Node, ...], mark: str) -> list[tuple[_Node, ...]]:
    cells: list[tuple[_Node, ...]] = [()]
    for node in nodes:
        cells = [*cells, ()] if node.head == mark else [*cells[:-1], (*cells[-1], node)]
    return cells


def _joined(nodes: tuple[_Node, ...]) -> str:
    return _spaced(map(str, nodes))


def _spaced(tokens: Iterable[str]) -> str:
    """Spaces only where they help a reader of the source: after a command, and around a sign."""
    text = ""
    for token in filter(None, tokens):
        is_tight = token[0] in "),.]!/" or text[-1:] in "([/{" or (token[0] in "(}" and text[-1] not in "+-=,")
        runs_on = token[0].isalnum() and text[-1:].isalnum() and not re.search(r"\\[A-Za-z]+$", text)
        text += token if is_tight or runs_on else f" {token}"
    return text


def _width(nodes: tuple[_Node, ...], small: bool = False) -> float:
    return sum(_node_width(node, small) for node in nodes)


def _node_width(node: _Node, small: bool) -> float:
    raised = max((0.76 * _width(script.parts[0], True) + 0.05 for script in node.scripts), default=0.0)
    inner = [_width(part, small) for part in node.parts]
    if node.head.startswith(r"\begin"):
        rows = [[_width(cell) for cell in _split(row, "&")] for row in _split(node.parts[0], r"\\")]
        columns = [max(row[at] for row in rows if at < len(row)) for at in range(max(map(len, rows)))]
        return sum(columns) + len(columns) + 1.0 + raised
    if node.head.startswith(r"\text"):
        return 0.47 * (len(node.head) - 7) + raised
    if _TAKES.get(node.head) == 2:
        return max(inner) + (1.6 if node.head == r"\binom" else 0.3) + raised
    if node.parts:
        frame = {r"\sqrt": 1.0, r"\boxed": 0.7, "(": 0.78, "[": 0.6, r"\lbrace": 1.0}.get(
            node.head, 1.65 * node.head.startswith(r"\left")
        )
        return sum(inner) + frame + raised
    plain = 0.82 if node.head.lstrip("\\")[:1].isupper() else 0.5 if node.head.isdigit() else 0.58
    return (0.8 if small and node.head in (*_SIGNS, *_RELATIONS) else _WIDTHS.get(node.head, plain)) + raised


def _parse(latex: str) -> tuple[_Node, ...]:
    tokens = _TOKEN.findall(latex)[::-1]

    def sequence(*closers: str) -> tuple[_Node, ...]:
        nodes: list[_Node] = []
        while tokens and not tokens[-1].startswith(closers):
            node = single()
            if node.head in "^_" and nodes:
                last = nodes.pop()
                node = _Node(last.head, last.parts, last.tail, (*last.scripts, node))
            nodes.append(node)
        return tuple(nodes)

    def single() -> _Node:
        token = tokens.pop()
        if token in _TAKES and tokens and tokens[-1] != "[":
            arguments = (single() for _ in range(_TAKES[token]))
            return _Node(
                token, tuple(one.parts[0] if one.head == "{" and not one.scripts else (one,) for one in arguments)
            )
        if token == r"\left":
            return _Node(token + tokens.pop(), (sequence(r"\right"),), tokens.pop() + tokens.pop())
        if token == "{" or token.startswith(r"\begin"):
            return _Node(token, (sequence("}" if token == "{" else r"\end"),), tokens.pop())
        if token == r"\lbrace" and r"\rbrace" in tokens:
            return _Node(token, (sequence(r"\rbrace"),), tokens.pop())
        if token in "([" and _closes_plainly(tokens, token):
            return _Node(token, (sequence(")" if token == "(" else "]"),), tokens.pop())
        return _Node(
            token + tokens.pop()
            if token.lower().startswith(r"\big") and len(token) <= 6 and token[-3:] not in ("cup", "cap")
            else token
        )

    return sequence()


def _closes_plainly(tokens: list[str], opener: str) -> bool:
    """Whether the bracket has its own partner, as that of (0, 1] has not."""
    depth = 0
    for token in reversed(tokens):
        if token in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}"):
            if depth == 0:
                return token == (")" if opener == "(" else "]")
            depth -= 1
    return False
