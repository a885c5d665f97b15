"""Running a kernel as plain Python, for a limited time."""

import ctypes
import math
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import Any

import numpy as np

from advtv_cvx._kernels.copies import Copies

is_interpreting: ContextVar[bool] = ContextVar("is_interpreting", default=False)


class GaveUpError(Exception):
    """The run was dropped, and its arguments are as they were."""


def interpret(kernel: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
    """What the compiled kernel would do, or else GaveUpError.

    Python and Numba part ways at an overflow, a division by zero or a NaN. Each of those drops the
    run, as does any other error, so that the compiled code decides.
    """
    try:
        copies = Copies(arguments)
        # The alarm can strike anywhere. A context of its own leaves nothing to be restored.
        result = copy_context().run(_run, kernel, copies.arguments, seconds)
        copies.write_back()
    except Exception as error:
        raise GaveUpError from error
    return _boxed(result)


def _run(kernel: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
    is_interpreting.set(True)
    np.seterr(all="raise", under="ignore")
    if math.isinf(seconds):
        return kernel(*arguments)
    alarm = _Alarm(seconds)
    try:
        alarm.start()
        return kernel(*arguments)
    finally:
        alarm.cancel()


class _Alarm(threading.Thread):
    """Raises TimeoutError once in the thread that made it, after this much processor time.

    A trace function could do the same, but makes a kernel nearly three times as slow.
    """

    def __init__(self, seconds: float) -> None:
        super().__init__(daemon=True)
        self._deadline, self._sleeper = time.process_time() + seconds, threading.get_ident()
        self._is_cancelled, self._ringing = threading.Event(), threading.Lock()

    def run(self) -> None:
        while (left := self._deadline - time.process_time()) > 0:
            if self._is_cancelled.wait(left):
                return
        with self._ringing:
            if not self._is_cancelled.is_set():
                thread, error = ctypes.c_ulong(self._sleeper), ctypes.py_object(TimeoutError)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, error)

    def cancel(self) -> None:
        """No error comes after this. One that is on its way is raised on entering ``set``."""
        with self._ringing:
            self._is_cancelled.set()


def _boxed(result: Any) -> Any:
    """Numba returns Python's numbers, not NumPy's."""
    if isinstance(result, tuple):
        return tuple.__new__(type(result), map(_boxed, result))
    return result.item() if isinstance(result, np.generic) else result
