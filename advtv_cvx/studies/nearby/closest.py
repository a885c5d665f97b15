"""The nearest point of another class, however far it is."""

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.vicinities.within import Within
from advtv_cvx.studies.nearby.crowd import Classes, Crowd, gather, halves
from advtv_cvx.studies.nearby.gauges import Gauge, ball_gauge
from advtv_cvx.studies.nearby.nearest import Nearest, add_nearest


def closest_of_others(points: Floats, classes: Classes, norm: Norm, wanted: Bools) -> Ints:
    """For each ``wanted`` point, and -1 for the rest. Steps must be of a size to be squared."""
    n, dimension = points.shape
    gauge = ball_gauge(Within(norm, np.inf), dimension, np.inf)
    themselves = Lists(np.arange(n + 1), np.arange(n), n)
    found = none_yet(n)
    for sides in halves(list(filter(len, classes))):
        tasks = [(points, np.concatenate(side), np.ones(dimension), themselves) for side in sides]
        first, second = run_tasks(gather, tasks, shared_memory=True)
        for queries, targets in ((first, second), (second, first)):
            add_closest(gauge, queries, targets, wanted[queries.sources], found)
    return found.rows[:, 0]


def none_yet(n: int) -> Nearest:
    return Nearest(np.full((n, 1), -1, dtype=np.int32), np.full((n, 1), np.inf))


def add_closest(gauge: Gauge, queries: Crowd, targets: Crowd, asked: Bools, found: Nearest) -> None:
    """Merge a crowd into the lists of the ``asked`` queries, whatever the gauge's reach."""
    counts = np.where(asked, len(targets.rows), 0)
    add_nearest(gauge._replace(reach=np.inf), queries, targets, counts, found)
