"""The conflicts among labelled points: which ones do given scores violate?"""

import hashlib
import math
import time
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays, Ints, frozen, row_chunks
from advtv_cvx._limits import MAX_CONFLICTS, check_running_count, check_size, time_left
from advtv_cvx._threads import n_workers, run_tasks
from advtv_cvx.geometry import meeting
from advtv_cvx.geometry.duplicates import first_equal_row
from advtv_cvx.geometry.meeting import ConflictGraph, round_down
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.pairs import Pairs, close_pairs, join_pairs, suits_tree

FIRST_EFFORT = 30
WEAR = 0.15
STEPS_PER_BATCH = 2_000_000


@dataclass(frozen=True, eq=False)
class Search(FrozenArrays):
    """The outcome of a search over all conflicts.

    ``safe`` is the scores, lowered so that they provably violate nothing. That holds even if the
    search is not ``complete``: it then lowered some by more than it had to.
    """

    safe: Floats
    excess: float  # no conflict is violated by more; with a cost, no minimal one
    violated: Ints  # some of the conflicts that are: a member for each class, or -1
    complete: bool = True


@dataclass(frozen=True, eq=False)
class Conflicts:
    """The conflicts of balls of ``radius``, or, where ``tau`` is given, of the cost d^2 / tau.

    It remembers, by their digest, the scores that it has proved safe. So the checker can search
    whatever a solver hands it, and still does not repeat the solver's last search.
    """

    points: Floats
    label: Ints
    n_classes: int
    norm: Norm
    radius: float
    tau: float | None = None
    wider: Pairs | None = None  # the pairs at a larger radius, where they are known
    _proved: set[bytes] = field(default_factory=set, init=False)

    @cached_property
    def members(self) -> list[Ints]:
        return [frozen(np.flatnonzero(self.label == k)) for k in range(self.n_classes)]

    @cached_property
    def pairs(self) -> Pairs:
        """The pairs of distinct classes whose balls meet. The first is of the earlier class."""
        return Pairs(*map(frozen, self._find_pairs()))

    def _find_pairs(self) -> Pairs:
        if self.wider is not None:
            return self.wider.within(2 * self.radius)
        if self.radius == 0:
            return self._coincident_pairs()
        blocks = [
            (self.members[k], np.concatenate(self.members[k + 1 :]))
            for k in range(self.n_classes - 1)
        ]
        return close_pairs(self.points, self.points, 2 * self.radius, self.norm, blocks)

    @property
    def lists_pairs(self) -> bool:
        """Whether searches go through ``pairs``. Two large classes in low dimension use trees."""
        if self.n_classes != 2 or self.tau is not None or self.radius == 0:
            return True
        return not suits_tree(len(self.members[0]) * len(self.members[1]), self.points.shape[1])

    @cached_property
    def opponents(self) -> Neighbourhood:
        """For two classes: whom of ``members[1]`` each of ``members[0]`` conflicts with."""
        first, second = self.members
        if not self.lists_pairs:
            from advtv_cvx.geometry.tree import Ranges

            return Ranges(self.points[first], self.points[second], 2 * self.radius, self.norm)
        place = np.empty(len(self.label), dtype=np.int32)
        place[first], place[second] = np.arange(len(first)), np.arange(len(second))
        pairs = self.pairs
        costs = None if self.tau is None else pairs.distance**2 / (2 * self.tau) - 1e-13
        shape = (len(first), len(second))
        return Lists.from_pairs(place[pairs.first], place[pairs.second], shape, costs)

    @cached_property
    def graph(self) -> ConflictGraph:
        first, second, distance = self.pairs
        lists = Lists.from_pairs(
            np.append(first, second),
            np.append(second, first),
            (len(self.label),) * 2,
            np.tile(distance, 2),
        )
        assert lists.costs is not None
        dimension = self.points.shape[1]
        if self.tau is not None:
            kind = meeting.SQUARED_COST
        elif self.norm == "l2" and dimension > 1:
            kind = meeting.L2_BALLS
        else:
            kind = meeting.L1_BALLS if self.norm == "l1" and dimension > 2 else meeting.PAIRWISE
        nearest = lists.minimum(np.zeros(len(self.label))) if self.tau else np.empty(0)
        reach = self.radius if self.tau is None else self.tau
        edges = (lists.starts, lists.columns, lists.costs)
        return ConflictGraph(*edges, frozen(nearest), self.label, self.points, kind, reach)

    def costs(self, conflicts: Ints) -> Floats:
        """The least that the members of each conflict pay to meet."""
        total = np.zeros(len(conflicts))
        if self.tau is not None:
            for chunk in row_chunks(len(conflicts), self.n_classes * self.points.shape[1]):
                group = conflicts[chunk]
                present = (group >= 0)[:, :, None]
                gaps = (self.points[group] - self.points[group.max(axis=1), None]) * present
                gaps -= gaps.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
                total[chunk] = np.square(gaps * present).sum(axis=(1, 2)) / self.tau
        return total

    def search(
        self,
        scores: Floats,
        tolerance: float = 0.0,
        enough: float = math.inf,
        effort: int = FIRST_EFFORT,
    ) -> Search:
        """Search for conflicts that the scores violate by more than ``tolerance``.

        Each root gets ``effort`` steps, and the unfinished ones ever more, until ``enough``
        conflicts are found or time is up. A finite ``enough`` asks for varied conflicts.
        """
        scores = round_down(scores)
        if self.n_classes == 1 or self._is_plainly_safe(scores) or _digest(scores) in self._proved:
            return Search(scores, 0.0, np.empty((0, self.n_classes), dtype=np.int32))
        if self.n_classes == 2:
            return self._search_pairs(scores, tolerance)
        rank, roots = _ranking(scores)
        ceilings = np.ones(len(scores))
        found: list[Ints] = []
        wear = WEAR if math.isfinite(enough) else 0.0
        while len(roots):
            lanes = min(n_workers(), len(roots) // 200 + 1)
            batches = min(max(len(roots) * effort // STEPS_PER_BATCH, lanes), len(roots))
            # Dealt out in turn, because late roots are the hard ones. A bound that holds for one
            # lane's worn scores holds for the least of all lanes'.
            worn = [scores.copy() for _ in range(lanes)]
            tasks = [
                (worn[turn % lanes], rank, roots[turn::batches].copy(), tolerance, effort, ceilings)
                for turn in range(batches)
            ]
            run = partial(self._search_roots, wear=wear, deadline=time.perf_counter() + time_left())
            for wave in row_chunks(batches, 1, lanes):
                found += run_tasks(run, tasks[wave], shared_memory=True)
            scores = np.min(worn, axis=0)
            roots = roots[ceilings[roots] < 0]
            if sum(map(len, found)) >= enough or time_left() <= 0:
                break
            effort = 8 * effort + 1
        # Lowering each root by its excess is enough: where that takes it to zero, the rest of the
        # conflict is a conflict with a root of its own.
        excess = np.maximum(np.abs(ceilings) - 1, 0)
        safe = round_down(np.maximum(scores - excess, 0))
        return self._record(Search(safe, excess.max(), np.concatenate(found), not len(roots)))

    def settle(self, scores: Floats) -> Search:
        """Make scores safe in the time left, lowering each only as far as the higher ones force.

        This loses much less than ``search`` when many conflicts are violated.
        """
        if self.n_classes <= 2:
            return self.search(scores)
        safe = round_down(scores)
        rank, roots = _ranking(safe)
        ceilings, effort = np.ones(len(safe)), 1000 * FIRST_EFFORT
        # Threads share the scores, which only fall, so reading an old one is merely cautious.
        run, lanes = partial(self._search_roots, settle=True), n_workers()
        for chunk in row_chunks(len(roots), 1, max(1, len(roots) // 100)):
            start = time.perf_counter()
            parts = [roots[chunk][lane::lanes].copy() for lane in range(lanes)]
            tasks = [(safe, rank, part, 1e-9, effort, ceilings) for part in parts]
            list(run_tasks(run, tasks, shared_memory=True))
            pace = (time.perf_counter() - start) / (chunk.stop - chunk.start)
            lead = max(time_left(), 0) / (2 * pace * (len(roots) - chunk.stop) + 1e-9)
            if lead < 1 or (ceilings[roots[chunk]] < 0).any():
                effort = int((effort + 1) * min(lead, 2))
        none = np.empty((0, self.n_classes), dtype=np.int32)
        is_complete = bool((ceilings > 0).all())
        return self._record(Search(safe, np.abs(ceilings).max() - 1, none, is_complete))

    def list_all(self) -> Ints:
        """Every conflict that scores up to 1 can violate."""
        way_out = "solve() with lazy=True never lists them all."
        first, second, _ = self.pairs if self.n_classes > 1 else ((), (), ())
        check = check_size if self.n_classes <= 2 else check_running_count
        check(len(first), MAX_CONFLICTS, "conflicts", way_out)
        if self.n_classes <= 2 or not len(first):
            conflicts = np.full((len(first), self.n_classes), -1, dtype=np.int32)
            if len(first):
                conflicts[:, 0], conflicts[:, 1] = first, second
            return conflicts[self.costs(conflicts) < 1]
        from advtv_cvx.geometry.cliques import search_roots

        ones, order = np.ones(len(self.label)), np.arange(len(self.label))
        found = np.empty((MAX_CONFLICTS + 1, self.n_classes), dtype=np.int32)
        count = search_roots(
            self.graph, ones, order, order, 0.0, 2**62, True, False, 0.0, ones.copy(), found
        )
        check_running_count(count, MAX_CONFLICTS, "conflicts", way_out)
        return found[:count].copy()

    def _coincident_pairs(self) -> Pairs:
        first = first_equal_row(self.points)
        order = np.lexsort((self.label, first))
        parts = []
        for step in range(1, self.n_classes):  # a point holds at most one source of each class
            same = np.flatnonzero(first[order[step:]] == first[order[:-step]])
            parts.append(Pairs(order[same], order[same + step], np.zeros(len(same))))
        return join_pairs(parts)

    def _is_plainly_safe(self, scores: Floats) -> bool:
        return sum(scores[members].max(initial=0) for members in self.members) <= 1

    def _search_roots(
        self,
        scores: Floats,
        rank: Ints,
        roots: Ints,
        tolerance: float,
        effort: int,
        ceilings: Floats,
        *,
        settle: bool = False,
        wear: float = 0.0,
        deadline: float = math.inf,
    ) -> Ints:
        from advtv_cvx.geometry.cliques import search_roots

        found = np.empty((len(roots) + 1, self.n_classes), dtype=np.int32)
        if time.perf_counter() > deadline:
            if (ceilings[roots] < 0).all():  # the bounds of the previous pass stand
                return found[:0]
            effort = 0
        count = search_roots(
            self.graph, scores, rank, roots, tolerance, effort, False, settle, wear, ceilings, found
        )
        return found[:count]

    def _search_pairs(self, scores: Floats, tolerance: float) -> Search:
        """Two classes: each source against its best opponent."""
        excess, violated = np.zeros(len(scores)), []
        for side in (0, 1):
            mine, theirs = self.members[side], self.members[1 - side]
            reach = self.opponents.transposed if side else self.opponents
            least, partner = reach.argmin(-scores[theirs], below=scores[mine] - 1)
            excess[mine] = np.maximum(scores[mine] - least - 1, 0)
            rows = np.flatnonzero(excess[mine] > tolerance)
            pairs = np.column_stack([mine[rows], theirs[partner[rows]]])
            violated.append(pairs[:, ::-1] if side else pairs)
            if not excess.any():
                break
        safe = round_down(np.maximum(scores - excess / 2, 0))
        return self._record(Search(safe, excess.max(), np.concatenate(violated, dtype=np.int32)))

    def _record(self, search: Search) -> Search:
        self._proved.add(_digest(search.safe))
        return search


def _digest(scores: Floats) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(scores).data).digest()


def _ranking(scores: Floats) -> tuple[Ints, Ints]:
    """Each source's rank by falling score, and those with any score, in that order."""
    order = np.argsort(-scores, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return rank, order[: np.count_nonzero(scores)]
