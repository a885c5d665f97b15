"""Where each source of samples can go. Nothing outside a ``Reach`` knows its shape or its size."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.geometry.neighbourhood import Neighbourhood
from advtv_cvx.geometry.norms import DUAL, ORDER, Norm, lengths
from advtv_cvx.geometry.ties import Radius


class Reach(ABC):
    """The moves of every source, and what they cost.

    Each answer errs on the side that keeps its bound true. What the upper bound rests on (``arcs``,
    ``search_shape``, ``pair_costs``) may allow a little too much, and what the lower bound rests on
    (``move_costs``, ``witnesses``) a little too little.
    """

    norm: Norm
    radius: Radius
    """No longer move is allowed, or worth its cost."""

    @abstractmethod
    def scaled(self, factor: float) -> Self:
        """The same reach, for coordinates that were multiplied by ``factor``."""

    @abstractmethod
    def move_costs(self, sources: Ints, steps: Floats) -> Floats:
        """What it costs each source to move by its row of ``steps``; inf unless surely legal."""

    @abstractmethod
    def arcs(self, queries: Floats, targets: Floats) -> Neighbourhood:
        """Which targets each query may reach, and at what cost."""

    @abstractmethod
    def witnesses(self, points: Floats, conflicts: Ints) -> tuple[Ints, Floats]:
        """The anchor and the offset of the point at which each conflict's members meet."""

    @abstractmethod
    def search_shape(self, dimension: int) -> tuple[int, float]:
        """The kind and the size by which the compiled search tests whether sources meet."""

    def pair_costs(self, distances: Floats) -> Floats | None:
        """The least that two sources so far apart pay to meet; None if moves are free."""
        return None

    def meeting_costs(self, points: Floats, conflicts: Ints) -> Floats:
        """What each member of each conflict pays to get to its witness."""
        return np.zeros(conflicts.shape)

    def suits_trees(self) -> bool:
        """Whether a k-d tree can stand in for a list of pairs: moves are free within a distance."""
        return False

    def require_computable(self, extent: float, name: str) -> None:
        """Refuse coordinates up to ``extent`` if costs would overflow on them."""
        return

    def require_classes(self, n_classes: int) -> None:
        """Refuse so many classes if their conflicts cannot be decided exactly."""
        return

    @property
    def size(self) -> float:
        """A typical move's length, by which coordinates are scaled."""
        return self.radius.value

    def longest_move(self, sources: Ints | None = None) -> float:
        """None of these sources, or of all, goes farther."""
        return self.radius.outer

    @property
    def meeting_distance(self) -> float:
        """Sources that are farther apart do not meet."""
        return 2 * self.longest_move()

    @property
    def rival_distance(self) -> float:
        """Within this, two sources meet for less than an error is worth."""
        return self.meeting_distance

    def is_nearby(self, offsets: Floats) -> Bools:
        """Whether a witness is close enough to its anchor for the margin to cover its rounding."""
        return lengths(offsets, self.norm) <= 2 * self.radius.least

    def gains(self, slopes: Floats) -> Floats:
        """The most that a move adds to a linear function, for each row of slopes."""
        unit = np.abs(slopes).max() or 1.0
        return self.size * unit * np.linalg.norm(slopes / unit, ORDER[DUAL[self.norm]], axis=1)

    def coverage(self, needed: "Reach") -> float:
        """How large this reach is beside another; 0 if it has another shape."""
        if type(self) is not type(needed) or self.norm != needed.norm:
            return 0.0
        if self.size == needed.size:
            return 1.0
        return self.size / needed.size if needed.size else np.inf
