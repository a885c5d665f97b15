"""Labels and column names in a file."""

import math
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, frozen
from advtv_cvx.results.files.codecs.base import Arrays, Json

PLAIN_DTYPE_KINDS = "biufSUMm"  # what an array holds without pickle


def encode_classes(classes: Array, arrays: Arrays) -> Json:
    if classes.dtype.kind in PLAIN_DTYPE_KINDS:
        arrays["classes"] = classes
        return {}
    header = {"classes": [encode_name(label) for label in classes.tolist()]}
    decode_classes(header, arrays, len(classes))  # never write what cannot be read
    return header


def decode_classes(header: Json, arrays: Arrays, count: int) -> Array:
    if "classes" in header:
        classes = np.fromiter(map(decode_name, header["classes"]), object)
    else:
        classes = arrays["classes"].copy()
    if classes.shape != (count,) or len(set(classes.tolist())) != count:
        raise ValueError(f"The labels must be {count} distinct numbers or strings.")
    return frozen(classes)


def encode_columns(columns: list[Any] | None) -> list[Any] | None:
    return [encode_name(name) for name in columns] if columns else None


def decode_columns(header: Json) -> list[Any] | None:
    names = header.get("columns")
    return [decode_name(name) for name in names] if names else None


def encode_name(name: Any) -> Any:
    """An object that JSON cannot hold becomes its text."""
    if isinstance(name, tuple):
        return [encode_name(part) for part in name]
    if isinstance(name, np.generic):
        name = name.item()
    is_plain = name is None or isinstance(name, str | int)
    return name if is_plain or (isinstance(name, float) and math.isfinite(name)) else str(name)


def decode_name(name: Any) -> Any:
    return tuple(map(decode_name, name)) if isinstance(name, list) else name
