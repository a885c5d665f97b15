"""Finite problems: every node is listed, and the arcs can be."""

import hashlib
from abc import abstractmethod
from functools import cached_property

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._limits import MAX_ARCS, MAX_MODELLED_ARCS, check_size
from advtv_cvx.geometry.conflicts.witnesses import Witnesses
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.model.spaces.base import Arcs, Space

TOO_MANY_ARCS = "solve() with lazy=True, and advtv_cvx.solve(), never list them all."


class Discretization(Space):
    """A finite problem, to model on with the atoms.

    Attributes: ``n_nodes``, ``nodes`` (their coordinates), ``classes``, ``masses`` (classes x
    nodes), ``sources`` (``label``, ``mass``, ``home``), ``arcs`` (``source``, ``node``, ``cost``,
    grouped by source and listed only when asked for), ``n_arcs`` and ``eps``. For samples,
    ``row_source`` is the source of each row, or -1 at weight 0; see also ``group_weights``.
    """

    is_finite = True

    @property
    @abstractmethod
    def neighbourhood(self) -> FiniteNeighbourhood: ...

    @cached_property
    def arcs(self) -> Arcs:
        """Every legal move, as arrays ``source``, ``node`` and ``cost``, grouped by source."""
        check_size(self.arc_estimate, MAX_ARCS, "arcs", TOO_MANY_ARCS)
        lists = self.neighbourhood.lists(self.origin_of)
        cost = np.zeros(len(lists.columns)) if lists.costs is None else lists.costs
        return Arcs(lists.rows.astype(np.int64), lists.columns.astype(np.int64), cost)

    @property
    def n_arcs(self) -> int:
        """The length of a field on the arcs."""
        return len(self.arcs)

    def listed_arcs(self, most: float) -> Arcs | None:
        return self.modelled_arcs() if self.arc_estimate <= most else None

    def modelled_arcs(self) -> Arcs:
        """``arcs``, for a model with a row or a variable for each, which takes far more memory."""
        check_size(self.arc_estimate, MAX_MODELLED_ARCS, "arcs", TOO_MANY_ARCS)
        return self.arcs

    @property
    def arc_estimate(self) -> float:
        """About how many arcs there are, without listing them."""
        return self.neighbourhood.count(self.origin_of)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        sizes = (self.eps, self.n_nodes, self.n_classes)
        arcs = (self.origin_of, *self.neighbourhood.contents)
        for part in (*vars(self.sources).values(), *arcs, *sizes):
            digest.update(repr(np.shape(part)).encode() + np.asarray(part).tobytes())
        return digest.hexdigest()

    def move_costs(self, source: Ints, target: Ints, witnesses: Witnesses | None = None) -> Floats:
        return self.neighbourhood.cost(self.origin_of[source], target)

    def __repr__(self) -> str:
        return f"Discretization({self.n_nodes:,} nodes, {self.data!r}, {self.adversary!r})"


def require_same_moves(narrow: Discretization, wide: Discretization, doubt: str) -> None:
    """A finite problem has one set of arcs, so both readings of doubtful ties must give it."""
    if narrow.n_nodes != wide.n_nodes or narrow.arc_estimate != wide.arc_estimate:
        limits = repr(wide.adversary) if wide.ties.shares else f"eps = {wide.eps:g}"
        raise ValueError(
            f"The data cannot resolve {limits}: the rounding of {doubt} "
            "leaves it open which moves are legal. Centre or rescale it before it is rounded, or "
            "use another eps. AdversarialTraining(...).solve() gives bounds for both readings."
        )


def require_discretization(space: object) -> Discretization:
    if not isinstance(space, Discretization):
        raise TypeError(
            f"space must come from discretize(data, adversary), not be a {type(space).__name__}."
        )
    return space
