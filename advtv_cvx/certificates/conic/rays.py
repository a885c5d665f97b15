"""Checks of the rays that show a conic form to be infeasible or unbounded.

A ray has no natural size, and one entry may matter however small it is. So each sum that should
vanish is judged beside its own terms.
"""

import math
from collections.abc import Iterator

import numpy as np

from advtv_cvx._arrays import TINY, Floats
from advtv_cvx.certificates.conic.bounds import DualBounds
from advtv_cvx.certificates.conic.program import ConeProgram

CANCELLED = 0.01  # of its terms: a larger slope on a free variable is no noise, however small
LEAST_FALL = 1e-7  # of the objective's terms
CURVED_ROUNDING = 1e-13  # a ray that misses a curved cone by more may be a tangent
NOISE_LEVELS = (0.0, 1e-10, 1e-8, 1e-6, 1e-4)  # of the largest entry


def _cleaned(ray: Floats) -> Iterator[Floats]:
    """An interior-point method leaves noise where a ray should be 0."""
    ray = np.where(np.isfinite(ray), ray, 0.0)
    for level in NOISE_LEVELS:
        yield np.where(np.abs(ray) > level * np.abs(ray).max(), ray, 0.0)


def infeasible_up_to(program: ConeProgram, y: Floats) -> float:
    """The ray y proves that no point up to this size is feasible: inf for all, 0 for none."""
    bounds = DualBounds(program.without_objective())
    return max(bounds.positive_up_to(ray, CANCELLED) for ray in _cleaned(y))


def ray_residual(program: ConeProgram, direction: Floats) -> float:
    """How far a direction is from staying feasible and flat; inf unless the objective falls."""
    return min(_residual(program, ray) for ray in _cleaned(direction))


def _residual(program: ConeProgram, ray: Floats) -> float:
    if not -program.c @ ray > LEAST_FALL * (np.abs(program.c) @ np.abs(ray)):
        return math.inf
    terms = program.sizes_of_A @ np.abs(ray)
    for group in program.cones.groups:
        terms[group.rows] = terms[group.rows].max(axis=1, keepdims=True)
    moves = np.where(terms > 0, program.cones.violations(-(program.A @ ray)), 0.0)
    curved = slice(program.cones.n_linear, None)
    if (moves[curved] > CURVED_ROUNDING * terms[curved]).any():
        return math.inf
    bends = np.abs(program.P @ ray) / np.maximum(abs(program.P) @ np.abs(ray), TINY)
    return float(max(np.max(moves / np.maximum(terms, TINY)), bends.max()))
