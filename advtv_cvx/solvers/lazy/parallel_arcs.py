"""Violated arcs that end at many different cells of a grid.

All the sources within reach of one low cell have their most violated arc there, though it has room
for few of them. With a long reach, rows that are found that way take hundreds of rounds to spread.
"""

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.model.spaces.base import Space

TRIES = 16  # moves, each of which is copied by all sources
GOOD_ENOUGH = 0.25  # of the violation of a source's worst arc


def parallel_arcs(
    space: Space, worst: Ints, values: Floats, scores: Floats, rng: np.random.Generator
) -> Ints:
    """The ``worst`` arcs, each replaced by a parallel to another of them if that is violated too.

    Cells are numbered in order, so parallel moves add the same number to a home.
    """
    source, node = worst.T
    home, label = space.sources.home[source], space.sources.label[source]
    excess = scores[source] - values[node, label]
    least, chosen = scores[source] - GOOD_ENOUGH * excess, node
    for jump in rng.choice(node - home, TRIES):
        target = np.clip(home + jump, 0, space.n_nodes - 1)
        offer = values[target, label]
        chosen, least = np.where(offer < least, target, chosen), np.minimum(offer, least)
    is_free = space.move_costs(source, chosen) == 0  # not over a border, nor out of a domain
    return np.column_stack([source, np.where(is_free, chosen, node)])
