"""The classifier, the data and the attack, in one and two dimensions."""

from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.frontends.plots.canvas import axes, class_colours, plain
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.validation import number
from advtv_cvx.results.solution import TrainingSolution, require_training

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PIXELS = {1: 1500, 2: 300}  # along each axis
LEGEND_CLASSES = 12


def dimension(data: Data) -> int:
    """The number of coordinates; a metric space has none."""
    if isinstance(data, Samples):
        return data.X.shape[1]
    return len(data.shape) if isinstance(data, Grid) else 0


def plot_classifier(
    solution: TrainingSolution,
    ax: "Axes | None" = None,
    *,
    max_points: int = 3000,
    max_arrows: int = 150,
) -> "Axes":
    """Draw the classifier of 1-D or 2-D samples or grids, with the data and the attack's arrows.

    Arrows show the moves that end where classes meet. Past ``max_points`` or ``max_arrows``, a
    fixed random selection by mass is drawn.
    """
    data = require_training(solution, "plot_classifier").statement.space.data
    if not isinstance(data, Samples | Grid) or dimension(data) > 2:
        raise ValueError(
            f"plot_classifier needs samples or a grid in 1 or 2 dimensions, not {data!r}. "
            "Try plot_confusion, or plot_conflicts for images."
        )
    max_points = int(number(max_points, "max_points"))
    arrows = _arrows(solution, int(number(max_arrows, "max_arrows")))
    ax = axes(ax)
    rows = _selection(data.weights, max_points) if isinstance(data, Samples) else np.arange(0)
    draw = _draw_line if dimension(data) == 1 else _draw_plane
    start, end = draw(ax, solution, data, rows, arrows)
    if len(start):
        ax.quiver(
            *start.T,
            *(end - start).T,
            angles="xy",
            scale_units="xy",
            scale=1,
            units="inches",
            width=0.01,
            headwidth=4.5,
            color="0.1",
            zorder=3,
        )
        ax.plot([], [], ls="", marker=r"$\rightarrow$", ms=11, mew=0, color="0.1", label="attack")
    names = getattr(data, "columns", None) or ["x1", "x2"]
    ax.set_xlabel(plain(names[0]))
    ax.set_ylabel("probability" if dimension(data) == 1 else plain(names[1]))
    if len(data.classes) <= LEGEND_CLASSES:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _draw_line(
    ax: "Axes", solution: TrainingSolution, data: Samples | Grid, rows: Ints, arrows: Ints
) -> tuple[Floats, Floats]:
    """Probabilities above, and a lane below for each class's data. Returns the arrows' ends."""
    (low,), (high,), f = _raster(solution, data)
    edges, n_classes = np.linspace(low, high, len(f) + 1), len(data.classes)
    lane = min(0.2, 0.8 / n_classes)
    floors = -0.05 - lane * np.arange(1, n_classes + 1)
    for k, colour in enumerate(class_colours(n_classes)):
        ax.stairs(f[:, k], edges, baseline=None, color=colour, lw=1.8, label=plain(data.classes[k]))
        if isinstance(data, Grid):
            heights = floors[k] + 0.9 * lane * data.masses[k] / data.masses.max()
            ax.stairs(heights, edges, baseline=floors[k], fill=True, color=colour, alpha=0.5)
        else:
            x = data.X[rows[data.label[rows] == k], 0]
            ax.vlines(x, floors[k], floors[k] + 0.8 * lane, color=colour, lw=1, alpha=0.6)
    attack = solution.attack
    labels = attack.labels[arrows]
    # Arrows along one line would hide each other, so only a few are drawn, at different heights.
    places = [np.flatnonzero(labels == data.classes[[k]])[:6] for k in range(n_classes)]
    y = np.concatenate(
        [floors[k] + lane * np.linspace(0, 0.8, len(at) + 2)[1:-1] for k, at in enumerate(places)]
    )
    start, end = _ends(solution, arrows[np.concatenate(places)])
    ax.set(xlim=(low, high), ylim=(floors[-1] - 0.03, 1.05), yticks=[0, 0.5, 1])
    return np.column_stack([start, y]), np.column_stack([end, y])


