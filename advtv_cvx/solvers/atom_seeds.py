"""Guessing the arcs of a user's own problem by first-order rounds, before a conic solver sees it.

This covers problems that CVXPY reduces to linear rows and a separable objective. Only the choice
of rows comes out of it, so a poor guess costs time and nothing else.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array, vstack

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import time_left
from advtv_cvx.atoms.tv import class_values
from advtv_cvx.solvers.atom_scores import Scores
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
from advtv_cvx.solvers.first_order.program import Answer, Program
from advtv_cvx.solvers.lazy import SEED_ROUNDS
from advtv_cvx.solvers.settings import Stopwatch

FAR = 1e9  # stands for no bound
EARLY_ITERATIONS, LATE_ITERATIONS = 192, 448  # a round; with no bounds there is no gap to stop on


class AffineMap(NamedTuple):
    """An expression in terms of CVXPY's own variables x: ``matrix @ x + offset``."""

    matrix: csr_array
    offset: Floats


class Seeding(NamedTuple):
    """Whether any first-order round ran, and whether the last left few arcs missing."""

    ran: bool
    is_ready: bool


def seed(
    objective: Any, constraints: list[cp.Constraint], scores: list[Scores], scale: float, tol: float
) -> Seeding:
    """Choose the rows of each of ``scores``.

    ``objective`` is ``scale`` times the user's.
    """
    reduced = _reduce(objective, constraints, scores)
    if reduced is None:
        return Seeding(ran=False, is_ready=False)
    base, maps = reduced
    engine = FirstOrderEngine(Stopwatch(), EARLY_ITERATIONS)
    x, missing = np.clip(0.0, base.low, base.high), np.inf
    prices: Floats = np.zeros(len(base.limits))
    for _ in range(SEED_ROUNDS):
        blocks = [(base.matrix, base.limits, base.row_weights, prices)]
        for s, (g, f) in zip(scores, maps, strict=True):
            sources, (source, node) = s.space.sources, s.rows.entries.T
            entry = sources.label[source] * s.space.n_nodes + node
            rows, limits = g.matrix[source] - f.matrix[entry], f.offset[entry] + s.rows.costs
            blocks.append((rows, limits, sources.mass[source] * scale, s.rows.multipliers * scale))
        matrices, *vectors = zip(*blocks, strict=True)
        limits, weights, start = map(np.concatenate, vectors)
        matrix = vstack(matrices, format="csr")
        program = replace(base, matrix=matrix, limits=limits, row_weights=weights)
        x, multipliers, _ = engine(program, 0.0, Answer(x, start))
        if not np.abs(x).max() < FAR / 2:
            return Seeding(ran=True, is_ready=False)
        prices, *parts = np.split(multipliers, np.cumsum([len(block[1]) for block in blocks])[:-1])
        for s, part, (g, f) in zip(scores, parts, maps, strict=True):
            s.take(
                (f.matrix @ x + f.offset).reshape(-1, s.space.n_nodes).T, g.matrix @ x, part / scale
            )
            s.add_violated(tol / 20, may_drop=True)
        missing = sum(s.missing for s in scores)
        if missing < 10 * tol or time_left() <= 0:
            break
        engine.max_iterations = EARLY_ITERATIONS if missing > 0.03 else LATE_ITERATIONS
    for s in scores:
        s.keep_used_rows()
    return Seeding(ran=True, is_ready=missing < 1000 * tol)


def _reduce(
    objective: Any, constraints: list[cp.Constraint], scores: list[Scores]
) -> tuple[Program, list[tuple[AffineMap, AffineMap]]] | None:
    """The problem without its arcs, and each g and f; None if it has other cones."""
    probes = []
    for s in scores:
        label, node = np.divmod(np.arange(s.space.n_classes * s.space.n_nodes), s.space.n_nodes)
        probes += [s.variable, class_values(s.argument, label, node)]
    # These constraints are there only to be read back from the last rows.
    problem = cp.Problem(objective, constraints + [probe <= 0 for probe in probes])
    data = problem.get_problem_data(cp.CLARABEL, ignore_dpp=True)[0]
    matrix, limits, n_equal = csr_array(data["A"]), data["b"], data["dims"].zero
    curvature = data["P"].diagonal() if "P" in data else np.zeros(matrix.shape[1])
    is_separable = "P" not in data or data["P"].count_nonzero() == np.count_nonzero(curvature)
    if n_equal + data["dims"].nonneg < len(limits) or not is_separable:
        return None
    ends = len(limits) - np.cumsum([0] + [probe.size for probe in probes[::-1]])[::-1]
    maps = [AffineMap(matrix[start:stop], -limits[start:stop]) for start, stop in pairwise(ends)]
    base = _program(matrix[: ends[0]], limits[: ends[0]], n_equal, data["c"], curvature)
    return base, list(zip(maps[::2], maps[1::2], strict=True))


def _program(
    matrix: csr_array, limits: Floats, n_equal: int, linear: Floats, curvature: Floats
) -> Program:
    """An equality becomes two rows, and a row with one entry a bound."""
    matrix = vstack([-matrix[:n_equal], matrix], format="csr")
    limits = np.append(-limits[:n_equal], limits)
    matrix.eliminate_zeros()
    counts, size = np.diff(matrix.indptr), len(linear)
    single = matrix[counts == 1]
    ends, low, high = limits[counts == 1] / single.data, np.full(size, -FAR), np.full(size, FAR)
    np.minimum.at(high, single.indices[single.data > 0], ends[single.data > 0])
    np.maximum.at(low, single.indices[single.data < 0], ends[single.data < 0])
    matrix = matrix[counts > 1]
    return replace(
        Program.blank(size),
        linear=linear,
        quadratic=curvature,
        low=low,
        high=high,
        matrix=matrix,
        limits=limits[counts > 1],
        # As if each row's entries were about 1.
        row_weights=counts[counts > 1] / abs(matrix).sum(axis=1),
    )
