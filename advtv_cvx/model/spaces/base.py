"""What every space has: sources, nodes, and arcs between them."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Array, Floats, FrozenArrays, Ints, frozen, sum_by
from advtv_cvx.geometry.conflicts.witnesses import Witnesses
from advtv_cvx.geometry.neighbourhood import Neighbourhood
from advtv_cvx.geometry.ties import Ties, arithmetic_margin
from advtv_cvx.model.adversaries import Adversary, Ball
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.metric_space import MetricSpace
from advtv_cvx.model.data.samples import Samples

Data = Samples | Grid | MetricSpace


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


class Space(ABC):
    """Data together with an adversary.

    Sources reach nodes through ``reach``, in which source i is row ``reach_row[i]``.
    """

    data: Data
    adversary: Adversary
    sources: Sources
    n_nodes: int
    ties: Ties
    merged: int = 1
    """The most masses that were added up to make one source's."""
    _used_classes: Ints | slice = slice(None)

    @property
    @abstractmethod
    def nodes(self) -> Array:
        """The nodes' coordinates as rows; for a metric space, their indices."""

    @property
    @abstractmethod
    def reach(self) -> Neighbourhood: ...

    @property
    def reach_row(self) -> Ints:
        """Each source's row in ``reach``."""
        return self.sources.home

    @abstractmethod
    def move_costs(self, source: Ints, target: Ints, witnesses: Witnesses | None) -> Floats:
        """The cost of each move, from the data itself; inf unless it is surely legal.

        Targets from ``n_nodes`` on are the ``witnesses``.
        """

    def against(self, ball: Ball, ties: Ties | None = None) -> Self:
        """The same data against another ball. ``ties`` takes the place of the tie rule."""
        raise NotImplementedError

    def readings(self) -> tuple[Self, Self]:
        """Where the ties are in doubt: the narrowest balls that may be meant, and the widest."""
        ties = Ties(self.ties.slack)
        narrow, wide = (Ball(self.eps, norm=self.adversary.norm, closed=c) for c in (False, True))
        return self.against(narrow, ties), self.against(wide, ties)

    @property
    def notes(self) -> list[str]:
        """What a reader of the bounds must know about the question that they answer."""
        slack, doubt = self.ties.slack, self.ties.doubt
        if doubt:
            return [
                f"The rounding of {doubt} is too coarse to say which distances within {slack:.2e} "
                "of eps are ties. The bounds hold either way."
            ]
        if not self.eps:
            return []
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
        space, number = copy(self), np.cumsum(is_used) - 1
        space._used_classes = np.flatnonzero(is_used)
        space.sources = replace(self.sources, label=number[self.sources.label])
        return space

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def has_costs(self) -> bool:
        """Whether the adversary pays for moves, and so is no ball."""
        return not isinstance(self.adversary, Ball)

    @property
    def cost_rounding(self) -> float:
        """A computed cost c is within this times 1 + c of the true one."""
        if not self.has_costs:
            return 0.0
        n_terms = self.data.X.shape[1] if isinstance(self.data, Samples) else self.data.masses.ndim
        return 4 * max(2, getattr(self.adversary, "power", 1)) * arithmetic_margin(n_terms)

    @property
    def eps(self) -> float:
        """The radius of the balls; 0 for a transport cost."""
        return self.adversary.eps if isinstance(self.adversary, Ball) else 0.0

    @cached_property
    def members(self) -> list[Ints]:
        """The sources of each class."""
        return [frozen(np.flatnonzero(self.sources.label == k)) for k in range(self.n_classes)]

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
                scores[members] = self.reach.minimum(column)[self.reach_row[members]]
        return scores

    def best_targets(self, f: Floats) -> Ints:
        """For each source, a node at which its ``response`` is attained."""
        target = np.empty(len(self.sources), dtype=np.int64)
        for column, members in zip(f.T, self.members, strict=True):
            target[members] = self.reach.argmin(column)[1][self.reach_row[members]]
        return target

    def demands(self, scores: Floats) -> tuple[Floats, Ints]:
        """The least f that gives these scores, and the source that forces each entry, or -1.

        This is f_k(z) = max(0, max of g_i - cost over the sources of class k that reach z).
        """
        f = np.zeros((self.n_nodes, self.n_classes))
        who = np.full(f.shape, -1, dtype=np.int64)
        for k, members in enumerate(self.members):
            keys, source = np.zeros(self._n_reach_rows), np.full(self._n_reach_rows, -1)
            keys[self.reach_row[members]], source[self.reach_row[members]] = (
                -scores[members],
                members,
            )
            least, row = self.reach.transposed.argmin(keys)
            f[:, k], who[:, k] = np.maximum(-least, 0), np.where(least < 0, source[row], -1)
        return f, who

    @property
    def _n_reach_rows(self) -> int:
        return self.n_nodes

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
