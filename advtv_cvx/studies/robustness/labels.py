"""Whether a model and some data call the classes by the same names."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Ints
from advtv_cvx.model.adversaries.naming import in_words
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.studies.robustness.kinds import owner_of

LABELS_SHOWN = 3
STRAY_ROWS, STRAY_SHARE = 5, 0.1  # the most that a random split may keep from a model altogether


def class_indices(labels: Array, classes: Array) -> Ints:
    """Each label's place among the classes, or -1: a model may know more classes than the data."""
    place = {label: k for k, label in enumerate(classes.tolist())}
    indices = np.array([place.get(label, -1) for label in labels.tolist()], dtype=np.int64)
    unknown = labels[indices < 0]
    if labels.dtype.kind == "f" and (unknown % 1).any():
        raise ValueError(
            f"model gives labels such as {unknown[:LABELS_SHOWN].tolist()}, but the classes are "
            f"{in_words(classes.tolist())}. It must be a classifier that uses the data's labels. "
            "If it gives one score a point, pass a function that turns that into a label."
        )
    return indices


def answered_classes(model: Any, answers: Array, data: Data) -> Ints:
    """``class_indices`` of a model's answers, once its labels are seen to be the data's."""
    indices = class_indices(answers, data.classes)
    require_labels([*listed_labels(model), *answers.tolist()], data)
    return indices


def listed_labels(model: Any) -> list[Any]:
    """One that was fitted on one-hot rows lists 0 and 1 for each output, and so no labels."""
    listed = getattr(owner_of(model), "classes_", None)
    if not isinstance(listed, list) or len(listed) == 1 or not any(map(np.ndim, listed)):
        return [] if listed is None else np.ravel(listed).tolist()
    if not all(set(output) <= {0, 1} for output in listed):
        raise ValueError(
            f"model predicts {len(listed)} targets at once. Pass a function that picks the one "
            "that the data's labels are of."
        )
    return []


def require_labels(labels: list[Any], data: Data) -> None:
    if not are_labels_of(data, labels):
        raise ValueError(
            f"model has the labels {in_words(list(dict.fromkeys(labels)))}, but the classes are "
            f"{in_words(data.classes.tolist())}. It must be a classifier that uses the data's "
            "labels. If it is, give the data a row of weight 0 for each label that it lacks."
        )


def are_labels_of(data: Data, labels: list[Any]) -> bool:
    """Either side may know more classes. If both do, they are coded otherwise, as 0 and 1 against
    -1 and 1, unless a split has put the few rows of some rare classes on one side.
    """
    theirs, own = set(labels), set(data.classes.tolist())
    if theirs <= own or own <= theirs:
        return True
    if len(theirs & own) < 2 or not isinstance(data, Samples):
        return False
    is_stray = np.array([label not in theirs for label in data.classes.tolist()])[data.label]
    return bool(is_stray.sum() <= min(STRAY_ROWS, STRAY_SHARE * len(is_stray)))
