"""How kernels are compiled."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

KERNEL_FOLDERS = ("geometry/conflicts", "geometry/pairs", "solvers/flow")


@cache
def _digest() -> str:
    """Numba notices a change in a kernel's own file, but not in the other files that it calls."""
    root = Path(__file__).parent
    files = sorted(file for folder in KERNEL_FOLDERS for file in (root / folder).glob("*.py"))
    return "_" + hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile on first use, without the GIL, and keep the code on disk where that is allowed."""

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += _digest()  # this names the cache's files
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # neither the package's folder nor the user's is writable
            return njit(nogil=True, **options)(function)

    return decorate
