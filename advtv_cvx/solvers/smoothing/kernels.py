"""The compiled steps of smoothing.

Each third of a step writes only its own rows of the grid. So it can be split into parts for
threads, and the answer does not depend on how.
"""

from typing import NamedTuple

import numpy as np
from numba import prange

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.solvers.smoothing.arithmetic import Arithmetic, exp, log, quotient
from advtv_cvx.solvers.smoothing.ball_sums import BallLines, fill, sum_balls

OVERSHOOT = 0.05  # by which momentum may carry f out of [0, 1]
NO_BAR = -1e9  # below every claim
FAST_MATH = {"contract", "nnan", "nsz"}  # none of which reorders a sum


class Fields(NamedTuple):
    """Each but the first is classes x rows x their length. The last three are amounts."""

    in_domain: Floats  # 1 or 0, for all classes
    masses: Floats
    f: Floats
    last_f: Floats
    appeal: Array  # of each node, to the sources that reach it
    rates: Array  # the mass that each source sends for a unit of appeal
    pressure: Array  # the sum of the rates that reach each node

    @classmethod
    def blank(cls, arithmetic: Arithmetic, in_domain: Floats, masses: Floats) -> "Fields":
        f, last_f = np.zeros((2, *masses.shape))
        appeal, rates, pressure = np.full((3, *masses.shape), arithmetic.nothing)
        return cls(in_domain, masses, f, last_f, appeal, rates, pressure)


class Scratch(NamedTuple):
    """Rows that are a thread's own."""

    window: Array  # for sum_balls
    tallies: Floats  # three, for share_out


@compiled(bulky_bytes=2**15)  # thousands of steps follow
def step_alone(
    arithmetic: Arithmetic,
    fields: Fields,
    out: BallLines,
    back: BallLines,
    sharpness: float,
    momenta: Floats,
) -> None:
    """Take a step for each momentum. ``out`` leads from homes to nodes, and ``back`` returns."""
    n_rows, length = fields.in_domain.shape
    rows = np.array([0, n_rows])
    scratch = Scratch(np.empty(length, dtype=fields.rates.dtype), np.empty((3, length)))
    for momentum in momenta:
        for third in range(3):
            _take_third(arithmetic, fields, out, back, sharpness, momentum, third, rows, scratch)


@compiled(parallel=True)
def step_in_parts(
    arithmetic: Arithmetic,
    fields: Fields,
    out: BallLines,
    back: BallLines,
    sharpness: float,
    momenta: Floats,
    cuts: Ints,
) -> None:
    """The same on threads, each of which takes the rows between two ``cuts``."""
    n_parts, length = len(cuts) - 1, fields.in_domain.shape[1]
    windows = np.empty((n_parts, length), dtype=fields.rates.dtype)
    tallies = np.empty((n_parts, 3, length))
    for momentum in momenta:
        for third in range(3):  # each parallel loop in the source takes seconds to compile
            for part in prange(n_parts):
                rows, scratch = cuts[part:], Scratch(windows[part], tallies[part])
                _take_third(
                    arithmetic, fields, out, back, sharpness, momentum, third, rows, scratch
                )


# Threads that counted references to the same arrays would hold each other up.
@compiled(_nrt=False, fastmath=FAST_MATH, error_model="numpy")
def _take_third(
    arithmetic: Arithmetic,
    fields: Fields,
    out: BallLines,
    back: BallLines,
    sharpness: float,
    momentum: float,
    third: int,
    rows: Ints,
    scratch: Scratch,
) -> None:
    """For the rows from ``rows[0]`` up to ``rows[1]``."""
    if third == 0:
        _set_appeal(arithmetic, fields, sharpness, momentum, rows[0], rows[1])
    elif third == 1:
        _set_rates(arithmetic, fields, out, scratch, rows[0], rows[1])
    else:
        _set_f(arithmetic, fields, back, sharpness, scratch, rows[0], rows[1])


