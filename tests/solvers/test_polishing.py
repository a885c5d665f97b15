"""Polishing the prices of a point that is already accurate."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array, diags_array

from advtv_cvx.solvers.effort import Effort
from advtv_cvx.solvers.first_order.polishing import PolishingEngine
from advtv_cvx.solvers.first_order.program import Answer, Program

N = 10
# Minimise x_0^2 / 2 - x_9, where x never rises: x = 1, and each row has the price 1.
CHAIN = replace(
    Program.blank(N),
    linear=-np.eye(N)[-1],
    quadratic=np.eye(N)[0],
    low=np.full(N, -100.0),
    high=np.full(N, 100.0),
    matrix=csr_array(diags_array([-1.0, 1.0], offsets=[0, 1], shape=(N - 1, N))),
    limits=np.zeros(N - 1),
    row_weights=np.ones(N - 1),
)


def polished(x):
    engine, noise = PolishingEngine(Effort(), 0), np.random.default_rng(0).normal(size=N - 1)
    return engine, *engine.polished(CHAIN, 1e-4, Answer(x, 1 + noise / 10))


def test_noisy_prices_become_the_true_ones():
    engine, prices, gap = polished(np.ones(N))
    assert prices == pytest.approx(1, abs=1e-4)
    assert 0 <= gap <= 1e-4 and not engine.is_stuck


def test_no_prices_close_the_gap_of_a_poor_point():
    engine, _, gap = polished(np.zeros(N))
    assert gap >= 1 / 2 and engine.is_stuck
