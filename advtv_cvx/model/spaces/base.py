"""What every space has: sources, nodes, and arcs between them."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Array, Bools, Floats, FrozenArrays, Ints, indices_by, sum_by
from advtv_cvx.geometry.conflicts.search import Conflicts
from advtv_cvx.geometry.conflicts.witnesses import Visits, Witnesses
from advtv_cvx.geometry.neighbourhood import Neighbourhood
from advtv_cvx.geometry.ties import Ties
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.spaces.groups import group_mask


@dataclass(frozen=True, eq=False)
class Sources(FrozenArrays):
    """Source i has the class ``label[i]``, a positive ``mass[i]`` and the node ``home[i]``.

    No two share both class and home. Samples keep the order of their rows, with equal rows
    merged; grids and metric spaces go class by class, then node by node.
    """

    label: Ints
    mass: Floats
    home: Ints

    def __len__(self) -> int:
        return len(self.mass)


@dataclass(frozen=True, eq=False)
class Arcs(FrozenArrays):
    """Arc a lets the attacker move ``source[a]`` to ``node[a]``, at ``cost[a]``."""

    source: Ints
    node: Ints
    cost: Floats

    def __len__(self) -> int:
        return len(self.source)


class ClassArcs(NamedTuple):
    """A neighbourhood of ``n_rows`` rows, in which the sources of one class are the ``rows``."""

    neighbourhood: Neighbourhood
    rows: Ints
    n_rows: int


class Space(ABC):
    """Data together with an adversary.

    Sources reach nodes through ``neighbourhood``, in which source i is the row ``origin_of[i]``. A
    space that is not finite has ``conflicts``, which stand for all the places between its nodes.
    """

    data: Data
    adversary: Adversary
    sources: Sources
    n_nodes: int
    ties: Ties
    is_finite = False
    n_channels = 1
    """How many nodes in a row belong to one place: for a colour image, one for each channel."""
    is_of_image = False
    """Whether the nodes are the entries of an image with channels, and so carry no classifier."""
    needs_free_u = False
    """Whether the attacker can land between the nodes, so that a formula's values there mislead."""
    merged: int = 1
    """The most masses that were added up to make one source's."""
    _used_classes: Ints | slice = slice(None)

    @abstractmethod
    def _face(self, adversary: Adversary, ties: Ties | None) -> None:
        """Set all that depends on the adversary."""

    @property
    @abstractmethod
    def margin(self) -> float:
        """The relative error of a computed distance."""

    @property
    @abstractmethod
    def nodes(self) -> Array:
        """The nodes' coordinates as rows; for a metric space, their indices."""

    @property
    @abstractmethod
    def neighbourhood(self) -> Neighbourhood: ...

    @abstractmethod
    def move_costs(self, source: Ints, target: Ints, witnesses: Witnesses | None = None) -> Floats:
        """The cost of each move, from the data itself; inf unless it is surely legal.

        Targets from ``n_nodes`` on are the ``witnesses``.
        """

    @abstractmethod
    def evaluate(self, scores: Floats, values: Floats | None, X: object) -> Floats:
        """The probabilities of a classifier at a user's query points."""

    def query_parts(self, X: object) -> list[object]:
        """A user's query points, in parts whose probabilities take little memory."""
        return [X]

    @property
    def conflicts(self) -> Conflicts | None:
        return None

    def witnesses(self, conflicts: Ints) -> Witnesses | None:
        """Where the members of each conflict meet."""
        return None

    def reads_witnesses_of(self, other: "Space") -> bool:
        """Whether a witness of that space means the same point in this one."""
        return True

    def locate(self, witnesses: Witnesses, which: Ints, visits: Visits) -> Floats:
        """The coordinates of some witnesses."""
        raise NotImplementedError("A space that has witnesses must locate them.")

    @property
    def original(self) -> "Space":
        """The space whose nodes this one lists. Its own nodes come first."""
        return self

    @property
    def listed_witnesses(self) -> Witnesses | None:
        """The nodes that come after the ``original`` ones."""
        return None

    def listed_arcs(self, most: float) -> Arcs | None:
        """Every arc, if it is known beforehand that there are at most so many."""
        return None

    @property
    def digest(self) -> str:
        """Equal only for spaces with the same sources and arcs."""
        return str(id(self))

    @property
    def node_shape(self) -> tuple[int, ...] | None:
        """Another shape than a vector that a function on the nodes may have."""
        return self.data.node_shape

    @property
    def origin_of(self) -> Ints:
        return self.sources.home

    @property
    def n_origins(self) -> int:
        return self.n_nodes

    def arcs_of(self, members: Ints) -> ClassArcs:
        """Those of the sources of one class, with as few of the others' as can be."""
        return ClassArcs(self.neighbourhood, self.origin_of[members], self.n_origins)

    @property
    def has_common_arcs(self) -> bool:
        """Whether a source's arcs follow from its home alone. Only then is there ``holding``."""
        return False

    def holding(self, sources: Sources, n_classes: int) -> Self:
        """The same nodes and arcs with other sources, of the first so many classes."""
        raise NotImplementedError("A space with common arcs must take other sources.")

    @property
    def node_domain(self) -> Bools | None:
        """The data's, less the nodes that the adversary's bounds rule out."""
        return self.data.node_domain

    @property
    def source_row(self) -> Ints:
        """Where the user finds each source: its first row of the samples, or its node."""
        return self.sources.home

    @property
    def row_source(self) -> Ints:
        """The source of each row of the samples, or -1 at weight 0. Elsewhere a row is a source."""
        return np.arange(len(self.sources))

    def group_weights(self, rows: Any) -> Floats:
        """A weight for each source, so that ``weights @ errors`` is the mean error of a group.

        ``rows`` is a mask, or indices: of the rows of samples, and elsewhere of the nodes. Of equal
        rows, which are one source, only those in the group count.
        """
        masses = self.original._masses_in(rows)
        if not masses.any():
            raise ValueError("The group in rows is empty or has no weight, and so no error rate.")
        return masses / masses.sum()

    def _masses_in(self, rows: Any) -> Floats:
        """How much of each source's mass is in the group."""
        return np.where(self._nodes_in(rows)[self.sources.home], self.sources.mass, 0.0)

    def _nodes_in(self, rows: Any) -> Bools:
        return group_mask(rows, self.node_shape or (self.n_nodes,), "nodes")

    def against(self, adversary: Adversary, ties: Ties | None = None) -> Self:
        """The same data against another adversary. ``ties`` takes the place of the tie rule."""
        space = self._copy()
        space._face(adversary, ties)
        return space

    def readings(self) -> tuple[Self, Self]:
        """Where the ties are in doubt: the narrowest reach that may be meant, and the widest."""
        narrow, wide = self.adversary.readings(self.ties)
        return self.against(*narrow), self.against(*wide)

    def share_searches(self, others: list[Self]) -> None:
        """Search once, for this space and for the narrower ones among those made by ``against``."""
        return

    def uncovered_share(self, scores: Floats, needed: "Space") -> float:
        """0 if the classifier with these scores here keeps them in another space; else up to 1."""
        return 0.0

    def linear_scores(self, slopes: Floats, intercepts: Floats, meaning: Ints) -> Floats:
        """The scores of argmax(slopes @ x + intercepts), whose row r means the class meaning[r]."""
        answers = meaning[(self.nodes @ slopes.T + intercepts).argmax(axis=1)]
        return self.response((answers[:, None] == np.arange(self.n_classes)).astype(float))

    @property
    def notes(self) -> list[str]:
        """What a reader of the bounds must know about the question that they answer."""
        slack, doubt = self.ties.slack, self.ties.doubt
        close = f"{slack:.2e} of eps"
        if shares := self.ties.shares:
            close = f"{max(shares):.2e} of a limit, relative to it,"
        if doubt:
            return [
                f"The rounding of {doubt} is too coarse to say which distances within {close} "
                "are ties. The bounds hold either way."
            ]
        if not slack:
            return []
        if shares:
            return [f"Slack: a move within {close} can count as a tie."]
        return [f"Slack {slack:.2e}: a distance this close to eps counts as a tie."]

    @property
    def classes(self) -> Array:
        """The labels, in the order of the columns of f."""
        return self.data.classes[self._used_classes]

    def with_every_class(self, columns: Floats) -> Floats:
        """An array with a column for each of ``classes``, as one for each class of the data."""
        if self.n_classes == len(self.data.classes):
            return columns
        padded = np.zeros((len(columns), len(self.data.classes)))
        padded[:, self._used_classes] = columns
        return padded

    def without_empty_classes(self) -> Self:
        """The same space, as if the classes that have no mass were not in the data."""
        is_used = np.bincount(self.sources.label, minlength=self.n_classes) > 0
        if is_used.all() or is_used.sum() == 1:  # a lone class loses nothing either way
            return self
        space, number = self._copy(), np.cumsum(is_used) - 1
        space._used_classes = np.flatnonzero(is_used)
        space.sources = replace(self.sources, label=number[self.sources.label])
        return space

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def has_costs(self) -> bool:
        """Whether the adversary pays for moves, and so is no ball."""
        return self.adversary.has_costs

    @property
    def cost_rounding(self) -> float:
        """A computed cost c is within this times 1 + c of the true one."""
        if not self.has_costs:
            return 0.0
        return 4 * max(2, self.adversary.power) * (self.margin + ROUNDOFF)

    @property
    def eps(self) -> float:
        """What the TV divides by: one radius, or the scale of several; 0 for a cost."""
        return self.adversary.eps

    @cached_property
    def members(self) -> list[Ints]:
        """The sources of each class."""
        return indices_by(self.sources.label, self.n_classes)

    @property
    def masses(self) -> Floats:
        """The clean mass of each class at each node: classes x nodes."""
        return self.class_masses(self.sources.label, self.sources.home, self.sources.mass).T

    def class_masses(self, label: Ints, node: Ints, mass: Floats, size: int = 0) -> Floats:
        """Add masses up into a nodes x classes array, with at least ``size`` rows."""
        size = max(size, self.n_nodes)
        return sum_by(label * size + node, mass, self.n_classes * size).reshape(-1, size).T

    def at_home(self, f: Floats) -> Floats:
        """Each source's score without attack."""
        return f[self.sources.home, self.sources.label]

    def response(self, f: Floats) -> Floats:
        """Each source's least f_k(z) + cost over its arcs, for f of shape nodes x classes."""
        scores = np.empty(len(self.sources))
        for column, members in zip(f.T, self.members, strict=True):
            if column.min() == column.max():  # no search can change that
                scores[members] = column[0]
            else:
                arcs = self.arcs_of(members)
                scores[members] = arcs.neighbourhood.minimum(column)[arcs.rows]
        return scores

    def best_targets(self, f: Floats) -> Ints:
        """For each source, a node at which its ``response`` is attained."""
        target = np.empty(len(self.sources), dtype=np.int64)
        for column, members in zip(f.T, self.members, strict=True):
            arcs = self.arcs_of(members)
            target[members] = arcs.neighbourhood.argmin(column)[1][arcs.rows]
        return target

    def demands(self, scores: Floats) -> tuple[Floats, Ints]:
        """The least f that gives these scores, and the source that forces each entry, or -1.

        This is f_k(z) = max(0, max of g_i - cost over the sources of class k that reach z).
        """
        f = np.zeros((self.n_nodes, self.n_classes))
        who = np.full(f.shape, -1, dtype=np.int64)
        for k, members in enumerate(self.members):
            arcs = self.arcs_of(members)
            keys, source = np.zeros(arcs.n_rows), np.full(arcs.n_rows, -1)
            keys[arcs.rows], source[arcs.rows] = -scores[members], members
            least, row = arcs.neighbourhood.transposed.argmin(keys)
            f[:, k], who[:, k] = np.maximum(-least, 0), np.where(least < 0, source[row], -1)
        return f, who

    def _copy(self) -> Self:
        """Without the caches."""
        return copy(self)

    def forget_searches(self) -> None:
        """Free the caches. They are rebuilt if they are needed again."""
        for name in vars(self).keys() - self.__getstate__().keys():
            delattr(self, name)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the caches, which can be far larger than the data."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
