"""The space of a colour image: a copy of its grid for each channel, with no arcs between them."""

from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from advtv_cvx._arrays import Array, Bools
from advtv_cvx._limits import MAX_CELLS, check_size
from advtv_cvx.geometry.by_class import ByClass
from advtv_cvx.geometry.channels import PerChannel
from advtv_cvx.model.data.frames import as_array
from advtv_cvx.model.spaces.base import Sources, Space
from advtv_cvx.model.spaces.nodes import NodeSpace

S = TypeVar("S", bound=Space)


class ChannelSpace(NodeSpace):
    """The nodes are the image's entries in C order.

    Each channel has all of the data's mass, so the TV here is the sum of the channels' TVs.
    """

    is_of_image = True

    def __init__(self, grey: NodeSpace, n_channels: int) -> None:
        size = grey.data.masses.size * n_channels
        check_size(size, MAX_CELLS, "cells times classes times channels", "Use a smaller image.")
        self.data, self.adversary, self.ties = grey.data, grey.adversary, grey.ties
        self.n_channels, self.n_nodes = n_channels, grey.n_nodes * n_channels
        homes = np.add.outer(grey.sources.home * n_channels, np.arange(n_channels))
        label, mass = grey.sources.label.repeat(n_channels), grey.sources.mass.repeat(n_channels)
        self.sources = Sources(label, mass, homes.ravel())
        self.data_label, self.landing = grey.data_label.repeat(n_channels), grey.landing

    @property
    def node_shape(self) -> tuple[int, ...]:
        return (*self.data.masses.shape[1:], self.n_channels)

    @property
    def nodes(self) -> Array:
        return self.data.nodes.repeat(self.n_channels, axis=0)

    @cached_property
    def by_class(self) -> ByClass:
        return self._data_arcs().wrapped(
            lambda grey: PerChannel(grey, self.n_channels), self.n_nodes
        )

    def _nodes_in(self, rows: Any) -> Bools:
        """A mask of pixels holds all of their channels."""
        group = as_array(rows, "rows")
        if group.dtype == bool and group.shape in (self.data.node_shape, (self.data.n_nodes,)):
            return group.repeat(self.n_channels)
        return super()._nodes_in(group)

    @property
    def notes(self) -> list[str]:
        return [*super().notes, f"The TV is summed over the image's channels: {self.n_channels}."]


def has_channels(shape: tuple[int, ...], space: Space) -> bool:
    """Whether an array of this shape is a colour image, for which the space has no nodes yet."""
    return not space.is_of_image and shape != space.node_shape and space.data.is_colour(shape)


def space_for(shape: tuple[int, ...], space: S) -> S:
    """The space on whose nodes an array of this shape lives."""
    if not has_channels(shape, space):
        return space
    return cast(S, ChannelSpace(cast(NodeSpace, space), shape[-1]))
