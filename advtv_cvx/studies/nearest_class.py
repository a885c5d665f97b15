"""How far each source is from the nearest of another class."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints, row_chunks
from advtv_cvx._limits import check_time
from advtv_cvx.geometry.duplicates import first_equal_row, number_in_order
from advtv_cvx.geometry.norms import Norm, directions, lengths_at_any_scale, parse_norm
from advtv_cvx.geometry.pairs.nearest import nearest
from advtv_cvx.model.data.base import NodeData
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.studies.node_separation import from_nearest

Measure = Callable[[Ints, Ints], Floats]
"""For each of some sources, the distance to the nearest of some others."""


def distances_to_other_classes(space: Space, sources: Ints) -> Floats | None:
    """In the attacker's own distance; None if it has none. Rows must agree on any fixed columns."""
    data, label = space.data, space.sources.label
    if space.adversary.distance_name is None or not isinstance(data, Samples | NodeData):
        return None
    measure = _measure(space, data)
    found = np.full(len(label), np.inf)
    for queries, targets in _across(label, np.arange(len(label)), _marked(sources, len(label))):
        check_time()
        found[queries] = np.minimum(found[queries], measure(queries, targets))
    return found[sources]


def _measure(space: Space, data: Samples | NodeData) -> Measure:
    if isinstance(data, Samples):
        return _of_rows(space, data.X[space.source_row])
    if space.adversary.moving_columns(data).all():
        return partial(_of_nodes, space, data)
    return _of_rows(space, space.nodes[space.sources.home])  # a grid with fixed axes


def _marked(sources: Ints, count: int) -> Bools:
    return np.bincount(sources, minlength=count) > 0


def _across(label: Ints, among: Ints, is_wanted: Bools) -> Iterator[tuple[Ints, Ints]]:
    """Each half of the classes against the other, and so on within each: every pair once."""
    classes = np.flatnonzero(np.bincount(label[among]))
    if len(classes) < 2 or not is_wanted[among].any():
        return
    is_early = label[among] < classes[len(classes) // 2]
    halves = among[is_early], among[~is_early]
    for half, other in (halves, halves[::-1]):
        if is_wanted[half].any():
            yield half[is_wanted[half]], other
        yield from _across(label, half, is_wanted)


def _of_nodes(space: Space, data: NodeData, queries: Ints, targets: Ints) -> Floats:
    home = space.sources.home
    return from_nearest(data, space.adversary.norm, [np.unique(home[targets])])[0, home[queries]]


def _of_rows(space: Space, rows: Floats) -> Measure:
    name, moves = space.adversary.distance_name, space.adversary.moving_columns(space.data)
    points, group = rows, np.zeros(len(rows), dtype=np.int64)
    if not moves.all():
        points, group = rows[:, moves], number_in_order(first_equal_row(rows[:, ~moves]))[1]
    if name == "hamming":
        return partial(_by_counting, _codes(points), group)
    if name == "angle":
        chords = _in_norm(directions(points), group, "l2")
        return lambda queries, targets: _angles(chords(queries, targets))
    return _in_norm(points, group, parse_norm(name))


def _angles(chords: Floats) -> Floats:
    return np.where(np.isinf(chords), np.inf, 2 * np.arcsin(np.minimum(chords / 2, 1)))


def _in_norm(points: Floats, group: Ints, norm: Norm) -> Measure:
    placed = points
    if group.any() or not points.size:  # one more coordinate sets the groups far apart
        placed = np.column_stack([points, group * (2 * np.ptp(points, axis=0).sum() or 1.0)])

    def measure(queries: Ints, targets: Ints) -> Floats:
        found = targets[nearest(placed[queries], placed, norm, targets)]
        distances = np.empty(len(queries))
        for at in row_chunks(len(queries), placed.shape[1]):
            steps = placed[found[at]] - placed[queries[at]]
            distances[at] = lengths_at_any_scale(steps, norm)
        return np.where(group[found] == group[queries], distances, np.inf)

    return measure


def _codes(points: Floats) -> Ints:
    """Columns x rows, in the narrowest type, which is the quickest to compare."""
    codes = np.array([np.unique(column, return_inverse=True)[1] for column in points.T], dtype=int)
    return codes.astype(np.min_scalar_type(codes.max(initial=0)))


def _by_counting(codes: Ints, group: Ints, queries: Ints, targets: Ints) -> Floats:
    found, far = np.empty(len(queries)), len(codes) + 1
    others = codes[:, targets] if len(codes) else codes
    for at in row_chunks(len(queries), len(targets)):
        check_time()
        own = queries[at, None]
        counts = np.where(group[own] == group[targets], 0, far).astype(np.min_scalar_type(2 * far))
        for column, other in zip(codes, others, strict=True):
            counts += column[own] != other
        found[at] = counts.min(axis=1)
    return np.where(found < far, found, np.inf)
