"""Problems small enough to solve on paper, each of which defeats a plausible shortcut."""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import advtv_cvx as atv
from tests import brute_force

ROWS = json.loads(Path(__file__).with_name("tiny_cases.json").read_text())
CASES = {row["name"]: row for row in ROWS}


def exact(value):
    """The number as it is written: 0.1 is one tenth."""
    return [exact(item) for item in value] if isinstance(value, list) else Fraction(str(value))


def floats(value):
    return np.array(exact(value), dtype=float)[()]


def problem_of(row):
    points = floats(row["points"]).astype(np.uint8 if "uint8" in row["name"] else float)
    weights = floats(row["weights"]) if "weights" in row else None
    if "tau" in row:
        adversary = atv.TransportCost(row["tau"])
    else:
        adversary = atv.Ball(floats(row["eps"]), norm=row["norm"], closed=row.get("closed", True))
    limit = row.get("max_class_0_error")
    return atv.AdversarialTraining(
        atv.Samples(points, row["labels"], weights),
        adversary,
        loss=row.get("loss", "zero_one"),
        tv_weight=floats(row["tv_weight"]) if "tv_weight" in row else None,
        constraints=[atv.MaxClassError(0, floats(limit))] if limit else [],
    )


def solvers_of(row):
    two_classes = len(set(row["labels"])) == 2
    can_flow = two_classes and "eps" in row and "max_class_0_error" not in row
    solvers = ["CLARABEL", "SCS", "primal_dual", "auto"]
    return solvers + ["HIGHS"] * ("loss" not in row) + ["flow"] * can_flow


@pytest.mark.parametrize("name", CASES)
def test_the_brute_force_finds_the_value(name):
    row = CASES[name]
    if "tau" in row:
        price = brute_force.Cost(exact(row["tau"]))
    else:
        price = brute_force.Ball(exact(row["eps"]) ** 2, row.get("closed", True))
    labels, weights = row["labels"], exact(row.get("weights", [1] * len(row["labels"])))
    points = exact(row["points"])
    model = brute_force.on_samples(points, row["norm"], price, labels, weights, max(labels) + 1)
    if "loss" in row:
        lower, upper = brute_force.cross_entropy(model)
        assert upper - 1e-12 <= lower <= row["value"] <= upper
        return
    ratio = exact(row["tv_weight"]) / exact(row["eps"]) if "tv_weight" in row else 1
    caps = [(0, exact(row["max_class_0_error"]))] if "max_class_0_error" in row else []
    assert brute_force.zero_one(model, ratio, caps) == exact(row["value"])
    if "hard_value" in row:
        assert brute_force.hard(model) == exact(row["hard_value"])


@pytest.mark.parametrize(
    ("name", "solver"), [(row["name"], solver) for row in ROWS for solver in solvers_of(row)]
)
def test_the_value_is_bracketed_and_certified(name, solver):
    solution = problem_of(CASES[name]).solve(solver)
    assert solution.lower <= exact(CASES[name]["value"]) <= solution.upper
    assert solution.certified
    assert solution.gap <= 1e-6 * max(1, solution.upper)


@pytest.mark.parametrize("name", CASES)
def test_plain_solves_of_the_primal_and_the_dual_give_a_certified_pair(name):
    problem = problem_of(CASES[name])
    primal, dual, value = problem.primal(), problem.dual(), floats(CASES[name]["value"])
    assert primal.solve("CLARABEL") == pytest.approx(value, abs=1e-6)
    assert dual.solve("CLARABEL") == pytest.approx(value, abs=1e-6)
    u, walk, prices = (
        getattr((primal.var_dict | dual.var_dict).get(key), "value", None)
        for key in ("u", "Psi", "multipliers")
    )
    certificate = problem.certify(u, walk, multipliers=prices, tol=1e-4)
    assert certificate.lower <= exact(CASES[name]["value"]) <= certificate.upper
    # A solver's answer may break a cap by a hair, and then it bounds nothing.
    assert certificate.certified or (prices is not None and math.isinf(certificate.upper))


@pytest.mark.parametrize("name", [row["name"] for row in ROWS if "hard_value" in row])
def test_the_best_hard_classifier_is_worse(name):
    row = CASES[name]
    hard = problem_of(row).solve_hard()
    assert hard.classifier.is_hard
    assert exact(row["hard_value"]) <= hard.risk <= exact(row["hard_value"]) + 1e-9
    assert hard.soft.lower <= exact(row["value"]) <= hard.soft.upper
    assert not hard.certified


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("closed", "value"), [(True, 0.5), (False, 0)])
def test_every_pair_of_pixels_16_apart_ties_at_8_over_255(dtype, closed, value):
    rows = np.repeat(np.arange(240), 2)
    pixels = (rows + np.tile([0, 16], 240)).astype(dtype) / dtype(255)
    data = atv.Samples(np.column_stack([pixels, rows.astype(dtype) / 8]), np.tile([0, 1], 240))
    solution = atv.AdversarialTraining(data, atv.Ball(8 / 255, norm="linf", closed=closed)).solve()
    assert solution.lower <= value <= solution.upper


@pytest.mark.parametrize(("cells", "eps", "value"), [(7, 0.3, 0.5), (4, 0.15, 0)])
def test_on_a_grid_the_classes_meet_only_at_a_cell(cells, eps, value):
    grid = atv.Grid(np.eye(cells)[[0, -1]], spacing=0.1)
    solution = atv.AdversarialTraining(grid, atv.Ball(eps)).solve()
    assert solution.lower <= value <= solution.upper
