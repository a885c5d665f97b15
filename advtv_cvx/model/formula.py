"""Telling the values of a formula in the nodes of samples from free values at those nodes."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Array
from advtv_cvx.model.spaces.base import Space

_SHAPE_ONLY = (np.empty_like, np.full_like, np.ones_like, np.zeros_like)


class FromNodes(np.ndarray):
    """An ordinary array that remembers, through NumPy's operations, that it came from the nodes."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return _marked(array) if array.ndim else array[()]

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(func, types, args, kwargs)
        return np.asarray(result) if func in _SHAPE_ONLY else _marked(result)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _marked(result: Any) -> Any:
    return result.view(FromNodes) if type(result) is np.ndarray and result.ndim else result


def from_nodes(coordinates: Array) -> Array:
    return coordinates.view(FromNodes)


def not_free(reason: str) -> ValueError:
    return ValueError(
        f"On samples, u must be free at every node, but {reason}. The attacker can also land "
        "between the nodes, where a formula may do far worse. These are exact: a free "
        "cp.Variable; Linear(w, b) in the atoms, in place of X @ w + b; any u on a Grid or a "
        "MetricSpace, such as Grid.from_samples(samples, shape); and linear_robust_error for a "
        "fitted linear model."
    )


def require_no_formula(u: object, space: Space) -> None:
    if space.needs_free_u and isinstance(u, FromNodes):
        raise not_free("it was computed from space.nodes")
