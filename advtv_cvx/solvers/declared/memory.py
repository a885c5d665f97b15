"""What the last solve of a problem leaves for the next, after a parameter has changed."""

from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import cvxpy as cp

from advtv_cvx._arrays import Floats
from advtv_cvx.solvers.lazy.free_arcs import FreeArcs


class Iterate(NamedTuple):
    """Where the first-order method stopped: x, the multipliers of all but arcs, and its balance."""

    x: Floats
    prices: Floats
    balance: float


@dataclass
class Memory:
    """Only a start, which is not trusted. It must not refer to the problem, and keep it alive."""

    relaxations: list[FreeArcs] = field(default_factory=list)
    iterate: Iterate | None = None


_MEMORIES: WeakKeyDictionary[cp.Problem, Memory] = WeakKeyDictionary()


def memory_of(problem: cp.Problem) -> Memory:
    return _MEMORIES.setdefault(problem, Memory())
