"""The arcs of a space, as sums over them."""

from dataclasses import dataclass

from advtv_cvx._arrays import Bools, Floats
from advtv_cvx.geometry.ball_sums import BallSums
from advtv_cvx.geometry.confined import Confined
from advtv_cvx.geometry.stencil import Stencil
from advtv_cvx.model.spaces.base import Space

MOST_PASSES = 400  # over the grid, for one sum. Beyond that a few listed arcs are cheaper.


@dataclass(frozen=True, eq=False)
class Balls:
    """Both sums take and give an array of classes x nodes."""

    over_targets: BallSums  # of each home
    over_homes: BallSums  # that reach each node
    domain: Bools | None

    @classmethod
    def of(cls, space: Space) -> "Balls | None":
        """None unless all classes move within the same ball or box on a grid."""
        arcs, domain = space.neighbourhood, None
        if isinstance(arcs, Confined):
            domain, arcs = arcs.domain, arcs.arcs
        if isinstance(arcs, Stencil) and arcs.is_ball and BallSums.n_passes(arcs) <= MOST_PASSES:
            return cls(BallSums.of(arcs), BallSums.of(arcs.transposed), domain)
        return None

    def within_domain(self, values: Floats) -> Floats:
        return values if self.domain is None else values * self.domain
