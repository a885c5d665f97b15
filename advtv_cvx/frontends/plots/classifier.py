"""The classifier, the data and the attack, in one and two dimensions."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import TINY, Floats, Ints
from advtv_cvx.frontends import wording
from advtv_cvx.frontends.plots.canvas import (
    LEGEND_CLASSES,
    axes,
    class_colours,
    column_title,
    plain,
)
from advtv_cvx.frontends.plots.pictures import (
    PIXELS,
    TICK_HEIGHT,
    Lane,
    Picture,
    evenly_between,
    picture_of,
    selection,
)
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.validation import number
from advtv_cvx.results.solution import TrainingSolution, require_training

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# On a line, in units of probability.
LANE_HEIGHT, ALL_LANES_HEIGHT, GAP_ABOVE_LANES, GAP_BELOW_LANES = 0.2, 0.8, 0.05, 0.03
ARROWS_A_LANE = 6  # more would hide each other
WHITENESS = 0.7  # of the colours under the data
UNREACHABLE_GREY = 1.0  # the cells outside a domain are left white
LONGEST_ASPECT = 5  # a plane that is longer than this is stretched
TRACE = 1e-4  # of the heaviest move. An interior-point solver leaves some mass on every arc.
ARROW_COLOUR = "0.1"
PAINTED_CLASSES = 256  # each has a probability at every pixel


def dimension(data: Data) -> int:
    """The number of coordinates of data that has a picture, and otherwise 0."""
    return data.dimension if picture_of(data, 0) else 0


def moves_on_lines(space: Space) -> bool:
    return wording.norm_name(space) == "hamming"


def plot_classifier(
    solution: TrainingSolution,
    ax: "Axes | None" = None,
    *,
    classifier: Classifier | None = None,
    max_points: int = 3000,
    max_arrows: int = 150,
) -> "Axes":
    """Draw the classifier of 1-D or 2-D samples or grids, with the data and the attack's arrows.

    Arrows show the moves that end where classes meet. Past ``max_points`` or ``max_arrows``, a
    fixed random selection by mass is drawn. ``classifier``, such as ``solution.minimal``, takes the
    place of the solution's own. In a fixed column, a pixel shows the nearest value that occurs.
    """
    data = require_training(solution, "plot_classifier").statement.space.data
    data.require_numeric("plot_classifier")
    picture = picture_of(data, int(number(max_points, "max_points")))
    if picture is None or data.dimension not in PIXELS:
        raise ValueError(
            f"plot_classifier needs samples or a grid in 1 or 2 dimensions, not {data!r}. "
            "Try plot_confusion, or plot_conflicts for images."
        )
    if len(data.classes) > PAINTED_CLASSES:
        raise ValueError(
            f"plot_classifier paints at most {PAINTED_CLASSES} classes, and the data has "
            f"{len(data.classes):,}. Try plot_confusion, or write_report."
        )
    if moves_on_lines(solution.statement.space):
        raise ValueError(
            "plot_classifier cannot draw a Hamming ball, whose moves cover no area. "
            "Try plot_confusion, or write_report."
        )
    classifier = solution.classifier if classifier is None else classifier
    if not isinstance(classifier, Classifier) or classifier.space.data is not data:
        raise ValueError("classifier must be one for the solution's data, such as its minimal.")
    solution = replace(solution, classifier=classifier)
    moves = selection(meeting_masses(solution.attack), int(number(max_arrows, "max_arrows")))
    names = [column_title(data, column) for column in range(data.dimension)]
    ax = axes(ax)
    if data.dimension == 1:
        _draw_line(ax, solution, picture, moves)
        ax.set(xlabel=names[0], ylabel="probability")
    else:
        _draw_plane(ax, solution, picture, moves)
        ax.set(xlabel=names[0], ylabel=names[1])
    if len(data.classes) <= LEGEND_CLASSES:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _draw_line(ax: "Axes", solution: TrainingSolution, picture: Picture, moves: Ints) -> None:
    """Probabilities above, and a lane below for each class's data and arrows."""
    classes = solution.classifier.classes
    (low,), (high,), probabilities = picture.raster(solution.classifier)
    edges = np.linspace(low, high, len(probabilities) + 1)
    height = min(LANE_HEIGHT, ALL_LANES_HEIGHT / len(classes))
    floors = -GAP_ABOVE_LANES - height * np.arange(1, len(classes) + 1)
    labels, shown, levels = solution.attack.labels[moves], [], []
    for k, colour in enumerate(class_colours(len(classes))):
        name = plain(classes[k])
        ax.stairs(probabilities[:, k], edges, baseline=None, color=colour, lw=1.8, label=name)
        picture.draw_lane(ax, Lane(k, floors[k], height, colour))
        own = moves[labels == classes[[k]]][:ARROWS_A_LANE]
        shown.append(own)
        levels.append(floors[k] + height * evenly_between(0, TICK_HEIGHT, len(own)))
    ax.set(xlim=(low, high), ylim=(floors[-1] - GAP_BELOW_LANES, 1.05), yticks=[0, 0.5, 1])
    start, end = _ends(solution.attack, np.concatenate(shown))
    y = np.concatenate(levels)
    _draw_arrows(ax, np.column_stack([start, y]), np.column_stack([end, y]))


