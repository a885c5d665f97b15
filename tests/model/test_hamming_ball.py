import copy
import inspect
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv
from advtv_cvx._arrays import frozen
from advtv_cvx.geometry.conflicts import closest_string, string_witnesses
from advtv_cvx.geometry.pairs import hamming
from tests.model.ball_checks import (
    check_everything,
    packing_risk,
    random_options,
    solved,
    with_witness,
)


def hamming_ball(eps, **options):
    return atv.Ball(eps, norm="hamming", **options)


def instance(seed):
    """Data, a ball, each row's most changes, and the risk from a list of every string."""
    rng = np.random.default_rng(seed)
    n_classes, n_columns, n_values = 2 + seed % 4, rng.integers(3, 7), rng.integers(2, 4)
    X = rng.integers(n_values, size=(rng.integers(n_classes, 11), n_columns))
    y = np.arange(len(X)) % n_classes
    radii, eps, options = random_options(rng, n_classes, n_columns, [1, 2, 2, 3])
    most = (radii if options["closed"] else np.maximum(radii - 1, 0))[y]
    strings = np.array(list(itertools.product(range(n_values + 1), repeat=n_columns)))
    differs = strings[:, None] != X
    reaches = (differs.sum(axis=2) <= most) & ~differs[:, :, options["fixed"]].any(axis=2)
    conflicts = set()
    for rows in map(np.flatnonzero, np.unique(reaches, axis=0)):
        conflicts.update(itertools.product(*(rows[y[rows] == k] for k in np.unique(y[rows]))))
    values = [[0, 1, 2], [1e-300, 2e-300, 1e300], [0.3, 0.1 + 0.2, -7], ["a", "b", "c"]]
    frame = pd.DataFrame(
        {at: np.array(values[rng.integers(4)])[X[:, at]] for at in range(n_columns)}
    )
    return (
        atv.Samples(frame, y),
        hamming_ball(eps, **options),
        most,
        packing_risk(conflicts, len(X)),
    )


@pytest.mark.parametrize("seed", range(40))
def test_floor_and_attack_match_a_list_of_all_strings(seed):
    data, ball, most, risk = instance(seed)
    table = solved(data, ball, risk).attack.to_frame()
    changed = table.iloc[:, : data.dimension].to_numpy() != data.to_frame().to_numpy()[table["row"]]
    assert (changed.sum(axis=1) <= most[table["row"]]).all()
    assert not changed[:, list(ball.fixed)].any()


@pytest.mark.parametrize("seed", range(40, 46))
def test_works_wherever_a_ball_does(seed, tmp_path):
    data, ball, _, risk = instance(seed)
    check_everything(data, ball, risk, tmp_path / "solution.advtv")


def test_rows_that_meet_in_pairs_need_not_share_a_string():
    data = atv.Samples([[0, 0], [1, 1], [2, 2]], [0, 1, 2])
    solved(data, hamming_ball(1), 1 / 2)
    solved(data, hamming_ball({0: 2, 1: 1, 2: 1}), 2 / 3)
    solved(data, hamming_ball(1, closed=False), 0)
    solved(data, hamming_ball(1e300), 2 / 3)


@pytest.mark.parametrize("n_members", [3, 4, 5, 6, 7, 9])
def test_closest_string_is_exact(n_members):
    rng, n_columns = np.random.default_rng(n_members), 7
    strings = np.array(list(itertools.product(range(3), repeat=n_columns)))
    scratch, verdicts = closest_string.Strings.empty(n_members, n_columns), set()
    for _ in range(60):
        points = rng.integers(rng.integers(2, 4), size=(n_members, n_columns)).astype(float)
        radii = rng.integers(3, 5, n_members).astype(float)
        points, radii = frozen(points), frozen(radii)  # as the search has them
        meets = ((strings[:, None] != points).sum(axis=2) <= radii).all(axis=1).any()
        found = closest_string.closest_string(points, np.arange(n_members), radii, scratch, 10**6)
        assert found == (closest_string.MEET if meets else closest_string.APART)
        witness = points[0] + string_witnesses._programmed_offset(points, radii)
        assert ((witness != points).sum(axis=1) <= radii).all() == meets
        verdicts.add(found)
    assert n_members == 3 or len(verdicts) == 2


def test_a_set_that_the_search_lets_pass_is_not_listed_unless_it_meets():
    data = atv.Samples([[0, 0], [1, 1], [2, 2], [0, 1]], [0, 1, 2, 2])
    space = atv.AdversarialTraining(data, hamming_ball(1)).statement.space
    sets = np.array([[0, 1, 2], [0, 1, 3], [0, -1, 2]])
    assert space.reach.confirmed(space.points, sets).tolist() == [[0, 1, 3], [0, -1, 2]]


@pytest.mark.parametrize("numpy_work", [0, np.inf], ids=["compiled", "numpy"])
@pytest.mark.parametrize("has_groups", [False, True])
def test_pair_search_matches_counting(numpy_work, has_groups, monkeypatch):
    monkeypatch.setattr(hamming, "NUMPY_WORK", numpy_work)
    rng = np.random.default_rng(0)
    n_values = np.append(rng.choice([1, 2, 3, 300, 70_000], 130), 3)
    a, b = (rng.integers(n_values, size=(n, 131)).astype(float) for n in (300, 1100))
    b[:, :130] = np.where(rng.random((1100, 130)) < 0.1, a[0, :130], b[:, :130])
    counts = (a[:, None] != b).sum(axis=2)
    most = int(np.median(counts))
    is_close = (counts <= most) & ((a[:, None, -1] == b[:, -1]) | (not has_groups))
    found = np.full(counts.shape, -1.0)
    blocks = [(np.arange(300), np.arange(1100))]
    for first, second, count in hamming.differing_pairs(a, b, most, blocks, has_groups=has_groups):
        found[first, second] = count
    assert np.array_equal(found, np.where(is_close, counts, -1))
    assert np.array_equal(hamming.least_differing(a, b), counts.argmin(axis=1))


