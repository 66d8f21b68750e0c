"""How hard the checker tries. Budgets count evaluations, not seconds, so a report is the same on every machine."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Effort:
    #: Tails are followed until the density has fallen by this many powers of e.
    depth: float
    #: The relative accuracy that quadrature aims for.
    accuracy: float
    #: The first cuts of an axis, in units that put a normal law's z at asinh(z).
    cuts: tuple[float, ...]
    #: The most points at which a deterministic method may expect to evaluate its integrand.
    budget: int
    #: The size of a lattice: a prime, with only small factors in its predecessor.
    lattice: int
    #: The width of the bins in which the law of a sum is kept.
    bin_width: float
    #: The step of the trapezoidal rule over a prior.
    step: float
    seed: int

    def coarser(self) -> Effort:
        """For a second run, whose distance from the first measures the error of a tabulated law."""
        return replace(self, depth=0.75 * self.depth, bin_width=1.45 * self.bin_width)

    def varied(self) -> Effort:
        """As costly, with other bins and other random shifts, whose errors are largely a matter of chance."""
        return replace(self, bin_width=0.87 * self.bin_width, seed=self.seed + 1000)

    def lighter(self) -> Effort:
        """For each of the many inner problems under a prior."""
        base = QUICK if self.budget > QUICK.budget else ROUGH
        return replace(base, depth=min(self.depth, 70), bin_width=self.bin_width, step=1.2 * self.step, seed=self.seed)


_CAREFUL_CUTS = tuple(math.sqrt(1.4) * (place - 3.47) for place in range(8))

ROUGH = Effort(36, 1e-5, (-2.2, -0.9, 0.9, 2.2), 60_000, 769, 0.25, 0.4, seed=1)
QUICK = Effort(45, 1e-7, (-2.4, -1.2, 0.0, 1.2, 2.4), 400_000, 3457, 0.16, 0.22, seed=2)
#: Shares no node with QUICK, nor any point at which a panel is halved, so that it is a second opinion.
CAREFUL = Effort(220, 1e-8, _CAREFUL_CUTS, 4_000_000, 65537, 0.09, 0.16, seed=3)
