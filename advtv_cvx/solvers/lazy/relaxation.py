"""The rows found so far for one function on one space, and the latest answer to them."""

import numpy as np

from advtv_cvx._arrays import Floats, Ints, sum_by
from advtv_cvx.geometry.conflicts.witnesses import Witnesses
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.solvers.lazy.family import Family, Moves, Point
from advtv_cvx.solvers.lazy.rows import shares

FEW_ROWS = 4000  # so few that a second round would cost more than all of them
IDLE = 1e-4  # a row with more room than this, and less of its expected multiplier, is idle
UNUSED = 1e-3  # of its expected multiplier


class Relaxation:
    """A master reads the ``families``, and leaves its answer by ``take``.

    Multipliers are in the units of the objective, in which the masses sum to 1.
    """

    point: Point

    def __init__(self, space: Space, families: list[Family]) -> None:
        self.space, self.families = space, families
        self._shares: Floats | None = None

    @property
    def is_complete(self) -> bool:
        return all(family.is_complete for family in self.families)

    @property
    def multipliers(self) -> Floats:
        return np.concatenate([family.rows.multipliers for family in self.families])

    def add_all(self, most: float | None = None) -> None:
        for family in self.families:
            family.add_all(FEW_ROWS if most is None else most)

    def add_moves(self, attack: Attack) -> None:
        for family in self.families:
            family.add_moves(attack)

    def take(self, point: Point, multipliers: Floats, shares: Floats | None = None) -> None:
        """Multipliers go family by family. A dual master knows the ``shares`` of the moves too."""
        self.point, self._shares = point, shares
        ends = np.cumsum([len(family.rows) for family in self.families])
        parts = np.split(np.clip(np.nan_to_num(multipliers), 0, 1e100), ends[:-1])
        for family, part in zip(self.families, parts, strict=True):
            family.rows.multipliers = part

    def moves(self) -> Moves:
        """Those of all families, whose rows are numbered in turn."""
        parts, first_row = [], 0
        for family in self.families:
            row, source, target = family.moves()
            parts.append((first_row + row, source, target))
            first_row += len(family.rows)
        return Moves(*map(np.concatenate, zip(*parts, strict=True)))

    def prices(self) -> Floats:
        """What each source's score is worth: the sum of its rows' multipliers."""
        row, source, _ = self.moves()
        return sum_by(source, self.multipliers[row], len(self.space.sources))

    def walk(self, weights: Floats, dust: float = 0.0) -> Attack:
        """What the multipliers leave of a source's weight stays at home, as do shares of dust."""
        row, source, target = self.moves()
        share = self._shares
        if share is None:
            share = shares(source, self.multipliers[row], weights)
        kept = share > dust
        source, target, n_nodes = source[kept], target[kept], self.space.n_nodes
        beyond = target >= n_nodes
        used, number = np.unique(target[beyond] - n_nodes, return_inverse=True)
        target[beyond] = n_nodes + number
        return Attack(self.space, source, target, share[kept], self._witnesses(used))

    def _witnesses(self, rows: Ints) -> Witnesses | None:
        """Only the last family has targets beyond the nodes."""
        return self.space.witnesses(self.families[-1].rows.entries[rows])

    def drop_idle(self, weights: Floats, patience: int) -> None:
        """Drop the rows that have been slack and unpriced for ``patience`` rounds."""
        self._shares = None  # they are numbered like the moves
        for family in self.families:
            is_slack = family.write().room(self.point) > IDLE * self.point.spread
            is_unpriced = family.rows.multipliers < IDLE * family.sizes(weights)
            family.rows.drop(is_slack & is_unpriced, patience)

    def keep_used_rows(self, weights: Floats) -> None:
        """Drop the rows that carry next to nothing, even those that were dropped before."""
        for family in self.families:
            family.rows.restart(family.rows.multipliers > UNUSED * family.sizes(weights))
