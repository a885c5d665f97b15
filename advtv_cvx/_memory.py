"""How much memory a process holds and can still get, in MB of 10^6 bytes."""

import ctypes
import gc
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

MB = 1e6
KIB = 1024
RESET_PEAK = "5"  # the command of Linux's /proc/pid/clear_refs
OWN_CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class CgroupFiles(NamedTuple):
    """What one version of Linux's control groups calls things. ``cache`` is in memory.stat."""

    folder: str
    limit: str
    usage: str
    cache: tuple[str, ...]


# By the controller that /proc/self/cgroup names: none in version 2.
CGROUP_FILES = {
    "": CgroupFiles("", "memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": CgroupFiles(
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def available_mb() -> float:
    """What this process can still take without swapping, and within any container's limit."""
    rooms = [_room(folder, files) for folder, files in _cgroups()]
    return float(min([psutil.virtual_memory().available, *rooms])) / MB


def _cgroups() -> Iterator[tuple[Path, CgroupFiles]]:
    """Ours and those above it. A container may see its own at the root, whatever its name."""
    try:
        lines = OWN_CGROUPS.read_text(errors="surrogateescape").splitlines()
    except OSError:  # not Linux
        return
    for line in lines:
        controllers, _, name = line.partition(":")[2].partition(":")
        own = Path(name.lstrip("/"))
        for controller in CGROUP_FILES.keys() & controllers.split(","):
            files = CGROUP_FILES[controller]
            yield from ((CGROUP_ROOT / files.folder / at, files) for at in (own, *own.parents))


def _room(folder: Path, files: CgroupFiles) -> float:
    """The bytes left under a group's limit. Cached files count as used, but give way."""
    try:
        limit, usage = (int((folder / name).read_text()) for name in (files.limit, files.usage))
    except (OSError, ValueError):  # no such group, or its limit is "max"
        return math.inf
    cache = 0
    with suppress(OSError, ValueError):
        stats = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        cache = sum(int(stats.get(name, 0)) for name in files.cache)
    return limit - usage + cache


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
