"""How long kernels may be interpreted: for a part of the time that it would take not to."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from advtv_cvx._kernels.copies import n_bytes
from advtv_cvx._kernels.interpreter import GaveUpError, interpret

# Processor seconds. Loading Numba takes about 0.4, and compiling about 0.3 for each function.
BEFORE_LOADING, COMPILING_A_FUNCTION = 0.05, 0.3
SHARE_OF_COMPILING = 1 / 3
# *Bulky* arguments promise much more work, so their time counts many times over.
BULKY_BYTES, BULKY_WEIGHT = 2**19, 10
COPYING_A_BYTE = 2e-9
TICK = 0.01  # one byte of a ledger

KERNEL_PARTS: set[Callable[..., Any]] = set()  # all that the decorators have returned


class Allowance:
    """Seconds in which to interpret. Threads share it, since they share the interpreter."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def run(self, kernel: Callable[..., Any], arguments: tuple[Any, ...], bulky: int) -> Any:
        """The kernel's result, or GaveUpError if time is short. ``bulky`` is a size in bytes."""
        size = n_bytes(arguments)
        weight = BULKY_WEIGHT if size > bulky else 1
        seconds = self.seconds / weight - size * COPYING_A_BYTE
        if seconds <= 0:
            raise GaveUpError
        start = time.thread_time()
        try:
            return interpret(kernel, arguments, seconds)
        finally:
            spent = time.thread_time() - start
            self.seconds -= weight * spent
            self._note(spent)

    def _note(self, seconds: float) -> None:
        pass


class CompilingAllowance(Allowance):
    """For one kernel. A script that is run again and again should get compiled code too.

    So the time spent goes into a ledger beside the cache, whose length is the total. Once that is
    as much as compiling takes, a process has no allowance.
    """

    def __init__(self, kernel: Callable[..., Any], cache_folder: str | None) -> None:
        compiling = COMPILING_A_FUNCTION * len(_reached_from(kernel))
        self._ledger = Path(cache_folder, f"{kernel.__qualname__}.spent") if cache_folder else None
        super().__init__(SHARE_OF_COMPILING * compiling if self._total() < compiling else 0.0)

    def settle(self) -> None:
        """Forget the total, since the kernel is compiled."""
        if self._ledger is not None:
            with suppress(OSError):
                self._ledger.unlink()

    def _total(self) -> float:
        try:
            return self._ledger.stat().st_size * TICK if self._ledger else 0.0
        except OSError:
            return 0.0

    def _note(self, seconds: float) -> None:
        if self._ledger is not None and (ticks := round(seconds / TICK)):
            with suppress(OSError), self._ledger.open("ab") as file:
                file.write(b"." * ticks)


def _reached_from(kernel: Callable[..., Any]) -> set[Callable[..., Any]]:
    """The functions that are compiled with a kernel, but for the methods of ``by_class``."""
    found, unread = {kernel}, [kernel]
    while unread:
        function = unread.pop()
        names = function.__code__.co_names
        values = [function.__globals__.get(name) for name in names]
        for module in [value for value in values if isinstance(value, ModuleType)]:
            values += map(vars(module).get, names)
        parts = (value for value in values if callable(value) and value in KERNEL_PARTS)
        new = {getattr(part, "__wrapped__", part) for part in parts} - found
        found |= new
        unread += new
    return found
