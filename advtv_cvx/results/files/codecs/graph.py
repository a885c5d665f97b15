"""The codec of a graph, which stores its edges and never its distances."""

import numpy as np

from advtv_cvx._arrays import Bools, Floats
from advtv_cvx.model.data.graph import Graph
from advtv_cvx.model.data.metric_space import MetricSpace
from advtv_cvx.results.files.codecs.base import PRECISION_NAMES, Arrays, Json
from advtv_cvx.results.files.codecs.data import LENGTH_ROUNDING, Inputs, MetricSpaceCodec

COMPARED_NODES = 10_000  # fixed, since a verdict must not depend on the machine


class GraphCodec(MetricSpaceCodec):
    kind, stores = "graph", Graph

    def encode(self, data: MetricSpace, arrays: Arrays) -> Json:
        assert isinstance(data, Graph)
        arrays.update(masses=data.masses, edges=data.ends, lengths=data.lengths)
        return {"precision": PRECISION_NAMES[data.precision]}

    def _decode_geometry(self, arrays: Arrays) -> Graph:
        from scipy.sparse import coo_array

        masses, (first, second) = arrays.floats("masses"), arrays.ints("edges").T
        shape = (masses.shape[-1], masses.shape[-1])
        return Graph(coo_array((arrays.floats("lengths"), (first, second)), shape=shape), masses)

    def _geometry_differences(self, stored: MetricSpace, given: MetricSpace) -> dict[str, Bools]:
        """Other edges may give the same distances, but only a small graph can show that."""
        assert isinstance(stored, Graph)
        if isinstance(given, Graph):
            differs = _different_edges(stored, given)
            if not differs.any() or stored.n_nodes > COMPARED_NODES:
                return {"edges": differs}
        return super()._geometry_differences(stored, given)

    def inputs(self, data: MetricSpace) -> Inputs:
        assert isinstance(data, Graph)
        return Inputs(["distances"], data.lengths[:, None], np.array([data.precision]))

    def format_1_rounding(self, data: MetricSpace, eps: float) -> tuple[Floats, int]:
        """Format 1 had no graphs, so it explains no slack."""
        return np.zeros(1), 1


def _different_edges(stored: Graph, given: Graph) -> Bools:
    """For each edge that both have, whether it differs; and then whether one has more."""
    both = slice(min(len(stored.lengths), len(given.lengths)))
    differs = (stored.ends[both] != given.ends[both]).any(axis=1)
    differs |= ~np.isclose(stored.lengths[both], given.lengths[both], rtol=LENGTH_ROUNDING, atol=0)
    return np.append(differs, len(stored.lengths) != len(given.lengths))
