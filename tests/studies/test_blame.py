"""Blame, against brute force and reference counts."""

import csv
import gc
import gzip
import itertools
import weakref

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_iris

import advtv_cvx as atv
from advtv_cvx.studies.blame import worst_rows, write_blame
from tests.foreign import Chain, Ring

METRICS = {"l1": "cityblock", "l2": "euclidean", "linf": "chebyshev"}


def solve(data, adversary, **options):
    return atv.AdversarialTraining(data, adversary, **options).solve()


def verdicts(kept, values):
    """``kept`` has a row for each hard classifier, and ``values`` their whole-number merits."""
    best = kept[values == values.max()]
    return np.where(best.all(0), "never", np.where(best.any(0), "sometimes", "always"))


def assert_lists(frame, conflict, distances, limit):
    assert frame["n_conflicts"].tolist() == conflict.sum(axis=1).tolist()
    for row, listed in enumerate(map(list, frame["conflicts"])):
        assert len(set(listed)) == len(listed) == min(limit, conflict[row].sum())
        assert conflict[row, listed].all()
        if distances is not None:
            nearest = np.sort(distances[row, conflict[row]])[:limit]
            np.testing.assert_allclose(distances[row, listed], nearest)


@pytest.mark.parametrize("solver", ["auto", "CLARABEL"])
def test_breast_cancer(solver, either_start):
    X, y = load_breast_cancer(return_X_y=True)
    data = atv.Samples((X - X.mean(0)) / X.std(0), y)
    frame = atv.blame(atv.AdversarialTraining(data, atv.Ball(1.5)).solve(solver))
    assert frame["lost"].value_counts().to_dict() == {"always": 33, "sometimes": 10, "never": 526}
    assert (1 - frame["score"]).sum() == pytest.approx(38, abs=1e-3)


@pytest.mark.parametrize("seed", range(40))
def test_lost_against_all_hard_classifiers(seed, either_start):
    rng = np.random.default_rng(seed)
    X, y, weights = (
        rng.integers(4, size=(11, 2)),
        rng.integers(2, size=11),
        rng.integers(4, size=11),
    )
    y[:2], weights[:2] = (0, 1), (1, 3)
    norm, eps = list(METRICS)[seed % 3], [0, 0.5, 1, 0.5][seed % 4]
    frame = atv.blame(solve(atv.Samples(X, y, weights), atv.Ball(eps, norm=norm)))
    conflict = (cdist(X, X, METRICS[norm]) <= 2 * eps) & (y[:, None] != y)
    kept = np.array(list(itertools.product([False, True], repeat=len(X))))
    kept = kept[~((kept @ conflict) & kept).any(axis=1)]
    assert frame["lost"][weights > 0].tolist() == list(verdicts(kept, kept @ weights)[weights > 0])
    assert frame.loc[weights == 0, ["score", "lost"]].isna().all(axis=None)


@pytest.mark.parametrize("seed", range(18))
def test_lost_on_a_grid_against_all_hard_classifiers(seed):
    masses = np.random.default_rng(seed).integers(4, size=(2, 10))
    halves = [2, 1, 4][seed % 3]  # tv_weight / eps, in halves
    frame = atv.blame(solve(atv.Grid(masses), atv.Ball(1), tv_weight=halves / 2))
    label, home = np.nonzero(masses)
    right = np.array(list(itertools.product([0, 1], repeat=10)))[:, None] == label[:, None]
    kept = (right | (np.abs(np.arange(10) - home[:, None]) > 1)).all(axis=2)
    clean = right[:, np.arange(len(home)), home]
    merit = ((2 - halves) * clean + halves * kept) @ masses[label, home]
    assert frame["lost"].tolist() == list(verdicts(kept, merit))
    assert (frame["node"].tolist(), frame["label"].tolist()) == (list(home), list(label))


@pytest.mark.parametrize("padding", [0, 8])
@pytest.mark.parametrize("limit", [0, 1, 4, 1000])
@pytest.mark.parametrize(
    ("adversary", "reach"),
    [
        (atv.Ball(0), 0),
        (atv.Ball(1, norm="l1"), 2),
        (atv.Ball(1, closed=False), 1.99),
        (atv.Ball(0.5, norm="linf"), 1),
        (atv.TransportCost(2.2), 4.4**0.5),
    ],
)
def test_conflicts_of_samples(adversary, reach, limit, padding):
    rng = np.random.default_rng(0)
    X = np.pad(rng.integers(6, size=(40, 2)), [(0, 0), (0, padding)])
    y, weights = rng.integers(2, size=40) * 2, rng.integers(4, size=40)
    y[:4] = 1
    frame = atv.blame(solve(atv.Samples(X, y, weights), adversary), limit=limit)
    distances = cdist(X, X, METRICS[adversary.norm or "l2"])
    conflict = (distances <= reach) & (y[:, None] != y) & (np.outer(weights, weights) > 0)
    assert_lists(frame, conflict, distances, limit)
    assert "lost" not in frame


