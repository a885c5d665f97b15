"""Asking a user's model for its answers, in the form in which it was given the data."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints, row_chunks
from advtv_cvx.model.adversaries.naming import in_words
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.decoding import decoded_frame
from advtv_cvx.model.data.frames import on_host
from advtv_cvx.model.data.points import Table
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.validation import label_array
from advtv_cvx.studies.robustness.kinds import is_linear

LABELS_SHOWN = 3
TENSOR_BATCH = 256  # rows
ENTRIES_AT_ONCE = 2**21


def fitted_columns(model: Any, data: Data) -> list[int] | slice:
    """The data's columns, in the order in which the model was fitted."""
    columns, fitted = data.columns, getattr(model, "feature_names_in_", None)
    if columns is None or fitted is None:
        return slice(None)
    if set(fitted) != set(columns):
        raise ValueError(f"model was fitted on the columns {list(fitted)}, not on {columns}.")
    return [columns.index(name) for name in fitted]


def as_queries(model: Any, points: Array, data: Data, dtypes: list[str] | None = None) -> Any:
    """A frame if the data had column names or categories, and images if it had those.

    A column of samples has its entry of ``dtypes``, by default its own, if that holds its values.
    """
    points = points.copy()  # a model may work in place
    if isinstance(data, Samples) and (data.categories or data.columns):
        table = Table(points, dtypes or data.dtypes, data.categories, data.columns)
        if set(table.dtypes) != {"float64"}:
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
    return is_linear(model) or getattr(model, "n_features_in_", None) == data.dimension


def predicted_labels(model: Any, points: Array, data: Data) -> Array:
    if not callable(getattr(model, "predict", None)):
        raise TypeError(f"model must have a predict method, and a {type(model).__name__} has none.")
    return _one_a_point(model.predict(as_queries(model, points, data)), len(points))


def _one_a_point(answers: Any, n_points: int) -> Array:
    labels = label_array(answers, "The result of model.predict")
    if labels.shape not in ((n_points,), (n_points, 1)):
        raise ValueError(
            f"model.predict returned the shape {labels.shape} for {n_points} points. "
            "It must return one label a point, not scores."
        )
    return labels.ravel()


def class_indices(labels: Array, classes: Array, *, must_know: bool = True) -> Ints:
    """Each label's place among the classes, or -1: a model may know more classes than the data."""
    place = {label: k for k, label in enumerate(classes.tolist())}
    indices = np.array([place.get(label, -1) for label in labels.tolist()], dtype=np.int64)
    unknown = labels[indices < 0]
    are_scores = labels.dtype.kind == "f" and (unknown % 1).any()
    if (must_know and len(unknown) == len(labels)) or are_scores:
        raise ValueError(
            f"model gives labels such as {unknown[:LABELS_SHOWN].tolist()}, but the classes are "
            f"{in_words(classes.tolist())}. It must be a classifier that uses the data's labels. "
            "If it gives one score a point, pass a function that turns that into a label."
        )
    return indices


def is_module(model: object) -> bool:
    torch = sys.modules.get("torch")  # whoever has a module has imported it
    return torch is not None and isinstance(model, torch.nn.Module)


def answering(model: Any, data: Data, dtypes: list[str] | None = None) -> Callable[[Array], Array]:
    """From points to labels, for an object with ``predict``, a PyTorch module or a function."""
    function = getattr(model, "predict", model)
    if isinstance(model, type) or not callable(function):
        raise TypeError(
            "model must have a predict method, or be a function or a PyTorch module. "
            f"A {type(model).__name__} is none of these."
        )
    owner = getattr(function, "__self__", model)  # as of ``model.predict_proba``
    named = getattr(owner, "classes_", None)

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


def _labels_of_scores(scores: Floats, classes: Array, named: Any) -> Array:
    """The columns are the classes that the model has ``named``, if it has.

    Otherwise a whole label is its own column if it can be, or else they are the sorted labels.
    """
    if np.isnan(scores).any():
        raise ValueError("model gives scores that are NaN.")
    best, n_columns = scores.argmax(axis=1), scores.shape[1]
    if np.shape(named) == (n_columns,):
        return np.asarray(named)[best]
    if all(label in range(n_columns) for label in classes.tolist()):
        return best
    if n_columns != len(classes):
        raise ValueError(
            f"model gives {n_columns} scores a point, but the classes are "
            f"{in_words(classes.tolist())}. Pass a function that returns labels."
        )
    return classes[best]
