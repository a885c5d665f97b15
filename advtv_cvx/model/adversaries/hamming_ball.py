"""Free changes of a few columns."""

import math
from typing import Self

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx._text import counted
from advtv_cvx.geometry.charts.base import Chart
from advtv_cvx.geometry.charts.ranks import RankChart
from advtv_cvx.geometry.reach.base import Reach, into_kinds
from advtv_cvx.geometry.reach.hamming_balls import HammingBalls
from advtv_cvx.geometry.ties import EARLIER_ARITHMETIC, Ties
from advtv_cvx.model.adversaries.base import Adversary, Measured, Reading
from advtv_cvx.model.adversaries.gain import SparseGain
from advtv_cvx.model.adversaries.sample_ball import SampleBall
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.samples import Samples


class HammingBall(SampleBall):
    """The attacker sets at most ``eps`` columns to any values; if it is not closed, fewer.

    Values are compared exactly, so there are no ties.
    """

    name = "hamming"

    def _require_radius(self, radius: float) -> None:
        if radius % 1:
            raise ArgumentError(
                Argument("eps"),
                f" counts columns under the norm 'hamming', so it must be whole, not {radius!r}. "
                "For a fraction of the columns, multiply it by their number and round it.",
            )

    def scaled(self, factor: float) -> Self:
        """The number of columns that may change is rounded down."""
        ball = super().scaled(factor)
        if self.radii:
            return ball
        eps = self._whole(ball.eps)
        return ball._with(eps=eps, closed=self.closed or not eps)

    def class_radii(self, data: Data) -> Floats:
        return np.array([self._whole(radius) for radius in super().class_radii(data).tolist()])

    def _whole(self, radius: float) -> float:
        """The whole radius that allows the same: fewer than 1.5 is fewer than 2."""
        if math.isclose(radius, round(radius), rel_tol=EARLIER_ARITHMETIC):
            return float(round(radius))
        return float(math.floor(radius) if self.closed else math.ceil(radius))

    def ties(self, space: Measured) -> Ties:
        return Ties()

    def readings(self, ties: Ties) -> tuple[Reading, Reading]:
        return Adversary.readings(self, ties)

    def on_samples(
        self, data: Samples, label: Ints, ties: Ties, margin: float
    ) -> tuple[Chart, Reach]:
        moves, changes = self.moving_columns(data), self._changes(data)
        most, kind = into_kinds(changes.tolist(), label)
        chart = RankChart.of(data.X[data.weights > 0], moves)
        return chart, HammingBalls(most, kind, not moves.all())

    def mixed_columns(self, data: Data) -> Bools:
        return np.zeros(data.dimension, dtype=bool)

    def _changes(self, data: Data) -> Ints:
        """How many columns each class can change."""
        radii, n_moving = self.class_radii(data), self.moving_columns(data).sum()
        return np.clip(radii if self.closed else radii - 1, 0, n_moving).astype(int)

    def linear_gain(self, data: Data, ties: Ties | None = None) -> SparseGain:
        return SparseGain(self._changes(data), self.moving_columns(data))

    def description(self, in_norm: str) -> str:
        if self.radii is None and not self._whole(self.eps):
            return "may change nothing"
        sizes = self._sizes_in_words(self._changes_in_words)
        return f"may change {sizes}, to any value{self._options_in_words()}"

    def _changes_in_words(self, radius: float) -> str:
        count = int(self._whole(radius))
        if not count:
            return "none"
        return f"{'up to' if self.closed else 'fewer than'} {counted(count, 'column')}"
