"""Which sketch and which sieve will be quickest, judged by trying them on a sample.

A narrow sketch is quick to sift, but lets more pairs through to be measured. Where the spectrum is
flat, only all the coordinates will do. Any choice finds the same pairs.
"""

import math
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.pairs.found import Block, count_pairs
from advtv_cvx.geometry.pairs.projections import projection
from advtv_cvx.geometry.pairs.sieves.floats import sift_floats
from advtv_cvx.geometry.pairs.sketches import Lattice, Sketcher, Sketches

WIDTHS = (32, 64, 96, 128, 192, 256, 384, 512)
PAIRS_A_TRIED_PAIR, FEWEST_TRIED, MOST_TRIED = 1000, 32, 384  # the last two are rows of a side
BASIS_ROWS = 512  # of each side
# Rough costs in nanoseconds, of which only the ratios matter.
PROJECTING = 0.02  # for each entry of the basis and each point
CHOOSING_A_BASIS = 5000  # as much as projecting so many points
MEASURING_A_PAIR, MEASURING_A_COORDINATE = 25, 0.25
WORTH_TRYING = 0.8  # of the least cost so far


class Arithmetic(NamedTuple):
    """What a sieve takes for one coordinate of one pair, and what kind of sketches it needs."""

    nanoseconds: float
    highest: int = 0  # of whole coordinates; 0 for float32
    widest: float = math.inf
    zooms: tuple[float, ...] = (1,)  # a finer lattice rounds less, and clips more
    second_look: float = 0  # nanoseconds a coordinate, if what passes is sifted again in float32

    def lattices(self, sample: Sketches) -> list[Lattice | None]:
        if not self.highest:
            return [None]
        coarsest = Lattice.around(sample.coordinates, self.highest)
        return [coarsest._replace(scale=zoom * coarsest.scale) for zoom in self.zooms]


class Plan(NamedTuple):
    nanoseconds: float
    arithmetic: Arithmetic
    sketcher: Sketcher


class Job(NamedTuple):
    """A search. There is a radius for each row of ``a``, and no block is empty."""

    a: Floats
    b: Floats
    radii: Floats
    norm: Norm
    blocks: list[Block]

    @classmethod
    def of(
        cls, a: Floats, b: Floats, radius: Floats | float, norm: Norm, blocks: list[Block]
    ) -> "Job":
        in_order = np.ascontiguousarray(a, dtype=float)
        b = in_order if a is b else np.ascontiguousarray(b, dtype=float)
        return cls(in_order, b, np.broadcast_to(np.asarray(radius, float), len(a)), norm, blocks)

    def sketches(self, sketcher: Sketcher) -> tuple[Sketches, Sketches]:
        """Those of ``a`` and of ``b``, for the rows that are in some block."""
        rows, columns = self.in_use()
        of_b = sketcher.sketch_on_all_cores(self.b, columns)
        return (of_b if self.a is self.b else sketcher.sketch_on_all_cores(self.a, rows)), of_b

    def in_use(self) -> tuple[Ints, Ints]:
        in_a = np.zeros(len(self.a), dtype=bool)
        in_b = in_a if self.a is self.b else np.zeros(len(self.b), dtype=bool)
        for rows, columns in self.blocks:
            in_a[rows] = in_b[columns] = True
        return np.flatnonzero(in_a), np.flatnonzero(in_b)


def quickest_plan(job: Job, choices: list[Arithmetic]) -> Plan:
    trial, dimension = _Trial(job), job.a.shape[1]
    plans = trial.plans(trial.unprojected, choices, math.inf)
    widths = [width for width in WIDTHS if width < dimension]
    if dimension <= WIDTHS[-1] and job.norm == "l2":
        widths.append(dimension)  # turning the axes can make bytes finer
    for width, so_far in zip(widths, accumulate(widths), strict=True):
        to_beat = WORTH_TRYING * min((plan.nanoseconds for plan in plans), default=math.inf)
        least = min(trial.least_cost(width, choice, projects=True) for choice in choices)
        if least + PROJECTING * so_far * dimension * CHOOSING_A_BASIS > to_beat:
            break
        basis = projection(trial.for_basis, width, job.norm).astype(np.float32)
        plans += trial.plans(trial.unprojected._replace(basis=basis), choices, to_beat)
    return min(plans, key=lambda plan: plan.nanoseconds)


class _Trial:
    """Some rows and then as many columns, drawn from the largest block."""

    def __init__(self, job: Job) -> None:
        self.job, self.n_pairs = job, count_pairs(job.blocks)
        self.n_points = sum(map(len, job.in_use())) // (2 if job.a is job.b else 1)
        self.block = max(job.blocks, key=lambda block: count_pairs([block]))
        self.rng = np.random.default_rng(0)
        count = np.clip(math.isqrt(self.n_pairs // PAIRS_A_TRIED_PAIR), FEWEST_TRIED, MOST_TRIED)
        self.points, self.radii = self._drawn(count)
        self.unprojected = Sketcher.around(self.points, job.norm)

    def _drawn(self, count: int) -> tuple[Floats, Floats]:
        """The points, and the radii of the rows among them."""
        rows, columns = (self.rng.choice(side, count) for side in self.block)
        return np.concatenate([self.job.a[rows], self.job.b[columns]]), self.job.radii[rows]

    @cached_property
    def for_basis(self) -> Array:
        """Other points, since a basis does too well on those that chose it."""
        return _sketch_all(self.unprojected, self._drawn(BASIS_ROWS)[0]).coordinates

    def least_cost(self, width: int, arithmetic: Arithmetic, *, projects: bool) -> float:
        """The cost if no pair got through."""
        if width > arithmetic.widest:
            return math.inf
        entries = width * self.points.shape[1] if projects else 0
        return PROJECTING * entries * self.n_points + self.n_pairs * width * arithmetic.nanoseconds

    def plans(self, sketcher: Sketcher, choices: list[Arithmetic], to_beat: float) -> list[Plan]:
        """Those with each arithmetic that stands a chance."""
        floats, plans = _sketch_all(sketcher, self.points), []
        width, projects = floats.coordinates.shape[1], sketcher.basis is not None
        for arithmetic in choices:
            least = self.least_cost(width, arithmetic, projects=projects)
            for lattice in arithmetic.lattices(floats) if least < to_beat else ():
                cost = least + self.n_pairs * self._cost_after_sieve(floats, lattice, arithmetic)
                plans.append(Plan(cost, arithmetic, sketcher._replace(lattice=lattice)))
                to_beat = min(to_beat, cost)
        return plans

    def _cost_after_sieve(
        self, floats: Sketches, lattice: Lattice | None, arithmetic: Arithmetic
    ) -> float:
        """For an average pair."""
        measuring = MEASURING_A_PAIR + MEASURING_A_COORDINATE * self.points.shape[1]
        share = self._share_passing(lattice.rounded(floats, self.job.norm) if lattice else floats)
        if not arithmetic.second_look:
            return share * measuring
        looking = arithmetic.second_look * floats.coordinates.shape[1]
        return share * looking + self._share_passing(floats) * measuring

    def _share_passing(self, sketches: Sketches) -> float:
        left, right = np.split(sketches.coordinates, 2)
        reaches = sketches.reaches(np.arange(len(left)), self.radii, sketches.blur.max())
        found = sift_floats(left, right, reaches, self.job.norm)
        return sum(len(first) for first, _ in found) / (len(left) * len(right))


def _sketch_all(sketcher: Sketcher, points: Floats) -> Sketches:
    return sketcher.sketch(points, np.arange(len(points)))
