"""Risks of vector estimators, and which are best."""
