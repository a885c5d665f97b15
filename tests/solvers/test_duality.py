"""The complete primal and dual problems, and the lazy solve, against the brute force."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx._memory import OwnPeak, release_freed_memory
from tests import brute_force, stress
from tests.instances import NORMS, Instance, seeded


@pytest.mark.parametrize("seed", range(60))
def test_primal_equals_dual_equals_brute_force(seed):
    instance = seeded(seed)
    problem, value = instance.problem(), float(instance.optimum()[1])
    solver = "HIGHS" if instance.loss == "zero_one" else "CLARABEL"
    assert problem.primal().solve(solver) == pytest.approx(value, abs=1e-6)
    assert problem.dual().solve(solver) == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("n_classes", [3, 4, 5])
def test_crowded_lattices_with_conflicts_of_every_size(either_path, n_classes, norm):
    rng = np.random.default_rng(n_classes)
    for dimension, closed in [(2, True), (3, True), (3, False), (4, True)]:
        places = tuple(map(tuple, rng.integers(3, size=(10, dimension)).tolist()))
        labels = tuple(i % n_classes for i in range(10))
        eps_squared = {"l1": 4, "l2": 2, "linf": 1}[norm]
        instance = Instance(
            *("samples", n_classes, places, labels, tuple(rng.integers(1, 4, 10).tolist())),
            norm=norm,
            squared_eps=eps_squared,
            closed=closed,
        )
        outcome = stress.judge(instance, solver="CLARABEL")
        assert outcome.verdict == stress.OK, outcome.detail
        assert instance.problem().space.n_nodes == instance.model.n_nodes


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("size", [10**3, 10**6, 10**9])
def test_nearly_degenerate_sets_at_and_around_the_radius_where_they_meet(size, norm):
    rng = np.random.default_rng(size)
    for _ in range(6):
        corners = rng.integers(2, size=(5, rng.integers(2, 5)))
        places = tuple(map(tuple, (size * corners + rng.integers(2, size=corners.shape)).tolist()))
        tie = Instance("samples", 5, places, tuple(range(5)), (1,) * 5, norm=norm, dtype="int64")
        critical = brute_force.squared_radius(places, norm)
        for factor, closed in [(0, True), (0, False), (1, False), (-1, True)]:
            square = critical * (1 + Fraction(factor, 10**11))
            outcome = stress.judge(replace(tie, squared_eps=square, closed=closed), solver="HIGHS")
            assert outcome.verdict in (stress.OK, stress.NEAR_TIE), (places, outcome.detail)


@pytest.mark.parametrize("lazy", [True, False])
@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("solver", ["CLARABEL", "scs", "Highs"])
def test_every_form_with_every_solver(large_path, solver, form, lazy):
    for seed, space in enumerate(["samples", "grid", "metric"]):
        instance = seeded(seed, space=space, loss="zero_one", n_classes=3, caps=False)
        outcome = stress.judge(instance, solver=solver, form=form, lazy=lazy)
        assert outcome.verdict == stress.OK, outcome.detail


@pytest.mark.parametrize("loss", ["zero_one", "cross_entropy"])
@pytest.mark.parametrize("seed", range(8))
def test_the_dual_on_conflicts_alone(seed, loss):
    instance = seeded(seed, space="samples", loss=loss)
    outcome = stress.judge(instance, solver="CLARABEL", form="dual")
    assert outcome.verdict in (stress.OK, stress.INFEASIBLE), outcome.detail


@pytest.mark.parametrize("seed", range(30))
def test_solve_hard_finds_the_best_of_all_hard_classifiers(seed):
    rng = np.random.default_rng(seed)
    while True:  # until hardness costs something
        instance = seeded(rng, loss="zero_one", n_classes=2 + seed % 2)
        if instance.space == "samples" and instance.adversary != "ball":
            continue
        if instance.n_classes**instance.model.n_places <= 250:
            soft = instance.optimum()[0]
            if soft < math.inf and instance.optimum(hard=True)[0] > soft + 1e-6:
                break
    outcome = stress.judge(instance, hard=True)
    assert outcome.verdict in (stress.OK, stress.INFEASIBLE), outcome.detail


def test_solve_hard_refuses_what_is_no_integer_program():
    data = atv.Samples([0, 1], [0, 1])
    with pytest.raises(ValueError, match="0-1 loss"):
        atv.AdversarialTraining(data, atv.Ball(1), loss="cross_entropy").solve_hard()
    with pytest.raises(ValueError, match="Grid"):
        atv.AdversarialTraining(data, atv.TransportCost(1)).solve_hard()


def test_the_dual_compiles_in_memory_that_follows_its_arcs():
    """With 55,000 arcs and 2,000 masses, four bytes for each pair of them are 440 MB."""
    dual = atv.AdversarialTraining(atv.Grid(np.ones((2, 32, 32))), atv.Ball(3.1)).dual()
    release_freed_memory()
    peak = OwnPeak()
    before = peak.mb()
    dual.get_problem_data("CLARABEL")
    assert peak.mb() - before < 200