@inlined
def _set_appeal(
    arithmetic: Arithmetic, fields: Fields, sharpness: float, momentum: float, first: int, end: int
) -> None:
    """For an f that lies a little further on, as Nesterov does.

    The exponent is centred on f = 1/2, to use the range of amounts on both sides of 1.
    """
    for label in range(len(fields.f)):
        for row in range(first, end):
            f, last_f = fields.f[label, row], fields.last_f[label, row]
            appeal, in_domain = fields.appeal[label, row], fields.in_domain[row]
            for at in range(len(f)):
                ahead = f[at] + momentum * (f[at] - last_f[at])
                ahead = min(max(ahead, -OVERSHOOT), 1 + OVERSHOOT)
                inside = exp(arithmetic, sharpness * (0.5 - ahead))
                appeal[at] = inside if in_domain[at] > 0 else arithmetic.nothing
                last_f[at] = f[at]


@inlined
def _set_rates(
    arithmetic: Arithmetic, fields: Fields, out: BallLines, scratch: Scratch, first: int, end: int
) -> None:
    """Each mass over the appeal that is on offer to it, which is summed in the rate's place.

    A home outside the domain may have nothing on offer, but it has no mass either.
    """
    for label in range(len(fields.f)):
        sum_balls(
            arithmetic, out, fields.appeal[label], fields.rates[label], scratch.window, first, end
        )
        for row in range(first, end):
            masses, on_offer = fields.masses[label, row], fields.rates[label, row]
            for at in range(len(masses)):
                on_offer[at] = quotient(arithmetic, masses[at], on_offer[at])


@inlined
def _set_f(
    arithmetic: Arithmetic,
    fields: Fields,
    back: BallLines,
    sharpness: float,
    scratch: Scratch,
    first: int,
    end: int,
) -> None:
    """A class *claims* the f at which it would bring a node as much as any other would at theirs.

    One that brings nothing claims far less than the others. The claims are written in the place of
    f, and then shared out.
    """
    for label in range(len(fields.f)):
        sum_balls(
            arithmetic,
            back,
            fields.rates[label],
            fields.pressure[label],
            scratch.window,
            first,
            end,
        )
    bluntness = 1 / sharpness
    for row in range(first, end):
        for label in range(len(fields.f)):
            claims, pressure = fields.f[label, row], fields.pressure[label, row]
            for at in range(len(claims)):
                claims[at] = bluntness * log(arithmetic, pressure[at])
        share_out(fields.f, row, scratch.tallies)


@inlined
def share_out(claims: Floats, row: int, scratch: Floats) -> None:
    """Replace the claims at each node of a row by the nearest probabilities.

    Those are the parts of the claims above some bar. It starts 1 below the highest claim, and
    each pass that does not reach its final value raises it past another claim.
    """
    bar, surplus, count = scratch[0], scratch[1], scratch[2]
    fill(bar, NO_BAR)
    for label in range(len(claims)):
        of_label = claims[label, row]
        for at in range(len(bar)):
            bar[at] = max(bar[at], of_label[at] - 1)
    n_above = 0
    for _ in range(len(claims) - 1):
        fill(surplus, -1.0)
        fill(count, 0.0)
        n_before, n_above = n_above, 0
        for label in range(len(claims)):
            n_above += _tally(claims[label, row], bar, surplus, count)
        for at in range(len(bar)):
            bar[at] = surplus[at] / count[at]
        if n_above == n_before:
            break
    for label in range(len(claims)):
        of_label = claims[label, row]
        for at in range(len(bar)):
            of_label[at] = max(of_label[at] - bar[at], 0.0)


@inlined
def _tally(claims: Floats, bar: Floats, total: Floats, count: Floats) -> int:
    """Add up the claims that are above their node's bar, and say how many are."""
    n_above = 0
    for at in range(len(claims)):
        weight = 1.0 if claims[at] > bar[at] else 0.0
        total[at] += weight * claims[at]
        count[at] += weight
        n_above += 1 if claims[at] > bar[at] else 0
    return n_above
