"""From a user's own u to a classifier."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Bools, Floats
from advtv_cvx.atoms.colour import require_classifier
from advtv_cvx.atoms.internals import dense
from advtv_cvx.atoms.linear import Linear
from advtv_cvx.atoms.tv import attackable
from advtv_cvx.certificates.given import classifier_on_nodes
from advtv_cvx.certificates.repair import repair_classifier
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.functions import by_class, node_values
from advtv_cvx.model.spaces.finite import Discretization
from advtv_cvx.model.statements.training import Training
from advtv_cvx.model.validation import first_rows

SOLVER_ERROR = 1e-3  # how far a solver may leave a probability outside its constraints


def to_classifier(u: Any, space: Discretization) -> Classifier:
    """The classifier with the probabilities u: a solved expression, or an array on the nodes.

    On samples it equals u at the data points, and answers anywhere in R^d. Wherever the attacker
    moves a source, it keeps that source's ``c_transform(u, space)``. So its ``risk_bound`` is
    ``adversarial_risk(u, space)``, once a solver's small violations of the simplex are repaired.
    """
    if isinstance(u, Linear):
        raise TypeError(
            "A Linear holds no probabilities, and is a classifier as it is: predict from "
            "X @ w.value + b.value. worst_margin tells which sources it keeps under attack."
        )
    if u is not None:
        require_classifier(u, space, "to_classifier")
    if u is None or (value := attackable(u, space).value) is None:
        raise ValueError("u has no value. Solve its problem first, and check the status.")
    f = by_class(node_values(dense(value), space, "u"))
    _require_probabilities(f, space.node_domain)
    training = Training.checked(space.original)
    return repair_classifier(training, classifier_on_nodes(f, space))[0]


def _require_probabilities(f: Floats, domain: Bools | None) -> None:
    is_off = (f.min(axis=1) < -SOLVER_ERROR) | (np.abs(f.sum(axis=1) - 1) > SOLVER_ERROR)
    if domain is not None:
        is_off &= domain
    if is_off.any():
        raise ValueError(
            f"u must hold probabilities, unlike its {first_rows(is_off)}. Constrain a vector to "
            "[0, 1], and the rows of a matrix to be non-negative and sum to 1."
        )
