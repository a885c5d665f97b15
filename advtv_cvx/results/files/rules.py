"""The rules that a file was solved under, and how far a file is believed about them.

A file poses the problem that was solved, whatever the rules have since become. But it may not ask
for wider ties, or a looser gap, than some release would have given its data.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import ROUNDOFF
from advtv_cvx.geometry.norms import lengths
from advtv_cvx.geometry.rounding import FLOAT16, FLOAT32
from advtv_cvx.geometry.ties import TOO_COARSE, arithmetic_margin
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.making import make_space
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.training import Training

FORMAT_1_UNIT = 100  # times today's unit for the gap of denoising. Format 1 did not scale it.
NEGLIGIBLE = 1e-10  # a difference in slack, relative to eps


class Finding(NamedTuple):
    """Something in which the file's problem differs from the one that its data poses today."""

    note: str
    is_forged: bool = False


def format_1_slack(data: Data, ball: Ball) -> float | None:
    """The slack of format 1, from the dtypes alone; None for data that it refused as too coarse."""
    eps, norm, n_terms = ball.eps, ball.norm or "l2", 1
    if not eps:
        return 0.0
    if isinstance(data, Samples):
        places, n_terms = data.precisions * data.extent, data.X.shape[1] + len(data.classes)
    elif isinstance(data, Grid):
        places, n_terms = np.array([data.precision * eps]), len(data.shape)
    else:
        largest = data.distances.max(where=np.isfinite(data.distances), initial=0)
        places = np.array([data.precision * 2 * min(largest, 1024 * eps)])
    largest = float(places.max())
    of_data = 2 * largest * float(lengths(places / largest, norm)) if largest else 0.0
    if of_data > TOO_COARSE * eps:
        return None
    return of_data + (6 * arithmetic_margin(n_terms) + ball.precision) * eps


def findings(statement: Statement, *, is_vouched_for: bool) -> Iterator[Finding]:
    """``is_vouched_for`` lets stand a precision that scaling may have hidden."""
    space = statement.space
    if isinstance(space.adversary, Ball) and space.eps:
        yield from _about_slack(statement, space.adversary)
        if claim := _unproven_precision(space.data):
            yield Finding(
                f"The file says that {claim}, which widens its ties, but the values do not show "
                "it. Compare the file with the data to confirm that.",
                is_forged=not is_vouched_for,
            )
    if isinstance(statement, Training) and statement.without_empty_classes() is not statement:
        yield Finding("Here a class of weight 0 counts as a class. A new solve would leave it out.")


def _about_slack(statement: Statement, ball: Ball) -> Iterator[Finding]:
    stored, data = statement.space.ties, statement.space.data
    today = make_space(data, ball).ties
    # Bounds for both readings are true of the wider one too, so only a decided tie can mislead.
    allowed = max(format_1_slack(data, ball) or 0.0, 0.0 if today.doubt else today.slack)
    differs = abs(stored.slack - today.slack) > NEGLIGIBLE * ball.eps + 0.01 * today.slack
    if not stored.doubt and stored.slack > 2 * allowed + 64 * ROUNDOFF * ball.eps:
        note = f"The file asks for a slack of {stored.slack:.2e}, which its data does not explain."
        yield Finding(note, is_forged=True)
    elif differs or bool(stored.doubt) != bool(today.doubt):
        how = "wider" if stored.slack > today.slack else "narrower"
        yield Finding(
            f"The file was solved with {how} ties than a new solve would use, whose slack is "
            f"{today.slack:.2e}. Its answer may differ."
        )


def _unproven_precision(data: Data) -> str | None:
    """The first input whose values are not of the narrow type that the file claims for it."""
    if isinstance(data, Samples):
        names = [f"column {name!r}" for name in data.columns or range(data.dimension)]
        values, precisions = data.X, data.precisions
    elif isinstance(data, Grid):
        names, values, precisions = ["spacing"], data.spacing[:, None], np.array([data.precision])
    else:
        names, values, precisions = ["distances"], data.nearest[:, None], np.array([data.precision])
    for claimed, dtype in ((FLOAT32, np.float32), (FLOAT16, np.float16)):
        for column in np.flatnonzero(precisions == claimed):
            if (values[:, column].astype(dtype) != values[:, column]).any():
                return f"{names[column]} was rounded to {np.dtype(dtype)}"
    return None
