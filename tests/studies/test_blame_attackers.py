"""Blame under boxes, honest classes, several radii and fixed columns."""

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv
from advtv_cvx.geometry.conflicts.search import Conflicts
from advtv_cvx.studies.blame import write_blame
from tests.studies.attackers import draw


def apart(case):
    """For a Box, the least scale at which two rows meet. For a ball, their distance."""
    steps = case.X[None] - case.X[:, None]
    if isinstance(case.adversary, atv.Ball):
        return np.abs(steps).max(axis=2)
    limits = np.where(steps > 0, case.high[:, None] - case.low, case.high - case.low[:, None])
    return (np.abs(steps) / np.maximum(limits, 1e-9)).max(axis=2)


@pytest.mark.parametrize("by_trees", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_opponents_are_the_nearest_rows_that_can_be_met(seed, by_trees, monkeypatch):
    case, limit = draw(seed, n=150), [3, 3, 0, 200, 1][seed % 5]
    solution = atv.AdversarialTraining(case.data, case.adversary).solve()
    monkeypatch.setattr("advtv_cvx.geometry.pairs.direct.DIRECT_WORK", 0 if by_trees else 1e8)
    table, meets, distances = atv.blame(solution, limit=limit), case.meets(), apart(case)
    assert table["n_conflicts"].tolist() == meets.sum(axis=1).tolist()
    for row, found in enumerate(map(list, table["conflicts"])):
        assert meets[row, found].all()
        assert len(set(found)) == len(found)
        assert distances[row, found].tolist() == sorted(distances[row, meets[row]])[:limit]


@pytest.mark.parametrize("seed", range(16))
def test_lost_and_the_extreme_sets_are_over_all_optima(seed):
    case = draw(seed, n_classes=2)
    sets = case.hard_scores()
    best = sets[sets.sum(axis=1) == sets.sum(axis=1).max()]
    solution = atv.AdversarialTraining(case.data, case.adversary).solve()
    lost = np.array(["always", "sometimes", "never"])[best.min(axis=0) + best.max(axis=0)]
    assert atv.blame(solution)["lost"].tolist() == lost.tolist()
    points = case.lattice()
    for favoured, classifier in enumerate([solution.minimal, solution.maximal]):
        surely_kept = (case.y != favoured) & best.all(axis=0)
        is_taken = case.reaches(points)[surely_kept].any(axis=0)
        assert ((classifier.predict(points) != favoured) == is_taken).all()


@pytest.mark.parametrize(
    "adversary", [atv.Box({0: (0, 1)}, attackers=[1]), atv.Ball(1, fixed=[1], attackers=[1])]
)
def test_no_pairs_are_listed_where_the_solve_lists_none(adversary, monkeypatch):
    monkeypatch.setattr("advtv_cvx.geometry.pairs.direct.DIRECT_WORK", 0)
    monkeypatch.delattr(Conflicts, "_find_pairs")
    data = atv.Samples([[0, 0], [1, 0], [1, 1], [2, 0]], [1, 0, 0, 0])
    table = atv.blame(atv.AdversarialTraining(data, adversary).solve())
    assert table["conflicts"].tolist() == [(1,), (0,), (), ()]


def test_the_index_is_kept_and_stays_text(tmp_path):
    index = pd.Index(["=ann", "bob", "bob"], name="@who")
    frame = pd.DataFrame({"age": [30, 32, 28], "job": ["u", "u", "u"]}, index)
    box = atv.Box({"age": (0, 2)}, attackers=["bad"])
    solution = atv.AdversarialTraining(atv.Samples(frame, ["bad", "good", "good"]), box).solve()
    table = atv.blame(solution)
    pd.testing.assert_index_equal(table.index, index)
    assert table["row"].tolist() == [0, 1, 2]
    assert table["conflicts"].tolist() == [(1,), (0,), ()]
    write_blame(solution, tmp_path / "blame.csv")
    written = pd.read_csv(tmp_path / "blame.csv")
    assert written["'@who"].tolist() == ["'=ann", "bob", "bob"]


@pytest.mark.parametrize("adversary", [atv.Ball(0.2), atv.TransportCost(0.08)])
def test_trees_in_l2(adversary, monkeypatch):
    """Against the cost, a pair meets for 2 (d / 2)^2 / tau, which is below 1 up to d = 0.4."""
    X, y = np.random.default_rng(0).random((80, 2)), np.arange(80) % 3
    solution = atv.AdversarialTraining(atv.Samples(X, y), adversary).solve()
    monkeypatch.setattr("advtv_cvx.geometry.pairs.direct.DIRECT_WORK", 0)
    distances = np.where(y[:, None] != y, np.linalg.norm(X[:, None] - X, axis=2), np.inf)
    table, counts = atv.blame(solution, limit=4), (distances < 0.4).sum(axis=1)
    assert table["n_conflicts"].tolist() == counts.tolist()
    nearest = [
        tuple(np.argsort(row)[: min(n, 4)]) for row, n in zip(distances, counts, strict=True)
    ]
    assert table["conflicts"].tolist() == nearest
