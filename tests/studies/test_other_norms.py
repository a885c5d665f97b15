"""The studies under Hamming and angular balls."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv


def model_of(w, b):
    return SimpleNamespace(coef_=np.transpose(w), intercept_=b)


def test_default_hamming_radii_are_whole():
    data = atv.Samples(pd.DataFrame([list("aaaaaaa"), list("bbbbbba"), list("zzzzzzb")]), [0, 1, 2])
    curve = atv.risk_curve(data, norm="hamming")
    assert curve.radii.tolist() == [0, 1, 2, 3, 4, 5]
    assert curve.upper == pytest.approx([0, 0, 0, 1 / 3, 1 / 2, 2 / 3], abs=1e-6)
    ball = atv.Ball({0: 2, 1: 4, 2: 0}, norm="hamming")
    assert atv.risk_curve(data, adversary=ball).radii.tolist() == [0, 0.5, 1, 1.5, 2]
    with pytest.raises(ValueError, match="must be whole"):
        atv.risk_curve(data, [1.5], norm="hamming")


def test_default_angles_stay_below_a_right_one():
    data = atv.Samples([[100, 0], [0, 3], [-5, 0], [0, 7]], [0, 1, 0, 1])
    curve = atv.risk_curve(data, adversary=atv.Ball(0.1, norm="angle"))
    assert curve.upper == pytest.approx(np.where(curve.radii > np.pi / 4, 0.5, 0), abs=1e-6)
    assert np.pi / 4 < curve.radii[-1] < 1
    for ball in atv.Ball(1, norm="angle", attackers=[0]), atv.Ball({0: 1.2, 1: 0}, norm="angle"):
        assert 1 < atv.risk_curve(data, adversary=ball).radii[-1] < np.pi / 2


@pytest.mark.parametrize("by_trees", [False, True])
@pytest.mark.parametrize("norm", ["hamming", "angle"])
def test_blame(norm, by_trees, monkeypatch):
    X, y = np.random.default_rng(0).integers(1, 5, (60, 4)), np.arange(60) % 3
    radii = np.array([1, 0, 2] if norm == "hamming" else [0.11, 0, 0.17])
    ball = atv.Ball(dict(enumerate(radii)), norm=norm, fixed=[3])
    solution = atv.AdversarialTraining(atv.Samples(X, y), ball).solve()
    unit = X[:, :3] / np.linalg.norm(X[:, :3], axis=1, keepdims=True)
    apart = (
        (X[:, None] != X).sum(axis=2)
        if norm == "hamming"
        else np.arccos((unit @ unit.T).clip(max=1))
    )
    meets = (apart <= radii[y, None] + radii[y]) & (y[:, None] != y) & (X[:, [3]] == X[:, 3])
    monkeypatch.setattr("advtv_cvx.geometry.pairs.direct.DIRECT_WORK", 0 if by_trees else 1e8)
    table = atv.blame(solution, limit=2)
    assert table["n_conflicts"].tolist() == meets.sum(axis=1).tolist()
    for row, found in enumerate(map(list, table["conflicts"])):
        assert meets[row, found].all()
        assert apart[row, found] == pytest.approx(sorted(apart[row, meets[row]])[:2], abs=1e-7)


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_a_linear_model_against_flipped_bits(seed, closed):
    rng = np.random.default_rng(seed)
    X, w, b = rng.integers(0, 2, (40, 7)), rng.integers(-3, 4, (7, 3)), rng.integers(-2, 3, 3)
    X[:3, 0], w[0] = 2, [0, 0, 9]
    y, points = (X @ w + b).argmax(axis=1), np.array(list(product(range(3), *[range(2)] * 6)))
    reaches = ((X[:, None] != points).sum(axis=2) <= 1) & (X[:, [0]] == points[:, 0])
    lost = (reaches & ((points @ w + b).argmax(axis=1) != y[:, None])).any(axis=1)
    ball = atv.Ball(1 if closed else 2, norm="hamming", closed=closed, fixed=[0], bounds=(0, 1))
    model = SimpleNamespace(coef_=w.T, intercept_=b, classes_=[0, 1, 2])
    assert atv.linear_robust_error(model, atv.Samples(X, y), ball) == pytest.approx(lost.mean())


@pytest.mark.parametrize(
    ("angle", "options", "intercept", "error"),
    [
        (0.7, {}, 0, 0),
        (np.pi / 4, {}, 0, 0.5),
        (np.pi / 4, {"closed": False}, 0, 0),
        (1.3, {}, 0, 1),
        (0.1, {}, 1e-3, 0.5),  # a short enough row gets the class that the intercept favours
        (0.1, {"attackers": [1]}, 1e-3, 0),
    ],
)
def test_a_linear_model_against_turns(angle, options, intercept, error):
    """The rows are pi / 4 and arctan(3) from the boundary."""
    data, ball = atv.Samples([[-2, 2], [3, 1]], [0, 1]), atv.Ball(angle, norm="angle", **options)
    assert atv.linear_robust_error(model_of([1, 0], [intercept]), data, ball) == error


@pytest.mark.parametrize("norm", ["hamming", "angle"])
def test_the_atoms_refuse(norm):
    space = atv.discretize(atv.Samples(np.eye(2), [0, 1]), atv.Ball(1, norm=norm))
    with pytest.raises(ValueError, match="no convex closed form"):
        atv.worst_margin([1, 1], 0, space)
