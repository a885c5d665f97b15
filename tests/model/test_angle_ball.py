import itertools
import math

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv
from tests.model.ball_checks import (
    check_everything,
    packing_risk,
    random_options,
    solved,
    with_witness,
)

TIE = 1e-9
ANGLES = [math.pi / 8, math.pi / 6, math.pi / 4, math.acos(3**-0.5), math.pi / 3, 0.6, 1.4]


def angle_ball(eps, **options):
    return atv.Ball(eps, norm="angle", **options)


def angles_between(a, b):
    a, b = (v / np.linalg.norm(v, axis=-1, keepdims=True) for v in (a, b))
    return 2 * np.arctan2(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))


def cones_meet(rows, angles, closed):
    """Whether the shortest z with u_i . z >= cos(angle_i) is within the sphere, by active sets."""
    sign = 1 if closed else -1
    if (stays := angles == 0).any():
        off = angles_between(rows[~stays], rows[stays][0]) - angles[~stays]
        return (rows[stays] == rows[stays][0]).all() and (off < sign * TIE).all()
    units, cosines = rows / np.linalg.norm(rows, axis=1, keepdims=True), np.cos(angles)
    for size in range(1, len(rows) + 1):
        for active in map(list, itertools.combinations(range(len(rows)), size)):
            z = np.linalg.lstsq(units[active], cosines[active])[0]
            if (units @ z >= cosines - 1e-12).all() and z @ z < 1 + sign * TIE:
                return True
    return False


def instance(seed):
    """Small whole rows, which often tie, at lengths far from 1."""
    rng = np.random.default_rng(seed)
    n_classes, n_columns = 2 + seed % 4, rng.integers(2, 5)
    X = rng.choice([-1, 0, 0, 1, 1, 2], (rng.integers(n_classes, 9), n_columns))
    y = np.arange(len(X)) % n_classes
    radii, eps, options = random_options(rng, n_classes, n_columns, ANGLES)
    moves = ~np.isin(np.arange(n_columns), options["fixed"])
    X[~X[:, moves].any(axis=1), 0] = 1
    conflicts = []
    for size in range(1, n_classes + 1):
        for rows in map(list, itertools.combinations(range(len(X)), size)):
            may_meet = len(set(y[rows])) == size and (X[rows] == X[rows[0]])[:, ~moves].all()
            if may_meet and cones_meet(X[rows][:, moves], radii[y[rows]], options["closed"]):
                conflicts.append(rows)
    unit = rng.choice([1, 0.1, 1e-200, 3e200])
    data, risk = atv.Samples(X * unit, y), packing_risk(conflicts, len(X))
    return data, angle_ball(eps, **options), radii[y], risk


@pytest.mark.parametrize("seed", range(40))
def test_floor_and_attack_match_brute_force(seed, either_path):
    data, ball, angles, risk = instance(seed)
    attack = solved(data, ball, risk).attack
    starts, ends, allowed = data.X[attack.rows], attack.points, angles[attack.rows]
    moves = ball.moving_columns(data)
    assert np.array_equal(starts[allowed == 0], ends[allowed == 0])
    assert np.array_equal(starts[:, ~moves], ends[:, ~moves])
    rows, starts, ends = (v[:, moves] / data.extent.max() for v in (data.X, starts, ends))
    assert (angles_between(starts, ends) <= allowed + TIE).all()
    lengths = np.linalg.norm(ends, axis=1)
    assert np.isclose(lengths[:, None], np.linalg.norm(rows, axis=1)).any(axis=1).all()


@pytest.mark.parametrize("seed", range(40, 46))
def test_works_wherever_a_ball_does(seed, tmp_path):
    data, ball, _, risk = instance(seed)
    check_everything(data, ball, risk, tmp_path / "solution.advtv")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_orthogonal_embeddings_tie(n_classes, dtype):
    """All k meet at acos(1 / sqrt(k)), and just short of that any k - 1 do."""
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(300, n_classes)))[0].T
    data = atv.Samples(
        (axes * np.arange(1, n_classes + 1)[:, None]).astype(dtype), range(n_classes)
    )
    tie, short = math.acos(n_classes**-0.5), 1 - 1 / (n_classes - 1)
    solved(data, angle_ball(tie), 1 - 1 / n_classes)
    solved(data, angle_ball(tie, closed=False), short)
    solved(data, angle_ball(tie - 1e-5), short)


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("angle", [1e-10, 1e-5, 1.5, math.pi / 2 - 1e-3, math.pi / 2 - 1e-5])
@pytest.mark.filterwarnings("ignore::advtv_cvx.NotCertifiedWarning")
@pytest.mark.parametrize("shares", [(1, 1, 1), (1, 0.5, 1), (0.01, 1, 0.7)], ids=str)
def test_three_way_ties_at_tiny_and_nearly_right_angles(angle, shares, closed):
    """Each rim passes through the pole, and the three rows surround it."""
    angles, around = angle * np.array(shares), np.array([0, 2, 4.3])
    if angle < 1e-9:
        angles = np.maximum(angles, angle / 2)
    X = np.column_stack([np.sin(angles) * np.cos(around), np.sin(angles) * np.sin(around)])
    X = np.column_stack([X, np.cos(angles)]) @ np.linalg.qr(np.vander([1.0, 2, 5]))[0]
    ball = angle_ball(dict(enumerate(angles)), closed=closed)
    solution = atv.AdversarialTraining(atv.Samples(X, [0, 1, 2]), ball).solve()
    assert solution.lower - 1e-9 <= (2 / 3 if closed else 1 / 2) <= solution.upper + 1e-9
    if angle <= 1.5 or not closed or len(set(shares)) == 1:  # else the witness may be missed
        assert solution.certified


