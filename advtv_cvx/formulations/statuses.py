"""How far a solve has got, in the words of the progress line. The command uses them too."""

import math

from advtv_cvx._progress_bar import Status
from advtv_cvx.certificates.certificate import bracket_text

DIGITS = 6
LOOSEST_GOAL = 0.5  # of the bar, whose scale is the goal's logarithm


def bracket_status(lower: float, upper: float, tol: float) -> Status:
    """The bar is the share of the digits that ``tol`` asks for which the bounds have in common."""
    goal = min(tol, LOOSEST_GOAL)
    gap = max(upper - lower, goal) if upper - lower < 1 else 1
    return Status(bracket_text(lower, upper, DIGITS), math.log(gap) / math.log(goal))


def radii_status(n_solved: int, n_radii: int) -> Status:
    return Status(f"{n_solved} radii solved", n_solved / n_radii)
