"""What every vicinity answers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Floats, Ints, ragged_range
from advtv_cvx._limits import MAX_PAIRS, TooLargeError, check_size
from advtv_cvx.geometry.duplicates import first_equal_row
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood
from advtv_cvx.geometry.pairs.found import FEWER_PAIRS, Block, Pairs, join_pairs

FEWER_QUERIES = 8  # times, after their pairs were too many


class Vicinity(ABC):
    """The points y that are close to x. It is the same around every x, and holds x itself.

    Upper bounds rest on the searches, which must miss no pair.
    """

    @property
    @abstractmethod
    def is_point(self) -> bool:
        """Whether it holds x alone."""

    @property
    def reversed(self) -> Self:
        """The x to which y is close."""
        return self

    @abstractmethod
    def _search(self, a: Floats, b: Floats, blocks: list[Block]) -> Pairs:
        """``pairs``, for blocks that are not empty and more than a point."""

    @abstractmethod
    def among(self, wider: Pairs, points: Floats) -> Pairs:
        """Those of the pairs of a wider vicinity of this kind that are close."""

    def suits_trees(self, n_pairs: float, dimension: int) -> bool:
        """Whether a k-d tree should stand in for a list of the close pairs among so many."""
        return False

    @classmethod
    def ruler(cls, links: list[Self]) -> Any:
        """The form in which a tree reads some of them; see ``pairs/rulers.py``."""
        raise NotImplementedError("A vicinity that suits trees needs a ruler.")

    def pairs(self, a: Floats, b: Floats, blocks: list[Block] | None = None) -> Pairs:
        """Each row of ``a`` with each row of ``b`` that is close to it, among the given blocks."""
        if blocks is None:
            blocks = [(np.arange(len(a)), np.arange(len(b)))]
        blocks = [(rows, columns) for rows, columns in blocks if len(rows) and len(columns)]
        return _equal_pairs(a, b, blocks) if self.is_point else self._search(a, b, blocks)

    def pairs_in_parts(self, queries: Floats, targets: Floats, among: Ints) -> Iterator[Pairs]:
        """``pairs`` with some of the targets, for as many queries at once as the limit allows."""
        start, step = 0, len(queries)
        while start < len(queries):
            some = queries[start : start + step]
            try:
                found = self.pairs(some, targets, [(np.arange(len(some)), among)])
            except TooLargeError:
                if step == 1:
                    raise
                step = math.ceil(step / FEWER_QUERIES)
                continue
            yield found._replace(first=start + found.first)
            start += step

    def arcs(self, queries: Floats, targets: Floats) -> Neighbourhood:
        """The neighbourhood in which each query reaches the targets that are close to it."""
        if self.suits_trees(len(queries) * len(targets), queries.shape[1]):
            from advtv_cvx.geometry.pairs.ranges import Ranges

            return Ranges(queries, targets, self.ruler([self]))
        first, second, _ = self.pairs(queries, targets)
        return Lists.from_pairs(first, second, (len(queries), len(targets)))


def _equal_pairs(a: Floats, b: Floats, blocks: list[Block]) -> Pairs:
    leader = first_equal_row(a if a is b else np.concatenate([a, b]))
    of_a, of_b, parts = leader[: len(a)], leader[len(leader) - len(b) :], []
    for rows, columns in blocks:
        columns = columns[np.argsort(of_b[columns], kind="stable")]
        starts = np.searchsorted(of_b[columns], of_a[rows])
        counts = np.searchsorted(of_b[columns], of_a[rows], side="right") - starts
        check_size(counts.sum(), MAX_PAIRS, "equal pairs", FEWER_PAIRS)
        equal = columns[ragged_range(starts, counts)]
        parts.append(Pairs(rows.repeat(counts), equal, np.zeros(len(equal))))
    return join_pairs(parts)
