"""sympy's functions, by name, as functions of arrays."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from symrisk.numeric import special
from symrisk.numeric.arrays import Array, np

_IN_NUMPY = {name: name for name in ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh")} | {
    f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
}
_IN_SPECIAL = (
    *("gamma", "binomial", "zeta", "digamma", "polygamma", "harmonic", "erf", "erfc"),
    *("lowergamma", "uppergamma", "betainc", "betainc_regularized", "besselk"),
)
_IN_MPMATH = {
    name: name for name in ("besseli", "besselj", "bessely", "erfi", "erfinv", "expint", "polylog", "lerchphi")
}
_IN_MPMATH |= {"Ei": "ei", "Si": "si", "Ci": "ci", "li": "li"}


@cache
def array_functions() -> dict[str, Callable[..., Array]]:
    precise = special.precise()
    return {
        **{name: getattr(np, theirs) for name, theirs in _IN_NUMPY.items()},
        **{name: getattr(special, name) for name in _IN_SPECIAL},
        **{name: partial(special.one_by_one, getattr(precise, theirs)) for name, theirs in _IN_MPMATH.items()},
        "LambertW": partial(special.one_by_one, lambda x, branch=0: precise.lambertw(x, int(branch))),
        "factorial": lambda x: special.gamma(x + 1),
        "loggamma": special.log_gamma,
        "beta": lambda a, b: np.exp(special.log_beta(a, b)),
        "FallingFactorial": lambda x, k: special.binomial(x, k) * special.gamma(k + 1),
        "RisingFactorial": lambda x, k: special.binomial(x + k - 1, k) * special.gamma(k + 1),
        "cot": lambda x: 1 / np.tan(x),
        "coth": lambda x: 1 / np.tanh(x),
        "sech": lambda x: 1 / np.cosh(x),
        "sec": lambda x: 1 / np.cos(x),
        "csc": lambda x: 1 / np.sin(x),
        "re": lambda x: x,
        "conjugate": lambda x: x,
        "im": lambda x: 0 * x,
        "Mod": np.mod,
        "KroneckerDelta": lambda a, b: 1.0 * (a == b),
    }


#: log |f| for the functions that overflow long before the densities that they are part of.
LOGARITHMS: dict[str, Callable[..., Array]] = {
    "exp": lambda x: x,
    "gamma": special.log_gamma,
    "factorial": lambda x: special.log_gamma(x + 1),
    "binomial": special.log_binomial,
    "beta": special.log_beta,
    "lowergamma": special.log_lowergamma,
    "uppergamma": special.log_uppergamma,
    "besselk": special.log_besselk,
    "FallingFactorial": lambda x, k: special.log_binomial(x, k) + special.log_gamma(k + 1),
    "RisingFactorial": lambda x, k: special.log_binomial(x + k - 1, k) + special.log_gamma(k + 1),
    "cosh": lambda x: np.logaddexp(x, -x) - np.log(2),
}
