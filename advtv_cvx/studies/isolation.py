"""The parent's side of ``compare``: each run is timed, measured, and killed past a limit."""

import math
import tempfile
import threading
import time
from contextlib import suppress

from advtv_cvx._child import Child, ChildDiedError
from advtv_cvx._memory import resident_mb
from advtv_cvx.model.validation import seconds
from advtv_cvx.studies.runs import RunEnd
from advtv_cvx.studies.timed_runs import (
    Fields,
    Finished,
    Job,
    Known,
    Loading,
    Running,
    ended,
    serve,
)

GRACE_FACTOR, GRACE_SECONDS = 1.25, 3.0  # for a solve to return its bracket after the time limit
POLL_SECONDS = 0.01
IDLE_SECONDS = 10.0  # a Dask worker is never told that the comparison has ended


def solve_isolated(job: Job, repeats: int, memory_limit: float) -> list[Fields]:
    """The fields of each repeat, however it ends. The first that is not certified is the last."""
    runner = _take_idle() or _Runner()
    found: list[Fields] = []
    is_reusable = False
    try:
        while len(found) < repeats and (not found or found[-1].get("certified")):
            is_reusable = False
            fields, is_reusable = runner.solve(job, memory_limit)
            found.append(fields)
    finally:
        # A user's code may have left threads running, or changed a module.
        if is_reusable and not job.is_users_code:
            runner.rest()
        else:
            runner.close()
    return found


def close_idle() -> None:
    while runner := _take_idle():
        runner.close()


class _Meter:
    """The time and the peak memory of a run, which are NaN while the child is loading."""

    def __init__(self) -> None:
        self._running: Running | None = None
        self._start = self.peak_mb = math.nan
        self.known: Fields = {}

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._start

    def update(self, message: Known | Running | Loading | Finished | None) -> None:
        match message:
            case Known():
                self.known = message.fields
            case Running():
                self._running, self._start, self.peak_mb = message, time.perf_counter(), 0.0
            case Loading():
                self._running, self._start, self.peak_mb = None, math.nan, math.nan
            case Finished():
                self._note_size(message.peak_mb)
            case None if self._running is not None:
                self._note_size(resident_mb(self._running.pid))

    def _note_size(self, mb: float) -> None:
        if self._running is not None:
            self.peak_mb = max(self.peak_mb, mb - self._running.floor_mb)

    def cut_short(self, how: RunEnd, message: str) -> Fields:
        return self.known | ended(how, message) | {"total_s": self.seconds, "peak_mb": self.peak_mb}


class _Runner:
    """A child that serves runs, and waits for more in between."""

    def __init__(self) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the child
        self._child = Child.fresh(serve, stderr=self._errors)
        self._timer: threading.Timer | None = None

    def solve(self, job: Job, memory_limit: float) -> tuple[Fields, bool]:
        """The fields of the run, and whether the child can take another."""
        time_limit = seconds(job.settings["time_limit"])
        meter = _Meter()
        self._child.send(job)
        while True:
            try:
                message = self._child.receive(POLL_SECONDS)
            except ChildDiedError as death:
                return meter.cut_short(RunEnd.FAILED, self._last_words(death.status)), False
            meter.update(message)
            if meter.peak_mb > memory_limit:
                reason = f"It passed {memory_limit:g} MB."
                return meter.cut_short(RunEnd.OUT_OF_MEMORY, reason), False
            if isinstance(message, Finished):
                return meter.known | message.fields | {"peak_mb": meter.peak_mb}, True
            if meter.seconds > GRACE_FACTOR * time_limit + GRACE_SECONDS:
                reason = f"It ran on past {time_limit:g} s, and was killed."
                return meter.cut_short(RunEnd.TIMED_OUT, reason), False

    def rest(self) -> None:
        """Wait a while for another run."""
        self._timer = threading.Timer(IDLE_SECONDS, self._expire)
        self._timer.daemon = True
        self._timer.start()
        _idle.append(self)

    def wake(self) -> None:
        assert self._timer is not None
        self._timer.cancel()

    def close(self) -> None:
        self._child.close()
        self._errors.close()

    def _expire(self) -> None:
        with suppress(ValueError):  # a run took it first
            _idle.remove(self)
            self.close()

    def _last_words(self, status: int | None) -> str:
        self._errors.seek(0)
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        return " ".join([f"The process ended with status {status}.", *lines[-1:]])


_idle: list[_Runner] = []  # pop and remove are atomic, so a runner has one owner at a time


def _take_idle() -> _Runner | None:
    try:
        runner = _idle.pop()
    except IndexError:
        return None
    runner.wake()
    return runner
