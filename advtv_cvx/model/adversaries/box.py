"""Free moves with a budget for each column."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx._text import counted
from advtv_cvx.geometry.charts.base import Chart
from advtv_cvx.geometry.charts.likeness import Likeness
from advtv_cvx.geometry.charts.plain import PlainChart
from advtv_cvx.geometry.charts.table import Groups, TableChart
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.reach.base import Reach
from advtv_cvx.geometry.reach.boxes import MOVES, STAYS, Boxes
from advtv_cvx.geometry.rectangle import Rectangle
from advtv_cvx.geometry.row_blur import Scope
from advtv_cvx.geometry.ties import TOO_COARSE, Ties
from advtv_cvx.geometry.vicinities.window import Window
from advtv_cvx.model.adversaries.base import Measured
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.adversaries.budgets import ANY, FIXED, Budget, budget_in_words, read_budget
from advtv_cvx.model.adversaries.gain import BoxGain
from advtv_cvx.model.adversaries.naming import ByColumn, column_name
from advtv_cvx.model.adversaries.on_nodes import arcs_by_class, require_grid, short_budget_notes
from advtv_cvx.model.data.base import Data, NodeData
from advtv_cvx.model.data.samples import Samples

DESCRIBED_COLUMNS = 12


@dataclass(frozen=True, init=False, repr=False)
class Box(Budgeted):
    """The attacker changes each column within its own budget, for free.

    ``budgets`` maps a column, by name or position, to a radius, to the least and the greatest
    change ``(low, high)`` with low <= 0 <= high, or to ``"any"``. Either end may be infinite.
    Columns that are not listed are fixed. A sequence has one entry a column.

    If ``attackers`` lists some labels, the other classes stay where they are. ``bounds`` is a
    (low, high) for every column that moves, or gives columns their own; it must hold the data, and
    no move leaves it. Unless the box is ``closed``, a change by a whole budget is not legal, but no
    change always is. The attribute ``eps``, by which the TV divides, is 1.
    """

    budgets: ByColumn[Budget]  # at an eps of 1

    def __init__(
        self, budgets: Any, *, attackers: Any = None, bounds: Any = None, closed: bool = True
    ) -> None:
        if isinstance(budgets, Real):
            raise TypeError(
                "budgets must map columns to their budgets, or have one entry a column. "
                f"For the same radius in all, use Ball({budgets!r}, norm='linf')."
            )
        given = ByColumn.given(budgets, "budgets")
        values = tuple(read_budget(column, entry) for column, entry in given.items())
        self._set(eps=1.0, budgets=replace(given, values=values))
        numbers = [np.ravel(np.array(entry, dtype=object)) for entry in given.values]
        arrays = [entry for entry in given.values if isinstance(entry, np.ndarray)]
        self._set_shared(attackers, bounds, closed, [*arrays, *(n for row in numbers for n in row)])

    @property
    def eps_is_scale(self) -> bool:
        return True

    @property
    def distance_name(self) -> None:
        return None

    def mixed_columns(self, data: Data) -> Bools:
        return np.zeros(data.dimension, dtype=bool)

    @property
    def length_norm(self) -> Norm:
        return "linf"

    def changes(self, data: Data) -> Window:
        """The least and the greatest change of each column."""
        low, high = np.zeros((2, data.dimension))
        columns = self.budgets.positions(data, "budgets")
        if self.eps:
            low[columns], high[columns] = self.eps * np.reshape(self.budgets.values, (-1, 2)).T
        return Window(low, high)

    def moving_columns(self, data: Data) -> Bools:
        changes = self.changes(data)
        return changes.low < changes.high

    def longest_steps(self, data: Samples) -> Floats:
        changes = self.changes(data)
        return np.minimum(np.maximum(-changes.low, changes.high), np.ptp(data.X, axis=0))

    def require_fit(self, data: Data) -> None:
        self.attacking_classes(data)
        columns = self.budgets.positions(data, "budgets").tolist()
        for column, budget in zip(columns, self.budgets.values, strict=True):
            if column in data.categories and budget not in (ANY, FIXED):
                raise ArgumentError(
                    Argument("budgets"),
                    f" gives the column {column_name(data, column)!r} a size, but it holds "
                    "categories, which have no distances. Give it 'any', leave it out, or convert "
                    "it to numbers.",
                )

    def ties(self, space: Measured) -> Ties:
        """The limits are how far each column can fall, and then how far each can rise."""
        changes, dimension = self.changes(space.data), space.data.dimension
        alike = defaultdict(list)
        for column, ends in enumerate(zip(-changes.low, changes.high, strict=True)):
            if any(0 < end < math.inf for end in ends):
                # Between unlike ends, a legal change in one column would hide a tie in another.
                own = column if len(set(ends) - {0}) > 1 else None
                alike[ends, space.data.column_precision(column), own].append(column)
        each = [Ties()] * (2 * dimension)
        apart = (changes.high - changes.low) * (1 + 2 * TOO_COARSE)
        for (ends, *_), columns in alike.items():
            scope = Scope(np.array(columns), apart, n_scopes=len(alike))
            fall, rise = self._ties_at_ends(ends, space, scope)
            for column in columns:
                each[column], each[dimension + column] = fall, rise
        return Ties.of_limits(self.eps, _limits(changes).tolist(), each)

    def _ties_at_ends(self, ends: Budget, space: Measured, scope: Scope) -> list[Ties]:
        """An end can tie with a row, and both ends together with another box."""
        fall, rise = map(float, ends)
        sizes = {end for end in (fall, rise) if 0 < end < math.inf}
        half_width = {(fall + rise) / 2} if len(sizes) == 2 and not space.is_finite else set()
        blurs = {size: space.blur(size, scope) for size in sizes | half_width}
        return [
            self._ties_at(
                end, max(blurs[size] for size in {end} | half_width), space, scope.columns
            )
            if end in sizes
            else Ties()
            for end in (fall, rise)
        ]

    def windows(self, data: Data, ties: Ties, margin: float) -> tuple[Window, Window]:
        """The changes that are surely legal, and those beyond which none is."""
        radii = self._radii(_limits(self.changes(data)), ties, margin)
        inner = np.reshape([radius.inner for radius in radii], (2, -1))
        outer = np.reshape([radius.outer for radius in radii], (2, -1))
        return Window(-inner[0], inner[1]), Window(-outer[0], outer[1])

    def on_samples(
        self, data: Samples, label: Ints, ties: Ties, margin: float
    ) -> tuple[Chart, Reach]:
        changes = self.changes(data)
        is_fixed = changes.low == changes.high
        is_free = np.isinf(changes.low) & np.isinf(changes.high)
        moving = np.flatnonzero(~is_fixed & ~is_free)
        # The fixed columns become one coordinate, and so do those that may become anything.
        parts = [np.flatnonzero(is_in) for is_in in (is_fixed, is_free) if is_in.any()]
        groups = tuple(Groups.of(data.X, columns) for columns in parts)
        likeness = Likeness.of(data.X, data.categories, changes.high - changes.low)
        chart = TableChart(PlainChart.unscaled(), moving, groups, likeness)
        axes = [*moving, *(columns[0] for columns in parts)]
        windows = (changes, *self.windows(data, ties, margin))
        given, inner, outer = (Window(w.low[axes], w.high[axes]) for w in windows)
        kind = np.where(self.attacking_classes(data), MOVES, STAYS).astype(np.int8)[label]
        return chart, Boxes(given, inner, outer, kind)

    def on_nodes(self, data: NodeData, ties: Ties, margin: float) -> FiniteNeighbourhood:
        grid = require_grid(data, "A Box")
        moves = Rectangle.within(grid.shape, grid.spacing, *self._longest_moves(grid, ties, margin))
        limits = [moves if attacks else None for attacks in self.attacking_classes(grid)]
        return arcs_by_class(grid, limits, lambda arcs, _: arcs)

    def fitted_to(self, data: NodeData) -> Self:
        require_grid(data, "A Box")
        return self

    def landing_notes(self, data: NodeData, ties: Ties, margin: float) -> list[str]:
        grid = require_grid(data, "A Box")
        short = short_budget_notes(grid, *self._longest_moves(grid, ties, margin))
        return grid.landing_notes(math.inf) + short

    def _longest_moves(self, data: Data, ties: Ties, margin: float) -> Floats:
        """How far each column can fall, and in a second row how far it can rise."""
        radii = self._radii(_limits(self.changes(data)), ties, margin)
        return np.reshape([radius.value for radius in radii], (2, -1))

    def linear_gain(self, data: Data, ties: Ties | None = None) -> BoxGain:
        changes = self.changes(data) if ties is None else self.windows(data, ties, margin=0.0)[0]
        attacks = self.attacking_classes(data)[:, None]
        return BoxGain(np.where(attacks, -changes.low, 0.0), np.where(attacks, changes.high, 0.0))

    def description(self, in_norm: str) -> str:
        parts = [
            budget_in_words(column, self.eps, budget, closed=self.closed)
            for column, budget in self.budgets.items()
            if budget != FIXED and self.eps
        ]
        if not parts:
            return "may change nothing"
        shown = "; ".join(parts[:DESCRIBED_COLUMNS])
        if (n_more := len(parts) - DESCRIBED_COLUMNS) > 0:
            shown += f"; and change {counted(n_more, 'more column')}"
        return f"may {shown}. No other column can change{self._shared_description()}"

    def record(self) -> dict[str, Any]:
        """An infinite end is null in JSON."""
        budgets = [[column, *budget] for column, budget in self.budgets.items()]
        return {"eps": self.eps, "budgets": budgets, "closed": self.closed} | self._shared_options()

    def __repr__(self) -> str:
        short = ["any" if budget == ANY else budget for budget in self.budgets.values]
        budgets = ByColumn(self.budgets.keys, tuple(short), self.budgets.is_sequence)
        return self._call("Box", budgets.as_given(), self._shared_options(), self.eps)


def _limits(changes: Window) -> Floats:
    return np.abs(np.append(changes.low, changes.high))
