"""Two moons, as smooth densities on the unit square.

The plain values are minimum cuts, and the capped one is a linear program over every arc.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

import advtv_cvx as atv
from problems import Case


def grid(n: int) -> atv.Grid:
    """n x n cells. Each class has mass 1/2, in 40 Gaussian bumps along a half circle."""
    centres = (np.arange(n) + 0.5) / n
    angles = np.linspace(0, np.pi, 40)

    def moon(x: float, y: float, radius: float) -> np.ndarray:
        across, up = (
            np.exp(-((centres[:, None] - means) ** 2) / (2 * 0.07**2))
            for means in (x + radius * np.cos(angles), y + radius * np.sin(angles))
        )
        density = across @ up.T
        return density / density.sum()

    return atv.Grid([moon(0.38, 0.43, 0.25), moon(0.62, 0.57, -0.25)], 1 / n, 0.5 / n)


def problem(
    n: int, radius: float, constraints: Iterable[atv.MaxClassError | atv.MaxCleanError] = ()
) -> atv.AdversarialTraining:
    """Against l2 balls of ``radius`` cells."""
    return atv.AdversarialTraining(grid(n), atv.Ball(radius / n), constraints=constraints)


CASES = [
    Case("moons grid 64", partial(problem, 64, 4), 0.228710379, 5e-10, "medium"),
    Case(
        "moons grid 64, capped",
        partial(problem, 64, 4, [atv.MaxClassError(0, 0.16)]),
        0.24008728,
        5e-9,
        "medium",
    ),
    Case("moons grid 128", partial(problem, 128, 8), 0.234138598, 5e-10, "large"),
    Case("moons grid 256", partial(problem, 256, 8), 0.160475058, 5e-10, "large"),
    Case("moons grid 512", partial(problem, 512, 16), 0.162040904, 5e-10, "large"),
]
