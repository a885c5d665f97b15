"""The nonlocal gradient as a sparse matrix, and its operator norm."""

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.model.calculus import difference_matrix
from advtv_cvx.model.functions import require_tv
from advtv_cvx.model.spaces.finite import Discretization, require_discretization
from advtv_cvx.model.validation import finite_array, first_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DENSE_COLUMNS = 1000  # up to here, all eigenvalues take a fraction of a second
POWER_STEPS = 20
LEAST_ENTRY = 1e-100  # keeps a vector positive, and its products within the range of floats
NORM_ROUNDING = 1e-8  # relative; more than a sum over all arcs can lose

_MATRICES: "WeakKeyDictionary[Discretization, dict[bool, csr_array]]" = WeakKeyDictionary()


def gradient_matrix(space: Discretization, *, by_class: bool = False) -> "csr_array":
    """The SciPy CSR array G with ``G @ u.ravel() == nonlocal_gradient(u, space)``.

    It has a row for each of ``space.arcs``, and a column for each node. With ``by_class`` it is for
    a u of shape nodes x classes, and has a column for each entry of that. ``-G.T`` is the
    divergence, and ``gradient_norm`` bounds the norm. G holds no masses and no signs of classes:
    see ``walk_field``.
    """
    return shared_gradient_matrix(space, by_class).copy()


def shared_gradient_matrix(space: Discretization, by_class: bool) -> "csr_array":
    """``gradient_matrix``, built once for each space. It must not be changed."""
    require_tv(require_discretization(space), "The nonlocal calculus")
    matrices = _MATRICES.setdefault(space, {})
    if by_class not in matrices:
        arcs, sources = space.arcs, space.sources
        end, start, n_columns = arcs.node, sources.home[arcs.source], space.n_nodes
        if by_class:
            label, n_classes = sources.label[arcs.source], space.n_classes
            end, start = end * n_classes + label, start * n_classes + label
            n_columns *= n_classes
        matrices[by_class] = difference_matrix(start, end, n_columns, space.eps)
    return matrices[by_class]


def gradient_norm(
    space: Discretization,
    *,
    by_class: bool = False,
    arc_weights: Any = None,
    node_weights: Any = None,
) -> float:
    """An upper bound L on the operator norm of G = ``gradient_matrix(space, by_class=by_class)``:

        sum(arc_weights * (G @ u)**2)  <=  L**2 * sum(node_weights * u**2)   for every u.

    Both weights are 1 by default, which gives the largest singular value of G. ``node_weights``
    are positive, one for each node or for each column of G.

    For a step size, pass the masses, ``arc_weights=space.sources.mass[space.arcs.source]``. A
    primal-dual method on the TV then converges if tau * sigma * L**2 < 1, where psi moves by sigma
    times the signed gradient, and u by tau times the divergence over ``node_weights``.

    L is the norm to 7 digits if G has up to 1,000 columns, and at most sqrt(2) times it beyond.
    """
    from scipy.sparse import diags_array

    matrix = shared_gradient_matrix(space, by_class)
    n_arcs, n_columns = matrix.shape
    on_arcs = _weights(arc_weights, "arc_weights", [n_arcs])
    on_nodes = _weights(node_weights, "node_weights", [space.n_nodes, n_columns])
    if not on_nodes.all():
        raise ValueError(f"node_weights must be positive, unlike {first_rows(on_nodes == 0)}.")
    roots = np.sqrt(np.repeat(on_nodes, n_columns // len(on_nodes)))
    weighted = diags_array(np.sqrt(on_arcs)) @ matrix @ diags_array(1 / roots)
    unit = float(np.abs(weighted.data).max(initial=0))
    if not unit:
        return 0.0
    weighted = weighted / unit  # so that no square leaves the range of floats
    if n_columns <= DENSE_COLUMNS:
        square = np.linalg.eigvalsh((weighted.T @ weighted).toarray())[-1]
    else:
        square = _eigenvalue_bound(abs(weighted), roots)
    return unit * float(np.sqrt(square)) * (1 + NORM_ROUNDING)


def _weights(value: Any, name: str, sizes: list[int]) -> Floats:
    if value is None:
        return np.ones(sizes[0])
    weights = finite_array(value, name).ravel()
    if len(weights) not in sizes:
        wanted = " or ".join(map(str, dict.fromkeys(sizes)))
        raise ValueError(f"{name} has {len(weights)} entries, but must have {wanted}.")
    if (weights < 0).any():
        raise ValueError(f"{name} must not be negative, unlike {first_rows(weights < 0)}.")
    return weights


def _eigenvalue_bound(sizes: "csr_array", vector: Floats) -> float:
    """No eigenvalue of A.T @ A is larger, for any A whose entries have these sizes.

    By Collatz and Wielandt, the largest ratio below is such a bound for every positive vector.
    From the roots of the node weights it is twice the largest diagonal entry, and then it falls.
    """
    bound = np.inf
    for _ in range(POWER_STEPS):
        vector = np.maximum(vector / vector.max(), LEAST_ENTRY)
        image = sizes.T @ (sizes @ vector)
        bound = min(bound, float((image / vector).max()))
        vector = image
    return bound
