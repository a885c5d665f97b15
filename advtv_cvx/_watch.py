"""A public call that may take long: what it shows meanwhile, and what it leaves after Ctrl-C."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, Self, TypeVar

from advtv_cvx._display import Display, screen
from advtv_cvx._memory_limit import as_one_job
from advtv_cvx._progress_bar import Status

C = TypeVar("C", bound=Callable[..., object])
NOTE = "The best so far is kept: call advtv_cvx.last_interrupted(), or read this error's .solution."

_open: list["Watch"] = []  # outermost first; only the main thread's, which alone gets Ctrl-C
_last_interrupted: Any = None


def last_interrupted() -> Any:
    """The best that the last solve to be stopped by Ctrl-C had found, or None.

    It is what the call would have returned, with a true bracket, and the same as ``.solution`` on
    the ``KeyboardInterrupt``. A risk curve holds the radii that were finished.
    """
    return _last_interrupted


class Watch:
    """Encloses a call, which sets ``status`` and ``best_so_far`` once it has them.

    Of nested calls, the outermost decides whether to show a line, and that line has the status of
    each. A call with no ``best_so_far`` passes on that of the call within it. To the limits on
    size, the call is one job.
    """

    def __init__(self, progress: bool | None = None, activity: str = "solving") -> None:
        if not isinstance(progress, bool | None):
            raise TypeError(f"progress must be True or False, not {progress!r}.")
        self._is_shown, self._activity = progress is not False, activity
        self.status: Callable[[], Status | None] = lambda: None  # another thread calls it
        self.best_so_far: Callable[[], object] | None = None
        self._job = ExitStack()

    def __enter__(self) -> Self:
        self._job.enter_context(as_one_job())
        if threading.current_thread() is threading.main_thread():
            try:
                _open.append(self)
                if self._is_shown and len(_open) == 1:
                    screen.show(Display(self._activity, _status))
            except BaseException as error:  # or every later call would seem to be nested
                self.__exit__(None, error)
                raise
        return self

    def __exit__(self, _: object, error: BaseException | None, *__: object) -> None:
        self._job.close()
        # Its work is soon freed only if no cycle runs through these two.
        best_so_far, self.best_so_far, self.status = self.best_so_far, None, lambda: None
        if self not in _open:
            return
        del _open[_open.index(self) :]
        if not _open:
            screen.close()
        if not isinstance(error, KeyboardInterrupt):
            return
        if _open:
            _open[-1].best_so_far = _open[-1].best_so_far or best_so_far
        else:
            _keep(best_so_far, error)


def split_progress(progress: C | bool | None) -> tuple[bool, C | None]:
    """Whether to show a line, and the function that takes its place."""
    if callable(progress):
        return False, progress
    if not isinstance(progress, bool | None):
        raise TypeError(f"progress must be True, False or a function, not {progress!r}.")
    return progress is not False, None


def _status() -> Status:
    statuses = [status for watch in _open.copy() if (status := watch.status())]
    done = next((status.done for status in statuses if status.done), 0.0)
    return Status(", ".join(status.text for status in statuses), done)


def _keep(best_so_far: Callable[[], object] | None, interrupt: Any) -> None:
    global _last_interrupted
    interrupt.solution = None
    if best_so_far is None:
        return
    _last_interrupted = None  # an earlier call's must not pass for this one's
    with suppress(Exception):  # whatever was left half done, the interrupt is what the user gets
        interrupt.solution = _last_interrupted = best_so_far()
    if interrupt.solution is not None:
        interrupt.add_note(NOTE)
