"""Least squares for u(x) = a x + b on the two Gaussians, plus a weight w times the TV of u.

Closed form: the TV of a linear function is |a|, so this is the lasso. With var(x) = 2 and
cov(x, label) = 1/2, the best slope is max(1 - w, 0) / 4.
"""

import cvxpy as cp

import advtv_cvx as atv
from problems import gaussians


def problem(weight: float) -> tuple[cp.Problem, cp.Variable]:
    """The CVXPY problem, and its variable a."""
    space = atv.discretize(gaussians.grid(0.1), atv.Ball(gaussians.EPS))
    a, b = cp.Variable(), cp.Variable()
    u = a * space.nodes[:, 0] + b
    squares = space.masses[0] @ cp.square(u) + space.masses[1] @ cp.square(1 - u)
    return cp.Problem(cp.Minimize(squares + weight * atv.nonlocal_tv(u, space))), a


def slope(weight: float) -> float:
    """The best a, before the Gaussians are binned."""
    return max(1 - weight, 0) / 4
