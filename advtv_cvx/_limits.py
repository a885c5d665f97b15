"""Limits on size and time."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial

from advtv_cvx._memory import MB
from advtv_cvx._memory_limit import VARIABLE, Allowance, allowance
from advtv_cvx._phrases import Argument, ArgumentError

INDEXABLE = 1_000_000_000  # twice as many still fit an int32
LARGEST_CHUNK = 30_000_000


@dataclass(frozen=True)
class Limit:
    """As many items as the allowed memory holds at ``bytes_each``, and at most the ``ceiling``."""

    bytes_each: int
    ceiling: int = INDEXABLE
    pinned_to: Allowance | None = None

    def pinned(self) -> "Limit":
        """The limit as it is now, since the available memory changes.

        A search that stops at ``count`` must be checked against the same pinned limit, or a list
        that was cut short could pass for a whole one.
        """
        return replace(self, pinned_to=self.memory)

    @property
    def memory(self) -> Allowance:
        return self.pinned_to or allowance()

    @property
    def count(self) -> int:
        fitting = self.memory.mb * MB / self.bytes_each if self.bytes_each else math.inf
        return int(min(fitting, self.ceiling))

    @property
    def chunk(self) -> int:
        """How many to take at a time, where work can be split to stay well within the limit."""
        return min(self.count // 2, LARGEST_CHUNK)


# The bytes are the peak of a whole job that the item dominates, as benchmarks/memory.py measures.
MAX_PAIRS = Limit(100)  # also the arcs of a metric space or a graph
MAX_CELLS = Limit(150)  # cells times classes of a grid, and entries of a stencil
MAX_DISTANCES = Limit(20)  # entries of a matrix; a graph needs none
MAX_FLOW_VERTICES = Limit(300)  # cells of a grid padded by a ball's width, times 2 or 3
MAX_LAZY_SOURCES = Limit(1200, 100_000_000)  # with a few rows each, whose entries a uint32 counts
MAX_ARCS = Limit(100)
MAX_MODELLED_ARCS = Limit(1000, 250_000_000)  # some solvers count their entries in an int32
MAX_CONFLICTS = Limit(400, 20_000_000)  # they are counted by listing, so more are slow to refuse
MAX_NODE_COORDINATES = Limit(40, 10 * INDEXABLE)
MAX_NODE_VALUES = Limit(200)  # nodes times classes, where f is needed at the nodes of samples
MAX_CLASSES = Limit(0, 256)  # of data on nodes, whose masses are an array of classes x nodes


class TooLargeError(ArgumentError):
    """The problem is past a stated limit on size."""


def check_size(count: float, limit: Limit, what: str, way_out: str) -> None:
    if count > limit.count:
        need = f"This needs about {count:,.0f} {what}, and the limit is {limit.count:,}. "
        raise TooLargeError(need, *_remedy(count, limit, way_out, is_whole=True))


def check_running_count(count: int, limit: Limit, what: str, way_out: str) -> None:
    """Like ``check_size``, for a count that stops once it passes the limit."""
    if count > limit.count:
        need = f"This needs more than {limit.count:,} {what}, which is the limit. "
        raise TooLargeError(need, *_remedy(count, limit, way_out, is_whole=False))


def _remedy(count: float, limit: Limit, way_out: str, *, is_whole: bool) -> list[str]:
    if not limit.bytes_each:
        return [way_out]
    mb = f"{count * limit.bytes_each / MB:,.0f} MB"
    needed = f"They take about {mb}" if is_whole else f"The first of them alone take {mb}"
    if count > limit.ceiling:
        return [f"{needed}, and no amount of memory allows over {limit.ceiling:,}. ", way_out]
    return [
        f"{needed}, and {limit.memory}. ",
        way_out,
        " To allow more memory, use ",
        Argument("advtv_cvx.memory_limit"),
        f" or {VARIABLE}.",
    ]


class OutOfTimeError(Exception):
    """Unwinds a search that has nothing partial to return. Never reaches the user."""


_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


@contextmanager
def time_budget(seconds: float) -> Iterator[None]:
    """Give the enclosed work this long, in place of any outer budget."""
    token = _deadline.set(time.perf_counter() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def time_left() -> float:
    check_wanted()
    return _deadline.get() - time.perf_counter()


def check_time() -> None:
    if time_left() <= 0:
        raise OutOfTimeError


_unwanted: ContextVar[tuple[threading.Event, ...]] = ContextVar("unwanted", default=())


def stopped_by(event: threading.Event) -> Callable[[], object]:
    """For a new thread to call first. Its work ends once the event is set, or with ours."""
    return partial(_unwanted.set, (*_unwanted.get(), event))


def check_wanted() -> None:
    """Only the main thread gets Ctrl-C. This passes it on to the threads that work for it."""
    for event in _unwanted.get():
        if event.is_set():
            raise KeyboardInterrupt
