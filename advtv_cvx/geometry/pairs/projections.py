"""Linear maps to few coordinates that lengthen no vector, and shorten typical ones least."""

import numpy as np

from advtv_cvx._arrays import Array, Floats
from advtv_cvx.geometry.norms import Norm

LEADER_STRIDE = 4  # at most, among columns by falling variance, where neighbours tend to be alike
LEAST_LENGTH = 1e-30  # stands for 0, so that it can be divided by


def projection(sample: Floats, width: int, norm: Norm) -> Floats:
    """A matrix of ``width`` columns, which is no more than the sample has."""
    centred = sample - sample.mean(axis=0)
    choose = {"l1": _signed_sums, "l2": _principal_directions, "linf": _most_varied_columns}[norm]
    return choose(centred / (np.abs(centred).max() or 1), width)


def _most_varied_columns(centred: Floats, width: int) -> Floats:
    basis = np.zeros((centred.shape[1], width))
    basis[_by_falling_variance(centred)[:width], np.arange(width)] = 1
    return basis


def _signed_sums(centred: Floats, width: int) -> Floats:
    """Each column is added to, or taken from, the leader that it moves with most."""
    stride = min(LEADER_STRIDE, centred.shape[1] // width)
    leaders = _by_falling_variance(centred)[::stride][:width]
    likeness = centred.T @ centred[:, leaders]
    likeness /= np.linalg.norm(centred[:, leaders], axis=0) + LEAST_LENGTH
    columns, group = np.arange(len(likeness)), np.abs(likeness).argmax(axis=1)
    basis = np.zeros(likeness.shape)
    basis[columns, group] = np.where(likeness[columns, group] < 0, -1, 1)
    return basis


def _principal_directions(centred: Floats, width: int) -> Floats:
    """Nearly the span of the leading ones, by a step of subspace iteration.

    Its axes are turned at random. Then all vary alike, and so lose least in rounding to bytes.
    """
    rng = np.random.default_rng(0)
    start = rng.standard_normal((len(centred), width), dtype=np.float32)
    leading = centred.T @ (centred @ (centred.T @ start))
    turn = np.linalg.qr(rng.standard_normal((width, width))).Q
    return np.linalg.qr(leading.astype(np.float64)).Q @ turn


def _by_falling_variance(centred: Floats) -> Array:
    return np.argsort(-centred.var(axis=0))
