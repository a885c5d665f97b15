"""Which classes, and which images, the attack makes look alike."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints, sum_by
from advtv_cvx.frontends import wording
from advtv_cvx.frontends.plots.canvas import axes, plain
from advtv_cvx.model.arrivals import Arrivals
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.validation import number
from advtv_cvx.results.solution import TrainingSolution, require_training

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MATRIX_CLASSES = 30
ANNOTATED_CLASSES = 12
LEVEL_CHARACTERS = 40  # that fit side by side under the matrix
SLANTED_NAMES = 20  # more would overlap unless they are upright
FAINT, DARK = 0.005, 0.6  # of the largest entry: one without a number, and one with a white one
CHANNELS = ((), (3,))  # the last axis of a grey image, and of a colour one
DRAWN_CHANNELS = (1, 3, 4)  # grey; red, green and blue; those and opacity
# In units of an image's width.
COLUMN_PITCH, CAPTION_HEIGHT, CAPTION_GAP = 1.15, 0.45, 0.06
COLUMN_INCHES, ROW_INCHES, LEAST_COLUMNS = 1.25, 1.55, 3
CAPTION_CHARACTERS = 15
IMAGES_A_COLUMN = 12
TRACE = 1e-4  # of the lightest source. An interior-point solver leaves some mass on every arc.


def plot_confusion(solution: TrainingSolution, ax: "Axes | None" = None) -> "Axes":
    """Draw, for each two classes, the mass of either that the attack makes look like the other.

    That is sum_z min(nu_k(z), nu_l(z)), as a percentage of all the data. Of more than 30 classes,
    the most confused are shown.
    """
    classes = require_training(solution, "plot_confusion").statement.space.classes
    arrivals = solution.attack.listed_arrivals()
    shown = np.sort(np.argsort(-_confused_masses(arrivals), kind="stable")[:MATRIX_CLASSES])
    matrix = _confusion_percentages(arrivals, shown)
    names = [plain(label) for label in classes[shown]]
    top = max(matrix.max(), 100 * solution.tol)
    ax = axes(ax)
    off_diagonal = np.ma.array(matrix, mask=np.eye(len(shown), dtype=bool))
    image = ax.imshow(off_diagonal, cmap="Blues", vmin=0, vmax=top)
    ax.set_facecolor("0.85")
    ax.figure.colorbar(image, ax=ax, label="mass made to look alike (% of all data)")
    style: dict[str, Any] = {}
    if len(names) > SLANTED_NAMES:
        style = {"rotation": 90}
    elif max(map(len, names)) * len(names) > LEVEL_CHARACTERS:
        style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, **style)
    ax.set_yticks(range(len(names)), names)
    if len(shown) < len(classes):
        ax.set_title(f"The {len(shown)} most confused of {len(classes):,} classes")
    if len(shown) <= ANNOTATED_CLASSES:
        for row, column in np.argwhere(matrix > FAINT * top):
            value = matrix[row, column]
            colour = "white" if value > DARK * top else "black"
            ax.text(column, row, f"{value:.2g}", ha="center", va="center", color=colour, size=8)
    return ax


def _confused_masses(arrivals: Arrivals) -> Floats:
    """For each class k, the sum over the other classes l of sum_z min(nu_k(z), nu_l(z))."""
    order = np.lexsort((arrivals.mass, arrivals.target))
    target, mass = arrivals.target[order], arrivals.mass[order]
    before = np.cumsum(mass) - mass
    lighter = before - before[np.searchsorted(target, target)]
    n_heavier = np.searchsorted(target, target, side="right") - np.arange(len(target)) - 1
    return sum_by(arrivals.label[order], lighter + n_heavier * mass, arrivals.n_classes)


def _confusion_percentages(arrivals: Arrivals, shown: Ints) -> Floats:
    counts = np.isin(arrivals.label, shown) & (arrivals.mass > 0)
    counts &= arrivals.totals(counts.astype(float))[arrivals.target] > 1
    targets, row = np.unique(arrivals.target[counts], return_inverse=True)
    mixed, matrix = np.zeros((len(targets), len(shown))), np.zeros((len(shown), len(shown)))
    mixed[row, np.searchsorted(shown, arrivals.label[counts])] = arrivals.mass[counts]
    for k in range(len(shown)):
        with_k = mixed[mixed[:, k] > 0]
        matrix[k] = 100 * np.minimum(with_k, with_k[:, [k]]).sum(axis=0)
    np.fill_diagonal(matrix, 0)
    return matrix


def square_shape(n_features: int) -> tuple[int, ...] | None:
    """The square grey or colour image with this many values, if there is one."""
    for channels in CHANNELS:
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
    width), with any 1, 3 or 4 channels last or first. By default it is the shape in which the
    images were passed, or else square. The most confused sets of classes come first. Of a
    larger conflict, 12 images are shown.
    """
    space = require_training(solution, "plot_conflicts").statement.space
    data = space.data
    if not isinstance(data, Samples):
        raise ValueError(f"plot_conflicts needs Samples of images, not {data!r}.")
    data.require_numeric("plot_conflicts")
    pixels = _pixels(data.image_shape if shape is None else tuple(shape), data.dimension)
    groups, targets = _examples(solution, math.ceil(number(count, "count", positive=True)))
    n_rows = 1 + min(max(map(len, groups), default=0), IMAGES_A_COLUMN)
    ax = axes(ax, (COLUMN_INCHES * max(len(groups), LEAST_COLUMNS), ROW_INCHES * n_rows))
    ax.set_axis_off()
    if not groups:
        ax.text(0.5, 0.5, "No conflicts", ha="center", va="center", transform=ax.transAxes)
        return ax
    black, span = data.X.min(), np.ptp(data.X) or 1.0
    row_pitch = pixels.shape[0] / pixels.shape[1] + CAPTION_HEIGHT
    for column, witness in enumerate(solution.attack.locate(targets)):
        rows = space.source_row[groups[column][:IMAGES_A_COLUMN]]
        size = len(groups[column])
        title = "witness" if size == len(rows) else f"witness\n{len(rows)} of {size:,} shown"
        captions = [_caption(space, row) for row in rows]
        images = (np.vstack([witness, data.X[rows]])[:, pixels] - black) / span
        for at, caption in enumerate([title, *captions]):
            _draw_image(ax, images[at], caption, left=column * COLUMN_PITCH, top=at * row_pitch)
    ax.set(xlim=(-0.05, len(groups) * COLUMN_PITCH - 0.1), ylim=(n_rows * row_pitch - 0.4, -0.3))
    return ax


