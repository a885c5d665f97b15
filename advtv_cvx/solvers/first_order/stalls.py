"""When the first-order method has stalled for longer than a factorising one would need.

Both costs are counted in iterations and not by the clock, so a solve can be repeated.
"""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from advtv_cvx.solvers.first_order.program import Program

PROGRESS = 10  # the factor by which the accuracy that is asked for must fall
# As measured on grids and samples, a round of Clarabel takes as long as so many iterations, and
# each product of its factorisation as long as this share of an entry's part in an iteration.
ITERATIONS_A_ROUND, ENTRIES_A_PRODUCT = 5000, 0.1
ROUNDS = 2  # that it needs, given the rows
LOADING = 1e8  # entries times iterations, for importing CVXPY


class StalledError(Exception):
    """Unwinds the first-order rounds. Never reaches the user."""


class StallWatch:
    def __init__(self) -> None:
        self._accuracy, self._since, self._patience = math.inf, 0, 0.0

    def __call__(self, program: Program, accuracy: float, n_iterations: int) -> None:
        """Raise if the iterations since the last progress would have paid for Clarabel."""
        if accuracy <= self._accuracy / PROGRESS:
            self._accuracy, self._since = accuracy, n_iterations
        waited = n_iterations - self._since
        if waited > max(self._patience, ROUNDS * ITERATIONS_A_ROUND):
            self._patience = _cost_of_factorising(program)
            if waited > self._patience:
                raise StalledError


def _cost_of_factorising(program: Program) -> float:
    """In iterations."""
    work = LOADING + ROUNDS * ENTRIES_A_PRODUCT * cholesky_products(_couplings(program))
    return ROUNDS * ITERATIONS_A_ROUND + work / max(program.matrix.nnz, 1)


def _couplings(program: Program) -> csr_array:
    """Which variables share a row, with each block as one.

    A cap's row is left out: it is eliminated last, and fills nothing in.
    """
    rows = program.matrix
    rows = rows[np.diff(rows.indptr) <= math.sqrt(rows.nnz)]
    blocks = np.arange(program.n_blocks).repeat(program.block_size)
    group = np.append(np.arange(program.n_single), program.n_single + blocks)
    shape = (rows.shape[0], program.n_single + program.n_blocks)
    pattern = csr_array((np.ones(rows.nnz), group[rows.indices], rows.indptr), shape)
    return csr_array(pattern.T @ pattern)


def cholesky_products(pattern: csr_array) -> float:
    """About the most that a symmetric matrix needs: those within its envelope, once narrowed."""
    place = np.argsort(reverse_cuthill_mckee(pattern, symmetric_mode=True))
    first = place.copy()
    np.minimum.at(
        first, np.arange(len(place)).repeat(np.diff(pattern.indptr)), place[pattern.indices]
    )
    heights = np.cumsum(np.bincount(first, minlength=len(place)) - 1.0)  # below the diagonal
    return float(np.sum(heights**2))
