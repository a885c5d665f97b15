"""Proposition 3.17 of Bungert and Schmitt, on the unit cube in N dimensions.

Away from the border, div_eps(rho grad_eps u) / (C_N eps^N) tends to div(rho grad u), where C_N is
the integral of z_1^2 over the unit ball. Here rho = 1/2 + x_1 and u = sin(3 (x_1 + ... + x_N)), so
the limit is 3 cos - 9 N rho sin of the same angle.
"""

import math

import numpy as np

import advtv_cvx as atv


def both_sides(radius: int, cells: int, dimension: int = 1) -> tuple[np.ndarray, ...]:
    """The cells farther than eps from the border, and there the nonlocal operator and its limit.

    eps is ``radius`` + 1/2 cells, so that on a line a ball is made of whole cells.
    """
    eps = (radius + 0.5) / cells
    grid = atv.Grid.from_functions([lambda p: 0.5 + p[:, 0]], [(0, 1)] * dimension, cells)
    space, points = atv.discretize(grid, atv.Ball(eps)), grid.centres
    angle = 3 * points.sum(axis=1)
    field = space.sources.mass[space.arcs.source] * atv.nonlocal_gradient(np.sin(angle), space)
    constant = math.pi ** (dimension / 2) / (dimension + 2) / math.gamma(dimension / 2 + 1)
    operator = atv.nonlocal_divergence(field, space) / (constant * eps**dimension)
    limit = 3 * np.cos(angle) - 9 * dimension * (0.5 + points[:, 0]) * np.sin(angle)
    inner = (np.abs(points - 0.5) < 0.5 - eps).all(axis=1)
    return points[inner], operator[inner], limit[inner]


def error(radius: int, cells: int, dimension: int = 1) -> float:
    """The largest difference between the two sides, relative to the largest value of the limit."""
    _, operator, limit = both_sides(radius, cells, dimension)
    return float(np.abs(operator - limit).max() / np.abs(limit).max())