@pytest.mark.parametrize(("tau", "power"), [(1, 2), (3, 2), (6.5, 2), (2, 1), (2, 3)])
def test_a_pair_that_meets_for_just_1_is_no_conflict(either_path, tau, power):
    X, y = np.random.default_rng(0).integers(7, size=(50, 3)), np.arange(50) % 2
    frame = atv.blame(solve(atv.Samples(X, y), atv.TransportCost(tau, power=power)))
    squares = cdist(X, X, "sqeuclidean")
    is_cheap = 4 * (squares / 4) ** power < tau**2  # 2 (d / 2)^power < tau, in exact arithmetic
    assert frame["n_conflicts"].tolist() == (is_cheap & (y[:, None] != y)).sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("data", "tau"),
    [
        (atv.Samples([1000.1, 1000.3], [0, 1]), 0.02),
        (atv.Samples(np.float32([0.7, 0.9]), [0, 1]), 0.02),
        (atv.Grid(np.eye(35)[[0, 34]].reshape(2, 5, 7)), 26),
    ],
)
def test_nor_does_rounding_make_it_one(data, tau):
    for factor, expected in [(1, [0, 0]), (1.0001, [1, 1])]:
        frame = atv.blame(solve(data, atv.TransportCost(factor * tau)))
        assert frame["n_conflicts"].tolist() == expected


def test_ties_in_decimals_count():
    X, y = load_iris(return_X_y=True)
    frame = atv.blame(solve(atv.Samples(X, y), atv.Ball(0.2, norm="linf")))
    tenths = cdist(np.rint(10 * X), np.rint(10 * X), "chebyshev")
    assert_lists(frame, (tenths <= 4) & (y[:, None] != y), tenths, 10)


@pytest.mark.parametrize("shape", [(12,), (6, 5), (3, 2, 4)])
@pytest.mark.parametrize("kind", ["grid", "metric"])
@pytest.mark.parametrize(
    ("adversary", "price"),
    [
        (atv.Ball(1.55), lambda d: np.where(d <= 1.55, 0, np.inf)),
        (atv.Ball(20), lambda d: 0 * d),
        (atv.TransportCost(3.3), lambda d: d**2 / 3.3),
        (atv.CustomCost(lambda d: d / 2.7), lambda d: d / 2.7),
    ],
)
def test_conflicts_on_finite_spaces(shape, kind, adversary, price):
    masses = np.random.default_rng(1).integers(2, size=(3, *shape))
    data = atv.Grid(masses, [1, 0.75, 1.25][: len(shape)])
    distances = cdist(data.centres, data.centres)
    if kind == "metric":
        data = atv.MetricSpace(distances, masses.reshape(3, -1))
    frame = atv.blame(solve(data, adversary), limit=3)
    home, label = frame["node"].to_numpy(), frame["label"].to_numpy()
    costs = price(distances)[home]
    conflict = ((costs[:, None] + costs).min(axis=2) < 1) & (label[:, None] != label)
    by_cost = kind == "grid" and isinstance(adversary, atv.CustomCost)
    assert_lists(frame, conflict, None if by_cost else distances[np.ix_(home, home)], 3)


@pytest.mark.parametrize("kind", [Ring, Chain])
@pytest.mark.parametrize(("adversary", "farthest"), [(atv.Ball(2), 4), (atv.TransportCost(5.5), 3)])
def test_conflicts_on_data_from_outside_the_package(kind, adversary, farthest):
    masses = np.random.default_rng(2).integers(2, size=(2, 14))
    frame = atv.blame(solve(kind(masses), adversary), limit=2)
    label, home = np.nonzero(masses)
    steps = np.abs(home[:, None] - home)
    distances = np.minimum(steps, 14 - steps) if kind is Ring else steps
    assert_lists(frame, (distances <= farthest) & (label[:, None] != label), distances, 2)


def test_an_adversary_from_outside_the_package_is_followed_arc_by_arc():
    class Leaps(atv.Ball):
        """Stays, or moves two or three cells. Here two neighbours could meet only off the grid."""

        has_costs = True  # of 0: only then may a grid's moves have holes

        def on_nodes(self, data, ties, margin):
            table = data.distance_table(None, self.eps)
            costs = np.where(np.isin(table, [0, 2, 3]), 0.0, np.inf)
            return data.neighbourhood(np.isfinite(costs), costs)

    # From the cells 1 and 2 of 4, the leaps end at 3 and at 0.
    frame = atv.blame(solve(atv.Grid(np.eye(4)[[1, 2]]), Leaps(3)))
    assert frame["n_conflicts"].tolist() == [0, 0]


