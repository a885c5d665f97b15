"""What the tests of Hamming and angular balls share."""

import numpy as np
import pytest
from scipy.optimize import linprog

import advtv_cvx as atv
from advtv_cvx.geometry.conflicts.witnesses import Witnesses


def packing_risk(conflicts, n_rows):
    """The floor of rows of equal weight, from a list of all their conflicts."""
    rows = np.array([np.isin(np.arange(n_rows), conflict) for conflict in conflicts], dtype=float)
    return 1 + linprog(-np.ones(n_rows) / n_rows, rows, np.ones(len(rows)), bounds=(0, 1)).fun


def random_options(rng, n_classes, n_columns, sizes):
    """A radius for each class, and the arguments of a ball that has those."""
    radii = rng.choice([0, *sizes], n_classes)
    radii[0] = rng.choice(sizes)
    eps = dict(enumerate(radii.tolist()))
    if rng.random() < 0.5:
        eps, radii[:] = eps[0], eps[0]
    options = {"closed": bool(rng.integers(2))}
    options["fixed"] = [n_columns - 1] if rng.random() < 0.3 else []
    if rng.random() < 0.3:
        options["attackers"] = rng.choice(n_classes, rng.integers(1, n_classes), replace=False)
        radii[~np.isin(np.arange(n_classes), options["attackers"])] = 0
    return radii, eps, options


def solved(data, ball, risk, solver="auto"):
    """Certified at this risk, which its classifier also suffers where the attack lands."""
    solution = atv.AdversarialTraining(data, ball).solve(solver)
    assert solution.certified
    assert solution.lower - 1e-9 <= risk <= solution.upper + 1e-9
    attack = solution.attack
    f = solution.classifier.predict_proba(data.to_frame(attack.points))
    right = f[np.arange(len(f)), np.searchsorted(data.classes, attack.labels)]
    assert attack.mass @ (1 - right) == pytest.approx(risk, abs=1e-5)
    return solution


def check_everything(data, ball, risk, path):
    """Each solver, the atoms, a loss, a cap, a TV weight and a saved file."""
    is_binary = len(data.classes) == 2
    for solver in ["flow" if is_binary else "CLARABEL", "primal_dual"]:
        solution = solved(data, ball, risk, solver)
    solution.save(path)
    loaded = atv.load(path, data=data)
    assert loaded.certified
    assert loaded.statement.space.adversary == ball
    assert np.array_equal(loaded.attack.points, solution.attack.points)
    assert atv.AdversarialTraining(data, ball).primal().solve("HIGHS") == pytest.approx(risk)
    assert atv.AdversarialTraining(data, ball, loss="cross_entropy").solve().certified
    capped = atv.AdversarialTraining(data, ball, constraints=[atv.MaxClassError(0, 0.1)])
    solution = capped.solve()
    assert solution.certified
    assert capped.primal().solve("HIGHS") == pytest.approx(solution.upper, abs=1e-5)
    weighted = atv.AdversarialTraining(data, ball, tv_weight=ball.eps / 2)
    solution = weighted.solve()
    assert solution.certified
    assert weighted.primal().solve("HIGHS") == pytest.approx(solution.upper, abs=1e-5)


def with_witness(solution, source, anchor, offset):
    """The cost of a move to a witness that no solver made."""
    space = solution.statement.space
    witnesses = Witnesses(np.array([anchor]), np.array([offset], dtype=float))
    return space.move_costs(np.array([source]), np.array([space.n_nodes]), witnesses)[0]
