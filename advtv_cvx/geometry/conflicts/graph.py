"""What it takes for sources to meet, in the form that the compiled search reads."""

from typing import NamedTuple

from advtv_cvx._arrays import Floats, Ints

PAIRWISE, L2_BALLS, L1_BALLS, SQUARED_COST = range(4)


class ConflictGraph(NamedTuple):
    """The close pairs of distinct classes, both ways round, with each row's columns in order."""

    starts: Ints
    columns: Ints
    distances: Floats
    nearest: Floats  # each row's least distance
    label: Ints
    points: Floats
    kind: int  # PAIRWISE where every clique is a conflict
    reach: float  # the radius of a ball, or tau; rounded up
