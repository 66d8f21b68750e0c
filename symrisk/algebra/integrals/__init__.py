"""Definite integrals and sums in one variable.

The range is split at kinks and poles, convergence is read off the behaviour at each end, and only then is the value
sought among a few master kernels. Wherever the parameters decide the way, each case is solved by itself.
"""

from symrisk.algebra.integrals.totals import integrate, summate

__all__ = ["integrate", "summate"]
