"""The values of categorical columns, and the codes that stand for them."""

import math
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints, frozen
from advtv_cvx.model.data.frames import CATEGORY, ORDERED
from advtv_cvx.model.validation import first_rows

TEXT = "text"
CATEGORICAL_DTYPES = (TEXT, CATEGORY, ORDERED)


def category_array(values: list[Any]) -> Array:
    """Objects, since NumPy's text would drop a final NUL and give each the longest one's size."""
    return frozen(np.fromiter(values, object, len(values)))


def category_keys(categories: Array) -> list[str | int | float]:
    """What tells categories apart, in a file too: a finite number is itself, any other its text."""
    return [_key(value) for value in categories.tolist()]


def _key(value: Any) -> str | int | float:
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_number else str(value)


def recoded(codes: Array, categories: Array, known: Array) -> Floats:
    """Codes of ``categories`` as codes of the ``known`` ones. Each other gets a new code."""
    code = {key: at for at, key in enumerate(category_keys(known))}
    new_codes = [code.setdefault(key, len(code)) for key in category_keys(categories)]
    return np.array(new_codes, dtype=np.float64)[codes.astype(np.int64)]


def checked_codes(codes: Floats, categories: Array, name: str) -> Ints:
    is_code = (codes >= 0) & (codes < len(categories)) & (codes == np.floor(codes))
    if not is_code.all():
        raise ValueError(f"{name} has a code that is of no category, in {first_rows(~is_code)}.")
    return codes.astype(np.int64)


def column_title(columns: list[Any] | None, at: int) -> str:
    """A column of X, as a sentence about it starts."""
    return f"Column {columns[at] if columns else at!r} of X"
