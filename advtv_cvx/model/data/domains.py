"""The cells of a grid that can be reached."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.model.validation import first_rows, real_array


def domain_mask(domain: Any, shape: tuple[int, ...]) -> Bools:
    """A user's ``domain`` as our own array. None stands for every cell."""
    if domain is None:
        return np.ones(shape, dtype=bool)
    values = real_array(domain, "domain")[0]
    if values.shape != shape:
        raise ValueError(f"domain must have the grid's shape, {shape}, not {values.shape}.")
    if (unclear := (values != 0) & (values != 1)).any():
        raise ValueError(
            f"domain must be True or False at each cell, but is not in {first_rows(unclear)}. "
            "For a reference measure nu, pass nu > 0."
        )
    if not values.any():
        raise ValueError("domain is False everywhere. It must be True where the attacker can land.")
    return values == 1


def require_masses_within(masses: Floats, domain: Bools) -> None:
    if (stray := masses.any(axis=0) & ~domain).any():
        raise ValueError(
            f"densities must vanish outside domain, but do not in {first_rows(stray)} of the grid. "
            "Multiply them by domain, or widen it."
        )


def nearest_within(domain: Bools, spacing: Floats) -> Ints:
    """For each cell in C order, the cell of the domain that is nearest in the l2 norm."""
    from scipy.ndimage import distance_transform_edt

    cells = distance_transform_edt(
        ~domain, spacing / spacing.max(), return_distances=False, return_indices=True
    )
    return np.ravel_multi_index(tuple(cells), domain.shape).ravel()
