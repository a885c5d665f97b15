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
from advtv_cvx.geometry.ties import TOO_COARSE, Ties, arithmetic_margin
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.making import make_space
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.results.files.codecs.adversaries import ADVERSARY_CODECS
from advtv_cvx.results.files.codecs.base import Json
from advtv_cvx.results.files.codecs.data_kinds import DATA_CODECS
from advtv_cvx.results.files.codecs.statements import FORMAT_1_LENIENCY, STATEMENT_CODECS

FORMAT_1_MARGINS = 6  # of arithmetic, in its slack
# A difference in slack is not worth a note below these shares of eps and of today's slack.
NEGLIGIBLE_OF_EPS, NEGLIGIBLE_OF_SLACK = 1e-10, 0.01
# A file may ask for this many times the slack that its data explains, and this share of eps more.
SPARE_FACTOR, SPARE_OF_EPS = 2, 64 * ROUNDOFF


class Finding(NamedTuple):
    """Something in which the file's problem differs from the one that its data poses today."""

    note: str
    is_forged: bool = False


def encode_ties(ties: Ties) -> Json:
    header = {"slack": ties.slack, "doubt": ties.doubt}
    return header | {"shares": ties.shares, "doubted": ties.doubted} if ties.shares else header


def rules_of_format_1(data: Data, adversary: Adversary) -> Json:
    """The entries that format 2 added to a problem, as they were for every file of format 1."""
    slack = _format_1_slack(data, adversary)
    if slack is None:
        raise ValueError("Its precisions are too coarse for its eps.")
    return {"ties": encode_ties(Ties(slack)), "empty_classes": True, "leniency": FORMAT_1_LENIENCY}


def was_scaled(header: Json) -> bool:
    """Whether the data was scaled after it was read, which hides the type that it came in."""
    if header.get("scaled") is not None:
        return header["scaled"] is True
    # Without that entry, as in format 1, only the command's options tell.
    return "--scale=" in str(header.get("reading"))


def findings(statement: Statement, *, is_vouched_for: bool) -> Iterator[Finding]:
    """``is_vouched_for`` lets stand a precision that scaling may have hidden."""
    space = statement.space
    if space.eps:
        yield from _about_slack(space)
        if claim := _unproven_precision(space.data):
            yield Finding(
                f"The file says that {claim}, which widens its ties, but the values do not show "
                "it. Compare the file with the data to confirm that.",
                is_forged=not is_vouched_for,
            )
    yield from map(Finding, STATEMENT_CODECS.of(statement).changes(statement))


def _format_1_slack(data: Data, adversary: Adversary) -> float | None:
    """The slack from the dtypes alone; None for data that format 1 refused as too coarse."""
    eps = adversary.eps
    of_eps = ADVERSARY_CODECS.of(adversary).format_1_precision(adversary)
    if not eps or of_eps is None:
        return 0.0
    last_places, n_terms = DATA_CODECS.of(data).format_1_rounding(data, eps)
    of_data = 0.0
    if largest := float(last_places.max()):
        of_data = 2 * largest * float(lengths(last_places / largest, adversary.norm or "l2"))
    if of_data > TOO_COARSE * eps:
        return None
    return of_data + (FORMAT_1_MARGINS * arithmetic_margin(n_terms) + of_eps) * eps


def _about_slack(space: Space) -> Iterator[Finding]:
    """An adversary with several limits has a share of slack for each, and is judged on each."""
    stored, today = space.ties, make_space(space.data, space.adversary).ties
    if len(stored.shares) != len(today.shares):
        raise ValueError("Its ties do not fit its adversary.")
    if not today.shares:
        in_format_1 = _format_1_slack(space.data, space.adversary) or 0.0
        yield from _about_one_slack(stored, today, space.eps, in_format_1)
    found = (
        finding
        for at in range(len(today.shares))
        for finding in _about_one_slack(stored.of_limit(at, 1.0), today.of_limit(at, 1.0), 1.0)
    )
    yield from sorted(found, key=lambda finding: finding.is_forged)[-1:]


def _about_one_slack(
    stored: Ties, today: Ties, eps: float, in_format_1: float = 0.0
) -> Iterator[Finding]:
    # Bounds for both readings are true of the wider one too, so only a decided tie can mislead.
    explained = in_format_1 if today.doubt else max(in_format_1, today.slack)
    if stored.doubt:  # or one so vast that other limits vanish beside it
        explained = max(today.slack, eps)
    negligible = NEGLIGIBLE_OF_EPS * eps + NEGLIGIBLE_OF_SLACK * today.slack
    if stored.slack > SPARE_FACTOR * explained + SPARE_OF_EPS * eps:
        note = f"The file asks for a slack of {stored.slack:.2e}, which its data does not explain."
        yield Finding(note, is_forged=True)
    elif abs(stored.slack - today.slack) > negligible or bool(stored.doubt) != bool(today.doubt):
        how = "wider" if stored.slack > today.slack else "narrower"
        yield Finding(
            f"The file was solved with {how} ties than a new solve would use, whose slack is "
            f"{today.slack:.2e}. Its answer may differ."
        )


def _unproven_precision(data: Data) -> str | None:
    """The first input whose values are not of the narrow type that the file claims for it."""
    names, values, precisions = DATA_CODECS.of(data).inputs(data)
    for claimed, dtype in ((FLOAT32, np.float32), (FLOAT16, np.float16)):
        for column in np.flatnonzero(precisions == claimed):
            if (values[:, column].astype(dtype) != values[:, column]).any():
                return f"{names[column]} was rounded to {np.dtype(dtype)}"
    return None
