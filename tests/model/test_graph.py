"""A graph gives the answers of its matrix of shortest paths, without that matrix."""

import pickle
import time
import tracemalloc

import numpy as np
import pytest
from scipy.sparse import coo_array, csr_array, diags_array
from scipy.sparse.csgraph import shortest_path

import advtv_cvx as atv
from advtv_cvx import Ball, CustomCost, MetricSpace, TransportCost

LENGTHS = {
    "whole": lambda rng, size: rng.integers(0, 4, size),
    "tenths": lambda rng, size: rng.integers(1, 5, size) / 10,
    "float32": lambda rng, size: (rng.integers(1, 5, size) / 10).astype(np.float32),
    "real": lambda rng, size: rng.random(size),
}


def random_graph(seed, kind, n_classes=2):
    """With loops, two directions, several parts and unlabelled nodes; and its dense twin."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(6, 30))
    ends = np.divmod(rng.choice(n * n, int(1.3 * n), replace=False), n)
    edges = csr_array((LENGTHS[kind](rng, len(ends[0])), ends), shape=(n, n))
    masses = rng.integers(1, 5, (n_classes, n)) * (rng.random((n_classes, n)) < 0.3)
    masses[np.arange(n_classes), np.arange(n_classes)] = 1
    graph = MetricSpace.from_graph(edges, masses)
    dense = MetricSpace(shortest_path(edges.astype(float), "D", directed=False), masses)
    dense.precision = graph.precision
    return graph, dense


def path(lengths, masses):
    n = len(lengths) + 1
    return MetricSpace.from_graph(diags_array(lengths, offsets=1, shape=(n, n)), masses)


def solve(data, adversary):
    solution = atv.AdversarialTraining(data, adversary).solve()
    assert solution.certified
    return solution


def adversaries(kind):
    step = 1 if kind == "whole" else 0.1
    balls = [Ball(k * step, closed=closed) for k in (1, 3, 6) for closed in (True, False)]
    jump = CustomCost(lambda d: np.where(d <= 3 * step, d / 9, np.inf))
    return [Ball(0), *balls, TransportCost(9 * step**2), TransportCost(step, power=0.5), jump]


@pytest.mark.parametrize("kind", LENGTHS)
@pytest.mark.parametrize("seed", range(8))
def test_the_ties_and_arcs_are_those_of_the_matrix(seed, kind):
    graph, dense = random_graph(seed, kind)
    assert isinstance(graph, MetricSpace) and repr(graph) == repr(dense)
    assert np.array_equal(graph.distances, dense.distances)
    for adversary in adversaries(kind):
        ours, theirs = atv.discretize(graph, adversary), atv.discretize(dense, adversary)
        assert ours.ties.slack == pytest.approx(theirs.ties.slack, rel=1e-3, abs=0)
        assert np.array_equal(ours.arcs.source, theirs.arcs.source)
        assert np.array_equal(ours.arcs.node, theirs.arcs.node)
        assert ours.arcs.cost == pytest.approx(theirs.arcs.cost, rel=1e-14)
        # Values far outside [0, 1] make expensive moves worth their cost.
        f = np.random.default_rng(seed).normal(scale=30, size=(graph.n_nodes, 2))
        assert ours.response(f) == pytest.approx(theirs.response(f), rel=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", ["whole", "float32"])
def test_risks_and_blame_are_those_of_the_matrix(kind, n_classes):
    graph, dense = random_graph(n_classes, kind, n_classes)
    for adversary in adversaries(kind):
        ours, theirs = solve(graph, adversary), solve(dense, adversary)
        assert ours.lower == pytest.approx(theirs.lower, abs=2e-6)
        columns = ["n_conflicts", "conflicts"]
        assert atv.blame(ours, limit=3)[columns].equals(atv.blame(theirs, limit=3)[columns])


def test_default_radii_are_those_of_the_matrix():
    graph, dense = random_graph(1, "whole")
    assert np.array_equal(atv.risk_curve(graph).radii, atv.risk_curve(dense).radii)


def test_the_checker_measures_moves_that_no_solver_needs():
    space = atv.discretize(path([1.0] * 9, np.eye(10)[[0, 9]]), TransportCost(1))
    assert space.move_costs(np.array([0, 1, 0]), np.array([7, 0, 1])).tolist() == [49, 81, 1]


def test_a_long_sum_of_edges_ties():
    """Added one by one, these million tenths come to 100000.0000013."""
    masses = np.zeros((2, 10**6 + 1))
    masses[0, 0] = 1
    graph = path(np.full(10**6, 0.1), masses)
    assert graph.paths.between(np.array([0]), np.array([10**6]))[0] == 100_000


def test_unlabelled_nodes_show_how_coarse_the_lengths_are():
    """Steps of 0.1 between float32 coordinates are off by up to 4e-6 near 50."""
    lengths = np.diff((np.arange(500) / 10).astype(np.float32))
    for at in range(490, 498):
        graph = path(lengths, np.eye(500)[[at, at + 2]])
        assert atv.discretize(graph, Ball(0.1)).n_arcs == 6 - (at == 497)
        assert atv.discretize(graph, Ball(0.1, closed=False)).n_arcs == 2


def long_path(n):
    """Of every ten nodes, the first is in one class and the fifth in the other."""
    masses = np.zeros((2, n))
    masses[0, ::10] = masses[1, 4::10] = 1
    return path(np.ones(n - 1), masses)


def test_nothing_downstream_needs_a_matrix(tmp_path):
    solve(long_path(10_010), Ball(2))  # loads the kernels
    tracemalloc.start()
    graph = long_path(20_000)
    solution = solve(graph, Ball(2))
    assert solution.lower == pytest.approx(0.5)
    assert solve(graph, Ball(2, closed=False)).upper == pytest.approx(0, abs=1e-9)
    assert atv.blame(solution)["conflicts"][:2].tolist() == [(2000,), (2001,)]
    solution.save(tmp_path / "path.advtv")
    assert atv.load(tmp_path / "path.advtv", data=graph).certified
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # a matrix would take 3.2 GB


def test_a_transport_cost_on_a_large_graph():
    """A pair meets halfway, for 2 * 2^2 / 10, so it loses 0.2 of one of its two points."""
    solution = solve(long_path(20_000), TransportCost(10))
    assert solution.lower == pytest.approx(0.1, abs=1e-6)
    assert set(atv.blame(solution)["n_conflicts"]) == {1}


def star(n):
    spokes = coo_array((np.ones(n - 1), (np.zeros(n - 1, int), np.arange(1, n))), shape=(n, n))
    return MetricSpace.from_graph(spokes, np.eye(2)[:, np.arange(n) % 2])


def test_a_hub_is_cheap_until_the_balls_pass_it():
    graph = star(100_000)
    assert atv.discretize(graph, Ball(1)).n_arcs == 100_000 + 2 * 99_999
    assert atv.discretize(graph, Ball(2, closed=False)).n_arcs == 100_000 + 2 * 99_999
    start = time.process_time()
    with pytest.raises(atv.TooLargeError, match="more than 30,000,000 arcs"):
        solve(graph, Ball(2))
    assert time.process_time() - start < 10


def test_default_radii_stop_before_the_arcs_are_too_many():
    curve = atv.risk_curve(star(8000))
    assert curve.certified.all() and 1 < curve.radii[-1] < 2
    assert curve.lower[[0, -1]] == pytest.approx([0, 0.5], abs=1e-6)


def test_a_file_is_compared_with_the_data_in_either_form(tmp_path):
    graph, dense = random_graph(0, "tenths")
    other = random_graph(0, "tenths")[0]
    other = MetricSpace.from_graph(2 * other.paths.matrix, other.masses)
    for data in (graph, dense):
        solve(data, Ball(0.3)).save(file := tmp_path / "saved.advtv")
        assert atv.load(file, data=graph).certified and atv.load(file, data=dense).certified
        assert not atv.load(file, data=other).certified


def test_a_large_file_is_compared_edge_by_edge(tmp_path):
    graph = long_path(20_000)
    solve(graph, Ball(1)).save(file := tmp_path / "saved.advtv")
    lengths = np.ones(19_999)
    lengths[7] = 2
    notes = atv.load(file, data=path(lengths, graph.masses)).certificate.notes
    assert any("the edges differ, first at index [7]" in note for note in notes)


@pytest.mark.parametrize("kind", LENGTHS)
def test_files_and_pickles_pose_the_same_problem(kind, tmp_path):
    graph = random_graph(3, kind)[0]
    for adversary in adversaries(kind)[3::2]:
        solution = solve(graph, adversary)
        solution.save(file := tmp_path / "saved.advtv")
        for back in (atv.load(file), pickle.loads(pickle.dumps(solution))):
            assert back.certified and back.lower == pytest.approx(solution.lower, abs=1e-9)
            assert back.statement.space.digest == solution.statement.space.digest


def test_a_graph_without_edges(tmp_path):
    graph = MetricSpace.from_graph(np.zeros((2, 2)), [[1, 1], [0, 2]])
    for adversary in (Ball(5), TransportCost(5)):
        solve(graph, adversary).save(tmp_path / "saved.advtv")
        assert atv.load(tmp_path / "saved.advtv").lower == pytest.approx(0.25, abs=1e-6)


@pytest.mark.parametrize(
    ("adjacency", "message"),
    [
        (np.ones((2, 3)), "must be square"),
        (np.ones((2, 2, 2)), "must be square"),
        (np.ones((3, 3)), "has 2 nodes"),
        (csr_array(np.ones((3, 3))), "has 2 nodes"),
        (np.ma.masked_equal([[0, 9], [0, 0]], 9), "masked entries"),
        ([[0, -1], [0, 0]], "none negative"),
        ([[0, np.nan], [0, 0]], "none NaN"),
    ],
)
def test_bad_edges_are_named(adjacency, message):
    with pytest.raises(ValueError, match=message):
        MetricSpace.from_graph(adjacency, np.eye(2))


@pytest.mark.parametrize(
    "convert",
    [
        lambda matrix: csr_array(matrix).tobsr((2, 2)),
        lambda matrix: csr_array(matrix).tobsr((4, 4)),
        lambda matrix: csr_array(matrix).todia(),
        lambda matrix: matrix.astype(np.float16),
        lambda matrix: matrix.astype(object),
        lambda matrix: matrix.astype(">f8"),
        np.ma.array,
    ],
    ids=["bsr", "one block", "dia", "float16", "object", "big-endian", "nothing masked"],
)
def test_zeros_that_only_fill_a_matrix_are_no_edges(convert):
    two_parts = np.diag([1.0, 0, 2], k=1)
    graph = MetricSpace.from_graph(convert(two_parts), [[1, 0, 0, 0], [0, 0, 0, 1]])
    assert graph.distances[0].tolist() == [0, 1, np.inf, np.inf]
    assert graph.distances[3].tolist() == [np.inf, np.inf, 2, 0]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_dense_lengths_keep_their_precision(dtype):
    graph = MetricSpace.from_graph(np.array([[0, 0.1], [0, 0]], dtype), np.eye(2))
    assert graph.precision == np.finfo(dtype).eps


def test_entries_at_one_place_add_up():
    by_rows = csr_array(([1.0, 2.0], [1, 1], [0, 2, 2]), shape=(2, 2))
    for edges in (by_rows, by_rows.T, coo_array(([1.0, 2.0], ([0, 0], [1, 1])), shape=(2, 2))):
        assert MetricSpace.from_graph(edges, np.eye(2)).distances[0, 1] == 3
        assert edges.data.tolist() == [1, 2]
