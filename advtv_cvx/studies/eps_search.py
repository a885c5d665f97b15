"""Which radius to try next, to find where a rising floor passes a risk."""

import math

from advtv_cvx.formulations.continuum import Bracket

WIDTH = 1.0099  # of the final bracket
ASIDE = 1.004  # a radius this far from the crossing is decided even by a rough solve
FIRST_SLOPE = 5.0  # of the floor against the radius, on logarithmic axes
LONGEST_JUMP = 4.0
MOST_TRIALS = 200


class EpsSearch:
    """The floor is at most the risk at ``lower``, and above it at ``upper``."""

    def __init__(self, risk: float, largest: float, *, is_whole: bool) -> None:
        self.risk, self.largest, self.is_whole = risk, largest, is_whole
        self.lower, self.upper = 0.0, math.inf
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

    def allowed(self, eps: float) -> float:
        if self.is_whole:
            return float(min(max(round(eps), self.lower + 1), self.upper - 1))
        return min(eps, self.largest)

    def next_radius(self) -> float | None:
        """Just beyond the crossing as it is expected, on the side that is known least well."""
        if self.is_close or self.lower >= self.largest or len(self._floors) >= MOST_TRIALS:
            return None
        crossing = self._crossing()
        if self.upper <= WIDTH * crossing / ASIDE**0.5:
            return self.allowed(self.upper / WIDTH * (1 + 1e-9))
        if self.lower >= crossing / WIDTH * ASIDE**0.5:
            return self.allowed(self.lower * WIDTH * (1 - 1e-9))
        is_upper_farther = self.upper / crossing > crossing / (self.lower or math.ulp(0))
        return self.allowed(crossing * ASIDE if is_upper_farther else crossing / ASIDE)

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
