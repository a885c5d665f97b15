"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile on first use, without the GIL, and keep the code on disk if there is a place for it.

    Numba does not notice a change in a kernel that another file's kernel calls: after editing one,
    delete the ``__pycache__`` folders.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # neither the package's folder nor the user's is writable
            return njit(nogil=True, **options)(function)

    return decorate
