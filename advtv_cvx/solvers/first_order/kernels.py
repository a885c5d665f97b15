"""The compiled iterations of the first-order method.

Each half of an iteration writes one vector and only reads the other. So it can be split into parts
for threads, and the answer does not depend on how.
"""

from typing import NamedTuple

import numpy as np
from numba import prange
from scipy.sparse import csr_array

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined

NO_SHIFT = -1e200  # below every shift; fast arithmetic may assume that nothing is infinite


class Unknowns(NamedTuple):
    """The variables or the multipliers, with the matrix that maps the others onto them."""

    starts: Ints
    columns: Ints
    entries: Floats
    offset: Floats  # the linear objective, or the rows' limits
    step: Floats
    point: Floats  # the iterate
    anchor: Floats  # the iterate at the last restart
    image: Floats  # one PDHG step from the previous iterate; this is what converges
    mirror: Floats  # the previous iterate, reflected through its image

    @classmethod
    def at(cls, start: Floats, matrix: csr_array, offset: Floats) -> "Unknowns":
        # Unsigned indices spare the compiled loops the test for negative ones.
        return cls(
            starts=matrix.indptr.astype(np.uint32),
            columns=matrix.indices.astype(np.uint32),
            entries=matrix.data,
            offset=offset,
            step=np.empty_like(start),
            point=start.copy(),
            anchor=start.copy(),
            image=start.copy(),
            mirror=start.copy(),
        )


class Separable(NamedTuple):
    """The parts of a ``Program`` that concern one variable, block or row at a time."""

    quadratic: Floats
    logarithmic: Floats
    low: Floats
    high: Floats
    is_linear: bool
    n_single: int
    block_size: int
    n_equations: int


@compiled()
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
    start, stop = _share(terms.n_single, part, n_parts)
    for j in range(start, stop):
        value = _downhill(x, j, prices)
        if not terms.is_linear:
            value = _proximal(value, x.step[j], terms.quadratic[j], terms.logarithmic[j])
        _advance(x, j, min(max(value, terms.low[j]), terms.high[j]), pull)
    start, stop = _share((len(x.point) - terms.n_single) // terms.block_size, part, n_parts)
    for block in range(start, stop):
        first = np.uint64(terms.n_single) + block * np.uint64(terms.block_size)
        end = first + np.uint64(terms.block_size)
        for j in range(first, end):
            x.image[j] = _downhill(x, j, prices)
        shift = _simplex_shift(x.image, x.step, first, end)
        for j in range(first, end):
            _advance(x, j, max(x.image[j] - shift * x.step[j], 0.0), pull)


@compiled(fastmath=True)
def _ascend(
    prices: Unknowns, x: Floats, terms: Separable, pull: float, part: int, n_parts: int
) -> None:
    """Raise the price of each violated row and lower the others. Only an equation's is signed."""
    start, stop = _share(len(prices.point), part, n_parts)
    middle = min(max(np.uint64(terms.n_equations), start), stop)
    for row in range(start, middle):
        _advance(prices, row, _uphill(prices, row, x), pull)
    for row in range(middle, stop):
        _advance(prices, row, max(_uphill(prices, row, x), 0.0), pull)


@inlined
def _anchor_pull(age: int) -> float:
    """Halpern's weight on the anchor."""
    return 1 / (age + 2)


@inlined
def _share(size: int, part: int, n_parts: int) -> tuple[np.uint64, np.uint64]:
    """Where a part starts and stops, as unsigned numbers."""
    return np.uint64(size * part // n_parts), np.uint64(size * (part + 1) // n_parts)


@inlined
def _product(unknowns: Unknowns, row: int, others: Floats) -> float:
    total = 0.0
    for entry in range(unknowns.starts[row], unknowns.starts[row + 1]):
        total += unknowns.entries[entry] * others[unknowns.columns[entry]]
    return total


@inlined
def _downhill(x: Unknowns, j: int, prices: Floats) -> float:
    return x.point[j] - x.step[j] * (x.offset[j] + _product(x, j, prices))


@inlined
def _uphill(prices: Unknowns, row: int, x: Floats) -> float:
    return prices.point[row] + prices.step[row] * (_product(prices, row, x) - prices.offset[row])


@inlined
def _proximal(value: float, step: float, quadratic: float, logarithmic: float) -> float:
    """The proximal step of one variable's term."""
    value /= 1 + step * quadratic
    push = step * logarithmic
    if push > 0:  # the positive root of t^2 - value t - push, without cancellation
        root = np.sqrt(value * value + 4 * push)
        value = (value + root) / 2 if value > 0 else 2 * push / (root - value)
    return value


@inlined
def _simplex_shift(values: Floats, steps: Floats, first: np.uint64, end: np.uint64) -> float:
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
def _advance(unknowns: Unknowns, at: int, image: float, pull: float) -> None:
    """Reflect the iterate through its image, and pull it toward the anchor."""
    mirror = 2 * image - unknowns.point[at]
    unknowns.image[at], unknowns.mirror[at] = image, mirror
    unknowns.point[at] = mirror + pull * (unknowns.anchor[at] - mirror)
