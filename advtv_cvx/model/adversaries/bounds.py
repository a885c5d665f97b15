"""The values that a column can take at all, which no move leaves."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.geometry.rounding import FLOAT32
from advtv_cvx.model.adversaries.naming import ByColumn, column_name, columns_in_words
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.validation import first_rows

Interval = tuple[float, float]


class Corners(NamedTuple):
    """The least and the greatest value of each column."""

    low: Floats
    high: Floats


@dataclass(frozen=True)
class Bounds:
    """One interval for every column of numbers that moves, or intervals ``by_column``."""

    of_all: Interval | None = None
    by_column: ByColumn[Interval] | None = None

    @classmethod
    def given(cls, bounds: Any) -> "Bounds | None":
        if bounds is None:
            return None
        entries = ByColumn.given(bounds, "bounds")
        if entries.is_sequence and all(entry is None for entry in entries.values):
            return None
        if entries.is_sequence and any(isinstance(entry, Real) for entry in entries.values):
            return cls(of_all=_interval(entries.values))
        return cls(by_column=replace(entries, values=tuple(map(_interval, entries.values))))

    def as_given(self) -> Any:
        return self.by_column.as_given() if self.by_column else self.of_all

    def corners(self, data: Data, moves: Bools) -> Corners:
        low, high = np.full(data.dimension, -np.inf), np.full(data.dimension, np.inf)
        is_number = np.ones(data.dimension, dtype=bool)
        is_number[list(data.categories)] = False
        if self.of_all:
            low[moves & is_number], high[moves & is_number] = self.of_all
        if self.by_column:
            columns = self.by_column.positions(data, "bounds")
            low[columns], high[columns] = np.reshape(self.by_column.values, (-1, 2)).T
        for column in np.flatnonzero(~is_number & (np.isfinite(low) | np.isfinite(high))):
            name = column_name(data, column)
            raise ArgumentError(Argument("bounds"), f" cannot limit the categories of {name!r}.")
        return Corners(low, high)

    def description(self) -> str:
        if self.by_column is None:
            return f"No value leaves {_in_words(self.of_all)}"
        parts = [
            f"{columns_in_words((key,))} in {_in_words(ends)}"
            for key, ends in self.by_column.items()
        ]
        return f"Values stay within bounds: {', '.join(parts)}"


def corners_around(corners: Corners, rows: Floats, counted: Bools, data: Data) -> Corners:
    """Refuse rows beyond the corners, and take in those that only rounding has put there.

    Around the data, bounds leave the floor as it is: clipping a witness lengthens no move.
    """
    low, high = corners.low.copy(), corners.high.copy()
    for column in np.flatnonzero(np.isfinite(low) | np.isfinite(high)):
        values = rows[:, column]
        kept = np.clip(values, low[column], high[column])
        is_rounded = np.abs(values - kept) <= FLOAT32 * np.abs(kept)
        outside = counted & (values != kept) & ~(is_rounded & (values != np.rint(values)))
        if outside.any():
            raise ArgumentError(
                Argument("bounds"),
                f" must hold the data, but the column {column_name(data, column)!r} lies outside "
                f"{_in_words((low[column], high[column]))} in {first_rows(outside)}, where it is "
                f"{values[outside][0]:.12g}. Give the bounds in the units of the data.",
            )
        low[column] = min(low[column], values[counted].min())
        high[column] = max(high[column], values[counted].max())
    return Corners(low, high)


def _interval(entry: Any) -> Interval:
    """None stands for no limit."""
    ends: Any = (None, None) if entry is None else entry
    is_pair = np.iterable(ends) and not isinstance(ends, str) and len(list(ends)) == 2
    if is_pair and all(end is None or isinstance(end, Real) for end in ends):
        low, high = ends
        low, high = (
            -math.inf if low is None else float(low),
            math.inf if high is None else float(high),
        )
        if low <= high:
            return low, high
    raise ArgumentError(
        Argument("bounds"),
        f" must be a (low, high) with low <= high, or give each column one, unlike {entry!r}.",
    )


def _in_words(interval: Any) -> str:
    return f"[{interval[0]:.12g}, {interval[1]:.12g}]"
