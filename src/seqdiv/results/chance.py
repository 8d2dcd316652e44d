"""The divergence that two tables of counts would have by chance alone, and how a report says it."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from seqdiv.errors import quantify
from seqdiv.results.text import format_percent
from seqdiv.results.units import Unit

Counted = Literal["journey", "move", "observation"]


@dataclass(frozen=True, kw_only=True)
class Chance:
    """The divergence between two samples from one chain, which are as large as the two tables.

    Attributes:
        sizes: the size of P's sample and of Q's.
        counted: what the sizes count: "journey", "move" for a chain that never ends, or
            "observation" for a distribution.
        median: the typical divergence, in the unit of the measure. It may be infinite.
        percentile_95: the divergence that 1 simulation in 20 exceeds. It may be infinite.
        infinite_share: the share of the simulations in which the divergence is infinite.
        simulations: how many pairs of samples were drawn.
        seed: the seed of the simulations.
    """

    sizes: tuple[int, int]
    counted: Counted
    median: float
    percentile_95: float
    infinite_share: float
    simulations: int
    seed: int

    def convert_unit(self, unit: Unit) -> "Chance":
        """Return these figures, which are in nats, converted to `unit`."""
        return replace(
            self, median=self.median * unit.per_nat, percentile_95=self.percentile_95 * unit.per_nat
        )

    def format_figures(self, unit: str) -> str:
        """Return the figures as a phrase, in the `unit` that is named."""
        infinite = f"{format_percent(self.infinite_share)} of the simulations"
        if math.isinf(self.median):
            return f"mostly infinite ({infinite}), so an infinite KL is no sign of a change"
        typical = f"typically {self.median:.2g} {unit}"
        if math.isinf(self.percentile_95):
            return f"{typical}, but infinite in {infinite}"
        finite = f"{typical}, and above {self.percentile_95:.2g} one time in 20"
        return f"{finite}; infinite in {infinite}" if self.infinite_share else finite

    def describe_samples(self) -> str:
        """Return a phrase that says what was simulated."""
        source = "distribution" if self.counted == "observation" else "chain"
        sizes = f"{self.sizes[0]:,} and {quantify(self.sizes[1], self.counted)}"
        return f"two samples of {sizes} from one {source} ({self.simulations} simulations)"

    def list_advice(self) -> list[str]:
        """Return the line that names the test of two event logs, unless these are distributions."""
        if self.counted == "observation":
            return []
        return ["To test whether two event logs differ, give them to seqdiv compare."]
