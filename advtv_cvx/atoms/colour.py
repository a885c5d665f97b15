"""How the atoms read a colour image."""

from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx.atoms.linear import Linear
from advtv_cvx.model.spaces.channels import has_channels
from advtv_cvx.model.spaces.finite import Discretization, require_discretization
from advtv_cvx.model.validation import finite_array


def shape_of(u: Any) -> tuple[int, ...]:
    if isinstance(u, Linear):  # a formula, not an array of values
        return ()
    return u.shape if isinstance(u, cp.Expression) else finite_array(u, "u").shape


def is_colour(u: Any, space: Discretization) -> bool:
    return has_channels(shape_of(u), require_discretization(space))


def by_channel(image: Any, space: Discretization) -> Any:
    """A colour image as nodes x channels. An array gives an array."""
    shape = (space.n_nodes, shape_of(image)[-1])
    if isinstance(image, cp.Expression):
        return cp.reshape(image, shape, order="C")
    return np.reshape(finite_array(image, "u"), shape)


def require_classifier(u: Any, space: Discretization, what: str) -> None:
    if require_discretization(space).is_of_image:
        raise ValueError(
            f"{what} needs a classifier, but this is the space of an image with channels. "
            "Use discretize(grid, ball), and a u without channels."
        )
    if is_colour(u, space):
        raise ValueError(
            f"{what} needs a classifier, but on this grid the shape {shape_of(u)} is that of an "
            "image with channels. Pass the probability of the second class, in the grid's shape."
        )
