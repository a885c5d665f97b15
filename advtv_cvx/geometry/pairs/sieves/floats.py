"""The sieve for any CPU and any norm: float32 scores, tile by tile."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Floats, row_chunks
from advtv_cvx._jit import compiled
from advtv_cvx.geometry.norms import Norm, lengths
from advtv_cvx.geometry.pairs.sieves.base import Candidates
from advtv_cvx.geometry.pairs.sketches import UNDERFLOW, float32_error

TILE_ROWS, TILE_COLUMNS = 256, 512


class Scoring(NamedTuple):
    """What a tile's scores are made of. A pair that scores below its row's bar is too far."""

    rows: Array
    columns: Array
    bars: Array


def sift_floats(left: Array, right: Array, reaches: Floats, norm: Norm) -> Iterator[Candidates]:
    left, right = np.asarray(left, np.float32), np.asarray(right, np.float32)
    rows, columns, bars = _scoring(left, right, reaches, norm)
    buffer = np.empty(TILE_ROWS * TILE_COLUMNS, dtype=np.float32)
    for j in row_chunks(len(right), 1, TILE_COLUMNS):
        tile_columns = columns[j].T if norm == "l2" else columns[j].T.copy()
        places, n_columns = [], j.stop - j.start
        for i in row_chunks(len(left), 1, TILE_ROWS):
            scores = buffer[: (i.stop - i.start) * n_columns].reshape(-1, n_columns)
            if norm == "l2":
                np.matmul(rows[i], tile_columns, out=scores)
            else:
                _negated_distances(np.array(rows[i]), tile_columns, norm == "l1", scores)
            places.append(i.start * n_columns + np.flatnonzero(scores >= bars[i, None]))
        first, second = np.divmod(np.concatenate(places), n_columns)
        yield first, j.start + second


def _scoring(left: Array, right: Array, reaches: Floats, norm: Norm) -> Scoring:
    """For l2 a score is a row times a column. Otherwise it is their distance, negated."""
    error = float32_error(left.shape[1])
    if norm != "l2":
        return Scoring(left, right, -((1 + error) * reaches + UNDERFLOW).astype(np.float32))
    # |x - y|^2 <= reach^2 reads x.y - |y|^2/2 >= (|x|^2 - reach^2)/2. The product errs by less
    # than error * (|x|^2 + |y|^2)/2, which is taken off the two squares.
    left_halves, right_halves = (
        (1 - error) / 2 * lengths(side.astype(float), "l2") ** 2 for side in (left, right)
    )
    bars = left_halves - (1 + error) * reaches**2 / 2 - UNDERFLOW
    rows = np.column_stack([left, np.ones(len(left), np.float32)])
    columns = np.column_stack([right, -right_halves.astype(np.float32)])
    return Scoring(rows, columns, bars.astype(np.float32))


@compiled(fastmath=True)
def _negated_distances(rows: Array, columns: Array, is_l1: bool, scores: Array) -> None:
    for i in range(len(rows)):
        score = scores[i]
        score[:] = 0
        for axis in range(len(columns)):
            x, column = rows[i, axis], columns[axis]
            if is_l1:
                for j in range(len(score)):
                    score[j] -= abs(x - column[j])
            else:
                for j in range(len(score)):
                    gap = -abs(x - column[j])
                    score[j] = gap if gap < score[j] else score[j]
