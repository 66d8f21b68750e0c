"""Unbiased estimation: the function of a complete sufficient statistic that has a given mean."""
