"""Choosing a radius: how far apart the classes are, and how large an attack a risk allows."""

import math
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._limits import OutOfTimeError, TooLargeError, check_time, time_budget, time_left
from advtv_cvx._phrases import Argument, ArgumentError, Phrase, phrase_of
from advtv_cvx._progress_bar import Status
from advtv_cvx._watch import Watch
from advtv_cvx.formulations import driver
from advtv_cvx.formulations.bounds_so_far import BoundsSoFar
from advtv_cvx.formulations.continuum import Bracket
from advtv_cvx.geometry.pairs.nearest import PRODUCT_ABOVE, RESOLVED
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.data.base import Data, NodeData
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.making import make_space
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.statements.training import Training
from advtv_cvx.model.validation import number, seconds
from advtv_cvx.results.solution import Solution, StopReason
from advtv_cvx.solvers.settings import Settings
from advtv_cvx.studies.eps_search import EpsSearch
from advtv_cvx.studies.floor_estimate import FloorEstimate
from advtv_cvx.studies.nearest_class import distances_to_other_classes
from advtv_cvx.studies.node_separation import ClassDistances
from advtv_cvx.studies.places import Places
from advtv_cvx.studies.plateau import plateau
from advtv_cvx.studies.sample_places import BY_NORM
from advtv_cvx.studies.separation import distance, first_meeting

N_PROBES = 128  # sources, whose distances give the first guess
LOST_SHARE = 0.25  # in many dimensions, about so many of those who can meet an opponent are lost
GUESS_ERROR = 2  # the floor at the guess may be so many times too low
ROOM, MOST_ROOM = 1.05, 1.1  # the search for pairs goes so far beyond the radius that calls for it
WIDEST_ANGLE = 1.57  # a ball takes none from pi / 2 on
LOOSE_TOLS = (0.04, 0.004)  # of the risk. Most radii are decided by the first such bracket.
EQUAL = 1e-7  # a floor that is no farther above the risk counts as within it
ROUNDING = 1e-12


def separation(data: Data, norm: str | float | None = None, *, progress: bool = True) -> float:
    """The least distance between two points of different classes, by default in l2.

    It is 0 if two classes share a point, and infinite with one class. The floor is 0 for every eps
    below half of it. On samples it is positive from there on; on nodes there may be none halfway.
    """
    ball = Ball(0, norm=norm)
    space = make_space(data, ball)
    if np.ptp(space.sources.label) == 0:
        return math.inf
    if isinstance(data, NodeData):
        return ClassDistances(data, ball.norm).least
    assert isinstance(space, SampleSpace)
    if space.n_nodes < len(space.sources):
        return 0.0
    with Watch(progress):
        # Under hamming, pairs that are 1 and 2 apart first meet at the same eps.
        if ball.norm != "hamming" and (rows := first_meeting(space, exactly=True).rows):
            return distance(space.data, rows, ball)
        # No ball joins opposite directions, or rows near the largest float.
        found = distances_to_other_classes(space, np.arange(len(space.sources)))
        assert found is not None
        return float(found.min())


def largest_eps(
    data: Data,
    risk: float,
    norm: str | float | None = None,
    *,
    time_limit: float | None = None,
    progress: bool = True,
) -> Bracket:
    """``lower`` and ``upper``, within 1%, on the largest eps whose floor is at most ``risk``.

    A checked solve has shown the floor to be at most ``risk`` at ``lower``, and above it at
    ``upper``. Both are infinite if every eps will do. For ``"hamming"`` both are the largest whole
    radius. If ``time_limit`` seconds, the memory or the data's digits do not suffice, the bracket
    is true but wider, and a ``NotCertifiedWarning`` says why.
    """
    if number(risk, "risk") > 1:
        raise ArgumentError(Argument("risk"), f" is a share of the data, up to 1, not {risk}.")
    ball, limit = Ball(0, norm=norm), seconds(time_limit)
    space = make_space(data, ball)
    last = plateau(data, space)
    if last.floor <= risk + ROUNDING:
        return Bracket(math.inf, math.inf)
    largest = WIDEST_ANGLE if ball.norm == "angle" else last.eps
    search = EpsSearch(risk, largest, is_whole=BY_NORM.get(ball.norm, Places).has_whole_radii)
    floors = _Floors(space, ball, search)
    with Watch(progress) as watch, time_budget(limit):
        watch.status = lambda: Status(f"eps from {search.lower:.4g} to {search.upper:.4g}")
        watch.best_so_far = lambda: search.bracket
        try:
            floors.narrow()
        except OutOfTimeError:
            floors.obstacle = Phrase("Time ran out. Raise ", Argument("time_limit"), ".")
    if search.lower >= last.eps:
        return Bracket(math.inf, math.inf)
    if not search.is_close:
        found = f"Not within 1%: the largest eps is from {search.lower:g} to {search.upper:g}. "
        warnings.warn(driver.NotCertifiedWarning(Phrase(found, floors.obstacle)), stacklevel=2)
    return search.bracket


