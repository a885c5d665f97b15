"""Noticing when Numba loads or compiles a kernel, which is no part of a solver's time."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager

from numba.core import event


class KernelWatch(event.Listener):
    """Calls ``pause`` when a first thread starts on a kernel, and ``resume`` when the last ends."""

    def __init__(self, pause: Callable[[], object], resume: Callable[[], object]) -> None:
        self.has_loaded = False
        self._pause, self._resume = pause, resume
        self._lock, self._depth = threading.Lock(), 0

    def installed(self) -> AbstractContextManager[object]:
        return event.install_listener("numba:compiler_lock", self)

    def on_start(self, _: object) -> None:
        with self._lock:
            self.has_loaded = True
            self._depth += 1
            if self._depth == 1:
                self._pause()

    def on_end(self, _: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self._resume()
