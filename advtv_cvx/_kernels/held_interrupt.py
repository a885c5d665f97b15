"""Holding Ctrl-C back. LLVM calls into Python, and an error that is raised there gets lost."""

import signal
import threading
from typing import Any


class HeldInterrupt:
    """Between ``hold`` and ``release``, Ctrl-C is only noted."""

    has_come = False
    _handler: Any = None

    def hold(self) -> None:
        is_main = threading.current_thread() is threading.main_thread()
        if self._handler is None and is_main and callable(signal.getsignal(signal.SIGINT)):
            self._handler = signal.signal(signal.SIGINT, self._note)

    def release(self) -> None:
        """If Ctrl-C came, it takes effect now."""
        if self._handler is not None:
            handler, self._handler = self._handler, None
            signal.signal(signal.SIGINT, handler)
            if self.has_come:
                self.has_come = False
                handler(signal.SIGINT, None)

    def _note(self, *_: object) -> None:
        self.has_come = True
