"""What an attack settles about the optimal sets, against cuts that are told nothing."""

from dataclasses import replace

import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx.solvers.flow import extremes
from advtv_cvx.solvers.flow.extremes import Known, extreme_scores
from problems import moons_grid, moons_samples


def samples(weights=None, **options):
    data = atv.Samples(*moons_samples.arrays(1500), weights)
    return atv.AdversarialTraining(data, atv.Ball(0.03), **options)


PROBLEMS = {
    "equal weights": samples,
    "uneven weights": lambda: samples(np.random.default_rng(0).lognormal(0, 12, 1500)),
    "light tv": lambda: samples(tv_weight=0.015),
    "heavy tv": lambda: samples(tv_weight=0.06),
    "grid": lambda: atv.AdversarialTraining(moons_grid.grid(40), atv.Ball(0.05)),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_poor_attack_or_bound_changes_nothing(name, monkeypatch):
    solution = PROBLEMS[name]().solve("flow")
    statement, attack = solution.statement, solution.attack
    idle = atv.Attack.to_nodes(attack.space, attack.space.sources.home)
    sparse = replace(attack, share=attack.share * (attack.source % 97 > 0))
    knowns = [Known(walk, solution.upper) for walk in (attack, idle, sparse)]
    found = [extreme_scores(statement, known) for known in [*knowns, Known(attack, np.inf)]]
    monkeypatch.setattr(extremes, "SETTLED_FROM", np.inf)
    expected = extreme_scores(statement, knowns[0])
    for scores in found:
        np.testing.assert_array_equal(scores, expected)


def test_an_optimal_attack_on_equal_weights_leaves_nothing_to_cut(monkeypatch):
    monkeypatch.delattr(extremes, "upper_side")
    counts = atv.blame(samples().solve())["lost"].value_counts()
    assert counts.min() > 0 and counts.sum() == 1500
