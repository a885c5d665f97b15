"""Array types and small array helpers that every layer uses."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]

ROUNDOFF = 2.0**-53
"""The relative error of one float64 operation."""
TINY = 1e-300
"""Takes the place of 0 under a logarithm or a fraction line."""


def frozen(array: Array) -> Array:
    """Make an array that we own read-only."""
    array.flags.writeable = False
    return array


class FrozenArrays:
    """Base of the frozen dataclasses: their arrays are read-only, after unpickling too."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):  # a view, since the array may be the caller's
                vars(self)[name] = frozen(value.view())

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        FrozenArrays.__post_init__(self)


def sum_by(index: Ints, values: Floats, size: int) -> Floats:
    """Sum ``values`` over equal entries of ``index``."""
    return np.bincount(index, values, size).astype(np.float64, copy=False)


def indices_by(index: Ints, size: int) -> list[Ints]:
    """For each number below ``size``, the places at which ``index`` holds it, in order."""
    narrow = index.astype(np.min_scalar_type(size))  # NumPy sorts up to 16 bits in linear time
    order = frozen(np.argsort(narrow, kind="stable"))
    return np.split(order, np.cumsum(np.bincount(index, minlength=size))[:-1])


def summing_matrix(index: Ints, size: int) -> "csr_array":
    """The matrix of ``sum_by``."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(index)), (index, np.arange(len(index)))), (size, len(index)))


def row_chunks(n_rows: int, row_size: int, budget: int = 2**17) -> list[slice]:
    """Split rows so that a temporary array of one chunk stays in the cache."""
    step = max(1, budget // max(1, row_size))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def ragged_range(starts: Ints, counts: Ints) -> Ints:
    """Concatenate ``range(start, start + count)`` over all starts and counts."""
    ends = np.cumsum(counts)
    return np.repeat(starts - ends + counts, counts) + np.arange(counts.sum())


def c_strides(shape: Any) -> Ints:
    """How far apart neighbours along each axis lie, in an array flattened in C order."""
    return np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))], dtype=np.int64)
