"""What it takes for sources to meet, in the form that the compiled search reads."""

from typing import NamedTuple

from advtv_cvx._arrays import Floats, Ints

PAIRWISE, L2_BALLS, L1_BALLS, SQUARED_COST, UNEQUAL_L2_BALLS, UNEQUAL_CAPS, HAMMING_BALLS = range(7)


class ConflictGraph(NamedTuple):
    """The close pairs of distinct classes, both ways round, with each row's columns in order."""

    starts: Ints
    columns: Ints
    distances: Floats
    nearest: Floats  # each row's least distance
    label: Ints
    points: Floats
    shape: int  # PAIRWISE where every clique is a conflict
    sizes: Floats  # of each source: the radius of its ball, its angle, or tau; rounded up

    @property
    def degrees(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]
