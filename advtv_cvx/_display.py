"""Showing how a long call is doing. A thread draws it, since the call may be busy for minutes."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context

from advtv_cvx._progress_bar import ProgressBar, Status, can_draw

QUIET_SECONDS, TICK_SECONDS = 2.0, 0.2
# What is going on if any thread is in such a module; the first that fits. To read that off the
# stacks costs the work nothing.
ACTIVITIES = {
    "compiling": ("numba.core.dispatcher",),
    "searching": ("advtv_cvx.geometry.pairs", "advtv_cvx.geometry.conflicts"),
    "checking": ("advtv_cvx.certificates",),
}


class Display:
    """One call's line. ``activity`` is its word for what is none of ``ACTIVITIES``."""

    def __init__(self, activity: str, status: Callable[[], Status]) -> None:
        self.bar, self._activity, self._status = ProgressBar(activity), activity, status
        self._context = copy_context()  # which tells a notebook the cell to write to

    def draw(self) -> None:
        if self.bar.seconds >= QUIET_SECONDS:
            activity, (text, done) = _activity() or self._activity, self._status()
            self.bar.status = Status(f"{activity}: {text}" if text else activity, done)
            self._context.run(self.bar.draw)


def _activity() -> str | None:
    stacks = map(traceback.walk_stack, sys._current_frames().values())
    modules = {str(frame.f_globals.get("__name__")) for stack in stacks for frame, _ in stack}
    for activity, prefixes in ACTIVITIES.items():
        if any(module.startswith(prefixes) for module in modules):
            return activity
    return None


class _Screen:
    """Its thread ends at the first tick with nothing to show, so quick calls share one."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._display: Display | None = None
        self._is_ticking = self._is_forked = False

    def show(self, display: Display) -> None:
        if self._is_forked or _is_worker() or not can_draw():
            return
        with self._lock:
            self._display = display
            if not self._is_ticking:
                threading.Thread(target=self._tick, name="advtv progress", daemon=True).start()
                self._is_ticking = True

    def erase(self) -> None:
        """Make room for other output. The line is drawn again, below that."""
        with self._lock, suppress(OSError, ValueError):
            if self._display is not None:
                self._display.bar.erase()

    def close(self) -> None:
        with self._lock:
            self.erase()
            self._display = None

    def leave_to_parent(self) -> None:
        self._lock, self._display, self._is_forked = threading.RLock(), None, True

    def _tick(self) -> None:
        while True:
            time.sleep(TICK_SECONDS)
            with self._lock, suppress(OSError, ValueError):  # the terminal may be gone
                if self._display is None:
                    self._is_ticking = False
                    return
                self._display.draw()


def _is_worker() -> bool:
    """Of multiprocessing, joblib or Dask."""
    multiprocessing = sys.modules.get("multiprocessing")
    return multiprocessing is not None and multiprocessing.current_process().name != "MainProcess"


screen = _Screen()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=screen.leave_to_parent)
