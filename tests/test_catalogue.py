"""Every known value in problems/ is bracketed and certified. ADVTV_SLOW=1 adds the large cases."""

import os
from pathlib import Path

import numpy as np
import pytest

import advtv_cvx as atv
from problems import Case, catalogue, disc, linear_model, mnist, three_points, wine

SOLVERS = {
    "small": ["auto", "CLARABEL", "SCS", "HIGHS"],
    "medium": ["auto", "CLARABEL"],
    "large": ["auto"],
}
LARGE_FOR_CLARABEL = {"mnist 3 v 7, 5000"}
slow = pytest.mark.skipif(os.environ.get("ADVTV_SLOW") != "1", reason="slow: set ADVTV_SLOW=1")


@pytest.mark.parametrize(
    ("case", "solver"),
    [
        pytest.param(
            case, solver, id=f"{case.name}-{solver}", marks=[slow] * (case.size == "large")
        )
        for case in catalogue()
        for solver in SOLVERS[case.size] + ["CLARABEL"] * (case.name in LARGE_FOR_CLARABEL)
    ],
)
def test_known_value(case: Case, solver: str) -> None:
    try:
        problem = case.build()
    except FileNotFoundError as error:
        pytest.skip(str(error))
    solution = problem.solve(solver)
    assert solution.certified
    assert case.agrees(solution.lower, solution.upper), (solution, case.value)


def test_names_are_distinct() -> None:
    assert len({case.name for case in catalogue()}) == len(catalogue())


def test_a_bracket_that_misses_the_value_does_not_agree() -> None:
    case = Case("", wine.problem, 0.25, margin=0.005)
    assert case.agrees(0.254, 0.3) and case.agrees(0.2, 0.246)
    assert not case.agrees(0.256, 0.3) and not case.agrees(0.2, 0.244)


def test_best_hard_classifiers() -> None:
    for entry in (three_points, wine):
        assert entry.problem().solve_hard().risk == pytest.approx(entry.HARD_VALUE, abs=1e-9)


@pytest.mark.parametrize("weight", [0, 0.4, 1.5])
def test_linear_model_is_the_lasso(weight: float) -> None:
    problem, slope = linear_model.problem(weight)
    assert atv.solve(problem, solver="CLARABEL").certified
    # Binning adds spacing^2 / 12 to the variance, which takes 1e-4 off the slope.
    assert slope.value == pytest.approx(linear_model.slope(weight), abs=2e-4)


def test_disc_sinks_at_perimeter_over_area() -> None:
    u, space = disc.start(48, radius=4)
    states = atv.tv_flow(u, space, 0.02, 2)
    sunk = 1 - states[1:, u > 0].mean(axis=1)
    # A ball of four cells is not quite round, and reaches less far than eps in most directions.
    assert sunk == pytest.approx(1 - disc.height(np.array([0.02, 0.04])), rel=0.1)
    assert states.mean(axis=(1, 2)) == pytest.approx(u.mean(), abs=1e-4)


def test_mnist_takes_the_first_of_each_class_in_file_order(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match="ADVTV_MNIST"):
        mnist.arrays([3, 7], folder=tmp_path)
    pixels = np.arange(0, 256, 51, dtype=np.uint8)[:, None]
    np.savez(tmp_path / "mnist_train.npz", X=pixels, y=[7, 1, 3, 7, 7, 3])
    X, y = mnist.arrays([3, 7], 2, tmp_path)
    assert X.ravel().tolist() == [0, 0.4, 0.6, 1] and y.tolist() == [7, 3, 7, 3]
