"""What the last solve of a problem leaves for the next, after a parameter has changed."""

from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import cvxpy as cp

from advtv_cvx.solvers.lazy.free_arcs import FreeArcs

if TYPE_CHECKING:
    from advtv_cvx.solvers.first_order.canonical import Iterate


class Memory(NamedTuple):
    """No part of it refers to the problem, which would keep that alive."""

    relaxations: list[FreeArcs]
    iterate: "Iterate | None"  # if the answer was the first-order method's


MEMORIES: WeakKeyDictionary[cp.Problem, Memory] = WeakKeyDictionary()
