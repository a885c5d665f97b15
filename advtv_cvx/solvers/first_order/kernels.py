"""The compiled iterations of the first-order method.

Each half of an iteration writes one vector and only reads the other. So it can be split into parts
for threads, and the answer does not depend on how. It goes batch by batch, with one loop for each
stage: apart from the sparse product, they then compile to vector instructions.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import prange
from scipy.sparse import csr_array

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx._jit import compiled, inlined

Unsigned = Any  # np.uint64, which a compiled range yields too

NO_SHIFT = -1e200  # below every shift; fast arithmetic may assume that nothing is infinite
BATCH = 1024  # unknowns, which stay in the cache from one loop to the next
LONG_ROW = 255  # entries; longer rows are not told apart


class Unknowns(NamedTuple):
    """The variables or the multipliers, with the matrix that maps the others onto them.

    Within a batch, the matrix's rows are stored by rising length. The processor can then foresee
    where each one ends, which makes a product with short rows three times as fast.
    """

    batches: Ints  # where each starts, and where the last one ends
    order: Ints  # the unknown that each stored row belongs to
    starts: Ints
    columns: Ints
    entries: Array
    offset: Floats  # the linear objective, or the rows' limits
    step: Floats
    point: Floats  # the iterate
    anchor: Floats  # the iterate at the last restart
    image: Floats  # one PDHG step from the previous iterate; this is what converges
    mirror: Floats  # the previous iterate, reflected through its image

    @classmethod
    def at(
        cls, start: Floats, matrix: csr_array, offset: Floats, n_single: int, block_size: int = 1
    ) -> "Unknowns":
        """The unknowns from ``n_single`` on come in blocks, which no batch splits."""
        of_blocks = np.arange(n_single, len(start), -(-BATCH // block_size) * block_size)
        batches = np.concatenate([np.arange(0, n_single, BATCH), of_blocks, [len(start)]])
        lengths = np.minimum(np.diff(matrix.indptr), LONG_ROW).astype(np.uint8)
        order = np.empty(len(start), dtype=np.uint32)
        for first, end in pairwise(batches):
            order[first:end] = first + np.argsort(lengths[first:end], kind="stable")
        matrix = matrix[order]
        # Unsigned indices spare the compiled loops the test for negative ones.
        return cls(
            batches=batches.astype(np.uint64),
            order=order,
            starts=matrix.indptr.astype(np.uint32),
            columns=matrix.indices.astype(np.uint32),
            entries=_narrowed(matrix.data),
            offset=offset,
            step=np.empty_like(start),
            point=start.copy(),
            anchor=start.copy(),
            image=start.copy(),
            mirror=start.copy(),
        )


def _narrowed(entries: Floats) -> Array:
    """Mostly all are 1 or -1. As bytes, they leave more of the cache to the vectors."""
    return entries.astype(np.int8) if (np.abs(entries) == 1).all() else entries


class Separable(NamedTuple):
    """The parts of a ``Program`` that concern one variable, block or row at a time."""

    quadratic: Floats
    logarithmic: Floats
    low: Floats
    high: Floats
    has_squares: bool
    has_logarithms: bool
    n_single: int
    block_size: int
    n_equations: int


@compiled(bulky_bytes=2**15)  # thousands of iterations follow
def iterate_alone(x: Unknowns, prices: Unknowns, terms: Separable, age: int, count: int) -> None:
    """Make ``count`` iterations, after the ``age`` that were made since the last restart."""
    for k in range(age, age + count):
        _descend(x, prices.point, terms, _anchor_pull(k), np.int64(0), np.int64(1))
        _ascend(prices, x.mirror, terms, _anchor_pull(k), np.int64(0), np.int64(1))


@compiled(parallel=True)
def iterate_in_parts(
    x: Unknowns, prices: Unknowns, terms: Separable, age: int, count: int, n_parts: int
) -> None:
    """The same on threads, which meet twice an iteration."""
    for k in range(age, age + count):
        for part in prange(n_parts):
            _descend(x, prices.point, terms, _anchor_pull(k), np.int64(part), n_parts)
        for part in prange(n_parts):
            _ascend(prices, x.mirror, terms, _anchor_pull(k), np.int64(part), n_parts)


@compiled(fastmath=True, error_model="numpy")
def _descend(
    x: Unknowns, prices: Floats, terms: Separable, pull: float, part: int, n_parts: int
) -> None:
    """A gradient step, then a proximal one. Each image lies within its bounds or its simplex."""
    start, stop = _share(x, part, n_parts)
    for batch in range(start, stop):
        first, end = x.batches[batch], x.batches[batch + 1]
        _downhill(x, prices, first, end)
        if first < terms.n_single:
            _proximal(x, terms, first, end)
        else:
            _onto_simplices(x, np.uint64(terms.block_size), first, end)
        _advance(x, first, end, pull)


@compiled(fastmath=True)
def _ascend(
    prices: Unknowns, x: Floats, terms: Separable, pull: float, part: int, n_parts: int
) -> None:
    """Raise the price of each violated row and lower the others. Only an equation's is signed."""
    start, stop = _share(prices, part, n_parts)
    for batch in range(start, stop):
        first, end = prices.batches[batch], prices.batches[batch + 1]
        _uphill(prices, x, first, end)
        first_inequality: Unsigned = max(np.uint64(terms.n_equations), np.uint64(first))
        for row in range(first_inequality, end):
            prices.image[row] = max(prices.image[row], 0.0)
        _advance(prices, first, end, pull)


