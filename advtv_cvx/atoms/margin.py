"""The margin that a linear classifier keeps under attack."""

from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx._limits import MAX_NODE_VALUES, check_size
from advtv_cvx.atoms.linear import Linear
from advtv_cvx.atoms.tv import c_transform
from advtv_cvx.model.spaces.finite import Discretization


def worst_margin(w: Any, b: Any, space: Discretization) -> cp.Expression:
    """m_i = min over the reach of x_i, and over the classes j other than its own k, of f_k - f_j.

    Here f(x) = x @ w + b, with ``w`` of shape d x K. For two classes ``w`` may be a vector: a
    positive x @ w + b then means the second class, and m_i = +-(x_i @ w + b) - eps |w|, in the
    dual norm. For a Box, its support function takes the norm's place. There is one concave entry
    for each source.

    A loss that falls as the margin grows, such as ``cp.pos(1 - m)`` or ``cp.logistic(-m)``, is at
    its worst exactly at m.
    """
    given = Linear(w, b)
    f, n_classes = given.by_class(space, top=0.0), space.n_classes
    if space.has_costs:
        raise ValueError(
            f"worst_margin needs a Ball or a Box, not {space.adversary!r}: how far an attacker "
            "pays to go depends on the loss. For the hinge loss, use "
            "cp.pos(1 - c_transform(Linear(w, b), space)), with two classes that meet at u = 1/2."
        )
    if n_classes == 1:
        raise ValueError("A margin needs two classes, and the data has one.")
    if given.w.ndim == 1:  # f = (-u, u) holds the margins already
        return c_transform(f, space)
    size = len(space.sources) * n_classes
    check_size(size, MAX_NODE_VALUES, "sources times classes", "Use fewer points or classes.")
    # Each shift sets every class against another rival.
    rivals = [np.roll(np.arange(n_classes), shift) for shift in range(1, n_classes)]
    leads = [Linear(f.w - f.w[:, rival], f.b - f.b[rival]) for rival in rivals]
    return cp.min(cp.vstack([c_transform(lead, space) for lead in leads]), axis=0)
