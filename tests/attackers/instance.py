"""A tiny problem with a real attacker, stated for the package and for the brute force."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

import advtv_cvx as atv
from tests.attackers import reach
from tests.brute_force import root
from tests.instances import Instance, grid_points

ANY, FIXED = (-math.inf, math.inf), (0, 0)


class Column(NamedTuple):
    """The package sees the lattice times ``unit``, plus ``offset``, in this ``form``."""

    form: str = "float64"  # or another dtype, "widened", "text" or "category"
    unit: Fraction = Fraction(1)
    offset: int = 0

    @property
    def is_number(self):
        return self.form not in ("text", "category")

    @property
    def precision(self):
        if not self.is_number or "int" in self.form:
            return 0.0
        return float(np.finfo("float32" if self.form == "widened" else self.form).eps)

    def values(self, lattice):
        if not self.is_number:
            texts = [f"kind {x}" for x in lattice]
            return pd.Categorical(texts) if self.form == "category" else texts
        exact = np.array([float(x * self.unit + self.offset) for x in lattice])
        if self.form == "widened":
            return exact.astype("float32").astype(float)
        return exact.astype(self.form)


@dataclass(frozen=True)
class Attacked(Instance):
    """A box if it has ``budgets``, and otherwise balls with these ``squares`` of radii."""

    columns: tuple = ()
    is_frame: bool = False
    budgets: tuple = ()
    squares: tuple = ()  # by class; for angles, those of the sines
    fixed: tuple = ()
    attackers: tuple | None = None
    room: int | None = None  # between the data and the bounds, if there are any

    @property
    def has_one_radius(self):
        return len(set(self.squares)) == 1

    @property
    def eps(self):
        return self.radius(0) if self.has_one_radius else 1.0

    def radius(self, label):
        length = root(self.squares[label])
        if self.norm == "angle":
            return math.atan2(length, root(1 - self.squares[label]))
        return int(length) if self.norm == "hamming" else float(length * self.unit)

    @property
    def movers(self):
        labels = range(self.n_classes) if self.attackers is None else self.attackers
        return frozenset(k for k in labels if self.budgets or self.squares[k])

    @property
    def moving_columns(self):
        if self.budgets:
            return [at for at, budget in enumerate(self.budgets) if budget != FIXED]
        return [at for at in range(len(self.columns)) if at not in self.fixed]

    @cached_property
    def changes(self):
        """The budgets in the data's units."""
        units = [column.unit for column in self.columns] or [self.unit] * len(self.budgets)
        return [
            tuple(float(end * unit) for end in budget)
            for budget, unit in zip(self.budgets, units, strict=True)
        ]

    def key(self, column):
        return f"x{column}" if self.is_frame else column

    def table(self, lattice):
        """Always a frame."""
        parts = enumerate(zip(self.columns, zip(*lattice, strict=True), strict=True))
        return pd.DataFrame({self.key(at): column.values(axis) for at, (column, axis) in parts})

    @cached_property
    def frame(self):
        return self.table(self.places).rename(index="row {}".format)

    @property
    def points(self):
        return self.frame if self.is_frame else self.frame.to_numpy()

    @cached_property
    def bounds(self):
        if self.room is None:
            return None
        bounds = {}
        for at, column in enumerate(self.columns):
            if column.is_number:
                values, room = self.frame[self.key(at)], float(self.room * column.unit)
                bounds[self.key(at)] = (float(values.min()) - room, float(values.max()) + room)
        return bounds

    @property
    def resolution(self):
        if self.norm == "hamming":
            return 0.0
        if self.norm == "angle":
            return 2e-11 + 64 * max(column.precision for column in self.columns)
        if self.space != "samples":
            return 2e-11 + 1000 * Column(self.dtype).precision
        blurs = {at: self._blur(at) for at in self.moving_columns}
        if self.budgets:
            limits = [(at, abs(end)) for at in blurs for end in self.budgets[at] if end]
            return 2e-11 + max((blurs[at] / limit for at, limit in limits), default=0)
        radii = [root(self.squares[k]) for k in self.movers]
        return 2e-11 + sum(blurs.values()) / min(radii, default=math.inf)

    def _blur(self, at):
        """In steps of the lattice."""
        column, rows = self.columns[at], self.places
        rows = rows[:-1] if self.history == "far row" else rows
        size = max(abs(row[at] + column.offset / column.unit) for row in rows)
        return 8 * column.precision * float(size)

    def attacker(self):
        options = {"closed": self.closed, "bounds": self.bounds}
        if self.attackers is not None:
            options["attackers"] = [self.names[k] for k in self.attackers]
        if self.budgets:
            short = ["any" if change == ANY else change for change in self.changes]
            listed = {self.key(at): short[at] for at in self.moving_columns}
            return atv.Box(listed if self.is_frame else short, **options)
        radii = {self.names[k]: self.radius(k) for k in range(self.n_classes)}
        return atv.Ball(
            self.eps if self.has_one_radius else radii,
            norm=None if self.space == "metric" else self.norm,
            fixed=[self.key(at) for at in self.fixed],
            **options,
        )

    def reach(self, *, closed):
        if self.budgets:
            return reach.Boxes(movers=self.movers, closed=closed, budgets=self.budgets)
        kind = {"hamming": reach.Edits, "angle": reach.Cones}.get(self.norm, reach.Balls)
        shape = {"norm": self.norm, "squares": self.squares, "fixed": self.fixed}
        return kind(movers=self.movers, closed=closed, **shape)

    @cached_property
    def price(self):
        return self.reach(closed=self.closed)

    @cached_property
    def model(self):
        rows = (self.places, self.labels, self.weights, self.n_classes)
        if self.space == "samples":
            return reach.on_samples(self.price, *rows)
        if self.space == "metric":
            return reach.on_distances(self.price, self.distances, *rows)
        return reach.on_points(self.price, grid_points(self.shape, self.steps), *rows)
