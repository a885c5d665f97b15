"""What the plots share: axes, colours, and users' text."""

from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._extras import require
from advtv_cvx.frontends.wording import shortened
from advtv_cvx.model.adversaries.naming import column_name
from advtv_cvx.model.data.base import Data

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEGEND_CLASSES = 12
STACKED_CLASSES = 30  # in one bar; more would be stripes that nobody can read
DISTINCT_COLOURS = 10  # in the map tab10
RGB = slice(3)


def axes(ax: "Axes | None", size: tuple[float, float] | None = None) -> "Axes":
    """The user's axes, or those of a new figure."""
    if ax is not None:
        return ax
    return require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[1]


def plain(value: object, longest: int = 32) -> str:
    """Text that Matplotlib draws as it is: no mathtext, and no label hidden by an underscore."""
    text = shortened(value, longest)
    if text.startswith("_"):
        text = "\N{ZERO WIDTH SPACE}" + text
    return text.replace("$", r"\$")


def column_title(data: Data, column: int, longest: int = 32) -> str:
    name = column_name(data, column)
    return f"column {name}" if isinstance(name, int) else plain(name, longest)


def stacks(label: Ints, n_classes: int) -> tuple[Ints, Floats]:
    """Each row's part of a bar, and the parts' colours: one a class, or one for all of many."""
    if n_classes > STACKED_CLASSES:
        return np.zeros_like(label), class_colours(1)
    return label, class_colours(n_classes)


def class_colours(n_classes: int) -> Floats:
    """A row of red, green and blue for each class."""
    maps = require("matplotlib", "plot").colormaps
    if n_classes <= DISTINCT_COLOURS:
        return maps["tab10"](np.arange(n_classes))[:, RGB]
    return maps["turbo"](np.linspace(0, 1, n_classes))[:, RGB]
