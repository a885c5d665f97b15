"""Running a kernel through Numba. Importing this takes a while."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from numba import njit, types
from numba.core import event
from numba.extending import overload, register_jitable

from advtv_cvx._kernels import intrinsics
from advtv_cvx._kernels.held_interrupt import HeldInterrupt
from advtv_cvx._limits import check_wanted

Function = Callable[..., Any]

_NO_C_ENTRY = {"no_cfunc_wrapper": True}  # nothing would call it, and it takes time to compile
# Counting references to the arrays in a tuple at every call would double the time. Code that does
# not count them (``_nrt=False``) can neither allocate an array nor return one.
_INLINED = {"_nrt": False, "forceinline": True, **_NO_C_ENTRY}


class NotCachedError(Exception):
    """The kernel would have to be compiled for these arguments. It has not run."""


def dispatcher(function: Function, options: dict[str, Any]) -> Any:
    """Compile on first use, without the GIL, and keep the code on disk where that is allowed."""
    # Left unset, ``forceinline`` would be inherited from whichever caller is compiled first.
    options = {"nogil": True, "forceinline": False, **_NO_C_ENTRY, **options}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's is writable
        return njit(**options)(function)


def type_of(compiled: Any) -> Any:
    return types.Dispatcher(compiled)


def register_inlined(function: Function) -> None:
    register_jitable(**_INLINED)(function)


def register_allocating(function: Function) -> None:
    register_jitable(_nrt=True, **_NO_C_ENTRY)(function)


def register_by_class(function: Function, default: Function) -> None:
    def choose(owner: Any, *arguments: Any) -> Function:
        return getattr(owner.instance_class, default.__name__, default)

    overload(function, strict=False, jit_options=_INLINED)(choose)


class _Call(NamedTuple):
    may_compile: bool
    interrupt: HeldInterrupt


_call: ContextVar[_Call | None] = ContextVar("call", default=None)


def run(compiled: Any, arguments: tuple[Any, ...], *, may_compile: bool = True) -> Any:
    """Unless it may compile, run only code in memory or on disk, or else raise NotCachedError."""
    call = _Call(may_compile, HeldInterrupt())
    token = _call.set(call)
    try:
        return compiled(*arguments)
    finally:
        _call.reset(token)
        call.interrupt.release()


class _Listener(event.Listener):
    """Acts on an event of Numba's, if one of our kernels caused it."""

    def __init__(self, action: Callable[[_Call], None]) -> None:
        self._action = action

    def on_start(self, _: object) -> None:
        if (call := _call.get()) is not None:
            self._action(call)

    def on_end(self, _: object) -> None:
        pass


def _before_compiling(call: _Call) -> None:
    """Numba has looked in its cache by now."""
    if not call.may_compile:
        raise NotCachedError


def _between_passes(call: _Call) -> None:
    """Here it is safe to stop."""
    check_wanted()
    if call.interrupt.has_come:
        call.interrupt.release()


event.register("numba:compiler_lock", _Listener(lambda call: call.interrupt.hold()))
event.register("numba:compile", _Listener(_before_compiling))
event.register("numba:run_pass", _Listener(_between_passes))
intrinsics.register(_INLINED)
