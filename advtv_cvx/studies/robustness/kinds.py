"""Which models are known here. Only code that we know can have a proof made about it."""

from types import MethodType
from typing import Any

from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.extreme_classifier import ExtremeClassifier

ANSWERING = ("predict", "predict_proba", "decision_function", "transform")


class OpaqueError(Exception):
    """Says why nothing can be proved of a model. Never reaches the user."""


def kind(estimator: Any) -> str | None:
    """The name of its class, if that is scikit-learn's own: a subclass may do anything."""
    own = type(estimator)
    is_known = own.__module__.startswith("sklearn.") and not _is_patched(estimator)
    return own.__name__ if is_known else None


def _is_patched(estimator: Any) -> bool:
    return any(name in getattr(estimator, "__dict__", ()) for name in ANSWERING)


def own_classifier_in(final: Any) -> Classifier | None:
    """Ours, whether bare or in a ``RobustClassifier``."""
    if _is_patched(final):
        return None
    is_estimator = type(final).__module__ == "advtv_cvx.frontends.estimator"
    classifier = getattr(final, "classifier_", None) if is_estimator else final
    return classifier if type(classifier) in (Classifier, ExtremeClassifier) else None


def is_linear(model: object) -> bool:
    return hasattr(model, "coef_") and hasattr(model, "intercept_")


def has_known_rule(model: Any) -> bool:
    """Whether the methods that a linear model answers by are its own, and written by us or by
    scikit-learn. No number of trials would show that another ``predict`` follows ``coef_``.
    """
    methods = [getattr(model, name, None) for name in ("predict", "decision_function")]
    return all(
        getattr(method, "__self__", None) is model
        and str(getattr(method, "__module__", None)).startswith(("sklearn.", "advtv_cvx."))
        for method in methods
    )


def owner_of(model: Any) -> Any:
    """The object behind a method such as ``model.predict_proba``, or else the model itself."""
    return model.__self__ if isinstance(model, MethodType) else model


def unwrapped(model: Any) -> Any:
    """Without a search for parameters, or a freezing, around it."""
    if kind(model) == "FrozenEstimator":
        return unwrapped(model.estimator)
    is_search = (kind(model) or "").endswith("SearchCV")
    return unwrapped(_best_of(model)) if is_search else model


def _best_of(search: Any) -> Any:
    from sklearn.utils.validation import check_is_fitted

    if not search.refit:
        raise ValueError(
            f"This {type(search).__name__} has refit=False, so it keeps no model. Search with "
            "refit=True, or fit a model with its best_params_ and pass that."
        )
    check_is_fitted(search)
    return search.best_estimator_


def stages(model: Any) -> list[Any]:
    """The transformers in turn, and then the final estimator."""
    model = unwrapped(model)
    if kind(model) != "Pipeline":
        return [model]
    return [
        stage
        for _, step in model.steps
        if step not in (None, "passthrough")
        for stage in stages(step)
    ]
