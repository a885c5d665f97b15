"""What one worker is asked to search, and what it answers."""

import math
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.geometry.conflicts.found import Found


class Plan(NamedTuple):
    """Find each root's ``quota`` heaviest conflicts, of those over 1 + tolerance - leeway."""

    effort: int  # the most steps for one root
    tolerance: float = 0.0
    leeway: float = 0.0
    quota: int = 1
    discount: float = 0.0  # the part of a found violation that is taken off its members' scores
    keeps_all: bool = False  # find every such conflict,
    room: int = 0  # and stop after about this many
    lowers_roots: bool = False  # lower each root's score at once by its excess
    deadline: float = math.inf  # by ``time.time``. Later roots get no effort.


class Batch(NamedTuple):
    """Some roots. The other arrays have an entry for each source, and batches may share them."""

    roots: Ints
    scores: Floats
    rank: Ints


class Proofs(NamedTuple):
    """For each root of a batch."""

    ceilings: Floats  # bounds on the weights of its conflicts, finished or not
    is_cut_short: Bools
    steps: Ints

    @classmethod
    def none(cls, n_roots: int) -> "Proofs":
        return cls(np.full(n_roots, np.inf), np.ones(n_roots, bool), np.zeros(n_roots, np.int64))


class Searched(NamedTuple):
    proofs: Proofs
    found: Found
    scores: Floats  # for which the ceilings hold
