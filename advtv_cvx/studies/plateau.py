"""Where the floor of each kind of data stops rising."""

import math
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.graph import Graph
from advtv_cvx.model.data.metric_space import MetricSpace
from advtv_cvx.model.spaces.base import Space


class Plateau(NamedTuple):
    """The floor is never above ``floor``, and no radius beyond ``eps`` raises it."""

    floor: float
    eps: float = math.inf


@singledispatch
def plateau(data: Data, space: Space) -> Plateau:
    """A classifier can always answer with the largest class."""
    return Plateau(1 - float(np.bincount(space.sources.label, space.sources.mass).max()))


@plateau.register
def _of_distances(data: MetricSpace, space: Space) -> Plateau:
    """No radius crosses an infinite distance."""
    constant = plateau.dispatch(Data)(data, space)
    longest = data.distances.max(where=np.isfinite(data.distances), initial=0)
    return constant._replace(eps=2 * float(longest) or 1.0)  # clear of any tie


@plateau.register
def _of_edges(data: Graph, space: Space) -> Plateau:
    """Each connected part can have its own answer."""
    sources = space.sources
    by_part = space.class_masses(sources.label, data.paths.part[sources.home], sources.mass)
    return Plateau(1 - float(by_part.max(axis=1).sum()))
