"""What an attacker that can land anywhere in R^d gains against a linear function."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import TINY, Bools, Floats, Ints
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.model.adversaries.naming import column_name, in_words
from advtv_cvx.model.data.base import Data


class PaidGain(NamedTuple):
    """max over moves s of w . s - cost(s) = ``factor`` (``stretch`` |w|) ^ ``power``.

    Moves are measured in ``norm``, and so |w| in its dual.
    """

    norm: Norm
    factor: float
    stretch: float
    power: float


class FreeGain(ABC):
    """Free steps, the same from every row but for the bounds. Classes are those of the data."""

    @abstractmethod
    def best_steps(self, k: int, slopes: Floats, room: Floats) -> Floats:
        """For each row of slopes, how far each column goes uphill in the best move of class k.

        ``room``, of the same shape, is how far the bounds let it go. It is 0 where the slope is.
        """


@dataclass(frozen=True, eq=False)
class BoxGain(FreeGain):
    """Class k can lower each column by ``fall[k]``, and raise it by ``rise[k]``."""

    fall: Floats
    rise: Floats

    def best_steps(self, k: int, slopes: Floats, room: Floats) -> Floats:
        return np.minimum(np.where(slopes > 0, self.rise[k], self.fall[k]), room)


@dataclass(frozen=True, eq=False)
class BallGain(FreeGain):
    """Class k has an l1 or l2 ball of ``radii[k]`` in the columns that ``moves`` marks."""

    norm: Norm
    radii: Floats
    moves: Bools

    def best_steps(self, k: int, slopes: Floats, room: Floats) -> Floats:
        radius = self.radii[k]
        if not radius:
            return np.zeros(room.shape)
        sizes, room = np.abs(slopes) * self.moves, np.where(self.moves, np.minimum(room, radius), 0)
        shares = _steepest_first if self.norm == "l1" else _along_slopes
        return np.minimum(radius * shares(sizes, room / radius), room)


@dataclass(frozen=True, eq=False)
class SparseGain(FreeGain):
    """Class k can give any values to ``counts[k]`` of the columns that ``moves`` marks."""

    counts: Ints
    moves: Bools

    def best_steps(self, k: int, slopes: Floats, room: Floats) -> Floats:
        steps = np.where(self.moves, room, 0.0)
        unchanged = np.argsort(-steps * np.abs(slopes), axis=1)[:, self.counts[k] :]
        np.put_along_axis(steps, unchanged, 0.0, axis=1)
        return steps


class ConeGain(NamedTuple):
    """If class k ``attacks``, it turns the columns that move by ``angles[k]``, to any length."""

    angles: Floats
    attacks: Bools
    moves: Bools


LinearGain = PaidGain | FreeGain | ConeGain


def _steepest_first(sizes: Floats, room: Floats) -> Floats:
    """What the steeper columns leave of a unit l1 ball, when each takes all its room."""
    order = np.argsort(-sizes, axis=1)
    left = np.empty(room.shape)
    np.put_along_axis(left, order, 1 - _sums_before(np.take_along_axis(room, order, axis=1)), 1)
    return np.maximum(left, 0)


def _along_slopes(sizes: Floats, room: Floats) -> Floats:
    """t ``sizes``, for the t at which that has l2 length 1 once it is clipped to the room.

    Columns are clipped in the order of room / size. If the first m are, t follows from the length.
    Any m but the right one gives too small a t.
    """
    sizes = sizes / np.maximum(sizes.max(axis=1, keepdims=True), TINY)
    with np.errstate(over="ignore"):
        order = np.argsort(room / np.maximum(sizes, TINY), axis=1)
    clipped = _sums_before(np.take_along_axis(room, order, axis=1) ** 2)
    rest = np.cumsum(np.take_along_axis(sizes, order[:, ::-1], axis=1) ** 2, axis=1)[:, ::-1]
    stretches = np.sqrt(np.maximum(1 - clipped, 0)) / np.maximum(np.sqrt(rest), TINY)
    return stretches.max(axis=1, keepdims=True) * sizes


def _sums_before(rows: Floats) -> Floats:
    return np.pad(np.cumsum(rows[:, :-1], axis=1), ((0, 0), (1, 0)))


def require_numbers(data: Data, user: str) -> None:
    """A slope along the codes of categories would mean nothing."""
    if names := [column_name(data, column) for column in data.categories]:
        raise ValueError(
            f"{user} needs numbers, and cannot take the categorical columns of X: "
            f"{in_words(names)}. Give each category a column of its own, as pandas.get_dummies "
            "does, and keep those fixed. For a model that takes categories, use robust_error."
        )
