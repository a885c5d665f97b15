"""One column's budget: reading it, and putting it into words."""

import math
from numbers import Real
from typing import Any

import numpy as np

from advtv_cvx._phrases import Argument, ArgumentError

Budget = tuple[float, float]
"""The least and the greatest change."""
ANY, FIXED = (-math.inf, math.inf), (0.0, 0.0)
LARGEST_BUDGET = 1e300  # beyond it, the width of a box could overflow


def read_budget(column: Any, entry: Any) -> Budget:
    if isinstance(entry, str) and entry.lower() == "any":
        return ANY
    if _is_number(entry) and entry >= 0:
        entry = (-float(entry), entry)
    is_pair = isinstance(entry, tuple | list | np.ndarray) and np.shape(entry) == (2,)
    if not is_pair or not all(map(_is_number, entry)):
        raise _bad(column, f"{entry!r}. Give a radius of at least 0, a pair (low, high), or 'any'.")
    low, high = float(entry[0]) + 0.0, float(entry[1]) + 0.0  # adding zero turns -0.0 into 0.0
    if low > 0 and high >= 0:
        raise _bad(
            column,
            f"({low:g}, {high:g}). A pair is the least and the greatest change, with signs: for "
            f"down by {low:g} and up by {high:g}, write ({-low:g}, {high:g}).",
        )
    if low > 0 or high < 0:
        raise _bad(
            column,
            f"({low:g}, {high:g}). A pair is the least and the greatest change, and a row may "
            "always stay as it is, so low <= 0 <= high.",
        )
    if any(LARGEST_BUDGET < size < math.inf for size in (-low, high)):
        raise _bad(column, f"a size over {LARGEST_BUDGET:g}. For no limit, use inf.")
    return low, high


def budget_in_words(column: Any, scale: float, budget: Budget, *, closed: bool) -> str:
    """What follows "may"."""
    fall, rise = -scale * budget[0], scale * budget[1]
    name = f"column {column}" if isinstance(column, int) else repr(column)

    def by(size: float) -> str:
        limit = "up to" if closed else "less than"
        return "by any amount" if math.isinf(size) else f"by {limit} {size:.12g}"

    if budget == ANY:
        return f"set {name} to anything"
    if fall == rise:
        return f"change {name} {by(rise)}"
    if not rise:
        return f"lower {name} {by(fall)}"
    return f"lower {name} {by(fall)} or raise it {by(rise)}" if fall else f"raise {name} {by(rise)}"


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def _bad(column: Any, rest: str) -> ArgumentError:
    return ArgumentError(Argument("budgets"), f" gives the column {column!r} {rest}")
