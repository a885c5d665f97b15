"""One tree: a source is safe unless it can reach a leaf with another answer."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.studies.robustness.features import Features, features_of
from advtv_cvx.studies.robustness.forests import LEAF, SINGLE_TREES, Forest, forest_of
from advtv_cvx.studies.robustness.kinds import OpaqueError, kind, stages
from advtv_cvx.studies.robustness.regions import BoxRegion, StepRegion
from advtv_cvx.studies.robustness.tally import Tally

Cell = dict[int, tuple[float, float]]
"""The least and the greatest value of some moving features, by their place in ``columns``."""


def verify_tree(model: Any, tally: Tally) -> str | None:
    *transformers, final = stages(model)
    # A box's ends can go through a pipeline exactly, which the search of ensembles makes use of.
    if kind(final) not in SINGLE_TREES or (transformers and isinstance(tally.legal, BoxRegion)):
        return None
    if not isinstance(tally.legal, StepRegion):
        raise OpaqueError("its leaves cannot be measured by an angle")
    features = features_of(model, tally)
    tree = forest_of(features.final)
    assert tree is not None
    walk = _Walk(tree, features, tally)
    for sources in tally.in_parts(tally.open):
        walk.decide(sources)
    return "a visit to each leaf within reach"


class _Walk:
    def __init__(self, tree: Forest, features: Features, tally: Tally) -> None:
        self.tree, self.features, self.tally = tree, features, tally
        meaning = tally.meaning_of(features.final.classes_)
        self.answer = meaning[tree.value.argmax(axis=1)]
        self.link_at = {place: link for link, place in enumerate(features.places.tolist())}

    def decide(self, sources: Ints) -> None:
        """Of the wrong leaves within reach, a source aims at one that needs no slack, if it can."""
        tally = self.tally
        targets, found = tally.rows[sources], np.zeros(len(sources), dtype=int)
        for leaf, cell, at in self._leaves(sources):
            at = at[tally.label[sources[at]] != self.answer[leaf]]
            columns, points = self._nearest(sources[at], cell)
            merit = 1 + self._fits(tally.within, sources[at], columns, points)
            better = merit > found[at]
            at = at[better]
            found[at] = merit[better]
            targets[at] = tally.rows[sources[at]]
            targets[np.ix_(at, columns)] = points[better]
        tally.is_safe[sources[found == 0]] = True
        sources, targets = sources[found > 0], targets[found > 0]
        missed = ~tally.offer(sources, targets)
        sources, targets = sources[missed], targets[missed]
        tally.offer(sources, self.features.nudged(sources, tally.rows[sources], targets))
        left = ~tally.is_fooled[sources] & (targets <= tally.rows[sources]).all(axis=1)
        tally.offer(sources[left], targets[left], tally.legal)

    def _leaves(self, sources: Ints) -> Iterator[tuple[int, Cell, Ints]]:
        """Each leaf with its cell, and the places of the sources that can reach it."""
        tree = self.tree
        pending: list[tuple[int, Cell, Ints]] = [(0, {}, np.arange(len(sources)))]
        while pending:
            node, cell, at = pending.pop()
            if not len(at):
                continue
            if tree.left[node] == LEAF:
                yield node, cell, at
                continue
            cut, link = tree.cut[node], self.link_at.get(tree.feature[node])
            if link is None:
                goes_left = self.features.values[sources[at], tree.feature[node]] <= cut
                pending.append((tree.left[node], cell, at[goes_left]))
                pending.append((tree.right[node], cell, at[~goes_left]))
                continue
            low, high = cell.get(link, (-np.inf, np.inf))
            halves = (low, min(high, cut)), (max(low, np.nextafter(cut, np.inf)), high)
            for child, half in zip((tree.left[node], tree.right[node]), halves, strict=True):
                if half[0] <= half[1] and half[0] < np.inf:  # a cut at inf parts missing values
                    part = cell | {link: half}
                    pending.append((child, part, at[self._can_reach(sources[at], part)]))

    def _nearest(self, sources: Ints, cell: Cell) -> tuple[Ints, Floats]:
        """The columns that the cell limits, and each source's nearest values in it."""
        features, links = self.features, np.array(list(cell), dtype=int)
        values = features.values[np.ix_(sources, features.places[links])]
        nearest = np.clip(values, *np.reshape(list(cell.values()), (-1, 2)).T)
        return features.columns[links], features.to_points(sources, nearest, links)

    def _can_reach(self, sources: Ints, cell: Cell) -> Bools:
        tally, (columns, points) = self.tally, self._nearest(sources, cell)
        low, high = (corner[columns] for corner in tally.corners)
        only_falls = (points <= tally.rows[np.ix_(sources, columns)]).all(axis=1)  # onto cuts
        fits = self._fits(tally.to_pass, sources, columns, points)
        fits |= only_falls & self._fits(tally.to_reach, sources, columns, points)
        blur = self._blur(sources, columns, points)
        return fits & ((low - blur <= points) & (points <= high + blur)).all(axis=1)

    def _fits(self, region: Any, sources: Ints, columns: Ints, points: Floats) -> Bools:
        rows = self.tally.rows[np.ix_(sources, columns)]
        steps = points - rows
        # A cut just above 0 vanishes in that difference.
        steps = np.where(rows + steps < points, np.nextafter(steps, np.inf), steps)
        steps -= np.sign(steps) * np.minimum(
            self._blur(sources, columns, points), np.abs(steps) / 2
        )
        return region.allows(self.tally.label[sources], steps, columns)

    def _blur(self, sources: Ints, columns: Ints, points: Floats) -> Floats:
        """How far the pipeline's rounding may have put these points from their cuts."""
        at = np.ix_(sources, columns)
        sizes = self.features.sizes[at] + np.abs(points - self.tally.rows[at])
        return self.features.fineness[columns] * sizes
