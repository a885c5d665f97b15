"""Copies of a kernel's arguments, so that an interpreted run can be dropped without a trace.

Undoing a run in place would also undo what other threads have written to the same arrays. So a run
works on copies, and only the entries that it changed are written back.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array


class Fields:
    """In place of a record, whose fields only Numba reads as attributes."""

    def __init__(self, record: np.void) -> None:
        vars(self).update({name: record[name] for name in record.dtype.names or ()})

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = type(vars(self)[name])(value)


class Copies:
    """``arguments`` are the copies."""

    def __init__(self, originals: tuple[Any, ...]) -> None:
        self._arrays: dict[int, tuple[Array, Array, Array]] = {}  # original, as it was, copy
        self._records: dict[int, tuple[np.void, Fields]] = {}
        self.arguments = self._copy(originals)

    def write_back(self) -> None:
        """Raises ValueError, and writes nothing, if the copies could not act as the originals."""
        changes = list(self._changes())
        for original, values, is_changed in changes:
            np.copyto(original, values, where=is_changed)
        for record, fields in self._records.values():
            for name, value in vars(fields).items():
                record[name] = value

    def _changes(self) -> Iterator[tuple[Array, Array, Array]]:
        originals = [original for original, _, _ in self._arrays.values()]
        for original, before, copy in self._arrays.values():
            if not original.flags.writeable:
                continue
            bits = f"u{copy.itemsize}"
            is_changed = copy.view(bits) != before.view(bits)  # NaN is not equal to itself
            if is_changed.any():
                if sum(np.shares_memory(original, other) for other in originals) > 1:
                    raise ValueError("The kernel wrote to an array that overlaps another.")
                yield original, copy.astype(original.dtype, copy=False), is_changed

    def _copy(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple.__new__(type(value), map(self._copy, value))
        if isinstance(value, np.ndarray):
            return self._copy_array(value)
        if isinstance(value, np.void):
            return self._records.setdefault(id(value), (value, Fields(value)))[1]
        return np.float64(value) if isinstance(value, float | np.float32) else value

    def _copy_array(self, array: Array) -> Array:
        if id(array) not in self._arrays:
            is_writable = array.flags.writeable
            # NumPy rounds to float32 where Numba does not, as in ``0.0 + x``. A margin that is
            # proved for the compiled code allows for fewer roundings, but not for more.
            dtype = np.float64 if array.dtype == np.float32 else array.dtype
            with np.errstate(invalid="ignore"):  # what is still unwritten may be a signalling NaN
                before = array.astype(dtype, copy=is_writable)
            self._arrays[id(array)] = array, before, before.copy() if is_writable else before
        return self._arrays[id(array)][2]


def n_bytes(value: Any) -> int:
    """Of the arrays in these arguments."""
    return sum(map(n_bytes, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)