def _draw_plane(
    ax: "Axes", solution: TrainingSolution, data: Samples | Grid, rows: Ints, arrows: Ints
) -> tuple[Floats, Floats]:
    """Probabilities as blended colours, under points or contours. Returns the arrows' ends."""
    low, high, f = _raster(solution, data)
    colours = class_colours(len(data.classes))
    ax.imshow(
        np.clip(0.7 + 0.3 * f @ colours, 0, 1).swapaxes(0, 1),
        origin="lower",
        extent=(low[0], high[0], low[1], high[1]),
        aspect="equal" if np.ptp(np.log(high - low)) < np.log(5) else "auto",
        interpolation="nearest",
    )
    if isinstance(data, Samples):
        size = np.clip(6000 / max(len(rows), 1), 4, 30)
        ax.scatter(
            data.X[rows, 0], data.X[rows, 1], s=size, c=colours[data.label[rows]], linewidths=0
        )
    for k, colour in enumerate(colours):
        ax.plot([], [], "o", color=colour, label=plain(data.classes[k]))
        if isinstance(data, Grid) and min(data.shape) > 1 and np.ptp(data.masses[k]):
            x, y = (data.origin[i] + data.spacing[i] * np.arange(data.shape[i]) for i in (0, 1))
            levels = np.linspace(data.masses[k].min(), data.masses[k].max(), 6)[1:-1]
            ax.contour(x, y, data.masses[k].T, levels, colors=[colour], linewidths=1)
    return _ends(solution, arrows)


def _raster(solution: TrainingSolution, data: Samples | Grid) -> tuple[Floats, Floats, Floats]:
    """The corners of the picture, and the probabilities at its pixels."""
    if isinstance(data, Grid):
        assert solution.classifier.values is not None
        low = data.origin - data.spacing / 2
        f = solution.classifier.values.reshape(*data.shape, -1)
        return low, low + data.spacing * data.shape, f
    points = data.X[data.weights > 0]
    span = np.ptp(points, axis=0)
    margin = 0.05 * span + np.minimum(solution.statement.space.eps, span.max())
    margin[margin == 0] = margin.max() or 1.0
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    shape = (PIXELS[len(low)],) * len(low)
    pixels = low + (np.indices(shape).reshape(len(low), -1).T + 0.5) * (high - low) / shape
    return low, high, solution.classifier.predict_proba(pixels).reshape(*shape, -1)


def _arrows(solution: TrainingSolution, limit: int) -> Ints:
    """Some of the moves that end where another class does, in proportion to the mass that meets."""
    attack = solution.attack
    sources, arrivals = attack.space.sources, attack.arrivals()
    own = arrivals[attack.target, sources.label[attack.source]]
    rivals = arrivals.sum(axis=1)[attack.target] - own
    met = attack.mass * np.minimum(rivals, own) / np.maximum(own, 1e-300)
    met[attack.target == sources.home[attack.source]] = 0
    # An interior-point solver leaves a trace of mass on every arc.
    return _selection(np.where(met > 1e-4 * attack.mass.max(), met, 0), limit)


def _ends(solution: TrainingSolution, moves: Ints) -> tuple[Floats, Floats]:
    attack = solution.attack
    homes = attack.space.sources.home[attack.source[moves]]
    return attack.locate(homes), attack.locate(attack.target[moves])


def _selection(masses: Floats, limit: int) -> Ints:
    """Up to ``limit`` indices of positive mass, drawn by mass without replacement."""
    present = np.flatnonzero(masses)
    keys = np.log(masses[present]) + np.random.default_rng(0).gumbel(size=len(present))
    return present[np.argsort(-keys)[:limit]]
