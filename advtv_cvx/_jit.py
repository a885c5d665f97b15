"""Kernels: functions that Numba compiles, once that is quicker than interpreting them.

A call runs as plain Python until that has cost a part of what loading Numba does, and then, if no
cache has the code, until it has cost a part of what compiling does. A run that gets that far is
dropped, and done again compiled. So a kernel must mean the same in both languages:

- Its arguments are arrays, numbers, records, and tuples or NamedTuples of those. Their size tells
  how large the work is, so scratch should be no larger than the work needs.
- It returns numbers or new arrays. Threads may share an array, but only one writes each entry, and
  none waits for another's writes.
- All that it calls has a decorator from here, or is in ``_kernels/bits.py``, ``math`` or NumPy. It
  does not import Numba, unless only large problems need it.
- No answer rests on the last bits of ``fastmath`` or of float32, which is interpreted as float64.
- It negates a truth value with ``not``, never ``~``, and adds none to another. It widens a number
  to 64 bits before a shift, lets no Python int pass 64 bits, and views no array as another dtype.

An overflow, a NaN, a division by zero or an error is safe, but has the kernel compiled.
``ADVTV_COMPILE=always`` or ``never`` runs every kernel one way.
"""

import inspect
import math
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper, wraps
from typing import Any, TypeVar, cast

import numpy as np

from advtv_cvx._kernels.allowances import (
    BEFORE_LOADING,
    BULKY_BYTES,
    KERNEL_PARTS,
    Allowance,
    CompilingAllowance,
)
from advtv_cvx._kernels.digest import digest
from advtv_cvx._kernels.interpreter import GaveUpError, interpret, is_interpreting

F = TypeVar("F", bound=Callable[..., Any])
Record = Any  # see ``record``

MODE, MODES = "ADVTV_COMPILE", ("auto", "always", "never")


class _LazyCompiler:
    """``_kernels/compiler.py``, which is imported and told of our functions only once needed."""

    def __init__(self) -> None:
        self.module: Any = None
        self.lock = threading.RLock()
        self.allowance = Allowance(BEFORE_LOADING)  # for all kernels together
        self._waiting: list[Callable[[Any], object]] = []

    def load(self) -> Any:
        from advtv_cvx._kernels import compiler

        with self.lock:
            while self._waiting:
                self._waiting[-1](compiler)
                self._waiting.pop()  # only now, since Ctrl-C may come in between
            self.module = compiler
        return compiler

    def tell(self, register: Callable[[Any], object]) -> None:
        with self.lock:
            self._waiting.append(register)
        if self.module is not None or _mode() == "always":
            self.load()


_compiler = _LazyCompiler()


def _mode() -> str:
    mode = os.environ.get(MODE) or "auto"
    if mode not in MODES:
        raise ValueError(f"{MODE} must be one of {', '.join(MODES)}, not {mode!r}.")
    return mode


def may_compile() -> bool:
    """If not, a kernel that Python cannot run must not be called."""
    return _mode() != "never"


class Kernel:
    """A function that is interpreted or compiled, whichever is quicker. Kernels may call it too."""

    def __init__(
        self, function: Callable[..., Any], options: dict[str, Any], bulky_bytes: int = BULKY_BYTES
    ) -> None:
        update_wrapper(self, function)
        KERNEL_PARTS.add(self)
        # This names the cache's files. It is taken now, while the source is as it was imported.
        function.__qualname__ += "_" + digest(function.__code__.co_filename)
        self.py_func, self._options, self._bulky_bytes = function, options, bulky_bytes
        self._dispatcher: Any = None
        self._allowance: CompilingAllowance | None = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if is_interpreting.get():
            return self.py_func(*arguments, **named)
        if named:
            arguments = _by_position(self.py_func, arguments, named)
        mode = _mode()
        if mode == "always":
            dispatcher = self.dispatcher  # which loads the compiler
            return _compiler.module.run(dispatcher, arguments)
        if mode == "never":
            try:
                return interpret(self.py_func, arguments, math.inf)
            except GaveUpError as error:
                error.add_note(f"Only compiled code can take these numbers. Unset {MODE}.")
                raise
        return self._run_cheapest(arguments)

    def _run_cheapest(self, arguments: tuple[Any, ...]) -> Any:
        if _compiler.module is None:
            with suppress(GaveUpError):
                return _compiler.allowance.run(self.py_func, arguments, self._bulky_bytes)
        dispatcher, compiler = self.dispatcher, _compiler.module
        with suppress(compiler.NotCachedError):
            return compiler.run(dispatcher, arguments, may_compile=False)
        allowance = self._allowance or CompilingAllowance(self.py_func, dispatcher.stats.cache_path)
        self._allowance = allowance
        with suppress(GaveUpError):
            return allowance.run(self.py_func, arguments, self._bulky_bytes)
        result = compiler.run(dispatcher, arguments)
        allowance.settle()
        self._allowance = None  # arguments of other types need code of their own
        return result

    @property
    def dispatcher(self) -> Any:
        if self._dispatcher is None:
            compiler = _compiler.load()
            with _compiler.lock:
                if self._dispatcher is None:
                    self._dispatcher = compiler.dispatcher(self.py_func, self._options)
        return self._dispatcher

    @property
    def _numba_type_(self) -> Any:
        """Numba asks for this when it meets one kernel in another."""
        return _compiler.load().type_of(self.dispatcher)

    def __reduce__(self) -> str:
        """Pickled by name, like a function."""
        return self.py_func.__name__


def _by_position(function: Any, arguments: tuple[Any, ...], named: Any) -> tuple[Any, ...]:
    bound = inspect.signature(function).bind(*arguments, **named)
    bound.apply_defaults()
    return bound.args


def compiled(bulky_bytes: int = BULKY_BYTES, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel, with these options of Numba's. Compiled, it runs without the GIL.

    With arguments above ``bulky_bytes`` it is hardly worth interpreting.
    """
    return lambda function: Kernel(function, options, bulky_bytes)


def inlined(function: F) -> F:
    """Compile into each kernel that calls it. It cannot allocate."""
    KERNEL_PARTS.add(function)
    _compiler.tell(lambda compiler: compiler.register_inlined(function))
    return function


def allocating(function: F) -> F:
    """Like ``inlined``, for a function that makes arrays. Its caller must count references."""
    KERNEL_PARTS.add(function)
    _compiler.tell(lambda compiler: compiler.register_allocating(function))
    return function


def by_class(default: F) -> F:
    """Like ``inlined``, for a function whose first argument is a NamedTuple.

    If the tuple's class has a method of the same name, kernels run that instead. The choice is made
    while compiling, so it costs no time, and the methods of other classes are not compiled.
    """

    @wraps(default)
    def choose(owner: Any, *arguments: Any) -> Any:
        return getattr(type(owner), default.__name__, default)(owner, *arguments)

    KERNEL_PARTS.add(choose)
    _compiler.tell(lambda compiler: compiler.register_by_class(choose, default))
    return cast(F, choose)


def record(**fields: type) -> Callable[[], Record]:
    """A maker of zeroed records: named numbers which, unlike a tuple's, a kernel can change."""
    layout = np.dtype(list(fields.items()), align=True)
    return lambda: np.zeros(1, layout)[0]
