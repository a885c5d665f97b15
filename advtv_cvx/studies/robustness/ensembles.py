"""Forests and boosted trees within boxes: quick searches for all sources, then a solver."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._limits import time_budget, time_left
from advtv_cvx.studies.robustness.cells import Duel, Scratch, search_cells
from advtv_cvx.studies.robustness.features import Features, features_of
from advtv_cvx.studies.robustness.forests import BOOSTING, LEAF, READERS, Forest, forest_of
from advtv_cvx.studies.robustness.kinds import OpaqueError, kind, stages
from advtv_cvx.studies.robustness.regions import BoxRegion
from advtv_cvx.studies.robustness.tally import Tally

SURVEYS = (30, 3000)  # a search may take as many steps as so many visits to one path of each tree
PATH = 30  # nodes
NEAR_TIE = 1e-11  # of the largest sum: beyond any rounding of the model's or of ours
SOURCES_AT_ONCE = 1000
ROUND = 2.0**-8  # its multiples were not rounded, and so need no slack


def verify_ensemble(model: Any, tally: Tally) -> str | None:
    if kind(stages(model)[-1]) not in READERS:
        return None
    if not isinstance(tally.legal, BoxRegion):
        raise OpaqueError("an ensemble of trees is verified only under linf and boxes")
    features = features_of(model, tally)
    forest = forest_of(features.final)
    assert forest is not None
    search = _Search(forest, features, tally)
    for surveys in SURVEYS:
        for duel, sources, rival in search.open_duels():
            search.branch(duel, sources, rival, surveys * PATH * len(forest.roots))
    for duel, sources, rival in search.open_duels():
        for source in sources.tolist():
            with time_budget(time_left() / 2):  # one hard source must leave time for others
                search.solve(duel, source, rival)
    by_solver = ", and for some rows HiGHS's word" if search.trusts_solver else ""
    return f"branch and bound on its trees{by_solver}"


class _Search:
    """``is_beaten[source, answer]`` says that the answer cannot get ahead of the source's own."""

    def __init__(self, forest: Forest, features: Features, tally: Tally) -> None:
        self.forest, self.features, self.tally = forest, features, tally
        self.meaning = tally.meaning_of(features.final.classes_)
        self.is_beaten = tally.label[:, None] == self.meaning
        tally.is_safe |= self.is_beaten.all(axis=1)  # it has no other answer
        self.missed_a_cell = np.zeros(len(tally.rows), dtype=bool)  # by rounding, or a doubted tie
        self.trusts_solver = False  # for some source that is safe
        sizes = np.abs(forest.value).max(axis=1)
        self.near_tie = NEAR_TIE * (np.maximum.reduceat(sizes, forest.roots).sum() + 1)
        self.constants = self._constants()
        is_whole = not (forest.value[forest.left == LEAF] % 1).any()
        is_weighted = kind(features.final) in (*BOOSTING, "AdaBoostClassifier")
        self.counts_votes = is_whole and not is_weighted
        self.scratch = Scratch.of(forest, features.values.shape[1])

    def _constants(self) -> Floats:
        """What boosting starts from. The trees as they were read must give the model's answers."""
        final, values, tally = self.features.final, self.features.values, self.tally
        sums, constants = self.forest.sums(values), np.zeros(len(self.meaning))
        if kind(final) in BOOSTING:
            with warnings.catch_warnings(action="ignore"):  # that our array has no names
                scores = final.decision_function(values[:1]).ravel()
            constants[-len(scores) :] = scores - sums[0, -len(scores) :]
        sums += constants
        is_best = sums >= sums.max(axis=1, keepdims=True) - self.near_tie
        if not (is_best & (self.meaning == tally.clean_answer[:, None])).any(axis=1).all():
            raise OpaqueError("its trees do not add up to its answers")
        return constants

    def open_duels(self) -> Iterator[tuple[Duel, Ints, int]]:
        """Each rival with some sources of one class against which it is not yet decided."""
        tally = self.tally
        for own, rival in np.argwhere(~np.eye(len(self.meaning), dtype=bool)).tolist():
            sources = tally.open
            sources = sources[
                (tally.label[sources] == self.meaning[own]) & ~self.is_beaten[sources, rival]
            ]
            if not len(sources):
                continue
            duel = self._duel(own, rival)
            for part in np.array_split(sources, len(sources) // SOURCES_AT_ONCE + 1):
                if time_left() <= 0:
                    return
                yield duel, part, rival

    def _duel(self, own: int, rival: int) -> Duel:
        lead = self.forest.value[:, rival] - self.forest.value[:, own]
        if self.counts_votes:  # without rounding, and the earlier answer wins a tie
            level = -0.5 if rival < own else 0.5
            return Duel(lead, level, level)
        tie = float(self.constants[own] - self.constants[rival])
        return Duel(lead, tie - self.near_tie, tie + self.near_tie)

    def branch(self, duel: Duel, sources: Ints, rival: int, steps: int) -> None:
        owners, cells, finished = [], [], []
        for source, (low, high) in zip(sources.tolist(), self._boxes(sources), strict=True):
            if time_left() <= 0:
                break
            count, is_all = search_cells(self.forest, duel, low, high, steps, self.scratch)
            owners += [source] * count
            cells.append(self.scratch.cells[:count, :, self.features.places])
            finished += [source] if is_all else []
        if owners:
            self._offer(np.array(owners), np.concatenate(cells))
        self._beat(finished, rival)

    def solve(self, duel: Duel, source: int, rival: int) -> None:
        from advtv_cvx.studies.robustness.mixed_integer import UndecidedError, cells_by_solver

        if time_left() <= 0:
            return
        sources = np.array([source])
        with suppress(UndecidedError):
            for cell in cells_by_solver(self.forest, duel, *self._boxes(sources)[0]):
                self._offer(sources, cell[None, :, self.features.places])
                if self.tally.is_fooled[source]:
                    return
            self._beat([source], rival)
            self.trusts_solver = True

    def _offer(self, sources: Ints, cells: Floats) -> None:
        """Ask the model in each cell, which is (low, high) x the moving features."""
        tally, features = self.tally, self.features
        low, high = cells[:, 0], cells[:, 1]
        inside = _well_inside(features.values[np.ix_(sources, features.places)], low, high)
        targets, is_hit = tally.rows[sources], np.zeros(len(sources), dtype=bool)
        targets[:, features.columns] = features.to_points(sources, inside, np.arange(low.shape[1]))
        # A thin cell at the box's end is hit only by that end itself.
        beyond = features.nudged(sources, tally.rows[sources], targets)
        for aims, region in (
            (targets, tally.within),
            (targets, tally.legal),
            (beyond, tally.legal),
        ):
            left = np.flatnonzero(~is_hit & ~tally.is_fooled[sources])
            if len(left):
                own = sources[left]
                points = tally.toward(own, np.clip(aims[left], *self._ends(own)), region)
                tally.offer(own, points, tally.legal)
                asked = features.of_points(points)
                is_hit[left] = ((low[left] <= asked) & (asked <= high[left])).all(axis=1)
        self.missed_a_cell[sources[~is_hit]] = True

    def _beat(self, sources: list[int], rival: int) -> None:
        """The model was asked in each of their cells that the rival might win."""
        self.is_beaten[sources, rival] = True
        self.tally.is_safe[sources] = (
            self.is_beaten[sources].all(axis=1) & ~self.missed_a_cell[sources]
        )

    def _ends(self, sources: Ints) -> tuple[Floats, Floats]:
        """Of their boxes, in the data's columns. A cut belongs to the cell below it."""
        tally = self.tally
        rows, label = tally.rows[sources], tally.label[sources]
        fall = tally.to_pass.gain.fall[label]
        with np.errstate(invalid="ignore"):  # an infinite budget
            is_exact = (rows % ROUND == 0) & (fall % ROUND == 0)
        fall = np.where(is_exact, fall, tally.to_reach.gain.fall[label])
        low = np.maximum(rows - fall, tally.corners.low)
        return low, np.minimum(rows + tally.to_pass.gain.rise[label], tally.corners.high)

    def _boxes(self, sources: Ints) -> Floats:
        """Sources x (low, high) x features."""
        boxes = np.repeat(self.features.values[sources, None], 2, axis=1)
        for side, ends in enumerate(self._ends(sources)):
            boxes[:, side, self.features.places] = self.features.of_points(ends)
        return boxes


def _well_inside(values: Floats, low: Floats, high: Floats) -> Floats:
    """Each value if it is within its interval. Or else a whole number there, or its middle."""
    edge = np.clip(values, low, high)
    span = 1 + np.abs(edge) / 1000  # so that it stays near, and yet differs in float32
    low, high = np.maximum(low, edge - span), np.minimum(high, edge + span)
    middle = np.clip((low + high) / 2, low, high)
    is_whole = (values % 1 == 0) & (low <= np.rint(middle)) & (np.rint(middle) <= high)
    return np.where(edge == values, values, np.where(is_whole, np.rint(middle), middle))
