"""What the user states: families, data, losses and the posed problem."""
