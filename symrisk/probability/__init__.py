"""Expectations, moments and sampling laws."""
