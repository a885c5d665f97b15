"""What every adversary answers."""

from abc import ABC, abstractmethod
from typing import Any, Protocol, Self

from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.geometry.norms import Norm, parse_norm
from advtv_cvx.geometry.reach.base import Reach
from advtv_cvx.geometry.ties import Blur, Ties
from advtv_cvx.model.adversaries.gain import LinearGain
from advtv_cvx.model.data.base import NodeData


class Measured(Protocol):
    """What the tie rule asks of a space."""

    @property
    def margin(self) -> float:
        """The relative error of a computed distance."""

    @property
    def is_whole(self) -> bool:
        """Whether the data came as integers."""

    def blur(self, eps: float) -> Blur:
        """How far the data's rounding may have moved a radius near ``eps``."""


class Adversary(ABC):
    """The attacker's moves and their costs. Its instances are immutable."""

    norm: Norm | None = None
    eps: float = 0.0
    """What the nonlocal TV divides by; 0 where there is no TV."""
    has_costs = True
    """False promises that every move is free, which ``"flow"`` needs."""
    power: float = 1.0
    """How much a cost magnifies the relative error of a distance."""

    @abstractmethod
    def on_nodes(self, data: NodeData, ties: Ties, margin: float) -> FiniteNeighbourhood:
        """The arcs between the nodes, among them a free one from each node to itself."""

    def on_samples(self, ties: Ties, margin: float) -> Reach:
        """Where each source can go in R^d."""
        raise ValueError(
            "Samples take a Ball, or a TransportCost with a power of at least 1. "
            "For other costs, use a Grid (see Grid.from_samples) or a MetricSpace."
        )

    def linear_gain(self) -> LinearGain:
        """What the best move in R^d gains against a linear function."""
        raise ValueError(f"On samples, Linear has no closed form against {self!r}. Use a Grid.")

    def fitted_to(self, data: NodeData) -> Self:
        """The form in which a space keeps it, which can be pickled and saved."""
        return self

    def ties(self, space: Measured) -> Ties:
        return Ties()

    def readings(self) -> tuple[Self, Self]:
        """The adversaries that count every tie as out of reach, and as within it."""
        return self, self

    def longest_move(self, ties: Ties, margin: float) -> float:
        return float("inf")

    def description(self, in_norm: str) -> str:
        """What follows "The attacker". ``in_norm`` is like " in the l2 norm", or is empty."""
        return f"moves each point as {type(self).__name__} allows"

    def record(self) -> dict[str, Any]:
        """Its parameters, for JSON."""
        return {"norm": self.norm}

    def _set(self, **fields: object) -> None:
        vars(self).update(fields)


def optional_norm(norm: object) -> Norm | None:
    return None if norm is None else parse_norm(norm)
