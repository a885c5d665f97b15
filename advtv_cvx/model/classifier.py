"""Classifiers, on a finite space and on all of R^d."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Floats, FrozenArrays, row_chunks
from advtv_cvx._limits import MAX_PAIRS
from advtv_cvx.geometry.duplicates import first_equal_row
from advtv_cvx.geometry.pairs.nearest import nearest
from advtv_cvx.geometry.pairs.search import TREE_DIMENSIONS, close_pairs, within_radius
from advtv_cvx.model.data.frames import as_array, index_names
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import read_points
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.validation import first_rows, require_finite

KEPT_SCORE = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class Classifier(FrozenArrays):
    """A map f from points to probabilities of the classes.

    ``scores[i]`` is the probability that source i is sure to keep under attack, net of any cost.
    On a finite space, ``values`` is f at the nodes: nodes x classes. On samples,

        f_k(x) = max(0, max of scores[i] - cost(x_i, x) over the sources i of class k),

    and what is left of 1 goes to the class of the nearest point with a score. Where f at the
    distinct data points matters, ``values`` holds it, and what is left follows the nearest of
    those instead. Otherwise ``values`` is None.
    """

    space: Space
    scores: Floats
    values: Floats | None

    @property
    def classes(self) -> Array:
        """The label of each column of ``predict_proba``."""
        return self.space.data.classes

    @property
    def is_hard(self) -> bool:
        """Whether every probability is 0 or 1."""
        if isinstance(self.space, SampleSpace):
            parts = [self.scores] if self.values is None else [self.scores, self.values]
            return not self.space.has_costs and not any((part % 1).any() for part in parts)
        assert self.values is not None
        return not (self.values % 1).any()

    def predict(self, X: Any) -> Array:
        """The most probable label at each point. The bounds are about ``predict_proba``."""
        return self.classes[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities at each row of ``X``; on a metric space, at each node index in it."""
        return self.space.with_every_class(self.evaluate(X))

    def evaluate(self, X: Any) -> Floats:
        """``predict_proba``, without the columns of any classes that the space leaves out."""
        space = self.space
        if isinstance(space, SampleSpace):
            return self._extend(space, query_points(X, space.data.X.shape[1], space.data.columns))
        assert self.values is not None
        if isinstance(space.data, Grid):
            points = query_points(X, len(space.data.shape), space.data.columns)
            return self.values[space.data.cell_of(points)]
        nodes = query_points(X, 1, None)[:, 0]
        bad = (nodes < 0) | (nodes >= space.n_nodes) | (nodes % 1 != 0)
        if bad.any():
            raise ValueError(
                f"X must hold node indices below {space.n_nodes}, unlike {first_rows(bad)}."
            )
        return self.values[nodes.astype(int)]

    def _extend(self, space: SampleSpace, points: Floats) -> Floats:
        queries = scaled_queries(space, points)
        f = np.zeros((len(points), space.n_classes))
        for k, members in enumerate(space.members):
            members = members[self.scores[members] > 0]
            if len(members):
                targets, scores = space.points[members], self.scores[members]
                by_tree = space.tau is None and points.shape[1] <= TREE_DIMENSIONS
                for chunk in row_chunks(len(queries), 1 if by_tree else len(members), MAX_PAIRS):
                    f[chunk, k] = _best_offer(space, queries[chunk], targets, scores)
        total = f.sum(axis=1)
        f /= np.maximum(total, 1)[:, None]  # only within rounding of the rim of a ball
        short = np.flatnonzero(total < 1)
        if len(short):
            f[short] += (1 - total[short, None]) * self._shares(space, queries[short], f[short])
        if self.values is not None:  # exactly, though ``nearest`` may confuse very close points
            node = first_equal_row(np.concatenate([space.nodes, points]))[space.n_nodes :]
            f[node < space.n_nodes] = self.values[node[node < space.n_nodes]]
        return f

    def _shares(self, space: SampleSpace, queries: Floats, offers: Floats) -> Floats:
        """How the classes share what the offers leave of 1 at each query."""
        norm = space.adversary.norm or "l2"
        if self.values is None:
            kept = np.flatnonzero(self.scores >= min(KEPT_SCORE, self.scores.max()))
            closest = kept[nearest(queries, space.points[kept], norm)]
            return np.eye(space.n_classes)[space.sources.label[closest]]
        # At a data point no offer exceeds ``values``, so these shares fill f up to just that.
        wanted = self.values[nearest(queries, space.nodes * space.scale, norm)]
        lacking = np.maximum(wanted - offers, 0)
        total = lacking.sum(axis=1, keepdims=True)
        return np.divide(lacking, total, out=wanted, where=total > 0)

    def __repr__(self) -> str:
        return f"Classifier({'hard' if self.is_hard else 'soft'}, on {self.space.data!r})"


def _best_offer(space: SampleSpace, queries: Floats, targets: Floats, scores: Floats) -> Floats:
    if space.tau is None:
        reach = within_radius(queries, targets, space.radius.outer, space.norm)
        return np.maximum(-reach.minimum(-scores), 0)
    best = np.zeros(len(queries))
    query, target, distance = close_pairs(queries, targets, space.radius.outer, space.norm)
    np.maximum.at(best, query, scores[target] - distance**2 / space.tau)
    return best


def scaled_queries(space: SampleSpace, points: Floats) -> Floats:
    """Points in the units of ``space.points``."""
    farthest = max(1e149, float(space.data.extent.max()) * space.scale * (1 + 1e-9))
    with np.errstate(over="ignore"):  # a point out there is beyond every ball either way
        return np.clip(points * space.scale, -farthest, farthest)


def query_points(X: Any, dimension: int, columns: list[Any] | None) -> Floats:
    """Points as rows, with any named columns in the order of the data's."""
    points, _, names = read_points(X)
    if names is None and dimension > 1 and as_array(X, "X").ndim == 1:  # a single point
        points, names = points.T, index_names(X)
        if names == list(range(dimension)) and set(names) != set(columns or ()):
            names = None  # a default index names nothing
    if names is not None and columns is not None and names != columns:
        if len(names) != len(columns) or set(names) != set(columns):
            raise ValueError(f"X has the columns {names}, but the data had {columns}.")
        points = np.ascontiguousarray(points[:, [names.index(name) for name in columns]])
    if points.shape[1] != dimension:
        raise ValueError(f"X has {points.shape[1]} columns, but the data had {dimension}.")
    require_finite(points, "X", by_row=True)
    return points
