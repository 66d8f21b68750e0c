"""Pictures of risks. Importing this loads matplotlib; pyplot and its global state are never touched."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from sympy import Product, Sum

from symrisk.model.atoms import sources_of
from symrisk.render.names import name_latex
from symrisk.render.printer import Printer

#: Colours that stay apart for colour-blind readers, and dashes that stay apart in print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_DASHES = ("-", "--", "-.", ":")
_MOST_COLUMNS = 3
_MOST_NAMED_POINTS = 32
_MATHTEXT = {r"\lvert": "|", r"\rvert": "|", r"\lbrace": r"\{", r"\rbrace": r"\}", r"\le ": r"\leq ", r"\ge ": r"\geq "}

Place = tuple[float, float]


class Picture(Figure):
    """A figure that a notebook shows by itself."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


@dataclass(frozen=True)
class Panel:
    title: str
    x: Any
    #: One array of risks for each estimator; nan where there is none.
    curves: Sequence[Any]
    #: How far each may be off, so that noise is not taken for a crossing.
    errors: Sequence[Any]
    #: Whether the parameter space ends where the picture does, so that a maximum there is a true one.
    ends_are_real: tuple[bool, bool] = (False, False)
    is_discrete: bool = False


def math_text(expr: Any, symbols: Iterable[Any] = ()) -> str:
    """A formula as matplotlib typesets it, or as plain text if it needs more of LaTeX than matplotlib has.

    ``symbols`` are all those of the problem, from which it must be told apart.
    """
    written = Printer(symbols=symbols).formula(expr, inline=True)
    sizes = {source.size for source in sources_of(expr)}
    if all(last in sizes for total in expr.atoms(Sum, Product) for *_, last in total.limits):
        written = re.sub(r"\\(sum|prod)_\{[^{}]*=1\}\^\{[^{}]*\}", r"\\\1", written)
    for command, known in _MATHTEXT.items():
        written = written.replace(command, known)
    return _drawable(f"${written}$", str(expr))


def label_text(name: str) -> str:
    """A name such as phat1 is typeset; words stay words."""
    is_letter = name.isidentifier() and r"\mathrm" not in (typeset := name_latex(name))
    return _drawable(f"${typeset}$" if is_letter else name, name)


def _drawable(text: str, plain: str) -> str:
    try:
        MathTextParser("path").parse(text)
    except ValueError:
        return plain.replace("$", r"\$")
    return text


def risk_figure(panels: Sequence[Panel], labels: Sequence[str], x_label: str) -> Figure:
    columns = min(len(panels), _MOST_COLUMNS if len(panels) != 4 else 2)
    rows = -(-len(panels) // columns)
    figure = Picture(figsize=(1.6 + 3.7 * columns, 0.6 + 3.2 * rows), layout="constrained")
    for number, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, number + 1)
        _draw(axes, panel, labels)
        axes.set(xlabel=x_label, ylabel="risk" if number % columns == 0 else "", title=panel.title)
    lines = figure.axes[0].lines[: len(labels)]
    figure.legend(lines, labels, loc="outside lower center", ncols=min(len(labels), columns + 1), frameon=False)
    return figure


def _draw(axes: Axes, panel: Panel, labels: Sequence[str]) -> None:
    for number, (curve, label) in enumerate(zip(panel.curves, labels, strict=True)):
        style = {"marker": "o", "markersize": 3, "linewidth": 0.8} if panel.is_discrete else {"linewidth": 1.8}
        axes.plot(panel.x, curve, _DASHES[number % 4], color=_COLOURS[number % 6], label=label, **style)
    if missing := [label for label, curve in zip(labels, panel.curves, strict=True) if not np.isfinite(curve).any()]:
        words = f"no finite risk was found for {', '.join(missing)}"
        axes.text(0.5, 0.98, words, transform=axes.transAxes, ha="center", va="top", fontsize=8)
    crossings = sorted(() if panel.is_discrete else _crossings(panel))
    top, written = _ceiling(panel, crossings), list[Place]()
    span, noted = panel.x[-1] - panel.x[0], -np.inf
    for number, (curve, error) in enumerate(zip(panel.curves, panel.errors, strict=True)):
        for place, (x, y) in enumerate(_maxima(panel, curve, error)):
            if y <= top:
                axes.plot(x, y, "^", color=_COLOURS[number % 6], clip_on=False, gid="maximum")
                side = "left" if x == panel.x[0] else "right" if x == panel.x[-1] else "center"
                is_crowded = any(abs(x - u) < span / 6 and abs(y - v) < top / 16 for u, v in written)
                _note(
                    axes, "" if place else f"{y:.3g}", (x, y), (0, -14 if is_crowded else 6), side, _COLOURS[number % 6]
                )
                written.append((x, y))
    for x, y in crossings:
        axes.plot(x, y, "o", color="black", markerfacecolor="white", markersize=5, gid="crossing")
        axes.vlines(x, 0, y, colors="0.6", linestyles=":", linewidth=0.8)
        if x - noted > span / 10:
            _note(axes, f"{x:.3g}", (x, 0), (2, 3), "left", "0.3")
            noted = x
    axes.set_ylim(min(0.0, 1.1 * float(np.nanmin(panel.curves))), top)
    axes.margins(x=0.02 if panel.is_discrete else 0)
    axes.spines[["top", "right"]].set_visible(False)


def _note(axes: Axes, text: str, place: Place, offset: Place, side: str, colour: str) -> None:
    axes.annotate(text, place, offset, textcoords="offset points", ha=side, fontsize=8, color=colour)


