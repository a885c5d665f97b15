"""The primal and dual problems in full, written as the papers write them."""

from typing import Any

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.atoms.operators import nonlocal_divergence
from advtv_cvx.atoms.tv import adversarial_risk, c_transform, clean_risk, nonlocal_tv
from advtv_cvx.model.caps import MaxCleanError
from advtv_cvx.model.spaces.finite import Discretization
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.statements.training import Training


def primal(statement: Statement, space: Discretization) -> cp.Problem:
    if isinstance(statement, Proximal):
        u = cp.Variable(statement.signal.shape, name="u")
        fidelity = statement.volume / 2 * cp.sum_squares(u - statement.signal)
        return cp.Problem(cp.Minimize(fidelity + statement.tv_weight * nonlocal_tv(u, space)))

    if space.n_classes == 2:
        u = cp.Variable(space.n_nodes, name="u")
        constraints = [u >= 0, u <= 1]
    else:
        u = cp.Variable((space.n_nodes, space.n_classes), name="u")
        constraints = [u >= 0, cp.sum(u, axis=1) == 1]
    if not statement.loss.is_error_rate:
        objective = -space.sources.mass @ cp.log(c_transform(u, space))
    elif space.eps:
        objective = clean_risk(u, space) + statement.ratio * space.eps * nonlocal_tv(u, space)
    else:
        objective = adversarial_risk(u, space)
    for cap, robust in zip(statement.caps, statement.cap_weights[1], strict=True):
        is_clean = isinstance(cap, MaxCleanError)
        error = clean_risk(u, space) if is_clean else robust @ (1 - c_transform(u, space))
        constraints.append(error <= cap.limit)
    return cp.Problem(cp.Minimize(objective), constraints)


def dual(statement: Statement, space: Discretization) -> cp.Problem:
    arcs, sources = space.arcs, space.sources
    psi = cp.Variable(len(arcs), name="Psi")
    row_sums = _sum_into(arcs.source, len(sources)) @ psi
    if isinstance(statement, Training) and statement.caps:
        return _capped_dual(statement, space, psi, row_sums)
    is_walk = [psi >= 0, row_sums == 1]
    flow = cp.multiply(sources.mass[arcs.source], psi)

    if isinstance(statement, Proximal):
        div = nonlocal_divergence(flow, space, by_class=True)
        pull = statement.tv_weight * (div[:, 1] - div[:, 0] if statement.signal.ndim == 1 else div)
        value = cp.sum(cp.multiply(pull, statement.signal))
        return cp.Problem(
            cp.Maximize(value - cp.sum_squares(pull) / (2 * statement.volume)), is_walk
        )

    if not statement.loss.is_error_rate:
        # The entropy of the label, given the attacked point.
        nu = _arrivals(flow, space)
        totals = cp.sum(nu, axis=1, keepdims=True) @ np.ones((1, space.n_classes))
        # Where a class cannot arrive, its cone would have no interior.
        reached = np.nonzero(_arrivals(cp.Constant(np.ones(len(arcs))), space).value)
        value = -cp.sum(cp.rel_entr(nu[reached], totals[reached]))
    elif space.eps:
        div = nonlocal_divergence(flow, space, by_class=True)
        value = 1 - cp.sum(cp.max(space.masses.T - statement.ratio * space.eps * div, axis=1))
    else:
        value = 1 - cp.sum(cp.max(_arrivals(flow, space), axis=1)) - arcs.cost @ flow
    return cp.Problem(cp.Maximize(value), is_walk)


def _capped_dual(
    statement: Training, space: Discretization, psi: cp.Variable, row_sums: cp.Expression
) -> cp.Problem:
    """A multiplier times a walk is not linear, so each row of Psi carries its source's weight."""
    sources, ratio = space.sources, statement.ratio
    multipliers = cp.Variable(len(statement.caps), name="multipliers", nonneg=True)
    clean_caps, robust_caps = statement.cap_weights
    clean = (1 - ratio) * sources.mass + csr_array(clean_caps.T) @ multipliers
    robust = ratio + csr_array((robust_caps / sources.mass).T) @ multipliers
    flow = cp.multiply(sources.mass[space.arcs.source], psi)
    a = _by_node(clean, sources.label, sources.home, space) + _arrivals(flow, space)
    value = cp.sum(a) - cp.sum(cp.max(a, axis=1)) - space.arcs.cost @ flow
    return cp.Problem(
        cp.Maximize(value - statement.limits @ multipliers), [psi >= 0, row_sums == robust]
    )


def _arrivals(flow: cp.Expression, space: Discretization) -> Any:
    return _by_node(flow, space.sources.label[space.arcs.source], space.arcs.node, space)


def _by_node(masses: cp.Expression | Floats, label: Ints, node: Ints, space: Discretization) -> Any:
    shape = (space.n_nodes, space.n_classes)
    totals = _sum_into(label * space.n_nodes + node, shape[0] * shape[1]) @ masses
    return cp.reshape(totals, shape, order="F")


def _sum_into(index: Ints, size: int) -> csr_array:
    return csr_array((np.ones(len(index)), (index, np.arange(len(index)))), (size, len(index)))
