"""Each objective as every CVXPY solver gets it, written with the atoms as in the papers."""

from typing import NamedTuple

import cvxpy as cp

from advtv_cvx.atoms.tv import CTransform, NonlocalTV, at_home
from advtv_cvx.model.statements.base import Statement

LEAST_DIVISOR = 1e-290  # below this eps, the coefficients of the TV can overflow


class Primal(NamedTuple):
    """``problem`` has the constraints ``domain``, and then each of ``errors`` within its cap."""

    problem: cp.Problem
    u: cp.Variable
    domain: list[cp.Constraint]
    errors: list[cp.Expression]


def primal(statement: Statement, *, integer: bool = False) -> Primal:
    u = cp.Variable(statement.u_shape, name="u", integer=integer)
    domain = [] if statement.fidelity else _simplex(u)
    errors = [
        robust @ (1 - CTransform(u, statement.space))
        if cap.is_under_attack
        else clean @ (1 - at_home(u, statement.space))
        for cap, clean, robust in zip(statement.caps, *statement.cap_weights, strict=True)
    ]
    caps = [error <= cap.limit for error, cap in zip(errors, statement.caps, strict=True)]
    problem = cp.Problem(cp.Minimize(_objective(statement, u)), domain + caps)
    return Primal(problem, u, domain, errors)


def _objective(statement: Statement, u: cp.Variable) -> cp.Expression:
    space, mass = statement.space, statement.space.sources.mass
    if not space.eps or not statement.loss.is_error_rate:
        return mass @ statement.loss.expression(CTransform(u, space))
    if statement.fidelity:
        volume, signal = statement.fidelity
        return volume / 2 * cp.sum_squares(u - signal) + _weighted_tv(statement, u)
    return mass @ (1 - at_home(u, space)) + _weighted_tv(statement, u)


def _weighted_tv(statement: Statement, u: cp.Variable) -> cp.Expression:
    space = statement.space
    if space.eps < LEAST_DIVISOR:
        return statement.ratio * space.sources.mass @ (at_home(u, space) - CTransform(u, space))
    return statement.ratio * space.eps * NonlocalTV(u, space)


def _simplex(u: cp.Variable) -> list[cp.Constraint]:
    return [u >= 0, u <= 1] if u.ndim == 1 else [u >= 0, cp.sum(u, axis=1) == 1]
