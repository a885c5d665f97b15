"""The peak bytes for each item that a limit on size counts: python -m benchmarks.memory

Each job is dominated by one kind of item, and returns how many it had. Its scale is 1, or 5 for a
small run that loads the code.
"""

import os
import sys
import warnings

import numpy as np

import advtv_cvx as atv
from advtv_cvx import _limits
from advtv_cvx._memory import MB, OwnPeak, release_freed_memory, resident_mb
from benchmarks.workloads import grid

SECONDS = 20  # the peak comes long before a hard solve ends


def _uniform(n, dimension, n_classes):
    return atv.Samples(np.random.default_rng(0).random((n, dimension)), np.arange(n) % n_classes)


def _moons(n, n_classes=2):
    return atv.AdversarialTraining(atv.Grid(grid(n, 4, n_classes)[0]), atv.Ball(4))


def pairs(scale):
    problem = atv.AdversarialTraining(_uniform(9000 // scale, 8, 3), atv.Ball(0.33))
    problem.solve(time_limit=SECONDS)
    return len(problem.statement.space.conflicts.pairs.first)


def cells(scale):
    n = 1000 // scale
    space = atv.discretize(atv.Grid(np.ones((2, n, n))), atv.Ball(2))
    atv.subgradient(np.random.default_rng(0).random(n * n), space)
    return 2 * n * n


def distances(scale):
    x, masses = np.split(np.random.default_rng(0).random((3, 3000 // scale)), [1])
    space = atv.MetricSpace(np.abs(x - x.T), masses)
    atv.AdversarialTraining(space, atv.Ball(0.001)).solve()
    return x.size**2


def flow_vertices(scale):
    return _moons(700 // scale).solve().attack.space.data.masses.size


def lazy_sources(scale):
    return len(_moons(400 // scale, 3).solve(time_limit=SECONDS).potentials)


def arcs(scale):
    return atv.gradient_matrix(_moons(200 // scale).space).shape[0]


def modelled_arcs(scale):
    problem = _moons(60 // scale)
    problem.primal().get_problem_data("CLARABEL")
    return problem.space.n_arcs


def conflicts(scale):
    space = atv.discretize(_uniform(3000 // scale, 2, 3), atv.Ball(0.05))
    atv.gradient_matrix(space, by_class=True)
    return len(space.listed)


def node_coordinates(scale):
    return atv.discretize(_uniform(800 // scale, 100, 2), atv.Ball(5)).nodes.size


def node_values(scale):
    data, cap = _uniform(10_000 // scale, 8, 200), atv.MaxCleanError(0.01)
    problem = atv.AdversarialTraining(data, atv.Ball(0.12), constraints=[cap])
    return problem.solve("primal_dual", time_limit=SECONDS).classifier.values.size


JOBS = [
    pairs,
    cells,
    distances,
    flow_vertices,
    lazy_sources,
    arcs,
    modelled_arcs,
    conflicts,
    node_coordinates,
    node_values,
]


def bytes_each(job):
    job(5)
    release_freed_memory()
    before, peak = resident_mb(os.getpid()), OwnPeak()
    count = job(1)
    return (peak.mb() - before) * MB / count


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Item | Measured bytes | Assumed |\n|---|---|---|")
    for job in JOBS:
        if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
            assumed = getattr(_limits, f"MAX_{job.__name__.upper()}").bytes_each
            print(f"| {job.__name__} | {bytes_each(job):,.0f} | {assumed:,} |", flush=True)
