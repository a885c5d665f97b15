"""The plots that apply to a solution, as images for the report."""

import base64
import io
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._extras import require
from advtv_cvx.frontends.plots import plot_classifier, plot_conflicts, plot_confusion
from advtv_cvx.frontends.plots.conflicts import pixel_columns, square_shape
from advtv_cvx.model.data.base import Data
from advtv_cvx.results.solution import TrainingSolution

INCHES, DPI = (7.5, 5.5), 130
ROWS_LOOKED_AT = 200
SMALLEST_IMAGE = 8  # pixels a side
NEIGHBOUR_CONTRAST = 0.9  # in an image, at most this times that of pixels half an image apart


class Figure(NamedTuple):
    caption: str
    png_base64: str


def figures(solution: TrainingSolution, shape: tuple[int, ...] | None) -> list[Figure]:
    data = solution.statement.space.data
    plots: list[tuple[Callable[..., Any], str]] = []
    if data.is_drawable:
        caption = "The classifier over the data. Arrows are some of the attack's moves."
        plots.append((plot_classifier, caption))
    if len(data.classes) > 2:
        plots.append((plot_confusion, "Which classes the attack makes look alike."))
    if shape := shape or _image_shape(data):
        caption = "The attacker can turn every image of a column into the witness at its top."
        plots.append((partial(plot_conflicts, shape=shape), caption))
    return [Figure(caption, _png_base64(plot, solution)) for plot, caption in plots]


def _png_base64(plot: Callable[..., Any], solution: TrainingSolution) -> str:
    # Not through pyplot, which would need a display and keep the figure open.
    figure = require("matplotlib.figure", "plot").Figure(INCHES, layout="compressed")
    plot(solution, figure.subplots())
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=DPI, bbox_inches="tight")
    return base64.b64encode(png.getvalue()).decode()


def _image_shape(data: Data) -> tuple[int, ...] | None:
    """A table may happen to have a square number of columns, but its neighbours are not alike."""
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
