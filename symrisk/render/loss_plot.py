"""The picture of a loss's law, with its mean and its tail bounds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any


def loss_figure(losses: Sequence[float], risk: float | None, bounds: Mapping[str, float], epsilon: float) -> Any:
    """A histogram of simulated ``losses``, or their masses if they take few values. The figure is not pyplot's."""
    import numpy as np

    from symrisk.render.plots import Picture

    figure = Picture(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    marks = [value for value in (risk, *bounds.values()) if value is not None]
    values, counts = np.unique(np.array(losses, np.float32), return_counts=True)
    left, right = min(0.0, values[0]), 1.08 * max(np.quantile(losses, 1 - epsilon / 4), *marks)
    if len(values) < len(losses) / 100:
        axes.vlines(values, 0, counts / len(losses), color="C0", linewidth=2)
        axes.set_ylabel("probability")
    else:
        heights, edges = np.histogram(losses, bins=120, range=(left, right))
        axes.stairs(heights / len(losses) / np.diff(edges), edges, fill=True, alpha=0.45)
        axes.set_ylabel("density")
    if risk is not None:
        axes.axvline(risk, color="black", label=f"risk = {risk:.3g}")
    for place, (method, bound) in enumerate(bounds.items(), 1):
        name = "exact bound" if method == "exact" else f"{method.capitalize()}'s bound"
        axes.axvline(
            bound, color=f"C{place}", linestyle="-" if method == "exact" else "--", label=f"{name} = {bound:.3g}"
        )
    axes.set(xlabel="loss", xlim=(left - right / 60, right), title=rf"$P(\mathrm{{loss}} \geq B) \leq {epsilon:g}$")
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
