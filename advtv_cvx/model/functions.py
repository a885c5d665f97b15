"""Functions on the nodes: nodes x classes, or for two classes a vector u for f = (1 - u, u)."""

from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._phrases import ArgumentError
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.channels import S, space_for
from advtv_cvx.model.validation import finite_array


def require_tv(space: Space, what: str) -> None:
    if not space.eps:
        raise ArgumentError(
            what,
            " needs a Ball with eps > 0 or a Box, since the nonlocal TV divides by eps; "
            f"the adversary is {space.adversary!r}.",
        )


def flat_shape(shape: tuple[int, ...], space: Space, name: str) -> tuple[int, ...]:
    """The shape of a function on the nodes, with a grid's axes flattened into one."""
    n, n_classes = space.n_nodes, space.n_classes
    cells = space.node_shape or (n,)
    if shape in ((n, n_classes), (*cells, n_classes)):
        return (n, n_classes)
    if n_classes == 2 and shape in ((n,), cells):
        return (n,)
    vector = f"({n},), the probability of the second class, or " if n_classes == 2 else ""
    raise ValueError(
        f"{name} has shape {shape}, but the space has {n} nodes and {n_classes} classes. "
        f"It must have shape {vector}({n}, {n_classes})."
    )


def node_values(value: Any, space: Space, name: str) -> Floats:
    """A finite function on the nodes: a vector for two classes, or nodes x classes."""
    values = finite_array(value, name)
    return values.reshape(flat_shape(values.shape, space, name))


def with_own_space(value: Any, space: S, name: str) -> tuple[Floats, S]:
    """``node_values``, which may be a colour image, and the space whose nodes they are on."""
    values = finite_array(value, name)
    space = space_for(values.shape, space)
    return values.reshape(flat_shape(values.shape, space, name)), space


def by_class(u: Floats, top: float = 1.0) -> Floats:
    """A function on the nodes as nodes x classes: a vector u stands for (top - u, u).

    The TV does not depend on ``top``, and 0 loses no digits of a small u.
    """
    return np.array([top - u, u]).T if u.ndim == 1 else u


class Entries(NamedTuple):
    """Values of f in terms of u, flattened in C order: ``sign * u.flat[place] + offset``."""

    place: Ints
    sign: Floats
    offset: Floats


def entries_of(shape: tuple[int, ...], label: Ints, node: Ints) -> Entries:
    """Where f_label(node) is, in a u of this shape."""
    if len(shape) == 1:
        return Entries(node, np.where(label == 1, 1.0, -1.0), np.where(label == 1, 0.0, 1.0))
    return Entries(node * shape[1] + label, np.ones(len(node)), np.zeros(len(node)))


def total_variation(u: Floats, space: Space) -> float:
    f = by_class(u, top=0)
    return float(np.sum(space.sources.mass * (space.at_home(f) - space.response(f))) / space.eps)
