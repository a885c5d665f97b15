"""A family of rows, each of which limits the scores g from above."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.solvers.lazy.rows import Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LEAST_SPREAD = 1e-3  # an f that is constant up to a solver's noise has no scale of its own


class Point(NamedTuple):
    """The scores g, and f as nodes x classes unless nothing depends on it."""

    scores: Floats
    values: Floats | None

    @property
    def spread(self) -> float:
        """The size beside which a violation is large or small."""
        if self.values is None:
            return 1.0
        return max(float(np.ptp(self.values, axis=0).max()), LEAST_SPREAD)


class Block(NamedTuple):
    """Rows ``members @ g - f_label(node) <= limits``. Without ``reads``, they have no f."""

    members: "csr_array"
    limits: Floats
    reads: tuple[Ints, Ints] | None = None  # a label and a node for each row

    def room(self, point: Point) -> Floats:
        room = self.limits - self.members @ point.scores
        if self.reads is None:
            return room
        assert point.values is not None
        label, node = self.reads
        return room + point.values[node, label]


class Moves(NamedTuple):
    """A row's multiplier is the mass that each of its sources sends to its target."""

    row: Ints
    source: Ints
    target: Ints  # a node; or from ``n_nodes`` on, the witness of that row


class Violations(NamedTuple):
    entries: Ints  # the rows to add
    losses: Floats  # by how much each source's score is too high
    point: Point  # the same answer, made as feasible as this family can


class Family(ABC):
    """The ``rows`` of one kind that have been found so far."""

    rows: Rows

    def __init__(self, space: Space) -> None:
        self.space = space
        self.is_complete = False
        self.rng = np.random.default_rng(0)

    @abstractmethod
    def write(self) -> Block: ...

    @abstractmethod
    def violated(self, point: Point, weights: Floats, allowance: float) -> Violations:
        """Rows that the point violates. Those left out cost at most ``allowance`` in all."""

    @abstractmethod
    def moves(self) -> Moves: ...

    @abstractmethod
    def move_costs(self) -> Floats:
        """The cost of each of ``moves``."""

    @abstractmethod
    def sizes(self, weights: Floats) -> Floats:
        """How large each row's multiplier can be expected to get."""

    @abstractmethod
    def add_all(self, most: float) -> None:
        """Add every row that can be listed at once, unless there are more than ``most``."""

    @abstractmethod
    def add_moves(self, attack: Attack) -> None:
        """Add the rows that carry an attack, all of whose moves are legal here."""
