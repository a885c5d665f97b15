"""What every kind of data answers, and what data on a finite set of nodes adds to that."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Bools, Floats, FrozenArrays, Ints
from advtv_cvx._limits import MAX_PAIRS, check_size
from advtv_cvx._text import counted
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood, Lists, PowerCost
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.rounding import FLOAT64
from advtv_cvx.geometry.ties import Blur
from advtv_cvx.model.data.categories import category_keys
from advtv_cvx.model.data.queries import query_points
from advtv_cvx.model.validation import first_rows


class FeatureRange(NamedTuple):
    name: Any
    low: float
    high: float


class Data(FrozenArrays, ABC):
    """Masses of the ``classes`` at some places. ``columns`` names their coordinates, if any."""

    classes: Array
    columns: list[Any] | None = None
    categories: Mapping[int, Array] = MappingProxyType({})
    """The values of each categorical column, by their codes."""
    image_shape: tuple[int, ...] | None = None

    def require_numeric(self, user: str) -> None:
        """Refuse categorical columns on behalf of ``user``, which would take codes for numbers."""
        return

    @property
    def dimension(self) -> int:
        """The number of coordinates. With none, the data has distances of its own, and no norm."""
        return 0

    @property
    def cell_volume(self) -> float:
        """What a node weighs in a sum that stands for an integral."""
        return 1.0

    @property
    def node_shape(self) -> tuple[int, ...] | None:
        """Another shape than a vector that a function on the nodes may have."""
        return None

    @property
    def node_domain(self) -> Bools | None:
        """Which nodes can be reached, unless all can. The others have no mass, and take no part."""
        return None

    @property
    def boolean_columns(self) -> list[int]:
        return []

    def is_coded_like(self, other: "Data") -> bool:
        """Whether equal coordinates mean the same in both: names, if both have any, and codes."""
        if self.columns and other.columns and self.columns != other.columns:
            return False
        mine, theirs = self.categories, other.categories
        return mine.keys() == theirs.keys() and all(
            category_keys(mine[column]) == category_keys(theirs[column]) for column in mine
        )

    def column_precision(self, column: int) -> float:
        """The relative rounding of a column as it was passed."""
        return self.coarsest_precision

    def is_colour(self, shape: tuple[int, ...]) -> bool:
        """Whether an array of this shape is an image on the nodes, with a last axis of channels."""
        return False

    # The rest is for the command and the report. No bound rests on it.

    @property
    def description(self) -> str:
        """Its kind and size, in words."""
        return type(self).__name__

    def class_descriptions(self) -> list[str]:
        """Each label, with the size of its class."""
        return [str(label) for label in self.classes.tolist()]

    def record(self) -> dict[str, Any]:
        """Its kind and size, for JSON."""
        return {"classes": self.classes.tolist()}

    def feature_ranges(self) -> list[FeatureRange]:
        return []

    def lone_labels(self) -> list[Any]:
        """Labels that are so rare that they may be typing errors."""
        return []

    def some_rows(self, count: int) -> Floats | None:
        """Up to ``count`` evenly spread rows, if the data is rows of features."""
        return None

    @property
    def row_weights(self) -> Floats | None:
        """The weight of each row, if the data is a sample of a population."""
        return None

    @property
    def coarsest_precision(self) -> float:
        """The largest relative rounding of its numbers, as they were passed."""
        return FLOAT64

    @property
    def is_drawable(self) -> bool:
        """Whether ``plot_classifier`` takes it."""
        return False


class NodeData(Data):
    """``masses[k]`` is class k on nodes, between which the attacker moves. They sum to 1.

    A new kind of finite space sets ``masses`` and ``classes``, and gives its ``distance_table``.
    ``precision`` is the relative rounding of its distances.
    """

    masses: Floats
    precision: float = FLOAT64

    @abstractmethod
    def distance_table(self, norm: Norm | None, within: float) -> Floats:
        """Every distance up to ``within``, laid out for ``neighbourhood``: here, nodes x nodes."""

    def neighbourhood(self, inside: Bools, costs: Floats | None) -> FiniteNeighbourhood:
        """The arcs at the entries of ``distance_table`` that are ``inside``."""
        return matrix_lists(inside, costs)

    def arcs_within(self, norm: Norm | None, radius: float) -> FiniteNeighbourhood:
        """The free moves of a ball. Only nodes with mass need to have any."""
        return self.neighbourhood(self.distance_table(norm, radius) <= radius, None)

    def arcs_of_classes(
        self, norm: Norm | None, radius: float, classes: Bools
    ) -> FiniteNeighbourhood:
        """As ``arcs_within``. Only nodes at which these classes have mass need to have any."""
        return self.arcs_within(norm, radius)

    def arcs_that_stay(self) -> FiniteNeighbourhood:
        """From each node to itself, and not even to another at the distance 0."""
        nodes = np.arange(self.n_nodes, dtype=np.int32)
        return Lists(np.arange(self.n_nodes + 1), nodes, self.n_nodes)

    def priced_arcs(self, norm: Norm | None, rule: PowerCost) -> FiniteNeighbourhood:
        """All moves, at a power of their length."""
        costs = rule.price(self.distance_table(norm, math.inf))
        return self.neighbourhood(np.isfinite(costs), costs)

    @property
    def n_nodes(self) -> int:
        return self.masses[0].size

    @property
    def has_mass(self) -> Bools:
        """For each class."""
        return np.array(self._class_masses()) > 0

    @property
    def nodes(self) -> Array:
        """The nodes' coordinates as rows, or else their indices."""
        return np.arange(self.n_nodes)

    def node_of(self, X: Any) -> Ints:
        """The node that answers for each of a user's query points."""
        nodes = query_points(X, 1, None)[:, 0]
        bad = (nodes < 0) | (nodes >= self.n_nodes) | (nodes % 1 != 0)
        if bad.any():
            raise ValueError(
                f"X must hold node indices below {self.n_nodes}, unlike {first_rows(bad)}."
            )
        return nodes.astype(int)

    def blur(self, eps: float) -> Blur:
        """How far rounding may have moved a distance near ``eps``."""
        return Blur(2 * self.precision * eps, "distances")

    def blur_along(self, eps: float, axes: Ints) -> Blur:
        """The same for a move along just these axes."""
        return self.blur(eps)

    @property
    def relative_blur(self) -> float:
        """The same for any distance, relative to it."""
        return self.blur(1.0).size

    def landing_notes(self, longest_move: float) -> list[str]:
        """Where the attacker can land, which may be fewer places than a user expects."""
        return [
            f"The attacker can land only on the {self.n_nodes:,} nodes of the space, and nowhere "
            "between them. For moves to any point of R^d, use Samples."
        ]

    @property
    def description(self) -> str:
        return f"a space of {counted(self.n_nodes, 'node')}"

    def class_descriptions(self) -> list[str]:
        classes = zip(self.classes.tolist(), self._class_masses(), strict=True)
        return [f"{label} ({mass:.1%})" for label, mass in classes]

    def record(self) -> dict[str, Any]:
        return super().record() | {"class_masses": self._class_masses()} | self._layout_record()

    @property
    def coarsest_precision(self) -> float:
        return self.precision

    def _layout_record(self) -> dict[str, Any]:
        return {"nodes": self.n_nodes}

    def _class_masses(self) -> list[float]:
        return self.masses.reshape(len(self.classes), -1).sum(axis=1).tolist()


def matrix_lists(inside: Bools, costs: Floats | None) -> Lists:
    """Arcs from a matrix with a column for each node."""
    check_size(int(inside.sum()), MAX_PAIRS, "arcs", "Use fewer nodes or a smaller eps.")
    starts, n_nodes = np.append(0, np.cumsum(inside.sum(axis=1))), inside.shape[1]
    columns = np.broadcast_to(np.arange(n_nodes, dtype=np.int32), inside.shape)[inside]
    return Lists(starts, columns, n_nodes, None if costs is None else costs[inside])