def test_far_queries_follow_the_nearest_row_in_hamming_distance():
    data = atv.Samples([[0, 0, 0, 0, 0], [9, 9, 9, 9, 9]], ["low", "high"])
    classifier = atv.AdversarialTraining(data, hamming_ball(1)).solve().classifier
    queries = [[0, 0, 9, 8.9, 8.9], [9, 9, 0, 0.1, 0.1], [1e9, 0, 0, 0, 0]]
    assert classifier.predict(queries).tolist() == ["low", "high", "low"]


def test_only_true_witnesses_pass():
    data = atv.Samples([[0, 0, 5], [1, 1, 5], [1, 1, 6]], [0, 1, 1])
    solution = solved(data, hamming_ball(1, fixed=[2]), 1 / 3)
    assert with_witness(solution, 1, 0, [1, 0, 0]) == 0
    for offset in ([1, 1e-300, 0], [1, 0.5, 0], [1, 2, 0], [1, -1, 0], [1, np.nan, 0], [1, 1, 1]):
        assert with_witness(solution, 1, 0, offset) == np.inf
    assert with_witness(solution, 0, 0, [1, 1, 0]) == np.inf
    assert with_witness(solution, 2, 0, [1, 1, 0]) == np.inf


def test_attack_keeps_to_bounds_and_to_rows_that_count():
    data = atv.Samples([[0, 0], [1, 1], [0.5, 99]], [0, 1, 1], weights=[1, 1, 0])
    solution = solved(data, hamming_ball(1, bounds=(0, 1)), 1 / 2)
    assert np.isin(solution.attack.points, [0, 1]).all()
    assert not solution.certificate.notes


def test_scaling_rounds_the_changes_down():
    assert hamming_ball(3).scaled(0.5) == hamming_ball(1)
    assert hamming_ball(100).scaled(0.29) == hamming_ball(29)
    assert hamming_ball(3, closed=False).scaled(0.5) == hamming_ball(2, closed=False)
    assert hamming_ball(3, closed=False).scaled(0) == hamming_ball(0)
    data = atv.Samples([[0, 0, 0], [1, 1, 1]], [0, 1])
    solved(data, hamming_ball({0: 3, 1: 3}).scaled(0.6), 0)
    solved(data, hamming_ball({0: 4, 1: 3}).scaled(0.6), 1 / 2)


@pytest.mark.parametrize("norm", ["hamming", "Angle"])
def test_is_a_ball_that_can_be_copied(norm):
    ball = atv.Ball(1, norm=norm, fixed=["a"], attackers=[2])
    assert isinstance(ball, atv.Ball)
    assert not atv.Ball(1, norm=norm).is_plain
    assert ball.norm == norm.lower()
    copies = [pickle.loads(pickle.dumps(ball)), copy.deepcopy(ball), eval(f"atv.{ball!r}")]
    assert {ball, *copies} == {ball}
    assert next(iter(inspect.signature(atv.Ball).parameters)) == "eps"


@pytest.mark.parametrize("norm", ["hamming", "angle"])
def test_only_balls_on_samples_take_these_norms(norm):
    with pytest.raises(ValueError, match="Only a ball around samples"):
        atv.TransportCost(1, norm=norm)
    with pytest.raises(ValueError, match=r"takes Samples, not a Grid\. Pass the places"):
        atv.AdversarialTraining(atv.Grid([[1, 0], [0, 1]]), atv.Ball(1, norm=norm))
    with pytest.raises(ValueError, match="own distances"):
        atv.AdversarialTraining(atv.MetricSpace(1 - np.eye(2), np.eye(2)), atv.Ball(1, norm=norm))


@pytest.mark.parametrize("eps", [0.1, {0: 1, 1: 2.5}], ids=str)
def test_a_fraction_is_refused(eps):
    with pytest.raises(ValueError, match=r"must be whole.*fraction"):
        hamming_ball(eps)


@pytest.mark.parametrize(("norm", "eps"), [("hamming", 1), ("angle", 0.7)])
def test_a_classifier_is_not_credited_against_a_stronger_attacker(norm, eps):
    data = atv.Samples([[1, 0, 1, 0], [0, 1, 0, 1]], [0, 1])
    weak = solved(data, atv.Ball(eps, norm=norm), 0)
    strong = solved(data, atv.Ball(2 * eps, norm=norm), 1 / 2)
    problem = atv.AdversarialTraining(data, atv.Ball(2 * eps, norm=norm))
    assert problem.certify(strong.classifier, strong.attack).upper == pytest.approx(1 / 2)
    assert problem.certify(weak.classifier, strong.attack).upper >= 1 / 2
    problem = atv.AdversarialTraining(data, atv.Ball(eps, norm=norm))
    assert problem.certify(weak.classifier, strong.attack).lower == pytest.approx(0, abs=1e-9)
