"""Class densities on a regular grid."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Bools, Floats, Ints, frozen, sum_by
from advtv_cvx._limits import MAX_CELLS, MAX_CLASSES, check_size
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.rectangle import Rectangle
from advtv_cvx.geometry.rounding import last_place_of_step
from advtv_cvx.geometry.stencil import Stencil, offset_distances
from advtv_cvx.geometry.ties import Blur
from advtv_cvx.model.data.base import NodeData
from advtv_cvx.model.data.domains import domain_mask, nearest_within, require_masses_within
from advtv_cvx.model.data.frames import as_array
from advtv_cvx.model.data.queries import query_points
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.validation import (
    class_labels,
    finite_array,
    first_rows,
    normalised_masses,
    real_array,
)

USUAL_CHANNELS = (3, 4)  # red, green and blue, and perhaps opacity


class Grid(NodeData):
    """``densities[k]`` is class k on a regular grid of any dimension.

    ``spacing`` and ``origin``, the first cell's centre, are numbers or have one entry an axis.
    The attacker moves mass between cell centres, and cannot leave the grid.

    ``domain`` is a mask in the grid's shape: the support of the reference measure. The attacker can
    land only where it is true, and the densities must vanish elsewhere. Every cell is still a node,
    but the values of a function outside the domain do not matter.

    Attributes: ``masses`` (classes x the grid's shape, summing to 1), ``shape``, ``spacing``,
    ``origin``, ``domain``, ``classes`` (the labels; by default 0, 1, ...), ``precision`` (the
    relative rounding of the spacing as it was passed), ``columns`` (the axes' names, or None) and
    ``is_image`` (whether it comes from ``uniform``).
    """

    is_image = False

    def __init__(
        self,
        densities: Any,
        spacing: Any = 1.0,
        origin: Any = 0.0,
        *,
        classes: Any = None,
        domain: Any = None,
    ) -> None:
        if isinstance(densities, np.ndarray):
            _check_cells(densities.size)
        self.masses = normalised_masses(densities, "densities")
        if self.masses.ndim < 2:
            raise ValueError(
                f"densities must hold one array a class, but its shape is {self.masses.shape}."
            )
        _check_cells(self.masses.size)
        check_size(len(self.masses), MAX_CLASSES, "classes", "The first axis is the class.")
        self.shape: tuple[int, ...] = self.masses.shape[1:]
        self.classes = class_labels(classes, len(self.masses))
        self.precision = real_array(spacing, "spacing")[1]
        self.spacing = _per_axis(spacing, "spacing", len(self.shape))
        self.origin = _per_axis(origin, "origin", len(self.shape))
        if (self.spacing <= 0).any():
            raise ArgumentError(Argument("spacing"), f" must be positive, not {spacing!r}.")
        self.domain = domain_mask(domain, self.shape)
        require_masses_within(self.masses, self.domain)
        self.__post_init__()

    @classmethod
    def uniform(
        cls,
        shape: int | Sequence[int],
        spacing: Any = 1.0,
        origin: Any = 0.0,
        *,
        domain: Any = None,
    ) -> "Grid":
        """A grid for an image: two classes, with the same mass in every cell of the domain.

        ``shape`` counts the pixels, and leaves out any channels. An array with one more axis, of
        any length, is then a colour image.
        """
        cells = _cell_counts(np.atleast_1d(finite_array(shape, "shape")), shape, n_classes=2)
        if np.ndim(spacing) == 0 and (pixels := _pixels_if_colour(cells)):
            raise ValueError(
                f"shape {cells} seems to include an image's channels. Pass {pixels}, and images "
                "with their channels last; or for a volume that is so thin, give a spacing for "
                "each of its three axes."
            )
        mask = domain_mask(domain, cells)
        grid = cls(np.array([mask, mask]), spacing, origin, domain=mask)
        grid.is_image = True
        return grid

    @classmethod
    def from_functions(
        cls,
        densities: Sequence[Callable[[Floats], Any]],
        bounds: Any,
        shape: int | Sequence[int],
        *,
        classes: Any = None,
        domain: Any = None,
    ) -> "Grid":
        """Evaluate each class's density, prior included, at the cell centres.

        A function takes an n x d array and returns n values. ``bounds`` has a (low, high) for each
        axis: the outer edges of the cells. ``shape`` counts the cells along each, or along all.
        """
        cells, spacing, origin = _layout(bounds, shape, len(densities))
        centres = _centres(cells, spacing, origin)
        values = [as_array(density(centres), "densities") for density in densities]
        if any(value.size != len(centres) for value in values):
            raise ValueError("Each of densities must return one value for each row of its input.")
        masses = [value.reshape(cells) for value in values]
        return cls(masses, spacing, origin, classes=classes, domain=domain)

    @classmethod
    def from_samples(
        cls, samples: Samples, shape: int | Sequence[int], bounds: Any = None, *, domain: Any = None
    ) -> "Grid":
        """Bin samples into cells, keeping column names. ``bounds`` defaults to the bounding box."""
        if not isinstance(samples, Samples):
            raise TypeError("samples must be Samples(X, y).")
        samples.require_numeric("Grid.from_samples")
        n_classes, has_mass = len(samples.classes), samples.weights > 0
        points = np.where(has_mass[:, None], samples.X, samples.X[has_mass.argmax()])
        if bounds is None:
            low, high = points.min(axis=0), points.max(axis=0)
            bounds = np.column_stack([low - (low == high) / 2, high + (low == high) / 2])
        cells, spacing, origin = _layout(bounds, shape, n_classes)
        if len(cells) != points.shape[1]:
            raise ValueError(f"bounds must have a (low, high) for each of {points.shape[1]} axes.")
        low, high = finite_array(bounds, "bounds").reshape(-1, 2).T
        outside = np.any((points < low) | (points > high), axis=1)
        if outside.any():
            raise ValueError(
                f"The samples in {first_rows(outside)} lie outside bounds. Widen them."
            )
        size = math.prod(cells)
        index = samples.label * size + _cell_of(points, cells, spacing, origin)
        masses = sum_by(index, samples.weights, n_classes * size).reshape(n_classes, *cells)
        grid = cls(masses, spacing, origin, classes=samples.classes, domain=domain)
        grid.columns = samples.columns
        return grid

    @property
    def centres(self) -> Floats:
        """The cell centres as rows, in C order."""
        return _centres(self.shape, self.spacing, self.origin)

    @property
    def cell_volume(self) -> float:
        """The product of the spacings."""
        return math.prod(self.spacing.tolist())

    @property
    def dimension(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def node_shape(self) -> tuple[int, ...]:
        return self.shape

    @property
    def node_domain(self) -> Bools | None:
        return None if self.domain.all() else self.domain.ravel()

    def with_domain(self, domain: Bools) -> "Grid":
        """The same grid with a narrower domain, which must hold the masses."""
        grid = copy(self)
        vars(grid).pop("_nearest_in_domain", None)
        grid.domain = frozen(domain)
        return grid

    def is_colour(self, shape: tuple[int, ...]) -> bool:
        """Where the last axis could also count the classes it does, except on an image's grid."""
        if len(self.classes) != 2 or shape[:-1] != self.shape or not shape[-1]:
            return False
        return self.is_image or (self.dimension > 1 and shape[-1] != len(self.classes))

    @property
    def nodes(self) -> Floats:
        return self.centres

    def cell_of(self, points: Floats) -> Ints:
        """The cell that holds each point, or the nearest one."""
        return _cell_of(points, self.shape, self.spacing, self.origin)

    def node_of(self, X: Any) -> Ints:
        return self.into_domain(self.cell_of(query_points(X, self.dimension, self.columns)))

    def into_domain(self, cells: Ints) -> Ints:
        """Each cell itself, or else the nearest one of the domain."""
        return cells if self.domain.flat[cells].all() else self._nearest_in_domain[cells]

    @cached_property
    def _nearest_in_domain(self) -> Ints:
        return nearest_within(self.domain, self.spacing)

    def distance_table(self, norm: Norm | None, within: float) -> Floats:
        """The lengths of the offsets between cells, which are the same at every cell."""
        return offset_distances(self.shape, self.spacing, norm or "l2", within)

    def neighbourhood(self, inside: Bools, costs: Floats | None) -> Stencil:
        if costs is None:
            return Stencil.ball(self.shape, inside)
        return Stencil.priced(self.shape, np.where(inside, costs, np.inf))

    def arcs_along(self, norm: Norm | None, radius: float, moves: Bools) -> Stencil:
        """The free moves of a ball, along only some of the axes."""
        extent = tuple(np.where(moves, self.shape, 1).tolist())
        distances = offset_distances(extent, self.spacing, norm or "l2", radius)
        return Stencil.ball(self.shape, distances <= radius)

    def arcs_that_stay(self) -> Rectangle:
        no_steps = np.zeros(self.dimension, dtype=int)
        return Rectangle.of_steps(self.shape, no_steps, no_steps)

    def blur(self, eps: float) -> Blur:
        return self.blur_along(eps, np.arange(self.dimension))

    def blur_along(self, eps: float, axes: Ints) -> Blur:
        """Offsets are whole numbers of cells, so only the spacing is rounded."""
        steps = self.spacing[axes].tolist()
        relative = max(last_place_of_step(h, self.precision) / h for h in steps)
        return Blur(2 * relative * eps, "spacing")

    def is_short(self, limit: float | Floats) -> Bools:
        """Along which axes a limit allows a change, and yet no move to the next cell."""
        return (limit > 0) & (self.spacing > limit) & (np.array(self.shape) > 1)

    def landing_notes(self, longest_move: float) -> list[str]:
        notes = [
            "The attacker can land only on cell centres: the bounds are for the problem on the "
            "grid, not for the continuum."
        ]
        if not self.domain.all():
            notes.append(f"It can land only in the domain: {self._domain_text}.")
        is_stuck = self.is_short(longest_move)
        if is_stuck.any():
            axes = ", ".join(map(str, np.flatnonzero(is_stuck)))
            where = "at all" if is_stuck.all() else f"along axis {axes}"
            notes.append(
                f"eps does not reach the next cell, so the attacker cannot move {where}. "
                "Use a finer grid, or continuum_bounds."
            )
        return notes

    @property
    def description(self) -> str:
        cells = " x ".join(map(str, self.shape))
        steps = " x ".join(f"{step:g}" for step in self.spacing)
        whole = f"a grid of {cells} cells, each {steps}"
        return whole if self.domain.all() else f"{whole}, with a domain of {self._domain_text}"

    @property
    def _domain_text(self) -> str:
        return f"{self.domain.sum():,} of the {self.domain.size:,} cells"

    @property
    def is_drawable(self) -> bool:
        return self.dimension <= 2

    def _layout_record(self) -> dict[str, Any]:
        layout = {"shape": self.shape, "spacing": self.spacing.tolist()}
        return layout if self.domain.all() else layout | {"domain_cells": int(self.domain.sum())}

    def __repr__(self) -> str:
        return f"Grid({' x '.join(map(str, self.shape))} cells, {len(self.classes)} classes)"


def _check_cells(count: int) -> None:
    check_size(count, MAX_CELLS, "cells times classes", "Use a coarser grid, or Samples.")


def _per_axis(value: Any, name: str, dimension: int) -> Floats:
    array = finite_array(value, name)
    if array.shape not in ((), (dimension,)):
        raise ValueError(f"{name} must be a number or have {dimension} entries, one an axis.")
    return np.full(dimension, array)


def _cell_counts(counts: Array, given: Any, n_classes: int) -> tuple[int, ...]:
    if counts.ndim != 1 or not len(counts) or (counts < 1).any() or (counts % 1).any():
        raise ArgumentError(Argument("shape"), f" must hold positive whole numbers, not {given!r}.")
    cells = tuple(int(count) for count in counts)
    _check_cells(n_classes * math.prod(cells))
    return cells


def _pixels_if_colour(cells: tuple[int, ...]) -> tuple[int, ...] | None:
    """The height and width, if this looks like an image with its channels last or first."""
    if len(cells) != 3:
        return None
    for channels, pixels in ((cells[2], cells[:2]), (cells[0], cells[1:])):
        if channels in USUAL_CHANNELS and min(pixels) > max(USUAL_CHANNELS):
            return pixels
    return None


def _layout(bounds: Any, shape: Any, n_classes: int) -> tuple[tuple[int, ...], Floats, Floats]:
    edges = np.atleast_2d(finite_array(bounds, "bounds"))
    rounding = real_array(bounds, "bounds")[1]
    if edges.shape[1:] != (2,) or (edges[:, 0] >= edges[:, 1]).any():
        raise ValueError("bounds must have a (low, high) with low < high for each axis.")
    cells = _cell_counts(_per_axis(shape, "shape", len(edges)), shape, n_classes)
    widths = [_width(low, high, rounding) for low, high in edges.tolist()]
    spacing = np.array([float(width / count) for width, count in zip(widths, cells, strict=True)])
    return cells, spacing, edges[:, 0] + spacing / 2


def _width(low: float, high: float, rounding: float) -> Fraction:
    """The simplest fraction that high - low can stand for.

    Far from 0 the difference has lost digits, and its error would break ties between eps and cells.
    """
    width = Fraction(high) - Fraction(low)
    error = min(rounding * max(abs(low), abs(high)), (high - low) / 1000)
    for digits in range(13):
        if abs((simple := width.limit_denominator(10**digits)) - width) <= error:
            return simple
    return width


def _centres(shape: tuple[int, ...], spacing: Floats, origin: Floats) -> Floats:
    return np.indices(shape).reshape(len(shape), -1).T * spacing + origin


def _cell_of(points: Floats, shape: tuple[int, ...], spacing: Floats, origin: Floats) -> Ints:
    cells = np.clip(np.floor((points - origin) / spacing + 0.5), 0, np.array(shape) - 1)
    return np.ravel_multi_index(tuple(cells.astype(np.int64).T), shape)
