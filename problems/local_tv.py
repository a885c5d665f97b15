"""The nonlocal TV of u(x, y) = x^2 + y on the unit square, with the densities 3 x^2 / 2 and 1/2.

As eps -> 0 it tends to the integral of (rho_0 + rho_1) |grad u|, where the length is in the norm
dual to the ball's. The limit here is by quadrature.
"""

import numpy as np
from scipy.integrate import quad

import advtv_cvx as atv

DUAL_ORDER = {"l1": np.inf, "l2": 2, "linf": 1}


def value(eps: float, norm: str) -> float:
    """The nonlocal TV, on cells that shrink faster than eps so that l2 balls become round."""
    densities = [lambda p: 1.5 * p[:, 0] ** 2, lambda p: np.full(len(p), 0.5)]
    grid = atv.Grid.from_functions(densities, [(0, 1), (0, 1)], round(4 / eps**2))
    x, y = grid.centres.T
    return float(atv.nonlocal_tv(x**2 + y, atv.discretize(grid, atv.Ball(eps, norm=norm))).value)


def limit(norm: str) -> float:
    """The weighted local TV."""
    return quad(lambda x: (1.5 * x**2 + 0.5) * np.linalg.norm([2 * x, 1], DUAL_ORDER[norm]), 0, 1)[
        0
    ]
