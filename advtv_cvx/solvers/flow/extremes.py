"""The optimal classifiers that give one of two classes as much room as possible.

The optimal sets are closed under union, so a largest exists: the upper side of the highest minimum
cut. Which cut that is turns on ties of mass, so these flows run on whole numbers, and are exact.
They run only on what the solution's attack leaves undecided, which is mostly little or nothing.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Bools, Floats
from advtv_cvx._limits import time_budget
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.extreme_classifier import ExtremeClassifier
from advtv_cvx.model.functions import by_class
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.statements.training import Training
from advtv_cvx.solvers.flow.cuts import supplies, upper_side
from advtv_cvx.solvers.flow.networks import Wiring, wire
from advtv_cvx.solvers.flow.residual import Known, Settled, settle

MASS_TIE = 1e-13  # relative: what earlier float64 arithmetic can explain
WIDEST_TIE = 1e-6
WIDENING = 16
WHOLE_BITS = 51  # whole numbers whose total has so many add up exactly, even after rounding up
SETTLED_FROM = 1000  # sources; with fewer, the flows take less time than loading the search


class UnresolvedError(ValueError):
    """Rounding leaves it open which classifiers are optimal."""


def extreme_classifier(statement: Training, known: Known, favoured: int) -> Classifier:
    """The optimal classifier with the largest set for the class ``favoured``, 0 or 1."""
    _require_optimal_sets(statement)
    space = statement.space
    with time_budget(math.inf):  # whatever a caller's budget
        readings = [sets.extreme(favoured) for sets in _readings(statement, known)]
    if not all(map(np.array_equal, readings[0], readings[-1])):
        raise UnresolvedError(
            f"The optimal sets turn on ties that the rounding of {space.ties.doubt} leaves open. "
            "Centre or rescale it before it is rounded, or use another eps."
        )
    scores, values = readings[0]
    if space.is_finite:
        return Classifier(space, scores, values)
    return ExtremeClassifier(cast(SampleSpace, space), scores, values, favoured)


def extreme_scores(statement: Training, known: Known) -> tuple[Floats, Floats]:
    """Each source's least and greatest score over all optima, in every reading of the ties."""
    scores = [sets.scores(favoured) for sets in _readings(statement, known) for favoured in (0, 1)]
    return np.min(scores, axis=0), np.max(scores, axis=0)


def _require_optimal_sets(statement: Training) -> None:
    space = statement.space
    if space.n_classes != 2:
        raise ValueError(
            f"minimal and maximal need two classes, and this problem has {space.n_classes}. "
            "Take solution.classifier."
        )
    if not statement.has_hard_optimum:
        raise ValueError(
            "minimal and maximal need a Ball, the 0-1 loss and no constraints. Otherwise an "
            "optimal classifier may have to be soft, and so is no set. Take solution.classifier."
        )


class _OptimalSets:
    """Of one reading of the ties. A set is a mark for each of ``Wiring.vertices``."""

    def __init__(self, statement: Training, known: Known | None) -> None:
        self.statement, self.known = _moderated(statement), known
        self.wiring = wire(statement.space, needs_nodes=self.statement.uses_homes)
        self.tie = MASS_TIE + statement.space.merged * ROUNDOFF
        _require_resolved(self.tie, self.statement)

    def scores(self, favoured: int) -> Floats:
        """Those of ``extreme``. A source with a supply has its own, whatever the nodes do."""
        if self.statement.ratio == 0:
            return self.extreme(favoured)[0]
        return self._scores_of(self._largest(favoured), favoured)

    def extreme(self, favoured: int) -> tuple[Floats, Any]:
        """The scores, and the values at the nodes or None."""
        space, chosen = self.statement.space, self._largest(favoured)
        scores = self._scores_of(chosen, favoured)
        if self.wiring.node_vertex is not None:
            is_favoured = chosen[len(scores) :]
        elif space.is_finite:  # all that the other class does not need
            is_favoured = space.demands(scores)[0][:, 1 - favoured] == 0
        else:
            return scores, None
        values = by_class((is_favoured if favoured == 1 else ~is_favoured).astype(float))
        return space.response(values) if space.is_finite else scores, values

    def _scores_of(self, chosen: Bools, favoured: int) -> Floats:
        label = self.statement.space.sources.label
        return (chosen[: len(label)] == (label == favoured)).astype(float)

    @cached_property
    def _settled(self) -> list[Settled]:
        if self.known is None:
            everything = np.ones(len(self.wiring.vertices), dtype=bool)
            return [Settled(~everything, everything)] * 2
        return settle(self.statement, self.wiring, self.known, self.tie)

    def _largest(self, favoured: int) -> Bools:
        chosen, undecided = self._settled[favoured]
        if not undecided.any():
            return chosen
        case, wiring = self.statement, self.wiring
        if favoured == 0:
            case = case.with_classes_exchanged()
            wiring = wire(case.space, needs_nodes=case.uses_homes)
        found = _largest_set(case, wiring, wiring.on_vertices(undecided), self.tie)
        return chosen | found[wiring.vertices]


def _readings(statement: Training, known: Known) -> list[_OptimalSets]:
    """Where ties are in doubt, a solution's attack and bound hold in both readings."""
    space = statement.space
    readings = space.readings() if space.ties.doubt else [space]
    useful = known if len(space.sources) >= SETTLED_FROM else None
    return [_OptimalSets(statement.on(reading), useful) for reading in readings]


def _moderated(statement: Training) -> Training:
    """The same optima: once the least TV costs more than all errors, more weight changes none."""
    space = statement.space
    enough = 2 / float(space.sources.mass.min())
    if statement.ratio <= enough:
        return statement
    return replace(statement, tv_weight=enough * space.eps)


def _largest_set(statement: Training, wiring: Wiring, undecided: Bools, tie: float) -> Bools:
    """Those of the ``undecided`` vertices that lie above the highest minimum cut.

    Each supply is raised by a relative ``tie``, so that a set which ties up to rounding wins. Then
    supplies rounded up give a set that is no smaller, and rounded down one that is no larger. What
    lies between is cut again in its own, finer units, so the lightest masses count too.
    """
    supply, _, size = supplies(statement, wiring)
    chosen = np.zeros_like(undecided)
    while undecided.any():
        _require_resolved(tie, statement)
        total = size[undecided].sum()
        raised = np.where(undecided, supply + tie * size, 0.0)
        units = np.ldexp(raised, WHOLE_BITS - math.frexp(total)[1])
        possible = upper_side(statement, wiring, np.ceil(units), undecided)
        certain = upper_side(statement, wiring, np.floor(units), possible)
        chosen |= certain
        undecided = possible & ~certain
        if size[undecided].sum() > total / 2:  # so many tie that their rounding hides the raise
            tie *= WIDENING
    return chosen


def _require_resolved(tie: float, statement: Training) -> None:
    if tie * max(1.0, statement.ratio) > WIDEST_TIE:
        raise UnresolvedError(
            "tv_weight is so far above eps that rounding of the TV hides the errors, and with "
            "them which sets are optimal. Use a smaller tv_weight."
        )
