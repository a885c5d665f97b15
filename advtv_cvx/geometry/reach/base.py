"""Where each source of samples can go. Nothing outside a ``Reach`` knows its shape or its size."""

from abc import ABC, abstractmethod
from typing import Self, TypeVar

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.geometry.neighbourhood import Neighbourhood
from advtv_cvx.geometry.ties import TOO_COARSE
from advtv_cvx.geometry.vicinities.base import Vicinity

T = TypeVar("T")

RIM = 1 + TOO_COARSE


class Reach(ABC):
    """The moves of every source, in a chart's coordinates, and what they cost.

    Sources of one *kind* have the same moves, and all those of a class are of one kind. The chart
    keeps apart the groups of sources that cannot meet at all.

    A conflict is a row of its members, in any order and with -1 anywhere as padding.

    Each answer errs on the side that keeps its bound true. What the upper bound rests on
    (``moves``, ``meeting``, ``search_shape``, ``pair_costs``) may allow a little too much, and what
    the lower bound rests on (``move_costs``, ``is_nearby``) a little too little.
    """

    kind: Ints | None = None
    """Of each source; None if all are of kind 0."""

    @abstractmethod
    def scaled(self, factor: float) -> Self:
        """The same reach, for coordinates that were multiplied by ``factor``."""

    @abstractmethod
    def moves(self, kind: int) -> Vicinity:
        """No other move is allowed, or worth its cost."""

    @abstractmethod
    def meeting(self, kind: int, other: int) -> Vicinity:
        """Where a source of the other kind lies, seen from one of this kind that it meets."""

    @abstractmethod
    def move_costs(self, sources: Ints, steps: Floats) -> Floats:
        """What it costs each source to move by its row of ``steps``; inf unless surely legal."""

    @abstractmethod
    def is_nearby(self, sources: Ints, offsets: Floats) -> Bools:
        """Whether a witness is so near its anchor that a source's margin covers its rounding."""

    @abstractmethod
    def witnesses(self, points: Floats, conflicts: Ints) -> tuple[Ints, Floats]:
        """The anchor and the offset of the point at which each conflict's members meet."""

    @abstractmethod
    def search_shape(self, points: Floats) -> tuple[int, Floats]:
        """The shape by which the compiled search tests whether sources meet, and their sizes."""

    @abstractmethod
    def coverage(self, needed: "Reach") -> float:
        """1 if it is the same as another, more if it holds that, and less if it does not."""

    @property
    def widened(self) -> Self | None:
        """A reach that also holds the queries that rounding has put just beyond this one.

        None where the nearest source answers for those anyway. No bound rests on it.
        """
        return None

    def kinds(self, sources: Ints) -> Ints:
        return np.zeros(np.shape(sources), dtype=int) if self.kind is None else self.kind[sources]

    def kind_of(self, members: Ints) -> int:
        """The kind of some sources of one class."""
        return int(self.kinds(members[:1]).sum())

    def arcs(self, vicinity: Vicinity, queries: Floats, targets: Floats) -> Neighbourhood:
        """The arcs along some ``moves``, or their reverse, with their costs."""
        return vicinity.arcs(queries, targets)

    def price(self, distances: Floats) -> Floats:
        """The cost of moving a unit of mass over each distance, within ``moves``."""
        return np.zeros(len(distances))

    def confirmed(self, points: Floats, sets: Ints) -> Ints:
        """The conflicts among the sets that the search let pass, if its shape may give up."""
        return sets

    def pair_costs(self, distances: Floats) -> Floats | None:
        """The least that two sources so far apart pay to meet; None if moves are free."""
        return None

    def meeting_costs(self, points: Floats, conflicts: Ints) -> Floats:
        """What each member of each conflict pays to get to its witness; 0 for padding."""
        return np.zeros(conflicts.shape)

    @property
    def is_free(self) -> bool:
        """Whether no move has a cost."""
        return True

    @property
    def rival_distance(self) -> float:
        """Within this, a pair meets for less than an error is worth."""
        return np.inf

    def require_classes(self, n_classes: int) -> None:
        """Refuse so many classes if their conflicts cannot be decided exactly."""
        return


def into_kinds(by_class: list[T], label: Ints) -> tuple[tuple[T, ...], Ints | None]:
    """The distinct ones of the classes' sizes, and ``Reach.kind`` for sources of these classes."""
    sizes = tuple(dict.fromkeys(by_class))
    if len(sizes) == 1:
        return sizes, None
    kind_of = {size: kind for kind, size in enumerate(sizes)}
    return sizes, np.array([kind_of[size] for size in by_class])[label]


def size_ratio(sizes: Floats, needed: Floats) -> float:
    """``Reach.coverage``, from the sizes of all limits."""
    differ = sizes != needed
    if not differ.any():
        return 1.0
    with np.errstate(divide="ignore"):
        return float((sizes[differ] / needed[differ]).min())
