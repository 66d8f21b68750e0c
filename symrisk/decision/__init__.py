"""Risks, and the choice between rules."""
