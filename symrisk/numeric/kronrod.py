"""The Gauss–Kronrod rule, and the panels that it is applied to."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from symrisk.numeric.arrays import Array, np

# The 15-point Kronrod rule and the 7-point Gauss rule inside it (QUADPACK's qk15), from the end to the middle.
_NODES = (
    *(0.991455371120812639, 0.949107912342758525, 0.864864423359769073, 0.741531185599394440),
    *(0.586087235467691130, 0.405845151377397167, 0.207784955007898468, 0.0),
)
_KRONROD = (
    *(0.022935322010529225, 0.063092092629978553, 0.104790010322250184, 0.140653259715525919),
    *(0.169004726639267903, 0.190350578064785410, 0.204432940075298892, 0.209482141084727828),
)
_GAUSS = (0, 0.129484966168869693, 0, 0.279705391489276668, 0, 0.381830050505118945, 0, 0.417959183673469388)
#: Where the integrand is looked at once more, between the last node and the end.
_PROBE = 0.9998


class Rule(NamedTuple):
    """Nodes on (−1, 1) and their weights."""

    nodes: Array
    weights: Array
    #: Columns of weights whose sums vanish for a polynomial. Their sizes add up to the estimate of the error.
    nulls: Array


@cache
def kronrod_rule(*, with_probes: bool) -> Rule:
    """A jump between the last node and the end escapes both rules. A probe there differs from what the nodes imply."""
    nodes, kronrod, gauss = (np.r_[half, half[-2::-1]] for half in (_NODES, _KRONROD, _GAUSS))
    nodes = nodes * np.sign(np.arange(15) - 7)
    if not with_probes:
        return Rule(nodes, kronrod, (kronrod - gauss)[:, None])
    implied = np.linalg.solve(np.vander(nodes).T, _PROBE ** np.arange(14, -1, -1))
    surprise = (1 - _NODES[0]) * np.r_[0, -implied, 1]
    nulls = np.stack([np.pad(kronrod - gauss, 1), surprise, surprise[::-1]], axis=1)
    return Rule(np.r_[-_PROBE, nodes, _PROBE], np.pad(kronrod, 1), nulls)


class Panels(NamedTuple):
    """Stretches of the axes of a chart: the interval that each lies in, and its ends."""

    owner: Array
    left: Array
    right: Array

    def take(self, which: Array) -> Panels:
        return Panels(*(column[which] for column in self))

    def nodes(self, rule: Rule) -> Array:
        return (self.left + self.right)[:, None] / 2 + (self.right - self.left)[:, None] / 2 * rule.nodes

    def halved(self) -> Panels:
        middle = (self.left + self.right) / 2
        return Panels(np.tile(self.owner, 2), np.r_[self.left, middle], np.r_[middle, self.right])
