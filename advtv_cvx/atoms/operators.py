"""The nonlocal gradient and divergence, on arrays and on CVXPY expressions."""

from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx.model.calculus import gradient_matrix
from advtv_cvx.model.functions import flat_shape
from advtv_cvx.model.spaces.finite import Discretization, require_discretization
from advtv_cvx.model.validation import finite_array


def nonlocal_gradient(u: Any, space: Discretization) -> Any:
    """(u(z) - u(x_i)) / eps on each arc (i, z) of ``space.arcs``.

    For u of shape nodes x classes, each arc reads the column of its source's class. An array gives
    an array, and an expression an expression.
    """
    n_nodes = require_discretization(space).n_nodes
    is_expression = isinstance(u, cp.Expression)
    values = u if is_expression else finite_array(u, "u")
    cells = space.data.node_shape
    shape = (
        (n_nodes,) if values.shape in ((n_nodes,), cells) else flat_shape(values.shape, space, "u")
    )
    reshape = cp.reshape if is_expression else np.reshape
    matrix = gradient_matrix(space, classwise=len(shape) == 2)
    return matrix @ reshape(reshape(values, shape, order="C"), (matrix.shape[1],), order="F")


def nonlocal_divergence(field: Any, space: Discretization, *, by_class: bool = False) -> Any:
    """(outflow - inflow) / eps at each node, for a ``field`` of masses on ``space.arcs``.

    It is minus the adjoint of the gradient: <field, grad u> = -<div field, u>. With ``by_class``
    the result is nodes x classes, and column k counts the arcs of class k. The field of a walk psi
    is ``psi * space.sources.mass[space.arcs.source]``.
    """
    is_expression = isinstance(field, cp.Expression)
    values = field if is_expression else finite_array(field, "field")
    if values.shape != (require_discretization(space).n_arcs,):
        raise ValueError(f"field has shape {values.shape}, but the space has {space.n_arcs} arcs.")
    divergence = -gradient_matrix(space, classwise=by_class).T @ values
    reshape = cp.reshape if is_expression else np.reshape
    shape = (space.n_nodes, space.n_classes)
    return reshape(divergence, shape, order="F") if by_class else divergence