def _caption(space: Space, row: int) -> str:
    label = space.classes[space.sources.label[space.row_source[row]]]
    stays = ", stays" if wording.is_honest(space, row) else ""
    return f"{plain(label, CAPTION_CHARACTERS)}\nrow {row}{stays}"


def pixel_columns(shape: tuple[int, ...]) -> Ints | None:
    """The column of each pixel, with any channels last; None if images so shaped cannot be drawn.

    If either end could count the channels, the shorter one does.
    """
    columns = np.arange(math.prod(shape)).reshape(shape)
    if len(shape) == 2:
        return columns
    ends = [axis for axis in (-1, 0) if len(shape) == 3 and shape[axis] in DRAWN_CHANNELS]
    return np.moveaxis(columns, min(ends, key=shape.__getitem__), -1) if ends else None


def _pixels(given: tuple[int, ...] | None, n_features: int) -> Ints:
    shape = (square_shape(n_features) or ()) if given is None else given
    pixels = pixel_columns(shape) if math.prod(shape) == n_features else None
    if pixels is None:
        raise ValueError(
            f"plot_conflicts needs the images' shape: pass shape=(height, width) or "
            f"(height, width, 3), whose product is the data's {n_features} columns."
        )
    return pixels


def _draw_image(ax: "Axes", image: Floats, caption: str, *, left: float, top: float) -> None:
    """An image of width 1, under its caption. The y axis points down."""
    bottom = top + image.shape[0] / image.shape[1]
    ax.imshow(
        np.clip(image, 0, 1),
        cmap="gray",
        vmin=0,
        vmax=1,
        extent=(left, left + 1, bottom, top),
        interpolation="nearest",
    )
    ax.text(left + 0.5, top - CAPTION_GAP, caption, ha="center", size=8)


def _examples(solution: TrainingSolution, count: int) -> tuple[list[Ints], Ints]:
    """Sources and their target: the heaviest of each set of classes, then the next, and so on."""
    couplings = [c for labels, c in solution.attack.couplings().items() if len(labels) > 1]
    couplings.sort(key=lambda coupling: -coupling.mass.sum())
    trace = TRACE * solution.statement.space.sources.mass.min()
    picks = [
        (turn, coupling.sources[at], coupling.target[at])
        for coupling in couplings
        for turn, at in enumerate(np.argsort(-coupling.mass, kind="stable")[:count])
        if coupling.mass[at] > trace
    ]
    picks = sorted(picks, key=lambda pick: pick[0])[:count]
    return [group for _, group, _ in picks], np.array([target for *_, target in picks], dtype=int)
