"""How much memory a job may take: what the user allows, or else what is available."""

import math
import numbers
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import lru_cache
from typing import NamedTuple

from advtv_cvx._memory import available_mb
from advtv_cvx._phrases import Argument, ArgumentError

VARIABLE = "ADVTV_MEMORY_LIMIT"
LEAST_MB = 256.0  # however full the machine is, it can page out this much for a small problem

_at_start: list["Allowance"] = []  # what was available when each job that still runs began


class Allowance(NamedTuple):
    mb: float
    is_chosen: bool

    def __str__(self) -> str:
        if self.is_chosen:
            return f"{self.mb:,.12g} MB are allowed"
        return f"{self.mb:,.0f} MB are available"


def memory_limit(mb: float | None) -> AbstractContextManager[object]:
    """Set the memory that the limits on size allow a job, in MB of 10^6 bytes, on top of its data.

    It holds from the call on, for this process and those that it starts; in a ``with`` statement,
    until that ends. It takes the place of the environment variable ``ADVTV_MEMORY_LIMIT``. None
    means the memory that is available, as by default. A job that is estimated to need more raises
    a ``TooLargeError``.
    """
    if isinstance(mb, bool) or not isinstance(mb, numbers.Real | None):
        raise TypeError(f"memory_limit must be a number of MB, not {mb!r}.")
    if mb is not None and not float(mb) > 0:
        raise ArgumentError(Argument("memory_limit"), f" must be positive, not {mb}.")
    undo = ExitStack()
    undo.callback(_set_variable, os.environ.get(VARIABLE))
    _set_variable(None if mb is None else repr(float(mb)))
    return undo


def memory_limit_if_given(mb: float | None) -> AbstractContextManager[object]:
    """For an option: without it, whatever was set before still holds."""
    return nullcontext() if mb is None else memory_limit(mb)


def _set_variable(text: str | None) -> None:
    """The environment holds the choice, so that threads and child processes see it too."""
    if text is None:
        os.environ.pop(VARIABLE, None)
    else:
        os.environ[VARIABLE] = text


def allowance() -> Allowance:
    if text := os.environ.get(VARIABLE):
        return Allowance(_parsed(text), is_chosen=True)
    return max([_available(), *_at_start])


@contextmanager
def as_one_job() -> Iterator[None]:
    """What is available now stays allowed in the block.

    The limits count a whole job's bytes, so what it has taken on the way must not count again.
    """
    available = _available()
    _at_start.append(available)
    try:
        yield
    finally:
        _at_start.remove(available)


def _parsed(text: str) -> float:
    try:
        mb = float(text)
    except ValueError:
        mb = math.nan
    if not mb > 0:
        raise ArgumentError(f"{VARIABLE} must be a positive number of MB, as 8000, not {text!r}.")
    return mb


def _available() -> Allowance:
    return _available_at(second=int(time.monotonic()))


@lru_cache(maxsize=1)
def _available_at(second: int) -> Allowance:
    """Limits are checked in loops, and asking the system takes far longer than a check."""
    return Allowance(max(available_mb(), LEAST_MB), is_chosen=False)
