"""A primal-dual interior-point method, whose points always satisfy the rows."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import time_left
from advtv_cvx.model.losses.base import Loss
from advtv_cvx.solvers.effort import Effort

MAX_STEPS = 500
CENTRING = 0.2  # each step aims at this share of the present gap
TO_BOUNDARY = 0.99  # of the longest step
RIDGE = 1e-14  # of the diagonal, which keeps the pivots positive under rounding


class Program(NamedTuple):
    """Minimise mass @ loss(the first entries of x), subject to matrix @ x <= limits."""

    loss: Loss
    mass: Floats
    matrix: sparse.csr_array
    limits: Floats

    def value(self, x: Floats) -> float:
        return float(self.mass @ self.loss.of(x[: len(self.mass)]))

    def pull(self, x: Floats) -> Floats:
        """The negative gradient."""
        pull = np.zeros(len(x))
        pull[: len(self.mass)] = self.mass * self.loss.slope(x[: len(self.mass)])
        return pull


def minimise(
    program: Program, x: Floats, accuracy: float, effort: Effort
) -> tuple[Floats, Floats, str]:
    """From a point strictly inside the rows: the last point, the rows' prices, and a status."""
    effort.count_round(program.matrix.shape)
    room = program.limits - program.matrix @ x
    prices = program.pull(x) @ x / len(room) / room
    for _ in range(MAX_STEPS):
        gap = prices @ room + np.abs(program.pull(x) - program.matrix.T @ prices) @ x
        if gap <= accuracy * max(1.0, program.value(x)):
            return x, prices, "optimal"
        if time_left() <= 0:
            break
        effort.count_iterations(1)
        target = CENTRING * gap / len(room)
        move = _newton_move(program, x, room, prices, target)
        room_change = -(program.matrix @ move)
        price_change = (target - prices * room_change) / room - prices
        step = min(_longest_step(room, room_change), _longest_step(prices, price_change))
        x, room, prices = x + step * move, room + step * room_change, prices + step * price_change
    return x, prices, "optimal_inaccurate"


def _newton_move(
    program: Program, x: Floats, room: Floats, prices: Floats, target: float
) -> Floats:
    """Toward the point at which each row's room times its price is ``target``."""
    matrix, pull, steepness = program.matrix, program.pull(x), program.loss.steepness
    assert steepness is not None
    # Where the prices outweigh the pull, the true curvature would let a score fall much too far.
    force = np.where(pull > 0, np.maximum(pull, matrix.T @ prices), 0.0)
    system = matrix.T @ sparse.diags_array(prices / room) @ matrix
    system += sparse.diags_array(steepness * force / x + RIDGE * system.diagonal())
    factors = splu(
        system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
    )
    return factors.solve(pull - matrix.T @ (target / room))


def _longest_step(values: Floats, changes: Floats) -> float:
    """Up to 1, and such that the values stay positive."""
    return TO_BOUNDARY / max(TO_BOUNDARY, float((-changes / values).max()))
