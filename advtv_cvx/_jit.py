"""How kernels are compiled."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numba.extending import overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])
Record = Any  # see ``record``

KERNEL_FOLDERS = ("geometry/conflicts", "geometry/pairs", "solvers/first_order", "solvers/flow")

_NO_C_ENTRY = {"no_cfunc_wrapper": True}  # nothing would call it, and it takes time to compile
# Counting references to the arrays in a tuple at every call would double the time. Code that does
# not count them (``_nrt=False``) can neither allocate an array nor return one.
_INLINED = {"_nrt": False, "forceinline": True, **_NO_C_ENTRY}


@cache
def _digest() -> str:
    """Numba notices a change in a kernel's own file, but not in the other files that it calls."""
    here = Path(__file__)
    files = [file for folder in KERNEL_FOLDERS for file in (here.parent / folder).rglob("*.py")]
    source = b"".join(file.read_bytes() for file in sorted([here, *files]))
    return "_" + hashlib.sha256(source).hexdigest()[:10]


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile on first use, without the GIL, and keep the code on disk where that is allowed."""

    # Left unset, ``forceinline`` would be inherited from whichever caller is compiled first.
    options = {"nogil": True, "forceinline": False, **_NO_C_ENTRY, **options}

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += _digest()  # this names the cache's files
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # neither the package's folder nor the user's is writable
            return njit(**options)(function)

    return decorate


def inlined(function: F) -> F:
    """Compile into each kernel that calls it. It cannot allocate."""
    return register_jitable(**_INLINED)(function)


def allocating(function: F) -> F:
    """Like ``inlined``, for a function that makes arrays. Its caller must count references."""
    return register_jitable(_nrt=True, **_NO_C_ENTRY)(function)


def by_class(default: F) -> F:
    """Like ``inlined``, for a function whose first argument is a NamedTuple.

    If the tuple's class has a method of the same name, kernels run that instead. The choice is made
    while compiling, so it costs no time, and the methods of other classes are not compiled.
    """

    def choose(owner: Any, *arguments: Any) -> Callable[..., Any]:
        return getattr(owner.instance_class, default.__name__, default)

    overload(default, strict=False, jit_options=_INLINED)(choose)
    return default


def record(**fields: type) -> Callable[[], Record]:
    """A maker of zeroed records: named numbers which, unlike a tuple's, a kernel can change."""
    layout = np.dtype(list(fields.items()), align=True)
    return lambda: np.zeros(1, layout)[0]
