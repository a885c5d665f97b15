"""The first-order method's threads."""

import joblib
import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx.solvers.first_order import engine


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="one core never runs threads")
@pytest.mark.parametrize("loss", ["zero_one", "cross_entropy"])
def test_threads_change_no_bit_of_the_answer(loss, monkeypatch):
    in_parts, calls = engine.iterate_in_parts, []

    def counted(*arguments):
        calls.append(arguments)
        in_parts(*arguments)

    monkeypatch.setattr(engine, "iterate_in_parts", counted)
    monkeypatch.setattr(engine, "ENTRIES_A_THREAD", 100)
    # Alone, the rows and the sources take more than one batch.
    grid = atv.Grid(np.random.default_rng(0).random((3, 27, 27)) ** 8)

    def solve(n_jobs):
        with joblib.parallel_config("threading", n_jobs=n_jobs):
            solution = atv.AdversarialTraining(grid, atv.Ball(1), loss=loss).solve(
                "primal_dual", tol=1e-3
            )
        return solution.lower, solution.upper

    alone = solve(n_jobs=1)
    assert not calls
    assert solve(n_jobs=4) == alone
    assert calls
