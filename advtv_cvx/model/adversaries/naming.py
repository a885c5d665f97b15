"""Finding the columns and the classes that an adversary names."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Generic, TypeVar

import numpy as np

from advtv_cvx._arrays import Ints
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx._text import and_more
from advtv_cvx.model.data.base import Data

T = TypeVar("T")
SHOWN_NAMES = 30


@dataclass(frozen=True)
class ByColumn(Generic[T]):
    """Values for some columns, by name. Those of a sequence are for every column in turn."""

    keys: tuple[Any, ...]
    values: tuple[T, ...]
    is_sequence: bool = False

    @classmethod
    def given(cls, value: Any, argument: str) -> "ByColumn[Any]":
        if hasattr(value, "items"):  # a mapping, or a series
            items = list(value.items())
            return cls(tuple(plain(key) for key, _ in items), tuple(entry for _, entry in items))
        if isinstance(value, str | bytes | set | frozenset) or not np.iterable(value):
            raise TypeError(
                f"{argument} must map columns to their entries, or have one entry a column, "
                f"unlike {value!r}."
            )
        if isinstance(value, np.ndarray) and value.ndim > 1 and value.shape[1:] != (2,):
            raise ArgumentError(
                Argument(argument),
                f" has the shape {value.shape}. Give one entry a column: for images, flatten it.",
            )
        entries = tuple(value)
        return cls(tuple(range(len(entries))), entries, is_sequence=True)

    def positions(self, data: Data, argument: str) -> Ints:
        if not self.is_sequence:
            return column_positions(self.keys, data, argument)
        if len(self.keys) != data.dimension:
            raise ArgumentError(
                Argument(argument),
                f" has {len(self.keys)} entries, but the data has {data.dimension} columns. "
                "Give one entry a column, or map columns to their entries.",
            )
        return np.arange(data.dimension)

    def as_given(self) -> dict[Any, T] | list[T]:
        return list(self.values) if self.is_sequence else dict(self.items())

    def items(self) -> list[tuple[Any, T]]:
        return list(zip(self.keys, self.values, strict=True))


def plain(name: Any) -> Any:
    return name.item() if isinstance(name, np.generic) else name


def names(value: Any, argument: str) -> tuple[Any, ...]:
    """One name, or several. What may be a mask or a mapping of switches is refused."""
    if isinstance(value, str | bytes) or not np.iterable(value):
        return (plain(value),)
    found = tuple(map(plain, value))
    is_list = not isinstance(value, Mapping) and all(isinstance(name, Hashable) for name in found)
    n_switches = sum(isinstance(name, bool) for name in found)
    if not is_list or len(set(found)) < len(found) or n_switches > 1:
        raise ArgumentError(
            Argument(argument),
            " must list names, each once, and be no mask or mapping. For the positions in a mask, "
            "use np.flatnonzero(mask).",
        )
    return found


def column_positions(keys: Iterable[Any], data: Data, argument: str) -> Ints:
    """A number is a position, unless the columns have numbers for names."""
    columns = data.columns or []
    position = {name: at for at, name in enumerate(columns)}
    if not any(isinstance(name, Real) for name in columns):
        position |= {at: at for at in range(data.dimension)}
    found = []
    for key in keys:
        if isinstance(key, bool) or key not in position:  # a mask is no list of columns
            known = in_words(columns) if columns else f"numbered from 0 to {data.dimension - 1}"
            raise ArgumentError(
                Argument(argument), f" names the column {key!r}, but the columns are {known}."
            )
        found.append(position[key])
    if len(set(found)) < len(found):
        raise ArgumentError(Argument(argument), " names a column twice.")
    return np.array(found, dtype=int)


def class_positions(labels: Iterable[Any], data: Data, argument: str) -> Ints:
    known = data.classes.tolist()
    for label in labels:
        # True equals 1, but is no name for it.
        if label not in known or (isinstance(label, bool) and not isinstance(known[0], bool)):
            raise ArgumentError(
                Argument(argument),
                f" names the class {label!r}, but the labels are {in_words(known)}.",
            )
    return np.array([known.index(label) for label in labels], dtype=int)


def column_name(data: Data, position: int | np.integer) -> Any:
    return data.columns[position] if data.columns else int(position)


def in_words(items: Iterable[Any]) -> str:
    """As in 'a', 'b' and 'c'."""
    *others, last = texts = [repr(item) for item in items]
    if len(texts) > SHOWN_NAMES:
        return ", ".join(texts[:SHOWN_NAMES]) + and_more(len(texts), SHOWN_NAMES)
    return f"{', '.join(others)} and {last}" if others else last


def columns_in_words(keys: tuple[Any, ...]) -> str:
    """A bare position would read as a value."""
    if all(isinstance(key, str) for key in keys):
        return in_words(keys)
    return f"{'columns' if len(keys) > 1 else 'column'} {in_words(keys)}"