@inlined
def _anchor_pull(age: int) -> float:
    """Halpern's weight on the anchor."""
    return 1 / (age + 2)


@inlined
def _share(unknowns: Unknowns, part: int, n_parts: int) -> tuple[int, int]:
    """The batch at which a part starts, and that at which it stops."""
    n_batches = len(unknowns.batches) - 1
    return n_batches * part // n_parts, n_batches * (part + 1) // n_parts


@compiled(
    _nrt=False, fastmath=False
)  # strict arithmetic: vector instructions are slower on short rows
def _multiply(unknowns: Unknowns, others: Floats, first: Unsigned, end: Unsigned) -> None:
    """Leave these rows of the matrix times ``others`` in ``image``."""
    starts, columns, entries = unknowns.starts, unknowns.columns, unknowns.entries
    for row in range(first, end):
        total = 0.0
        for entry in range(starts[row], starts[row + np.uint64(1)]):
            total += entries[entry] * others[columns[entry]]
        unknowns.image[unknowns.order[row]] = total


@inlined
def _downhill(x: Unknowns, prices: Floats, first: Unsigned, end: Unsigned) -> None:
    _multiply(x, prices, first, end)
    for j in range(first, end):
        x.image[j] = x.point[j] - x.step[j] * (x.offset[j] + x.image[j])


@inlined
def _uphill(prices: Unknowns, x: Floats, first: Unsigned, end: Unsigned) -> None:
    _multiply(prices, x, first, end)
    for row in range(first, end):
        excess = prices.image[row] - prices.offset[row]
        prices.image[row] = prices.point[row] + prices.step[row] * excess


@inlined
def _proximal(x: Unknowns, terms: Separable, first: Unsigned, end: Unsigned) -> None:
    """The proximal step of each variable's own term, within its bounds."""
    if terms.has_squares:
        for j in range(first, end):
            x.image[j] /= 1 + x.step[j] * terms.quadratic[j]
    if terms.has_logarithms:
        for j in range(first, end):
            x.image[j] = _under_logarithm(x.image[j], x.step[j] * terms.logarithmic[j])
    for j in range(first, end):
        x.image[j] = min(max(x.image[j], terms.low[j]), terms.high[j])


@inlined
def _onto_simplices(x: Unknowns, size: Unsigned, first: Unsigned, end: Unsigned) -> None:
    for head in range(first, end, size):
        shift = _simplex_shift(x.image, x.step, head, head + size)
        for j in range(head, head + size):
            x.image[j] = max(x.image[j] - shift * x.step[j], 0.0)


@inlined
def _under_logarithm(value: float, push: float) -> float:
    """The proximal step of -push log t."""
    if push > 0:  # the positive root of t^2 - value t - push, without cancellation
        root = np.sqrt(value * value + 4 * push)
        value = (value + root) / 2 if value > 0 else 2 * push / (root - value)
    return value


@inlined
def _simplex_shift(values: Floats, steps: Floats, first: Unsigned, end: Unsigned) -> float:
    """The shift at which the positive parts of ``values - shift * steps`` sum to 1 over a block.

    Invariant: the shift only grows, so it is final once no more values drop out.
    """
    shift, last_count = NO_SHIFT, -1
    while True:
        surplus, weight, count = -1.0, 0.0, 0
        for j in range(first, end):
            if values[j] > shift * steps[j]:
                surplus += values[j]
                weight += steps[j]
                count += 1
        if count == last_count or count == 0:
            return shift
        shift, last_count = max(shift, surplus / weight), count


@inlined
def _advance(unknowns: Unknowns, first: Unsigned, end: Unsigned, pull: float) -> None:
    """Reflect the iterate through its image, and pull it toward the anchor."""
    for at in range(first, end):
        mirror = 2 * unknowns.image[at] - unknowns.point[at]
        unknowns.mirror[at] = mirror
        unknowns.point[at] = mirror + pull * (unknowns.anchor[at] - mirror)
