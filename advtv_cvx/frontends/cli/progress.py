"""A line of progress on standard error, if that is a terminal."""

import sys
from typing import Any, Self

BAR_FORMAT = "[{bar:20}] {elapsed}  {desc}"


class ProgressBar:
    """Set ``text`` and ``done``, from 0 to 1, and then ``draw``. It is erased at the end."""

    def __init__(self, text: str) -> None:
        self.text, self.done = text, 0.0
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def draw(self) -> None:
        if not sys.stderr.isatty():
            return
        if self._bar is None:
            # Only now: the import takes a while, in which a child can be at work already.
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self.text, total=1, bar_format=BAR_FORMAT, dynamic_ncols=True, leave=False
            )
        self._bar.n = min(max(self.done, 0), 1)
        self._bar.set_description_str(self.text)
