"""The rows that the last solve of a problem leaves for the next, after a parameter has changed."""

from weakref import WeakKeyDictionary

import cvxpy as cp

from advtv_cvx.solvers.lazy.free_arcs import FreeArcs

# A relaxation does not refer to its problem, which would keep that alive.
_RELAXATIONS: WeakKeyDictionary[cp.Problem, list[FreeArcs]] = WeakKeyDictionary()


def carry_rows_over(problem: cp.Problem, relaxations: list[FreeArcs]) -> bool:
    """Start these from the last ones, and keep them for the next. False for a first solve."""
    last, _RELAXATIONS[problem] = _RELAXATIONS.get(problem, []), relaxations
    for relaxation, earlier in zip(relaxations, last, strict=False):
        relaxation.adopt(earlier)
    return bool(last)
