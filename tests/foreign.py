"""Kinds of data that the package does not know."""

import numpy as np

from advtv_cvx.geometry.stencil import Stencil, offset_distances
from advtv_cvx.model.data.base import NodeData


class Ring(NodeData):
    """Nodes on a circle, 1 apart, with only what the interface requires."""

    def __init__(self, masses):
        self.masses, self.classes = np.divide(masses, np.sum(masses)), np.arange(len(masses))

    def distance_table(self, norm, within):
        steps = np.abs(np.subtract.outer(*[np.arange(self.n_nodes)] * 2))
        return np.minimum(steps, self.n_nodes - steps).astype(float)


class Chain(Ring):
    """Nodes on a line, 1 apart, whose table is not nodes x nodes."""

    def distance_table(self, norm, within):
        return offset_distances((self.n_nodes,), np.ones(1), "l2", within)

    def neighbourhood(self, inside, costs):
        if costs is None:
            return Stencil.ball((self.n_nodes,), inside)
        return Stencil((self.n_nodes,), costs, is_ball=False)
