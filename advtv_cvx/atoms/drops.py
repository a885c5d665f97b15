"""How far an attacker in R^d lowers each source's score under a linear f, net of what it pays."""

from functools import singledispatch
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.transforms import indicator

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.norms import DUAL, ORDER
from advtv_cvx.model.adversaries.gain import BallGain, BoxGain, PaidGain
from advtv_cvx.model.spaces.samples import SampleSpace

SIGN_TOLERANCE = 1e-6  # how far a solver may leave a slope on the wrong side of 0


@singledispatch
def drops(gain: Any, w: cp.Expression, space: SampleSpace) -> cp.Expression:
    """A convex entry for each source. ``w`` has a column for each class of the space."""
    raise ValueError(
        f"Linear has no convex closed form against {space.adversary!r}. "
        "For a fitted model, use linear_robust_error."
    )


@drops.register
def _against_cost(gain: PaidGain, w: cp.Expression, space: SampleSpace) -> cp.Expression:
    sizes = gain.stretch * cp.norm(w, ORDER[DUAL[gain.norm]], axis=0)
    # By default CVXPY rounds a power to a fraction, which leaves a square as it is.
    by_class = gain.factor * cp.power(sizes, gain.power, approx=gain.power == 2)
    return by_class[space.sources.label]


@drops.register
def _in_balls(gain: BallGain, w: cp.Expression, space: SampleSpace) -> cp.Expression:
    radii = gain.radii[space.data.label[space.source_row]]
    if not gain.moves.any():
        return cp.Constant(np.zeros(len(radii)))
    room = np.minimum(*_room(space, np.arange(len(radii))))
    if (room[:, gain.moves].min(axis=1) < radii).any():
        raise ValueError(
            f"Linear has no closed form where bounds cut an {gain.norm} ball. Leave out the "
            "bounds, which only makes the attacker stronger, or use a Box or the linf norm. "
            "For a fitted model, linear_robust_error is exact with them."
        )
    slopes = w if gain.moves.all() else w[np.flatnonzero(gain.moves)]
    return cp.multiply(radii, cp.norm(slopes, ORDER[DUAL[gain.norm]], axis=0)[space.sources.label])


@drops.register
def _in_boxes(gain: BoxGain, w: cp.Expression, space: SampleSpace) -> cp.Expression:
    parts, entry, n_entries = [], np.empty(len(space.sources), dtype=int), 0
    for column in np.unique(space.sources.label):
        members = space.members[column]
        k = space.data.label[space.source_row[members[0]]]
        below, above = _room(space, members)
        falls, rises = np.minimum(gain.fall[k], below), np.minimum(gain.rise[k], above)
        parts.append(_one_way(w[:, column], falls) + _one_way(-w[:, column], rises))
        entry[members] = n_entries + np.arange(len(falls))
        n_entries += len(falls)
    return cp.hstack(parts)[entry]


def _room(space: SampleSpace, sources: Ints) -> tuple[Floats, Floats]:
    """How far the bounds let each fall and rise. Without bounds, one row stands for all."""
    if space.corners is None:
        endless = np.full((1, space.data.dimension), np.inf)
        return endless, endless
    rows = space.data.X[space.source_row[sources]]
    return rows - space.corners.low, space.corners.high - rows


def _one_way(slopes: cp.Expression, limits: Floats) -> cp.Expression:
    """``limits`` @ max(slopes, 0). Where a limit is infinite, a positive slope is out of domain."""
    is_endless = np.isinf(limits).any(axis=0)
    limited, endless = np.flatnonzero(limits.any(axis=0) & ~is_endless), np.flatnonzero(is_endless)
    drop: cp.Expression = cp.Constant(np.zeros(len(limits)))
    if len(limited):
        drop = limits[:, limited] @ cp.pos(slopes[limited])
    if len(endless):
        tolerance = SIGN_TOLERANCE if slopes.variables() else 0.0
        drop = drop + indicator([slopes[endless] <= 0], tolerance)
    return drop
