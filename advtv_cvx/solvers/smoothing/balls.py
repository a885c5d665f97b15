"""The arcs of a space, as the lines of a ball."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.confined import Confined
from advtv_cvx.geometry.stencil import Stencil
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.solvers.smoothing.ball_sums import BallLines, cells_by_row, n_passes

MOST_PASSES = 400  # over the grid, for one sum. Beyond that a few listed arcs are cheaper.


class Balls(NamedTuple):
    to_targets: BallLines  # of each home
    to_homes: BallLines  # that reach each node
    cells: Ints  # rows x their length
    in_domain: Floats  # 1 or 0 for each of those

    @classmethod
    def of(cls, space: Space) -> "Balls | None":
        """None unless all classes move within the same ball or box on a grid."""
        arcs, domain = space.neighbourhood, np.ones(space.n_nodes)
        if isinstance(arcs, Confined):
            domain, arcs = arcs.domain.astype(float), arcs.arcs
        if isinstance(arcs, Stencil) and arcs.is_ball and n_passes(arcs) <= MOST_PASSES:
            cells = np.ascontiguousarray(cells_by_row(arcs.shape))
            return cls(BallLines.of(arcs), BallLines.of(arcs.transposed), cells, domain[cells])
        return None
