"""How far a model is from the floor, and what a sample's floor says about the population's."""

import math
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.adversaries.gain import require_numbers
from advtv_cvx.model.adversaries.naming import in_words
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.making import make_space
from advtv_cvx.model.validation import finite_array, first_rows, label_array, number
from advtv_cvx.results.solution import TrainingSolution, require_training

MODEL_ROUNDING = 1e-4  # relative; a model may compute in float32
LABELS_SHOWN = 3


def is_linear(model: object) -> bool:
    return hasattr(model, "coef_") and hasattr(model, "intercept_")


def attack_error(model: Any, solution: TrainingSolution) -> float:
    """The error of ``model.predict`` on the optimal attack: sum of nu_k(z) over predict(z) != k.

    This is a lower bound on the model's robust error, and can be far below it: the attack is the
    best against all classifiers at once, and is not aimed at this one. Against a transport cost,
    subtract ``solution.transport_cost``. ``predict`` gets a data frame if the data had column
    names, images if it had those, and node indices on a metric space.
    """
    space = require_training(solution, "attack_error").statement.space
    arrivals = solution.attack.listed_arrivals()
    support, classes = arrivals.support(), space.data.classes
    points = solution.attack.locate(support)
    guess = np.full(arrivals.n_targets, -1)
    guess[support] = _class_indices(_predict(model, points, space.data), classes)
    truth = _class_indices(space.classes, classes)[arrivals.label]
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
    slopes, intercepts = _coefficients(model, data, points.shape[1])
    labels = label_array(getattr(model, "classes_", data.classes), "classes_")
    if len(labels) != len(slopes):
        raise ValueError(
            f"coef_ describes {len(slopes)} classes, but there are {len(labels)} labels. It must "
            "have one row a class, or a single row for two; one-against-one models do not."
        )
    values = points @ slopes.T + intercepts
    if hasattr(model, "predict"):
        _check_rule(_class_indices(_predict(model, points, data), labels), values)
    meaning = _class_indices(labels, data.classes)
    return float(space.sources.mass @ (1 - space.linear_scores(slopes, intercepts, meaning)))


def population_lower_bound(solution: TrainingSolution, delta: float = 0.05) -> float:
    """max(0, lower - sqrt(ln(1/delta) / 2n)): a bound on the population's optimal risk.

    By Hoeffding's inequality it holds with probability at least 1 - ``delta``, provided that the n
    rows are independent draws, and that the attacker and any scaling were fixed before seeing them.
    Only you can know that. Weights, grids, caps, cross-entropy and a ``tv_weight`` are refused.

    The sample's floor can lie far below the population's, above all in high dimension, so a small
    bound does not show that a robust classifier exists. Nor need the sample's optimal classifier
    be robust on new data.
    """
    statement = require_training(solution, "population_lower_bound").statement
    if not 0 < number(delta, "delta") < 1:
        raise ArgumentError(Argument("delta"), f" must lie strictly between 0 and 1, not {delta}.")
    data = statement.space.data
    if not isinstance(data, Samples):
        raise ValueError(f"The population bound needs Samples, not a {type(data).__name__}.")
    obstacles = {
        "unequal weights": np.ptp(data.weights) > 0,
        f"{statement.loss.title} in place of the 0-1 loss": not statement.loss.is_error_rate,
        "caps": statement.caps,
        "a tv_weight other than eps": statement.ratio != 1,
    }
    if present := [name for name, found in obstacles.items() if found]:
        raise ValueError(f"The population bound does not hold with {' or '.join(present)}.")
    deviation = math.sqrt(-math.log(delta) / (2 * len(data.X)))
    return max(0.0, solution.lower - deviation)


def _fitted_columns(model: Any, data: Data) -> list[int] | slice:
    """The data's columns, in the order in which the model was fitted."""
    columns, fitted = data.columns, getattr(model, "feature_names_in_", None)
    if columns is None or fitted is None:
        return slice(None)
    if set(fitted) != set(columns):
        raise ValueError(f"model was fitted on the columns {list(fitted)}, not on {columns}.")
    return [columns.index(name) for name in fitted]


def _predict(model: Any, points: Array, data: Data) -> Array:
    if not callable(getattr(model, "predict", None)):
        raise TypeError(f"model must have a predict method, and a {type(model).__name__} has none.")
    queries: Any = points
    if isinstance(data, Samples) and data.categories:
        frame = data.to_frame(points).iloc[:, _fitted_columns(model, data)]
        queries = frame if data.columns else frame.to_numpy(dtype=object)
    elif data.columns is not None:
        import pandas as pd

        queries = pd.DataFrame(points, columns=data.columns).iloc[:, _fitted_columns(model, data)]
    elif data.image_shape and not _is_fitted_flat(model, data):
        queries = points.reshape(-1, *data.image_shape)
    labels = label_array(model.predict(queries), "The result of model.predict")
    if labels.shape not in ((len(points),), (len(points), 1)):
        raise ValueError(
            f"model.predict returned the shape {labels.shape} for {len(points)} points. "
            "It must return one label a point, not scores."
        )
    return labels.ravel()


def _is_fitted_flat(model: Any, data: Data) -> bool:
    """A model that counts every pixel as a feature of its own takes rows, as scikit-learn's do."""
    return is_linear(model) or getattr(model, "n_features_in_", None) == data.dimension


def _class_indices(labels: Array, classes: Array) -> Ints:
    """Each label's place among the classes, or -1: a model may know more classes than the data."""
    place = {label: k for k, label in enumerate(classes.tolist())}
    indices = np.array([place.get(label, -1) for label in labels.tolist()])
    unknown = labels[indices < 0]
    are_scores = labels.dtype.kind == "f" and (unknown % 1).any()
    if len(unknown) == len(labels) or are_scores:
        raise ValueError(
            f"model gives labels such as {unknown[:LABELS_SHOWN].tolist()}, but the classes are "
            f"{in_words(classes.tolist())}. It must be a classifier that uses the data's labels."
        )
    return indices


def _coefficients(model: Any, data: Data, dimension: int) -> tuple[Floats, Floats]:
    """A row of slopes and an intercept for each class, in the order of the data's columns."""
    if not is_linear(model):
        raise TypeError(
            f"model must be fitted and linear, with coef_ and intercept_, and this "
            f"{type(model).__name__} is not. For a Pipeline, pass its last step and the "
            "transformed data; for other models, use attack_error."
        )
    coef = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
    fitted = np.atleast_2d(finite_array(coef, "coef_"))
    intercepts = finite_array(model.intercept_, "intercept_").ravel()
    if fitted.shape[1:] != (dimension,) or len(intercepts) not in (1, len(fitted)):
        raise ValueError(
            f"coef_ has shape {fitted.shape} and intercept_ {intercepts.shape}, "
            f"but the data has {dimension} columns."
        )
    slopes = np.empty_like(fitted)
    slopes[:, _fitted_columns(model, data)] = fitted
    if len(slopes) == 1:
        return np.vstack([np.zeros(dimension), slopes]), np.append(0, intercepts)
    return slopes, intercepts


def _check_rule(predicted: Ints, values: Floats) -> None:
    """Three one-against-one rows look like three classes, so ask the model itself."""
    shortfall = values.max(axis=1) - values[np.arange(len(values)), predicted]
    differs = shortfall > MODEL_ROUNDING * np.abs(values).max()
    if differs.any():
        raise ValueError(
            f"model.predict is not the largest of coef_ . x + intercept_ in {first_rows(differs)}. "
            "A one-against-one SVC is not: use LinearSVC, or attack_error."
        )