def test_csv_keeps_labels_as_text(tmp_path):
    labels = ["=1+1", 'a,\r"b"', "=1+1", "=1+1"]
    solution = solve(atv.Samples([0, 1, 1.5, 9], labels, [1, 5, 2, 0]), atv.Ball(0.5))
    write_blame(solution, tmp_path / "blame.csv")
    with open(tmp_path / "blame.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows] == ["'=1+1", labels[1], "'=1+1", "'=1+1"]
    assert [row["conflicts"] for row in rows] == ["1", "2 0", "1", ""]
    assert [row["lost"] for row in rows] == ["always", "never", "always", ""]
    assert pd.read_csv(tmp_path / "blame.csv")["row"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "index",
    [
        None,
        pd.Index([f'a,"{row}"\r\nb' for row in range(120)], name="x,y"),
        pd.MultiIndex.from_product([range(60), ["u", "v w"]], names=["n", "kind"]),
        pd.date_range("2020-01-01", periods=120),
        pd.Index(np.arange(120) - 60),
        pd.Index([10**power - less for power in range(19) for less in (0, 1)] + [2**63 - 1] * 82),
    ],
)
@pytest.mark.parametrize("name", ["blame.csv", "blame.csv.gz"])
def test_csv_is_what_pandas_would_write(index, name, tmp_path):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.random((120, 2)), index), rng.choice(["é", "a,b"], 120)
    solution = solve(atv.Samples(X, y, rng.integers(3, size=120)), atv.Ball(0.08))
    write_blame(solution, tmp_path / name, limit=3)
    frame = atv.blame(solution, limit=3)
    frame["conflicts"] = [" ".join(map(str, rows)) for rows in frame["conflicts"]]
    with (gzip.open if name.endswith("gz") else open)(tmp_path / name, "rb") as file:
        assert file.read().decode() == frame.to_csv(lineterminator="\r\n")


@pytest.mark.parametrize("kind", ["samples", "weighted", "grid"])
def test_the_worst_rows_are_those_of_the_whole_table(kind, either_path):
    rng = np.random.default_rng(0)
    weights = rng.integers(4, size=300) if kind == "weighted" else None
    data = atv.Samples(rng.normal(0, 9, (300, 2)), rng.integers(2, size=300), weights)
    solution = solve(
        atv.Grid(rng.integers(3, size=(2, 9, 9))) if kind == "grid" else data, atv.Ball(1)
    )
    worst, whole = worst_rows(solution, 20, limit=2), atv.blame(solution, limit=2)
    loss = whole["weight"] * (1 - whole["score"].round(3))
    expected = whole.assign(loss=loss).sort_values(["loss", "n_conflicts"], ascending=False)[:20]
    pd.testing.assert_frame_equal(worst, expected.drop(columns=["loss", "distance"]))


def test_out_of_time_there_is_no_table(tmp_path):
    solution = solve(atv.Samples([0, 1], [0, 1]), atv.Ball(1))
    with pytest.raises(TimeoutError, match="time_limit"):
        atv.blame(solution, time_limit=0)
    assert atv.blame(solution, time_limit=600)["lost"].tolist() == ["sometimes"] * 2
    with pytest.raises(TimeoutError):
        write_blame(solution, tmp_path / "blame.csv", time_limit=0)
    assert not list(tmp_path.iterdir())


def test_a_cut_that_is_cut_short_is_not_believed(monkeypatch):
    solution = solve(atv.Samples([0, 1], [0, 1], [1, 2]), atv.Ball(1))
    with monkeypatch.context() as patch, pytest.raises(TimeoutError):
        patch.setattr("advtv_cvx.solvers.flow.cuts.time_left", lambda: 0)
        atv.blame(solution)
    assert atv.blame(solution)["lost"].tolist() == ["always", "never"]


def test_what_is_kept_serves_any_limit_and_goes_with_the_solution():
    solution = solve(atv.Samples([0, 1, 1.5, 1.8], [0, 1, 1, 1]), atv.Ball(1))
    firsts = [atv.blame(solution, limit=limit)["conflicts"][0] for limit in (2, 1, 3, 0)]
    assert firsts == [(1, 2), (1,), (1, 2, 3), ()]
    alive = weakref.ref(solution)
    del solution
    gc.collect()
    assert alive() is None


def test_one_class_and_bad_input():
    solution = solve(atv.Samples([0, 1], [3, 3]), atv.Ball(1))
    assert atv.blame(solution)["conflicts"].tolist() == [(), ()]
    with pytest.raises(ValueError, match="limit"):
        atv.blame(solution, limit=-1)
    with pytest.raises(TypeError, match="AdversarialTraining"):
        atv.blame(solution.certificate)
