"""The nonlocal gradient and divergence, and the walks that test them: arrays or expressions."""

from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import summing_matrix
from advtv_cvx.atoms.colour import by_channel, is_colour
from advtv_cvx.model.functions import flat_shape
from advtv_cvx.model.gradient import shared_gradient_matrix
from advtv_cvx.model.spaces.finite import Discretization, require_discretization
from advtv_cvx.model.validation import finite_array, whole_number
from advtv_cvx.model.walks import require_on_arcs


def nonlocal_gradient(u: Any, space: Discretization) -> Any:
    """(u(z) - u(x_i)) / eps on each arc (i, z) of ``space.arcs``.

    For u of shape nodes x classes, each arc reads the column of its source's class. An array gives
    an array, and an expression an expression. ``gradient_matrix`` is this map as a matrix. A colour
    image gives arcs x channels.

    The TV is the maximum over walks psi of the sum of ``walk_field(psi, space)`` times this, entry
    by entry. For nodes x classes, give ``walk_field`` ``by_class=True``. A colour image needs a
    walk for each channel: see ``walk_variable``.
    """
    if is_colour(u, space):
        return shared_gradient_matrix(space, False) @ by_channel(u, space)
    n_nodes = require_discretization(space).n_nodes
    values = _operand(u, "u")
    is_vector = values.shape in ((n_nodes,), space.node_shape)
    by_class = not is_vector and len(flat_shape(values.shape, space, "u")) == 2
    return shared_gradient_matrix(space, by_class) @ values.flatten(order="C")


def nonlocal_divergence(field: Any, space: Discretization, *, by_class: bool = False) -> Any:
    """(outflow - inflow) / eps at each node, for a ``field`` of masses on ``space.arcs``.

    It is minus the gradient's adjoint: ``<field, grad u> = -<div field, u>``. With ``by_class``
    the result is nodes x classes, and column k counts the arcs of class k. A field of shape
    arcs x channels gives nodes x channels.

    The field of a walk psi is ``walk_field(psi, space, by_class=by_class)``: psi times the masses,
    with a sign for each class. The TV is the maximum over walks of ``-<div field, u>``.
    """
    values = _on_arcs(field, "field", space, by_class)
    divergence = -(shared_gradient_matrix(space, by_class).T @ values)
    if by_class:
        return divergence.reshape((space.n_nodes, space.n_classes), order="C")
    return divergence


def walk_field(psi: Any, space: Discretization, *, by_class: bool = False) -> Any:
    """The signed mass that a walk ``psi`` puts on each arc: [Psi; rho] of Bungert and Schmitt.

    It is psi times the mass of the arc's source, times a sign. For a vector u, the probability of
    the second of two classes, the sign is + for the first class, which seeks a high u, and - for
    the second. For u of shape nodes x classes, pass ``by_class=True``: the sign is then - for every
    class, since each seeks a low value in its own column. Either way, by their Theorem 4,

        TV(u) = max of  sum(field * nonlocal_gradient(u, space))
              = max of  -sum(u * nonlocal_divergence(field, space, by_class=by_class))

    over the psi of ``walk_variable``. At a maximiser, minus that divergence is a subgradient.

    Both products are entry by entry (``cp.multiply``), with a grid's axes of u flattened into one.
    For a colour image psi and the field are arcs x channels, since each channel has its own walk.
    """
    values = _on_arcs(psi, "psi", space, by_class)
    if not by_class and space.n_classes != 2:
        raise ValueError(
            f"A vector u stands for two classes, but the space has {space.n_classes}. "
            "Pass by_class=True, for a u of shape nodes x classes."
        )
    mass, label = space.sources.mass, space.sources.label
    signed_mass = -mass if by_class else np.where(label == 0, mass, -mass)
    multiply = cp.multiply if isinstance(values, cp.Expression) else np.multiply
    weights = signed_mass[space.arcs.source]
    return multiply(weights if values.ndim == 1 else weights[:, None], values)


def walk_variable(
    space: Discretization, *, n_channels: int | None = None
) -> tuple[cp.Variable, list[cp.Constraint]]:
    """``(psi, constraints)``: the set of test functions Psi, which are the attacker's walks.

    ``psi[a]`` is the share of the source ``space.arcs.source[a]`` that moves to
    ``space.arcs.node[a]``. The constraints say that it is non-negative, and sums to 1 over the arcs
    of each source. It holds neither masses nor signs: ``walk_field`` adds those, and states the TV
    as a maximum over this set. ``problem.certify`` takes ``psi.value`` as the attack.

    For a colour image on a grid's space, pass ``n_channels``: psi is then arcs x channels, with a
    walk in each column. The ``space`` of a colour ``Denoising`` has arcs for each channel already.
    """
    arcs = require_discretization(space).modelled_arcs()
    channels = () if n_channels is None else (whole_number(n_channels, "n_channels"),)
    shape = (len(arcs), *channels)
    require_on_arcs(shape, space, "A walk with n_channels")
    psi = cp.Variable(shape, name="Psi")
    return psi, [psi >= 0, summing_matrix(arcs.source, len(space.sources)) @ psi == 1]


def _on_arcs(value: Any, name: str, space: Discretization, by_class: bool) -> Any:
    values = _operand(value, name)
    require_on_arcs(values.shape, space, name)
    if by_class and values.ndim == 2:
        raise ValueError(
            f"With by_class, {name} must be a vector over the arcs, not of shape {values.shape}: "
            "columns are an image's channels, and an image has no classes."
        )
    return values


def _operand(value: Any, name: str) -> Any:
    """An expression, or finite floats. A copy of those would take as long as the product."""
    if isinstance(value, cp.Expression):
        return value
    if type(value) is np.ndarray and value.dtype == np.float64 and np.isfinite(value).all():
        return value
    return finite_array(value, name)
