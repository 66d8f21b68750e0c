"""Formulas as LaTeX."""

from __future__ import annotations

from typing import Any

from sympy import latex


def formula(expr: Any) -> str:
    return latex(expr)
