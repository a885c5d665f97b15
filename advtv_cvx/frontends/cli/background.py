"""Work in a child process. Compiled solvers ignore Ctrl-C, but a process can always be killed."""

import math
import signal
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import click

from advtv_cvx._child import CAN_FORK, Child, ChildDiedError, Tether
from advtv_cvx._phrases import ArgumentError, Phrase, phrase_of
from advtv_cvx.frontends.cli.terminal import in_command_words

POLL_SECONDS = 0.05


@dataclass
class Ending:
    """What the work returned, with its warnings; or else why it was ``stopped``."""

    result: Any = None
    warnings: Sequence[Phrase] = ()
    stopped: str | None = None
    interrupted: bool = False

    def explain(self, *, has_answer: bool) -> list[str]:
        """Why the work fell short. Without an answer, that ends the command."""
        if not has_answer:
            raise click.ClickException(f"{self.stopped} There is no result yet.")
        remarks = [in_command_words(warning) for warning in self.warnings]
        if self.stopped:
            remarks.append(f"{self.stopped} These are the true bounds so far.")
        return remarks


@dataclass
class _Progress:
    update: Any


@dataclass
class _Refusal:
    reason: Phrase


class Background:
    """Runs one piece of work after another in the same child, which so keeps what it has found.

    Both processes hold the ``shared`` objects, so messages only refer to them.
    """

    def __init__(self, shared: Sequence[object], signals: list[int]) -> None:
        self._shared, self._signals = shared, signals
        self._child: Child | None = None

    @property
    def interrupted(self) -> bool:
        return bool(self._signals)

    def run(
        self,
        work: Callable[..., Any],
        on_progress: Callable[[Any], object],
        on_tick: Callable[[], object],
        deadline: float = math.inf,
    ) -> Ending:
        """Run ``work(progress=...)`` until it returns or raises, or until Ctrl-C or SIGTERM.

        It is killed at the ``deadline``, which is on the clock of ``time.perf_counter``.
        """
        ending = None
        try:
            if self._may_go_on(deadline):
                ending = self._wait(self._start(work), on_progress, on_tick, deadline)
        finally:
            if ending is None or ending.stopped:
                self.close()
        if ending is not None:
            return ending
        if self.interrupted:
            return Ending(stopped="Interrupted.", interrupted=True)
        return Ending(stopped="Time ran out; raise --time-limit.")

    def close(self) -> None:
        if self._child is not None:
            self._child.close()
            self._child = None

    def _may_go_on(self, deadline: float) -> bool:
        return not self.interrupted and time.perf_counter() < deadline

    def _start(self, work: Callable[..., Any]) -> Child:
        if self._child is None:
            start = Child.forked if CAN_FORK else Child.fresh  # a fork has the imports already
            self._child = start(partial(_serve, work), self._shared)
        else:
            self._child.send(work)
        return self._child

    def _wait(
        self,
        child: Child,
        on_progress: Callable[[Any], object],
        on_tick: Callable[[], object],
        deadline: float,
    ) -> Ending | None:
        while self._may_go_on(deadline):
            on_tick()
            try:
                message = child.receive(POLL_SECONDS)
            except ChildDiedError as death:
                if self.interrupted:  # the signal was sent to both processes
                    break
                return Ending(stopped=f"The solver's process died (status {death.status}).")
            match message:
                case _Progress(update):
                    on_progress(update)
                case _Refusal(reason):
                    raise ArgumentError(reason)
                case Ending():
                    return message
        return None


@contextmanager
def in_background(shared: Sequence[object]) -> Iterator[Background]:
    """Until the block ends, Ctrl-C stops only the work in the background."""
    with _noting_signals() as signals, closing(Background(shared, signals)) as background:
        yield background


def run_in_child(
    work: Callable[..., Any],
    shared: Sequence[object],
    on_progress: Callable[[Any], object],
    on_tick: Callable[[], object],
) -> Ending:
    """``Background.run``, for a single piece of work."""
    with in_background(shared) as background:
        return background.run(work, on_progress, on_tick)


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """Note signals in a list, since an exception could strike between starting and killing."""
    noted: list[int] = []
    with _handling((signal.SIGINT, signal.SIGTERM), lambda number, _: noted.append(number)):
        yield noted


@contextmanager
def stopping_at_sigterm() -> Iterator[None]:
    """For work that has its own children: within the block, SIGTERM is like Ctrl-C."""
    with _handling((signal.SIGTERM,), signal.default_int_handler):
        yield


@contextmanager
def _handling(numbers: Sequence[int], handler: Callable[..., object]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def _serve(work: Callable[..., Any], link: Tether) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    while True:
        _do(work, link)
        work = link.receive()


def _do(work: Callable[..., Any], link: Tether) -> None:
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            result = work(progress=lambda update: link.send(_Progress(update)))
        distinct = dict.fromkeys(phrase_of(warning.message) for warning in caught)
        link.send(Ending(result, list(distinct)))
    except MemoryError:
        link.send(Ending(stopped="The solver ran out of memory."))
    except (ValueError, OSError, ImportError) as error:
        link.send(_Refusal(phrase_of(error)))
    except Exception:
        traceback.print_exc()
        link.send(Ending(stopped="The solver failed."))
