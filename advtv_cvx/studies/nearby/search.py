"""Every source against every row of another class, two groups of classes at a time."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from advtv_cvx._arrays import Bools, Ints
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.vicinities.window import Window
from advtv_cvx.geometry.vicinities.within import Within, WithinGroup
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.studies.nearby.closest import add_closest
from advtv_cvx.studies.nearby.counts import count_in_trees
from advtv_cvx.studies.nearby.crowd import Classes, Crowd, gather, halves
from advtv_cvx.studies.nearby.gauges import Gauge, ball_gauge, window_gauge
from advtv_cvx.studies.nearby.nearest import Nearest, add_nearest
from advtv_cvx.studies.nearby.sweep import count_by_sweep


def _count_in_ball(ball: Within, gauge: Gauge, queries: Crowd, targets: Crowd) -> Ints:
    return count_in_trees(gauge, queries.tree, targets)


def _count_in_window(window: Window, gauge: Gauge, queries: Crowd, targets: Crowd) -> Ints:
    counts = count_by_sweep(window, queries.tree.points, targets)
    return count_in_trees(gauge, queries.tree, targets) if counts is None else counts


METHODS: dict[type, tuple[Callable[[Any, int, float], Gauge], Callable[..., Ints]]] = {
    Within: (ball_gauge, _count_in_ball),
    WithinGroup: (ball_gauge, _count_in_ball),
    Window: (window_gauge, _count_in_window),
}
"""For each kind of vicinity, how to make its gauge and how to count."""


class TreeSearch:
    """Adds to ``total`` and ``nearest``, for the ``wanted`` sources.

    Given ``beyond``, the trees of a plain ball also find the nearest row of those that meet none.
    """

    def __init__(
        self,
        space: SampleSpace,
        rows_of: Lists,
        total: Ints,
        nearest: Ints,
        wanted: Bools,
        beyond: Nearest | None,
    ) -> None:
        self.space, self.rows_of, self.total, self.wanted = space, rows_of, total, wanted
        self.found, self.beyond = Nearest(nearest, np.full(nearest.shape, np.inf)), beyond

    def run(self) -> None:
        by_kind: dict[int, Classes] = {}
        for members in filter(len, self.space.members):
            by_kind.setdefault(self.space.reach.kind_of(members), []).append(members)
        within_kinds = (sides for classes in by_kind.values() for sides in halves(classes))
        for first, second in [*combinations(by_kind.values(), 2), *within_kinds]:
            self._search_both_ways(np.concatenate(first), np.concatenate(second))

    def _search_both_ways(self, first: Ints, second: Ints) -> None:
        reach, points = self.space.reach, self.space.points
        meeting = reach.meeting(reach.kind_of(first), reach.kind_of(second))
        units = meeting.ruler([meeting]).units(points[np.append(first, second)])
        sides, vicinities = (first, second), (meeting, meeting.reversed)
        asked = [sources[self.wanted[sources]] for sources in sides]
        needed = [side for side in (0, 1) if len(asked[1 - side])]  # as targets
        tasks = [(points, sides[side], units, self.rows_of) for side in needed]
        whole = dict(zip(needed, run_tasks(gather, tasks, shared_memory=True), strict=True))
        for other in needed:
            own = 1 - other
            is_whole = own in whole and len(asked[own]) == len(sides[own])
            queries = whole[own] if is_whole else gather(points, asked[own], units, self.rows_of)
            self._search(vicinities[own], queries, whole[other])

    def _search(self, vicinity: Any, queries: Crowd, targets: Crowd) -> None:
        make_gauge, count = METHODS[type(vicinity)]
        gauge = make_gauge(vicinity, self.space.points.shape[1], self.space.rival_distance)
        counts = count(vicinity, gauge, queries, targets)
        self.total[queries.sources] += counts
        if self.found.rows.size:
            add_nearest(gauge, queries, targets, counts, self.found)
        if self.beyond is not None and type(vicinity) is Within:
            add_closest(gauge, queries, targets, self.total[queries.sources] == 0, self.beyond)