def _ceiling(panel: Panel, crossings: Sequence[Place]) -> float:
    """The top of the picture. A curve that runs off to infinity must not flatten the others."""
    finite = [curve[np.isfinite(curve)] for curve in panel.curves if np.isfinite(curve).any()]
    highest = max(float(curve.max()) for curve in finite)
    ordinary = max(float(np.quantile(curve, 0.8)) for curve in finite)
    if crossings and not all(panel.ends_are_real):
        ordinary = min(ordinary, max(0.6 * max(y for _, y in crossings), *(float(curve.min()) / 3 for curve in finite)))
    humps = (float(curve[at]) for curve in finite if _is_hump(curve, at := int(curve.argmax())))
    return 1.15 * max([min(highest, 4 * ordinary) if ordinary > 0 else highest, *humps]) or 1.0


def _is_hump(curve: Any, at: int) -> bool:
    """Whether the curve turns there, and is not at a pole or an end."""
    return 0 < at < len(curve) - 1 and bool(min(curve[at - 1], curve[at + 1]) > curve[at] - 0.02 * abs(curve[at]))


def _maxima(panel: Panel, curve: Any, error: Any) -> Iterator[Place]:
    if not np.isfinite(curve).any():
        return
    top, slack = np.nanmax(curve), 2 * float(np.nanmax(error)) + 1e-9 * abs(np.nanmax(curve))
    if top - np.nanmin(curve) <= slack:
        return
    padded = np.r_[-np.inf, np.nan_to_num(curve, nan=-np.inf), -np.inf]
    (peaks,) = np.nonzero((curve >= top - 1e-4 * abs(top)) & (curve > padded[:-2]) & (curve >= padded[2:]))
    cut_off = [at for at, is_real in zip((0, len(curve) - 1), panel.ends_are_real, strict=True) if not is_real]
    peaks = peaks[np.diff(panel.x[peaks], prepend=-np.inf) > (panel.x[-1] - panel.x[0]) / 200]
    # Beside a gap, such as an open end, the highest value drawn is only the last on the way up.
    peaks = peaks[[panel.is_discrete or np.isfinite(curve[max(at - 1, 0) : at + 2]).all() for at in peaks]]
    if not any(curve[at] >= top - slack for at in cut_off):
        yield from ((float(panel.x[at]), float(curve[at])) for at in peaks[:4])


def sign_changes(gap: Any, noise: Any) -> list[tuple[int, int]]:
    """The neighbouring places, among those where ``gap`` stands out from the noise, at which its signs differ."""
    (clear,) = np.nonzero(np.abs(gap) > noise)
    return [(int(left), int(right)) for left, right in pairwise(clear) if gap[left] * gap[right] < 0]


def _crossings(panel: Panel) -> Iterator[Place]:
    for (one, error), (other, more) in combinations(zip(panel.curves, panel.errors, strict=True), 2):
        gap = one - other
        for left, right in sign_changes(gap, error + more + 1e-10 * (np.abs(one) + np.abs(other))):
            share = gap[left] / (gap[left] - gap[right])
            x, y = (float(values[left] + share * (values[right] - values[left])) for values in (panel.x, one))
            yield x, y


def risk_set_figure(
    states: Sequence[str],
    points: Mapping[int, Place],
    admissible: Sequence[int],
    minimax: Place,
    prior: Sequence[float] | None,
) -> Figure:
    figure = Picture(figsize=(5.4, 5.4), layout="constrained")
    axes = figure.add_subplot()
    axes.fill(*zip(*_hull(list(points.values())), strict=True), color=_COLOURS[0], alpha=0.12, label="risk set")
    axes.plot(*zip(*points.values(), strict=True), "o", color="0.35", markersize=4)
    boundary = sorted({points[number] for number in admissible})
    axes.plot(*zip(*boundary, strict=True), "-o", color=_COLOURS[0], linewidth=2.2, markersize=5, label="admissible")
    axes.plot(*minimax, "*", color=_COLOURS[1], markersize=13, label="minimax", gid="minimax")
    named = points if len(points) <= _MOST_NAMED_POINTS else admissible[:_MOST_NAMED_POINTS]
    for place in {points[number] for number in named}:
        names = ", ".join(rf"\delta_{{{number}}}" for number in named if points[number] == place)
        axes.annotate(f"${names}$", place, (5, 4), textcoords="offset points", fontsize=9)
    low, high = min(0.0, *map(min, points.values())), max(map(max, points.values()))
    limits = (low - 0.04 * (high - low or 1), high + 0.1 * (high - low or 1))
    axes.axline((0, 0), slope=1, color="0.6", linestyle=":", linewidth=0.9)
    if prior is not None:
        x, y = min(points.values(), key=lambda point: prior[0] * point[0] + prior[1] * point[1])
        axes.axline((x, y), (x + prior[1], y - prior[0]), color=_COLOURS[2], linestyle="--", label="Bayes line")
    across, up = (f"risk in state {label_text(state)}" for state in states)
    axes.set(xlim=limits, ylim=limits, xlabel=across, ylabel=up, aspect="equal")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _hull(points: list[Place]) -> list[Place]:
    """The corners of the convex hull in order, by Andrew's monotone chain."""
    corners: list[Place] = []
    for ordered in (sorted(set(points)), sorted(set(points), reverse=True)):
        chain: list[Place] = []
        for x, y in ordered:
            while len(chain) > 1 and (chain[-1][0] - chain[-2][0]) * (y - chain[-2][1]) <= (
                chain[-1][1] - chain[-2][1]
            ) * (x - chain[-2][0]):
                chain.pop()
            chain.append((x, y))
        corners += chain
    return corners
