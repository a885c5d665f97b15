"""Dividing each feature by a number, its range or its standard deviation."""

import numpy as np

from advtv_cvx._arrays import Array, Floats
from advtv_cvx.geometry.rounding import FLOAT16, FLOAT64, column_rounding
from advtv_cvx.model.validation import normalised_masses


def scale_features(X: Floats, precisions: Floats, divisors: Floats) -> Floats:
    """Divide ``X`` in place, and return the precisions that its columns then have.

    A shift would change no distance, but would hide how coarsely the data was rounded. Dividing
    hides some of it too, so that is judged first.
    """
    traced = np.minimum(column_rounding(X, precisions).relative, FLOAT16)
    X /= divisors
    return np.maximum(np.maximum(precisions, traced), FLOAT64)


def scaling_note(scale: str | float) -> str:
    words: dict[str | float, str] = {"standard": "its standard deviation", "range": "its range"}
    by = words.get(scale) or f"{scale:.12g}"
    return f"Each feature is divided by {by}. Distances are in those units."


def find_divisors(X: Floats, masses: Array | None, scale: str | float) -> Floats:
    if not isinstance(scale, str):
        return np.full(X.shape[1], scale)
    masses = normalised_masses(np.ones(len(X)) if masses is None else masses, "--weights")
    divisors = np.ones(X.shape[1])
    for at, column in enumerate(X.T):
        values, shares = column[masses > 0], masses[masses > 0]
        if spread := np.ptp(values):  # a constant column stays as it is
            unit = (values - values.min()) / spread  # whose squares cannot overflow
            variance = np.sum(shares * (unit - np.sum(shares * unit)) ** 2)
            divisors[at] = spread * (np.sqrt(variance) if scale == "standard" else 1)
    return divisors
