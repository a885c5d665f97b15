"""Which classes, and which images, the attack makes look alike."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Ints
from advtv_cvx.frontends.plots.canvas import axes, plain
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.validation import number
from advtv_cvx.results.solution import TrainingSolution, require_training

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MATRIX_CLASSES = 30
ANNOTATED_CLASSES = 12


def plot_confusion(solution: TrainingSolution, ax: "Axes | None" = None) -> "Axes":
    """Draw, for each two classes, the mass of either that the attack makes look like the other.

    That is sum_z min(nu_k(z), nu_l(z)), as a percentage of all the data. Of more than 30 classes,
    the most confused are shown.
    """
    classes = require_training(solution, "plot_confusion").statement.space.classes
    arrivals = solution.attack.arrivals()
    arrivals = arrivals[np.count_nonzero(arrivals, axis=1) > 1]
    matrix = np.zeros((len(classes),) * 2)
    for k, column in enumerate(arrivals.T):
        matrix[k] = 100 * np.minimum(arrivals[column > 0], column[column > 0, None]).sum(axis=0)
    np.fill_diagonal(matrix, 0)
    shown = np.sort(np.argsort(-matrix.sum(axis=1), kind="stable")[:MATRIX_CLASSES])
    matrix, names = matrix[np.ix_(shown, shown)], [plain(label) for label in classes[shown]]
    top = max(matrix.max(), 100 * solution.tol)
    ax = axes(ax)
    off_diagonal = np.ma.array(matrix, mask=np.eye(len(shown), dtype=bool))
    image = ax.imshow(off_diagonal, cmap="Blues", vmin=0, vmax=top)
    ax.set_facecolor("0.85")
    ax.figure.colorbar(image, ax=ax, label="mass made to look alike (% of all data)")
    slanted = max(map(len, names)) * len(names) > 40
    style: dict[str, Any] = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    )
    ax.set_xticks(range(len(names)), names, **style)
    ax.set_yticks(range(len(names)), names)
    if len(shown) <= ANNOTATED_CLASSES:
        for row, column in np.argwhere(matrix > 0.005 * top):
            value = matrix[row, column]
            colour = "white" if value > 0.6 * top else "black"
            ax.text(column, row, f"{value:.2g}", ha="center", va="center", color=colour, size=8)
    return ax


def square_shape(n_features: int) -> tuple[int, ...] | None:
    """The square grey or colour image with this many values, if there is one."""
    for channels in ((), (3,)):
        side = math.isqrt(n_features // math.prod(channels))
        if side > 1 and side * side * math.prod(channels) == n_features:
            return (side, side, *channels)
    return None


def plot_conflicts(
    solution: TrainingSolution,
    ax: "Axes | None" = None,
    *,
    shape: tuple[int, ...] | None = None,
    count: int = 6,
) -> "Axes":
    """Draw ``count`` conflicts that the attack uses: a column of images under their witness.

    The attacker can turn every image of a column into the one at its top. ``shape`` is (height,
    width) or (height, width, 3), and is square by default. The most confused sets of classes come
    first.
    """
    space = require_training(solution, "plot_conflicts").statement.space
    if not isinstance(space, SampleSpace):
        raise ValueError(f"plot_conflicts needs Samples of images, not {space.data!r}.")
    X = space.data.X
    shape = square_shape(X.shape[1]) if shape is None else tuple(shape)
    if not shape or len(shape) < 2 or shape[2:] not in ((), (3,)) or math.prod(shape) != X.shape[1]:
        raise ValueError(
            f"plot_conflicts needs the images' shape: pass shape=(height, width) or "
            f"(height, width, 3), whose product is the data's {X.shape[1]} columns."
        )
    groups, targets = _examples(solution, math.ceil(number(count, "count", positive=True)))
    depth = 1 + max(map(len, groups), default=0)
    ax = axes(ax, (1.25 * max(len(groups), 3), 1.55 * depth))
    ax.set_axis_off()
    if not groups:
        ax.text(0.5, 0.5, "No conflicts", ha="center", va="center", transform=ax.transAxes)
        return ax
    low, span = X.min(), np.ptp(X) or 1.0
    height = shape[0] / shape[1]
    pitch = height + 0.45
    for x, (group, witness) in enumerate(zip(groups, solution.attack.locate(targets), strict=True)):
        rows = space.source_row[group]
        names = [f"{plain(space.data.y[row], 15)}\nrow {row}" for row in rows]
        for y, (point, name) in enumerate(
            zip([witness, *X[rows]], ["witness", *names], strict=True)
        ):
            ax.imshow(
                np.clip((point - low) / span, 0, 1).reshape(shape),
                cmap="gray",
                vmin=0,
                vmax=1,
                extent=(1.15 * x, 1.15 * x + 1, y * pitch + height, y * pitch),
                interpolation="nearest",
            )
            ax.text(1.15 * x + 0.5, y * pitch - 0.06, name, ha="center", size=8)
    ax.set(xlim=(-0.05, 1.15 * len(groups) - 0.1), ylim=(depth * pitch - 0.4, -0.3))
    return ax


def _examples(solution: TrainingSolution, count: int) -> tuple[list[Ints], Ints]:
    """Sources and their target: the heaviest of each set of classes, then the next, and so on."""
    couplings = [c for labels, c in solution.attack.couplings().items() if len(labels) > 1]
    couplings.sort(key=lambda coupling: -coupling.mass.sum())
    trace = 1e-4 * solution.statement.space.sources.mass.min()
    picks = [
        (turn, coupling.sources[at], coupling.target[at])
        for coupling in couplings
        for turn, at in enumerate(np.argsort(-coupling.mass, kind="stable")[:count])
        if coupling.mass[at] > trace
    ]
    picks = sorted(picks, key=lambda pick: pick[0])[:count]
    return [pick[1] for pick in picks], np.array([pick[2] for pick in picks], dtype=int)
