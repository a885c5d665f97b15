"""How much memory a process holds, in MB of 10^6 bytes."""

import ctypes
import gc
import os
from contextlib import suppress
from pathlib import Path

import psutil

MB = 1e6
KIB = 1024
RESET_PEAK = "5"  # the command of Linux's /proc/pid/clear_refs


def resident_mb(pid: int) -> float:
    """0 for a process that has ended."""
    try:
        return psutil.Process(pid).memory_info().rss / MB
    except psutil.NoSuchProcess:
        return 0.0


def release_freed_memory() -> None:
    """Hand back what was freed, or the next run could reuse it and seem to need none."""
    gc.collect()
    with suppress(OSError, AttributeError, TypeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)


class OwnPeak:
    """This process's peak from now on.

    Linux counts it exactly, which psutil cannot ask for. Elsewhere it is only the present size, and
    the peak must be found by looking often.
    """

    def __init__(self) -> None:
        try:
            Path("/proc/self/clear_refs").write_text(RESET_PEAK)
            self._is_counted = True
        except OSError:
            self._is_counted = False

    def mb(self) -> float:
        if not self._is_counted:
            return resident_mb(os.getpid())
        status = Path("/proc/self/status").read_text()
        kibibytes = status.partition("VmHWM:")[2].split()[0]
        return int(kibibytes) * KIB / MB
