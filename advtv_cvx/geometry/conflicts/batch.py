"""What one thread is asked to search, and how."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints


class Batch(NamedTuple):
    """Some roots. The other arrays have an entry for each source, and batches may share them."""

    roots: Ints
    scores: Floats  # the search may lower these
    rank: Ints
    ceilings: Floats  # proven bounds on the weights of each root's conflicts, finished or not
    is_cut_short: Bools

    @classmethod
    def of_all_roots(cls, scores: Floats) -> "Batch":
        """The sources that have any score, ranked and listed by falling score."""
        order = np.argsort(-scores, kind="stable")
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order))
        roots = order[: np.count_nonzero(scores)]
        return cls(roots, scores, rank, np.ones(len(scores)), np.zeros(len(scores), dtype=bool))

    def deal(self, n_batches: int) -> list["Batch"]:
        """Deal the roots out in turn, because late roots are the hard ones."""
        hands = [self.roots[turn::n_batches].copy() for turn in range(n_batches)]
        return [self._replace(roots=roots) for roots in hands]

    @property
    def unfinished(self) -> Ints:
        return self.roots[self.is_cut_short[self.roots]]


class Plan(NamedTuple):
    """By default, find each root's heaviest conflict, if it weighs over 1 + ``tolerance``."""

    effort: int  # the most steps for one root
    tolerance: float = 0.0
    discount: float = 0.0  # the part of a found violation that is taken off its members' scores
    keeps_all: bool = False  # find every such conflict
    lowers_roots: bool = False  # find none, but lower each root's score at once by its excess
