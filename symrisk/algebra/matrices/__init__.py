"""Algebra in matrix notation, the same for a dimension of 3, of 1000 or of d."""
