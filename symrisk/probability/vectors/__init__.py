"""Moments and laws of functions of random vectors, in matrix notation."""
