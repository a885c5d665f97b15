"""The floor against the number of rows."""

from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx.frontends.plots.canvas import axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from advtv_cvx.studies.learning import LearningCurve


def plot_learning_curve(
    curve: "LearningCurve", ax: "Axes | None" = None, *, label: str = "mean floor"
) -> "Axes":
    """Draw the mean floor at each size, in a band that holds the brackets of all its repeats."""
    from advtv_cvx.studies.learning import LearningCurve

    if not isinstance(curve, LearningCurve):
        raise TypeError(f"curve must come from learning_curve, not be a {type(curve).__name__}.")
    order, ax = np.argsort(curve.sizes), axes(ax)
    sizes, least, greatest = curve.sizes[order], curve.lower.min(axis=1), curve.upper.max(axis=1)
    (line,) = ax.plot(sizes, curve.mean[order], "o-", ms=4, label=plain(label))
    ax.fill_between(sizes, least[order], greatest[order], color=line.get_color(), alpha=0.18, lw=0)
    ax.set(xscale="log", xlabel="rows", ylabel="lowest error under attack")
    ax.set_ylim(bottom=0, auto=True)
    ax.legend(loc="upper left")
    return ax
