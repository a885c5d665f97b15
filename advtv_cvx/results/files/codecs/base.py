"""What all codecs share. Decoding goes through the constructors, which check what they get."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from advtv_cvx._arrays import Array, Floats
from advtv_cvx.geometry.rounding import precision

Json = dict[str, Any]

# A precision is stored as the name of a type, so that a file cannot choose its own slack.
PRECISIONS = {name: precision(np.dtype(name)) for name in ("int", "float64", "float32", "float16")}
PRECISION_NAMES = {value: name for name, value in PRECISIONS.items()}


class Arrays(dict[str, Array]):
    """A file's arrays by name."""

    def floats(self, name: str) -> Floats:
        return self._typed(name, "f", np.float64)

    def ints(self, name: str) -> Array:
        return self._typed(name, "i", np.int64)

    def shaped_floats(self, name: str, shape: tuple[int, ...]) -> Floats:
        if self[name].shape != shape:
            raise ValueError(f"The array {name!r} must have shape {shape}.")
        return self.floats(name)

    def folder(self, name: str) -> "Arrays":
        """The arrays whose names start with ``name/``, without that."""
        start = f"{name}/"
        return Arrays({key.removeprefix(start): self[key] for key in self if key.startswith(start)})

    def _typed(self, name: str, kind: str, dtype: type) -> Array:
        if self[name].dtype.kind != kind or not self[name].ndim:
            raise ValueError(f"The array {name!r} has the wrong type.")
        return self[name].astype(dtype, copy=False)


class Codec:
    """Stores the instances of one class, under the name ``kind``."""

    kind: str
    stores: type

    def takes(self, value: Any) -> bool:
        """A subclass may pose another problem, and must not come back as its parent."""
        return type(value) is self.stores


C = TypeVar("C", bound=Codec)


@dataclass(frozen=True)
class Codecs(Generic[C]):
    """The codecs for one ``part`` of a file."""

    part: str
    members: list[C]

    def of(self, value: object) -> C:
        for codec in self.members:
            if codec.takes(value):
                return codec
        raise not_storable(self.part, value)

    def named(self, kind: str) -> C:
        return {codec.kind: codec for codec in self.members}[kind]


def not_storable(part: str, value: object) -> TypeError:
    return TypeError(
        f"The {part} cannot be saved: a solution file has no form for this "
        f"{type(value).__name__}. To keep the solution without a file that others can check, "
        "pickle it."
    )
