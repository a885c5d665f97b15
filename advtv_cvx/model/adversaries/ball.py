"""Free moves within a distance."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.geometry.charts.base import Chart
from advtv_cvx.geometry.charts.likeness import Likeness
from advtv_cvx.geometry.charts.plain import PlainChart
from advtv_cvx.geometry.charts.table import Groups, TableChart
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.geometry.norms import ORDER, Norm, power_of_two_above
from advtv_cvx.geometry.reach.balls import Balls
from advtv_cvx.geometry.reach.base import Reach, into_kinds
from advtv_cvx.geometry.rounding import FLOAT64
from advtv_cvx.geometry.row_blur import Scope
from advtv_cvx.geometry.ties import Radius, Ties
from advtv_cvx.geometry.vicinities.within import GROUP_STEP
from advtv_cvx.model.adversaries.base import Measured, optional_norm, refuse_categories
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.adversaries.gain import BallGain, BoxGain, LinearGain
from advtv_cvx.model.adversaries.naming import (
    class_positions,
    column_positions,
    columns_in_words,
    in_words,
    names,
    plain,
)
from advtv_cvx.model.adversaries.on_nodes import arcs_by_class, require_grid, short_radius_notes
from advtv_cvx.model.data.base import Data, NodeData
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.validation import LARGEST_FACTOR, number

# The subclass for each distance that is no norm. They import this module, so they go by name.
OTHER_BALLS = {
    "hamming": "advtv_cvx.model.adversaries.hamming_ball:HammingBall",
    "angle": "advtv_cvx.model.adversaries.angle_ball:AngleBall",
}


@dataclass(frozen=True, init=False, repr=False)
class Ball(Budgeted):
    """The attacker moves each point anywhere within distance ``eps``, for free.

    ``norm`` is ``"l1"``, ``"l2"`` (the default) or ``"linf"``, or 1, 2, inf; a ``MetricSpace``
    takes none. A move of exactly ``eps``, up to the rounding of the inputs, is legal when the ball
    is ``closed``.

    ``eps`` may map each label to its own radius. The attribute ``eps``, by which the TV divides, is
    then 1. The ``fixed`` columns never change, and may be categorical. If ``attackers`` lists some
    labels, the other classes stay where they are. ``bounds`` is a (low, high) for every column that
    moves, or gives columns their own; it must hold the data, and no move leaves it.

    On ``Samples``, ``norm`` may also be ``"hamming"``: change at most ``eps`` columns, numeric or
    categorical, to any value. Or ``"angle"``: turn by at most ``eps`` radians, to any length.
    """

    norm: Norm | None
    radii: tuple[tuple[Any, float], ...] | None  # each label's, at an eps of 1
    fixed: tuple[Any, ...]

    def __init__(
        self,
        eps: Any,
        *,
        norm: str | float | None = None,
        closed: bool = True,
        fixed: Any = (),
        attackers: Any = None,
        bounds: Any = None,
    ) -> None:
        if hasattr(eps, "items"):
            given = dict(eps.items())
            radii = tuple((plain(label), number(size, "eps")) for label, size in given.items())
            self._set(eps=1.0, radii=radii)
            self._set_shared(attackers, bounds, closed, given.values())
            _require_like_sizes([size for _, size in radii if size])
        else:
            self._set(eps=number(eps, "eps"), radii=None)
            self._set_shared(attackers, bounds, closed, [eps])
        self._set(norm=optional_norm(norm), fixed=() if fixed is None else names(fixed, "fixed"))
        if self.eps == 0 and not closed:
            raise ValueError("An open ball with eps = 0 is empty. Use closed=True, or eps > 0.")

    def __new__(cls, *arguments: Any, norm: Any = None, **options: Any) -> Self:
        other = OTHER_BALLS.get(str(norm).lower()) if cls is Ball else None
        return super().__new__(resolve_name(other) if other else cls)

    __new__.__wrapped__ = __init__  # type: ignore[attr-defined]  # the signature for help()

    @property
    def is_plain(self) -> bool:
        """Whether every point has the same whole ball."""
        return not (self.radii or self.fixed or self.attackers or self.bounds)

    @property
    def eps_is_scale(self) -> bool:
        return self.radii is not None

    def moving_columns(self, data: Data) -> Bools:
        moves = np.ones(data.dimension, dtype=bool)
        moves[column_positions(self.fixed, data, "fixed")] = False
        return moves

    def longest_steps(self, data: Samples) -> Floats:
        return np.where(self.moving_columns(data), self.class_radii(data).max(), 0.0)

    def class_radii(self, data: Data) -> Floats:
        """The radius of each class, which is 0 for an honest one."""
        attacks = self.attacking_classes(data)
        if self.radii is None:
            return np.where(attacks, self.eps, 0.0)
        radii, given = np.full(len(attacks), np.nan), dict(self.radii)
        radii[class_positions(given, data, "eps")] = list(given.values())
        if (is_missing := attacks & np.isnan(radii)).any():
            raise ArgumentError(
                Argument("eps"),
                f" has no radius for {in_words(data.classes[is_missing].tolist())}. "
                "Give 0 to a class that does not move.",
            )
        return np.where(attacks, self.eps * radii, 0.0)

    def scaled(self, factor: float) -> Self:
        """With every radius multiplied by ``factor``. At 0 nothing moves."""
        ball = super().scaled(factor)
        return ball if self.radii or factor == 1 else ball._with(precision=FLOAT64)

    def require_fit(self, data: Data) -> None:
        self.class_radii(data)
        refuse_categories(data, self.moving_columns(data))

    def ties(self, space: Measured) -> Ties:
        radii, moves = self.class_radii(space.data), self.moving_columns(space.data)
        longest = float(radii.max())
        if not longest or (self.fixed and not moves.any()):
            return Ties(shares=(0.0,) * len(radii) if self.radii else ())
        scope = Scope(np.flatnonzero(moves), np.zeros(len(moves)), radii)
        of_data = space.blur(longest, None if self.is_plain else scope)
        if self.radii is None:
            return self._ties_at(self.eps, of_data, space, scope.columns)
        blurs = {
            size: space.blur(size, scope) if space.is_finite and size < longest else of_data
            for size in set(radii.tolist()) - {0}
        }
        each = [
            self._ties_at(size, blurs[size], space, scope.columns) if size else Ties()
            for size in radii.tolist()
        ]
        return Ties.of_limits(self.eps, radii.tolist(), each)

    def radii_by_class(self, data: Data, ties: Ties, margin: float) -> list[Radius]:
        radii = self.class_radii(data)
        if self.radii:
            return self._radii(radii, ties, margin)
        moving, honest = self.radius(ties, margin), Radius(0.0, 0.0, margin)
        return [moving if size else honest for size in radii]

    def radius(self, ties: Ties, margin: float) -> Radius:
        """That of the classes that move, if they have one."""
        return Radius.of_ball(self.eps, ties, margin, closed=self.closed)

    def longest_move(self, ties: Ties, margin: float) -> float:
        largest = max(radius for _, radius in self.radii) if self.radii else 1.0
        return largest * self.radius(ties, margin).value

    def on_samples(
        self, data: Samples, label: Ints, ties: Ties, margin: float
    ) -> tuple[Chart, Reach]:
        radii, kind = into_kinds(self.radii_by_class(data, ties, margin), label)
        chart = self._chart(data, max(radius.value for radius in radii))
        # At eps 0 all norms agree, and linf cannot underflow.
        norm = (self.norm or "l2") if self.eps else "linf"
        return chart, Balls(norm, radii, kind, bool(self.fixed)).scaled(chart.scale)

    def _chart(self, data: Samples, longest: float) -> Chart:
        moves = self.moving_columns(data)
        extent = float(data.extent.max(where=moves, initial=0))
        whole = PlainChart.for_length(longest, extent, self.norm or "l2")
        if not self.fixed:
            return whole
        step = power_of_two_above(GROUP_STEP * longest * whole.scale)
        groups = Groups.of(data.X, np.flatnonzero(~moves), step)
        likeness = Likeness.of(data.X, data.categories, moves.astype(float))
        return TableChart(whole, np.flatnonzero(moves), (groups,), likeness)

    def on_nodes(self, data: NodeData, ties: Ties, margin: float) -> FiniteNeighbourhood:
        if self.is_plain:
            return data.arcs_within(self.norm, self.longest_move(ties, margin))

        def arcs_of(radius: float, classes: Bools) -> FiniteNeighbourhood:
            if not self.fixed:
                return data.arcs_of_classes(self.norm, radius, classes)
            grid = require_grid(data, Argument("fixed"))
            return grid.arcs_along(self.norm, radius, self.moving_columns(grid))

        return arcs_by_class(data, self._longest_moves(data, ties, margin), arcs_of)

    def fitted_to(self, data: NodeData) -> Self:
        if self.fixed or self.bounds:
            require_grid(data, Argument("fixed" if self.fixed else "bounds"))
        return self

    def landing_notes(self, data: NodeData, ties: Ties, margin: float) -> list[str]:
        if self.is_plain:
            return super().landing_notes(data, ties, margin)
        radii = self._longest_moves(data, ties, margin)
        return data.landing_notes(np.inf) + short_radius_notes(
            data, radii, self.moving_columns(data)
        )

    def _longest_moves(self, data: NodeData, ties: Ties, margin: float) -> list[float | None]:
        """That of each class; None for one that does not move, whatever the scale."""
        moves = self._with(eps=1.0).class_radii(data) > 0
        radii = self.radii_by_class(data, ties, margin)
        return [radius.value if does else None for radius, does in zip(radii, moves, strict=True)]

    def linear_gain(self, data: Data, ties: Ties | None = None) -> LinearGain:
        norm, moves = self.norm or "l2", self.moving_columns(data)
        if norm not in ORDER:
            return super().linear_gain(data, ties)
        radii = self._radii_of_gain(data, ties)
        if norm == "linf":
            return BoxGain(np.outer(radii, moves), np.outer(radii, moves))
        return BallGain(norm, radii, moves)

    def _radii_of_gain(self, data: Data, ties: Ties | None) -> Floats:
        if ties is None:
            return self.class_radii(data)
        return np.array([radius.value for radius in self.radii_by_class(data, ties, margin=0.0)])

    def description(self, in_norm: str) -> str:
        limit = "up to" if self.closed else "less than"
        size = f"{self.eps:.12g}{in_norm}"
        if self.radii:
            sizes = [
                f"{self.eps * radius:.12g} for class {label!r}"
                for label, radius in self.radii
                if self.attackers is None or label in self.attackers
            ]
            size = ", ".join(sizes) + in_norm
        fixed = f", but cannot change {columns_in_words(self.fixed)}" if self.fixed else ""
        return f"may move each point by {limit} {size}{fixed}{self._shared_description()}"

    def record(self) -> dict[str, Any]:
        record = {"eps": self.eps, "norm": self.norm, "closed": self.closed} | self._options()
        return record | {"radii": list(self.radii)} if self.radii else record

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"norm": self.norm} if self.norm else {}
        if self.fixed:
            options["fixed"] = list(self.fixed)
        return options | self._shared_options()

    def __repr__(self) -> str:
        if self.radii:
            return self._call("Ball", dict(self.radii), self._options(), self.eps)
        return self._call("Ball", self.eps, self._options(), 1)


def _require_like_sizes(radii: list[float]) -> None:
    """Their squares must be floats in one unit."""
    if not radii:
        raise ArgumentError(Argument("eps"), " gives no class a radius above 0. Use Ball(0).")
    if max(radii) > LARGEST_FACTOR * min(radii):
        raise ArgumentError(
            Argument("eps"), f" has radii that differ by more than {LARGEST_FACTOR:g} times."
        )
