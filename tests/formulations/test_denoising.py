"""The proximal map of the total variation, and its flow."""

import numpy as np
import pytest

import advtv_cvx as atv
from tests import brute_force
from tests.instances import with_tv

PAIR = atv.Grid(np.ones((2, 2)), spacing=0.5)  # at eps 1/2, TV(u) = |u_1 - u_0|


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "primal_dual", "flow", "auto"])
@pytest.mark.parametrize("seed", range(6))
def test_the_minimiser_is_within_the_stated_distance(large_path, seed, solver):
    instance, _ = with_tv(seed, n_classes=2 if seed % 2 else 3)
    signal = np.array(instance.signal)
    if solver == "flow":
        instance, _ = with_tv(seed, n_classes=2)
        signal = np.array(instance.signal).reshape(instance.n_nodes, -1)[:, 0]
    ratio, volume = instance.exact_ratio, instance.volume
    lower, upper, minimiser = brute_force.denoising(instance.model, signal, ratio, volume)
    problem = atv.Denoising(instance.data(), instance.attacker(), signal, instance.tv_weight)
    solution = problem.solve(solver)
    assert solution.certified and solution.lower <= upper and lower <= solution.upper
    distance = np.sqrt(float(volume) * np.sum((solution.u - minimiser) ** 2))
    assert distance <= solution.distance_bound + np.sqrt(2 * float(upper - lower))
    residual = float(volume) * (signal - solution.u) - instance.tv_weight * solution.subgradient
    assert np.sum(residual**2) / float(volume) <= 2 * solution.gap + 1e-15
    assert problem.certify(solution.u, solution.attack).certified


@pytest.mark.parametrize(("weight", "u"), [(0, [0, 1]), (0.1, [0.2, 0.8]), (3, [0.5, 0.5])])
def test_two_cells_by_hand(weight, u):
    solution = atv.Denoising(PAIR, atv.Ball(0.5), [0, 1], weight).solve(tol=1e-10)
    assert solution.u == pytest.approx(u, abs=1e-4)


def test_the_flow_closes_a_jump_at_constant_speed_and_then_stops():
    states = atv.tv_flow([0, 1], atv.discretize(PAIR, atv.Ball(0.5)), 0.1, 4, tol=1e-10)
    rise = np.array([0, 0.2, 0.4, 0.5, 0.5])
    assert states == pytest.approx(np.column_stack([rise, 1 - rise]), abs=1e-4)


def test_the_flow_of_an_image_keeps_its_shape_and_mean_and_lowers_its_tv():
    image = np.random.default_rng(0).random((6, 5))
    space = atv.discretize(atv.Grid(np.ones((2, 6, 5))), atv.Ball(1.5))
    states = atv.tv_flow(image, space, 1.0, 3, tol=1e-9)
    assert states.shape == (4, 6, 5)
    assert states.mean(axis=(1, 2)) == pytest.approx(image.mean(), abs=1e-5)
    assert (np.diff([atv.nonlocal_tv(state, space).value for state in states]) < 0).all()


def test_the_certificate_names_what_is_wrong():
    problem = atv.Denoising(PAIR, atv.Ball(0.5), [0, 1], 0.1)
    walk = problem.solve().attack
    assert problem.certify([0.2, 0.8], walk).certified
    assert problem.certify([0.3, 0.9], walk).failed == ("residual is a divergence", "duality gap")
    assert "subgradient" in problem.certify([0.8, 0.2], walk).failed
    assert "finite values" in problem.certify([0.2, np.nan], walk).failed


def test_a_plain_solve_of_both_forms_is_certified():
    instance, _ = with_tv(3)
    problem = instance.problem()
    primal, dual = problem.primal(), problem.dual()
    primal.solve("CLARABEL")
    dual.solve("CLARABEL")
    assert problem.certify(primal.var_dict["u"].value, dual.var_dict["Psi"].value).certified


@pytest.mark.parametrize("solver", ["auto", "flow", "primal_dual"])
@pytest.mark.parametrize(("height", "step"), [(1e-3, 1e-5), (1, 1e-5)])
def test_a_faint_jump_or_a_short_step_still_moves(solver, height, step):
    # Two cells of volume 1 and TV = |u1 - u0| / 2: each side moves at speed 1/2.
    space = atv.discretize(atv.Grid(np.ones((2, 2))), atv.Ball(1))
    last = atv.tv_flow([0, height], space, step, 4, solver=solver)[-1]
    assert [last[0], height - last[1]] == pytest.approx([2 * step] * 2, rel=0.02)


NOISY = np.pad(np.ones((4, 4)), 2) + 0.2 * np.random.default_rng(0).normal(size=(8, 8))


@pytest.mark.parametrize("height", [1, 1e-6])
@pytest.mark.parametrize("spacing", [1 / 16, 1e-5, 1e3])
def test_the_units_change_neither_the_verdicts_nor_the_answer(spacing, height):
    def denoising(spacing, height):
        grid, weight = atv.Grid(np.ones((2, 8, 8)), spacing), 20 * spacing**3 * height
        return atv.Denoising(grid, atv.Ball(spacing), height * NOISY, weight)

    problem = denoising(spacing, height)
    solution = problem.solve()
    assert solution.certified
    assert solution.u / height == pytest.approx(denoising(1, 1).solve().u, abs=5e-3)
    assert not problem.certify(np.zeros((8, 8)), solution.attack)
    with pytest.warns(atv.NotCertifiedWarning):
        problem.solve(time_limit=0)


@pytest.mark.parametrize("columns", [(), (2,)])
@pytest.mark.parametrize("spacing", [1e-3, 1e-5, 1e-8])
def test_an_overwhelming_weight_gives_the_mean(spacing, columns):
    signal = np.multiply.outer(NOISY, np.ones(columns))
    problem = atv.Denoising(atv.Grid(np.ones((2, 8, 8)), spacing), atv.Ball(spacing), signal, 0.02)
    solution = problem.solve()
    assert solution.certified and solution.u == pytest.approx(NOISY.mean(), abs=1e-3)
    assert not problem.certify(np.zeros(signal.shape), solution.attack)
