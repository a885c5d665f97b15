"""Each sieve, with each kind of sketch, finds the pairs that measuring all of them does."""

from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import advtv_cvx as atv
from advtv_cvx._limits import TooLargeError
from advtv_cvx.geometry.conflicts.search import Conflicts
from advtv_cvx.geometry.pairs import planning, tiles
from advtv_cvx.geometry.pairs.found import blocks_across
from advtv_cvx.geometry.pairs.nearest import nearest
from advtv_cvx.geometry.pairs.projections import projection
from advtv_cvx.geometry.pairs.search import close_pairs
from advtv_cvx.geometry.pairs.sieves import bytes as byte_sieve
from advtv_cvx.geometry.pairs.sketches import Lattice, Sketcher
from advtv_cvx.geometry.vicinities.within import Within
from tests.geometry.awkward import LAYOUTS, METRIC, assert_just_the_close_pairs, awkward
from tests.instances import NORMS, reach


def force(monkeypatch, arithmetic, width):
    """Whatever would be quickest, the search takes this sieve and this width."""

    def plan(job, _):
        sketcher, rows = Sketcher.around(job.b, job.norm), np.arange(len(job.b))
        if width:
            basis = projection(sketcher.sketch(job.b, rows).coordinates, width, job.norm)
            sketcher = sketcher._replace(basis=basis.astype(np.float32))
        if arithmetic.highest:
            lattice = Lattice.around(sketcher.sketch(job.b, rows).coordinates, arithmetic.highest)
            sketcher = sketcher._replace(lattice=lattice)
        return planning.Plan(0, arithmetic, sketcher)

    monkeypatch.setattr(tiles, "has_vnni", lambda: True)  # without it, bytes are sifted as floats
    monkeypatch.setattr(tiles, "quickest_plan", plan)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("width", [None, 9, 41])
@pytest.mark.parametrize(
    ("norm", "arithmetic"),
    [
        ("l2", tiles.BYTE_PRODUCTS),
        ("l2", tiles.FLOAT_PRODUCTS),
        ("l1", tiles.FLOAT_DIFFERENCES),
        ("linf", tiles.FLOAT_DIFFERENCES),
    ],
    ids=["bytes", "floats", "l1", "linf"],
)
def test_every_plan_finds_the_same_pairs(large_path, monkeypatch, norm, arithmetic, width, layout):
    force(monkeypatch, arithmetic, width)
    a, b, radius = awkward(layout, norm)
    assert_just_the_close_pairs(close_pairs(a, b, radius, norm), a, b, radius, norm)


def test_bytes_are_sifted_without_compiling_if_that_is_forbidden(monkeypatch):
    monkeypatch.setenv("ADVTV_COMPILE", "never")
    left, right = np.zeros((1, 4), np.int8), np.array([[9, 0, 0, 0], [3, 4, 0, 0]], np.int8)
    [(first, second)] = byte_sieve.sift_bytes(left, right, np.array([5.0]), "l2")
    assert (first.tolist(), second.tolist()) == ([0], [1])


@pytest.mark.parametrize("has_vnni", [False, byte_sieve.has_vnni()])
@pytest.mark.parametrize("width", [4, 100, byte_sieve.WIDEST])
def test_the_byte_sieve_is_exact_at_the_ends_of_its_range(monkeypatch, width, has_vnni):
    monkeypatch.setattr(byte_sieve, "has_vnni", lambda: has_vnni)
    points = np.random.default_rng(width).choice([-127, -1, 0, 126, 127], (80, width))
    points[[0, 20]], points[[1, 21]] = 127, -127
    left, right = np.split(points.astype(np.int8), [13])
    squares = cdist(left, right, "sqeuclidean")
    reaches = np.sqrt(np.median(squares, axis=1) + 0.25)
    reaches[:3] = 0, 254 * np.sqrt(width), 1e15
    passed = np.zeros(squares.shape, dtype=int)
    for found in byte_sieve.sift_bytes(left, right, reaches, "l2"):
        np.add.at(passed, found, 1)
    excess = squares - reaches[:, None] ** 2
    assert (passed[excess <= 0] == 1).all()
    assert not passed[excess > (3 if has_vnni else 0.01 * 127**2 * width)].any()


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("highest", [15, 127])
def test_the_blur_covers_rounding_that_all_goes_one_way(norm, highest):
    """Each coordinate of the two lies just beyond a half, so rounding takes them apart."""
    points = np.array([[0.4999], [0.5001]]).repeat(50, axis=1)
    sketcher = Sketcher(norm, np.zeros(50), 1 / 8, lattice=Lattice(8, highest))
    sketches = sketcher.sketch(points, np.arange(2))
    apart = cdist(*np.split(sketches.coordinates, 2), METRIC[norm])[0, 0]
    distance = cdist(*np.split(points, 2), METRIC[norm])[0, 0]
    assert 1 <= apart <= sketches.reaches(np.array([0]), distance, sketches.blur[1]) < 1.02 * apart


@pytest.mark.parametrize(("decay", "is_narrow"), [(0, False), (2, True)])
def test_the_width_follows_the_spectrum(decay, is_narrow):
    points = np.random.default_rng(0).normal(size=(8000, 200)) / np.arange(1, 201) ** decay
    radius = np.quantile(cdist(points[:100], points[100:1000]), 1e-3)
    job = planning.Job.of(points, points, radius, "l2", [tuple(np.arange(8000).reshape(2, -1))])
    basis = planning.quickest_plan(job, [tiles.FLOAT_PRODUCTS]).sketcher.basis
    assert (basis is not None and basis.shape[1] <= 64) == is_narrow


