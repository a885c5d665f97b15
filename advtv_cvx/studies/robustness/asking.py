"""Asking a user's model for its answers, in the form in which it was given the data."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from advtv_cvx._arrays import Array, Floats, row_chunks
from advtv_cvx.model.adversaries.naming import in_words
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.decoding import decoded_frame
from advtv_cvx.model.data.frames import on_host
from advtv_cvx.model.data.points import Table
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.validation import label_array
from advtv_cvx.studies.robustness.kinds import is_linear, owner_of, stages
from advtv_cvx.studies.robustness.labels import listed_labels

WIDE = "float64"
TENSOR_BATCH = 256  # rows
ENTRIES_AT_ONCE = 2**21


def fitted_names(model: Any) -> list[Any] | None:
    """Of its columns. A pipeline whose first step is skipped does not tell them itself."""
    for part in (owner_of(model), stages(owner_of(model))[0]):
        if (names := getattr(part, "feature_names_in_", None)) is not None:
            return list(names)
    return None


def fitted_columns(model: Any, data: Data) -> list[int] | slice:
    """The data's columns, in the order in which the model was fitted."""
    columns, fitted = data.columns, fitted_names(model)
    if columns is None or fitted is None:
        return slice(None)
    if set(fitted) != set(columns):
        raise ValueError(f"model was fitted on the columns {fitted}, not on {columns}.")
    return [columns.index(name) for name in fitted]


def as_queries(model: Any, points: Array, data: Data, dtypes: list[str] | None = None) -> Any:
    """A frame if the data had column names or categories, and images if it had those.

    A column of samples has its entry of ``dtypes``, by default its own, if that holds its values.
    """
    points = points.copy()  # a model may work in place
    if isinstance(data, Samples) and is_table(data):
        table = Table(points, dtypes or data.dtypes, data.categories, data.columns)
        if set(table.dtypes) != {WIDE}:
            frame = decoded_frame(table).iloc[:, fitted_columns(model, data)]
            return frame if data.columns else frame.to_numpy(dtype=object)
    elif dtypes:
        points = points.astype(dtypes[0], copy=False)
    if data.columns is not None:
        import pandas as pd

        return pd.DataFrame(points, columns=data.columns).iloc[:, fitted_columns(model, data)]
    if data.image_shape and not _is_fitted_flat(model, data):
        return points.reshape(-1, *data.image_shape)
    return points


def _is_fitted_flat(model: Any, data: Data) -> bool:
    """A model that counts every pixel as a feature of its own takes rows, as scikit-learn's do."""
    model = owner_of(model)
    return is_linear(model) or getattr(model, "n_features_in_", None) == data.dimension


def predicted_labels(model: Any, points: Array, space: Space) -> Array:
    """Numbers that the attacker can move are float64, whether or not these points are whole.

    A model that takes no floats there, as for ``~flag``, gets the columns' own types.
    """
    if not callable(getattr(model, "predict", None)):
        _refuse(model, f"model must have a predict method, and a {type(model).__name__} has none.")
    data = space.data

    def labels(dtypes: list[str] | None) -> Array:
        return _one_a_point(model.predict(as_queries(model, points, data, dtypes)), len(points))

    if isinstance(data, Samples) and is_table(data):
        moves = space.adversary.moving_columns(data)
        if (widened := np.where(moves, wide_types(data), data.dtypes).tolist()) != data.dtypes:
            with suppress(TypeError):
                return labels(widened)
    return labels(None)


def _refuse(model: Any, message: str) -> NoReturn:
    stages(model)  # which names the cause if a search within it kept no model
    raise TypeError(message)


def is_table(data: Samples) -> bool:
    """Whether each column has a type of its own."""
    return data.columns is not None or bool(data.categories)


def wide_types(data: Samples) -> list[str]:
    """With float64 for every column of numbers."""
    return [name if at in data.categories else WIDE for at, name in enumerate(data.dtypes)]


def final_input(model: Any, queries: Any) -> Any:
    """What the last step of a pipeline gets."""
    for transformer in stages(model)[:-1]:
        queries = transformer.transform(queries)
    return queries.toarray() if hasattr(queries, "toarray") else queries


def _one_a_point(answers: Any, n_points: int) -> Array:
    labels = label_array(answers, "The result of model.predict")
    if labels.shape not in ((n_points,), (n_points, 1)):
        raise ValueError(
            f"model.predict returned the shape {labels.shape} for {n_points} points. "
            "It must return one label a point, not scores."
        )
    return labels.ravel()


def is_module(model: object) -> bool:
    torch = sys.modules.get("torch")  # whoever has a module has imported it
    return torch is not None and isinstance(model, torch.nn.Module)


def answering(model: Any, data: Data, dtypes: list[str] | None = None) -> Callable[[Array], Array]:
    """From points to labels, for an object with ``predict``, a PyTorch module or a function."""
    function = getattr(model, "predict", model)
    if isinstance(model, type) or not callable(function):
        _refuse(
            model,
            "model must have a predict method, or be a function or a PyTorch module. "
            f"A {type(model).__name__} is none of these.",
        )
    named = listed_labels(function) or listed_labels(model)

    def labels(points: Array) -> Array:
        if is_module(model):
            answers = _of_module(model, points, data)
        else:
            answers = on_host(function(as_queries(model, points, data, dtypes)))
        if np.ndim(answers) == 2 and np.shape(answers)[1] > 1:
            answers = _labels_of_scores(np.asarray(answers, dtype=float), data.classes, named)
        return _one_a_point(answers, len(points))

    return labels


def _of_module(module: Any, points: Floats, data: Data) -> Array:
    """In evaluation mode, since dropout would fool any model, and batch norm would learn."""
    import torch

    like = next((one for one in module.parameters() if one.is_floating_point()), torch.zeros(0))
    shaped = points.reshape(-1, *data.image_shape) if data.image_shape else points
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        with torch.no_grad():
            batches = (torch.tensor(shaped[at]) for at in row_chunks(len(points), 1, TENSOR_BATCH))
            return np.concatenate([on_host(module(batch.to(like))) for batch in batches])
    finally:
        for part, is_training in modes:
            part.training = is_training


def _labels_of_scores(scores: Floats, classes: Array, named: list[Any]) -> Array:
    """The columns are the classes that the model has ``named``, if it has.

    Otherwise a whole label is its own column if it can be, or else they are the sorted labels.
    """
    if np.isnan(scores).any():
        raise ValueError("model gives scores that are NaN.")
    best, n_columns = scores.argmax(axis=1), scores.shape[1]
    if len(named) == n_columns:
        return np.asarray(named)[best]
    if all(label in range(n_columns) for label in classes.tolist()):
        return best
    if n_columns != len(classes):
        raise ValueError(
            f"model gives {n_columns} scores a point, but the classes are "
            f"{in_words(classes.tolist())}. Pass a function that returns labels."
        )
    return classes[best]
