"""Looking through a scikit-learn pipeline, if it only scales the columns that move."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.model.data.frames import missing
from advtv_cvx.studies.robustness.asking import as_queries, fitted_columns
from advtv_cvx.studies.robustness.tally import Tally


class Link(NamedTuple):
    """A moving ``column`` of the data is now at ``place``, and ``scale`` times as large."""

    column: int
    place: int
    scale: float


class Features(NamedTuple):
    """The ``final`` estimator sees each source as its row of ``values``.

    A step in one of ``columns`` adds ``scales`` times as much to the value at its place. ``rows``
    has the sources in those columns. A value that is the column itself is never rounded.
    """

    final: Any
    values: Floats
    columns: Ints
    places: Ints
    scales: Floats
    rows: Floats
    transform: Callable[[Floats], Floats]  # from rows of the data to values

    def of_points(self, points: Floats) -> Floats:
        """The moving features of whole rows, rounded as the model does. Infinities pass."""
        is_finite = np.isfinite(points)
        values = self.transform(np.where(is_finite, points, 0.0))[:, self.places]
        return np.where(is_finite[:, self.columns], values, points[:, self.columns])

    def to_points(self, sources: Ints, features: Floats, links: Ints) -> Floats:
        """About the moving columns that give these features, for the ``links`` at these places."""
        rows, values = (
            self.rows[np.ix_(sources, links)],
            self.values[np.ix_(sources, self.places[links])],
        )
        is_same = (rows == values) & (self.scales[links] == 1)
        return np.where(is_same, features, rows + (features - values) / self.scales[links])


class OpaqueError(Exception):
    """Says why nothing can be proved of a model. Never reaches the user."""


def kind(estimator: Any) -> str | None:
    """The name of its class, if that is scikit-learn's own: a subclass may do anything."""
    own = type(estimator)
    return own.__name__ if own.__module__.startswith("sklearn.") else None


def unwrapped(model: Any) -> Any:
    """Without a search for parameters, or a freezing, around it."""
    if kind(model) == "FrozenEstimator":
        return unwrapped(model.estimator)
    is_search = (kind(model) or "").endswith("SearchCV")
    return unwrapped(model.best_estimator_) if is_search else model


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


def features_of(model: Any, tally: Tally) -> Features:
    *transformers, final = stages(model)
    order = np.arange(tally.data.dimension)[fitted_columns(model, tally.data)]
    links = [Link(column, place, 1.0) for place, column in enumerate(order) if tally.moves[column]]
    for transformer in transformers:
        links = _through(transformer, links)

    def transform(points: Floats) -> Floats:
        values = as_queries(model, points, tally.data)
        for transformer in transformers:
            values = transformer.transform(values)
        values = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        try:
            return values.astype(float, copy=False).reshape(len(points), -1)
        except (TypeError, ValueError):
            raise OpaqueError("it reads categories by itself") from None

    columns, places, scales = np.reshape(links, (-1, 3)).T
    if len(set(columns)) < len(columns):
        raise OpaqueError("its pipeline uses a moving column twice")
    if tally.data.categories.keys() & set(columns):
        raise OpaqueError("a categorical column can change")
    columns, places = columns.astype(int), places.astype(int)
    return Features(
        final, transform(tally.rows), columns, places, scales, tally.rows[:, columns], transform
    )


def _through(transformer: Any, links: list[Link]) -> list[Link]:
    """Any transformer will do for columns that stay as they are."""
    if not links or transformer == "passthrough":
        return links
    if kind(transformer) == "Pipeline":
        for stage in stages(transformer):
            links = _through(stage, links)
        return links
    if kind(transformer) == "ColumnTransformer" and not transformer.transformer_weights:
        return _through_columns(transformer, links)
    scales = SCALES.get(kind(transformer) or "", lambda _: None)(transformer)
    if scales is None:
        raise OpaqueError(f"a moving column passes through a {type(transformer).__name__}")
    scales = np.broadcast_to(scales, transformer.n_features_in_)
    return [link._replace(scale=link.scale * scales[link.place]) for link in links]


def _through_columns(joint: Any, links: list[Link]) -> list[Link]:
    found = []
    for name, transformer, _ in joint.transformers_:
        inputs, first = list(joint._transformer_to_input_indices[name]), joint.output_indices_[name]
        own = [
            link._replace(place=place)
            for place, taken in enumerate(inputs)
            for link in links
            if link.place == taken % joint.n_features_in_
        ]
        if transformer != "drop":
            found += [
                one._replace(place=first.start + one.place) for one in _through(transformer, own)
            ]
    return found


def _of_imputer(imputer: Any) -> float | None:
    """Our points lack no value. But it drops a column that had none when it was fitted."""
    is_for_gaps = isinstance(imputer.missing_values, float) and np.isnan(imputer.missing_values)
    keeps_all = not missing(imputer.statistics_).any()
    return 1.0 if is_for_gaps and keeps_all else None


SCALES: dict[str, Callable[[Any], Any]] = {
    "StandardScaler": lambda scaler: 1.0 if scaler.scale_ is None else 1 / scaler.scale_,
    "RobustScaler": lambda scaler: 1.0 if scaler.scale_ is None else 1 / scaler.scale_,
    "MinMaxScaler": lambda scaler: None if scaler.clip else scaler.scale_,
    "MaxAbsScaler": lambda scaler: None if getattr(scaler, "clip", False) else 1 / scaler.scale_,
    "FunctionTransformer": lambda transformer: 1.0 if transformer.func is None else None,
    "SimpleImputer": _of_imputer,
}
"""What each transformer multiplies its columns by, or None if it does more than scale and shift."""
