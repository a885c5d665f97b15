"""The cells of a forest in one box, as a mixed-integer problem.

The form is that of Kantchelian, Tygar and Joseph (2016): a weight on each leaf, and a binary
variable for each cut that says whether the point is left of it. Only what is within reach is in it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array

from advtv_cvx._arrays import Floats, Ints, summing_matrix
from advtv_cvx.solvers.conic import backends
from advtv_cvx.solvers.settings import Settings
from advtv_cvx.studies.robustness.cells import MOST_CELLS, Duel
from advtv_cvx.studies.robustness.forests import LEAF, Forest

ACCURACY = 1e-8
ROOM = 1e-5  # of the largest lead of a leaf: well beyond the solver's tolerances
FIRST_FOUND = {"mip_max_improving_sols": 1}


class Reachable(NamedTuple):
    """The leaves within reach. For each ``fork`` above a ``leaf``, the side that it is on."""

    leaves: Ints
    tree: Ints
    leaf: Ints
    fork: Ints
    is_left: Ints


class UndecidedError(Exception):
    """The solver gave up, or there are too many near ties. Never reaches the user."""


def cells_by_solver(forest: Forest, duel: Duel, low: Floats, high: Floats) -> Iterator[Floats]:
    """Each cell in which the rival may win, as (low, high) x features."""
    found = _reachable(forest, low, high)
    if not len(found.fork):
        yield np.array([low, high])
        return
    lead, weights = duel.lead[found.leaves], cp.Variable(len(found.leaves), nonneg=True)
    unit = np.abs(lead).max() or 1.0
    total = lead / unit @ weights
    constraints = [*_one_cell(forest, found, weights), total >= duel.wanted / unit - ROOM]
    for _ in range(MOST_CELLS):
        problem, weights.value = cp.Problem(cp.Maximize(total), constraints), None
        settings = Settings.checked(ACCURACY, solver_options=FIRST_FOUND)
        status = backends.run(problem, cp.HIGHS, ACCURACY, settings)
        if status == cp.INFEASIBLE:
            return
        if weights.value is None or (weights.value > 0.5).sum() != len(forest.roots):
            break
        chosen = weights.value > 0.5
        yield _cell(forest, found, chosen, low, high)
        constraints.append(cp.sum(weights[np.flatnonzero(chosen)]) <= len(forest.roots) - 1)
    raise UndecidedError


def _reachable(forest: Forest, low: Floats, high: Floats) -> Reachable:
    leaves: list[tuple[int, int]] = []
    above: list[tuple[int, int, int]] = []
    pending: list[tuple[int, int, tuple[tuple[int, int], ...]]] = [
        (tree, root, ()) for tree, root in enumerate(forest.roots)
    ]
    while pending:
        tree, node, path = pending.pop()
        feature, cut = forest.feature[node], forest.cut[node]
        if forest.left[node] == LEAF:
            above += [(len(leaves), fork, is_left) for fork, is_left in path]
            leaves.append((node, tree))
        elif low[feature] <= cut < high[feature]:
            pending.append((tree, forest.left[node], (*path, (node, 1))))
            pending.append((tree, forest.right[node], (*path, (node, 0))))
        else:
            child = forest.left[node] if low[feature] <= cut else forest.right[node]
            pending.append((tree, child, path))
    return Reachable(*np.transpose(leaves), *np.array(above, dtype=int).reshape(-1, 3).T)


def _one_cell(forest: Forest, found: Reachable, weights: cp.Variable) -> list[cp.Constraint]:
    """The weights are 1 on the leaves of one point."""
    forks, row = np.unique(found.fork, return_inverse=True)
    splits = np.column_stack([forest.feature[forks], forest.cut[forks]])
    splits, split = np.unique(splits, axis=0, return_inverse=True)  # by feature, with rising cuts
    is_left = cp.Variable(len(splits), boolean=True)
    shape = len(forks), len(found.leaves)
    under_left = csr_array((found.is_left, (row, found.leaf)), shape)
    under_right = csr_array((1 - found.is_left, (row, found.leaf)), shape)
    lower = np.flatnonzero(splits[:-1, 0] == splits[1:, 0])
    return [
        summing_matrix(found.tree, len(forest.roots)) @ weights == 1,
        under_left @ weights <= is_left[split.ravel()],
        under_right @ weights <= 1 - is_left[split.ravel()],
        *([is_left[lower] <= is_left[lower + 1]] if len(lower) else []),
    ]


def _cell(forest: Forest, found: Reachable, chosen: Ints, low: Floats, high: Floats) -> Floats:
    cell, is_taken = np.array([low, high]), chosen[found.leaf]
    left, right = (found.fork[is_taken & (found.is_left == side)] for side in (1, 0))
    np.minimum.at(cell[1], forest.feature[left], forest.cut[left])
    np.maximum.at(cell[0], forest.feature[right], np.nextafter(forest.cut[right], np.inf))
    return cell
