"""The TV flow of the indicator of a disc in the unit square.

Closed form, as eps -> 0: the disc keeps its shape, and sinks at the rate perimeter / area.
"""

import numpy as np

import advtv_cvx as atv
from problems import denoising

RADIUS = 0.3


def start(n: int, radius: float) -> tuple[np.ndarray, atv.Discretization]:
    """The indicator on n x n cells, and their space with l2 balls of ``radius`` cells."""
    grid = denoising.uniform((n, n))
    inside = np.linalg.norm(grid.centres - 0.5, axis=1) <= RADIUS
    return inside.reshape(n, n) * 1.0, atv.discretize(grid, atv.Ball(radius / n))


def height(time: np.ndarray) -> np.ndarray:
    """The value on the disc under the local flow, until it meets the rising background."""
    return 1 - 2 * time / RADIUS
