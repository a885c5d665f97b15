"""How the first-order engine paces itself: its threads, and the balance of its steps."""

from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_array

from advtv_cvx.solvers.effort import Effort
from advtv_cvx.solvers.first_order import engine as module
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
from advtv_cvx.solvers.first_order.program import Answer, Program

N, N_CHECKS = 9, 40
# Neighbours on an odd ring sum to at most 1, so the largest total has a half everywhere.
RING = replace(
    Program.blank(N),
    linear=-np.ones(N),
    matrix=csr_array(np.eye(N) + np.roll(np.eye(N), 1, axis=1)),
    limits=np.ones(N),
    row_weights=np.ones(N),
)
START = Answer(np.linspace(0, 1, N), np.zeros(N))


def checks_on_threads(monkeypatch, wall_seconds):
    """Of two threads that each work for 0.01 s between checks, which take these times."""
    clocks, wanted_threads = SimpleNamespace(wall=0.0, busy=0.0), []
    clocks.perf_counter, clocks.process_time = lambda: clocks.wall, lambda: clocks.busy
    advance = module.Iteration.advance

    def timed_advance(iteration, count):
        advance(iteration, count)
        if count > 1:
            clocks.wall += wall_seconds[len(wanted_threads)]
            clocks.busy += 0.02
            wanted_threads.append(iteration.n_threads)

    monkeypatch.setattr("advtv_cvx._threads.time", clocks)
    monkeypatch.setattr(module, "ENTRIES_A_THREAD", 1)
    monkeypatch.setattr(module, "n_workers", lambda: 2)
    monkeypatch.setattr(module, "numba_threads", lambda wanted: nullcontext(1))
    monkeypatch.setattr(module.Iteration, "advance", timed_advance)
    engine = FirstOrderEngine(Effort(), N_CHECKS // 2 * FirstOrderEngine.check_every)
    for _ in range(2):
        engine(RING, -1.0, START)
    return wanted_threads.count(2)


def test_threads_outlast_brief_interruptions(monkeypatch):
    assert checks_on_threads(monkeypatch, ([0.03] + [0.01] * 7) * 5) == N_CHECKS


@pytest.mark.parametrize("n_free", [0, 10])
def test_threads_that_wait_for_cores_are_given_up_for_good(monkeypatch, n_free):
    wall_seconds = [0.01] * n_free + [0.5] + [0.01] * N_CHECKS
    assert checks_on_threads(monkeypatch, wall_seconds) == n_free + 1


def test_short_waits_add_up(monkeypatch):
    assert 1 < checks_on_threads(monkeypatch, [0.03] * N_CHECKS) < 10


@pytest.mark.parametrize(("slack", "is_kept"), [(1.0, False), (1e6, True)])
def test_the_optimum_is_found_whether_or_not_the_balance_is_kept(slack, is_kept):
    engine = FirstOrderEngine(Effort(), 10_000, balance=0.1, balance_slack=slack)
    assert engine(RING, 1e-9, START).x == pytest.approx(0.5, abs=1e-6)
    assert (engine.balance == 0.1) == is_kept
