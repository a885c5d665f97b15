"""scikit-learn's trees and their ensembles, all in one form."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.studies.robustness.kinds import OpaqueError, kind

LEAF = -1  # in ``left``
SINGLE_TREES = ("DecisionTreeClassifier", "ExtraTreeClassifier")


class Forest(NamedTuple):
    """A point goes ``left`` if its ``feature`` is at most ``cut``. The nodes of all trees in turn.

    A class's score is a constant plus its ``value`` at the leaf of each tree.
    """

    roots: Ints
    left: Ints
    right: Ints
    feature: Ints
    cut: Floats
    value: Floats  # nodes x classes

    def sums(self, points: Floats) -> Floats:
        total, everyone = np.zeros((len(points), self.value.shape[1])), np.arange(len(points))
        for root in self.roots:
            node, inner = np.full(len(points), root), everyone
            while len(inner := inner[self.left[node[inner]] != LEAF]):
                at = node[inner]
                goes_left = points[inner, self.feature[at]] <= self.cut[at]
                node[inner] = np.where(goes_left, self.left[at], self.right[at])
            total += self.value[node]
        return total


def forest_of(model: Any) -> Forest | None:
    read = READERS.get(kind(model) or "")
    return None if read is None else _joined(read(model))


def _joined(trees: list[Forest]) -> Forest:
    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    _, left, right, feature, cut, value = map(np.concatenate, zip(*trees, strict=True))
    first, is_leaf = roots.repeat(sizes), left == LEAF
    feature = np.where(is_leaf, 0, feature).astype(np.int64)
    return Forest(roots, np.where(is_leaf, LEAF, first + left), first + right, feature, cut, value)


def _tree(estimator: Any, value: Floats, features: Ints | None = None) -> Forest:
    tree = estimator.tree_
    if tree.n_outputs != 1:
        raise OpaqueError("it has several outputs")
    if getattr(estimator, "is_categorical_", None) is not None:
        raise OpaqueError("it reads categories by itself")
    feature = tree.feature if features is None else features[np.maximum(tree.feature, 0)]
    cut = _before_rounding(tree.threshold)
    return Forest(np.zeros(1, int), tree.children_left, tree.children_right, feature, cut, value)


def _before_rounding(thresholds: Floats) -> Floats:
    """The largest numbers that are within these thresholds once rounded to float32, as X is."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    halfway = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))


def _probabilities(estimator: Any) -> Floats:
    if kind(estimator) not in SINGLE_TREES:
        raise OpaqueError(f"it is made of {type(estimator).__name__}s")
    return estimator.tree_.value[:, 0]


def _of_vote(model: Any) -> list[Forest]:
    return [_tree(tree, _probabilities(tree)) for tree in model.estimators_]


def _votes(estimator: Any) -> Floats:
    """1 for the answer at each node."""
    probabilities = _probabilities(estimator)
    return np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]


def _of_bagging(model: Any) -> list[Forest]:
    trees = []
    for tree, features in zip(model.estimators_, model.estimators_features_, strict=True):
        value = _probabilities(tree) @ np.eye(model.n_classes_)[tree.classes_]  # some may be absent
        trees.append(_tree(tree, value, features))
    return trees


def _of_adaboost(model: Any) -> list[Forest]:
    weighted = zip(model.estimators_, model.estimator_weights_, strict=False)  # it may stop early
    return [_tree(tree, w * _votes(tree)) for tree, w in weighted]


def _for_one_class(values: Floats, place: int, model: Any) -> Floats:
    """Boosting has a tree for each class in turn, or with two classes just for the second."""
    n_classes = len(model.classes_)
    return np.outer(values, np.eye(n_classes)[1 if n_classes == 2 else place])


def _of_boosting(model: Any) -> list[Forest]:
    if model.init not in (None, "zero"):
        raise OpaqueError("its boosting starts from another model")
    return [
        _tree(tree, _for_one_class(model.learning_rate * tree.tree_.value[:, 0, 0], place, model))
        for stage in model.estimators_
        for place, tree in enumerate(stage)
    ]


def _of_histogram_boosting(model: Any) -> list[Forest]:
    """Its trees have no public form. What is read here is checked against its own scores."""
    if model.is_categorical_ is not None:
        raise OpaqueError("it reads categories by itself")
    return [
        Forest(
            roots=np.zeros(1, int),
            left=np.where(tree.nodes["is_leaf"], LEAF, tree.nodes["left"].astype(np.int64)),
            right=tree.nodes["right"].astype(np.int64),
            feature=tree.nodes["feature_idx"],
            cut=tree.nodes["num_threshold"],
            value=_for_one_class(tree.nodes["value"], place, model),
        )
        for stage in model._predictors
        for place, tree in enumerate(stage)
    ]


BOOSTING = ("GradientBoostingClassifier", "HistGradientBoostingClassifier")
READERS: dict[str, Callable[[Any], list[Forest]]] = {
    **dict.fromkeys(SINGLE_TREES, lambda tree: [_tree(tree, _votes(tree))]),
    **dict.fromkeys(("RandomForestClassifier", "ExtraTreesClassifier"), _of_vote),
    "BaggingClassifier": _of_bagging,
    "AdaBoostClassifier": _of_adaboost,
    "GradientBoostingClassifier": _of_boosting,
    "HistGradientBoostingClassifier": _of_histogram_boosting,
}
