"""Vector families, vector data and the linear model."""
