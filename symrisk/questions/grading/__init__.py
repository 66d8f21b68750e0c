"""What marking rests on: points of the parameter space, equality there, and the usual slips."""
