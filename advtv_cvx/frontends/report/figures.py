"""The plots that apply to a solution, as images for the report."""

import base64
import io
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._extras import require
from advtv_cvx._limits import check_time
from advtv_cvx.frontends import wording
from advtv_cvx.frontends.file_units import FileUnits
from advtv_cvx.frontends.plots import plot_classifier, plot_conflicts, plot_confusion
from advtv_cvx.frontends.plots.classifier import PAINTED_CLASSES, meeting_masses, moves_on_lines
from advtv_cvx.frontends.plots.column_changes import draw_changes
from advtv_cvx.frontends.plots.column_errors import draw_errors
from advtv_cvx.frontends.plots.conflicts import pixel_columns, square_shape
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.results.solution import TrainingSolution

INCHES, DPI = (7.5, 5.5), 130
ROWS_LOOKED_AT = 200
SMALLEST_IMAGE = 8  # pixels a side
NEIGHBOUR_CONTRAST = 0.9  # in an image, at most this times that of pixels half an image apart

CLASSIFIER = "The classifier over the data. Arrows are some of the attack's moves."
ERRORS = (
    "Where the errors lie. Each bar is a share of the data, and its dark part is what the "
    "classifier found loses under attack. Of many columns, those that tell most are shown."
)
CHANGES = (
    "What this attack changes to make the classes meet, in the columns that it changes most. "
    "Another, as strong, may move other rows or by other amounts."
)
CONFUSION = "Which classes the attack makes look alike."
CONFLICTS = "The attacker can turn every image of a column into the witness at its top."

Draw = Callable[[TrainingSolution, Any], object]
"""Draws on a Matplotlib figure."""


class Figure(NamedTuple):
    caption: str
    png_base64: str


def figures(
    solution: TrainingSolution, shape: tuple[int, ...] | None, units: FileUnits | None = None
) -> list[Figure]:
    """``shape`` is that of the images, if the rows are images."""
    space = solution.statement.space
    data, has_meetings = space.data, bool(meeting_masses(solution.attack).any())
    plots: list[tuple[Draw, str]] = []
    if data.is_drawable and len(data.classes) <= PAINTED_CLASSES and not moves_on_lines(space):
        plots.append((partial(_draw_classifier, units=units), CLASSIFIER))
    elif isinstance(data, Samples) and not shape:
        plots.append((partial(draw_errors, units=units), ERRORS))
        if has_meetings:
            plots.append((partial(draw_changes, units=units), CHANGES))
    if len(data.classes) > 2 and not wording.is_zero(solution):
        plots.append((_on_one_axes(plot_confusion), CONFUSION))
    if shape and not wording.is_zero(solution):
        plots.append((_on_one_axes(partial(plot_conflicts, shape=shape)), CONFLICTS))
    return [Figure(caption, _png_base64(draw, solution)) for draw, caption in plots]


def _draw_classifier(solution: TrainingSolution, figure: Any, units: FileUnits | None) -> None:
    ax = plot_classifier(solution, figure.subplots())
    locator = require("matplotlib.ticker", "plot").AutoLocator()
    for axis, divisor in zip((ax.xaxis, ax.yaxis), units.divisors if units else (), strict=False):
        low, high = axis.get_view_interval() * divisor
        ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
        axis.set_ticks(np.divide(ticks, divisor), [f"{tick:.12g}" for tick in ticks])


def _on_one_axes(plot: Callable[..., Any]) -> Draw:
    return lambda solution, figure: plot(solution, figure.subplots())


def _png_base64(draw: Draw, solution: TrainingSolution) -> str:
    check_time()
    # Not through pyplot, which would need a display and keep the figure open.
    figure = require("matplotlib.figure", "plot").Figure(INCHES, layout="compressed")
    draw(solution, figure)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=DPI, bbox_inches="tight")
    return base64.b64encode(png.getvalue()).decode()


def image_shape(data: Data, given: tuple[int, ...] | None) -> tuple[int, ...] | None:
    """A table may happen to have a square number of columns, but its neighbours are not alike."""
    if given:
        return given
    rows = data.some_rows(ROWS_LOOKED_AT)
    if rows is None:
        return None
    if data.image_shape:
        return None if pixel_columns(data.image_shape) is None else data.image_shape
    shape = square_shape(rows.shape[1])
    if shape is None or shape[0] < SMALLEST_IMAGE:
        return None
    images = rows.reshape(-1, *shape)

    def contrast(pixels_apart: int) -> float:
        return float(np.abs(images - np.roll(images, pixels_apart, axis=1)).mean())

    return shape if contrast(1) < NEIGHBOUR_CONTRAST * contrast(shape[0] // 2) else None
