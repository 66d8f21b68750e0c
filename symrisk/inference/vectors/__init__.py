"""Estimation of a vector parameter."""