class _Floors:
    """Solves at any radius, which share their pairs and start from each other's attacks."""

    def __init__(self, space: Space, ball: Ball, search: EpsSearch) -> None:
        self.space, self.ball, self.search, self.risk = space, ball, search, search.risk
        self.obstacle = Phrase("No solve told more.")
        self._widest = space
        self._attacks: dict[float, Any] = {}

    def narrow(self) -> None:
        """Solve until the search has no radius left to try."""
        search = self.search
        self._require_reachable()
        guess, beyond = self._first_guess()
        self._list_pairs(search.allowed(beyond))
        eps: float | None = search.first_radius(guess)
        while eps is not None:
            try:
                verdict = self.decide(eps)
            except TooLargeError as error:  # the answer may lie well below this radius
                self.obstacle = phrase_of(error)
                search.note_open(eps, and_beyond=True)
            else:
                if verdict:
                    search.note(eps, *verdict)
                else:
                    search.note_open(eps)
            eps = search.next_radius()
        if search.lower >= search.largest:
            self.obstacle = Phrase("No ball is much wider.")

    def _require_reachable(self) -> None:
        space = self.space
        if space.n_nodes < len(space.sources) or space.is_finite or self.ball.norm == "angle":
            check_time()
            floor = self._solve(Training.checked(space), EQUAL).lower
            if floor > self.risk + ROUNDING:
                texts = (f"{floor:.{digits}g}" for digits in range(3, 18))
                shown = next(text for text in texts if float(text) > self.risk)
                cause = f" {self.risk} is below {shown}, the floor without any attack."
                raise ArgumentError(Argument("risk"), cause)

    def _first_guess(self) -> tuple[float, float]:
        """And a radius that the answer is unlikely to pass."""
        sources = self.space.sources
        probes = np.random.default_rng(0).choice(len(sources), N_PROBES, p=sources.mass)
        radii = self._roughly_apart(probes) / 2
        radii = radii[(radii > 0) & (radii < np.inf)]
        if not len(radii):
            radii = np.array([float(np.ptp(self.space.nodes)) / N_PROBES or 1.0])
        risks = self.risk * np.array([1, GUESS_ERROR])
        guess, beyond = np.quantile(radii, 1 - np.exp(-risks / LOST_SHARE)).tolist()
        # Where all rows are about equally far apart, a little more room would take in every pair.
        roomy = min(ROOM * guess, float(np.median(radii)))
        return guess, min(max(beyond, roomy), MOST_ROOM * guess)

    def _roughly_apart(self, probes: Ints) -> Floats:
        """From the nearest other class. One product is quicker than a search for so few."""
        space, label = self.space, self.space.sources.label
        is_wide = space.data.dimension > PRODUCT_ABOVE and self.ball.distance_name == "l2"
        if is_wide and isinstance(space, SampleSpace):
            points = space.points  # at eps 0 they are not scaled
            with np.errstate(all="ignore"):
                sizes = np.einsum("ij,ij->i", points, points)
                squares = sizes - 2 * points[probes] @ points.T
                least = squares.min(axis=1, where=label[probes, None] != label, initial=np.inf)
                if (least + sizes[probes] > RESOLVED * sizes[probes]).any():
                    return np.sqrt(least + sizes[probes])
        found = distances_to_other_classes(space, probes)
        assert found is not None
        return found

    def decide(self, eps: float) -> tuple[bool, float] | None:
        """Whether the floor is at most the risk, and about what it is. None if that stays open."""
        check_time()
        statement = Training.checked(self._space_at(eps))
        for tol in [*(tol for tol in np.multiply(LOOSE_TOLS, self.risk) if tol > EQUAL), EQUAL / 2]:
            found = self._solve(statement, tol)
            middle = (found.lower + found.upper) / 2
            if found.lower > self.risk + ROUNDING:
                return False, middle
            if found.upper <= self.risk + (EQUAL if tol < EQUAL else ROUNDING):
                return True, middle
            if found.stop_reason is StopReason.TIME_LIMIT:
                raise OutOfTimeError
        if doubt := statement.space.ties.doubt:
            self.obstacle = Phrase(f"The rounding of {doubt} is too coarse to say more.")
        return None

    def _solve(self, statement: Training, tol: float) -> Solution:
        eps = statement.space.eps
        nearest = max((other for other in self._attacks if other <= eps), default=-1.0)
        settings = Settings.checked(tol, max(time_left(), 0) if time_left() < math.inf else None)
        best = BoundsSoFar(statement, replace(settings, start=self._attacks.get(nearest)))
        found = driver.solve_quietly(best, "auto")
        self._attacks[eps] = found.attack
        return found

    def _space_at(self, eps: float) -> Space:
        if eps > self._widest.eps:
            self._list_pairs(self.search.allowed(ROOM * eps))
        space = self.space.against(self.ball.with_eps(eps))
        if eps <= self._widest.eps:
            self._widest.share_searches([space])
        return space

    def _list_pairs(self, eps: float) -> None:
        """Once for all smaller radii, where solves go by a list and the memory holds it."""
        self.search.estimate = None
        if self.space.is_finite:
            return
        with suppress(TooLargeError):
            widest = self.space.against(self.ball.with_eps(eps))
            if widest.conflicts is not None and widest.conflicts.lists_pairs:
                _ = widest.conflicts.pairs
            self._widest = widest
            self.search.estimate = FloorEstimate.of(widest)
