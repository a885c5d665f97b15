"""Pair search in high dimension: a float32 sketch rules most pairs out, tile by tile."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints, frozen, row_chunks
from advtv_cvx._jit import compiled
from advtv_cvx._threads import run_tasks, serial_blas
from advtv_cvx.geometry.norms import ORDER, Norm
from advtv_cvx.geometry.pairs.direct import compare_all
from advtv_cvx.geometry.pairs.found import Block, Pairs, join_pairs
from advtv_cvx.geometry.pairs.sketches import can_sketch, sketch_both

TASK_ROWS, TASK_COLUMNS = 1024, 8192
TILE_ROWS, TILE_COLUMNS = 256, 512
RUN = 64  # entries that a vectorised loop takes at a time
FLOAT32_ROUNDOFF = 2.0**-24
SPARE_ROUNDINGS = 8  # in a score, beside one for each coordinate of the sketch
ROUNDING_SAFETY = 4
UNDERFLOW = 1e-30  # above all that a float32 score can lose to it


class Sketched(NamedTuple):
    """Some of the points, with sketches that lie no farther apart than the points do."""

    rows: Ints
    sketches: Array


class Closeness(NamedTuple):
    norm: Norm
    radius: float  # between points
    reach: float  # what that becomes between their sketches


class Scoring(NamedTuple):
    """What a tile's scores are made of. A pair that scores below its row's bar is too far."""

    rows: Array
    columns: Array
    bars: Array


class Tile(NamedTuple):
    rows: Ints
    columns: Ints
    scores: Array
    bars: Array


def search_tiles(
    a: Floats, b: Floats, radius: float, norm: Norm, blocks: list[Block]
) -> Iterator[Pairs]:
    if not (can_sketch(b) and (a is b or can_sketch(a))):
        yield from compare_all(a, b, radius, norm, blocks)
        return
    # Our own threads do better than BLAS's on tiles this small.
    with serial_blas():
        of_a, of_b, reach = sketch_both(a, b, radius, norm)
        closeness = Closeness(norm, radius, reach)
        tasks = []  # a and b are arguments of their own, so that Dask sends them only once
        for rows, columns in blocks:
            lefts = _split(of_a, rows, TASK_ROWS)
            for right in _split(of_b, columns, TASK_COLUMNS):
                tasks += [(a, b, left, right, closeness) for left in lefts]
        yield from run_tasks(_search_block, tasks)


def _split(sketches: Array, rows: Ints, size: int) -> list[Sketched]:
    chunks = row_chunks(len(rows), 1, size)
    return [Sketched(rows[chunk], sketches[rows[chunk]]) for chunk in chunks]


def _search_block(
    a: Floats, b: Floats, left: Sketched, right: Sketched, closeness: Closeness
) -> Pairs:
    """The close pairs between these rows of ``a`` and these of ``b``."""
    norm, radius, reach = closeness
    rows, columns, bars = _scoring(left.sketches, right.sketches, reach, norm)
    capacity = TILE_ROWS * TILE_COLUMNS
    buffer = np.empty(capacity, dtype=np.float32)
    out = Pairs(np.empty(capacity, np.int32), np.empty(capacity, np.int32), np.empty(capacity))
    a, b = frozen(a.view()), frozen(b.view())  # one compiled signature
    parts = []
    for j in row_chunks(len(right.rows), 1, TILE_COLUMNS):
        tile_columns = np.ascontiguousarray(columns[:, j])
        for i in row_chunks(len(left.rows), 1, TILE_ROWS):
            shape = (i.stop - i.start, j.stop - j.start)
            scores = buffer[: shape[0] * shape[1]].reshape(shape)
            if norm == "l2":
                np.matmul(rows[i], tile_columns, out=scores)
            else:
                _negated_distances(np.array(rows[i]), tile_columns, norm == "l1", scores)
            tile = Tile(left.rows[i], right.rows[j], scores, bars[i])
            count = _recheck(tile, a, b, radius, ORDER[norm], out)
            parts.append(Pairs(*(array[:count].copy() for array in out)))
    return join_pairs(parts)


def _scoring(left: Array, right: Array, reach: float, norm: Norm) -> Scoring:
    """For l2 a score is a row times a column. Otherwise it is their distance, negated."""
    error = ROUNDING_SAFETY * (left.shape[1] + SPARE_ROUNDINGS) * FLOAT32_ROUNDOFF
    if norm == "l2":
        # |x - y|^2 <= reach^2 reads x.y - |y|^2/2 >= (|x|^2 - reach^2)/2. The product errs by
        # less than error * (|x|^2 + |y|^2)/2, which is taken off the two squares.
        left_halves = (1 - error) / 2 * np.square(left, dtype=np.float64).sum(axis=1)
        right_halves = (1 - error) / 2 * np.square(right, dtype=np.float64).sum(axis=1)
        bars = left_halves - (1 + error) * reach**2 / 2 - UNDERFLOW
        rows = np.column_stack([left, np.ones(len(left))]).astype(np.float32)
        columns = np.vstack([right.T, -right_halves]).astype(np.float32)
        return Scoring(rows, columns, bars.astype(np.float32))
    # A point in reach of x is no larger than |x| + reach, which bounds the rounding of both.
    sizes = np.linalg.norm(left.astype(np.float64), ORDER[norm], axis=1)
    bars = -(reach + error * (sizes + reach) + UNDERFLOW)
    return Scoring(left, right.T, bars.astype(np.float32))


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


@compiled(fastmath={"reassoc", "contract", "nsz", "nnan"})
def _distance(x: Floats, y: Floats, order: float, radius: float) -> float:
    """The distance, or inf once it is plainly beyond ``radius``. Any order of summing will do."""
    total = 0.0
    if order == 2:
        for c in range(len(x)):
            total += (x[c] - y[c]) ** 2
        return np.sqrt(total)
    if order == 1:
        for c in range(len(x)):
            total += abs(x[c] - y[c])
        return total
    for start in range(0, len(x), RUN):
        xs, ys = x[start : start + RUN], y[start : start + RUN]
        n_beyond = 0
        for c in range(len(xs)):  # counting is vectorised, unlike leaving early
            n_beyond += 1 if abs(xs[c] - ys[c]) > radius else 0
        if n_beyond:
            return np.inf
    for c in range(len(x)):
        total = max(total, abs(x[c] - y[c]))
    return total


@compiled()
def _recheck(tile: Tile, a: Floats, b: Floats, radius: float, order: float, out: Pairs) -> int:
    """Measure the pairs that the sketch left in doubt, and write the close ones to ``out``."""
    rows, columns, scores, bars = tile
    count = 0
    for i in range(len(rows)):
        bar = bars[i]
        for start in range(0, len(columns), RUN):
            run = scores[i, start : start + RUN]
            has_doubt = np.int32(0)
            for j in range(len(run)):  # this loop is vectorised, and most runs end here
                has_doubt |= np.int32(run[j] >= bar)
            if not has_doubt:
                continue
            for j in range(len(run)):
                if run[j] >= bar:
                    row, column = rows[i], columns[start + j]
                    distance = _distance(a[row], b[column], order, radius)
                    if distance <= radius:
                        out.first[count], out.second[count] = row, column
                        out.distance[count] = distance
                        count += 1
    return count
