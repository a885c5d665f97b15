"""Conflicts as rows: the members' scores sum to at most 1, plus what it costs them to meet."""

import math
from functools import cached_property

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.conflicts.batch import Plan
from advtv_cvx.geometry.conflicts.cliques import FIRST_EFFORT, UNLIMITED_EFFORT
from advtv_cvx.geometry.conflicts.extending import extended
from advtv_cvx.geometry.conflicts.found import Found, in_falling_order
from advtv_cvx.geometry.conflicts.scores import Search, round_down
from advtv_cvx.geometry.conflicts.search import Conflicts
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.solvers.lazy.family import Block, Family, Moves, Point, Violations
from advtv_cvx.solvers.lazy.rows import Rows

SOURCES_A_CONFLICT = 50  # a search may stop once it has found one conflict for so many sources
DISCOUNT = 0.4  # see ``Plan``
EFFORT_RISE, CROWDED_EFFORT_RISE = 4, 1.3
LONG, CROWDED = 10, 26  # members of the usual row
N_PROBES = 32
BLUR, N_BLURRED = 0.2, 2


class ConflictRows(Family):
    """An entry lists its members in falling order, then padding. Rows hold for scores in [0, 1]."""

    def __init__(self, space: Space, conflicts: Conflicts) -> None:
        super().__init__(space)
        self.conflicts, self.rows = conflicts, Rows(2, conflicts.costs)
        self.plan = Plan(FIRST_EFFORT, discount=DISCOUNT)
        self.latest: Search | None = None
        self._block: tuple[Ints, Block] | None = None  # and the entries that it was written from

    @property
    def n_entries(self) -> int:
        return self.write().members.nnz

    @cached_property
    def _usual_size(self) -> float:
        """Of a row, judged by those of a few close pairs."""
        first, second, _ = self.conflicts.pairs
        if not len(first):
            return 0.0
        some = np.linspace(0, len(first) - 1, N_PROBES).astype(np.int64)
        probes = Found.of_pairs(np.column_stack([first[some], second[some]]), np.zeros(N_PROBES))
        entries = self.as_entries(probes, np.zeros(len(self.space.sources)))
        return np.count_nonzero(entries >= 0) / N_PROBES

    @property
    def are_long(self) -> bool:
        """Then it takes many rounds to find them, and each is slow for a solver that factorises."""
        return self.space.n_classes > LONG and self._usual_size > LONG

    @property
    def are_crowded(self) -> bool:
        """Then a root's heaviest conflicts are near copies, and easy ones last for longer."""
        return self.space.n_classes > CROWDED and self._usual_size > CROWDED

    def write(self) -> Block:
        if self._block is None or self._block[0] is not self.rows.entries:
            self._block = self.rows.entries, self._write()
        return self._block[1]

    def _write(self) -> Block:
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
        plan = self.plan._replace(tolerance=float(tolerance))
        self.latest = search = self.conflicts.search(scores, plan, enough)
        if not search.found.n_conflicts:
            entries = self.rows.entries[:0]
        elif self.space.n_classes == 2:
            entries = np.concatenate([search.found.padded(), *self._other_opponents(scores, plan)])
        else:
            entries = self.as_entries(search.found.heaviest_of_roots(scores, 1 + tolerance), scores)
        lowered = round_down(scores) - search.safe
        return Violations(entries, lowered, point._replace(scores=search.safe))

    def as_entries(self, found: Found, scores: Floats) -> Ints:
        """With three or more classes, the rows for these conflicts."""
        graph, n_classes = self.conflicts.graph, self.space.n_classes
        return extended(graph, n_classes, found, scores, self.rng).padded()

    def try_harder(self) -> None:
        """The conflicts that are easy to find no longer help."""
        if self.latest is not None and not self.latest.complete:
            rise = CROWDED_EFFORT_RISE if self.are_crowded else EFFORT_RISE
            effort = min(math.ceil(rise * self.plan.effort), UNLIMITED_EFFORT)
            self.plan = self.plan._replace(effort=effort)

    def moves(self) -> Moves:
        row, column = np.nonzero(self.rows.entries >= 0)
        return Moves(row, self.rows.entries[row, column], self.space.n_nodes + row)

    def move_costs(self) -> Floats:
        entries = self.rows.entries
        return self.conflicts.reach.meeting_costs(self.conflicts.points, entries)[entries >= 0]

    def sizes(self, weights: Floats) -> Floats:
        """A conflict is worth using until all but its heaviest member are used up."""
        of_members = np.append(weights, 0.0)[self.rows.entries]  # padding picks the last
        of_members.sort(axis=1)
        return of_members[:, -2].copy()

    def add_all(self, most: float) -> None:
        """The pairs, which with two classes are all that there is."""
        n_classes = self.space.n_classes
        if n_classes == 1 or not self.conflicts.lists_pairs:
            return
        first, second, _ = self.conflicts.pairs
        if len(first) <= most:
            entries = in_falling_order(np.column_stack([first, second]))
            self.is_complete = n_classes == 2
            self.rows.add(entries, lasting=self.is_complete)

    def add_moves(self, attack: Attack) -> None:
        members = attack.layers()[0]
        self.rows.add(in_falling_order(members[(members >= 0).sum(axis=1) > 1]))

    def _other_opponents(self, scores: Floats, plan: Plan) -> list[Ints]:
        """The worst opponent is the same for many sources, so draw some other violated pairs."""
        blurred = [scores * (1 - BLUR * self.rng.random(len(scores))) for _ in range(N_BLURRED)]
        return [self.conflicts.search(one, plan).found.padded() for one in blurred]
