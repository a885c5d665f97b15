"""Bad input gets an error that names the cause, and good input is left as it was."""

import time

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import advtv_cvx as atv
from advtv_cvx import AdversarialTraining, Ball, CustomCost, Grid, MetricSpace, Samples

nan, inf = np.nan, np.inf
PAIR, CELLS, GAP = Samples([0, 1], [0, 1]), Grid(np.eye(2)), [[0, 1], [1, 0]]


def train(data=PAIR, adversary=None, **options):
    return AdversarialTraining(data, adversary or Ball(1), **options)


BAD = {
    r"X has NaN.*rows 1, 2": lambda: Samples([[0], [nan], [-inf]], [0, 1, 0]),
    r"X has NaN.*row 1": lambda: Samples([0, nan], [0, 1], [1, 0]),
    "X is empty": lambda: Samples(np.zeros((0, 2)), []),
    "X must be a rectangular": lambda: Samples([[0, 1], [2]], [0, 1]),
    "X must .* real numbers": lambda: Samples([1j, 2], [0, 1]),
    "Column 'b' of X": lambda: Samples(pd.DataFrame({"a": [0, 1], "b": ["x", 2]}), [0, 1]),
    "X is a sparse": lambda: Samples(csr_array(np.eye(2)), [0, 1]),
    "X has masked": lambda: Samples(np.ma.masked_equal([0, 1], 1), [0, 1]),
    "one row a point": lambda: Samples(0, [0]),
    "y has shape .* 2 rows": lambda: Samples([0, 1], [0, 1, 1]),
    "missing labels in row 1": lambda: Samples([0, 1], [0, nan]),
    "missing labels in row 0": lambda: Samples([0, 1], [None, "a"]),
    "cannot be sorted": lambda: Samples([0, 1], ["a", 1]),
    "weights has shape": lambda: Samples([0, 1], [0, 1], [1]),
    "weights must not be negative.*row 1": lambda: Samples([0, 1], [0, 1], [2, -1]),
    "weights .* all zero": lambda: Samples([0, 1], [0, 1], [0, 0]),
    "weights has NaN": lambda: Samples([0, 1], [0, 1], [1, inf]),
    "densities must not be negative": lambda: Grid([[1, -1], [1, 1]]),
    "densities must hold one array a class": lambda: Grid([1, 2]),
    "spacing must be positive": lambda: Grid(np.eye(2), 0),
    "spacing must be a number or have 1": lambda: Grid(np.eye(2), [1, 1]),
    "classes must hold 2 distinct": lambda: Grid(np.eye(2), classes=["a", "a"]),
    "symmetric": lambda: MetricSpace([[0, 1], [2, 0]], np.eye(2)),
    "distances must be 0 on the diagonal": lambda: MetricSpace(np.ones((2, 2)), np.eye(2)),
    "distances is negative or NaN": lambda: MetricSpace([[0, nan], [nan, 0]], np.eye(2)),
    "distances has shape": lambda: MetricSpace(GAP, np.eye(3)),
    "own distances": lambda: train(MetricSpace(GAP, np.eye(2)), Ball(1, norm="l2")),
    "eps must be non-negative": lambda: Ball(-1),
    "eps must be a finite": lambda: Ball(nan),
    "eps must be a number": lambda: Ball("0.1"),
    "open ball with eps = 0": lambda: Ball(0, closed=False),
    "norm must be": lambda: Ball(1, norm=3),
    "tau must be positive": lambda: atv.TransportCost(0),
    "cost is negative": lambda: CustomCost([[0, -1], [1, 0]]),
    "cost must be 0 at distance 0": lambda: train(CELLS, CustomCost(lambda d: d + 1)),
    "cost has shape": lambda: train(CELLS, CustomCost(np.zeros((3, 3)))),
    "power of at least 1": lambda: train(PAIR, atv.TransportCost(1, power=0.5)),
    r"Samples\(X, y\)": lambda: train([0, 1]),
    r"Ball\(eps\)": lambda: train(PAIR, 0.5),
    "loss must be": lambda: train(loss="hinge"),
    "cross_entropy.*tv_weight": lambda: train(loss="cross_entropy", tv_weight=1),
    "tv_weight must be non-negative": lambda: train(tv_weight=-1),
    "tv_weight needs a Ball with eps > 0": lambda: train(PAIR, Ball(0), tv_weight=1),
    "names no class": lambda: train(constraints=[atv.MaxClassError(2, 0.1)]),
    "limit is a fraction": lambda: atv.MaxCleanError(5),
    "constraints must hold": lambda: train(constraints=[0.1]),
    "solver 'gurobbi'.*CLARABEL": lambda: train().solve("gurobbi"),
    "'flow' takes two classes.*CLARABEL": lambda: train(Samples(np.eye(3), [0, 1, 2])).solve(
        "flow"
    ),
    "HIGHS cannot.*CLARABEL": lambda: train(loss="cross_entropy").solve("HIGHS"),
    "tol must be positive": lambda: train().solve(tol=0),
    "time_limit must be non-negative": lambda: train().solve(time_limit=-1),
    "form must be": lambda: train().solve(form="both"),
    "refused solver_options": lambda: train().solve("CLARABEL", solver_options={"speed": 11}),
    "signal has shape": lambda: atv.Denoising(CELLS, Ball(1), [0, 1, 2], 1),
    "signal has NaN": lambda: atv.Denoising(CELLS, Ball(1), [0, nan], 1),
    "n_steps": lambda: atv.tv_flow([0, 1], atv.discretize(CELLS, Ball(1)), 1, 1.5),
    "cannot resolve.*'time'": lambda: (
        atv.discretize(
            Samples(pd.DataFrame({"x": [0, 1], "time": np.float32([1e9, 1e9 + 64])}), [0, 1]),
            Ball(1),
        ).n_nodes
    ),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        BAD[message]()


def huge_grid():
    return train(Grid(np.ones((2, 400, 400))), Ball(100))


def crowd(n, dimension, n_classes):
    X = np.random.default_rng(0).random((n, dimension))
    return train(Samples(X, np.arange(n) % n_classes), Ball(100))


TOO_LARGE = {
    "classes": lambda: Grid(np.ones((1000, 2))),
    "cells": lambda: Grid.from_functions([np.sum] * 2, [(0, 1)] * 3, 10_000),
    "distances": lambda: (
        MetricSpace.from_graph(csr_array((10**5, 10**5)), np.ones((2, 10**5))).distances
    ),
    "arcs": lambda: huge_grid().dual(),
    "points times classes": lambda: train(
        Samples(np.arange(40_000), np.arange(40_000) % 1000), constraints=[atv.MaxCleanError(0)]
    ),
    "nodes times classes": lambda: (
        atv.discretize(Samples(np.arange(8000), np.arange(8000) % 2000), Ball(0.1)).n_nodes
    ),
    "close pairs": lambda: crowd(40_000, 8, 2).space.n_nodes,
}


@pytest.mark.parametrize("what", TOO_LARGE)
def test_what_is_too_large_is_refused_at_once(what):
    start = time.process_time()
    with pytest.raises(atv.TooLargeError, match=rf"about [\d,]+ {what}.*limit is [\d,]+\. \w"):
        TOO_LARGE[what]()
    assert time.process_time() - start < 5


@pytest.mark.parametrize("y", [np.arange(600), np.arange(600) // 2 / 7])
def test_an_id_or_a_continuous_target_is_no_label(y):
    with pytest.raises(ValueError, match="not an ID or a continuous target"):
        Samples(np.arange(600), y)


def test_too_many_sources_for_lazy_rows_are_refused():
    problem = atv.AdversarialTraining(atv.Grid(np.ones((3, 1001, 1000))), atv.Ball(1))
    with pytest.raises(atv.TooLargeError, match="3,003,000 sources"):
        problem.solve("primal_dual")


def test_too_many_conflicts_are_not_listed_but_still_solved():
    problem = crowd(25, 2, 5)  # 250 pairs, and 6^5 - 26 conflicts
    with atv.memory_limit(1), pytest.raises(atv.TooLargeError, match=r"conflicts.*lazy"):
        problem.primal()
    solution = problem.solve()
    assert solution.lower <= 4 / 5 <= solution.upper


def test_the_arrays_of_the_caller_are_neither_changed_nor_kept():
    rng = np.random.default_rng(0)
    line = np.arange(6.0)
    given = {
        "X": rng.random((6, 2)),
        "y": np.arange(6) % 2,
        "weights": line.copy(),
        "masses": rng.random((2, 6)),
        "distances": np.abs(line - line[:, None]),
        "signal": rng.normal(size=6),
        "psi": rng.normal(size=32),
    }
    before = {name: array.copy() for name, array in given.items()}
    X, y, weights, masses, distances, signal, psi = given.values()
    problems = [
        train(Samples(X, y, weights), Ball(0.2)),
        train(MetricSpace(distances, masses)),
        train(Grid(masses), CustomCost(distances)),
        atv.Denoising(Grid(masses), Ball(1), signal, 0.5),
    ]
    solutions = [problem.solve() for problem in problems]
    solutions[0].classifier.predict(X)
    problems[1].certify(signal, psi)
    problems[3].certify(signal, psi)
    atv.subgradient(signal, problems[3].space)
    for name, array in given.items():
        assert np.array_equal(array, before[name]) and array.flags.writeable
        array[...] = 0
    for problem, solution in zip(problems, solutions, strict=True):
        assert problem.solve().upper == pytest.approx(solution.upper, abs=1e-6)


def test_an_attack_built_by_hand_leaves_its_arrays_writeable():
    source, target, share = np.arange(2), np.zeros(2, dtype=int), np.ones(2)
    problem = train(CELLS)
    assert problem.certify([0, 0], atv.Attack(problem.space, source, target, share)).certified
    assert source.flags.writeable and target.flags.writeable and share.flags.writeable
