"""The optimum, from a list of all conflicts or arcs and one call of HiGHS or Clarabel."""

import math
import warnings
from itertools import combinations
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

TIE, NEAR_TIE = 1e-12, 1e-8  # of an excess
MOST_EFFORT = 50_000  # see ``Attacker.effort``
CAP_SLACK = 2.0**-42  # by how much the package says that a cap may be exceeded
LP_SCALE = 2.0**20  # of the objective and the caps, so that HiGHS sees light sources
LP_ERROR = 2e-9
INFEASIBLE = 2  # a status of linprog


class UnsuitableError(Exception):
    """An instance has too many conflicts to list, or a near tie."""


class Conflicts(NamedTuple):
    """Safe scores have ``members @ scores <= limits``."""

    members: sparse.csr_array
    limits: np.ndarray
    pairs: np.ndarray  # all of them, in order
    refused: set  # the sizes of the sets that do not meet, though all their subsets do

    def violation(self, scores):
        return np.max(self.members @ scores - self.limits, initial=0)


class Arcs(NamedTuple):
    """Row i is at ``home[i]``. Each arc is a row, a node that it can move to, and a cost."""

    home: np.ndarray
    row: np.ndarray
    node: np.ndarray
    cost: np.ndarray


def allowed(excess, closed):
    if ((np.abs(excess) > TIE) & (np.abs(excess) < NEAR_TIE)).any():
        raise UnsuitableError
    return excess <= TIE if closed else excess < -TIE


def all_conflicts(attacker):
    """Size by size: each clique whose subsets all meet is tested. Implied rows are left out."""
    labels = attacker.labels
    is_rival = np.triu(labels != labels[:, None])
    pairs = sets = np.argwhere(
        allowed(np.where(is_rival, attacker.pair_excess(), 1), attacker.closed)
    )
    later = [set() for _ in labels]
    for first, second in pairs[:MOST_EFFORT].tolist():
        later[first].add(second)
    costs, refused, effort_left = {}, set(), MOST_EFFORT - len(pairs)
    while len(sets) and effort_left >= 0:
        size, level = sets.shape[1] + 1, list(map(tuple, sets.tolist()))
        costs.update(zip(level, attacker.costs(sets).tolist(), strict=True))
        grown = []
        for clique in _grown(level, later, costs):
            grown.append(clique)
            if (effort_left := effort_left - attacker.effort(size)) < 0:
                raise UnsuitableError
        sets = np.array(grown, dtype=int).reshape(-1, size)
        meet = allowed(attacker.set_excess(sets), attacker.closed) if grown else np.ones(0, bool)
        sets, refused = sets[meet], refused | ({size} if not meet.all() else set())
    if effort_left < 0 or not len(pairs):
        raise UnsuitableError
    return Conflicts(*_as_rows(costs, len(labels)), pairs, refused)


def _grown(level, later, known):
    for members in level:
        for last in sorted(set.intersection(*(later[member] for member in members))):
            if all((*part, last) in known for part in combinations(members, len(members) - 1)):
                yield (*members, last)


def _as_rows(costs, n_rows):
    free = (members for members, cost in costs.items() if not cost)
    implied = {part for members in free for part in combinations(members, len(members) - 1)}
    kept = [members for members in costs if members not in implied]
    columns, starts = np.concatenate(kept), np.cumsum([0, *map(len, kept)])
    matrix = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(kept), n_rows))
    return matrix, 1 + np.array([costs[members] for members in kept])


def all_arcs(attacker, nodes, home):
    row, node = np.nonzero(allowed(attacker.move_excess(nodes), attacker.closed))
    return Arcs(home, row, node, attacker.prices(nodes[node] - attacker.points[row]))


def least_error(labels, masses, conflicts, arcs, caps):
    """A bracket for the 0-1 loss. A cap is (label, limit), with None for the clean error.

    The variables are the scores and then, if there are arcs, f at each node and class.
    """
    n_rows, n_classes = len(labels), labels.max() + 1
    n_nodes = arcs.node.max() + 1 if arcs else 0
    identity = sparse.eye(n_rows + n_nodes * n_classes, format="csr")
    scores, f = identity[:n_rows], identity[n_rows:]
    rows = [(conflicts.members @ scores, conflicts.limits)] if conflicts else []
    if arcs:
        rows.append((scores[arcs.row] - f[arcs.node * n_classes + labels[arcs.row]], arcs.cost))
        rows.append((sparse.kron(sparse.eye(n_nodes), np.ones(n_classes)) @ f, np.ones(n_nodes)))
    matrix, limits = sparse.vstack([a for a, _ in rows]), np.concatenate([b for _, b in rows])
    # In 1 - x, a cap's row has small terms only.
    matrix, limits = -matrix, limits - matrix @ np.ones(matrix.shape[1])
    for label, limit in caps:
        counted = f[arcs.home * n_classes + labels] if label is None else scores
        row = sparse.csr_array(LP_SCALE * cap_weights(labels, masses, label)[None]) @ counted
        matrix = sparse.vstack([matrix, row])
        limits = np.append(limits, LP_SCALE * (limit + CAP_SLACK))
    options = {f"{side}_feasibility_tolerance": 1e-9 for side in ("primal", "dual")}
    found = linprog(LP_SCALE * masses @ scores, matrix, limits, bounds=(0, 1), options=options)
    if found.status == INFEASIBLE:
        return math.inf, math.inf
    if not found.success:
        raise UnsuitableError
    return found.fun / LP_SCALE - LP_ERROR, found.fun / LP_SCALE + LP_ERROR


def cap_weights(labels, masses, label):
    counted = masses if label is None else masses * (labels == label)
    return counted / counted.sum()


def power_loss(scores, alpha):
    with np.errstate(divide="ignore"):
        return -np.log(scores) if alpha == 1 else (1 - scores ** (1 - alpha)) / (1 - alpha)


def least_loss(masses, conflicts, alpha):
    """A bracket for a power loss, which holds however inexact Clarabel's scores and prices are."""
    g, (members, limits, *_) = cp.Variable(len(masses)), conflicts
    gains = cp.log(g) if alpha == 1 else cp.power(g, 1 - alpha) / (1 - alpha)
    rows = members @ g <= limits
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            problem = cp.Problem(cp.Maximize(len(masses) * masses @ gains), [rows, g <= 1])
            problem.solve("CLARABEL", direct_solve_method="qdldl")
        except cp.SolverError:
            raise UnsuitableError from None
    scores, prices = np.clip(g.value, 1e-300, 1), np.maximum(rows.dual_value, 0) / len(masses)
    scores /= max(1, (members @ scores / limits).max())
    pull = members.T @ prices
    best = (masses / np.maximum(pull, masses)) ** (1 / alpha)
    lower = masses @ power_loss(best, alpha) + pull @ best - prices @ limits
    return lower - TIE, masses @ power_loss(scores, alpha) + TIE
