"""The best classifier on a grid that is constant wherever a given one nearly is.

In noise, the optimum is constant on wide *plateaus*. Iterations find their outlines long before
their heights, since a whole plateau gains little by rising, and so creeps. With one variable for
each open plateau the problem is small, and nothing creeps. This is one step of cut pursuit
(Landrieu and Obozinski, 2017). It gives no attack: a move need not reach all of a plateau.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from advtv_cvx._arrays import Bools, Floats, Ints, sum_by, summing_matrix
from advtv_cvx.certificates.repair import to_simplex
from advtv_cvx.geometry.duplicates import row_hashes
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.making import as_finite
from advtv_cvx.solvers.effort import Effort
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
from advtv_cvx.solvers.first_order.program import Answer, Program

N_HEIGHTS = 16  # to which f is rounded; with fewer, plateaus that should differ run together
DECIDED = 0.97  # a plateau that gives one class this much goes to it whole; the others are *open*
# For each source. With more, levelling would take longer than a stage of smoothing.
MOST_ARCS = 16  # that are listed
MOST_CONSTRAINTS = 1  # of the small problem
MOST_ITERATIONS = 4000


class Groups(NamedTuple):
    """Sources of one class that reach the same plateaus, and so have the same score."""

    label: Ints
    mass: Floats
    reach: Lists


def levelled(space: Space, values: Floats, accuracy: float, effort: Effort) -> Floats | None:
    """Both classifiers are nodes x classes. None if ``values`` has no wide plateaus."""
    assert space.node_shape is not None
    plateau = _plateaus(values, space.node_shape)
    reach = _plateaus_in_reach(space, plateau)
    if reach is None:
        return None
    heights = summing_matrix(plateau, reach.n_columns) @ values / np.bincount(plateau)[:, None]
    is_open = heights.max(axis=1) < DECIDED
    heights[~is_open] = np.rint(heights[~is_open])
    groups = _groups(space, _open_in_reach(space, reach, heights, is_open))
    if len(groups.reach.columns) > MOST_CONSTRAINTS * len(space.sources):
        return None
    if len(groups.mass):
        program = _program(groups, space.n_classes, scale=len(space.sources))
        heights[is_open] = _best_heights(program, heights[is_open], accuracy, effort)
    return heights[plateau]


def _best_heights(program: Program, heights: Floats, accuracy: float, effort: Effort) -> Floats:
    start = Answer(np.append(np.zeros(program.n_single), heights), program.row_weights)
    engine = FirstOrderEngine(Effort(), MOST_ITERATIONS)  # the caller's clock is already running
    found = engine(program, accuracy, start)
    effort.count_iterations(engine.n_iterations)
    return to_simplex(found.x[program.n_single :].reshape(heights.shape))


def _plateaus(values: Floats, shape: tuple[int, ...]) -> Ints:
    """Number the connected sets of cells on which f is the same, once rounded."""
    height = row_hashes(np.rint(N_HEIGHTS * values).astype(np.uint64))
    cells = np.arange(len(values)).reshape(shape)
    before = np.concatenate([np.delete(cells, -1, axis).ravel() for axis in range(cells.ndim)])
    after = np.concatenate([np.delete(cells, 0, axis).ravel() for axis in range(cells.ndim)])
    is_same = height[before] == height[after]
    links = np.ones(is_same.sum(), dtype=bool), (before[is_same], after[is_same])
    return connected_components(coo_array(links, (cells.size, cells.size)), directed=False)[1]


def _plateaus_in_reach(space: Space, plateau: Ints) -> Lists | None:
    """Of each source. Only those that reach more than one have their arcs listed."""
    arcs, home, number = as_finite(space).neighbourhood, space.sources.home, plateau.astype(float)
    lowest, highest = arcs.minimum(number), -arcs.minimum(-number)
    at_edge = np.flatnonzero(lowest[home] < highest[home])
    source, node = np.arange(len(home)), home
    if len(at_edge):
        if arcs.count(home[at_edge]) > MOST_ARCS * len(home):
            return None
        listed = arcs.lists(home[at_edge])
        source, node = np.append(source, at_edge[listed.rows]), np.append(node, listed.columns)
    return Lists.from_pairs(source, plateau[node], (len(home), int(plateau.max()) + 1))


def _open_in_reach(space: Space, reach: Lists, heights: Floats, is_open: Bools) -> Lists:
    """The open plateaus, numbered afresh. A source that another class has beaten reaches none."""
    source, is_decided = reach.rows, ~is_open[reach.columns]
    beats = is_decided & (heights[reach.columns, space.sources.label[source]] == 0)
    is_beaten = np.logical_or.reduceat(beats, reach.starts[:-1])
    kept, number = reach.only(~is_decided & ~is_beaten[source]), np.cumsum(is_open) - 1
    return Lists(kept.starts, number[kept.columns], int(is_open.sum()))


def _groups(space: Space, reach: Lists) -> Groups:
    """By hashes. Two groups that share one by chance only make the classifier worse."""
    members = np.flatnonzero(np.diff(reach.starts))
    label, mass = space.sources.label[members], space.sources.mass[members]
    tags = np.random.default_rng(0).integers(2**63, size=reach.n_columns, dtype=np.uint64)
    hashes = np.add.reduceat(tags[reach.columns], reach.starts[members]) + label.astype(np.uint64)
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    return Groups(label[first], sum_by(group, mass, len(first)), reach.lists(members[first]))


def _program(groups: Groups, n_classes: int, scale: float) -> Program:
    """The variables are the groups' scores, and then f. No score is above an f that it reaches."""
    reach, weights = groups.reach, scale * groups.mass
    group, n_values = reach.rows, reach.n_columns * n_classes
    value = reach.n_rows + n_classes * reach.columns + groups.label[group]
    n_rows, size = len(group), reach.n_rows + n_values
    entries, columns = np.tile([1.0, -1.0], n_rows), np.column_stack([group, value]).ravel()
    return replace(
        Program.blank(size, scale=scale, unit=scale),
        linear=np.append(-weights, np.zeros(n_values)),
        constant=float(scale),
        n_blocks=reach.n_columns,
        block_size=n_classes,
        matrix=csr_array((entries, columns, 2 * np.arange(n_rows + 1)), (n_rows, size)),
        limits=np.zeros(n_rows),
        row_weights=(weights / np.diff(reach.starts))[group],
    )
