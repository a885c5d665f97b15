"""How far rounding may have moved the distances of a grid or a metric space."""

import numpy as np

from advtv_cvx._arrays import Floats, row_chunks
from advtv_cvx.geometry.rounding import column_rounding, last_place_of_step
from advtv_cvx.geometry.ties import Blur
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.metric_space import MetricSpace

FARTHEST = 1024  # eps; a larger distance may just stand for "far"


def grid_blur(grid: Grid, eps: float) -> Blur:
    """Offsets are whole numbers of cells, so only the spacing is rounded."""
    relative = max(last_place_of_step(h, grid.precision) / h for h in grid.spacing.tolist())
    return Blur(2 * relative * eps, "spacing")


def metric_blur(space: MetricSpace, eps: float) -> Blur:
    """Distances often come from coordinates, which are about as large as the largest distance.

    Only the nodes that could tie count for that.
    """
    distances, relative = space.distances, metric_precision(space, eps)
    slack = 4 * relative * FARTHEST * eps
    nodes = np.flatnonzero(((distances >= eps - slack) & (distances <= eps + slack)).any(axis=1))
    largest = eps
    for chunk in row_chunks(len(nodes), len(distances)):
        among = distances[nodes[chunk]][:, nodes]
        largest = max(largest, float(among.max(where=np.isfinite(among), initial=0)))
    return Blur(4 * relative * min(largest, FARTHEST * eps), "distances")


def metric_precision(space: MetricSpace, eps: float | None = None) -> float:
    """The relative rounding of the distances, or above all of those around ``eps``."""
    distances = space.distances
    # In a graph the distances to the nearest nodes are edges, and the others only sums of them.
    parts = [distances.min(axis=1, where=distances > 0, initial=np.inf), distances[0]]
    if eps is not None:
        parts.append(distances[(distances > 0.99 * eps) & (distances < 1.01 * eps)])
    return max(_precision(part[np.isfinite(part)], space.precision) for part in parts)


def _precision(values: Floats, declared: float) -> float:
    if not len(values):
        return 0.0
    return float(column_rounding(values[:, None], np.array([declared])).relative[0])
