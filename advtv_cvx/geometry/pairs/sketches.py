"""Short stand-ins for points, which lie no farther apart than the points do, but for a known blur.

A point is centred, scaled, clipped to a cube, projected, and perhaps clipped again and rounded to
whole numbers. Clipping lengthens no difference in any norm, so a far point costs the others no
precision. Only rounding does, and each sketch carries a bound on how far that has moved it.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints, frozen, row_chunks
from advtv_cvx._jit import compiled
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.norms import Norm, lengths

FLOAT32_ROUNDOFF = 2.0**-24
ROUNDING_SAFETY = 4
SPARE_ROUNDINGS = 8  # beside one for each term of a sum
UNDERFLOW = 1e-30  # above all that float32 sums of numbers up to 1 can lose to it
STRETCH = 1e-6  # far above what float64 can add to a projection's norm, or take from a distance
FARTHEST_REACH = 1e15  # beyond any two sketches, and its square is a float32
CENTRE_ROWS = 63
TYPICAL = 0.95  # this share of the points is not far
CUBE_ROOM = 4  # half the cube's side, in the largest coordinate of a typical point
LEAST_SIZE, GREATEST_SIZE = 1e-290, 1e290
TASK_ENTRIES = 2**18
WORD = 4  # whole coordinates come in multiples of this


def float32_error(n_terms: int) -> float:
    """Well above the error of a float32 sum in any order, relative to the sizes of its terms."""
    return ROUNDING_SAFETY * (n_terms + SPARE_ROUNDINGS) * FLOAT32_ROUNDOFF


class Sketches(NamedTuple):
    """Those of two points x and y lie within ``scale * |x - y| + blur[x] + blur[y]``."""

    coordinates: Array
    blur: Floats
    scale: float

    def reaches(self, rows: Ints, radii: Floats | float, other_blur: float) -> Floats:
        """What a radius around each of these rows becomes, towards sketches of that blur."""
        with np.errstate(over="ignore"):
            reaches = np.multiply(radii, self.scale * (1 + STRETCH)) + self.blur[rows] + other_blur
        return np.minimum(reaches, FARTHEST_REACH)


class Lattice(NamedTuple):
    """Coordinates are multiplied by ``scale``, and become whole numbers up to ``highest``."""

    scale: float
    highest: int

    @classmethod
    def around(cls, sample: Array, highest: int) -> "Lattice":
        return cls(highest / max(_typical_size(sample), FLOAT32_ROUNDOFF), highest)

    def rounded(self, sketches: Sketches, norm: Norm) -> Sketches:
        coordinates, blur, scale = sketches
        count, width = coordinates.shape
        whole = np.zeros((count, WORD * math.ceil(width / WORD)), dtype=np.int8)
        moves = np.empty_like(coordinates)
        _round(coordinates, np.float32(self.scale), np.float32(self.highest), whole, moves)
        # Unless it is clipped anyway, a product is off by under two roundings of ``highest``.
        moved = lengths(moves, norm).astype(float) * (1 + float32_error(width))
        moved += lengths(np.full(width, self.highest * float32_error(0)), norm)
        return Sketches(whole, self.scale * blur + moved, self.scale * scale)

    def rounded_on_all_cores(self, sketches: Sketches, norm: Norm) -> Sketches:
        def rounded(rows: Ints) -> Sketches:
            some = Sketches(sketches.coordinates[rows], sketches.blur[rows], sketches.scale)
            return self.rounded(some, norm)

        return _on_all_cores(rounded, sketches.coordinates, np.arange(len(sketches.blur)))


class Sketcher(NamedTuple):
    """``basis`` is None where points are not projected, and ``lattice`` where they stay float32."""

    norm: Norm
    centre: Floats
    scale: float
    basis: Array | None = None
    lattice: Lattice | None = None

    @classmethod
    def around(cls, sample: Floats, norm: Norm) -> "Sketcher":
        centre = middle(sample)
        with np.errstate(over="ignore"):
            size = CUBE_ROOM * _typical_size(sample - centre)
        return cls(norm, centre, 1 / min(max(size, LEAST_SIZE), GREATEST_SIZE))

    def sketch(self, points: Floats, rows: Ints) -> Sketches:
        """Of these rows, in their order."""
        coordinates = np.empty((len(rows), points.shape[1]), dtype=np.float32)
        _into_cube(read_only(points), rows.astype(np.int64), self.centre, self.scale, coordinates)
        # Squares that underflow take less than the root of UNDERFLOW from a size.
        sizes = lengths(coordinates, self.norm).astype(float) + math.sqrt(UNDERFLOW)
        error = float32_error(0)
        if self.basis is not None:
            coordinates = coordinates @ self.basis
            # A sum errs by a share of its terms' sizes. Those of all sums come to at most the
            # point's size in l1 and linf, and those of each sum in l2.
            n_sums = math.sqrt(self.basis.shape[1]) if self.norm == "l2" else 1
            error += n_sums * float32_error(points.shape[1])
        sketches = Sketches(coordinates, error * sizes + UNDERFLOW, self.scale)
        return self.lattice.rounded(sketches, self.norm) if self.lattice else sketches

    def sketch_on_all_cores(self, points: Floats, rows: Ints) -> Sketches:
        return _on_all_cores(partial(self.sketch, points), points, rows)


def _on_all_cores(sketch: Callable[[Ints], Sketches], points: Array, rows: Ints) -> Sketches:
    """The sketch of each of these rows has its point's place, and the other places hold 0."""
    first = sketch(rows[:1])
    coordinates = np.zeros((len(points), first.coordinates.shape[1]), first.coordinates.dtype)
    blur = np.zeros(len(points))

    def fill(some: Ints) -> None:
        coordinates[some], blur[some], _ = sketch(some)

    tasks = [(rows[chunk],) for chunk in row_chunks(len(rows), points.shape[1], TASK_ENTRIES)]
    list(run_tasks(fill, tasks, shared_memory=True))
    return Sketches(coordinates, blur, first.scale)


def middle(points: Floats) -> Floats:
    """About the median of each column."""
    some = points[:: max(1, len(points) // CENTRE_ROWS)]
    return np.sort(some, axis=0)[len(some) // 2]


def read_only(array: Array) -> Array:
    """So that a kernel has one compiled signature."""
    return frozen(np.ascontiguousarray(array).view())


def _typical_size(points: Array) -> float:
    return float(np.quantile(lengths(points, "linf"), TYPICAL, method="lower"))


@compiled()
def _into_cube(points: Floats, rows: Ints, centre: Floats, scale: float, out: Array) -> None:
    for i in range(len(rows)):
        point, inside = points[rows[i]], out[i]
        for axis in range(len(point)):
            inside[axis] = min(max((point[axis] - centre[axis]) * scale, -1.0), 1.0)


@compiled()
def _round(coordinates: Array, scale: float, highest: float, whole: Array, moves: Array) -> None:
    for i in range(len(coordinates)):
        for axis in range(coordinates.shape[1]):
            clipped = min(max(coordinates[i, axis] * scale, -highest), highest)
            nearest = np.rint(clipped)
            whole[i, axis], moves[i, axis] = np.int32(nearest), clipped - nearest
