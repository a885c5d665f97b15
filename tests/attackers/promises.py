"""What a solution promises beside its bounds. Each check takes an instance and its solution."""

import math
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv

DUST = 1e-5  # the table leaves out tiny shares
N_QUERIES = 24


def _moves(instance, solution):
    """The attack's table, and for each of its lines the row before and after the move."""
    lines = solution.attack.to_frame()
    before = instance.frame.iloc[lines["row"]]
    after = lines.iloc[:, : before.shape[1]].set_axis(before.columns, axis=1)
    if instance.is_frame:
        assert list(lines.index) == list(before.index)
        assert list(lines.columns[: before.shape[1]]) == list(before.columns)
    return lines, before, after


def moves_are_legal(instance, solution):
    lines, before, after = _moves(instance, solution)
    assert np.bincount(lines["row"], lines["share"]) == pytest.approx(np.ones(len(instance.labels)))
    labels = np.take(instance.labels, lines["row"])
    changed = before.to_numpy(object) != after.to_numpy(object)
    assert not changed[~np.isin(labels, list(instance.movers))].any(), "an honest row moved"
    assert not np.delete(changed, instance.moving_columns, axis=1).any(), "a fixed column changed"
    for key, (low, high) in (instance.bounds or {}).items():
        assert after[key].astype(float).between(low, high).all(), "a bound was passed"
    numbers = [at for at in instance.moving_columns if instance.columns[at].is_number]
    starts, ends = (part.iloc[:, numbers].to_numpy(float) for part in (before, after))
    if instance.budgets:
        low, high = np.reshape([instance.changes[at] for at in numbers], (-1, 2)).T
        steps = (ends - starts) / (1 + instance.resolution)
        rounding = np.spacing(np.abs(ends))
        assert (steps <= np.where(high, high + rounding, 0)).all(), "a rise is too large"
        assert (steps >= np.where(low, low - rounding, 0)).all(), "a fall is too large"
        return
    radii = np.array([instance.radius(k) for k in labels])
    if instance.norm == "hamming":
        assert (
            changed.sum(axis=1) <= (radii if instance.closed else np.maximum(radii - 1, 0))
        ).all()
    else:
        lengths = _lengths(instance, starts, ends)
        assert (lengths <= radii * (1 + instance.resolution)).all(), "a move is too long"


def _lengths(instance, starts, ends):
    """Less what rounding the end to a float may have added."""
    unit = float(instance.unit)
    if instance.norm == "angle":
        sizes = [np.abs(rows).max(axis=1, keepdims=True) for rows in (starts, ends)]
        x, z = starts / sizes[0], ends / sizes[1]
        cosines = (x * z).sum(axis=1) / np.sqrt((x * x).sum(axis=1) * (z * z).sum(axis=1))
        return np.arccos(np.minimum(cosines, 1))
    steps = np.maximum(np.abs(ends - starts) - np.spacing(np.abs(ends)), 0) / unit
    return unit * np.linalg.norm(steps, {"l1": 1, "l2": 2, "linf": math.inf}[instance.norm], axis=1)


def whole_numbers_stay_whole(instance, solution):
    """Under whole closed budgets. Balls in l1 and l2 may meet only between whole points."""
    if not instance.closed or not (instance.budgets or instance.norm in ("linf", "hamming")):
        return
    _, before, after = _moves(instance, solution)
    radii = [] if instance.budgets else [instance.radius(k) for k in instance.movers]
    for at, column in enumerate(instance.columns):
        limits = instance.changes[at] if instance.budgets else radii
        if column.is_number and _are_whole(before.iloc[:, at]) and _are_whole(limits):
            assert _are_whole(after.iloc[:, at]), "a whole number became a fraction"


def _are_whole(values):
    values = np.array(values, dtype=float)
    return np.array_equal(values, np.rint(values))


def landed_table_has_the_floor(instance, solution):
    """Its Bayes error, from the values alone."""
    if instance.loss != "zero_one" or instance.ratio is not None or instance.caps:
        return
    lines, _, after = _moves(instance, solution)
    masses = {}
    for point, row, mass in zip(after.to_numpy(object), lines["row"], lines["mass"], strict=True):
        masses.setdefault(tuple(point), np.zeros(instance.n_classes))[instance.labels[row]] += mass
    error = 1 - sum(at_point.max() for at_point in masses.values())
    assert solution.lower - DUST <= error <= solution.upper + DUST


def scores_are_kept(instance, solution):
    """Where the attack lands, and at legal mixtures of the rows' values."""
    lines, _, after = _moves(instance, solution)
    classifier, places = solution.classifier, np.array(instance.places)
    rng = np.random.default_rng(0)
    mixed = np.take_along_axis(
        places, rng.integers(len(places), size=(N_QUERIES, places.shape[1])), 0
    )
    targets = [tuple(target) for target in mixed.tolist()]
    if instance.norm == "angle":  # the origin has no direction
        targets = [z for z in targets if any(z[at] for at in instance.moving_columns)]
    queries = pd.concat([after, instance.table(targets)])
    f = classifier.predict_proba(queries if instance.is_frame else queries.to_numpy(float))
    # Beside a timestamp, there may be no float at which the rims of two balls touch.
    late = [at for at, column in enumerate(instance.columns) if abs(column.offset) > 1e6]
    is_exact = (after.iloc[:, late].to_numpy(float) % 0.5 == 0).all(axis=1)
    is_whole = not any(column.precision for column in instance.columns)
    for row in np.flatnonzero(instance.weights):
        place, label = instance.places[row], instance.labels[row]
        is_legal = [*(is_exact & (lines["row"] == row).to_numpy())]
        for target in targets:
            reach = instance.reach(closed=instance.closed and is_whole)
            reaches = reach.reaches(place, label, target)
            is_legal.append(reaches and reach.closest > instance.resolution)
        own = classifier.classes.tolist().index(instance.names[label])
        score = classifier.scores[classifier.space.row_source[row]]
        assert (f[is_legal, own] >= score - 1e-9).all(), f"row {row} loses its score"


def survives_saving(instance, solution):
    with tempfile.TemporaryDirectory() as folder:
        solution.save(Path(folder, "solution.advtv"))
        loaded = atv.load(Path(folder, "solution.advtv"), data=instance.data(), tol=solution.tol)
    assert loaded.statement.space.adversary == instance.attacker()
    assert loaded.certified or not solution.certified, loaded.certificate
    bracket = pytest.approx((solution.lower, solution.upper), rel=1e-8, abs=1e-8)
    assert (loaded.lower, loaded.upper) == bracket


ON_SAMPLES = [
    moves_are_legal,
    whole_numbers_stay_whole,
    landed_table_has_the_floor,
    scores_are_kept,
]
