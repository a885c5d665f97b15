"""Work in a child process. Compiled solvers ignore Ctrl-C, but a process can always be killed."""

import ctypes
import io
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

POLL_SECONDS = 0.05
PR_SET_PDEATHSIG = 1


@dataclass
class Outcome:
    """What the work returned, with its warnings; or else why it was ``stopped``."""

    result: Any = None
    warnings: Sequence[str] = ()
    stopped: str | None = None
    interrupted: bool = False


def run_in_child(
    work: Callable[..., Any],
    shared: Sequence[object],
    on_progress: Callable[[Any], object],
    on_tick: Callable[[], object],
) -> Outcome:
    """Run ``work(progress=...)`` until it returns or raises, or until Ctrl-C or SIGTERM.

    Both processes hold the ``shared`` objects, so messages only refer to them.
    """
    # A fork saves the imports a second time, but is safe only on Linux.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    inbox, outbox = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(work, shared, outbox, os.getpid()))
    with inbox, _noting_signals() as signals:
        with outbox:
            child.start()
        try:
            while not signals:
                on_tick()
                if not inbox.poll(POLL_SECONDS):
                    continue
                try:
                    message = inbox.recv_bytes()
                except (EOFError, OSError):
                    child.join()
                    return Outcome(stopped=f"The solver's process died (status {child.exitcode}).")
                kind, content = _Unpickler(message, shared).load()
                if kind == "done":
                    return content
                if kind == "error":
                    raise content
                on_progress(content)
            return Outcome(stopped="Interrupted.", interrupted=True)
        finally:
            child.kill()
            child.join()


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """Note signals in a list, since an exception could strike between starting and killing."""
    noted: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {n: signal.signal(n, lambda number, _: noted.append(number)) for n in numbers}
    try:
        yield noted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _serve(
    work: Callable[..., Any], shared: Sequence[object], outbox: Connection, parent: int
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _die_with(parent)
    os.dup2(2, 1)  # solvers print, and standard output is for the answer
    sys.stdout = sys.stderr
    lock = threading.Lock()

    def send(kind: str, content: object) -> None:
        buffer = io.BytesIO()
        with lock:
            _Pickler(buffer, shared).dump((kind, content))
            outbox.send_bytes(buffer.getbuffer())

    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            result = work(progress=lambda update: send("progress", update))
        send("done", Outcome(result, list(dict.fromkeys(str(w.message) for w in caught))))
    except MemoryError:
        send("done", Outcome(stopped="The solver ran out of memory."))
    except (ValueError, ImportError) as error:
        send("error", ValueError(str(error)))
    except Exception:
        traceback.print_exc()
        send("done", Outcome(stopped="The solver failed."))


def _die_with(parent: int) -> None:
    """End even if the parent is killed outright."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(1)
    else:

        def watch() -> None:
            if process := multiprocessing.parent_process():
                process.join()
                os._exit(1)

        threading.Thread(target=watch, daemon=True).start()


class _Pickler(pickle.Pickler):
    def __init__(self, buffer: io.BytesIO, shared: Sequence[object]) -> None:
        super().__init__(buffer)
        self.places = {id(item): place for place, item in enumerate(shared)}

    def persistent_id(self, item: object) -> int | None:
        return self.places.get(id(item))


class _Unpickler(pickle.Unpickler):
    def __init__(self, message: bytes, shared: Sequence[object]) -> None:
        super().__init__(io.BytesIO(message))
        self.shared = shared

    def persistent_load(self, place: int) -> object:
        return self.shared[place]
