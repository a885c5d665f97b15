"""The attack: a random walk from the sources, and the measures that follow from it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Floats, FrozenArrays, Ints, indices_by, sum_by
from advtv_cvx.geometry.conflicts.witnesses import Visits, Witnesses
from advtv_cvx.model.arrivals import Arrivals
from advtv_cvx.model.layers import Layers
from advtv_cvx.model.spaces.base import Space

if TYPE_CHECKING:
    import pandas as pd


class Measure(NamedTuple):
    """``masses`` at the rows of ``points``."""

    points: Array
    masses: Floats


class Coupling(NamedTuple):
    """Each row of ``sources`` has one source of each class of a set, and meets at ``target``."""

    sources: Ints
    target: Ints
    mass: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Attack(FrozenArrays):
    """Who moves where: move j takes the fraction ``share[j]`` of ``source[j]`` to ``target[j]``.

    Each source's shares sum to 1; mass that stays is a move to its home. A target is a node, or
    from ``space.n_nodes`` on one of the ``witnesses``. For each move, ``mass``, ``labels``,
    ``origins``, ``points`` and ``costs`` say the same in the data's terms.
    """

    space: Space
    source: Ints
    target: Ints
    share: Floats
    witnesses: Witnesses | None = None

    @classmethod
    def to_nodes(cls, space: Space, target: Ints) -> "Attack":
        """The walk that takes each source, whole, to one node."""
        return cls(space, np.arange(len(target)), np.array(target), np.ones(len(target)))

    @property
    def n_targets(self) -> int:
        """Nodes and witnesses together."""
        return self.space.n_nodes + (len(self.witnesses) if self.witnesses else 0)

    @property
    def mass(self) -> Floats:
        """The mass of each move. They sum to 1."""
        return self.space.sources.mass[self.source] * self.share

    @property
    def labels(self) -> Array:
        """The label of each move."""
        return self.space.classes[self._label]

    @property
    def rows(self) -> Ints:
        """Where each move starts: the first such row of the samples, or the node."""
        return self.space.source_row[self.source]

    @property
    def origins(self) -> Array:
        """The coordinates at which each move starts."""
        return self.locate(self.space.sources.home[self.source])

    @property
    def points(self) -> Array:
        """Where each move ends. A witness is rounded to the nearest float."""
        return self.locate(self.target)

    @property
    def costs(self) -> Floats:
        """What each move costs a unit of mass."""
        return self.space.move_costs(self.source, self.target, self.witnesses)

    def locate(self, targets: Ints) -> Array:
        """The coordinates of these targets."""
        if not self.witnesses:
            return self.space.nodes[targets]
        n_nodes = self.space.n_nodes
        is_node, visits = targets < n_nodes, self.target >= n_nodes
        points = np.empty((len(targets), self.space.data.dimension))
        points[is_node] = self.space.nodes[targets[is_node]]
        visitors = Visits(self.source[visits], self.target[visits] - n_nodes)
        points[~is_node] = self.space.locate(self.witnesses, targets[~is_node] - n_nodes, visitors)
        return points

    def arrivals(self, weights: Floats | None = None) -> Floats:
        """The mass of each class at each target after the walk: targets x classes.

        ``weights`` takes the place of the sources' masses.
        """
        mass = self.mass if weights is None else weights[self.source] * self.share
        return self.space.class_masses(self._label, self.target, mass, self.n_targets)

    def listed_arrivals(self) -> Arrivals:
        """``arrivals`` as a list of entries, whose length does not grow with the classes."""
        sizes = self.n_targets, self.space.n_classes
        return Arrivals.of_moves(self.target, self._label, self.mass, *sizes)

    def distribution(self) -> Measure:
        """The attacked distribution nu, where it has mass: ``masses`` is points x classes."""
        arrivals = self.listed_arrivals()
        support = arrivals.support()
        return Measure(self.locate(support), self.space.with_every_class(arrivals.table(support)))

    def barycenter(self) -> Measure:
        """The generalised barycenter max_k nu_k."""
        arrivals = self.listed_arrivals()
        support = arrivals.support()
        return Measure(self.locate(support), arrivals.largest()[support])

    def couplings(self) -> dict[tuple[Any, ...], Coupling]:
        """The stratified couplings, by set of labels. Each source's masses add up to its own."""
        layers, classes, couplings = self._layers(), self.space.classes, {}
        for size in np.unique(layers.size).tolist():
            alike = np.flatnonzero(layers.size == size)
            members, target, mass = (
                layers.rows(alike, size),
                layers.target[alike],
                layers.mass[alike],
            )
            sets, group = np.unique(self.space.sources.label[members], axis=0, return_inverse=True)
            parts = indices_by(group.ravel(), len(sets))
            for labels, part in zip(classes[sets].tolist(), parts, strict=True):
                couplings[tuple(labels)] = Coupling(members[part], target[part], mass[part])
        return couplings

    def confusion(self) -> dict[tuple[Any, ...], float]:
        """For each set of two or more labels, the mass of each that the attack makes look alike.

        A set A of mass m forces an error of (|A| - 1) m. The largest comes first.
        """
        masses = {key: float(c.mass.sum()) for key, c in self.couplings().items() if len(key) > 1}
        return dict(sorted(masses.items(), key=lambda item: -item[1]))

    def layers(self) -> tuple[Ints, Ints, Floats]:
        """Rows of two or more sources, the target where they meet, and the mass that each sends.

        A row has its sources in the order of their classes, and then -1 as padding.
        """
        layers = self._layers()
        meet = np.flatnonzero(layers.size > 1)
        members = layers.rows(meet, width=int(layers.size.max(initial=2)))
        return members, layers.target[meet], layers.mass[meet]

    def _layers(self) -> Layers:
        return Layers.of_moves(self.source, self._label, self.target, self.mass)

    @property
    def _label(self) -> Ints:
        return self.space.sources.label[self.source]

    def to_frame(self) -> "pd.DataFrame":
        """Which row becomes what: a line for each row of the samples and each place that it goes.

        The index is the data's, and the first columns are its own, with the values after the move.
        Then come ``row`` (its position in the data), ``label``, ``share`` (of the row), ``mass``
        (of all the data), ``moved`` and ``meeting``: a number for each point at which classes
        meet, and NA elsewhere. If the data has one of these names, ours gets a final underscore.
        A share below 1e-6 is a solver's rounding, and goes to the row's other lines.

        On a grid or a metric space, the index is the node at which mass starts and ``target``, in
        place of ``row``, that at which it ends. A grid's first columns are the target's centre.
        """
        from advtv_cvx.model.attack_table import attack_table  # which loads pandas

        return attack_table(self.space.data, self)

    def on_original(self) -> "Attack":
        """A walk on a discretization of samples, as a walk in R^d."""
        if self.space.original is self.space:
            return self
        return replace(self, space=self.space.original, witnesses=self.space.listed_witnesses)

    def row_sums(self) -> Floats:
        """The sum of each source's shares."""
        return sum_by(self.source, self.share, len(self.space.sources))

    def __repr__(self) -> str:
        moved = self.mass[self.target != self.space.sources.home[self.source]]
        return f"Attack({len(moved):,} moves of total mass {moved.sum():.6g})"
