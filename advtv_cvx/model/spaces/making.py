"""From data and an adversary to their space."""

from collections.abc import Callable
from typing import Any

from advtv_cvx.geometry.ties import Ties
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.data.base import Data, NodeData
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.finite import Discretization, require_same_moves
from advtv_cvx.model.spaces.nodes import NodeSpace
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.spaces.witnessed import WitnessSpace

SPACES: dict[type[Data], Callable[[Any, Adversary, Ties | None], Space]] = {
    Samples: SampleSpace,
    NodeData: NodeSpace,
}
LISTINGS: dict[type[Space], Callable[[Any], Discretization]] = {SampleSpace: WitnessSpace}
"""How to list the nodes of a space that leaves some implicit."""


def make_space(
    data: Data, adversary: Adversary, ties: Ties | None = None, *, empty_classes: bool = False
) -> Space:
    """The space on which a problem is solved and checked. It searches nothing until asked.

    A saved problem brings its own ``ties``, and may count the ``empty_classes`` of samples.
    """
    kind = next((kind for kind in type(data).__mro__ if kind in SPACES), None)
    if kind is None:
        raise TypeError(
            f"data must be Samples, a Grid or a MetricSpace, not {type(data).__name__}. "
            "For arrays, pass Samples(X, y)."
        )
    if not isinstance(adversary, Adversary):
        raise TypeError(
            f"adversary must be a Ball, a Box, a TransportCost or a CustomCost, not {adversary!r}. "
            "For a radius, pass Ball(eps)."
        )
    space = SPACES[kind](data, adversary, ties)
    # Finite data declares its classes by the shape of its masses; samples only by their rows.
    return space if empty_classes or space.is_finite else space.without_empty_classes()


def with_listed_nodes(space: Any) -> Discretization:
    """As ``as_finite``, but a space that is finite already may stay in doubt about its arcs."""
    return space if space.is_finite else as_finite(space)


def as_finite(space: Any) -> Discretization:
    """The space with all its nodes listed. It has one set of arcs, so its ties must be sure."""
    if not space.is_finite:
        return LISTINGS[type(space)](space)
    if not space.ties.doubt:
        return space
    narrow, wide = space.readings()
    require_same_moves(narrow, wide, space.ties.doubt)
    return wide


def discretize(data: Data, adversary: Adversary) -> Discretization:
    """The finite problem of this data and adversary.

    A grid's nodes are its cells in C order. For samples they are the distinct data points, in the
    order of their rows, and then a witness for every conflict. That is exact for a free u with
    values in [0, 1]; the atoms refuse a u that is tied to a formula. The conflicts are listed when
    the nodes are first needed, which for a ``Linear`` is never.
    """
    return as_finite(make_space(data, adversary))
