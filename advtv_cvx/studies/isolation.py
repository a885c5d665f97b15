"""Solving in a child process that is timed, measured, and killed if it passes a limit."""

import ctypes
import gc
import math
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from advtv_cvx.formulations.problem import Problem
from advtv_cvx.formulations.training import AdversarialTraining
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.data.grid import Grid

GRACE_FACTOR, GRACE_SECONDS = 1.25, 3.0  # for a solve to return its bracket after the time limit
POLL_SECONDS = 0.01
IDLE_SECONDS = 10.0  # a Dask worker is never told that the comparison has ended

Fields = dict[str, Any]


def packed(problem: Problem[Any]) -> bytes:
    """Pickled by value, since its class may have been defined in a script or a notebook."""
    from joblib import wrap_non_picklable_objects

    return pickle.dumps(wrap_non_picklable_objects(problem, keep_wrapper=False))


def solve_isolated(payload: bytes, options: Fields, memory_limit: float) -> Fields:
    """The fields of a row for ``solve(**options)`` of a ``packed`` problem, however that ends."""
    child = _take_idle() or _Child()
    try:
        fields = child.solve(payload, options, memory_limit)
    except BaseException:
        child.close()
        raise
    if child.process.poll() is None:
        child.rest()
    return fields


def close_idle() -> None:
    while child := _take_idle():
        child.close()


