"""Work that splits gives the same answers on a real Dask cluster, and does run there."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import joblib
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import advtv_cvx as atv
from advtv_cvx.geometry.conflicts import cliques
from advtv_cvx.geometry.pairs.search import close_pairs
from problems import iris, three_points, wine

distributed = pytest.importorskip("distributed", reason="needs the 'dask' extra")


@pytest.fixture(scope="module")
def client(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Any]:
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # Without a dashboard there is still an HTTP port, by default a fixed one.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected


@contextmanager
def on_workers(client: Any, at_least: int) -> Iterator[None]:
    """Send joblib's tasks to the cluster, and require that its workers ran so many."""

    def executed() -> int:
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = executed()
    with joblib.parallel_config(backend="dask"):
        yield
    assert executed() - before >= at_least


def test_compare(client: Any) -> None:
    problems = {"wine": wine.problem(), "three": three_points.problem()}
    with on_workers(client, at_least=6):
        runs = atv.compare(problems, ["CLARABEL", "HIGHS", "nonesuch"]).runs
    assert [run.outcome for run in runs] == ["certified", "certified", "refused"] * 2
    for run in runs[:2] + runs[3:5]:
        assert run.lower <= {"wine": 66.5 / 178, "three": 0.5}[run.problem] <= run.upper


def test_compare_called_inside_a_worker(client: Any) -> None:
    (run,) = client.submit(atv.compare, [three_points.problem()], ["HIGHS"]).result().runs
    assert run.certified and run.lower <= 0.5 <= run.upper


def test_risk_curve(client: Any) -> None:
    data, radii = iris.problem(atv.Ball(0)).data, [0.1, 0.15, 0.2, 0.25]
    with on_workers(client, at_least=2):
        there = atv.risk_curve(data, radii, norm="linf")
    assert np.all(there.certified)
    assert there.upper == pytest.approx(atv.risk_curve(data, radii, norm="linf").upper, abs=1e-6)
    assert there.upper[2:] == pytest.approx([12 / 150, 19 / 150], abs=1e-6)


@pytest.mark.parametrize(
    ("norm", "metric", "radius"),
    [("l1", "cityblock", 14), ("l2", "euclidean", 4), ("linf", "chebyshev", 1)],
)
def test_tiles_of_the_pair_search(client: Any, norm: Any, metric: str, radius: float) -> None:
    a, b = np.random.default_rng(0).integers(0, 3, (2, 2100, 24)).astype(float)
    with on_workers(client, at_least=2):
        pairs = close_pairs(a, b, radius, norm)
    distances = cdist(a, b, metric)
    expected = np.argwhere(distances <= radius)
    order = np.lexsort((pairs.second, pairs.first))
    assert len(expected) > 100
    assert np.array_equal(np.column_stack([pairs.first, pairs.second])[order], expected)
    assert pairs.distance[order] == pytest.approx(distances[tuple(expected.T)])


def test_the_conflict_search(client: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(cliques, "REMOTE_FROM", 0)
    monkeypatch.setattr(cliques, "EDGES_A_BATCH", 1)
    with on_workers(client, at_least=4):  # so few points need no task for their pairs
        solution = wine.problem().solve()
    assert solution.certified and solution.lower <= 66.5 / 178 <= solution.upper
