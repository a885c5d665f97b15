"""What is known so far of each source of some samples, under a model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Bools, Floats, Ints, row_chunks
from advtv_cvx._limits import time_left
from advtv_cvx.model.adversaries.bounds import Corners
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.studies.robustness.asking import ENTRIES_AT_ONCE, answering
from advtv_cvx.studies.robustness.forms import form_for
from advtv_cvx.studies.robustness.labels import answered_classes, class_indices
from advtv_cvx.studies.robustness.regions import Region, region_of


class Tally:
    """A source is *fooled* only once the model has erred at a point that the source can reach.

    It is *safe* once some method has proved that there is no such point. Otherwise it is *open*.

    Three regions differ by the slack of the tie rule. Every point lies in ``legal``. To pass a
    boundary that belongs to the right answer, a move must fit ``to_pass``, since the slack is for
    reaching a boundary and not for crossing it. To reach any other, it must fit ``to_reach``.
    """

    def __init__(self, space: SampleSpace, adversary: Budgeted, model: Any) -> None:
        data, doubt = space.data, space.ties.doubt
        self.space, self.data, self.moves = space, data, adversary.moving_columns(data)
        self.form = form_for(model, data, self.moves)
        self._labels_at = answering(model, data, self.form.dtypes)
        self.rows, self.label = data.X[space.source_row], data.label[space.source_row]
        self.corners = space.corners or Corners(
            *np.outer([-np.inf, np.inf], np.ones(data.dimension))
        )
        narrow = space.readings()[0] if doubt else space
        self.legal = region_of(narrow.adversary.linear_gain(data, narrow.ties))
        as_given = region_of(adversary.linear_gain(data))
        self.to_reach = as_given if doubt else self.legal
        self.to_pass = as_given if doubt or adversary.closed else self.legal
        self.within = as_given if adversary.closed and not doubt else self.legal
        labels = [self._labels_at(self.rows[part]) for part in self._chunks(len(self.rows))]
        self.clean_answer = answered_classes(model, np.concatenate(labels), data)
        self.is_fooled = self.clean_answer != self.label
        self.is_safe = np.zeros(len(self.rows), dtype=bool)
        self.points = self.rows.copy()  # of the fooled, where the model errs

    @property
    def open(self) -> Ints:
        return np.flatnonzero(~self.is_fooled & ~self.is_safe)

    def meaning_of(self, labels: Array) -> Ints:
        """Each of the model's labels as the index of a class of the data, or -1."""
        return class_indices(labels, self.data.classes)

    def in_parts(self, sources: Ints) -> Iterator[Ints]:
        """Parts of a size to work on at once, for as long as there is time."""
        for part in self._chunks(len(sources)):
            if time_left() <= 0:
                return
            yield sources[part]

    def pulled_back(self, sources: Ints, targets: Floats, region: Region) -> Floats:
        """Into the region and the bounds. Clipping lengthens no move."""
        inside = np.clip(targets, *self.corners)
        points = region.toward(self.label[sources], self.rows[sources], inside)
        return np.clip(points, *self.corners)

    def toward(self, sources: Ints, targets: Floats, region: Region | None = None) -> Floats:
        """Legal points of the model's form, which by default use none of the slack."""
        points = self.pulled_back(sources, targets, region or self.within)
        if self.form.holds_any_point:
            return points
        rows = self.rows[sources]
        points = self.form.on_levels(rows, points)
        nearest, inward = self.form.rounded(points), self.form.rounded(points, toward=rows)
        fits = self.pulled_back(sources, nearest, region or self.within) == nearest
        points = np.where(fits, nearest, inward)
        # A shorter step in each column can still be a wider turn.
        is_legal = (self.pulled_back(sources, points, self.legal) == points).all(axis=1)
        return np.where(is_legal[:, None], points, rows)

    def offer(self, sources: Ints, targets: Floats, region: Region | None = None) -> Bools:
        """Ask the model on the way to each target, and say where it erred."""
        erred = np.zeros(len(sources), dtype=bool)
        for part in self._chunks(len(sources)):
            own, points = sources[part], self.toward(sources[part], targets[part], region)
            points = np.where(
                np.isfinite(points).all(axis=1, keepdims=True), points, self.rows[own]
            )
            answers = self.meaning_of(self._labels_at(points))
            is_wrong = answers != self.label[own]
            erred[part] = is_wrong
            is_new = is_wrong & ~self.is_fooled[own]
            self.points[own[is_new]], self.is_fooled[own[is_new]] = points[is_new], True
        return erred

    def insist(self, sources: Ints, targets: Floats) -> None:
        """For targets at which the model should err: use the slack too, where that is needed."""
        missed = ~self.offer(sources, targets)
        self.offer(sources[missed], targets[missed], self.legal)

    def _chunks(self, count: int) -> list[slice]:
        return row_chunks(count, self.data.dimension, ENTRIES_AT_ONCE) if count else []