def _draw_plane(ax: "Axes", solution: TrainingSolution, picture: Picture, moves: Ints) -> None:
    """Probabilities as blended colours, under the data and the arrows."""
    classes = solution.classifier.classes
    low, high, probabilities = picture.raster(solution.classifier)
    colours, sides = class_colours(len(classes)), high - low
    pixels = WHITENESS + (1 - WHITENESS) * probabilities @ colours
    pixels = np.nan_to_num(pixels, nan=UNREACHABLE_GREY)
    # Only a norm puts both columns in one unit.
    has_norm = wording.norm_name(solution.statement.space) is not None
    ax.imshow(
        np.clip(pixels, 0, 1).swapaxes(0, 1),
        origin="lower",
        extent=(low[0], high[0], low[1], high[1]),
        aspect="equal" if has_norm and sides.max() / LONGEST_ASPECT < sides.min() else "auto",
        interpolation="nearest",
    )
    picture.draw_plane(ax, colours)
    for label, colour in zip(classes, colours, strict=True):
        ax.plot([], [], "o", color=colour, label=plain(label))
    _draw_arrows(ax, *_ends(solution.attack, moves))


def _draw_arrows(ax: "Axes", start: Floats, end: Floats) -> None:
    is_step = (start != end).any(axis=1)  # an honest row may have a witness at its own place
    start, end = start[is_step], end[is_step]
    if not len(start):
        return
    ax.quiver(
        *start.T,
        *(end - start).T,
        angles="xy",
        scale_units="xy",
        scale=1,
        units="inches",
        width=0.01,
        headwidth=4.5,
        color=ARROW_COLOUR,
        zorder=3,
    )
    ax.plot([], [], ls="", marker=r"$\rightarrow$", ms=11, mew=0, c=ARROW_COLOUR, label="attack")


def meeting_masses(attack: Attack) -> Floats:
    """How much of each move's mass leaves its home, and ends where another class does."""
    sources, arrivals = attack.space.sources, attack.listed_arrivals()
    own = arrivals.mass[arrivals.entry]
    rivals = arrivals.totals(arrivals.mass)[attack.target] - own
    met = attack.mass * np.minimum(rivals, own) / np.maximum(own, TINY)
    met[attack.target == sources.home[attack.source]] = 0
    return np.where(met > TRACE * attack.mass.max(), met, 0)


def _ends(attack: Attack, moves: Ints) -> tuple[Floats, Floats]:
    homes = attack.space.sources.home[attack.source[moves]]
    return attack.locate(homes), attack.locate(attack.target[moves])
