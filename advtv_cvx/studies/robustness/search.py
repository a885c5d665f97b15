"""Points that may fool any model: a user's examples, and a plain search toward other classes."""

import warnings
from typing import Any

import numpy as np

from advtv_cvx._arrays import TINY, Bools, Floats, Ints
from advtv_cvx._text import counted
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.data.frames import on_host
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.studies.robustness.regions import Region
from advtv_cvx.studies.robustness.tally import Tally

ROUNDS = 10  # each heads for the nearest of a random half as many rows as the last
FAR = 1e3  # times the way to a target: every column that differs then goes as far as it can
ROUNDING = 1e-5  # of a value: what an example that was made in float32 may be off by


def search(tally: Tally) -> None:
    rng, space = np.random.default_rng(0), tally.space
    for k in np.unique(tally.label[tally.open]).tolist():
        others = np.flatnonzero((tally.label != k) | (tally.clean_answer != k))
        for turn in range(ROUNDS if len(others) else 0):
            among = np.sort(rng.choice(others, max(len(others) >> turn, 1), replace=False))
            for sources in tally.in_parts(tally.open[tally.label[tally.open] == k]):
                nearest = space.chart.nearest(tally.rows[sources], tally.rows, among)
                _head_for(tally, sources, tally.rows[among[nearest]])


def _head_for(tally: Tally, sources: Ints, targets: Floats) -> None:
    """As near as the source can get, and then as far as it can go in that direction."""
    rows, is_number = tally.rows[sources], np.ones(tally.data.dimension, dtype=bool)
    is_number[list(tally.data.categories)] = False
    can_move = (tally.toward(sources, targets) != rows).any(axis=1)
    sources, rows, targets = sources[can_move], rows[can_move], targets[can_move]
    left = ~_offer(tally, sources, targets)
    beyond = np.where(is_number, rows + FAR * (targets - rows), targets)
    _offer(tally, sources[left], beyond[left])


def _offer(tally: Tally, sources: Ints, targets: Floats, region: Region | None = None) -> Bools:
    """A model that refuses some point, as an encoder does, gets only values of the data."""
    try:
        return tally.offer(sources, targets, region)
    except (ValueError, LookupError):
        tally.form = tally.form.kept_to_data(tally.data, np.flatnonzero(tally.moves).tolist())
        return tally.offer(sources, targets, region)


def offer_examples(tally: Tally, examples: Any) -> None:
    """Each is pulled back into its row's reach first, so an illegal one cannot count as it is."""
    n_illegal = 0
    for rows, targets in _batches(examples, tally):
        sources = tally.space.row_source[rows]
        sources, targets = sources[sources >= 0], targets[sources >= 0]
        wanted = targets.copy()
        for column, known in tally.data.categories.items():  # no model is asked about a new one
            is_new = targets[:, column] >= len(known)
            targets[is_new, column] = tally.rows[sources[is_new], column]
        points = tally.pulled_back(sources, targets, tally.legal)
        sizes = np.abs(wanted) + np.abs(tally.rows[sources]) + TINY
        n_illegal += int((np.abs(points - wanted) > ROUNDING * sizes).any(axis=1).sum())
        _offer(tally, sources, points, tally.legal)
    if n_illegal:
        warnings.warn(
            f"Of the examples, {counted(n_illegal, 'point')} cannot be reached by this attacker, "
            "and a legal point on the way was tried for each. Check that they are in the order "
            "and the units of the data, and were made for the same eps, norm and bounds.",
            stacklevel=3,
        )


def _batches(examples: Any, tally: Tally) -> list[tuple[Ints, Floats]]:
    """Rows of the data, and a point for each."""
    data = tally.data
    if isinstance(examples, Attack):
        made_for = examples.space.data
        if not isinstance(made_for, Samples) or not np.array_equal(made_for.X, data.X):
            raise ValueError("examples is an attack on other data than this.")
        return [(examples.rows, examples.points.copy())]
    is_several = isinstance(examples, list | tuple) and all(
        len(getattr(one, "shape", ())) > 1 and len(one) == len(data.X) for one in examples
    )
    batches = []
    for one in examples if is_several else [examples]:
        try:
            points = data.query(on_host(one))
        except ValueError as error:
            raise ValueError(f"examples must be like the data's X, but: {error}") from None
        if len(points) != len(data.X):
            raise ValueError(
                f"examples has {counted(len(points), 'row')}, but the data has {len(data.X):,}. "
                "Give a point for each row, in order; where an attack failed, the row itself."
            )
        batches.append((np.arange(len(points)), points.copy()))
    return batches
