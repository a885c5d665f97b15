"""The nonlocal divergence of a walk, and the subgradients of the total variation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays, Ints
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.formula import require_no_formula
from advtv_cvx.model.functions import by_class, require_tv, with_own_space
from advtv_cvx.model.spaces.base import Arcs, Space
from advtv_cvx.model.spaces.finite import Discretization, require_discretization

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def divergence_matrix(space: Space, arcs: Arcs, n_targets: int) -> "csr_array":
    """From a field on these arcs to (outflow - inflow) / eps, at each target of each class."""
    shift = space.sources.label[arcs.source] * n_targets
    start, end = space.sources.home[arcs.source] + shift, arcs.node + shift
    return -difference_matrix(start, end, n_targets * space.n_classes, space.eps).T.tocsr()


def difference_matrix(start: Ints, end: Ints, n_columns: int, eps: float) -> "csr_array":
    """The matrix of u -> (u[end] - u[start]) / eps."""
    from scipy.sparse import csr_array

    n_rows = len(start)
    fits = max(2 * n_rows, n_columns) <= np.iinfo(np.int32).max
    index = np.int32 if fits else np.int64  # narrow indices multiply faster
    columns = np.column_stack([end, start]).astype(index).ravel()
    steps = np.tile([1 / eps, -1 / eps], n_rows)
    row_starts = 2 * np.arange(n_rows + 1, dtype=index)
    matrix = csr_array((steps, columns, row_starts), shape=(n_rows, n_columns))
    matrix.sum_duplicates()
    return matrix


def walk_divergence(walk: Attack, ndim: int) -> Floats:
    """(rho_k - nu_k) / eps as nodes x classes, or for ``ndim`` 1 as div_1 - div_0."""
    space = walk.space
    return in_shape_of((space.masses.T - walk.arrivals()) / space.eps, ndim)


def in_shape_of(slopes: Floats, ndim: int) -> Floats:
    """Slopes in f as slopes in u, which is f itself or a vector that stands for (1 - u, u)."""
    return slopes[:, 1] - slopes[:, 0] if ndim == 1 else slopes


def steepest_walk(u: Floats, space: Space) -> Attack:
    """The walk that takes every source to a node where its class has the least value."""
    return Attack.to_nodes(space, space.best_targets(by_class(u, top=0)))


@dataclass(frozen=True, eq=False)
class Subgradient(FrozenArrays):
    """``p`` is the divergence of ``walk``: masses per node, in the shape of u.

    NumPy reads this object as ``p``.
    """

    p: Floats
    walk: Attack
    unique: bool

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.p, dtype=dtype, copy=copy)


def subgradient(u: Any, space: Discretization) -> Subgradient:
    """A subgradient of the nonlocal TV at u, its walk, and whether it is the only one.

    Each source walks to a node of its ball where its class is least likely. The subgradient is
    unique exactly when every source has one such node (Example 2.21 of Bungert and Schmitt).
    """
    require_tv(require_discretization(space), "subgradient")
    require_no_formula(u, space)
    values, space = with_own_space(u, space, "u")
    # Ranks, with ties broken one way and then the other.
    f = by_class(values, top=0)
    forward = np.argsort(np.argsort(f, axis=0, kind="stable"), axis=0)
    backward = np.argsort(np.argsort(f[::-1], axis=0, kind="stable"), axis=0)[::-1]
    walk = steepest_walk(forward.astype(float), space)
    unique = np.array_equal(walk.target, space.best_targets(backward.astype(float)))
    return Subgradient(walk_divergence(walk, values.ndim).reshape(np.shape(u)), walk, unique)
