"""Rudin-Osher-Fatemi denoising on the unit interval or square, with the nonlocal TV.

Closed form, for a unit step in the middle and balls of one cell: the TV is the height of the jump,
so each half moves by 2 w towards the other, where w <= 1/4 is the weight. The optimum is w - 2 w^2.
"""

import numpy as np

import advtv_cvx as atv
from problems import Case


def uniform(shape: tuple[int, ...]) -> atv.Grid:
    """Two classes of the same uniform density, whose TV tends to the unweighted one."""
    return atv.Grid(np.ones((2, *shape)), 1 / shape[0], 0.5 / shape[0])


def problem(signal: np.ndarray, radius: float, weight: float) -> atv.Denoising:
    """With l2 balls of ``radius`` cells."""
    return atv.Denoising(uniform(signal.shape), atv.Ball(radius / len(signal)), signal, weight)


CASES = [Case("denoised step", lambda: problem(np.repeat([0, 1], 20), 1, 0.1), 0.1 - 2 * 0.1**2)]
