"""What every adversary answers."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.geometry.charts.base import Chart
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.geometry.norms import Norm, parse_norm
from advtv_cvx.geometry.reach.base import Reach
from advtv_cvx.geometry.row_blur import Scope
from advtv_cvx.geometry.ties import Blur, Ties
from advtv_cvx.model.adversaries.bounds import Corners
from advtv_cvx.model.adversaries.gain import LinearGain
from advtv_cvx.model.adversaries.naming import column_name, in_words
from advtv_cvx.model.data.base import Data, NodeData
from advtv_cvx.model.data.samples import Samples


class Measured(Protocol):
    """What the tie rule asks of a space."""

    @property
    def data(self) -> Data: ...

    @property
    def margin(self) -> float:
        """The relative error of a computed distance."""

    @property
    def is_whole(self) -> bool:
        """Whether the data came as integers."""

    @property
    def is_finite(self) -> bool:
        """Whether moves end at nodes. A limit then ties with one move, never with a sum of two."""

    def blur(self, eps: float, scope: Scope | None = None) -> Blur:
        """How far the data's rounding may have moved a radius near ``eps``."""


class Reading(NamedTuple):
    """One way to settle the ties that are in doubt."""

    adversary: "Adversary"
    ties: Ties


class Adversary(ABC):
    """The attacker's moves and their costs. Its instances are immutable."""

    norm: Norm | None = None
    eps: float = 0.0
    """What the nonlocal TV divides by; 0 where there is no TV."""
    has_costs = True
    """False promises that every move is free, which ``"flow"`` needs."""
    power: float = 1.0
    """How much a cost magnifies the relative error of a distance."""

    @property
    def eps_is_scale(self) -> bool:
        """Whether ``eps`` multiplies limits that were given apart from it, and so is no length."""
        return False

    @property
    def distance_name(self) -> str | None:
        """What it measures moves between coordinates in, if in anything."""
        return self.norm or "l2"

    def moving_columns(self, data: Data) -> Bools:
        """Which columns it can change."""
        return np.ones(data.dimension, dtype=bool)

    def mixed_columns(self, data: Data) -> Bools:
        """The columns whose units it mixes in one distance."""
        return self.moving_columns(data)

    def longest_steps(self, data: Samples) -> Floats:
        """About how far a free move goes along each column. Only pictures read this."""
        return np.full(data.dimension, self.eps)

    @property
    def length_norm(self) -> Norm:
        """The norm in which the tie rule measures."""
        return self.norm or "l2"

    @abstractmethod
    def on_nodes(self, data: NodeData, ties: Ties, margin: float) -> FiniteNeighbourhood:
        """The arcs between the nodes, among them a free one from each node to itself."""

    def on_samples(
        self, data: Samples, label: Ints, ties: Ties, margin: float
    ) -> tuple[Chart, Reach]:
        """Coordinates, and where each source can go in them. ``label`` has each one's class."""
        raise ValueError(
            "Samples take a Ball, a Box, or a TransportCost with a power of at least 1. "
            "For other costs, use a Grid (see Grid.from_samples) or a MetricSpace."
        )

    def linear_gain(self, data: Data, ties: Ties | None = None) -> LinearGain:
        """What the best move in R^d gains against a linear function.

        With ``ties``, each limit has its slack. Without, it is just as given.
        """
        raise ValueError(f"On samples, a linear model has no closed form against {self!r}.")

    def require_fit(self, data: Data) -> None:
        """Refuse data that lacks what it names, or has columns that it cannot move."""
        refuse_categories(data, self.moving_columns(data))

    def corners(self, data: Data) -> Corners | None:
        """The bounds that no move leaves, if there are any."""
        return None

    def fitted_to(self, data: NodeData) -> Self:
        """The form in which a space keeps it, which can be pickled and saved."""
        return self

    def ties(self, space: Measured) -> Ties:
        return Ties()

    def readings(self, ties: Ties) -> tuple[Reading, Reading]:
        """With every doubted tie out of reach, and with every one within it."""
        return Reading(self, ties.trusted), Reading(self, ties.trusted)

    def longest_move(self, ties: Ties, margin: float) -> float:
        return float("inf")

    def landing_notes(self, data: NodeData, ties: Ties, margin: float) -> list[str]:
        """Where it can land, which may be fewer places than a user expects."""
        return data.landing_notes(self.longest_move(ties, margin))

    def description(self, in_norm: str) -> str:
        """What follows "The attacker". ``in_norm`` is like " in the l2 norm", or is empty."""
        return f"moves each point as {type(self).__name__} allows"

    def record(self) -> dict[str, Any]:
        """Its parameters, for JSON."""
        return {"norm": self.norm}

    def _set(self, **fields: object) -> None:
        vars(self).update(fields)


def refuse_categories(data: Data, moves: Bools) -> None:
    """A distance between the codes of two categories would mean nothing."""
    if names := [column_name(data, column) for column in data.categories if moves[column]]:
        subject = "The column {} holds" if len(names) == 1 else "The columns {} hold"
        raise ArgumentError(
            f"{subject.format(in_words(names))} categories, which have no distances. For a Ball, "
            "list under ",
            Argument("fixed"),
            " what cannot change, or count the changed columns with ",
            Argument("norm"),
            " 'hamming'. For a Box, give each column its own entry in ",
            Argument("budgets"),
            ", where 'any' lets a category change. If the values are numbers, convert them.",
        )


def optional_norm(norm: object) -> Norm | None:
    return None if norm is None else parse_norm(norm)
