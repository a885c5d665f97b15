"""The attack as a table in the user's own terms."""

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.spaces.samples import SampleSpace

FACTS = ["row", "label", "share", "mass", "moved", "meeting"]


def attack_on(data, eps):
    return atv.AdversarialTraining(data, atv.Ball(eps)).solve().attack


@pytest.mark.parametrize(
    "index",
    [pd.Index(list("ppqpr")), pd.MultiIndex.from_arrays([list("ppqpr"), [0, 0, 1, 0, 1]])],
    ids=["duplicates", "levels"],
)
def test_equal_split_and_weightless_rows(index):
    X = pd.DataFrame({"x": [0, -2, 2, 0, 1]}, index)
    data = atv.Samples(X, list("abbab"), [2, 1, 3, 2, 0])
    # The only optimal attack: the rows at 0 meet a quarter on the left, and the rest on the right.
    expected = pd.DataFrame(
        {
            "x": [1, -1, -1, 1, 1, -1, 1],
            "row": [0, 0, 1, 2, 3, 3, 4],
            "label": list("aabbaab"),
            "share": [0.75, 0.25, 1, 1, 0.75, 0.25, 1],
            "mass": np.array([1.5, 0.5, 1, 3, 1.5, 0.5, 0]) / 8,
            "moved": [True] * 6 + [False],
        },
        index[[0, 0, 1, 2, 3, 3, 4]],
    )
    frame = attack_on(data, 1).to_frame()
    pd.testing.assert_frame_equal(frame.drop(columns="meeting"), expected)
    assert sorted(frame.groupby("meeting")["row"].agg(list)) == [[0, 1, 3], [0, 2, 3]]


@pytest.mark.parametrize(("seed", "n_classes"), [(0, 2), (1, 2), (2, 3), (3, 4)])
def test_the_table_alone_proves_the_bound(seed, n_classes):
    rng = np.random.default_rng(seed)
    X, weights = rng.integers(0, 5, (30, 2)), rng.integers(0, 3, 30)
    data = atv.Samples(X, rng.integers(0, n_classes, 30), weights)
    solution = atv.AdversarialTraining(data, atv.Ball(0.5, norm="linf")).solve()
    frame = solution.attack.to_frame()
    assert np.abs(frame[[0, 1]].to_numpy() - X[frame["row"]]).max() <= 0.5
    assert frame.groupby("row")["share"].sum().to_numpy() == pytest.approx(np.ones(30))
    assert not frame.duplicated([0, 1, "row"]).any()
    for place in ([0, 1], ["meeting"]):
        masses = frame.groupby([*place, "label"])["mass"].sum().unstack()
        assert masses.sum().sum() - masses.max(axis=1).sum() == pytest.approx(
            solution.lower, abs=1e-6
        )


def test_categories_are_decoded_and_names_never_collide(monkeypatch):
    monkeypatch.setattr(SampleSpace, "_face", lambda *_: None)  # the walk is given
    X = pd.DataFrame({"label": ["x", "y"], "label_": [True, False], "share": [3, 4]})
    space = SampleSpace(atv.Samples(X.rename_axis("row"), [7, 8]), None)
    frame = Attack.to_nodes(space, np.array([1, 1])).to_frame()
    assert list(frame) == [*X, "row_", "label__", "share_", "mass", "moved", "meeting"]
    pd.testing.assert_frame_equal(
        frame[list(X)].reset_index(drop=True), X.iloc[[1, 1]].reset_index(drop=True)
    )
    assert frame["label__"].tolist() == [7, 8] and frame["moved"].tolist() == [True, False]


def test_columns_of_several_levels():
    X = pd.DataFrame({("share", "a"): [0, 2], ("share", "b"): [0, 0]})
    frame = attack_on(atv.Samples(X, [0, 1]), 1).to_frame()
    assert frame[X.columns].to_numpy().tolist() == [[1, 0], [1, 0]]
    assert frame["share_"].tolist() == [1, 1]


def test_grids_and_metric_spaces():
    masses, line = [[1, 0, 0], [0, 0, 1]], np.abs(np.arange(3) - np.arange(3)[:, None])
    on_grid = attack_on(atv.Grid(masses, origin=10), 1).to_frame()
    on_nodes = attack_on(atv.MetricSpace(line, masses), 1).to_frame()
    assert on_grid.pop(0).tolist() == [11, 11]
    for frame in (on_grid, on_nodes):
        assert list(frame) == ["target", *FACTS[1:]] and frame.index.tolist() == [0, 2]
        assert frame.to_numpy().tolist() == [[1, 0, 1, 0.5, True, 0], [1, 1, 1, 0.5, True, 0]]
