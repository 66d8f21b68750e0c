"""The grammar of typed formulas."""
