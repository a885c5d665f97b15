"""Three points of three classes, at the corners of a triangle with sides 6, 5 and 5.

From eps = 3 the balls meet in pairs, so a hard classifier keeps one point and loses 2/3. A soft one
keeps half of each. That ends at 25/8, the radius of the circle through the corners, where all three
balls share a point.
"""

from functools import partial

import advtv_cvx as atv
from problems import Case

HARD_VALUE = 2 / 3


def problem(eps: float = 3.1) -> atv.AdversarialTraining:
    """Against l2 balls."""
    return atv.AdversarialTraining(atv.Samples([[0, 0], [6, 0], [3, 4]], [0, 1, 2]), atv.Ball(eps))


CASES = [
    Case("three points", problem, 1 / 2),
    Case("three points, joint", partial(problem, 25 / 8), 2 / 3),
]
