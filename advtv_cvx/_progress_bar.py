"""A line of progress on standard error, if someone is there to read it."""

import os
import sys
import time
from typing import Any, NamedTuple, Self

BAR_FORMAT = "[{bar:10}] {desc}"
SWITCH, OFF = "ADVTV_PROGRESS", ("0", "false", "no", "off")


class Status(NamedTuple):
    text: str
    done: float = 0.0  # from 0 to 1


def can_draw() -> bool:
    """On a terminal or in a notebook, unless that is switched off."""
    if os.environ.get(SWITCH, "").lower() in OFF:
        return False
    try:
        return _is_in_notebook() or sys.stderr.isatty()
    except (AttributeError, ValueError):  # there is no stream, or it is closed
        return False


def _is_in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel.")


class ProgressBar:
    """Set ``status``, and then ``draw``. It is erased at the end."""

    def __init__(self, text: str) -> None:
        self.status, self._start = Status(text), time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.erase()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def draw(self) -> None:
        if not can_draw():
            return
        # Only now: the import takes a while, in which a child can be at work already.
        from tqdm import tqdm

        text = f"{tqdm.format_interval(self.seconds)}  {self.status.text}"
        done = min(max(self.status.done, 0), 1)
        if self._bar is None:
            self._bar = tqdm(
                initial=done,
                desc=text,
                total=1,
                bar_format=BAR_FORMAT,
                leave=False,
                # A notebook has no width, and cannot move up from below another bar.
                **({"position": 0} if _is_in_notebook() else {"dynamic_ncols": True}),
            )
        if (self._bar.desc, self._bar.n) != (text, done):
            self._bar.n = done
            self._bar.set_description_str(text)

    def erase(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
