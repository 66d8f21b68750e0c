"""Reads problem files: their TOML, their models and their questions."""
