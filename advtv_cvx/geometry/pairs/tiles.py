"""Pair search in high dimension: a float32 sketch rules most pairs out, tile by tile."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints, row_chunks
from advtv_cvx._jit import compiled
from advtv_cvx._threads import run_tasks, serial_blas
from advtv_cvx.geometry.norms import ORDER, Norm
from advtv_cvx.geometry.pairs.direct import compare_all
from advtv_cvx.geometry.pairs.found import Block, Pairs, join_pairs

TASK_ROWS, TASK_COLUMNS = 1024, 8192
TILE_ROWS, TILE_COLUMNS = 256, 512
SKETCH_SIZE = {"l1": 64, "l2": 95, "linf": 32}
FLOAT32_ROUNDOFF = 2.0**-24


class Side(NamedTuple):
    """Some of the points, with sketches that lie no farther apart than the points do."""

    rows: Ints
    sketches: Array


def search_tiles(
    a: Floats, b: Floats, radius: float, norm: Norm, blocks: list[Block]
) -> Iterator[Pairs]:
    if (
        not max(max(side.max(), -side.min()) for side in ([a] if a is b else [a, b])) < 1e150
    ):  # a sketch could overflow
        yield from compare_all(a, b, radius, norm, blocks)
        return
    # Our own threads do better than BLAS's on tiles this small.
    with serial_blas():
        sample = b[:: max(1, len(b) // 1000)]
        centre = sample.mean(axis=0)
        basis = _basis(sample - centre, norm)
        of_b = _sketch(b, centre, basis)
        of_a = of_b if a is b else _sketch(a, centre, basis)
        unit = max(np.abs(of_a).max(), np.abs(of_b).max(), radius) or 1.0
        of_a, of_b = (of_a / unit).astype(np.float32), (of_b / unit).astype(np.float32)
        # Projecting errs by far less than float32 does, unless the points spread mostly outside
        # the sketch. The last column of a sketch bounds that spread.
        blur = 1e-12 * a.shape[1] * (of_a[:, -1].max() + of_b[:, -1].max())
        reach = radius / unit * (1 + 1e-6) + blur
        tasks = [
            (a, b, Side(rows[i], of_a[rows[i], :-1]), right, radius, reach, norm)
            for rows, columns in blocks
            for j in row_chunks(len(columns), 1, TASK_COLUMNS)
            for right in [Side(columns[j], of_b[columns[j], :-1])]
            for i in row_chunks(len(rows), 1, TASK_ROWS)
        ]
        yield from run_tasks(_search_block, tasks)


def _basis(centred: Floats, norm: Norm) -> Floats:
    """A linear map to few coordinates that lengthens no vector, and shortens typical ones least."""
    size, dimension = SKETCH_SIZE[norm], centred.shape[1]
    if dimension <= size:
        return np.eye(dimension)
    centred = centred / (np.abs(centred).max() or 1.0)
    if norm == "linf":  # the columns that vary most
        basis = np.zeros((dimension, size))
        basis[np.argsort(-centred.var(axis=0))[:size], np.arange(size)] = 1
        return basis
    if norm == "l1":  # signed sums over groups of columns that move together
        leaders = np.argsort(-centred.var(axis=0))[: 4 * size : 4][:size]
        likeness = centred.T @ centred[:, leaders]
        likeness /= np.linalg.norm(centred[:, leaders], axis=0) + 1e-300
        group = np.abs(likeness).argmax(axis=1)
        basis = np.zeros_like(likeness)
        columns = np.arange(dimension)
        basis[columns, group] = np.where(likeness[columns, group] < 0, -1, 1)
        return basis
    # Nearly the leading principal directions, by a step of subspace iteration.
    start = np.random.default_rng(0).standard_normal((len(centred), size))
    return np.linalg.qr(centred.T @ (centred @ (centred.T @ start)))[0]


def _sketch(points: Floats, centre: Floats, basis: Floats) -> Floats:
    """Project the points, and append the size of each."""

    def project(chunk: slice) -> Floats:
        centred = points[chunk] - centre
        return np.column_stack([centred @ basis, np.maximum(centred.max(1), -centred.min(1))])

    tasks = [(chunk,) for chunk in row_chunks(len(points), points.shape[1])]
    return np.concatenate(list(run_tasks(project, tasks, shared_memory=True)))


def _search_block(
    a: Floats, b: Floats, left: Side, right: Side, radius: float, reach: float, norm: Norm
) -> Pairs:
    """Compare two sides. Each tile scores its pairs, and a pair below its row's bar is too far."""
    error = 4 * (left.sketches.shape[1] + 8) * FLOAT32_ROUNDOFF
    if norm == "l2":
        # |x - y|^2 <= reach^2 reads x.y - |y|^2/2 >= (|x|^2 - reach^2)/2. The product errs by
        # less than error * (|x|^2 + |y|^2)/2, which is taken off the two squares.
        squares = [
            (1 - error) / 2 * np.square(side.sketches, dtype=np.float64).sum(axis=1)
            for side in (left, right)
        ]
        bars = squares[0] - (1 + error) * reach**2 / 2 - 1e-30
        rows = np.column_stack([left.sketches, np.ones(len(bars))]).astype(np.float32)
        columns = np.vstack([right.sketches.T, -squares[1]]).astype(np.float32)
    else:
        # A point in reach of x is no larger than |x| + reach, which bounds the rounding of both.
        sizes = np.linalg.norm(left.sketches.astype(np.float64), ORDER[norm], axis=1)
        bars = -(reach + error * (sizes + reach) + 1e-30)
        rows, columns = left.sketches, right.sketches.T
    bars = bars.astype(np.float32)
    capacity = TILE_ROWS * TILE_COLUMNS
    buffer = np.empty(capacity, dtype=np.float32)
    out = Pairs(np.empty(capacity, np.int32), np.empty(capacity, np.int32), np.empty(capacity))
    a, b = a.view(), b.view()
    a.flags.writeable = b.flags.writeable = False  # one compiled signature for all callers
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
            count = _recheck(
                scores, bars[i], a, left.rows[i], b, right.rows[j], radius, ORDER[norm], out
            )
            parts.append(Pairs(*(array[:count].copy() for array in out)))
    return join_pairs(parts)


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
    for start in range(0, len(x), 64):
        xs, ys = x[start : start + 64], y[start : start + 64]
        beyond = 0
        for c in range(len(xs)):
            beyond += abs(xs[c] - ys[c]) > radius
        if beyond:
            return np.inf
    for c in range(len(x)):
        total = max(total, abs(x[c] - y[c]))
    return total


@compiled()
def _recheck(
    scores: Array,
    bars: Array,
    a: Floats,
    rows: Ints,
    b: Floats,
    columns: Ints,
    radius: float,
    order: float,
    out: Pairs,
) -> int:
    """Measure the pairs that the sketch left in doubt, and write the close ones to ``out``."""
    count = 0
    for i in range(len(rows)):
        bar = bars[i]
        for start in range(0, len(columns), 64):
            run = scores[i, start : start + 64]
            doubtful = np.int32(0)
            for j in range(len(run)):  # this loop is vectorised, and most runs end here
                doubtful |= np.int32(run[j] >= bar)
            if not doubtful:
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
