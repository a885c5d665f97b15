"""A handful of medium instances, the reference against exact arithmetic, and planted faults."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from advtv_cvx.geometry.conflicts import cliques
from advtv_cvx.geometry.pairs.sketches import Sketches
from tests import brute_force, stress
from tests.attackers import reach
from tests.medium import paths, reference, run
from tests.medium.attackers import BALLS, SquaredCost
from tests.medium.cases import FAMILIES
from tests.verdicts import BROKEN, FALSE, FAULTS, OK, UNCERTIFIED, Outcome

SEED = 1


@pytest.mark.parametrize("family", FAMILIES)
def test_a_medium_instance_of_each_family_is_solved(family):
    outcome = run.run_one(SEED, 0, family)
    assert outcome.verdict not in (*FAULTS, UNCERTIFIED), outcome.detail


def few_points(seed, dimension, side):
    rng = np.random.default_rng(seed)
    return rng.integers(side, size=(9, dimension)), np.arange(9) % 5, rng.integers(1, 9, 9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("norm", "dimension", "side", "radii"),
    [
        ("l2", 3, 4, [1.5, 1, 1.5, 2, 0]),
        ("l1", 5, 2, [1, 1, 1, 1.5, 1]),
        ("linf", 2, 5, [1, 1, 0.5, 1, 1]),
        ("hamming", 4, 2, [1, 1, 1, 2, 1]),
    ],
)
def test_the_reference_agrees_with_exact_arithmetic(seed, norm, dimension, side, radii):
    points, labels, weights = few_points(seed, dimension, side)
    exact = (reach.Edits if norm == "hamming" else reach.Balls)(
        movers=np.flatnonzero(radii).tolist(),
        closed=True,
        norm=norm,
        squares=[Fraction(radius) ** 2 for radius in radii],
    )
    model = reach.on_samples(exact, points.tolist(), labels.tolist(), weights.tolist(), 5)
    conflicts = reference.all_conflicts(BALLS[norm](1.0 * points, labels, norm, np.array(radii)))
    least, most = reference.least_error(labels, weights / weights.sum(), conflicts, None, ())
    assert least <= brute_force.zero_one(model) <= most


@pytest.mark.parametrize("seed", range(3))
def test_the_reference_agrees_under_costs_and_caps(seed):
    points, labels, weights = few_points(seed, 2, 6)
    attacker, caps = SquaredCost(1.0 * points, labels, 4.0), [(None, 0.25), (0, 0.125)]
    nodes, home = np.unique(attacker.points, axis=0, return_inverse=True)
    rows = reference.all_conflicts(attacker), reference.all_arcs(attacker, nodes, home.ravel())
    least, most = reference.least_error(labels, weights / weights.sum(), *rows, caps)
    cost = brute_force.Cost(Fraction(4))
    model = brute_force.on_samples(
        points.tolist(), "l2", cost, labels.tolist(), weights.tolist(), 5
    )
    assert least <= brute_force.zero_one(model, caps=[(k, Fraction(c)) for k, c in caps]) <= most


def test_three_directions_meet_from_the_angle_to_their_middle():
    """The axes are arccos(1 / sqrt 3) from the diagonal, and each two 45 degrees from theirs."""
    for off in (-1e-6, 1e-6):
        radii = np.full(3, np.arccos(3**-0.5) + off)
        found = reference.all_conflicts(BALLS["angle"](np.eye(3), np.arange(3), "angle", radii))
        assert found.pairs.tolist() == [list(pair) for pair in combinations(range(3), 2)]
        assert found.members.sum(axis=1).tolist() == ([3] if off > 0 else [2, 2, 2])


def is_caught(family):
    return any(run.run_one(SEED, index, family).verdict in (BROKEN, FALSE) for index in range(12))


def test_sketches_without_their_margin_are_caught(monkeypatch):
    def bare(sketches, rows, radii, other_blur):
        return np.broadcast_to(np.multiply(radii, sketches.scale), len(rows))

    monkeypatch.setattr(Sketches, "reaches", bare)
    assert is_caught("wide")


def test_a_ceiling_that_is_a_hair_too_low_is_caught(monkeypatch):
    honest = cliques._search_batch

    def search(*arguments):
        searched = honest(*arguments)
        searched.proofs.ceilings[:] -= 1e-10
        return searched

    monkeypatch.setattr(cliques, "_search_batch", search)
    assert is_caught("l2")


def test_a_long_run_fails_if_a_path_is_never_reached(monkeypatch, capsys):
    monkeypatch.setattr(stress, "ENOUGH_FOR_ALL_PATHS", 1)
    outcome = Outcome(OK, paths=frozenset(["float sieve"]))
    monkeypatch.setattr(run, "run_one", lambda *_: outcome)
    arguments = ["--count", "0", "--medium", "1"]
    monkeypatch.setattr(paths, "expected", lambda: ["float sieve"])
    assert stress.main(arguments) == 0
    monkeypatch.setattr(paths, "expected", lambda: ["float sieve", "device in l2"])
    assert stress.main(arguments) == 1
    assert "NEVER REACHED: device in l2" in capsys.readouterr().out
