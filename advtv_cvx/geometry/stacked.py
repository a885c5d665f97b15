"""One neighbourhood from several, for sources that do not all have the same reach."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood


def stacked(parts: list[Neighbourhood], sizes: list[int]) -> Neighbourhood:
    """The rows of each part in turn, of which there are ``sizes``. They share their columns."""
    return parts[0] if len(parts) == 1 else Stacked(parts, np.append(0, np.cumsum(sizes)))


@dataclass(frozen=True, eq=False)
class Stacked:
    """Part p has the rows from ``starts[p]`` to ``starts[p + 1]``. All moves are free."""

    parts: list[Neighbourhood]
    starts: Ints

    def split(self, of_rows: Floats) -> list[Floats]:
        return np.split(of_rows, self.starts[1:-1])

    def minimum(self, keys: Floats) -> Floats:
        return np.concatenate([part.minimum(keys) for part in self.parts])

    def argmin(self, keys: Floats, below: Floats | None = None) -> tuple[Floats, Ints]:
        limits = [None] * len(self.parts) if below is None else self.split(below)
        found = [part.argmin(keys, limit) for part, limit in zip(self.parts, limits, strict=True)]
        least, columns = zip(*found, strict=True)
        return np.concatenate(least), np.concatenate(columns)

    def rows_by_part(self, rows: Ints) -> Iterator[tuple[int, Ints, Ints]]:
        """Each part that has some of the rows, where in ``rows`` they are, and its own numbers."""
        for at, (start, stop) in enumerate(pairwise(self.starts)):
            places = np.flatnonzero((rows >= start) & (rows < stop))
            if len(places):
                yield at, places, rows[places] - start

    def lists(self, rows: Ints) -> Lists:
        places, columns, n_columns = [], [], 0
        for at, own_places, own in self.rows_by_part(rows):
            found = self.parts[at].lists(own)
            places.append(own_places[found.rows])
            columns.append(found.columns)
            n_columns = found.n_columns
        return _joined(places, columns, (len(rows), n_columns))

    @cached_property
    def transposed(self) -> "SideBySide":
        return SideBySide(self)


@dataclass(frozen=True, eq=False)
class SideBySide:
    """A stack's arcs the other way round: each row reaches columns in every part."""

    transposed: Stacked

    def minimum(self, keys: Floats) -> Floats:
        return self.argmin(keys)[0]

    def argmin(self, keys: Floats, below: Floats | None = None) -> tuple[Floats, Ints]:
        stack = self.transposed
        parts = zip(stack.parts, stack.split(keys), strict=True)
        least, columns = zip(
            *(part.transposed.argmin(own, below) for part, own in parts), strict=True
        )
        best = np.argmin(least, axis=0)
        at = best, np.arange(len(best))
        return np.array(least)[at], np.array(columns)[at] + stack.starts[best]

    def lists(self, rows: Ints) -> Lists:
        stack = self.transposed
        found = [part.transposed.lists(rows) for part in stack.parts]
        columns = [lists.columns + start for lists, start in zip(found, stack.starts, strict=False)]
        return _joined([lists.rows for lists in found], columns, (len(rows), stack.starts[-1]))


def _joined(rows: list[Ints], columns: list[Ints], shape: tuple[int, int]) -> Lists:
    nothing = np.empty(0, dtype=np.int32)
    return Lists.from_pairs(
        np.concatenate([nothing, *rows]), np.concatenate([nothing, *columns]), shape
    )
