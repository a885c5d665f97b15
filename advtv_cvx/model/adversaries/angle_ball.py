"""Free turns within an angle."""

import math
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.geometry.charts.base import Chart
from advtv_cvx.geometry.charts.directions import DirectionChart
from advtv_cvx.geometry.norms import lengths
from advtv_cvx.geometry.reach.base import Reach, into_kinds
from advtv_cvx.geometry.reach.cones import STAYS, Cones, Opening, band
from advtv_cvx.geometry.rounding import FLOAT64, column_rounding
from advtv_cvx.geometry.ties import Blur, Radius, Ties
from advtv_cvx.model.adversaries.base import Measured, refuse_categories
from advtv_cvx.model.adversaries.gain import ConeGain
from advtv_cvx.model.adversaries.sample_ball import SampleBall
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.validation import first_rows

RIGHT_ANGLE = math.pi / 2
SLACK_BANDS = 3  # which puts exact ties clear of what arithmetic cannot decide
LEAST_ROOM = 4  # slacks, between an angle and a right angle


class AngleBall(SampleBall):
    """The attacker turns each row by at most ``eps`` radians, and gives it any length.

    The angle is over the columns that are not ``fixed``. An honest row, and one of a class whose
    own radius is 0, keeps its length too.
    """

    name = "angle"

    def __init__(self, eps: Any, **options: Any) -> None:
        super().__init__(eps, **options)
        if self.bounds is not None:
            raise ArgumentError(
                Argument("bounds"),
                " have no meaning under the norm 'angle', which ignores a row's length. "
                "Leave them out.",
            )

    def _require_radius(self, radius: float) -> None:
        if radius >= RIGHT_ANGLE:
            raise ArgumentError(
                Argument("eps"),
                f" is in radians under the norm 'angle', and must be below pi/2, not {radius:g}. "
                f"If you meant degrees, pass {math.radians(radius):.6g}.",
            )

    def scaled(self, factor: float) -> Self:
        ball = super().scaled(factor)
        self._require_radius(ball.eps * max(dict(self.radii or [(None, 1.0)]).values()))
        return ball

    def require_fit(self, data: Data) -> None:
        super().require_fit(data)
        moves = self.moving_columns(data)
        refuse_categories(data, moves)
        if not moves.any():
            raise ArgumentError(Argument("fixed"), " leaves no column to measure an angle over.")
        assert isinstance(data, Samples)
        if (is_zero := ~data.X.any(axis=1, where=moves) & (data.weights > 0)).any():
            where = " in the columns that are not fixed" if self.fixed else ""
            raise ValueError(
                f"X is all 0{where} in {first_rows(is_zero)}. Such a row has no direction, and so "
                "no angle. Drop it, or give it the weight 0."
            )

    def ties(self, space: Measured) -> Ties:
        assert isinstance(space.data, Samples)
        radii = self.class_radii(space.data).tolist()
        of_data = self._blur(space.data, space.data.precisions)

        def ties_at(angle: float) -> Ties:
            of_arithmetic = SLACK_BANDS * band(angle, space.margin)
            cause = of_data.cause if of_data.size > of_arithmetic else "float64 arithmetic"
            blur = Blur(of_data.size + of_arithmetic, cause)
            return self._ties_at(angle, blur, space) if angle else Ties()

        if self.radii is None:
            return ties_at(self.eps)
        return Ties.of_limits(self.eps, radii, [ties_at(angle) for angle in radii])

    def _blur(self, data: Samples, precisions: Floats) -> Blur:
        """Twice the most by which its last places turn a row, which leaves room for a few steps."""
        counted, moves = np.flatnonzero(data.weights), self.moving_columns(data)
        rows = data.X if len(counted) == len(data.X) else data.X[counted]
        rounding, turns = column_rounding(rows, precisions), np.empty(len(rows))
        for chunk in row_chunks(*rows.shape):
            vectors = rows[chunk] * moves
            unit = lengths(vectors, "linf")[:, None]
            with np.errstate(over="ignore"):
                last_places = lengths(rounding.last_places(vectors) / unit, "l2")
            turns[chunk] = last_places / lengths(vectors / unit, "l2")
        return Blur(2 * float(turns.max()), f"row {counted[turns.argmax()]} of X")

    def on_samples(
        self, data: Samples, label: Ints, ties: Ties, margin: float
    ) -> tuple[Chart, Reach]:
        openings, kind = into_kinds(self._openings(data, ties, margin), label)
        moves = self.moving_columns(data)
        chart = DirectionChart.of(data.X, data.categories, moves, some_stay=STAYS in openings)
        return chart, Cones(openings, len(chart.moving), not moves.all(), margin, kind)

    def _openings(self, data: Samples, ties: Ties, margin: float) -> list[Opening]:
        radii = self.radii_by_class(data, ties, margin)
        if not self.eps:
            # A ray has no ties to save, so only the rounding that the values show may widen it.
            blur = self._blur(data, np.minimum(data.precisions, FLOAT64)).size
            radii = [Radius(blur, blur, margin)] * len(radii)
        for angle, radius in zip(self.class_radii(data).tolist(), radii, strict=True):
            _require_room(angle, abs(radius.value - angle))
        attacks = self._with(eps=1.0).class_radii(data) > 0
        return [
            Opening.between(radius.least, radius.value, margin) if moves else STAYS
            for radius, moves in zip(radii, attacks, strict=True)
        ]

    def longest_steps(self, data: Samples) -> Floats:
        return super().longest_steps(data) * np.linalg.norm(data.extent)

    def linear_gain(self, data: Data, ties: Ties | None = None) -> ConeGain:
        attacks = self._with(eps=1.0).class_radii(data) > 0
        return ConeGain(self._radii_of_gain(data, ties), attacks, self.moving_columns(data))

    def description(self, in_norm: str) -> str:
        limit = "up to" if self.closed else "less than"
        sizes = self._sizes_in_words(lambda angle: f"{angle:.12g} radians")
        return f"may turn each point by {limit} {sizes}, to any length{self._options_in_words()}"


def _require_room(angle: float, slack: float) -> None:
    """A wider cone than a half-space is not convex."""
    if angle + LEAST_ROOM * slack >= RIGHT_ANGLE:
        raise ValueError(
            f"The data cannot resolve eps = {angle!r}: rounding blurs it by {slack:.2g} radians, "
            "which comes too near to pi/2. Use a smaller eps, and drop any row that is 0 but for "
            "rounding."
        )
