"""Which rows of a table are alike. A classifier follows that where no source can reach."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import TINY, Array, Floats

MOST_CATEGORY_AXES = 16  # further categories share them
SAMPLED_ROWS = 10_000
FARTHEST = 1e100


class Likeness(NamedTuple):
    """A column of numbers counts in its entry of ``units``. Each category has an axis."""

    units: Floats
    n_axes: dict[int, int]  # of each categorical column

    @classmethod
    def of(cls, rows: Floats, categories: Mapping[int, Array], widths: Floats) -> "Likeness":
        """Columns that move by finite ``widths`` keep those proportions, and weigh 1 on average.

        The others count in their own spread.
        """
        sample = rows[:: len(rows) // SAMPLED_ROWS + 1]
        size = np.maximum(np.abs(sample).max(axis=0), TINY)
        spread = size * (sample / size).std(axis=0)
        units, moves = spread.copy(), (widths > 0) & np.isfinite(widths)
        if moves.any():
            with np.errstate(over="ignore"):
                units[moves] = widths[moves] * np.mean(spread[moves] / widths[moves])
        n_axes = {at: min(len(known) + 1, MOST_CATEGORY_AXES) for at, known in categories.items()}
        return cls(np.where(units > 0, units, np.inf), n_axes)

    def looks(self, rows: Floats) -> Floats:
        with np.errstate(over="ignore"):
            numbers = np.delete(rows / self.units, list(self.n_axes), axis=1)
        categories = [np.eye(n)[rows[:, at].astype(int) % n] for at, n in self.n_axes.items()]
        return np.hstack([np.clip(numbers, -FARTHEST, FARTHEST), *categories])
