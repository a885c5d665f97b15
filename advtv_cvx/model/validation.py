"""Turning users' arguments into arrays and numbers, or into errors that name the cause."""

import math
import numbers
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Floats
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx._scans import float_copy
from advtv_cvx._text import and_more
from advtv_cvx.geometry.rounding import precision
from advtv_cvx.model.data.frames import as_array, missing

LARGEST_FACTOR = 1e100
"""Products of a few such numbers, or of their inverses, are floats."""


def first_rows(bad: Array) -> str:
    """Name the first entries where ``bad`` is true."""
    where = np.argwhere(bad)
    shown = [str(at[0]) if len(at) == 1 else str(tuple(at)) for at in where[:5].tolist()]
    noun = "row" if bad.ndim == 1 else "position"
    return f"{noun}{'s' if len(where) > 1 else ''} {', '.join(shown)}{and_more(len(where), 5)}"


def number(value: Any, name: str, *, positive: bool = False, finite: bool = True) -> float:
    """A real number that is at least 0."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    value = float(value)
    if math.isnan(value) or (finite and math.isinf(value)):
        raise ArgumentError(Argument(name), f" must be a finite number, not {value}.")
    if value < 0 or (positive and value == 0):
        wanted = "positive" if positive else "non-negative"
        raise ArgumentError(Argument(name), f" must be {wanted}, not {value:g}.")
    return value


def whole_number(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < 0:
        raise ArgumentError(Argument(name), f" must be a non-negative whole number, not {value!r}.")
    return int(value)


def seconds(time_limit: Any) -> float:
    return math.inf if time_limit is None else number(time_limit, "time_limit", finite=False)


def require_moderate(value: float, name: str, largest: float) -> None:
    """Refuse a positive number whose powers would leave the range of floats."""
    if not 1 / largest <= value <= largest:
        raise ArgumentError(
            name,
            f" is {value:g}, and must lie between {1 / largest:g} and {largest:g}. "
            "Change the units.",
        )


def real_array(value: Any, name: str) -> tuple[Floats, float]:
    """Our own float64 copy of an array, and the precision of the dtype that it came in."""
    if hasattr(value, "toarray"):
        raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if np.ma.isMaskedArray(value) and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries. Drop or fill them.")
    try:
        array = as_array(value, name)
        if array.dtype == object:
            _require_no_expressions(array)
            array = np.where(missing(array), np.nan, array).astype(np.float64)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"its dtype is {array.dtype}")
        return float_copy(array), precision(array.dtype)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:  # the last from tensors
        kind = TypeError if isinstance(error, TypeError | RuntimeError) else ValueError
        cause = str(error).rstrip(".")
        raise kind(f"{name} must be a rectangular array of real numbers: {cause}.") from None


def _require_no_expressions(objects: Array) -> None:
    if any(hasattr(item, "is_affine") for item in objects.flat):  # without importing CVXPY
        raise TypeError(
            "it holds CVXPY expressions. Pass their values or, where an expression is allowed, "
            "join them into one with cp.hstack or cp.vstack"
        )


def require_finite(array: Floats, name: str, *, by_row: bool = False) -> None:
    bad = ~np.isfinite(array)
    if bad.any():
        where = first_rows(np.atleast_1d(bad.any(axis=1) if by_row else bad))
        raise ValueError(
            f"{name} has NaN, infinite or missing values in {where}. Drop or fill them."
        )


def finite_array(value: Any, name: str) -> Floats:
    array = real_array(value, name)[0]
    require_finite(array, name)
    return array


def normalised_masses(value: Any, name: str) -> Floats:
    """Non-negative masses, scaled to sum to 1."""
    masses = finite_array(value, name)
    if (masses < 0).any():
        where = first_rows(np.atleast_1d(masses < 0))
        raise ValueError(f"{name} must not be negative, but is in {where}.")
    if not masses.any():
        raise ValueError(f"{name} is empty or all zero. At least one entry must be positive.")
    masses /= masses.max()  # the sum of huge masses could overflow
    masses /= masses.sum()
    return masses


def label_array(value: Any, name: str) -> Array:
    """Labels exactly as they were given, none of them missing."""
    labels = as_array(value, name)
    if labels.dtype == object:
        labels = _narrowed(labels)
    elif labels.dtype.kind in "USf" and isinstance(value, list | tuple):
        # NumPy turns a stray NaN or 1 into text, and rounds large integers to floats.
        exact = _narrowed(np.array(value, dtype=object))
        labels = labels if labels.tolist() == exact.tolist() else exact
    gaps = missing(labels)
    if np.ma.isMaskedArray(value):
        gaps |= np.ma.getmaskarray(value)
    if labels.ndim and gaps.any():
        where = first_rows(gaps.ravel() if gaps.size == len(gaps) else gaps)
        raise ValueError(f"{name} has missing labels in {where}. Drop or fill them.")
    return labels


def _narrowed(labels: Array) -> Array:
    """Objects as an array of numbers, if they are numbers and one dtype holds them all exactly."""
    items = [
        item.item() if isinstance(item, np.number | np.bool_) else item for item in labels.flat
    ]
    if all(isinstance(item, int | float) for item in items) and np.array(items).tolist() == items:
        return np.array(items).reshape(labels.shape)
    return np.fromiter(items, dtype=object).reshape(labels.shape)


def plain_classes(classes: Array) -> Array:
    """Distinct labels, with text in a dtype for text unless that would change one."""
    if classes.dtype == object and np.array(classes.tolist()).tolist() == classes.tolist():
        return np.array(classes.tolist())
    return classes.copy()


def class_labels(classes: Any, n_classes: int) -> Array:
    """The labels of data that gives one array of masses a class; by default 0, 1, ..."""
    labels = np.arange(n_classes) if classes is None else label_array(classes, "classes")
    if labels.shape != (n_classes,) or len(set(labels.tolist())) != n_classes:
        raise ArgumentError(
            Argument("classes"), f" must hold {n_classes} distinct labels, not {classes!r}."
        )
    return plain_classes(labels)
