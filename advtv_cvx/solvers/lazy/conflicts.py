"""Conflicts as rows: the members' scores sum to at most 1, plus what it costs them to meet."""

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.conflicts.cliques import FIRST_EFFORT
from advtv_cvx.geometry.conflicts.scores import round_down
from advtv_cvx.geometry.conflicts.search import Conflicts
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.solvers.lazy.family import Block, Family, Moves, Point, Violations
from advtv_cvx.solvers.lazy.rows import Rows

SOURCES_A_CONFLICT = 50  # a search may stop once it has found one conflict for so many sources
BLUR, N_BLURRED = 0.2, 2


class ConflictRows(Family):
    """An entry has a member for each class, or -1. They hold for scores in [0, 1]."""

    def __init__(self, space: Space, conflicts: Conflicts) -> None:
        super().__init__(space)
        self.conflicts, self.rows = conflicts, Rows(space.n_classes, conflicts.costs)
        self.effort = FIRST_EFFORT
        self.was_cut_short = False

    def write(self) -> Block:
        from scipy.sparse import csr_array

        present = self.rows.entries >= 0
        members, starts = self.rows.entries[present], np.append(0, np.cumsum(present.sum(axis=1)))
        shape = (len(self.rows), len(self.space.sources))
        return Block(
            csr_array((np.ones(len(members)), members, starts), shape), 1 + self.rows.costs
        )

    def violated(self, point: Point, weights: Floats, allowance: float) -> Violations:
        scores, tolerance = point.scores, allowance / max(weights.sum(), 1.0)
        enough = 1 + len(scores) // SOURCES_A_CONFLICT
        search = self.conflicts.search(scores, tolerance, enough, self.effort)
        entries, self.was_cut_short = search.violated, not search.complete
        if self.space.n_classes == 2 and len(entries):
            entries = np.concatenate([entries, *self._other_opponents(scores, tolerance)])
        lowered = round_down(scores) - search.safe
        return Violations(entries, lowered, point._replace(scores=search.safe))

    def moves(self) -> Moves:
        row, column = np.nonzero(self.rows.entries >= 0)
        return Moves(row, self.rows.entries[row, column], self.space.n_nodes + row)

    def move_costs(self) -> Floats:
        entries = self.rows.entries
        return self.conflicts.reach.meeting_costs(self.conflicts.points, entries)[entries >= 0]

    def sizes(self, weights: Floats) -> Floats:
        """A conflict is worth using until all but its heaviest member are used up."""
        entries = self.rows.entries
        return np.sort(np.where(entries >= 0, weights[entries], 0), axis=1)[:, -2:].min(axis=1)

    def add_all(self, most: float) -> None:
        """The pairs, which with two classes are all that there is."""
        n_classes = self.space.n_classes
        if n_classes == 1 or not self.conflicts.lists_pairs:
            return
        first, second, _ = self.conflicts.pairs
        if len(first) <= most:
            entries = np.full((len(first), n_classes), -1)
            for member in (first, second):
                entries[np.arange(len(first)), self.space.sources.label[member]] = member
            self.is_complete = n_classes == 2
            self.rows.add(entries, lasting=self.is_complete)

    def add_moves(self, attack: Attack) -> None:
        members = attack.layers()[0]
        self.rows.add(members[(members >= 0).sum(axis=1) > 1])

    def _other_opponents(self, scores: Floats, tolerance: float) -> list[Ints]:
        """The worst opponent is the same for many sources, so draw some other violated pairs."""
        blurred = [scores * (1 - BLUR * self.rng.random(len(scores))) for _ in range(N_BLURRED)]
        return [self.conflicts.search(one, tolerance).violated for one in blurred]
