"""The checker: recomputes results from densities and supports alone."""
