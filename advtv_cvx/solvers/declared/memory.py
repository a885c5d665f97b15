"""The rows that the last solve of a problem leaves for the next, after a parameter has changed."""

from weakref import WeakKeyDictionary

import cvxpy as cp

from advtv_cvx.solvers.lazy.free_arcs import FreeArcs

# A relaxation does not refer to its problem, which would keep that alive.
_RELAXATIONS: WeakKeyDictionary[cp.Problem, list[FreeArcs]] = WeakKeyDictionary()


def remember_rows(problem: cp.Problem, relaxations: list[FreeArcs]) -> None:
    _RELAXATIONS[problem] = relaxations


def recall_rows(problem: cp.Problem, relaxations: list[FreeArcs]) -> bool:
    """Start these from the remembered ones. False if there are none."""
    remembered = _RELAXATIONS.get(problem, [])
    for relaxation, earlier in zip(relaxations, remembered, strict=False):
        relaxation.adopt(earlier)
    return bool(remembered)
