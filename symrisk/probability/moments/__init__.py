"""Moments of polynomials in sums over the draws, with the sample size symbolic."""

from symrisk.probability.moments.rules import polynomial_covariance, polynomial_expectation, polynomial_variance

__all__ = ["polynomial_covariance", "polynomial_expectation", "polynomial_variance"]
