"""Pair search on a device, which only ever rules pairs out.

An exact product of bytes rules out most, and the float32 distance between their sketches nearly all
others. The CPU measures what is left as its own search would, so it finds the very same pairs.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from advtv_cvx._arrays import Array, Floats, Ints, row_chunks
from advtv_cvx._limits import check_time
from advtv_cvx._threads import run_tasks, serial_blas
from advtv_cvx.geometry.norms import ORDER, Norm
from advtv_cvx.geometry.pairs.device.codes import CODES
from advtv_cvx.geometry.pairs.device.products import SIDE, exact_product
from advtv_cvx.geometry.pairs.found import Block, Pairs, join_pairs
from advtv_cvx.geometry.pairs.measuring import close_among
from advtv_cvx.geometry.pairs.planning import Job, quickest_plan
from advtv_cvx.geometry.pairs.sketches import UNDERFLOW, Sketches, float32_error

T = TypeVar("T")
TILE = 8192  # rows and columns: 0.3 GB, and 1.4 GB if every pair passes
GATHERED = 2**25  # coordinates of candidates at once
BATCH, TASK = 2**21, 2**14  # candidates that the CPU measures at once, and that one core does


class Side(NamedTuple):
    """The sketches of a set of points, on the device."""

    floats: Tensor
    whole: Tensor


def search_on_device(
    a: Floats, b: Floats, radius: float, norm: Norm, blocks: list[Block], *, device: torch.device
) -> Iterator[Pairs]:
    job = Job.of(a, b, radius, norm, blocks)

    def measure(candidates: Ints) -> Pairs:
        return close_among(job.a, job.b, candidates[:, 0], candidates[:, 1], radius, norm)

    try:
        sieve = DeviceSieve(job, radius, device)
        for batch in _in_batches(found for block in blocks for found in sieve.candidates(block)):
            tasks = [(batch[chunk],) for chunk in row_chunks(len(batch), 1, TASK)]
            yield join_pairs(list(run_tasks(measure, tasks, shared_memory=True)))
    except torch.OutOfMemoryError:
        raise MemoryError(
            f"The device {device} has too little free memory. Free some, or search on the CPU."
        ) from None


def _in_batches(parts: Iterable[Ints]) -> Iterator[Ints]:
    waiting, count = [], 0
    for part in parts:
        check_time()
        waiting.append(part)
        count += len(part)
        if count >= BATCH:
            yield np.concatenate(waiting)
            waiting, count = [], 0
    if count:
        yield np.concatenate(waiting)


class DeviceSieve:
    def __init__(self, job: Job, radius: float, device: torch.device) -> None:
        self.device, self.norm, self.product = device, job.norm, exact_product(device)
        code = CODES[job.norm]
        with serial_blas():
            sketcher = quickest_plan(job, [code.arithmetic]).sketcher
            floats = job.sketches(sketcher._replace(lattice=None))
        lattice, width = sketcher.lattice, floats[0].coordinates.shape[1]
        assert lattice is not None
        whole = _of_both(lambda side: lattice.rounded_on_all_cores(side, job.norm), floats)
        self.code = code(_reach(radius, *whole), device)
        # Differences and their norm are plain float32 arithmetic, which no setting makes coarser.
        self.reach = _reach(radius, *floats) * (1 + float32_error(width)) + UNDERFLOW
        sent = (
            _of_both(lambda side: self._sent(side.coordinates), kind) for kind in (floats, whole)
        )
        self.left, self.right = map(Side, *sent)

    def candidates(self, block: Block) -> Iterator[Ints]:
        """A row for each pair that may be close. A tile waits for the device about three times."""
        all_rows, all_columns = (self._sent(places.astype(np.int64)) for places in block)
        for rows in all_rows.split(TILE):
            row_codes, bars = self.code.rows(self.left.whole[_padded(rows)])
            for columns in all_columns.split(TILE):
                column_codes, halves = self.code.columns(self.right.whole[_padded(columns)])
                scores = self.product(row_codes, column_codes)
                if halves is not None:
                    scores -= halves
                places = (scores >= bars)[: len(rows), : len(columns)].nonzero()
                del scores
                for some in places.split(max(1, GATHERED // self.left.floats.shape[1])):
                    yield self._within_reach(rows[some[:, 0]], columns[some[:, 1]])

    def _within_reach(self, first: Tensor, second: Tensor) -> Ints:
        steps = self.left.floats[first] - self.right.floats[second]
        passes = torch.linalg.vector_norm(steps, ORDER[self.norm], dim=1) <= self.reach
        return torch.stack([first, second], dim=1)[passes].int().cpu().numpy()

    def _sent(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def _of_both(make: Callable[[Sketches], T], sides: tuple[Sketches, Sketches]) -> tuple[T, T]:
    """Made only once, if the two sides are one."""
    first = make(sides[0])
    return first, first if sides[0] is sides[1] else make(sides[1])


def _reach(radius: float, of_a: Sketches, of_b: Sketches) -> float:
    """One for all rows."""
    return float(of_a.reaches(of_a.blur.argmax(0, keepdims=True), radius, of_b.blur.max())[0])


def _padded(places: Tensor) -> Tensor:
    """With the first one repeated, up to a length that a product takes."""
    return torch.cat([places, places[:1].expand(-len(places) % SIDE)])
