"""The same neighbourhood in each channel of an image."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood, Lists


@dataclass(frozen=True, eq=False)
class PerChannel:
    """Node ``cell * n_channels + channel`` has the ``arcs`` of its cell, within its channel."""

    arcs: FiniteNeighbourhood
    n_channels: int

    @property
    def has_costs(self) -> bool:
        return self.arcs.has_costs

    @property
    def transposed(self) -> "PerChannel":
        return replace(self, arcs=self.arcs.transposed)  # type: ignore[arg-type]

    @property
    def contents(self) -> tuple[Any, ...]:
        return *self.arcs.contents, self.n_channels

    def minimum(self, keys: Floats) -> Floats:
        return np.column_stack([self.arcs.minimum(own) for own in self._split(keys)]).ravel()

    def argmin(self, keys: Floats, below: Floats | None = None) -> tuple[Floats, Ints]:
        least, cells = zip(*map(self.arcs.argmin, self._split(keys)), strict=True)
        nodes = np.column_stack(cells) * self.n_channels + np.arange(self.n_channels)
        return np.column_stack(least).ravel(), nodes.ravel()

    def count(self, rows: Ints) -> float:
        return self.arcs.count(rows // self.n_channels)

    def lists(self, rows: Ints) -> Lists:
        cell, channel = np.divmod(rows, self.n_channels)
        grey = self.arcs.lists(cell)
        columns = grey.columns * self.n_channels + channel.astype(np.int32)[grey.rows]
        return Lists(grey.starts, columns, grey.n_columns * self.n_channels, grey.costs)

    def cost(self, rows: Ints, columns: Ints) -> Floats:
        start, channel = np.divmod(rows, self.n_channels)
        end, end_channel = np.divmod(columns, self.n_channels)
        return np.where(channel == end_channel, self.arcs.cost(start, end), np.inf)

    def _split(self, keys: Floats) -> Floats:
        return keys.reshape(-1, self.n_channels).T