class _Child:
    """A Python process that solves one problem after another, so that it imports only once.

    It is no ``multiprocessing`` process: those re-run an unguarded script, or fork a process with
    threads, and Dask's workers may not start them.
    """

    def __init__(self) -> None:
        path = [str(entry) for entry in sys.path]
        code = f"import sys; sys.path[:] = {path!r}; from {__name__} import _serve; _serve()"
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the process
        self.process = subprocess.Popen(
            [sys.executable, "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
        )
        self.messages = _inbox(self.process.stdout, at_end=lambda inbox: inbox.put(("gone", None)))
        self.timer: threading.Timer | None = None

    def solve(self, payload: bytes, options: Fields, memory_limit: float) -> Fields:
        """Watch one run. The limits apply while it says that it is running, and not loading."""
        assert self.process.stdin is not None
        with suppress(OSError):  # a dead child is reported below
            _send(self.process.stdin, (payload, options))
        limit = math.inf if options["time_limit"] is None else options["time_limit"]
        start, floor, peak = math.inf, math.nan, math.nan
        while True:
            try:
                kind, content = self.messages.get(timeout=POLL_SECONDS)
            except queue.Empty:
                kind, content = "silent", None
            if kind == "running":
                start, floor, peak = time.perf_counter(), content, 0.0
            elif kind == "loading":
                start, floor = math.inf, math.nan
            now = content.pop("peak") if kind == "done" else memory_mb(self.process.pid)
            peak = max(peak, now - floor) if math.isfinite(floor) else math.nan
            seconds = time.perf_counter() - start
            if peak > memory_limit:
                outcome, message = "out of memory", f"It passed {memory_limit:g} MB."
            elif kind == "done":
                return {**content, "peak_mb": peak}
            elif kind == "gone":
                outcome, message = "failed", self._last_words()
            elif seconds > GRACE_FACTOR * limit + GRACE_SECONDS:
                outcome, message = "timed out", f"It ran on past {limit:g} s, and was killed."
            else:
                continue
            self.close()
            total = seconds if math.isfinite(seconds) else math.nan
            return {"outcome": outcome, "message": message, "total_s": total, "peak_mb": peak}

    def rest(self) -> None:
        """Wait a while for another run."""
        self.timer = threading.Timer(IDLE_SECONDS, self._expire)
        self.timer.daemon = True
        self.timer.start()
        _idle.append(self)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.errors.close()
        assert self.process.stdin is not None
        with suppress(OSError):
            self.process.stdin.close()

    def _expire(self) -> None:
        with suppress(ValueError):  # a run took it first
            _idle.remove(self)
            self.close()

    def _last_words(self) -> str:
        status = self.process.wait()
        self.errors.seek(0)
        lines = self.errors.read().decode(errors="replace").strip().splitlines()
        return " ".join([f"The process ended with status {status}.", *lines[-1:]])


_idle: list[_Child] = []  # pop and remove are atomic, so a child has one owner at a time


def _take_idle() -> _Child | None:
    try:
        child = _idle.pop()
    except IndexError:
        return None
    assert child.timer is not None
    child.timer.cancel()
    return child


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _inbox(pipe: Any, at_end: Any) -> "queue.SimpleQueue[Any]":
    """The messages from a pipe, read by a thread that calls ``at_end(inbox)`` when it closes."""
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def read() -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                inbox.put(pickle.load(pipe))
        at_end(inbox)

    threading.Thread(target=read, daemon=True).start()
    return inbox


def memory_mb(pid: int, field: str = "VmRSS") -> float:
    with suppress(OSError, IndexError):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6
    return math.nan


def _serve() -> None:
    """The child's main loop. It ends when the parent does, even in the middle of a run."""
    outbox = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # solvers print
    inbox = _inbox(sys.stdin.buffer, at_end=lambda _: os._exit(0))

    from numba.core import event

    class Loading(event.Listener):
        """Stops the parent's clock while any thread loads or compiles a kernel."""

        lock, depth, count = threading.Lock(), 0, 0

        def on_start(self, _: object) -> None:
            with self.lock:
                self.depth, self.count = self.depth + 1, self.count + 1
                if self.depth == 1:
                    _send(outbox, ("loading", None))

        def on_end(self, _: object) -> None:
            with self.lock:
                self.depth -= 1
                if self.depth == 0:
                    _send(outbox, ("running", memory_mb(os.getpid())))

    loading, rehearsed = Loading(), set()
    while True:
        payload, options = inbox.get()
        if options["solver"] not in rehearsed:  # most imports happen here, outside the limits
            rehearsed.add(options["solver"])
            _attempt(AdversarialTraining(Grid([[2, 1, 0], [0, 1, 2]]), Ball(1)), options)
            gc.freeze()  # or collecting before each run would take longer than a small solve
        for _ in range(2):
            problem = pickle.loads(payload)  # without the searches that a solve leaves behind
            has_peak = _reset_memory()
            loaded = len(sys.modules), loading.count
            _send(outbox, ("running", memory_mb(os.getpid())))
            with event.install_listener("numba:compiler_lock", loading):
                fields = _attempt(problem, options)
            if "total_s" not in fields or loaded == (len(sys.modules), loading.count):
                break
            _send(outbox, ("loading", None))
        peak = memory_mb(os.getpid(), "VmHWM" if has_peak else "VmRSS")
        _send(outbox, ("done", {**fields, "peak": peak}))


def _reset_memory() -> bool:
    """Hand back what earlier runs freed, and say whether the kernel's peak starts afresh."""
    gc.collect()
    with suppress(OSError, AttributeError, TypeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
        return True
    return False


def _attempt(problem: Problem[Any], options: Fields) -> Fields:
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            solution = problem.solve(**options)
    except ValueError as error:
        return {"outcome": "refused", "message": str(error)}
    except Exception as error:
        outcome = "out of memory" if isinstance(error, MemoryError) else "failed"
        return {"outcome": outcome, "message": f"{type(error).__name__}: {error}"}
    outcome, message = "certified", ""
    if not solution.certified:
        message = str(caught[-1].message) if caught else ""
        outcome = "timed out" if "Time ran out" in message else "not certified"
    fields = {"outcome": outcome, "certified": solution.certified, "message": message}
    fields |= {"lower": float(solution.lower), "upper": float(solution.upper)}
    fields["ran"] = solution.solver
    if (claim := solution.claim) is not None:
        fields |= {"claimed_status": str(claim.status), "claimed_value": float(claim.value)}
    timings = solution.timings._asdict() | {"total": solution.timings.total}
    return fields | {f"{name}_s": float(seconds) for name, seconds in timings.items()}
