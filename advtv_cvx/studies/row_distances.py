"""Distances between rows as an attacker measures them: infinite if a fixed column differs."""

from abc import ABC, abstractmethod

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints, row_chunks
from advtv_cvx._limits import check_time
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.duplicates import first_equal_row, number_in_order
from advtv_cvx.geometry.norms import Norm, directions, lengths_at_any_scale, parse_norm
from advtv_cvx.geometry.pairs.hamming import least_differing
from advtv_cvx.geometry.pairs.nearest import nearest
from advtv_cvx.geometry.pairs.search import TREE_DIMENSIONS
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.data.base import Data
from advtv_cvx.studies.nearby.closest import closest_of_others

OWN_TREES_FROM = 10_000  # queries; with fewer, SciPy's tree takes less time than loading ours
SQUARABLE = 1e50
QUERIES_A_TASK = 2048  # in Hamming distance; each task packs the targets anew


class RowDistances(ABC):
    """``points`` are placed so that a row's nearest is in its own ``group``, if any is."""

    points: Floats
    group: Ints

    @abstractmethod
    def _lengths(self, steps: Floats) -> Floats: ...

    @abstractmethod
    def _nearest(self, queries: Ints, targets: Ints) -> Ints:
        """As places in ``targets``."""

    def between(self, first: Ints, second: Ints) -> Floats:
        distances = np.empty(len(first))
        for at in row_chunks(len(first), self.points.shape[1]):
            steps = self.points.take(second[at], axis=0) - self.points.take(first[at], axis=0)
            distances[at] = self._lengths(steps)
        return np.where(self.group[first] == self.group[second], distances, np.inf)

    def to_nearest(self, queries: Ints, targets: Ints) -> Floats:
        return self.between(queries, targets[self._nearest(queries, targets)])

    def all_at_once(self, classes: list[Ints], wanted: Bools) -> Ints | None:
        """The nearest of another class to each ``wanted`` row, if that beats ``to_nearest``."""
        return None


class InNorm(RowDistances):
    def __init__(self, points: Floats, group: Ints, norm: Norm) -> None:
        self.points, self.group, self.norm = points, group, norm
        if group.any() or not points.size:  # one more coordinate sets the groups far apart
            self.points = np.column_stack([points, group * (2 * np.ptp(points, axis=0).sum() or 1)])

    def _lengths(self, steps: Floats) -> Floats:
        return lengths_at_any_scale(steps, self.norm)

    def _nearest(self, queries: Ints, targets: Ints) -> Ints:
        return nearest(self.points[queries], self.points, self.norm, targets)

    def all_at_once(self, classes: list[Ints], wanted: Bools) -> Ints | None:
        is_narrow = self.points.shape[1] - self.group.any() <= TREE_DIMENSIONS
        if is_narrow and wanted.sum() >= OWN_TREES_FROM and is_squarable(self.points):
            return closest_of_others(self.points, classes, self.norm, wanted)
        return None


class InAngle(InNorm):
    def __init__(self, points: Floats, group: Ints) -> None:
        super().__init__(directions(points), group, "l2")

    def _lengths(self, steps: Floats) -> Floats:
        return 2 * np.arcsin(np.minimum(super()._lengths(steps) / 2, 1))


class InHamming(RowDistances):
    def __init__(self, points: Floats, group: Ints) -> None:
        columns = [np.unique(column, return_inverse=True)[1] for column in points.T]
        # Another group differs in more columns than any row of the same one can.
        columns += [group] * (len(columns) + 1 if group.any() or not columns else 0)
        self.points, self.group = np.stack(columns, axis=1, dtype=np.float64), group

    def _lengths(self, steps: Floats) -> Floats:
        return np.count_nonzero(steps, axis=1)

    def _nearest(self, queries: Ints, targets: Ints) -> Ints:
        others, found = self.points[targets], []
        chunks = row_chunks(len(queries), 1, QUERIES_A_TASK)
        tasks = [(self.points[queries[chunk]], others) for chunk in chunks]
        for part in run_tasks(least_differing, tasks, shared_memory=True):
            check_time()
            found.append(part)
        return np.concatenate(found)


def distances_of_rows(rows: Floats, adversary: Adversary, data: Data) -> RowDistances:
    name, moves = adversary.distance_name, adversary.moving_columns(data)
    points, group = rows, np.zeros(len(rows), dtype=np.int64)
    if not moves.all():
        points, group = rows[:, moves], number_in_order(first_equal_row(rows[:, ~moves]))[1]
    if name == "hamming":
        return InHamming(points, group)
    return InAngle(points, group) if name == "angle" else InNorm(points, group, parse_norm(name))


def is_squarable(points: Floats) -> bool:
    """Whether the square of any difference of two entries is 0, or far from the floats' ends."""
    sizes = np.abs(points)
    return bool(sizes.max(initial=0) < SQUARABLE and not sizes[sizes < 1 / SQUARABLE].any())
