"""A model on the optimal attack, and a linear model on its worst."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.adversaries.gain import require_numbers
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.making import make_space
from advtv_cvx.model.validation import first_rows
from advtv_cvx.results.solution import TrainingSolution, require_training
from advtv_cvx.studies.robustness.asking import fitted_columns, predicted_labels
from advtv_cvx.studies.robustness.kinds import is_linear
from advtv_cvx.studies.robustness.labels import (
    answered_classes,
    class_indices,
    listed_labels,
    require_labels,
)
from advtv_cvx.studies.robustness.linear import MODEL_ROUNDING, Rule


def attack_error(model: Any, solution: TrainingSolution) -> float:
    """The error of ``model.predict`` on the optimal attack: sum of nu_k(z) over predict(z) != k.

    This is not the model's robust error, and must not be used to rank models; see ``robust_error``.
    The attack is not aimed at the model, so one that has learnt the rows by heart can score the
    floor here and yet be fooled on most of them. Against a transport cost, subtract
    ``solution.transport_cost``. ``predict`` gets a data frame if the data had column names, images
    if it had those, and node indices on a metric space.
    """
    space = require_training(solution, "attack_error").statement.space
    arrivals = solution.attack.listed_arrivals()
    support, data = arrivals.support(), space.data
    points = solution.attack.locate(support)
    guess = np.full(arrivals.n_targets, -1)
    guess[support] = answered_classes(model, predicted_labels(model, points, space), data)
    truth = class_indices(space.classes, data.classes)[arrivals.label]
    return float(arrivals.mass.sum(where=guess[arrivals.target] != truth))


def linear_robust_error(model: Any, data: Data, ball: Budgeted) -> float:
    """The exact robust error of the classifier argmax_k (``coef_[k]`` . x + ``intercept_[k]``).

    With one row of coefficients, a positive value means the second of ``classes_``. A point x of
    class k is lost when, for some other class j and in the dual norm,

        (w_k - w_j) . x + b_k - b_j  <=  eps |w_k - w_j|_*,

    with < for an open ball. Where no move changes that difference, a tie goes to the earlier
    class, as in ``predict``. On a grid, the attacker moves between cell centres.

    ``ball`` may be any Ball or Box, with the most that a legal move adds on the right. A move stays
    within the ``bounds``, and where those alone stop it, a tie goes as in ``predict``.
    """
    if not isinstance(data, Data) or not data.dimension:
        raise TypeError(f"data must be Samples(X, y) or a Grid, not {type(data).__name__}.")
    # A user's subclass may move otherwise.
    if not isinstance(ball, Budgeted) or not type(ball).__module__.startswith("advtv_cvx."):
        raise TypeError(
            f"ball must be a Ball or a Box, not {ball!r}. For a radius, pass Ball(eps)."
        )
    require_numbers(data, "linear_robust_error")
    space = make_space(data, ball, empty_classes=True)
    readings = space.readings() if space.ties.doubt else [space]
    errors = {_linear_error(model, reading) for reading in readings}
    if len(errors) > 1:
        raise ValueError(
            f"The error is from {min(errors):g} to {max(errors):g}: the rounding of "
            f"{space.ties.doubt} leaves it open. Centre or rescale it before it is rounded."
        )
    return errors.pop()


def _linear_error(model: Any, space: Space) -> float:
    data, points = space.data, space.nodes
    if not is_linear(model):
        raise TypeError(
            f"model must be fitted and linear, with coef_ and intercept_, and this "
            f"{type(model).__name__} is not. For a Pipeline or any other model, use robust_error."
        )
    fitted, intercepts, labels = Rule.of(model, data, points.shape[1])
    slopes = np.empty_like(fitted)
    slopes[:, fitted_columns(model, data)] = fitted
    values = points @ slopes.T + intercepts
    meaning = answered_classes(model, labels, data)
    if hasattr(model, "predict"):
        answers = predicted_labels(model, points, space)
        require_labels([*listed_labels(model), *answers.tolist()], data)
        _check_rule(class_indices(answers, labels), values)
    return float(space.sources.mass @ (1 - space.linear_scores(slopes, intercepts, meaning)))


def _check_rule(predicted: Ints, values: Floats) -> None:
    """Three one-against-one rows look like three classes, so ask the model itself."""
    shortfall = values.max(axis=1) - values[np.arange(len(values)), predicted]
    differs = shortfall > MODEL_ROUNDING * np.abs(values).max()
    if differs.any():
        raise ValueError(
            f"model.predict is not the largest of coef_ . x + intercept_ in {first_rows(differs)}. "
            "A one-against-one SVC is not: use LinearSVC, or robust_error."
        )
