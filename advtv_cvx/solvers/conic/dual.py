"""The one statement of each dual: a maximum over the walks Psi on given arcs."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array

from advtv_cvx._arrays import Floats, Ints, summing_matrix
from advtv_cvx.model.calculus import divergence_matrix
from advtv_cvx.model.spaces.base import Arcs
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.conic.primal import LEAST_DIVISOR


class Dual(NamedTuple):
    """``masses`` weighs f at the ``entries``, each of which is class * n_targets + target."""

    problem: cp.Problem
    psi: cp.Expression
    multipliers: cp.Variable | None
    masses: cp.Expression
    entries: Ints


def dual(statement: Statement, arcs: Arcs, n_targets: int, limits: Floats) -> Dual:
    """A multiplier times a walk is not linear, so with caps a row of Psi sums to its weight."""
    sources = statement.space.sources
    psi = cp.Variable(len(arcs), name="Psi")
    flow = cp.multiply(sources.mass[arcs.source], psi)
    clean, multipliers = statement.clean_ratio * sources.mass, None
    if statement.caps:
        multipliers = cp.Variable(len(limits), name="multipliers", nonneg=True)
        clean_caps, robust_caps = statement.cap_weights
        clean = clean + csr_array(clean_caps.T) @ multipliers
        row_sums = statement.ratio + csr_array((robust_caps / sources.mass).T) @ multipliers
    else:
        flow, row_sums = statement.ratio * flow, np.ones(len(sources))
    entries = _entries(statement, arcs, n_targets)
    masses = _masses(statement, arcs, n_targets, entries, flow, clean)
    value, cones = _least_loss(statement, masses, entries % n_targets)
    if statement.space.has_costs:
        value -= arcs.cost @ flow
    if multipliers is not None:
        value -= limits @ multipliers
    is_walk = [psi >= 0, summing_matrix(arcs.source, len(sources)) @ psi == row_sums]
    return Dual(cp.Problem(cp.Maximize(value), cones + is_walk), psi, multipliers, masses, entries)


def _entries(statement: Statement, arcs: Arcs, n_targets: int) -> Ints:
    """Where a class cannot arrive it is left out: its cone would have no interior."""
    space, label = statement.space, statement.space.sources.label
    first_of_class = n_targets * np.arange(space.n_classes)
    if statement.fidelity:
        return np.arange(space.n_classes * n_targets)
    entries = [first_of_class[label[arcs.source]] + arcs.node]
    if statement.clean_ratio < 0:  # a mass of 0 then beats a negative one
        entries.append(np.add.outer(first_of_class, space.sources.home).ravel())
    return np.unique(np.concatenate(entries))


def _masses(
    statement: Statement,
    arcs: Arcs,
    n_targets: int,
    entries: Ints,
    flow: cp.Expression,
    clean: cp.Expression | Floats,
) -> cp.Expression:
    """a = rho - tv_weight div, or for denoising -tv_weight div."""
    space, sources = statement.space, statement.space.sources
    size = space.n_classes * n_targets
    at_home = summing_matrix(sources.label * n_targets + sources.home, size)[entries]
    if statement.caps or space.eps < LEAST_DIVISOR or not statement.loss.is_error_rate:
        # Where the rows' sums vary, or there is no TV, say it by the arrivals.
        arrivals = summing_matrix(sources.label[arcs.source] * n_targets + arcs.node, size)[entries]
        return at_home @ clean + arrivals @ flow
    rho = at_home @ (clean + statement.ratio * sources.mass)
    return rho - space.eps * (divergence_matrix(space, arcs, n_targets)[entries] @ flow)


def _least_loss(
    statement: Statement, masses: cp.Expression, node: Ints
) -> tuple[cp.Expression, list[cp.Constraint]]:
    """The least that any u pays against these masses, and the constraints that define it."""
    if not statement.fidelity:
        return statement.loss.bayes_program(masses, node)
    volume, signal = statement.fidelity
    pull = pull_of(statement, masses)
    return cp.sum(cp.multiply(pull, signal)) - cp.sum_squares(pull) / (2 * volume), []


def pull_of(statement: Statement, masses: cp.Expression) -> cp.Expression:
    """For denoising: tv_weight times the divergence, in the shape of u."""
    space = statement.space
    by_class = cp.reshape(-masses, (space.n_nodes, space.n_classes), order="F")
    return by_class[:, 1] - by_class[:, 0] if len(statement.u_shape) == 1 else by_class
