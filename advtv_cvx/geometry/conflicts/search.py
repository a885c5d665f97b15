"""The conflicts among labelled points: which ones do given scores violate?"""

import hashlib
import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from advtv_cvx._arrays import Floats, Ints, frozen
from advtv_cvx._limits import MAX_CONFLICTS, check_running_count, check_size
from advtv_cvx.geometry.conflicts.batch import Plan
from advtv_cvx.geometry.conflicts.cliques import (
    PROVING,
    list_cliques,
    lower_in_turn,
    search_cliques,
)
from advtv_cvx.geometry.conflicts.found import Found
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.scores import Search, round_down
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood
from advtv_cvx.geometry.pairs.found import Block, Pairs, blocks_across
from advtv_cvx.geometry.pairs.search import collect
from advtv_cvx.geometry.reach.base import Reach
from advtv_cvx.geometry.vicinities.base import Vicinity


@dataclass(frozen=True, eq=False)
class Conflicts:
    """The sets of sources of distinct classes that can all move to one point.

    It remembers, by their digest, the scores that it has proved safe. So the checker can search
    whatever a solver hands it, and still does not repeat the solver's last search.
    """

    points: Floats
    label: Ints
    n_classes: int
    reach: Reach
    wider: Pairs | None = None  # the pairs of a wider reach, where they are known
    _proved: set[bytes] = field(default_factory=set, init=False)

    @cached_property
    def members(self) -> list[Ints]:
        ends = np.cumsum(np.bincount(self.label, minlength=self.n_classes))
        return np.split(frozen(np.argsort(self.label, kind="stable")), ends[:-1])

    @cached_property
    def pairs(self) -> Pairs:
        """The pairs of distinct classes that meet. The first is of the earlier class."""
        return Pairs(*map(frozen, self._find_pairs()))

    def _find_pairs(self) -> Pairs:
        parts = []
        for (kind, other), blocks in self._blocks_by_kinds().items():
            vicinity = self.reach.meeting(kind, other)
            if self.wider is None:
                parts.append(vicinity.pairs(self.points, self.points, blocks))
            else:
                parts.append(vicinity.among(self._wider_of_kinds(kind, other), self.points))
        return parts[0] if len(parts) == 1 else collect(parts)

    def _blocks_by_kinds(self) -> dict[tuple[int, int], list[Block]]:
        """Each source against those of later classes, by the kinds of the two."""
        blocks = defaultdict(list)
        for block in blocks_across(self.members):
            rows, columns = map(self._by_kind, block)
            for kind, other in product(rows, columns):
                blocks[kind, other].append((rows[kind], columns[other]))
        return blocks

    def _by_kind(self, sources: Ints) -> dict[int, Ints]:
        if self.reach.kind is None:
            return {0: sources}
        kinds = self.reach.kind[sources]
        return {kind: sources[kinds == kind] for kind in np.unique(kinds).tolist()}

    def _wider_of_kinds(self, kind: int, other: int) -> Pairs:
        assert self.wider is not None
        if self.reach.kind is None:
            return self.wider
        first, second, _ = self.wider
        return self.wider.only(
            (self.reach.kind[first] == kind) & (self.reach.kind[second] == other)
        )

    @property
    def lists_pairs(self) -> bool:
        """Whether searches go through ``pairs``. Two large classes in low dimension use trees."""
        if self.n_classes != 2 or not self.reach.is_free:
            return True
        n_pairs = len(self.members[0]) * len(self.members[1])
        return not self._meeting_of_two.suits_trees(n_pairs, self.points.shape[1])

    @property
    def _meeting_of_two(self) -> Vicinity:
        return self.reach.meeting(*map(self.reach.kind_of, self.members))

    @cached_property
    def opponents(self) -> Neighbourhood:
        """For two classes: whom of ``members[1]`` each of ``members[0]`` conflicts with."""
        first, second = self.members
        if not self.lists_pairs:
            return self._meeting_of_two.arcs(self.points[first], self.points[second])
        place = np.empty(len(self.label), dtype=np.int32)
        place[first], place[second] = np.arange(len(first)), np.arange(len(second))
        pairs = self.pairs
        costs = self.reach.pair_costs(pairs.distance)
        shape = (len(first), len(second))
        return Lists.from_pairs(place[pairs.first], place[pairs.second], shape, costs)

    @cached_property
    def rivals(self) -> Lists:
        """The pairs both ways round, with their distances as costs."""
        return Lists.both_ways(*self.pairs, len(self.label))

    @cached_property
    def graph(self) -> ConflictGraph:
        lists = self.rivals
        assert lists.costs is not None
        shape, sizes = self.reach.search_shape(self.points)
        nearest = lists.least_costs
        edges = (lists.starts, lists.columns, lists.costs)
        return ConflictGraph(*edges, frozen(nearest), self.label, self.points, shape, frozen(sizes))

    def costs(self, conflicts: Ints) -> Floats:
        """The least that the members of each conflict pay to meet."""
        return self.reach.meeting_costs(self.points, conflicts).sum(axis=1)

    def search(self, scores: Floats, plan: Plan = PROVING, enough: float = math.inf) -> Search:
        """Search for conflicts that the scores violate by more than the plan's tolerance.

        Each root gets the plan's effort, and the unfinished ones ever more, until ``enough`` roots
        have such a conflict or time is up.
        """
        scores = round_down(scores)
        if self.n_classes == 1 or self._is_plainly_safe(scores) or _digest(scores) in self._proved:
            return Search(scores, 0.0, Found.none())
        if self.n_classes == 2:
            return self._search_pairs(scores, plan.tolerance)
        return self._record(search_cliques(self.graph, self.n_classes, scores, plan, enough))

    def lower_in_turn(self, scores: Floats) -> Search:
        """Make scores safe in the time left, lowering each only as far as the higher ones force.

        This loses much less than ``search`` when many conflicts are violated.
        """
        if self.n_classes <= 2:
            return self.search(scores)
        return self._record(lower_in_turn(self.graph, self.n_classes, scores))

    def list_all(self) -> Ints:
        """Every conflict that scores up to 1 can violate."""
        way_out = "solve() with lazy=True never lists them all."
        first, second, _ = self.pairs if self.n_classes > 1 else ((), (), ())
        check = check_size if self.n_classes <= 2 else check_running_count
        check(len(first), MAX_CONFLICTS, "conflicts", way_out)
        if self.n_classes <= 2 or not len(first):
            conflicts = np.full((len(first), 2), -1, dtype=np.int32)
            if len(first):
                conflicts[:, 0], conflicts[:, 1] = first, second
            return conflicts[self.costs(conflicts) < 1]
        return self.reach.confirmed(self.points, list_cliques(self.graph, self.n_classes, way_out))

    def _is_plainly_safe(self, scores: Floats) -> bool:
        highest = np.zeros(self.n_classes)
        np.maximum.at(highest, self.label, scores)
        return bool(highest.sum() <= 1)

    def _search_pairs(self, scores: Floats, tolerance: float) -> Search:
        """Two classes: each source against its best opponent."""
        excess, violated, costs = np.zeros(len(scores)), [], []
        for side in (0, 1):
            mine, theirs = self.members[side], self.members[1 - side]
            reach = self.opponents.transposed if side else self.opponents
            least, partner = reach.argmin(-scores[theirs], below=scores[mine] - 1)
            excess[mine] = np.maximum(scores[mine] - least - 1, 0)
            rows = np.flatnonzero(excess[mine] > tolerance)
            pairs = np.column_stack([mine[rows], theirs[partner[rows]]])
            violated.append(pairs[:, ::-1] if side else pairs)
            costs.append(least[rows] + scores[pairs[:, 1]])
            if not excess.any():
                break
        safe = round_down(np.maximum(scores - excess / 2, 0))
        found = Found.of_pairs(np.concatenate(violated), np.concatenate(costs))
        return self._record(Search(safe, excess.max(), found))

    def _record(self, search: Search) -> Search:
        self._proved.add(_digest(search.safe))
        return search


def _digest(scores: Floats) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(scores).data).digest()
