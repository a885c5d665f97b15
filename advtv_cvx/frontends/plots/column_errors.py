"""Where a table's errors lie: a histogram of each of the columns that tell most about them."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from advtv_cvx._arrays import TINY, Floats, Ints, sum_by
from advtv_cvx.frontends.file_units import FileUnits
from advtv_cvx.frontends.plots.canvas import LEGEND_CLASSES, column_title, plain, stacks
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.results.solution import TrainingSolution

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANELS, PANELS_A_ROW, PANEL_INCHES = 6, 3, (2.8, 2.3)
N_BINS, N_CATEGORIES = 16, 8
RANKED_ENTRIES, FEWEST_RANKED_ROWS = 2_000_000, 500  # columns are ranked on a sample
BAR_WIDTH, WHITENESS = 0.85, 0.65
TICK_CHARACTERS, LEVEL_CHARACTERS, TITLE_CHARACTERS = 14, 24, 26
N_TICKS = 4
SCORE_DECIMALS = 3  # beyond them is a solver's rounding


class Bins(NamedTuple):
    """The bin of each row, and where each bin is drawn. Categories have ``names``."""

    of_rows: Ints
    centres: Floats
    width: float
    names: list[str] | None = None


def draw_errors(
    solution: TrainingSolution, figure: "Figure", units: FileUnits | None = None
) -> None:
    """Each class's mass in its colour: dark where the classifier loses it, and pale elsewhere."""
    space = solution.statement.space
    data = units.data if units else space.data
    assert isinstance(data, Samples)
    rows = np.flatnonzero(data.weights)
    lost = np.clip(1 - solution.potentials[space.row_source[rows]], 0, 1).round(SCORE_DECIMALS)
    columns = _telling_columns(data, rows, lost)
    n_across = min(len(columns), PANELS_A_ROW)
    n_down = math.ceil(len(columns) / n_across)
    figure.set_size_inches(PANEL_INCHES[0] * max(n_across, 2), PANEL_INCHES[1] * n_down + 0.5)
    for turn, column in enumerate(columns):
        ax = figure.add_subplot(n_down, n_across, turn + 1)
        _draw_histogram(ax, data, rows, lost, _bins(data, rows, column))
        ax.set_xlabel(column_title(data, column, TITLE_CHARACTERS))
        if turn % n_across == 0:
            ax.set_ylabel("% of the data")
    if len(data.classes) <= LEGEND_CLASSES // 2:
        handles, labels = ax.get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False)


def _telling_columns(data: Samples, rows: Ints, lost: Floats) -> list[int]:
    """Those whose bins differ most in their error, or with no error in their classes."""
    step = len(rows) // max(RANKED_ENTRIES // data.dimension, FEWEST_RANKED_ROWS) + 1
    rows, lost = rows[::step], lost[::step]
    target = lost if lost.any() else data.label[rows] == data.label[rows[0]]
    weights = data.weights[rows]

    def explained(column: int) -> float:
        bins = _bins(data, rows, column)
        totals = sum_by(bins.of_rows, weights * target, len(bins.centres))
        masses = sum_by(bins.of_rows, weights, len(bins.centres))
        return float(np.sum(totals**2 / np.maximum(masses, TINY)))

    return sorted(sorted(range(data.dimension), key=explained, reverse=True)[:PANELS])


def _bins(data: Samples, rows: Ints, column: int) -> Bins:
    values = data.X[rows, column]
    if column in data.categories:
        return _category_bins(values.astype(int), data.categories[column].tolist())
    low, span = values.min(), np.ptp(values)
    if (values == np.floor(values)).all():  # bins of equally many whole numbers
        width = float(math.floor(span / N_BINS) + 1)
        start = low - 0.5
    else:
        width, start = span / N_BINS or 1.0, low
    of_rows = np.minimum((values - start) / width, N_BINS - 1).astype(int)
    return Bins(of_rows, start + width * (np.arange(of_rows.max() + 1) + 0.5), width)


def _category_bins(codes: Ints, categories: list[object]) -> Bins:
    """The commonest in their own order, and one bin for the rest."""
    counts = np.bincount(codes)
    common = np.sort(np.argsort(-counts, kind="stable")[:N_CATEGORIES])
    bin_of = np.full(len(counts), len(common))
    bin_of[common] = np.arange(len(common))
    names = [plain(categories[code], TICK_CHARACTERS) for code in common]
    if len(counts) > len(common):
        names.append("(others)")
    return Bins(bin_of[codes], np.arange(len(names), dtype=float), 1.0, names)


def _draw_histogram(ax: "Axes", data: Samples, rows: Ints, lost: Floats, bins: Bins) -> None:
    stack, dark = stacks(data.label[rows], len(data.classes))
    n_bins = len(bins.centres)
    cell = stack * n_bins + bins.of_rows
    pale, bottom = WHITENESS + (1 - WHITENESS) * dark, np.zeros(n_bins)
    for share, colours, fate in ((lost, dark, "lost"), (1 - lost, pale, "kept")):
        percent = sum_by(cell, 100 * data.weights[rows] * share, len(dark) * n_bins)
        for k, heights in enumerate(percent.reshape(-1, n_bins)):
            name = f"{plain(data.classes[k], TICK_CHARACTERS)}: {fate}"
            if heights.any():
                width = BAR_WIDTH * bins.width
                ax.bar(bins.centres, heights, width, bottom, color=colours[k], label=name)
                bottom = bottom + heights
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=8)
    if bins.names is None:
        ax.locator_params(axis="x", nbins=N_TICKS)
    elif sum(map(len, bins.names)) > LEVEL_CHARACTERS:
        ax.set_xticks(bins.centres, bins.names, rotation=45, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(bins.centres, bins.names)
