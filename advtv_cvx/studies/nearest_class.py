"""How far each source is from the nearest of another class."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._limits import check_time
from advtv_cvx.model.data.base import NodeData
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.studies.node_separation import from_nearest
from advtv_cvx.studies.row_distances import distances_of_rows, is_squarable

Measure = Callable[[Ints, Ints], Floats]
"""For each of some sources, the distance to the nearest of some others."""


def distances_to_other_classes(
    space: Space, sources: Ints, closest: Ints | None = None
) -> Floats | None:
    """In the attacker's own distance; None if it has none. Rows must agree on any fixed columns.

    With ``closest``, as ``Opponents`` has it, only the sources that have none are searched.
    """
    data, label = space.data, space.sources.label
    if space.adversary.distance_name is None or not isinstance(data, Samples | NodeData):
        return None
    is_wanted = np.bincount(sources, minlength=len(label)) > 0
    if isinstance(data, Samples):
        rows = data.X[space.source_row]
        known = _known(cast(SampleSpace, space), rows, closest)
        found = _of_rows(space, rows, is_wanted, known)
    elif space.adversary.moving_columns(data).all():
        found = _least(partial(_of_nodes, space, data), label, is_wanted)
    else:  # a grid with fixed axes
        found = _of_rows(space, space.nodes[space.sources.home], is_wanted, np.full(len(label), -1))
    return found[sources]


def _known(space: SampleSpace, rows: Floats, closest: Ints | None) -> Ints:
    """``closest`` as sources. At extreme scales, its search may have lost the lengths of steps."""
    if closest is None or space.chart.scale != 1 or not is_squarable(rows):
        return np.full(len(rows), -1)
    return np.where(closest >= 0, space.row_source[closest], -1)


def _of_rows(space: Space, rows: Floats, is_wanted: Bools, other: Ints) -> Floats:
    """``other`` is the nearest source of another class, or -1 where that is still to be found."""
    measure = distances_of_rows(rows, space.adversary, space.data)
    if (searched := measure.all_at_once(space.members, is_wanted & (other < 0))) is not None:
        other = np.maximum(other, searched)
    found = _least(measure.to_nearest, space.sources.label, is_wanted & (other < 0))
    paired = np.flatnonzero(other >= 0)
    found[paired] = measure.between(paired, other[paired])
    return found


def _least(measure: Measure, label: Ints, is_wanted: Bools) -> Floats:
    found = np.full(len(label), np.inf)
    for queries, targets in _across(label, np.arange(len(label)), is_wanted):
        check_time()
        found[queries] = np.minimum(found[queries], measure(queries, targets))
    return found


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
