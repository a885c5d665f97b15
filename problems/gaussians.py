"""Two equally likely Gaussians of deviation 1, whose means lie 2 apart.

Closed form: the best classifier cuts halfway between the means, and loses whatever lies within eps
of the wrong side, which is Phi(eps - 1). From eps = 1 on, nothing beats a guess.
"""

import numpy as np
from scipy.stats import norm

import advtv_cvx as atv
from problems import Case

EPS = 0.3


def risk(eps: float = EPS) -> float:
    """The optimum in R^d, against l2 balls."""
    return float(norm.cdf(min(eps - 1, 0)))


def binned(cells: int, angle: float | None = None, extent: float = 4.0) -> atv.Grid:
    """The exact mass of each cell: on a line, or in the plane with the means at ``angle``.

    The outer cells take the tails too.
    """
    edges, spacing = np.linspace(-extent, extent, cells + 1, retstep=True)
    edges[[0, -1]] = -np.inf, np.inf
    mean = np.array([1.0] if angle is None else [np.cos(angle), np.sin(angle)])
    by_axis = [np.diff(norm.cdf(edges - sign * mean[:, None])) for sign in (-1, 1)]
    masses = [axes[0] if angle is None else np.outer(*axes) for axes in by_axis]
    return atv.Grid(masses, spacing, spacing / 2 - extent)


def grid(spacing: float) -> atv.Grid:
    """Cells on a line, one of them centred between the means, where the best cut would lie."""
    cells = 2 * round(6 / spacing) + 1
    return binned(cells, extent=cells * spacing / 2)


def problem(data: atv.Grid, eps: float = EPS) -> atv.AdversarialTraining:
    """Against l2 balls."""
    return atv.AdversarialTraining(data, atv.Ball(eps))


CASES = [
    # The cut and eps both fall on edges of cells, so this grid loses nothing.
    Case("gaussians, binned", lambda: problem(binned(80)), risk()),
    Case("gaussians, binned, eps 1.2", lambda: problem(binned(80), 1.2), risk(1.2)),
    # Here the cut is half a cell off: the value is the mean of Phi(eps - 1 +- spacing / 2).
    Case("gaussians, spacing 0.1", lambda: problem(grid(0.1)), 0.242237, 5e-7),
    Case("gaussians, spacing 0.025", lambda: problem(grid(0.025)), 0.241981, 5e-7),
]
