"""A catalogue of problems whose answers are known, one a file. Import it from the repository root.

A file's docstring says where its values come from, and its ``CASES`` list them.
"""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from advtv_cvx.formulations.problem import Problem

Size = Literal["small", "medium", "large"]


class Case(NamedTuple):
    """``build()`` gives a problem whose optimum is ``value``, give or take ``margin``.

    The margin is half a unit in the last known digit. Any solver takes a ``"small"`` case at once,
    the default one takes a ``"medium"`` case in seconds, and a ``"large"`` one can take minutes.
    """

    name: str
    build: Callable[[], "Problem[Any]"]
    value: float
    margin: float = 1e-12
    size: Size = "small"

    def agrees(self, lower: float, upper: float) -> bool:
        """Whether a bracket holds the known value, as far as that is known."""
        return lower - self.margin <= self.value <= upper + self.margin


def catalogue(*sizes: Size) -> list[Case]:
    """The cases of these sizes; by default, all. No data is read until one is built."""
    modules = [import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__)]
    cases = [case for module in modules for case in getattr(module, "CASES", ())]
    return [case for case in cases if not sizes or case.size in sizes]
