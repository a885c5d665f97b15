"""Work that splits goes through joblib, so ``joblib.parallel_config`` decides where it runs."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


@cache
def cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def run_tasks(
    function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], *, shared_memory: bool = False
) -> Iterator[T]:
    """Yield ``function(*task)`` for each task, in order. The default is one thread a core.

    ``shared_memory`` keeps the tasks on this machine whatever backend is configured.
    """
    if len(tasks) <= 1:
        yield from (function(*task) for task in tasks)
        return
    import joblib

    backend, n_jobs = joblib.parallel.get_active_backend(
        prefer="threads", require="sharedmem" if shared_memory else None
    )
    # joblib polls its own threads every 10 ms, which is longer than many of our whole jobs.
    if isinstance(backend, joblib.parallel.ThreadingBackend):
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(joblib.effective_n_jobs(n_jobs) if n_jobs else cores())
        try:
            yield from pool.map(lambda task: function(*task), tasks)
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        parallel = joblib.Parallel(n_jobs=n_jobs or -1, return_as="generator")
        yield from parallel(joblib.delayed(function)(*task) for task in tasks)
