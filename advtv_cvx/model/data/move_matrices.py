"""Telling the rounding in a computed matrix of distances or costs from a real fault."""

import math
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, row_chunks
from advtv_cvx.model.validation import first_rows

# Of a typical entry. Both leave room for the cancellation in |a|^2 + |b|^2 - 2 a.b.
RELATIVE_ERROR = {np.float32: 1e-4, np.float64: 1e-9}
COSINE_ROUNDINGS = 16  # 1 - cos is rounded like 1, however small it is
LARGEST_COSINE_DISTANCE = 2
LARGEST_COSINE_ERROR = 0.01  # of a typical entry
RELATIVE_ASYMMETRY = 1e-5
SAMPLED_ROWS = 256


class Allowance(NamedTuple):
    """An entry may be off by ``plain``; or, if it is a square root, its square by ``root``^2."""

    plain: float
    root: float


def allowance_of(matrix: Floats) -> Allowance:
    """What arithmetic explains in a square matrix, judged by its values and not by its dtype."""
    step = 1 + len(matrix) // SAMPLED_ROWS
    sample = matrix[::step, ::step]
    with np.errstate(over="ignore"):
        dtype = np.float32 if (sample.astype(np.float32) == sample).all() else np.float64
    cosine = COSINE_ROUNDINGS * float(np.finfo(dtype).eps)
    moves = sample[~np.eye(len(sample), dtype=bool)]
    dust = cosine * moves.max(where=moves <= LARGEST_COSINE_DISTANCE, initial=0)
    # A huge entry that stands for "far" is a whole number, and says nothing about rounding.
    computed = moves[(moves > dust) & (moves != np.floor(moves))]
    typical = float(np.median(computed)) if len(computed) else 1.0
    cosine = min(cosine, LARGEST_COSINE_ERROR * typical)
    error = RELATIVE_ERROR[dtype]
    return Allowance(max(error * typical, cosine), math.sqrt(error) * typical)


def clear_rounding(matrix: Floats) -> None:
    """Set to 0, in place, the diagonal and the negative entries that are only rounding."""
    rounding, diagonal = allowance_of(matrix), matrix.diagonal()
    nodes = np.flatnonzero((diagonal > 0) & (diagonal <= max(rounding)))
    matrix[nodes, nodes] = 0
    for rows in row_chunks(*matrix.shape):
        block = matrix[rows]
        block[(block < 0) & (block >= -rounding.plain)] = 0


def make_symmetric(matrix: Floats) -> Bools:
    """Keep, in place, the lesser of two directions that differ by rounding. Returns the others."""
    rounding, uneven = allowance_of(matrix), np.zeros(matrix.shape, dtype=bool)
    for rows in row_chunks(*matrix.shape):
        there, back = matrix[rows], matrix.T[rows]
        if np.array_equal(there, back):
            continue
        low, high = np.minimum(there, back), np.maximum(there, back)
        with np.errstate(over="ignore"):
            most = np.hypot(low * (1 + RELATIVE_ASYMMETRY) + rounding.plain, rounding.root)
        uneven[rows] = high > most
        matrix[rows] = np.where(uneven[rows], there, low)
    return uneven


def check_move_matrix(matrix: Floats, name: str) -> None:
    """Distances and costs are non-negative, and staying put is free."""
    if not (matrix >= 0).all():
        raise ValueError(f"{name} is negative or NaN in {first_rows(~(matrix >= 0))}.")
    if matrix.diagonal().any():
        where = first_rows(matrix.diagonal() != 0)
        raise ValueError(f"{name} must be 0 on the diagonal, but is not in {where}.")
