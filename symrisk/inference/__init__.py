"""Posteriors, Bayes rules, likelihood, unbiased estimation and limits."""
