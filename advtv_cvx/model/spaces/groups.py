"""Reading a user's group of rows or nodes."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Bools
from advtv_cvx.model.data.frames import as_array


def group_mask(group: Any, shape: tuple[int, ...], noun: str) -> Bools:
    """A flat mask, from indices or from a mask that is flat or has this shape."""
    chosen, is_member = as_array(group, "rows"), np.zeros(shape, dtype=bool).ravel()
    size = len(is_member)
    if not chosen.size:
        return is_member
    if chosen.dtype == bool:
        if chosen.shape not in (shape, (size,)):
            raise ValueError(
                f"rows is a mask of shape {chosen.shape}, but there are {size} {noun}."
            )
        return chosen.ravel()
    if chosen.dtype.kind not in "iu" or chosen.ndim != 1:
        raise TypeError(
            "rows must be a mask of booleans or a vector of indices, not an array of "
            f"{chosen.dtype} with shape {chosen.shape}."
        )
    if chosen.min() < 0 or chosen.max() >= size:
        raise ValueError(f"rows must hold indices from 0 to {size - 1}: there are {size} {noun}.")
    is_member[chosen] = True
    if is_member.sum() < len(chosen):
        raise ValueError("rows repeats an index. If it is a mask of 0 and 1, pass rows == 1.")
    return is_member
