"""How far the other classes of a linear classifier can get ahead of a row's own, in R^d."""

from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import TINY, Floats, row_chunks
from advtv_cvx.geometry.norms import directions
from advtv_cvx.model.adversaries.bounds import Corners
from advtv_cvx.model.adversaries.gain import ConeGain, FreeGain

ENTRIES_AT_ONCE = 2**18


class LinearRule(NamedTuple):
    """Rows of the data's class ``k``, for which the model must answer ``own``, within ``corners``.

    Its answer at x is the first of the largest entries of ``slopes`` @ x + ``intercepts``.
    """

    slopes: Floats
    intercepts: Floats
    own: int
    k: int
    corners: Corners | None

    @property
    def uphill(self) -> Floats:
        """The slopes of each answer's lead."""
        return self.slopes - self.slopes[self.own]

    def leads(self, rows: Floats) -> Floats:
        """Gains are added to these: a slack would vanish in a sum with the values themselves."""
        values = rows @ self.slopes.T + self.intercepts
        return values - values[:, [self.own]]


@singledispatch
def greatest_leads(gain: Any, rule: LinearRule, rows: Floats) -> Floats:
    """Rows x answers: the most by which a move puts each answer ahead of the right one."""
    raise ValueError("The error of a linear model has no closed form against this adversary.")


@greatest_leads.register
def _by_steps(gain: FreeGain, rule: LinearRule, rows: Floats) -> Floats:
    uphill = rule.uphill
    if rule.corners is None:
        steps = gain.best_steps(rule.k, uphill, np.where(uphill, np.inf, 0.0))
        return rule.leads(rows) + (steps * np.abs(uphill)).sum(axis=1)
    chunks = row_chunks(len(rows), rows.shape[1], ENTRIES_AT_ONCE)
    return np.concatenate([_within(rule.corners, gain, rule, rows[at]) for at in chunks])


def _within(corners: Corners, gain: FreeGain, rule: LinearRule, rows: Floats) -> Floats:
    leads = rule.leads(rows)
    for rival, slope in enumerate(rule.uphill):
        if not slope.any():
            continue
        ends = np.where(slope > 0, corners.high, corners.low)
        room = np.where(slope, np.abs(ends - rows), 0.0)
        steps = gain.best_steps(rule.k, np.broadcast_to(slope, rows.shape), room)
        leads[:, rival] += steps @ np.abs(slope)
        # Bounds have no slack. Where they alone stop a row, the model's own rounding settles ties.
        is_stopped = ((steps == 0) | ((steps == room) & np.isfinite(room))).all(axis=1)
        reached = np.where(steps > 0, ends, rows)[is_stopped]
        leads[is_stopped, rival] = rule.leads(reached)[:, rival]
    return leads


@greatest_leads.register
def _in_cones(gain: ConeGain, rule: LinearRule, rows: Floats) -> Floats:
    """A lead grows without end if any of the cone points uphill. Else it is greatest at the tip."""
    if not gain.attacks[rule.k]:
        return rule.leads(rows)
    slopes, at_tip = rule.uphill * gain.moves, rule.leads(rows * ~gain.moves)
    cosines = directions(rows * gain.moves) @ directions(slopes).T
    steepest = np.where(slopes.any(axis=1), cosines + np.sin(gain.angles[rule.k]), 0.0)
    # The tip itself has no direction, and is never reached.
    return np.select([steepest > 0, (steepest < 0) & (at_tip == 0)], [np.inf, -TINY], at_tip)
