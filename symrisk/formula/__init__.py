"""Reads formulas as people type them, in plain text or LaTeX. Text goes through a grammar and is never evaluated."""
