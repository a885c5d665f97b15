"""What the attack changes in a table: which columns, which way, and by how much."""

from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import Floats, Ints, sum_by
from advtv_cvx.frontends.file_units import FileUnits
from advtv_cvx.frontends.plots.canvas import (
    LEGEND_CLASSES,
    class_colours,
    column_title,
    plain,
    stacks,
)
from advtv_cvx.frontends.plots.classifier import meeting_masses
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.results.solution import TrainingSolution

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SHOWN_COLUMNS = 10
WIDTH_INCHES, BAR_INCHES, FRAME_INCHES = 8.4, 0.35, 1.1
ROOM_FOR_TEXT = 1.75  # times the longest bar
LOWERED, RAISED = -1, 1


def draw_changes(
    solution: TrainingSolution, figure: "Figure", units: FileUnits | None = None
) -> None:
    """A bar a column: the mass that lowers it to the left, and that which raises it to the right.

    Only moves that end where another class does count. A change of category goes to the right.
    """
    attack = solution.attack
    data = attack.space.data
    assert isinstance(data, Samples)
    masses = meeting_masses(attack)
    moves = np.flatnonzero(masses)
    rows, mass = attack.rows[moves], masses[moves]
    steps = attack.locate(attack.target[moves]) - data.X[rows]
    is_step = steps.any(axis=1)  # an honest row may have a witness at its own place
    rows, mass, steps = rows[is_step], mass[is_step], steps[is_step]
    categorical = list(data.categories)
    steps[:, categorical] = steps[:, categorical] != 0
    columns = _most_changed(data, steps, mass)
    if units:
        steps *= units.divisors
    figure.set_size_inches(WIDTH_INCHES, FRAME_INCHES + BAR_INCHES * max(len(columns), 2))
    ax = figure.subplots()
    longest = max(
        _draw_side(ax, data, data.label[rows], mass, side * steps[:, columns], columns, side)
        for side in (LOWERED, RAISED)
    )
    _label(ax, data, columns, ROOM_FOR_TEXT * longest or 1.0)
    if len(data.classes) <= LEGEND_CLASSES:
        for k in np.unique(data.label[rows]):
            colour = class_colours(len(data.classes))[k]
            ax.plot([], [], "s", color=colour, label=plain(data.classes[k]))
        ax.legend(title="class", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _most_changed(data: Samples, steps: Floats, mass: Floats) -> Ints:
    """By the mean change beside the column's range, in which a new category counts in full."""
    spread = np.ptp(data.X, axis=0)
    spread[list(data.categories)] = 1
    sizes = mass @ np.abs(steps) / np.where(spread > 0, spread, 1)
    return np.argsort(-sizes, kind="stable")[: min(SHOWN_COLUMNS, np.count_nonzero(sizes))]


def _draw_side(
    ax: "Axes", data: Samples, label: Ints, mass: Floats, sizes: Floats, columns: Ints, side: int
) -> float:
    """The moves whose ``sizes`` are positive, stacked by class. Returns the longest bar."""
    (stack, colours), longest = stacks(label, len(data.classes)), 0.0
    for level, (column, size) in enumerate(zip(columns, sizes.T, strict=True)):
        if not (counts := size > 0).any():
            continue
        percent = 100 * sum_by(stack[counts], mass[counts], len(colours))
        ends, drawn = np.cumsum(percent), np.flatnonzero(percent)
        starts = side * (ends - percent)[drawn]
        ax.barh(level, side * percent[drawn], left=starts, color=colours[drawn])
        mean = float(f"{np.average(size[counts], weights=mass[counts]):.3g}")
        text = "changed" if column in data.categories else f"{side * mean:+g} on average"
        ax.text(side * ends[-1], level, f" {text} ", size=8, va="center", ha=_outward(side))
        longest = max(longest, ends[-1])
    return longest


def _outward(side: int) -> str:
    return "left" if side == RAISED else "right"


def _label(ax: "Axes", data: Samples, columns: Ints, limit: float) -> None:
    ax.set_yticks(range(len(columns)), [column_title(data, column) for column in columns])
    ax.invert_yaxis()
    ax.axvline(0, color="0.1", lw=0.8)
    if data.categories.keys() >= set(columns.tolist()):
        ax.set(xlim=(0, limit), xlabel="% of the data")
    else:
        ax.set(xlim=(-limit, limit), xlabel="← lowered        % of the data        raised →")
    ax.xaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    ax.spines[["top", "right"]].set_visible(False)
