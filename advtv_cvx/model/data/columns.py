"""Reading one column of a user's table, as numbers or as categories."""

import datetime
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Bools, Floats
from advtv_cvx._text import LONGEST_QUOTE
from advtv_cvx.model.data.categories import TEXT, category_array, category_keys
from advtv_cvx.model.data.frames import Cells, missing
from advtv_cvx.model.validation import first_rows, real_array, require_finite

TEXT_TYPES = (str, bytes)
TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
NUMBER_TYPES = (int, float, np.integer, np.floating, np.bool_)


class Column(NamedTuple):
    """Finite ``numbers``, which are codes if there are ``categories``, and the name of a dtype."""

    numbers: Floats
    dtype: str
    categories: Array | None = None


def read_column(cells: Cells, name: str) -> Column:
    values = cells.values
    if values.ndim != 1:
        raise ValueError("X must have one number a cell. Pass a column of arrays by itself.")
    if cells.levels is not None:
        _require_present(values < 0, name)
        return _categorical(values, cells.levels, cells.category_type, name)
    if cells.category_type:
        return _numbered(values, cells.category_type, name)
    types = _types_in(values)
    if any(issubclass(kind, TIME_TYPES) for kind in types):
        raise TypeError(
            f"{name} holds dates, times or durations, in {first_rows(_is_of(values, TIME_TYPES))}. "
            "Convert it to numbers in the units of your attacker, such as days, or drop it."
        )
    if any(issubclass(kind, TEXT_TYPES) for kind in types):
        if not all(issubclass(kind, TEXT_TYPES) for kind in types):
            _require_present(missing(values), name)
            raise _mixed_error(values, name)
        return _numbered(values, TEXT, name)
    is_plain = values.dtype == object and all(issubclass(kind, NUMBER_TYPES) for kind in types)
    column = read_numbers(np.array(values.tolist()) if is_plain else values, name)
    if is_plain:
        _require_exact(values, column.numbers, name)
    require_finite(column.numbers, name)
    return column


def read_numbers(values: Any, name: str) -> Column:
    """An array of numbers of any shape. They may not be finite yet."""
    numbers = real_array(values, name)[0]
    _require_exact(values, numbers, name)
    is_own_type = values.dtype.kind in "biuf" and values.dtype.itemsize <= numbers.itemsize
    return Column(numbers, (values if is_own_type else numbers).dtype.name)


def _require_exact(given: Array, numbers: Floats, name: str) -> None:
    if given.dtype.kind in "iuO" and given.dtype.itemsize == 8:
        large = np.abs(numbers) >= 2.0**53
        if given[large].tolist() != numbers[large].tolist():
            raise ValueError(
                f"{name} has integers beyond 2^53, which floats cannot hold exactly. Subtract an "
                "offset first, or convert it to float yourself."
            )


def _types_in(values: Array) -> set[type]:
    may_differ = values.dtype.kind in "OT"  # NumPy's text of variable width can have gaps
    return set(map(type, values.tolist())) if may_differ else {values.dtype.type}


def _is_of(values: Array, types: tuple[type, ...]) -> Bools:
    return np.array([isinstance(value, types) for value in values], dtype=bool)


def _require_present(gaps: Bools, name: str) -> None:
    if gaps.any():
        raise ValueError(
            f"{name} has missing values in {first_rows(gaps)}. Drop those rows, or fill them, "
            "perhaps with a category of their own."
        )


def _mixed_error(values: Array, name: str) -> ValueError:
    is_text = _is_of(values, TEXT_TYPES)
    odd = is_text if is_text.mean() <= 1 / 2 else ~is_text
    example = repr(values[odd][0])[:LONGEST_QUOTE]
    return ValueError(
        f"{name} mixes text with other values: see {first_rows(odd)}, such as {example}. Drop or "
        "fill any that stand for missing values. If all are categories, convert them to text."
    )


def _numbered(values: Array, dtype: str, name: str) -> Column:
    """Codes in sorted order, so that they depend neither on the rows' order nor on the library."""
    items = values.tolist()
    distinct = list(set(items))
    if missing(category_array(distinct)).any():
        _require_present(missing(values), name)
    levels = sorted(distinct, key=lambda level: (type(level).__name__, level))
    code = {level: at for at, level in enumerate(levels)}
    codes = np.fromiter(map(code.__getitem__, items), np.int64, len(items))
    return _categorical(codes, levels, dtype, name)


def _categorical(codes: Array, levels: list[Any], dtype: str, name: str) -> Column:
    categories = category_array(levels)
    if len(set(category_keys(categories))) < len(categories):
        raise ValueError(f"{name} has distinct categories that read the same. Convert it to text.")
    return Column(codes.astype(np.float64), dtype, categories)
