"""A child process, and messages to and from it. A compiled solver can be stopped in no other way.

It is no ``multiprocessing`` process: those re-run an unguarded script, and Dask's workers may not
start them.
"""

import ctypes
import io
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any, NoReturn

import psutil

from advtv_cvx._progress_bar import OFF, SWITCH

STDIN, STDOUT, STDERR = 0, 1, 2
PR_SET_PDEATHSIG = 1  # Linux's prctl option: the signal to get when the parent dies
CAN_FORK = sys.platform == "linux"  # elsewhere a fork is unsafe, or missing

Serve = Callable[["Tether"], object]


class ChildDiedError(Exception):
    """The child ended while the parent still waited for a message."""

    def __init__(self, status: int | None) -> None:
        super().__init__(status)
        self.status = status


class Tether:
    """One end of a pair of pipes. Both ends hold the ``shared`` objects, so those are not sent."""

    def __init__(
        self,
        incoming: IO[bytes],
        outgoing: IO[bytes],
        on_close: Callable[[], object] | None = None,
    ) -> None:
        self.shared: Sequence[object] = ()
        self._outgoing = outgoing
        self._sending = threading.Lock()
        self._inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        # A thread, since Windows cannot wait on a pipe with a timeout.
        threading.Thread(target=self._read, args=(incoming, on_close), daemon=True).start()

    def send(self, message: object) -> None:
        buffer = io.BytesIO()
        _Pickler(buffer, self.shared).dump(message)
        # A closed pipe shows at this end's next receive, or calls its on_close.
        with self._sending, suppress(OSError):
            pickle.dump(buffer.getvalue(), self._outgoing)
            self._outgoing.flush()

    def receive(self, timeout: float | None = None) -> Any:
        """The next message, or None after ``timeout``. EOFError if the other end is closed."""
        try:
            content = self._inbox.get(timeout=timeout)
        except queue.Empty:
            return None
        if content is None:
            raise EOFError
        return _Unpickler(content, self.shared).load()

    def close(self) -> None:
        with suppress(OSError):
            self._outgoing.close()

    def _read(self, incoming: IO[bytes], on_close: Callable[[], object] | None) -> None:
        try:
            with incoming, suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._inbox.put(pickle.load(incoming))
        finally:
            if on_close is not None:
                on_close()
            self._inbox.put(None)


class Child:
    """A process that runs ``serve(link)``. It ends when it is closed, or when this process does."""

    def __init__(self, process: psutil.Process, link: Tether) -> None:
        self._process, self._link = process, link

    @classmethod
    def fresh(
        cls, serve: Serve, shared: Sequence[object] = (), stderr: IO[bytes] | None = None
    ) -> "Child":
        """A new interpreter, which any thread of any process may start.

        With its own ``stderr`` it leaves the terminal, and leads the processes that it starts.
        """
        path = [str(entry) for entry in sys.path]
        code = f"import sys; sys.path[:] = {path!r}; from {__name__} import _main; _main()"
        process = psutil.Popen(
            [sys.executable, "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=stderr is not None,
        )
        link = Tether(process.stdout, process.stdin)
        link.send((serve, shared))
        link.shared = shared
        return cls(process, link)

    @classmethod
    def forked(cls, serve: Serve, shared: Sequence[object] = ()) -> "Child":
        """A copy of this process, which has its imports already. It needs ``CAN_FORK``."""
        parent = os.getpid()

        def serve_while_parent_lives(link: Tether) -> None:
            _die_with(parent)
            serve(link)

        child_reads, parent_writes = os.pipe()
        parent_reads, child_writes = os.pipe()
        sys.stdout.flush()  # or both processes would print what is waiting
        sys.stderr.flush()
        pid = os.fork()
        if pid == 0:
            os.close(parent_reads)
            os.close(parent_writes)
            _serve_and_exit(child_reads, child_writes, serve_while_parent_lives, shared)
        os.close(child_reads)
        os.close(child_writes)
        link = Tether(os.fdopen(parent_reads, "rb"), os.fdopen(parent_writes, "wb"))
        link.shared = shared
        return cls(psutil.Process(pid), link)

    def send(self, message: object) -> None:
        self._link.send(message)

    def receive(self, timeout: float) -> Any:
        """The next message, or None if there is none within ``timeout`` seconds."""
        self._end_orphans()
        try:
            return self._link.receive(timeout)
        except EOFError:
            status = self._process.wait()
            raise ChildDiedError(None if status is None else int(status)) from None

    def _end_orphans(self) -> None:
        """They may hold its pipe open. Until it is waited for, no other group has its number."""
        with suppress(psutil.NoSuchProcess, OSError):  # the latter if it leads no group
            if hasattr(os, "killpg") and self._process.status() == psutil.STATUS_ZOMBIE:
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        """With any processes that it has started."""
        family = [self._process]
        with suppress(psutil.NoSuchProcess):
            family += self._process.children(recursive=True)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()
        self._link.close()


def _main() -> NoReturn:
    """A fresh interpreter's program. Its first message says what to serve."""

    def serve_as_told(link: Tether) -> None:
        serve, link.shared = link.receive()
        serve(link)

    incoming, outgoing = os.dup(STDIN), os.dup(STDOUT)
    os.dup2(os.open(os.devnull, os.O_RDONLY), STDIN)  # nothing else may read the messages
    _serve_and_exit(incoming, outgoing, serve_as_told, ())


def _serve_and_exit(
    incoming: int, outgoing: int, serve: Serve, shared: Sequence[object]
) -> NoReturn:
    status = 1
    try:
        os.dup2(STDERR, STDOUT)  # solvers print, and standard output is the parent's
        sys.stdout = sys.stderr
        os.environ[SWITCH] = OFF[0]  # the parent shows the progress
        link = Tether(os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb"), lambda: os._exit(0))
        link.shared = shared
        serve(link)
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)  # a fork must never return into its parent's code


def _die_with(parent: int) -> None:
    """Have Linux end this process with its parent, even while a solver holds the interpreter."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)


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
