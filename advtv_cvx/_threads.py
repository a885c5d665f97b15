"""Work that splits goes through joblib, so ``joblib.parallel_config`` decides where it runs."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from advtv_cvx._limits import stopped_by, time_budget, time_left

T = TypeVar("T")
TASKS_A_WORKER = 8  # in one wave
ALL_WORKERS = -1  # to joblib
FLAGS_FIELD, FORKED_WITHOUT_EXEC = 6, 0x40  # in /proc/self/stat, after the program's name
LEAST_BUSY = 0.75  # of the time of Numba's threads
MOST_WAITING = 0.1  # seconds beyond that, so that a brief interruption does not end their use


def n_workers() -> int:
    """What ``joblib.parallel_config`` asks for, or else one a core."""
    import joblib

    _, n_jobs = joblib.parallel.get_active_backend()
    return max(1, int(_backend().effective_n_jobs(n_jobs or ALL_WORKERS)))


def _backend() -> Any:
    """The one that the user configured, or else threads."""
    import joblib

    return joblib.parallel.get_active_backend(prefer="threads")[0]


@cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def run_tasks(
    function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], *, shared_memory: bool = False
) -> Iterator[T]:
    """Yield ``function(*task)`` for each task, in order. The default is one thread a core.

    ``shared_memory`` keeps the tasks on this machine whatever backend is configured.
    """
    if len(tasks) <= 1:
        return (function(*task) for task in tasks)
    from joblib.parallel import ThreadingBackend

    if shared_memory or isinstance(_backend(), ThreadingBackend):
        return _on_threads(function, tasks)
    return _on_backend(function, tasks)


def side_by_side(jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    """Run the jobs on threads. Unlike tasks, they share the caller's time budget."""
    deadline = time.perf_counter() + time_left()

    def run(job: Callable[[], Any]) -> Any:
        with time_budget(deadline - time.perf_counter()):
            return job()

    return list(run_tasks(run, [(job,) for job in jobs], shared_memory=True))


def _on_threads(function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> Iterator[T]:
    """Not on joblib's threads: it polls them every 10 ms, which triples a small solve's time."""
    from concurrent.futures import ThreadPoolExecutor

    from joblib import parallel_config

    is_over, n_threads = threading.Event(), min(n_workers(), _cores())
    follow_caller = stopped_by(is_over)

    def start_thread() -> None:
        follow_caller()
        parallel_config(n_jobs=n_threads)  # a thread inherits none, and would split over all cores

    pool = ThreadPoolExecutor(n_threads, initializer=start_thread)
    try:
        yield from pool.map(lambda task: function(*task), tasks)
    finally:
        is_over.set()
        pool.shutdown(cancel_futures=True)


def _on_backend(function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> Iterator[T]:
    """In waves, so that the caller can stop early. Not every backend can stream its results."""
    import joblib

    size = TASKS_A_WORKER * n_workers()
    with joblib.Parallel(n_jobs=n_workers()) as parallel:
        for start in range(0, len(tasks), size):
            wave = tasks[start : start + size]
            yield from parallel(joblib.delayed(function)(*task) for task in wave)


_numba_lock = threading.Lock()
_numba_users: set[int] = set()


@contextmanager
def numba_threads(wanted: int) -> Iterator[int]:
    """How many threads a compiled loop may use now.

    Numba's thread pools abort the process when two callers share one, or a forked child uses one.
    """
    if wanted < 2 or _may_have_inherited_threads() or not _numba_lock.acquire(blocking=False):
        yield 1
        return
    try:
        _numba_users.add(os.getpid())
        yield min(wanted, n_workers(), _cores())
    finally:
        _numba_lock.release()


def _may_have_inherited_threads() -> bool:
    """Whether a process that this one was forked from may have started Numba's threads."""
    if _numba_users:
        return _numba_users != {os.getpid()}
    from numba import threading_layer

    try:
        threading_layer()
    except ValueError:  # nobody has
        return False
    return _is_fork()  # someone else's code has


def _is_fork() -> bool:
    """Linux knows, even if we were imported only afterwards. Elsewhere Python spawns by default."""
    try:
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False
    return bool(int(fields[FLAGS_FIELD]) & FORKED_WITHOUT_EXEC)


class Waiting:
    """Whether Numba's threads get their cores. They meet so often that otherwise one is quicker."""

    def __init__(self) -> None:
        self._seconds = 0.0  # that they have idled beyond their due, and not made up for

    @property
    def is_short(self) -> bool:
        """If so, threads are still worth using."""
        return self._seconds <= MOST_WAITING

    @contextmanager
    def timing(self, n_threads: int) -> Iterator[None]:
        wall, busy = time.perf_counter(), time.process_time()
        yield
        wall, busy = time.perf_counter() - wall, time.process_time() - busy
        if n_threads > 1:
            self._seconds = max(self._seconds + LEAST_BUSY * n_threads * wall - busy, 0.0)


_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread while ours run. The last caller to leave undoes it."""
    with _blas_lock:
        _blas_limits.append(_blas().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.pop().restore_original_limits()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
