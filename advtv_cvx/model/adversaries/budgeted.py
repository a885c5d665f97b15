"""What balls and boxes share: moves that are free up to limits, for some classes, within bounds."""

from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Bools, Floats
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.geometry.rounding import FLOAT64, last_place, precision
from advtv_cvx.geometry.ties import Blur, Radius, Ties, decide_ties
from advtv_cvx.model.adversaries.base import Adversary, Measured, Reading
from advtv_cvx.model.adversaries.bounds import Bounds, Corners
from advtv_cvx.model.adversaries.naming import class_positions, in_words, names
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.validation import number

_last_place = lru_cache(maxsize=64)(last_place)  # many columns have the same budget


@dataclass(frozen=True, init=False, repr=False)
class Budgeted(Adversary):
    """All its limits are in proportion to ``eps``."""

    eps: float
    closed: bool
    attackers: tuple[Any, ...] | None
    bounds: Bounds | None
    precision: float  # of the coarsest type that a limit was passed in

    has_costs = False

    def _set_shared(self, attackers: Any, bounds: Any, closed: bool, limits: Iterable[Any]) -> None:
        if not isinstance(closed, bool | np.bool_):
            raise TypeError(f"closed must be True or False, not {closed!r}.")
        labels = None if attackers is None else names(attackers, "attackers")
        if labels == ():
            raise ArgumentError(
                Argument("attackers"), " is empty. Leave it out if all classes move."
            )
        precisions = [precision(np.asarray(limit).dtype) for limit in limits]
        self._set(attackers=labels, bounds=Bounds.given(bounds), closed=bool(closed))
        self._set(precision=max([FLOAT64, *precisions]))

    def attacking_classes(self, data: Data) -> Bools:
        """The others are honest: their rows stay where they are."""
        if self.attackers is None:
            return np.ones(len(data.classes), dtype=bool)
        attacks = np.zeros(len(data.classes), dtype=bool)
        attacks[class_positions(self.attackers, data, "attackers")] = True
        return attacks

    def corners(self, data: Data) -> Corners | None:
        """A boolean column has bounds of its own, unless a distance takes it for any number."""
        moves = self.moving_columns(data)
        is_unmixed = moves & ~self.mixed_columns(data)
        switches = [column for column in data.boolean_columns if is_unmixed[column]]
        if not (self.bounds or switches):
            return None
        low, high = (self.bounds or Bounds()).corners(data, moves)
        low[switches], high[switches] = np.maximum(low[switches], 0), np.minimum(high[switches], 1)
        return Corners(low, high)

    def scaled(self, factor: float) -> Self:
        """With every limit multiplied by ``factor``. At 0 nothing moves."""
        eps = self.eps * _as_written(factor, "factor")
        return self._with(eps=eps, closed=self.closed or not eps)

    def with_eps(self, eps: float) -> Self:
        """The same attacker with exactly this ``eps``: a ball's radius, or else the scale."""
        if self.eps_is_scale:
            return self._with(eps=1.0).scaled(_as_written(eps, "eps"))
        resized = self._with(eps=1.0).scaled(number(eps, "eps"))
        return resized._with(precision=max(FLOAT64, precision(np.asarray(eps).dtype)))

    def readings(self, ties: Ties) -> tuple[Reading, Reading]:
        if not ties.shares:
            narrow, wide = self._with(closed=False), self._with(closed=True)
            return Reading(narrow, ties.trusted), Reading(wide, ties.trusted)
        as_given, other_way = Reading(self, ties.trusted), Reading(self, ties.reversed)
        return (other_way, as_given) if self.closed else (as_given, other_way)

    def _ties_at(
        self, limit: float, of_data: Blur, space: Measured, columns: Collection[int] = ()
    ) -> Ties:
        """For a limit on the changes of these columns, or else of all."""
        own = Blur(_last_place(limit, self._precision_of(limit)), "eps")
        has_whole_columns = len(columns) > 0 and not any(map(space.data.column_precision, columns))
        is_whole = space.is_whole or has_whole_columns
        return decide_ties(limit, of_data, own, space.margin, is_whole=is_whole)

    def _precision_of(self, limit: float) -> float:
        """A limit that float32 does not hold was not passed in that type, whatever others were."""
        given = limit / self.eps
        with np.errstate(over="ignore"):
            is_narrow = abs(float(np.float32(given)) - given) <= 2 * FLOAT64 * given
        return self.precision if is_narrow else FLOAT64

    def _radii(self, limits: Floats, ties: Ties, margin: float) -> list[Radius]:
        """For limits that each have their share of ``ties``."""
        if len(ties.shares) != len(limits):
            raise ValueError(f"There must be a slack for each of {len(limits)} limits.")
        return [
            Radius.of_ball(limit, ties.of_limit(at, limit), margin, closed=self.closed)
            for at, limit in enumerate(limits.tolist())
        ]

    def _with(self, **fields: object) -> Self:
        other = copy(self)
        other._set(**fields)
        return other

    def _shared_description(self) -> str:
        """Sentences that follow the first, each after a full stop and a space."""
        sentences = []
        if self.attackers is not None:
            sentences.append(f"Only what is labelled {in_words(self.attackers)} moves")
        if self.bounds is not None:
            sentences.append(self.bounds.description())
        return "".join(f". {sentence}" for sentence in sentences)

    def _shared_options(self) -> dict[str, Any]:
        """The keyword arguments that are not at their defaults."""
        options: dict[str, Any] = {}
        if self.attackers is not None:
            options["attackers"] = list(self.attackers)
        if self.bounds is not None:
            options["bounds"] = self.bounds.as_given()
        return options if self.closed else options | {"closed": False}

    def _call(self, name: str, first: object, options: dict[str, Any], scale: float) -> str:
        arguments = [repr(first), *(f"{key}={value!r}" for key, value in options.items())]
        return f"{name}({', '.join(arguments)})" + ("" if scale == 1 else f".scaled({scale!r})")


def _as_written(scale: Any, name: str) -> float:
    """A scale in a narrow type means its shortest decimal. No slack allows for its rounding."""
    value = number(scale, name)
    is_narrow = precision(np.asarray(scale).dtype) > FLOAT64
    return float(str(np.asarray(scale)[()])) if is_narrow else value
