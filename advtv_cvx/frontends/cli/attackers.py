"""From the command's options to an adversary, in the data's own columns, labels and units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import advtv_cvx as atv
from advtv_cvx._text import listing
from advtv_cvx.frontends.cli.values import UNLIMITED, Interval, Radii
from advtv_cvx.frontends.readers.datasets import Dataset
from advtv_cvx.frontends.readers.labels import find_label, spellings
from advtv_cvx.frontends.readers.reading import split_names
from advtv_cvx.frontends.readers.uses import Uses
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.adversaries.bounds import Corners, corners_around
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.adversaries.budgets import FIXED
from advtv_cvx.model.adversaries.transport_cost import DEFAULT_POWER
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.samples import Samples

ROWS_FOR_A_NOTE = 10


@dataclass(frozen=True)
class Attacker:
    """The options that describe the attacker. Those that have no meaning together are refused."""

    eps: tuple[Radii, ...]
    norm: str | None
    budgets: tuple[Interval, ...]
    attackers: tuple[str, ...]
    fixed: tuple[str, ...]
    bounds: tuple[Interval, ...]
    is_open: bool
    scale: str | float | None
    tau: float | None = None
    power: float | None = None

    def __post_init__(self) -> None:
        if self.tau is None and self.power is not None:
            raise ValueError("--power goes with --tau, not with --eps or --budget.")
        of_limits = {
            "--open": self.is_open,
            "--attacker": self.attackers,
            "--fixed": self.fixed,
            "--bounds": self.bounds,
        }
        for option, is_given in of_limits.items():
            if is_given and self.tau is not None:
                raise ValueError(f"{option} goes with --eps or --budget, not with --tau.")
        if self.budgets and (self.norm or self._class_radii):
            raise ValueError("--budget limits each column by itself. Leave out --norm and --eps.")
        if self.scale is not None and (self.budgets or self.norm == "hamming"):
            option = "--budget" if self.budgets else "--norm hamming"
            raise ValueError(f"{option} takes the file's values as they are. Leave out --scale.")
        if len(self.bounds) > 1 and any(each.columns is None for each in self.bounds):
            raise ValueError("Give --bounds once, as LOW:HIGH, or name a column in each.")
        if self.is_open and 0 in self.radii and not (self.budgets or self._class_radii):
            raise ValueError("An --open ball with --eps 0 is empty. Leave out one of the two.")
        if self._class_radii and not any(each.sizes[0] for each in self._class_radii):
            raise ValueError("--eps gives no class a radius above 0. For no attack, pass --eps 0.")

    @property
    def radii(self) -> list[float]:
        """The distinct values of ``--eps`` that are not for one class."""
        return list(dict.fromkeys(r for each in self.eps if each.label is None for r in each.sizes))

    @property
    def _class_radii(self) -> list[Radii]:
        return [each for each in self.eps if each.label is not None]

    @property
    def uses(self) -> Uses:
        def columns(intervals: Any) -> tuple[str, ...]:
            return tuple(each.columns for each in intervals if each.columns)

        sized = [each for each in self.budgets if each.ends not in (UNLIMITED, FIXED)]
        fixed = self.fixed + columns(each for each in self.budgets if each.ends == FIXED)
        return Uses(
            sized=columns([*sized, *self.bounds]),
            fixed=fixed,
            asked_fixed=fixed,
            free=columns(each for each in self.budgets if each.ends == UNLIMITED),
            measures_others=not self.budgets and self.norm != "hamming",
            can_fix=self.tau is None,
        )

    def require_one_kind(self) -> None:
        kinds = [self.radii, self._class_radii, self.budgets, self.tau]
        if len(list(filter(None, kinds))) != 1:
            raise ValueError(
                "Give the attacker either a radius, --eps E; one for each class, --eps LABEL=E; "
                "budgets, --budget COLUMN=LOW:HIGH; or a cost, --tau T."
            )

    def adversaries(self, dataset: Dataset) -> dict[str, Adversary]:
        """One for each radius, or else the only one, by name."""
        if self.tau is not None:
            cost = atv.TransportCost(self.tau, power=self.power or DEFAULT_POWER, norm=self.norm)
            return {f"tau {self.tau}": cost}
        if self.radii:
            return {f"eps {eps}": self.limited(dataset, eps) for eps in self.radii}
        return {"budgets" if self.budgets else "radii": self.limited(dataset)}

    def limited(self, dataset: Dataset, eps: float = 1.0) -> Budgeted:
        """A box or a ball, in the units of the data. ``eps`` counts only for one radius."""
        adversary = self._unscaled(dataset, eps)
        if dataset.units is None or not self.bounds:
            return adversary
        divisors, corners = dataset.units.divisors, adversary.corners(dataset.data)
        assert corners is not None
        if self.bounds[0].columns is None and isinstance(self.scale, float):
            return self._unscaled(dataset, eps, np.divide(self.bounds[0].ends, self.scale).tolist())
        ends = map(tuple, np.divide(corners, divisors).T.tolist())
        by_column = zip(_keys(dataset.data).values(), ends, strict=True)
        return self._unscaled(dataset, eps, {k: pair for k, pair in by_column if pair != UNLIMITED})

    def as_typed(self, dataset: Dataset, adversary: Adversary) -> Adversary:
        """To describe one of the ``adversaries`` with its bounds in the file's units."""
        is_converted = dataset.units and self.bounds
        return self._unscaled(dataset, adversary.eps) if is_converted else adversary

    def in_file_units(self, dataset: Dataset) -> Corners | None:
        """The bounds, as they were given."""
        return self._unscaled(dataset, 1.0).corners(dataset.data) if self.bounds else None

    def require_fit(self, dataset: Dataset, uses: Uses | None) -> None:
        """Refuse names that the data lacks, and bounds that do not hold it."""
        if self.tau is not None or uses is None:
            return
        mended = replace(self, fixed=self.fixed if self.budgets else uses.fixed)
        mended._unscaled(dataset, 1.0).require_fit(dataset.data)
        corners = mended.in_file_units(dataset)
        if corners and isinstance(data := dataset.data, Samples):
            rows = np.array(dataset.units.columns, dtype=float).T if dataset.units else data.X
            corners_around(corners, rows, data.weights > 0, data)

    def notes(self, dataset: Dataset) -> list[str]:
        """Only rows that agree in every fixed column can meet."""
        data = dataset.data
        if not isinstance(data, Samples) or len(data.X) < ROWS_FOR_A_NOTE:
            return []
        if not (self.budgets or self.fixed):
            return []
        moves = self._unscaled(dataset, 1.0).moving_columns(data)
        lonely = [
            name
            for name, values, can_move in zip(_keys(data), data.X.T, moves, strict=True)
            if not can_move and len(np.unique(values)) > len(values) / 2
        ]
        if not lonely:
            return []
        return [
            f"Few rows share a value of {listing(lonely)}, which cannot change, so few rows can "
            "meet. If that is an ID or a name, pass it to --drop."
        ]

    def _unscaled(self, dataset: Dataset, eps: float, bounds: Any = None) -> Budgeted:
        """With ``bounds`` in place of those that were given."""
        data = dataset.data
        names = split_names(self.attackers, spellings(data.classes))
        attackers = [class_named(name, data, "--attacker") for name in names]
        if self.attackers and not attackers:
            raise ValueError("--attacker names no class.")
        shared: dict[str, Any] = {
            "attackers": list(dict.fromkeys(attackers)) or None,
            "bounds": bounds or self._bounds(dataset),
            "closed": not self.is_open,
        }
        fixed = _columns(self.fixed, dataset, "--fixed", may_be_unused=True)
        if not self.budgets:
            size = self._radius_by_class(data) or eps
            return atv.Ball(size, norm=self.norm, fixed=list(dict.fromkeys(fixed)), **shared)
        budgets = _by_column(self.budgets, dataset, "--budget")
        if both := [str(key) for key in fixed if budgets.get(key, FIXED) != FIXED]:
            raise ValueError(f"--fixed and --budget both name {listing(both)}. Choose one.")
        return atv.Box(budgets, **shared)

    def _bounds(self, dataset: Dataset) -> Any:
        if self.bounds and self.bounds[0].columns is None:
            return self.bounds[0].ends
        return _by_column(self.bounds, dataset, "--bounds") or None

    def _radius_by_class(self, data: Data) -> dict[Any, float]:
        given = self._class_radii
        radii = {class_named(str(name), data, "--eps"): size for name, (size,) in given}
        if len(radii) < len(given):
            raise ValueError("--eps names a class twice.")
        return radii


def class_named(name: str, data: Data, option: str) -> Any:
    labels = {str(label): label for label in data.classes.tolist()}
    return labels[find_label(name, list(labels), option)]


def _keys(data: Data) -> dict[str, Any]:
    """What the library calls each feature, by the command's name for it."""
    return {str(key): key for key in data.columns or range(data.dimension)}


def _columns(
    typed: tuple[str, ...], dataset: Dataset, option: str, *, may_be_unused: bool = False
) -> list[Any]:
    keys = _keys(dataset.data)
    names = split_names(typed, [*keys, *dataset.others])
    for name in names:
        if name not in keys and not (may_be_unused and name in dataset.others):
            raise ValueError(f"{option} {name!r} is not among the features {listing(list(keys))}.")
    return [keys[name] for name in names if name in keys]


def _by_column(intervals: tuple[Interval, ...], dataset: Dataset, option: str) -> dict[Any, Any]:
    ends: dict[Any, Any] = {}
    for interval in intervals:
        for key in _columns((str(interval.columns),), dataset, option):
            if key in ends:
                raise ValueError(f"{option} names the column {str(key)!r} twice.")
            ends[key] = interval.ends
    return ends
