"""Which radius to try next, to find where a rising floor passes a risk."""

import math

from advtv_cvx.formulations.continuum import Bracket
from advtv_cvx.studies.floor_estimate import FloorEstimate

WIDTH = 1.0099  # of the final bracket
ASIDE = 1.004  # a radius this far from the crossing is decided even by a rough solve
FIRST_SLOPE = 5.0  # of the floor against the radius, on logarithmic axes
LONGEST_JUMP = 4.0
MOST_TRIALS, MOST_OPEN = 200, 8
ESTIMATED_TRIALS = 4  # later ones go by the solves alone
FIRST_EXCESS = 1.05  # of the floor over its estimate, until a solve tells


class EpsSearch:
    """The floor is at most the risk at ``lower``, and above it at ``upper``."""

    def __init__(self, risk: float, largest: float, *, is_whole: bool) -> None:
        self.risk, self.largest, self.is_whole = risk, largest, is_whole
        self.lower, self.upper = 0.0, math.inf
        self.estimate: FloorEstimate | None = None
        self._open: list[float] = []  # the radii that no solve could decide
        self._floors: dict[float, float] = {}
        self._widths = [math.inf, math.inf]  # the logarithm of upper / lower, after each trial

    @property
    def is_close(self) -> bool:
        return self.upper <= (self.lower + 1 if self.is_whole else WIDTH * self.lower)

    @property
    def bracket(self) -> Bracket:
        return Bracket(self.lower, self.upper - 1 if self.is_whole else self.upper)

    def note(self, eps: float, is_within: bool, floor: float) -> None:
        self._floors[eps] = floor
        self.lower, self.upper = (eps, self.upper) if is_within else (self.lower, eps)
        self._widths.append(math.log(self.upper / self.lower) if self.lower else math.inf)

    def note_open(self, eps: float, *, and_beyond: bool = False) -> None:
        self._open.append(eps)
        if and_beyond:
            self.largest = eps

    def allowed(self, eps: float) -> float:
        if self.is_whole:
            return float(min(max(round(eps), self.lower + 1), self.upper - 1))
        return min(eps, self.largest)

    def first_radius(self, guess: float) -> float:
        crossing = self._estimated()
        return self.allowed(crossing / ASIDE if crossing else guess)

    def next_radius(self) -> float | None:
        """Just beyond the crossing as it is expected, on the side that is known least well."""
        if self.is_close or self.lower >= self.largest or len(self._floors) >= MOST_TRIALS:
            return None
        if inside := [eps for eps in self._open if self.lower < eps < self.upper]:
            return self._beside(min(inside), max(inside))
        crossing = self._estimated() or self._crossing()
        if self.upper <= WIDTH * crossing / ASIDE**0.5:
            return self.allowed(self.upper / WIDTH * (1 + 1e-9))
        if self.lower >= crossing / WIDTH * ASIDE**0.5:
            return self.allowed(self.lower * WIDTH * (1 - 1e-9))
        is_upper_farther = self.upper / crossing > crossing / (self.lower or math.ulp(0))
        return self.allowed(crossing * ASIDE if is_upper_farther else crossing / ASIDE)

    def _beside(self, first: float, last: float) -> float | None:
        """Close in on the open radii from either side, the farther first."""
        below = first / self.lower if self.lower else LONGEST_JUMP**2
        above = min(self.upper / last, self.largest / last, LONGEST_JUMP**2)
        if max(below, above) <= ASIDE or len(self._open) >= MOST_OPEN:
            return None
        is_above = above > below or (above == below and len(self._open) % 2 == 0)
        eps = self.allowed(last * above**0.5 if is_above else first / below**0.5)
        return None if eps in self._open else eps

    def _estimated(self) -> float | None:
        """By the estimate, scaled to agree with the last solve."""
        if self.estimate is None or len(self._floors) >= ESTIMATED_TRIALS:
            return None
        excess = FIRST_EXCESS
        if self._floors:
            eps, floor = list(self._floors.items())[-1]
            if floor > 0 and self.estimate.at(eps) > 0:
                excess = floor / self.estimate.at(eps)
        crossing = self.estimate.radius_at(self.risk / excess)
        return crossing and min(max(crossing, self.lower), self.upper)

    def _crossing(self) -> float:
        if not self.lower or math.isinf(self.upper):
            return self._extrapolated()
        low, high = self._floors[self.lower], self._floors[self.upper]
        is_slow = self._widths[-1] > self._widths[-3] / 2  # as on a staircase
        share = 0.5
        if 0 < low < self.risk < high and not is_slow:
            share = math.log(self.risk / low) / math.log(high / low)
        return float(self.lower * (self.upper / self.lower) ** share)

    def _extrapolated(self) -> float:
        """From the last two trials, all of which fell on one side."""
        *earlier, (eps, floor) = self._floors.items()
        jump = LONGEST_JUMP if self.lower else 1 / LONGEST_JUMP
        slope = FIRST_SLOPE
        if earlier and earlier[-1][1] > 0 and floor > 0:
            slope = math.log(floor / earlier[-1][1]) / math.log(eps / earlier[-1][0])
        if floor > 0 and self.risk > 0 and slope > 0:
            wanted, most = math.log(self.risk / floor) / slope, math.log(LONGEST_JUMP)
            jump = math.exp(min(max(wanted, -most), most))
        return eps * jump
