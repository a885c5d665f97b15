"""An attack as sets of sources that meet with equal masses.

Each class's arrivals at a target are stacked, and sliced wherever a stack changes source.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints, ragged_range


class Layers(NamedTuple):
    """Layer j has ``size[j]`` sources, each of which sends ``mass[j]`` to ``target[j]``.

    ``members`` lists the sources layer by layer, and within one in the order of their classes.
    """

    members: Ints
    size: Ints
    target: Ints
    mass: Floats

    @classmethod
    def of_moves(cls, source: Ints, label: Ints, target: Ints, mass: Floats) -> "Layers":
        order = np.lexsort((label, target))
        source, label, target = source[order], label[order], target[order]
        is_lowest = (np.diff(target, prepend=-1) != 0) | (np.diff(label, prepend=-1) != 0)
        height = _running_sums(mass[order], stack=np.cumsum(is_lowest))
        cuts = np.lexsort((height, target))
        at, top = target[cuts], height[cuts]
        thickness = top - np.where(np.diff(at, prepend=-1) == 0, np.roll(top, 1), 0)
        is_layer = thickness > 0
        at = at[is_layer]
        # A move is in the layers from where the one below it ends, or else from its target's first.
        end = np.empty(len(cuts), dtype=np.int64)
        end[cuts] = np.cumsum(is_layer)
        end = np.maximum.accumulate(end + _offsets(is_lowest)) - _offsets(is_lowest)
        start = np.where(is_lowest, np.searchsorted(at, target), np.roll(end, 1))
        layer = ragged_range(start, end - start)
        members = source.repeat(end - start)[np.argsort(layer, kind="stable")]
        return cls(members, np.bincount(layer, minlength=len(at)), at, thickness[is_layer])

    def rows(self, layers: Ints, width: int) -> Ints:
        """The members of these layers, padded with -1."""
        size, starts = self.size[layers], np.cumsum(self.size) - self.size
        rows = np.full((len(layers), width), -1)
        rows[np.arange(width) < size[:, None]] = self.members[ragged_range(starts[layers], size)]
        return rows


def _running_sums(values: Floats, stack: Ints) -> Floats:
    """Within each run of equal ``stack``. One sum over all would lose the small masses."""
    sums, step = values.copy(), 1
    while (same := stack[step:] == stack[:-step]).any():
        sums[step:] += np.where(same, sums[:-step], 0)
        step *= 2
    return sums


def _offsets(is_lowest: Ints) -> Ints:
    """These keep a running maximum within each stack, whose sums rounding may leave unsorted."""
    return np.cumsum(is_lowest) * len(is_lowest)
