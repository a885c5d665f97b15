"""Problems too large for the brute force, with deep trees and long paths, against a plain LP."""

from functools import cache
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import advtv_cvx as atv

METRIC = {"l1": "cityblock", "l2": "euclidean", "linf": "chebyshev"}
OBJECTIVES = [{}, {"tv_weight": 0.7}, {"tv_weight": 5.0}, {"loss": "cross_entropy"}]
EPS = 2


def select(columns, width):
    return csr_array(
        (np.ones(len(columns)), (np.arange(len(columns)), columns)), (len(columns), width)
    )


def plain_value(nodes, home, label, mass, norm, meet_anywhere, options):
    """The two-class problem with every arc, and for samples every conflicting pair."""
    distances = cdist(nodes[home], nodes, METRIC[norm])
    u, g = cp.Variable(len(nodes)), cp.Variable(len(home))

    def f(source, node):
        return cp.multiply(2 * label[source] - 1, select(node, u.size) @ u) + 1 - label[source]

    source, node = np.nonzero(distances <= EPS)
    rows = [u >= 0, u <= 1, select(source, g.size) @ g <= f(source, node)]
    if meet_anywhere:
        first, second = np.nonzero((distances[:, home] <= 2 * EPS) & (label[:, None] < label))
        rows.append((select(first, g.size) + select(second, g.size)) @ g <= 1)
    if "loss" in options:
        return cp.Problem(cp.Minimize(-mass @ cp.log(g)), rows).solve("CLARABEL")
    ratio = options.get("tv_weight", EPS) / EPS
    risk = 1 - mass @ ((1 - ratio) * f(np.arange(g.size), home) + ratio * g)
    return cp.Problem(cp.Minimize(risk), rows).solve("HIGHS")


@cache
def case(kind, norm, objective):
    rng, options = np.random.default_rng(objective), OBJECTIVES[objective]
    if kind == "samples":
        nodes = np.unique(rng.integers(30, size=(150, 2)), axis=0)
    else:
        nodes = np.array(list(product(range(13), range(11))))
    home = rng.integers(len(nodes), size=160)
    label = (nodes[home, 0] + rng.normal(size=160) * nodes.max() / 4 > nodes.max() / 2) * 1
    mass = rng.dirichlet(np.full(160, 0.7))
    masses = np.zeros((2, len(nodes)))
    np.add.at(masses, (label, home), mass)
    ball = atv.Ball(EPS, norm=None if kind == "metric" else norm)
    if kind == "samples":
        data = atv.Samples(nodes[home], label, mass)
    elif kind == "grid":
        data = atv.Grid(masses.reshape(2, 13, 11))
    else:
        data = atv.MetricSpace(cdist(nodes, nodes, METRIC[norm]), masses)
    return data, ball, plain_value(nodes, home, label, mass, norm, kind == "samples", options)


@pytest.mark.parametrize("solver", ["flow", "CLARABEL", "primal_dual"])
@pytest.mark.parametrize("objective", range(len(OBJECTIVES)))
@pytest.mark.parametrize(
    ("kind", "norm"), [("samples", "l2"), ("samples", "linf"), ("grid", "l2"), ("metric", "l1")]
)
def test_two_classes(either_path, kind, norm, objective, solver):
    data, ball, value = case(kind, norm, objective)
    solution = atv.AdversarialTraining(data, ball, **OBJECTIVES[objective]).solve(solver)
    assert solution.certified
    assert solution.lower - 1e-7 <= value <= solution.upper + 1e-7


@pytest.mark.parametrize("solver", ["flow", "CLARABEL", "primal_dual"])
@pytest.mark.parametrize("weight", [3, 60])
def test_denoising_an_image(large_path, weight, solver):
    rng = np.random.default_rng(0)
    image = np.tri(12, 10) + rng.normal(size=(12, 10)) / 4
    problem = atv.Denoising(atv.Grid(rng.random((2, 12, 10))), atv.Ball(1.5), image, weight)
    value, solution = problem.primal().solve("CLARABEL"), problem.solve(solver)
    assert solution.certified and solution.u.shape == image.shape
    assert solution.lower - 1e-7 <= value <= solution.upper + 1e-7
