"""Choosing a radius: how far apart the classes are, and how large an attack a risk allows."""

import math
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._limits import OutOfTimeError, time_budget, time_left
from advtv_cvx._phrases import Argument, ArgumentError, Phrase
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
from advtv_cvx.solvers.settings import Settings
from advtv_cvx.studies.eps_search import EpsSearch
from advtv_cvx.studies.nearest_class import distances_to_other_classes
from advtv_cvx.studies.node_separation import ClassDistances
from advtv_cvx.studies.places import Places
from advtv_cvx.studies.sample_places import BY_NORM
from advtv_cvx.studies.separation import distance, first_meeting

N_PROBES = 128  # sources, whose distances give the first guess
LOST_SHARE = 0.25  # in many dimensions, about so many of those who can meet an opponent are lost
ROOM = 1.05  # the search for pairs goes so far beyond the radius that calls for it
LOOSE_TOLS = (0.04, 0.004)  # of the risk. Most radii are decided by the first such bracket.
EQUAL = 1e-7  # a floor that is no farther above the risk counts as within it
ROUNDING = 1e-12


def separation(data: Data, norm: str | float | None = None, *, progress: bool = True) -> float:
    """The least distance between two points of different classes, by default in l2.

    It is 0 if two classes share a point, and infinite with one class. On samples, the floor is 0
    for every eps below half of it, and positive from there on.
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
        if ball.norm == "hamming":  # pairs that are 1 and 2 apart first meet at the same eps
            found = distances_to_other_classes(space, np.arange(len(space.sources)))
            assert found is not None
            return float(found.min())
        return distance(space.data, first_meeting(space, exactly=True).rows, ball)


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
    ``upper``. Both are infinite if a constant classifier is that good. For ``"hamming"`` both are
    the largest whole radius. After ``time_limit`` seconds the bracket is true but may be wider, and
    a ``NotCertifiedWarning`` is given.
    """
    if number(risk, "risk") > 1:
        raise ArgumentError(Argument("risk"), f" is a share of the data, up to 1, not {risk}.")
    ball = Ball(0, norm=norm)
    floors, places = _Floors(make_space(data, ball), ball, risk), BY_NORM.get(ball.norm, Places)
    sources = floors.space.sources
    if 1 - np.bincount(sources.label, sources.mass).max() <= risk + ROUNDING:
        return Bracket(math.inf, math.inf)
    search = EpsSearch(risk, places.largest_radius, is_whole=places.has_whole_radii)
    start = time.perf_counter()
    with Watch(progress) as watch, time_budget(seconds(time_limit)), suppress(OutOfTimeError):
        watch.status = lambda: Status(f"eps from {search.lower:.4g} to {search.upper:.4g}")
        watch.best_so_far = lambda: search.bracket
        floors.require_reachable()
        eps: float | None = search.allowed(floors.first_guess())
        while eps is not None and (verdict := floors.decide(eps)):
            search.note(eps, *verdict)
            eps = search.next_radius()
    if not search.is_close:
        is_late = time.perf_counter() - start >= driver.LATE * seconds(time_limit)
        cause = Phrase("Time ran out. Raise ", Argument("time_limit"), ".")
        found = f"Not within 1%: the largest eps is from {search.lower:g} to {search.upper:g}. "
        message = Phrase(found, cause if is_late else "No solve told more.")
        warnings.warn(driver.NotCertifiedWarning(message), stacklevel=2)
    return search.bracket


class _Floors:
    """Solves at any radius, which share their pairs and start from each other's attacks."""

    def __init__(self, space: Space, ball: Ball, risk: float) -> None:
        self.space, self.ball, self.risk = space, ball, risk
        self._widest = space
        self._attacks: dict[float, Any] = {}

    def require_reachable(self) -> None:
        space = self.space
        if space.n_nodes < len(space.sources) or space.is_finite or self.ball.norm == "angle":
            verdict = self.decide(0.0)
            if verdict and not verdict[0]:
                cause = f" is below {verdict[1]:.3g}, the floor without any attack."
                raise ArgumentError(Argument("risk"), cause)

    def first_guess(self) -> float:
        sources = self.space.sources
        probes = np.random.default_rng(0).choice(len(sources), N_PROBES, p=sources.mass)
        radii = self._roughly_apart(probes) / 2
        radii = radii[(radii > 0) & (radii < np.inf)]
        if not len(radii):
            return float(np.ptp(self.space.nodes)) / N_PROBES or 1.0
        return float(np.quantile(radii, 1 - math.exp(-self.risk / LOST_SHARE)))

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
        statement = Training.checked(self._space_at(eps))
        for tol in [*(tol for tol in np.multiply(LOOSE_TOLS, self.risk) if tol > EQUAL), EQUAL / 2]:
            if time_left() <= 0:
                return None
            nearest = max((other for other in self._attacks if other <= eps), default=-1.0)
            settings = Settings.checked(tol, time_left() if time_left() < math.inf else None)
            best = BoundsSoFar(statement, replace(settings, start=self._attacks.get(nearest)))
            found = driver.solve_quietly(best, "auto")
            self._attacks[eps], middle = found.attack, (found.lower + found.upper) / 2
            if found.lower > self.risk + ROUNDING:
                return False, middle
            if found.upper <= self.risk + (EQUAL if tol < EQUAL else ROUNDING):
                return True, middle
        return None

    def _space_at(self, eps: float) -> Space:
        if eps > self._widest.adversary.eps:
            largest = BY_NORM.get(self.ball.norm, Places).largest_radius
            self._widest = self.space.against(self.ball.with_eps(min(ROOM * eps, largest)))
        space = self.space.against(self.ball.with_eps(eps))
        self._widest.share_searches([space])
        return space