@pytest.mark.parametrize("closed", [True, False])
def test_a_tie_that_the_data_cannot_show_is_in_doubt(closed):
    turns = np.array([0.7, 0.7 + 2e-6])
    X = np.column_stack([np.cos(turns), np.sin(turns)])
    solved(atv.Samples(X, [0, 1]), angle_ball(1e-6, closed=closed), 1 / 2 if closed else 0)
    narrow = atv.Samples(X.astype(np.float32), [0, 1])
    with pytest.warns(atv.NotCertifiedWarning, match="turns on ties"):
        solution = atv.AdversarialTraining(narrow, angle_ball(1e-6, closed=closed)).solve()
    assert (solution.lower, solution.upper) == pytest.approx((0, 1 / 2), abs=1e-6)
    assert "too coarse" in solution.certificate.notes[0]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rows_of_one_direction_meet_unless_both_stay(dtype):
    data = atv.Samples(np.array([[0.1, 0.7], [0.3, 2.1], [-1, 0]], dtype=dtype), [0, 1, 2])
    solved(data, angle_ball(0), 1 / 3)
    solved(data, angle_ball(0, attackers=[0]), 1 / 3)
    solved(data, angle_ball(0.1, attackers=[2]), 0)
    solved(data, angle_ball({0: 0, 1: 0, 2: 0.1}), 0)
    solved(atv.Samples([[1, 7], [3, 21]], [0, 1]), angle_ball(1e-30, closed=False), 1 / 2)


def test_far_queries_follow_the_nearest_direction():
    frame = pd.DataFrame({"x": [100.0, 0.0], "y": [0.0, 1.0], "kind": ["a", "a"]})
    ball = angle_ball(0.1, fixed=["kind"])
    classifier = atv.AdversarialTraining(atv.Samples(frame, ["x", "y"]), ball).solve().classifier
    queries = pd.DataFrame({"x": [1.0, 100.0, 0.0], "y": [0.9, 110.0, 0.0], "kind": list("aba")})
    assert classifier.predict(queries)[:2].tolist() == ["x", "y"]
    assert np.array_equal(classifier.predict_proba(queries).sum(axis=1), np.ones(3))


def test_only_true_witnesses_pass():
    """The middle of a chord is within the chord of a smaller angle than its own."""
    data = atv.Samples([[2, 0], [0, 3]], [0, 1])
    narrow, wide = solved(data, angle_ball(0.75), 0), solved(data, angle_ball(0.8), 1 / 2)
    assert with_witness(narrow, 0, 0, [-0.5, 0.5]) == np.inf
    assert with_witness(wide, 0, 0, [-0.5, 0.5]) == 0
    for offset in ([-1, 0], [np.nan, 0], [-2, 0]):
        assert with_witness(wide, 0, 0, offset) == np.inf
    honest = solved(data, angle_ball(0.8, attackers=[1]), 0)
    assert with_witness(honest, 0, 0, [0, 0]) == 0
    assert with_witness(honest, 0, 0, [0.5, 0]) == np.inf


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: angle_ball(30), r"radians.*0\.523599"),
        (lambda: angle_ball({0: 0.1, 1: math.pi / 2}), "below pi/2"),
        (lambda: angle_ball({0: 1, 1: 0}).scaled(2), "below pi/2"),
        (lambda: angle_ball(math.pi / 2 - 1e-9), "too near to pi/2"),
        (lambda: angle_ball(1, bounds=(0, 1)), "no meaning"),
        (lambda: angle_ball(1, fixed=[0]), "all 0 in the columns that are not fixed in row 0"),
        (lambda: angle_ball(1, fixed=[0, 1]), "leaves no column"),
    ],
    ids=["degrees", "right", "scaled", "near", "bounds", "zero", "all fixed"],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        atv.AdversarialTraining(atv.Samples(np.eye(2), [0, 1]), make())


def test_categories_must_be_fixed():
    data = atv.Samples(pd.DataFrame({"x": [1, 2], "kind": ["a", "b"]}), [0, 1])
    with pytest.raises(ValueError, match="holds categories"):
        atv.AdversarialTraining(data, angle_ball(0.1))
