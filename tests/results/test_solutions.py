"""Solutions are immutable and picklable, and a solve keeps to its tolerance and its time."""

import pickle
import time

import numpy as np
import pytest

import advtv_cvx as atv
from tests.instances import seeded

KINDS = [
    {"space": "samples", "adversary": "ball", "loss": "zero_one", "n_classes": 3, "caps": False},
    {"space": "samples", "adversary": "cost", "loss": "zero_one", "caps": False},
    {"space": "grid", "adversary": "function", "loss": "zero_one", "caps": False},
    {"space": "metric", "loss": "cross_entropy"},
    {"space": "grid", "loss": "denoising"},
]


@pytest.mark.parametrize("traits", KINDS)
def test_a_solution_is_immutable_before_and_after_pickling(traits):
    problem = seeded(1, **traits).problem()
    original = problem.solve()
    for solution in (original, pickle.loads(pickle.dumps(original))):
        assert solution.certificate == original.certificate
        is_denoising = traits["loss"] == "denoising"
        answer = solution.u if is_denoising else solution.classifier
        assert problem.certify(answer, solution.attack).certified
        for owner, name in [
            (solution, "lower"),
            (solution, "attack"),
            (solution.certificate, "upper"),
        ]:
            with pytest.raises(AttributeError):
                setattr(owner, name, 0)
        walk = solution.attack
        for array in (
            walk.share,
            walk.space.sources.mass,
            answer if is_denoising else answer.scores,
        ):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 0


def noise(n_classes):
    rng = np.random.default_rng(0)
    return atv.Samples(rng.normal(size=(60, 2)), np.arange(60) % n_classes)


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "primal_dual"])
@pytest.mark.parametrize("tol", [1e-2, 1e-9])
def test_the_gap_is_within_tol(solver, tol):
    solution = atv.AdversarialTraining(noise(3), atv.Ball(0.3)).solve(solver, tol=tol)
    assert solution.certified and 0 <= solution.gap <= tol
    assert solution.solver == solver


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "HIGHS", "primal_dual", "flow", "auto"])
def test_with_no_time_the_bracket_is_still_true(solver):
    problem = atv.AdversarialTraining(noise(2), atv.Ball(0.2))
    with pytest.warns(atv.NotCertifiedWarning, match="time_limit"):
        solution = problem.solve(solver, time_limit=0)
    assert not solution.certified
    assert solution.lower <= problem.primal().solve("HIGHS") <= solution.upper <= 0.5 + 1e-12


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "HIGHS", "primal_dual"])
def test_a_long_solve_stops_near_its_time_limit(solver):
    grid = atv.Grid(np.random.default_rng(0).random((3, 90, 90)) ** 8)
    atv.AdversarialTraining(noise(3), atv.Ball(0.3)).solve(solver)  # loads the compiled code
    start = time.perf_counter()
    with pytest.warns(atv.NotCertifiedWarning, match="Time ran out"):
        solution = atv.AdversarialTraining(grid, atv.Ball(2)).solve(
            solver, time_limit=0.3, tol=1e-9
        )
    assert time.perf_counter() - start < 5
    assert 1 - grid.masses.max(axis=0).sum() - 1e-9 <= solution.lower <= solution.upper <= 2 / 3


def test_progress_sees_brackets_that_only_narrow(large_path):
    seen, grid = [], atv.Grid(np.random.default_rng(0).random((2, 8, 8)) ** 8)
    final = atv.AdversarialTraining(grid, atv.Ball(1)).solve("CLARABEL", progress=seen.append)
    lowers, uppers = zip(*[(s.lower, s.upper) for s in (*seen, final)], strict=True)
    assert seen and sorted(lowers) == list(lowers) and sorted(uppers) == list(uppers[::-1])


def test_an_interrupt_that_scs_catches_is_not_taken_for_a_failure(monkeypatch):
    import scs

    real = scs.solve

    def interrupted(*arguments, **options):
        result = real(*arguments, **options)
        result["info"] |= {"status": "interrupted", "status_val": -5}
        return result

    monkeypatch.setattr(scs, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        atv.AdversarialTraining(atv.Samples([0, 1], [0, 1]), atv.Ball(1)).solve("SCS")
