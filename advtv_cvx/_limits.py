"""Limits on size and time."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from advtv_cvx._phrases import ArgumentError

MAX_CLASSES = 256
MAX_CELLS = 10_000_000  # cells times classes of a grid, and entries of a stencil
MAX_METRIC_NODES = 10_000  # of a matrix of distances; a graph needs none
MAX_FLOW_VERTICES = 25_000_000  # cells of a grid padded by a ball's width, times 2 or 3
MAX_LAZY_SOURCES = 3_000_000  # each has a variable and a few rows
MAX_PAIRS = 30_000_000
MAX_ARCS = 10_000_000
MAX_CONFLICTS = 2_000_000
MAX_NODE_COORDINATES = 150_000_000


class TooLargeError(ArgumentError):
    """The problem is past a stated limit on size."""


def check_size(count: float, limit: int, what: str, way_out: str) -> None:
    if count > limit:
        raise TooLargeError(
            f"This needs about {count:,.0f} {what}, and the limit is {limit:,}. {way_out}"
        )


def check_running_count(count: int, limit: int, what: str, way_out: str) -> None:
    """Like ``check_size``, for a count that stops once it passes the limit."""
    if count > limit:
        raise TooLargeError(f"This needs more than {limit:,} {what}, which is the limit. {way_out}")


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
    return _deadline.get() - time.perf_counter()


def check_time() -> None:
    if time_left() <= 0:
        raise OutOfTimeError
