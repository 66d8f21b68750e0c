"""Says what the special functions and the conventions on a page are, since books differ on their letters."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import sympy as sp
from sympy import Basic, S

from symrisk.model import families as f
from symrisk.model.quantile import Quantile

_NORMAL = (sp.erf, sp.erfc, sp.erfinv, sp.erfcinv)


def _is(*kinds: Any) -> Callable[[Any], bool]:
    return lambda part: isinstance(part, kinds)


def _counts(kind: type, start: Callable[[Any], Any]) -> Callable[[Any], bool]:
    return lambda law: isinstance(law, kind) and law.start == start(law)  # type: ignore[attr-defined]


#: How each is printed, what shows that those letters mean it, and the words.
_ENTRIES: tuple[tuple[str, Callable[[Any], bool], str], ...] = (
    (r"\Phi", _is(*_NORMAL, Quantile), r"$\Phi$ is the standard normal distribution function"),
    (r"\varphi", _is(*_NORMAL), r"$\varphi$ is the standard normal density"),
    ("F^{-1}", _is(Quantile), "$F^{-1}$ is the quantile function of the law that it names"),
    (r"\psi", _is(sp.polygamma), r"$\psi = \Gamma'/\Gamma$ is the digamma function"),
    (r"\gamma_{\mathrm{E}}", lambda part: part is S.EulerGamma, r"$\gamma_{\mathrm{E}}$ is Euler's constant"),
    (r"\gamma", lambda part: part is S.EulerGamma, r"$\gamma$ is Euler's constant"),
    (r"\gamma", _is(sp.lowergamma), r"$\gamma(\cdot, \cdot)$ is the lower incomplete gamma function"),
    (r"\Gamma", _is(sp.uppergamma), r"$\Gamma(\cdot, \cdot)$ is the upper incomplete gamma function"),
    (r"\mathrm{B}", _is(sp.beta), r"$\mathrm{B}$ is the beta function"),
    ("I_{", _is(sp.betainc_regularized), "$I$ is the regularised incomplete beta function"),
    ("I_{", _is(sp.besseli), "$I$ is the modified Bessel function of the first kind"),
    ("K_{", _is(sp.besselk), "$K$ is the modified Bessel function of the second kind"),
    ("H_{", lambda part: isinstance(part, sp.harmonic) and part.args[1:] in ((), (1,)), r"$H_k = \sum_{j=1}^k 1/j$"),
    ("H_{", lambda part: isinstance(part, sp.harmonic) and len(part.args) > 1, r"$H_k^{(r)} = \sum_{j=1}^k 1/j^r$"),
    ("_{1}F_{1}", _is(sp.hyper), "${}_1F_1$ is the confluent hypergeometric function"),
    ("_{2}F_{1}", _is(sp.hyper), "${}_2F_1$ is Gauss's hypergeometric function"),
    (r"\right)}_{", _is(sp.ff), r"$(x)_k = x (x - 1) \cdots (x - k + 1)$"),
    (r"^{\left(", _is(sp.rf), r"$x^{(k)} = x (x + 1) \cdots (x + k - 1)$"),
    (r"\zeta", _is(sp.zeta), r"$\zeta$ is the zeta function"),
    (r"\mathrm{Ei}", _is(sp.Ei), r"$\mathrm{Ei}$ is the exponential integral"),
    (r"\mathrm{E}_{", _is(sp.expint), r"$\mathrm{E}_k$ is the generalised exponential integral"),
    ("W", _is(sp.LambertW), "$W$ is Lambert's function"),
    (
        r"\delta_{",
        lambda law: isinstance(law, f.Mixture) and not all(isinstance(part, f.Family) for part, _ in law.args),
        r"$\delta_x$ is a point mass at $x$",
    ),
    ("{Geometric}", _counts(f.Geometric, lambda _: 1), "the geometric law counts trials, not failures"),
    ("{Geometric}", _counts(f.Geometric, lambda _: 0), "the geometric law counts failures"),
    ("{NegativeBinomial}", _counts(f.NegativeBinomial, lambda _: 0), "the negative binomial law counts failures"),
    ("{NegativeBinomial}", _counts(f.NegativeBinomial, lambda law: law.r), "the negative binomial law counts trials"),
)


def meanings(written: str, formulas: Iterable[Any]) -> list[str]:
    """A clause for each notation in the text ``written``, which was printed from ``formulas``."""
    seen = [entry for entry in _ENTRIES if entry[0] in written]
    if r"\gamma_{\mathrm{E}}" in written:  # then a plain γ is the user's own
        seen = [entry for entry in seen if not entry[2].startswith(r"$\gamma$")]
    parts = [part for one in formulas if isinstance(one, Basic) for part in sp.preorder_traversal(one)] if seen else []
    return [words for _, is_meant, words in seen if any(map(is_meant, parts))]