@pytest.mark.parametrize("sizes", [[3], [1, 2], [2, 0, 3], [1, 4, 0, 0, 2, 3, 1]])
def test_blocks_hold_each_pair_of_classes_once(sizes):
    label = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    blocks = blocks_across([np.flatnonzero(label == k) for k in range(len(sizes))])
    held = sorted(pair for block in blocks for pair in product(*block))
    assert held == list(map(tuple, np.argwhere(label[:, None] < label)))


@pytest.mark.parametrize("dimension", [3, 20])
def test_a_thousand_classes(dimension):
    rng = np.random.default_rng(0)
    points, label = rng.normal(size=(3500, dimension)), rng.integers(1000, size=3500)
    distances = cdist(points, points)
    radius = np.quantile(distances[:50], 0.002)
    first, second, _ = Conflicts(points, label, 1000, reach("l2", radius / 2 * (1 + 1e-9))).pairs
    expected = (distances <= radius * (1 + 1e-9)) & (label[:, None] < label)
    assert np.array_equal(np.sort(first * len(points) + second), np.flatnonzero(expected))


@pytest.mark.parametrize("layout", ["ties", "gaussian", "far off", "tiny", "huge", "stray"])
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("n_queries", [50, None], ids=["few", "many"])
def test_the_nearest_target_is_nearest(either_path, layout, norm, n_queries):
    queries, targets, _ = awkward(layout, norm)
    queries = queries[-n_queries:] if n_queries else queries
    among = np.flatnonzero(np.arange(len(targets)) % 7)
    distances = cdist(queries, targets[among], METRIC[norm])
    found = distances[np.arange(len(queries)), nearest(queries, targets, norm, among)]
    np.testing.assert_allclose(found, distances.min(axis=1), rtol=1e-12)


@pytest.mark.parametrize("dimension", [3, 20])
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(("fill", "share"), [(1e20, 0), (1e20, 0.6), (1e200, 0), (1e300, 0.2)])
def test_stray_targets_do_not_blur_the_others(either_path, norm, dimension, fill, share):
    queries, targets = np.random.default_rng(0).normal(size=(2, 200, dimension))
    targets[0] = targets[: int(200 * share), 0] = queries[: int(200 * share), 0] = fill
    expected = cdist(queries, targets, METRIC[norm]).argmin(axis=1)
    assert np.array_equal(nearest(queries, targets, norm), expected)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_a_far_query_is_nearest_to_the_target_that_lies_most_its_way(large_path, scale):
    targets, ways = np.random.default_rng(0).normal(size=(2, 600, 20))
    queries = np.concatenate([1e30 * ways, targets + 1e-3 * ways])
    expected = np.append((ways @ targets.T).argmax(axis=1), np.arange(600))
    assert np.array_equal(nearest(scale * queries, scale * targets, "l2"), expected)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_predictions_follow_their_formula(either_path, n_classes):
    rng, eps = np.random.default_rng(0), 1.4
    X, y = rng.normal(size=(600, 16)), rng.integers(n_classes, size=600)
    queries = X[:200] + rng.normal(size=(200, 16)) * rng.random((200, 1))
    classifier = atv.AdversarialTraining(atv.Samples(X, y), atv.Ball(eps)).solve().classifier
    scores, distances = classifier.scores, cdist(queries, X)
    offers = np.where(distances <= eps, scores, 0)
    f = np.column_stack([offers[:, y == k].max(axis=1) for k in range(n_classes)])
    assert 0 < np.count_nonzero(f.any(axis=1)) < len(f)
    f[np.arange(200), y[np.where(scores >= 1e-3, distances, np.inf).argmin(1)]] += 1 - f.sum(axis=1)
    np.testing.assert_allclose(classifier.predict_proba(queries), f, atol=1e-12)


def test_queries_with_too_many_pairs_are_taken_in_parts():
    class Limited(Within):
        def _search(self, a, b, blocks):
            found = super()._search(a, b, blocks)
            if len(found.first) > 20:
                raise TooLargeError("Too many.")
            return found

    line, among = np.arange(100.0)[:, None], np.arange(0, 100, 2)
    parts = list(Limited("l2", 2).pairs_in_parts(line, line, among))
    found = sorted(pair for part in parts for pair in zip(part.first, part.second, strict=True))
    assert found == [(i, j) for i in range(100) for j in among if abs(i - j) <= 2]
    with pytest.raises(TooLargeError):
        list(Limited("l2", 99).pairs_in_parts(line, line, among))


@pytest.mark.parametrize("order", "CF")
def test_large_data_is_loaded_in_parts(monkeypatch, order):
    monkeypatch.setattr("advtv_cvx._scans.TASK_ENTRIES", 2**18)
    X = np.random.default_rng(0).normal(size=(7001, 100)).astype(np.float32, order=order)
    data = atv.Samples(X, np.arange(len(X)) % 2)
    assert np.array_equal(data.X, X) and data.X.flags.c_contiguous and data.X.dtype == float
    assert np.array_equal(data.extent, np.abs(X).max(axis=0))
    X[-1, 3] = np.nan
    with pytest.raises(ValueError, match="row 7000"):
        atv.Samples(X, np.arange(len(X)) % 2)
