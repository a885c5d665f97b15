"""All that the search asks of a shape.

A shape is a NamedTuple of its sizes and its scratch arrays, and each thread makes its own. It
answers a question below with a method of the same name and arguments. The bodies here answer for a
shape without that method. They rule nothing out and charge nothing, which can only loosen a bound.

The set asked about is ``path.members[:depth + 1]``. Its members are close in pairs.
"""

import math
from typing import Any

from advtv_cvx._jit import by_class
from advtv_cvx.geometry.conflicts.neighbours import Neighbours
from advtv_cvx.geometry.conflicts.path import Path

Shape = Any
SHUT_OUT = -math.inf  # the gain of a neighbour that cannot join
MARGIN = 1e-9  # by which a pruning rule errs on the safe side; far above its rounding
USUAL_REFUSALS = 40

# Upper bounds rest on these answers.


@by_class
def may_meet(shape: Shape, path: Path, depth: int) -> bool:
    """False only when arithmetic proves that the set has no witness.

    Unless ``steps_to_test`` is positive, this was asked at each depth from 1 on the way here.
    """
    return True


@by_class
def meeting_cost(shape: Shape, path: Path, depth: int) -> float:
    """The least that the set pays to meet. This was asked at each depth from 1 on the way here.

    It must not fall when a member joins. A shape that has a cost must answer ``cost_rounding`` too.
    """
    return 0.0


@by_class
def cost_rounding(shape: Shape) -> float:
    """The most by which rounding can make a weight too low. Sums of scores are exact."""
    return 0.0


@by_class
def most_gain(shape: Shape, path: Path, near: Neighbours, depth: int, neighbour: int) -> float:
    """A bound on what a neighbour adds to the set's weight, whoever else joins; or SHUT_OUT."""
    return near.score[neighbour]


@by_class
def sort_key(shape: Shape, score: float, distance: float) -> float:
    """The key of a neighbour at this distance from the root. Higher keys are tried first."""
    return score


@by_class
def is_dead_end(shape: Shape, path: Path, depth: int, key: float) -> bool:
    """True only if no minimal violated set adds to this one neighbours of at most this key.

    This is asked just before a neighbour with the key joins.
    """
    return False


# These only steer the effort.


@by_class
def steps_to_test(shape: Shape, depth: int) -> int:
    """What ``may_meet`` costs, in steps of the search. If any, it is asked only when it matters."""
    return 0


@by_class
def most_refusals(shape: Shape) -> int:
    """How often ``may_meet`` may say no before a found conflict is extended no further.

    With a cost this should be 0, since an extended conflict may no longer be violated.
    """
    return USUAL_REFUSALS


@by_class
def reads_squares(shape: Shape) -> bool:
    """Whether ``may_meet`` reads ``path.squares``. If not, extending a conflict leaves them out."""
    return True
