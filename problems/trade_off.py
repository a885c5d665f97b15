"""Clean against robust error, for two points of different classes, each in the other's ball.

Closed form: the attacker can swap the points, and then whatever was right without attack is wrong.
A clean error of at most c thus forces a robust error of 1 - c, until that reaches 1/2.
"""

from functools import partial

import advtv_cvx as atv
from problems import Case


def problem(limit: float) -> atv.AdversarialTraining:
    """With the clean error capped at ``limit``."""
    data = atv.Samples([0, 1], [0, 1])
    return atv.AdversarialTraining(data, atv.Ball(1), constraints=[atv.MaxCleanError(limit)])


CASES = [Case(f"trade-off {c}", partial(problem, c), max(1 - c, 1 / 2)) for c in (0.2, 0.7)]
